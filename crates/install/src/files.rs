//! How files get to their place whole.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use tempfile::TempDir;

/// Replaces a file in one step, so that a reader sees either the old content or the new.
/// A file that is a link, as a shared lock file may be, stays one.
pub(crate) fn write_whole(path: &Path, content: &[u8]) -> io::Result<()> {
    write_with_mode(path, content, 0o666)
}

/// Like [`write_whole`], for a file that not everyone may read.
pub(crate) fn write_with_mode(path: &Path, content: &[u8], mode: u32) -> io::Result<()> {
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let mut file = tempfile::Builder::new()
        .permissions(Permissions::from_mode(mode))
        .tempfile_in(parent_of(&path)?)?;
    file.write_all(content)?;
    file.persist(&path)?;
    Ok(())
}

/// An empty folder beside `destination`, to be filled and then moved there.
pub(crate) fn staging_for(destination: &Path) -> io::Result<TempDir> {
    tempfile::Builder::new().prefix(".installing-").tempdir_in(parent_of(destination)?)
}

/// Moves a finished folder or link into place, instead of whatever was there.
pub(crate) fn move_into_place(staged: &Path, destination: &Path) -> io::Result<()> {
    match fs::remove_dir_all(destination) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
        _ => fs::rename(staged, destination),
    }
}

/// Makes `destination` a link to the folder `target`.
pub(crate) fn link(target: &Path, destination: &Path) -> io::Result<()> {
    let target = std::path::absolute(target)?;
    // A directory must not be replaced with a link to itself.
    if fs::canonicalize(destination).ok() == Some(fs::canonicalize(&target)?) {
        return Ok(());
    }
    let staging = staging_for(destination)?;
    let staged = staging.path().join("link");
    std::os::unix::fs::symlink(target, &staged)?;
    move_into_place(&staged, destination)
}

/// The folder that holds `path`, created if need be.
fn parent_of(path: &Path) -> io::Result<&Path> {
    let parent = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
    fs::create_dir_all(parent)?;
    Ok(parent)
}

/// A relative path without its `.` and `..`, or `None` if it leaves the folder from which it
/// starts.
pub(crate) fn within(path: &Path) -> Option<PathBuf> {
    let mut inside = PathBuf::new();
    for component in path.components() {
        match component {
            Component::Normal(name) => inside.push(name),
            Component::CurDir => {}
            Component::ParentDir if inside.pop() => {}
            _ => return None,
        }
    }
    Some(inside)
}
