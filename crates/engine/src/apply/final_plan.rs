//! The plan with all values known has to stay within the one that was approved.

use firma_syntax::Diagnostic;
use firma_value::{Path, Value, ValueError};

use super::rounds::{Applier, Step};
use crate::instance::Site;
use crate::walk::Attempt;
use crate::{compare, object};

const INCONSISTENT_PLAN: &str = "Provider produced inconsistent final plan";

impl Applier<'_> {
    pub(super) fn check_final_plan(
        &self,
        step: &Step,
        site: &Site,
        config: &Value,
        planned: &Value,
    ) -> Attempt<()> {
        let approved = step.change.after.value.unmarked_deep();
        let deviations = object::check_compatible(&site.schema.block, &approved, planned);
        self.check_deviations(step, site, config, deviations)
    }

    /// Fails for `deviations`, unless they come from a file that this apply rewrote, or the failure
    /// would leave a destroyed object without its successor.
    pub(super) fn check_deviations(
        &self,
        step: &Step,
        site: &Site,
        config: &Value,
        mut deviations: Vec<ValueError>,
    ) -> Attempt<()> {
        // From a drifted object, the provider plans other values there and for computed attributes.
        if let Some(drift) = &step.change.metadata.drift_since_plan {
            deviations.retain(|ValueError { path, .. }| {
                !compare::reach(config, path).is_null()
                    && !drift.paths.iter().any(|drifted| compare::overlap(drifted, path))
            });
        }
        if deviations.is_empty() {
            return Ok(());
        }
        let reason = match self.describe_rewritten_files(step) {
            Some(files) => format!("{files} It is applied as it now evaluates."),
            None if step.stage.lock().destroyed => {
                "Its provider now plans other values, as it may if it reads a file that has changed. \
                 The old object is already destroyed, so the new one is created with those values."
                    .to_owned()
            }
            None => return site.blame(INCONSISTENT_PLAN, deviations),
        };
        let warning = Diagnostic::warning(format!("{} differs from the plan", site.addr), reason);
        self.walk.report([self
            .walk
            .graph
            .span(step.item.node)
            .into_iter()
            .fold(warning, Diagnostic::at)]);
        Ok(())
    }

    /// Fails if an object that the plan updates now has `forcing_paths`.
    pub(super) fn check_not_forced(
        &self,
        step: &Step,
        site: &Site,
        forcing_paths: &[Path],
    ) -> Attempt<()> {
        if forcing_paths.is_empty() {
            return Ok(());
        }
        if let Some(files) = self.describe_rewritten_files(step) {
            let detail = format!(
                "{files} That requires a replacement of {}, and the plan has only an update. The \
                 object is unchanged. Apply again to replace it.",
                site.addr
            );
            return Err(site.error("A file has changed during the apply", detail));
        }
        if step.change.metadata.drift_since_plan.is_some() {
            let detail = format!(
                "From its current values, {} requires a replacement, and the plan has only an \
                 update. The object is unchanged. Make a new plan.",
                site.addr
            );
            return Err(site.error("An object has changed since the plan", detail));
        }
        let errors = forcing_paths.iter().map(|path| ValueError {
            path: path.clone(),
            message: "it now forces a replacement".into(),
        });
        site.blame(INCONSISTENT_PLAN, errors.collect())
    }

    fn describe_rewritten_files(&self, step: &Step) -> Option<String> {
        let paths = Vec::from_iter(self.walk.collect_rewritten_paths(step.item.node));
        (!paths.is_empty()).then(|| {
            format!("Its configuration reads {}, which this apply rewrote.", paths.join(", "))
        })
    }
}
