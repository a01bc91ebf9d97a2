//! Checks, before each use, that the installed providers are those that the lock file names.

use std::path::{Path, PathBuf};

use firma_model::{Constraints, ProviderSource, Version};
use firma_syntax::{Diagnostic, Diagnostics};

use super::hashes::Hasher;
use super::lock_file::{self, LockFile, LockedProvider};
use super::select::pinned_version;
use super::{Requirements, executable, installed_dir, spellings};
use crate::{CliConfig, Folder};

/// A provider that may be run.
#[derive(Clone, Debug)]
pub struct Installed {
    pub source: ProviderSource,
    /// A development override has none.
    pub version: Option<Version>,
    pub executable: PathBuf,
    /// Of the executable, in hex.
    pub sha256: String,
}

/// Finds each required provider, and verifies it against the lock file.
pub fn installed_providers(
    folder: &Folder,
    config: &CliConfig,
    requirements: &Requirements,
) -> Result<Vec<Installed>, Diagnostics> {
    if requirements.keys().all(ProviderSource::is_builtin) {
        return Ok(Vec::new());
    }
    let (lock, hasher) = (LockFile::read(&folder.root)?, Hasher::new(folder.cache_dir.as_deref()));
    let mut problems = Diagnostics::default();
    let found = requirements.iter().filter(|(source, _)| !source.is_builtin()).filter_map(
        |(source, constraints)| {
            problems.collect_result(match config.dev_overrides.get(source) {
                Some(dir) => overridden(&hasher, source, &folder.root.join(dir)),
                None => locked(folder, &hasher, &lock, source, constraints),
            })
        },
    );
    let found = found.collect();
    problems.into_result(found)
}

fn overridden(
    hasher: &Hasher,
    source: &ProviderSource,
    dir: &Path,
) -> Result<Installed, Diagnostic> {
    let found = executable(dir, source).and_then(|executable| {
        let sha256 =
            hasher.file(&executable).map_err(|error| format!("It cannot be read: {error}."))?;
        Ok(Installed { source: source.clone(), version: None, executable, sha256 })
    });
    found.map_err(|cause| {
        let detail = format!(
            "dev_overrides names the folder {} for {}. {cause}",
            dir.display(),
            source.to_short_string()
        );
        Diagnostic::error("Unusable development override", detail)
    })
}

fn locked(
    folder: &Folder,
    hasher: &Hasher,
    lock: &LockFile,
    source: &ProviderSource,
    constraints: &Constraints,
) -> Result<Installed, Diagnostic> {
    let name = source.to_short_string();
    let is_there =
        |entry: &&LockedProvider| installed_dir(folder, &entry.source, &entry.version).is_dir();
    let entry = spellings(source)
        .filter_map(|it| lock.get(&it))
        .find(is_there)
        .or_else(|| lock.get(source));
    let entry = entry.ok_or_else(|| {
        let detail = format!(
            "The provider {name} is needed, but no version of it is selected. Run \"firma init\"."
        );
        Diagnostic::error("Inconsistent dependency lock file", detail)
    })?;
    pinned_version(Some(entry), constraints)?;
    let version = &entry.version;
    let verified = verify(hasher, entry, &installed_dir(folder, &entry.source, version));
    verified.map(|(installed, _)| installed).map_err(|cause| {
        let detail =
            format!("The provider {name} {version} cannot be used. {cause} Run \"firma init\".");
        Diagnostic::error("Required plugins are not installed", detail)
    })
}

/// The provider, and the `h1:` of its files. An error is a sentence about it.
pub(super) fn verify(
    hasher: &Hasher,
    entry: &LockedProvider,
    dir: &Path,
) -> Result<(Installed, String), String> {
    if !dir.is_dir() {
        return Err("It is not installed in this folder.".into());
    }
    let hash = hasher
        .package(dir)
        .map_err(|error| format!("{} cannot be read: {error}.", dir.display()))?;
    // A read-only lock file from another platform has only a `zh:` for this package.
    if !entry.accepts(&hash.h1) && hasher.archive_of(&hash.h1, &entry.hashes).is_none() {
        return Err(format!(
            "The files in {} match none of the checksums in {}.",
            dir.display(),
            lock_file::NAME
        ));
    }
    let executable = executable(dir, &entry.source)?;
    let sha256 =
        hash.of_file(&executable).ok_or("It changed while it was being checked.")?.to_owned();
    let (source, version) = (entry.source.clone(), Some(entry.version.clone()));
    Ok((Installed { source, version, executable, sha256 }, hash.h1))
}
