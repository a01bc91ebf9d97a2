//! Runs a local program to its end, or ends it together with all that it started.
//!
//! The program stays in firma's process group, so that it can prompt on the terminal, as `sudo` and
//! `ssh` do.

mod process_table;
mod tree;

use std::io::{self, Read};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::time::{Duration, Instant};

use firma_model::{CancellationSignal, CancellationToken};
use rustix::process::Signal;

use tree::ProcessTree;

/// How soon a request to end the program is noticed.
const TICK: Duration = Duration::from_millis(50);
/// How long an interrupted program may run its signal handlers before it is killed.
const GRACE_PERIOD: Duration = Duration::from_secs(30);

/// Which of the program's streams some bytes came from.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Stream {
    Output,
    Error,
}

/// Whether the two streams share a pipe, which keeps their order.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Streams {
    Merged,
    Apart,
}

/// Hands the output to `receive`, and returns the exit status. `None` if the program was interrupted,
/// or was killed because `should_kill` returned true.
pub(crate) fn run(
    mut command: Command,
    streams: Streams,
    receive: impl FnMut(Stream, &[u8]),
    stop: &CancellationToken,
    should_kill: impl Fn() -> bool,
) -> io::Result<Option<ExitStatus>> {
    let (sender, chunks) = sync_channel(16);
    let output = pipe(Stream::Output, sender.clone())?;
    let error = if streams == Streams::Merged {
        output.try_clone()?
    } else {
        pipe(Stream::Error, sender.clone())?
    };
    command.stdin(Stdio::null()).stdout(output).stderr(error);
    // The streams only end once every copy of their writing ends is closed.
    let mut tree = ProcessTree::spawn(command)?;
    drop(sender);

    let mut output = OutputReader { chunks, receive, delay: Duration::from_micros(100) };
    let mut status = None;
    while status.is_none() && !stop.is_cancelled() && !should_kill() {
        if output.forward_chunk() {
            status = tree.root.try_wait()?;
        }
    }
    // Ctrl-C can end the program before firma has handled it, and leave its children cleaning up.
    let signal = match (tree.take_group_signal(), status) {
        (None, Some(status)) => return Ok(Some(status)),
        (Some(signal), _) => signal,
        (None, None) if should_kill() => return tree.kill().map(|()| None),
        (None, None) => {
            // Only now is it forwarded, since many programs abort their cleanup at a second signal.
            let signal = match stop.signal() {
                Some(CancellationSignal::Interrupt) => Signal::INT,
                _ => Signal::TERM,
            };
            tree.send_signal(signal, |member| member.is_in_group);
            signal
        }
    };
    let deadline = Instant::now() + GRACE_PERIOD;
    wait_for_handlers(&mut tree, &mut output, signal, || {
        should_kill() || Instant::now() > deadline
    });
    tree.kill().map(|()| None)
}

/// Waits for the end of a tree whose members in firma's process group have received `signal`.
///
/// The other members did not receive it, and a script's background jobs ignore SIGINT. When only
/// such processes remain, they get SIGTERM.
fn wait_for_handlers(
    tree: &mut ProcessTree,
    output: &mut OutputReader<impl FnMut(Stream, &[u8])>,
    signal: Signal,
    has_timed_out: impl Fn() -> bool,
) {
    let mut has_terminated_rest = false;
    while !has_timed_out() {
        let (next_listing, mut has_output_ended) = (Instant::now() + TICK, false);
        while Instant::now() < next_listing {
            has_output_ended = output.forward_chunk();
        }
        let members = tree.list_members();
        if members.is_empty() && has_output_ended {
            return;
        }
        let has_foreground_member =
            members.iter().any(|member| member.is_in_group && !member.is_background_job);
        if !has_foreground_member && !std::mem::replace(&mut has_terminated_rest, true) {
            tree.send_signal(Signal::TERM, |member| signal != Signal::TERM || !member.is_in_group);
        }
    }
}

struct OutputReader<Receive> {
    chunks: Receiver<(Stream, Vec<u8>)>,
    receive: Receive,
    /// The backoff between polls once the output has ended.
    delay: Duration,
}

impl<Receive: FnMut(Stream, &[u8])> OutputReader<Receive> {
    /// Blocks for at most one `TICK`. Returns whether the output has ended.
    fn forward_chunk(&mut self) -> bool {
        match self.chunks.recv_timeout(TICK) {
            Ok((stream, chunk)) => (self.receive)(stream, &chunk),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => {
                std::thread::sleep(self.delay);
                self.delay = TICK.min(self.delay * 2);
                return true;
            }
        }
        false
    }
}

/// A pipe whose content a thread forwards.
fn pipe(stream: Stream, sender: SyncSender<(Stream, Vec<u8>)>) -> io::Result<io::PipeWriter> {
    let (mut reader, writer) = io::pipe()?;
    std::thread::Builder::new().name("command output".into()).spawn(move || {
        let mut buffer = [0; 8192];
        loop {
            match reader.read(&mut buffer) {
                Ok(count)
                    if count > 0 && sender.send((stream, buffer[..count].to_vec())).is_ok() => {}
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                _ => return,
            }
        }
    })?;
    Ok(writer)
}

/// Completes the sentence "The command ...".
pub(crate) fn describe(status: ExitStatus) -> String {
    match status.code() {
        Some(code) => format!("exited with status {code}"),
        None => format!("was ended by {status}"),
    }
}

/// A command that runs in `dir`, where a relative path to the program starts too.
pub(crate) fn command_in(dir: &std::path::Path, program: &str) -> io::Result<Command> {
    let mut command = match program.contains('/') {
        true => Command::new(std::path::absolute(dir.join(program))?),
        false => Command::new(program),
    };
    command.current_dir(dir);
    Ok(command)
}
