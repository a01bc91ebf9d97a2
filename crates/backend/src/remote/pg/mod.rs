//! The `pg` backend: a state as a row, locked by the session that writes it.
//!
//! The lock is an advisory lock, which ends with its session. So `row` checks the session before
//! each operation, and `heartbeat` does so in between. If the check fails, `lock` takes the lock
//! again in a new session. A write names the row version that it replaces, so it fails if another
//! process has written while the lock was free.

mod connection;
mod heartbeat;
mod lock;
mod parameters;
mod pooler;
mod row;
mod session;
mod tls;

use std::sync::Arc;

use self::connection::Connector;
use self::row::SharedRow;
use self::session::Session;
use super::{Fault, Service, Slot};
use crate::Settings;

#[derive(Clone)]
pub(super) struct Database {
    connector: Arc<Connector>,
    /// With its schema, quoted for SQL.
    table: String,
    /// What makes the table. `None` if that is left to an administrator.
    creation: Option<Creation>,
    /// The advisory lock that stands for all of the table's rows that do not exist yet.
    creation_key: i64,
}

#[derive(Clone)]
struct Creation {
    /// The name to look for, and the statement that makes it.
    schema: Option<(String, String)>,
    table: String,
}

impl Database {
    pub fn new(settings: &Settings) -> Result<Self, String> {
        let argument = |name| settings.text_or_variable(name, "PG_");
        let name = |name, usual: &str| argument(name).unwrap_or_else(|| usual.to_owned());
        let makes = |flag| match argument(flag).unwrap_or_default().to_lowercase().as_str() {
            "" | "false" | "f" | "0" => Ok(true),
            "true" | "t" | "1" => Ok(false),
            _ => Err(format!("{flag} must be true or false")),
        };
        let (schema, bare) =
            (name("schema_name", "terraform_remote_state"), name("table_name", "states"));
        let table = format!("{}.{}", quoted(&schema), quoted(&bare));
        let mut statements = format!(
            "CREATE SEQUENCE IF NOT EXISTS public.global_states_id_seq AS bigint; \
             CREATE TABLE IF NOT EXISTS {table} (id bigint NOT NULL \
             DEFAULT nextval('public.global_states_id_seq') PRIMARY KEY, name text UNIQUE, data text);"
        );
        if makes("skip_index_creation")? {
            let index = quoted(&name("index_name", "states_by_name"));
            statements += &format!("CREATE UNIQUE INDEX IF NOT EXISTS {index} ON {table} (name);");
        }
        let make_schema = (schema.clone(), format!("CREATE SCHEMA {}", quoted(&schema)));
        let creation = Creation {
            schema: makes("skip_schema_creation")?.then_some(make_schema),
            table: statements,
        };
        Ok(Self {
            connector: Arc::new(Connector::new(&name("conn_str", ""))?),
            table,
            creation: makes("skip_table_creation")?.then_some(creation),
            creation_key: -i64::from(fnv1(&format!("{schema}\0{bare}"))),
        })
    }

    /// False only where it may still be made. A reader needs no right to make it.
    fn has_table(&self, session: &Session) -> Result<bool, Fault> {
        let exists = session.test("to_regclass($1) IS NOT NULL", &[&self.table])?;
        match (exists, &self.creation) {
            (false, None) => Err(Fault::Lasting(format!(
                "there is no table {}, and skip_table_creation is set",
                self.table
            ))),
            (exists, _) => Ok(exists),
        }
    }

    fn make_table(&self, session: &Session) -> Result<(), Fault> {
        let (false, Some(creation)) = (self.has_table(session)?, &self.creation) else {
            return Ok(());
        };
        session.in_transaction(|| {
            // `IF NOT EXISTS` fails where two sessions come at once. No state's lock has two keys.
            session.execute("SELECT pg_advisory_xact_lock(1718186605, 1)")?;
            if let Some((name, statement)) = &creation.schema
                && session.query("SELECT FROM pg_namespace WHERE nspname = $1", &[name])?.is_empty()
            {
                session.execute(statement)?;
            }
            session.execute(&creation.table)
        })
    }
}

impl Service for Database {
    fn workspaces(&self) -> Result<Vec<String>, Fault> {
        let session = Session::open(&self.connector)?;
        if !self.has_table(&session)? {
            return Ok(Vec::new());
        }
        let rows = session.query(&format!("SELECT name::text FROM {}", self.table), &[])?;
        Ok(rows.iter().filter_map(|row| row.try_get(0).ok()).collect())
    }

    fn slot(&self, workspace: &str) -> Result<Box<dyn Slot>, Fault> {
        Ok(Box::new(SharedRow::new(self.clone(), workspace)))
    }
}

fn quoted(identifier: &str) -> String {
    format!("\"{}\"", identifier.replace('"', "\"\""))
}

/// The 32-bit FNV-1 hash, from which OpenTofu's key comes.
fn fnv1(text: &str) -> u32 {
    text.bytes()
        .fold(0x811c_9dc5, |hash: u32, byte| hash.wrapping_mul(0x0100_0193) ^ u32::from(byte))
}
