//! The results of `firma test`.

use std::time::Duration;

use firma_syntax::Diagnostics;
use firma_value::Str;

/// Ordered by severity, so that the maximum is the aggregate status.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TestStatus {
    /// The run was skipped after an error or an interrupt.
    Skip,
    Pass,
    /// An assertion failed.
    Fail,
    /// An error prevented the run from completing.
    Error,
}

/// The result of one `run` block.
#[derive(Clone, Debug)]
pub struct RunResult {
    pub name: Str,
    pub status: TestStatus,
    pub diagnostics: Diagnostics,
    pub duration: Duration,
}

/// The result of one test file.
#[derive(Clone, Debug)]
pub struct FileResult {
    pub name: String,
    pub runs: Vec<RunResult>,
    /// The cleanups that failed to destroy objects, each named after the run that last applied
    /// those objects.
    pub failed_cleanups: Vec<RunResult>,
}

impl FileResult {
    /// The most severe status of `runs` and `failed_cleanups`, or `Pass` if both are empty.
    pub fn status(&self) -> TestStatus {
        let results = self.runs.iter().chain(&self.failed_cleanups);
        results.map(|result| result.status).max().unwrap_or(TestStatus::Pass)
    }
}
