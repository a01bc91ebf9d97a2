//! Files that may hold secrets: readable by their user alone, and never seen half written.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use firma_syntax::Diagnostic;

/// Writes a file that only its user can read. A failure leaves an earlier file as it was.
pub fn write_private(path: &Path, bytes: &[u8]) -> Result<(), Diagnostic> {
    replace(path, bytes, Durability::Eventual).map_err(|error| {
        Diagnostic::error("A file cannot be written", format!("{}: {error}.", path.display()))
    })
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Durability {
    Eventual,
    /// On the disk, under its name, before the call returns.
    Immediate,
}

pub(crate) fn replace(path: &Path, bytes: &[u8], durability: Durability) -> io::Result<()> {
    // A device or a pipe, such as /dev/null, is written to and must never be replaced.
    if fs::metadata(path).is_ok_and(|found| !found.is_file()) {
        return fs::write(path, bytes);
    }
    let path = behind_link(path);
    // One fixed name, so that runs which are killed leave no growing heap of secrets. It starts with
    // the file's name, so that ignore patterns cover both.
    let draft = path.with_added_extension("firma-draft");
    remove_if_present(&draft)?;
    let written = create(&draft).and_then(|mut file| {
        file.write_all(bytes)?;
        if durability == Durability::Immediate {
            file.sync_data()?;
        }
        fs::rename(&draft, &path)
    });
    if written.is_err() {
        let _ = fs::remove_file(&draft);
    }
    written.and_then(|()| match durability {
        Durability::Immediate => sync_name(&path),
        Durability::Eventual => Ok(()),
    })
}

/// Fails if the file exists.
pub(crate) fn create(path: &Path) -> io::Result<File> {
    File::options().write(true).create_new(true).mode(0o600).open(path)
}

/// Makes a new name durable.
pub(crate) fn sync_name(path: &Path) -> io::Result<()> {
    match File::open(get_parent_directory(path))?.sync_all() {
        // Some network and shared file systems cannot sync a directory.
        Err(error) if error.kind() == io::ErrorKind::InvalidInput => Ok(()),
        other => other,
    }
}

pub(crate) fn get_parent_directory(path: &Path) -> &Path {
    path.parent().filter(|directory| !directory.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The file that a symbolic link leads to, or else the path itself.
pub(crate) fn behind_link(path: &Path) -> PathBuf {
    fs::read_link(path).map_or_else(
        |_| path.to_owned(),
        |target| fs::canonicalize(path).unwrap_or_else(|_| get_parent_directory(path).join(target)),
    )
}

/// `.NAME.SUFFIX`, in the directory of `NAME`.
pub(crate) fn hidden_beside(path: &Path, suffix: &str) -> PathBuf {
    let name = path.file_name().unwrap_or_default();
    let mut hidden =
        OsString::from(if name.as_encoded_bytes().starts_with(b".") { "" } else { "." });
    hidden.push(name);
    path.with_file_name(hidden).with_added_extension(suffix)
}

/// `path`, or if that is taken, the first of `PATH.2`, `PATH.3` and so on that is not.
pub(crate) fn unused(path: &Path) -> PathBuf {
    let numbered = (2..u32::MAX).map(|number| path.with_added_extension(number.to_string()));
    let mut names = std::iter::once(path.to_owned()).chain(numbered);
    names.find(|name| !name.exists()).unwrap_or_else(|| path.to_owned())
}

pub(crate) fn read_if_present(path: &Path) -> io::Result<Option<Vec<u8>>> {
    unless_missing(fs::read(path))
}

pub(crate) fn remove_if_present(path: &Path) -> io::Result<()> {
    unless_missing(fs::remove_file(path)).map(drop)
}

pub(crate) fn unless_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
