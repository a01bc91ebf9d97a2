//! The ways in which the command line gives the guard consent, and those in which it does not.

use serde_json::Value;

use crate::harness::Stack;

/// A stack whose one object was deleted behind its back.
fn vanished() -> Stack {
    let stack = Stack::guarded_files(
        r#"
        resource "local_file" "pet" {
          filename = "rex.txt"
          content  = "dog"
        }"#,
    );
    stack.apply();
    std::fs::remove_file(stack.path("rex.txt")).unwrap();
    stack
}

#[test]
fn prevent_destroy_outlasts_its_block_after_an_apply_without_changes() {
    let stack = Stack::new(r#"resource "terraform_data" "a" {}"#);
    stack.apply();
    stack.edit("main.tf", "{}", "{\nlifecycle { prevent_destroy = true }\n}");
    stack.apply().says("No changes");
    stack.firma("state mv terraform_data.a terraform_data.b").succeeds();
    stack.write("main.tf", "");
    for command in ["apply -auto-approve", "destroy -auto-approve"] {
        stack.firma(command).fails().says("terraform_data.b needs consent (protected)");
    }
    stack.typing("apply", "yes\n").succeeds().says("1 destroyed");
}

#[test]
fn only_a_typed_yes_is_consent() {
    let stack = vanished();
    stack.firma("apply -auto-approve").fails().says("-allow=");
    stack.typing("apply", "y\n").fails();
    assert!(!stack.path("rex.txt").exists());
    stack.typing("apply", "yes\r\n").succeeds().says("1 added");
}

#[test]
fn a_saved_plan_takes_consent_when_it_is_applied() {
    let stack = vanished();
    stack.firma("plan -out=saved").succeeds().says("-allow=");
    stack.firma("apply saved").fails();
    stack.firma("apply -allow=drift saved").fails();
    stack.firma("apply -allow=recreate:local_file.pet saved").succeeds().says("1 added");
}

#[test]
fn a_rule_that_is_added_after_the_plan_counts() {
    let stack = vanished();
    stack.firma("plan -out=saved").succeeds();
    stack.write("firma.hcl", "allow \"recreate\" {\n  addresses = [\"local_file.pet\"]\n}\n");
    stack.firma("apply saved").succeeds().says("1 added");
}

#[test]
fn the_flag_overrides_the_file_and_the_file_the_environment() {
    let mut stack = vanished();
    stack.set_env("FIRMA_GUARD", "warn");
    stack.write("firma.hcl", "guard = \"enforce\"\n");
    stack.firma("apply -auto-approve").fails();
    stack.firma("apply -auto-approve -guard=warn").succeeds().says("1 added");
}

#[test]
fn the_environment_can_turn_refusals_into_warnings() {
    let mut stack = vanished();
    stack.set_env("FIRMA_GUARD", "warm");
    stack.firma("plan").fails().says("FIRMA_GUARD");
    stack.set_env("FIRMA_GUARD", "warn");
    stack.apply().says("Warning").says("1 added");
}

#[test]
fn plan_json_names_the_cause_and_the_missing_consent() {
    let stack = vanished();
    stack.firma("plan -out=asks").succeeds();
    let plan = stack.firma("show -json asks").succeeds().json();
    assert_eq!(plan["resource_changes"][0]["firma"]["causes"][0]["kind"], "vanished");
    assert_eq!(plan["firma"]["needs_consent"][0]["kind"], "recreate");

    stack.firma("plan -out=allowed -allow=all").succeeds();
    assert!(stack.firma("show -json allowed").json()["firma"]["needs_consent"].is_null());
    stack.firma("apply allowed").succeeds().says("1 added").never_says("Refreshing");
}

/// The `firma` object of each `firma_consent` event.
fn consent_events(stream: &str) -> Vec<Value> {
    let events = stream.lines().map(|line| line.parse::<Value>().unwrap());
    events.filter(|it| it["type"] == "firma_consent").map(|it| it["firma"].clone()).collect()
}

#[test]
fn the_stream_of_an_apply_names_the_missing_consent() {
    let stack = vanished();
    let planned = consent_events(&stack.firma("plan -json -out=saved").succeeds().stdout);
    assert_eq!(planned[0]["needs_consent"][0]["address"], "local_file.pet");
    for command in ["apply -json -auto-approve", "apply -json saved"] {
        assert_eq!(consent_events(&stack.firma(command).fails().stdout), planned, "{command}");
    }
    stack.firma("apply -auto-approve -json-into=events").fails().never_says("Typing");
    assert_eq!(consent_events(&stack.read("events")), planned);
    stack.typing("apply -json-into=events", "yes\n").succeeds();
    assert_eq!(consent_events(&stack.read("events")), planned);
}

#[test]
fn the_stream_of_an_apply_that_goes_ahead_says_whether_consent_was_given() {
    let events = |flag: &str| {
        let stack = vanished();
        stack.firma("plan -out=saved").succeeds();
        consent_events(&stack.firma(&format!("apply -json {flag} saved")).succeeds().stdout)
    };
    assert_eq!(events("-guard=warn")[0]["unconsented"][0]["address"], "local_file.pet");
    assert!(events("-allow=recreate").is_empty());
}

#[test]
fn a_mistake_in_a_flag_or_the_policy_is_named() {
    let stack = vanished();
    stack.firma("plan -allow=drfit").fails().says("drfit");
    stack.write("firma.hcl", "gaurd = \"warn\"\n");
    stack.firma("plan").fails().says("gaurd").says("firma.hcl");
}

#[test]
fn a_rediscover_command_that_fails_leaves_the_object_vanished() {
    let stack = vanished();
    let rule = "command = [\"sh\", \"-c\", \"echo no access >&2; exit 3\"]\nmatch = [\"content\"]";
    stack.write("firma.hcl", format!("rediscover \"local_file\" {{\n{rule}\n}}\n"));
    stack.firma("apply -auto-approve").fails().says("no access").says("-allow=recreate");
    assert_eq!(stack.addresses(), ["local_file.pet"]);
}
