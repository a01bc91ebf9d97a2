//! Runs the commands of `rediscover` rules.

use std::cell::Cell;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use firma_model::{CancellationToken, CommandRunner};

use crate::subprocess::{self, Stream, Streams};

const TIME_LIMIT: Duration = Duration::from_secs(30);
const MAX_OUTPUT_BYTES: usize = 1 << 20;
/// How much of the end of stderr explains a failure.
const STDERR_TAIL_BYTES: usize = 500;

/// Runs programs as local processes.
pub struct ProcessCommands {
    base_dir: PathBuf,
    time_limit: Duration,
}

impl ProcessCommands {
    /// Programs run in `base_dir`.
    pub fn new(base_dir: impl Into<PathBuf>) -> Self {
        Self { base_dir: base_dir.into(), time_limit: TIME_LIMIT }
    }
}

impl CommandRunner for ProcessCommands {
    fn run_command(&self, argv: &[String], stop: &CancellationToken) -> Result<String, String> {
        let (program, arguments) = argv.split_first().ok_or("is empty")?;
        let (mut stdout, mut stderr, too_long) = (Vec::new(), Vec::new(), Cell::new(false));
        let receive = |stream, chunk: &[u8]| match stream {
            Stream::Output => {
                stdout.extend_from_slice(chunk);
                too_long.set(stdout.len() > MAX_OUTPUT_BYTES);
            }
            Stream::Error => {
                stderr.extend_from_slice(chunk);
                stderr.drain(..stderr.len().saturating_sub(STDERR_TAIL_BYTES));
            }
        };
        let started = Instant::now();
        let should_kill = || too_long.get() || started.elapsed() > self.time_limit;
        let ended = subprocess::command_in(&self.base_dir, program).and_then(|mut command| {
            command.args(arguments);
            subprocess::run(command, Streams::Apart, receive, stop, should_kill)
        });
        match ended.map_err(|error| format!("could not be started: {error}"))? {
            Some(status) if status.success() => Ok(String::from_utf8_lossy(&stdout).into_owned()),
            Some(status) => match String::from_utf8_lossy(&stderr).trim() {
                "" => Err(subprocess::describe(status)),
                said => Err(format!("{}: {said}", subprocess::describe(status))),
            },
            None if too_long.get() => {
                Err(format!("printed more than {} MiB", MAX_OUTPUT_BYTES >> 20))
            }
            None if started.elapsed() <= self.time_limit => Err("was interrupted".into()),
            None => Err(format!("did not finish within {} seconds", self.time_limit.as_secs_f32())),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(argv: &[&str], time_limit: Duration) -> Result<String, String> {
        let argv: Vec<String> = argv.iter().map(ToString::to_string).collect();
        ProcessCommands { base_dir: "/".into(), time_limit }
            .run_command(&argv, &CancellationToken::default())
    }

    #[test]
    fn no_shell_sees_the_arguments() {
        assert_eq!(run(&["echo", "$HOME;", "*"], TIME_LIMIT).unwrap(), "$HOME; *\n");
    }

    #[test]
    fn each_failure_says_why() {
        let failing = run(&["sh", "-c", "echo id; echo no access >&2; exit 2"], TIME_LIMIT);
        assert_eq!(failing.unwrap_err(), "exited with status 2: no access");
        assert!(run(&["./absent"], TIME_LIMIT).unwrap_err().starts_with("could not be started"));
        assert_eq!(run(&["yes"], TIME_LIMIT).unwrap_err(), "printed more than 1 MiB");
        let hanging = run(&["sleep", "600"], Duration::from_millis(100));
        assert_eq!(hanging.unwrap_err(), "did not finish within 0.1 seconds");
    }
}
