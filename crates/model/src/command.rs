//! The interface for running the external commands of `rediscover` rules.

use crate::CancellationToken;

pub trait CommandRunner: Send + Sync {
    /// Runs `argv` without a shell and with a timeout, and returns its standard output. An error
    /// completes the sentence "The command ...", as in "exited with status 2: no access".
    fn run_command(
        &self,
        argv: &[String],
        cancellation: &CancellationToken,
    ) -> Result<String, String>;
}
