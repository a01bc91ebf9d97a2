//! `create_before_destroy`.

use crate::harness::{Failure, World};

const SERVICE: &str = r#"
    resource "thing" "a" { name = "one"; lifecycle { create_before_destroy = false } }
    resource "thing" "b" { parent = thing.a.id; lifecycle { create_before_destroy = true } }"#;
const EXPLICIT: &str = "; lifecycle { create_before_destroy = false }";

#[test]
fn unset_is_inherited_and_the_plan_shows_from_where() {
    for mut w in World::applied(&SERVICE.replace(EXPLICIT, "")) {
        let run = w.edit("one", "two").apply("");
        assert_eq!(
            &*run.does("+a +b -b -a").change("a").metadata.create_before_destroy_chain[0].subject,
            "thing.b"
        );
        w.write("firma.hcl", "inherit_create_before_destroy = false");
        w.edit("two", "three").apply("").fails_after("").says("cannot be destroyed before");
    }
}

#[test]
fn explicit_false_survives_a_dependent_that_is_updated_or_untouched() {
    for (link, calls) in [("link = thing.a.id", "-a +a ~b"), ("depends_on = [thing.a]", "-a +a")] {
        for mut w in World::applied(&SERVICE.replace("parent = thing.a.id", link)) {
            w.edit("one", "two").apply("").does(calls);
        }
    }
}

#[test]
fn a_conflict_lists_every_dependent_with_its_chain() {
    let inner = r#"resource "thing" "c" { lifecycle { create_before_destroy = true } }"#;
    for mut w in World::each(&format!(
        "{SERVICE}\nmodule \"m\" {{ source = \"./m\"; depends_on = [thing.a] }}"
    )) {
        w.write("m/main.tf", inner).apply("").succeeds();
        let run = w.edit("one", "two").apply("-replace=module.m.thing.c");
        run.fails_after("").says("2 dependents").says("reads thing.a  main.tf:");
        run.says("module.m.thing.c  m/main.tf:")
            .says("has depends_on thing.a  main.tf:")
            .says("set create_before_destroy = false on module.m.thing.c, thing.b");
    }
}

#[test]
fn instances_of_one_module_do_not_conflict_with_each_other() {
    let inner = SERVICE.replace("parent =", "link =");
    for mut w in World::each(r#"module "m" { source = "./m"; count = 2 }"#) {
        w.write("m/main.tf", &inner).apply("").succeeds();
        let apart = "-replace=module.m[0].thing.a -replace=module.m[1].thing.b";
        let run = w.apply(apart);
        let calls = run.succeeds().calls.iter().filter(|call| !call.starts_with('~'));
        assert!(calls.eq(["-module.m[0].a", "+module.m[0].a", "+module.m[1].b", "-module.m[1].b"]));
        let run = w.apply(&format!("{apart} -replace=module.m[0].thing.b"));
        run.fails_after("").says("One dependent").says("module.m[0].thing.b");
    }
}

#[test]
fn a_guard_that_only_warns_resolves_a_conflict_as_terraform_does() {
    for mut w in World::applied(SERVICE) {
        w.edit("one", "two").apply("-guard=warn").does("+a +b -b -a").says("thing.b");
    }
}

#[test]
fn a_conflict_that_shows_only_in_the_apply_destroys_nothing() {
    let key = r#"resource "thing" "key" { size = "small" }"#;
    let hcl = format!("{key}\n{}", SERVICE.replace(r#""one""#, "thing.key.revision"));
    for mut w in World::applied(&hcl) {
        w.edit("small", "large").apply("").fails_after("~key").says("cannot be destroyed before");
    }
}

#[test]
fn a_dependent_that_is_left_out_passes_nothing_on() {
    for mut w in World::applied(&SERVICE.replace(EXPLICIT, "")) {
        w.edit("one", "two").apply("-target=thing.a").does("-a +a");
    }
}

#[test]
fn each_edit_that_a_conflict_suggests_resolves_it() {
    let edits = [
        ("The safe edit", "true", "false on thing.b", "-b -a +a +b"),
        ("The other edit creates a duplicate", "false", "true on thing.a", "+a +b -b -a"),
    ];
    for (introduction, old_value, edit, expected_calls) in edits {
        for mut w in World::applied(SERVICE) {
            let output = w.edit("one", "two").apply("").fails_after("").words();
            let (_, paragraph) = output.split_once(introduction).unwrap();
            let (_, suggested) = paragraph.split_once("set create_before_destroy = ").unwrap();
            assert!(suggested.starts_with(&format!("{edit}\n")), "{output}");
            let (new_value, _) = edit.split_once(' ').unwrap();
            w.edit(old_value, new_value).apply("").does(expected_calls);
        }
    }
}

#[test]
fn a_failed_create_first_names_the_dependent_that_it_inherits_from() {
    for (link, expected_calls) in [("link", "-a +a ~b"), ("parent", "-b -a +a +b")] {
        for mut w in World::applied(&SERVICE.replace(EXPLICIT, "").replace("parent", link)) {
            w.cloud().fail("+a", Failure::Refused);
            let run = w.edit("one", "two").apply("");
            run.fails_after("+a").says("inherits create_before_destroy from thing.b (main.tf:");
            run.says("set create_before_destroy = false on thing.a");
            w.edit(r#""two""#, &format!(r#""two"{EXPLICIT}"#));
            if link == "parent" {
                w.edit("true", "false");
            }
            w.apply("").does(expected_calls);
        }
    }
}

#[test]
fn a_failed_create_first_names_no_dependent_for_its_own_setting() {
    for mut w in World::applied(&SERVICE.replace("false", "true")) {
        w.cloud().fail("+a", Failure::Refused);
        w.edit("one", "two").apply("").fails_after("+a").never_says("inherits");
    }
}
