//! Measures and prunes firma's cache directory.

use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use walkdir::WalkDir;

use crate::providers::{HASHES_DIRECTORY, PACKAGES_DIRECTORY, RECEIPT_PREFIX};

/// A package is at `HOST/NAMESPACE/NAME/VERSION/PLATFORM-DIGEST`.
const PACKAGE_DEPTH: usize = 5;

/// What a part of the cache contains.
#[derive(Clone, Debug, PartialEq)]
pub enum CacheContent {
    /// An unpacked provider, by its source, its version and its platform.
    Provider(String),
    Schemas,
    Checksums,
}

/// A part of the cache that is pruned as a whole.
#[derive(Debug)]
pub struct CacheItem {
    pub content: CacheContent,
    pub byte_count: u64,
    /// Whether a data directory has hard links to its files, so that deleting it frees no space.
    pub is_linked: bool,
    paths: Vec<PathBuf>,
}

impl CacheItem {
    fn measure(content: CacheContent, paths: Vec<PathBuf>) -> Self {
        let entries = paths.iter().flat_map(WalkDir::new).flatten();
        let files = entries
            .filter_map(|entry| entry.path().symlink_metadata().ok())
            .filter(fs::Metadata::is_file);
        let (mut byte_count, mut is_linked) = (0, false);
        for file in files {
            byte_count += file.len();
            is_linked |= file.nlink() > 1;
        }
        Self { content, byte_count, is_linked, paths }
    }

    /// Deletes its files, and the directories below `cache_dir` that this leaves empty. It takes no
    /// lock, so that it works on a full disk: each use of a package verifies it.
    pub fn delete(&self, cache_dir: &Path) -> io::Result<()> {
        for path in &self.paths {
            match if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) } {
                Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
                _ => {}
            }
            let parents = path.ancestors().skip(1).take_while(|parent| *parent != cache_dir);
            drop(parents.map(fs::remove_dir).find(Result::is_err));
        }
        Ok(())
    }
}

impl fmt::Display for CacheContent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Provider(name) => name,
            Self::Schemas => "provider schemas",
            Self::Checksums => "file checksums",
        })
    }
}

/// All that can be deleted from the cache. The records of what each archive unpacks to are not
/// among it, since a read-only lock file can depend on them.
pub fn list_cache_items(cache_dir: &Path) -> io::Result<Vec<CacheItem>> {
    let packages_dir = cache_dir.join(PACKAGES_DIRECTORY);
    let mut items = Vec::new();
    for path in list_paths(&packages_dir, PACKAGE_DEPTH, |entry| entry.file_type().is_dir())? {
        let name = path.strip_prefix(&packages_dir).unwrap_or(&path).display().to_string();
        items.push(CacheItem::measure(CacheContent::Provider(name), vec![path]));
    }
    let has_prefix =
        |entry: &walkdir::DirEntry, prefix| entry.file_name().to_string_lossy().starts_with(prefix);
    let schemas = list_paths(cache_dir, 1, |entry| has_prefix(entry, "schemas-v"))?;
    let checksums = list_paths(&cache_dir.join(HASHES_DIRECTORY), 1, |entry| {
        !has_prefix(entry, RECEIPT_PREFIX)
    })?;
    for (content, paths) in [(CacheContent::Schemas, schemas), (CacheContent::Checksums, checksums)]
    {
        items.extend((!paths.is_empty()).then(|| CacheItem::measure(content, paths)));
    }
    Ok(items)
}

/// The matching paths exactly `depth` levels below `directory`, which need not exist.
fn list_paths(
    directory: &Path,
    depth: usize,
    matches: impl Fn(&walkdir::DirEntry) -> bool,
) -> io::Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in WalkDir::new(directory).min_depth(depth).max_depth(depth).sort_by_file_name() {
        match entry {
            Ok(entry) => paths.extend(matches(&entry).then(|| entry.into_path())),
            Err(error) if error.io_error().map(io::Error::kind) == Some(ErrorKind::NotFound) => {}
            Err(error) => return Err(error.into()),
        }
    }
    Ok(paths)
}
