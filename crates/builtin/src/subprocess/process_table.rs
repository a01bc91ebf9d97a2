//! Lists the running processes: from `/proc` on Linux, since containers often lack `ps`.

use rustix::process::Pid;

/// A process that is not a zombie.
pub(super) struct ProcessEntry {
    pub pid: Pid,
    pub parent: Option<Pid>,
    /// The process group. Not a `Pid`: it is 0 if its leader is outside this PID namespace.
    pub group_id: i32,
    /// Whether it started with the marker in its environment.
    pub has_marker: bool,
    /// Whether it ignores both SIGINT and SIGQUIT, as what a shell script starts with `&` does.
    pub is_background_job: bool,
}

fn parse_pid(text: &str) -> Option<Pid> {
    Pid::from_raw(text.parse().ok()?)
}

#[cfg(target_os = "linux")]
pub(super) fn list_processes(marker: &str) -> Vec<ProcessEntry> {
    /// Bit `N - 1` stands for signal `N`.
    const INT_AND_QUIT_MASK: u64 = 0b110;
    const SIGIGNORE_INDEX: usize = 30;

    let read_entry = |directory: std::fs::DirEntry| {
        let pid = parse_pid(directory.file_name().to_str()?)?;
        let read = |name| std::fs::read(directory.path().join(name));
        let stat = read("stat").ok()?;
        let stat = String::from_utf8_lossy(&stat);
        // The fields after the name, from the third: state, ppid, pgrp, and so on.
        let fields: Vec<_> = stat.rsplit_once(") ")?.1.split(' ').collect();
        let [state, parent, group_id, ..] = *fields else { return None };
        if state == "Z" {
            return None;
        }
        let ignored = fields.get(SIGIGNORE_INDEX).and_then(|mask| mask.parse::<u64>().ok());
        let environment = read("environ").unwrap_or_default();
        Some(ProcessEntry {
            pid,
            parent: parse_pid(parent),
            group_id: group_id.parse().ok()?,
            has_marker: environment.split(|byte| *byte == 0).any(|pair| pair == marker.as_bytes()),
            is_background_job: ignored.unwrap_or(0) & INT_AND_QUIT_MASK == INT_AND_QUIT_MASK,
        })
    };
    std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(read_entry).collect()
}

#[cfg(not(target_os = "linux"))]
pub(super) fn list_processes(marker: &str) -> Vec<ProcessEntry> {
    let parse_line = |line: &str| {
        let mut words = line.split_whitespace();
        let (pid, parent) = (parse_pid(words.next()?)?, parse_pid(words.next()?));
        let group_id = words.next()?.parse().ok()?;
        let is_zombie = words.next()?.starts_with('Z');
        let has_marker = words.any(|word| word == marker);
        (!is_zombie).then_some(ProcessEntry {
            pid,
            parent,
            group_id,
            has_marker,
            is_background_job: false,
        })
    };
    let arguments = ["-AEww", "-opid=", "-oppid=", "-opgid=", "-ostate=", "-ocommand="];
    let output = std::process::Command::new("ps").args(arguments).output();
    let listing = output.map_or_default(|output| output.stdout);
    String::from_utf8_lossy(&listing).lines().filter_map(parse_line).collect()
}
