//! Applies a plan.

use std::mem::ManuallyDrop;

use firma_model::{Action, AllowRule};
use firma_planfile::PlanMode;
use firma_plugin::log;
use firma_state::State;
use firma_syntax::Diagnostics;

use crate::Planned;

impl Planned<'_> {
    /// Gives the consent of a user who has read the plan and typed `yes`.
    pub fn consent_to_all(&mut self) {
        self.plan.options.policy.allow.push(AllowRule::ALL);
    }

    /// Reads the objects that a saved plan changes. Call it before `check_consent`.
    pub fn refresh_saved_plan(&mut self) -> Result<(), Diagnostics> {
        if !firma_engine::needs_refresh(&self.plan) {
            return Ok(());
        }
        // The apply configures each provider again, in a process that starts during the reads.
        self.project.providers.set_keeps_spare(true);
        self.project.launch.end_phase("load the plan");
        let diagnostics = self.project.with_runtime(self.parallelism, |runtime| {
            firma_engine::refresh_saved_plan(&mut self.plan, runtime)
        });
        self.project.launch.end_phase("read the objects that the plan changes");
        if diagnostics.has_errors() {
            return Err(diagnostics);
        }
        self.diagnostics.extend(diagnostics);
        Ok(())
    }

    /// What the guard says of applying it now. An error is a refusal.
    pub fn check_consent(&self) -> Diagnostics {
        firma_engine::consent(&self.plan)
    }

    /// Whether it is a destroy from which a resource's own `destroy = false` keeps an object, and
    /// not a `removed` block.
    pub fn spares_any(&self) -> bool {
        let plan = &self.plan;
        let mut forgotten = plan.changes.iter().filter(|change| change.action == Action::Forget);
        plan.options.mode == PlanMode::Destroy
            && forgotten.any(|change| {
                let stored =
                    plan.prior_state.instance(&change.addr).and_then(|it| it.current.as_ref());
                stored.is_some_and(|object| object.skip_destroy)
                    || plan.config.resource(&change.addr.resource.config()).is_some()
            })
    }

    /// Carries it out, and saves whatever comes of that. Call `check_consent` first.
    pub fn apply(&mut self) -> Result<(ManuallyDrop<State>, Diagnostics), Diagnostics> {
        log(&format!("[INFO] Applying a plan in workspace {:?}", self.workspace()));
        self.project.providers.set_keeps_spare(false);
        self.check_unpushed_creates()?;
        let launch = self.project.launch;
        launch.end_phase("show or load the plan, and wait for approval");
        let journal = self.store.begin_journal(&self.plan.prior_state)?;
        let (state, mut diagnostics) = self.project.with_runtime(self.parallelism, |runtime| {
            firma_engine::apply(&self.plan, &*journal, runtime)
        })?;
        launch.end_phase("apply");
        diagnostics.collect_result(self.store.save(&state));
        launch.end_phase("save the state");
        log(&format!(
            "[INFO] The apply has ended, with {} resources in the state",
            state.resources.len()
        ));
        Ok((ManuallyDrop::new(state), diagnostics))
    }
}
