//! What plan, import and the console have in common: gathering their inputs, and calling the engine.

use std::num::NonZeroUsize;
use std::sync::Arc;

use firma_backend::Settings;
use firma_builtin::{BuiltinProvisioners, ProcessCommands};
use firma_config::Config;
use firma_engine::{Runtime, Variables};
use firma_model::{Observer, ProviderFactory};
use firma_plugin::log;
use firma_state::LoadedState;
use firma_syntax::{Diagnostic, Diagnostics};

use crate::open_store::OpenStore;
use crate::timings::{TimedObserver, TimedProviders};
use crate::{Project, STACK_SIZE, StateAccess, root};

/// The engine's inputs, with the providers on their way up.
pub(crate) struct Session<'a> {
    pub settings: Settings,
    pub store: OpenStore<'a>,
    pub loaded: LoadedState,
    pub config: Arc<Config>,
    pub variables: Variables,
    pub warnings: Diagnostics,
}

impl<'a> Project<'a> {
    /// Asks for the variables that have no value. It comes before the lock, which others may wait for.
    pub(crate) fn ask_for_missing(&mut self) -> Result<(), Diagnostic> {
        let missing: Vec<_> = self.inputs.missing(&self.root).into_iter().cloned().collect();
        self.ask_for(missing)
    }

    /// With `may_lack`, a variable that is not set is unknown.
    pub(crate) fn session(
        &mut self,
        operation: &str,
        access: &StateAccess,
        may_lack: bool,
    ) -> Result<Session<'a>, Diagnostics> {
        log(&format!(
            "[INFO] firma {} begins {operation} in workspace {:?}",
            env!("CARGO_PKG_VERSION"),
            self.workspace
        ));
        let settings = self.backend_settings()?;
        let mut store = self.store(&settings, operation, access)?;
        self.launch.end_phase("lock");
        // The state is read while the files are parsed and the providers start.
        let (configured, loaded) = std::thread::scope(|scope| {
            let reader = std::thread::Builder::new()
                .stack_size(STACK_SIZE)
                .spawn_scoped(scope, || store.load());
            let configured = self.configure(may_lack);
            let loaded = match reader {
                Ok(reader) => {
                    reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
                }
                Err(error) => Err(Diagnostic::error("Cannot start a thread", error.to_string())),
            };
            (configured, loaded)
        });
        let ((config, variables, warnings), loaded) = (configured?, loaded?);
        log(&format!(
            "[DEBUG] Read {} modules, and a state with serial {}",
            config.iter().count(),
            loaded.state.serial
        ));
        self.operator.warn(&loaded.warnings);
        self.start_providers_of(&loaded.state)?;
        self.launch.end_phase("read the configuration and the state");
        Ok(Session { settings, store, loaded, config, variables, warnings })
    }

    fn configure(
        &mut self,
        may_lack: bool,
    ) -> Result<(Arc<Config>, Variables, Diagnostics), Diagnostics> {
        let (config, mut found) = self.load_config()?;
        let variables = self.variables(&config.module, may_lack, &mut found);
        if found.has_errors() {
            return Err(found);
        }
        self.start_providers(&config)?;
        Ok((config, variables, found))
    }

    pub(crate) fn with_runtime<T>(
        &self,
        parallelism: NonZeroUsize,
        work: impl FnOnce(&Runtime) -> T,
    ) -> T {
        let stopwatch = self.launch.stopwatch.as_ref();
        let providers = stopwatch.map(|it| TimedProviders(it, &*self.providers));
        let observer = stopwatch.map(|it| TimedObserver(it, self.operator));
        work(&Runtime {
            providers: providers
                .as_ref()
                .map_or(&*self.providers, |timed| timed as &dyn ProviderFactory),
            provisioners: &BuiltinProvisioners::new(root()),
            commands: &ProcessCommands::new(root()),
            observer: observer.as_ref().map_or(self.operator as &dyn Observer, |timed| timed),
            stop: self.launch.stop(),
            parallelism: parallelism.get(),
            workspace: &self.workspace,
            base_dir: root(),
            cwd: &self.launch.cwd,
        })
    }
}

/// The parallelism of commands that have no flag for it, and the default of those that do.
pub const PARALLELISM: NonZeroUsize = NonZeroUsize::new(10).unwrap();
