//! The backend's part of `init`: which settings hold from now on, and whether states have to move.

use std::path::Path;
use std::time::Duration;

use firma_eval::Scope;
use firma_syntax::{Diagnostic, Diagnostics};

use crate::data_dir::MIGRATE_OR_RECONFIGURE;
use crate::migrate::Migration;
use crate::{Backend, DataDir, Declared, Dialogue, Encryption, Override, Settings};

/// The options of `init` that concern the backend.
#[derive(Clone, Debug, Default)]
pub struct BackendSetup {
    /// `-backend-config`: each is the path of a file, or `NAME=VALUE`.
    pub overrides: Vec<String>,
    pub reconfigure: bool,
    pub migrate_state: bool,
    /// Migrates, and asks no question.
    pub force_copy: bool,
    /// `None` stands for `-lock=false`.
    pub lock_timeout: Option<Duration>,
    /// See [`Backend::with_remote_history`].
    pub has_remote_history: bool,
}

impl DataDir {
    /// Sets up the backend that `block` declares, and returns its settings.
    pub fn initialize(
        &self,
        root: &Path,
        block: Option<Declared>,
        scope: &dyn Scope,
        options: &BackendSetup,
        encryption: &Encryption,
        dialogue: Dialogue,
    ) -> Result<Settings, Diagnostics> {
        let may_migrate = options.migrate_state || options.force_copy;
        if options.reconfigure && options.migrate_state {
            let detail = format!("Give only one of them. {MIGRATE_OR_RECONFIGURE}");
            return Err(Diagnostic::error("-reconfigure excludes -migrate-state", detail).into());
        }
        let overrides = options.overrides.iter().map(|text| Override::parse(root, text));
        let overrides = overrides.collect::<Result<Vec<_>, _>>()?;
        let evaluate = |overrides| {
            block.map_or(Ok(Settings::default()), |it| Settings::evaluate(it, overrides, scope))
        };
        let (written, wanted) = (evaluate(&[])?, evaluate(&overrides)?);
        let saved = if options.reconfigure { None } else { self.saved()? };
        let before = match saved {
            Some(saved)
                if block.is_some()
                    && saved.fits(&written)?
                    && (options.overrides.is_empty() || saved.settings == wanted) =>
            {
                return Ok(saved.settings);
            }
            Some(saved) if saved.settings != wanted && !may_migrate => {
                let detail =
                    format!("The state may be in another place now. {MIGRATE_OR_RECONFIGURE}");
                return Err(Diagnostic::error("Backend configuration changed", detail).into());
            }
            other => other.map(|saved| saved.settings),
        };
        let open = |settings: &Settings| {
            let backend = Backend::new(root, settings, encryption)?.with_data_dir(self);
            let backend = backend.with_remote_history(options.has_remote_history);
            Ok::<_, Diagnostic>(backend.with_control(dialogue.control.clone()))
        };
        let migration = Migration {
            from: open(&before.clone().unwrap_or_default())?,
            to: open(&wanted)?,
            retires_source: before.is_none(),
            options,
            dialogue,
        };
        migration.run()?;
        match block {
            Some(_) => self.save(&wanted, &written)?,
            None => self.forget_backend()?,
        }
        Ok(wanted)
    }
}
