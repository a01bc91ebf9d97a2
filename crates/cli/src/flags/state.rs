//! Which state a command uses, and how it is locked.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use firma_project::{Backup, StateAccess, StateFlags};

use crate::arguments::parse_duration;

#[derive(Args)]
pub struct Locking {
    /// Do not lock the state. Unsafe if anyone else may use it meanwhile
    #[arg(long, default_value_t = true)]
    lock: bool,
    /// How long to wait for the state's lock
    #[arg(long, value_name = "DURATION", default_value = "0s", value_parser = parse_duration)]
    lock_timeout: Duration,
    /// Has no effect on any backend of firma, as it has none on the same backends of Terraform.
    #[arg(long = "ignore-remote-version", hide = true)]
    _ignore_remote_version: bool,
}

impl Locking {
    /// `None` for no lock.
    pub fn timeout(&self) -> Option<Duration> {
        self.lock.then_some(self.lock_timeout)
    }

    pub fn access(&self) -> StateAccess {
        StateAccess { lock: self.timeout(), ..StateAccess::default() }
    }
}

/// For a command that only reads.
#[derive(Args)]
pub struct StateInput {
    /// Read this state file in place of the local backend's own
    #[arg(long, value_name = "FILE")]
    state: Option<PathBuf>,
}

impl StateInput {
    pub fn access(&self) -> StateAccess {
        let files = StateFlags { state: self.state.clone(), ..StateFlags::default() };
        StateAccess { files, lock: None }
    }
}

/// For a command that may write.
#[derive(Args)]
pub struct StateFiles {
    #[command(flatten)]
    locking: Locking,
    #[command(flatten)]
    input: StateInput,
    /// Write the state to this file, and leave the one that was read
    #[arg(long, value_name = "FILE")]
    pub state_out: Option<PathBuf>,
    /// Keep the previous state in this file, or with "-" nowhere. The state commands always keep it
    #[arg(long, value_name = "FILE")]
    backup: Option<PathBuf>,
}

impl StateFiles {
    /// `usual` is the backup that is made without the flag.
    pub fn access(&self, usual: Backup) -> StateAccess {
        let backup = Self::backup(self.backup.as_ref(), usual);
        let files =
            StateFlags { state_out: self.state_out.clone(), backup, ..self.input.access().files };
        StateAccess { files, lock: self.locking.timeout() }
    }

    /// Reads the value of a backup flag.
    pub fn backup(flag: Option<&PathBuf>, usual: Backup) -> Backup {
        match flag {
            // The `state` commands always keep one.
            Some(path) if path.as_os_str() == "-" => match usual {
                Backup::Timestamped => usual,
                _ => Backup::Off,
            },
            Some(path) => Backup::At(path.clone()),
            None => usual,
        }
    }
}
