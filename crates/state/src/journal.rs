//! The journal in which an apply records its progress, for recovery after a crash.

use std::sync::Arc;

use firma_model::{InstanceAddr, ProviderConfig};
use firma_syntax::Diagnostic;

use crate::{Instance, Object, Resource, State, UnfinishedCreate};

/// One state change that an apply records.
#[derive(Clone, Debug, PartialEq)]
pub enum JournalEntry {
    /// A create is about to start. It counts as unfinished until an `Instance` entry closes it.
    Intent { addr: InstanceAddr, create: UnfinishedCreate },
    /// The complete new value of an instance. An empty instance is a deletion.
    Instance { addr: InstanceAddr, provider: ProviderConfig, instance: Instance },
    /// Like `Instance`, but an unfinished create at `addr` remains unfinished.
    Amendment { addr: InstanceAddr, provider: ProviderConfig, instance: Instance },
}

impl JournalEntry {
    /// The address of the instance that the entry changes.
    pub fn addr(&self) -> &InstanceAddr {
        match self {
            Self::Intent { addr, .. }
            | Self::Instance { addr, .. }
            | Self::Amendment { addr, .. } => addr,
        }
    }
}

impl State {
    /// Applies `entry` to the state. Both an apply and a journal replay use this method.
    pub fn apply_entry(&mut self, entry: JournalEntry) {
        match entry {
            JournalEntry::Intent { addr, create } => {
                self.record.unfinished_creates.insert(addr, create);
            }
            JournalEntry::Instance { addr, provider, instance } => {
                self.record.unfinished_creates.remove(&addr);
                self.apply_entry(JournalEntry::Amendment { addr, provider, instance });
            }
            JournalEntry::Amendment { addr, provider, instance } => {
                if instance.current.is_some() {
                    self.record.vanished.remove(&addr);
                }
                self.set_instance(addr, provider, instance);
            }
        }
    }

    /// Returns the entries that transform the objects of `earlier` into those of `self`. Any edit
    /// changes the sources of every object, so that change alone produces no entry: after a crash
    /// the object retains its earlier sources, as it does when an apply excludes it.
    pub fn entries_since(&self, earlier: &Self) -> Vec<JournalEntry> {
        let create_entry = |addr, resource: &Resource, instance| JournalEntry::Instance {
            addr,
            provider: resource.provider.clone(),
            instance,
        };
        let changed = self.instances().filter(|(addr, resource, instance)| {
            earlier.resources.get(&addr.resource).is_none_or(|old| {
                old.provider != resource.provider
                    || !old
                        .instances
                        .get(&addr.key)
                        .is_some_and(|old| equals_ignoring_sources(old, instance))
            })
        });
        let removed = earlier.instances().filter(|(addr, ..)| self.instance(addr).is_none());
        (changed.map(|(addr, resource, instance)| create_entry(addr, resource, instance.clone())))
            .chain(
                removed
                    .map(|(addr, resource, _)| create_entry(addr, resource, Instance::default())),
            )
            .collect()
    }
}

/// Whether `old` and `new` are equal, ignoring the sources of the current object.
fn equals_ignoring_sources(old: &Instance, new: &Instance) -> bool {
    let with_old_record = || {
        let (record, object) = (old.current.as_ref()?.record.clone()?, new.current.as_ref()?);
        record.equals_ignoring_sources(object.record.as_ref()?).then_some(())?;
        let current = Some(Arc::new(Object { record: Some(record), ..Object::clone(object) }));
        Some(Instance { current, ..new.clone() })
    };
    old == new || with_old_record().is_some_and(|new| *old == new)
}

/// An entry's position in a journal. The default precedes the first entry, and is always durable.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct SequenceNumber(pub u64);

/// Persists entries in order, with group commit.
pub trait Journal: Send + Sync {
    /// Appends `entry` without blocking. It becomes durable even if no caller waits for it.
    fn append(&self, entry: JournalEntry) -> SequenceNumber;

    /// Blocks until the entry at `sequence_number` and all earlier entries are durable.
    ///
    /// After an error, no operation may start. The results of running operations should still be
    /// appended, because space is reserved for them.
    fn wait_until_durable(&self, sequence_number: SequenceNumber) -> Result<(), Diagnostic>;

    /// Blocks until the store has accepted a write of this apply. An apply calls it once, before
    /// its first change, and changes nothing after an error.
    fn verify_writable(&self) -> Result<(), Diagnostic>;

    /// Blocks while a write is overdue or is being retried, and fails once the retries are
    /// exhausted. It does not wait for a write that is merely in progress.
    fn wait_until_healthy(&self) -> Result<(), Diagnostic>;
}
