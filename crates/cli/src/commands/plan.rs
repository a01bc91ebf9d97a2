//! `firma plan`

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use firma_planfile::PlanMode;
use firma_project::{PlanRequest, Planned};

use super::Outcome;
use crate::context::Context;
use crate::flags::Operation;
use crate::ui::Ui;

/// Show what an apply would change
#[derive(Args)]
pub struct Plan {
    /// Save the plan, for "firma apply FILE"
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Exit with 2 if there are changes
    #[arg(long)]
    detailed_exitcode: bool,
    /// Write a new file with a resource block for each import that lacks one
    #[arg(long, value_name = "FILE")]
    generate_config_out: Option<PathBuf>,
    #[command(flatten)]
    operation: Operation,
}

impl Plan {
    pub fn run(self, context: &Context) -> Outcome {
        let ui = &context.ui;
        let mut request = self.operation.request(PlanMode::Normal)?;
        request.options.trace_values = self.out.is_some();
        let request = PlanRequest { generate_config_out: self.generate_config_out, ..request };
        let mut planned = context.interruptible_project()?.plan("OperationTypePlan", request)?;
        planned.warn_of_open_checks();
        let plan = &planned.plan;
        show(ui, &planned);
        // One that failed is saved too: `show` can then say how far it came.
        self.out.iter().try_for_each(|path| planned.save(path))?;
        if plan.errored {
            return Ok(ExitCode::FAILURE);
        }
        if plan.has_changes() && !ui.in_automation() {
            let path = self.out.as_ref().map(|path| path.to_string_lossy());
            ui.each_view(|view| view.plan_saved(path.as_deref()));
        }
        ui.each_view(|view| view.consent_needed(plan));
        Ok(ExitCode::from(if self.detailed_exitcode && plan.has_changes() { 2 } else { 0 }))
    }
}

/// Shows a new plan, with its warnings and errors.
pub(super) fn show(ui: &Ui, planned: &Planned) {
    ui.each_view(|view| view.plan(&planned.plan));
    // Warnings must not push the story off the screen, and it must not push errors off.
    let story = || ui.each_view(|view| view.story(&planned.plan));
    if planned.plan.errored {
        story();
        ui.diagnostics(&planned.diagnostics);
    } else {
        ui.diagnostics(&planned.diagnostics);
        story();
    }
}
