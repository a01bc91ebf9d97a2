//! A store that can be read, and rejects writes before or during an apply.

use std::collections::BTreeSet;

use serde_json::Value;

use super::objects;
use super::remote::Remote;
use crate::harness::{Run, Stack, wait_until};

const OBJECT_COUNT: usize = 6;

impl Remote {
    /// The store accepts `accepted_count` more uploads, and responds to the rest with `status`.
    fn reject_uploads(&self, accepted_count: usize, status: u16) {
        self.server.request("GET", &format!("/reject?after={accepted_count}&status={status}"));
    }

    fn accept_uploads(&self) {
        self.server.request("GET", "/up");
    }
}

/// Files named `live/INDEX-RELEASE`, so that a new `release` replaces each. They read each other,
/// and one in three is created first.
fn generate_config(seed: u64) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut config = "variable \"release\" {}\n".to_owned();
    for index in 0..OBJECT_COUNT {
        let dependencies = (0..index).filter(|_| random.u8(..3) == 0);
        let content: String =
            dependencies.map(|other| format!("${{local_file.f{other}.id}}")).collect();
        let lifecycle =
            if index % 3 == seed as usize % 3 { "create_before_destroy = true" } else { "" };
        config += &format!(
            "resource \"local_file\" \"f{index}\" {{\nfilename = \"live/{index}-${{var.release}}\"\n\
             content = \"${{var.release}}{content}\"\nlifecycle {{\n{lifecycle}\n}}\n}}\n"
        );
    }
    config
}

fn apply_release(stack: &Stack, release: usize) -> Run {
    stack.firma(&format!("apply -auto-approve -var release={release}"))
}

fn list_live_files(stack: &Stack) -> BTreeSet<String> {
    let entries = std::fs::read_dir(stack.path("live")).unwrap();
    entries.map(|entry| format!("live/{}", entry.unwrap().file_name().display())).collect()
}

/// Deposed objects count too.
fn list_tracked_files(state: &str) -> BTreeSet<String> {
    let state: Value = serde_json::from_str(state).unwrap();
    let resources = state["resources"].as_array().unwrap().iter();
    let objects = resources.flat_map(|resource| resource["instances"].as_array().unwrap());
    objects.map(|object| object["attributes"]["filename"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn every_object_exists_and_is_tracked_whichever_upload_fails_first() {
    let seed_count = std::env::var("FIRMA_OUTAGE_SEEDS").map_or(2, |text| text.parse().unwrap());
    for seed in 0..seed_count {
        let remote = Remote::http();
        let stack = remote.initialized(&generate_config(seed));
        apply_release(&stack, 0).succeeds();
        for accepted_count in 0.. {
            let release = accepted_count + 1;
            remote.reject_uploads(accepted_count, 403);
            let apply = apply_release(&stack, release);
            remote.accept_uploads();
            let context = format!("seed {seed}, {accepted_count} uploads accepted: {apply:#?}");
            let has_rescue_file = stack.path("errored.tfstate").exists();
            let state = match has_rescue_file {
                true => stack.read("errored.tfstate"),
                false => remote.server.request("GET", "/state"),
            };
            let live_files = list_live_files(&stack);
            assert_eq!(list_tracked_files(&state), live_files, "{context}");
            for prefix in (0..OBJECT_COUNT).map(|index| format!("live/{index}-")) {
                assert!(live_files.iter().any(|file| file.starts_with(&prefix)), "{context}");
            }
            if apply.status == Some(0) {
                assert!(accepted_count > 3 && !has_rescue_file, "{context}");
                break;
            }
            apply.fails().says("403 Forbidden");
            assert_eq!(has_rescue_file, accepted_count > 0, "{context}");
            if has_rescue_file {
                assert!(!state.contains("unfinished_creates"), "{context}");
                stack.firma("state push errored.tfstate").succeeds();
                std::fs::remove_file(stack.path("errored.tfstate")).unwrap();
            }
            apply_release(&stack, release).succeeds();
            assert_eq!(list_live_files(&stack).len(), OBJECT_COUNT, "{context}");
        }
    }
}

#[test]
fn a_store_that_rejects_writes_stops_the_apply_and_keeps_its_plan_valid() {
    let remote = Remote::http();
    let stack = remote.initialized(&generate_config(0));
    apply_release(&stack, 0).succeeds();
    stack.firma("plan -out=saved -var release=1").succeeds();
    let live_files = list_live_files(&stack);
    for status in [403, 503] {
        remote.reject_uploads(0, status);
        stack.firma("apply saved").fails().says(&status.to_string()).says("Nothing was changed");
        assert!(list_live_files(&stack) == live_files && !stack.path("errored.tfstate").exists());
    }
    apply_release(&stack, 0).succeeds().says("0 added, 0 changed, 0 destroyed");
    remote.accept_uploads();
    stack.firma("apply saved").succeeds().never_says("Recovered");
}

#[test]
fn the_rescue_file_needs_force_after_another_apply() {
    let remote = Remote::http();
    let stack = remote.initialized(&objects("a"));
    remote.reject_uploads(1, 403);
    stack.firma("apply -auto-approve").fails().says("firma state push ./errored.tfstate");
    remote.accept_uploads();
    remote.initialized(&objects("other")).apply();
    stack.firma("state push errored.tfstate").fails().says("Another command has written");
    assert_eq!(stack.addresses(), ["terraform_data.other"]);
    stack.firma("state push -force errored.tfstate").succeeds();
    assert_eq!(stack.addresses(), ["terraform_data.a"]);
    stack.firma("state pull").succeeds().never_says("replaces_revisions");
}

#[test]
fn no_destroy_starts_while_the_client_retries_an_upload() {
    let mut remote = Remote::http();
    remote.arguments =
        remote.arguments.replace("retry_max = 0", "retry_max = 60\nretry_wait_max = 1");
    let stack = remote.initialized(
        r#"resource "terraform_data" "server" {
          count = 4
          provisioner "local-exec" {
            when    = destroy
            command = "echo >>destroys; until [ -e go ] || mkdir first; do sleep 0.05; done"
          }
        }"#,
    );
    stack.apply();
    remote.reject_uploads(1, 503);
    let destroy = stack.start("destroy -auto-approve -parallelism=1");
    wait_until("an upload is rejected", || stack.path("errored.tfstate").exists());
    stack.write("go", "");
    // The second destroy may have started before the rejection. A third would start at once.
    std::thread::sleep(std::time::Duration::from_millis(500));
    assert!(stack.read("destroys").lines().count() <= 2);
    remote.accept_uploads();
    Run::of(destroy).succeeds().says("4 destroyed");
    assert!(!stack.path("errored.tfstate").exists());
}

#[test]
fn a_retry_does_not_duplicate_the_objects_in_an_unpushed_rescue_file() {
    let remote = Remote::http();
    let config = r#"
        variable "release" {}
        resource "terraform_data" "outage" {
          triggers_replace = var.release
          provisioner "local-exec" { command = "touch begun; while [ -e hold ]; do sleep 0.05; done" }
        }
        resource "local_file" "server" {
          filename = "live/${terraform_data.outage.id}"
          content  = var.release
        }"#;
    let stack = remote.initialized(config);
    apply_release(&stack, 0).succeeds();
    std::fs::remove_file(stack.path("begun")).unwrap();
    stack.write("hold", "");
    let apply = stack.start("apply -auto-approve -var release=1");
    wait_until("the old server is destroyed", || stack.path("begun").exists());
    remote.reject_uploads(0, 403);
    std::fs::remove_file(stack.path("hold")).unwrap();
    Run::of(apply).fails().says("firma state push");
    remote.accept_uploads();

    apply_release(&stack, 1).fails().says("has not been pushed").says("-allow=recreate");
    assert_eq!(list_live_files(&stack).len(), 1);
    stack.firma("state push errored.tfstate").succeeds();
    apply_release(&stack, 1).succeeds().never_says("has not been pushed").says("0 added");
}
