//! An SSH session for one run of a provisioner.

mod login;
mod proxy;
mod scp;

use std::error::Error;
use std::time::Duration;

use firma_model::CancellationToken;
use firma_value::Value;
use russh::client::Handle;
use russh::{ChannelMsg, Pty};
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};

use super::connection::Connection;
use crate::lines::Lines;
use login::{Peer, log_in};

/// Its text is one or more sentences.
pub(super) type Failure = Box<dyn Error + Send + Sync>;
type Output<'a> = &'a (dyn Fn(&str) + Sync);

/// A host that is booting may take a connection and never answer on it.
const ATTEMPT_PATIENCE: Duration = Duration::from_secs(30);
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
const STOP_TICK: Duration = Duration::from_millis(50);

pub(super) struct Session<'a> {
    pub connection: &'a Connection<'a>,
    target: Handle<Peer>,
    /// It carries the connection to the target.
    _bastion: Option<Handle<Peer>>,
}

/// Connects as the block says, and does the work. A stop drops the connection, which hangs up on
/// what runs there.
pub(super) fn with_session(
    block: &Value,
    output: Output,
    stop: &CancellationToken,
    work: impl AsyncFnOnce(&Session) -> Result<(), Failure>,
) -> Result<(), Failure> {
    let connection = Connection::parse(block, output)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let stopped = async {
        while !stop.is_cancelled() {
            sleep(STOP_TICK).await;
        }
    };
    let result = runtime.block_on(async {
        tokio::select! {
            result = async { work(&Session::wait_for(&connection, output).await?).await } => result,
            () = stopped => Err("It was interrupted.".into()),
        }
    });
    // A name lookup that hangs must not hold up the run.
    runtime.shutdown_background();
    result
}

impl<'a> Session<'a> {
    /// Every failure is tried again, since a new machine gets its network, its users and its keys
    /// one by one.
    async fn wait_for(connection: &'a Connection<'a>, output: Output<'_>) -> Result<Self, Failure> {
        let (user, address) = (connection.target.user, connection.target.address());
        let through =
            connection.bastion.as_ref().map_or_default(|it| format!(" through {}", it.address()));
        output(&format!("Connecting to {user}@{address}{through} via SSH..."));
        let mut last_failure = "Nothing answered.".to_owned();
        let attempts = async {
            let mut pause = FIRST_PAUSE;
            loop {
                match timeout(ATTEMPT_PATIENCE, Self::connect(connection)).await {
                    Ok(Ok(session)) => return session,
                    Ok(Err(failure)) if failure.to_string() != last_failure => {
                        last_failure = failure.to_string();
                        output(&format!("{last_failure} Trying again..."));
                    }
                    _ => {}
                }
                sleep(pause).await;
                pause = LONGEST_PAUSE.min(pause * 2);
            }
        };
        let Ok(session) = timeout(connection.timeout, attempts).await else {
            return Err(format!(
                "There was no connection within the timeout of {:?}. {last_failure}",
                connection.timeout
            )
            .into());
        };
        output("Connected!");
        Ok(session)
    }

    async fn connect(connection: &'a Connection<'a>) -> Result<Self, Failure> {
        let (target, first) =
            (&connection.target, connection.bastion.as_ref().unwrap_or(&connection.target));
        let stream = match &connection.proxy {
            Some(proxy) => proxy::tunnel(proxy, &first.address()).await,
            None => TcpStream::connect((first.name, first.port)).await,
        };
        let stream =
            stream.map_err(|error| format!("{} cannot be reached: {error}.", first.address()))?;
        stream.set_nodelay(true)?;
        let Some(bastion) = &connection.bastion else {
            return Ok(Self {
                connection,
                target: log_in(stream, target, connection, connection.agent).await?,
                _bastion: None,
            });
        };
        let bastion = log_in(stream, bastion, connection, false).await?;
        let onward = bastion
            .channel_open_direct_tcpip(target.name, target.port.into(), "127.0.0.1", 0)
            .await;
        let onward = onward
            .map_err(|error| format!("The bastion cannot reach {}: {error}.", target.address()))?;
        let target = log_in(onward.into_stream(), target, connection, connection.agent).await?;
        Ok(Self { connection, target, _bastion: Some(bastion) })
    }

    /// Runs a command to its end. On Unix it gets a terminal, which `sudo` may insist on.
    pub(super) async fn run(&self, command: &str, output: Output<'_>) -> Result<(), Failure> {
        let mut channel = self.target.channel_open_session().await.map_err(lost)?;
        if self.connection.agent {
            channel.agent_forward(false).await.map_err(lost)?;
        }
        if !self.connection.windows {
            channel
                .request_pty(false, "xterm", 80, 40, 0, 0, &[(Pty::ECHO, 0)])
                .await
                .map_err(lost)?;
        }
        channel.exec(true, command).await.map_err(lost)?;
        let mut lines = Lines::new(output);
        let mut outcome =
            Err("The connection ended before the script did, as it does in a reboot.".to_owned());
        while let Some(message) = channel.wait().await {
            match message {
                ChannelMsg::Data { data } | ChannelMsg::ExtendedData { data, .. } => {
                    lines.push(&data)
                }
                ChannelMsg::ExitStatus { exit_status: 0 } => outcome = Ok(()),
                ChannelMsg::ExitStatus { exit_status } => {
                    outcome = Err(format!(
                        "The script exited with status {exit_status}. Its output is above."
                    ));
                }
                ChannelMsg::ExitSignal { signal_name, .. } => {
                    outcome = Err(format!("The script was ended by the signal {signal_name:?}."));
                }
                ChannelMsg::Failure => return Err("The host refuses to run commands.".into()),
                _ => {}
            }
        }
        Ok(outcome?)
    }

    /// A path as one word for the target's shell, which no program takes for an option or seeks in
    /// its `PATH`.
    pub(super) fn word(&self, path: &str) -> Result<String, Failure> {
        if self.connection.windows {
            return match path.contains(['"', '%', '\n', '\r']) {
                true => {
                    Err("A path on Windows cannot hold a quote, a percent sign or a line break."
                        .into())
                }
                false => Ok(format!("\"{path}\"")),
            };
        }
        let (start, rest) = match path.strip_prefix("~/").or((path == "~").then_some("")) {
            Some(rest) => ("~/", rest),
            None => (if path.starts_with('/') { "" } else { "./" }, path),
        };
        Ok(format!(
            "{start}{}",
            shlex::try_quote(rest).map_err(|_| "A path cannot hold a null character.")?
        ))
    }
}

fn lost(error: impl std::fmt::Display) -> Failure {
    format!("The connection was lost: {error}.").into()
}
