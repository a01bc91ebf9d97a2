//! What is taken from the process before `-chdir` moves it.

use std::path::PathBuf;
use std::sync::Arc;

use firma_backend::RunControl;
use firma_install::CliConfig;
use firma_model::CancellationToken;
use firma_syntax::Diagnostics;

use crate::timings::{Stopwatch, Timings};

/// The circumstances in which firma was started.
pub struct Launch {
    /// A command that needs no provider works even if this is broken.
    cli_config: Result<CliConfig, Diagnostics>,
    pub(crate) cwd: PathBuf,
    pub(crate) control: RunControl,
    pub(crate) stopwatch: Option<Arc<Stopwatch>>,
}

impl Launch {
    /// Notes the current folder, and reads the CLI configuration, whose path may be relative to it.
    pub fn capture() -> Self {
        let cwd = std::env::current_dir().unwrap_or_else(|_| crate::root().into());
        Self { cli_config: CliConfig::load(), cwd, control: RunControl::default(), stopwatch: None }
    }

    /// Keeps account of time from now on.
    pub fn start_timing(&mut self) {
        self.stopwatch = Some(Arc::new(Stopwatch::start()));
    }

    /// Where the time went, if account was kept.
    pub fn timings(&self) -> Option<Timings> {
        self.end_phase("report, and stop providers");
        self.stopwatch.as_deref().map(Stopwatch::read)
    }

    pub(crate) fn end_phase(&self, name: &str) {
        self.stopwatch.iter().for_each(|stopwatch| stopwatch.end_phase(name));
    }

    /// What an interrupt requests.
    pub fn stop(&self) -> &CancellationToken {
        self.control.stop()
    }

    /// The CLI configuration, or what is wrong with it.
    pub fn cli_config(&self) -> Result<&CliConfig, Diagnostics> {
        self.cli_config.as_ref().map_err(Clone::clone)
    }
}

/// An environment variable, unless it is empty.
pub(crate) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// Where `init` keeps what it installs and decides.
pub fn data_dir() -> PathBuf {
    variable("TF_DATA_DIR").map_or_else(|| ".terraform".into(), PathBuf::from)
}
