//! A root module's folder, with its variables and configuration.

use std::path::Path;
use std::sync::Arc;

use firma_config::{
    Assignment, Config, EarlyScope, Inputs, LoadOptions, Loader, Module, ModuleFinder, Variable,
};
use firma_engine::Variables;
use firma_install::{Folder, InstalledModules, LockFile};
use firma_model::{CancellationSignal, ProviderSource};
use firma_syntax::{Diagnostic, Diagnostics};

use crate::launch::{self, Launch};
use crate::providers::ProviderSet;
use crate::{Operator, Versions, root};

/// The root module in the current folder. The providers that it starts end with it.
pub struct Project<'a> {
    pub(crate) launch: &'a Launch,
    pub(crate) operator: &'a dyn Operator,
    pub(crate) folder: Folder,
    pub(crate) workspace: String,
    /// Only what is needed before the configuration: variables, the backend and encryption.
    pub(crate) root: Module,
    pub(crate) inputs: Inputs,
    pub(crate) providers: Arc<ProviderSet>,
    loader: Loader,
}

impl<'a> Project<'a> {
    /// Reads the root module's own files, and the variables from every source. All but those
    /// files is in the current folder, even if `module_dir` is another.
    pub fn open(
        module_dir: &Path,
        versions: Versions,
        launch: &'a Launch,
        assignments: &[Assignment],
        operator: &'a dyn Operator,
    ) -> Result<Self, Diagnostics> {
        let loader = Loader::new(root()).starting_in(module_dir);
        let mut loader = match versions {
            Versions::Enforced => loader,
            Versions::PassedOver => loader.for_any_version(),
        };
        let (module, errors) = loader.root();
        Ok(Self {
            launch,
            operator,
            folder: Folder {
                root: root().into(),
                data_dir: launch::data_dir(),
                cache_dir: firma_install::cache_dir(),
            },
            workspace: crate::current_workspace()?,
            root: errors.into_result(module)?,
            inputs: collect_inputs(assignments)?.started_in(&launch.cwd),
            providers: Arc::default(),
            loader,
        })
    }

    /// Whether the folder has no configuration file.
    pub fn is_empty(&self) -> bool {
        self.root.files.is_empty()
    }

    /// What an interrupt calls: nothing new starts, and providers cut their calls short.
    pub fn interrupter(&self) -> impl FnOnce(CancellationSignal) + Send + use<> {
        let (stop, providers) = (self.launch.stop().clone(), Arc::downgrade(&self.providers));
        move |signal| {
            stop.cancel_with(signal);
            providers.upgrade().inspect(|providers| providers.stop());
        }
    }

    /// The whole configuration, without its warnings.
    pub fn config(&mut self) -> Result<Arc<Config>, Diagnostics> {
        Ok(self.load_config()?.0)
    }

    /// The whole configuration as `init` left it, and its warnings.
    pub(crate) fn load_config(&mut self) -> Result<(Arc<Config>, Diagnostics), Diagnostics> {
        let modules = InstalledModules::open(&self.folder);
        self.load_with(&modules, &[])
    }

    pub(crate) fn load_with(
        &mut self,
        modules: &dyn ModuleFinder,
        stored: &[ProviderSource],
    ) -> Result<(Arc<Config>, Diagnostics), Diagnostics> {
        let (config, found) = self.with_loader(modules, stored, |it, options| it.load(options))?;
        if found.has_errors() { Err(found) } else { Ok((Arc::new(config), found)) }
    }

    /// A provider's short name takes its host from the lock file, or else from `stored`.
    pub(crate) fn with_loader<T>(
        &mut self,
        modules: &dyn ModuleFinder,
        stored: &[ProviderSource],
        work: impl FnOnce(&mut Loader, &LoadOptions) -> T,
    ) -> Result<T, Diagnostics> {
        let lock = LockFile::read(root())?;
        let provider_host = |source: ProviderSource| {
            let locked = lock.get(&source).map(|it| &*it.source.host);
            let in_state = || stored.iter().find(|it| **it == source).map(|it| &*it.host);
            // A provider that is added later gets the host of the others.
            let of_others = || {
                lock.host_for(&source)
                    .or_else(|| Some(&stored.iter().find(|it| it.has_default_host())?.host))
            };
            locked
                .or_else(in_state)
                .or_else(of_others)
                .map_or_else(|| source.clone(), |host| source.with_host(host))
        };
        let options = LoadOptions {
            inputs: &self.inputs,
            workspace: &self.workspace,
            modules,
            provider_host: &provider_host,
        };
        Ok(work(&mut self.loader, &options))
    }

    /// The scope in which the backend and encryption blocks are evaluated.
    pub(crate) fn early_scope(&self) -> EarlyScope<'_> {
        EarlyScope::new(&self.root, &self.inputs, &self.workspace)
    }

    /// Asks for each required variable that has no value yet.
    pub(crate) fn ask_for(
        &mut self,
        wanted: impl IntoIterator<Item = Variable>,
    ) -> Result<(), Diagnostic> {
        for variable in wanted {
            if let Some(text) = self.operator.ask_variable(&variable)? {
                self.inputs.answer(variable.name.clone(), text);
            }
        }
        Ok(())
    }

    /// Does `work` that reads variables early. If it fails for want of some, asks for just those,
    /// and does it again: most variables are not needed before the plan.
    pub(crate) fn asking<T>(
        &mut self,
        work: impl Fn(&mut Self) -> Result<T, Diagnostics>,
    ) -> Result<T, Diagnostics> {
        loop {
            let errors = match work(self) {
                Ok(done) => return Ok(done),
                Err(errors) => errors,
            };
            let missing = self.inputs.missing(&self.root);
            let before = missing.len();
            let blamed = |it: &&Variable| errors.iter().any(|e| e.span.as_ref() == Some(&it.span));
            let wanted: Vec<_> = missing.into_iter().filter(blamed).cloned().collect();
            self.ask_for(wanted)?;
            if self.inputs.missing(&self.root).len() == before {
                return Err(errors);
            }
        }
    }

    /// The root variables, ready for the engine. A required one that is not set is an error, or with
    /// `may_lack` is left out, which makes it unknown.
    pub(crate) fn variables(
        &self,
        module: &Module,
        may_lack: bool,
        found: &mut Diagnostics,
    ) -> Variables {
        let (mut given, problems) = self.inputs.values(module);
        let unreadable = problems.has_errors();
        found.extend(problems);
        let prepare = |variable: &Variable| {
            let (value, span) = given.remove(&variable.name).map(|it| (it.value, it.span)).unzip();
            // A value that could not be read has its error already.
            if value.is_none() && variable.default.is_none() && (may_lack || unreadable) {
                return None;
            }
            Some((
                variable.name.clone(),
                found.collect_result(variable.prepare(value, span.flatten().as_ref()))?,
            ))
        };
        module.variables.values().filter_map(prepare).collect()
    }
}

pub(crate) fn collect_inputs(assignments: &[Assignment]) -> Result<Inputs, Diagnostics> {
    let environment = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    Inputs::collect(root(), environment, assignments)
}
