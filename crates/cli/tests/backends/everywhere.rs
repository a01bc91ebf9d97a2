//! What holds on every backend.

use super::remote::{LOCK_FILE, Remote, TABLE};
use super::{Waiting, objects};
use crate::harness::{FIRMA, Run, Stack};

#[test]
fn http_is_shared_with_opentofu() {
    let remote = Remote::http();
    all_but_workspaces(&remote);
    remote.initialized("").firma("workspace new dev").fails().says("only the default workspace");
}

#[test]
fn s3_is_shared_with_opentofu() {
    let mut remote = Remote::s3(&[LOCK_FILE, "encrypt = true", "state_tags = { a = \"b c\" }"]);
    all_but_workspaces(&remote);
    remote.set_s3_arguments(&[TABLE, "allowed_account_ids = [\"123456789012\"]"]);
    each_respects_the_others_lock(&remote, "a b c d e");
    workspaces_are_shared(&remote);
}

#[test]
fn pg_is_shared_with_opentofu() {
    let mut remote = Remote::pg();
    all_but_workspaces(&remote);
    workspaces_are_shared(&remote);
    // Before there is a row, the lock has another key.
    remote.arguments += "\nschema_name = \"Other \\\" schema\"";
    let stack = remote.initialized(&objects("a"));
    let first = Waiting::at_prompt(stack.start("apply"));
    stack.tofu("plan -no-color").fails().says("state lock");
    stack.firma("force-unlock -force 1").fails().says("pg_terminate_backend");
    first.kill();
    let first = Waiting::at_prompt(stack.start_tofu("apply -lock-timeout=30s"));
    stack.firma("plan").fails().says("state lock").never_says("secret-pw");
    first.approve().succeeds();
}

fn all_but_workspaces(remote: &Remote) {
    a_state_moves_in_and_out(remote);
    each_respects_the_others_lock(remote, "a b c");
    another_configuration_reads_the_outputs(remote);
    damage_is_refused_and_the_history_mends_it(remote);
}

fn a_state_moves_in_and_out(remote: &Remote) {
    let stack = Stack::initialized(&objects("a"));
    stack.apply();
    stack.write("backend.tf", format!("terraform {{\nbackend \"{}\" {{}}\n}}\n", remote.kind));
    stack.write("settings.hcl", &remote.arguments);
    stack.firma("init -backend-config=settings.hcl -force-copy").succeeds();
    assert!(!stack.path("terraform.tfstate").exists());
    stack.tofu("plan -detailed-exitcode").succeeds();
    let block = stack.read("backend.tf");
    stack.write("backend.tf", "");
    stack.firma("init -reconfigure").succeeds();
    assert!(!stack.path("terraform.tfstate").exists());
    stack.write("backend.tf", block);
    stack.firma("init -reconfigure -backend-config=settings.hcl").succeeds();
    stack.write("backend.tf", "");
    stack.firma("init").fails().says("-migrate-state");
    stack.typing("init -migrate-state", "yes\n").succeeds();
    assert!(stack.read("terraform.tfstate").contains("terraform_data"));
}

/// Each tool adds one of the last two objects, in a folder that OpenTofu has set up.
fn each_respects_the_others_lock(remote: &Remote, names: &str) {
    let stack = remote.folder(&objects(names.rsplit_once(' ').unwrap().0));
    stack.tofu("init").succeeds();
    let holder = Waiting::at_prompt(stack.start("apply"));
    stack.tofu("plan -no-color").fails().says("state lock");
    let patient = stack.start("plan -detailed-exitcode -lock-timeout=2m");
    holder.approve().succeeds().says("1 added");
    Run::of(patient).succeeds();

    stack.write("main.tf", objects(names));
    let holder = Waiting::at_prompt(stack.start_tofu("apply -no-color"));
    stack.firma("plan").fails().says("Error acquiring the state lock").says("Who:");
    holder.approve().succeeds().says("1 added");
    stack.firma("plan -detailed-exitcode").succeeds();
}

fn another_configuration_reads_the_outputs(remote: &Remote) {
    let Remote { kind, arguments, .. } = remote;
    let stack = Stack::initialized(&format!(
        "data \"terraform_remote_state\" \"r\" {{\nbackend = \"{kind}\"\nconfig = {{\n{arguments}\n}}\n}}\n\
         output \"seen\" {{ value = data.terraform_remote_state.r.outputs.o }}"
    ));
    stack.apply();
    assert_eq!(stack.output("seen"), "é");
}

fn damage_is_refused_and_the_history_mends_it(remote: &Remote) {
    let stack = remote.initialized(&objects("a b c"));
    stack.write("firma.hcl", "remote_state_history = true");
    let serial = stack.firma("state pull").succeeds().json()["serial"].clone();
    stack.firma("state rm terraform_data.a").succeeds();
    for damaged in ["{\"version\":4,\"resou", ""] {
        remote.overwrite(damaged);
        stack.firma("apply -auto-approve").fails().says("left as it is");
    }
    stack.typing("state push -force -", "{\"version\":4}").succeeds();
    assert_eq!(stack.addresses(), [""; 0]);
    remote.overwrite("");
    stack.firma("state history").succeeds().says("INSTANCES 1 ");
    stack.firma(&format!("state restore -auto-approve {serial}")).succeeds();
    stack.firma("plan -detailed-exitcode").succeeds();
}

fn workspaces_are_shared(remote: &Remote) {
    let stack = remote.initialized(&objects("w"));
    stack.firma("workspace new ours").succeeds();
    stack.apply();
    stack.tofu("plan -detailed-exitcode").succeeds();
    stack.tofu("workspace new theirs").succeeds();
    stack.firma("workspace list").succeeds().says("default ours * theirs");
    stack.firma("workspace delete ours").fails().says("terraform_data.w");
    stack.firma("workspace delete -force ours").succeeds();
    stack.tofu("workspace new ours").succeeds();
}

#[test]
fn a_local_state_goes_back_and_forth_in_its_history() {
    let stack = Stack::initialized(&objects("a"));
    stack.firma("state history").succeeds().says("No snapshot");
    stack.apply();
    stack.write("main.tf", objects("a b"));
    stack.apply();
    stack.typing("state restore 1", "no\n").fails().says("Will forget terraform_data.b");
    stack.typing("state restore 1", "yes\n").succeeds();
    assert_eq!(stack.addresses(), ["terraform_data.a"]);
    stack.firma("state restore -auto-approve 9").fails().says("no snapshot with serial 9");
    stack.write("terraform.tfstate", "");
    stack.firma("plan").fails().says("state history");
    stack.firma("state restore -auto-approve 2").succeeds();
    stack.firma("plan -detailed-exitcode").succeeds();
    assert_eq!(stack.firma("state pull").json()["serial"], 4);
}

#[test]
fn a_saved_plan_goes_to_the_backend_that_it_was_made_for() {
    for program in [FIRMA, "tofu"] {
        let stack = Stack::new(&(objects("a") + "terraform {\nbackend \"local\" {}\n}\n"));
        stack.run(program, "init -backend-config=path=planned").succeeds();
        stack.run(program, "plan -out=saved").succeeds();
        stack.run(program, "init -reconfigure -backend-config=path=later").succeeds();
        stack.run(program, "apply saved").succeeds();
        assert!(stack.read("planned").contains("terraform_data") && !stack.path("later").exists());
    }
}

#[test]
fn to_replace_an_unreadable_state_names_the_work_in_its_journal() {
    let journal = [
        "ca0322d3 firma-journal 1",
        "a597aea2 base none ",
        r#"8d7c5e9c entry {"intent":{"address":"terraform_data.a","create":{}}}"#,
    ];
    for command in ["state restore -auto-approve 1", "state push -force good"] {
        for damaged in ["{\"vers", "{}"] {
            let stack = Stack::initialized(&objects("b"));
            stack.apply();
            stack.write("good", stack.read("terraform.tfstate"));
            stack.write("terraform.tfstate", damaged);
            stack.write("terraform.tfstate.journal", journal.join("\n"));
            stack.firma(command).succeeds().says("terraform_data.a").never_says("left as it is");
            assert_eq!(stack.read("terraform.tfstate.journal.orphaned"), journal.join("\n"));
            assert_eq!(stack.read("terraform.tfstate.damaged"), damaged);
        }
    }
}
