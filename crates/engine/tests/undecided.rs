//! Replacements that rest on a value which only the apply knows.

use crate::harness::{Cloud, World};

const KEYED: &str = r#"
    resource "thing" "key" { name = "k1"; size = "small" }
    resource "thing" "a" { image = thing.key.endpoint; tags = {t = "t1"} }
    resource "thing" "b" { parent = thing.a.id }"#;

const WAITING: &str = r#"
    resource "thing" "key" { name = "k1"; size = "small" }
    data "thing" "d" { name = "fact"; depends_on = [thing.key] }
    resource "thing" "a" { groups = [data.thing.d.ip] }"#;

/// The update of `key` now really changes what `a` reads.
fn revised() -> String {
    KEYED.replace("endpoint", "revision")
}

#[test]
fn a_value_that_comes_out_the_same_replaces_nothing() {
    for mut w in World::applied(KEYED) {
        let run = w.edit("small", "large").apply("");
        for change in ["a", "b"].map(|it| run.does("~key").change(it)) {
            assert!(change.metadata.undecided && change.action.is_replace());
        }
        w.edit("large", "huge").edit("t1", "t2").apply("").does("~key ~a");
        w.apply("").is_idle();
    }
}

#[test]
fn a_value_that_comes_out_new_replaces_it_and_its_dependents() {
    for mut w in World::applied(&revised()) {
        w.edit("small", "large").apply("").does("~key -b -a +a +b");
        w.apply("").is_idle();
    }
}

#[test]
fn a_value_from_a_replaced_object_gives_a_plain_replacement() {
    for mut w in World::applied_to(
        |it| it.restricts = true,
        &KEYED.replace("image = thing.key.endpoint", "parent = thing.key.zone"),
    ) {
        assert!(
            !w.edit("k1", "k2")
                .apply("")
                .does("-b -a -key +key +a +b")
                .change("a")
                .metadata
                .undecided
        );
    }
}

#[test]
fn that_holds_when_the_parent_is_decided_late() {
    for mut w in World::applied(&revised().replace("thing.a.id", "thing.a.zone")) {
        w.edit("small", "large").apply("").does("~key -b -a +a +b");
    }
}

#[test]
fn a_data_source_that_only_waits_is_waited_for() {
    for mut w in World::applied(WAITING) {
        w.edit("k1", "k2").apply("").does("-key +key");
        w.cloud().facts.insert("fact".into(), "new".into());
        w.edit("k2", "k3").apply("").does("-key +key -a +a");
    }
}

#[test]
fn a_replacement_that_the_undecided_object_blocks_suggests_the_way_out() {
    for mut w in World::applied(WAITING) {
        let key = format!("{:?}", w.id("key").unwrap());
        w.edit("groups = ", "lifecycle { ignore_changes = [parent] }; groups = ")
            .drift("a", "parent", &key);
        w.cloud().restricts = true;
        w.edit("k1", "k2").apply("").fails_after("-key").says("-replace=thing.a");
        w.apply("-replace=thing.a").does("-a -key +key +a");
    }
}

#[test]
fn the_decision_holds_phantoms() {
    for mut w in World::applied_to(Cloud::moves_groups, WAITING) {
        w.edit("small", "large").apply("").does("~key");
        w.apply("").is_idle();
        w.forget_record().edit("large", "huge").apply("").fails_after("~key").says("(unproven)");
    }
}

#[test]
fn an_unknown_value_excuses_no_drift() {
    for mut w in World::applied(WAITING) {
        w.drift("a", "name", r#""x""#).edit("small", "large").apply("").is_refused("drift:a");
        w.drift("a", "name", "null").drift("a", "groups", "[]");
        w.apply("").fails_after("~key").says("-allow=drift:thing.a");
        w.apply("").is_refused("drift:a");
        w.edit("large", "huge").apply("-allow=drift:thing.a").does("~key -a +a");
    }
}

#[test]
fn a_decision_that_lacks_consent_fails_and_so_does_the_next_try() {
    for mut w in World::applied(&revised()) {
        w.drift("key", "size", r#""x""#).apply("").fails_after("~key").says("-allow=drift:thing.a");
        w.apply("").is_refused("drift:a");
        w.apply("-allow=drift:thing.a").does("-b -a +a +b");
        w.drift("key", "size", r#""x""#).apply("-allow=drift:thing.a").does("~key -b -a +a +b");
    }
}

#[test]
fn triggers_and_destroy_provisioners_follow_the_decision() {
    let hcl = KEYED
        .replace(
            r#"tags = {t = "t1"}"#,
            r#"provisioner "local-exec" { when = destroy; command = "bye" }"#,
        )
        .replace("parent = thing.a.id", "lifecycle { replace_triggered_by = [thing.a] }");
    for mut w in World::applied(&hcl) {
        w.edit("small", "large").apply("").does("~key");
        w.edit("large", "huge")
            .edit("endpoint", "revision")
            .apply("")
            .does("~key -b !bye -a +a +b");
    }
}

#[test]
fn a_protected_object_fails_only_if_its_replacement_is_real() {
    for mut w in World::applied(
        &KEYED.replace(r#"tags = {t = "t1"}"#, "lifecycle { prevent_destroy = true }"),
    ) {
        w.edit("small", "large").apply("").does("~key").says("may be replaced");
        w.edit("large", "huge").edit("endpoint", "revision").apply("").fails_after("~key");
    }
}

#[test]
fn an_object_that_moves_to_a_new_parent_goes_before_the_old_one() {
    let hcl = "resource \"thing\" \"old\" {}\nresource \"thing\" \"a\" { parent = thing.old.id }";
    for mut w in World::applied_to(|it| it.restricts = true, hcl) {
        w.edit("old", "new").apply("-allow=renamed").does_all("+new -a +a -old");
    }
}

#[test]
fn an_update_that_hides_a_drifted_value_does_not_excuse_it() {
    for mut w in World::applied(KEYED) {
        w.drift("key", "endpoint", r#""moved""#).edit("small", "large");
        w.apply("").fails_after("~key").says("-allow=drift:thing.a");
        w.apply("").is_refused("drift:a");
    }
}

#[test]
fn an_object_that_stays_gets_no_value_that_its_plan_did_not_show() {
    let file = format!("{}/tag-{}", env!("CARGO_TARGET_TMPDIR"), std::process::id());
    let tag = |text: &str| std::fs::write(&file, text).unwrap();
    let hcl = KEYED.replace(r#""t1""#, &format!("file({file:?})"));
    for mut w in World::applied_to(|_| tag("t1"), &hcl) {
        let plan = w.edit("small", "large").plan("");
        tag("t2");
        w.apply_saved(plan, "").fails_after("").says("A file has changed since the plan");
        assert_eq!(w.attribute("a", "tags"), r#"{"t":"t1"}"#);
        w.edit("large", "huge").apply("").does("~key ~a");

        w.edit("tags =", r#"size = "s"; lifecycle { ignore_changes = [tags] }; tags ="#);
        let plan = w.edit("huge", "vast").plan("");
        tag("t3");
        w.apply_saved(plan, "").does("~key ~a");
        assert_eq!(w.attribute("a", "tags"), r#"{"t":"t2"}"#);
    }
    std::fs::remove_file(&file).unwrap();
}
