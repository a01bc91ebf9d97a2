//! Vanished objects and missing state files, where the files and the prompt matter.

use std::fs;

use crate::harness::{Run, Stack};

const FILES: &str = r#"
    resource "local_file" "note" {
      count    = 3
      filename = "note-${count.index}.txt"
      content  = "text"
    }"#;

fn apply_files() -> Stack {
    let stack = Stack::guarded_files(FILES);
    stack.apply();
    stack
}

fn delete_notes(stack: &Stack) {
    (0..3).for_each(|index| fs::remove_file(stack.path(&format!("note-{index}.txt"))).unwrap());
}

/// The arguments of the `firma state restore` command that `refusal` prints.
fn extract_restore_arguments(refusal: &Run) -> &str {
    let (_, rest) = refusal.stderr.split_once("To restore the state: firma ").unwrap();
    rest.lines().next().unwrap()
}

#[test]
fn typed_yes_consents_to_a_plan_that_only_forgets() {
    let stack = apply_files();
    delete_notes(&stack);
    stack
        .firma("plan -destroy -detailed-exitcode")
        .exits(2)
        .says("(forget)")
        .says("drops from the state what may still exist")
        .never_says("No changes");
    stack.firma("destroy -auto-approve").fails().says("needs consent (forget)");
    assert_eq!(stack.addresses().len(), 3);
    stack.typing("destroy", "yes\n").succeeds();
    assert_eq!(stack.addresses().len(), 0);
}

#[test]
fn state_show_prints_a_vanished_object_until_it_comes_back() {
    let stack = apply_files();
    fs::remove_file(stack.path("note-0.txt")).unwrap();
    stack
        .firma("refresh")
        .succeeds()
        .says("Some objects have vanished")
        .says("resources: local_file.note[0] If they");
    stack
        .firma("state show 'local_file.note[0]'")
        .succeeds()
        .says("has vanished")
        .says("note-0.txt");
    stack.write("note-0.txt", "text");
    stack.apply().says("0 added");
    stack.firma("state show 'local_file.note[0]'").succeeds().never_says("has vanished");
}

#[test]
fn missing_state_is_restored_by_the_printed_command() {
    for (workspace, state_flag, path) in [
        ("default", "", "terraform.tfstate"),
        ("default", "-state=other.tfstate", "other.tfstate"),
        ("blue", "", "terraform.tfstate.d/blue/terraform.tfstate"),
    ] {
        let stack = Stack::guarded_files(FILES);
        stack.firma(&format!("workspace select -or-create {workspace}")).succeeds();
        let apply = format!("apply -auto-approve {state_flag}");
        stack.firma(&apply).succeeds();
        fs::remove_file(stack.path(path)).unwrap();
        stack.firma(&apply).fails().says("its state file is missing");
        stack.firma(&format!("destroy -auto-approve {state_flag}")).fails().says("(forget)");
        stack.firma(&format!("refresh {state_flag}")).succeeds();
        let refusal = stack.firma(&apply).fails();
        stack.typing(extract_restore_arguments(&refusal), "yes\n").succeeds();
        stack.firma(&apply).succeeds().says("No changes").never_says("Warning");
    }
}

#[test]
fn missing_state_needs_no_flag_after_a_destroy() {
    let destroys: [fn(&Stack) -> Run; 3] = [
        |stack| stack.firma("destroy -auto-approve"),
        |stack| stack.firma("destroy -auto-approve -backup=-"),
        |stack| stack.tofu("destroy -auto-approve"),
    ];
    for destroy in destroys {
        let stack = apply_files();
        destroy(&stack).succeeds();
        fs::remove_file(stack.path("terraform.tfstate")).unwrap();
        stack.apply().says("3 added");
    }
}

#[test]
fn new_workspace_ignores_the_snapshots_of_another() {
    let stack = apply_files();
    fs::remove_file(stack.path("terraform.tfstate")).unwrap();
    stack.firma("workspace new blue").succeeds();
    stack.apply().says("3 added");
}

#[test]
fn missing_state_of_only_random_values_needs_no_flag() {
    let stack = Stack::initialized(r#"resource "random_pet" "name" {}"#);
    stack.apply();
    fs::remove_file(stack.path("terraform.tfstate")).unwrap();
    stack.apply().says("1 added").never_says("Warning");
}

#[test]
fn workspace_and_migration_keep_vanished_objects() {
    let stack = Stack::guarded_files(FILES);
    stack.firma("workspace new blue").succeeds();
    stack.apply();
    delete_notes(&stack);
    stack.firma("refresh").succeeds();
    stack.firma("workspace select default").succeeds();
    stack
        .write("backend.tf", "terraform {\nbackend \"local\" {\nworkspace_dir = \"moved\"\n}\n}\n");
    stack.firma("init -plugin-dir=plugins -migrate-state -force-copy").succeeds();
    stack.firma("workspace delete blue").fails().says("local_file.note[0], which has vanished");
    stack.firma("workspace select blue").succeeds();
    stack
        .firma("destroy -auto-approve -allow=forget:local_file.note")
        .succeeds()
        .never_says("matches nothing");
}

#[test]
fn state_that_was_migrated_away_is_not_missing() {
    let stack = apply_files();
    stack.write("backend.tf", "terraform {\nbackend \"local\" {\npath = \"moved.tfstate\"\n}\n}\n");
    stack.firma("init -plugin-dir=plugins -migrate-state -force-copy").succeeds();
    stack.write("backend.tf", "");
    stack.firma("init -plugin-dir=plugins -reconfigure").succeeds();
    stack.apply().says("3 added");
}

#[test]
fn state_commands_print_how_to_restore_a_missing_state() {
    for (state_flag, path) in [("", "terraform.tfstate"), ("-state=b.tfstate", "b.tfstate")] {
        let stack = Stack::guarded_files(FILES);
        let show = format!("state show {state_flag} 'local_file.note[0]'");
        stack.firma(&show).fails().says("No state file").never_says("state restore");
        stack.firma(&format!("apply -auto-approve {state_flag}")).succeeds();
        fs::remove_file(stack.path(path)).unwrap();
        stack
            .firma(&format!("state rm {state_flag} local_file.note"))
            .fails()
            .says("state restore");
        let error = stack.firma(&show).fails().says("The state file is missing");
        stack.typing(extract_restore_arguments(&error), "yes\n").succeeds();
        stack.firma(&show).succeeds().says("note-0.txt");
    }
}

#[test]
fn workspace_with_a_missing_state_is_deleted_only_by_force() {
    let stack = Stack::guarded_files(FILES);
    for workspace in ["destroyed", "blue"] {
        stack.firma(&format!("workspace new {workspace}")).succeeds();
        stack.apply();
        if workspace == "destroyed" {
            stack.firma("destroy -auto-approve").succeeds();
        }
        let path = format!("terraform.tfstate.d/{workspace}/terraform.tfstate");
        fs::remove_file(stack.path(&path)).unwrap();
    }
    stack.firma("workspace select default").succeeds();
    stack.firma("workspace delete destroyed").succeeds();
    stack.firma("workspace delete blue").fails().says("Its state file is missing");
    stack.firma("workspace delete -force blue").succeeds();
}
