//! The advisory lock on one state, with the keys that OpenTofu uses.
//!
//! A session that takes the lock also takes a token: an advisory lock on a random key. After a
//! connection reset the server may keep the old session, and the token identifies it. A process id
//! would not, since a pooler passes a session on to other clients, and resets only its locks.

use super::Database;
use super::session::{CHECK_TIMEOUT, Session};
use crate::lock_info::LockInfo;
use crate::remote::Fault;

/// What Terraform, and OpenTofu before 1.10, lock in place of a row that does not exist.
const OLD_CREATION_KEY: i64 = -1;

/// The key of a row of `pg_locks` whose `objsubid` is 1.
const KEY_COLUMN: &str = "((classid::bigint << 32) | objid::bigint)";

pub(super) struct AdvisoryLock {
    database: Database,
    row_name: String,
    owner: LockInfo,
    /// Two non-negative 32-bit keys. No state's lock has two keys.
    token: (u64, u64),
    /// The session holds the creation keys, since there is no row to lock yet.
    awaits_row: bool,
}

impl AdvisoryLock {
    pub fn new(database: Database, row_name: String, owner: LockInfo) -> Self {
        let (high, low) = uuid::Uuid::new_v4().as_u64_pair();
        let token = (high >> 33, low & 0x7fff_ffff);
        Self { database, row_name, owner, token, awaits_row: false }
    }

    pub fn is_held_by(&self, session: &Session) -> bool {
        session.passes_check(&format!("pg_backend_pid() IN ({})", self.token_holders_query()))
    }

    /// Returns `None` if `session` now has the lock, and otherwise its holder.
    pub fn acquire(&mut self, session: &Session) -> Result<Option<LockInfo>, Fault> {
        self.database.make_table(session)?;
        self.try_lock(session)
    }

    /// Like `acquire`, when an earlier session may still have the lock.
    pub fn reacquire(&mut self, session: &Session) -> Result<Option<LockInfo>, Fault> {
        self.database.make_table(session)?;
        session.in_transaction(|| {
            self.terminate_old_sessions(session)?;
            self.try_lock(session)
        })
    }

    /// Exchanges the creation keys for the key of the row, if that was created under this lock.
    pub fn move_to_row(&mut self, session: &Session, row_id: i64) -> Result<(), Fault> {
        if self.awaits_row {
            // Others may now make their rows. Whoever asks for this one first lets go at once.
            session.execute(&format!(
                "SELECT pg_advisory_lock({row_id}); \
                 SELECT pg_advisory_unlock({}), pg_advisory_unlock_shared({OLD_CREATION_KEY})",
                self.database.creation_key
            ))?;
            self.awaits_row = false;
        }
        Ok(())
    }

    /// Closing the connection is not enough: the server may notice that late, or not at all.
    pub fn release(self, session: Option<Session>) -> Result<(), Fault> {
        let unlock = "pg_advisory_unlock_all() IS NOT NULL";
        if session.is_some_and(|session| session.passes_check(unlock)) {
            return Ok(());
        }
        let session = Session::open_within(&self.database.connector, CHECK_TIMEOUT)?;
        session.in_transaction(|| self.terminate_old_sessions(&session))
    }

    fn token_holders_query(&self) -> String {
        let (high, low) = self.token;
        format!(
            "SELECT pid FROM pg_locks \
             WHERE locktype = 'advisory' AND objsubid = 2 AND classid = {high} AND objid = {low}"
        )
    }

    /// Ends the other sessions that have the token, and holds their keys until the transaction
    /// ends. It queues for the keys as it ends their holder, ahead of a process that polls for them.
    fn terminate_old_sessions(&self, session: &Session) -> Result<(), Fault> {
        let old_sessions = self.token_holders_query() + " AND pid <> pg_backend_pid()";
        let keys_query = format!(
            "SELECT {KEY_COLUMN} FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 1 \
             AND mode = 'ExclusiveLock' AND pid IN ({old_sessions})"
        );
        // The right to end a session belongs to the login role, not to one that `role` selects.
        let mut statements = format!(
            "SET LOCAL lock_timeout = {}; SET LOCAL role NONE; \
             SELECT pg_terminate_backend(pid) FROM ({old_sessions}) AS old_sessions;",
            CHECK_TIMEOUT.as_millis()
        );
        for row in session.query(&keys_query, &[])? {
            statements += &format!("SELECT pg_advisory_xact_lock({});", row.try_get::<_, i64>(0)?);
        }
        session.execute(&(statements + "SET LOCAL role TO DEFAULT"))
    }

    fn try_lock(&mut self, session: &Session) -> Result<Option<LockInfo>, Fault> {
        let (high, low) = self.token;
        // The name tells others who holds the lock. The probes free it if this machine vanishes.
        let setup = format!(
            "SELECT pg_advisory_lock_shared({high}, {low}), \
             set_config('application_name', $1, false), \
             set_config('tcp_keepalives_idle', '60', false), \
             set_config('tcp_keepalives_interval', '10', false)"
        );
        session.query(&setup, &[&format!("firma {} {}", self.owner.operation, self.owner.who)])?;
        let id = self.find_row_id(session)?;
        // A tool that made the row holds only a creation key until its command ends.
        let [of_table, of_database] = match id {
            Some(_) => ["pg_try_advisory_xact_lock_shared"; 2],
            // Shared, the old key keeps the old tools out, and no other table's users.
            None => ["pg_try_advisory_lock", "pg_try_advisory_lock_shared"],
        };
        let checks = [(of_table, self.database.creation_key), (of_database, OLD_CREATION_KEY)];
        for (function, key) in id.map(|id| ("pg_try_advisory_lock", id)).into_iter().chain(checks) {
            if !session.test(&format!("{function}({key})"), &[])? {
                unlock_all(session)?;
                return Ok(Some(self.find_holder(session, key)?));
            }
        }
        if self.find_row_id(session)? != id {
            unlock_all(session)?;
            return self.try_lock(session);
        }
        self.awaits_row = id.is_none();
        Ok(None)
    }

    fn find_row_id(&self, session: &Session) -> Result<Option<i64>, Fault> {
        let query = format!("SELECT id::bigint FROM {} WHERE name = $1", self.database.table);
        let rows = session.query(&query, &[&self.row_name])?;
        Ok(rows.first().map(|row| row.try_get(0)).transpose()?)
    }

    /// As much as the server shows this user of the session that holds `key`.
    fn find_holder(&self, session: &Session, key: i64) -> Result<LockInfo, Fault> {
        let query = format!(
            "SELECT pid::text, concat_ws('@', usename, host(client_addr)), application_name, \
             backend_start::text FROM pg_locks JOIN pg_stat_activity USING (pid) \
             WHERE locktype = 'advisory' AND granted AND objsubid = 1 \
             AND datname = current_database() AND {KEY_COLUMN} = {key} LIMIT 1"
        );
        let Some(row) = session.query(&query, &[])?.pop() else { return Ok(LockInfo::default()) };
        let [id, who, info, created] =
            [0, 1, 2, 3].map(|column| row.try_get(column).unwrap_or_default());
        let path = self.owner.path.clone();
        Ok(LockInfo { id, who, info, created, path, ..LockInfo::default() })
    }
}

fn unlock_all(session: &Session) -> Result<(), Fault> {
    session.execute("SELECT pg_advisory_unlock_all()")
}
