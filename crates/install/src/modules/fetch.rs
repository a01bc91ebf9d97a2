//! Brings a module's package from wherever its source leads. Every error is a sentence about it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

use firma_model::{Constraints, Version};

use super::packed::Packed;
use super::source::{Package, Source};
use super::{git, http, registry, s3, shown};
use crate::files::{link, move_into_place, staging_for};
use crate::registry::Registries;
use crate::{CliConfig, system};

/// An HTTP address may name another, but not in a circle.
const MOST_REFERRALS: usize = 10;

pub(super) struct Fetcher<'a> {
    root: &'a Path,
    registries: Registries<'a>,
    /// By the registry's host and the module's name.
    versions: BTreeMap<(String, String), BTreeSet<Version>>,
    /// Many calls often share one package, which is then fetched once.
    fetched: Vec<Fetched>,
}

struct Fetched {
    package: Package,
    version: Option<Version>,
    dir: PathBuf,
    /// The part of `dir` that a registry or a referral meant.
    subdir: PathBuf,
}

impl<'a> Fetcher<'a> {
    pub(super) fn new(root: &'a Path, config: &'a CliConfig) -> Self {
        Self {
            root,
            registries: Registries::new(&config.access),
            versions: BTreeMap::new(),
            fetched: Vec::new(),
        }
    }

    /// The version to install. Only a registry's modules have one.
    pub(super) fn select(
        &mut self,
        package: &Package,
        constraints: &Constraints,
    ) -> Result<Option<Version>, String> {
        let Package::Registry { host, name } = package else { return Ok(None) };
        let key = (host.clone(), name.clone());
        let versions = match self.versions.remove(&key) {
            Some(known) => known,
            None => registry::versions(&self.registries, host, name)?,
        };
        registry::newest(self.versions.entry(key).or_insert(versions), constraints).map(Some)
    }

    /// Puts the package at the absolute path `destination`, whole or not at all, and gives the
    /// module's folder within it. `announce` is called before anything is downloaded.
    pub(super) fn fetch(
        &mut self,
        source: &Source,
        version: Option<&Version>,
        destination: &Path,
        announce: impl FnOnce(),
    ) -> Result<PathBuf, String> {
        if let Package::Folder { path: original, query } = &source.package
            && !original.is_file()
            && query.is_empty()
        {
            let subdir = find_folder(original, &source.subdir)?;
            return link(original, destination).map(|()| subdir).map_err(system);
        }
        let staging = staging_for(destination).map_err(system)?;
        let staged = staging.path().join("package");
        let earlier = self
            .fetched
            .iter()
            .find(|it| it.package == source.package && it.version.as_ref() == version);
        let meant = match earlier {
            Some(earlier) => {
                copy_tree(&earlier.dir, &staged).map(|()| earlier.subdir.clone()).map_err(system)?
            }
            None => {
                announce();
                self.follow(&source.package, version, &staged)?
            }
        };
        let subdir = find_folder(&staged, &meant.join(&source.subdir))?;
        move_into_place(&staged, destination).map_err(system)?;
        let (package, version) = (source.package.clone(), version.cloned());
        self.fetched.push(Fetched { package, version, dir: destination.into(), subdir: meant });
        Ok(subdir)
    }

    /// Follows referrals to the files, and gives the folder among them that the referrals name.
    fn follow(
        &self,
        package: &Package,
        version: Option<&Version>,
        into: &Path,
    ) -> Result<PathBuf, String> {
        let (mut referral, mut subdir) = (self.download(package, version, into)?, PathBuf::new());
        for _ in 0..MOST_REFERRALS {
            let Some(source) = referral else { return Ok(subdir) };
            subdir = source.subdir.join(subdir);
            referral = self
                .download(&source.package, None, into)
                .map_err(|cause| format!("It leads to {}. {cause}", shown(&source.to_string())))?;
        }
        Err(format!("It leads from one address to another more than {MOST_REFERRALS} times."))
    }

    /// Makes the folder `into`, or else gives the source to go to instead.
    fn download(
        &self,
        package: &Package,
        version: Option<&Version>,
        into: &Path,
    ) -> Result<Option<Source>, String> {
        let done = match package {
            Package::Registry { host, name } => {
                let version = version
                    .ok_or("It is a registry's address, which only a module call may give.")?;
                return registry::location(&self.registries, host, name, version).map(Some);
            }
            Package::Git { url, query } => git::fetch(url, query, self.root, into),
            Package::Folder { path, query } => match Packed::parse(&path.to_string_lossy(), query)?
            {
                (Some(packed), _) if path.is_file() => packed.unpack(path, into),
                (None, _) if path.is_dir() => copy_tree(path, into).map_err(system),
                _ => Err("It is neither a folder nor an archive.".into()),
            },
            Package::Other { kind, url, query } => match kind.as_str() {
                "http" | "https" => return http::fetch(self.registries.access, url, query, into),
                "s3" => s3::fetch(url, query, into),
                "gcs" => Err(unsupported("Google Cloud Storage (gcs)")),
                "hg" => Err(unsupported("Mercurial (hg)")),
                "oci" => Err(unsupported("OCI registries (oci)")),
                other => Err(unsupported(&format!("{other} sources"))),
            },
        };
        done.map(|()| None)
    }
}

/// `subdir`, in which a part with `*` stands for the only folder that matches it. An archive of a
/// repository has such a folder at its top, with a name that nobody can foresee.
fn find_folder(package: &Path, subdir: &Path) -> Result<PathBuf, String> {
    let mut found = PathBuf::new();
    for part in subdir {
        let Some((start, end)) = part.to_str().and_then(|it| it.split_once('*')) else {
            found.push(part);
            continue;
        };
        let entries = fs::read_dir(package.join(&found)).into_iter().flatten().flatten();
        let names = entries
            .filter(|it| it.path().is_dir())
            .filter_map(|it| it.file_name().into_string().ok());
        let matches =
            |name: &String| name.strip_prefix(start).is_some_and(|rest| rest.ends_with(end));
        match &*names.filter(matches).collect::<Vec<_>>() {
            [only] => found.push(only),
            all => {
                return Err(format!(
                    "{} of its folders match {subdir:?}, and exactly one must.",
                    all.len()
                ));
            }
        }
    }
    package.join(&found).is_dir().then_some(found).ok_or(format!("It has no folder {subdir:?}."))
}

fn unsupported(kind: &str) -> String {
    format!(
        "firma does not support modules from {kind}. Use a registry, git, HTTP, S3 or a local path."
    )
}

fn copy_tree(from: &Path, to: &Path) -> io::Result<()> {
    for entry in walkdir::WalkDir::new(from) {
        let entry = entry?;
        let copy = to.join(entry.path().strip_prefix(from).map_err(io::Error::other)?);
        match entry.file_type() {
            kind if kind.is_dir() => fs::create_dir(copy)?,
            kind if kind.is_symlink() => {
                std::os::unix::fs::symlink(fs::read_link(entry.path())?, copy)?
            }
            _ => drop(fs::copy(entry.path(), copy)?),
        }
    }
    Ok(())
}
