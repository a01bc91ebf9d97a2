//! One state in the table, and the session through which it is read and written.

use std::sync::Arc;

use parking_lot::Mutex;

use super::Database;
use super::heartbeat::Heartbeat;
use super::lock::AdvisoryLock;
use super::session::Session;
use crate::lock_info::LockInfo;
use crate::remote::{Attempt, Expected, Fault, Slot};

/// A row that is shared with the thread that checks its lock.
pub(super) struct SharedRow {
    location: String,
    row: Arc<Mutex<StateRow>>,
    heartbeat: Option<Heartbeat>,
}

struct StateRow {
    database: Database,
    name: String,
    session: Option<Session>,
    /// Set while a session may hold the lock.
    lock: Option<AdvisoryLock>,
    is_pooler_checked: bool,
    expected: Expected,
}

impl SharedRow {
    pub fn new(database: Database, name: &str) -> Self {
        let Database { connector, table, .. } = &database;
        let location =
            format!("postgres://{}/{}/{name}", connector.location, table.replace('"', ""));
        let row = StateRow {
            database,
            name: name.to_owned(),
            session: None,
            lock: None,
            is_pooler_checked: false,
            expected: Expected::Anything,
        };
        Self { location, row: Arc::new(Mutex::new(row)), heartbeat: None }
    }
}

impl StateRow {
    /// Runs `operation` in a session that responds, and that has the lock if one was taken.
    fn in_session<T>(
        &mut self,
        operation: impl FnOnce(&mut Self, &mut Session) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let is_usable = |session: &mut Session| match &self.lock {
            Some(lock) => lock.is_held_by(session),
            None => session.passes_check("true"),
        };
        // A session that is only slow keeps the lock, so it stays open until it has a successor.
        let mut session = match self.session.take_if(is_usable) {
            Some(session) => session,
            None => self.reconnect()?,
        };
        let result = operation(self, &mut session);
        self.session = Some(session);
        result
    }

    fn reconnect(&mut self) -> Result<Session, Fault> {
        let session = Session::open(&self.database.connector)?;
        if let Some(lock) = &mut self.lock
            && lock.reacquire(&session)?.is_some()
        {
            return Err(Fault::LockIsTaken);
        }
        Ok(session)
    }

    /// Takes the lock again if it was lost. A failure is reported by the next read or write.
    fn renew_lock(&mut self) {
        if self.lock.is_some() {
            let _ = self.in_session(|_, _| Ok(()));
        }
    }

    fn acquire_lock(&mut self, session: &mut Session, owner: &LockInfo) -> Result<Attempt, Fault> {
        if !self.is_pooler_checked {
            session.require_exclusive(&self.database.connector)?;
            self.is_pooler_checked = true;
        }
        let lock = AdvisoryLock::new(self.database.clone(), self.name.clone(), owner.clone());
        // After an error the server may have granted the lock, so it is kept for `release_lock`.
        let Some(holder) = self.lock.insert(lock).acquire(session)? else {
            return Ok(Attempt::Taken);
        };
        self.lock = None;
        Ok(Attempt::Held(holder))
    }

    fn release_lock(&mut self) {
        if let Some(lock) = self.lock.take() {
            // If the server is unreachable, its keepalive probes end the session.
            let _ = lock.release(self.session.take());
        }
    }

    fn read(&mut self, session: &mut Session) -> Result<Option<Vec<u8>>, Fault> {
        let table = &self.database.table;
        let query = format!("SELECT xmin::text, coalesce(data, '') FROM {table} WHERE name = $1");
        let row = match self.database.has_table(session)? {
            true => session.query(&query, &[&self.name])?.pop(),
            false => None,
        };
        let Some(row) = row else {
            self.expected = Expected::Nothing;
            return Ok(None);
        };
        self.expected = Expected::Version(row.try_get(0)?);
        Ok(Some(row.try_get::<_, String>(1)?.into_bytes()))
    }

    fn write(&mut self, session: &Session, data: &str) -> Result<(), Fault> {
        let (table, name) = (&self.database.table, &self.name);
        let update = format!("UPDATE {table} SET data = $2 WHERE name = $1");
        let insert = format!("INSERT INTO {table} (name, data) VALUES ($1, $2) ON CONFLICT");
        let returning = |statement: String| statement + " RETURNING xmin::text, id::bigint";
        let rows = match &self.expected {
            Expected::Version(version) => session
                .query(&returning(update + " AND xmin::text = $3"), &[name, data, version])?,
            other => {
                self.database.make_table(session)?;
                let action = match other {
                    Expected::Nothing => " DO NOTHING",
                    _ => " (name) DO UPDATE SET data = $2",
                };
                session.query(&returning(insert + action), &[name, data])?
            }
        };
        let row = rows.first().ok_or(Fault::Changed)?;
        self.expected = Expected::Version(row.try_get(0)?);
        match &mut self.lock {
            Some(lock) => lock.move_to_row(session, row.try_get(1)?),
            None => Ok(()),
        }
    }
}

const ENDS_WITH_SESSION: &str = "lock belongs to a database session, and goes when that ends";

impl Slot for SharedRow {
    fn location(&self) -> String {
        self.location.clone()
    }

    fn get(&mut self) -> Result<Option<Vec<u8>>, Fault> {
        self.row.lock().in_session(StateRow::read)
    }

    fn put(&mut self, bytes: &[u8]) -> Result<(), Fault> {
        let data = str::from_utf8(bytes).map_err(|error| Fault::Lasting(error.to_string()))?;
        self.row.lock().in_session(|row, session| row.write(session, data))
    }

    fn delete(&mut self) -> Result<(), Fault> {
        self.row.lock().in_session(|row, session| {
            let statement = format!("DELETE FROM {} WHERE name = $1", row.database.table);
            session.query(&statement, &[&row.name]).map(drop)
        })
    }

    fn lock(&mut self, own: &LockInfo) -> Result<Attempt, Fault> {
        self.unlock()?;
        let attempt = self.row.lock().in_session(|row, session| row.acquire_lock(session, own))?;
        if let Attempt::Taken = attempt {
            let row = self.row.clone();
            let heartbeat = Heartbeat::start(move || row.lock().renew_lock());
            self.heartbeat = Some(heartbeat.map_err(|error| Fault::Lasting(error.to_string()))?);
        }
        Ok(attempt)
    }

    fn unlock(&mut self) -> Result<(), Fault> {
        self.heartbeat = None;
        self.row.lock().release_lock();
        Ok(())
    }

    fn force_unlock(&mut self, _: &str) -> Result<(), Fault> {
        Err(Fault::Lasting(format!(
            "its {ENDS_WITH_SESSION}. To end it, run SELECT pg_terminate_backend(ID) in the database"
        )))
    }

    fn way_past(&self, _: &LockInfo) -> String {
        format!("The {ENDS_WITH_SESSION}.")
    }
}
