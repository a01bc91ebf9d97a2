//! A failed update stays pending, although the provider returns the planned values with its error.

use firma_value::{Path, Value};

use crate::harness::{Failure, World};

/// Applies `old`, and then fails to apply `new`. No read returns `unread_attribute`.
fn fail_update(
    unread_attribute: &'static str,
    old: &'static str,
    new: &'static str,
) -> impl Iterator<Item = World> {
    let hcl = format!(r#"resource "thing" "a" {{ name = "a"; {old} }}"#);
    let worlds =
        World::applied_to(move |cloud| cloud.unread_attribute = Some(unread_attribute), &hcl);
    Vec::from_iter(worlds).into_iter().map(move |mut world| {
        world.cloud().fail("~a", Failure::EchoesPlan);
        world.edit(old, new).apply("").fails_after("~a");
        world
    })
}

fn fail_size_update() -> impl Iterator<Item = World> {
    fail_update("size", r#"size = "old""#, r#"size = "new""#)
}

#[test]
fn the_retry_updates_an_argument_that_is_never_read_back() {
    for flags in ["", "-refresh=false"] {
        for mut world in fail_size_update() {
            world.apply(flags).does("~a").because("a", "edit").is_quiet();
            assert_eq!(world.attribute("a", "size"), r#""new""#);
            world.apply("").is_idle();
        }
    }
}

#[test]
fn the_update_stays_pending_through_a_refresh_and_further_failures() {
    for mut world in fail_size_update() {
        world.apply("-refresh-only").does("");
        for failure in [Failure::Refused, Failure::EchoesPlan, Failure::Silent] {
            world.cloud().fail("~a", failure);
            world.apply("").fails_after("~a");
        }
        world.apply("").does("~a");
        assert_eq!(world.attribute("a", "size"), r#""new""#);
    }
}

#[test]
fn an_object_without_a_record_keeps_its_pending_update() {
    let hcl = r#"resource "thing" "a" { size = "old" }"#;
    for mut world in World::applied_to(|cloud| cloud.unread_attribute = Some("size"), hcl) {
        world.cloud().fail("~a", Failure::EchoesPlan);
        world.forget_record().edit("old", "new").apply("").fails_after("~a");
        world.apply("").does("~a");
    }
}

#[test]
fn removed_arguments_maps_and_nested_blocks_stay_pending_too() {
    let cases = [
        ("size", r#"size = "old""#, "size = null", "null"),
        ("tags", r#"tags = {k = "old"}"#, r#"tags = {k = "new"}"#, r#"{"k":"new"}"#),
        ("disk", "disk { size = 1 }", "disk { size = 2 }", r#"[{"kind":null,"size":"2"}]"#),
    ];
    for (attribute, old, new, expected) in cases {
        for mut world in fail_update(attribute, old, new) {
            world.apply("").does("~a");
            assert_eq!(world.attribute("a", attribute), expected);
            world.apply("").is_idle();
        }
    }
}

#[test]
fn a_value_that_is_read_back_confirms_the_update() {
    for mut world in World::applied(r#"resource "thing" "a" { size = "old" }"#) {
        world.cloud().fail("~a", Failure::Halfway);
        world.edit("old", "new").apply("").fails_after("~a");
        world.apply("").is_idle();
        assert_eq!(world.plan("").reads, ["a"]);
    }
}

#[test]
fn keep_cancels_the_pending_update() {
    for mut world in fail_size_update() {
        world.apply("-keep=thing.a").is_idle();
        world.apply("").is_idle();
    }
}

#[test]
fn an_ignored_argument_is_not_updated() {
    for mut world in fail_size_update() {
        world.edit(r#""new""#, r#""new"; lifecycle { ignore_changes = [size] }"#);
        let run = world.apply("");
        assert_eq!(run.is_idle().change("a").after.value.get("size"), Some(&Value::string("new")));
    }
}

#[test]
fn a_pending_update_never_causes_a_replacement() {
    for mut world in fail_size_update() {
        world.cloud().opinion(|prior, _, forcing| {
            forcing.extend(prior.get("size").unwrap().is_null().then(|| Path::attr("size")));
        });
        for _ in 0..2 {
            world.apply("").is_idle().says("thing.a may still have its old size");
        }
        world.apply("-keep=thing.a").is_idle().is_quiet();
        world.apply("").is_idle().is_quiet();
    }
}
