//! Replacements that a configuration asks for, with real providers and provisioners.

use crate::harness::Stack;

#[test]
fn a_timestamp_trigger_runs_on_every_apply() {
    let stack = Stack::new(
        r#"
resource "terraform_data" "deploy" {
  triggers_replace = timestamp()
  provisioner "local-exec" { command = "printf x >>runs" }
}
"#,
    );
    for _ in 0..5 {
        stack.apply().never_says("may be replaced");
    }
    assert_eq!(stack.read("runs"), "xxxxx");
}

#[test]
fn the_plan_says_that_a_create_first_replacement_skips_destroy_provisioners() {
    let stack = Stack::new(
        r#"
resource "terraform_data" "server" {
  provisioner "local-exec" {
    when    = destroy
    command = "touch drained"
  }
  lifecycle { create_before_destroy = true }
}
"#,
    );
    let (replace, note) =
        ("apply -auto-approve -replace=terraform_data.server", "destroy provisioners will not run");
    stack.apply();
    stack.firma(replace).succeeds().says(note);
    assert!(!stack.path("drained").exists());
    stack.edit("main.tf", "= true", "= false");
    stack.firma(replace).succeeds().never_says(note);
    assert!(stack.path("drained").exists());
}

#[test]
fn a_file_that_vanished_fires_its_trigger_only_with_other_content() {
    let stack = Stack::initialized(
        r#"
resource "local_file" "settings" {
  filename = "settings"
  content  = "old"
}
resource "terraform_data" "server" {
  lifecycle { replace_triggered_by = [local_file.settings] }
}
"#,
    );
    stack.apply();
    std::fs::remove_file(stack.path("settings")).unwrap();
    stack.apply().says("1 added, 0 changed, 0 destroyed");
    std::fs::remove_file(stack.path("settings")).unwrap();
    stack.firma("apply -auto-approve -refresh-only").succeeds();
    stack.edit("main.tf", "old", "new");
    stack.apply().says("2 added, 0 changed, 1 destroyed");
}

#[test]
fn a_triggered_replacement_stays_pending_after_a_kill() {
    let stack = Stack::new(
        r#"
variable "release" { default = 1 }
resource "terraform_data" "release" { input = var.release }
resource "terraform_data" "migration" {
  triggers_replace = terraform_data.release.output
  provisioner "local-exec" { command = "if rm crash; then kill -9 $(cat pid); fi" }
}
resource "terraform_data" "server" {
  depends_on = [terraform_data.migration]
  lifecycle {
    create_before_destroy = true
    replace_triggered_by  = [terraform_data.release]
  }
}
"#,
    );
    stack.apply();
    stack.write("crash", "");
    let mut apply = stack.start("apply -var release=2");
    stack.write("pid", apply.id().to_string());
    std::io::Write::write_all(&mut apply.stdin.take().unwrap(), b"yes\n").unwrap();
    assert_eq!(crate::harness::Run::of(apply).status, None);
    let run = stack.firma("apply -auto-approve -var release=2").succeeds();
    run.says("which an earlier apply changed").says("terraform_data.server: Creation complete");
}

#[test]
fn a_sensitive_trigger_fires_after_a_refresh_has_found_it_gone() {
    let stack = Stack::initialized(
        r#"
resource "local_sensitive_file" "key" {
  filename = "key"
  content  = "old"
}
resource "terraform_data" "server" {
  lifecycle { replace_triggered_by = [local_sensitive_file.key.content] }
}
"#,
    );
    stack.apply();
    for (content, summary) in
        [("old", "1 added, 0 changed, 0 destroyed"), ("new", "2 added, 0 changed, 1 destroyed")]
    {
        std::fs::remove_file(stack.path("key")).unwrap();
        stack.firma("apply -auto-approve -refresh-only").succeeds();
        stack.edit("main.tf", "old", content);
        stack.apply().says(summary);
    }
}

#[test]
fn fresh_runner_keeps_the_readers_of_a_generated_file() {
    let stack = Stack::initialized(
        r#"
        resource "local_file" "settings" {
          filename = "settings.json"
          content  = "production"
        }
        resource "terraform_data" "version" { input = local_file.settings.content_sha256 }
        resource "random_id" "key" {
          byte_length = 8
          keepers     = { settings = local_file.settings.id }
          lifecycle { replace_triggered_by = [terraform_data.version] }
        }
        output "key" { value = random_id.key.hex }"#,
    );
    stack.apply();
    let key = stack.output("key");
    std::fs::remove_file(stack.path("settings.json")).unwrap();
    stack.apply().says("random_id.key may be replaced").says("0 destroyed");
    assert_eq!(stack.output("key"), key);
}
