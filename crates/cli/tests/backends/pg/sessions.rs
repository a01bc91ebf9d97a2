//! Connections that break, and sessions that end, while a command has the lock.

use std::io::Write;

use super::proxy::Proxy;
use super::{LOCK_HOLDERS, is_true, while_suspended};
use crate::backends::remote::Remote;
use crate::backends::{Waiting, lock_id, objects};
use crate::harness::{Run, Stack, wait_until};

fn start_behind_proxy() -> (Remote, Proxy) {
    let mut remote = Remote::pg();
    let address = remote.server.url().replace("http://", "");
    let proxy = Proxy::insert(&mut remote, &address);
    (remote, proxy)
}

fn terminate_sessions(remote: &Remote) {
    assert!(remote.sql(
        "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity \
         WHERE application_name LIKE 'firma%'"
    ));
}

/// The process id of the server session that has the lock.
fn get_holder_pid(stack: &Stack) -> String {
    lock_id(&stack.firma("plan").fails().says("firma OperationTypeApply"))
}

fn wait_for_new_holder(remote: &Remote, old_pid: &str) {
    let condition = format!("EXISTS ({LOCK_HOLDERS} AND pid <> {old_pid})");
    wait_until("a new session has the lock", || is_true(remote, &condition));
}

const SLOW_REPLACEMENT: &str = r#"
    variable "release" {}
    resource "terraform_data" "database" {
      triggers_replace = var.release
      provisioner "local-exec" { command = "touch started; while [ -e hold ]; do sleep 0.05; done" }
    }
    resource "terraform_data" "server" {
      count            = 5
      triggers_replace = var.release
      depends_on       = [terraform_data.database]
    }"#;

#[test]
fn an_apply_finishes_after_a_reset_that_the_server_missed() {
    let (remote, proxy) = start_behind_proxy();
    let stack = remote.initialized(SLOW_REPLACEMENT);
    // The first apply has the creation keys or the new row's key, and the second an existing row's.
    for release in [1, 2] {
        stack.write("hold", "");
        let apply = stack.start(&format!("apply -auto-approve -var release={release}"));
        wait_until("the provisioner runs", || std::fs::remove_file(stack.path("started")).is_ok());
        proxy.reset_clients();
        std::fs::remove_file(stack.path("hold")).unwrap();
        Run::of(apply).succeeds().says("6 added");
        assert!(!stack.path("errored.tfstate").exists());
        stack.firma(&format!("plan -detailed-exitcode -var release={release}")).succeeds();
    }
}

#[test]
fn a_process_that_waits_for_the_lock_does_not_get_it_during_a_reset() {
    let (remote, proxy) = start_behind_proxy();
    let stack = remote.initialized(&objects("a"));
    stack.apply();
    stack.write("main.tf", objects("a b"));
    let apply = Waiting::at_prompt(stack.start("apply"));
    // It polls far more often than any tool, and leaves a table behind if it gets the lock.
    let poller = "DO $$ BEGIN WHILE NOT EXISTS (SELECT FROM stop) LOOP \
        IF pg_try_advisory_lock((SELECT id FROM terraform_remote_state.states)) THEN \
        CREATE TABLE intruded (); RETURN; END IF; PERFORM pg_sleep(0.05); END LOOP; END $$";
    assert!(remote.sql("CREATE TABLE stop ()"));
    std::thread::scope(|threads| {
        let old_pid = get_holder_pid(&stack);
        let poller = threads.spawn(|| remote.sql(poller));
        proxy.reset_clients();
        wait_for_new_holder(&remote, &old_pid);
        assert!(remote.sql("INSERT INTO stop DEFAULT VALUES") && poller.join().unwrap());
    });
    assert!(is_true(&remote, "to_regclass('intruded') IS NULL"));
    apply.approve().succeeds();
}

#[test]
fn a_connection_that_drops_all_traffic_is_replaced() {
    let (remote, proxy) = start_behind_proxy();
    let stack = remote.initialized(&objects("a"));
    let apply = Waiting::at_prompt(stack.start("apply"));
    let old_pid = get_holder_pid(&stack);
    proxy.drop_traffic();
    wait_for_new_holder(&remote, &old_pid);
    apply.approve().succeeds().never_says("Warning");
    assert_eq!(stack.addresses(), ["terraform_data.a"]);
}

#[test]
fn a_command_that_ends_after_a_reset_leaves_no_lock() {
    let (remote, proxy) = start_behind_proxy();
    let stack = remote.initialized(&objects("a"));
    let Waiting(mut apply) = Waiting::at_prompt(stack.start("apply"));
    proxy.reset_clients();
    apply.stdin.as_mut().unwrap().write_all(b"no\n").unwrap();
    Run::of(apply).fails().says("Cancelled");
    stack.apply().says("1 added");
}

#[test]
fn an_idle_command_takes_a_lost_lock_again() {
    let remote = Remote::pg();
    let stack = remote.initialized(&objects("a"));
    let apply = Waiting::at_prompt(stack.start("apply"));
    let old_pid = get_holder_pid(&stack);
    terminate_sessions(&remote);
    wait_for_new_holder(&remote, &old_pid);
    assert_ne!(get_holder_pid(&stack), old_pid);
    apply.approve().succeeds();
    assert!(!stack.path("errored.tfstate").exists());
}

#[test]
fn a_state_written_while_the_lock_was_lost_is_not_overwritten() {
    let remote = Remote::pg();
    let stack = remote.initialized(&objects("a"));
    stack.apply();
    stack.write("main.tf", objects("a b"));
    let loser = Waiting::at_prompt(stack.start("apply"));
    while_suspended(&loser, || {
        terminate_sessions(&remote);
        remote.initialized(&objects("a c")).apply();
    });
    loser.approve().fails().says("something else changed it").says("Nothing was changed");
    assert_eq!(stack.addresses(), ["terraform_data.a", "terraform_data.c"]);
}

#[test]
fn a_copy_from_a_session_whose_lock_was_taken_is_pushed_only_by_force() {
    let remote = Remote::pg();
    let stack = remote.initialized(SLOW_REPLACEMENT);
    stack.write("hold", "");
    let loser = Waiting(stack.start("apply -auto-approve -var release=1"));
    wait_until("the provisioner runs", || stack.path("started").exists());
    let other = remote.initialized(&objects("c"));
    let holder = while_suspended(&loser, || {
        terminate_sessions(&remote);
        Waiting::at_prompt(other.start("apply -allow=all"))
    });
    std::fs::remove_file(stack.path("hold")).unwrap();
    Run::of(loser.0).fails().says("another now holds the lock").says("state push -force");
    holder.approve().succeeds();
    stack.firma("state push errored.tfstate").fails().says("-force");
    assert_eq!(stack.addresses(), ["terraform_data.c"]);
}
