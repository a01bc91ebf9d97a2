//! The `protected` kind of consent.

use crate::harness::{Failure, World};

const LIFECYCLE: &str = "lifecycle { prevent_destroy = true }";
const PROTECTED: &str =
    r#"resource "thing" "a" { size = "small"; lifecycle { prevent_destroy = true } }"#;

#[test]
fn a_protected_object_whose_block_is_gone_needs_consent() {
    for mut world in World::applied(PROTECTED) {
        world.write("main.tf", "").apply("").is_refused("protected:a");
        world.apply("-destroy").is_refused("protected:a");
        world.apply("-refresh-only").does("");
        world.apply(&world.plan("").way("To apply the rest")).does("");
        let run = world.apply("");
        world.apply(&run.is_refused("protected:a").way("To allow it")).does("-a");
    }
}

#[test]
fn every_type_in_a_removed_module_call_is_covered() {
    for mut world in World::each(r#"module "m" { source = "./m" }"#) {
        world.write("m/main.tf", &PROTECTED.replace("thing", "null_resource")).apply("").succeeds();
        let run = world.write("main.tf", "").apply("");
        run.fails_after("").says("module.m.null_resource.a needs consent (protected)");
        world.write("main.tf", &run.way("To leave it in place and stop managing it"));
        world.apply("").does("");
        assert_eq!((world.state.resources.len(), world.cloud().objects.len()), (0, 1));
    }
}

#[test]
fn a_removed_module_instance_is_judged_by_its_own_prevent_destroy() {
    let hcl = r#"
        module "m" { source = "./m"; for_each = {a = false, b = true, c = false}; on = each.value }"#;
    let module = r#"
        variable "on" {}
        resource "thing" "a" { lifecycle { prevent_destroy = var.on } }"#;
    for mut world in World::each(hcl) {
        world.write("m/main.tf", module).apply("").succeeds();
        assert_eq!(world.edit(", c = false", "").apply("").succeeds().calls.len(), 1);
        let run = world.edit(", b = true", "").apply("");
        run.fails_after("").says(r#"module.m["b"].thing.a needs consent (protected)"#);
    }
}

#[test]
fn an_apply_that_only_adds_or_removes_prevent_destroy_records_that() {
    let unprotected = PROTECTED.replace(LIFECYCLE, "");
    for flags in ["", "-refresh=false", "-target=thing.a"] {
        for mut world in World::applied(&unprotected) {
            world.write("main.tf", PROTECTED).apply(flags).is_idle();
            world.write("main.tf", "").apply("").is_refused("protected:a");
            world.write("main.tf", &unprotected).apply("-refresh-only").does("");
            world.write("main.tf", "").apply("").is_refused("protected:a");
            world.write("main.tf", &unprotected).apply(flags).is_idle();
            world.write("main.tf", "").apply("").does("-a");
        }
    }
}

#[test]
fn the_protection_outlasts_an_update_whether_or_not_that_fails() {
    for mut world in World::applied(PROTECTED) {
        world.edit("small", "large").apply("").does("~a");
        world.write("main.tf", "").apply("").is_refused("protected:a");
    }
    for mut world in World::applied(r#"resource "thing" "a" {}"#) {
        world.cloud().failures.insert("~a".into(), Failure::Refused);
        world.write("main.tf", PROTECTED).apply("").fails_after("~a");
        world.write("main.tf", "").apply("").is_refused("protected:a");
    }
}

#[test]
fn the_protection_follows_a_moved_object() {
    for mut world in World::applied(PROTECTED) {
        world.write("main.tf", "moved { from = thing.a; to = thing.b }");
        world.apply("").is_refused("protected:b");
        let [from, to] = ["thing.a", "thing.c"].map(|addr| addr.parse().unwrap());
        world.state.move_within(&from, &to).unwrap();
        world.write("main.tf", "").apply("").is_refused("protected:c");
    }
}

#[test]
fn a_removed_block_that_destroys_needs_no_consent() {
    for mut world in World::applied(PROTECTED) {
        world.write("main.tf", "removed { from = thing.a; lifecycle { destroy = true } }");
        world.apply("").does("-a");
    }
}

const BUCKET: &str = r#"resource "thing" "a" { count = 1; name = "one"; force_destroy = true }"#;

#[test]
fn a_destroy_in_the_edit_that_turns_deletion_protection_on_needs_consent() {
    let protections = [
        ("force_destroy = true", "force_destroy = false"),
        ("force_destroy = true", ""),
        ("force_destroy = true", "force_destroy = true; deletion_protection = true"),
    ];
    let destroys = [
        (r#""one""#, r#""two""#, ""),
        ("count = 1", "count = 0", ""),
        ("count", "count", "-destroy"),
        ("count", "count", "-replace=thing.a[0]"),
    ];
    for (unprotected, protected) in protections {
        for (old, new, flags) in destroys {
            for mut world in World::applied(BUCKET) {
                let run = world.edit(unprotected, protected).edit(old, new).apply(flags);
                let allow_flag = run.is_refused("protected:a[0]").way("To allow it");
                assert_eq!(
                    world.apply(&format!("{flags} {allow_flag}")).succeeds().calls[0],
                    "-a[0]"
                );
            }
        }
    }
}

#[test]
fn a_removed_argument_counts_if_the_default_of_its_provider_protects() {
    let hcl = BUCKET.replace("force_destroy = true", "deletion_protection = false");
    for flags in ["-destroy", "-replace=thing.a[0]"] {
        for mut world in World::applied(&hcl) {
            world.edit("deletion_protection = false", "");
            assert_eq!(world.plan(flags).succeeds().plan().guard.refusals, []);
            world.cloud().protects_by_default = true;
            world.apply(flags).is_refused("protected:a[0]").says("changes from false to true");
        }
    }
}

#[test]
fn a_destroy_needs_no_consent_once_the_protection_is_applied() {
    for mut world in World::applied(BUCKET) {
        let command =
            world.edit("true", "false").plan("-destroy").way("To apply the protection first");
        world.apply(command.strip_prefix("firma apply").unwrap()).does("~a[0]");
        world.apply("-destroy").does("-a[0]");
    }
    let edits = [
        ("one", "two", "revert the change to name, and apply"),
        (
            "count = 1",
            "count = 0",
            "restore the instance thing.a[0], apply, and then remove it again",
        ),
    ];
    for (old, new, expected_remediation) in edits {
        for mut world in World::applied(BUCKET) {
            let run = world.edit("true", "false").edit(old, new).plan("");
            assert_eq!(run.way("To apply the protection first"), expected_remediation);
            world.edit(new, old).apply("").does("~a[0]");
            assert_eq!(world.edit(old, new).apply("").succeeds().calls[0], "-a[0]");
        }
    }
}

#[test]
fn a_protection_that_the_edit_does_not_turn_on_needs_no_consent() {
    let protected = BUCKET.replace("true", "false");
    for mut world in World::applied(BUCKET) {
        world.edit("one", "two").apply("").does("-a[0] +a[0]");
        world.edit("true", "false; lifecycle { ignore_changes = [force_destroy] }");
        world.apply("-destroy").does("-a[0]");
    }
    for mut world in World::applied(&protected) {
        world.edit("false", "true").apply("-destroy").does("-a[0]");
    }
    for mut world in World::applied(&protected) {
        world.drift("a[0]", "force_destroy", "true").apply("-refresh-only").does("");
        world.apply("-destroy").does("-a[0]");
    }
}

#[test]
fn a_state_without_a_record_is_covered() {
    for mut world in World::applied(BUCKET) {
        world.forget_record().edit("true", "false").apply("-destroy").is_refused("protected:a[0]");
    }
}

#[test]
fn a_replacement_that_the_apply_decides_needs_consent_only_if_it_is_real() {
    let hcl = r#"
        resource "thing" "key" { size = "small" }
        resource "thing" "a" { image = thing.key.revision; force_destroy = true }"#;
    for mut world in World::applied(hcl) {
        world.edit("small", "large").edit("true", "false");
        world.plan("").succeeds().says("thing.a needs consent (protected) if it is replaced");
        world.apply("").fails_after("~key").says("-allow=protected:thing.a");
    }
    for mut world in World::applied(hcl) {
        let plan = world.edit("small", "large").edit("true", "false").plan("");
        world.apply_saved(plan, "-allow=protected").does("~key -a +a");
    }
    for mut world in World::applied(&hcl.replace("revision", "endpoint")) {
        world.edit("small", "large").edit("true", "false").apply("").does("~key ~a");
    }
}
