//! What those that read an object need to know of its change.

use std::collections::{BTreeSet, HashSet};

use firma_eval::Read;
use firma_model::{Action, Cause, CauseKind, InstanceAddr, UnrequestedRoot};
use firma_state::FingerprintPath;
use firma_value::{Step, Value};

use super::{Hold, consent};
use crate::compare;

pub(crate) struct Story {
    pub addr: InstanceAddr,
    pub action: Action,
    pub undecided: bool,
    /// As in a change's notes.
    pub may_be_no_op: bool,
    /// The object as the refresh found it, or as last known if it is gone. Null for a new one.
    pub before: Value,
    /// The same before the refresh.
    pub stored: Value,
    pub drifted: Vec<FingerprintPath>,
    pub holds: Vec<Hold>,
    pub causes: Vec<Cause>,
    /// It vanished or expired by design.
    pub expired: bool,
    /// Its type needs no consent.
    pub is_exempt: bool,
    /// Where the unknown arguments of an update come from, and what they were.
    pub flow: Flow,
    pub overtaken: HashSet<String>,
    /// For a data source that waits for its arguments, what those read.
    pub awaits: Vec<Read>,
}

/// The replacements from which an unknown value comes.
#[derive(Clone, Default)]
pub(crate) struct Flow {
    /// One is certain.
    pub replaced: bool,
    /// One is certain, and of an exempt object, whose values may come back the same.
    pub replaced_exempt: bool,
    /// As in a change's `follows`.
    pub undecided: BTreeSet<InstanceAddr>,
}

impl Flow {
    pub fn join(&mut self, other: Self) {
        self.replaced |= other.replaced;
        self.replaced_exempt |= other.replaced_exempt;
        self.undecided.extend(other.undecided);
    }
}

impl Story {
    pub fn new(addr: InstanceAddr, action: Action, before: Value) -> Self {
        Self {
            addr,
            action,
            undecided: false,
            may_be_no_op: false,
            stored: before.clone(),
            before,
            drifted: Vec::new(),
            holds: Vec::new(),
            causes: Vec::new(),
            expired: false,
            is_exempt: false,
            flow: Flow::default(),
            overtaken: HashSet::new(),
            awaits: Vec::new(),
        }
    }

    /// Set if nobody asked for the change at `path`.
    pub fn unasked(&self, path: &[Step]) -> Option<UnrequestedRoot> {
        let is_there =
            |cause: &&Cause| cause.path.as_ref().is_some_and(|it| compare::overlap(it, path));
        let mut there = self.causes.iter().filter(is_there).peekable();
        match self.action == Action::Update && there.peek().is_some() {
            true => consent::unasked(there),
            false => consent::unasked(&self.causes),
        }
    }

    /// Where the unknown value at `path` comes from.
    pub fn flow(&self, path: &[Step]) -> Flow {
        let is_created_again = self.action == Action::Create
            && (!self.before.is_null()
                || self.causes.iter().any(|it| it.kind == CauseKind::Vanished));
        if self.undecided {
            return Flow { undecided: [self.addr.clone()].into(), ..Flow::default() };
        }
        if self.action.is_replace() || is_created_again {
            return match (self.expired, self.is_exempt) {
                // Nobody asked for this, so it settles no replacement at all.
                (true, _) => Flow::default(),
                (false, true) => Flow { replaced_exempt: true, ..Flow::default() },
                (false, false) => Flow { replaced: true, ..Flow::default() },
            };
        }
        // An update hands a replaced object's value on only where it held the old one.
        let was = compare::leaves(&compare::reach(&self.before, path));
        let hands_on = was.iter().any(|leaf| self.overtaken.contains(leaf));
        let waits = hands_on && !self.flow.undecided.is_empty();
        Flow {
            replaced: hands_on && self.flow.replaced,
            replaced_exempt: hands_on && self.flow.replaced_exempt,
            undecided: waits.then(|| self.addr.clone()).into_iter().collect(),
        }
    }
}
