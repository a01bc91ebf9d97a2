//! A configuration as a saved plan keeps it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use firma_model::{ModulePath, ProviderSource};
use firma_syntax::Diagnostics;
use serde::{Deserialize, Serialize};

use super::Loader;
use super::files::Files;
use super::walk::{Origin, Walk};
use crate::Config;
use crate::parse::Folder;

/// The text of a configuration, and each choice that was made in loading it. So loading it again
/// needs no disk, no variables and no installed modules.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sources {
    pub(super) folders: BTreeMap<PathBuf, BTreeMap<String, String>>,
    pub(super) calls: BTreeMap<ModulePath, Located>,
    /// The providers that were written without a host, each with the one that it was given.
    pub(super) providers: BTreeSet<ProviderSource>,
}

/// Where one call led.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Located {
    pub source: String,
    pub version: Option<String>,
    pub installed: Option<String>,
    pub dir: PathBuf,
}

impl Sources {
    /// The text of each configuration file in `directory`, ordered by file name.
    pub fn list_texts(&self, directory: &Path) -> impl Iterator<Item = &str> + use<'_> {
        self.folders.get(directory).into_iter().flat_map(BTreeMap::values).map(String::as_str)
    }

    /// Keeps the folder's files, and says whether they are new here.
    pub(super) fn add(&mut self, folder: &Folder) -> bool {
        if self.folders.contains_key(&folder.module.dir) {
            return false;
        }
        let texts = folder.files.iter().map(|file| {
            let name = Path::new(file.name()).file_name().unwrap_or_default();
            (name.to_string_lossy().into_owned(), file.text().to_owned())
        });
        self.folders.insert(folder.module.dir.clone(), texts.collect());
        true
    }
}

impl Config {
    /// The tree that `sources` were taken from.
    pub fn from_sources(sources: &Sources) -> Result<Self, Diagnostics> {
        let mut loader = Loader::of(Files::Memory(sources.folders.clone()));
        let (config, diagnostics) = Walk::run(&mut loader, Origin::Snapshot(sources));
        diagnostics.into_result(config)
    }
}
