//! `-keep` keeps an object or stops the run, and is offered only where it works.

use firma_value::{Path, Type, Value};

use crate::harness::{Failure, Run, World};

const CONFIG: &str = r#"
    resource "thing" "other" { size = "small" }
    resource "thing" "a" { count = 1; name = "one" }"#;
const OVERRIDES: &str = "-keep=thing.a -allow=all -guard=warn";

#[track_caller]
fn assert_stops(run: &Run) {
    run.fails_after("").says("cannot be kept");
    assert!(run.plan().errored);
}

#[test]
fn an_edit_that_destroys_a_kept_object_stops_the_run() {
    let edits = [
        ("one", "two"),
        ("count = 1", "count = 0"),
        (r#"resource "thing" "a" { count = 1; name = "one" }"#, ""),
        (r#""one""#, r#""two"; lifecycle { create_before_destroy = true }"#),
        (r#""one""#, r#""two"; lifecycle { destroy = false }"#),
        (r#""one""#, r#""one"; lifecycle { replace_triggered_by = [thing.other] }"#),
    ];
    for (old, new) in edits {
        for mut w in World::applied(CONFIG) {
            assert_stops(&w.edit("small", "large").edit(old, new).apply(OVERRIDES));
        }
    }
}

#[test]
fn a_request_to_destroy_a_kept_object_stops_the_run() {
    for mut w in World::applied(CONFIG) {
        assert_stops(&w.apply(&format!("{OVERRIDES} -replace=thing.a[0]")));
        assert_stops(&w.apply(&format!("{OVERRIDES} -destroy")));
        assert_stops(w.taint("a[0]").apply(OVERRIDES).says("untaint"));
        w.apply("-keep=thing.a -destroy -target=thing.other").does("-other");
    }
}

#[test]
fn an_undecided_replacement_of_a_kept_object_stops_the_run() {
    for mut w in World::applied(&CONFIG.replace(r#""one""#, "thing.other.endpoint")) {
        assert_stops(w.edit("small", "large").apply(OVERRIDES).says("-exclude='thing.a[0]'"));
        w.apply("-keep=thing.a -exclude=thing.a[0]").does("~other");
        w.apply("-keep=thing.a").is_idle();
    }
}

#[test]
fn keep_covers_a_moved_object_by_either_address() {
    for mut w in World::applied(CONFIG) {
        w.edit(r#""a""#, r#""b""#).write("moved.tf", "moved { from = thing.a; to = thing.b }");
        for flags in ["-keep=thing.a", "-keep=thing.b"] {
            assert_stops(&w.apply(&format!("{flags} -replace=thing.b[0]")));
            assert_stops(&w.apply(&format!("{flags} -destroy")));
        }
        w.drift("a[0]", "name", r#""x""#).apply("-keep=thing.a").does("").is_quiet();
        w.apply("").is_idle();
    }
}

#[test]
fn a_saved_plan_that_destroys_what_it_was_to_keep_is_rejected() {
    for mut w in World::applied(CONFIG) {
        let mut run = w.edit("one", "two").plan("");
        run.plan.as_mut().unwrap().options.policy.keep.push("thing.a".parse().unwrap());
        w.apply_saved(run, "-allow=all").fails_after("").says("thing.a[0] cannot be kept");
    }
}

#[test]
fn a_kept_object_is_still_updated_and_forgotten() {
    for mut w in World::applied(CONFIG) {
        w.edit("small", "large").apply("-keep=thing.other").does("~other");
        let removed = "removed { from = thing.other; lifecycle { destroy = false } }";
        w.edit(r#"resource "thing" "other" { size = "large" }"#, removed);
        w.apply("-keep=thing.other").does("");
        assert_eq!((w.id("other"), w.cloud().objects.len()), (None, 2));
    }
}

#[test]
fn a_kept_password_lasts_until_it_is_edited_replaced_or_destroyed() {
    let hcl = r#"resource "random_password" "a" { name = "one"; size = "small" }"#;
    let replaced = "-random_password.a +random_password.a";
    let endings = [
        ("two", "", replaced),
        ("one", "-replace=random_password.a", replaced),
        ("one", "-destroy", "-random_password.a"),
    ];
    for (name, flags, expected_calls) in endings {
        for mut w in World::applied(hcl) {
            let refused = w.drift("random_password.a", "name", r#""x""#).apply("");
            w.apply(&refused.way("To keep the object")).is_idle();
            w.apply("").is_idle();
            w.edit("small", "large").apply("").does("~random_password.a");
            w.apply("").is_idle();
            w.edit("one", name).apply(flags).does(expected_calls);
        }
    }
}

#[test]
fn a_password_that_reads_a_kept_path_is_not_rotated() {
    let hcl = format!("{CONFIG}\nresource \"random_password\" \"b\" {{ name = thing.a[0].name }}");
    for mut w in World::applied(&hcl) {
        w.drift("a[0]", "name", r#""x""#).apply("-keep=thing.a").is_idle();
        w.apply("").is_idle();
        w.edit("one", "two").apply("").does("-random_password.b -a[0] +a[0] +random_password.b");
    }
}

#[test]
fn a_keep_rule_holds_a_password_only_while_it_is_there_and_stops_no_edit() {
    for mut w in World::applied(r#"resource "random_password" "a" { name = "one" }"#) {
        let rule = r#"keep { addresses = ["random_password.a"] }"#;
        w.write("firma.hcl", rule).drift("random_password.a", "name", r#""x""#);
        w.apply("").is_idle();
        w.write("firma.hcl", "").apply("").is_refused("provider:random_password.a");
        w.write("firma.hcl", rule).edit("one", "two");
        w.apply("").does("-random_password.a +random_password.a");
    }
}

#[test]
fn a_path_that_forces_only_beside_an_update_stays_kept() {
    for mut w in World::applied(CONFIG) {
        w.cloud().opinion(|prior, planned, forcing| {
            if prior != planned {
                *planned = planned.with_attribute("zone", Value::unknown(Type::String));
                forcing.push(Path::attr("zone"));
            }
        });
        let refused = w.edit("small", "large").apply("");
        w.apply(&refused.is_refused("provider:other").way("To keep the object")).does("~other");
        w.apply("").is_idle();
        w.edit("large", "huge").apply("").does("~other");
    }
}

#[test]
fn keep_is_not_offered_beside_a_replacement_that_it_cannot_prevent() {
    let trigger = r#""one"; lifecycle { replace_triggered_by = [thing.b] }"#;
    let reader = r#"resource "thing" "b" { name = thing.other.endpoint }"#;
    for edit in [r#""one"; image = thing.other.endpoint"#, trigger] {
        for mut w in World::applied(&format!("{}\n{reader}", CONFIG.replace(r#""one""#, edit))) {
            w.drift("a[0]", "name", r#""x""#).edit("small", "large");
            w.apply("").is_refused("drift:a[0]").never_says("-keep");
            assert_stops(&w.apply("-keep=thing.a"));
        }
    }
}

#[test]
fn keep_protects_a_deposed_object_and_is_not_offered_beside_one() {
    let lifecycle = r#""one"; lifecycle { create_before_destroy = true }"#;
    for mut w in World::applied(&CONFIG.replace(r#""one""#, lifecycle)) {
        w.cloud().fail("-a[0]", Failure::Refused);
        w.edit("one", "two").apply("").fails_after("+a[0] -a[0]");
        assert_stops(w.apply("-keep=thing.a").says("deposed"));
        w.drift("a[0]", "name", r#""x""#).apply("").is_refused("drift:a[0]").never_says("-keep");
    }
}

#[test]
fn a_secret_without_a_fingerprint_is_offered_ignore_changes() {
    for mut w in World::applied(r#"resource "thing" "a" { password = "hunter2" }"#) {
        let refused = w.drift("a", "password", r#""other""#).apply("");
        refused.is_refused("drift:a").says("list it in ignore_changes").never_says("-keep");
        w.edit(r#""hunter2""#, r#""hunter2"; lifecycle { ignore_changes = [password] }"#);
        w.apply("").is_idle();
    }
}

#[test]
fn keep_for_a_write_only_argument_says_that_it_lasts_one_apply() {
    for mut w in World::each(r#"resource "thing" "a" { token = "hunter2" }"#) {
        w.cloud().opinion(|_, _, forcing| forcing.push(Path::attr("token")));
        w.apply("").does("+a");
        let flag = w.apply("").way("To keep the object for one apply");
        w.apply(&flag).does("");
        w.apply("").is_refused("unproven:a");
    }
}

#[test]
fn keep_answers_a_refusal_that_came_during_the_apply() {
    for (read_attribute, drifted_attribute) in [("revision", "size"), ("endpoint", "endpoint")] {
        let hcl = CONFIG.replace(r#""one""#, &format!("thing.other.{read_attribute}"));
        for mut w in World::applied(&hcl) {
            w.drift("other", "size", r#""x""#).drift("other", drifted_attribute, r#""x""#);
            w.apply("").fails_after("~other").says("To keep the object: -keep='thing.a[0]'");
            w.apply("-keep=thing.a[0]").is_idle();
            w.apply("").is_idle();
        }
    }
}
