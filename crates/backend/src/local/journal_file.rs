//! The journal on the disk: checksummed lines, then zeros that hold room for more.
//!
//! `docs/formats.md` gives the format.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use firma_state::{JournalEntry, State, StateRecord};
use serde::{Deserialize, Serialize};

use crate::private_file::{create, sync_name};

pub(super) const VERSION: &str = "1";

/// The file grows by at least this much at a time.
const GROWTH: u64 = 256 << 10;

/// One line, without its checksum.
#[derive(Clone, Copy)]
pub(super) enum Line<'a> {
    Version(&'a str),
    /// What follows builds on the state file with this hash, changed by a [`Bridge`] if not empty.
    Base {
        hash: &'a str,
        bridge: &'a str,
    },
    /// A [`JournalEntry`].
    Entry(&'a str),
}

/// How the state that an apply starts from differs from the stored one, through moves, imports and
/// the refresh. It is one line, since half of a move would leave one object at two addresses.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Bridge {
    pub lineage: String,
    pub entries: Vec<JournalEntry>,
    pub record: StateRecord,
}

impl Bridge {
    pub fn apply_to(self, state: &mut State) {
        self.entries.into_iter().for_each(|entry| state.apply_entry(entry));
        (state.lineage, state.record) = (self.lineage, self.record);
    }
}

impl<'a> Line<'a> {
    /// `None` if the line is torn or damaged.
    fn parse(bytes: &'a [u8]) -> Option<Self> {
        let (checksum, content) = str::from_utf8(bytes).ok()?.split_once(' ')?;
        if u32::from_str_radix(checksum, 16).ok()? != crc32fast::hash(content.as_bytes()) {
            return None;
        }
        match content.split_once(' ')? {
            ("firma-journal", version) => Some(Self::Version(version)),
            ("base", rest) => {
                rest.split_once(' ').map(|(hash, bridge)| Self::Base { hash, bridge })
            }
            ("entry", entry) => Some(Self::Entry(entry)),
            _ => None,
        }
    }

    /// With a line break on both sides, so that nothing torn before it can spoil it.
    pub fn encode(self) -> String {
        let parts = match self {
            Self::Version(version) => ["firma-journal ", version, "", ""],
            Self::Base { hash, bridge } => ["base ", hash, " ", bridge],
            Self::Entry(entry) => ["entry ", entry, "", ""],
        };
        // In JSON a raw line break is white space.
        let pieces = || parts.iter().flat_map(|part| part.split_inclusive('\n'));
        let pieces =
            || pieces().flat_map(|it| it.strip_suffix('\n').map_or([it, ""], |it| [it, " "]));
        let mut checksum = crc32fast::Hasher::new();
        pieces().for_each(|piece| checksum.update(piece.as_bytes()));
        let mut line = format!("\n{:08x} ", checksum.finalize());
        line.reserve(parts.iter().map(|part| part.len()).sum::<usize>() + 1);
        line.extend(pieces().chain(["\n"]));
        line
    }
}

/// The lines of a journal that matter to one state file.
#[derive(Default)]
pub(super) struct Scan<'a> {
    pub version: Option<&'a str>,
    /// Whether some base, matching or not, stands before the first entry.
    pub has_first_base: bool,
    /// From the last base that matches.
    pub bridge: Option<&'a str>,
    /// Those after that base, or all.
    pub entries: Vec<&'a str>,
    /// Spoiled lines among them. One at the very end was never acknowledged, and does not count.
    pub damaged: usize,
}

impl<'a> Scan<'a> {
    pub fn of(journal: &'a [u8], base: &str) -> Self {
        let mut scan = Self::default();
        let mut spoiled = 0;
        for line in journal.split(|byte| *byte == b'\n').filter(|line| !line.is_empty()) {
            match Line::parse(line) {
                Some(Line::Version(version)) => scan.version = Some(version),
                Some(Line::Base { hash, bridge }) if hash == base => {
                    scan = Self { version: scan.version, bridge: Some(bridge), ..Self::default() };
                    spoiled = 0;
                }
                Some(Line::Base { .. }) => scan.has_first_base |= scan.entries.is_empty(),
                Some(Line::Entry(entry)) => {
                    scan.entries.push(entry);
                    scan.damaged += std::mem::take(&mut spoiled);
                }
                None => spoiled += 1,
            }
        }
        scan
    }
}

/// A journal that is being written.
pub(super) struct JournalFile {
    file: File,
    /// Where the next line goes.
    end: u64,
    /// How far the disk is known to have room.
    capacity: u64,
    /// The file's path, until its name is durable.
    unsynced_name: Option<PathBuf>,
}

impl JournalFile {
    pub fn create(path: &Path, base: Line) -> io::Result<Self> {
        let mut journal =
            Self { file: create(path)?, end: 0, capacity: 0, unsynced_name: Some(path.to_owned()) };
        journal.append(&(Line::Version(VERSION).encode() + &base.encode()))?;
        Ok(journal)
    }

    /// Opens the journal that an interrupted apply left.
    pub fn reopen(path: &Path) -> io::Result<Self> {
        let file = File::options().write(true).open(path)?;
        let end = file.metadata()?.len();
        Ok(Self { file, end, capacity: end, unsynced_name: None })
    }

    pub fn append(&mut self, line: &str) -> io::Result<()> {
        self.file.write_all_at(line.as_bytes(), self.end)?;
        self.end += line.len() as u64;
        self.capacity = self.capacity.max(self.end);
        Ok(())
    }

    /// Makes sure that so many more bytes fit, however full the disk gets.
    pub fn reserve(&mut self, bytes: usize) -> io::Result<()> {
        let needed = self.end + bytes as u64;
        let Some(missing @ 1..) = needed.checked_sub(self.capacity) else { return Ok(()) };
        let zeros = vec![0; usize::try_from(missing + GROWTH).map_err(io::Error::other)?];
        let grown = self.file.write_all_at(&zeros, self.capacity);
        self.capacity = self.file.metadata()?.len();
        if self.capacity >= needed { Ok(()) } else { grown }
    }

    /// Gives the room that was not used back to the disk.
    pub fn release(&mut self) -> io::Result<()> {
        self.capacity = self.end;
        self.file.set_len(self.end)
    }

    pub fn sync(&mut self) -> io::Result<()> {
        self.file.sync_data()?;
        self.unsynced_name.take().map_or(Ok(()), |path| sync_name(&path))
    }
}
