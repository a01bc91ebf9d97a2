//! A command together with all the processes that it started.
//!
//! Parent links alone do not find those: Ctrl-C ends `sh -c "./build && echo done"` at once, and
//! leaves `./build` an orphan. So each command gets an environment variable with a unique name, the
//! marker, which its descendants inherit.

use std::collections::{HashMap, HashSet};
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, getpid, kill_process};

use super::process_table::list_processes;

/// Kills the process `$1` and those with the marker `$0`, once firma's end closes standard input.
/// The later rounds catch what was forked during an earlier one.
const WATCHDOG_SCRIPT: &str = r#"
    read -r _
    kill -9 "$1"
    for _ in 1 2 3; do
        for path in $(grep -lF "$0" /proc/[0-9]*/environ); do
            path=${path#/proc/}
            kill -9 "${path%/*}"
        done
    done"#;

/// A running process of the tree.
pub(super) struct Member {
    pid: Pid,
    /// Whether it is in firma's process group, which a signal from the terminal reaches.
    pub is_in_group: bool,
    pub is_background_job: bool,
}

pub(super) struct ProcessTree {
    pub root: Child,
    /// `NAME=1`.
    marker: String,
    /// The members at the last listing, so that an orphan with a cleared environment stays one.
    members: HashSet<Pid>,
    /// An idle member of firma's process group, which dies of any signal that the whole group gets.
    witness: Option<Helper>,
    _watchdog: Option<Helper>,
}

impl ProcessTree {
    /// The command also runs if a helper cannot start, as where there is no `/bin/sh`.
    pub(super) fn spawn(mut command: Command) -> io::Result<Self> {
        let name = format!("FIRMA_COMMAND_{}", uuid::Uuid::new_v4().simple());
        let witness = Helper::spawn(&mut shell_command("read -r _"));
        let root = command.env(&name, "1").spawn()?;
        let marker = format!("{name}=1");
        let watchdog = Helper::spawn(
            shell_command(WATCHDOG_SCRIPT).arg(&marker).arg(root.id().to_string()).process_group(0),
        );
        let members = [Pid::from_child(&root)].into();
        Ok(Self { root, marker, members, witness, _watchdog: watchdog })
    }

    /// The signal that firma's whole process group has received since the spawn, as from a terminal.
    /// Only the first call can return one.
    pub(super) fn take_group_signal(&mut self) -> Option<Signal> {
        // `wait` closes the witness's input. A pending signal is delivered before it can exit.
        Signal::from_named_raw(self.witness.take()?.0.wait().ok()?.signal()?)
    }

    /// The members that are running now.
    pub(super) fn list_members(&mut self) -> Vec<Member> {
        let (processes, own_pid) = (list_processes(&self.marker), getpid());
        let own_group_id =
            processes.iter().find(|process| process.pid == own_pid).map(|own| own.group_id);
        let (mut members, mut others): (Vec<_>, Vec<_>) = processes
            .into_iter()
            .partition(|process| process.has_marker || self.members.contains(&process.pid));
        self.members.clear();
        while self.members.len() < members.len() {
            self.members.extend(members.iter().map(|member| member.pid));
            members.extend(others.extract_if(.., |process| {
                process.parent.is_some_and(|parent| self.members.contains(&parent))
            }));
        }
        let members = members.into_iter().map(|process| Member {
            pid: process.pid,
            is_in_group: Some(process.group_id) == own_group_id,
            is_background_job: process.is_background_job,
        });
        members.collect()
    }

    /// Sends `signal` to each member that `matches`. All are stopped first, so that none can start a
    /// process that misses it, and no handler starts one that gets it.
    pub(super) fn send_signal(&mut self, signal: Signal, matches: impl Fn(&Member) -> bool) {
        let mut stopped = HashMap::new();
        loop {
            let count_before = stopped.len();
            // One that firma may not signal, such as `sudo`, is skipped.
            let members = self.list_members().into_iter().map(|member| (member.pid, member));
            stopped.extend(members.filter(|(pid, _)| kill_process(*pid, Signal::STOP).is_ok()));
            if stopped.len() == count_before {
                break;
            }
        }
        // These fail only for a process that has ended.
        for member in stopped.values().filter(|member| matches(member)) {
            _ = kill_process(member.pid, signal);
        }
        for pid in stopped.into_keys() {
            _ = kill_process(pid, Signal::CONT);
        }
    }

    pub(super) fn kill(&mut self) -> io::Result<()> {
        self.send_signal(Signal::KILL, |_| true);
        if self.root.kill().is_ok() {
            self.root.wait()?;
        }
        Ok(())
    }
}

/// A shell that waits for the end of its standard input, and is killed when this value is dropped.
struct Helper(Child);

impl Helper {
    fn spawn(command: &mut Command) -> Option<Self> {
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        command.spawn().ok().map(Self)
    }
}

impl Drop for Helper {
    fn drop(&mut self) {
        drop(self.0.kill());
        drop(self.0.wait());
    }
}

fn shell_command(script: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", script]);
    command
}
