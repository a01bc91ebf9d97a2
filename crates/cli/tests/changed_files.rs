//! A file that the configuration reads changes between the plan and the apply, or during the apply.

use crate::harness::Stack;

/// Release 2 replaces `service` and `reader`, and runs `command` between their destroys and creates.
fn create_stack(content: &str, command: &str) -> Stack {
    let stack = Stack::initialized(&format!(
        r#"
variable "release" {{ default = "1" }}
locals {{ content = {content} }}
resource "terraform_data" "build" {{
  triggers_replace = var.release
  provisioner "local-exec" {{ command = var.release == "1" ? "true" : "{command}" }}
}}
resource "local_file" "service" {{
  filename   = "service"
  content    = "${{var.release}} ${{file("bundle")}} ${{local.content}}"
  depends_on = [terraform_data.build]
}}
resource "local_file" "reader" {{
  filename = "reader"
  content  = "${{local_file.service.content}} ${{file("notes/fixed")}}"
}}
"#
    ));
    stack.write("bundle", "old");
    stack.write("notes/fixed", "fixed");
    stack.write("notes/template", "template");
    stack.apply();
    stack
}

#[test]
fn a_successor_is_created_from_a_file_that_the_apply_rewrote() {
    let stack = create_stack("0", "printf new >bundle");
    let run = stack.firma("apply -auto-approve -var release=2").succeeds();
    run.says("local_file.service differs from the plan")
        .says("reads bundle, which this apply rewrote");
    assert_eq!([stack.read("service"), stack.read("reader")], ["2 new 0", "2 new 0 fixed"]);
    stack.firma("plan -detailed-exitcode -var release=2").succeeds();
}

#[test]
fn a_successor_is_created_although_the_apply_deleted_its_file() {
    let stack = create_stack("0", "rm bundle");
    stack.firma("apply -auto-approve -var release=2").succeeds();
    assert_eq!(stack.read("service"), "2 old 0");
}

#[test]
fn a_file_that_changed_since_the_plan_stops_the_apply_before_its_first_change() {
    let cases = [
        (r#"filesha256("notes/template")"#, "notes/template", "notes/template"),
        (
            r#"templatefile("notes/template", {id = terraform_data.build.id})"#,
            "notes/template",
            "notes/template",
        ),
        (r#"length(fileset("notes", "*"))"#, "notes/added", "notes/*"),
        (r#"fileexists("flag")"#, "flag", "flag"),
        (r#"try(file("optional"), "none")"#, "optional", "optional"),
    ];
    for (content, edited_path, reported_path) in cases {
        let stack = create_stack(content, "true");
        let old_content = stack.read("service");
        stack.firma("plan -var release=2 -out=saved").succeeds();
        stack.write(edited_path, "edited");
        let run = stack.firma("apply saved").fails().says("A file has changed since the plan");
        run.says(&format!("changed since: {reported_path} Nothing was changed"));
        assert_eq!(stack.read("service"), old_content);
    }
}

#[test]
fn a_file_may_change_where_no_planned_value_does() {
    let stack = Stack::new(
        r#"
locals { ssh = { user = "admin", key = file("key") } }
resource "terraform_data" "seed" {}
resource "terraform_data" "script" {
  for_each = toset([for name in fileset(".", "*") : name if endswith(name, ".sql")])
  input    = [local.ssh.user, jsondecode(file("settings")).name]

  triggers_replace = terraform_data.seed.id
  provisioner "local-exec" { command = "printf ${local.ssh.key} >used" }
}
"#,
    );
    let write_files = |key: &str, settings: &str| {
        stack.write("key", key);
        stack.write("settings", settings);
    };
    stack.write("schema.sql", "");
    write_files("old", r#"{"name": "a", "build": 1}"#);
    stack.firma("plan -out=saved").succeeds();
    write_files("new", r#"{"name": "b", "build": 1}"#);
    stack.firma("apply saved").fails().says("A file has changed since the plan");
    write_files("new", r#"{"name": "a", "build": 2}"#);
    stack.firma("apply saved").succeeds().says("2 added");
    assert_eq!(stack.read("used"), "new");
}

#[test]
fn a_trigger_that_a_rewritten_file_changes_leaves_its_replacement_pending() {
    let stack = Stack::new(
        r#"
variable "release" { default = 1 }
resource "terraform_data" "build" {
  triggers_replace = var.release
  provisioner "local-exec" { command = "printf ${var.release} >bundle" }
}
resource "terraform_data" "trigger" {
  input      = { release = var.release, bundle = file("bundle") }
  depends_on = [terraform_data.build]
}
resource "terraform_data" "server" {
  input = var.release
  lifecycle { replace_triggered_by = [terraform_data.trigger.input.bundle] }
}
"#,
    );
    stack.write("bundle", "1");
    stack.apply();
    stack.firma("apply -auto-approve -var release=2").succeeds().says("which this apply rewrote");
    let plan = stack.firma("plan -var release=2").succeeds();
    plan.says("terraform_data.server will be replaced").never_says("with -replace");
}

#[test]
fn a_provisioner_gets_the_file_as_it_is_during_the_apply() {
    let stack = Stack::new(
        r#"
locals { token = file("token") }
resource "terraform_data" "login" {
  provisioner "local-exec" { command = "printf ${local.token} >used" }
}
"#,
    );
    stack.write("token", "expired-token");
    stack.firma("plan -out=saved").succeeds();
    let saved = stack.read("saved");
    assert!(!saved.contains("file_reads") && !saved.contains(r#""local.token":{"#), "{saved}");
    stack.write("token", "fresh-token");
    stack.firma("apply saved").succeeds();
    assert_eq!(stack.read("used"), "fresh-token");
}

#[test]
fn a_block_keeps_its_planned_instances_when_the_apply_changes_its_files() {
    let stack = Stack::new(
        r#"
resource "terraform_data" "build" {
  provisioner "local-exec" { command = "mv pages/a pages/b" }
}
resource "terraform_data" "page" {
  for_each   = { for name in fileset("pages", "*") : name => "pages/${name}" }
  input      = file(each.value)
  depends_on = [terraform_data.build]
}
"#,
    );
    stack.write("pages/a", "text");
    stack.apply();
    assert!(stack.read("terraform.tfstate").contains(r#""text""#));
    assert_eq!(stack.addresses(), ["terraform_data.build", r#"terraform_data.page["a"]"#]);
}

#[test]
fn a_saved_plan_keeps_its_paths_in_another_directory() {
    let stack = Stack::new(
        r#"
resource "terraform_data" "path" { input = [path.cwd, file(abspath("data"))] }
output "input" { value = terraform_data.path.output }
"#,
    );
    stack.write("data", "text");
    stack.firma("plan -out=saved").succeeds();
    let other = Stack::new(&stack.read("main.tf"));
    other.write("saved", stack.read("saved"));
    other.write("data", stack.read("data"));
    let planned_directory = stack.path("").canonicalize().unwrap();
    drop(stack);
    other.firma("apply saved").succeeds();
    assert_eq!(other.output("input"), serde_json::json!([planned_directory, "text"]));
}
