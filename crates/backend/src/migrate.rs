//! Copies each workspace's state from one backend to another.

use firma_state::{LoadedState, State, StateStore};
use firma_syntax::{Diagnostic, quote};

use crate::{Backend, BackendSetup, DEFAULT_WORKSPACE, RunControl, StateFlags};

/// How a migration reaches the user.
#[derive(Clone, Copy)]
pub struct Dialogue<'a> {
    /// Asks a question. An error ends `init`, as where no input is allowed.
    pub confirm: &'a dyn Fn(&str) -> Result<bool, Diagnostic>,
    pub warn: &'a dyn Fn(&[Diagnostic]),
    pub control: &'a RunControl,
}

pub(crate) struct Migration<'a> {
    pub from: Backend,
    pub to: Backend,
    /// A state left in the default place would be offered again by the next first `init`, by then
    /// out of date.
    pub retires_source: bool,
    pub options: &'a BackendSetup,
    pub dialogue: Dialogue<'a>,
}

/// A store that tells the user what it finds, and if its lock cannot be released.
struct Reported<'a> {
    store: Box<dyn StateStore>,
    warn: &'a dyn Fn(&[Diagnostic]),
}

impl Reported<'_> {
    fn load(&mut self) -> Result<LoadedState, Diagnostic> {
        self.store.load().inspect(|loaded| (self.warn)(&loaded.warnings))
    }

    fn unlock(&mut self) {
        (self.warn)(self.store.unlock().err().as_slice());
    }
}

impl Drop for Reported<'_> {
    fn drop(&mut self) {
        self.unlock();
    }
}

impl Migration<'_> {
    pub fn run(&self) -> Result<(), Diagnostic> {
        if self.has_same_location(DEFAULT_WORKSPACE) && self.has_same_location("any-other") {
            if !self.from.is_remote() {
                return Ok(());
            }
            // One address can serve a different state to each account, so the states are compared.
            let probe = self.from.workspaces().and_then(|_| read(&self.from, DEFAULT_WORKSPACE));
            if let Err(error) = probe {
                return self.skip_unreadable_source(&error);
            }
        }
        // The default one comes last, so that a backend without workspaces refuses before any copy.
        self.from.workspaces()?.iter().rev().try_for_each(|workspace| self.copy(workspace))
    }

    fn has_same_location(&self, workspace: &str) -> bool {
        self.from.location(workspace).ok() == self.to.location(workspace).ok()
    }

    /// After a rotation of credentials the old ones are rejected, and the new ones reach the state.
    fn skip_unreadable_source(&self, error: &Diagnostic) -> Result<(), Diagnostic> {
        let cause = format!("With the old settings: {}", error.detail);
        for workspace in self.to.workspaces()? {
            if !read(&self.to, &workspace)?.state.is_empty() {
                let detail = format!(
                    "{cause}\n\nThe new settings reach a state at the same address, which is used \
                     from now on. Check with \"firma plan\" that it is the expected one."
                );
                (self.dialogue.warn)(&[Diagnostic::warning("No state was copied", detail)]);
                return Ok(());
            }
        }
        let detail = format!(
            "{cause}\n\nThe new settings reach no state. To start without one, run \"firma init \
             -reconfigure\"."
        );
        Err(Diagnostic::error("The state cannot be migrated", detail))
    }

    fn copy(&self, workspace: &str) -> Result<(), Diagnostic> {
        let is_same_location = self.has_same_location(workspace);
        if is_same_location && !self.from.is_remote()
            || self.from.is_blank(workspace)? && !self.was_emptied(workspace)?
        {
            return Ok(());
        }
        // Both settings may reach one state, whose lock could not be taken twice.
        if self.from.is_remote() && self.to.is_remote() {
            let source_state = read(&self.from, workspace)?.state;
            if source_state.is_empty() || self.destination_has(workspace, &source_state)? {
                return self.delete_source_history(workspace);
            }
        }
        let mut source = self.locked(&self.from, workspace)?;
        let LoadedState { state: moved, exists, .. } = source.load()?;
        if moved.is_empty() {
            // The history of a deleted state may be all that is left of it.
            return if exists { self.delete_source_history(workspace) } else { Ok(()) };
        }
        if is_same_location {
            source.unlock();
        }
        let was_blank = self.to.is_blank(workspace)?;
        let mut destination = self.locked(&self.to, workspace)?;
        let present = if was_blank { LoadedState::default() } else { destination.load()? }.state;
        if !is_copy(&present, &moved) {
            if !self.confirm_copy(workspace, &present, &moved)? {
                return Ok(());
            }
            destination.store.save(&moved).map_err(|error| {
                self.dialogue.control.delete_rescue_file();
                let cause = error.detail.lines().next().unwrap_or_default();
                let detail =
                    format!("{cause} The old state is unchanged. Fix that, and run init again.");
                Diagnostic::error("The state cannot be migrated", detail)
            })?;
            if self.to.is_remote() && !self.destination_has(workspace, &moved)? {
                let detail = format!(
                    "{} accepted the state, and does not return it. The old state is unchanged.",
                    self.to.location(workspace)?
                );
                return Err(Diagnostic::error("The state cannot be migrated", detail));
            }
        }
        if self.retires_source {
            // This folds in any journal, which must not stay behind without its state.
            source.store.save(&moved)?;
        }
        self.delete_source_history(workspace)?;
        if self.retires_source {
            self.from.retire_state_file(workspace, !self.to.is_remote())?;
        } else if let Some(file) = self.from.file(workspace)?.filter(|_| self.to.is_remote()) {
            // Another stack may read a file that a backend block names, so it is not deleted.
            let detail = format!(
                "{} and its backup are no longer used, and still have the state's secrets. Delete \
                 them once nothing else reads them.",
                file.display()
            );
            (self.dialogue.warn)(&[Diagnostic::warning("The old state file remains", detail)]);
        }
        Ok(())
    }

    /// At one address both settings share a history, which stays if it is enabled.
    fn delete_source_history(&self, workspace: &str) -> Result<(), Diagnostic> {
        if self.has_same_location(workspace) && self.to.keeps_history() {
            return Ok(());
        }
        self.from.delete_history(workspace)
    }

    fn destination_has(&self, workspace: &str, state: &State) -> Result<bool, Diagnostic> {
        Ok(is_copy(&read(&self.to, workspace)?.state, state))
    }

    fn confirm_copy(
        &self,
        workspace: &str,
        present: &State,
        moved: &State,
    ) -> Result<bool, Diagnostic> {
        (self.dialogue.warn)(present.warn_of_objects_dropped_by(moved).as_slice());
        let (from, to) = (self.from.location(workspace)?, self.to.location(workspace)?);
        let effect = match present.is_empty() {
            true => "which has none yet",
            false => "and overwrite the different state that is there",
        };
        let name = quote(workspace);
        let mut question =
            format!("Copy the state of workspace {name} from {from} to {to}, {effect}?");
        if self.retires_source && self.to.is_remote() {
            question += " The local state and its backups are then deleted.";
        }
        Ok(self.options.force_copy || (self.dialogue.confirm)(&question)?)
    }

    /// After a migration of their own, the other tools leave an empty file in the old place. With
    /// objects in its history and no state in the new place, it is one that has lost its content.
    fn was_emptied(&self, workspace: &str) -> Result<bool, Diagnostic> {
        let newest = self.from.history(workspace)?.snapshots()?.into_iter().next();
        Ok(self.from.file(workspace)?.is_some_and(|file| file.exists())
            && newest.is_some_and(|snapshot| snapshot.summary.instances > 0)
            && !read(&self.to, workspace)?.exists)
    }

    fn locked(&self, backend: &Backend, workspace: &str) -> Result<Reported<'_>, Diagnostic> {
        let mut store = backend.store(workspace, &StateFlags::default())?;
        if let Some(timeout) = self.options.lock_timeout {
            store.lock("migration", timeout)?;
        }
        Ok(Reported { store, warn: self.dialogue.warn })
    }
}

fn read(backend: &Backend, workspace: &str) -> Result<LoadedState, Diagnostic> {
    backend.store(workspace, &StateFlags::default())?.read()
}

/// A store gives a lineage to a state that has none.
fn is_copy(copy: &State, original: &State) -> bool {
    let encode = |state| firma_state::encode_with_serial(state, "", 0).ok();
    (original.lineage.is_empty() || copy.lineage == original.lineage)
        && encode(copy) == encode(original)
}
