//! The state while it changes. Each change goes to the journal too, in the same order.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use firma_model::{InstanceAddr, ProviderConfig};
use firma_state::{
    Instance, Journal, JournalEntry, Object, ObjectRecord, SequenceNumber, State, UnfinishedCreate,
};
use firma_syntax::Diagnostic;
use parking_lot::Mutex;

use crate::instance::Site;
use crate::walk::Walk;

pub(super) struct Books<'a> {
    /// With the place of the last entry.
    state: Mutex<(State, SequenceNumber)>,
    journal: &'a dyn Journal,
    /// The journal's first error.
    failure: OnceLock<Diagnostic>,
    /// Set once the apply only finishes replacements, which it does without a durable journal.
    is_recovering: AtomicBool,
}

impl<'a> Books<'a> {
    pub fn new(state: State, journal: &'a dyn Journal) -> Self {
        Self {
            state: Mutex::new((state, SequenceNumber::default())),
            journal,
            failure: OnceLock::new(),
            is_recovering: AtomicBool::new(false),
        }
    }

    pub fn current(&self, addr: &InstanceAddr) -> Option<Arc<Object>> {
        self.state.lock().0.instance(addr)?.current.clone()
    }

    /// Makes the intent to create durable, so that a crash during the call is remembered. Returns
    /// whether the create may start.
    #[must_use]
    pub fn intend(&self, site: &Site) -> bool {
        let entry =
            JournalEntry::Intent { addr: site.addr.clone(), create: UnfinishedCreate::default() };
        let was_open = {
            let mut books = self.state.lock();
            let was_open = books.0.record.unfinished_creates.contains_key(&site.addr);
            self.enter(&mut books, entry);
            was_open
        };
        let may_start = self.flush();
        if !may_start && !was_open {
            self.conclude(site, |_| {});
        }
        may_start
    }

    /// Changes the objects at an address. A create that is under way there stays open.
    pub fn change(&self, site: &Site, edit: impl FnOnce(&mut Instance)) {
        self.write(site, false, edit);
    }

    /// The same, for the outcome of a create.
    pub fn conclude(&self, site: &Site, edit: impl FnOnce(&mut Instance)) {
        self.write(site, true, edit);
    }

    /// Changes the current object at `addr`, if there is one, and keeps its provider.
    pub fn change_current(&self, addr: &InstanceAddr, edit: impl FnOnce(&mut Arc<Object>)) {
        let mut books = self.state.lock();
        let provider =
            books.0.resources.get(&addr.resource).map(|resource| resource.provider.clone());
        let mut instance = books.0.instance(addr).cloned().unwrap_or_default();
        if let Some((provider, object)) = provider.zip(instance.current.as_mut()) {
            edit(object);
            self.enter_instance(&mut books, addr.clone(), provider, instance, false);
        }
    }

    fn write(&self, site: &Site, closes_intent: bool, edit: impl FnOnce(&mut Instance)) {
        let (addr, mut books) = (site.addr.clone(), self.state.lock());
        let mut instance = books.0.instance(&addr).cloned().unwrap_or_default();
        edit(&mut instance);
        instance.provider_key = site.provider.key.clone();
        self.enter_instance(&mut books, addr, site.provider.addr.clone(), instance, closes_intent);
    }

    fn enter_instance(
        &self,
        books: &mut (State, SequenceNumber),
        addr: InstanceAddr,
        provider: ProviderConfig,
        instance: Instance,
        closes_intent: bool,
    ) {
        let entry = match !closes_intent && books.0.record.unfinished_creates.contains_key(&addr) {
            true => JournalEntry::Amendment { addr, provider, instance },
            false => JournalEntry::Instance { addr, provider, instance },
        };
        self.enter(books, entry);
    }

    fn enter(&self, (state, last): &mut (State, SequenceNumber), entry: JournalEntry) {
        *last = self.journal.append(entry.clone());
        state.apply_entry(entry);
    }

    /// Changes an object's record alone. That needs no journal: without it, firma merely assumes less.
    pub fn annotate(&self, addr: &InstanceAddr, record: ObjectRecord) {
        let mut books = self.state.lock();
        let instance = books
            .0
            .resources
            .get_mut(&addr.resource)
            .and_then(|it| it.instances.get_mut(&addr.key));
        if let Some(object) = instance.and_then(|instance| instance.current.as_mut()) {
            Arc::make_mut(object).record = Some(Arc::new(record));
        }
    }

    /// Waits until every entry is durable. Returns whether an operation may start.
    pub fn flush(&self) -> bool {
        let last = self.state.lock().1;
        self.may_continue_after(self.journal.wait_until_durable(last))
    }

    /// Waits while the store retries a write. Returns whether an operation may start.
    pub fn wait_until_healthy(&self) -> bool {
        self.may_continue_after(self.journal.wait_until_healthy())
    }

    fn may_continue_after(&self, result: Result<(), Diagnostic>) -> bool {
        if let Err(error) = result {
            self.failure.get_or_init(|| error);
        }
        self.failure.get().is_none() || self.is_recovering()
    }

    /// After a journal error, lets operations start again. Returns `true` only for the call that does.
    pub fn begin_recovery(&self) -> bool {
        self.failure.get().is_some() && !self.is_recovering.swap(true, Ordering::Relaxed)
    }

    pub fn is_recovering(&self) -> bool {
        self.is_recovering.load(Ordering::Relaxed)
    }

    pub fn close(self, walk: &Walk) -> State {
        self.flush();
        walk.report(self.failure.into_inner());
        self.state.into_inner().0
    }
}
