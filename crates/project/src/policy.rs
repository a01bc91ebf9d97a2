//! Lays the guard's flags over `firma.hcl`, and that over `FIRMA_GUARD`.

use firma_model::{AddressPattern, Adoption, AllowRule, AutoMove, Converge, GuardMode, Policy};
use firma_syntax::{Diagnostic, Diagnostics};

use crate::{launch, root};

/// Whether `firma.hcl` asks for local snapshots of remote states.
pub(crate) fn is_remote_history_enabled() -> Result<bool, Diagnostics> {
    Ok(firma_config::policy::load(root(), Policy::default())?.remote_state_history)
}

/// What the command line tells the guard.
#[derive(Default)]
pub struct GuardFlags {
    pub guard: Option<GuardMode>,
    pub converge: Option<Converge>,
    pub allow: Vec<AllowRule>,
    pub keep: Vec<AddressPattern>,
    pub adopt: Vec<Adoption>,
    pub auto_move: bool,
}

impl GuardFlags {
    /// The policy of a new plan.
    pub(crate) fn policy(self) -> Result<Policy, Diagnostics> {
        let fleet = launch::variable("FIRMA_GUARD").map(|word| word.parse()).transpose();
        let fleet =
            fleet.map_err(|error| Diagnostic::error("Invalid FIRMA_GUARD", format!("{error}.")))?;
        let defaults = Policy { guard: fleet.unwrap_or_default(), ..Policy::default() };
        let mut policy = firma_config::policy::load(root(), defaults)?;
        self.lay_over(&mut policy);
        Ok(policy)
    }

    /// Changes the policy that a plan was saved with. Consent may come late, and nothing that plans.
    pub(crate) fn amend(self, saved: &mut Policy) -> Result<(), Diagnostics> {
        for (flag, given) in [
            ("-keep", !self.keep.is_empty()),
            ("-adopt", !self.adopt.is_empty()),
            ("-auto-move", self.auto_move),
        ] {
            if given {
                let detail = format!(
                    "It changes what is planned. Plan again with {flag}, and apply that plan."
                );
                return Err(Diagnostic::error(
                    format!("{flag} cannot be used with a saved plan"),
                    detail,
                )
                .into());
            }
        }
        let current = Self::default().policy()?;
        saved.allow.extend(current.allow);
        saved.rediscover = current.rediscover;
        self.lay_over(saved);
        Ok(())
    }

    fn lay_over(self, policy: &mut Policy) {
        policy.guard = self.guard.unwrap_or(policy.guard);
        policy.converge = self.converge.unwrap_or(policy.converge);
        policy.allow.extend(self.allow);
        policy.keep.extend(self.keep);
        policy.adopt.extend(self.adopt);
        if self.auto_move {
            policy.auto_move = AutoMove::All;
        }
    }
}
