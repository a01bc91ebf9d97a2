//! Earlier snapshots of the state: listing them, and going back to one.

use firma_backend::{DataDir, History, Snapshot};
use firma_state::{LoadedState, State, StateStore};
use firma_syntax::{Diagnostic, Diagnostics};

use crate::open_store::OpenStore;
use crate::policy::is_remote_history_enabled;
use crate::{Project, StateAccess};

/// A snapshot that is about to become the state, which is locked. Dropping it changes nothing.
pub struct Restoration<'a> {
    /// A line for each object that only the present state has, or why that state cannot be read.
    pub forgotten: Result<Vec<String>, Diagnostic>,
    snapshot: State,
    store: OpenStore<'a>,
}

impl Restoration<'_> {
    /// Stores the snapshot under a new serial.
    pub fn save(mut self) -> Result<(), Diagnostic> {
        self.store.save(&self.snapshot)
    }
}

impl Project<'_> {
    fn history(&self, access: &StateAccess) -> Result<History, Diagnostics> {
        Ok(self.backend(&self.backend_settings()?)?.open_history(&self.workspace, &access.files)?)
    }

    /// The snapshots of the current workspace's state, the newest first.
    pub fn snapshots(&self, access: &StateAccess) -> Result<Vec<Snapshot>, Diagnostics> {
        self.warn_of_leftover_history()?;
        Ok(self.history(access)?.snapshots()?)
    }

    /// The state of `loaded`. If its file is missing, the objects of the newest snapshot are
    /// recorded in it as vanished. The configuration's providers must have been added.
    pub(crate) fn resolve_missing_state(
        &self,
        store: &dyn StateStore,
        loaded: LoadedState,
    ) -> Result<State, Diagnostic> {
        let snapshot = if loaded.exists { None } else { store.read_last_snapshot()? };
        Ok(match snapshot {
            Some(snapshot) => firma_engine::replace_missing_state(snapshot, &*self.providers),
            None => loaded.state,
        })
    }

    /// Whether commands add snapshots of the current state to its history.
    pub fn keeps_history(&self) -> Result<bool, Diagnostics> {
        Ok(self.backend(&self.backend_settings()?)?.keeps_history())
    }

    /// Warns if the data directory has snapshots of remote states that nobody asked for.
    pub(crate) fn warn_of_leftover_history(&self) -> Result<(), Diagnostics> {
        let directory = DataDir::new(&self.folder.data_dir).histories();
        let has_entries = directory.read_dir().is_ok_and(|mut entries| entries.next().is_some());
        if has_entries && !is_remote_history_enabled()? {
            let path = directory.to_string_lossy();
            let detail = format!(
                "{path} has snapshots of a remote state, with its secrets. \"firma state restore\" \
                 still reads them. To add new ones, set remote_state_history = true in firma.hcl. \
                 To delete them, run:\n\n  rm -r {}",
                shlex::try_quote(&path).unwrap_or_default()
            );
            let summary = "Copies of a remote state are on this machine";
            self.operator.warn(&[Diagnostic::warning(summary, detail)]);
        }
        Ok(())
    }

    /// Locks the state, to replace it with the newest snapshot that has this serial.
    pub fn restore(
        &self,
        serial: u64,
        access: &StateAccess,
    ) -> Result<Restoration<'_>, Diagnostics> {
        let mut store = self.store(&self.backend_settings()?, "state-restore", access)?;
        let history = self.history(access)?;
        let all = history.snapshots()?;
        let chosen = all.iter().find(|it| it.summary.serial == serial).ok_or_else(|| {
            let summary = format!("There is no snapshot with serial {serial}");
            Diagnostic::error(summary, "\"firma state history\" lists those on this machine.")
        })?;
        let mut snapshot = history.read(chosen)?;
        // Where the present state is unreadable, only the history knows which serials are used.
        let highest = all.iter().map(|it| it.summary.serial).max().unwrap_or(serial);
        snapshot.serial = highest.saturating_add(1);
        let loaded = self.load_to_replace(&mut *store);
        let forgotten = loaded.map(|loaded| loaded.state.describe_objects_dropped_by(&snapshot));
        Ok(Restoration { forgotten, snapshot, store })
    }
}
