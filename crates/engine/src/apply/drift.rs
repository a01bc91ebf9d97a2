//! Keeps drift known as such for the objects that read it, and that an apply leaves behind.
//!
//! An update gives an object a new baseline. Those that read it would then take its values for the
//! work of an earlier apply, and be replaced without consent.

use firma_model::{Action, Cause, Change, ConsentKind, InstanceAddr, UnrequestedRoot};
use firma_state::{FingerprintPath, Object, ObjectRecord};
use firma_value::{Path, Value};

use super::Applier;
use crate::compare;
use crate::guard::{self, Exemption, differing_paths, overlaps, print_path};
use crate::instance::{Seat, Site};
use crate::walk::restore;

/// Returns the marked `config` with the current value of each argument that has drifted since the
/// plan, and that the plan does not change.
pub(super) fn preserve_drift(site: &Site, change: &Change, config: &Value) -> Value {
    if change.preserved_paths().is_empty() {
        return config.clone();
    }
    let [current, unmarked] = [&change.before.value, config].map(Value::unmarked_deep);
    site.marked_like(&site.holding(&current, &unmarked, change.preserved_paths()), config)
}

/// Returns `updated` as its dependents were planned to read it, without the drift since the plan.
pub(super) fn restore_planned_attributes(change: &Change, updated: &Value) -> Value {
    let attributes =
        change.metadata.drift_since_plan.iter().flat_map(|drift| &drift.planned_attributes);
    attributes.fold(updated.clone(), |object, (name, planned)| {
        match object.get(name).and_then(|actual| restore(planned, actual)) {
            Some(restored) => object.with_attribute(name.clone(), restored),
            None => object,
        }
    })
}

impl Applier<'_> {
    /// An object as the state had it before the plan's refresh.
    pub(super) fn before_refresh<'a>(&'a self, change: &'a Change) -> &'a Value {
        let drift = &self.plan.drift;
        let index = drift.binary_search_by(|drift| drift.addr.cmp(&change.addr));
        index.map_or(&change.before.value, |index| &drift[index].before.value)
    }

    /// After an update from `old` to `new` in an apply that leaves objects out, or whose plan is
    /// older than the drift.
    pub(super) fn carry_drift(&self, change: &Change, old: &Object, new: &Value) {
        let (before, stored) = (&change.before.value, self.before_refresh(change));
        let mut drifted = match self.plan.options.is_partial() {
            true => guard::drifted_paths(old.record.as_deref(), stored, before),
            false => Vec::new(),
        };
        let late_paths = change.metadata.drift_since_plan.iter().flat_map(|drift| &drift.paths);
        drifted.extend(late_paths.map(|path| print_path(&path.truncate_at_marks(&[before]))));
        if drifted.is_empty() {
            return;
        }
        let undone = differing_paths(before, new);
        drifted.retain(|path| !undone.iter().any(|it| overlaps(it, path)));
        self.note_drift(&change.addr, drifted);
    }

    /// Without a refresh, the read after an update is the first to see what had drifted before it.
    pub(super) fn unseen_drift(
        &self,
        addr: &InstanceAddr,
        stored: &Value,
        read: &Value,
    ) -> Vec<FingerprintPath> {
        let is_blind = self.plan.options.skip_refresh
            && self.changes.get(addr).is_some_and(|it| it.action == Action::Update);
        let old = self.plan.prior_state.instance(addr).and_then(|it| it.current.as_ref());
        let Some(old) = old.filter(|_| is_blind) else { return Vec::new() };
        let unexpected = differing_paths(stored, read);
        let mut drifted = guard::drifted_paths(old.record.as_deref(), stored, read);
        drifted.retain(|path| unexpected.iter().any(|it| overlaps(it, path)));
        drifted
    }

    /// An update may make a value unknown that had drifted. If it is the drifted value that turns
    /// `old` into `new`, that is the cause in the place of the update.
    pub(super) fn drift_behind(&self, cause: &Cause, old: &Value, new: &Value) -> Option<Cause> {
        let change = self.changes.get(cause.upstream.as_ref()?)?;
        let exemption = Exemption::of(&change.provider.source, change.addr.type_name());
        if change.action != Action::Update || exemption == Exemption::All {
            return None;
        }
        let (stored, before) = (self.before_refresh(change), &change.before.value);
        let (old, new) = (compare::leaves(old), compare::leaves(new));
        let accounts = |path: &Path| {
            let (from, to) = (compare::reach(stored, path), compare::reach(before, path));
            !compare::is_blank(&from) && guard::is_substitution(&old, &new, &from, &to)
        };
        compare::differences(stored, before).iter().any(accounts).then(|| Cause {
            summary: format!("{} was changed outside firma", change.addr).into(),
            unrequested_root: Some(UnrequestedRoot {
                kind: ConsentKind::Drift,
                root: change.addr.clone(),
            }),
            ..cause.clone()
        })
    }

    /// For an updated object, once a reader was refused for its drift.
    pub(super) fn count_as_drift(&self, addr: &InstanceAddr) {
        let (seat, written) = (Seat::find(self.walk, addr), self.written.lock());
        let new = written.iter().find(|it| Some(it.seat) == seat);
        if let Some((change, new)) = self.changes.get(addr).zip(new) {
            let earlier = [self.before_refresh(change), &change.before.value];
            self.note_drift(
                addr,
                earlier.map(|it| differing_paths(it, &new.object.value)).concat(),
            );
        }
    }

    fn note_drift(&self, addr: &InstanceAddr, mut drifted: Vec<FingerprintPath>) {
        let Some(record) = self.record_of(addr) else { return };
        drifted.extend(record.drifted_paths.iter().cloned());
        drifted.sort();
        drifted.dedup();
        self.books.annotate(addr, ObjectRecord { drifted_paths: drifted, ..record });
    }
}
