//! The names of the files that make up one local state.

use std::path::{Path, PathBuf};

use super::{Backup, StateFlags};
use crate::private_file::{behind_link, hidden_beside};

/// A state file and those beside it. The name of a file with secrets starts with the state's name,
/// so that a pattern such as `terraform.tfstate*` in `.gitignore` covers it like the backup.
#[derive(Clone, PartialEq)]
pub(super) struct Files {
    pub state: PathBuf,
    /// Says who holds the lock. OpenTofu and Terraform read and write it too.
    pub lock_info: PathBuf,
    pub journal: PathBuf,
    /// The next state, whole, for as long as it is being copied into the state file.
    pub pending: PathBuf,
    /// A directory of snapshots, with its own `.gitignore`.
    pub history: PathBuf,
}

impl Files {
    pub fn of(path: &Path) -> Self {
        // Directories that link to one state must find one journal.
        let state = behind_link(path);
        // Version 0.1.0 hid these files, and what it left after a crash still has to be recovered.
        let beside = |suffix| {
            let hidden = hidden_beside(&state, suffix);
            if hidden.exists() { hidden } else { state.with_added_extension(suffix) }
        };
        Self {
            lock_info: hidden_beside(path, "lock.info"),
            journal: beside("journal"),
            pending: beside("pending"),
            history: hidden_beside(&state, "history"),
            state,
        }
    }

    /// Where a journal goes that can no longer be replayed.
    pub fn orphaned_journal(&self) -> PathBuf {
        self.state.with_added_extension("journal.orphaned")
    }
}

/// Where one command reads and writes.
pub(super) struct Layout {
    pub root: PathBuf,
    pub input: Files,
    pub output: Files,
    pub backup: Option<PathBuf>,
}

impl Layout {
    pub fn new(root: &Path, path: &Path, flags: &StateFlags) -> Self {
        let within = |path: &Path| match root == Path::new(".") {
            true => path.to_owned(),
            false => root.join(path),
        };
        let input = within(flags.state.as_deref().unwrap_or(path));
        let output = flags.state_out.as_deref().map_or(input.clone(), within);
        let backup = match &flags.backup {
            Backup::Beside => Some(output.with_added_extension("backup")),
            Backup::Timestamped => (jiff::Timestamp::now().as_second()..)
                .map(|second| output.with_added_extension(format!("{second}.backup")))
                .find(|unused| !unused.exists()),
            Backup::At(path) => Some(within(path)),
            Backup::Off => None,
        };
        Self { root: root.to_owned(), input: Files::of(&input), output: Files::of(&output), backup }
    }

    /// Whether the state that is read is the one that is written.
    pub fn is_in_place(&self) -> bool {
        self.input.state == self.output.state
    }
}
