//! One remote state as a [`StateStore`]: its lock, its uploads, and the copies on this machine.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use firma_state::{Journal, LoadedState, State, StateStore};
use firma_syntax::Diagnostic;
use parking_lot::Mutex;

use super::link::Link;
use super::tracker::{Stored, Tracker, Unread, describe_rescue};
use super::watchdog::{Timeouts, Watchdog};
use super::{Attempt, Fault, Slot, Unlocker, committer};
use crate::commit_queue::Writer;
use crate::lock_info::{LockInfo, cannot_lock, held_by};
use crate::private_file::unused;
use crate::rescue::{self, RescueFile};
use crate::{Cipher, History, RunControl, write_private};

const LOCK_POLL: Duration = Duration::from_secs(1);

/// How long an upload may go without progress. An HTTP client makes its second attempt within that.
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(180);

/// In bytes per second. It extends the timeout, since not every client reports progress.
const MIN_UPLOAD_RATE: u64 = 10_000;

/// For the release of the lock after a call has been abandoned.
const FALLBACK_UNLOCK_TIMEOUT: Duration = Duration::from_secs(2);

/// Holds a state that could not be read, once a forced write has replaced it.
const DAMAGED: &str = "terraform.tfstate.damaged";

/// Where copies of a remote state go.
pub(crate) struct LocalFiles {
    /// For a state that cannot be uploaded.
    pub root: PathBuf,
    pub history: Option<History>,
    /// For the state before the first change.
    pub backup: Option<PathBuf>,
}

/// What the store shares with the thread that commits.
pub(super) struct Remote {
    pub tracker: Tracker,
    watchdog: Watchdog<Link>,
    files: LocalFiles,
    /// What was read, until the first upload replaces it.
    original: Option<Stored>,
    last_upload_duration: Duration,
}

impl Remote {
    fn read(&mut self, may_write: bool) -> Result<(LoadedState, Option<Stored>), Diagnostic> {
        let download = self.watchdog.call(Link::download);
        self.tracker.decode(download, may_write)
    }

    /// Uploads what the tracker has last encoded. `on_delay` is as in [`Watchdog::call_with`].
    pub fn upload(
        &mut self,
        encoded: Stored,
        mut on_delay: impl FnMut(&mut Tracker) -> String,
    ) -> Result<Stored, Fault> {
        self.set_aside_original()?;
        let timeouts = Timeouts {
            normal: UPLOAD_TIMEOUT
                + Duration::from_secs(encoded.bytes.len() as u64 / MIN_UPLOAD_RATE),
            // A store that is merely slow still gets the final state of an interrupted run.
            interrupted: Timeouts::default().interrupted + 2 * self.last_upload_duration,
        };
        let (started, revisions) = (Instant::now(), self.tracker.revisions().to_vec());
        let upload =
            move |link: &mut Link| link.upload(&encoded.bytes, &revisions).map(|()| encoded);
        let stored = self.watchdog.call_with(timeouts, upload, || on_delay(&mut self.tracker))?;
        self.last_upload_duration = started.elapsed();
        self.tracker.confirm_upload();
        Ok(stored)
    }

    /// Keeps what the first upload replaces, where that is asked for or could not be decoded.
    fn set_aside_original(&mut self) -> Result<(), Fault> {
        let cipher = &self.tracker.cipher;
        if let Some(original) = self.original.take() {
            self.remember(&original);
            if let Some(backup) = &self.files.backup {
                write_private(backup, &cipher.reseal(&original.bytes)?)?;
            }
        }
        match &self.tracker.unread {
            Some(Unread::Outage(fault)) => return Err(fault.clone()),
            Some(Unread::Bytes(bytes)) => {
                let path = unused(&self.files.root.join(DAMAGED));
                write_private(&path, &cipher.reseal(bytes)?)?;
                self.tracker.unread = None;
            }
            None => {}
        }
        Ok(())
    }

    fn remember(&self, stored: &Stored) {
        self.files.history.iter().for_each(|it| it.keep(&stored.bytes, stored.summary));
    }
}

pub(crate) struct RemoteStore {
    writer: Option<Writer>,
    remote: Arc<Mutex<Remote>>,
    location: String,
    control: RunControl,
    /// What this store calls itself, from its first attempt until it has unlocked.
    own: Option<LockInfo>,
    fallback_unlocker: Option<Unlocker>,
    /// For the next load to pass on.
    notices: Vec<Diagnostic>,
}

impl RemoteStore {
    pub fn new(
        slot: Box<dyn Slot>,
        cipher: &Cipher,
        files: LocalFiles,
        notices: Vec<Diagnostic>,
        control: &RunControl,
    ) -> Self {
        let location = slot.location();
        let remote = Remote {
            tracker: Tracker::new(location.clone(), cipher, RescueFile::new(&files.root, control)),
            watchdog: Watchdog::new(Link::new(slot), &location, control),
            files,
            original: None,
            last_upload_duration: Duration::ZERO,
        };
        Self {
            writer: None,
            remote: Arc::new(Mutex::new(remote)),
            location,
            control: control.clone(),
            own: None,
            fallback_unlocker: None,
            notices,
        }
    }

    fn release_lock(&mut self) -> Result<(), Fault> {
        let watchdog = &mut self.remote.lock().watchdog;
        if watchdog.client().is_some() {
            return watchdog.call(|link| link.slot.unlock());
        }
        let Some(unlocker) = self.fallback_unlocker.take() else { return Ok(()) };
        let timeouts =
            Timeouts { normal: FALLBACK_UNLOCK_TIMEOUT, interrupted: FALLBACK_UNLOCK_TIMEOUT };
        let mut watchdog = Watchdog::new((), &self.location, &self.control);
        watchdog.call_with(timeouts, |()| unlocker(), String::new)
    }
}

impl StateStore for RemoteStore {
    fn lock(&mut self, operation: &str, timeout: Duration) -> Result<(), Diagnostic> {
        let (started, location) = (Instant::now(), &self.location);
        let watchdog = &mut self.remote.lock().watchdog;
        let own = self.own.get_or_insert_with(|| LockInfo::new(operation, location.clone()));
        let unlock_hint = |watchdog: &Watchdog<Link>, holder: &LockInfo| {
            watchdog.client().map_or_default(|link| link.slot.way_past(holder))
        };
        loop {
            let (request, own_hint) = (own.clone(), unlock_hint(watchdog, own));
            let attempt = watchdog.call(move |link| link.slot.lock(&request)).map_err(|fault| {
                let mut detail = format!("The lock of {location} could not be asked for: {fault}.");
                if watchdog.client().is_none() {
                    detail += &format!(" This command may have taken the lock. {own_hint}");
                }
                cannot_lock(detail)
            })?;
            match (attempt, timeout.saturating_sub(started.elapsed())) {
                (Attempt::Taken, _) => break,
                (Attempt::TakenOver(dead), _) => {
                    self.notices.push(takeover_notice(&dead));
                    break;
                }
                (Attempt::Held(holder), Duration::ZERO) => {
                    return Err(held_by(&holder, location, &unlock_hint(watchdog, &holder)));
                }
                (Attempt::Held(_), left) => std::thread::sleep(left.min(LOCK_POLL)),
            }
        }
        self.fallback_unlocker = watchdog.client().and_then(|link| link.slot.create_unlocker());
        Ok(())
    }

    fn unlock(&mut self) -> Result<(), Diagnostic> {
        self.writer = None;
        let Some(own) = self.own.take() else { return Ok(()) };
        self.release_lock().map_err(|fault| {
            let detail = format!(
                "{}: {fault}. The next command on this machine may take it over. Anywhere else, \
                 run \"firma force-unlock {}\".",
                self.location, own.id
            );
            Diagnostic::warning("The state's lock could not be released", detail)
        })
    }

    fn force_unlock(&mut self, id: &str) -> Result<(), Diagnostic> {
        let id = id.to_owned();
        self.remote.lock().watchdog.call(move |link| link.slot.force_unlock(&id)).map_err(|fault| {
            Diagnostic::error("The state was not unlocked", format!("{}: {fault}.", self.location))
        })
    }

    fn load(&mut self) -> Result<LoadedState, Diagnostic> {
        self.writer = None;
        let mut remote = self.remote.lock();
        let (mut loaded, original) = remote.read(true)?;
        remote.original = original;
        loaded.warnings.extend(self.notices.drain(..));
        Ok(loaded)
    }

    fn read(&mut self) -> Result<LoadedState, Diagnostic> {
        let (mut loaded, _) = self.remote.lock().read(false)?;
        loaded.warnings.extend(self.notices.drain(..));
        Ok(loaded)
    }

    fn begin_journal(&mut self, base: &State) -> Result<Arc<dyn Journal>, Diagnostic> {
        self.writer = None;
        self.remote.lock().tracker.cipher.prepare()?;
        let (remote, base) = (self.remote.clone(), base.clone());
        let writer =
            Writer::start(&self.control, move |inbox| committer::run(inbox, &remote, base))?;
        Ok(self.writer.insert(writer).journal())
    }

    fn save(&mut self, state: &State) -> Result<(), Diagnostic> {
        let mut unsaved_guard = Some(self.control.guard_unsaved());
        let is_discarded =
            self.writer.take().is_some_and(|writer| writer.has_failed_verification());
        let remote = &mut *self.remote.lock();
        if is_discarded || remote.tracker.contains(state) {
            remote.tracker.rescue_file.remove();
            return Ok(());
        }
        let mut rescue_description = None;
        let rescue_once = |tracker: &mut Tracker| {
            let write = || describe_rescue(tracker.rescue(state));
            let description = rescue_description.get_or_insert_with(write).clone();
            drop(unsaved_guard.take());
            description
        };
        let encoded = remote.tracker.encode(state);
        let stored = encoded.and_then(|encoded| remote.upload(encoded, rescue_once));
        let stored = stored.map_err(|fault| {
            let why = format!("{} could not be written: {fault}.", self.location);
            rescue::cannot_save(&why, fault.cause(), remote.tracker.rescue(state))
        })?;
        remote.tracker.confirm_save(state);
        remote.remember(&stored);
        remote.files.history.iter().for_each(History::reseal);
        Ok(())
    }
}

impl Drop for RemoteStore {
    fn drop(&mut self) {
        let _ = self.unlock();
    }
}

fn takeover_notice(dead: &LockInfo) -> Diagnostic {
    let LockInfo { id, who, created, .. } = dead;
    Diagnostic::warning(
        "Took over the lock of a process that has died",
        format!("{who} took the lock {id} at {created}, on this machine, and no longer runs."),
    )
}
