//! Reads a command line in Terraform's dialect, which is that of Go's `flag` package.

mod complete;
mod duration;
mod help;
mod man_page;
mod rewrite;

use std::ffi::OsString;

use clap::error::ErrorKind;
use clap::{Arg, ArgAction, Command, Parser};

pub use duration::parse_duration;
pub use man_page::man_page;

/// What a command line asks for.
pub enum Request<T> {
    Run(T),
    /// Help, or the candidates for a completion.
    Print(String),
    /// A bad value in a command that plans with `-json`, whose reader expects an event.
    RefuseInStream(String),
}

/// Parses the words after the program's name. `variable` looks up `TF_CLI_ARGS` and its kin.
/// The error is a message for the user.
pub fn parse<T: Parser>(
    words: impl IntoIterator<Item = OsString>,
    variable: impl Fn(&str) -> Option<String>,
) -> Result<Request<T>, String> {
    let words = words
        .into_iter()
        .map(|word| word.into_string().map_err(|_| "An argument is not valid UTF-8.".to_owned()));
    let root = T::command();
    let words: Vec<_> = words.collect::<Result<_, _>>()?;
    if let Some((_, typed)) = words.split_first().filter(|it| it.0 == complete::REQUEST) {
        return Ok(Request::Print(complete::candidates(&root, typed)));
    }
    if let Some(flag) = words.first().filter(|word| word.ends_with("install-autocomplete")) {
        return Err(format!("{flag} is not supported. Use \"firma completions SHELL\"."));
    }
    let line = rewrite::rewrite(&root, words, variable)?;
    if line.wants_help {
        return Ok(Request::Print(help::render(&line)));
    }
    if line.command.is_subcommand_required_set() && line.operands.is_empty() {
        return Err(format!("A command is needed.\n\n{}", help::render(&line)));
    }
    let refuse = |error| help::explain(&error, &line.path);
    let streams = line.find("target").is_some() && line.words.iter().any(|word| word == "--json");
    let matches = match go_style(root.clone()).try_get_matches_from(&line.words) {
        Err(error) if streams && error.kind() == ErrorKind::ValueValidation => {
            return Ok(Request::RefuseInStream(refuse(error)));
        }
        result => result.map_err(refuse)?,
    };
    T::from_arg_matches(&matches).map(Request::Run).map_err(refuse)
}

fn is_boolean(arg: &Arg) -> bool {
    matches!(arg.get_action(), ArgAction::SetTrue)
}

/// Lets the last of a repeated flag win, and every boolean take `=true` or `=false`.
fn go_style(command: Command) -> Command {
    let boolean = |arg: Arg| {
        let arg =
            if arg.get_default_values().is_empty() { arg.default_value("false") } else { arg };
        arg.action(ArgAction::Set)
            .num_args(0..=1)
            .require_equals(true)
            .default_missing_value("true")
            .value_parser(parse_boolean)
    };
    command
        .args_override_self(true)
        .disable_help_flag(true)
        .disable_help_subcommand(true)
        .mut_args(|arg| if is_boolean(&arg) { boolean(arg) } else { arg })
        .mut_subcommands(go_style)
}

/// Takes the spellings that Go does.
pub fn parse_boolean(text: &str) -> Result<bool, &'static str> {
    match text {
        "1" | "t" | "T" | "true" | "TRUE" | "True" => Ok(true),
        "0" | "f" | "F" | "false" | "FALSE" | "False" => Ok(false),
        _ => Err("it must be true or false"),
    }
}

#[cfg(test)]
mod tests {
    use clap::Subcommand;

    use super::*;

    #[derive(Parser, Debug, PartialEq)]
    #[command(name = "firma")]
    struct Line {
        #[arg(long)]
        chdir: Option<String>,
        #[command(subcommand)]
        command: Verb,
    }

    #[derive(Subcommand, Debug, PartialEq)]
    enum Verb {
        Plan {
            /// Skip the lock
            #[arg(long, default_value_t = true)]
            lock: bool,
            #[arg(long)]
            json: bool,
            #[arg(long, value_name = "PATH")]
            out: Option<String>,
            rest: Vec<String>,
        },
    }

    fn read(line: &str, environment: &[(&str, &str)]) -> Result<Request<Line>, String> {
        let variable =
            |name: &str| environment.iter().find(|it| it.0 == name).map(|it| it.1.into());
        parse(line.split_whitespace().map(OsString::from), variable)
    }

    fn verb(line: &str, environment: &[(&str, &str)]) -> Verb {
        let Ok(Request::Run(line)) = read(line, environment) else { panic!("{line} was refused") };
        line.command
    }

    fn plan(lock: bool, json: bool, out: Option<&str>, rest: &[&str]) -> Verb {
        let rest = rest.iter().map(|word| word.to_string()).collect();
        Verb::Plan { lock, json, out: out.map(Into::into), rest }
    }

    #[test]
    fn a_value_follows_an_equals_sign_or_a_space_and_may_start_with_a_dash() {
        for line in
            ["plan -out=-x", "plan -out -x", "-chdir d plan --out -x", "plan -out=a -out=-x"]
        {
            assert_eq!(verb(line, &[]), plan(true, false, Some("-x"), &[]));
        }
    }

    #[test]
    fn an_empty_value_is_no_value() {
        assert_eq!(verb("plan -out= -json", &[]), plan(true, true, None, &[]));
        assert_eq!(verb("plan -out=a -out=", &[]), plan(true, false, None, &[]));
    }

    #[test]
    fn a_boolean_never_takes_the_next_word() {
        assert_eq!(verb("plan -lock=0 -json false", &[]), plan(false, true, None, &["false"]));
    }

    #[test]
    fn an_operand_after_the_first_may_start_with_a_dash() {
        assert_eq!(verb("plan a -12 -json", &[]), plan(true, true, None, &["a", "-12"]));
    }

    #[test]
    fn the_environment_adds_flags_that_the_command_line_overrides() {
        let environment =
            [("TF_CLI_ARGS", "-json"), ("TF_CLI_ARGS_plan", "-out 'a b' -lock=false")];
        assert_eq!(verb("plan -lock", &environment), plan(true, true, Some("a b"), &[]));
    }

    #[test]
    fn help_and_errors_show_single_dashes() {
        let Ok(Request::Print(help)) = read("plan -help", &[]) else { panic!("no help") };
        assert!(help.contains("-lock=false") && help.contains("-out=PATH"), "{help}");
        assert!(!help.contains("--"), "{help}");
        let error = read("plan -jsn", &[]).err().unwrap();
        assert!(
            error.contains("-jsn") && error.contains("-json") && !error.contains("--"),
            "{error}"
        );
    }
}
