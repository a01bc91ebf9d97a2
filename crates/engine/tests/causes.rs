//! What is asked for goes through, and what is not needs consent.

use firma_value::{Path, Value};

use crate::harness::{Cloud, Failure, World, set, text};

const ONE: &str = r#"resource "thing" "a" { name = "one"; size = "small" }"#;

/// A new release of the provider, which gives `zone` a default of its own.
pub fn upgrade(cloud: &mut Cloud) {
    cloud.version += 1;
    cloud.opinion(|prior, planned, forcing| {
        if text(prior, "zone").as_deref() == Some("north") {
            *planned = set(planned, "zone", r#""south""#);
            forcing.push(Path::attr("zone"));
        }
    });
}

#[test]
fn edits_update_replace_and_destroy_without_consent() {
    for mut w in World::applied(ONE) {
        w.apply("").is_idle().is_quiet();
        w.edit("small", "large").apply("").does("~a").because("a", "edit").is_quiet();
        w.edit("one", "two").apply("").does("-a +a").because("a", "edit").is_quiet();
        w.edit(r#"name = "two"; "#, "").apply("").does("-a +a").because("a", "edit");
        w.edit(r#"size = "large""#, r#"disk { kind = "ssd" }"#).apply("").does("-a +a");
        w.edit(r#"disk { kind = "ssd" }"#, r#"rule { port = 1 }"#).apply("").does("-a +a");
        w.edit("port = 1", "port = 1; note = 1").apply("").does("~a");
        w.edit("port = 1", "port = 2").apply("").does("-a +a").because("a", "edit");
        w.write("main.tf", "").apply("").does("-a").because("a", "edit");
    }
}

#[test]
fn new_inputs_need_no_consent() {
    let hcl = r#"
        variable "name" { default = "one" }
        variable "copies" { default = 2 }
        data "thing" "image" { name = "latest" }
        resource "thing" "a" { count = var.copies; name = var.name; image = data.thing.image.ip }"#;
    for mut w in World::applied(hcl) {
        w.var("copies", "1").apply("").does("-a[1]").because("a[1]", "input");
        w.var("name", r#""two""#).apply("").does("-a[0] +a[0]").because("a[0]", "input");
        w.cloud().facts.insert("latest".into(), "newer".into());
        w.apply("").does("-a[0] +a[0]").because("a[0]", "input");
        w.edit("var.copies;", "0;").apply("").does("-a[0]").because("a[0]", "edit");
    }
}

#[test]
fn a_function_that_is_always_new_is_an_input() {
    for mut w in World::applied(r#"resource "thing" "a" { name = uuid() }"#) {
        w.apply("").does("-a +a").because("a", "input");
    }
}

#[test]
fn a_provider_argument_that_is_no_location_explains_an_update_and_excuses_no_replacement() {
    for mut w in World::applied(&format!("{ONE}\nprovider \"thing\" {{ key = \"k1\" }}")) {
        w.cloud().opinion(|_, planned, _| *planned = set(planned, "zone", r#""k2""#));
        w.edit("k1", "k2").plan("").because("a", "input");
        w.cloud().opinion(|_, _, forcing| forcing.push(Path::attr("zone")));
        w.apply("").is_refused("provider:a");
    }
}

#[test]
fn a_providers_new_argument_is_an_input() {
    for mut w in World::applied(&format!("{ONE}\nprovider \"thing\" {{ profile = \"p1\" }}")) {
        w.cloud().opinion(|_, planned, forcing| {
            *planned = set(planned, "zone", r#""p2""#);
            forcing.push(Path::attr("zone"));
        });
        w.edit("p1", "p2").apply("").does("-a +a").because("a", "input");
    }
}

#[test]
fn an_object_that_an_earlier_apply_changed_is_an_input() {
    let hcl = format!("{ONE}\nresource \"thing\" \"b\" {{ parent = thing.a.id }}");
    for mut w in World::applied(&hcl) {
        w.edit("one", "two").apply("-target=thing.a").does("-a +a");
        w.apply("").does("-b +b").because("b", "input");
    }
}

#[test]
fn requests_and_taints_need_no_consent_even_beside_drift() {
    for mut w in World::applied(ONE) {
        w.drift("a", "name", r#""x""#).apply("-replace=thing.a").does("-a +a");
        w.drift("a", "name", r#""x""#).taint("a").apply("").does("-a +a").because("a", "tainted");
        w.cloud().fail("+a", Failure::Halfway);
        w.apply("-replace=thing.a").fails_after("-a +a").because("a", "requested");
        w.apply("").does("-a +a").because("a", "tainted");
        w.drift("a", "name", r#""x""#).apply("-destroy").does("-a").because("a", "requested");
    }
}

#[test]
fn a_trigger_is_a_request() {
    let hcl = r#"
        resource "thing" "a" { size = "small" }
        resource "thing" "b" { lifecycle { replace_triggered_by = [thing.a.size] } }"#;
    for mut w in World::applied(hcl) {
        w.edit("small", "large").apply("").does_all("~a -b +b").because("b", "requested");
    }
}

#[test]
fn drift_is_undone_in_place_and_replaces_only_with_consent() {
    for mut w in World::applied(ONE) {
        w.drift("a", "size", r#""x""#).apply("").does("~a").because("a", "drift");
        w.drift("a", "name", r#""x""#).apply("").is_refused("drift:a").because("a", "drift");
        w.apply("-allow=drift").does("-a +a");
    }
}

#[test]
fn a_refresh_does_not_turn_drift_into_an_edit() {
    for mut w in World::applied(ONE) {
        w.drift("a", "name", r#""x""#).apply("-refresh-only").does("");
        w.apply("").is_refused("drift:a");
        w.apply("-refresh=false").is_refused("drift:a");
    }
}

#[test]
fn an_edit_elsewhere_excuses_nothing_and_one_to_a_forcing_path_does() {
    for mut w in World::applied(ONE) {
        w.drift("a", "image", r#""x""#).edit("small", "large").apply("").is_refused("drift:a");
        w.edit("one", "two").apply("").does("-a +a").because("a", "drift edit");
        w.drift("a", "name", r#""x""#).edit("two", "three").apply("").does("-a +a");
    }
}

#[test]
fn an_edit_beside_the_forcing_path_in_its_block_excuses_nothing() {
    for mut w in World::applied(r#"resource "thing" "a" { disk { kind = "ssd"; size = "small" } }"#)
    {
        w.drift("a", "disk", r#"[{"kind":"hdd","size":"small"}]"#);
        w.edit("small", "large").apply("").is_refused("drift:a");
    }
}

#[test]
fn an_upgrade_replaces_only_with_consent() {
    for mut w in World::applied(ONE) {
        upgrade(&mut w.cloud());
        w.apply("").is_refused("provider:a").because("a", "provider").says("0.0.0 to 1.0.0");
        w.edit("small", "large").apply("").is_refused("provider:a");
        w.apply("-allow=drift").is_refused("provider:a");
        w.apply("-allow=provider").does("-a +a");
    }
}

#[test]
fn new_credentials_do_not_excuse_an_upgrade() {
    for mut w in World::applied(&format!("{ONE}\nprovider \"thing\" {{ profile = \"p1\" }}")) {
        upgrade(&mut w.cloud());
        w.edit("p1", "p2").apply("").is_refused("provider:a");
    }
}

#[test]
fn what_only_a_new_provider_reads_is_not_drift() {
    for mut w in World::applied(ONE) {
        w.cloud().version += 1;
        w.drift("a", "image", r#""was always there""#).apply("").is_refused("provider:a");
    }
}

#[test]
fn a_result_that_follows_from_an_edit_takes_its_cause() {
    let hashes_size = |cloud: &mut Cloud| {
        cloud.opinion(|prior, planned, forcing| {
            if prior.get("size") != planned.get("size") {
                *planned = planned.with_attribute("ip", Value::unknown(firma_value::Type::String));
                forcing.push(Path::attr("ip"));
            }
        });
    };
    for mut w in World::applied_to(hashes_size, ONE) {
        w.edit("small", "large").apply("").does("-a +a").because("a", "edit");
        w.forget_record().edit("large", "huge").apply("").does("-a +a").because("a", "edit");
    }
}

#[test]
fn a_provider_that_forgets_an_unset_argument_at_each_update_does_not_replace_for_a_tag() {
    let forgets_zone = |cloud: &mut Cloud| {
        cloud.opinion(|prior, planned, forcing| {
            if prior != planned {
                *planned =
                    planned.with_attribute("zone", Value::unknown(firma_value::Type::String));
                forcing.push(Path::attr("zone"));
            }
        });
    };
    for mut w in World::applied_to(forgets_zone, ONE) {
        w.edit("small", "large").apply("").is_refused("provider:a");
        w.apply("-keep=thing.a").does("~a");
    }
}

const CHAIN: &str = r#"
    resource "thing" "a" { name = "one"; size = "small" }
    locals { settings = { target = "https://${thing.a.ip}", size = "s1" } }
    resource "thing" "b" { name = local.settings.target; size = local.settings.size }
    resource "thing" "c" { parent = thing.b.id }"#;

#[test]
fn a_dependent_takes_the_consent_of_its_root() {
    for mut w in World::applied(CHAIN) {
        w.edit("one", "two").apply("").does("-c -b -a +a +b +c").because("c", "upstream");
        w.drift("a", "name", r#""x""#).apply("").is_refused("drift:a").says("thing.b, thing.c");
        w.apply("-allow=drift:thing.a").does("-c -b -a +a +b +c");
    }
}

#[test]
fn drift_in_what_is_read_needs_consent() {
    for mut w in World::applied(CHAIN) {
        w.drift("a", "ip", r#""moved""#).apply("").is_refused("drift:b").because("b", "upstream");
        w.apply("-refresh-only").does("");
        w.apply("").is_refused("drift:b");
        w.apply("-allow=drift:thing.a").does("-c -b +b +c");
    }
}

#[test]
fn drift_in_what_is_not_read_refuses_no_edit() {
    for mut w in World::applied(CHAIN) {
        w.drift("a", "revision", r#""x""#).edit("https", "ftp").apply("").does("-c -b +b +c");
    }
}

#[test]
fn an_edit_elsewhere_in_a_local_excuses_no_drift() {
    for mut w in World::applied(CHAIN) {
        w.drift("a", "ip", r#""moved""#).edit("s1", "s2").apply("").is_refused("drift:b");
        w.edit("https", "ftp").apply("").does("-c -b +b +c");
    }
}

#[test]
fn applying_the_rest_does_not_turn_drift_into_an_input() {
    for mut w in World::applied(CHAIN) {
        w.drift("a", "ip", r#""moved""#).apply("-exclude=thing.b").does("");
        w.apply("").is_refused("drift:b");
        w.edit("small", "large").apply("-exclude=thing.b").does("~a");
        w.apply("").is_refused("drift:b");
        w.apply("-allow=drift").succeeds();
        w.drift("a", "ip", r#""again""#).edit("large", "huge").apply("-refresh=false").does("~a");
        w.apply("").is_refused("drift:b");
    }
}

#[test]
fn a_chain_leads_through_modules_to_its_root() {
    let hcl = r#"
        variable "image" { default = "old" }
        module "m" { source = "./m"; image = var.image }"#;
    for mut w in World::each(hcl) {
        w.write(
            "m/main.tf",
            "variable \"image\" {}\nresource \"thing\" \"a\" { image = var.image }",
        );
        w.apply("").does("+module.m.a");
        let run = w.var("image", r#""new""#).plan("");
        let chain = &run.change("module.m.a").metadata.causes[0].chain;
        let subjects: Vec<_> = chain.iter().map(|link| &*link.subject).collect();
        assert_eq!(subjects, ["module.m.thing.a.image", "module.m.var.image", "var.image"]);
        assert!(chain.iter().all(|link| link.location.is_some()));
    }
}

#[test]
fn an_instance_is_dropped_for_drift_only_with_consent() {
    let hcl = r#"
        resource "thing" "a" { group_ids = ["x", "y"]; lifecycle { ignore_changes = [group_ids] } }
        resource "thing" "b" { for_each = thing.a.group_ids }"#;
    for mut w in World::applied(hcl) {
        w.drift("a", "group_ids", r#"["x"]"#).apply("").is_refused(r#"drift:b["y"]"#);
        w.apply("-allow=drift:thing.a").does(r#"-b["y"]"#);
    }
}

#[test]
fn with_no_record_a_replacement_is_drift_or_else_an_edit() {
    for mut w in World::applied(CHAIN) {
        w.forget_record().drift("a", "name", r#""x""#).apply("").is_refused("drift:a");
        w.edit("one", "two").apply("").does("-c -b -a +a +b +c").because("a", "edit");
        w.forget_record().drift("a", "ip", r#""moved""#).apply("").is_refused("drift:b");
        w.apply("-allow=drift").does("-c -b +b +c");
        w.forget_record().edit("https", "ftp").apply("").does("-c -b +b +c").because("b", "edit");
    }
}

#[test]
fn with_no_record_what_looks_like_a_phantom_is_unproven() {
    let cases = [
        ("", "image", r#""default""#),
        (r#"name = "Mixed""#, "name", r#""mixed""#),
        (r#"name = "role""#, "name", r#""arn:aws:iam::1:role/role""#),
        (r#"name = jsonencode({a = 1})"#, "name", r#""{\"a\": 1, \"b\": true}""#),
        (r#"groups = ["g"]; group_ids = ["g"]"#, "groups", "[]"),
    ];
    for (arguments, attribute, held) in cases {
        for mut w in World::applied(&format!(r#"resource "thing" "a" {{ {arguments} }}"#)) {
            w.drift("a", attribute, held).apply("-refresh-only").does("");
            w.forget_record().apply("").is_refused("unproven:a").says("An apply before the edit");
            w.apply("-allow=unproven").does("-a +a");
        }
    }
}

#[test]
fn an_apply_before_the_edit_tells_a_removed_argument_from_a_phantom() {
    for mut w in World::applied(ONE) {
        w.forget_record().edit(r#"name = "one""#, "#x").apply("").is_refused("unproven:a");
        w.edit("#x", r#"name = "one""#).apply("").is_idle();
        w.edit(r#"name = "one""#, "").apply("").does("-a +a");
    }
}

#[test]
fn an_imported_object_is_not_replaced_until_it_was_applied() {
    for mut w in World::applied(ONE) {
        let id = w.id("a").unwrap();
        w.state = Default::default();
        w.edit("one", "two").write("import.tf", &format!("import {{ to = thing.a; id = {id:?} }}"));
        w.apply("").is_refused("unproven:a");
        w.write("import.tf", "").import("a", &id).apply("").is_refused("unproven:a");
        w.edit("two", "one").apply("").does("");
        w.edit("one", "two").apply("").does("-a +a");
    }
}

#[test]
fn what_expires_by_design_needs_no_consent_and_is_an_input() {
    for kind in ["terraform_data", "local_file", "null_resource", "time_rotating", "tls_x_cert"] {
        let hcl = format!(
            "resource {kind:?} \"a\" {{ name = 1 }}\nresource \"thing\" \"b\" {{ name = {kind}.a.id }}"
        );
        for mut w in World::applied(&hcl) {
            let a = format!("{kind}.a");
            w.vanish(&a).apply("").does(&format!("+{a} -b +b")).because("b", "input");
            w.drift(&a, "name", r#""x""#).apply("").does(&format!("-{a} +{a} -b +b"));
        }
    }
}

#[test]
fn no_upgrade_rotates_a_password_or_a_key() {
    for a in ["random_password.a", "tls_private_key.a"] {
        let kind = a.trim_end_matches(".a");
        for mut w in World::applied(&format!("resource {kind:?} \"a\" {{}}")) {
            w.vanish(a).apply("").does(&format!("+{a}"));
            upgrade(&mut w.cloud());
            w.apply("").is_refused(&format!("provider:{a}"));
        }
    }
}

#[test]
fn the_same_bytes_packed_in_another_way_are_no_change() {
    use std::io::Write;

    use base64::Engine;

    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::none());
    packer.write_all(b"boot").unwrap();
    let packed = base64::engine::general_purpose::STANDARD.encode(packer.finish().unwrap());
    for mut w in World::applied(&format!(r#"resource "thing" "a" {{ image = {packed:?} }}"#)) {
        w.edit(&format!("{packed:?}"), r#"base64gzip("boot")"#).apply("").is_idle();
        w.forget_record().apply("").is_idle();
        w.edit("boot", "reboot").apply("").does("-a +a");
    }
}

#[test]
fn drift_somewhere_in_an_object_that_is_passed_whole_refuses_no_new_secret() {
    let hcl = r#"
        variable "secret" { default = "s1"; sensitive = true }
        resource "thing" "a" {}
        resource "thing" "b" { name = join("", [for it in [thing.a] : "${it.id}${var.secret}"]) }"#;
    for mut w in World::applied(hcl) {
        w.drift("a", "revision", r#""x""#).var("secret", r#""s2""#).apply("").does("-b +b");
    }
}

#[test]
fn first_instances_are_traced_to_the_variable_that_turned_them_on() {
    let hcl = r#"
        variable "on" { default = false }
        resource "thing" "steady" {}
        resource "thing" "a" { count = var.on ? 1 : 0 }
        module "m" { source = "./m"; count = var.on ? 1 : 0 }"#;
    for mut w in World::each(hcl) {
        w.write("m/main.tf", r#"resource "thing" "b" {}"#).apply("").succeeds();
        let run = w.var("on", "true").plan("");
        run.because("a[0]", "input").because("module.m[0].b", "input");
        assert_eq!(&*run.change("a[0]").metadata.causes[0].summary, "var.on has a new value");
    }
}

#[test]
fn a_block_with_no_instances_holds_nothing_up() {
    let hcl = r#"
        resource "thing" "a" {}
        resource "thing" "none" { count = 0; parent = thing.a.id }
        resource "thing" "b" { lifecycle { replace_triggered_by = [thing.none] } }"#;
    for mut w in World::each(hcl) {
        w.apply("-target=thing.none").does("+a");
        w.apply("").does("+b");
        w.apply("").is_idle();
    }
}

#[test]
fn an_element_of_a_for_expression_takes_no_cause_from_the_others() {
    let readers = [
        r#"for_each = {for k in ["x", "y"] : k => thing.a[k].ip}; name = each.value"#,
        r#"for_each = toset(["x", "y"]); name = local.ips[each.key]"#,
    ];
    for reader in readers {
        let hcl = format!(
            r#"
            locals {{ ips = {{for k in ["x", "y"] : k => thing.a[k].ip}} }}
            resource "thing" "a" {{ for_each = toset(["x", "y"]) }}
            resource "thing" "b" {{ {reader} }}"#
        );
        for mut w in World::applied(&hcl) {
            w.drift(r#"a["x"]"#, "ip", r#""moved""#);
            w.apply(r#"-replace=thing.a["y"]"#).is_refused(r#"drift:b["x"]"#);
        }
    }
}

#[test]
fn what_all_elements_of_a_for_expression_read_is_a_cause_of_each() {
    let hcl = r#"
        resource "thing" "a" {}
        locals { names = {for k in ["x", "y"] : k => {for j in [1] : j => "${k}${thing.a.ip}"}} }
        resource "thing" "b" { for_each = toset(["x", "y"]); name = local.names[each.key]["1"] }"#;
    for mut w in World::applied(hcl) {
        w.drift("a", "ip", r#""moved""#).apply("").is_refused(r#"drift:b["x"] drift:b["y"]"#);
    }
}

#[test]
fn only_what_can_give_a_key_its_value_is_a_cause_of_it() {
    let maps = [
        r#"{ k = "standby", (thing.a.ip == "moved" ? "k" : "j") = "live" }.k"#,
        r#"merge({}, { k = "standby", (thing.a.ip == "moved" ? "k" : "j") = "live" }).k"#,
        r#"merge(thing.c, { size = thing.a.ip == "moved" ? "x" : "y" }).size"#,
        r#"merge({ k = md5(thing.a.ip) }, { j = thing.c.size }).k"#,
    ];
    for map in maps {
        let (map, key) = map.rsplit_once('.').unwrap();
        let hcl = format!(
            r#"
            resource "thing" "a" {{}}
            resource "thing" "c" {{ size = "small" }}
            locals {{ map = {map} }}
            resource "thing" "b" {{ name = local.map.{key} }}"#
        );
        for mut w in World::applied(&hcl) {
            w.drift("a", "ip", r#""moved""#).edit("small", "large").apply("").is_refused("drift:b");
        }
    }
}
