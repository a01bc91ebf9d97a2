//! Installs modules, and finds those that are installed.

mod fetch;
mod git;
mod http;
mod links;
mod manifest;
mod packed;
mod registry;
mod release;
mod s3;
mod source;

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use firma_config::{FoundModule, ModuleFinder, ModuleRequest};
use firma_model::{ModulePath, OPENTOFU_HOST, Version};
use firma_syntax::Diagnostic;

use crate::{CliConfig, Folder, LockFile, Progress, system};
use fetch::Fetcher;
pub use git::build_git_command;
use manifest::{Manifest, Record};
pub use release::resolve_release;
use source::{Package, Source, without_credentials};

/// The modules that an earlier `init` installed, be it firma's, OpenTofu's or Terraform's.
pub struct InstalledModules {
    root: PathBuf,
    /// A damaged manifest is only reported if a module is asked for.
    manifest: Result<Manifest, Diagnostic>,
}

impl InstalledModules {
    /// Reads the manifest.
    pub fn open(folder: &Folder) -> Self {
        Self { root: folder.root.clone(), manifest: manifest::read(folder) }
    }
}

impl ModuleFinder for InstalledModules {
    fn find(&self, request: &ModuleRequest) -> Result<FoundModule, Diagnostic> {
        let stale = |summary, what: &str| {
            let detail = format!("{} {what}. Run \"firma init\" to install it.", request.path);
            faulty(request, summary, detail)
        };
        let record = self.manifest.as_ref().map_err(Clone::clone)?.get(&key(request.path));
        let record = record.ok_or_else(|| stale("Module not installed", "is not installed yet"))?;
        let changed = || stale("Module source has changed", "was installed from another source");
        if let Some(dir) = request.local_dir {
            let is_same = record.source.starts_with('.')
                && local_source(&record.source) == local_source(request.source);
            let found = FoundModule { dir: links::resolved(&self.root, dir), version: None };
            return is_same.then_some(found).ok_or_else(changed);
        }
        let source = parse(request)?;
        if !Source::parse(&record.source).is_ok_and(|installed| installed.is_same_as(&source)) {
            return Err(changed());
        }
        let version: Option<Version> = record.version.parse().ok();
        if !request.versions.is_empty()
            && !version.as_ref().is_some_and(|it| request.versions.allows(it))
        {
            return Err(stale(
                "Module version requirements have changed",
                "is installed in a version that is not allowed",
            ));
        }
        if !self.root.join(&record.dir).is_dir() {
            return Err(stale(
                "Module not installed",
                "has gone from the folder where it was installed",
            ));
        }
        Ok(FoundModule { dir: record.dir.clone(), version })
    }
}

/// Installs each module as the loader asks for it: for `init` and `get`.
pub struct ModuleInstaller<'a> {
    folder: &'a Folder,
    upgrade: bool,
    progress: &'a dyn Fn(Progress),
    before: InstalledModules,
    records: RefCell<Manifest>,
    /// The calls that have a package of their own, parents first.
    packaged: RefCell<Vec<ModulePath>>,
    /// The registry for a source that names none: the one that the lock file's providers are from.
    default_host: String,
    fetcher: RefCell<Fetcher<'a>>,
}

impl<'a> ModuleInstaller<'a> {
    /// With `upgrade`, what is installed already is fetched again.
    pub fn new(
        folder: &'a Folder,
        config: &'a CliConfig,
        upgrade: bool,
        progress: &'a dyn Fn(Progress),
    ) -> Self {
        // A damaged lock file is reported when providers are installed.
        let lock = LockFile::read(&folder.root).unwrap_or_default();
        Self {
            folder,
            default_host: lock.default_host().unwrap_or(OPENTOFU_HOST).to_owned(),
            upgrade,
            progress,
            before: InstalledModules::open(folder),
            records: RefCell::default(),
            packaged: RefCell::default(),
            fetcher: RefCell::new(Fetcher::new(&folder.root, config)),
        }
    }

    /// Writes the manifest. Call it after a failed load too, so that it tells what the folders now
    /// hold.
    pub fn finish(self) -> Result<(), Diagnostic> {
        let mut records = self.records.into_inner();
        if records.is_empty() {
            return Ok(());
        }
        records.insert(String::new(), Record { dir: ".".into(), ..Record::default() });
        // A load that failed part-way asked for less than is installed, which need not be fetched
        // again.
        let before = self.before.manifest.unwrap_or_default();
        let is_kept =
            |record: &Record| !record.source.starts_with('.') && !records.contains_key(&record.key);
        let kept: Vec<_> = before.values().filter(|record| is_kept(record)).cloned().collect();
        records.extend(kept.into_iter().map(|record| (record.key.clone(), record)));
        if records == before { Ok(()) } else { manifest::write(self.folder, &records) }
    }

    fn package_dir(&self, path: &ModulePath) -> PathBuf {
        self.folder.in_data_dir("modules").join(key(path))
    }

    /// A module that came in a package can only reach its neighbours in that package.
    fn local(&self, request: &ModuleRequest, dir: &Path) -> Result<FoundModule, Diagnostic> {
        let packaged = self.packaged.borrow();
        let resolved = |path: &Path| links::resolved(&self.folder.root, path);
        let is_in = |package: &Path| dir.starts_with(package) || dir.starts_with(resolved(package));
        match packaged.iter().rfind(|owner| owner.contains(request.path)) {
            Some(owner) if !is_in(&self.package_dir(owner)) => {
                let detail =
                    format!("{:?} lies outside the package that {owner} came in.", request.source);
                Err(Diagnostic::error("Local module path escapes module package", detail)
                    .at(request.span))
            }
            _ => Ok(FoundModule { dir: resolved(dir), version: None }),
        }
    }

    /// An error is a sentence about the source.
    fn fetch(&self, request: &ModuleRequest, source: &Source) -> Result<FoundModule, String> {
        let (mut fetcher, dir) = (self.fetcher.borrow_mut(), self.package_dir(request.path));
        let destination = std::path::absolute(self.folder.root.join(&dir)).map_err(system)?;
        let version = fetcher.select(&source.package, request.versions)?;
        let subdir = fetcher.fetch(source, version.as_ref(), &destination, || {
            let version = version.as_ref().map_or_default(|it| format!(" {it}"));
            let source = shown(&source.to_string()) + &version;
            (self.progress)(Progress::ModuleDownloading { key: key(request.path), source });
        })?;
        Ok(FoundModule { dir: dir.components().chain(subdir.components()).collect(), version })
    }
}

impl ModuleFinder for ModuleInstaller<'_> {
    fn find(&self, request: &ModuleRequest) -> Result<FoundModule, Diagnostic> {
        let earlier = self.before.find(request).ok().filter(|_| !self.upgrade);
        let is_new = earlier.is_none();
        let (found, mut source) = match request.local_dir {
            Some(dir) => (self.local(request, dir)?, local_source(request.source)),
            None => {
                let mut source = parse(request)?;
                if let Package::Registry { host, name } = &mut source.package
                    && request.source.starts_with(name.as_str())
                {
                    host.clone_from(&self.default_host);
                }
                self.packaged.borrow_mut().push(request.path.clone());
                let found =
                    earlier.map_or_else(|| self.fetch(request, &source), Ok).map_err(|cause| {
                        let detail = format!(
                            "{} cannot be installed from {}. {cause}",
                            request.path,
                            shown(request.source)
                        );
                        faulty(request, "Failed to download module", without_credentials(&detail))
                    })?;
                (found, source.to_string())
            }
        };
        let key = key(request.path);
        if is_new {
            (self.progress)(Progress::ModuleInstalled { key: key.clone(), dir: found.dir.clone() });
        } else if let Some(record) =
            self.before.manifest.iter().find_map(|manifest| manifest.get(&key))
        {
            // The tool that installed it knows it by this spelling.
            source.clone_from(&record.source);
        }
        let version = found.version.as_ref().map_or_default(Version::to_string);
        self.records
            .borrow_mut()
            .insert(key.clone(), Record { key, source, version, dir: found.dir.clone() });
        Ok(found)
    }
}

fn key(path: &ModulePath) -> String {
    path.calls().join(".")
}

fn parse(request: &ModuleRequest) -> Result<Source, Diagnostic> {
    let parsed = Source::parse(request.source).and_then(|source| match source.package {
        Package::Registry { .. } => Ok(source),
        _ if request.versions.is_empty() => Ok(source),
        _ => Err("Only a module from a registry can have a version. For git, add ?ref=TAG to \
                  the source."
            .into()),
    });
    parsed.map_err(|cause| {
        let detail = format!("{} cannot be used. {cause}", shown(request.source));
        faulty(request, "Invalid module source address", detail)
    })
}

/// An error at a call's source. It quotes no line that holds what `shown` would hide.
fn faulty(request: &ModuleRequest, summary: &str, detail: String) -> Diagnostic {
    if shown(request.source) != request.source {
        request.span.file().mark_sensitive();
    }
    Diagnostic::error(summary, detail).at(request.span)
}

/// A source for a message: without its query, which may hold a key or a signature, unless that is
/// git's.
fn shown(source: &str) -> String {
    let (address, query) = source.split_once('?').unwrap_or((source, ""));
    let is_harmless =
        query.split('&').all(|pair| pair.starts_with("ref=") || pair.starts_with("depth="));
    without_credentials(if is_harmless { source } else { address })
}

/// A relative source as OpenTofu records it: with no needless part, and starting with `./` or
/// `../`.
fn local_source(written: &str) -> String {
    let mut parts: Vec<&str> = Vec::new();
    for part in written.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")) {
        match (part, parts.last()) {
            ("..", Some(last)) if *last != ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    match parts.as_slice() {
        ["..", _, ..] => parts.join("/"),
        _ => format!("./{}", parts.join("/")),
    }
}
