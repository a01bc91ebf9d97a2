//! Bad input gets exit 1, the cause and the place, and leaves the state whole.

use crate::harness::Stack;

const GOOD: &str = "resource \"terraform_data\" \"kept\" {}\n";

/// Applies `GOOD`, adds `bad.tf`, and expects an apply that says all of `words` and writes nothing.
#[track_caller]
fn refused(bad: impl AsRef<[u8]>, flags: &str, words: &[&str]) {
    let stack = Stack::new(GOOD);
    stack.apply();
    let before = stack.read("terraform.tfstate");
    stack.write("bad.tf", bad);
    let run = stack.firma(&format!("apply -auto-approve -input=false {flags}")).fails();
    words.iter().fold(run, |run, words| run.says(words));
    assert_eq!(stack.read("terraform.tfstate"), before);
}

#[test]
fn a_syntax_error_shows_its_line() {
    refused("\nlocals {\n  a = 1 +* 2\n}\n", "", &["bad.tf", "3", "a = 1 +* 2"]);
}

#[test]
fn a_file_that_is_not_utf8_says_so() {
    refused(b"locals { a = \"caf\xe9\" }\n", "", &["bad.tf", "UTF-8"]);
}

#[test]
fn a_cycle_names_its_members() {
    refused("locals {\n  a = local.b\n  b = local.a\n}\n", "", &["local.a", "local.b", "bad.tf"]);
}

#[test]
fn a_missing_variable_is_named() {
    refused(
        "variable \"region\" {}\n",
        "",
        &["No value for required variable", "region", "bad.tf"],
    );
}

#[test]
fn a_provider_that_is_not_installed_asks_for_init() {
    refused(
        "resource \"random_id\" \"a\" { byte_length = 1 }\n",
        "",
        &["hashicorp/random", "firma init"],
    );
}

#[test]
fn bad_flags_are_named() {
    refused("", "-allow=drfit", &["-allow", "drfit"]);
    refused("", "-paralelism=2", &["-paralelism", "Did you mean -parallelism?"]);
    refused("", "-lock-timeout=5", &["-lock-timeout", "30s"]);
}

#[test]
fn an_unreadable_state_is_left_as_it_is() {
    let stack = Stack::new(GOOD);
    stack.write("terraform.tfstate", "{\"version\": 4, \"resources\": [");
    for command in ["apply -auto-approve", "plan", "state list", "output", "show"] {
        stack.firma(command).fails().says("terraform.tfstate");
    }
    assert_eq!(stack.read("terraform.tfstate"), "{\"version\": 4, \"resources\": [");
}

#[test]
fn a_provider_that_dies_loses_no_finished_object() {
    // The program's parent is the provider, and it is read during the apply, after `first` exists.
    let stack = Stack::initialized(
        r#"
        resource "terraform_data" "first" {}
        data "external" "fatal" {
          program    = ["sh", "-c", "kill -9 $PPID"]
          depends_on = [terraform_data.first]
        }"#,
    );
    stack
        .firma("apply -auto-approve")
        .fails()
        .says("hashicorp/external")
        .says("data.external.fatal")
        .says("main.tf");
    assert_eq!(stack.addresses(), ["terraform_data.first"]);
}
