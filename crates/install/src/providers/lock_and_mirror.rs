//! `providers lock` and `providers mirror`, which handle the packages of any platform and install
//! none. They exist to fetch from the source, so they pass over the configured mirrors.

use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};

use firma_model::{Constraints, ProviderSource};
use firma_syntax::{Diagnostic, Diagnostics};
use serde_json::{Value as Json, json};

use super::hashes::Hasher;
use super::install::unplaced;
use super::origin::Origin;
use super::package::{Opened, Package};
use super::select::{Selector, pinned_version};
use super::{LockFile, LockedProvider, Requirements, parse_mirror_url, platform};
use crate::files::{staging_for, write_whole};
use crate::parallel::in_parallel;
use crate::{CliConfig, Folder, Progress};

const REGISTRY: Origin = Origin::Registry { retries: None };

/// Where `providers lock` takes packages from, if not from their registries.
pub enum Mirror {
    Filesystem(PathBuf),
    /// By its URL.
    Network(String),
}

/// Adds the checksums of each platform's packages to the lock file. No platform means this one.
pub fn lock_providers(
    folder: &Folder,
    config: &CliConfig,
    requirements: &Requirements,
    platforms: &[String],
    mirror: Option<Mirror>,
    progress: &dyn Fn(Progress),
) -> Diagnostics {
    let origin = match mirror {
        None => REGISTRY,
        Some(Mirror::Filesystem(dir)) => Origin::Filesystem(dir),
        Some(Mirror::Network(url)) => match parse_mirror_url(&url) {
            Ok(url) => Origin::NetworkMirror { url, retries: None },
            Err(why) => return Diagnostic::error("Invalid -net-mirror", why).into(),
        },
    };
    let record = |entry: &mut LockedProvider, _: &str, package: &Package, opened: Opened| {
        entry.hashes.extend(package.authority.vouches_for(opened.sums));
        Ok(())
    };
    let mut problems = Diagnostics::default();
    let tour = Tour::new(folder, config, origin, platforms, &record);
    let Some(tour) = problems.collect_result(tour) else { return problems };
    let mut after = tour.lock.clone();
    tour.visit(requirements, progress, &mut problems)
        .into_iter()
        .for_each(|entry| after.set(entry));
    if !problems.has_errors() && !after.selects_the_same_as(&tour.lock) {
        problems.collect_result(after.write(&folder.root, progress));
    }
    problems
}

/// Fills `target` with a packed mirror, and with the index files that let a web server offer it as
/// a network mirror.
pub fn mirror_providers(
    folder: &Folder,
    config: &CliConfig,
    requirements: &Requirements,
    platforms: &[String],
    target: &Path,
    progress: &dyn Fn(Progress),
) -> Diagnostics {
    let copy = |entry: &mut LockedProvider, platform: &str, _: &Package, opened: Opened| {
        let dir = folder.root.join(target).join(entry.source.to_string());
        add_to_mirror(&dir, entry, platform, &opened).map_err(|error| unplaced(&dir, &error))
    };
    let mut problems = Diagnostics::default();
    if let Some(tour) =
        problems.collect_result(Tour::new(folder, config, REGISTRY, platforms, &copy))
    {
        tour.visit(requirements, progress, &mut problems);
    }
    problems
}

/// Gets a provider's entry, a platform and its verified package. An error is a sentence about that.
type Visitor<'a> =
    &'a (dyn Fn(&mut LockedProvider, &str, &Package, Opened) -> Result<(), String> + Sync);

/// Goes through the packages of one version of each provider.
struct Tour<'a> {
    lock: LockFile,
    selector: Selector<'a>,
    platforms: Vec<String>,
    visitor: Visitor<'a>,
}

impl<'a> Tour<'a> {
    fn new(
        folder: &'a Folder,
        config: &'a CliConfig,
        origin: Origin,
        platforms: &[String],
        visitor: Visitor<'a>,
    ) -> Result<Self, Diagnostics> {
        let is_word =
            |part: &str| !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric());
        let is_valid =
            |name: &str| name.split_once('_').is_some_and(|(os, cpu)| is_word(os) && is_word(cpu));
        if let Some(odd) = platforms.iter().find(|it| !is_valid(it)) {
            let detail = format!("{odd:?} is not of the form linux_amd64.");
            return Err(Diagnostic::error("Invalid platform", detail).into());
        }
        Ok(Self {
            lock: LockFile::read(&folder.root)?,
            selector: Selector::new(folder, config, vec![origin]),
            platforms: if platforms.is_empty() { vec![platform()] } else { platforms.to_vec() },
            visitor,
        })
    }

    /// The entries as the visitor left them.
    fn visit(
        &self,
        requirements: &Requirements,
        progress: &dyn Fn(Progress),
        problems: &mut Diagnostics,
    ) -> Vec<LockedProvider> {
        let needed: Vec<_> =
            requirements.iter().filter(|(source, _)| !source.is_builtin()).collect();
        let outcomes = in_parallel(&needed, progress, |(source, constraints), progress| {
            let mut found = Diagnostics::default();
            let entry = self.visit_provider(source, constraints, progress, &mut found);
            (found.collect_result(entry).flatten(), found)
        });
        let (entries, found): (Vec<_>, Vec<_>) = outcomes.into_iter().unzip();
        problems.extend(found.into_iter().flatten());
        entries.into_iter().flatten().collect()
    }

    /// The first platform decides the version for all.
    fn visit_provider(
        &self,
        source: &ProviderSource,
        constraints: &Constraints,
        progress: &dyn Fn(Progress),
        warnings: &mut Diagnostics,
    ) -> Result<Option<LockedProvider>, Diagnostic> {
        let mut locked = self.lock.get(source).cloned();
        let source = locked.as_ref().map_or(source, |entry| &entry.source).clone();
        for platform in &self.platforms {
            let pinned = pinned_version(locked.as_ref(), constraints)?;
            let selection =
                self.selector.select(&source, constraints, pinned, platform, warnings)?;
            let (package, version) = (selection.package()?, selection.version);
            let mut entry = LockedProvider::new(&source, &version, constraints, locked.as_ref());
            let name = format!("{} v{version} for {platform}", source.to_short_string());
            let scratch =
                tempfile::tempdir().map_err(|error| unplaced(&std::env::temp_dir(), &error));
            let visited = scratch.and_then(|scratch| {
                let opened =
                    package.open(&Hasher::new(None), &source, scratch.path(), &name, progress)?;
                (self.visitor)(&mut entry, platform, &package, opened)
            });
            visited.map_err(|cause| package.failure(&entry, &cause))?;
            let (source, platform, trust) =
                (source.clone(), platform.clone(), package.authority.to_string());
            progress(Progress::ProviderFetched { source, version, platform, trust });
            locked = Some(entry);
        }
        Ok(locked)
    }
}

fn add_to_mirror(
    dir: &Path,
    entry: &LockedProvider,
    platform: &str,
    opened: &Opened,
) -> Result<(), Box<dyn Error>> {
    let version = entry.version.to_string();
    let name = format!("terraform-provider-{}_{version}_{platform}.zip", entry.source.name);
    let staging = staging_for(&dir.join(&name))?;
    let staged = staging.path().join(&name);
    fs::copy(opened.archive.as_ref().ok_or("it is not an archive")?, &staged)?;
    fs::rename(staged, dir.join(&name))?;
    let archive = json!({"hashes": [opened.sums.h1], "url": name});
    add_to_index(&dir.join(format!("{version}.json")), "archives", platform, archive)?;
    add_to_index(&dir.join("index.json"), "versions", &version, json!({}))
}

/// Sets one key of the file's only object, and keeps the others.
fn add_to_index(path: &Path, object: &str, key: &str, value: Json) -> Result<(), Box<dyn Error>> {
    let earlier: Json =
        serde_json::from_slice(&fs::read(path).unwrap_or_default()).unwrap_or_default();
    let mut entries = earlier.get(object).and_then(Json::as_object).cloned().unwrap_or_default();
    entries.insert(key.to_owned(), value);
    Ok(write_whole(path, &serde_json::to_vec_pretty(&json!({ object: entries }))?)?)
}
