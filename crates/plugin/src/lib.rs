//! Provider processes: the handshake, gRPC versions 5 and 6, and the schema cache. Decides nothing.

mod attached;
mod catalog;
mod client;
mod connection;
mod pool;
mod process;
mod wire;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use firma_model::{
    InstanceKey, Provider, ProviderConfig, ProviderDiagnostic, ProviderFactory, ProviderResponse,
    ProviderSchemaSource, ProviderSource,
};
use firma_syntax::Diagnostic;
use firma_value::Value;

pub use attached::Attached;
use pool::{Origin, Pool};
use process::Launcher;
pub use process::log;

/// An installed provider.
#[derive(Clone, Debug)]
pub struct Binary {
    pub source: ProviderSource,
    /// A development build has none.
    pub version: Option<String>,
    pub path: PathBuf,
    /// The file's SHA-256 in hex, which is part of its key in the schema cache.
    pub sha256: String,
}

/// What all providers of a run share.
#[derive(Clone, Debug)]
pub struct Options {
    /// firma's private cache folder. Without one, every run asks for the schemas.
    pub cache_dir: Option<PathBuf>,
    pub working_dir: PathBuf,
}

/// The external providers of one run. Each starts when it is first needed, and all end with this
/// value.
pub struct Plugins {
    pools: BTreeMap<ProviderSource, Arc<Pool>>,
    launcher: Arc<Launcher>,
}

impl Plugins {
    /// Starts nothing yet.
    pub fn new(binaries: Vec<Binary>, options: Options) -> Self {
        let launcher = Arc::new(Launcher::new(options.working_dir));
        let pools = binaries.into_iter().map(|binary| {
            let source = binary.source.clone();
            let cache = options
                .cache_dir
                .as_deref()
                .and_then(|dir| catalog::CacheEntry::new(dir, &binary.sha256));
            (source, Arc::new(Pool::new(Origin::Binary(binary), cache, launcher.clone())))
        });
        Self { pools: pools.collect(), launcher }
    }

    /// Adds providers that someone else runs. Each takes the place of an installed one.
    #[must_use]
    pub fn with_attached(mut self, attached: Vec<Attached>) -> Self {
        for provider in attached {
            let source = provider.source.clone();
            self.pools.insert(
                source,
                Arc::new(Pool::new(Origin::Attached(provider), None, self.launcher.clone())),
            );
        }
        self
    }

    /// Starts a provider and loads its schemas in the background. A failure is reported at its
    /// first use.
    pub fn start_early(&self, source: &ProviderSource) {
        self.pools.get(source).inspect(|pool| pool.start_early());
    }

    /// While this is set, each provider in use keeps one unconfigured process ready, so that the
    /// next plan or apply does not wait for a start. Clearing it leaves the running spares.
    pub fn set_keeps_spare(&self, keeps_spare: bool) {
        self.pools.values().for_each(|pool| pool.set_keeps_spare(keeps_spare));
    }

    /// Asks every running provider to cut its calls short, and returns at once.
    pub fn stop(&self) {
        self.launcher.stop_all();
    }

    fn pool(&self, source: &ProviderSource) -> Result<&Arc<Pool>, Diagnostic> {
        self.pools.get(source).ok_or_else(|| {
            let detail = format!(
                "The provider {} is needed, but not installed. Run \"firma init\".",
                source.to_short_string()
            );
            Diagnostic::error("Missing provider", detail)
        })
    }
}

impl ProviderFactory for Plugins {
    fn schema_source(
        &self,
        source: &ProviderSource,
    ) -> Result<Arc<dyn ProviderSchemaSource>, Diagnostic> {
        Ok(self.pool(source)?.catalog()?)
    }

    fn version(&self, source: &ProviderSource) -> Option<String> {
        self.pools.get(source)?.version()
    }

    fn get_any_provider(&self, source: &ProviderSource) -> Result<Arc<dyn Provider>, Diagnostic> {
        Ok(self.pool(source)?.any_client()?)
    }

    fn configure_provider(
        &self,
        addr: &ProviderConfig,
        _: &InstanceKey,
        config: &Value,
    ) -> ProviderResponse<Arc<dyn Provider>> {
        let reply = self.pool(&addr.source).and_then(|pool| pool.configure(config));
        reply.unwrap_or_else(|failure| complaint(failure).into())
    }
}

impl Drop for Plugins {
    fn drop(&mut self) {
        self.launcher.end_all();
    }
}

fn complaint(failure: Diagnostic) -> ProviderDiagnostic {
    ProviderDiagnostic::error(&failure.summary, &failure.detail)
}
