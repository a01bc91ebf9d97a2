//! Finds what a missing state file last contained.

use std::fs;

use firma_state::{LastSnapshot, State};
use firma_syntax::Diagnostic;

use super::backups::list_automatic_backups;
use super::files::Files;
use crate::{Cipher, History};

/// Returns `None` unless the newest snapshot has objects. After a destroy it has none.
pub(super) fn read_last_snapshot(
    files: &Files,
    cipher: &Cipher,
) -> Result<Option<LastSnapshot>, Diagnostic> {
    let history = History::new(files.history.clone(), cipher);
    let newest = history.snapshots()?.into_iter().next();
    let Some(snapshot) = newest.filter(|snapshot| snapshot.summary.instances > 0) else {
        return Ok(None);
    };
    let state = history.read(&snapshot).map_err(|error| {
        let detail = format!(
            "{} is missing, and its newest snapshot has objects but cannot be read: {}\n\nPut the \
             state file back. If none of its objects exists any more, delete {}.",
            files.state.display(),
            error.detail,
            files.history.display()
        );
        Diagnostic::error("The state file is missing", detail)
    })?;
    let is_outdated = history.is_marked_outdated() || has_later_backup(files, &state, cipher);
    Ok(Some(LastSnapshot { state, is_outdated }))
}

/// Other tools keep no history, but back up the state that they replace. So a backup that is as
/// new as `snapshot` shows a write after it.
fn has_later_backup(files: &Files, snapshot: &State, cipher: &Cipher) -> bool {
    list_automatic_backups(&files.state).any(|path| {
        let clear = fs::read(path).ok().and_then(|stored| cipher.open("", stored).ok());
        clear.and_then(|clear| firma_state::decode("", &clear).ok()).is_some_and(|(backup, _)| {
            backup.lineage == snapshot.lineage && backup.serial >= snapshot.serial
        })
    })
}
