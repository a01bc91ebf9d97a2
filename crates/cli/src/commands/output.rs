//! `firma output`

use clap::Args;
use firma_project::Operator;
use firma_report::{json, text};
use firma_state::State;
use firma_syntax::{Diagnostic, Diagnostics, did_you_mean};
use firma_value::{Type, Value};

use super::{DONE, Outcome, refuse};
use crate::context::Context;
use crate::flags::StateInput;

/// Show the root module's outputs, as the state has them
#[derive(Args)]
pub struct Output {
    /// Show only this one, even if it is sensitive
    name: Option<String>,
    /// Print a string, number or bool bare, with no quotes and no line end
    #[arg(long)]
    raw: bool,
    #[command(flatten)]
    state: StateInput,
}

impl Output {
    pub fn run(self, context: &Context) -> Outcome {
        let ui = &context.ui;
        if self.raw && (self.name.is_none() || !ui.prints_text()) {
            return refuse(
                "Invalid use of -raw",
                "It needs the name of one output, and excludes -json.",
            );
        }
        let mut state = context.project_of_any_version()?.read_state(&self.state.access())?.state;
        state.find_redacted_paths();
        let none_at_all = state.outputs.is_empty() && ui.prints_text();
        if none_at_all {
            let detail = "The state has none. An output that is declared gets there by an apply.";
            ui.warn(&[Diagnostic::warning("No outputs found", detail)]);
        }
        match self.name.filter(|_| !none_at_all) {
            None => ui.document(
                |out| text::outputs(out, &state, ui.look),
                |out| json::outputs(out, &state),
            )?,
            Some(name) => {
                let value = find(&state, &name)?;
                let shown = if self.raw { bare(&name, value)? } else { text::value(value) + "\n" };
                ui.document(|out| out.write_all(shown.as_bytes()), |out| json::value(out, value))?;
            }
        }
        std::mem::forget(state);
        DONE
    }
}

fn find<'a>(state: &'a State, name: &str) -> Result<&'a Value, Diagnostic> {
    state.outputs.get(name).map(|output| &output.value).ok_or_else(|| {
        let nearest = did_you_mean(name, state.outputs.keys().map(|name| &**name));
        let detail = format!("An output that is declared reaches the state by an apply.{nearest}");
        Diagnostic::error(format!("Output {name:?} not found"), detail)
    })
}

fn bare(name: &str, value: &Value) -> Result<String, Diagnostics> {
    match value.convert(&Type::String).ok().as_ref().and_then(Value::as_str) {
        Some(text) => Ok(text.to_string()),
        None => refuse(
            "Unsupported value for -raw",
            format!("The output {name:?} is not a string, number or bool. Use -json for it."),
        ),
    }
}
