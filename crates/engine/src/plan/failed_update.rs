//! Plans again what a failed update may have left undone.
//!
//! The state holds the planned value of each unconfirmed argument. A read with those arguments
//! unset shows which of them the provider reads back. The others stay unconfirmed, and are unset
//! in the object that the provider plans from, so that it plans the update again.

use firma_model::{Action, Cause, CauseKind, ResourceObject};
use firma_syntax::Diagnostic;
use firma_value::{Path, Value};

use super::Finding;
use super::managed::Planned;
use super::refresh::Refreshed;
use crate::compare::{self, reach};
use crate::guard::wording;
use crate::instance::Site;
use crate::object;
use crate::walk::Attempt;

/// Removes from `unconfirmed_paths` what the provider reads back, and returns `refreshed` with the
/// values that it read there.
pub(super) fn confirm_arguments(
    site: &Site,
    stored: &ResourceObject,
    refreshed: ResourceObject,
    unconfirmed_paths: &mut Vec<Path>,
) -> ResourceObject {
    unconfirmed_paths.retain(|path| {
        let read = reach(&refreshed.value, path);
        compare::is_blank(&read) || compare::alike(&read, &reach(&stored.value, path))
    });
    if unconfirmed_paths.is_empty() {
        return refreshed;
    }
    // The read may need one of the arguments to find the object. If it fails, it confirms none.
    let unset = ResourceObject {
        value: object::unset_at(&stored.value, unconfirmed_paths),
        ..stored.clone()
    };
    let Ok(ResourceObject { value: read, .. }) = site.read(&unset) else { return refreshed };
    let confirmed_paths: Vec<_> =
        unconfirmed_paths.extract_if(.., |path| !compare::is_blank(&reach(&read, path))).collect();
    let value =
        object::replace_at(&refreshed.value, &confirmed_paths, |path, _| reach(&read, path));
    ResourceObject { value, ..refreshed }
}

/// How the unconfirmed arguments of one object are planned.
pub(super) struct UpdateRetry {
    /// The object to plan from.
    pub object: Refreshed,
    /// The arguments that the provider could set again only by a replacement.
    forcing_paths: Vec<Path>,
}

impl UpdateRetry {
    /// Returns `None` if `object` has no unconfirmed argument.
    pub fn new(site: &Site, config: &Value, object: &Refreshed) -> Attempt<Option<Self>> {
        let mut paths = object.pending.unconfirmed_paths.clone();
        if paths.is_empty() {
            return Ok(None);
        }
        let prior = object.now.value.unmarked_deep();
        let propose = |paths: &[Path]| {
            let value = object::unset_at(&prior, paths);
            site.propose(&ResourceObject { value, ..object.now.clone() }, config, &[])
        };
        let usual = propose(&[])?;
        let mut forcing_paths = Vec::new();
        // An argument is unset only if the plan then has its stored value again, in place.
        paths.retain(|path| {
            let plans_stored_value =
                |planned: &Value| compare::same(&reach(planned, path), &reach(&prior, path));
            if !plans_stored_value(&usual.planned.value) {
                return false;
            }
            let Ok(proposal) = propose(std::slice::from_ref(path)) else { return false };
            if proposal.forcing.iter().any(|forcing| !usual.forcing.contains(forcing)) {
                forcing_paths.push(path.clone());
                return false;
            }
            plans_stored_value(&proposal.planned.value)
        });
        let mut object = object.clone();
        object.now.value = object::unset_at(&object.now.value, &paths);
        Ok(Some(Self { object, forcing_paths }))
    }

    /// Gives `planned` its cause, and updates the pending changes in `finding`.
    pub fn explain(self, site: &Site, planned: &mut Planned, finding: &mut Finding) {
        let Self { object, forcing_paths } = self;
        let change = &mut planned.change;
        match (change.action, &mut finding.object) {
            (Action::Update, _) => {
                let is_unconfirmed = |path: &Path| {
                    object
                        .pending
                        .unconfirmed_paths
                        .iter()
                        .any(|other| compare::overlap(other, path))
                };
                // What the failed update stored differs from the baseline, and is no drift.
                change.metadata.causes.retain(|cause| {
                    !matches!(cause.kind, CauseKind::Drift | CauseKind::Provider)
                        || !cause.path.as_ref().is_some_and(is_unconfirmed)
                });
                change
                    .metadata
                    .causes
                    .push(Cause::new(CauseKind::Edit, "an earlier update failed"));
            }
            (Action::NoOp, Some(stored)) => {
                stored.edit_pending(|pending| pending.unconfirmed_paths.clone_from(&forcing_paths));
            }
            _ => return,
        }
        site.walk.report(forcing_paths.iter().map(|path| {
            let addr = &site.addr;
            let detail = format!(
                "An update of {path} failed, and the provider does not read that argument back. It \
                 would set it again only by a replacement. Use {} for that, or {} to keep the \
                 object as it is.",
                wording::flag("replace", addr),
                wording::flag("keep", addr),
            );
            Diagnostic::warning(format!("{addr} may still have its old {path}"), detail)
        }));
    }
}
