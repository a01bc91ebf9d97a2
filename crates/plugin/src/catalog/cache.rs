//! Providers' declarations on disk, with the least recently used evicted first.
//!
//! An entry is a CRC-32 of its key and content, and then the `Declarations` message. A change to
//! that layout, or to the fields that firma keeps, needs a new directory name.

use std::cmp::Reverse;
use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use prost::Message;
use prost::bytes::Bytes;

use super::cache_key::compute_key;
use crate::wire::Declarations;

const DIRECTORY_NAME: &str = "schemas-v2";
const MAX_TOTAL_BYTES: u64 = 256 << 20;
const MAX_ENTRY_COUNT: usize = 1024;

pub(crate) struct CacheEntry {
    directory: PathBuf,
    key: String,
}

impl CacheEntry {
    /// The entry for a binary in the current environment. `None` if no key can be computed.
    pub(crate) fn new(cache_dir: &Path, binary_sha256: &str) -> Option<Self> {
        Some(Self { directory: cache_dir.join(DIRECTORY_NAME), key: compute_key(binary_sha256)? })
    }

    /// `None` if the entry is missing or damaged in any way.
    pub(crate) fn read(&self) -> Option<Declarations> {
        let path = self.directory.join(&self.key);
        let bytes = Bytes::from(fs::read(&path).ok()?);
        let (checksum, content) = bytes.split_first_chunk()?;
        if *checksum != self.checksum(content) {
            return None;
        }
        // The mtime orders evictions. A read-only cache has none.
        drop(File::open(path).and_then(|file| file.set_modified(SystemTime::now())));
        Declarations::decode(bytes.slice_ref(content)).ok()
    }

    /// A cache that cannot be written only costs time, so that is no error.
    pub(crate) fn write(&self, declared: &Declarations) {
        drop(self.try_write(&declared.encode_to_vec()));
        drop(evict_entries(&self.directory, MAX_ENTRY_COUNT, MAX_TOTAL_BYTES));
    }

    /// Nothing is synced: the checksum catches an entry that a power cut tore.
    fn try_write(&self, content: &[u8]) -> io::Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.directory)?;
        let mut file = tempfile::NamedTempFile::new_in(&self.directory)?;
        file.write_all(&self.checksum(content))?;
        file.write_all(content)?;
        file.persist(self.directory.join(&self.key))?;
        Ok(())
    }

    fn checksum(&self, content: &[u8]) -> [u8; 4] {
        let mut hasher = crc32fast::Hasher::new();
        hasher.update(self.key.as_bytes());
        hasher.update(content);
        hasher.finalize().to_le_bytes()
    }
}

/// Deletes the files with the oldest mtimes until the rest is within both limits.
fn evict_entries(directory: &Path, max_count: usize, max_bytes: u64) -> io::Result<()> {
    // Another process may evict an entry at any moment.
    let read_metadata = |entry: fs::DirEntry| {
        let metadata = entry.metadata().ok()?;
        Some((Reverse(metadata.modified().ok()?), metadata.len(), entry.path()))
    };
    let mut entries: Vec<_> =
        fs::read_dir(directory)?.flatten().filter_map(read_metadata).collect();
    entries.sort_unstable();
    let mut total_bytes = 0;
    for (index, (_, byte_count, path)) in entries.into_iter().enumerate() {
        total_bytes += byte_count;
        if index >= max_count || total_bytes > max_bytes {
            drop(fs::remove_file(path));
        }
    }
    Ok(())
}

#[test]
fn the_least_recently_used_entries_are_evicted() {
    let directory = tempfile::tempdir().unwrap();
    let entries = ["a", "b", "c"]
        .map(|key| CacheEntry { directory: directory.path().into(), key: key.into() });
    for (seconds, entry) in (1..).zip(&entries) {
        entry.write(&Declarations::default());
        let mtime = SystemTime::UNIX_EPOCH + std::time::Duration::from_secs(seconds);
        File::open(directory.path().join(&entry.key)).unwrap().set_modified(mtime).unwrap();
    }
    let list_present =
        || entries.each_ref().map(|entry| directory.path().join(&entry.key).exists());
    assert!(entries[0].read().is_some());

    evict_entries(directory.path(), 2, u64::MAX).unwrap();
    assert_eq!(list_present(), [true, false, true]);
    let entry_bytes = directory.path().join("a").metadata().unwrap().len();
    evict_entries(directory.path(), 2, entry_bytes).unwrap();
    assert_eq!(list_present(), [true, false, false]);
}
