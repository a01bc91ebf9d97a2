//! A provider's package: where it is, who vouches for it, and how it is unpacked and checked.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::fmt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use firma_http::{Request, Url, printable};
use firma_model::{ProviderSource, Version};
use firma_syntax::Diagnostic;

use super::hashes::{Hasher, has_known_scheme};
use super::link::make_executable;
use super::{LockedProvider, executable};
use crate::archive::Format;
use crate::{Progress, download};

const BETWEEN_REPORTS: Duration = Duration::from_millis(50);

pub(super) struct Package {
    pub location: Location,
    pub authority: Authority,
}

pub(super) enum Location {
    Folder(PathBuf),
    Archive(PathBuf),
    Remote { url: Url, retries: Option<u32> },
}

/// Who says what a package's checksum is. It displays as a note for the user.
pub(super) enum Authority {
    Nobody,
    /// A network mirror, with the checksums that it lists for this package.
    Mirror(BTreeSet<String>),
    /// A registry, with this package's checksum and those of all the release's files.
    Registry {
        zh: String,
        release: BTreeSet<String>,
        key_id: Option<String>,
    },
}

/// Of a package's files, and of the archive that they came in if that is known.
pub(super) struct Checksums {
    pub h1: String,
    pub zh: Option<String>,
}

/// A package's files.
pub(super) struct Opened {
    pub dir: PathBuf,
    pub archive: Option<PathBuf>,
    pub sums: Checksums,
}

impl Authority {
    /// The checksums that it gives this package, in the schemes that firma knows.
    pub(super) fn expected(&self) -> BTreeSet<String> {
        match self {
            Self::Nobody => BTreeSet::new(),
            Self::Mirror(hashes) => {
                hashes.iter().filter(|it| has_known_scheme(it)).cloned().collect()
            }
            Self::Registry { zh, .. } => [zh.clone()].into(),
        }
    }

    /// What goes into the lock file for a package that has passed its checks.
    pub(super) fn vouches_for(&self, sums: Checksums) -> Vec<String> {
        let archives = match self {
            Self::Registry { release, .. } => release.iter().cloned().collect(),
            _ => Vec::from_iter(sums.zh.filter(|zh| self.expected().contains(zh))),
        };
        archives.into_iter().chain([sums.h1]).collect()
    }
}

impl fmt::Display for Authority {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Registry { key_id: Some(id), .. } => write!(f, "signed, key ID {id}"),
            Self::Registry { .. } => {
                f.write_str("verified checksum, but the registry has no signing key")
            }
            _ if self.expected().is_empty() => f.write_str("unauthenticated"),
            _ => f.write_str("verified checksum"),
        }
    }
}

impl Checksums {
    /// An error is a sentence about the package.
    pub(super) fn of_folder(
        hasher: &Hasher,
        dir: &Path,
        source: &ProviderSource,
        zh: Option<String>,
    ) -> Result<Self, String> {
        executable(dir, source)?;
        Ok(Self {
            h1: hasher.package(dir).map_err(|error| format!("It cannot be read: {error}."))?.h1,
            zh,
        })
    }

    pub(super) fn is_listed_in(&self, hashes: &BTreeSet<String>) -> bool {
        self.zh.iter().chain([&self.h1]).any(|hash| hashes.contains(hash))
    }

    /// Whether it matches in each scheme that `expected` uses.
    pub(super) fn agrees_with(&self, expected: &BTreeSet<String>) -> bool {
        agrees("h1:", Some(&self.h1), expected) && agrees("zh:", self.zh.as_ref(), expected)
    }
}

fn agrees(scheme: &str, found: Option<&String>, expected: &BTreeSet<String>) -> bool {
    found.is_some_and(|it| expected.contains(it))
        || !expected.iter().any(|it| it.starts_with(scheme))
}

impl Package {
    /// Downloads and unpacks into the empty folder `scratch`, as far as that is needed, and checks
    /// against the authority. An error is a sentence about the package.
    pub(super) fn open(
        &self,
        hasher: &Hasher,
        source: &ProviderSource,
        scratch: &Path,
        name: &str,
        progress: &dyn Fn(Progress),
    ) -> Result<Opened, String> {
        let (archive, zh) = match &self.location {
            Location::Folder(dir) => {
                let sums = Checksums::of_folder(hasher, dir, source, None)?;
                return Ok(Opened { dir: dir.clone(), archive: None, sums });
            }
            Location::Archive(file) => (file.clone(), hasher.archive(file)?),
            Location::Remote { url, retries } => {
                let file = scratch.join("package.zip");
                download(url, *retries, &file, name, progress)?;
                let zh = Hasher::new(None).archive(&file)?;
                (file, zh)
            }
        };
        let expected = self.authority.expected();
        let mismatch = |found: &str| {
            format!(
                "Its checksum is {found}, but should be {}. The file was damaged or altered, and \
                 nothing of it was kept.",
                Vec::from_iter(expected.iter().map(String::as_str)).join(" or ")
            )
        };
        if !agrees("zh:", Some(&zh), &expected) {
            return Err(mismatch(&zh));
        }
        let dir = scratch.join("package");
        Format::Zip.unpack(&archive, &dir)?;
        make_executable(&executable(&dir, source)?)
            .map_err(|error| format!("It cannot be made executable: {error}."))?;
        let sums = Checksums::of_folder(hasher, &dir, source, Some(zh))?;
        if !sums.agrees_with(&expected) {
            return Err(mismatch(&sums.h1));
        }
        Ok(Opened { dir, archive: Some(archive), sums })
    }

    pub(super) fn failure(&self, entry: &LockedProvider, cause: &str) -> Diagnostic {
        let place = match &self.location {
            Location::Folder(path) | Location::Archive(path) => path.display().to_string(),
            Location::Remote { url, .. } => printable(url),
        };
        failure(&entry.source, &entry.version, &format!("{cause}\n\nThe package is {place}"))
    }
}

/// No token goes with it: a package's address is public, or carries its own signature.
fn download(
    url: &Url,
    retries: Option<u32>,
    file: &Path,
    name: &str,
    progress: &dyn Fn(Progress),
) -> Result<(), String> {
    progress(Progress::DownloadStarted { name: name.into() });
    let next_report = Cell::new(Instant::now());
    let outcome =
        download::to_file(&Request::get(url.clone()), retries, file, &|received, total| {
            if next_report.get() <= Instant::now() {
                next_report.set(Instant::now() + BETWEEN_REPORTS);
                progress(Progress::DownloadAdvanced { name: name.into(), received, total });
            }
        });
    progress(Progress::DownloadEnded { name: name.into() });
    outcome
}

pub(super) fn failure(source: &ProviderSource, version: &Version, cause: &str) -> Diagnostic {
    let detail = format!("{} {version} cannot be installed. {cause}", source.to_short_string());
    Diagnostic::error("Failed to install provider", detail)
}
