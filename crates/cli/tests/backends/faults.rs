//! Locks that are left behind or lost, and services that fail.

use super::remote::{LOCK_FILE, Remote, TABLE};
use super::{Waiting, lock_id, objects};
use crate::harness::{Run, Stack, wait_until};

#[test]
fn http_locks_end_only_as_they_should() {
    locks_end_only_as_they_should(&Remote::http());
}

#[test]
fn s3_locks_end_only_as_they_should() {
    locks_end_only_as_they_should(&Remote::s3(&[LOCK_FILE, TABLE]));
}

fn locks_end_only_as_they_should(remote: &Remote) {
    let stack = remote.initialized(&objects("a"));
    Waiting::at_prompt(stack.start("apply")).kill();
    stack.apply().says("Took over the lock");

    // Nothing in OpenTofu's lock proves that its holder is dead.
    stack.write("main.tf", objects("a b"));
    Waiting::at_prompt(stack.start_tofu("apply")).kill();
    let id = lock_id(&stack.firma("plan").fails().says("force-unlock"));
    stack.firma("force-unlock -force another").fails();
    stack.firma(&format!("force-unlock -force {id}")).succeeds();

    let loser = Waiting::at_prompt(stack.start("apply"));
    let id = lock_id(&stack.firma("plan").fails());
    stack.firma(&format!("force-unlock -force {id}")).succeeds();
    let other = remote.initialized(&objects("a c"));
    let winner = Waiting::at_prompt(other.start("apply"));
    loser.approve().fails().says("no longer holds its lock").says("Nothing was changed");
    stack.firma("plan").fails().says("state lock");
    winner.kill();
    assert_eq!(stack.addresses(), ["terraform_data.a"]);
}

#[test]
fn an_outage_starts_nothing_new_and_leaves_a_copy_to_push() {
    let remote = Remote::http();
    let stack = remote.initialized(
        r#"
        resource "terraform_data" "running" {
          provisioner "local-exec" { command = "touch begun; until [ -e go ]; do sleep 0.05; done" }
        }
        resource "terraform_data" "next" {
          depends_on = [terraform_data.running]
          provisioner "local-exec" { command = "touch too-far" }
        }"#,
    );
    let apply = stack.start("apply -auto-approve");
    wait_until("the first object is under way", || stack.path("begun").exists());
    remote.server.request("GET", "/down");
    stack.write("go", "");
    Run::of(apply).fails().says("503").says("state push").says("could not be released");
    assert!(!stack.path("too-far").exists());

    remote.server.request("GET", "/up");
    stack.firma("state push errored.tfstate").succeeds();
    stack.apply().says("1 added, 0 changed, 0 destroyed");
}

#[test]
fn s3_knows_its_own_lock_and_upload_after_a_lost_answer() {
    answers_are_lost(Remote::s3(&[LOCK_FILE, TABLE]), &[UPLOAD, LOCK, "\"Digest\""]);
}

#[test]
fn http_knows_its_own_lock_and_upload_after_a_lost_answer() {
    let mut remote = Remote::http();
    remote.arguments = remote.arguments.replace("retry_max = 0", "retry_max = 1");
    answers_are_lost(remote, &[UPLOAD, LOCK]);
}

#[test]
fn pg_knows_its_own_upload_after_a_lost_answer() {
    // The first makes the row, and the second changes it.
    answers_are_lost(Remote::pg(), &[UPLOAD, UPLOAD]);
}

const UPLOAD: &str = "terraform_version";
const LOCK: &str = "OperationTypeApply";

/// One apply for each text, which loses the answer to the first request that has it.
fn answers_are_lost(mut remote: Remote, requests: &[&str]) {
    let relay = remote.relay();
    let stack = remote.initialized("");
    let mut names = String::new();
    for (number, request) in requests.iter().enumerate() {
        names += &format!(" n{number}");
        stack.write("main.tf", objects(&names));
        relay.lose_answer_to(request);
        stack.apply().says("1 added").never_says("Warning");
        assert!(relay.has_lost_it() && !stack.path("errored.tfstate").exists(), "{request}");
    }
    stack.tofu("plan -detailed-exitcode").succeeds();
}

#[test]
fn a_write_that_is_sent_to_a_login_page_does_not_count_as_saved() {
    let remote = Remote::http();
    let stack = remote.initialized(&objects("a"));
    remote.server.request("GET", "/logout");
    stack.firma("apply -auto-approve").fails().says("303").says("Nothing was changed");
}

#[test]
fn a_forced_push_keeps_the_state_that_it_could_not_read() {
    let remote = Remote::http();
    let stack = remote.initialized("");
    remote.overwrite("{\"version\":99}");
    stack.typing("state push -force -", "{\"version\":4}").succeeds();
    assert_eq!(stack.read("terraform.tfstate.damaged"), "{\"version\":99}");
}

#[test]
fn a_new_pg_state_holds_up_no_other_table() {
    let mut remote = Remote::pg();
    let first = remote.initialized(&objects("a"));
    let waiting = Waiting::at_prompt(first.start("apply"));
    remote.arguments += "\nschema_name = \"other\"";
    let other = remote.initialized(&objects("b"));
    other.apply();
    other.firma("plan -detailed-exitcode").succeeds();
    waiting.approve().succeeds();
}

#[test]
fn a_migration_and_a_deletion_heed_what_a_killed_apply_left() {
    let stack = Stack::initialized(&objects("a"));
    stack.firma("workspace new w").succeeds();
    stack.firma("workspace select default").succeeds();
    let journal = [
        "ca0322d3 firma-journal 1",
        "a597aea2 base none ",
        r#"8d7c5e9c entry {"intent":{"address":"terraform_data.a","create":{}}}"#,
    ];
    stack.write("terraform.tfstate.d/w/.terraform.tfstate.journal", journal.join("\n"));
    stack.firma("workspace delete w").fails().says("terraform_data.a, whose create was cut off");
    stack.write("backend.tf", "terraform {\nbackend \"local\" { workspace_dir = \"new\" }\n}");
    stack.firma("init -force-copy").succeeds().says("may exist: terraform_data.a");
    assert!(stack.read("new/w/terraform.tfstate").contains("unfinished_creates"));
}
