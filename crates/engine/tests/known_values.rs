//! What a plan knows of a value holds in its apply.

use firma_planfile::Plan;

use crate::harness::{Sdk, World};

/// While `seed` is unknown, `var.name` is a string, so `given` is true. It would be false later.
const CHECK: &str = r#"
    variable "name" { type = any; nullable = false; default = {unset = true} }
    output "given" { value = var.name != {unset = true} }
    output "beside_unknown" { value = {given = var.name != {unset = true}, name = var.name} }
    resource "thing" "inside" { name = var.name != {unset = true} }"#;

#[test]
fn a_value_that_the_plan_knew_is_kept() {
    let hcl = r#"
        resource "thing" "seed" {}
        module "check" { source = "./check"; name = thing.seed.id == "" ? "never" : null }
        resource "thing" "counted" { count = module.check.given ? 1 : 0 }
        resource "thing" "derived" { name = "${module.check.beside_unknown.given}-${thing.seed.id}" }
        output "given" { value = module.check.given }"#;
    for mut world in World::each(hcl) {
        let run = world.write("check/main.tf", CHECK).apply("");
        run.does_all("+seed +counted[0] +derived +module.check.inside");
        assert_eq!(world.attribute("module.check.thing.inside", "name"), r#""true""#);
        assert_eq!(
            world.attribute("derived", "name"),
            format!(r#""true-{}""#, world.id("seed").unwrap())
        );
        assert_eq!(world.file()["outputs"]["given"]["value"], true);
    }
}

#[test]
fn an_output_follows_an_attribute_that_a_legacy_provider_returns_other_than_planned() {
    let hcl = r#"
        resource "thing" "seed" { count = 1 }
        locals { seed = thing.seed }
        module "check" { source = "./check"; name = thing.seed[0].id == "" ? "never" : null }
        output "whole" { value = length(local.seed) > 0 ? {link = local.seed[0].link} : null }
        output "attribute" { value = [length([thing.seed[0].id]), thing.seed[0].link] }
        output "given" { value = module.check.given }"#;
    let mut world = World::new(Sdk::Legacy, hcl);
    world.cloud().emptied_attribute = Some("link");
    world.write("check/main.tf", CHECK).apply("").succeeds();
    let outputs = &world.file()["outputs"];
    assert_eq!(outputs["whole"]["value"]["link"], "");
    assert_eq!(outputs["attribute"]["value"][1], "");
    assert_eq!(outputs["given"]["value"], true);
}

#[test]
fn a_plan_stores_no_value_that_evaluates_the_same_way_again() {
    let hcl = r#"
        locals { tags = merge({a = 1}, {id = thing.a.id}); size = try({}.missing, "small") }
        resource "thing" "a" {}
        resource "thing" "b" { tags = local.tags; size = local.size; link = "x-${thing.a.id}" }"#;
    for world in World::each(hcl) {
        assert!(world.plan("").succeeds().plan().known_values.is_empty());
    }
}

#[test]
fn a_plan_stores_no_write_only_or_ephemeral_value() {
    let hcl = r#"
        variable "token" { ephemeral = true }
        locals { both = {token = var.token, count = length([thing.a.id])} }
        resource "thing" "a" {}
        resource "thing" "b" { size = length([thing.a.id]); token = upper("write-only") }
        resource "thing" "c" { token = local.both.token }"#;
    for mut world in World::each(hcl) {
        let run = world.var("token", r#""short-lived""#).apply("");
        let stored = format!(
            "{:?}",
            run.does_all("+a +b +c")
                .plan()
                .known_values
                .values()
                .map(|value| value.unmarked_deep())
                .collect::<Vec<_>>()
        );
        assert_eq!(run.plan().known_values.len(), 2);
        assert!(!stored.contains("WRITE-ONLY") && !stored.contains("short-lived"), "{stored}");
        let mut tokens: Vec<_> =
            world.cloud().objects.values().filter_map(|object| object.token.clone()).collect();
        tokens.sort();
        assert_eq!(tokens, ["WRITE-ONLY", "short-lived"]);
    }
}

#[test]
fn a_plan_stores_nothing_of_a_file_that_reaches_no_stored_argument() {
    let directory = tempfile::tempdir().unwrap();
    let [users, token] = ["users", "token"].map(|name| directory.path().join(name));
    std::fs::write(&users, r#"{"admin": "made-up"}"#).unwrap();
    std::fs::write(&token, "made-up").unwrap();
    let hcl = format!(
        r#"resource "thing" "user" {{ for_each = jsondecode(file({users:?})); token = each.value }}
        resource "thing" "service" {{ token = file({token:?}) }}"#
    );
    let mut world = World::new(Sdk::Modern, &hcl);
    let run = world.apply("");
    let Plan { known_values, file_reads, .. } = run.succeeds().plan();
    assert!(!format!("{known_values:?}").contains("made-up"), "{known_values:?}");
    assert!(file_reads.calls.iter().all(|read| read.arguments[0].ends_with("users")));
    assert!(
        world.cloud().objects.values().all(|object| object.token.as_deref() == Some("made-up"))
    );
}

/// Whether a second plan leaves the replacement to the apply, where `argument` forces it.
fn is_undecided(argument: &str) -> bool {
    let hcl = format!(
        r#"locals {{ now = timestamp() }}
        resource "thing" "clock" {{ size = timestamp() }}
        data "thing" "clock" {{ name = timestamp() }}
        resource "thing" "a" {{ {argument} }}"#
    );
    let world = World::applied(&hcl).next().unwrap();
    let run = world.plan("");
    let change = run.succeeds().change("a");
    assert!(change.action.is_replace(), "{argument}");
    change.metadata.undecided
}

#[test]
fn a_forcing_value_that_contains_a_whole_timestamp_gives_a_plain_replacement() {
    let arguments = [
        "name = timestamp()",
        "name = uuid()",
        "name = local.now",
        r#"name = "at ${local.now}!""#,
        "name = true ? timestamp() : 1",
        "name = tostring(timestamp())",
        "name = jsonencode({at = [timestamp()]})",
        "name = yamlencode([timestamp()])",
        r#"name = format("%s.zip", timestamp())"#,
        r#"name = join("-", ["at", timestamp()])"#,
        "labels = merge({a = 1}, {at = timestamp()})",
        "groups = [timestamp()]",
    ];
    for argument in arguments {
        assert!(!is_undecided(argument), "{argument}");
    }
}

#[test]
fn the_apply_decides_for_a_value_that_may_come_out_the_same() {
    let arguments = [
        r#"name = formatdate("YYYY", timestamp())"#,
        r#"name = format("%.4s", timestamp())"#,
        "name = substr(timestamp(), 0, 4)",
        r#"name = thing.clock.endpoint == "" ? timestamp() : "fixed""#,
        "name = thing.clock.size",
        "name = data.thing.clock.name",
        r#"labels = {at = timestamp(), other = thing.clock.endpoint}; lifecycle { ignore_changes = [labels["at"]] }"#,
    ];
    for argument in arguments {
        assert!(is_undecided(argument), "{argument}");
    }
}
