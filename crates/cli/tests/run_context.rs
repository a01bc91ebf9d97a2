//! How the context of a run is collected: variable files, git checkouts and module releases.

use crate::harness::{Registry, Run, Stack};

const APPLY: &str = "apply -auto-approve";
const REFUSAL: &str = "needs consent (context)";
const REPLACED: &str = "1 added, 0 changed, 1 destroyed";
const CONFIG: &str = r#"
variable "environment" { default = "dev" }
resource "random_id" "a" {
  byte_length = 8
  keepers     = { environment = var.environment, text = "first" }
}
"#;

/// The text after `purpose` and its colon, on the same line of the output.
#[track_caller]
fn find_remediation(run: &Run, purpose: &str) -> String {
    let line = run.stderr.lines().find(|line| line.contains(purpose));
    line.unwrap_or_else(|| panic!("{run:?}")).rsplit_once(": ").unwrap().1.into()
}

#[track_caller]
fn run_git(stack: &Stack, arguments: &str) -> String {
    let settings = "-c user.name=test -c user.email=test@example.test -c commit.gpgsign=false";
    stack.run("git", &format!("{settings} {arguments}")).succeeds().stdout.trim().into()
}

fn commit_configuration(stack: &Stack, directory: &str) {
    run_git(stack, &format!("-C {directory} add main.tf"));
    run_git(stack, &format!("-C {directory} commit -m Edit"));
}

/// Applies two commits in `directory`, of which the second replaces the object.
fn apply_two_commits(stack: &Stack, directory: &str) {
    let (file, apply) = (format!("{directory}/main.tf"), apply_in(stack, directory));
    stack.write(&file, CONFIG);
    stack.firma(&format!("-chdir={directory} init")).succeeds();
    commit_configuration(stack, directory);
    stack.firma(&apply).succeeds();
    stack.edit(&file, "first", "second");
    commit_configuration(stack, directory);
    stack.firma(&apply).succeeds().says(REPLACED);
}

/// The arguments of an apply in `directory`. All directories of a stack share one state.
fn apply_in(stack: &Stack, directory: &str) -> String {
    format!("-chdir={directory} {APPLY} -state={}", stack.path("shared.tfstate").display())
}

#[test]
fn an_omitted_variable_file_needs_consent_while_it_exists() {
    let stack = Stack::initialized(CONFIG);
    stack.write("base.tfvars", "environment = \"base\"");
    stack.write("env/my prod.tfvars", "\u{feff}environment = \"prod\"\r\n");
    stack.write("staging.tfvars", "environment = \"staging\"");
    stack
        .firma(&format!("{APPLY} -var-file=base.tfvars -var-file='./env/my prod.tfvars'"))
        .succeeds();

    stack.firma("plan -out=saved").succeeds().says("-var-file='env/my prod.tfvars'");
    stack.firma("apply saved").fails().says(REFUSAL);
    stack.firma("refresh").succeeds();
    for flags in ["", "-var-file=base.tfvars", "-var-file=staging.tfvars"] {
        let run = stack.firma(&format!("{APPLY} {flags}")).fails().says(REFUSAL);
        let remediation = find_remediation(&run, "To use the variable files");
        stack.firma(&format!("plan -detailed-exitcode {flags} {remediation}")).succeeds();
    }
    std::fs::remove_file(stack.path("env/my prod.tfvars")).unwrap();
    stack.apply().says(REPLACED);
}

#[test]
fn a_dropped_var_or_a_file_that_is_still_read_needs_no_consent() {
    let stack = Stack::initialized(CONFIG);
    stack.firma(&format!("{APPLY} -var=environment=prod")).succeeds();
    stack.apply().says(REPLACED);
    stack.write("terraform.tfvars", "environment = \"prod\"");
    stack.firma(&format!("{APPLY} -var-file=terraform.tfvars")).succeeds();
    stack.edit("terraform.tfvars", "prod", "test");
    stack.apply().says(REPLACED);
}

#[test]
fn the_same_relative_path_in_another_checkout_needs_no_consent() {
    let stack = Stack::new("");
    for checkout in ["one", "two"] {
        let (root, file) = (format!("{checkout}/root"), format!("{checkout}/prod.tfvars"));
        stack.write(&format!("{root}/main.tf"), CONFIG);
        stack.write(&file, format!("environment = \"{checkout}\""));
        stack.firma(&format!("-chdir={root} init")).succeeds();
        let flag = format!("-var-file={}", stack.path(&file).display());
        stack.firma(&format!("{} {flag}", apply_in(&stack, &root))).succeeds().says("1 added");
    }
    let apply = apply_in(&stack, "one/root");
    stack.firma(&apply).fails().says(REFUSAL).says("-var-file=../prod.tfvars");
    stack.firma(&format!("{apply} -var-file=../prod.tfvars")).succeeds().says(REPLACED);
}

#[test]
fn a_superseded_commit_needs_consent_in_any_kind_of_checkout() {
    let stack = Stack::new("");
    run_git(&stack, "init repository");
    apply_two_commits(&stack, "repository/root");
    run_git(&stack, "-C repository tag old HEAD~1");
    run_git(&stack, "-C repository worktree add ../worktree old");
    let url = format!("file://{}", stack.path("repository").display());
    run_git(&stack, &format!("clone --depth=1 --branch=old {url} shallow"));
    for root in ["worktree/root", "shallow/root"] {
        stack.firma(&format!("-chdir={root} init")).succeeds();
        stack.firma(&apply_in(&stack, root)).fails().says(REFUSAL);
    }

    // Another root module, another kind of file and generated settings are no edit to this configuration.
    let apply = apply_in(&stack, "worktree/root");
    stack.write("worktree/other/main.tf", "");
    stack.write("worktree/root/notes.txt", "");
    stack.write("worktree/root/generated.tf", "terraform {}\n");
    let run = stack.firma(&apply).fails().says(REFUSAL);
    let command = find_remediation(&run, "To use the commit");
    run_git(&stack, &command.replace("git", "-C worktree"));
    stack.firma(&apply).succeeds().says("No changes");

    run_git(&stack, "-C worktree checkout old");
    stack.write("worktree/root/generated.tf", "locals { added = 1 }\n");
    stack.firma(&apply.replace("apply -auto-approve", "plan")).succeeds().never_says("(context)");
    stack.write("worktree/root/generated.tf", "");
    stack.edit("worktree/root/main.tf", "first", "third");
    stack.firma(&apply).succeeds().says(REPLACED);
}

#[test]
fn a_revert_commit_needs_no_consent() {
    let stack = Stack::new("");
    run_git(&stack, "init");
    apply_two_commits(&stack, ".");
    run_git(&stack, "revert --no-edit HEAD");
    stack.firma(&apply_in(&stack, ".")).succeeds().says(REPLACED);
}

#[test]
fn a_repository_inside_the_terragrunt_cache_needs_no_consent() {
    let (stack, directory) = (Stack::new(""), ".terragrunt-cache/hash/module");
    run_git(&stack, &format!("init {directory}"));
    apply_two_commits(&stack, directory);
    run_git(&stack, &format!("-C {directory} checkout HEAD~1"));
    stack.firma(&apply_in(&stack, directory)).succeeds().says(REPLACED);
}

#[test]
fn an_edit_outside_git_or_without_git_needs_no_consent() {
    let mut stack = Stack::new("");
    run_git(&stack, "init repository");
    apply_two_commits(&stack, "repository");
    stack.write("copy/main.tf", CONFIG);
    stack.firma("-chdir=copy init").succeeds();
    stack.firma(&apply_in(&stack, "copy")).succeeds().says(REPLACED);

    stack.firma(&apply_in(&stack, "repository")).succeeds().says(REPLACED);
    run_git(&stack, "-C repository checkout HEAD~1");
    stack.set_env("PATH", stack.path("no-programs").to_str().unwrap());
    stack.firma(&apply_in(&stack, "repository")).succeeds().says(REPLACED);
}

#[test]
fn a_branch_that_has_moved_needs_consent_until_the_pin_is_edited() {
    let stack = Stack::new("");
    run_git(&stack, "init --initial-branch=main module");
    stack.write("module/main.tf", CONFIG);
    commit_configuration(&stack, "module");
    let url = format!("git::file://{}", stack.path("module").display());
    stack.write("main.tf", format!("module \"m\" {{ source = \"{url}?ref=main\" }}"));
    stack.firma("init").succeeds();
    stack.apply();

    stack.edit("module/main.tf", "first", "second");
    commit_configuration(&stack, "module");
    stack.firma("get -update").succeeds();
    let run = stack.firma(APPLY).fails().says(REFUSAL);
    let query = find_remediation(&run, "To pin the earlier release");
    stack.edit("main.tf", "?ref=main", &query);
    stack.firma("init").succeeds();
    stack.apply().says("No changes");
    assert!(!stack.read("terraform.tfstate").contains("file://"));

    stack.edit("main.tf", &query, "?ref=main");
    stack.firma("init").succeeds();
    stack.apply().says(REPLACED);
}

#[test]
fn a_new_release_from_a_registry_or_an_archive_needs_consent() {
    let registry = Registry::start();
    let publish = |version: &str| {
        let module = format!("output \"version\" {{ value = \"{version}\" }}");
        registry.folder.write("files/top/main.tf", module);
        registry.shell(&format!(
            "python3 -m zipfile -c {version}.zip top; cp {version}.zip latest.zip"
        ));
        let file = format!("files/modules/acme/net/aws/{version}");
        registry.folder.write(&file, format!("/{version}.zip//top"));
    };
    let stack = registry.stack(
        r#"
module "registry" {
  source  = "acme/net/aws"
  version = "~> 1.0"
}
module "archive" { source = "https://HOST/latest.zip//top" }
resource "random_id" "a" {
  for_each    = { registry = module.registry.version, archive = module.archive.version }
  byte_length = 8
  keepers     = { version = each.value }
}"#,
    );
    let mirror = crate::harness::testbed().join("mirror");
    let init = format!("init -upgrade -plugin-dir={}", mirror.display());
    publish("1.0.0");
    stack.firma(&init).succeeds();
    stack.apply();
    publish("1.1.0");
    stack.firma(&init).succeeds();
    let run = stack.firma(APPLY).fails().says("module.archive resolved to files with the digest");
    let version = find_remediation(&run, "set the version of module.registry");
    stack.edit("main.tf", "version = \"~> 1.0\"", &version);
    stack.edit("main.tf", "latest.zip", "1.0.0.zip");
    stack.firma(&init).succeeds();
    stack.apply().says("No changes");
}
