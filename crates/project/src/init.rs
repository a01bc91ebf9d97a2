//! Prepares a folder: its backend, its modules, its providers and their lock file.

use std::path::{Path, PathBuf};

use firma_backend::{BackendSetup, DataDir, Settings};
use firma_config::ModuleFinder;
use firma_install::{InstallOptions, InstalledModules, ModuleInstaller, Requirements};
use firma_model::ProviderSource;
use firma_syntax::{Diagnostic, Diagnostics};

use crate::policy::is_remote_history_enabled;
use crate::providers::{requirements_of, take_attached};
use crate::{Project, StateAccess, root};

/// What `init` does.
pub struct InitOptions {
    /// `None` leaves the backend as it is.
    pub backend: Option<BackendSetup>,
    /// Whether modules are installed.
    pub get: bool,
    pub install: InstallOptions,
    pub test_directory: PathBuf,
}

impl Project<'_> {
    /// Safe to run again: it adds what is missing.
    pub fn init(&mut self, options: &InitOptions) -> Result<(), Diagnostics> {
        let settings = match &options.backend {
            Some(setup) => Some(self.asking(|project| project.set_up_backend(setup))?),
            // `-backend=false` is for a machine that cannot reach the state, such as one that only validates.
            None => self.declared_backend().is_none().then(Settings::default),
        };
        let mut wanted = match settings {
            Some(settings) => requirements_of(
                &self.load(&mut *self.store(&settings, "init", &StateAccess::default())?)?.state,
            ),
            None => Requirements::new(),
        };
        if options.backend.is_some() {
            self.warn_of_leftover_history()?;
        }
        let stored: Vec<_> = wanted.keys().cloned().collect();
        let tests = &options.test_directory;
        wanted.extend(match options.get {
            true => {
                self.asking(|it| it.install_modules(options.install.upgrade, tests, &stored))?
            }
            false => {
                self.asking(|it| it.required_with(&InstalledModules::open(&it.folder), tests, &[]))?
            }
        });
        take_attached(&mut wanted)?;
        let progress = |progress| self.operator.progress(progress);
        let cli_config = self.launch.cli_config()?;
        self.operator.warn(&cli_config.warnings());
        self.settle(firma_install::install_providers(
            &self.folder,
            cli_config,
            &wanted,
            &options.install,
            &progress,
        ))
    }

    fn set_up_backend(&self, setup: &BackendSetup) -> Result<Settings, Diagnostics> {
        if !setup.overrides.is_empty() && self.root.backend.is_none() {
            let detail =
                "The configuration has no backend block, so the local backend is used as it is.";
            self.operator.warn(&[Diagnostic::warning("-backend-config has no effect", detail)]);
        }
        let is_remote = self.root.backend.as_ref().is_some_and(|block| &*block.kind != "local");
        let has_remote_history = is_remote && is_remote_history_enabled()?;
        let setup = &BackendSetup { has_remote_history, ..setup.clone() };
        let confirm = |question: &str| self.operator.confirm_copy(question);
        let (block, scope, encryption) =
            (self.declared_backend(), self.early_scope(), self.encryption()?);
        DataDir::new(&self.folder.data_dir).initialize(
            root(),
            block,
            &scope,
            setup,
            &encryption,
            firma_backend::Dialogue {
                confirm: &confirm,
                warn: &|it| self.operator.warn(it),
                control: &self.run_control(),
            },
        )
    }

    /// Installs the modules alone. `update` fetches again those that are there.
    pub fn get(&mut self, update: bool, test_directory: &Path) -> Result<(), Diagnostics> {
        self.asking(|project| project.install_modules(update, test_directory, &[])).map(drop)
    }

    fn install_modules(
        &mut self,
        upgrade: bool,
        test_directory: &Path,
        stored: &[ProviderSource],
    ) -> Result<Requirements, Diagnostics> {
        let (folder, operator) = (self.folder.clone(), self.operator);
        let progress = |progress| operator.progress(progress);
        let installer =
            ModuleInstaller::new(&folder, self.launch.cli_config()?, upgrade, &progress);
        let required = self.required_with(&installer, test_directory, stored);
        installer.finish()?;
        required
    }

    /// The providers that the configuration and its tests need.
    fn required_with(
        &mut self,
        modules: &dyn ModuleFinder,
        test_directory: &Path,
        stored: &[ProviderSource],
    ) -> Result<Requirements, Diagnostics> {
        let (config, warnings) = self.load_with(modules, stored)?;
        self.operator.warn(&warnings);
        let mut required = config.provider_requirements();
        for (source, versions) in self.required_by_tests(test_directory, modules, stored)? {
            required.entry(source).or_default().merge(&versions);
        }
        Ok(required)
    }

    /// Fails on errors, and passes mere warnings on.
    pub(crate) fn settle(&self, found: Diagnostics) -> Result<(), Diagnostics> {
        if found.has_errors() {
            return Err(found);
        }
        self.operator.warn(&found);
        Ok(())
    }
}
