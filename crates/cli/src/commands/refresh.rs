//! `firma refresh`

use clap::Args;
use firma_model::{Action, Change, Mode};
use firma_planfile::PlanMode;
use firma_syntax::Diagnostic;

use super::{DONE, Outcome};
use crate::context::Context;
use crate::flags::Operation;

/// Bring the state up to date with the real objects, with no prompt
#[derive(Args)]
pub struct Refresh {
    #[command(flatten)]
    operation: Operation,
}

impl Refresh {
    pub fn run(self, context: &Context) -> Outcome {
        let mut request = self.operation.request(PlanMode::Normal)?;
        // As in OpenTofu, `-destroy`, `-refresh-only` and `-refresh=false` change nothing here.
        let options = &mut request.options;
        (options.mode, options.skip_refresh, options.keep_only_refresh) =
            (PlanMode::Normal, false, true);
        let mut planned = context.interruptible_project()?.plan("OperationTypeRefresh", request)?;
        if planned.plan.prior_state.resources.is_empty() && planned.plan.drift.is_empty() {
            let detail = "It tracks no object, so there is nothing to refresh.";
            planned.diagnostics.push(Diagnostic::warning("The state is empty", detail));
        }
        if planned.plan.errored {
            return Err(std::mem::take(&mut planned.diagnostics));
        }
        planned.diagnostics.extend(warn_of_vanished_objects(&planned.plan.drift));
        context.ui.diagnostics(&planned.diagnostics);
        let (state, diagnostics) = planned.apply()?;
        if diagnostics.has_errors() {
            return Err(diagnostics);
        }
        context.ui.diagnostics(&diagnostics);
        context.ui.each_view(|view| view.outputs(&state));
        DONE
    }
}

/// This command prints no plan, so the warning is its only report of the deletions in `drift`.
fn warn_of_vanished_objects(drift: &[Change]) -> Option<Diagnostic> {
    let addresses: String = (drift.iter())
        .filter(|change| change.action == Action::Delete && change.addr.mode() == Mode::Managed)
        .map(|change| format!("\n  {}", change.addr))
        .collect();
    let detail = format!(
        "These were not found, and are no longer among the state's resources:{addresses}\n\nIf \
         they were not deleted, check the provider's region or account, and refresh again."
    );
    (!addresses.is_empty()).then(|| Diagnostic::warning("Some objects have vanished", detail))
}
