//! Replacements that the provider asks for, and that would settle nothing.

use crate::harness::{Cloud, Sdk, World, set};

const SERVER: &str = r#"resource "thing" "a" { groups = ["web"]; size = "small" }"#;

#[test]
fn a_phantom_is_held_through_any_number_of_applies() {
    for mut w in World::each(SERVER) {
        w.cloud().moves_groups();
        w.apply("")
            .does("+a")
            .says(r#"configured: ["web"]"#)
            .says("came back:  []")
            .says("set group_ids");
        for (old, new) in [("small", "large"), ("large", "huge")] {
            let run = w.apply("");
            assert_eq!(run.is_idle().says("set group_ids").words().trim().lines().count(), 1);
            w.edit(old, new).apply("").does("~a");
            assert_eq!(w.attribute("a", "size"), format!("{new:?}"));
        }
        assert!(
            !w.edit("groups", "group_ids").apply("").is_quiet().change("a").action.is_replace()
        );
    }
}

#[test]
fn an_edit_to_the_held_path_or_a_request_replaces_with_the_values_as_configured() {
    for mut w in World::applied_to(Cloud::moves_groups, SERVER) {
        w.apply("-replace=thing.a").does("-a +a");
        assert_eq!(w.attribute("a", "group_ids"), r#"["web"]"#);
        w.edit("web", "db").apply("").does("-a +a").because("a", "edit");
        assert_eq!(w.attribute("a", "group_ids"), r#"["db"]"#);
        w.apply("").is_idle();
    }
}

#[test]
fn a_held_path_that_drifts_is_no_longer_proven() {
    for mut w in World::applied_to(Cloud::moves_groups, SERVER) {
        w.drift("a", "groups", r#"["x"]"#).apply("").is_refused("drift:a");
    }
}

#[test]
fn the_hold_outlasts_every_kind_of_apply() {
    for mut w in World::applied_to(Cloud::moves_groups, SERVER) {
        for flags in ["-refresh=false", "-refresh-only", "-target=thing.a", "-converge=off"] {
            w.apply(flags).does("");
            w.apply("").is_idle();
        }
        w.edit("small", "large").apply("-converge=off").does("~a");
        w.cloud().version += 1;
        w.apply("").is_idle();
    }
}

#[test]
fn with_no_check_there_is_no_proof() {
    for mut w in World::each(SERVER) {
        w.cloud().moves_groups();
        assert!(w.apply("-converge=off").does("+a").is_quiet().reads.is_empty());
        w.apply("").is_refused("unproven:a");
    }
}

#[test]
fn a_block_that_the_service_adds_is_held_and_can_still_be_written() {
    let adds_disk = |it: &mut Cloud| it.defaults("disk", r#"[{"kind":"ssd","size":"1"}]"#);
    for mut w in World::applied_to(adds_disk, r#"resource "thing" "a" { size = "small" }"#) {
        w.apply("").is_idle().says(r#"set disk[0].kind to "ssd""#);
        w.edit(r#"size = "small""#, "disk { size = 2 }").apply("").does("~a");
        assert_eq!(w.attribute("a", "disk"), r#"[{"kind":"ssd","size":"2"}]"#);
        w.edit("size = 2", r#"kind = "hdd""#).apply("").does("-a +a");
    }
}

#[test]
fn a_block_that_the_service_appends_holds_back_no_edit_to_the_others() {
    let appends_disk = |cloud: &mut Cloud| {
        cloud.quirk(|it| {
            let extra = set(it, "disk", r#"[{"kind":"boot"}]"#);
            let [disks, extra] = [it, &extra].map(|it| it.get("disk").unwrap());
            let both = [disks, extra].map(|it| it.elements().unwrap()[0].clone());
            it.with_attribute("disk", disks.with_elements(both.into()))
        });
    };
    for mut w in
        World::applied_to(appends_disk, r#"resource "thing" "a" { disk { size = "small" } }"#)
    {
        w.apply("").is_idle();
        w.edit("small", "large").apply("").does("~a");
        assert!(w.attribute("a", "disk").contains("large"));
        w.apply("").is_idle();
    }
}

#[test]
fn to_remove_the_block_around_a_phantom_is_an_edit() {
    let fills_kind = |cloud: &mut Cloud| {
        cloud.quirk(|it| match it.get("disk").unwrap().children().count() {
            0 => it.clone(),
            _ => set(it, "disk", r#"[{"kind":"ssd","size":"1"}]"#),
        });
    };
    for mut w in World::applied_to(fills_kind, r#"resource "thing" "a" { disk { size = 1 } }"#) {
        w.apply("").is_idle();
        w.edit("disk { size = 1 }", "").apply("").does("-a +a").because("a", "edit");
    }
}

#[test]
fn a_phantom_within_a_set_holds_the_set() {
    let adds_rule = |it: &mut Cloud| it.defaults("rule", r#"[{"port":"22"}]"#);
    for mut w in World::applied_to(adds_rule, r#"resource "thing" "a" { size = "small" }"#) {
        w.edit("small", "large").apply("").does("~a");
        w.edit(r#"size = "large""#, "rule { port = 80 }").apply("").does("-a +a");
    }
}

#[test]
fn a_phantom_does_not_replace_those_that_read_it() {
    let hcl = r#"
        resource "thing" "a" { name = "Mixed" }
        resource "thing" "b" { image = "for-${thing.a.name}" }"#;
    for mut w in World::applied_to(|it| it.lowercases("name"), hcl) {
        w.apply("").is_idle();
        w.apply("").is_idle();
        w.edit("Mixed", "Other").apply("-target=thing.a").does("-a +a");
        w.apply("").does("-b +b");
        w.edit("for-", "of-").apply("").does("-b +b");
    }
}

#[test]
fn what_expires_by_design_is_never_held() {
    for mut w in
        World::applied_to(|it| it.lowercases("name"), r#"resource "local_file" "a" { name = "X" }"#)
    {
        w.apply("").does("-local_file.a +local_file.a");
    }
}

#[test]
fn an_ignored_edit_alters_nothing_else_until_it_is_no_longer_ignored() {
    let hcl = r#"resource "thing" "a" { name = "one"; size = "small"; lifecycle { ignore_changes = [name] } }"#;
    let spills = |cloud: &mut Cloud| {
        cloud.opinion(|prior, planned, _| {
            if prior.get("name") != planned.get("name") {
                *planned = set(planned, "group_ids", r#"["spilled"]"#);
            }
        });
    };
    for mut w in World::applied_to(spills, hcl) {
        w.edit("one", "two").apply("").is_idle();
        w.edit("small", "large").apply("").does("~a").is_quiet();
        assert_eq!(w.attribute("a", "group_ids"), "[]");
        w.apply("-replace=thing.a").does("-a +a");
        assert_eq!(w.attribute("a", "name"), r#""two""#);
        w.drift("a", "name", r#""x""#).apply("").is_idle();
        w.edit("[name]", "[]").apply("").does("-a +a").because("a", "edit");
    }
}

#[test]
fn a_legacy_answer_gets_its_ignored_paths_back_and_no_other() {
    let hcl = r#"resource "thing" "a" { name = "one"; lifecycle { ignore_changes = [name] } }"#;
    let mut w = World::new(Sdk::Legacy, hcl);
    w.apply("").does("+a");
    w.cloud().opinion(|_, planned, forcing| {
        *planned = set(planned, "name", r#""own""#);
        *planned = set(planned, "size", r#""own""#);
        forcing.push(firma_value::Path::attr("name"));
    });
    w.apply("").does("~a");
    assert_eq!([w.attribute("a", "name"), w.attribute("a", "size")], [r#""one""#, r#""own""#]);
}

#[test]
fn with_no_record_a_default_in_a_block_that_is_not_written_is_unproven() {
    for mut w in World::applied(r#"resource "thing" "a" { size = "small" }"#) {
        w.drift("a", "disk", r#"[{"kind":"ssd"}]"#).apply("-refresh-only").does("");
        w.cloud().is_legacy = true;
        w.cloud().opinion(|_, planned, _| *planned = set(planned, "disk", r#"[{"kind":"hdd"}]"#));
        w.forget_record().apply("").is_refused("unproven:a");
        w.edit(r#"size = "small""#, r#"disk { kind = "hdd" }"#).apply("").does("-a +a");
    }
}

const GROUP_MEMBER: &str = r#"resource "thing" "member" { groups = ["web"]; size = "small" }"#;

#[test]
fn change_to_the_attribute_that_returned_a_held_value_is_drift() {
    for groups in [r#"["open"]"#, r#"["web","open"]"#] {
        for mut world in World::applied_to(|cloud| cloud.moves_groups(), GROUP_MEMBER) {
            world.drift("member", "ip", r#""other""#).apply("").is_idle();
            world.drift("member", "group_ids", groups).apply("-refresh-only").does("");
            world.apply("").is_refused("drift:member").says("came back as group_ids");
            world.drift("member", "group_ids", r#"["web"]"#).apply("").is_idle();
            world.drift("member", "group_ids", groups);
            world.apply("-allow=drift").does("-member +member");
        }
    }
}

#[test]
fn keep_accepts_one_change_to_the_attribute_that_returned_a_held_value() {
    for mut world in World::applied_to(|cloud| cloud.moves_groups(), GROUP_MEMBER) {
        world.drift("member", "group_ids", r#"["open"]"#).apply("-keep=thing.member").does("");
        world.apply("").is_idle();
        world.drift("member", "group_ids", r#"["other"]"#).apply("").is_refused("drift:member");
    }
}

#[test]
fn suggested_edit_undoes_the_drift_behind_a_held_path_in_place() {
    for mut world in World::applied_to(|cloud| cloud.moves_groups(), GROUP_MEMBER) {
        let run = world.drift("member", "group_ids", r#"["open"]"#).apply("");
        run.says(r#"group_ids has ["open"]"#).says("set group_ids in place of groups");
        world.edit("groups =", "group_ids =").apply("").does("~member");
        assert_eq!(world.attribute("member", "group_ids"), r#"["web"]"#);
    }
}

#[test]
fn restored_alias_is_no_drift_after_an_apply_recorded_the_drifted_value() {
    let add_default_group = |cloud: &mut Cloud| {
        cloud.quirk(|object| match object.get("groups").unwrap().children().count() {
            0 => object.clone(),
            _ => set(&set(object, "group_ids", r#"["default","web"]"#), "groups", "[]"),
        });
    };
    let services: [fn(&mut Cloud); 2] = [Cloud::moves_groups, add_default_group];
    for prepare in services {
        for drifted in [r#"["open"]"#, r#"["open","web"]"#] {
            for is_kept in [false, true] {
                for mut world in World::applied_to(prepare, GROUP_MEMBER) {
                    let original = world.attribute("member", "group_ids");
                    let plan = world.edit("small", "large").plan("");
                    world.drift("member", "group_ids", drifted);
                    if is_kept {
                        world.apply("-keep=thing.member").does("~member");
                    } else {
                        world.apply_saved(plan, "").does("~member");
                        world.apply("").is_refused("drift:member");
                    }
                    world.drift("member", "group_ids", &original).apply("").is_idle();
                    world.drift("member", "group_ids", drifted);
                    world.apply("").is_refused("drift:member");
                }
            }
        }
    }
}

#[test]
fn alias_that_is_set_to_the_configured_value_is_no_drift() {
    for mut world in World::applied_to(Cloud::moves_groups, GROUP_MEMBER) {
        world.drift("member", "group_ids", r#"["open","web"]"#).forget_record();
        world.apply("-keep=thing.member").does("");
        world.drift("member", "group_ids", r#"["web"]"#).apply("").is_idle();
    }
}
