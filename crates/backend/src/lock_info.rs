//! Who holds a lock, as all three tools write it down, and whether that holder is provably dead.

use std::fmt;
use std::fs;

use firma_syntax::Diagnostic;
use nix::errno::Errno;
use nix::sys::signal::kill;
use nix::unistd::{self, Pid};
use serde::{Deserialize, Serialize};

/// Clients look for these words.
const CANNOT_LOCK: &str = "Error acquiring the state lock";

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(crate) struct LockInfo {
    #[serde(rename = "ID")]
    pub id: String,
    pub operation: String,
    /// `firma VERSION, process PID`, and where the system tells, ` started TICKS on PLACE`.
    pub info: String,
    pub who: String,
    pub version: String,
    pub created: String,
    pub path: String,
}

impl LockInfo {
    /// Describes this process, under a new id.
    pub fn new(operation: &str, path: String) -> Self {
        let (uid, pid) = (unistd::getuid(), unistd::getpid());
        let user = unistd::User::from_uid(uid).ok().flatten();
        let proof = || Some(format!(" started {} on {}", status(pid)?.started, place()?));
        let proof = proof().unwrap_or_default();
        Self {
            id: uuid::Uuid::new_v4().to_string(),
            operation: operation.to_owned(),
            info: format!("firma {}, process {pid}{proof}", env!("CARGO_PKG_VERSION")),
            who: format!("{}@{}", user.map_or(uid.to_string(), |user| user.name), host()),
            version: firma_model::REFERENCE_VERSION.to_owned(),
            created: jiff::Timestamp::now().to_string(),
            path,
        }
    }

    /// What cannot be read gives a holder of whom nothing is known.
    pub fn parse(bytes: &[u8]) -> Self {
        serde_json::from_slice(bytes).unwrap_or_default()
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }

    /// True only for a process that this one could see if it still ran.
    pub fn is_dead(&self) -> bool {
        let judge = || {
            let (pid, rest) = self.info.split_once(", process ")?.1.split_once(" started ")?;
            let (started, its_place) = rest.split_once(" on ")?;
            let pid = Pid::from_raw(pid.parse().ok().filter(|pid| *pid > 0)?);
            if its_place != place()? {
                return None;
            }
            // `/proc` may hide the processes of other users, so absence there proves nothing.
            if kill(pid, None) == Err(Errno::ESRCH) {
                return Some(true);
            }
            status(pid).map(|now| now.has_ended || now.started != started)
        };
        judge().unwrap_or(false)
    }
}

/// Nothing for a holder of whom nothing is known.
impl fmt::Display for LockInfo {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { id, operation, info, who, version, created, path } = self;
        if id.is_empty() {
            return Ok(());
        }
        write!(
            formatter,
            "\n\nLock Info:\n  ID:        {id}\n  Path:      {path}\n  Operation: {operation}\n  \
             Who:       {who}\n  Version:   {version}\n  Created:   {created}\n  Info:      {info}"
        )
    }
}

pub(crate) fn cannot_lock(detail: String) -> Diagnostic {
    Diagnostic::error(CANNOT_LOCK, detail)
}

/// `way_out` says how a lock of this kind ends.
pub(crate) fn held_by(holder: &LockInfo, location: &str, way_out: &str) -> Diagnostic {
    cannot_lock(format!(
        "Another process is working on {location}.{holder}\n\nTry again later, or wait for it with \
         an option such as -lock-timeout=5m. {way_out}"
    ))
}

fn host() -> String {
    unistd::gethostname().unwrap_or_default().display().to_string()
}

/// Names the set of processes that share this one's ids and clock. Only Linux tells.
fn place() -> Option<String> {
    let link = |path| fs::read_link(path).ok().map(|target| target.display().to_string());
    // A `/proc` from another namespace would describe other processes.
    link("/proc/self").filter(|own| *own == std::process::id().to_string())?;
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
    let (ids, clock) = (link("/proc/self/ns/pid")?, link("/proc/self/ns/time").unwrap_or_default());
    // Machines that are resumed from one snapshot share their boot id, but seldom their name.
    Some(format!("{}/{}/{ids}{clock}", host(), boot.trim()))
}

struct Status {
    /// It only waits for its parent to notice.
    has_ended: bool,
    /// Tells it from a later process with the same id.
    started: String,
}

fn status(pid: Pid) -> Option<Status> {
    let line = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    // These are fields 3 and 22 of proc_pid_stat(5). The name before them may hold anything.
    let mut fields = line.rsplit_once(") ")?.1.split(' ');
    Some(Status { has_ended: fields.next()? == "Z", started: fields.nth(18)?.to_owned() })
}

#[test]
#[cfg(target_os = "linux")]
fn a_holder_is_dead_only_where_this_process_can_tell() {
    let own = LockInfo::new("test", String::new());
    let edited =
        |from: &LockInfo, old, new| LockInfo { info: from.info.replace(old, new), ..own.clone() };
    let earlier_with_this_id = edited(&own, " started ", " started 0");
    assert!(!own.is_dead() && !LockInfo::default().is_dead() && earlier_with_this_id.is_dead());
    assert!(!edited(&earlier_with_this_id, "pid:[", "pid:[1").is_dead());
}
