//! The cache: it never changes a result, and no data directory depends on it.

use crate::harness::{FIRMA, Stack, platform, testbed};

/// A stack whose mirror has the `null` provider as an archive, and whose cache is `cache`.
fn create_stack_with_archive() -> Stack {
    let mut stack = Stack::new(r#"resource "null_resource" "a" {}"#);
    let source = "mirror/registry.opentofu.org/hashicorp/null";
    stack.write(&format!("{source}/.keep"), "");
    let files = testbed().join(format!("{source}/3.3.0/{}", platform()));
    let archive = format!("{source}/terraform-provider-null_3.3.0_{}.zip", platform());
    let script = format!("python3 -m zipfile -c {archive} \"$0\"/*");
    stack.run("sh", &format!("-c '{script}' '{}'", files.display())).succeeds();
    stack.write("cli.tfrc", "provider_installation {\nfilesystem_mirror { path = \"mirror\" }\n}");
    stack.set_env("TF_CLI_CONFIG_FILE", "cli.tfrc");
    stack.set_env("XDG_CACHE_HOME", stack.path("cache").to_str().unwrap());
    stack
}

#[test]
fn a_schema_follows_the_environment() {
    let mut stack = Stack::initialized(
        r#"
        provider "keycloak" {
          client_id     = "app"
          client_secret = "made-up"
          initial_login = false
        }
        resource "keycloak_realm" "shop" { realm = "shop" }"#,
    );
    stack.set_env("XDG_CACHE_HOME", stack.path("cache").to_str().unwrap());
    for _ in 0..2 {
        stack.set_env("KEYCLOAK_URL", "");
        stack.firma("plan").fails().says("Missing required argument");
        stack.set_env("KEYCLOAK_URL", "http://127.0.0.1:9");
        stack.firma("plan").succeeds().says("1 to add");
    }
    assert_eq!(stack.path("cache/firma/schemas-v2").read_dir().unwrap().count(), 2);
    stack.run("grep", "-rF 127.0.0.1:9 cache").exits(1);
}

#[test]
fn a_saved_plan_applies_from_an_archive_of_its_directory() {
    let stack = create_stack_with_archive();
    stack.firma("init").succeeds();
    stack.firma("plan -out=saved").succeeds();
    stack.run("tar", "-cf artifact.tar .terraform .terraform.lock.hcl main.tf saved").succeeds();

    let other_machine = Stack::new("");
    other_machine.run("tar", &format!("-xf '{}'", stack.path("artifact.tar").display())).succeeds();
    drop(stack);
    other_machine.firma("apply saved").succeeds().says("1 added");
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_read_only_or_noexec_mount_does_not_stop_init_and_apply() {
    let stack = create_stack_with_archive();
    for (option, directory) in
        [("size=1m", "cache"), ("ro", "cache"), ("noexec", "cache"), ("noexec", ".terraform")]
    {
        let script = format!(
            "rm -rf cache .terraform* terraform.tfstate; mkdir {directory}
            mount -t tmpfs -o {option} tmpfs {directory}; $0 init; $0 apply -auto-approve"
        );
        let arguments = format!("--map-root-user --mount sh -ec '{script}' '{FIRMA}'");
        stack.run("unshare", &arguments).succeeds().says("1 added");
    }
}

#[test]
fn prune_deletes_only_what_no_data_directory_links_to() {
    let stack = create_stack_with_archive();
    stack.firma("cache show").succeeds().says("contains 0 B");
    stack.firma("init").succeeds();
    stack.firma("plan").succeeds();
    let provider = "registry.opentofu.org/hashicorp/null/3.3.0";
    stack.firma("cache show").succeeds().says(provider).says("(in use)").says("provider schemas");
    stack.firma("cache prune").succeeds().says("provider schemas").never_says(provider);
    stack.firma("cache show").succeeds().says(provider).never_says("provider schemas");

    std::fs::remove_dir_all(stack.path(".terraform")).unwrap();
    stack.firma("cache prune -dry-run").succeeds().says(provider);
    stack.firma("cache prune").succeeds().says(provider);
    stack.firma("cache show").succeeds().says("contains 0 B");
    stack.firma("init").succeeds().never_says("from the shared cache");
}
