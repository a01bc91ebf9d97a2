//! Signals: the first one stops an apply in good order, and no provider outlives firma.

use std::process::Child;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::harness::{FIRMA, Run, Stack, Terminal, wait_until};

fn send(child: &Child, signal: Signal) {
    kill_process(Pid::from_child(child), signal).unwrap();
}

#[test]
fn an_interrupt_saves_what_was_done_and_starts_nothing_new() {
    for signal in [Signal::INT, Signal::TERM, Signal::HUP] {
        let stack = Stack::new(
            r#"
            resource "terraform_data" "done" {}
            resource "terraform_data" "slow" {
              input = terraform_data.done.id
              provisioner "local-exec" { command = "touch started; exec sleep 300" }
            }
            resource "terraform_data" "never" { input = terraform_data.slow.id }"#,
        );
        let apply = stack.start("apply -auto-approve");
        wait_until("the provisioner runs", || stack.path("started").exists());
        send(&apply, signal);
        Run::of(apply).fails().says("Interrupt");
        assert_eq!(stack.addresses(), ["terraform_data.done", "terraform_data.slow"]);
        stack.firma("plan").succeeds().says("tainted");
    }
}

#[test]
fn an_interrupt_at_the_prompt_changes_nothing() {
    let stack = Stack::new(r#"resource "terraform_data" "a" {}"#);
    let mut apply = stack.start("apply");
    let _open_input = apply.stdin.take();
    wait_until("the state is locked", || stack.path(".terraform.tfstate.lock.info").exists());
    send(&apply, Signal::INT);
    Run::of(apply).fails();
    stack.firma("plan").succeeds().says("Plan: 1 to add");
}

/// Its script logs each signal to `signals`, and its handler ends once `proceed` exists. The outer
/// shell dies of the first signal, and the script does not keep firma's pipe open.
fn create_stack_with_handler() -> Stack {
    let stack = Stack::new(
        r#"resource "terraform_data" "image" {
          provisioner "local-exec" { command = "sh build.sh >/dev/null 2>&1 && echo built" }
        }"#,
    );
    stack.write(
        "build.sh",
        r#"clean_up() {
            echo $1 >> signals
            until [ -e proceed ]; do sleep 0.05; done
            sleep 0.3 && rm builder
            exit 1
        }
        for signal in INT TERM HUP; do trap "clean_up $signal" $signal; done
        echo $$ > new; mv new builder
        while :; do sleep 0.05; done"#,
    );
    stack
}

fn wait_for_file(stack: &Stack, name: &str) {
    wait_until(&format!("{name} exists"), || stack.path(name).exists());
}

#[cfg(target_os = "linux")]
#[test]
fn a_local_command_gets_one_signal_and_finishes_its_handler() {
    for (signal, is_for_group, expected) in [
        (Signal::INT, false, "INT\n"),
        (Signal::INT, true, "INT\n"),
        (Signal::TERM, false, "TERM\n"),
        (Signal::TERM, true, "TERM\n"),
        (Signal::HUP, false, "TERM\n"),
    ] {
        let stack = create_stack_with_handler();
        stack.write("proceed", "");
        let apply = stack.spawn("setsid", &format!("'{FIRMA}' apply -auto-approve"));
        wait_for_file(&stack, "builder");
        match is_for_group {
            true => kill_process_group(Pid::from_child(&apply), signal).unwrap(),
            false => send(&apply, signal),
        }
        Run::of(apply).fails().says("The command was interrupted");
        assert_eq!(stack.read("signals"), expected);
        assert!(!stack.path("builder").exists(), "{signal:?}, for the group: {is_for_group}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_signal_is_forwarded_when_the_group_leader_is_outside_the_pid_namespace() {
    let stack = create_stack_with_handler();
    stack.write("proceed", "");
    let script =
        "$0 apply -auto-approve & until [ -e builder ]; do sleep 0.05; done; kill $!; wait $!";
    let arguments = format!("--map-root-user --pid --fork --mount-proc sh -c '{script}' '{FIRMA}'");
    stack.run("unshare", &arguments).fails().says("The command was interrupted");
    assert_eq!(stack.read("signals"), "TERM\n");
    assert!(!stack.path("builder").exists());
}

#[cfg(target_os = "linux")]
#[test]
fn a_local_command_ends_when_firma_ends_at_once() {
    for second_signal in [Signal::TERM, Signal::KILL] {
        let stack = create_stack_with_handler();
        let mut apply = stack.start("apply -auto-approve");
        wait_for_file(&stack, "builder");
        send(&apply, Signal::TERM);
        wait_for_file(&stack, "signals");
        send(&apply, second_signal);
        apply.wait().unwrap();
        wait_until("the script has ended", || !is_running(&stack.read("builder")));
    }
}

#[test]
fn a_closed_terminal_stops_the_run_and_further_hangups_do_not_abort_it() {
    let stack = create_stack_with_handler();
    stack.edit("main.tf", "sh build.sh", "echo $PPID > firma.pid; sh build.sh");
    let terminal = Terminal::start(&stack, 80, "", "apply -auto-approve -timings");
    wait_for_file(&stack, "builder");
    drop(terminal);
    wait_for_file(&stack, "signals");
    let firma = Pid::from_raw(stack.read("firma.pid").trim().parse().unwrap()).unwrap();
    kill_process(firma, Signal::HUP).unwrap();
    stack.write("proceed", "");

    wait_until("the lock is released", || !stack.path(".terraform.tfstate.lock.info").exists());
    assert!(!stack.path("builder").exists());
    assert!(stack.read("terraform.tfstate").contains("tainted"));
}

#[test]
fn a_hangup_is_ignored_under_nohup() {
    let stack = Stack::new(
        r#"resource "terraform_data" "a" {
          provisioner "local-exec" { command = "kill -HUP $PPID; sleep 0.3" }
        }"#,
    );
    stack.run("nohup", &format!("'{FIRMA}' apply -auto-approve")).succeeds().says("1 added");
}

#[cfg(target_os = "linux")]
#[test]
fn a_provider_ends_when_firma_is_killed() {
    let stack = Stack::initialized(
        r#"data "external" "wait" {
          program = ["sh", "-c", "echo $PPID > new; mv new pid; while [ -e pid ]; do sleep 0.1; done"]
        }"#,
    );
    let mut plan = stack.start("plan");
    wait_until("the provider is at work", || stack.path("pid").exists());
    let provider = stack.read("pid");
    assert!(is_running(&provider));
    send(&plan, Signal::KILL);
    plan.wait().unwrap();
    wait_until("the provider has ended", || !is_running(&provider));
}

#[cfg(target_os = "linux")]
#[test]
fn an_interrupt_stops_a_provider_in_mid_create_and_all_that_a_provisioner_started() {
    for signal in [Signal::INT, Signal::TERM] {
        let stack = Stack::initialized(
            r#"
            data "external" "provider" { program = ["sh", "-c", "echo $PPID > provider; echo {}"] }
            resource "time_sleep" "done" { create_duration = "1ms" }
            resource "time_sleep" "slow" {
              create_duration = "1h"
              depends_on      = [time_sleep.done]
            }
            resource "terraform_data" "script" {
              provisioner "local-exec" { command = "sleep 3600 & echo $! > new; mv new child; wait" }
            }"#,
        );
        let apply = stack.start("apply -auto-approve");
        let journal = || std::fs::read_to_string(stack.path("terraform.tfstate.journal"));
        wait_until("both are under way", || {
            stack.path("child").exists() && journal().is_ok_and(|it| it.contains("time_sleep.slow"))
        });
        // The intent is written just before the call, which should be running by the signal.
        std::thread::sleep(std::time::Duration::from_millis(500));
        send(&apply, signal);
        Run::of(apply).fails().says("Interrupt");
        assert!(!is_running(&stack.read("provider")));
        wait_until("the provisioner's child has ended", || !is_running(&stack.read("child")));
        let saved = ["data.external.provider", "terraform_data.script", "time_sleep.done"];
        assert_eq!(stack.addresses(), saved);
        stack.firma("plan").succeeds().says("tainted").never_says("cut off");
    }
}

#[cfg(target_os = "linux")]
fn is_running(process: &str) -> bool {
    let status = std::fs::read_to_string(format!("/proc/{}/status", process.trim()));
    status.is_ok_and(|text| !text.contains("(zombie)"))
}

#[test]
fn two_signals_in_quick_succession_are_one_interrupt() {
    let stack = Stack::new(
        r#"resource "terraform_data" "image" {
          provisioner "local-exec" {
            command = "trap 'sleep 0.5; touch cleaned; exit 1' INT TERM; kill -TERM $PPID; kill -INT $PPID; while :; do sleep 0.05; done"
          }
        }"#,
    );
    stack.firma("apply -auto-approve").fails().says("Interrupt received");
    assert!(stack.path("cleaned").exists());
}
