//! The cache of unpacked providers that all of a user's data directories share. A data directory's
//! own `providers` has the same layout, and is locked in the same way.
//!
//! A package arrives by one rename, so readers need no lock. A writer holds one, so that many
//! processes make one download. Nothing here is trusted: each use checks the package's checksum.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::fs::{FlockOperation, fcntl_lock};
use rustix::io::Errno;
use sha2::{Digest, Sha256};

use super::hashes::Hasher;
use super::install::unplaced;
use super::link::link_files;
use super::package::Checksums;
use super::{LockedProvider, platform};
use crate::files::move_into_place;
use crate::{CliConfig, Folder};

pub(crate) const PACKAGES_DIRECTORY: &str = "providers-v1";
const BETWEEN_TRIES: Duration = Duration::from_millis(25);

pub(super) struct Cache<'a> {
    base: PathBuf,
    /// In firma's own cache a folder's name ends in a digest of its files. Two builds that claim
    /// one version then never replace each other.
    names_by_content: bool,
    hasher: &'a Hasher,
}

/// The sole right to add one package. When it ends, it leaves nothing but what was kept.
pub(super) struct Claim<'a> {
    cache: &'a Cache<'a>,
    dir: PathBuf,
    scratch: PathBuf,
    _lock: File,
}

impl<'a> Cache<'a> {
    /// The configured plugin cache, or else firma's own if the user has a cache directory.
    pub(super) fn shared(folder: &Folder, config: &CliConfig, hasher: &'a Hasher) -> Option<Self> {
        let (base, names_by_content) = match &config.plugin_cache_dir {
            Some(dir) => (folder.root.join(dir), false),
            None => (folder.cache_dir.as_ref()?.join(PACKAGES_DIRECTORY), true),
        };
        Some(Self { base, names_by_content, hasher })
    }

    /// The packages that are installed for one root module.
    pub(super) fn in_data_dir(folder: &Folder, hasher: &'a Hasher) -> Self {
        let base = folder.root.join(folder.in_data_dir("providers"));
        Self { base, names_by_content: false, hasher }
    }

    /// A cached package that `is_wanted`. Its `zh:` is known if it is one of `hashes`.
    pub(super) fn find(
        &self,
        entry: &LockedProvider,
        hashes: &BTreeSet<String>,
        is_wanted: impl Fn(&Checksums) -> bool,
    ) -> Option<(PathBuf, Checksums)> {
        let platform = platform();
        fs::read_dir(self.version_dir(entry)).ok()?.flatten().find_map(|candidate| {
            if candidate.file_name().to_str()?.split('-').next()? != platform {
                return None;
            }
            let mut sums =
                Checksums::of_folder(self.hasher, &candidate.path(), &entry.source, None).ok()?;
            sums.zh = self.hasher.archive_of(&sums.h1, hashes);
            is_wanted(&sums).then(|| (candidate.path(), sums))
        })
    }

    /// Waits for any other process that is adding this package. An error is a sentence.
    pub(super) fn claim(
        &self,
        entry: &LockedProvider,
        on_wait: impl FnOnce(),
    ) -> Result<Claim<'_>, String> {
        let (dir, mut on_wait) = (self.version_dir(entry), Some(on_wait));
        let lock = loop {
            match try_lock(&dir).map_err(|error| unplaced(&dir, &error))? {
                Some(lock) => break lock,
                None => on_wait.take().into_iter().for_each(|tell| tell()),
            }
            std::thread::sleep(BETWEEN_TRIES);
        };
        let scratch = dir.join(format!(".{}.partial", platform()));
        let claim = Claim { cache: self, dir, scratch, _lock: lock };
        // A process that was killed may have left one.
        drop(fs::remove_dir_all(&claim.scratch));
        fs::create_dir(&claim.scratch).map_err(|error| unplaced(&claim.dir, &error))?;
        Ok(claim)
    }

    fn version_dir(&self, entry: &LockedProvider) -> PathBuf {
        self.base.join(entry.source.to_string()).join(entry.version.to_string())
    }
}

/// The file that OpenTofu locks too, in a plugin cache that both use.
fn lock_path(dir: &Path) -> PathBuf {
    dir.join(format!("{}.lock", platform()))
}

/// It does not block, because the kernel sees deadlocks that are none when threads of two processes
/// wait for each other's different locks.
fn try_lock(dir: &Path) -> io::Result<Option<File>> {
    let path = lock_path(dir);
    let open = || File::options().append(true).create(true).open(&path);
    let file = match fs::create_dir_all(dir).and_then(|()| open()) {
        // A holder that failed has just removed the empty folders.
        Err(error) if error.kind() == ErrorKind::NotFound && !path.is_symlink() => {
            fs::create_dir_all(dir).and_then(|()| open())?
        }
        opened => opened?,
    };
    match fcntl_lock(&file, FlockOperation::NonBlockingLockExclusive) {
        Err(Errno::AGAIN | Errno::ACCESS) => return Ok(None),
        locked => locked?,
    }
    // The last holder removed the file, and a lock on a removed file excludes nobody.
    Ok((file.metadata()?.nlink() > 0).then_some(file))
}

impl Claim<'_> {
    /// An empty folder on the cache's file system.
    pub(super) fn scratch(&self) -> &Path {
        &self.scratch
    }

    /// Adds the files of `source`, whose checksum is `h1`, and returns their new directory.
    pub(super) fn add_package(&self, source: &Path, h1: &str) -> Result<PathBuf, String> {
        let hasher = self.cache.hasher;
        let target = self.dir.join(match self.cache.names_by_content {
            true => format!("{}-{:.16}", platform(), hex::encode(Sha256::digest(h1))),
            false => platform(),
        });
        // Providers may be running from an equal copy.
        if !(target.is_dir() && hasher.package(&target).is_ok_and(|existing| existing.h1 == h1)) {
            let staged = self.scratch.join("staged");
            let linked = match source.starts_with(&self.scratch) {
                true => fs::rename(source, &staged),
                false => link_files(hasher, source, &staged),
            };
            let added = linked.and_then(|()| move_into_place(&staged, &target));
            added.map_err(|error| unplaced(&target, &error))?;
        }
        Ok(target)
    }
}

impl Drop for Claim<'_> {
    /// What cannot be removed does no harm, and the next claim tries again.
    fn drop(&mut self) {
        drop(fs::remove_dir_all(&self.scratch));
        drop(fs::remove_file(lock_path(&self.dir)));
        let below_base = self.dir.ancestors().take_while(|dir| *dir != self.cache.base);
        drop(below_base.map(fs::remove_dir).find(Result::is_err));
    }
}
