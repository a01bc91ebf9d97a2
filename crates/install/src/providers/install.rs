//! What `init` does about providers: select a version, put its package in place, and record both.

use std::path::{Path, PathBuf};

use firma_model::{Constraints, ProviderSource};
use firma_syntax::{Diagnostic, Diagnostics};

use super::cache::Cache;
use super::hashes::Hasher;
use super::installed::verify;
use super::link::{install_files, make_executable};
use super::lock_file::{LockFile, LockedProvider};
use super::origin::Origin;
use super::package::{Checksums, Location, Package, failure};
use super::select::{Selector, pinned_version};
use super::{Requirements, executable, installed_dir, platform};
use crate::parallel::in_parallel;
use crate::{CliConfig, Folder, Progress};

/// The flags of `init` that bear on providers.
#[derive(Clone, Debug, Default)]
pub struct InstallOptions {
    /// Select the newest allowed versions, whatever the lock file says.
    pub upgrade: bool,
    pub lock_readonly: bool,
    /// Mirrors that take the place of all other methods.
    pub plugin_dirs: Vec<PathBuf>,
}

/// Installs each required provider. The lock file is written only if all succeed and a selection
/// has changed.
pub fn install_providers(
    folder: &Folder,
    config: &CliConfig,
    requirements: &Requirements,
    options: &InstallOptions,
    progress: &dyn Fn(Progress),
) -> Diagnostics {
    let before = match LockFile::read(&folder.root) {
        Ok(lock) => lock,
        Err(problems) => return problems,
    };
    let needed = || requirements.iter().filter(|(source, _)| !source.is_builtin());
    // A provider under development may have no release to select.
    let is_wanted = |source: &ProviderSource| !config.dev_overrides.contains_key(source);
    if options.lock_readonly {
        let added = needed()
            .map(|(source, _)| source)
            .filter(|it| is_wanted(it) && before.get(it).is_none());
        let dropped = before
            .providers
            .iter()
            .map(|it| &it.source)
            .filter(|it| !requirements.contains_key(it));
        let changed: Vec<_> = added.chain(dropped).map(ProviderSource::to_short_string).collect();
        if !changed.is_empty() {
            let detail = format!(
                "The lock file is read-only, but would have to change for {}. Run \"firma init\" \
                 without -lockfile=readonly.",
                changed.join(", ")
            );
            return Diagnostic::error("Provider dependency changes detected", detail).into();
        }
    }

    let hasher = Hasher::new(folder.cache_dir.as_deref());
    let mirrors = options.plugin_dirs.iter().cloned().map(Origin::Filesystem).collect();
    let (selector, cache) =
        (Selector::new(folder, config, mirrors), Cache::shared(folder, config, &hasher));
    let installer = Installer { folder, config, options, selector, cache, hasher: &hasher };
    let needed: Vec<_> = needed().collect();
    let outcomes = in_parallel(&needed, progress, |(source, constraints), progress| {
        let mut problems = Diagnostics::default();
        let outcome =
            installer.install(source, constraints, before.get(source), progress, &mut problems);
        (outcome, problems)
    });

    let (mut after, mut problems) = (before.clone(), Diagnostics::default());
    after.providers.retain(|it| requirements.contains_key(&it.source));
    for ((source, _), (outcome, warnings)) in needed.into_iter().zip(outcomes) {
        problems.extend(warnings);
        match outcome {
            Ok((entry, step)) => {
                after.set(entry);
                progress(step);
            }
            Err(problem) => problems.extend(is_wanted(source).then_some(problem)),
        }
    }
    if problems.has_errors() || after.selects_the_same_as(&before) {
        return problems;
    }
    if options.lock_readonly {
        let detail = "It lacks some checksums, which other commands or platforms may need. Run \
                      \"firma init\" without -lockfile=readonly to add them.";
        problems.push(Diagnostic::warning("Provider lock file not updated", detail));
    } else {
        problems.collect_result(after.write(&folder.root, progress));
    }
    problems
}

struct Installer<'a> {
    folder: &'a Folder,
    config: &'a CliConfig,
    options: &'a InstallOptions,
    selector: Selector<'a>,
    cache: Option<Cache<'a>>,
    hasher: &'a Hasher,
}

impl Installer<'_> {
    /// The provider's entry for the lock file, and how it came to be installed.
    fn install(
        &self,
        source: &ProviderSource,
        constraints: &Constraints,
        locked: Option<&LockedProvider>,
        progress: &dyn Fn(Progress),
        warnings: &mut Diagnostics,
    ) -> Result<(LockedProvider, Progress), Diagnostic> {
        let (source, platform) = (locked.map_or(source, |entry| &entry.source), platform());
        let pinned = pinned_version(locked.filter(|_| !self.options.upgrade), constraints)?;
        let mut select = || self.selector.select(source, constraints, pinned, &platform, warnings);
        // Nobody is asked about a pinned version that is on this machine already.
        let (version, selection) = match pinned {
            Some(version) => (version.clone(), None),
            None => select().map(|selection| (selection.version.clone(), Some(selection)))?,
        };
        let mut entry = LockedProvider::new(source, &version, constraints, locked);
        let destination = installed_dir(self.folder, source, &version);
        // What lies around is only trusted on the word of a checksum.
        if entry.has_checksums()
            && let Ok((_, h1)) = verify(self.hasher, &entry, &destination)
        {
            entry.hashes.insert(h1);
            // A symbolic link, as OpenTofu and earlier releases create, works on this machine only.
            if let Err(cause) = self.install_package(source, &destination, &destination) {
                let summary = format!("{} was left as it is installed", source.to_short_string());
                warnings.push(Diagnostic::warning(summary, cause));
            }
            return Ok((entry, Progress::ProviderReused { source: source.clone(), version }));
        }

        let is_trusted = entry.has_checksums() || self.config.trusts_plugin_cache();
        let cache =
            self.cache.as_ref().filter(|_| is_trusted && self.options.plugin_dirs.is_empty());
        let cached = cache
            .and_then(|cache| cache.find(&entry, &entry.hashes, |sums| entry.check(sums).is_ok()));
        let (dir, trust) = match cached {
            Some((dir, sums)) => {
                entry.hashes.insert(sums.h1);
                (dir, "from the shared cache".to_owned())
            }
            None => {
                let package = selection.map_or_else(select, Ok)?.package()?;
                let obtained = self.obtain(&package, &entry, progress, warnings);
                let (dir, sums) = obtained.map_err(|cause| package.failure(&entry, &cause))?;
                entry.hashes.extend(package.authority.vouches_for(sums));
                (dir, package.authority.to_string())
            }
        };
        self.install_package(source, &dir, &destination)
            .map_err(|cause| failure(source, &version, &cause))?;
        Ok((entry, Progress::ProviderInstalled { source: source.clone(), version, trust }))
    }

    /// An error is a sentence about the package.
    fn install_package(
        &self,
        source: &ProviderSource,
        dir: &Path,
        destination: &Path,
    ) -> Result<(), String> {
        install_files(self.hasher, dir, destination)
            .map_err(|error| unplaced(destination, &error))?;
        // If this fails, the provider's start reports it.
        drop(make_executable(&executable(destination, source)?));
        Ok(())
    }

    /// A directory with the package's files, which have passed every check. An archive is unpacked in
    /// the data directory, so that a cache that is full or read-only only misses its copy.
    fn obtain(
        &self,
        package: &Package,
        entry: &LockedProvider,
        progress: &dyn Fn(Progress),
        warnings: &mut Diagnostics,
    ) -> Result<(PathBuf, Checksums), String> {
        let expected = match &package.location {
            Location::Folder(dir) => {
                let sums = Checksums::of_folder(self.hasher, dir, &entry.source, None)?;
                return entry.check(&sums).map(|()| (dir.clone(), sums));
            }
            Location::Archive(file) => [self.hasher.archive(file)?].into(),
            Location::Remote { .. } => package.authority.expected(),
        };
        let is_it = |sums: &Checksums| sums.is_listed_in(&expected) && sums.agrees_with(&expected);
        let find = || {
            let found = self.cache.as_ref()?.find(entry, &expected, is_it);
            found.map(|(dir, sums)| entry.check(&sums).map(|()| (dir, sums)))
        };
        if let Some(found) = find() {
            return found;
        }
        let name = format!("{} v{}", entry.source.to_short_string(), entry.version);
        let report_wait = || progress(Progress::Waiting { name: name.clone() });
        let cache_claim = self.cache.as_ref().map(|cache| cache.claim(entry, report_wait));
        if let Some(found) = find() {
            return found;
        }
        let data_dir = Cache::in_data_dir(self.folder, self.hasher);
        let claim = data_dir.claim(entry, report_wait)?;
        let opened = package.open(self.hasher, &entry.source, claim.scratch(), &name, progress)?;
        entry.check(&opened.sums)?;
        let Checksums { h1, zh } = &opened.sums;
        let installed = claim.add_package(&opened.dir, h1)?;
        zh.iter().for_each(|zh| self.hasher.remember_unpacked(zh, h1));
        let dir = match cache_claim.map(|claim| claim?.add_package(&installed, h1)) {
            Some(Ok(cached)) => cached,
            Some(Err(cause)) if self.config.plugin_cache_dir.is_some() => {
                let summary = format!("{name} was not added to the plugin cache");
                warnings.push(Diagnostic::warning(summary, cause));
                installed
            }
            _ => installed,
        };
        Ok((dir, opened.sums))
    }
}

pub(super) fn unplaced(destination: &Path, error: &dyn std::fmt::Display) -> String {
    format!("It cannot be put in {}: {error}.", destination.display())
}
