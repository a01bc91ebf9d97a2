//! Rejects a pooler in transaction or statement mode, through which two clients can share a lock.
//!
//! Such a pooler detaches an idle client from its server session. So the client listens on a random
//! channel and stays idle, while a second connection notifies that channel. The notification arrives
//! only if the client is still attached, whichever sessions the pooler picks and whoever else uses it.

use std::pin::pin;
use std::time::Duration;

use tokio::time::timeout;
use tokio_postgres::types::Type;

use super::connection::{Connection, Connector};
use crate::remote::Fault;

const NOTIFICATION_TIMEOUT: Duration = Duration::from_secs(3);

/// After this time without a response, a query is assumed to be waiting for a free server session.
const QUEUE_TIMEOUT: Duration = Duration::from_secs(1);

const SHARED_SESSION: &str = "conn_str names a connection pooler in transaction or statement mode, \
    through which two commands can hold the lock at once. Connect to the server directly, or through \
    a pool in session mode";

pub(super) async fn require_session_mode(
    connection: &mut Connection,
    connector: &Connector,
) -> Result<(), Fault> {
    // A session that was started with this client's random name does not come from a pool.
    let is_direct = "SELECT FROM pg_settings WHERE name = 'application_name' AND reset_val = $1";
    let parameters = [(&connector.unique_name as _, Type::TEXT)];
    if !connection.client.query_typed(is_direct, &parameters).await?.is_empty() {
        return Ok(());
    }
    let channel = format!("firma_{}", uuid::Uuid::new_v4().simple());
    connection.client.batch_execute(&format!("LISTEN {channel}")).await?;
    let is_attached = stays_attached(connection, connector, &channel).await;
    connection.client.batch_execute(&format!("UNLISTEN {channel}")).await?;
    if is_attached? { Ok(()) } else { Err(Fault::Lasting(SHARED_SESSION.into())) }
}

async fn stays_attached(
    listener: &mut Connection,
    connector: &Connector,
    channel: &str,
) -> Result<bool, Fault> {
    let notifier = connector.connect(connector.login_timeout()).await.map_err(|fault| {
        let context = "a second connection, to check the mode of a pooler, failed";
        Fault::new(fault.may_pass(), format!("{context}: {fault}"))
    })?;
    let statement = format!("NOTIFY {channel}");
    let mut notify = pin!(notifier.client.batch_execute(&statement));
    if let Ok(response) = timeout(QUEUE_TIMEOUT, &mut notify).await {
        response?;
    } else {
        // The pool is exhausted. Only a client that has its own session can overtake the queue.
        listener.client.batch_execute("SELECT").await?;
        let Ok(response) = timeout(QUEUE_TIMEOUT, notify).await else { return Ok(true) };
        response?;
        // A notification that came with the listener's own query proves nothing, so send another.
        while listener.notifications.try_recv().is_ok() {}
        notifier.client.batch_execute(&statement).await?;
    }
    let notification = async {
        while let Some(notification) = listener.notifications.recv().await {
            if notification.channel() == channel {
                return Ok(true);
            }
        }
        Err(Fault::Passing("the connection was closed".into()))
    };
    timeout(NOTIFICATION_TIMEOUT, notification).await.unwrap_or(Ok(false))
}
