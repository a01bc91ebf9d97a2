//! The providers of one run: the built-in one, and the installed ones as they turn out to be needed.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use firma_builtin::{BuiltinCatalog, BuiltinProvider};
use firma_config::Config;
use firma_install::{Installed, Requirements, installed_providers};
use firma_model::{
    InstanceKey, Provider, ProviderConfig, ProviderFactory, ProviderResponse, ProviderSchemaSource,
    ProviderSource,
};
use firma_plugin::{Attached, Binary, Plugins};
use firma_state::State;
use firma_syntax::{Diagnostic, Diagnostics};
use firma_value::Value;
use parking_lot::RwLock;

use crate::{Project, launch, root};

#[derive(Default)]
pub(crate) struct ProviderSet {
    builtin: OnceLock<Arc<BuiltinProvider>>,
    /// Those of the configuration come first, so that they start while the state is still being read.
    external: RwLock<BTreeMap<ProviderSource, Arc<Plugins>>>,
    keeps_spare: AtomicBool,
}

impl ProviderSet {
    pub fn stop(&self) {
        self.external.read().values().for_each(|plugins| plugins.stop());
    }

    /// See [`Plugins::set_keeps_spare`]. It also holds for providers that are added later.
    pub fn set_keeps_spare(&self, keeps_spare: bool) {
        self.keeps_spare.store(keeps_spare, Ordering::Relaxed);
        self.external.read().values().for_each(|plugins| plugins.set_keeps_spare(keeps_spare));
    }

    pub fn versions(&self) -> BTreeMap<String, String> {
        let external = self.external.read();
        external
            .iter()
            .filter_map(|(source, plugins)| {
                Some((source.to_short_string(), plugins.version(source)?))
            })
            .collect()
    }

    pub fn start_early(&self, sources: impl IntoIterator<Item = ProviderSource>) {
        let external = self.external.read();
        for source in sources {
            external.get(&source).inspect(|plugins| plugins.start_early(&source));
        }
    }

    fn builtin(&self, source: &ProviderSource) -> Option<Arc<BuiltinProvider>> {
        self.builtin.get().filter(|_| source.is_builtin()).cloned()
    }

    fn external(&self, source: &ProviderSource) -> Result<Arc<Plugins>, Diagnostic> {
        self.external.read().get(source).cloned().ok_or_else(|| {
            Diagnostic::error(
                format!("Provider {source} is not installed"),
                "Run \"firma init\" to install it.",
            )
        })
    }
}

impl ProviderFactory for ProviderSet {
    fn schema_source(
        &self,
        source: &ProviderSource,
    ) -> Result<Arc<dyn ProviderSchemaSource>, Diagnostic> {
        if source.is_builtin() {
            Ok(Arc::new(BuiltinCatalog))
        } else {
            self.external(source)?.schema_source(source)
        }
    }

    fn version(&self, source: &ProviderSource) -> Option<String> {
        self.external(source).ok()?.version(source)
    }

    fn get_any_provider(&self, source: &ProviderSource) -> Result<Arc<dyn Provider>, Diagnostic> {
        match self.builtin(source) {
            Some(builtin) => Ok(builtin),
            None => self.external(source)?.get_any_provider(source),
        }
    }

    fn configure_provider(
        &self,
        addr: &ProviderConfig,
        key: &InstanceKey,
        config: &Value,
    ) -> ProviderResponse<Arc<dyn Provider>> {
        match (self.builtin(&addr.source), self.external(&addr.source)) {
            (Some(builtin), _) => ProviderResponse::ok(builtin),
            (None, Ok(plugins)) => plugins.configure_provider(addr, key, config),
            (None, Err(error)) => ProviderResponse::error(&error.summary, &error.detail),
        }
    }
}

impl Project<'_> {
    /// Starts a spare process for each provider during the plan, for the apply that follows it.
    #[must_use]
    pub fn with_spare_providers(self) -> Self {
        self.providers.set_keeps_spare(true);
        self
    }

    /// Checks that these providers are installed as the lock file says, and makes them available. None starts.
    pub(crate) fn add_providers(&self, wanted: Requirements) -> Result<(), Diagnostics> {
        self.add_providers_to(&self.providers, wanted)
    }

    pub(crate) fn add_providers_to(
        &self,
        set: &ProviderSet,
        mut wanted: Requirements,
    ) -> Result<(), Diagnostics> {
        // Without its keys, as in `validate`, the built-in provider still serves all but encrypted remote states.
        set.builtin.get_or_init(|| {
            let provider = BuiltinProvider::new(root(), self.encryption().unwrap_or_default());
            Arc::new(provider.with_control(self.run_control()))
        });
        wanted
            .retain(|source, _| !source.is_builtin() && !set.external.read().contains_key(source));
        if wanted.is_empty() {
            return Ok(());
        }
        let sources: Vec<_> = wanted.keys().cloned().collect();
        let attached = take_attached(&mut wanted)?;
        let installed = installed_providers(&self.folder, self.launch.cli_config()?, &wanted)?;
        for Installed { source, executable, .. } in &installed {
            firma_plugin::log(&format!("[DEBUG] Provider {source} is {}", executable.display()));
        }

        let options = firma_plugin::Options {
            cache_dir: self.folder.cache_dir.clone(),
            working_dir: root().into(),
        };
        let plugins = Plugins::new(installed.into_iter().map(binary).collect(), options);
        let plugins = Arc::new(plugins.with_attached(attached));
        plugins.set_keeps_spare(set.keeps_spare.load(Ordering::Relaxed));
        set.external.write().extend(sources.into_iter().map(|source| (source, plugins.clone())));
        Ok(())
    }

    /// Adds all that a configuration requires, and starts those that it uses.
    pub(crate) fn start_providers(&self, config: &Config) -> Result<(), Diagnostics> {
        self.add_providers(config.provider_requirements())?;
        self.launch
            .cli_config()
            .iter()
            .for_each(|settings| self.operator.warn(&settings.warnings()));
        self.providers.start_early(config.provider_configs().into_iter().map(|it| it.source));
        Ok(())
    }

    /// Adds and starts those of a state's objects, which the configuration may have dropped.
    pub(crate) fn start_providers_of(&self, state: &State) -> Result<(), Diagnostics> {
        let wanted = requirements_of(state);
        self.add_providers(wanted.clone())?;
        self.providers.start_early(wanted.into_keys());
        Ok(())
    }
}

/// Any version of each provider that has objects in a state.
pub(crate) fn requirements_of(state: &State) -> Requirements {
    state
        .resources
        .values()
        .map(|resource| (resource.provider.source.clone(), Default::default()))
        .collect()
}

/// Takes out of `wanted` the providers that someone else runs, and which need no installation.
pub(crate) fn take_attached(wanted: &mut Requirements) -> Result<Vec<Attached>, Diagnostic> {
    let mut attached =
        Attached::parse(&launch::variable("TF_REATTACH_PROVIDERS").unwrap_or_default())?;
    attached.retain(|it| wanted.remove(&it.source).is_some());
    Ok(attached)
}

fn binary(installed: Installed) -> Binary {
    let Installed { source, version, executable, sha256 } = installed;
    Binary { source, version: version.map(|it| it.to_string()), path: executable, sha256 }
}
