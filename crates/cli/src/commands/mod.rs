//! The commands, one in each file, and the choice between them.

mod apply;
mod cache;
mod completions;
mod console;
mod destroy;
mod fmt;
mod force_unlock;
mod get;
mod graph;
mod import;
mod init;
mod login;
mod manpage;
mod metadata;
mod output;
mod plan;
mod providers;
mod refresh;
mod show;
mod state;
mod taint;
mod test;
mod validate;
mod version;
mod why;
mod workspace;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use firma_project::{Launch, Timings};
use firma_report::View;
use firma_report::text::printable;
use firma_syntax::{Diagnostic, Diagnostics};

use crate::arguments::{self, Request};
use crate::context::Context;
use crate::flags::{Display, Variables};
use crate::ui::{Format, Ui};

/// The exit status, or errors that are still to be shown.
type Outcome = Result<ExitCode, Diagnostics>;

const DONE: Outcome = Ok(ExitCode::SUCCESS);

/// Plan and apply Terraform and OpenTofu configurations, and destroy nothing unasked
#[derive(Parser)]
#[command(name = "firma")]
struct CommandLine {
    /// Work in this folder. It stands before the command
    #[arg(long, value_name = "DIR")]
    chdir: Option<PathBuf>,
    #[command(flatten)]
    variables: Variables,
    #[command(flatten)]
    display: Display,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Init(init::Init),
    Validate(validate::Validate),
    Plan(plan::Plan),
    Apply(apply::Apply),
    Destroy(destroy::Destroy),
    #[command(subcommand)]
    Cache(cache::Cache),
    Completions(completions::Completions),
    Console(console::Console),
    Fmt(fmt::Fmt),
    ForceUnlock(force_unlock::ForceUnlock),
    Get(get::Get),
    Graph(graph::Graph),
    Import(import::Import),
    /// Get a token for a registry's host in a browser, and store it
    Login(login::Host),
    /// Remove the stored token for a registry's host
    Logout(login::Host),
    /// Print the man page, which has the help of every command
    Manpage,
    #[command(subcommand)]
    Metadata(metadata::Metadata),
    Output(output::Output),
    Providers(providers::Providers),
    Refresh(refresh::Refresh),
    Show(show::Show),
    #[command(subcommand)]
    State(state::State),
    /// Mark an object, so that the next apply replaces it
    Taint(taint::Taint),
    Test(test::Test),
    /// Take back the mark that has an object replaced
    Untaint(taint::Taint),
    /// Show the version of firma and of the selected providers
    Version,
    Why(why::Why),
    #[command(subcommand, alias = "env")]
    Workspace(workspace::Workspace),
}

impl Command {
    fn format(&self) -> Format {
        match self {
            Self::Cache(_) | Self::Fmt(_) | Self::Graph(_) | Self::Console(_) => Format::Text,
            Self::Completions(_) | Self::Login(_) | Self::Logout(_) | Self::Manpage => Format::Text,
            Self::Validate(_)
            | Self::Metadata(_)
            | Self::Output(_)
            | Self::Show(_)
            | Self::Why(_)
            | Self::Version => Format::Document,
            Self::Providers(command) => command.format(),
            Self::State(command) => command.format(),
            _ => Format::Events,
        }
    }

    fn run(self, context: &Context) -> Outcome {
        match self {
            Self::Init(command) => command.run(context),
            Self::Validate(command) => command.run(context),
            Self::Plan(command) => command.run(context),
            Self::Apply(command) => command.run(context),
            Self::Destroy(command) => command.run(context),
            Self::Cache(command) => command.run(context),
            Self::Completions(command) => command.run(context),
            Self::Console(command) => command.run(context),
            Self::Fmt(command) => command.run(context),
            Self::ForceUnlock(command) => command.run(context),
            Self::Get(command) => command.run(context),
            Self::Graph(command) => command.run(context),
            Self::Import(command) => command.run(context),
            Self::Login(host) => host.log_in(context),
            Self::Logout(host) => host.log_out(context),
            Self::Manpage => manpage::run(context),
            Self::Metadata(command) => command.run(context),
            Self::Output(command) => command.run(context),
            Self::Providers(command) => command.run(context),
            Self::Refresh(command) => command.run(context),
            Self::Show(command) => command.run(context),
            Self::State(command) => command.run(context),
            Self::Taint(command) => command.run(context, true),
            Self::Test(command) => command.run(context),
            Self::Untaint(command) => command.run(context, false),
            Self::Version => version::run(context),
            Self::Why(command) => command.run(context),
            Self::Workspace(command) => command.run(context),
        }
    }
}

/// Does what the process's arguments ask for.
pub fn run() -> ExitCode {
    let request = arguments::parse(std::env::args_os().skip(1), |name| std::env::var(name).ok());
    let outcome = request.and_then(|request| match request {
        Request::Print(text) => firma_report::print(|out| out.write_all(text.as_bytes()))
            .map(|()| ExitCode::SUCCESS)
            .map_err(|error| error.to_string()),
        Request::RefuseInStream(message) => {
            View::json().diagnostics(&[Diagnostic::error("Invalid option", message)]);
            Ok(ExitCode::FAILURE)
        }
        Request::Run(line) => start(line),
    });
    outcome.unwrap_or_else(|message| report_error(&message))
}

/// Prints an error for which there is no view. Unlike `eprintln!`, it does not panic if the terminal
/// has gone.
pub fn report_error(message: &str) -> ExitCode {
    let lines: Vec<_> = message.lines().map(printable).collect();
    drop(writeln!(std::io::stderr(), "Error: {}", lines.join("\n")));
    ExitCode::FAILURE
}

/// An error here comes before there is a view to show it.
fn start(line: CommandLine) -> Result<ExitCode, String> {
    let mut launch = Launch::capture();
    if line.display.timings {
        launch.start_timing();
    }
    if let Some(dir) = &line.chdir {
        std::env::set_current_dir(dir)
            .map_err(|error| format!("-chdir cannot enter {}: {error}", dir.display()))?;
    }
    let ui = Ui::new(&line.display, line.command.format(), launch.stop().clone())?;
    let context = Context { ui, launch, assignments: line.variables.0 };
    let code = line.command.run(&context).unwrap_or_else(|errors| {
        context.ui.diagnostics(&errors);
        ExitCode::FAILURE
    });
    if let Some(Timings { phases, providers, resources }) = context.launch.timings() {
        let tables = [
            ("Time by phase:", phases),
            ("Time in provider calls, which overlap:", providers),
            ("Slowest resources:", resources),
        ];
        let print = |(title, rows): &(&str, Vec<_>)| {
            firma_report::timings(&mut std::io::stderr(), title, rows)
        };
        tables.iter().try_for_each(print).map_err(|error| error.to_string())?;
    }
    Ok(if context.ui.finish() { code } else { ExitCode::FAILURE })
}

/// The outcome of a command that cannot go on.
fn refuse<T>(summary: &str, detail: impl Into<String>) -> Result<T, Diagnostics> {
    Err(Diagnostic::error(summary, detail).into())
}

#[test]
fn the_definitions_of_the_flags_are_consistent() {
    <CommandLine as clap::CommandFactory>::command().debug_assert();
}
