//! Connects a store to the command that uses it: interrupts come in, and warnings go out.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use firma_model::CancellationToken;
use firma_syntax::Diagnostic;
use parking_lot::{Condvar, Mutex};

use crate::rescue::push_hint;

/// How long an abort waits for a local disk that does not respond.
const ABORT_TIMEOUT: Duration = Duration::from_secs(10);

/// Shows a warning at once. It is called from any thread.
pub type WarningSink = Arc<dyn Fn(Diagnostic) + Send + Sync>;

/// Clones share everything but the warning sink. The default is never interrupted.
#[derive(Clone, Default)]
pub struct RunControl {
    stop: CancellationToken,
    warning_sink: Option<WarningSink>,
    shared: Arc<(Mutex<Status>, Condvar)>,
}

#[derive(Default)]
struct Status {
    is_aborting: bool,
    guard_count: usize,
    rescue_path: Option<PathBuf>,
}

impl RunControl {
    /// What the first signal requests. A store then stops waiting for an unresponsive service.
    pub fn stop(&self) -> &CancellationToken {
        &self.stop
    }

    #[must_use]
    pub fn with_warning_sink(&self, sink: WarningSink) -> Self {
        Self { warning_sink: Some(sink), ..self.clone() }
    }

    /// Blocks until every result is in the store or in the rescue file, so that the process can
    /// exit. It does not wait for a service.
    pub fn prepare_abort(&self) {
        let (status, changed) = &*self.shared;
        let mut status = status.lock();
        status.is_aborting = true;
        changed.wait_while_for(&mut status, |status| status.guard_count > 0, ABORT_TIMEOUT);
        if let Some(path) = &status.rescue_path {
            self.warn(Diagnostic::warning("The state was not saved", push_hint(path)));
        }
    }

    pub(crate) fn is_aborting(&self) -> bool {
        self.shared.0.lock().is_aborting
    }

    pub(crate) fn warn(&self, warning: Diagnostic) {
        if let Some(sink) = &self.warning_sink {
            sink(warning);
        }
    }

    pub(crate) fn set_rescue_path(&self, path: Option<PathBuf>) {
        self.shared.0.lock().rescue_path = path;
    }

    /// Deletes the rescue file, where the state is safe elsewhere.
    pub(crate) fn delete_rescue_file(&self) {
        let _ = self.shared.0.lock().rescue_path.take().map(std::fs::remove_file);
    }

    pub(crate) fn guard_unsaved(&self) -> UnsavedGuard {
        self.shared.0.lock().guard_count += 1;
        UnsavedGuard(self.shared.clone())
    }
}

/// Exists while a result is only in memory, and blocks [`RunControl::prepare_abort`].
pub(crate) struct UnsavedGuard(Arc<(Mutex<Status>, Condvar)>);

impl Drop for UnsavedGuard {
    fn drop(&mut self) {
        let (status, changed) = &*self.0;
        status.lock().guard_count -= 1;
        changed.notify_all();
    }
}
