//! The places that packages come from. Every error is a sentence.

use std::path::{Path, PathBuf};

use firma_http::{Url, printable};
use firma_model::{ProviderSource, Version};
use firma_syntax::Diagnostics;

use super::package::{Authority, Location, Package};
use super::{network_mirror, registry, spellings};
use crate::registry::Registries;

const NO_OCI: &str =
    "firma cannot install from an oci_mirror. Use a network_mirror or a filesystem_mirror.";

/// `retries` is the block's `download_retry_count`.
#[derive(Clone, Debug)]
pub(crate) enum Origin {
    Filesystem(PathBuf),
    /// The registry that the provider's source names.
    Registry {
        retries: Option<u32>,
    },
    NetworkMirror {
        url: Url,
        retries: Option<u32>,
    },
    OciMirror,
}

/// What is sought, and the means to seek it.
pub(super) struct Query<'a> {
    pub root: &'a Path,
    pub registries: &'a Registries<'a>,
    pub source: &'a ProviderSource,
    pub platform: &'a str,
}

impl Origin {
    pub(super) fn versions(
        &self,
        query: &Query,
        warnings: &mut Diagnostics,
    ) -> Result<Vec<Version>, String> {
        match self {
            Self::Filesystem(dir) => Ok(mirrored(dir, query).map(|(version, _)| version).collect()),
            Self::Registry { .. } => registry::versions(query.registries, query.source, warnings),
            Self::NetworkMirror { url, .. } => {
                network_mirror::versions(query.registries, url, query.source)
            }
            Self::OciMirror => Err(NO_OCI.into()),
        }
    }

    /// `None` if this version was not built for the platform.
    pub(super) fn package(
        &self,
        query: &Query,
        version: &Version,
    ) -> Result<Option<Package>, String> {
        let retries = |own: &Option<u32>| own.or(query.registries.access.download_retries);
        match self {
            Self::Filesystem(dir) => {
                let found = mirrored(dir, query).find(|(offered, _)| offered == version);
                Ok(found.map(|(_, location)| Package { location, authority: Authority::Nobody }))
            }
            Self::Registry { retries: own } => registry::package(query, version, retries(own)),
            Self::NetworkMirror { url, retries: own } => {
                network_mirror::package(query, url, version, retries(own))
            }
            Self::OciMirror => Err(NO_OCI.into()),
        }
    }

    /// Its name in a message.
    pub(super) fn describe(&self, query: &Query) -> String {
        match self {
            Self::Filesystem(dir) if query.root.join(dir).is_dir() => {
                format!("the folder {}", dir.display())
            }
            Self::Filesystem(dir) => format!("the folder {}, which does not exist", dir.display()),
            Self::Registry { .. } => format!("the registry {}", query.source.host),
            Self::NetworkMirror { url, .. } => format!("the mirror {}", printable(url)),
            Self::OciMirror => "an oci_mirror".into(),
        }
    }
}

/// What a filesystem mirror holds, unpacked and then packed.
fn mirrored(mirror: &Path, query: &Query) -> impl Iterator<Item = (Version, Location)> {
    let (prefix, suffix) =
        (format!("terraform-provider-{}_", query.source.name), format!("_{}.zip", query.platform));
    let offer = |entry: std::fs::DirEntry| {
        let name = entry.file_name().into_string().ok()?;
        if let Some(version) = name.strip_circumfix(&prefix, &suffix) {
            return Some((version.parse().ok()?, Location::Archive(entry.path())));
        }
        let dir = entry.path().join(query.platform);
        dir.is_dir().then_some((name.parse().ok()?, Location::Folder(dir)))
    };
    let mut offers = Vec::new();
    for source in spellings(query.source) {
        let entries = std::fs::read_dir(query.root.join(mirror).join(source.to_string()));
        let mut found: Vec<_> = entries.into_iter().flatten().flatten().filter_map(offer).collect();
        found.sort_by_key(|(_, location)| matches!(location, Location::Archive(_)));
        offers.extend(found);
    }
    offers.into_iter()
}
