use firma_value::Path;
use insta::assert_snapshot;

use super::*;

const ONE: &str = r#"{ id = "1", image = "a" }"#;

fn output(action: Action, before: &str, after: &str, sensitive: bool) -> OutputChange {
    let (before, after) = (hcl(before), hcl(after));
    OutputChange { action, before, after, before_sensitive: sensitive, after_sensitive: sensitive }
}

pub(super) fn every_action() -> Plan {
    let new = r#"{ id = "?", image = "b", password = "hush", groups = ["?", "g"], rule = [{ port = 1, from = "x", note = null }] }"#;
    let importing = Importing { key: ImportKey::Id("1".into()), generated_config: None };
    let mut plan = plan_of(vec![
        change("test_thing.a", Action::Create, "null", new),
        Change {
            reason: Some(ActionReason::DeleteBecauseCountIndex),
            ..change("test_thing.b[1]", Action::Delete, ONE, "null")
        },
        Change {
            deposed: Some(DeposedKey("0000abcd".into())),
            ..change("test_thing.c", Action::Delete, ONE, "null")
        },
        Change {
            reason: Some(ActionReason::ReplaceBecauseTainted),
            ..change("test_thing.c", Action::CreateThenDelete, ONE, r#"{ id = "?", image = "a" }"#)
        },
        change("test_thing.d", Action::Forget, ONE, "null"),
        Change { importing: Some(importing), ..change("test_thing.e", Action::NoOp, ONE, ONE) },
        change("test_thing.idle", Action::NoOp, ONE, ONE),
        Change {
            previous_addr: Some("test_thing.f".parse().unwrap()),
            ..change(r#"module.m["k"].module.n.test_thing.f"#, Action::NoOp, ONE, ONE)
        },
    ]);
    plan.outputs = BTreeMap::from([
        ("added".into(), output(Action::Create, "null", "[1]", false)),
        ("gone".into(), output(Action::Delete, "1", "null", false)),
        ("secret".into(), output(Action::Update, r#""hush1""#, r#""hush2""#, true)),
    ]);
    plan
}

pub(super) fn guarded() -> Plan {
    let link = |subject: &str, line| CauseStep {
        subject: subject.into(),
        location: Some(SourceLocation { file: "main.tf".into(), line }),
    };
    let mut undecided =
        change("test_thing.a", Action::CreateThenDelete, ONE, r#"{ id = "?", image = "?" }"#);
    undecided.replace_paths = vec![Path::attr("image")];
    undecided.metadata.undecided = true;
    undecided.metadata.create_before_destroy_chain =
        vec![link("test_thing.dns", 20), link("local.ip", 9)];
    undecided.metadata.causes = vec![Cause {
        path: Some(Path::attr("image")),
        chain: [link("local.image", 3), link("var.image", 1)].into(),
        ..Cause::new(CauseKind::Input, "var.image has a new value")
    }];
    let mut vanished = change("test_thing.b", Action::Create, "null", r#"{ id = "?" }"#);
    vanished.metadata.causes = vec![Cause::new(CauseKind::Vanished, "the object is gone")];
    let mut adopted = change("test_thing.c", Action::NoOp, ONE, ONE);
    adopted.importing = Some(Importing { key: ImportKey::Id("1".into()), generated_config: None });
    adopted.metadata.adopted = true;

    let mut plan = plan_of(vec![undecided, vanished, adopted]);
    plan.drift = vec![change("test_thing.b", Action::Delete, ONE, "null")];
    plan.guard.unrecorded = 2;
    plan.guard.refusals = vec![Refusal {
        addr: "test_thing.b".parse().unwrap(),
        kind: ConsentKind::Recreate,
        explanation: "It is gone, and would be created again.".into(),
        dependents: vec!["test_thing.a".parse().unwrap()],
        upstream_addrs: Vec::new(),
        remediations: vec![Remediation {
            purpose: "To allow it".into(),
            instructions: "-allow=recreate:test_thing.b".into(),
        }],
    }];
    plan
}

#[test]
fn each_action_has_its_heading_and_symbol() {
    assert_snapshot!(shown(|view| view.plan(&every_action())));
}

#[test]
fn the_guard_explains_and_ends_the_plan() {
    let plan = guarded();
    assert_snapshot!(shown(|view| {
        view.plan(&plan);
        view.consent_needed(&plan);
    }));
}

#[test]
fn an_idle_plan_has_the_line_that_clients_look_for() {
    let plan = plan_of(vec![change("test_thing.a", Action::NoOp, ONE, ONE)]);
    let text = shown(|view| {
        view.plan(&plan);
        view.consent_needed(&plan);
    });
    assert_eq!(text, "\nNo changes. Your infrastructure matches the configuration.\n");
}

#[test]
fn only_drift_that_a_change_reads_is_shown() {
    let drift = |addr| {
        change(
            addr,
            Action::Update,
            r#"{ image = "a", script = "a" }"#,
            r#"{ image = "b", script = "b" }"#,
        )
    };
    let mut plan =
        plan_of(vec![change("test_thing.c", Action::Update, ONE, r#"{ id = "1", image = "b" }"#)]);
    plan.drift = vec![drift("test_thing.a"), drift("test_thing.b")];
    plan.relevant = vec![("test_thing.a".parse().unwrap(), Path::attr("image"))];
    assert_snapshot!(shown(|view| view.plan(&plan)));
}

#[test]
fn colour_adds_nothing_but_colour() {
    let plan = every_action();
    let coloured = viewed(Some(Look { color: true, ..Look::default() }), |view| view.plan(&plan));
    assert!(coloured.contains("\x1b[32m+"));
    assert_eq!(console::strip_ansi_codes(&coloured), shown(|view| view.plan(&plan)));
}

#[test]
fn sensitive_values_show_only_on_request() {
    let look = Look { show_sensitive: true, ..Look::default() };
    assert!(
        viewed(Some(look), |view| view.plan(&every_action())).contains(r#""hush1" -> "hush2""#)
    );
    assert!(!shown(|view| view.plan(&every_action())).contains("hush"));
    assert!(!viewed(None, |view| view.plan(&every_action())).contains("hush"));
}
