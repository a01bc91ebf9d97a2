use std::time::{Duration, Instant};

use insta::assert_snapshot;

use super::*;
use crate::progress::Progress;

fn work(view: &View, addr: &str, work: OperationKind, succeeds: bool) {
    let task = ObjectOperation { addr: &addr.parse().unwrap(), deposed: None, kind: work };
    let handle = DisplayId { name: "id", value: "1\n\x1b".into() };
    view.observe(Event::Started { operation: task, display_id: None });
    view.observe(match succeeds {
        true => Event::Finished { operation: task, display_id: Some(&handle) },
        false => Event::Failed { operation: task },
    });
}

fn replacements(names: &[&str]) -> Plan {
    plan_of(names.iter().map(|name| change(name, Action::DeleteThenCreate, "{}", "{}")).collect())
}

#[test]
fn a_failure_tells_what_became_of_each_change() {
    let plan = replacements(&["test_thing.a", "test_thing.b", "test_thing.c", "test_thing.d"]);
    let text = shown(|view| {
        view.applying(&plan, false);
        for addr in ["test_thing.a", "test_thing.b", "test_thing.c"] {
            work(view, addr, OperationKind::Delete, true);
        }
        work(view, "test_thing.a", OperationKind::Create, true);
        work(view, "test_thing.b", OperationKind::Create, false);
        view.applied(false, false);
    });
    assert_snapshot!(text);
}

#[test]
fn an_apply_counts_what_it_did_and_not_what_it_planned() {
    let plan = replacements(&["test_thing.a"]);
    let apply = |view: &View| {
        view.applying(&plan, true);
        view.observe(Event::Decided { addr: &plan.changes[0].addr, action: Action::Update });
        work(view, "test_thing.a", OperationKind::Update, true);
        view.applied(false, true);
    };
    assert!(
        shown(apply).ends_with("\nApply complete! Resources: 0 added, 1 changed, 0 destroyed.\n")
    );
    let stream = viewed(None, apply);
    let events =
        stream.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    let kinds: Vec<_> = events.map(|event| event["type"].clone()).collect();
    assert_eq!(
        kinds,
        ["planned_change", "firma_decided", "apply_start", "apply_complete", "change_summary"]
    );
}

#[test]
fn forgotten_object_completes_its_change_and_is_not_counted_as_destroyed() {
    let plan = replacements(&["test_thing.a"]);
    let render_apply = |create_succeeds, apply_succeeds| {
        shown(|view| {
            view.applying(&plan, false);
            work(view, "test_thing.a", OperationKind::Forget, true);
            work(view, "test_thing.a", OperationKind::Create, create_succeeds);
            view.applied(false, apply_succeeds);
        })
    };
    assert!(render_apply(true, true).contains("1 added, 0 changed, 0 destroyed"));
    assert!(render_apply(true, false).contains("Changes done: 1 of 1"));
    assert!(render_apply(false, false).contains("the old object has left the state"));
}

#[test]
fn long_work_is_mentioned_every_ten_seconds() {
    let (mut progress, start) = (Progress::default(), Instant::now());
    let task = ObjectOperation {
        addr: &"test_thing.a".parse().unwrap(),
        deposed: None,
        kind: OperationKind::Create,
    };
    progress.follow(Event::Started { operation: task, display_id: None }, start);
    let mut lines = Vec::new();
    for second in 1..=61 {
        let due = progress.reminders(start + Duration::from_secs(second));
        lines.extend(due.iter().map(ToString::to_string));
    }
    assert_eq!(lines.len(), 6);
    assert_eq!(lines[5], "test_thing.a: Still creating... [1m0s elapsed]");
}

#[test]
fn a_closed_pipe_stops_nothing() {
    let (reader, writer) = io::pipe().unwrap();
    drop(reader);
    let errors = Capture::default();
    let view = View::new(Some(Look::default()), Box::new(writer), Box::new(errors.clone()));
    view.plan(&plans::every_action());
    view.diagnostics(&[firma_syntax::Diagnostic::error("Still heard", "")]);
    assert_eq!(*errors.0.lock(), b"\nError: Still heard\n");
}
