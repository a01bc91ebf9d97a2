//! Test results in the `-json` stream.

use std::collections::BTreeMap;
use std::io::{self, Write};

use firma_eval::counted;
use firma_model::TestStatus;
use firma_state::State;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value as Json, json};

use super::{TestEvent, about_to_destroy, count, left_behind, objects, summary, word};
use crate::json::{self, stream};

fn status(status: TestStatus) -> &'static str {
    if status == TestStatus::Error { "error" } else { word(status) }
}

/// An event that holds a whole document, which may be nested deeper than a tree of JSON can be.
fn with_document(
    out: &mut dyn Write,
    (kind, message): (&str, &str),
    (file, run): (&str, &str),
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut bytes = Vec::new();
    write(&mut bytes)?;
    let (file, run) = (to_raw_value(file)?, to_raw_value(run)?);
    let document = serde_json::from_slice::<Box<RawValue>>(&bytes)?;
    let fields = BTreeMap::from([("@testfile", file), ("@testrun", run), (kind, document)]);
    stream::event(out, ("info", kind), message, fields)
}

fn instances(state: &State) -> Json {
    let objects = objects(state).into_iter().map(|(addr, deposed)| match deposed {
        Some(key) => json!({"instance": addr.to_string(), "deposed_key": key.to_string()}),
        None => json!({"instance": addr.to_string()}),
    });
    objects.collect()
}

pub(crate) fn write(out: &mut dyn Write, event: TestEvent) -> io::Result<()> {
    let within = |file: &str, run: &str| json!({"@testfile": file, "@testrun": run});
    let (level, kind, message, body, mut fields) = match event {
        TestEvent::Started(_) => return Ok(()),
        TestEvent::Diagnostics { file, run, all } => {
            return stream::diagnostics_with(out, all, within(file, run));
        }
        TestEvent::Found(files) => {
            let runs = files.iter().map(|file| {
                let names: Vec<_> = file.runs.iter().map(|run| &run.name).collect();
                (&file.name, Some(names).filter(|names| !names.is_empty()))
            });
            let runs: BTreeMap<_, _> = runs.collect();
            let blocks = counted(files.iter().map(|file| file.runs.len()).sum(), "run block");
            let message = format!("Found {} and {blocks}", counted(files.len(), "file"));
            ("info", "test_abstract", message, json!(runs), json!({}))
        }
        TestEvent::Run { file, result } => {
            let message = format!("  \"{}\"... {}", result.name, word(result.status));
            let body = json!({"path": file, "run": result.name, "status": status(result.status)});
            ("info", "test_run", message, body, within(file, &result.name))
        }
        TestEvent::File(result) => {
            let message = format!("{}... {}", result.name, word(result.status()));
            let body = json!({"path": result.name, "status": status(result.status())});
            ("info", "test_file", message, body, json!({"@testfile": result.name}))
        }
        TestEvent::Plan { file, run, plan } => {
            let kind = ("test_plan", "The run's plan");
            return with_document(out, kind, (file, run), |out| json::plan(out, plan));
        }
        TestEvent::State { file, run, state, schemas } => {
            let kind = ("test_state", "The run's state");
            return with_document(out, kind, (file, run), |out| json::state(out, state, schemas));
        }
        TestEvent::Interrupted { file, run, state } => {
            let body = json!({"states": {run: instances(state)}});
            ("error", "test_interrupt", about_to_destroy(file, run), body, within(file, run))
        }
        TestEvent::LeftBehind { file, run, state, saved } => {
            let body = json!({"failed_resources": instances(state)});
            ("error", "test_cleanup", left_behind(file, run, saved), body, within(file, run))
        }
        TestEvent::Summary { results, was_interrupted } => {
            let (overall, message) = summary(results, was_interrupted);
            let body = json!({
                "status": status(overall),
                "passed": count(results, TestStatus::Pass),
                "failed": count(results, TestStatus::Fail),
                "errored": count(results, TestStatus::Error),
                "skipped": count(results, TestStatus::Skip),
            });
            ("info", "test_summary", message, body, json!({}))
        }
    };
    fields[kind] = body;
    stream::event(out, (level, kind), message, fields)
}
