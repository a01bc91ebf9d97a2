//! An alias is the attribute under which a provider returns the value of another argument, as
//! `vpc_security_group_ids` does for `security_groups`. Drift in the alias is drift in that argument.

use firma_state::{Difference, Digest, FingerprintPath};
use firma_value::{Kind, Path, Step, Value};

use super::entry::{find_part, held_digest};
use super::lookalike::{contains_all, find_alias_attribute};
use super::{Evidence, Judge, overlaps, print_path};
use crate::compare::{self, reach};

/// Returns where the marked `object` has the value that was `planned` for `path`, down to the map
/// entry or the nested attribute, and without a key within a sensitive value.
fn find_alias(path: &Path, planned: &Value, object: &Value) -> Option<FingerprintPath> {
    let mut alias = find_alias_attribute(path, planned, object)?;
    let leaves = compare::leaves(planned);
    let is_nested = |(step, child): &(Step, &Value)| {
        step.name().is_some() || (matches!(step, Step::Index(_)) && child.entries().is_some())
    };
    loop {
        let value = reach(object, &alias);
        match value.children().filter(is_nested).find(|(_, child)| contains_all(child, &leaves)) {
            Some((step, _)) => alias.push(step),
            None => return Some(print_path(&alias.truncate_at_marks(&[object]))),
        }
    }
}

/// The inputs of the alias that the record stores for one difference.
pub(crate) struct AliasSearch<'a> {
    pub salt: Digest,
    pub path: &'a Path,
    /// The planned value at `path`, and its digest.
    pub planned: &'a Value,
    pub planned_digest: Option<Digest>,
    /// The whole configuration and object, with their marks.
    pub config: &'a Value,
    pub object: &'a Value,
}

impl AliasSearch<'_> {
    /// Returns `alias` and `alias_digest` for the difference that replaces `previous`.
    pub fn resolve_alias(
        &self,
        previous: Option<&Difference>,
    ) -> (Option<FingerprintPath>, Option<Digest>) {
        let search = || find_alias(self.path, self.planned, self.object);
        // `object` may have drifted since `previous` was recorded, so it must not redefine the alias.
        if let Some(previous) = previous.filter(|it| it.planned == self.planned_digest) {
            return (previous.alias.clone().or_else(search), previous.alias_digest);
        }
        let Some(alias) = search() else {
            return (previous.and_then(|previous| previous.alias.clone()), None);
        };
        let configured = reach(self.config, self.path);
        let digest = find_part(self.object, &alias)
            .filter(|actual| (actual.deep_marks() | configured.deep_marks()).is_empty())
            .map(|actual| held_digest(self.salt, actual, actual));
        (Some(alias), digest)
    }
}

/// Whether `actual` is `configured`, possibly as another type, such as a set for a list or a string.
fn is_equivalent(configured: &Value, actual: &Value) -> bool {
    let list_members = |value: &Value| {
        let is_flat = value.entries().is_none()
            && value.children().all(|(_, child)| child.children().next().is_none());
        let mut members = compare::leaves(value);
        members.sort();
        is_flat.then_some(members)
    };
    let is_ordered = |value: &Value| matches!(value.kind(), Kind::List(_) | Kind::Tuple(_));
    compare::alike(configured, actual)
        || (configured.is_wholly_known()
            && !(is_ordered(configured) && is_ordered(actual))
            && list_members(configured).is_some_and(|it| Some(it) == list_members(actual)))
}

impl Judge<'_> {
    /// Returns the alias of a recorded difference at `path`, if that alias has drifted to a value
    /// that is neither the configured one nor the one that the provider first returned.
    pub(super) fn find_drifted_alias(&self, path: &Path) -> Option<FingerprintPath> {
        let Evidence { record, config, stored, object, drifted, .. } = self.evidence;
        let (record, key) = (record?, print_path(path));
        let difference = record.differences.iter().find(|difference| difference.path == key)?;
        let configured = reach(config, path);
        // The record of an earlier release names no alias.
        let alias = difference.alias.clone().or_else(|| {
            [stored, object].into_iter().find_map(|object| find_alias(path, &configured, object))
        })?;
        // `drifted` is relative to the baseline, which may itself contain a drifted value.
        let is_restored = |actual: &Value| {
            is_equivalent(&configured, actual)
                || difference.alias_digest == Some(held_digest(record.salt, actual, actual))
        };
        let has_drifted = drifted.iter().any(|drifted| overlaps(drifted, &alias));
        (has_drifted && !find_part(object, &alias).is_some_and(is_restored)).then_some(alias)
    }
}
