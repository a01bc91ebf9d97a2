//! What `firma test` says: as text, as events, and as JUnit XML.

mod events;
mod junit;
mod lines;

use firma_config::TestFile;
use firma_eval::counted;
use firma_model::{DeposedKey, FileResult, InstanceAddr, Mode, RunResult, Schemas, TestStatus};
use firma_planfile::Plan;
use firma_state::State;
use firma_syntax::Diagnostic;

pub(crate) use events::write as write_event;
pub use junit::junit;
pub(crate) use lines::write as write_lines;

/// One step of `firma test`.
#[derive(Clone, Copy)]
pub enum TestEvent<'a> {
    /// The files that are going to run.
    Found(&'a [&'a TestFile]),
    Started(&'a str),
    Run {
        file: &'a str,
        result: &'a RunResult,
    },
    Plan {
        file: &'a str,
        run: &'a str,
        plan: &'a Plan,
    },
    State {
        file: &'a str,
        run: &'a str,
        state: &'a State,
        schemas: &'a Schemas,
    },
    Diagnostics {
        file: &'a str,
        run: &'a str,
        all: &'a [Diagnostic],
    },
    File(&'a FileResult),
    /// These objects are about to be destroyed.
    Interrupted {
        file: &'a str,
        run: &'a str,
        state: &'a State,
    },
    /// These could not be destroyed. `saved` is the file that now tracks them.
    LeftBehind {
        file: &'a str,
        run: &'a str,
        state: &'a State,
        saved: Option<&'a str>,
    },
    Summary {
        results: &'a [FileResult],
        was_interrupted: bool,
    },
}

/// People are not told a failure from an error.
fn word(status: TestStatus) -> &'static str {
    match status {
        TestStatus::Skip => "skip",
        TestStatus::Pass => "pass",
        TestStatus::Fail | TestStatus::Error => "fail",
    }
}

fn count<'a>(files: impl IntoIterator<Item = &'a FileResult>, status: TestStatus) -> usize {
    files.into_iter().flat_map(|file| &file.runs).filter(|run| run.status == status).count()
}

/// The status of all files together, and the line that says it.
fn summary(results: &[FileResult], was_interrupted: bool) -> (TestStatus, String) {
    let least = if was_interrupted { TestStatus::Error } else { TestStatus::Pass };
    let status = results.iter().map(FileResult::status).fold(least, Ord::max);
    let verdict = if status == TestStatus::Pass { "Success!" } else { "Failure!" };
    let passed = count(results, TestStatus::Pass);
    let failed = count(results, TestStatus::Fail) + count(results, TestStatus::Error);
    let skipped = match count(results, TestStatus::Skip) {
        0 => String::new(),
        skipped => format!(", {skipped} skipped"),
    };
    let cleanups = match results.iter().map(|file| file.failed_cleanups.len()).sum() {
        0 => String::new(),
        count => format!(" {} left objects behind.", counted(count, "cleanup")),
    };
    (status, format!("{verdict} {passed} passed, {failed} failed{skipped}.{cleanups}"))
}

fn objects(state: &State) -> Vec<(InstanceAddr, Option<&DeposedKey>)> {
    let managed = state.instances().filter(|(addr, ..)| addr.mode() == Mode::Managed);
    managed
        .flat_map(|(addr, _, it)| it.objects().map(move |(key, _)| (addr.clone(), key)))
        .collect()
}

fn about_to_destroy(file: &str, run: &str) -> String {
    format!("Destroying these objects of {file}/{run}. Another interrupt leaves them behind:")
}

fn left_behind(file: &str, run: &str, saved: Option<&str>) -> String {
    let tracked = saved.map_or_default(|name| format!(" They are tracked in {name}."));
    format!("Objects of {file}/{run} could not be destroyed.{tracked} Destroy them yourself:")
}
