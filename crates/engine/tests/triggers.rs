//! A replacement that `replace_triggered_by` requires happens, in this apply or a later one.

use crate::harness::{Failure, World};

/// `between` can fail after the trigger has changed, and before `server` is replaced.
const CHAIN: &str = r#"
    resource "thing" "trigger" { name = "first"; size = "old" }
    resource "thing" "between" { link = thing.trigger.revision }
    resource "thing" "server" { depends_on = [thing.between]
      lifecycle { create_before_destroy = true; replace_triggered_by = [thing.trigger] } }"#;

fn fail_after_trigger(world: &mut World) {
    world.cloud().fail("~between", Failure::Refused);
    world.edit("old", "new").apply("").fails_after("~trigger ~between");
}

#[test]
fn the_replacement_stays_pending_after_a_failed_apply() {
    for has_record in [true, false] {
        for mut world in World::applied(CHAIN) {
            if !has_record {
                world.forget_record();
            }
            fail_after_trigger(&mut world);
            world.apply("-refresh-only").does("");
            world.apply("").does("~between +server -server").because("server", "requested");
            world.apply("").is_idle();
        }
    }
}

#[test]
fn keep_cancels_the_pending_replacement() {
    for mut world in World::applied(CHAIN) {
        fail_after_trigger(&mut world);
        world.apply("-keep=thing.server").does("~between");
        world.apply("").is_idle();
    }
}

#[test]
fn removing_the_rule_cancels_the_pending_replacement() {
    for mut world in World::applied(CHAIN) {
        fail_after_trigger(&mut world);
        world.edit("= [thing.trigger]", "= []").apply("").does("~between");
        world.edit("= []", "= [thing.trigger]").apply("").is_idle();
    }
}

#[test]
fn the_replacement_stays_pending_if_the_result_of_the_trigger_is_lost() {
    for mut world in World::applied(CHAIN) {
        world.cloud().fail("~trigger", Failure::Silent);
        world.edit("old", "new").apply("").fails_after("~trigger");
        world.apply("").does("~between +server -server");
    }
}

#[test]
fn nothing_is_pending_if_the_trigger_did_not_change() {
    let cases = [
        ("old", "new", "~trigger", Failure::Refused),
        ("old", "new", "~trigger", Failure::EchoesPlan),
        ("first", "second", "+trigger", Failure::Refused),
    ];
    for (old, new, call, failure) in cases {
        for mut world in World::applied(CHAIN) {
            world.cloud().fail(call, failure);
            world.edit(old, new).apply("").fails_after(call);
            world.edit(new, old).apply("").is_idle();
        }
    }
}

#[test]
fn a_targeted_apply_leaves_exactly_the_triggered_instances_pending() {
    let hcl = r#"
        resource "thing" "trigger" { count = 2; size = "old"; link = "fixed" }
        resource "thing" "paired" { count = 2
          lifecycle { replace_triggered_by = [thing.trigger[count.index].size] } }
        resource "thing" "other_path" { lifecycle { replace_triggered_by = [thing.trigger[1].link] } }
        resource "thing" "whole" { lifecycle { replace_triggered_by = [thing.trigger] } }"#;
    for mut world in World::applied(hcl) {
        let size = r#"count.index == 1 ? "new" : "old""#;
        world.edit(r#""old""#, size).apply("-target=thing.trigger").does("~trigger[1]");
        world.apply("").does_all("-paired[1] +paired[1] -whole +whole");
        world.apply("").is_idle();
    }
}

#[test]
fn a_trigger_that_was_destroyed_and_not_created_still_fires() {
    let hcl = r#"
        resource "thing" "trigger" { name = "old" }
        resource "thing" "server" { lifecycle { replace_triggered_by = [thing.trigger] } }"#;
    for mut world in World::applied(hcl) {
        world.cloud().fail("+trigger", Failure::Refused);
        world.edit("old", "new").apply("-target=thing.trigger").fails_after("-trigger +trigger");
        world.apply("").does("-server +trigger +server");
    }
}

const VANISHING: &str = r#"
    resource "thing" "trigger" { name = "fixed" }
    resource "thing" "by_id" { lifecycle { replace_triggered_by = [thing.trigger.id] } }
    resource "thing" "by_name" { lifecycle { replace_triggered_by = [thing.trigger.name] } }
    resource "thing" "by_zone" { lifecycle { replace_triggered_by = [thing.trigger.zone] } }
    resource "thing" "whole" { lifecycle { replace_triggered_by = [thing.trigger] } }"#;

#[test]
fn a_trigger_that_is_created_again_fires_where_it_has_other_values() {
    for is_refreshed_first in [false, true] {
        for mut world in World::applied(VANISHING) {
            world.vanish("trigger");
            if is_refreshed_first {
                world.apply("-refresh-only").does("");
            }
            world.apply("-allow=recreate").does_all("+trigger -by_id +by_id -whole +whole");
            world.apply("").is_idle();
        }
    }
}

#[test]
fn a_trigger_that_a_targeted_apply_creates_again_fires_later() {
    for mut world in World::applied(VANISHING) {
        world.vanish("trigger").apply("-allow=recreate -target=thing.trigger").does("+trigger");
        world.apply("").does_all("-by_id +by_id -whole +whole");
    }
}

#[test]
fn a_new_trigger_does_not_fire() {
    for mut world in World::applied(r#"resource "thing" "server" { size = "1" }"#) {
        world.write("trigger.tf", r#"resource "thing" "trigger" {}"#);
        world.edit(r#""1""#, r#""1"; lifecycle { replace_triggered_by = [thing.trigger] }"#);
        world.apply("").does("+trigger");
    }
}
