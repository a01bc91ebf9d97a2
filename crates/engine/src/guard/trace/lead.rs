//! Something that changed, and the way that leads to it. A lead is the same for every reader.

use std::collections::HashSet;
use std::sync::Arc;

use firma_model::{
    Action, Cause, CauseKind, CauseStep, ConsentKind, InstanceAddr, InstanceKey, UnrequestedRoot,
};
use firma_value::{Step, Value};

use super::crowd::Crowd;
use crate::compare::{self, reach};
use crate::guard::{Flow, Hold, Story, overlaps, print_path};

/// How well a finding explains the change.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Weight {
    /// A source whose digest the record withholds. It is the cause only if nothing else is.
    Unverifiable,
    /// Something whose change cannot be seen, such as a file.
    Possible,
    /// An object that changed, and was read whole or among others, so perhaps not where it changed.
    Likely,
    Certain,
    /// It accounts for the whole change, so an edit beside it on the way had no part in that.
    Sole,
}

pub(super) struct Lead {
    pub chain: Vec<CauseStep>,
    /// Those of the instances that the way picked out of many.
    pub keys: Vec<InstanceKey>,
    pub end: End,
}

pub(super) enum End {
    /// An edit or an input, which weighs the same for every reader.
    Source(Weight, Box<Cause>),
    Object(Box<Object>),
    /// Further leads, whose chains go on from this one.
    Crowd(Arc<Crowd>),
}

/// What was read of an object that changes, has drifted or is held.
pub(super) struct Object {
    pub addr: InstanceAddr,
    /// `None` if it is only held.
    pub cause: Option<Cause>,
    /// What it weighs for a reader whose old value shows nothing of it.
    pub weight: Weight,
    pub flow: Flow,
    pub stored: Value,
    pub after: Value,
    /// At each held path, what the provider planned and what the object has.
    pub holds: Vec<(Value, Value)>,
}

impl Lead {
    /// Whether it ends at drift, at a held path, or at a change that nobody asked for.
    pub fn is_unasked(&self) -> bool {
        matches!(&self.end, End::Object(it) if it.cause.as_ref().is_none_or(|it| it.unrequested_root.is_some()))
    }
}

impl Object {
    /// `None` if nothing happens at `steps`. `is_alone` says that the read named no other instance.
    pub fn read(story: &Story, planned: &Value, steps: &[Step], is_alone: bool) -> Option<Self> {
        let after = reach(planned, steps);
        let cause = cause(story, &after, steps);
        let sides = |hold: &Hold| {
            let below = steps.get(hold.forcing.len()..).unwrap_or_default();
            (reach(&hold.wanted, below), reach(&hold.found, below))
        };
        let holds = story.holds.iter().filter(|hold| compare::overlap(&hold.forcing, steps));
        let holds: Vec<_> = holds.map(sides).collect();
        let is_unasked = cause.as_ref().is_some_and(|it| it.unrequested_root.is_some());
        let weight = match steps {
            [_, ..] if is_alone => Weight::Certain,
            // Many objects drift all the time in some attribute that nobody uses.
            [] if is_unasked && story.action == Action::NoOp => Weight::Possible,
            _ => Weight::Likely,
        };
        (cause.is_some() || !holds.is_empty()).then(|| Self {
            addr: story.addr.clone(),
            cause,
            weight,
            flow: if after.is_wholly_known() { Flow::default() } else { story.flow(steps) },
            stored: reach(&story.stored, steps),
            after,
            holds,
        })
    }

    /// The text that it had, and will not have.
    pub fn lost(&self) -> Vec<String> {
        left_behind(&self.stored, &self.after)
    }

    /// The text that its held paths were to have, and never had.
    pub fn unmatched(&self) -> impl Iterator<Item = String> {
        self.holds.iter().flat_map(|(wanted, found)| left_behind(wanted, found))
    }
}

fn left_behind(from: &Value, to: &Value) -> Vec<String> {
    let remaining: HashSet<_> = compare::leaves(to).into_iter().collect();
    compare::leaves(from).into_iter().filter(|leaf| !remaining.contains(leaf)).collect()
}

fn cause(story: &Story, after: &Value, steps: &[Step]) -> Option<Cause> {
    let (addr, key) = (&story.addr, print_path(steps));
    let changes =
        story.action != Action::NoOp && !compare::alike(&reach(&story.before, steps), after);
    let (kind, how, unasked) = if changes {
        let (kind, how) = match story.action {
            _ if story.expired => (CauseKind::Input, "has expired"),
            _ if story.undecided => (CauseKind::Upstream, "may be replaced"),
            Action::Create => (CauseKind::Upstream, "is being created"),
            Action::Update => (CauseKind::Upstream, "is being updated"),
            _ => (CauseKind::Upstream, "is being replaced"),
        };
        (kind, how, story.unasked(steps))
    } else if !story.drifted.iter().any(|path| overlaps(path, &key)) {
        return None;
    } else if story.expired {
        (CauseKind::Input, "has a new value", None)
    } else {
        let unasked = UnrequestedRoot { kind: ConsentKind::Drift, root: addr.clone() };
        (CauseKind::Upstream, "was changed outside firma", Some(unasked))
    };
    let cause = Cause::new(kind, format!("{addr} {how}"));
    Some(Cause { unrequested_root: unasked, upstream: Some(addr.clone()), ..cause })
}
