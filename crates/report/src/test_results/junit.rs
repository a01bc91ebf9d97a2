//! Test results as JUnit XML: a suite for each file, and a case for each run and each failed
//! cleanup.

use std::io::{self, Write};

use firma_model::{FileResult, RunResult, TestStatus};

use super::count;
use crate::look::Look;
use crate::text::{self, printable};

/// The whole report.
pub fn junit(out: &mut dyn Write, results: &[FileResult]) -> io::Result<()> {
    writeln!(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>")?;
    for file in results {
        let (name, cleanup_count) = (escaped(&file.name), file.failed_cleanups.len());
        let [skipped, failures, errors] =
            [TestStatus::Skip, TestStatus::Fail, TestStatus::Error].map(|it| count([file], it));
        let (tests, errors) = (file.runs.len() + cleanup_count, errors + cleanup_count);
        writeln!(
            out,
            "  <testsuite name=\"{name}\" tests=\"{tests}\" skipped=\"{skipped}\" \
             failures=\"{failures}\" errors=\"{errors}\">"
        )?;
        file.runs.iter().try_for_each(|run| case(out, &name, &run.name, run))?;
        for cleanup in &file.failed_cleanups {
            case(out, &name, &format!("{} (cleanup)", cleanup.name), cleanup)?;
        }
        writeln!(out, "  </testsuite>")?;
    }
    writeln!(out, "</testsuites>")
}

fn case(out: &mut dyn Write, class: &str, name: &str, run: &RunResult) -> io::Result<()> {
    let (name, time) = (escaped(name), run.duration.as_secs_f64());
    writeln!(out, "    <testcase name=\"{name}\" classname=\"{class}\" time=\"{time:.3}\">")?;
    let shown = text::diagnostic::diagnostics(&run.diagnostics, Look::default());
    let text = escaped(&shown.into_iter().map(|(_, text)| text).collect::<String>());
    let error = run.diagnostics.iter().find(|it| it.is_error());
    let message = |words: Option<&String>| escaped(words.map_or("", |it| it));
    match run.status {
        TestStatus::Skip => writeln!(out, "      <skipped/>")?,
        TestStatus::Pass if text.is_empty() => {}
        TestStatus::Pass => writeln!(out, "      <system-err>{text}</system-err>")?,
        TestStatus::Fail => {
            let message = message(error.map(|it| &it.detail));
            writeln!(out, "      <failure message=\"{message}\">{text}</failure>")?;
        }
        TestStatus::Error => {
            let message = message(error.map(|it| &it.summary));
            writeln!(out, "      <error message=\"{message}\">{text}</error>")?;
        }
    }
    writeln!(out, "    </testcase>")
}

/// XML cannot hold most control characters even as references, so those are spelt out.
fn escaped(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in printable(text).chars() {
        match c {
            '&' => escaped.push_str("&amp;"),
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '"' => escaped.push_str("&quot;"),
            '\u{fffe}' | '\u{ffff}' => escaped.extend(c.escape_unicode()),
            _ => escaped.push(c),
        }
    }
    escaped
}
