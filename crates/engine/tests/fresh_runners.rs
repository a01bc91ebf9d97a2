//! An exempt object is created again, as a `local_file` is in a new checkout.

use crate::harness::World;

/// The file's `zone` is unknown in a plan that creates it, and then always the same, like a hash.
const FILE: &str = r#"resource "local_file" "settings" {}"#;

fn apply_initial(readers: &str) -> Vec<World> {
    World::applied(&format!("{FILE}\n{readers}")).collect()
}

#[test]
fn reader_is_kept_if_the_value_is_the_same() {
    let hcl = r#"resource "thing" "logs" { name = "audit-${local_file.settings.zone}" }"#;
    for mut world in apply_initial(hcl) {
        let run = world.vanish("local_file.settings").apply("");
        assert!(run.does("+local_file.settings").is_quiet().change("logs").metadata.undecided);
        world.apply("").is_idle();
    }
}

#[test]
fn reader_of_a_replaced_exempt_object_is_kept_if_the_value_is_the_same() {
    let hcl = r#"resource "thing" "logs" { name = local_file.settings.zone }"#;
    for mut world in apply_initial(hcl) {
        world
            .apply("-replace=local_file.settings")
            .does("-local_file.settings +local_file.settings");
    }
}

#[test]
fn reader_of_an_exempt_reader_that_is_replaced_is_kept_if_the_value_is_the_same() {
    let hcl = r#"
        resource "terraform_data" "copy" { name = local_file.settings.ip }
        resource "thing" "logs" { name = terraform_data.copy.zone }"#;
    for mut world in apply_initial(hcl) {
        let run = world.vanish("local_file.settings").apply("");
        run.does("+local_file.settings -terraform_data.copy +terraform_data.copy");
    }
}

#[test]
fn reader_is_replaced_without_consent_if_the_value_differs() {
    let hcl = r#"
        resource "thing" "a" { name = local_file.settings.ip }
        resource "thing" "b" { parent = thing.a.id }"#;
    for mut world in apply_initial(hcl) {
        world.vanish("local_file.settings").apply("").does("+local_file.settings -b -a +a +b");
    }
}

#[test]
fn readers_behind_locals_modules_data_sources_and_other_readers_are_kept() {
    let module = r#"
        variable "hash" {}
        resource "thing" "inner" { name = var.hash }
        output "id" { value = thing.inner.id }"#;
    let hcl = r#"
        locals { hash = upper(local_file.settings.zone) }
        module "m" { source = "./m"; hash = local.hash }
        data "thing" "lookup" { name = module.m.id }
        resource "thing" "updated" { size = data.thing.lookup.ip }
        resource "thing" "last" { name = thing.updated.size; parent = thing.updated.endpoint }"#;
    for mut world in World::each(&format!("{FILE}\n{hcl}")) {
        world.write("m/main.tf", module).apply("").succeeds();
        world.vanish("local_file.settings").apply("").does("+local_file.settings").is_quiet();
        world.apply("").is_idle();
    }
}

#[test]
fn update_that_changes_nothing_fires_no_trigger() {
    let hcl = r#"
        resource "thing" "version" { size = local_file.settings.zone }
        resource "thing" "server" { lifecycle { replace_triggered_by = [thing.version] } }"#;
    for mut world in apply_initial(hcl) {
        world.vanish("local_file.settings").apply("").does("+local_file.settings");
        world.vanish("local_file.settings");
        world.apply("-exclude=thing.server").does("+local_file.settings");
        world.apply("").is_idle();
        world.edit(".zone", ".ip").vanish("local_file.settings");
        world.apply("").does("+local_file.settings ~version -server +server");
    }
}
