//! `firma apply`

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use firma_planfile::PlanMode;
use firma_project::{Backup, Forecast, Planned};

use super::{DONE, Outcome, plan, refuse};
use crate::context::Context;
use crate::flags::Operation;
use crate::ui::Ui;

/// Create, update and destroy objects until they match the configuration
#[derive(Args)]
pub struct Apply {
    /// A saved plan, which is applied with no prompt. Without one, firma plans first
    #[arg(value_name = "PLAN")]
    saved: Option<PathBuf>,
    #[command(flatten)]
    approved: Approved,
}

/// An operation that plans, asks and applies.
#[derive(Args)]
pub(super) struct Approved {
    /// Do not ask first. This gives the guard no consent
    #[arg(long)]
    auto_approve: bool,
    /// Let a destroy succeed though it leaves objects that have destroy = false
    #[arg(long)]
    suppress_forget_errors: bool,
    #[command(flatten)]
    operation: Operation,
}

impl Apply {
    pub fn run(self, context: &Context) -> Outcome {
        let Some(path) = self.saved else { return self.approved.run(context, PlanMode::Normal) };
        let Operation { planning, guard, state, parallelism } = self.approved.operation;
        let project = context.interruptible(context.project_of_any_version()?)?;
        let mut planned =
            project.resume(&path, guard.into(), &state.access(Backup::Beside), parallelism)?;
        if !planning.agrees_with(&planned.plan.options)? {
            let detail =
                "A saved plan is applied as it was made. Give such options to \"firma plan\".";
            return refuse("Planning options contradict the saved plan", detail);
        }
        planned.refresh_saved_plan()?;
        context.ui.diagnostics(&planned.diagnostics);
        let forecast = planned.saved_forecast();
        carry_out(&context.ui, planned, forecast, None, self.approved.suppress_forget_errors)
    }
}

impl Approved {
    pub(super) fn run(self, context: &Context, mode: PlanMode) -> Outcome {
        let ui = &context.ui;
        if !self.auto_approve && !ui.prints_text() {
            return refuse(
                "Nobody can approve this",
                "With -json there is no prompt. Give -auto-approve or a saved plan.",
            );
        }
        if mode == PlanMode::Destroy && self.operation.planning.destroy {
            return refuse("Invalid planning options", "This command needs no -destroy.");
        }
        let request = self.operation.request(mode)?;
        let project = context.interruptible_project()?.with_spare_providers();
        let mut planned = project.plan("OperationTypeApply", request)?;
        let mut forecast = Forecast::default();
        if !self.auto_approve {
            planned.warn_of_open_checks();
        } else if !planned.plan.errored {
            forecast = planned.hold_forecast();
        }
        if planned.plan.errored && !planned.plan.has_changes() {
            ui.diagnostics(&planned.diagnostics);
        } else {
            plan::show(ui, &planned);
        }
        if planned.plan.errored {
            return Ok(ExitCode::FAILURE);
        }
        if !self.auto_approve && planned.plan.has_changes() {
            ui.each_view(|view| view.consent_needed(&planned.plan));
            ui.prompt.require_approval(&question(&planned), "-auto-approve")?;
            planned.consent_to_all();
        }
        carry_out(ui, planned, forecast, Some(mode), self.suppress_forget_errors)
    }
}

fn question(planned: &Planned) -> String {
    let action = match planned.plan.options.mode {
        PlanMode::Normal => "Do you want to perform these actions",
        PlanMode::Destroy => "Do you really want to destroy all resources",
        PlanMode::RefreshOnly => "Do you want to record these changes in the state",
    };
    match planned.workspace() {
        "default" => format!("{action}?"),
        workspace => format!("{action} in workspace {workspace:?}?"),
    }
}

/// `command` is the mode of the command that made the plan, and `None` for a saved one.
fn carry_out(
    ui: &Ui,
    mut planned: Planned,
    forecast: Forecast,
    command: Option<PlanMode>,
    may_forget: bool,
) -> Outcome {
    // `apply -destroy` ends as any apply does.
    let (saved, is_destroy) = (command.is_none(), command == Some(PlanMode::Destroy));
    let verdict = planned.check_consent();
    if !verdict.is_empty() {
        // People read the same in the verdict itself.
        ui.json_views().for_each(|view| view.consent_needed(&planned.plan));
    }
    if verdict.has_errors() {
        return Err(verdict);
    }
    ui.diagnostics(&verdict);
    ui.each_view(|view| view.applying(&planned.plan, saved));
    let (state, diagnostics) = planned.apply()?;
    ui.diagnostics(&forecast.unless_overtaken(&planned.plan, &state, &diagnostics));
    ui.diagnostics(&diagnostics);
    ui.each_view(|view| view.applied(is_destroy, !diagnostics.has_errors()));
    if diagnostics.has_errors() {
        return Ok(ExitCode::FAILURE);
    }
    if !is_destroy {
        ui.each_view(|view| view.outputs(&state));
    }
    if !may_forget && planned.spares_any() {
        let detail = "Objects with destroy = false left the state, and still exist. \
                      With -suppress-forget-errors that is no error.";
        return refuse("Not everything was destroyed", detail);
    }
    DONE
}
