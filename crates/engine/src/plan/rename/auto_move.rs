//! Turns renames into the changes to the state that `-auto-move` makes.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use firma_model::{Action, AutoMove, InstanceAddr, InstanceKey};

use super::{Confidence, Relocation, Rename};
use crate::guard;
use crate::instance::Seat;
use crate::moves::AutoMoves;
use crate::plan::Planner;

impl Rename<'_> {
    /// Only an address that is no longer declared can be forgotten.
    pub(super) fn can_be_automatic(&self) -> bool {
        match self.relocation {
            Relocation::Move => true,
            Relocation::Forget | Relocation::ForgetAndImport => self.old.action == Action::Delete,
            Relocation::Ambiguous => false,
        }
    }

    /// The id to import at the new address. A sensitive one is not shown in a plan.
    pub(super) fn get_import_id(&self) -> Option<&str> {
        let object = &self.old.before.value;
        let is_public = object.get("id")?.marks().is_empty();
        guard::get_id(object)
            .filter(|_| is_public && self.relocation == Relocation::ForgetAndImport)
    }
}

pub(super) fn select_moves(planner: &Planner, renames: &[Rename]) -> AutoMoves {
    let is_selected = |rename: &&Rename| match planner.options.policy.auto_move {
        AutoMove::Off => false,
        AutoMove::Named => rename.confidence == Confidence::Named,
        AutoMove::All => true,
    };
    let mut selected = AutoMoves::default();
    let mut sources = BTreeMap::new();
    for rename in renames.iter().filter(is_selected).filter(|rename| rename.can_be_automatic()) {
        let (from, to) = (rename.old.addr.clone(), rename.new.addr.clone());
        if rename.relocation == Relocation::Move {
            sources.insert(to, from);
        } else {
            selected.forgotten.insert(from);
            selected.import_ids.extend(rename.get_import_id().map(|id| (to, id.into())));
        }
    }
    add_displaced_objects(planner, &mut sources);
    selected.moves = sources.into_iter().map(|(to, from)| (from, to)).collect();
    selected
}

/// By destination, the address of the object that moves there.
type Sources = BTreeMap<InstanceAddr, InstanceAddr>;

/// An object at a destination, which itself has no match, is what the configuration has dropped.
/// It moves to an address that is not declared, where it is destroyed as usual.
fn add_displaced_objects(planner: &Planner, sources: &mut Sources) {
    let moving: BTreeSet<_> = sources.values().cloned().collect();
    let is_displaced =
        |addr: &&InstanceAddr| planner.state.instance(addr).is_some() && !moving.contains(*addr);
    let displaced: Vec<_> = sources.keys().filter(is_displaced).cloned().collect();
    let is_undeclared = |addr: &InstanceAddr| Seat::find(planner.walk, addr).is_none();
    let mut next_indices = HashMap::new();
    for addr in displaced {
        let vacated = std::iter::successors(Some(&addr), |addr| sources.get(*addr)).last();
        let vacated = vacated.filter(|it| it.resource.config() == addr.resource.config());
        let destination = vacated.filter(|it| is_undeclared(it)).cloned().or_else(|| {
            let indices = next_indices.entry(addr.resource.clone()).or_insert(1..usize::MAX);
            indices
                .map(|index| addr.resource.instance(InstanceKey::Index(index)))
                .find(|spare| is_undeclared(spare) && planner.state.instance(spare).is_none())
        });
        sources.extend(destination.map(|destination| (destination, addr)));
    }
}
