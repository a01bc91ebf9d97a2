//! One provider as the operating system sees it: a child, its streams and its socket folder.

use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tempfile::TempDir;

use super::handshake::{self, Address};
use super::last_words::LastWords;
use super::log::{Log, silencing_variables};
use super::tether::{self, Tether};
use crate::Binary;

const HANDSHAKE_PATIENCE: Duration = Duration::from_secs(60);
/// A dying provider closes its socket a moment before its exit status and last lines can be read.
const DEATH_PATIENCE: Duration = Duration::from_secs(2);
const MAX_LINE_BYTES: u64 = 1 << 20;
/// A socket's whole path must fit in about 100 bytes.
const MAX_TEMP_DIR_BYTES: usize = 64;

/// How a provider is told where to put its socket.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum SocketHint {
    OwnVariable,
    /// For older providers. It moves the temporary files of all that they run, so it is the second
    /// choice.
    TempDir,
}

pub(super) struct Child {
    running: Mutex<(std::process::Child, Tether)>,
    socket_dir: TempDir,
    first_line: Mutex<Receiver<String>>,
    last_words: Arc<Mutex<LastWords>>,
    stderr: JoinHandle<()>,
    /// Passes a line of the provider's on to the log, if there is one.
    pub log: Arc<dyn Fn(&str) + Send + Sync>,
}

impl Child {
    pub(super) fn spawn(
        binary: &Binary,
        dir: &Path,
        hint: SocketHint,
        log: Option<Arc<Log>>,
    ) -> io::Result<Self> {
        let socket_dir = private_folder()?;
        let mut command = Command::new(std::path::absolute(&binary.path)?);
        command.current_dir(dir).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command.envs(handshake::ENVIRONMENT).env_remove("PLUGIN_CLIENT_CERT");
        command.env("PLUGIN_UNIX_SOCKET_DIR", socket_dir.path());
        if hint == SocketHint::TempDir {
            command.env("TMPDIR", socket_dir.path());
        }
        if log.is_none() {
            let quiet = silencing_variables(&binary.source.name).map(|name| (name, "off"));
            // Collecting garbage less often trades some of the provider's memory for a lot of its
            // time.
            let defaults = quiet.chain([("GOGC".to_owned(), "400")]);
            command.envs(defaults.filter(|(name, _)| std::env::var_os(name).is_none()));
        }
        let (mut child, tether) = tether::spawn(command)?;

        let module = format!("provider.{}", binary.path.file_name().unwrap_or_default().display());
        let log: Arc<dyn Fn(&str) + Send + Sync> =
            Arc::new(move |line| log.iter().for_each(|log| log.write(&module, line)));
        let (announce, first_line) = channel();
        let (mut announce, stdout_log) = (Some(announce), log.clone());
        drain(child.stdout.take(), move |line, _| match announce.take() {
            Some(announce) => drop(announce.send(line.to_owned())),
            None => stdout_log(line),
        })?;
        let last_words = Arc::<Mutex<LastWords>>::default();
        let (listener, stderr_log) = (last_words.clone(), log.clone());
        let stderr = drain(child.stderr.take(), move |line, is_start| {
            // Only the start of a line shows whether it is a log record.
            if is_start {
                listener.lock().hear(line);
            }
            stderr_log(line);
        })?;
        let running = Mutex::new((child, tether));
        Ok(Self {
            running,
            socket_dir,
            first_line: Mutex::new(first_line),
            last_words,
            stderr,
            log,
        })
    }

    /// Waits for the provider to say where it listens. An error is a sentence about the provider.
    pub(super) fn address(&self) -> Result<Address, String> {
        let said = self.first_line.lock().recv_timeout(HANDSHAKE_PATIENCE);
        match said {
            Ok(line) => Address::parse(&line),
            Err(RecvTimeoutError::Timeout) => Err(format!(
                "It announced no address within {} seconds.",
                HANDSHAKE_PATIENCE.as_secs()
            )),
            Err(RecvTimeoutError::Disconnected) => Err(self
                .obituary()
                .unwrap_or_else(|| "It closed its output without announcing an address.".into())),
        }
    }

    /// Whether the socket is in the private folder.
    pub(super) fn shelters(&self, address: &Address) -> bool {
        address.socket.starts_with(self.socket_dir.path())
    }

    /// How the provider ended and what it last said, or `None` if it still runs.
    pub(super) fn obituary(&self) -> Option<String> {
        let deadline = Instant::now() + DEATH_PATIENCE;
        let status = poll(deadline, || self.status())?;
        poll(deadline, || self.stderr.is_finished().then_some(()));
        let words = self.last_words.lock().text();
        let introduction = if words.is_empty() { "" } else { " Its last output was:\n" };
        Some(format!("It ended with {status}.{introduction}{words}"))
    }

    /// Gives the provider until the deadline to leave by itself, and then kills it.
    pub(super) fn end(&self, deadline: Instant) {
        if poll(deadline, || self.status()).is_none() {
            let child = &mut self.running.lock().0;
            if child.kill().is_ok() {
                drop(child.wait());
            }
        }
        // Other threads may hold on to this value until the program ends.
        drop(std::fs::remove_dir_all(self.socket_dir.path()));
    }

    fn status(&self) -> Option<ExitStatus> {
        self.running.lock().0.try_wait().ok()?
    }
}

fn private_folder() -> io::Result<TempDir> {
    use std::os::unix::fs::PermissionsExt;

    let usual = Some(std::env::temp_dir()).filter(|dir| {
        dir.as_os_str().len() <= MAX_TEMP_DIR_BYTES && dir.is_absolute() && dir.is_dir()
    });
    let private = std::fs::Permissions::from_mode(0o700);
    tempfile::Builder::new()
        .prefix("firma-")
        .permissions(private)
        .tempdir_in(usual.unwrap_or(PathBuf::from("/tmp")))
}

/// Reads a stream to its end on a thread of its own, so that the provider never blocks on a full
/// pipe. A very long line comes in pieces, each with whether it is the start.
fn drain(
    stream: Option<impl Read + Send + 'static>,
    mut each_line: impl FnMut(&str, bool) + Send + 'static,
) -> io::Result<JoinHandle<()>> {
    let mut reader = BufReader::new(stream.ok_or(io::ErrorKind::BrokenPipe)?);
    thread::Builder::new().name("provider output".into()).spawn(move || {
        let (mut line, mut is_start) = (Vec::new(), true);
        while reader
            .by_ref()
            .take(MAX_LINE_BYTES)
            .read_until(b'\n', &mut line)
            .is_ok_and(|count| count > 0)
        {
            each_line(String::from_utf8_lossy(&line).trim_end(), is_start);
            is_start = line.ends_with(b"\n");
            line.clear();
        }
    })
}

fn poll<T>(deadline: Instant, mut look: impl FnMut() -> Option<T>) -> Option<T> {
    loop {
        match look() {
            None if Instant::now() < deadline => thread::sleep(Duration::from_millis(1)),
            seen => return seen,
        }
    }
}
