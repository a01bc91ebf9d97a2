//! Cooperative cancellation of a run.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

/// The signal that forwards a cancellation to local commands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CancellationSignal {
    /// SIGINT
    Interrupt,
    /// SIGTERM
    Terminate,
}

/// A cancellation flag that all clones share. After cancellation no operation starts, and running
/// operations are asked to terminate.
#[derive(Clone, Debug, Default)]
pub struct CancellationToken(Arc<(Mutex<Option<CancellationSignal>>, Condvar)>);

impl CancellationToken {
    pub fn cancel(&self) {
        self.cancel_with(CancellationSignal::Terminate);
    }

    /// Cancels with `signal`. If the token is already cancelled, the first signal is retained.
    pub fn cancel_with(&self, signal: CancellationSignal) {
        let (stored_signal, condvar) = &*self.0;
        stored_signal.lock().get_or_insert(signal);
        condvar.notify_all();
    }

    /// Returns `None` until the token is cancelled.
    pub fn signal(&self) -> Option<CancellationSignal> {
        *self.0.0.lock()
    }

    pub fn is_cancelled(&self) -> bool {
        self.signal().is_some()
    }

    /// Blocks until the token is cancelled or `timeout` elapses. Returns whether it is cancelled.
    pub fn wait_timeout(&self, timeout: Duration) -> bool {
        let (stored_signal, condvar) = &*self.0;
        let mut stored_signal = stored_signal.lock();
        condvar.wait_while_for(&mut stored_signal, |signal| signal.is_none(), timeout);
        stored_signal.is_some()
    }
}
