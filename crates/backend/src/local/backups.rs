//! The backups beside a state file.

use std::fs;
use std::path::{Path, PathBuf};

use crate::private_file::get_parent_directory;

/// Every file named `STATE.backup` or `STATE.LABEL.backup`, with its label, which may be empty.
pub(super) fn list_backups(state: &Path) -> impl Iterator<Item = (PathBuf, String)> {
    let state_name = state.file_name().unwrap_or_default().to_string_lossy();
    let entries = fs::read_dir(get_parent_directory(state)).into_iter().flatten().flatten();
    entries.filter_map(move |entry| {
        let name = entry.file_name().into_string().ok()?;
        let label = match name.strip_circumfix(&*state_name, ".backup")? {
            "" => "",
            dotted => dotted.strip_prefix('.')?,
        };
        Some((entry.path(), label.to_owned()))
    })
}

/// The backups that commands wrote: without a label, or with a timestamp.
pub(super) fn list_automatic_backups(state: &Path) -> impl Iterator<Item = PathBuf> {
    // Seconds since 1970 have ten digits, and a date such as 20250131 has fewer.
    let is_timestamp = |label: &str| label.len() == 10 && label.parse::<u64>().is_ok();
    list_backups(state)
        .filter(move |(_, label)| label.is_empty() || is_timestamp(label))
        .map(|(path, _)| path)
}
