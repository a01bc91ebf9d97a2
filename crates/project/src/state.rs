//! Reaches the state: its backend, its keys and its lock.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use firma_backend::{Backend, DataDir, Declared, Encryption, RunControl, Settings, StateFlags};
use firma_state::{LoadedState, State, StateStore};
use firma_syntax::{Diagnostic, Diagnostics};

use crate::open_store::OpenStore;
use crate::policy::is_remote_history_enabled;
use crate::{Project, launch, root};

/// How long a wait for a lock goes on before it looks for an interrupt.
const LOCK_ROUND: Duration = Duration::from_secs(1);

/// How a command gets at the current workspace's state.
#[derive(Default)]
pub struct StateAccess {
    pub files: StateFlags,
    /// How long to wait for the lock. With `None` it is not taken.
    pub lock: Option<Duration>,
}

/// A state that is locked for an edit. Dropping it changes nothing.
pub struct HeldState<'a> {
    pub state: State,
    exists: bool,
    /// The `-state` option.
    state_path: Option<PathBuf>,
    store: OpenStore<'a>,
}

impl HeldState<'_> {
    /// Refuses a state that was never stored.
    pub fn existing(self) -> Result<Self, Diagnostic> {
        match self.exists {
            true => Ok(self),
            false => Err(explain_missing_state(&*self.store, self.state_path.as_deref())),
        }
    }

    /// Stores the edit, and releases the lock.
    pub fn save(mut self) -> Result<(), Diagnostic> {
        self.store.save(&self.state)
    }
}

impl<'a> Project<'a> {
    pub(crate) fn encryption(&self) -> Result<Encryption, Diagnostics> {
        let block = self.root.encryption.as_ref().map(|block| &block.body);
        Encryption::load(block, launch::variable("TF_ENCRYPTION").as_deref(), &self.early_scope())
    }

    pub(crate) fn declared_backend(&self) -> Option<Declared<'_>> {
        self.root.backend.as_ref().map(|block| Declared {
            kind: &block.kind,
            body: &block.body,
            span: &block.span,
        })
    }

    /// The settings that `init` accepted, if the configuration still has them.
    pub(crate) fn backend_settings(&self) -> Result<Settings, Diagnostics> {
        DataDir::new(&self.folder.data_dir).backend(self.declared_backend(), &self.early_scope())
    }

    pub(crate) fn backend(&self, settings: &Settings) -> Result<Backend, Diagnostics> {
        let backend = Backend::new(root(), settings, &self.encryption()?)?;
        let backend = backend.with_data_dir(&DataDir::new(&self.folder.data_dir));
        let has_remote_history = backend.is_remote() && is_remote_history_enabled()?;
        Ok(backend.with_remote_history(has_remote_history).with_control(self.run_control()))
    }

    /// Connects this project's stores to its interrupts and its operator.
    pub fn run_control(&self) -> RunControl {
        self.launch.control.with_warning_sink(self.operator.create_warning_sink())
    }

    /// The current workspace's store, locked if `access` says so.
    pub(crate) fn store(
        &self,
        settings: &Settings,
        operation: &str,
        access: &StateAccess,
    ) -> Result<OpenStore<'a>, Diagnostics> {
        let store = self.backend(settings)?.store(&self.workspace, &access.files)?;
        // Commands that only read print little else than their result.
        if access.lock.is_some() {
            self.warn_of_leftover_history()?;
        }
        self.lock(store, operation, access.lock)
    }

    /// With no `wait`, the lock is not taken.
    pub(crate) fn lock(
        &self,
        store: Box<dyn StateStore>,
        operation: &str,
        wait: Option<Duration>,
    ) -> Result<OpenStore<'a>, Diagnostics> {
        let mut store = OpenStore { store, operator: self.operator };
        let Some(wait) = wait else { return Ok(store) };
        let started = Instant::now();
        loop {
            let round = (Instant::now(), wait.saturating_sub(started.elapsed()).min(LOCK_ROUND));
            let result = store.lock(operation, round.1);
            // A store that gives up before its time has met something that waiting does not mend.
            let waited = round.0.elapsed() >= LOCK_ROUND;
            if result.is_ok()
                || !waited
                || started.elapsed() >= wait
                || self.launch.stop().is_cancelled()
            {
                return Ok(result.map(|()| store)?);
            }
        }
    }

    pub(crate) fn load(&self, store: &mut dyn StateStore) -> Result<LoadedState, Diagnostic> {
        store.load().inspect(|loaded| self.operator.warn(&loaded.warnings))
    }

    /// Loads a state that is to be overwritten even if it cannot be read.
    pub(crate) fn load_to_replace(
        &self,
        store: &mut dyn StateStore,
    ) -> Result<LoadedState, Diagnostic> {
        self.load(store)
            .inspect_err(|_| self.operator.warn(store.unreplayed_journal_warning().as_slice()))
    }

    /// The state as it is now. It may be one that was never stored.
    pub fn read_state(&self, access: &StateAccess) -> Result<LoadedState, Diagnostics> {
        let loaded = self.store(&self.backend_settings()?, "read", access)?.read()?;
        self.operator.warn(&loaded.warnings);
        Ok(loaded)
    }

    /// The state as it is now, if one is stored.
    pub fn existing_state(&self, access: &StateAccess) -> Result<State, Diagnostics> {
        let loaded = self.read_state(access)?;
        if loaded.exists {
            return Ok(loaded.state);
        }
        let store =
            self.backend(&self.backend_settings()?)?.store(&self.workspace, &access.files)?;
        Err(explain_missing_state(&*store, access.files.state.as_deref()).into())
    }

    /// Locks and reads the state. Others who want the lock are told `operation`.
    pub fn hold_state(
        &self,
        operation: &str,
        access: &StateAccess,
    ) -> Result<HeldState<'a>, Diagnostics> {
        // An edit is for the file that it names, whatever the backend is.
        if access.files.state.is_some() {
            return self.hold_local_state(operation, access);
        }
        self.hold(self.store(&self.backend_settings()?, operation, access)?, access)
    }

    /// The same for a file on this machine, whatever the backend is.
    pub fn hold_local_state(
        &self,
        operation: &str,
        access: &StateAccess,
    ) -> Result<HeldState<'a>, Diagnostics> {
        self.hold(self.store(&Settings::default(), operation, access)?, access)
    }

    /// Whether `path` is the very file that `hold_state` would take, however it is spelt.
    pub fn holds_state_in(&self, path: &Path, access: &StateAccess) -> Result<bool, Diagnostics> {
        let own = match &access.files.state {
            Some(named) => Some(named.clone()),
            None => self.backend(&self.backend_settings()?)?.file(&self.workspace)?,
        };
        let own = own.and_then(|own| own.canonicalize().ok());
        Ok(own.is_some() && own == path.canonicalize().ok())
    }

    fn hold(
        &self,
        mut store: OpenStore<'a>,
        access: &StateAccess,
    ) -> Result<HeldState<'a>, Diagnostics> {
        let LoadedState { state, exists, .. } = self.load(&mut *store)?;
        Ok(HeldState { state, exists, state_path: access.files.state.clone(), store })
    }

    /// Reads the bytes of a state file, which may be encrypted.
    pub fn decode_state(&self, name: &Path, bytes: Vec<u8>) -> Result<State, Diagnostics> {
        let name = name.to_string_lossy();
        // `state pull` prints in the clear, and what it printed must be fit to push.
        let (state, warnings) = match firma_state::decode(&name, &bytes) {
            Ok(decoded) => decoded,
            Err(_) => firma_state::decode(&name, &self.encryption()?.state().open(&name, bytes)?)?,
        };
        self.operator.warn(&warnings);
        Ok(state)
    }

    /// Makes `state` the stored one. Without `force` it has to be a successor of what is there.
    pub fn push_state(
        &self,
        mut state: State,
        force: bool,
        access: &StateAccess,
    ) -> Result<(), Diagnostics> {
        let mut store = self.store(&self.backend_settings()?, "state-push", access)?;
        let replaces_revisions = state.record.replaces_revisions.take();
        state.record.same_as_fingerprint = None;
        let stored = if force {
            // A state that can be read gets its backup, and its serial is passed.
            self.load_to_replace(&mut *store).unwrap_or_default()
        } else {
            let stored = self.load(&mut *store)?;
            stored.check_push(&state, replaces_revisions.as_deref())?;
            stored
        };
        // What a rescue file lacks of its own run's state, that run has destroyed.
        if !replaces_revisions.is_some_and(|revisions| revisions.contains(&stored.revision)) {
            self.operator.warn(stored.state.warn_of_objects_dropped_by(&state).as_slice());
        }
        Ok(store.save(&state)?)
    }

    /// Removes another process's lock.
    pub fn force_unlock(&self, id: &str) -> Result<(), Diagnostics> {
        Ok(self
            .store(&self.backend_settings()?, "force-unlock", &StateAccess::default())?
            .force_unlock(id)?)
    }
}

/// The error for a `store` that has no state. `state_path` is the `-state` option.
fn explain_missing_state(store: &dyn StateStore, state_path: Option<&Path>) -> Diagnostic {
    let detail = match store.read_last_snapshot() {
        Ok(Some(snapshot)) => {
            let state_flag = state_path.map_or_default(|path| {
                format!("-state={} ", shlex::try_quote(&path.to_string_lossy()).unwrap_or_default())
            });
            format!(
                "The state file is missing, and its newest snapshot has objects.\n\n  To restore \
                 the state: firma state restore {state_flag}{}",
                snapshot.state.serial
            )
        }
        Ok(None) => "This directory and workspace have no stored state. \
                     To use another state file, give -state."
            .into(),
        Err(error) => return error,
    };
    Diagnostic::error("No state file was found", detail)
}
