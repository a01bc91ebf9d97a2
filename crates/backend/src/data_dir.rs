//! What a directory remembers in `.terraform`: its workspace, and the backend that `init` set up.

use std::fs;
use std::path::{Path, PathBuf};

use firma_eval::Scope;
use firma_syntax::{Diagnostic, Diagnostics};
use serde::Deserialize;
use serde_json::Value as Json;

use crate::backend::check_workspace_name;
use crate::private_file::{read_if_present, remove_if_present};
use crate::{DEFAULT_WORKSPACE, Declared, Settings, write_private};

const WORKSPACE_FILE: &str = "environment";
const BACKEND_FILE: &str = "terraform.tfstate";

/// `.terraform`, or the directory that `TF_DATA_DIR` names. The other tools share these files.
#[derive(Clone, Debug)]
pub struct DataDir {
    path: PathBuf,
}

#[derive(Deserialize)]
struct BackendFile {
    backend: Option<Json>,
}

/// The backend as `init` set it up, with every `-backend-config` in it.
pub(crate) struct Saved {
    pub settings: Settings,
    /// As it stands in the file, with the checksum of the block alone.
    written: Json,
}

impl Saved {
    /// Whether these settings still stand for a block that evaluates to `block`.
    pub fn fits(&self, block: &Settings) -> Result<bool, Diagnostic> {
        let Self { settings, written } = self;
        Ok(settings == block
            || written["hash"].as_u64() == Some(block.checksum(&written["config"])?))
    }
}

impl DataDir {
    /// Touches no file.
    pub fn new(path: impl AsRef<Path>) -> Self {
        Self { path: path.as_ref().to_owned() }
    }

    /// The workspace that `TF_WORKSPACE` names, or else the selected one.
    pub fn workspace(&self) -> Result<String, Diagnostic> {
        let name = match overriding_workspace() {
            Some(name) => name,
            None => String::from_utf8_lossy(&self.read(WORKSPACE_FILE)?.unwrap_or_default())
                .trim_start_matches('\u{feff}')
                .trim()
                .to_owned(),
        };
        if name.is_empty() {
            return Ok(DEFAULT_WORKSPACE.to_owned());
        }
        check_workspace_name(&name).map(|()| name)
    }

    /// Whether `TF_WORKSPACE` is set, so that a selection would have no effect.
    pub fn workspace_is_overridden(&self) -> bool {
        overriding_workspace().is_some()
    }

    /// Makes later commands use this workspace.
    pub fn select_workspace(&self, name: &str) -> Result<(), Diagnostic> {
        check_workspace_name(name)?;
        self.write(WORKSPACE_FILE, name.as_bytes())
    }

    /// The settings that commands use. If they no longer fit the block, `init` has to run first.
    pub fn backend(
        &self,
        block: Option<Declared>,
        scope: &dyn Scope,
    ) -> Result<Settings, Diagnostics> {
        let written = block.map(|block| Settings::evaluate(block, &[], scope)).transpose()?;
        let (what, options) = match (written, self.saved()?) {
            (None, None) => return Ok(Settings::default()),
            (Some(written), Some(saved)) if saved.fits(&written)? => return Ok(saved.settings),
            (Some(_), None) => ("This folder's backend has not been set up.", false),
            (Some(_), Some(_)) => ("The backend block has changed since the last init.", true),
            (None, Some(_)) => ("The backend block has been removed since the last init.", true),
        };
        let way_out = if options { MIGRATE_OR_RECONFIGURE } else { "Run \"firma init\"." };
        let error =
            Diagnostic::error("Backend initialization required", format!("{what} {way_out}"));
        Err(block.into_iter().fold(error, |error, block| error.at(block.span)).into())
    }

    pub(crate) fn saved(&self) -> Result<Option<Saved>, Diagnostic> {
        let Some(bytes) = self.read(BACKEND_FILE)? else { return Ok(None) };
        let bytes = bytes.trim_prefix("\u{feff}".as_bytes());
        let saved =
            |written: Json| Ok(Saved { settings: Settings::deserialize(&written)?, written });
        let read = |file: BackendFile| file.backend.map(saved).transpose();
        let saved = serde_json::from_slice(bytes).and_then(read).map_err(|error| {
            let (path, line) = (self.path.join(BACKEND_FILE), error.line().max(1));
            let detail = format!(
                "{} is damaged, at line {line}. It holds no state. To write it again, run \
                 \"firma init -reconfigure\".",
                path.display()
            );
            Diagnostic::error("The saved backend settings cannot be read", detail)
        })?;
        Ok(saved.filter(|saved| !saved.settings.kind().is_empty()))
    }

    /// Remembers `settings`, which came from a block that by itself evaluates to `written`.
    pub(crate) fn save(&self, settings: &Settings, written: &Settings) -> Result<(), Diagnostic> {
        let config = settings.all_arguments()?;
        let file = serde_json::json!({
            "version": 3,
            "backend": {
                "type": settings.kind(),
                "config": config,
                "hash": written.checksum(&config)?,
            },
        });
        self.write(BACKEND_FILE, format!("{file:#}\n").as_bytes())
    }

    /// Holds a directory of snapshots for each remote state.
    pub fn histories(&self) -> PathBuf {
        self.path.join("firma-history")
    }

    pub(crate) fn forget_backend(&self) -> Result<(), Diagnostic> {
        let path = self.path.join(BACKEND_FILE);
        remove_if_present(&path).map_err(|error| unusable(&path, &error))
    }

    fn read(&self, name: &str) -> Result<Option<Vec<u8>>, Diagnostic> {
        let path = self.path.join(name);
        read_if_present(&path).map_err(|error| unusable(&path, &error))
    }

    fn write(&self, name: &str, bytes: &[u8]) -> Result<(), Diagnostic> {
        fs::create_dir_all(&self.path).map_err(|error| unusable(&self.path, &error))?;
        write_private(&self.path.join(name), bytes)
    }
}

pub(crate) const MIGRATE_OR_RECONFIGURE: &str = "To copy the state to its new place, run \
    \"firma init -migrate-state\". To use what is there already, run \"firma init -reconfigure\".";

fn overriding_workspace() -> Option<String> {
    let name = std::env::var_os("TF_WORKSPACE")?;
    (!name.is_empty()).then(|| name.to_string_lossy().into_owned())
}

fn unusable(path: &Path, error: &std::io::Error) -> Diagnostic {
    Diagnostic::error("The data folder cannot be used", format!("{}: {error}.", path.display()))
}
