//! The storage interface that every backend implements.

use std::sync::Arc;
use std::time::Duration;

use firma_syntax::{Diagnostic, Diagnostics};

use crate::{Journal, State};

/// A state as loaded from a store, including the recovered changes of any interrupted apply.
#[derive(Clone, Debug, Default)]
pub struct LoadedState {
    /// Empty if no state is stored.
    pub state: State,
    /// Whether a state is stored at all.
    pub exists: bool,
    /// Changes whenever the state or its journal does, which is what makes a saved plan stale.
    pub fingerprint: String,
    /// Identifies the write that stored the state, so that `errored.tfstate` can list the writes of
    /// its own run.
    pub revision: String,
    /// Warnings about recovered changes and untrusted records.
    pub warnings: Diagnostics,
}

/// The newest snapshot in the history of a state.
pub struct LastSnapshot {
    pub state: State,
    /// A later state was written, and the history has no snapshot of it.
    pub is_outdated: bool,
}

impl LoadedState {
    /// Rejects a push of `state` that would lose data in the loaded state. `replaces_revisions` is
    /// the value removed from the record of `state`.
    pub fn check_push(
        &self,
        state: &State,
        replaces_revisions: Option<&[String]>,
    ) -> Result<(), Diagnostic> {
        let Some(revisions) = replaces_revisions else { return state.check_overwrite(&self.state) };
        if !self.exists || revisions.contains(&self.revision) || state.has_same_content(&self.state)
        {
            return Ok(());
        }
        let detail = format!(
            "Another command has written the stored state, now at serial {}, since the run that \
             left this file read it. Each may have objects that the other lacks: compare the file \
             with \"firma state pull\", and import what is missing. Nothing was changed. To \
             overwrite the stored state anyway, add -force.",
            self.state.serial
        );
        Err(Diagnostic::error("The state cannot be pushed", detail))
    }
}

impl State {
    /// Whether overwriting `stored` with `self` would change nothing.
    pub fn is_unchanged_from(&self, stored: &Self) -> bool {
        self.serial <= stored.serial
            && (self.lineage.is_empty() || self.lineage == stored.lineage)
            && self.has_same_content(stored)
    }
}

/// The storage of one workspace's state. Dropping the store releases its lock.
pub trait StateStore: Send {
    /// Acquires the lock, waiting up to `timeout`. `operation` is shown to other processes that
    /// request the lock.
    fn lock(&mut self, operation: &str, timeout: Duration) -> Result<(), Diagnostic>;

    /// Releases the lock before the drop, for backends where that can fail. The error is a warning
    /// for the user.
    fn unlock(&mut self) -> Result<(), Diagnostic> {
        Ok(())
    }

    /// Removes another process's lock, if its id is `id`.
    fn force_unlock(&mut self, id: &str) -> Result<(), Diagnostic>;

    /// Reads the state without modifying it. No lock is required.
    fn load(&mut self) -> Result<LoadedState, Diagnostic>;

    /// Like `load`, but read-only: it retains no copy of the state, so no write may follow it.
    fn read(&mut self) -> Result<LoadedState, Diagnostic>;

    /// After a failed `load`, returns a warning about the journal entries of an interrupted apply,
    /// which a `save` would archive without replaying.
    fn unreplayed_journal_warning(&self) -> Option<Diagnostic> {
        None
    }

    /// After a `load` that found no local state file, returns the newest snapshot, if that has
    /// objects.
    fn read_last_snapshot(&self) -> Result<Option<LastSnapshot>, Diagnostic> {
        Ok(None)
    }

    /// Opens a journal whose entries apply to `base`. Nothing is written before the first entry.
    fn begin_journal(&mut self, base: &State) -> Result<Arc<dyn Journal>, Diagnostic>;

    /// Closes the journal, and stores `state` with a higher serial. If `state` is already stored,
    /// nothing is written. An error names the fallback location of the state.
    ///
    /// After a failed `Journal::verify_writable` nothing has changed, so nothing is written.
    ///
    /// Without a preceding successful `load`, this overwrites the stored state unconditionally.
    fn save(&mut self, state: &State) -> Result<(), Diagnostic>;
}
