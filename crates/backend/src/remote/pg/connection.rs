//! Opens connections to PostgreSQL, and classifies their errors.

use std::error::Error;
use std::future::poll_fn;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio_postgres::{AsyncMessage, Client, Config, Notification};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::parameters;
use super::tls::take_tls;
use crate::remote::Fault;

/// So that a server that is gone, or never answers, does not hold a command for hours.
const TIMEOUTS: [(&str, &str); 4] = [
    ("connect_timeout", "30"),
    ("keepalives_idle", "60"),
    ("keepalives_interval", "10"),
    ("tcp_user_timeout", "120"),
];

pub(super) struct Connector {
    config: Config,
    tls: MakeRustlsConnect,
    /// `HOST:PORT/DBNAME`
    pub location: String,
    /// A random name, sent as `application_name` unless the user has set one.
    pub unique_name: String,
}

/// Dropping it closes the socket, even if a query is pending.
pub(super) struct Connection {
    pub client: Client,
    pub notifications: mpsc::UnboundedReceiver<Notification>,
    _socket_task: JoinSet<()>,
}

impl Connector {
    pub fn new(conn_str: &str) -> Result<Self, String> {
        let mut all = parameters::parse(conn_str)
            .ok_or("conn_str is neither a postgres:// URL nor KEY=VALUE pairs")?;
        parameters::complete(&mut all);
        let tls = take_tls(&mut all)?.client_config().map_err(|error| error.to_string())?;
        for (key, seconds) in TIMEOUTS {
            all.entry(key.to_owned()).or_insert_with(|| seconds.to_owned());
        }
        let unique_name = format!("firma {}", uuid::Uuid::new_v4());
        all.entry("application_name".into()).or_insert_with(|| unique_name.clone());
        parameters::fit_to_driver(&mut all);
        let escaped = |value: &str| value.replace('\\', "\\\\").replace('\'', "\\'");
        let pairs = all.iter().map(|(key, value)| format!("{key}='{}' ", escaped(value)));
        let config = pairs.collect::<String>().parse::<Config>();
        let part = |key| all.get(key).map_or("", String::as_str);
        Ok(Self {
            config: config.map_err(|error| format!("conn_str is an {}", with_cause(&error)))?,
            tls: MakeRustlsConnect::new((*tls).clone()),
            location: format!("{}:{}/{}", part("host"), part("port"), part("dbname")),
            unique_name,
        })
    }

    /// The limit for connecting and logging in. The driver applies `connect_timeout` only to the
    /// TCP handshake with each host, so a server that then stays silent would block for ever.
    pub fn login_timeout(&self) -> Duration {
        let step_count = u32::try_from(self.config.get_hosts().len() + 1).unwrap_or(u32::MAX);
        let step_timeout = self.config.get_connect_timeout();
        step_timeout.map_or(Duration::MAX, |timeout| timeout.saturating_mul(step_count))
    }

    pub async fn connect(&self, timeout: Duration) -> Result<Connection, Fault> {
        let (client, mut socket) =
            with_timeout(timeout, self.config.connect(self.tls.clone())).await?;
        let (sender, notifications) = mpsc::unbounded_channel();
        let mut socket_task = JoinSet::new();
        socket_task.spawn(async move {
            while let Some(Ok(message)) = poll_fn(|context| socket.poll_message(context)).await {
                if let AsyncMessage::Notification(notification) = message {
                    let _ = sender.send(notification);
                }
            }
        });
        Ok(Connection { client, notifications, _socket_task: socket_task })
    }
}

pub(super) async fn with_timeout<T>(
    timeout: Duration,
    request: impl Future<Output = Result<T, tokio_postgres::Error>>,
) -> Result<T, Fault> {
    let response = tokio::time::timeout(timeout, request).await.map_err(|_| {
        Fault::Passing(format!("the server did not respond within {} seconds", timeout.as_secs()))
    })?;
    Ok(response?)
}

fn with_cause(error: &tokio_postgres::Error) -> String {
    error.source().map_or_else(|| error.to_string(), |cause| format!("{error}: {cause}"))
}

impl From<tokio_postgres::Error> for Fault {
    fn from(error: tokio_postgres::Error) -> Self {
        let Some(refusal) = error.as_db_error() else { return Self::Passing(with_cause(&error)) };
        // The classes of appendix A for a connection, a rollback, resources, and an operator,
        // and the code for an expired `lock_timeout`.
        let passes = ["08", "40", "53", "57", "55P03"]
            .iter()
            .any(|it| refusal.code().code().starts_with(it));
        // The detail is left out, since it may quote the row.
        Self::new(passes, format!("the server said: {}", refusal.message()))
    }
}
