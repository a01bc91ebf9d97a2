//! A state that a service keeps. `docs/backends.md` says what each service is asked to do.

mod committer;
mod http;
mod link;
mod pg;
mod s3;
mod store;
mod tracker;
mod watchdog;

use std::fmt;
use std::sync::Arc;

use firma_syntax::Diagnostic;

pub(crate) use self::store::{LocalFiles, RemoteStore};
pub(crate) use self::watchdog::Watchdog;
use crate::Settings;
use crate::lock_info::LockInfo;
use crate::rescue::{CHANGED, Cause};

/// Holds the states of one configuration.
pub(crate) trait Service: Send + Sync {
    /// Those besides the default one, in any order.
    fn workspaces(&self) -> Result<Vec<String>, Fault>;

    /// The place of a workspace's state, which need not exist. Makes no call.
    fn slot(&self, workspace: &str) -> Result<Box<dyn Slot>, Fault>;
}

/// The place of one state, and its lock.
pub(crate) trait Slot: Send {
    /// For messages, and to tell two places apart. It holds no secret.
    fn location(&self) -> String;

    /// `None` if the service says that there is no state.
    fn get(&mut self) -> Result<Option<Vec<u8>>, Fault>;

    /// Replaces what was last read or written, if the service can tell that it is still there and
    /// that the lock still holds. Without either before it, replaces whatever is there.
    fn put(&mut self, bytes: &[u8]) -> Result<(), Fault>;

    fn delete(&mut self) -> Result<(), Fault>;

    /// One attempt, which may be repeated with the same `own`.
    fn lock(&mut self, own: &LockInfo) -> Result<Attempt, Fault>;

    /// Releases as much as `lock` took, and never another's lock.
    fn unlock(&mut self) -> Result<(), Fault>;

    /// Releases the lock that is now held, even while another call to this slot hangs. `None` if
    /// the lock ends with the process.
    fn create_unlocker(&self) -> Option<Unlocker> {
        None
    }

    fn force_unlock(&mut self, id: &str) -> Result<(), Fault>;

    /// What to tell a user about a lock whose holder may be gone.
    fn way_past(&self, holder: &LockInfo) -> String {
        let id = if holder.id.is_empty() { "ID" } else { &holder.id };
        format!("If you are sure that it has ended, run \"firma force-unlock {id}\".")
    }
}

pub(crate) type Unlocker = Box<dyn FnOnce() -> Result<(), Fault> + Send>;

/// What a slot's next write expects to replace.
#[derive(PartialEq)]
enum Expected {
    Anything,
    Nothing,
    /// By the service's own name for it: an ETag, or the id of a transaction.
    Version(String),
}

/// What came of asking for a lock.
pub(crate) enum Attempt {
    Taken,
    /// From this holder, who is dead.
    TakenOver(LockInfo),
    Held(LockInfo),
}

/// Why a call to a service failed. The texts are clauses without a full stop.
#[derive(Clone)]
pub(crate) enum Fault {
    /// Another attempt may succeed, and this one may have taken effect.
    Passing(String),
    Lasting(String),
    /// The stored state is not the one that was last read or written.
    Changed,
    LostLock,
    /// The lock went with its session, and cannot be had again. Its holder may be that very
    /// session, which the server has yet to find dead, so another attempt may succeed.
    LockIsTaken,
}

impl Fault {
    fn new(is_passing: bool, why: impl ToString) -> Self {
        if is_passing { Self::Passing(why.to_string()) } else { Self::Lasting(why.to_string()) }
    }

    fn may_pass(&self) -> bool {
        matches!(self, Self::Passing(_) | Self::LockIsTaken)
    }

    fn cause(&self) -> Cause {
        match self {
            Self::Changed | Self::LostLock | Self::LockIsTaken => Cause::AnotherWriter,
            Self::Passing(_) | Self::Lasting(_) => Cause::Failure,
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Passing(why) | Self::Lasting(why) => why,
            Self::Changed => CHANGED,
            Self::LostLock => "this command no longer holds its lock",
            Self::LockIsTaken => "this command lost its session, and another now holds the lock",
        })
    }
}

impl From<Diagnostic> for Fault {
    fn from(error: Diagnostic) -> Self {
        Self::Lasting(error.detail.trim_end_matches('.').to_owned())
    }
}

impl From<firma_aws::Error> for Fault {
    fn from(error: firma_aws::Error) -> Self {
        Self::new(error.is_passing(), error)
    }
}

impl From<firma_http::Error> for Fault {
    fn from(error: firma_http::Error) -> Self {
        Self::new(error.is_transient(), error)
    }
}

/// The service that `settings` name, or `None` for the local backend. Makes no call.
pub(crate) fn service(settings: &Settings) -> Result<Option<Arc<dyn Service>>, Diagnostic> {
    let invalid = |why: String| settings.invalid(&why);
    Ok(Some(match settings.kind() {
        "http" => Arc::new(http::Http::new(settings).map_err(invalid)?),
        "pg" => Arc::new(pg::Database::new(settings).map_err(invalid)?),
        "s3" => Arc::new(s3::S3::new(settings).map_err(invalid)?),
        _ => return Ok(None),
    }))
}
