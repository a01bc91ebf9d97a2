//! Starts, stops and ends provider processes.

mod child;
mod handshake;
mod last_words;
mod log;
mod tether;

use std::os::unix::fs::FileTypeExt;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock, Weak};
use std::time::{Duration, Instant};

use firma_syntax::Diagnostic;
use parking_lot::Mutex;
use prost::Message;

use crate::connection::{Connection, Failure};
use crate::wire::{self, Method};
use crate::{Attached, Binary};
use child::{Child, SocketHint};
pub(crate) use handshake::Address;
use log::Log;
pub use log::log;

/// How long a provider may take to tidy up. All of its calls have returned by then, so a kill loses
/// nothing.
const EXIT_PATIENCE: Duration = Duration::from_millis(100);

/// A provider, from the moment that it is spawned. It ends with this value.
struct Life {
    /// `None` for one that someone else runs.
    child: Option<Child>,
    connection: OnceLock<Connection>,
}

impl Life {
    /// Gives the time by which the provider should be gone.
    fn ask_to_exit(&self) -> Instant {
        let (Some(_), Some(connection)) = (&self.child, self.connection.get()) else {
            return Instant::now();
        };
        connection.notify("/plugin.GRPCController/Shutdown");
        Instant::now() + EXIT_PATIENCE
    }

    fn end(&self, deadline: Instant) {
        self.child.iter().for_each(|child| child.end(deadline));
    }
}

impl Drop for Life {
    fn drop(&mut self) {
        self.end(self.ask_to_exit());
    }
}

/// A provider that answers calls.
pub(crate) struct Process {
    /// For messages.
    pub name: String,
    pub connection: Connection,
    life: Arc<Life>,
}

impl Process {
    pub(crate) fn call<Q, R>(&self, method: Method, request: Q) -> Result<R, Diagnostic>
    where
        Q: Message + 'static,
        R: Message + Default + 'static,
    {
        self.connection.call(method, request).map_err(|failure| self.explain(method, &failure))
    }

    pub(crate) fn explain(&self, method: Method, failure: &Failure) -> Diagnostic {
        let (name, call) = (&self.name, method.name());
        let cut_off = matches!(failure, Failure::CutOff(_));
        if let Some(obituary) =
            self.life.child.as_ref().filter(|_| cut_off).and_then(Child::obituary)
        {
            let detail = format!(
                "The provider {name} did not survive to answer {call}. {obituary}\n\nUnless \
                 something killed it, as for a lack of memory, this is a fault in the provider. \
                 TF_LOG=debug shows its whole output."
            );
            return Diagnostic::error("Provider crashed", detail);
        }
        let detail = match failure {
            Failure::Unimplemented => {
                format!("The provider {name} does not support {call}. A newer release of it may.")
            }
            _ => format!("The provider {name} failed to answer {call}: {failure}"),
        };
        Diagnostic::error("Provider call failed", detail)
    }
}

impl Drop for Process {
    /// Waits for the exit on another thread, so that a plan's providers exit in parallel and do not
    /// delay the apply. `Launcher::end_all` still finds the process until it is gone.
    fn drop(&mut self) {
        let life = self.life.clone();
        let thread = std::thread::Builder::new().name("provider exit".into());
        drop(thread.spawn(move || life.end(life.ask_to_exit())));
    }
}

/// Starts the providers of one run, and keeps track of them.
pub(crate) struct Launcher {
    working_dir: PathBuf,
    log: OnceLock<Option<Arc<Log>>>,
    /// `None` once the run is over, so that a start in the background cannot come too late to be
    /// ended.
    lives: Mutex<Option<Vec<Weak<Life>>>>,
}

impl Launcher {
    pub(crate) fn new(working_dir: PathBuf) -> Self {
        Self { working_dir, log: OnceLock::new(), lives: Mutex::new(Some(Vec::new())) }
    }

    pub(crate) fn start(&self, binary: &Binary) -> Result<Process, Diagnostic> {
        let version = binary.version.as_ref().map_or_default(|version| format!(" {version}"));
        let name = format!("{}{version}", binary.source.to_short_string());
        let started = self.spawn_privately(binary);
        started.and_then(|(life, address)| connect(name.clone(), life, &address)).map_err(|cause| {
            let detail = format!(
                "The provider {name}, at {}, did not start. {cause}",
                binary.path.display()
            );
            Diagnostic::error("Provider cannot be started", detail)
        })
    }

    pub(crate) fn attach(&self, provider: &Attached) -> Result<Process, Diagnostic> {
        let name = provider.source.to_short_string();
        let life = self.track(|| Ok(None));
        life.and_then(|life| connect(name.clone(), life, &provider.address)).map_err(|cause| {
            let detail = format!("TF_REATTACH_PROVIDERS names the provider {name}. {cause}");
            Diagnostic::error("Provider cannot be reached", detail)
        })
    }

    pub(crate) fn stop_all(&self) {
        let lives = self.lives.lock().clone();
        for life in lives.iter().flatten().filter_map(Weak::upgrade) {
            if let Some(connection) = life.connection.get() {
                connection.notify(wire::STOP.path(connection.protocol));
            }
        }
    }

    /// All are asked first, so that they leave side by side.
    pub(crate) fn end_all(&self) {
        let lives = self.lives.lock().take();
        let lives = lives.iter().flatten().filter_map(Weak::upgrade);
        let leaving: Vec<_> = lives.map(|life| (life.ask_to_exit(), life)).collect();
        leaving.into_iter().for_each(|(deadline, life)| life.end(deadline));
    }

    /// A provider that is turned away here has been told nothing yet.
    fn spawn_privately(&self, binary: &Binary) -> Result<(Arc<Life>, Address), String> {
        let (life, address) = self.spawn(binary, SocketHint::OwnVariable)?;
        if life.child.as_ref().is_some_and(|child| child.shelters(&address)) {
            return Ok((life, address));
        }
        dismiss(life, &address);
        let (life, address) = self.spawn(binary, SocketHint::TempDir)?;
        if !address.is_open_to_others() {
            return Ok((life, address));
        }
        dismiss(life, &address);
        Err(format!(
            "It ignores PLUGIN_UNIX_SOCKET_DIR and TMPDIR, and listens at {}, where other users \
             could reach it. Run firma with umask 077.",
            address.socket.display()
        ))
    }

    fn spawn(&self, binary: &Binary, hint: SocketHint) -> Result<(Arc<Life>, Address), String> {
        let log =
            self.log.get_or_init(|| Log::from_environment("TF_LOG_PROVIDER").map(Arc::new)).clone();
        let life = self.track(|| match Child::spawn(binary, &self.working_dir, hint, log) {
            Ok(child) => Ok(Some(child)),
            Err(error) => Err(format!(
                "It cannot be run: {error}. Check that it was built for this platform."
            )),
        })?;
        let address = life.child.as_ref().ok_or("It is not running.")?.address()?;
        Ok((life, address))
    }

    fn track(
        &self,
        spawn: impl FnOnce() -> Result<Option<Child>, String>,
    ) -> Result<Arc<Life>, String> {
        let mut lives = self.lives.lock();
        let lives = lives.as_mut().ok_or("The run is over.")?;
        let life = Arc::new(Life { child: spawn()?, connection: OnceLock::new() });
        lives.push(Arc::downgrade(&life));
        Ok(life)
    }
}

/// Ends a provider whose socket is outside its private folder, and would otherwise stay.
fn dismiss(life: Arc<Life>, address: &Address) {
    drop(life);
    if address.socket.metadata().is_ok_and(|file| file.file_type().is_socket()) {
        drop(std::fs::remove_file(&address.socket));
    }
}

fn connect(name: String, life: Arc<Life>, address: &Address) -> Result<Process, String> {
    let connection = Connection::open(address).map_err(|cause| {
        format!("Its socket {} cannot be reached: {cause}.", address.socket.display())
    })?;
    if let Some(log) = life.child.as_ref().map(|child| child.log.clone()) {
        connection.drain_stdio(move |chunk| String::from_utf8_lossy(chunk).lines().for_each(&*log));
    }
    let connection = life.connection.get_or_init(|| connection).clone();
    Ok(Process { name, connection, life })
}
