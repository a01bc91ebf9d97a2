//! Successors that an import adopts, and those of objects that are being removed.

use crate::harness::World;

const NODE: &str = r#"
    variable "region" { default = "east" }
    provider "thing" { region = var.region }
    resource "thing" "a" { count = 1; name = "one" }"#;
const RULE: &str = r#"rediscover "thing" { command = ["list"]; match = ["name"] }"#;

/// Adds a copy of `name` under a new id in `region`, and returns that id.
fn add_copy(world: &World, name: &str, region: &str) -> String {
    let object = world.real(name).unwrap();
    let mut cloud = world.cloud();
    let id = cloud.add(&object);
    cloud.objects.get_mut(&id).unwrap().region = Some(region.into());
    id
}

fn swap_object(world: &mut World, name: &str) -> String {
    let id = add_copy(world, name, "east");
    world.vanish(name);
    id
}

fn write_import<'w>(world: &'w mut World, id: &str) -> &'w mut World {
    world.write("import.tf", &format!(r#"import {{ to = thing.a[0]; id = "{id}" }}"#))
}

#[test]
fn import_block_adopts_the_successor() {
    for is_refreshed in [false, true] {
        for mut w in World::applied(NODE) {
            let id = swap_object(&mut w, "a[0]");
            if is_refreshed {
                w.apply("-refresh-only").does("");
            }
            assert!(write_import(&mut w, &id).apply("").does("").change("a[0]").metadata.adopted);
            assert_eq!(w.id("a[0]"), Some(id));
            w.apply("").is_idle();
        }
    }
}

#[test]
fn stale_import_block_is_no_error() {
    for mut w in World::applied(NODE) {
        let id = w.id("a[0]").unwrap();
        write_import(&mut w, &id).vanish("a[0]").apply("").is_refused("recreate:a[0]");
        w.apply("-refresh-only").does("");
        w.apply("-allow=recreate").does("+a[0]").is_quiet();
        let successor = swap_object(&mut w, "a[0]");
        w.apply("").is_refused("recreate:a[0]").says("Its import block failed");
        w.write("firma.hcl", RULE).apply("").does("");
        assert_eq!(w.id("a[0]"), Some(successor));
    }
}

#[test]
fn import_command_adopts_the_successor() {
    for mut w in World::applied(NODE) {
        let id = swap_object(&mut w, "a[0]");
        w.import("a[0]", &id).apply("").does("");
        assert_eq!(w.id("a[0]"), Some(id));
    }
}

#[test]
fn rule_has_the_successor_of_a_removed_object_destroyed() {
    for is_refreshed in [false, true] {
        let block = r#"resource "thing" "a" { count = 1; name = "one" }"#;
        for (old, new, flags) in
            [("count = 1", "count = 0", ""), (block, "", ""), ("", "", "-destroy")]
        {
            for mut w in World::applied(NODE) {
                swap_object(&mut w, "a[0]");
                w.edit(old, new).write("firma.hcl", RULE);
                if is_refreshed {
                    w.apply("-refresh-only").does("");
                }
                w.apply(flags).does("-a[0]");
                assert!(w.cloud().objects.is_empty() && w.state.record.vanished.is_empty());
            }
        }
    }
}

#[test]
fn successor_is_destroyed_before_its_parent() {
    let child = "\nresource \"thing\" \"z\" { parent = thing.a[0].id; name = \"child\" }";
    for mut w in World::applied_to(|cloud| cloud.restricts = true, &format!("{NODE}{child}")) {
        swap_object(&mut w, "z");
        w.write("firma.hcl", RULE).edit(child, "").edit("count = 1", "count = 0");
        w.apply("").does("-z -a[0]");
    }
}

#[test]
fn removal_without_a_rule_names_the_object_and_takes_an_adoption() {
    for mut w in World::applied(NODE) {
        let (old_id, id) = (w.id("a[0]").unwrap(), swap_object(&mut w, "a[0]"));
        let run = w.edit("count = 1", "count = 0").plan("");
        run.succeeds().says(&format!("thing.a[0] [id={old_id}]")).says("rediscover");
        w.apply(&format!("-adopt=thing.a[0]={id}")).does("-a[0]");
    }
}

#[test]
fn removal_needs_consent_only_if_the_search_is_inconclusive() {
    for mut w in World::applied(NODE) {
        add_copy(&w, "a[0]", "east");
        swap_object(w.write("firma.hcl", RULE), "a[0]");
        w.apply("-destroy").is_refused("forget:a[0]").says("Several candidates");
        w.cloud().output = Some(Err("exited with status 2".into()));
        w.apply("-destroy").is_refused("forget:a[0]").says("exited with status 2");
        w.cloud().output = Some(Ok("deleted-id".into()));
        w.apply("-destroy").does("").says("none agrees on name");
    }
}

#[test]
fn rule_takes_no_namesake_from_another_region() {
    for mut w in World::applied(NODE) {
        add_copy(&w, "a[0]", "west");
        w.write("firma.hcl", RULE).var("region", r#""west""#);
        w.apply("-destroy").is_refused("forget:a[0]").says("may be unrelated");
        w.apply("").is_refused("forget:a[0]");
    }
}

#[test]
fn recreate_refusal_lists_adoption_and_rediscovery_before_consent() {
    for mut w in World::applied(NODE) {
        let run = w.vanish("a[0]").apply("");
        let words = run.is_refused("recreate:a[0]").says(r#"name = "one""#).words();
        let positions =
            ["-adopt=", "rediscover", "-exclude=", "-allow="].map(|text| words.find(text).unwrap());
        assert!(positions.is_sorted(), "{words}");
    }
}

#[test]
fn retained_successor_confirms_the_location_for_other_objects() {
    let children = r#"resource "thing_other" "child" { count = 2; parent = thing.a[0].id }"#;
    for has_rule in [true, false] {
        for mut w in World::applied(&format!("{NODE}\n{children}")) {
            let id = swap_object(&mut w, "a[0]");
            w.vanish("thing_other.child[0]").vanish("thing_other.child[1]");
            match has_rule {
                true => w.write("firma.hcl", RULE),
                false => write_import(&mut w, &id),
            };
            w.edit("count = 2", "count = 0").apply("").does("");
            assert_eq!(w.id("a[0]"), Some(id));
        }
    }
}
