//! Finds the change that may have removed an object after the apply wrote it.

use std::collections::HashMap;
use std::time::Instant;

use firma_model::{InstanceAddr, Target};

use super::Applier;
use super::at_risk::{Readings, is_destructive};
use crate::guard::consent::targets_around;
use crate::instance::stored;

/// When a destroy or a destructive update ended, and its address.
type EndedChange<'a> = (Instant, &'a InstanceAddr);

/// The destructive changes that the apply carried out. Each map has the last one for its key.
pub(super) struct LaterChanges<'a> {
    applier: &'a Applier<'a>,
    readings: Readings<'a>,
    /// By each target that contains the changed object.
    by_addr: HashMap<Target, EndedChange<'a>>,
    /// By each target that the changed object read.
    by_read: HashMap<Target, EndedChange<'a>>,
    by_destroyed_type: HashMap<&'a str, EndedChange<'a>>,
}

impl<'a> LaterChanges<'a> {
    pub fn new(applier: &'a Applier<'a>) -> Self {
        let (state, readings) =
            (&applier.plan.prior_state, Readings::new(&applier.plan.prior_state));
        let mut changes: Vec<_> = (applier.steps.iter())
            .filter(|step| is_destructive(applier.plan, step.change))
            .filter_map(|step| {
                let stage = step.stage.lock();
                let is_destroy = step.change.action.destroys();
                Some((if is_destroy { stage.destroyed_at } else { stage.ended_at }?, step.change))
            })
            .collect();
        changes.sort_by_key(|(ended_at, _)| *ended_at);
        let (by_addr, by_read, by_destroyed_type) = Default::default();
        let mut index = Self { applier, readings, by_addr, by_read, by_destroyed_type };
        for (ended_at, change) in changes {
            let (addr, entry) = (&change.addr, (ended_at, &change.addr));
            index.by_addr.extend(targets_around(addr).into_iter().map(|target| (target, entry)));
            let old = stored::object(state, addr, change.deposed.as_ref());
            let reads = old.map_or_default(|old| index.readings.of(addr, old));
            index.by_read.extend(reads.into_iter().map(|target| (target, entry)));
            if change.action.destroys() {
                index.by_destroyed_type.insert(addr.type_name(), entry);
            }
        }
        index
    }

    /// Returns a destructive change that ended after the write of `addr` started: one at that address,
    /// to an object that it reads, to one that reads it or the same object, or to one of its type.
    pub fn find_cause(&self, addr: &InstanceAddr) -> Option<InstanceAddr> {
        if self.by_addr.is_empty() {
            return None;
        }
        let started_at = self.applier.find_current_step(addr)?.stage.lock().write_started_at?;
        let reads = self.readings.of(addr, &*self.applier.books.current(addr)?);
        let (own_target, own_targets) = (Target::Instance(addr.clone()), targets_around(addr));
        let mut related = (reads.iter().chain([&own_target]))
            .filter_map(|target| self.by_addr.get(target))
            .chain(reads.iter().chain(&own_targets).filter_map(|target| self.by_read.get(target)))
            .chain(self.by_destroyed_type.get(&**addr.type_name()));
        let (_, cause) = related.find(|(ended_at, _)| *ended_at > started_at)?;
        Some(InstanceAddr::clone(cause))
    }
}
