//! The open state file. It keeps its inode, which is what the lock is on.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::private_file::{get_parent_directory, unless_missing};

/// What stands in the file while there is a lock and no state yet. An empty file would do for the
/// lock, but after a kill nobody could tell it from a state that has lost its content.
/// Later releases know it by these very bytes, so its version does not follow firma's.
const PLACEHOLDER: &[u8] = br#"{"version":4,"terraform_version":"1.11.5","serial":0,"lineage":"","outputs":{},"resources":[],"check_results":null}"#;

/// The hash of a state that does not exist.
pub(super) const NO_STATE: &str = "none";

pub(super) fn is_placeholder(bytes: &[u8]) -> bool {
    bytes.trim_ascii_end() == PLACEHOLDER
}

pub(super) fn is_blank(bytes: &[u8]) -> bool {
    bytes.trim_ascii_end().is_empty()
}

/// Names a state file's content. White space at its end does not count: see [`StateFile::grow`].
pub(super) fn hash(bytes: &[u8]) -> String {
    match is_placeholder(bytes) || is_blank(bytes) {
        true => NO_STATE.to_owned(),
        false => hex::encode(Sha256::digest(bytes.trim_ascii_end())),
    }
}

pub(super) struct StateFile {
    file: File,
    path: PathBuf,
}

impl StateFile {
    /// Opens the file for reading and writing. One that is missing appears with the placeholder.
    pub fn open(path: &Path) -> io::Result<Self> {
        let open = || File::options().read(true).write(true).open(path);
        let file = match unless_missing(open())? {
            Some(file) => file,
            None => {
                fs::create_dir_all(get_parent_directory(path))?;
                let mut draft = tempfile::NamedTempFile::new_in(get_parent_directory(path))?;
                draft.write_all(PLACEHOLDER)?;
                match draft.persist_noclobber(path) {
                    Ok(file) => file,
                    Err(lost) if lost.error.kind() == io::ErrorKind::AlreadyExists => open()?,
                    Err(failed) => return Err(failed.error),
                }
            }
        };
        Ok(Self { file, path: path.to_owned() })
    }

    pub fn descriptor(&self) -> &File {
        &self.file
    }

    /// False once the name has been removed, or given to another file.
    pub fn has_its_name(&self) -> io::Result<bool> {
        let own = self.file.metadata()?;
        let named = unless_missing(fs::metadata(&self.path))?;
        Ok(named.is_some_and(|named| (named.dev(), named.ino()) == (own.dev(), own.ino())))
    }

    pub fn read(&self) -> io::Result<Vec<u8>> {
        let mut file = &self.file;
        let mut bytes = Vec::new();
        io::Seek::rewind(&mut file)?;
        io::Read::read_to_end(&mut file, &mut bytes)?;
        Ok(bytes)
    }

    /// Pads the file with spaces. A full disk then strikes here, while the old state is whole.
    pub fn grow(&self, length: usize) -> io::Result<()> {
        let present = self.file.metadata()?.len();
        let spaces = vec![b' '; 1 << 16];
        let mut starts =
            (usize::try_from(present).unwrap_or(usize::MAX)..length).step_by(spaces.len());
        let pad = |start: usize| {
            self.file.write_all_at(&spaces[..spaces.len().min(length - start)], start as u64)
        };
        starts.try_for_each(pad).inspect_err(|_| {
            let _ = self.file.set_len(present);
        })
    }

    /// Replaces the content, durably. The first byte is spoiled first and mended last, so that
    /// no mixture of old and new can pass for a state. A disk keeps that order only across a sync.
    pub fn overwrite(&self, bytes: &[u8]) -> io::Result<()> {
        let (first, rest) = bytes.split_at_checked(1).ok_or(io::ErrorKind::InvalidInput)?;
        self.file.write_all_at(&[0], 0)?;
        self.file.sync_data()?;
        self.file.write_all_at(rest, 1)?;
        self.file.set_len(bytes.len() as u64)?;
        self.file.sync_data()?;
        self.file.write_all_at(first, 0)?;
        self.file.sync_data()
    }

    /// Removes the file if no state was ever written to it.
    pub fn remove_placeholder(&self) -> io::Result<()> {
        let is_small = self.file.metadata()?.len() == PLACEHOLDER.len() as u64;
        match is_small && is_placeholder(&self.read()?) && self.has_its_name()? {
            true => fs::remove_file(&self.path),
            false => Ok(()),
        }
    }
}
