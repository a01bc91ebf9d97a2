//! Several states for one configuration.

use std::path::Path;
use std::time::Duration;

use firma_backend::{Backend, DataDir, StateFlags};
use firma_state::LoadedState;
use firma_syntax::{Diagnostic, Diagnostics};

use crate::{Project, launch, read_bytes};

fn data_dir() -> DataDir {
    DataDir::new(launch::data_dir())
}

/// The workspace that `TF_WORKSPACE` names, or else the one that was selected.
pub fn current_workspace() -> Result<String, Diagnostic> {
    data_dir().workspace()
}

impl Project<'_> {
    /// The current workspace.
    pub fn workspace(&self) -> &str {
        &self.workspace
    }

    fn current_backend(&self) -> Result<Backend, Diagnostics> {
        self.backend(&self.backend_settings()?)
    }

    /// The names of all workspaces.
    pub fn workspaces(&self) -> Result<Vec<String>, Diagnostics> {
        Ok(self.current_backend()?.workspaces()?)
    }

    /// Makes one that exists the current one.
    pub fn select_workspace(&self, name: &str) -> Result<(), Diagnostics> {
        self.check_not_overridden(name)?;
        check_exists(&self.current_backend()?, name)?;
        Ok(data_dir().select_workspace(name)?)
    }

    /// Creates one, empty or from a state file, and makes it the current one.
    pub fn create_workspace(
        &self,
        name: &str,
        from: Option<&Path>,
        lock: Option<Duration>,
    ) -> Result<(), Diagnostics> {
        self.check_not_overridden(name)?;
        let state = from.map(|path| self.decode_state(path, read_bytes(path)?)).transpose()?;
        let warning = self.current_backend()?.create_workspace(name, state.as_ref(), lock)?;
        self.operator.warn(warning.as_slice());
        Ok(data_dir().select_workspace(name)?)
    }

    /// Deletes one. Only `force` deletes one that still tracks objects.
    pub fn delete_workspace(
        &self,
        name: &str,
        force: bool,
        lock: Option<Duration>,
    ) -> Result<(), Diagnostics> {
        let backend = self.current_backend()?;
        check_exists(&backend, name)?;
        let refuse = |detail: String| {
            Err(Diagnostic::error(format!("Cannot delete workspace {name:?}"), detail).into())
        };
        if name == self.workspace {
            return refuse("It is the current one. Select another first.".into());
        }
        let store = backend.store(name, &StateFlags::default())?;
        let mut store = self.lock(store, "workspace-delete", lock)?;
        if !force {
            let LoadedState { state, exists, .. } = self.load(&mut *store)?;
            if !exists && let Some(snapshot) = store.read_last_snapshot()? {
                return refuse(format!(
                    "Its state file is missing, and its newest snapshot has objects that may still \
                     exist. Select the workspace, run \"firma state restore {}\" and destroy them, or \
                     give -force to delete the snapshots and leave the objects untracked.",
                    snapshot.state.serial
                ));
            }
            let managed =
                state.resources.keys().filter(|addr| addr.name.mode == firma_model::Mode::Managed);
            let mut tracked: Vec<_> = managed.map(|addr| format!("\n  {addr}")).collect();
            let cut_off = state.record.unfinished_creates.keys();
            tracked.extend(cut_off.map(|addr| format!("\n  {addr}, whose create was cut off")));
            let vanished = state.record.vanished.keys();
            tracked.extend(vanished.map(|addr| format!("\n  {addr}, which has vanished")));
            if !tracked.is_empty() {
                let way_out =
                    "Destroy them first, or give -force to forget them while they go on existing.";
                return refuse(format!(
                    "It still tracks these resources:{}\n\n{way_out}",
                    tracked.concat()
                ));
            }
        }
        Ok(backend.delete_workspace(name)?)
    }

    fn check_not_overridden(&self, name: &str) -> Result<(), Diagnostic> {
        if data_dir().workspace_is_overridden() && name != self.workspace {
            let detail = format!(
                "TF_WORKSPACE makes {:?} the current one. Unset it, or change it.",
                self.workspace
            );
            return Err(Diagnostic::error(format!("Cannot switch to workspace {name:?}"), detail));
        }
        Ok(())
    }
}

fn check_exists(backend: &Backend, name: &str) -> Result<(), Diagnostic> {
    let all = backend.workspaces()?;
    if all.iter().any(|other| other == name) {
        return Ok(());
    }
    let nearest = firma_syntax::did_you_mean(name, all.iter().map(String::as_str));
    let detail = format!("\"firma workspace list\" shows those that do.{nearest}");
    Err(Diagnostic::error(format!("Workspace {name:?} doesn't exist"), detail))
}
