//! Objects that the state tracks at two addresses, as after `firma import` for a rewritten block.

use std::collections::{HashMap, HashSet};

use firma_model::{Action, Change};

use super::groups::get_schema;
use super::{Confidence, Evidence, Relocation, Rename};
use crate::guard::{self, Exemption, NameSchema};
use crate::plan::Planner;

/// The destroys that would delete an object which another address keeps, other than those in `renames`.
pub(super) fn find_duplicates<'c>(
    planner: &Planner,
    changes: &[&'c Change],
    renames: &[Rename],
) -> Vec<Rename<'c>> {
    let renamed: HashSet<_> = renames.iter().map(|rename| &rename.old.addr).collect();
    let mut deletes_by_id: HashMap<&str, Vec<&Change>> = HashMap::new();
    for &change in changes.iter().filter(|change| change.action == Action::Delete) {
        // The id of an exempt type is a result, which may repeat by chance.
        let exemption = Exemption::of(&change.provider.source, change.addr.type_name());
        if let Some(id) = guard::get_id(&change.before.value)
            && exemption == Exemption::None
            && !renamed.contains(&change.addr)
        {
            deletes_by_id.entry(id).or_default().push(change);
        }
    }
    let mut duplicates = Vec::new();
    for &kept in changes.iter().filter(|it| matches!(it.action, Action::NoOp | Action::Update)) {
        let deletes = guard::get_id(&kept.before.value).and_then(|id| deletes_by_id.get_mut(id));
        let Some(deletes) = deletes else { continue };
        let matches = deletes.extract_if(.., |old| is_same_object(planner, old, kept));
        duplicates.extend(matches.map(|old| Rename {
            old,
            new: kept,
            confidence: Confidence::Named,
            evidence: Evidence::Name,
            ancestors: Vec::new(),
            relocation: Relocation::Forget,
        }));
    }
    duplicates
}

fn is_same_object(planner: &Planner, old: &Change, kept: &Change) -> bool {
    let [old_family, family] = [old, kept].map(|it| guard::get_type_family(it.addr.type_name()));
    (&old.provider, &old.provider_key, old_family) == (&kept.provider, &kept.provider_key, family)
        && get_schema(planner.walk, kept).is_some_and(|schema| {
            let [old_object, object] = [old, kept].map(|it| it.before.value.unmarked_deep());
            NameSchema::new(kept.addr.type_name(), &schema.block)
                .is_same_object(&old_object, &object)
        })
}
