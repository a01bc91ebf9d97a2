//! Ends a destroy whose state has interrupted creates.

use firma_model::GuardMode;
use firma_planfile::Plan;
use firma_state::State;
use firma_syntax::{Diagnostic, Diagnostics};

use crate::guard::consent;

/// Drops from `state` the interrupted creates that have `forget` consent. Returns an error for each
/// other one, whose entry stays.
pub(super) fn resolve_deferred_refusals(plan: &Plan, state: &mut State) -> Diagnostics {
    let (policy, mut errors) = (&plan.options.policy, Diagnostics::default());
    for refusal in plan.guard.refusals.iter().filter(|refusal| plan.is_deferred(refusal)) {
        if policy.guard == GuardMode::Warn || policy.allows(refusal.kind, &refusal.addr) {
            state.record.unfinished_creates.remove(&refusal.addr);
            state.record.vanished.remove(&refusal.addr);
        } else {
            errors.push(consent::diagnostic(refusal, policy));
        }
    }
    if errors.has_errors() {
        let detail = "The state keeps the entry of each create that was cut off, since its object \
                      may exist. That stopped no other destroy.";
        errors.push(Diagnostic::error("Not everything was destroyed", detail));
    }
    errors
}
