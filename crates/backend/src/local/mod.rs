//! A state in a local file. `docs/state.md` says what survives which fault, and why.

mod backups;
mod blank;
mod directories;
mod disk;
mod files;
mod journal_file;
mod last_snapshot;
mod lock;
mod notices;
mod recover;
mod state_file;
mod writer;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use firma_state::{Journal, LastSnapshot, LoadedState, State, StateStore};
use firma_syntax::Diagnostic;
use parking_lot::Mutex;

pub(crate) use self::directories::Directories;
use self::disk::Disk;
use crate::commit_queue::Writer;
use crate::{Cipher, RunControl};

/// The options that name other files than the backend's own.
#[derive(Clone, Debug, Default)]
pub struct StateFlags {
    /// `-state`
    pub state: Option<PathBuf>,
    /// `-state-out`
    pub state_out: Option<PathBuf>,
    /// `-backup`
    pub backup: Backup,
}

/// Where the state is copied before a command first changes it.
#[derive(Clone, Debug, Default)]
pub enum Backup {
    /// `STATE.backup`
    #[default]
    Beside,
    /// `STATE.SECONDS.backup`, as the `state` commands have it.
    Timestamped,
    At(PathBuf),
    /// No snapshot enters the history either.
    Off,
}

pub(crate) struct LocalStore {
    // Declared first, so that the last entries are written before the lock is released.
    writer: Option<Writer>,
    disk: Arc<Mutex<Disk>>,
    control: RunControl,
    pub fold_interval: Duration,
}

impl LocalStore {
    /// `path` is the backend's own file. It and those in `flags` are relative to `root`.
    pub fn new(
        root: &Path,
        path: &Path,
        flags: &StateFlags,
        cipher: &Cipher,
        control: &RunControl,
    ) -> Self {
        let disk = Disk::new(files::Layout::new(root, path, flags), cipher.clone(), control);
        Self {
            writer: None,
            disk: Arc::new(Mutex::new(disk)),
            control: control.clone(),
            fold_interval: writer::FOLD_INTERVAL,
        }
    }
}

impl StateStore for LocalStore {
    fn lock(&mut self, operation: &str, timeout: Duration) -> Result<(), Diagnostic> {
        self.disk.lock().lock(operation, timeout)
    }

    fn force_unlock(&mut self, _id: &str) -> Result<(), Diagnostic> {
        Err(Diagnostic::error(
            "A local state cannot be unlocked by force",
            "Its lock belongs to a running process, and goes when that process ends. If commands \
             find the state locked, wait for that process or stop it.",
        ))
    }

    fn load(&mut self) -> Result<LoadedState, Diagnostic> {
        self.writer = None;
        self.disk.lock().load()
    }

    fn read(&mut self) -> Result<LoadedState, Diagnostic> {
        Ok(self.disk.lock().find()?.loaded)
    }

    fn unreplayed_journal_warning(&self) -> Option<Diagnostic> {
        self.disk.lock().stranded()
    }

    fn read_last_snapshot(&self) -> Result<Option<LastSnapshot>, Diagnostic> {
        let disk = self.disk.lock();
        last_snapshot::read_last_snapshot(disk.input_files(), disk.cipher())
    }

    fn begin_journal(&mut self, base: &State) -> Result<Arc<dyn Journal>, Diagnostic> {
        self.writer = None;
        self.disk.lock().cipher().prepare()?;
        let writer = writer::start(self.disk.clone(), base, self.fold_interval, &self.control)?;
        Ok(self.writer.insert(writer).journal())
    }

    fn save(&mut self, state: &State) -> Result<(), Diagnostic> {
        let _unsaved_guard = self.control.guard_unsaved();
        if self.writer.take().is_some_and(|writer| writer.has_failed_verification()) {
            self.disk.lock().discard();
            return Ok(());
        }
        self.disk.lock().save(state)
    }
}
