//! Renames of real providers' objects, and the remediations that their refusals print.

use crate::harness::Stack;

const PASSWORDS: &str = r#"
resource "random_password" "old" {
  count  = 2
  length = 12 + count.index
}
resource "random_id" "old_suffix" {
  byte_length = 4
  keepers     = { password = sha1(random_password.old[0].result) }
}
output "values" { value = nonsensitive(sha1(jsonencode([random_password.old[*].result, random_id.old_suffix.hex]))) }
"#;

fn apply_and_read(stack: &Stack) -> String {
    stack.apply();
    stack.firma("output -raw values").succeeds().stdout
}

#[test]
fn each_remediation_of_a_rename_works_as_printed() {
    let stack = Stack::initialized(PASSWORDS);
    let values = apply_and_read(&stack);
    stack.edit("main.tf", "old", "new");
    let refused = stack.firma("apply -auto-approve").fails().says("needs consent (renamed)");
    assert_eq!(
        refused.list_remediations()[0].purpose,
        "To keep the object, add to the root module"
    );

    let run_plan = |purpose| stack.run_remediations("plan", &refused.find_remediations(purpose));
    run_plan("To move the object in this run")
        .succeeds()
        .says("0 to add, 0 to change, 0 to destroy");
    run_plan("To apply all the rest").succeeds().never_says("will be destroyed");
    run_plan("To allow it").succeeds().says("3 to destroy").never_says("needs consent");

    let blocks = refused.find_remediations("To keep the object, add to the root module");
    stack.write("moved.tf", blocks.join("\n"));
    assert_eq!(apply_and_read(&stack), values);
}

#[test]
fn a_saved_plan_carries_its_automatic_moves() {
    let stack = Stack::initialized(PASSWORDS);
    let values = apply_and_read(&stack);
    stack.edit("main.tf", "old", "new");
    stack.firma("plan -out=refused").succeeds();
    stack.firma("apply refused").fails().says("needs consent (renamed)");
    stack.firma("apply -auto-move refused").fails().says("cannot be used with a saved plan");
    stack.firma("plan -auto-move -out=moved").succeeds();
    stack.firma("apply moved").succeeds().says("0 added, 0 changed, 0 destroyed");
    assert_eq!(apply_and_read(&stack), values);
}

#[test]
fn the_commands_for_a_blocked_move_work_as_printed() {
    for (index, expected) in [(0, "No changes"), (1, "has moved to")] {
        let blocks = ["a", "b"].map(|name| format!("resource \"random_pet\" \"{name}\" {{}}\n"));
        let stack = Stack::initialized(&blocks.concat());
        stack.apply();
        stack.edit("main.tf", &blocks[0], "moved {\nfrom = random_pet.a\nto = random_pet.b\n}\n");
        let refused = stack.firma("apply -auto-approve").fails().says("needs consent (renamed)");
        let command = &refused.list_remediations()[index].how;
        stack.firma(command.strip_prefix("firma ").unwrap()).succeeds();
        stack.apply().says(expected).says("0 destroyed");
    }
}

#[test]
fn a_file_that_is_created_first_under_its_old_name_survives() {
    let stack = Stack::initialized(
        r#"resource "local_file" "a" {
  filename = "settings"
  content  = "one"
  lifecycle { create_before_destroy = true }
}"#,
    );
    stack.apply();
    stack.edit("main.tf", "one", "two");
    stack.apply().says("was not destroyed");
    assert_eq!(stack.read("settings"), "two");
}

#[test]
fn the_moved_blocks_that_an_ambiguous_rename_asks_for_keep_the_objects() {
    let block = |name| format!("resource \"random_id\" \"{name}\" {{ byte_length = 4 }}\n");
    let stack = Stack::initialized(&["a", "b"].map(block).concat());
    stack.apply();
    stack.write("main.tf", ["c", "d"].map(block).concat());
    stack.firma("apply -auto-approve").fails().says("write a moved block from random_id.a");
    let moved = |[from, to]: [&str; 2]| {
        format!("moved {{\n  from = random_id.{from}\n  to = random_id.{to}\n}}\n")
    };
    stack.write("moved.tf", [["a", "d"], ["b", "c"]].map(moved).concat());
    stack.apply().says("0 added, 0 changed, 0 destroyed");
}

#[test]
fn the_command_for_one_imported_instance_works_as_printed() {
    let stack = Stack::initialized(
        "resource \"random_id\" \"a\" {\n  count = 1\n  byte_length = 4\n}\n\
         output \"id\" { value = one(random_id.a[*].id) }\n",
    );
    stack.apply();
    let id = stack.output("id");
    stack.edit("main.tf", "count = 1", "count = 0");
    let import = format!("import {{\n  to = random_id.b\n  id = {id}\n}}\n");
    stack.write("b.tf", import + r#"resource "random_id" "b" { byte_length = 4 }"#);
    let refused = stack.firma("apply -auto-approve").fails().says("needs consent (renamed)");
    let command = &refused.find_remediations("To keep the object, drop its old address first")[0];
    stack.firma(command.strip_prefix("firma ").unwrap()).succeeds();
    stack.apply().says("1 imported, 0 added, 0 changed, 0 destroyed");
}
