//! Objects that an apply loses as a side effect.

use crate::harness::{Sdk, World};

const GROUP: &str = r#"
    resource "thing" "group" { size = "small"; tags = { team = "web" } }
    resource "thing" "rule" { link = thing.group.id }
    resource "thing" "unrelated" {}"#;

/// Each loss waits for its retries, so these tests use one kind of provider.
fn apply_initial(hcl: &str) -> World {
    let mut world = World::new(Sdk::Legacy, hcl);
    world.apply("").succeeds();
    world
}

fn delete_on_call(world: &mut World, call: &str, name: &str) {
    let id = world.id(name).unwrap();
    world.cloud().side_effects.insert(call.into(), id);
}

#[test]
fn update_that_deletes_a_dependent_fails_and_next_apply_needs_no_consent() {
    let mut world = apply_initial(GROUP);
    delete_on_call(&mut world, "~group", "rule");
    let run = world.edit("small", "large").apply("");
    run.fails_after("~group").says("thing.rule is gone").says("the change to thing.group");
    assert!(!run.reads.contains(&"unrelated".into()));
    world.apply("").does("+rule");
}

#[test]
fn loss_of_an_excluded_object_is_a_warning() {
    let mut world = apply_initial(GROUP);
    delete_on_call(&mut world, "~group", "rule");
    world.edit("small", "large");
    world.apply("-exclude=thing.rule").does("~group").says("thing.rule is gone");
    world.apply("").does("+rule");
}

#[test]
fn loss_of_an_exempt_object_is_a_warning() {
    let mut world = apply_initial(&GROUP.replace(r#""thing" "rule""#, r#""local_file" "rule""#));
    delete_on_call(&mut world, "~group", "local_file.rule");
    world.edit("small", "large").apply("").does("~group").says("local_file.rule is gone");
    world.apply("").does("+local_file.rule");
}

#[test]
fn dependents_of_a_lost_object_are_checked() {
    let hcl = format!("{GROUP}\nresource \"thing\" \"leaf\" {{ link = thing.rule.id }}");
    let mut world = apply_initial(&hcl);
    world.cloud().cascades = true;
    delete_on_call(&mut world, "~group", "rule");
    let run = world.edit("small", "large").apply("");
    run.fails_after("~group").says("thing.rule is gone").says("thing.leaf is gone");
    world.apply("").does("+rule +leaf");
}

#[test]
fn object_linked_only_by_depends_on_is_checked_after_a_destroy() {
    let mut world =
        apply_initial(&GROUP.replace("link = thing.group.id", "depends_on = [thing.group]"));
    delete_on_call(&mut world, "-group", "rule");
    world.apply("-replace=thing.group").fails_after("-group +group").says("thing.rule is gone");
    world.apply("").does("+rule");
}

#[test]
fn object_that_names_its_parent_by_a_literal_is_checked() {
    let hcl = r#"
        resource "thing" "role" { name = "worker" }
        resource "thing" "attachment" { parent = "worker" }"#;
    let mut world = apply_initial(hcl);
    delete_on_call(&mut world, "-role", "attachment");
    world.apply("-replace=thing.role").fails_after("-role +role").says("thing.attachment is gone");
}

#[test]
fn sibling_is_checked_if_the_shared_parent_lost_a_member() {
    let mut world = apply_initial(GROUP);
    world.drift("group", "group_ids", r#"["rule"]"#).apply("").does("");
    world.cloud().attaches = Some(("group_ids", "[]"));
    delete_on_call(&mut world, "+exclusive", "rule");
    world.write("more.tf", r#"resource "thing" "exclusive" { link = thing.group.id }"#);
    world.apply("").fails_after("+exclusive").says("thing.rule is gone");
}

#[test]
fn object_updated_earlier_in_the_apply_can_be_lost() {
    let mut world = apply_initial(GROUP);
    delete_on_call(&mut world, "~rule", "group");
    world.edit("small", "large").edit("link =", "size = 1; link =");
    world.apply("").fails_after("~group ~rule").says("thing.group is gone");
}

#[test]
fn object_created_earlier_in_the_apply_can_be_lost() {
    let mut world = apply_initial(
        r#"resource "thing" "old" { name = "same"; lifecycle { create_before_destroy = true } }"#,
    );
    world.cloud().names_are_keys = true;
    // The service gives the new object the name of the old one.
    world.cloud().defaults("name", r#""same""#);
    world.write("new.tf", r#"resource "thing" "new" {}"#);
    world.edit(r#""same""#, r#""other"; link = thing.new.id"#);
    world.apply("").fails_after("+new +old -old").says("thing.new is gone");
    assert!(world.apply("").succeeds().calls.contains(&"+new".into()));
}

#[test]
fn dependent_that_is_briefly_missing_is_not_lost() {
    let mut world = apply_initial(GROUP);
    let plan = world.edit("small", "large").plan("");
    world.cloud().hidden.insert("rule".into(), 2);
    world.apply_unsaved(plan).does("~group").is_quiet();
}

#[test]
fn new_object_that_appears_late_is_not_lost() {
    let mut world =
        apply_initial(r#"resource "thing" "a" { lifecycle { create_before_destroy = true } }"#);
    let plan = world.plan("-replace=thing.a");
    world.cloud().hidden.insert("a".into(), 4);
    world.apply_unsaved(plan).does("+a -a").is_quiet();
}

#[test]
fn update_that_only_adds_values_or_changes_a_tag_reads_no_dependent() {
    for mut world in World::applied(GROUP) {
        assert_eq!(world.edit("web", "api").apply("").does("~group").reads, ["group"]);
        assert_eq!(world.edit("size", "link = 1; size").apply("").does("~group").reads, ["group"]);
        assert_eq!(world.edit("team", "owner").apply("").does("~group").reads, ["group", "rule"]);
    }
}

#[test]
fn new_revision_of_a_parent_reads_no_sibling() {
    for mut world in World::applied(GROUP) {
        world.cloud().attaches = Some(("revision", r#""next""#));
        world.write("more.tf", r#"resource "thing" "more" { link = thing.group.id }"#);
        assert_eq!(world.apply("").does("+more").reads, ["more", "group"]);
    }
}
