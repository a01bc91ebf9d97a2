//! `forget` consent, and vanished objects that are read again.

use firma_model::ConsentKind;

use crate::harness::{Failure, Run, World};

const REGIONAL: &str = r#"
    variable "region" { default = "east" }
    variable "size" { default = 1 }
    provider "thing" { region = var.region }
    resource "thing" "a" { count = var.size; name = "one" }"#;
const BLOCK: &str = r#"resource "thing" "a" { count = var.size; name = "one" }"#;
const THREE: &str = r#"resource "thing" "a" { count = 3 }"#;

fn select_region<'w>(world: &'w mut World, region: &str) -> &'w mut World {
    world.var("region", &format!("{region:?}"))
}

/// Moves every object to where the provider does not look, as wrong credentials do, or back.
fn set_hidden(world: &mut World, is_hidden: bool) -> &mut World {
    for object in world.cloud().objects.values_mut() {
        object.region = is_hidden.then(|| "elsewhere".into());
    }
    world
}

fn assert_record_is_empty(world: &World) {
    let record = &world.state.record;
    assert!(record.vanished.is_empty() && record.unfinished_creates.is_empty(), "{record:?}");
}

/// Worlds in which `b` exists, and the create of `a[0]` went through without a result.
fn interrupt_create() -> impl Iterator<Item = (World, String)> {
    World::applied(r#"resource "thing" "b" {}"#).map(|mut w| {
        w.write("a.tf", r#"resource "thing" "a" { count = 1 }"#);
        w.cloud().fail("+a[0]", Failure::Silent);
        w.apply("").fails_after("+a[0]");
        let id = w.cloud().objects.keys().next_back().unwrap().clone();
        (w, id)
    })
}

fn list_flags(run: &Run) -> Vec<String> {
    run.plan().guard.refusals[0].remediations.iter().map(|way| way.instructions.clone()).collect()
}

#[test]
fn destroy_in_another_region_needs_consent() {
    for mut w in World::applied(REGIONAL) {
        let id = w.id("a[0]").unwrap();
        let run = select_region(&mut w, "west").apply("-destroy");
        run.is_refused("forget:a[0]").says("location arguments").says(&format!("id = {id:?}"));
        assert!(run.plan().has_changes());
        let flags = list_flags(&run);
        assert!(flags[0].starts_with("select the region"), "{flags:?}");
        assert!(flags[1].starts_with("-adopt=") && flags[2].contains("rediscover"), "{flags:?}");
        w.apply(&format!("-destroy {}", run.way("To apply the rest"))).does("");
        assert_eq!(w.id("a[0]"), Some(id));
        w.apply(&format!("-destroy {}", run.way("To allow it"))).does("").says("thing.a[0] [id=");
        assert!(w.state.is_empty());
        assert_record_is_empty(&w);
    }
}

#[test]
fn removal_in_another_region_needs_consent_even_after_a_refresh() {
    for flags in ["", "-refresh=false", "-target=thing.a"] {
        for mut w in World::applied(REGIONAL) {
            select_region(&mut w, "west").var("size", "0").apply("").is_refused("forget:a[0]");
            w.apply("-refresh-only").does("");
            w.apply(flags).is_refused("forget:a[0]");
            w.edit(BLOCK, "").apply(flags).is_refused("forget:a[0]");
            w.apply(&format!("-destroy {flags}")).is_refused("forget:a[0]");
            select_region(&mut w, "east").apply(flags).does("-a[0]");
            assert_record_is_empty(&w);
        }
    }
}

#[test]
fn skipping_the_refresh_hides_no_change_of_region() {
    for mut w in World::applied(REGIONAL) {
        select_region(&mut w, "west").apply("-destroy -refresh=false").is_refused("forget:a[0]");
        w.var("size", "0").apply("-refresh=false").is_refused("forget:a[0]");
        assert!(select_region(&mut w, "east").plan("-refresh=false").reads.is_empty());
    }
}

#[test]
fn every_form_of_consent_drops_the_entry() {
    let forms: [fn(&mut World) -> Run; 3] = [
        |w| w.apply_saved(w.plan("-destroy"), "-allow=forget"),
        |w| w.apply("-destroy -guard=warn"),
        |w| w.write("firma.hcl", r#"allow "forget" {}"#).apply("-destroy"),
    ];
    for consent in forms {
        for mut w in World::applied(REGIONAL) {
            consent(select_region(&mut w, "west")).does("");
            assert_record_is_empty(&w);
        }
        for (mut w, _) in interrupt_create() {
            consent(&mut w).does("-b");
            assert_record_is_empty(&w);
        }
    }
}

#[test]
fn provider_that_finds_none_of_three_objects_needs_consent() {
    for mut w in World::applied(THREE) {
        let expected = "forget:a[0] forget:a[1] forget:a[2]";
        set_hidden(&mut w, true).apply("-destroy").is_refused(expected).says("none of its 3");
        w.apply("-refresh-only").does("");
        w.apply("-destroy").is_refused(expected);
    }
    for mut w in World::applied(THREE) {
        set_hidden(w.forget_record(), true).edit("3", "2");
        w.apply("-allow=recreate").is_refused("forget:a[2]");
    }
}

#[test]
fn teardown_after_a_manual_deletion_needs_no_flag() {
    for mut w in World::applied(THREE) {
        let id = w.id("a[0]").unwrap();
        let run = w.vanish("a[0]").vanish("a[1]").apply("-destroy");
        run.does("-a[2]").says(&format!("thing.a[0] [id={id}]")).says("region or account");
        assert_record_is_empty(&w);
    }
    for mut w in World::applied(&THREE.replace('3', "2")) {
        w.vanish("a[0]").apply("-refresh-only").does("");
        w.vanish("a[1]").apply("-destroy").does("");
        assert_record_is_empty(&w);
    }
    for mut w in World::applied(&format!("{THREE}\nresource \"thing_other\" \"b\" {{}}")) {
        w.vanish("a[0]").vanish("a[1]").vanish("a[2]").apply("-destroy").does("-thing_other.b");
    }
}

#[test]
fn another_object_of_the_same_type_shows_that_the_location_is_right() {
    let hcl = r#"
        provider "thing" { profile = "old" }
        resource "thing" "a" {}
        resource "thing" "b" {}
        resource "thing_other" "c" {}"#;
    for mut w in World::applied(hcl) {
        w.edit("old", "new").vanish("a").apply("-destroy").does_all("-b -thing_other.c");
    }
    for mut w in World::applied(hcl) {
        w.edit("old", "new").vanish("a").vanish("b");
        w.apply("-destroy").is_refused("forget:a forget:b");
    }
}

#[test]
fn object_that_another_provider_configuration_finds_shows_nothing() {
    let other = r#"
        provider "thing" { alias = "fixed"; region = "east" }
        resource "thing" "b" { provider = thing.fixed }"#;
    for mut w in World::applied(&format!("{REGIONAL}{other}")) {
        select_region(&mut w, "west").apply("-destroy").is_refused("forget:a[0]");
    }
}

#[test]
fn destroy_of_the_cluster_forgets_the_objects_in_it() {
    let hcl = r#"
        resource "thing" "cluster" {}
        locals { endpoint = thing.cluster.endpoint }
        provider "thing" { alias = "inner"; host = local.endpoint }
        resource "thing" "a" { count = 3; provider = thing.inner }"#;
    let expected = "forget:a[0] forget:a[1] forget:a[2]";
    for mut w in World::applied(hcl) {
        w.vanish("a[0]").vanish("a[1]").vanish("a[2]");
        w.apply("-destroy -target=thing.a").is_refused(expected);
        w.apply("-destroy").does("-cluster");
        assert_record_is_empty(&w);
    }
    let nested = r#"connection = { host = local.endpoint, role = "fixed" }"#;
    for mut w in World::applied(&hcl.replace("host = local.endpoint", nested)) {
        w.vanish("a[0]").vanish("a[1]").vanish("a[2]").apply("-destroy").does("-cluster");
    }
    // An object that only gives the provider credentials, an identity or a scope is no cluster.
    for argument in [
        "key = local.endpoint",
        "profile = local.endpoint",
        "region = local.endpoint",
        r#"connection = { host = "fixed", role = local.endpoint }"#,
    ] {
        for mut w in World::applied(&hcl.replace("host = local.endpoint", argument)) {
            w.vanish("a[0]").vanish("a[1]").vanish("a[2]").apply("-destroy").is_refused(expected);
        }
    }
}

#[test]
fn role_that_reads_the_endpoint_is_no_cluster() {
    let hcl = r#"
        resource "thing" "role" {}
        provider "thing" { alias = "deploy"; profile = thing.role.id }
        data "thing" "cluster" { provider = thing.deploy; name = "shared" }
        provider "thing" { alias = "inner"; host = data.thing.cluster.ip }
        resource "thing" "a" { count = 3; provider = thing.inner }"#;
    for mut w in World::applied(hcl) {
        w.vanish("a[0]").vanish("a[1]").vanish("a[2]");
        w.apply("-destroy").is_refused("forget:a[0] forget:a[1] forget:a[2]");
    }
}

#[test]
fn exempt_types_and_removed_blocks_need_no_consent() {
    let random =
        REGIONAL.replace(r#""thing" "a""#, r#""random_id" "a""#).replace("thing", "random");
    for mut w in World::applied(&random) {
        select_region(&mut w, "west").apply("-destroy").does("").is_quiet();
    }
    for mut w in World::applied(REGIONAL) {
        w.edit(BLOCK, "removed { from = thing.a; lifecycle { destroy = false } }");
        select_region(&mut w, "west").apply("").does("");
        assert_record_is_empty(&w);
    }
}

#[test]
fn requested_replacement_in_another_region_needs_consent() {
    for mut w in World::applied(REGIONAL) {
        let run = select_region(&mut w, "west").apply("-replace=thing.a[0]");
        run.is_refused("forget:a[0]").says("duplicate");
        w.apply("-replace=thing.a[0] -allow=recreate").does("+a[0]");
    }
}

#[test]
fn deposed_object_is_not_dropped_in_another_region() {
    let hcl = REGIONAL.replace(r#""one""#, r#""one"; lifecycle { create_before_destroy = true }"#);
    for mut w in World::applied(&hcl) {
        w.cloud().fail("-a[0]", Failure::Refused);
        w.edit("one", "two").apply("").fails_after("+a[0] -a[0]");
        select_region(&mut w, "west").apply("-refresh-only").says("stays in the state");
        w.apply("-allow=recreate").is_refused("forget:a[0]");
        select_region(&mut w, "east").apply("-destroy").does("-a[0] -a[0]");
    }
}

#[test]
fn entry_whose_provider_configuration_is_gone_needs_consent() {
    let hcl = r#"
        provider "thing" { alias = "other" }
        resource "thing" "a" { provider = thing.other }"#;
    for mut w in World::applied(hcl) {
        set_hidden(&mut w, true).apply("-refresh-only").does("");
        w.write("main.tf", "").apply("").is_refused("forget:a").says("To read it again");
        set_hidden(&mut w, false).write("main.tf", r#"provider "thing" { alias = "other" }"#);
        w.apply("").does("-a");
    }
}

#[test]
fn destroy_removes_the_rest_and_keeps_an_interrupted_create() {
    for (mut w, id) in interrupt_create() {
        let run = w.apply("-destroy");
        run.fails_after("-b").says("thing.a[0] needs consent (forget)");
        assert_eq!(run.plan().guard.refusals[0].kind, ConsentKind::Forget);
        w.apply("-refresh-only").does("");
        w.apply("-destroy -target=thing.a").fails_after("").says("Not everything was destroyed");
        w.apply(&format!("-destroy {}", run.way("To apply the rest"))).does("");
        assert_eq!(w.state.record.unfinished_creates.len(), 1);
        let adopt = run.way("If the object exists, to destroy it").replace("ID", &id);
        w.apply(&format!("-destroy {adopt}")).does("-a[0]");
        assert_record_is_empty(&w);
    }
}

#[test]
fn removal_of_an_interrupted_create_needs_consent() {
    for (mut w, id) in interrupt_create() {
        let run = w.edit("count = 1", "count = 0").apply("");
        let adopt = run.is_refused("forget:a[0]").way("If the object exists, to destroy it");
        w.apply(&adopt.replace("ID", &id)).does("-a[0]");
        assert_record_is_empty(&w);
    }
    for (mut w, _) in interrupt_create() {
        let run = w.write("a.tf", "").apply("");
        w.apply(&run.is_refused("forget:a[0]").way("To apply the rest")).does("");
        assert_eq!(w.state.record.unfinished_creates.len(), 1);
        w.apply(&run.way("To allow it")).does("").says("cut off");
        assert_record_is_empty(&w);
    }
}

#[test]
fn interrupted_create_of_an_exempt_type_fails_no_destroy() {
    for mut w in World::each(r#"resource "null_resource" "a" {}"#) {
        w.cloud().fail("+null_resource.a", Failure::Silent);
        w.apply("").fails_after("+null_resource.a");
        w.apply("-destroy").does("").says("cut off");
        assert_record_is_empty(&w);
    }
}

#[test]
fn refresh_in_another_region_loses_nothing() {
    let child = r#"
        resource "thing" "z" { parent = thing.a[0].id; password = "hunter2" }
        resource "thing" "y" { parent = thing.a[0].id }"#;
    for flags in ["", "-refresh-only"] {
        for mut w in World::applied(&format!("{REGIONAL}{child}")) {
            w.apply("-refresh-only").does("");
            let before = w.state.resources.clone();
            select_region(&mut w, "west").apply("-refresh-only").says("z was not found, and stays");
            assert_eq!(w.id("a[0]"), None);
            select_region(&mut w, "east").apply(flags).does("").says("thing.a[0] still exists");
            assert_eq!(w.state.resources, before);
            assert_record_is_empty(&w);
        }
    }
}

#[test]
fn refresh_with_consent_removes_an_object_with_sensitive_values() {
    for mut w in World::applied(&REGIONAL.replace("name =", "password =")) {
        let consent = "-allow=forget:thing.a[0]";
        select_region(&mut w, "west").apply("-refresh-only").says("-allow='forget:thing.a[0]'");
        assert!(w.id("a[0]").is_some());
        w.apply(&format!("-refresh-only {consent}")).does("").is_quiet();
        assert_eq!(w.id("a[0]"), None);
    }
}

#[test]
fn reader_of_a_value_that_cannot_be_read_again_is_not_replaced() {
    let hcl = r#"
        resource "thing" "a" { size = sensitive("hunter2"); lifecycle { ignore_changes = [size] } }
        resource "thing" "b" { name = thing.a.size }"#;
    for mut w in World::applied_to(|cloud| cloud.unread_attribute = Some("size"), hcl) {
        w.cloud().hidden.insert("a".into(), 1);
        w.apply("-refresh-only").does("");
        w.apply("").is_refused("drift:b");
    }
}

#[test]
fn objects_that_come_back_are_destroyed_in_dependency_order() {
    let hcl = r#"
        resource "thing" "a" {}
        resource "thing" "b" { parent = thing.a.id }"#;
    for mut w in World::applied_to(|cloud| cloud.restricts = true, hcl) {
        set_hidden(&mut w, true).apply("-refresh-only").does("");
        set_hidden(&mut w, false).write("main.tf", "").apply("").does("-b -a");
    }
}

#[test]
fn sensitive_value_that_is_read_again_stays_hidden() {
    let hcl = r#"
        variable "name" { default = "hunter2"; sensitive = true }
        resource "thing" "a" { name = var.name; size = "for-hunter2"; link = "public" }"#;
    for mut w in World::applied(hcl) {
        let run = set_hidden(&mut w, true).apply("");
        run.is_refused("recreate:a").says(r#"link = "public""#).never_says("hunter2");
        w.apply("-refresh-only").does("");
        w.apply("").is_refused("recreate:a").never_says("hunter2");
        let run = set_hidden(&mut w, false).plan("-destroy");
        assert!(
            run.change("a").before.value.get("name").unwrap().marks().is_sensitive_or_ephemeral()
        );
        w.apply("").does("");
        w.apply("").is_idle();
    }
}

#[test]
fn sensitive_value_that_cannot_be_read_again_replaces_nothing() {
    let hcl = r#"resource "thing" "a" { password = "hunter2" }"#;
    for mut w in World::applied_to(|cloud| cloud.unread_attribute = Some("password"), hcl) {
        set_hidden(&mut w, true).apply("-refresh-only").does("");
        let run = set_hidden(&mut w, false).apply("");
        run.is_refused("unproven:a").says("removed password from the state");
    }
}
