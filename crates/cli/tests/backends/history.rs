//! Copies of the state on this machine, and what going back to one drops.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::objects;
use super::remote::{LOCK_FILE, Remote};
use crate::harness::{Stack, wait_until};

/// The secret is in the state, and not in the configuration.
pub const SECRET_CONFIG: &str =
    "resource \"terraform_data\" \"a\" { input = sensitive(upper(\"secret-value\")) }\n";
const SECRET: &str = "SECRET-VALUE";
const REMOTE_HISTORY: &str = ".terraform/firma-history";

fn read_files(stack: &Stack) -> BTreeMap<PathBuf, Vec<u8>> {
    let entries = walkdir::WalkDir::new(stack.path(".")).into_iter().map(Result::unwrap);
    let files = entries.filter(|entry| entry.file_type().is_file());
    files.map(|file| (file.path().to_owned(), std::fs::read(file.path()).unwrap())).collect()
}

pub fn find_files_with_secret(stack: &Stack) -> Vec<PathBuf> {
    let mut files = read_files(stack);
    files.retain(|_, bytes| String::from_utf8_lossy(bytes).contains(SECRET));
    files.into_keys().collect()
}

#[test]
fn commands_on_a_remote_state_change_no_local_file() {
    let remote = Remote::http();
    let stack = remote.initialized(SECRET_CONFIG);
    let files = read_files(&stack);
    for command in [
        "apply -auto-approve",
        "taint terraform_data.a",
        "apply -auto-approve",
        "state mv terraform_data.a terraform_data.b",
        "state rm terraform_data.b",
        "import terraform_data.a id",
        "init",
        "destroy -auto-approve",
    ] {
        stack.firma(command).succeeds();
        assert!(read_files(&stack) == files, "{command}");
    }
    stack.firma("state history").succeeds().says("remote_state_history = true");
}

#[test]
fn snapshots_of_a_remote_state_stay_readable_once_the_history_is_off() {
    let remote = Remote::http();
    let stack = remote.initialized(SECRET_CONFIG);
    stack.write("firma.hcl", "remote_state_history = true");
    stack.apply();
    let serial = stack.firma("state pull").succeeds().never_says("rm -r").json()["serial"].clone();
    stack.firma("state rm terraform_data.a").succeeds().never_says("rm -r");

    stack.write("firma.hcl", "");
    let (files, hint) = (read_files(&stack), format!("rm -r {REMOTE_HISTORY}"));
    stack.firma("state history").succeeds().says("SERIAL").says(&hint);
    stack
        .firma(&format!("state restore -auto-approve {serial}"))
        .succeeds()
        .says(&hint)
        .says("cannot be undone");
    stack.firma("plan -detailed-exitcode").succeeds().says(&hint);
    assert!(read_files(&stack) == files);
    std::fs::remove_dir_all(stack.path(REMOTE_HISTORY)).unwrap();
    stack.firma("plan").succeeds().never_says("rm -r");
}

#[test]
fn deleting_a_workspace_deletes_its_history() {
    let remote = Remote::s3(&[LOCK_FILE]);
    for stack in [remote.initialized(SECRET_CONFIG), Stack::initialized(SECRET_CONFIG)] {
        stack.write("firma.hcl", "remote_state_history = true");
        stack.firma("workspace new w").succeeds();
        stack.apply();
        assert!(!find_files_with_secret(&stack).is_empty());
        stack.firma("workspace select default").succeeds();
        stack.firma("workspace delete -force w").succeeds();
        assert_eq!(find_files_with_secret(&stack), [] as [PathBuf; 0]);
    }
}

#[test]
fn git_stages_no_snapshot_and_no_journal() {
    let stack = Stack::initialized(SECRET_CONFIG);
    stack.write(".gitignore", ".terraform/\nterraform.tfstate*\n");
    stack.run("git", "init --quiet").succeeds();
    let expect_no_staged_secret = || {
        stack.run("git", "add --all").succeeds();
        stack.run("git", &format!("grep --cached {SECRET}")).exits(1);
    };
    stack.apply();
    expect_no_staged_secret();

    // An earlier release wrote no such file.
    std::fs::remove_file(stack.path(".terraform.tfstate.history/.gitignore")).unwrap();
    stack.firma("plan").succeeds();
    expect_no_staged_secret();

    stack.write(
        "slow.tf",
        r#"resource "terraform_data" "slow" {
          input = terraform_data.a.input
          provisioner "local-exec" { command = "touch begun; sleep 10" }
        }"#,
    );
    let mut apply = stack.start("apply -auto-approve");
    wait_until("the provisioner runs", || stack.path("begun").exists());
    apply.kill().and_then(|()| apply.wait()).unwrap();
    assert!(stack.read("terraform.tfstate.journal").contains(SECRET));
    expect_no_staged_secret();
}

#[test]
fn restore_and_push_name_the_object_that_replaced_an_older_one() {
    let stack = Stack::initialized(&objects("a b"));
    stack.apply();
    stack.write("old.tfstate", stack.read("terraform.tfstate"));
    stack.firma("apply -auto-approve -replace=terraform_data.a").succeeds();
    let state = stack.firma("state pull").json();
    let id = state["resources"][0]["instances"][0]["attributes"]["id"].as_str().unwrap();
    let dropped = format!("terraform_data.a [id={id}]");
    for command in ["state restore -auto-approve 1", "state push -force old.tfstate"] {
        stack.firma(command).succeeds().says(&dropped).never_says("terraform_data.b");
        stack.firma("state restore -auto-approve 2").succeeds();
    }
}
