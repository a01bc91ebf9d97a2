//! Runs each call to a service on a thread of its own, so that a hung call blocks no other thread.
//!
//! For example, a server accepts an upload and never responds. After [`OVERDUE`] the caller is told
//! of the delay, and the user gets a warning. The call may still succeed. It is abandoned at its
//! timeout, or as soon as the user interrupts the run. Its thread then keeps the client, so every
//! later call fails at once, and no two uploads can overtake each other.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use firma_http::Activity;
use firma_syntax::Diagnostic;

use super::Fault;
use crate::RunControl;

/// How long a call may go without progress before it is reported.
const OVERDUE: Duration = Duration::from_secs(5);

/// How often a waiting caller checks for an interrupt.
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// How long a call may go without progress before it is abandoned.
#[derive(Clone, Copy)]
pub(crate) struct Timeouts {
    pub normal: Duration,
    pub interrupted: Duration,
}

impl Default for Timeouts {
    /// Leaves the limit to the client, unless the run is interrupted.
    fn default() -> Self {
        Self { normal: Duration::MAX, interrupted: OVERDUE }
    }
}

enum Event<T> {
    Activity(Activity),
    Finished(T),
}

pub(crate) struct Watchdog<Client> {
    /// After a call was abandoned, that call's error.
    client: Result<Client, Fault>,
    location: String,
    control: RunControl,
}

impl<Client: Send + 'static> Watchdog<Client> {
    pub fn new(client: Client, location: &str, control: &RunControl) -> Self {
        Self { client: Ok(client), location: location.to_owned(), control: control.clone() }
    }

    /// `None` once a call has been abandoned.
    pub fn client(&self) -> Option<&Client> {
        self.client.as_ref().ok()
    }

    /// For a call during which nothing is unsaved.
    pub fn call<T: Send + 'static>(
        &mut self,
        operation: impl FnOnce(&mut Client) -> Result<T, Fault> + Send + 'static,
    ) -> Result<T, Fault> {
        self.call_with(Timeouts::default(), operation, String::new)
    }

    /// `on_delay` is called repeatedly while the call is overdue or is being retried, or the process
    /// is about to exit. It returns text to add to the warning.
    pub fn call_with<T: Send + 'static>(
        &mut self,
        timeouts: Timeouts,
        operation: impl FnOnce(&mut Client) -> Result<T, Fault> + Send + 'static,
        on_delay: impl FnMut() -> String,
    ) -> Result<T, Fault> {
        let client = std::mem::replace(&mut self.client, Err(thread_ended()));
        let finished = client.and_then(|mut client| {
            let (sender, events) = mpsc::channel();
            let run = move || {
                let activities = sender.clone();
                firma_http::observe_thread(move |activity| {
                    activities.send(Event::Activity(activity)).is_ok()
                });
                let result = operation(&mut client);
                let _ = sender.send(Event::Finished((client, result)));
            };
            std::thread::Builder::new().name("state store".to_owned()).spawn(run).map_err(
                |error| Fault::Lasting(format!("a thread could not be started: {error}")),
            )?;
            self.wait_for_result(&events, timeouts, on_delay)
        });
        let (client, result) = finished.inspect_err(|fault| self.client = Err(fault.clone()))?;
        self.client = Ok(client);
        result
    }

    fn wait_for_result<T>(
        &self,
        events: &Receiver<Event<T>>,
        timeouts: Timeouts,
        mut on_delay: impl FnMut() -> String,
    ) -> Result<T, Fault> {
        let (mut last_progress, mut last_error) = (Instant::now(), None);
        let mut is_reported = false;
        loop {
            match events.recv_timeout(POLL_INTERVAL) {
                Ok(Event::Finished(result)) => return Ok(result),
                // Attempts that keep failing transfer bytes too.
                Ok(Event::Activity(Activity::Transfer)) if last_error.is_some() => {}
                Ok(Event::Activity(Activity::Transfer)) => last_progress = Instant::now(),
                Ok(Event::Activity(Activity::Retry(error))) => last_error = Some(error),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Err(thread_ended()),
            }
            let elapsed = last_progress.elapsed();
            let describe = || {
                let unresponsive = || format!("no response for {} seconds", elapsed.as_secs());
                last_error.clone().unwrap_or_else(unresponsive)
            };
            if self.control.stop().is_cancelled() && elapsed >= timeouts.interrupted {
                return Err(Fault::Passing(format!("{}, and the run was interrupted", describe())));
            }
            if elapsed >= timeouts.normal {
                return Err(Fault::Passing(describe()));
            }
            let is_overdue = elapsed >= OVERDUE;
            if !(is_overdue || is_reported || last_error.is_some() || self.control.is_aborting()) {
                continue;
            }
            let effect = on_delay();
            if is_overdue && !std::mem::replace(&mut is_reported, true) {
                let limit = match timeouts.normal {
                    Duration::MAX => String::new(),
                    // The number of attempts ends the retries sooner.
                    _ if last_error.is_some() => String::new(),
                    timeout => format!(" for up to {} seconds", timeout.as_secs()),
                };
                let detail = format!(
                    "{}: {}. firma keeps trying{limit}, and an interrupt stops the run. {effect}",
                    self.location,
                    describe()
                );
                let summary = "The state store is not responding";
                self.control.warn(Diagnostic::warning(summary, detail.trim_end()));
            }
        }
    }
}

fn thread_ended() -> Fault {
    Fault::Lasting("the thread of the call ended without a result".into())
}
