//! What an apply reads back, and what it says of that.

use crate::harness::{Cloud, World};

const ONE: &str = r#"resource "thing" "a" { size = "Large" }"#;
const LINKED: &str = r#"
    resource "thing" "a" { name = "one" }
    resource "thing" "b" { link = thing.a.id; size = "small" }
    resource "thing" "far" {}"#;

#[test]
fn a_difference_is_reported_in_full_then_in_a_line_and_a_rule_silences_it() {
    for mut w in World::each(ONE) {
        w.cloud().lowercases("size");
        let run = w.apply("");
        run.does("+a")
            .says(r#"configured: "Large""#)
            .says(r#"back:  "large""#)
            .says("update it again");
        assert!(
            w.file()["resources"].to_string().contains("Large"),
            "the read is for the record alone"
        );
        w.apply("").does("~a").says("still differs at size").never_says("configured:");
        w.apply("-converge=error").fails_after("~a");
        w.write("firma.hcl", r#"keep { addresses = ["thing.a"] }"#).apply("").does("~a").is_quiet();
    }
}

#[test]
fn null_against_empty_is_no_difference() {
    let empties = |it: &mut Cloud| it.defaults("labels", "{}");
    for mut w in World::applied_to(empties, ONE) {
        w.apply("-replace=thing.a -converge=error").does("-a +a").is_quiet();
        assert!(w.apply("").is_quiet().plan().drift.is_empty());
    }
}

#[test]
fn a_path_that_flips_is_named() {
    let flips = |cloud: &mut Cloud| {
        let turn = std::cell::Cell::new(false);
        cloud.quirk(move |it| {
            let size = if turn.replace(!turn.get()) { "1" } else { "2" };
            it.with_attribute("size", firma_value::Value::string(size))
        });
    };
    for mut w in World::applied_to(flips, ONE) {
        w.apply("").does("~a").never_says("flips");
        w.apply("").does("~a").says("size flips");
    }
}

#[test]
fn an_object_that_is_slow_to_show_is_retried_and_never_dropped() {
    let mut w = World::each(ONE).next().unwrap();
    w.cloud().hidden.insert("a".into(), 1);
    assert_eq!(w.apply("").is_quiet().reads, ["a", "a"]);
    let plan = w.plan("-replace=thing.a");
    w.cloud().hidden.insert("a".into(), 4);
    w.apply_unsaved(plan).does("-a +a").says("thing.a is unverified");
    w.apply("").is_idle();
}

#[test]
fn only_what_was_written_and_its_bystanders_are_read() {
    for mut w in World::applied(LINKED) {
        assert_eq!(w.edit("small", "large").apply("").does("~b").is_quiet().reads, ["b", "a"]);
        assert!(w.apply("").reads.is_empty());
    }
}

#[test]
fn a_forcing_difference_in_a_bystander_is_unproven() {
    for mut w in World::applied(LINKED) {
        w.cloud().attaches = Some(("image", r#""attached""#));
        w.edit("small", "large")
            .apply("")
            .does("~b")
            .says("thing.a differs")
            .says("if given consent");
        w.apply("").is_refused("unproven:a");
        w.edit("one", "two").apply("").does_all("-a +a ~b");
        w.apply("").is_idle();
    }
}

#[test]
fn what_an_attachment_changed_is_an_input_and_not_drift() {
    let hcl = format!("{LINKED}\nresource \"thing\" \"dns\" {{ name = thing.a.ip }}");
    for mut w in World::applied(&hcl) {
        w.cloud().attaches = Some(("ip", r#""elastic""#));
        w.edit("small", "large").apply("").does("~b");
        w.apply("").does("-dns +dns").because("dns", "input");
    }
}

#[test]
fn a_child_that_dies_with_its_parent_is_created_again_without_consent() {
    for mut w in World::applied_to(|it| it.cascades = true, LINKED) {
        w.apply("-replace=thing.a -target=thing.a").does("-a +a").says("thing.b is gone");
        w.apply("").does("+b").because("b", "upstream");
        w.apply("-replace=thing.a").fails_after("-a +a ~b").says("thing.b is gone");
        w.apply("").does("+b").because("b", "upstream");
        w.vanish("b").apply("").is_refused("recreate:b");
    }
}

#[test]
fn a_child_that_was_gone_before_is_not_laid_to_the_apply() {
    for mut w in World::applied(LINKED) {
        w.vanish("b").apply("-replace=thing.a -target=thing.a").does("-a +a").never_says("is gone");
        w.apply("").is_refused("recreate:b");
    }
}

const TWINS: &str = r#"
    resource "thing" "a" {}
    resource "thing" "old" { name = "same"; link = thing.a.id }
    resource "thing" "twin" { name = "same"; link = thing.a.id }"#;

#[test]
fn two_addresses_may_name_one_object() {
    for mut w in World::applied_to(|it| it.names_are_keys = true, TWINS) {
        w.edit(r#"resource "thing" "old" { name = "same"; link = thing.a.id }"#, "")
            .apply("")
            .fails_after("-old")
            .says("thing.twin is gone");
        w.apply("").does("+twin").because("twin", "upstream");
    }
}

#[test]
fn a_new_object_may_die_with_its_predecessor() {
    let hcl =
        r#"resource "thing" "a" { name = "same"; lifecycle { create_before_destroy = true } }"#;
    let mut w = World::applied_to(|it| it.names_are_keys = true, hcl).next().unwrap();
    w.apply("-replace=thing.a").fails_after("+a -a").says("thing.a is gone");
    w.apply("").does("+a");
}
