//! `firma why`

use std::path::PathBuf;

use clap::Args;
use firma_planfile::{Plan, PlanMode};
use firma_report::{Answer, json, text};

use super::{DONE, Outcome, refuse};
use crate::context::Context;
use crate::flags::Operation;
use crate::ui::Ui;

/// Show why something changes, or does not, link by link
#[derive(Args)]
pub struct Why {
    /// A module, a resource, an instance, an attribute of one, or output.NAME
    address: String,
    /// A saved plan. Without one, firma plans first
    #[arg(value_name = "PLANFILE")]
    saved: Option<PathBuf>,
    #[command(flatten)]
    operation: Operation,
}

impl Why {
    pub fn run(self, context: &Context) -> Outcome {
        let ui = &context.ui;
        if let Some(path) = &self.saved {
            if !self.operation.is_plain() || !context.assignments.is_empty() {
                let detail =
                    "A saved plan is explained as it was made. Leave the file out to plan anew.";
                return refuse("Planning options cannot be used with a saved plan", detail);
            }
            return answer(
                ui,
                &context.project_of_any_version()?.read_plan(path)?.0,
                &self.address,
            );
        }
        let mut request = self.operation.request(PlanMode::Normal)?;
        request.options.trace_values = true;
        let planned = context.interruptible_project()?.plan("OperationTypePlan", request)?;
        if planned.plan.errored {
            // How a change came about is of most use when it is what the plan failed on.
            let unanswered = answer(ui, &planned.plan, &self.address).err().into_iter().flatten();
            return Err(planned.diagnostics.iter().cloned().chain(unanswered).collect());
        }
        answer(ui, &planned.plan, &self.address)
    }
}

fn answer(ui: &Ui, plan: &Plan, address: &str) -> Outcome {
    let answer = Answer::new(plan, address)?;
    ui.document(|out| text::why(out, &answer, ui.look), |out| json::why(out, &answer))?;
    DONE
}
