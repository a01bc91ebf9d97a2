//! The moves that `-auto-move` adds to those of the configuration.

use std::collections::{BTreeMap, BTreeSet};

use firma_model::InstanceAddr;
use firma_state::State;

use super::{Moves, relocate};

/// What one plan found. The next plan starts from a state with these changes.
#[derive(Debug, Default)]
pub(crate) struct AutoMoves {
    /// Sources and destinations. They happen at once, so one may take the place of another.
    pub moves: Vec<(InstanceAddr, InstanceAddr)>,
    /// Objects that another address takes over, and that cannot move there.
    pub forgotten: BTreeSet<InstanceAddr>,
    pub import_ids: BTreeMap<InstanceAddr, String>,
}

impl AutoMoves {
    pub fn is_empty(&self) -> bool {
        self.moves.is_empty() && self.forgotten.is_empty()
    }
}

impl Moves {
    pub fn apply_automatic(&mut self, automatic: &AutoMoves, state: &mut State) {
        let moved = relocate::commit(automatic.moves.clone(), state).into_iter();
        let origins: Vec<_> =
            moved.map(|(to, from)| (to, self.previous.remove(&from).unwrap_or(from))).collect();
        self.previous.extend(origins.into_iter().filter(|(to, origin)| to != origin));
        self.forgotten.extend(automatic.forgotten.iter().cloned());
        self.import_ids.extend(automatic.import_ids.clone());
    }

    /// Whether the object at `addr` leaves the state without being destroyed.
    pub fn forgets(&self, addr: &InstanceAddr) -> bool {
        self.forgotten.contains(addr)
    }

    pub fn get_import_id(&self, addr: &InstanceAddr) -> Option<&str> {
        self.import_ids.get(addr).map(String::as_str)
    }
}
