//! What runs, for how long, and how an apply came out.

mod live;
mod moment;
mod outcome;
mod waits;

use std::collections::{BTreeSet, HashMap};
use std::time::{Duration, Instant};

use firma_model::{DeposedKey, DisplayId, Event, InstanceAddr, ObjectOperation, OperationKind};

pub(crate) use live::Live;
pub(crate) use moment::{Happening, Moment, Phase, words};
pub(crate) use outcome::Outcome;
pub(crate) use waits::Waits;

/// How often a plain log says that something still runs.
const REMINDER: Duration = Duration::from_secs(10);

/// One object of one instance.
type ObjectKey = (InstanceAddr, Option<DeposedKey>);

struct Running {
    work: OperationKind,
    handle: Option<DisplayId>,
    since: Instant,
    reminders: u32,
}

/// Follows the engine's events.
#[derive(Default)]
pub(crate) struct Progress {
    running: HashMap<ObjectKey, Running>,
    /// How many objects have been refreshed or read.
    read: usize,
    /// The ephemeral resources that have been opened.
    pub(crate) opened: BTreeSet<InstanceAddr>,
    /// Present from the start of an apply.
    pub(crate) outcome: Option<Outcome>,
    /// Present during an apply that has a live view.
    pub(crate) waits: Option<Waits>,
}

impl Progress {
    /// Takes note of an event, and gives what there is to say of it.
    pub(crate) fn follow<'a>(&mut self, event: Event<'a>, now: Instant) -> Moment<'a> {
        if let Some(outcome) = &mut self.outcome {
            outcome.follow(event);
        }
        let about = |addr, happening| Moment { addr, deposed: None, happening };
        let (task, phase, handle) = match event {
            Event::Started { operation: task, display_id: handle } => {
                (task, Phase::Started, handle)
            }
            Event::Finished { operation: task, display_id: handle } => {
                (task, Phase::Finished, handle)
            }
            Event::Failed { operation: task } => (task, Phase::Failed, None),
            Event::ProvisionerStarted { addr, name } => {
                return about(addr, Happening::Provisioning(name));
            }
            Event::ProvisionerOutput { addr, name, line } => {
                return about(addr, Happening::Output(name, line));
            }
            Event::ProvisionerFinished { addr, name, failed } => {
                return about(addr, Happening::Provisioned(name, failed));
            }
            Event::Decided { addr, action } => return about(addr, Happening::Decided(action)),
        };
        let ObjectOperation { addr, deposed, kind: work } = task;
        let key = (addr.clone(), deposed.cloned());
        let mut elapsed = Duration::ZERO;
        if phase == Phase::Started {
            self.running
                .insert(key, Running { work, handle: handle.cloned(), since: now, reminders: 0 });
        } else if let Some(running) = self.running.remove(&key) {
            elapsed = now.duration_since(running.since);
            self.read += usize::from(matches!(work, OperationKind::Refresh | OperationKind::Read));
            self.opened
                .extend(((work, phase) == (OperationKind::Open, Phase::Finished)).then_some(key.0));
        }
        Moment { addr, deposed, happening: Happening::Work { work, phase, handle, elapsed } }
    }

    /// The work that has run for another while since it was last mentioned.
    pub(crate) fn reminders(&mut self, now: Instant) -> Vec<Moment<'_>> {
        let mut due = Vec::new();
        for (key, running) in &mut self.running {
            let elapsed = now.duration_since(running.since);
            if elapsed >= REMINDER * (running.reminders + 1) {
                running.reminders += 1;
                due.push(running.moment(key, elapsed));
            }
        }
        due.sort_by_key(|moment| moment.addr);
        due
    }
}

impl Running {
    fn moment<'a>(&'a self, (addr, deposed): &'a ObjectKey, elapsed: Duration) -> Moment<'a> {
        let (work, handle) = (self.work, self.handle.as_ref());
        let happening = Happening::Work { work, phase: Phase::Running, handle, elapsed };
        Moment { addr, deposed: deposed.as_ref(), happening }
    }
}
