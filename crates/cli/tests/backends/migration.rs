//! `init -migrate-state` with a remote backend.

use std::path::PathBuf;

use super::history::{SECRET_CONFIG, find_files_with_secret};
use super::objects;
use super::remote::Remote;
use crate::harness::{Run, Stack};

fn initialize_account(remote: &Remote, account: &str, config: &str) -> Stack {
    let stack = remote.folder(config);
    stack.firma(&format!("init -backend-config=username={account}")).succeeds();
    stack
}

fn migrate_to_account(stack: &Stack, account: &str) -> Run {
    stack.firma(&format!("init -force-copy -backend-config=username={account}"))
}

#[test]
fn a_state_is_copied_to_another_account_at_the_same_address() {
    let remote = Remote::http();
    initialize_account(&remote, "occupied", &objects("other")).apply();
    let stack = initialize_account(&remote, "first", &objects("a"));
    stack.apply();
    migrate_to_account(&stack, "second").succeeds().never_says("Warning");
    stack.firma("plan -detailed-exitcode").succeeds();
    migrate_to_account(&stack, "occupied").succeeds().says("terraform_data.other");
    stack.firma("plan -detailed-exitcode").succeeds();
}

#[test]
fn a_state_that_the_new_settings_reach_is_not_copied() {
    let remote = Remote::http();
    let stack = initialize_account(&remote, "first", &objects("a"));
    stack.apply();
    remote.server.request("GET", "/reject?after=0&status=403");
    let migrate = "init -migrate-state -backend-config=username=first -backend-config=password=new";
    stack.firma(migrate).succeeds().never_says("Warning");
    stack.edit("backend.tf", "127.0.0.1", "localhost");
    stack.firma(migrate).succeeds().never_says("Warning");
}

#[test]
fn revoked_credentials_are_skipped_only_if_the_new_ones_reach_a_state() {
    let remote = Remote::http();
    let stack = initialize_account(&remote, "first", &objects("a"));
    stack.apply();
    stack.edit(".terraform/terraform.tfstate", "\"first\"", "\"revoked\"");
    migrate_to_account(&stack, "empty").fails().says("401").says("reach no state");
    migrate_to_account(&stack, "first").succeeds().says("No state was copied");
    stack.firma("plan -detailed-exitcode").succeeds();
}

#[test]
fn a_migration_to_a_remote_backend_leaves_no_local_copy() {
    let remote = Remote::http();
    let stack = Stack::initialized(SECRET_CONFIG);
    stack.apply();
    stack.firma("state mv terraform_data.a terraform_data.b").succeeds();
    stack.apply();
    stack.write("terraform.tfstate.by-hand.backup", "");
    stack.write("backend.tf", remote.block());
    let files = find_files_with_secret(&stack);

    // With status 200 the server discards the upload.
    for (status, expected) in [(200, "does not return it"), (403, "403 Forbidden")] {
        remote.server.request("GET", &format!("/reject?after=0&status={status}"));
        stack.firma("init -force-copy").fails().says(expected);
        assert!(files.iter().all(|file| file.exists()));
    }
    assert!(!stack.path("errored.tfstate").exists());
    remote.server.request("GET", "/up");
    stack.typing("init", "yes\n").succeeds().says("backups are then deleted");
    assert_eq!(find_files_with_secret(&stack), [] as [PathBuf; 0]);
    assert!(stack.path("terraform.tfstate.by-hand.backup").exists());
    stack.firma("plan -detailed-exitcode").succeeds();
}

#[test]
fn a_migration_from_a_remote_backend_deletes_its_history() {
    let remote = Remote::http();
    let stack = remote.initialized(SECRET_CONFIG);
    stack.write("firma.hcl", "remote_state_history = true");
    stack.apply();
    assert!(stack.path(".terraform/firma-history").exists());
    stack.write("backend.tf", "");
    stack.firma("init -force-copy").succeeds();
    assert!(!stack.path(".terraform/firma-history").exists());
}

#[test]
fn a_migration_names_the_file_of_a_local_backend_block_that_remains() {
    let remote = Remote::http();
    let stack = Stack::new(SECRET_CONFIG);
    stack
        .write("backend.tf", "terraform {\n  backend \"local\" { path = \"shared.tfstate\" }\n}\n");
    stack.firma("init").succeeds();
    stack.apply();
    stack.write("backend.tf", remote.block());
    stack
        .firma("init -force-copy")
        .succeeds()
        .says("shared.tfstate and its backup are no longer used");
}
