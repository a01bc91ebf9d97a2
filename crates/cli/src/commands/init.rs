//! `firma init`

use std::path::PathBuf;

use clap::Args;
use firma_project::{BackendSetup, InitOptions, InstallOptions};

use super::{DONE, Outcome, refuse};
use crate::context::Context;
use crate::flags::{Locking, TestDirectory};

/// Prepare a folder: set up its backend, and install its modules and providers
#[derive(Args)]
pub struct Init {
    /// Leave the backend as it is
    #[arg(long, alias = "cloud", default_value_t = true)]
    backend: bool,
    /// A file of backend settings, or one setting as NAME=VALUE
    #[arg(long, value_name = "SETTINGS")]
    backend_config: Vec<String>,
    /// Take the backend's new settings, and move no state
    #[arg(long)]
    reconfigure: bool,
    /// Copy the state to the backend's new place
    #[arg(long)]
    migrate_state: bool,
    /// As -migrate-state, with no prompt
    #[arg(long)]
    force_copy: bool,
    /// First copy this module into the folder, which must have no configuration yet
    #[arg(long, value_name = "SOURCE")]
    from_module: Option<String>,
    /// Install no modules
    #[arg(long, default_value_t = true)]
    get: bool,
    /// Choose the newest modules and providers that the constraints allow
    #[arg(long)]
    upgrade: bool,
    /// With "readonly", fail if the lock file would have to change
    #[arg(long, value_name = "MODE", value_parser = ["readonly"])]
    lockfile: Option<String>,
    /// Look for providers only in this folder
    #[arg(long, value_name = "DIR")]
    plugin_dir: Vec<PathBuf>,
    #[command(flatten)]
    locking: Locking,
    #[command(flatten)]
    tests: TestDirectory,
}

impl Init {
    pub fn run(self, context: &Context) -> Outcome {
        if self.upgrade && self.lockfile.is_some() {
            return refuse(
                "Conflicting options",
                "-upgrade changes the lock file, so it excludes -lockfile=readonly.",
            );
        }
        let takes_locks = self.migrate_state || self.force_copy;
        let backend = self.backend.then(|| BackendSetup {
            overrides: self.backend_config.into_iter().filter(|it| !it.is_empty()).collect(),
            reconfigure: self.reconfigure,
            migrate_state: self.migrate_state,
            force_copy: self.force_copy,
            lock_timeout: self.locking.timeout(),
            ..BackendSetup::default()
        });
        let install = InstallOptions {
            upgrade: self.upgrade,
            lock_readonly: self.lockfile.is_some(),
            plugin_dirs: self.plugin_dir,
        };
        if let Some(source) = &self.from_module {
            context.project()?.copy_module(source)?;
        }
        let mut project =
            if takes_locks { context.interruptible_project()? } else { context.project()? };
        project.init(&InitOptions {
            backend,
            get: self.get,
            install,
            test_directory: self.tests.path,
        })?;
        context.ui.say(match project.is_empty() {
            true => "firma was initialized in a folder that has no configuration files yet.",
            false => "firma has been successfully initialized!",
        });
        DONE
    }
}
