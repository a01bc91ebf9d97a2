//! Earlier snapshots of one state, in a private directory on this machine.

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

use firma_model::Mode;
use firma_state::State;
use firma_syntax::Diagnostic;
use jiff::Timestamp;

use crate::Cipher;
use crate::private_file::{Durability, replace, unless_missing};

const MOST_SNAPSHOTS: usize = 20;
const MOST_BYTES: u64 = 256 << 20;

/// However large they are: the state before the last change, and the one after it.
const LEAST_SNAPSHOTS: usize = 2;

/// What is known of a snapshot without its key.
#[derive(Clone, Copy, PartialEq)]
pub struct Summary {
    pub serial: u64,
    /// How many instances of managed resources it has.
    pub instances: usize,
}

impl Summary {
    pub(crate) fn of(state: &State) -> Self {
        let managed = state.resources.iter().filter(|(addr, _)| addr.name.mode == Mode::Managed);
        Self { serial: state.serial, instances: managed.map(|(_, it)| it.instances.len()).sum() }
    }
}

/// A state as it once was stored. Its file is named `NUMBER-SERIAL-INSTANCES-CRC32.KIND`.
pub struct Snapshot {
    pub summary: Summary,
    /// When it entered the history.
    pub kept: Timestamp,
    pub path: PathBuf,
    /// Counts up, where serials may start again and clocks go back.
    number: u64,
    checksum: String,
    size: u64,
}

/// An empty file that says that the state was written after the newest snapshot.
const OUTDATED_MARKER: &str = "outdated";
const CLEAR: &str = "tfstate";
const SEALED: &str = "sealed";

impl Snapshot {
    fn at(entry: &fs::DirEntry) -> Option<Self> {
        let (path, file) = (entry.path(), entry.metadata().ok()?);
        path.extension().filter(|kind| *kind == CLEAR || *kind == SEALED)?;
        let mut parts = path.file_stem()?.to_str()?.split('-');
        let number = parts.next()?.parse().ok()?;
        let (serial, instances) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
        let checksum = parts.next()?.to_owned();
        let (summary, kept) =
            (Summary { serial, instances }, file.modified().ok()?.try_into().ok()?);
        Some(Self { summary, kept, path, number, checksum, size: file.len() })
    }
}

/// The states that commands on this machine wrote, and those that they replaced.
#[derive(Clone)]
pub struct History {
    directory: PathBuf,
    cipher: Cipher,
}

impl History {
    pub(crate) fn new(directory: PathBuf, cipher: &Cipher) -> Self {
        Self { directory, cipher: cipher.clone() }
    }

    /// The newest first.
    pub fn snapshots(&self) -> Result<Vec<Snapshot>, Diagnostic> {
        self.list().map_err(|error| unreadable(&self.directory.display(), &error))
    }

    /// The state in a snapshot.
    pub fn read(&self, snapshot: &Snapshot) -> Result<State, Diagnostic> {
        let name = snapshot.path.display().to_string();
        let stored = fs::read(&snapshot.path).map_err(|error| unreadable(&name, &error))?;
        Ok(firma_state::decode(&name, &self.cipher.open(&name, stored)?)?.0)
    }

    /// Adds a state, as it is stored. A history is never a reason for a command to fail.
    pub(crate) fn keep(&self, stored: &[u8], summary: Summary) {
        match self.add(stored, summary) {
            Ok(()) => _ = fs::remove_file(self.directory.join(OUTDATED_MARKER)),
            Err(_) => return self.mark_outdated(),
        }
        let _ = self.prune();
    }

    /// Records a write of the state that gets no snapshot, if the directory exists.
    pub(crate) fn mark_outdated(&self) {
        let _ = fs::write(self.directory.join(OUTDATED_MARKER), "");
    }

    pub(crate) fn is_marked_outdated(&self) -> bool {
        self.directory.join(OUTDATED_MARKER).exists()
    }

    /// Keeps the directory out of git, if it exists. No usual pattern for states matches its name.
    pub(crate) fn ignore_in_git(&self) {
        let path = self.directory.join(".gitignore");
        if !fs::metadata(&path).is_ok_and(|file| file.len() > 0) {
            let _ = fs::write(path, "*\n");
        }
    }

    /// Rewrites the snapshots from before encryption was switched on or its key was rotated.
    pub(crate) fn reseal(&self) {
        let is_rotating = self.cipher.has_encrypting_fallback();
        if !is_rotating && !self.cipher.encrypts() {
            return;
        }
        let snapshots = self.list().unwrap_or_default();
        // Each snapshot has its own salt, and a key is slow to derive. The oldest is rewritten last,
        // so if the first method opens that one, it opens all.
        let is_current = |snapshot: &Snapshot| {
            let stored = fs::read(&snapshot.path).unwrap_or_default();
            self.cipher.unseal("", &stored).is_ok_and(|opened| !opened.by_fallback)
        };
        let has_old_keys = is_rotating && !snapshots.last().is_some_and(is_current);
        for Snapshot { path, .. } in snapshots {
            let renamed = path.with_extension(self.extension());
            if (has_old_keys || path != renamed) && self.cipher.reseal_file(&path).is_ok() {
                let _ = fs::rename(path, renamed);
            }
        }
    }

    /// Deletes the directory.
    pub(crate) fn delete(&self) -> Result<(), Diagnostic> {
        unless_missing(fs::remove_dir_all(&self.directory)).map(drop).map_err(|error| {
            let detail = format!("{}: {error}.", self.directory.display());
            Diagnostic::error("The state's history cannot be deleted", detail)
        })
    }

    fn extension(&self) -> &'static str {
        if self.cipher.encrypts() { SEALED } else { CLEAR }
    }

    fn list(&self) -> io::Result<Vec<Snapshot>> {
        let entries = unless_missing(fs::read_dir(&self.directory))?.into_iter().flatten();
        let entries = entries.collect::<io::Result<Vec<_>>>()?;
        let mut all: Vec<_> = entries.iter().filter_map(Snapshot::at).collect();
        all.sort_by_key(|snapshot| std::cmp::Reverse(snapshot.number));
        Ok(all)
    }

    fn add(&self, stored: &[u8], summary: Summary) -> io::Result<()> {
        let checksum = format!("{:08x}", crc32fast::hash(stored));
        let newest = self.list()?.into_iter().next();
        if newest.as_ref().is_some_and(|it| it.summary == summary && it.checksum == checksum) {
            return Ok(());
        }
        let number = newest.map_or(1, |newest| newest.number.saturating_add(1));
        let Summary { serial, instances } = summary;
        let kind = self.extension();
        let path = self.directory.join(format!("{number}-{serial}-{instances}-{checksum}.{kind}"));
        DirBuilder::new().recursive(true).mode(0o700).create(&self.directory)?;
        self.ignore_in_git();
        let sealed = self.cipher.reseal(stored).map_err(io::Error::other)?;
        replace(&path, &sealed, Durability::Eventual)
    }

    /// Deletes the snapshots that are over the limits.
    fn prune(&self) -> io::Result<()> {
        let mut bytes = 0;
        for (index, Snapshot { path, size, .. }) in self.list()?.into_iter().enumerate() {
            bytes += size;
            if index >= MOST_SNAPSHOTS || (index >= LEAST_SNAPSHOTS && bytes > MOST_BYTES) {
                fs::remove_file(path)?;
            }
        }
        Ok(())
    }
}

fn unreadable(name: &dyn std::fmt::Display, error: &io::Error) -> Diagnostic {
    Diagnostic::error("The state's history cannot be read", format!("{name}: {error}."))
}
