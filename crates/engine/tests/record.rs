//! When an entry advances, where it goes, and what it must not tell.

use std::sync::Arc;

use firma_state::Digest;
use firma_value::Path;
use serde_json::{Value, json};

use crate::harness::{Failure, World};

const TWO: &str = r#"
    resource "thing" "a" { name = "one" }
    resource "thing" "b" { size = "small" }"#;

fn entry(w: &World, addr: &str) -> Value {
    w.file()["firma"]["objects"][addr]["record"].clone()
}

/// The names of the sources that have a fingerprint.
fn printed(w: &World) -> Vec<String> {
    let file = w.file();
    let all = file["firma"]["state"]["record"]["sources"].as_object().unwrap().values();
    let prints = all.flat_map(|it| it["prints"].as_object().unwrap());
    prints.filter(|(_, print)| *print != "AAAAAAAAAAA").map(|(name, _)| name.clone()).collect()
}

#[test]
fn one_apply_covers_an_inherited_state_and_the_next_changes_nothing() {
    for mut w in World::applied(TWO) {
        assert_eq!(w.forget_record().apply("").is_idle().plan().guard.unrecorded, 2);
        let file = w.file();
        assert_eq!(w.apply("").plan().guard.unrecorded, 0);
        assert_eq!(w.file(), file);
    }
}

#[test]
fn a_failed_targeted_or_refreshing_apply_loses_no_edit() {
    for mut w in World::applied(TWO) {
        w.edit(r#"name = "one""#, "").edit("small", "large").apply("-refresh-only").does("");
        w.cloud().fail("~b", Failure::Refused);
        w.apply("-target=thing.b").fails_after("~b");
        w.apply("-target=thing.b").does("~b").because("b", "edit");
        w.cloud().fail("-a", Failure::Refused);
        w.apply("").fails_after("-a");
        w.apply("").does("-a +a").because("a", "edit");
    }
}

#[test]
fn an_entry_follows_its_object() {
    for mut w in World::applied_to(|it| it.defaults("image", r#""os""#), TWO) {
        w.edit("\"a\"", "\"m\"")
            .write("moved.tf", "moved { from = thing.a; to = thing.m }")
            .apply("")
            .does("");
        w.state.move_within(&"thing.m".parse().unwrap(), &"thing.z".parse().unwrap()).unwrap();
        w.write("moved.tf", "").edit("\"m\"", "\"z\"").apply("").is_idle();
        w.edit("one", "two").apply("").does("-z +z").because("z", "edit");
    }
}

#[test]
fn a_dependent_is_destroyed_before_an_object_that_has_moved() {
    let hcl = r#"
        resource "thing" "a" { name = "one" }
        resource "thing" "b" { parent = thing.a.id }"#;
    let moved = r#"
        resource "thing" "a2" { name = "two" }
        moved { from = thing.a; to = thing.a2 }"#;
    for mut w in World::applied(hcl) {
        w.write("main.tf", moved).apply("").does("-b -a2 +a2");
    }
}

#[test]
fn dependencies_stay_whole_and_transitive() {
    let hcl = r#"
        resource "thing" "a" { count = 2 }
        resource "thing" "b" { parent = thing.a[1].id }
        resource "thing" "c" { parent = thing.b.id }"#;
    for w in World::applied(hcl) {
        assert_eq!(
            w.file()["resources"][2]["instances"][0]["dependencies"],
            json!(["thing.a", "thing.b"])
        );
        assert_eq!(entry(&w, "thing.b")["reads"], json!(["thing.a[1]"]));
    }
}

#[test]
fn nothing_on_the_way_to_a_write_only_value_has_a_fingerprint() {
    let hcl = r#"
        variable "plain" { default = "hunter2" }
        variable "passing" { default = "hunter2"; ephemeral = true }
        variable "users" { default = {x = "hunter2"} }
        variable "open" { default = "one" }
        locals { token = "${var.plain}${var.passing}" }
        resource "thing" "a" { token = local.token; name = var.open }
        resource "thing" "b" { for_each = var.users; token = each.value }
        resource "thing" "c" { token = "hunter2" }"#;
    for mut w in World::applied(hcl) {
        w.apply("").is_idle();
        assert_eq!(
            printed(&w),
            ["provider hashicorp/thing", "thing.a", "thing.a.name", "thing.c", "var.open"]
        );
        assert_eq!(entry(&w, "thing.a")["config"]["token"], "secret");
        assert!(!w.file().to_string().contains("hunter2"));
        w.var("passing", r#""new""#).apply("").does("-a +a").because("a", "edit");
    }
}

#[test]
fn a_value_that_reaches_no_resource_argument_has_no_digest() {
    let hcl = r#"
        variable "name" { default = "one" }
        variable "ssh" { default = "hunter2" }
        variable "login" { default = "hunter2" }
        variable "checked" { default = "hunter2" }
        variable "passed" { default = "hunter2" }
        variable "looked_up" { default = "hunter2" }
        variable "db" { default = {size = "small", password = "hunter2"} }
        variable "users" { default = {ann = {image = "os", password = "hunter2"}} }
        locals { literal = "hunter2"; mixed = {name = var.name, password = "hunter2", other = var.looked_up} }
        provider "thing" { region = "east"; key = var.login }
        data "thing" "vault" { name = "vault" }
        module "m" { source = "./m"; password = var.passed; literal = "hunter2" }
        resource "thing" "a" {
          count = var.checked == "" ? 0 : 1
          name  = lookup(local.mixed, "name")
          size  = var.db.size
          lifecycle {
            precondition {
              condition     = length([var.ssh, local.literal, data.thing.vault, module.m.password]) > 0
              error_message = var.db.password
            }
          }
        }
        resource "thing" "b" { for_each = var.users; image = each.value.image }
        resource "thing" "c" { for_each = {bob = "hunter2"} }"#;
    let module = r#"
        variable "password" {}
        variable "literal" {}
        output "password" { value = "${var.password}${var.literal}" }"#;
    for mut w in World::each(hcl) {
        w.write("m/main.tf", module).apply("").succeeds();
        let before = w.file()["firma"]["state"].clone();
        w.edit("hunter2", "hunter3").apply("").does("");
        assert_eq!(w.file()["firma"]["state"], before, "a digest depends on a password");
        assert!(!printed(&w).iter().any(|name| name.contains("vault")));

        let summary = |w: &mut World, name: &str| {
            w.apply("").succeeds().change(name).metadata.causes[0].summary.to_string()
        };
        assert_eq!(summary(w.edit("small", "large"), "a[0]"), "var.db has a new value");
        assert_eq!(summary(w.edit(r#""one""#, r#""two""#), "a[0]"), "var.name has a new value");
        assert_eq!(
            summary(w.edit(r#""os""#, r#""new""#), r#"b["ann"]"#),
            "var.users has a new value"
        );
        assert_eq!(summary(w.edit("ann", "eve"), r#"b["ann"]"#), "var.users has a new value");
        assert_eq!(
            summary(w.edit("bob", "tom"), r#"c["bob"]"#),
            "the instances of thing.c were edited"
        );
        assert_eq!(summary(w.var("checked", r#""""#), "a[0]"), "var.checked has a new value");
        assert_eq!(summary(w.var("checked", r#""x""#), "a[0]"), "var.checked has a new value");
    }
}

#[test]
fn a_variable_that_an_argument_only_tests_or_passes_over_has_no_digest() {
    let arguments = [
        (r#"var.password != "" ? "password" : "key""#, false),
        ("local.method", false),
        ("length(var.password)", false),
        (r#"lookup({name = "a", other = var.password}, "name")"#, false),
        (r#"{name = "a", other = var.password}.name"#, false),
        (r#"join("", [for host in [{name = "a", other = var.password}] : host.name])"#, false),
        ("base64encode(var.password)", true),
    ];
    for (argument, has_digest) in arguments {
        let hcl = format!(
            r#"variable "password" {{ default = "hunter2" }}
            locals {{ method = var.password == "" ? "key" : "password" }}
            resource "thing" "a" {{ size = {argument} }}"#
        );
        for world in World::applied(&hcl) {
            let prints = &world.state.record.sources.values().next().unwrap().fingerprints;
            let digest = prints.get("var.password").filter(|digest| **digest != Digest::default());
            assert_eq!(digest.is_some(), has_digest, "{argument}");
        }
    }
}

#[test]
fn a_variable_without_a_digest_does_not_excuse_drift() {
    let hcl = r#"
        variable "password" { default = "hunter2" }
        resource "thing" "a" { zone = "east"; lifecycle { ignore_changes = [zone] } }
        resource "thing" "b" { count = var.password == "" || thing.a.zone == "moved" ? 0 : 1 }"#;
    for mut w in World::applied(hcl) {
        w.drift("a", "zone", r#""moved""#).apply("").is_refused("drift:b[0]");
    }
}

/// Rewrites the sources as revision 0 had them, with digests that match nothing in the configuration.
fn downgrade_sources(w: &mut World) {
    let (_, mut sources) = w.state.record.sources.pop_first().unwrap();
    Arc::make_mut(&mut sources).revision = 0;
    for name in ["var.password", "provider hashicorp/thing"] {
        Arc::make_mut(&mut sources).fingerprints.insert(name.into(), Digest(*b"password"));
    }
    w.state.record.sources.insert("outdated-id".into(), sources);
    for instance in w.state.resources.values_mut().flat_map(|all| all.instances.values_mut()) {
        let record = &mut Arc::make_mut(instance.current.as_mut().unwrap()).record;
        Arc::make_mut(record.as_mut().unwrap()).sources = Some("outdated-id".into());
    }
}

#[test]
fn any_apply_removes_the_digests_of_revision_0() {
    let digest = Digest(*b"password").to_string();
    for flags in ["", "-target=thing.a", "-refresh=false", "-refresh-only"] {
        for mut w in World::applied(TWO) {
            downgrade_sources(&mut w);
            w.apply(flags).does("");
            let file = w.file().to_string();
            assert!(!file.contains(&digest), "{flags}");
            assert!(!file.contains("outdated-id"), "{flags}");
            w.edit("small", "large").apply("").does("~b").because("b", "edit");
        }
    }
}

#[test]
fn a_provider_digest_of_revision_0_excuses_no_replacement() {
    for mut w in World::applied(TWO) {
        downgrade_sources(&mut w);
        w.cloud().opinion(|_, planned, forcing| {
            *planned = crate::harness::set(planned, "zone", r#""other""#);
            forcing.push(Path::attr("zone"));
        });
        w.apply("").is_refused("provider:a provider:b");
        w.apply("-refresh-only").does("");
        w.apply("").is_refused("provider:a provider:b");
    }
}

#[test]
fn a_secret_that_forced_just_after_the_apply_is_unproven() {
    let always = |it: &mut crate::harness::Cloud| {
        it.opinion(|_, _, forcing| forcing.push(Path::attr("token")));
    };
    for mut w in World::applied_to(always, r#"resource "thing" "a" { token = "hunter2" }"#) {
        w.apply("").is_refused("unproven:a").never_says("hunter2");
        w.apply("-keep=thing.a").does("");
    }
}

#[test]
fn a_sensitive_value_has_a_fingerprint_only_while_the_state_holds_it() {
    for mut w in World::applied(r#"resource "thing" "a" { password = "hunter2" }"#) {
        assert_ne!(entry(&w, "thing.a")["config"]["password"], "secret");
        w.drift("a", "password", r#""stolen""#);
        w.apply("").is_refused("drift:a").never_says("hunter2").never_says("stolen");
        w.apply("-refresh-only").does("");
        assert_eq!(entry(&w, "thing.a")["config"]["password"], "secret");
        assert_eq!(entry(&w, "thing.a")["baseline"]["password"], "secret");
        w.apply("").is_refused("unproven:a").never_says("hunter2");
        w.apply("-allow=unproven").does("-a +a");
        w.edit("hunter2", "hunter3").apply("").does("-a +a");
        w.vanish("a").apply("-refresh-only").does("");
        let lost = &w.file()["firma"]["state"]["record"]["vanished"]["thing.a"];
        assert_eq!(lost["record"]["config"]["password"], "secret");
        assert!(!lost.to_string().contains("hunter"));
    }
}

#[test]
fn a_difference_shows_no_secret() {
    let hcl = r#"
        variable "name" { default = "Hunter2"; sensitive = true }
        resource "thing" "a" { name = var.name; password = "Hunter2" }"#;
    for mut w in World::each(hcl) {
        w.cloud().lowercases("name");
        w.cloud().lowercases("password");
        w.apply("").does("+a").says("a sensitive value").never_says("unter2");
        w.apply("").is_refused("unproven:a").never_says("unter2");
        w.apply("-keep=thing.a").is_idle().never_says("unter2");
    }
}

#[test]
fn a_secret_key_is_in_no_message_and_leaves_the_record_with_the_state() {
    let hcl = r#"
        variable "token" { default = "hunter2"; sensitive = true }
        resource "thing" "a" { labels = {(var.token) = "Admin"} }"#;
    let forces_by_key = |cloud: &mut crate::harness::Cloud| {
        cloud.opinion(|prior, _, forcing| {
            let keys = prior.get("labels").and_then(|labels| labels.entries()).unwrap_or_default();
            let step = |(key, _): &(_, _)| firma_value::Step::Key(Clone::clone(key));
            forcing.extend(keys.iter().map(|entry| Path::attr("labels").join(step(entry))));
        });
    };
    for mut w in World::applied_to(forces_by_key, hcl) {
        w.drift("a", "labels", r#"{"hunter2": "Admin", "hunter3": "User"}"#);
        let refused = w.apply("");
        refused.is_refused("drift:a").says("labels").never_says("hunter");
        assert!(!format!("{:?}", refused.change("a").metadata.causes).contains("hunter"));
        w.apply("-keep=thing.a -target=thing.a").does("").never_says("hunter");
        w.apply("").is_idle().says("never matched").never_says("hunter");
        w.var("token", r#""rotated""#).apply("").does("-a +a").never_says("hunter");
        assert!(!w.file().to_string().contains("hunter"));
    }
}

#[test]
fn many_instances_read_through_for_each_count_as_their_resource() {
    let hcl = r#"
        variable "n" { default = 2 }
        resource "thing" "a" { count = 12 }
        resource "thing" "b" {
          for_each = {for i in range(var.n) : i => thing.a[i].id}
          link     = each.value
          size     = thing.a[11].id
        }"#;
    for mut w in World::applied(hcl) {
        let reads = |w: &World| entry(w, r#"thing.b["0"]"#)["reads"].clone();
        assert_eq!(reads(&w), json!(["thing.a[0]", "thing.a[1]", "thing.a[11]"]));
        for n in ["8", "11"] {
            w.var("n", n).apply("").succeeds();
            assert_eq!(reads(&w), json!(["thing.a"]));
        }
    }
}

#[test]
fn a_refresh_adds_dependencies_unless_they_close_a_cycle() {
    let hcl = r#"
        resource "thing" "a" { count = 2 }
        resource "thing" "b" { depends_on = [thing.a] }
        resource "thing" "c" {}"#;
    for mut w in World::applied(hcl) {
        w.edit("[thing.a]", "[]").edit("count = 2", "count = 2; depends_on = [thing.b, thing.c]");
        w.apply("-refresh-only").does("");
        for index in 0..2 {
            let instance = &w.file()["resources"][0]["instances"][index];
            assert_eq!(instance["dependencies"], json!(["thing.c"]));
        }
    }
}

#[test]
fn many_instances_of_a_module_count_as_their_call() {
    let hcl = r#"
        variable "n" { default = 2 }
        module "m" { source = "./m"; count = 12 }
        resource "thing" "b" {
          for_each = {for i in range(var.n) : i => module.m[i].id}
          link     = each.value
        }"#;
    for mut w in World::each(hcl) {
        w.write("m/main.tf", "resource \"thing\" \"a\" {}\noutput \"id\" { value = thing.a.id }");
        let reads = |w: &World| entry(w, r#"thing.b["0"]"#)["reads"].clone();
        w.apply("").succeeds();
        assert_eq!(reads(&w), json!(["module.m[0].thing.a", "module.m[1].thing.a"]));
        w.var("n", "9").apply("").succeeds();
        assert_eq!(reads(&w), json!(["module.m"]));
    }
}
