//! What is particular to the `pg` backend: a lock that belongs to a database session.

mod poolers;
mod proxy;
mod sessions;

use rustix::process::{Pid, Signal, kill_process};

use super::Waiting;
use super::remote::Remote;
use crate::harness::wait_until;

/// Runs `body` while the process of `apply` is stopped, so that it cannot renew its lock.
fn while_suspended<T>(apply: &Waiting, body: impl FnOnce() -> T) -> T {
    let pid = Pid::from_child(&apply.0);
    kill_process(pid, Signal::STOP).unwrap();
    let result = body();
    kill_process(pid, Signal::CONT).unwrap();
    result
}

/// Whether the SQL expression `condition` is true on the server.
fn is_true(remote: &Remote, condition: &str) -> bool {
    remote.sql(&format!("DO $$ BEGIN ASSERT {condition}; END $$"))
}

/// The sessions that have a state's lock.
const LOCK_HOLDERS: &str = "SELECT pid FROM pg_locks \
    WHERE locktype = 'advisory' AND objsubid = 1 AND mode = 'ExclusiveLock' AND granted";

fn wait_until_unlocked(remote: &Remote) {
    wait_until("the lock is free", || is_true(remote, &format!("NOT EXISTS ({LOCK_HOLDERS})")));
}
