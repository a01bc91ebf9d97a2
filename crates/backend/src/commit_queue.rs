//! The queue between an apply and the thread that commits its entries in groups.
//!
//! An entry ends up durable, in the store, or rescued, in `errored.tfstate`. After the store has
//! failed, the committing thread rescues every further entry, and `wait` returns its error only
//! then. The exception is a failure before the apply's first change: nothing is saved at all.

use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Instant;

use firma_state::{Journal, JournalEntry, SequenceNumber};
use firma_syntax::Diagnostic;
use parking_lot::{Condvar, Mutex};

use crate::run_control::{RunControl, UnsavedGuard};

const CANNOT_WRITE: &str = "The state cannot be written";

#[derive(Default)]
struct Queue {
    entries: Vec<JournalEntry>,
    appended: SequenceNumber,
    awaited: SequenceNumber,
    durable: SequenceNumber,
    rescued: SequenceNumber,
    unsaved_guard: Option<UnsavedGuard>,
    is_verification_requested: bool,
    /// The store has accepted a write.
    is_verified: bool,
    /// A write is overdue or is being retried.
    is_delayed: bool,
    /// The location and the cause. From the first failure on, no further entry counts as durable.
    failure: Option<String>,
    closed: bool,
}

impl Queue {
    fn is_verifying(&self) -> bool {
        self.is_verification_requested && !self.is_verified
    }

    fn is_awaited(&self) -> bool {
        (self.awaited > self.durable || self.is_verifying()) && self.failure.is_none()
    }

    fn check_failure(&self, is_interrupted: bool) -> Result<(), Diagnostic> {
        let Some(failure) = &self.failure else { return Ok(()) };
        let effect = match self.is_verifying() {
            true => "Nothing was changed by this apply.",
            false if is_interrupted => "The apply was interrupted, and started nothing more.",
            false => {
                "The apply started nothing more, except to finish the replacements whose old \
                 object was already destroyed."
            }
        };
        Err(Diagnostic::error(CANNOT_WRITE, format!("{failure}. {effect}")))
    }
}

#[derive(Default)]
struct Shared {
    queue: Mutex<Queue>,
    work: Condvar,
    progress: Condvar,
    control: RunControl,
}

impl Journal for Shared {
    fn append(&self, entry: JournalEntry) -> SequenceNumber {
        let mut queue = self.queue.lock();
        queue.entries.push(entry);
        queue.appended.0 += 1;
        queue.unsaved_guard.get_or_insert_with(|| self.control.guard_unsaved());
        self.work.notify_one();
        queue.appended
    }

    fn wait_until_durable(&self, ticket: SequenceNumber) -> Result<(), Diagnostic> {
        let mut queue = self.queue.lock();
        let ticket = ticket.min(queue.appended);
        queue.awaited = queue.awaited.max(ticket);
        while queue.durable < ticket {
            if queue.rescued >= ticket {
                queue.check_failure(self.control.stop().is_cancelled())?;
            }
            self.work.notify_one();
            self.progress.wait(&mut queue);
        }
        Ok(())
    }

    fn verify_writable(&self) -> Result<(), Diagnostic> {
        self.queue.lock().is_verification_requested = true;
        self.work.notify_one();
        self.wait_until_healthy()
    }

    fn wait_until_healthy(&self) -> Result<(), Diagnostic> {
        let mut queue = self.queue.lock();
        self.progress.wait_while(&mut queue, |queue| {
            (queue.is_delayed || queue.is_verifying()) && queue.failure.is_none()
        });
        queue.check_failure(self.control.stop().is_cancelled())
    }
}

/// Dropping it hands the thread what is still queued, and waits for it to end.
pub(crate) struct Writer {
    shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
}

impl Writer {
    /// Runs `commit` on a thread of its own. It has to return after the last batch.
    pub fn start(
        control: &RunControl,
        commit: impl FnOnce(&Inbox) + Send + 'static,
    ) -> Result<Self, Diagnostic> {
        let shared = Arc::new(Shared { control: control.clone(), ..Shared::default() });
        let inbox = Inbox(shared.clone());
        let thread = std::thread::Builder::new().name("journal".to_owned());
        let thread = thread.spawn(move || commit(&inbox)).map_err(|error| {
            Diagnostic::error(CANNOT_WRITE, format!("A thread could not be started: {error}."))
        })?;
        Ok(Self { shared, thread: Some(thread) })
    }

    pub fn journal(&self) -> Arc<dyn Journal> {
        self.shared.clone()
    }

    /// Whether `verify_writable` failed, so that the apply changed nothing.
    pub fn has_failed_verification(&self) -> bool {
        self.shared.queue.lock().is_verifying()
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.shared.queue.lock().closed = true;
        self.shared.work.notify_one();
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

/// What has been appended since the batch before.
pub(crate) struct Batch {
    pub entries: Vec<JournalEntry>,
    /// Someone waits for an entry that is not durable yet, or for the first write.
    pub is_awaited: bool,
    pub is_last: bool,
}

/// The committing thread's end of the queue.
pub(crate) struct Inbox(Arc<Shared>);

impl Inbox {
    /// Waits until there is something to do, or until `due`.
    pub fn next(&self, due: Option<Instant>) -> Batch {
        let mut queue = self.0.queue.lock();
        let is_idle = |it: &mut Queue| it.entries.is_empty() && !it.closed && !it.is_awaited();
        match due {
            Some(due) => drop(self.0.work.wait_while_until(&mut queue, is_idle, due)),
            None => self.0.work.wait_while(&mut queue, is_idle),
        }
        let entries = std::mem::take(&mut queue.entries);
        Batch { entries, is_awaited: queue.is_awaited(), is_last: queue.closed }
    }

    /// Whether the apply has asked for a first write, and has changed nothing so far.
    pub fn is_verifying(&self) -> bool {
        self.0.queue.lock().is_verifying()
    }

    /// Reports a successful write, which has the entries up to `durable`.
    pub fn confirm(&self, durable: SequenceNumber) {
        self.update(|queue| {
            (queue.durable, queue.is_verified, queue.is_delayed) = (durable, true, false);
        });
    }

    /// Reports that the entries up to `rescued` are in the rescue file, as far as that is possible.
    pub fn confirm_rescued(&self, rescued: SequenceNumber) {
        self.update(|queue| queue.rescued = rescued);
    }

    /// Blocks `wait_until_healthy` until the next `confirm` or `fail`.
    pub fn mark_delayed(&self) {
        self.0.queue.lock().is_delayed = true;
    }

    /// Gives all who wait, now or later, an error about `location`.
    pub fn fail(&self, location: &str, why: &dyn std::fmt::Display) {
        self.update(|queue| _ = queue.failure.get_or_insert_with(|| format!("{location}: {why}")));
    }

    fn update(&self, change: impl FnOnce(&mut Queue)) {
        let mut queue = self.0.queue.lock();
        change(&mut queue);
        if queue.durable.max(queue.rescued) >= queue.appended {
            queue.unsaved_guard = None;
        }
        self.0.progress.notify_all();
    }
}

/// However the thread ends, nobody is left waiting for it.
impl Drop for Inbox {
    fn drop(&mut self) {
        self.fail("The journal", &"it has been closed");
        self.confirm_rescued(SequenceNumber(u64::MAX));
    }
}
