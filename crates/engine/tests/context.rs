//! The `context` kind of consent. The binary's tests cover how the context is collected.

use firma_model::{ModuleRelease, ResolvedModule, VariableFile};

use crate::harness::{Failure, World};

const VARIABLES: &str = r#"
    variable "environment" { default = "dev" }
    variable "image" { default = "one" }
"#;
const NAMED: &str = r#"resource "thing" "a" { name = var.environment; image = var.image }"#;

fn pass_variable_file(world: &mut World) -> &mut World {
    let variables = vec!["environment".into()];
    let file = VariableFile { path: "prod.tfvars".into(), absolute_path: None, variables };
    world.context.variable_files = vec![file];
    world.context.omitted_files.clear();
    world.var("environment", r#""prod""#)
}

fn omit_variable_file(world: &mut World) -> &mut World {
    world.context.variable_files.clear();
    world.context.omitted_files = [("prod.tfvars".into(), "prod.tfvars".into())].into();
    world.var("environment", r#""dev""#)
}

/// Worlds that were applied with the variable file, and whose next run omits it.
fn apply_then_omit_file(hcl: &str) -> Vec<World> {
    let mut worlds: Vec<_> = World::each(&format!("{VARIABLES}{hcl}")).collect();
    for world in &mut worlds {
        pass_variable_file(world).apply("").succeeds();
        omit_variable_file(world);
    }
    worlds
}

#[test]
fn an_omitted_variable_file_needs_consent_once() {
    let hcl = format!("{NAMED}\nresource \"thing\" \"b\" {{ parent = thing.a.id }}");
    for mut world in apply_then_omit_file(&hcl) {
        let run = world.apply("");
        let refusal = &run.is_refused("context:a").plan().guard.refusals[0];
        assert_eq!(refusal.remediations[0].instructions, "-var-file=prod.tfvars");
        assert_eq!(refusal.dependents, ["thing.b".parse().unwrap()]);
        world.apply(&run.way("To allow it")).does("-b -a +a +b");
        world.var("environment", r#""test""#).apply("").does("-b -a +a +b");
    }
}

#[test]
fn consent_may_come_with_a_saved_plan_or_from_the_policy() {
    for mut world in apply_then_omit_file(NAMED) {
        world.apply_saved(world.plan(""), "-allow=drift").is_refused("context:a");
        world.apply_saved(world.plan(""), "-allow=context").does("-a +a");
    }
    for mut world in apply_then_omit_file(NAMED) {
        let rule = world.plan("").way("To allow it for good, in firma.hcl");
        world.write("firma.hcl", &rule).apply("").does("-a +a");
    }
    for mut world in apply_then_omit_file(NAMED) {
        world.apply("-guard=warn").does("-a +a").says("needs consent (context)");
    }
}

#[test]
fn an_omitted_file_is_found_behind_counts_data_sources_secrets_and_triggers() {
    let configurations = [
        (r#"resource "thing" "a" { count = var.environment == "prod" ? 1 : 0 }"#, "a[0]"),
        (r#"resource "thing" "a" { for_each = toset([var.environment]) }"#, r#"a["prod"]"#),
        (r#"resource "thing" "a" { token = var.environment }"#, "a"),
        (r#"resource "thing" "a" { password = sensitive(var.environment) }"#, "a"),
        (
            r#"data "thing" "d" { name = var.environment }
            resource "thing" "a" { image = data.thing.d.ip }"#,
            "a",
        ),
        (
            r#"resource "thing" "key" { size = var.environment }
            resource "thing" "a" { lifecycle { replace_triggered_by = [thing.key] } }"#,
            "a",
        ),
        (
            r#"resource "thing" "new" { count = var.environment == "prod" ? 0 : 1; name = "n" }
            resource "thing" "a" { parent = var.environment == "prod" ? "p" : thing.new[0].name }"#,
            "a",
        ),
    ];
    for (hcl, name) in configurations {
        for mut world in apply_then_omit_file(hcl) {
            world.apply("").is_refused(&format!("context:{name}")).says("-var-file=prod.tfvars");
        }
    }
}

#[test]
fn only_an_edit_to_another_forcing_argument_excuses_an_omitted_file() {
    for mut world in apply_then_omit_file(NAMED) {
        world.edit("var.environment;", "lower(var.environment);").apply("").is_refused("context:a");
        world.edit("var.image", r#""two""#).apply("").does("-a +a");
    }
}

#[test]
fn a_refresh_or_a_partial_or_failed_apply_gives_no_consent() {
    let hcl = format!("{NAMED}\nresource \"thing\" \"other\" {{ size = var.environment }}");
    for mut world in apply_then_omit_file(&hcl) {
        world.apply("-refresh-only").does("");
        world.apply("-target=thing.other").does("~other");
        world.apply(&world.plan("").way("To apply the rest")).does("");
        world.cloud().failures.insert("-a".into(), Failure::Refused);
        world.apply("-allow=context").fails_after("-a");
        world.apply("").is_refused("context:a");
        pass_variable_file(&mut world).apply("").does("~other");
    }
}

#[test]
fn an_excluded_reader_still_needs_consent_after_its_input_was_applied() {
    let readers = ["image = thing.key.size", "lifecycle { replace_triggered_by = [thing.key] }"];
    for reader in readers {
        let hcl = format!(
            r#"resource "thing" "key" {{ size = var.environment }}
            resource "thing" "a" {{ {reader} }}"#
        );
        for mut world in apply_then_omit_file(&hcl) {
            world.apply("-exclude=thing.a").does("~key");
            world.apply("").is_refused("context:a");
        }
    }
}

#[test]
fn a_replacement_that_the_apply_decides_needs_consent() {
    let hcl = r#"
        resource "thing" "key" { size = var.environment }
        resource "thing" "same" { image = thing.key.endpoint }
        resource "thing" "a" { image = thing.key.revision }"#;
    for mut world in apply_then_omit_file(hcl) {
        let run = world.apply("");
        run.fails_after("~key").says("thing.a needs consent (context) if it is replaced");
        run.says("-allow=context:thing.a").never_says("-allow=context:thing.same");
        world.apply("").is_refused("context:a");
        world.apply("-allow=context:thing.a").does("-a +a");
    }
}

#[test]
fn a_trigger_that_the_apply_decides_needs_consent() {
    let hcl = r#"
        resource "thing" "key" { size = var.environment }
        resource "null_resource" "trigger" { image = thing.key.revision }
        resource "thing" "a" { lifecycle { replace_triggered_by = [null_resource.trigger] } }"#;
    for mut world in apply_then_omit_file(hcl) {
        world.apply("").fails_after("~key").says("-allow=context:thing.a");
    }
}

#[test]
fn a_trigger_whose_update_may_change_nothing_needs_consent_in_each_apply() {
    let hcl = r#"
        resource "thing" "key" { size = var.environment }
        resource "terraform_data" "trigger" { size = thing.key.revision }
        resource "thing" "a" { lifecycle { replace_triggered_by = [terraform_data.trigger] } }"#;
    for mut world in apply_then_omit_file(hcl) {
        let run = world.apply("");
        run.fails_after("~key ~terraform_data.trigger").says("-allow=context:thing.a");
        world.apply("").is_refused("context:a");
    }
}

#[test]
fn a_keep_block_does_not_hide_a_mistake() {
    let hcl = r#"
        resource "thing" "key" { size = var.environment }
        resource "thing" "a" { image = thing.key.size }"#;
    for mut world in apply_then_omit_file(hcl) {
        world.write("firma.hcl", r#"keep { addresses = ["thing.a"] }"#);
        world.apply("").is_refused("context:a");
    }
}

#[test]
fn a_replaceable_object_needs_no_consent_and_its_dependent_does() {
    let create_first = r#"
        resource "thing" "a" { name = var.environment; lifecycle { create_before_destroy = true } }"#;
    for mut world in apply_then_omit_file(create_first) {
        world.apply("").does("+a -a");
    }
    let stateless = r#"resource "aws_ecs_task_definition" "a" { name = var.environment }"#;
    for mut world in apply_then_omit_file(stateless) {
        assert_eq!(world.apply("").succeeds().calls.len(), 2);
    }
    let dependent = r#"resource "thing" "b" { parent = thing.a.id }"#;
    for mut world in apply_then_omit_file(&format!("{create_first}\n{dependent}")) {
        world.apply("").is_refused("context:b").says("-var-file=prod.tfvars");
    }
}

#[test]
fn an_inherited_create_before_destroy_makes_nothing_replaceable() {
    let hcl = format!(
        r#"{NAMED}
        resource "thing" "b" {{ link = thing.a.id; lifecycle {{ create_before_destroy = true }} }}"#
    );
    for mut world in apply_then_omit_file(&hcl) {
        world.apply("").is_refused("context:a");
    }
}

#[test]
fn a_random_value_needs_consent_and_a_null_resource_does_not() {
    for mut world in apply_then_omit_file(r#"resource "random_id" "a" { name = var.environment }"#)
    {
        world.apply("").fails_after("").says("random_id.a needs consent (context)");
    }
    let hcl = r#"resource "null_resource" "a" { name = var.environment }"#;
    for mut world in apply_then_omit_file(hcl) {
        assert_eq!(world.apply("").succeeds().calls.len(), 2);
    }
}

#[test]
fn what_was_asked_for_needs_no_consent_although_a_file_is_omitted() {
    for mut world in apply_then_omit_file(NAMED) {
        world.apply("-replace=thing.a").does("-a +a");
    }
    for mut world in apply_then_omit_file(NAMED) {
        world.apply("-destroy").does("-a");
    }
    let hcl = r#"
        resource "thing" "a" { size = var.environment; image = var.image }
        resource "thing" "b" { size = var.environment; name = "first" }
        resource "thing" "c" { size = var.environment }"#;
    for mut world in apply_then_omit_file(hcl) {
        world.var("image", r#""two""#).edit("first", "second");
        world.edit(r#"resource "thing" "c" { size = var.environment }"#, "");
        world.apply("").does_all("-a +a -b +b -c");
    }
}

const FIRST_COMMIT: &str = r#"resource "thing" "a" { name = "one"; size = "small" }"#;
const SECOND_COMMIT: &str = r#"
    resource "thing" "a" { name = "two"; size = "small" }
    resource "thing" "b" { size = "other" }"#;

fn check_out<'w>(world: &'w mut World, commit: &str, hcl: &str) -> &'w mut World {
    world.context.commit = Some(commit.into());
    world.write("main.tf", hcl)
}

fn apply_two_commits(second_hcl: &str) -> Vec<World> {
    let mut worlds: Vec<_> = World::each("").collect();
    for world in &mut worlds {
        check_out(world, "first", FIRST_COMMIT).apply("").succeeds();
        check_out(world, "second", second_hcl).apply("").succeeds();
        check_out(world, "first", FIRST_COMMIT);
    }
    worlds
}

#[test]
fn a_superseded_commit_needs_consent_for_each_destroy_until_it_is_applied_in_full() {
    for mut world in apply_two_commits(SECOND_COMMIT) {
        world.apply("").is_refused("context:a context:b").says("git checkout second");
        world.apply("-refresh-only").does("");
        world.apply("-exclude=thing.a -exclude=thing.b").does("");
        world.apply("-target=thing.b -allow=context").does("-b");
        world.cloud().failures.insert("-a".into(), Failure::Refused);
        world.apply("-allow=context").fails_after("-a");
        world.apply("").is_refused("context:a");
        world.apply("-allow=context").does("-a +a");
        // As if a variable had changed at the same commit.
        world.edit("one", "three").apply("").does("-a +a");
        check_out(&mut world, "second", SECOND_COMMIT).apply("").is_refused("context:a");
    }
}

#[test]
fn a_retry_of_a_failed_apply_at_the_same_commit_needs_no_consent() {
    for mut world in apply_two_commits(SECOND_COMMIT) {
        world.cloud().failures.insert("-b".into(), Failure::Refused);
        check_out(&mut world, "third", FIRST_COMMIT).apply("-target=thing.b").fails_after("-b");
        world.apply("").does_all("-a +a -b");
    }
}

#[test]
fn a_harmless_apply_of_an_old_commit_blocks_neither_commit() {
    for mut world in apply_two_commits("") {
        world.apply("").does("+a");
        world.edit("one", "three").apply("").does("-a +a");
        check_out(&mut world, "second", "").apply("").does("-a");
    }
}

#[test]
fn a_superseded_commit_needs_no_consent_for_a_replace_a_destroy_or_an_uncommitted_edit() {
    let renamed = FIRST_COMMIT.replace("one", "two");
    for (flags, calls) in [("-replace=thing.a", "-a +a"), ("-destroy", "-a")] {
        for mut world in apply_two_commits(&renamed) {
            world.apply(flags).does(calls);
        }
    }
    for mut world in apply_two_commits(&renamed) {
        world.context.has_uncommitted_edit = true;
        world.apply("").does("-a +a");
    }
}

const CALLER: &str = r#"
    module "m" { source = "./m"; image = "one" }
    resource "thing" "reader" { name = module.m.label }"#;
const MODULE: &str = r#"
    variable "image" {}
    variable "zone" { default = "east" }
    locals { suffix = "logs" }
    output "label" { value = "first" }
    resource "thing" "a" { name = "app-${local.suffix}"; image = var.image; zone = var.zone }
    resource "thing" "b" { size = "small" }
    resource "thing" "c" { count = 2 }"#;

fn resolve_module<'w>(world: &'w mut World, pin: &str, version: &str) -> &'w mut World {
    let release = Some(ModuleRelease::Version(version.into()));
    let module = ResolvedModule { pin: pin.into(), release };
    world.context.modules = [("module.m".parse().unwrap(), module)].into();
    world
}

fn apply_then_resolve_other_release() -> Vec<World> {
    let mut worlds: Vec<_> = World::each(CALLER).collect();
    for world in &mut worlds {
        resolve_module(world, "~> 1.0", "1.0.0").write("m/main.tf", MODULE).apply("").succeeds();
        resolve_module(world, "~> 1.0", "1.1.0");
    }
    worlds
}

#[test]
fn changed_text_in_another_release_needs_consent_once() {
    let edits = [
        ("app-", "application-", "module.m.thing.a"),
        ("logs", "events", "module.m.thing.a"),
        ("east", "west", "module.m.thing.a"),
        ("first", "second", "thing.reader"),
        (r#"resource "thing" "b" { size = "small" }"#, "", "module.m.thing.b"),
        ("count = 2", "count = 1", "module.m.thing.c[1]"),
    ];
    for (old, new, addr) in edits {
        for mut world in apply_then_resolve_other_release() {
            world.edit(old, new).apply(&format!("-exclude={addr}")).does("");
            let run = world.apply("");
            run.fails_after("").says(&format!("{addr} needs consent (context)"));
            assert_eq!(
                run.plan().guard.refusals[0].remediations[0].instructions,
                r#"version = "1.0.0""#
            );
            world.apply(&run.way("To allow it")).succeeds();
            world.apply("").is_idle();
        }
    }
}

#[test]
fn an_edited_pin_or_an_edit_in_the_caller_needs_no_consent() {
    for mut world in apply_then_resolve_other_release() {
        resolve_module(&mut world, "~> 1.1", "1.1.0").edit("app-", "application-");
        assert_eq!(world.apply("").succeeds().calls.len(), 2);
    }
    for mut world in apply_then_resolve_other_release() {
        world.edit("small", "large").edit(r#"image = "one""#, r#"image = "two""#);
        assert_eq!(world.apply("").succeeds().calls.len(), 3);
    }
    for mut world in apply_then_resolve_other_release() {
        world.context.modules.clear();
        assert_eq!(world.write("main.tf", "").apply("").succeeds().calls.len(), 5);
    }
}
