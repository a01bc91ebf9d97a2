//! The processes of one provider.
//!
//! A provider reads files and creates tokens when it is configured, so equal arguments do not give
//! an equal provider. Each call of `configure` therefore takes a process that was never configured.
//!
//! In `firma apply`, the first process validates the configuration, and is then configured for the
//! plan. A spare starts beside it, and the apply configures that one. The first process then exits.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use firma_model::{Provider, ProviderResponse};
use firma_syntax::Diagnostic;
use firma_value::Value;
use parking_lot::Mutex;

use crate::catalog::{CacheEntry, PluginCatalog};
use crate::client::Client;
use crate::process::{Launcher, Process};
use crate::{Attached, Binary, wire};

pub(crate) enum Origin {
    Binary(Binary),
    Attached(Attached),
}

/// Work that happens once, however many ask for it, and whose failure they all get.
type Once<T> = OnceLock<Result<Arc<T>, Diagnostic>>;

/// A process that starts at its first use.
#[derive(Default)]
struct LazyProcess {
    process: Once<Process>,
    client: Once<Client>,
    has_sent_schema: AtomicBool,
}

#[derive(Default)]
struct Processes {
    /// Serves the calls that need no configuration: the first process, and later the one that was
    /// configured last.
    current: Arc<LazyProcess>,
    is_current_configured: bool,
    spare: Option<Arc<LazyProcess>>,
    keeps_spare: bool,
}

pub(crate) struct Pool {
    origin: Origin,
    cache: Option<CacheEntry>,
    launcher: Arc<Launcher>,
    catalog: Once<PluginCatalog>,
    processes: Mutex<Processes>,
}

impl Pool {
    pub(crate) fn new(origin: Origin, cache: Option<CacheEntry>, launcher: Arc<Launcher>) -> Self {
        Self { origin, cache, launcher, catalog: Once::new(), processes: Mutex::default() }
    }

    pub(crate) fn version(&self) -> Option<String> {
        match &self.origin {
            Origin::Binary(binary) => binary.version.clone(),
            Origin::Attached(_) => None,
        }
    }

    pub(crate) fn start_early(self: &Arc<Self>) {
        self.start_in_background(self.current());
        self.replenish_spare();
    }

    pub(crate) fn set_keeps_spare(&self, keeps_spare: bool) {
        self.processes.lock().keeps_spare = keeps_spare;
    }

    pub(crate) fn catalog(&self) -> Result<Arc<PluginCatalog>, Diagnostic> {
        let load = || {
            let source = match &self.origin {
                Origin::Binary(Binary { source, .. })
                | Origin::Attached(Attached { source, .. }) => source,
            };
            let cached = self.cache.as_ref().and_then(CacheEntry::read);
            if let Some(catalog) =
                cached.and_then(|declared| PluginCatalog::new(source, declared).ok())
            {
                return Ok(Arc::new(catalog));
            }
            let current = self.current();
            let declared = crate::catalog::ask(&*self.start_process(&current)?)?;
            current.has_sent_schema.store(true, Ordering::Relaxed);
            let catalog = PluginCatalog::new(source, declared.clone())?;
            // A provider that has to be asked in every run gains nothing from the cache.
            if let Some(cache) =
                self.cache.as_ref().filter(|_| catalog.capabilities.schema_call_optional)
            {
                cache.write(&declared);
            }
            Ok(Arc::new(catalog))
        };
        self.catalog.get_or_init(load).clone()
    }

    /// A client whose process may or may not be configured.
    pub(crate) fn any_client(&self) -> Result<Arc<Client>, Diagnostic> {
        self.connect_client(&self.current())
    }

    pub(crate) fn configure(
        self: &Arc<Self>,
        config: &Value,
    ) -> Result<ProviderResponse<Arc<dyn Provider>>, Diagnostic> {
        let unconfigured = self.take_unconfigured();
        self.replenish_spare();
        let client = self.connect_client(&unconfigured)?;
        let response = client.configure(config);
        if response.has_errors() {
            return Ok(ProviderResponse { value: None, diagnostics: response.diagnostics });
        }
        self.processes.lock().current = unconfigured;
        Ok(ProviderResponse { value: Some(client), diagnostics: response.diagnostics })
    }

    fn current(&self) -> Arc<LazyProcess> {
        self.processes.lock().current.clone()
    }

    fn take_unconfigured(&self) -> Arc<LazyProcess> {
        let mut processes = self.processes.lock();
        match std::mem::replace(&mut processes.is_current_configured, true) {
            false => processes.current.clone(),
            true => processes.spare.take().unwrap_or_default(),
        }
    }

    fn replenish_spare(self: &Arc<Self>) {
        let mut processes = self.processes.lock();
        if processes.keeps_spare && processes.spare.is_none() {
            self.start_in_background(processes.spare.insert(Arc::default()).clone());
        }
    }

    /// If the thread cannot be spawned, the process starts at its first use. That use also reports
    /// any error.
    fn start_in_background(self: &Arc<Self>, lazy: Arc<LazyProcess>) {
        let pool = self.clone();
        let thread = std::thread::Builder::new().name("provider start".into());
        drop(thread.spawn(move || drop(pool.connect_client(&lazy))));
    }

    fn connect_client(&self, lazy: &LazyProcess) -> Result<Arc<Client>, Diagnostic> {
        let connect = || {
            // The process comes first: it takes longest, and another thread can read the cache.
            let (process, catalog) = (self.start_process(lazy)?, self.catalog()?);
            if !catalog.capabilities.schema_call_optional
                && !lazy.has_sent_schema.load(Ordering::Relaxed)
            {
                // Such a provider initializes itself in this call.
                process.call::<(), ()>(wire::GET_SCHEMA, ())?;
            }
            Ok(Arc::new(Client::new(process, catalog)))
        };
        lazy.client.get_or_init(connect).clone()
    }

    fn start_process(&self, lazy: &LazyProcess) -> Result<Arc<Process>, Diagnostic> {
        let start = || match &self.origin {
            Origin::Binary(binary) => self.launcher.start(binary).map(Arc::new),
            Origin::Attached(provider) => self.launcher.attach(provider).map(Arc::new),
        };
        lazy.process.get_or_init(start).clone()
    }
}
