//! Whether an empty state file has lost its content, or never had any.
//!
//! OpenTofu leaves one in ordinary use, as in a new workspace or after a first apply that failed.

use std::fs;
use std::path::{Path, PathBuf};

use super::backups::list_backups;
use super::files::Files;
use crate::{Cipher, History};

/// A backup or a snapshot that shows that the state once held an object, or may have.
pub(super) fn evidence(files: &Files, cipher: &Cipher) -> Option<PathBuf> {
    let in_history = match History::new(files.history.clone(), cipher).snapshots() {
        Ok(all) => all.into_iter().find(|it| it.summary.instances > 0).map(|it| it.path),
        Err(_) => Some(files.history.clone()),
    };
    let mut copies =
        list_backups(&files.state).map(|(path, _)| path).chain([files.orphaned_journal()]);
    in_history.or_else(|| copies.find(|path| path.exists() && !is_without_objects(path, cipher)))
}

fn is_without_objects(path: &Path, cipher: &Cipher) -> bool {
    let Ok(bytes) = fs::read(path) else { return false };
    let decoded = |clear: Vec<u8>| firma_state::decode("", &clear);
    bytes.is_empty()
        || cipher.open("", bytes).and_then(decoded).is_ok_and(|(it, _)| it.resources.is_empty())
}
