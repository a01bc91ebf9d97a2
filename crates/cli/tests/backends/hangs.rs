//! A store that accepts a request and never responds.

use std::io::{BufRead, BufReader, Read};
use std::process::Child;

use super::objects;
use super::relay::Relay;
use super::remote::{LOCK_FILE, Remote};
use crate::harness::{Run, Stack, wait_until};

/// `first` finishes once the file `go` exists.
const CONFIG: &str = r#"
    resource "terraform_data" "first" {
      provisioner "local-exec" { command = "touch begun; until [ -e go ]; do sleep 0.05; done" }
    }
    resource "terraform_data" "second" {
      depends_on = [terraform_data.first]
      provisioner "local-exec" { command = "touch too-far" }
    }"#;

const UPLOAD: &str = "terraform_version";
const WARNING: &str = "The state store is not responding";

fn send_signal(stack: &Stack, child: &Child) {
    stack.run("kill", &format!("-TERM {}", child.id())).succeeds();
}

fn read_until(stream: impl Read, text: &str) {
    let mut lines = BufReader::with_capacity(1, stream).lines();
    assert!(lines.any(|line| line.unwrap().contains(text)), "no {text:?} in the output");
}

/// Returns an apply in which the upload of the first result hangs.
fn start_hung_apply(stack: &Stack, relay: &Relay) -> Child {
    let apply = stack.start("apply -auto-approve");
    wait_until("the provisioner runs", || stack.path("begun").exists());
    relay.hang_at(UPLOAD);
    stack.write("go", "");
    wait_until("the upload hangs", || relay.has_hung());
    apply
}

fn push_and_expect_first_object(stack: &Stack, relay: &Relay) {
    assert!(!stack.path("too-far").exists());
    relay.stop_hanging();
    stack.firma("state push -lock-timeout=30s errored.tfstate").succeeds();
    stack.firma("plan").succeeds().says("1 to add, 0 to change, 0 to destroy");
}

fn one_signal_ends_a_hung_upload(mut remote: Remote) {
    let relay = remote.relay();
    let stack = remote.initialized(CONFIG);
    let mut apply = start_hung_apply(&stack, &relay);
    read_until(apply.stdout.as_mut().unwrap(), WARNING);
    assert!(stack.read("errored.tfstate").contains("\"first\""));
    send_signal(&stack, &apply);
    Run::of(apply).fails().says("state push").never_says("could not be released");
    relay.stop_hanging();
    stack.firma("plan -lock-timeout=30s").succeeds().never_says("Took over");
    push_and_expect_first_object(&stack, &relay);
}

#[test]
fn one_signal_ends_a_hung_upload_on_http() {
    one_signal_ends_a_hung_upload(Remote::http());
}

#[test]
fn one_signal_ends_a_hung_upload_on_s3() {
    one_signal_ends_a_hung_upload(Remote::s3(&[LOCK_FILE]));
}

#[test]
fn one_signal_ends_a_hung_upload_on_pg() {
    one_signal_ends_a_hung_upload(Remote::pg());
}

#[test]
fn a_second_signal_loses_no_finished_object() {
    let mut remote = Remote::http();
    let relay = remote.relay();
    let stack = remote.initialized(CONFIG);
    let mut apply = start_hung_apply(&stack, &relay);
    send_signal(&stack, &apply);
    read_until(apply.stdout.as_mut().unwrap(), "Interrupt received");
    // Signals within 0.1 seconds count as one.
    std::thread::sleep(std::time::Duration::from_millis(300));
    send_signal(&stack, &apply);
    Run::of(apply).fails().says("firma state push");
    push_and_expect_first_object(&stack, &relay);
}

#[test]
fn an_apply_continues_when_a_hung_upload_gets_its_response() {
    let mut remote = Remote::http();
    let relay = remote.relay();
    let stack = remote.initialized(CONFIG);
    let mut apply = start_hung_apply(&stack, &relay);
    read_until(apply.stdout.as_mut().unwrap(), WARNING);
    relay.deliver_hung_requests();
    Run::of(apply).succeeds().says("2 added");
    assert!(!stack.path("errored.tfstate").exists());
}

#[test]
fn one_signal_ends_a_hung_lock_read_or_verification() {
    let interrupt_at = |request: &str, expected: &str| {
        let mut remote = Remote::http();
        let relay = remote.relay();
        let stack = remote.initialized(CONFIG);
        relay.hang_at(request);
        let mut apply = stack.start("apply -auto-approve");
        read_until(apply.stdout.as_mut().unwrap(), WARNING);
        send_signal(&stack, &apply);
        Run::of(apply).fails().says("the run was interrupted").says(expected);
        assert!(!stack.path("errored.tfstate").exists() && !stack.path("begun").exists());
    };
    std::thread::scope(|threads| {
        threads.spawn(|| interrupt_at("OperationTypeApply", "may have taken the lock"));
        threads.spawn(|| interrupt_at("GET /state", "The state cannot be read"));
        threads.spawn(|| interrupt_at(UPLOAD, "Nothing was changed"));
    });
}

#[test]
fn one_signal_ends_a_hung_unlock() {
    let mut remote = Remote::http();
    let relay = remote.relay();
    let stack = remote.initialized(&objects("a"));
    relay.hang_at("UNLOCK /state");
    let apply = stack.start("apply -auto-approve");
    wait_until("the unlock hangs", || relay.has_hung());
    send_signal(&stack, &apply);
    Run::of(apply).says("could not be released");
    assert_eq!(stack.addresses(), ["terraform_data.a"]);
}
