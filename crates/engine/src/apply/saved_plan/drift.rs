//! Decides which of an object's changes since the plan conflict with that plan.

use std::collections::BTreeSet;

use firma_model::{Action, Change, DriftSincePlan};
use firma_planfile::Plan;
use firma_state::{Fingerprint, ObjectRecord};
use firma_value::{Path, Str, Value};

use crate::compare::{self, reach};
use crate::guard;
use crate::instance::{Site, stored};
use crate::object::{self, ArgumentKind};

pub(super) struct Comparison<'a> {
    site: &'a Site<'a>,
    change: &'a Change,
    record: Option<&'a ObjectRecord>,
    /// `None` for a destroy, and where it cannot be evaluated before the apply.
    config: Option<Value>,
    /// The object when the plan was made, as planned, and now. All are unmarked.
    before: Value,
    after: Value,
    current: &'a Value,
}

impl<'a> Comparison<'a> {
    pub fn new(site: &'a Site<'a>, plan: &'a Plan, change: &'a Change, current: &'a Value) -> Self {
        let object = stored::object(&plan.prior_state, &change.addr, change.deposed.as_ref());
        let has_config = !matches!(change.action, Action::NoOp | Action::Delete);
        Self {
            site,
            change,
            record: object.and_then(|object| object.record.as_deref()),
            config: has_config.then(|| site.evaluate_config()).flatten(),
            before: change.before.value.unmarked_deep(),
            after: change.after.value.unmarked_deep(),
            current,
        }
    }

    /// Returns the drift, and the arguments whose current values the plan would overwrite.
    pub fn classify_drift(&self) -> (DriftSincePlan, Vec<Path>) {
        let (change, block) = (self.change, &self.site.schema.block);
        let paths = compare::differences(&self.before, self.current);
        let planned_attributes = self.list_planned_attributes(&paths);
        let mut drift = DriftSincePlan { paths, planned_attributes, ..DriftSincePlan::default() };
        let mut conflicting_paths = Vec::new();
        if change.action == Action::NoOp {
            return (drift, conflicting_paths);
        }
        let [before, after, current] =
            [&self.before, &self.after, self.current].map(|value| object::ignore_all(block, value));
        for argument in object::list_changed_arguments(block, &before, &current) {
            let is_configured = self.is_configured(&argument.path);
            let path = argument.path;
            if (argument.kind == ArgumentKind::ComputedAttribute && !is_configured)
                || !self.differs_at(&path, &before, &current)
            {
                continue;
            }
            let is_unknown = !reach(&after, &path).is_wholly_known();
            let is_overwritten = match change.action {
                Action::Update => {
                    (is_unknown && is_configured) || self.differs_at(&path, &before, &after)
                }
                _ => is_configured || argument.kind != ArgumentKind::Blocks,
            };
            // If a forcing argument has its planned value, the replacement may have become needless.
            let has_planned_value = change.action != Action::Delete
                && !is_unknown
                && !self.differs_at(&path, &current, &after)
                && !change.replace_paths.iter().any(|forcing| compare::overlap(forcing, &path));
            if !is_overwritten {
                drift.preserved_paths.push(path);
            } else if !has_planned_value {
                conflicting_paths.push(path);
            }
        }
        (drift, conflicting_paths)
    }

    /// Whether the configuration sets `path`, or did at the last apply.
    fn is_configured(&self, path: &Path) -> bool {
        !compare::is_blank(&reach(self.config.as_ref().unwrap_or(&self.after), path))
            || guard::find_config_print(self.record, path).is_some()
    }

    /// Whether two objects differ at `path`, other than under `ignore_changes`.
    fn differs_at(&self, path: &Path, left: &Value, right: &Value) -> bool {
        let (left, right) = (reach(left, path), reach(right, path));
        let suffixes = match [&left, &right] {
            // Each key of a map may be ignored separately.
            [null, map] | [map, null] if null.is_null() && map.entries().is_some() => {
                map.children().map(|(step, _)| Path::new().join(step)).collect()
            }
            _ => compare::differences(&left, &right),
        };
        suffixes.iter().any(|suffix| !self.is_ignored(&[path.steps(), suffix].concat().into()))
    }

    fn is_ignored(&self, path: &Path) -> bool {
        match self.site.declared {
            Some(_) => self.site.ignores(path),
            None => guard::find_config_print(self.record, path) == Some(&Fingerprint::Ignored),
        }
    }

    fn list_planned_attributes(&self, drifted_paths: &[Path]) -> Vec<(Str, Value)> {
        let planned = match self.change.metadata.undecided {
            true => compare::common(&self.after, &self.before),
            false => self.after.clone(),
        };
        let names: BTreeSet<_> =
            drifted_paths.iter().filter_map(|path| path.first()?.name()).collect();
        names
            .into_iter()
            .filter_map(|name| Some((name.clone(), planned.get(name)?.clone())))
            .collect()
    }
}
