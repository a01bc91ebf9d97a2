//! Gives a package a second location that does not depend on the first.
//!
//! Each file is a hard link, or else a copy, which is a reflink where the file system has those. So
//! either side can be archived or deleted alone. A write through a hard link reaches both sides, and
//! the checksum that precedes each use of either side detects it.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use rustix::fs::{Access, access};

use super::hashes::Hasher;
use crate::files::{link, move_into_place, staging_for};

/// Creates the directory `target`, with the files of `source`. It contains no symbolic link.
pub(super) fn link_files(hasher: &Hasher, source: &Path, target: &Path) -> io::Result<()> {
    for entry in walkdir::WalkDir::new(source).follow_links(true) {
        let entry = entry?;
        let path = target.join(entry.path().strip_prefix(source).map_err(io::Error::other)?);
        if entry.file_type().is_dir() {
            fs::create_dir_all(path)?;
        } else if hasher.create_hard_link(&entry.path().canonicalize()?, &path).is_err() {
            fs::copy(entry.path(), path)?;
        }
    }
    Ok(())
}

/// Replaces `destination`, in a data directory, with the files of `source`. If both are the same
/// path, only a symbolic link is replaced.
pub(super) fn install_files(hasher: &Hasher, source: &Path, destination: &Path) -> io::Result<()> {
    let source = source.canonicalize()?;
    if !destination.is_symlink() && destination.canonicalize().is_ok_and(|path| path == source) {
        return Ok(());
    }
    let staging = staging_for(destination)?;
    if !allows_execution(staging.path())? {
        // On a `noexec` mount a provider can only run through a symbolic link.
        return link(&source, destination);
    }
    let staged = staging.path().join("package");
    link_files(hasher, &source, &staged)?;
    move_into_place(&staged, destination)
}

fn allows_execution(directory: &Path) -> io::Result<bool> {
    let mode = Permissions::from_mode(0o700);
    let probe = tempfile::Builder::new().permissions(mode).tempfile_in(directory)?;
    Ok(access(probe.path(), Access::EXEC_OK).is_ok())
}

/// Sets the execute bits, which zip archives from Windows and many CI artifact stores drop.
pub(super) fn make_executable(file: &Path) -> io::Result<()> {
    match file.metadata()?.permissions().mode() & 0o111 {
        0 => fs::set_permissions(file, Permissions::from_mode(0o755)),
        _ => Ok(()),
    }
}
