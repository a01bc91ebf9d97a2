//! SIGINT, SIGTERM and SIGHUP.

use std::time::{Duration, Instant};

use firma_model::CancellationSignal;
use firma_syntax::Diagnostic;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

/// Signals this close together are one interrupt: `timeout` signals its child, and then its group.
const REPEAT_WINDOW: Duration = Duration::from_millis(100);

/// Calls `stop` at the first signal, and at the second SIGINT or SIGTERM calls `prepare_abort` and
/// ends the process.
///
/// SIGHUP does not count towards those two. A closing session sends it from both the shell and the
/// kernel, and systemd sends it together with SIGTERM.
pub fn on_interrupt(
    stop: impl FnOnce(CancellationSignal) + Send + 'static,
    prepare_abort: impl FnOnce() + Send + 'static,
) -> Result<(), Diagnostic> {
    let watch = || {
        let hangup = (!is_hangup_ignored()).then_some(SIGHUP);
        let mut signals = Signals::new([SIGINT, SIGTERM].into_iter().chain(hangup))?;
        std::thread::Builder::new().spawn(move || {
            let (mut stop, mut first_interrupt) = (Some(stop), None);
            for number in &mut signals {
                if number != SIGHUP
                    && first_interrupt.get_or_insert_with(Instant::now).elapsed() > REPEAT_WINDOW
                {
                    prepare_abort();
                    // Providers and local commands end with firma.
                    std::process::exit(1)
                }
                let signal = if number == SIGINT {
                    CancellationSignal::Interrupt
                } else {
                    CancellationSignal::Terminate
                };
                if let Some(stop) = stop.take() {
                    // `stop` waits for providers, and a second signal must not wait with it.
                    std::thread::spawn(move || stop(signal));
                }
            }
        })
    };
    watch()
        .map(drop)
        .map_err(|error| Diagnostic::error("Cannot listen for interrupts", error.to_string()))
}

/// Whether firma inherited SIGHUP as ignored, as it does under `nohup`.
#[expect(unsafe_code, reason = "no safe interface reads a signal's disposition")]
fn is_hangup_ignored() -> bool {
    // SAFETY: all zeros are a valid `sigaction`, and with a null action the call only writes to it.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(SIGHUP, std::ptr::null(), &raw mut current) == 0
            && current.sa_sigaction == libc::SIG_IGN
    }
}
