//! A blocking interface to one connection.

use std::time::Duration;

use tokio::runtime::{Builder, Runtime};
use tokio_postgres::Row;
use tokio_postgres::types::Type;

use super::connection::{Connection, Connector, with_timeout};
use super::pooler;
use crate::remote::Fault;

/// A connection that does not answer a trivial query within this time is treated as broken.
pub(super) const CHECK_TIMEOUT: Duration = Duration::from_secs(4);

pub(super) struct Session {
    connection: Connection,
    runtime: Runtime,
}

impl Session {
    pub fn open(connector: &Connector) -> Result<Self, Fault> {
        Self::open_within(connector, connector.login_timeout())
    }

    pub fn open_within(connector: &Connector, timeout: Duration) -> Result<Self, Fault> {
        let runtime = Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| Fault::Lasting(error.to_string()))?;
        Ok(Self { connection: runtime.block_on(connector.connect(timeout))?, runtime })
    }

    /// Uses an unnamed statement, which takes one round trip and works through any pooler.
    pub fn query(&self, statement: &str, parameters: &[&str]) -> Result<Vec<Row>, Fault> {
        let typed: Vec<_> = parameters.iter().map(|text| (text as _, Type::TEXT)).collect();
        Ok(self.runtime.block_on(self.connection.client.query_typed(statement, &typed))?)
    }

    /// Whether the SQL expression `condition` is true.
    pub fn test(&self, condition: &str, parameters: &[&str]) -> Result<bool, Fault> {
        Ok(!self.query(&format!("SELECT WHERE {condition}"), parameters)?.is_empty())
    }

    /// Whether the server evaluates `condition` to true within [`CHECK_TIMEOUT`].
    pub fn passes_check(&self, condition: &str) -> bool {
        let statement = format!("SELECT WHERE {condition}");
        let request = self.connection.client.query_typed(&statement, &[]);
        let rows = self.runtime.block_on(with_timeout(CHECK_TIMEOUT, request));
        rows.is_ok_and(|rows| !rows.is_empty())
    }

    /// Runs statements that are separated by semicolons, in one round trip.
    pub fn execute(&self, statements: &str) -> Result<(), Fault> {
        Ok(self.runtime.block_on(self.connection.client.batch_execute(statements))?)
    }

    pub fn in_transaction<T>(&self, body: impl FnOnce() -> Result<T, Fault>) -> Result<T, Fault> {
        // Each statement has to see what was committed while an earlier one waited for a lock.
        self.execute("BEGIN ISOLATION LEVEL READ COMMITTED")?;
        let result = body();
        let end = self.execute(if result.is_ok() { "COMMIT" } else { "ROLLBACK" });
        result.and_then(|value| end.map(|()| value))
    }

    /// Fails if a pooler shares this connection's server session with other clients.
    pub fn require_exclusive(&mut self, connector: &Connector) -> Result<(), Fault> {
        self.runtime.block_on(pooler::require_session_mode(&mut self.connection, connector))
    }
}
