//! `firma show`

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use firma_config::Loader;
use firma_project::Stored;
use firma_report::{html, json, markdown, text};

use super::{DONE, Outcome, refuse};
use crate::context::Context;

/// Show the state, a saved plan or the configuration
#[derive(Args)]
pub struct Show {
    #[command(flatten)]
    what: What,
    /// How to show a saved plan: "text", "markdown" for a pull request, or "html"
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    format: Form,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Form {
    Text,
    Markdown,
    Html,
}

#[derive(Args)]
#[group(multiple = false)]
struct What {
    /// A saved plan or a state file. Without one, the current state is shown
    file: Option<PathBuf>,
    /// Show this saved plan
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// Show the current state
    #[arg(long = "state")]
    _state: bool,
    /// Show the configuration. It needs -json
    #[arg(long)]
    config: bool,
    /// Show the one module in this folder, which needs no init. It needs -json
    #[arg(long, value_name = "DIR")]
    module: Option<PathBuf>,
}

impl Show {
    pub fn run(self, context: &Context) -> Outcome {
        let ui = &context.ui;
        let Self { what, format } = self;
        if format != Form::Text && !ui.prints_text() {
            return refuse("-format cannot be used with -json", "Give one of the two.");
        }
        let needs_plan = || {
            let detail = "Save one with \"firma plan -out=FILE\", and name that file.";
            refuse("This format is for a saved plan", detail)
        };
        if format != Form::Text && what.plan.is_none() && what.file.is_none() {
            return needs_plan();
        }
        if let Some(dir) = &what.module {
            let (config, found) = Loader::new(dir).for_any_version().load_alone();
            let config = found.into_result(config)?;
            ui.json_document(|out| json::module_outline(out, &config))?;
            return DONE;
        }
        let mut project = context.project_of_any_version()?;
        if what.config {
            let (config, schemas) = project.config_with_schemas()?;
            ui.json_document(|out| json::configuration(out, &config, &schemas))?;
            return DONE;
        }
        let mut stored = match (what.plan, what.file) {
            (Some(path), _) => Stored::Plan(Box::new(project.read_plan(&path)?.0)),
            (_, Some(path)) => project.read_file(&path)?,
            _ => Stored::State(Box::new(project.read_state(&Default::default())?.state)),
        };
        match &mut stored {
            Stored::Plan(plan) if format != Form::Text => {
                let page = if format == Form::Html { html::plan } else { markdown::plan };
                ui.document(|out| page(out, plan), |out| json::plan(out, plan))?;
            }
            Stored::State(_) if format != Form::Text => return needs_plan(),
            Stored::Plan(plan) => {
                ui.each_view(|view| {
                    view.plan(plan);
                    view.story(plan);
                    view.consent_needed(plan);
                });
                ui.document(|_| Ok(()), |out| json::plan(out, plan))?;
            }
            Stored::State(state) => {
                state.find_redacted_paths();
                let schemas = project.schemas_of(state)?;
                ui.document(
                    |out| text::state(out, state, &schemas, ui.look),
                    |out| json::state(out, state, &schemas),
                )?;
            }
        }
        std::mem::forget(stored);
        DONE
    }
}
