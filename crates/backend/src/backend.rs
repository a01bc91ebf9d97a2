//! A backend: the workspaces that it has, and a store for each.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use firma_state::{LoadedState, State, StateStore};
use firma_syntax::{Diagnostic, quote};
use firma_value::Value;
use sha2::{Digest, Sha256};

use crate::local::{Directories, LocalStore};
use crate::remote::{self, Fault, LocalFiles, RemoteStore, Service, Slot, Watchdog};
use crate::{Backup, Cipher, DataDir, Encryption, History, RunControl, Settings, StateFlags};

/// The workspace that always exists.
pub const DEFAULT_WORKSPACE: &str = "default";

#[derive(Clone)]
enum Place {
    Local(Directories),
    Remote(Arc<dyn Service>),
}

/// Where the states of one configuration live.
#[derive(Clone)]
pub struct Backend {
    root: PathBuf,
    place: Place,
    /// Holds the history of each remote state.
    histories: PathBuf,
    has_remote_history: bool,
    cipher: Cipher,
    control: RunControl,
}

impl Backend {
    /// Touches no state, and calls no service. Relative paths in `settings` start from `root`.
    pub fn new(
        root: &Path,
        settings: &Settings,
        encryption: &Encryption,
    ) -> Result<Self, Diagnostic> {
        settings.check()?;
        let local = || Place::Local(Directories::new(root, settings));
        Ok(Self {
            root: root.to_owned(),
            place: remote::service(settings)?.map_or_else(local, Place::Remote),
            histories: DataDir::new(root.join(".terraform")).histories(),
            has_remote_history: false,
            cipher: encryption.state().clone(),
            control: RunControl::default(),
        })
    }

    /// For a directory whose data is not in `.terraform`.
    #[must_use]
    pub fn with_data_dir(self, data_dir: &DataDir) -> Self {
        Self { histories: data_dir.histories(), ..self }
    }

    /// Makes its stores react to interrupts, and report a service that does not respond.
    #[must_use]
    pub fn with_control(self, control: RunControl) -> Self {
        Self { control, ..self }
    }

    /// Whether snapshots of a remote state are kept on this machine. By default they are not.
    #[must_use]
    pub fn with_remote_history(self, has_remote_history: bool) -> Self {
        Self { has_remote_history, ..self }
    }

    pub fn is_remote(&self) -> bool {
        matches!(self.place, Place::Remote(_))
    }

    /// Whether its stores add snapshots to the history.
    pub fn keeps_history(&self) -> bool {
        self.has_remote_history || !self.is_remote()
    }

    /// The default workspace, then the others by name.
    pub fn workspaces(&self) -> Result<Vec<String>, Diagnostic> {
        let mut names = match &self.place {
            Place::Local(directories) => directories.list()?,
            Place::Remote(service) => {
                let location = self.location(DEFAULT_WORKSPACE)?;
                let mut watchdog = Watchdog::new(service.clone(), &location, &self.control);
                watchdog.call(|service| service.workspaces()).map_err(|it| failed("listed", &it))?
            }
        };
        names.retain(|name| name != DEFAULT_WORKSPACE);
        names.sort();
        names.insert(0, DEFAULT_WORKSPACE.to_owned());
        Ok(names)
    }

    /// Makes a workspace, with `state` or without objects, and gives any warning. One that exists
    /// is an error. With no `lock_timeout`, no lock is taken.
    pub fn create_workspace(
        &self,
        name: &str,
        state: Option<&State>,
        lock_timeout: Option<Duration>,
    ) -> Result<Option<Diagnostic>, Diagnostic> {
        let taken = || {
            let detail = format!("To use it, run \"firma workspace select {name}\".");
            Diagnostic::error(format!("Workspace {} already exists", quote(name)), detail)
        };
        match &self.place {
            _ if name == DEFAULT_WORKSPACE => return Err(taken()),
            Place::Local(directories) if !directories.create(name)? => return Err(taken()),
            Place::Local(_) if state.is_none() => return Ok(None),
            // A service knows a workspace only by its state.
            _ => {}
        }
        let backup = if state.is_some() { Backup::default() } else { Backup::Off };
        let mut store = self.store(name, &StateFlags { backup, ..StateFlags::default() })?;
        lock_timeout.map(|timeout| store.lock("workspace-new", timeout)).transpose()?;
        if store.load()?.exists {
            return Err(taken());
        }
        store.save(state.unwrap_or(&State::default()))?;
        Ok(store.unlock().err())
    }

    /// Removes a workspace with its history and its state, whatever that holds.
    pub fn delete_workspace(&self, name: &str) -> Result<(), Diagnostic> {
        if name == DEFAULT_WORKSPACE {
            let summary = "The default workspace cannot be deleted";
            return Err(Diagnostic::error(summary, "Every configuration has it."));
        }
        match &self.place {
            Place::Local(directories) => directories.delete(name),
            Place::Remote(service) => {
                let (slot, location) = (slot(&**service, name)?, self.location(name)?);
                let mut watchdog = Watchdog::new(slot, &location, &self.control);
                watchdog.call(|slot| slot.delete()).map_err(|fault| failed("changed", &fault))?;
                self.delete_history(name)
            }
        }
    }

    /// The state of one workspace, not yet locked or read.
    pub fn store(
        &self,
        workspace: &str,
        flags: &StateFlags,
    ) -> Result<Box<dyn StateStore>, Diagnostic> {
        let slot = match &self.place {
            Place::Local(directories) => {
                let path = directories.path_of(workspace)?;
                let store = LocalStore::new(&self.root, &path, flags, &self.cipher, &self.control);
                return Ok(Box::new(store));
            }
            Place::Remote(service) => slot(&**service, workspace)?,
        };
        let files = LocalFiles {
            root: self.root.clone(),
            history: (self.keeps_history() && !matches!(flags.backup, Backup::Off))
                .then(|| self.history_of(&*slot)),
            backup: match &flags.backup {
                Backup::At(path) => Some(self.root.join(path)),
                _ => None,
            },
        };
        let needless = flags.state.as_ref().or(flags.state_out.as_ref()).map(|_| {
            let detail =
                format!("They are for the local backend. The state is {}.", slot.location());
            Diagnostic::warning("-state and -state-out have no effect", detail)
        });
        let notices = needless.into_iter().collect();
        Ok(Box::new(RemoteStore::new(slot, &self.cipher, files, notices, &self.control)))
    }

    /// The earlier snapshots of a workspace's state.
    pub fn history(&self, workspace: &str) -> Result<History, Diagnostic> {
        self.open_history(workspace, &StateFlags::default())
    }

    /// The history of the state that [`Self::store`] reads with the same arguments.
    pub fn open_history(&self, workspace: &str, flags: &StateFlags) -> Result<History, Diagnostic> {
        Ok(match &self.place {
            Place::Local(directories) => History::new(
                directories.history_of(workspace, flags.state.as_deref())?,
                &self.cipher,
            ),
            Place::Remote(service) => self.history_of(&*slot(&**service, workspace)?),
        })
    }

    pub(crate) fn delete_history(&self, workspace: &str) -> Result<(), Diagnostic> {
        self.history(workspace)?.delete()?;
        // This fails unless the last history has gone.
        let _ = fs::remove_dir(&self.histories);
        Ok(())
    }

    /// Renames a local state file to its backup, or deletes it with its automatic backups.
    pub(crate) fn retire_state_file(
        &self,
        workspace: &str,
        keeps_backup: bool,
    ) -> Result<(), Diagnostic> {
        match &self.place {
            Place::Local(directories) => directories.retire(workspace, keeps_backup),
            Place::Remote(_) => Ok(()),
        }
    }

    fn history_of(&self, slot: &dyn Slot) -> History {
        let name = hex::encode(&Sha256::digest(slot.location())[..8]);
        History::new(self.histories.join(name), &self.cipher)
    }

    /// Where a workspace's state is, for messages and to tell two places apart.
    pub(crate) fn location(&self, workspace: &str) -> Result<String, Diagnostic> {
        Ok(match &self.place {
            Place::Local(directories) => directories.file_of(workspace)?.display().to_string(),
            Place::Remote(service) => slot(&**service, workspace)?.location(),
        })
    }

    /// Whether a local workspace has no state to read: no file or an empty one, and no journal.
    pub(crate) fn is_blank(&self, workspace: &str) -> Result<bool, Diagnostic> {
        match &self.place {
            Place::Local(directories) => directories.is_blank(workspace),
            Place::Remote(_) => Ok(false),
        }
    }

    /// The file that holds a workspace's state, if it is a local one.
    pub fn file(&self, workspace: &str) -> Result<Option<PathBuf>, Diagnostic> {
        match &self.place {
            Place::Local(directories) => directories.file_of(workspace).map(Some),
            Place::Remote(_) => Ok(None),
        }
    }
}

fn slot(service: &dyn Service, workspace: &str) -> Result<Box<dyn Slot>, Diagnostic> {
    check_workspace_name(workspace)?;
    service.slot(workspace).map_err(|fault| {
        let summary = format!("Workspace {} cannot be used", quote(workspace));
        Diagnostic::error(summary, format!("Its state has no place: {fault}."))
    })
}

/// A name becomes a directory or a part of a URL, so it must need no escape and lead nowhere else.
pub(crate) fn check_workspace_name(name: &str) -> Result<(), Diagnostic> {
    let is_safe = |c: char| c.is_ascii_alphanumeric() || "-_.~$&+=:@".contains(c);
    if name.chars().all(is_safe) && !matches!(name, "" | "." | "..") {
        return Ok(());
    }
    let detail = format!("{} cannot name a workspace. Use letters, digits, - and _.", quote(name));
    Err(Diagnostic::error("Invalid workspace name", detail))
}

fn failed(what: &str, fault: &Fault) -> Diagnostic {
    Diagnostic::error(
        format!("The workspaces cannot be {what}"),
        format!("A call failed: {fault}."),
    )
}

/// Reads a state file that the user named, with its journal. One that is missing is an error.
pub fn read_state_file(path: &Path, encryption: &Encryption) -> Result<LoadedState, Diagnostic> {
    fs::metadata(path).map_err(|error| {
        Diagnostic::error("The state cannot be read", format!("{}: {error}.", path.display()))
    })?;
    let (flags, control) = (StateFlags::default(), RunControl::default());
    LocalStore::new(Path::new("."), path, &flags, encryption.state(), &control).read()
}

/// Reads another configuration's state, for the `terraform_remote_state` data source `name`.
pub fn read_remote_state(
    base_dir: &Path,
    kind: &str,
    config: &Value,
    workspace: &str,
    encryption: &Encryption,
    name: Option<&str>,
    control: &RunControl,
) -> Result<LoadedState, Diagnostic> {
    let backend = Backend::new(base_dir, &Settings::from_value(kind, config)?, encryption)?;
    let backend = Backend { cipher: encryption.remote_state(name).clone(), ..backend };
    backend.with_control(control.clone()).store(workspace, &StateFlags::default())?.read()
}
