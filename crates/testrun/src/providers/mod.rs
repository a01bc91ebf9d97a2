//! The providers of one run: real ones as the test file configures them, and mocks.

mod blocks;
mod stand_in;

use std::collections::BTreeMap;
use std::sync::Arc;

use firma_config::{Config, FakeValues, Mock, Preset, ProviderBlock, Run, TestFile};
use firma_engine::Runtime;
use firma_model::{
    ConfigResource, InstanceKey, Provider, ProviderConfig, ProviderFactory, ProviderResponse,
    ProviderSchemaSource, ProviderSource,
};
use firma_syntax::{Body, Diagnostic, Diagnostics};
use firma_value::Value;

use crate::names::Names;
use stand_in::StandIn;

/// What takes the place of real providers in one run.
pub(crate) struct Substitutes {
    mocks: BTreeMap<ProviderConfig, Mock>,
    overrides: BTreeMap<ConfigResource, FakeValues>,
}

impl Substitutes {
    /// Also evaluates the test file's provider blocks in `config`, since the engine knows neither
    /// `run` nor the variables that only the test has.
    pub fn install(
        config: &mut Config,
        file: &TestFile,
        run: &Run,
        names: &Names,
        runtime: &Runtime,
    ) -> Result<Self, Diagnostics> {
        let mut mocks = BTreeMap::new();
        for (name, provider) in file.providers_of(run) {
            let Some(block) = config.module.providers.get(name) else { continue };
            let resources = || config.iter().flat_map(|it| it.module.resources.values());
            let is_used = resources().any(|it| it.provider.config == block.addr);
            let is_mock = provider.mock.is_some();
            let instances = match blocks::evaluate(block, is_mock, runtime, names) {
                Ok(None) => continue,
                Ok(Some(instances)) => instances,
                // It may read the outputs of this very run, for the runs after it.
                Err(_) if !is_used => BTreeMap::new(),
                Err(errors) => return Err(errors),
            };
            let preset = Some(Preset { instances, is_mock });
            mocks.extend(provider.mock.clone().map(|mock| (block.addr.clone(), mock)));
            let body = Body::empty(block.span.clone());
            let block = ProviderBlock { preset, body, for_each: None, ..block.clone() };
            config.module.providers.insert(name.clone(), block);
        }
        let mut overrides = file.overrides.resources.clone();
        overrides.extend(run.overrides.resources.clone());
        Ok(Self { mocks, overrides })
    }

    /// Whether the real provider hears nothing of this resource's objects.
    pub fn fakes(&self, addr: &ConfigResource, provider: &ProviderConfig) -> bool {
        self.mocks.contains_key(provider) || self.overrides.contains_key(addr)
    }
}

/// The real providers, behind their substitutes.
pub(crate) struct TestProviders<'a> {
    pub real: &'a dyn ProviderFactory,
    pub substitutes: &'a Arc<Substitutes>,
}

impl TestProviders<'_> {
    fn stand_in(
        &self,
        addr: &ProviderConfig,
        real: Arc<dyn Provider>,
    ) -> Result<Arc<dyn Provider>, Diagnostic> {
        let (catalog, substitutes) = (self.schema_source(&addr.source)?, self.substitutes.clone());
        Ok(Arc::new(StandIn { addr: addr.clone(), real, catalog, substitutes }))
    }
}

impl ProviderFactory for TestProviders<'_> {
    fn schema_source(
        &self,
        source: &ProviderSource,
    ) -> Result<Arc<dyn ProviderSchemaSource>, Diagnostic> {
        self.real.schema_source(source)
    }

    fn version(&self, source: &ProviderSource) -> Option<String> {
        self.real.version(source)
    }

    fn get_any_provider(&self, source: &ProviderSource) -> Result<Arc<dyn Provider>, Diagnostic> {
        self.real.get_any_provider(source)
    }

    /// A mock's provider is never configured. It validates, and answers function calls and moves.
    fn configure_provider(
        &self,
        addr: &ProviderConfig,
        key: &InstanceKey,
        config: &Value,
    ) -> ProviderResponse<Arc<dyn Provider>> {
        let attempt = || {
            if self.substitutes.mocks.contains_key(addr) {
                return self
                    .stand_in(addr, self.get_any_provider(&addr.source)?)
                    .map(ProviderResponse::ok);
            }
            let ProviderResponse { value, diagnostics: complaints } =
                self.real.configure_provider(addr, key, config);
            Ok(ProviderResponse {
                value: value.map(|it| self.stand_in(addr, it)).transpose()?,
                diagnostics: complaints,
            })
        };
        attempt().unwrap_or_else(|error| ProviderResponse::error(&error.summary, &error.detail))
    }
}
