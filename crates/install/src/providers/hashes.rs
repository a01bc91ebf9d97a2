//! The checksums of packages, and the cache that spares a warm command from reading a provider at
//! all.
//!
//! A cache entry is named by a file's device and inode. It holds the file's SHA-256, and a seal
//! over that, the size, the mtime and the ctime. Any write changes the ctime, which no program can
//! set back. A second seal without the ctime stands in where a file has lost a hard link.
//! An entry named by an archive's `zh:` holds the `h1:` of its files.

use std::collections::BTreeSet;
use std::fs::{self, DirBuilder, File, Metadata};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use base64::Engine;
use sha2::{Digest, Sha256};

use crate::files::write_whole;

pub(crate) const HASHES_DIRECTORY: &str = "hashes-v1";
/// Starts the name of an entry for an archive.
pub(crate) const RECEIPT_PREFIX: &str = "zh-";
/// Reading a smaller file is as quick as reading its entry.
const MIN_CACHED_BYTES: u64 = 64 << 10;
/// Two writes within one tick of the kernel's clock get the same ctime.
const CLOCK_TICK: Duration = Duration::from_millis(20);
/// The tick of file systems that keep whole seconds.
const COARSE_TICK: Duration = Duration::from_secs(2);

pub(super) struct Hasher {
    /// `None` unless it is this user's alone: whoever can write there could vouch for any file.
    cache: Option<PathBuf>,
}

/// The checksums of an unpacked package.
pub(super) struct PackageHash {
    /// `h1:...`, as in the lock file.
    pub h1: String,
    files: Vec<(PathBuf, String)>,
}

impl PackageHash {
    /// The SHA-256 of the file of this name at the top of the package.
    pub(super) fn of_file(&self, path: &Path) -> Option<&str> {
        let (_, sha256) =
            self.files.iter().find(|(name, _)| Some(name.as_os_str()) == path.file_name())?;
        Some(sha256)
    }
}

/// Whether firma can compute a checksum of this kind.
pub(super) fn has_known_scheme(hash: &str) -> bool {
    hash.starts_with("h1:") || hash.starts_with("zh:")
}

impl Hasher {
    pub(super) fn new(cache_dir: Option<&Path>) -> Self {
        let is_private = |dir: &PathBuf| {
            let made = DirBuilder::new()
                .recursive(true)
                .mode(0o700)
                .create(dir)
                .and_then(|()| dir.symlink_metadata());
            made.is_ok_and(|it| {
                it.uid() == rustix::process::geteuid().as_raw() && it.mode() & 0o077 == 0
            })
        };
        Self { cache: cache_dir.map(|dir| dir.join(HASHES_DIRECTORY)).filter(is_private) }
    }

    /// `h1` is the SHA-256 of the files' listing as `sha256sum` prints it, in the order of their
    /// names' bytes.
    pub(super) fn package(&self, dir: &Path) -> io::Result<PackageHash> {
        let mut files = Vec::new();
        for entry in walkdir::WalkDir::new(dir).min_depth(1) {
            let entry = entry?;
            if !entry.file_type().is_dir() {
                let name = entry.path().strip_prefix(dir).map_err(io::Error::other)?;
                files.push((name.to_owned(), self.file(entry.path())?));
            }
        }
        files.sort_by(|(left, _), (right, _)| left.as_os_str().cmp(right.as_os_str()));
        let mut listing = Sha256::new();
        for (name, sha256) in &files {
            listing.update([sha256.as_bytes(), b"  ", name.as_os_str().as_bytes(), b"\n"].concat());
        }
        let h1 =
            format!("h1:{}", base64::engine::general_purpose::STANDARD.encode(listing.finalize()));
        Ok(PackageHash { h1, files })
    }

    /// The `zh:` checksum of an archive. An error is a sentence about it.
    pub(super) fn archive(&self, path: &Path) -> Result<String, String> {
        self.file(path)
            .map(|sha256| format!("zh:{sha256}"))
            .map_err(|error| format!("It cannot be read: {error}."))
    }

    /// Notes what an archive unpacks to, so that its `zh:` can vouch for the unpacked files.
    pub(super) fn remember_unpacked(&self, zh: &str, h1: &str) {
        drop(self.receipt(zh).map(|path| write_whole(&path, h1.as_bytes())));
    }

    /// The `zh:` among `hashes` whose archive this user has seen unpack to files with this `h1:`.
    pub(super) fn archive_of(&self, h1: &str, hashes: &BTreeSet<String>) -> Option<String> {
        let says_so = |path: PathBuf| fs::read(path).is_ok_and(|it| it == h1.as_bytes());
        hashes.iter().find(|zh| self.receipt(zh).is_some_and(says_so)).cloned()
    }

    fn receipt(&self, zh: &str) -> Option<PathBuf> {
        let sha256 =
            zh.strip_prefix("zh:").filter(|it| it.bytes().all(|b| b.is_ascii_hexdigit()))?;
        Some(self.cache.as_ref()?.join(format!("{RECEIPT_PREFIX}{sha256}")))
    }

    /// The SHA-256 of a file, in hex.
    pub(super) fn file(&self, path: &Path) -> io::Result<String> {
        if !path.is_file() {
            return Err(io::Error::other(format!("{} is not a regular file", path.display())));
        }
        let file = File::open(path)?;
        let before = file.metadata()?;
        let Some(entry) = self.entry_path(&before) else { return digest::<Sha256>(&file) };
        if let Some(digest) = read_entry(&entry, &before) {
            return Ok(digest);
        }
        let is_settled = settle(&before);
        let digest = digest::<Sha256>(&file)?;
        if is_settled && seal(&before, &digest) == seal(&file.metadata()?, &digest) {
            write_entry(&entry, &before, &digest);
        }
        Ok(digest)
    }

    /// A new link changes the file's ctime. An entry that was valid just before is sealed again, so
    /// that one `init` does not make every data directory with this file hash it again.
    pub(super) fn create_hard_link(&self, original: &Path, link: &Path) -> io::Result<()> {
        let before = original.metadata()?;
        let cached =
            self.entry_path(&before).and_then(|entry| Some((read_entry(&entry, &before)?, entry)));
        fs::hard_link(original, link)?;
        let identify = |file: &Metadata| (file.ino(), file.len(), file.modified().ok());
        if let (Some((digest, entry)), Ok(after)) = (cached, link.metadata())
            && identify(&before) == identify(&after)
        {
            write_entry(&entry, &after, &digest);
        }
        Ok(())
    }

    fn entry_path(&self, file: &Metadata) -> Option<PathBuf> {
        let cache = self.cache.as_ref().filter(|_| file.len() >= MIN_CACHED_BYTES)?;
        Some(cache.join(format!("{:x}-{:x}", file.dev(), file.ino())))
    }
}

/// The digest in an entry, if its seal matches `file`.
fn read_entry(entry: &Path, file: &Metadata) -> Option<String> {
    let text = fs::read_to_string(entry).ok()?;
    let mut fields = text.split(' ');
    let (digest, stored_seal) = (fields.next()?, fields.next()?);
    if stored_seal == seal(file, digest) {
        return Some(digest.to_owned());
    }
    // Deleting a data directory removes a link, which changes the ctime too. Only a file's owner can
    // restore its mtime after a write, and this user could also write the entry itself.
    let (link_count, stored_seal) = (fields.next()?.parse::<u64>().ok()?, fields.next()?);
    let is_owned = file.uid() == rustix::process::geteuid().as_raw();
    let was_unlinked =
        is_owned && file.nlink() < link_count && stored_seal == seal_without_ctime(file, digest);
    was_unlinked.then(|| {
        write_entry(entry, file, digest);
        digest.to_owned()
    })
}

/// A cache that cannot be written only costs time.
fn write_entry(entry: &Path, file: &Metadata, digest: &str) {
    let text = format!(
        "{digest} {} {} {}",
        seal(file, digest),
        file.nlink(),
        seal_without_ctime(file, digest)
    );
    drop(write_whole(entry, text.as_bytes()));
}

/// Whether any later write will show in the ctime. For a file that was only just written, that is
/// worth a short wait.
fn settle(file: &Metadata) -> bool {
    let since_epoch = Duration::new(
        file.ctime().try_into().unwrap_or(0),
        file.ctime_nsec().try_into().unwrap_or(0),
    );
    let now = SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    let Some(age) = now.checked_sub(since_epoch) else { return false };
    if file.ctime_nsec() == 0 {
        return age > COARSE_TICK;
    }
    std::thread::sleep(CLOCK_TICK.saturating_sub(age));
    true
}

fn seal(file: &Metadata, digest: &str) -> String {
    seal_without_ctime(file, &format!("{} {} {digest}", file.ctime(), file.ctime_nsec()))
}

fn seal_without_ctime(file: &Metadata, digest: &str) -> String {
    let fields = (file.dev(), file.ino(), file.len(), file.mtime(), file.mtime_nsec());
    hex::encode(Sha256::digest(format!("{fields:?} {digest}")))
}

/// The digest of a file, in hex.
pub(crate) fn digest<Algorithm: Digest>(mut file: &File) -> io::Result<String> {
    /// Some AMD processors copy seven times as slowly to just past the start of a page, which is
    /// where the allocator puts a large buffer.
    #[repr(align(4096))]
    struct Pages([u8; 64 << 10]);

    let (mut hasher, Pages(buffer)) = (Algorithm::new(), &mut Pages([0; _]));
    loop {
        match file.read(buffer) {
            Ok(0) => return Ok(hex::encode(hasher.finalize())),
            Ok(count) => hasher.update(&buffer[..count]),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    /// A hasher that has seen a large file, the file, its digest and its cache entry.
    fn warmed(dir: &Path) -> (Hasher, PathBuf, String, PathBuf) {
        let (hasher, path) = (Hasher::new(Some(dir)), dir.join("binary"));
        fs::write(&path, vec![1; 1 << 17]).unwrap();
        let digest = hasher.file(&path).unwrap();
        let entry =
            fs::read_dir(dir.join(HASHES_DIRECTORY)).unwrap().next().unwrap().unwrap().path();
        (hasher, path, digest, entry)
    }

    #[test]
    fn a_removed_link_keeps_the_entry_of_a_file_that_was_not_written() {
        for is_written in [false, true] {
            let directory = tempfile::tempdir().unwrap();
            let (hasher, path, _, entry) = warmed(directory.path());
            let link = directory.path().join("link");
            fs::hard_link(&path, &link).unwrap();
            let linked = path.metadata().unwrap();
            write_entry(&entry, &linked, "cached");
            settle(&linked);
            if is_written {
                fs::write(&link, vec![2; 1 << 17]).unwrap();
            }
            fs::remove_file(&link).unwrap();
            assert_eq!(hasher.file(&path).unwrap() == "cached", !is_written);
        }
    }

    #[test]
    fn a_sealed_entry_is_used_and_a_damaged_one_is_not() {
        let dir = tempfile::tempdir().unwrap();
        let (hasher, path, digest, entry) = warmed(dir.path());
        let sealed = seal(&path.metadata().unwrap(), "cached");
        fs::write(&entry, format!("cached {sealed}")).unwrap();
        assert_eq!(hasher.file(&path).unwrap(), "cached");
        fs::write(&entry, format!("cachet {sealed}")).unwrap();
        assert_eq!(hasher.file(&path).unwrap(), digest);
    }

    #[test]
    fn an_edit_shows_even_with_the_same_size_and_mtime() {
        let dir = tempfile::tempdir().unwrap();
        let (hasher, path, digest, _) = warmed(dir.path());
        let mtime = path.metadata().unwrap().modified().unwrap();
        fs::write(&path, vec![2; 1 << 17]).unwrap();
        File::options().write(true).open(&path).unwrap().set_modified(mtime).unwrap();
        assert_ne!(hasher.file(&path).unwrap(), digest);
    }

    #[test]
    fn a_hard_link_keeps_a_valid_entry_and_does_not_revive_a_stale_one() {
        let dir = tempfile::tempdir().unwrap();
        let (hasher, path, digest, entry) = warmed(dir.path());
        hasher.create_hard_link(&path, &dir.path().join("first")).unwrap();
        assert_eq!(read_entry(&entry, &path.metadata().unwrap()), Some(digest.clone()));

        fs::write(&path, vec![2; 1 << 17]).unwrap();
        hasher.create_hard_link(&path, &dir.path().join("second")).unwrap();
        assert_ne!(hasher.file(&path).unwrap(), digest);
    }

    #[test]
    fn a_folder_that_others_can_write_is_not_trusted() {
        let dir = tempfile::tempdir().unwrap();
        assert!(Hasher::new(Some(dir.path())).cache.is_some());
        fs::set_permissions(dir.path().join(HASHES_DIRECTORY), fs::Permissions::from_mode(0o777))
            .unwrap();
        assert!(Hasher::new(Some(dir.path())).cache.is_none());
    }
}
