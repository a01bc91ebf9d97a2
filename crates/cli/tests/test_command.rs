//! `firma test`: what the recordings of OpenTofu cannot show.

use rustix::process::{Pid, Signal, kill_process};

use crate::harness::{Run, Stack, wait_until};

#[test]
fn an_interrupt_skips_the_rest_and_still_destroys_in_order() {
    let stack = Stack::initialized(
        r#"resource "local_file" "made" {
          filename = "made.txt"
          content  = "x"
          provisioner "local-exec" {
            when    = destroy
            command = "echo main >> order"
          }
        }
        resource "terraform_data" "slow" {
          input = local_file.made.id
          provisioner "local-exec" { command = "touch started; exec sleep 300" }
        }"#,
    );
    stack.write(
        "setup/main.tf",
        r#"resource "terraform_data" "first" {
          provisioner "local-exec" {
            when    = destroy
            command = "echo setup >> order"
          }
        }"#,
    );
    let runs =
        "run \"setup\" {\nmodule { source = \"./setup\" }\n}\nrun \"slow\" {}\nrun \"later\" {}";
    stack.write("a.tftest.hcl", runs);
    stack.write("b.tftest.hcl", r#"run "never" {}"#);
    stack.firma("init").succeeds();

    let test = stack.start("test");
    wait_until("the provisioner runs", || stack.path("started").exists());
    kill_process(Pid::from_child(&test), Signal::INT).unwrap();
    Run::of(test).fails().says("- local_file.made").says("1 passed, 1 failed, 2 skipped.");
    assert_eq!(stack.read("order"), "main\nsetup\n");
    assert!(!stack.path("made.txt").exists());
}

#[test]
fn names_and_messages_stay_text_in_the_junit_report() {
    let stack = Stack::new(r#"variable "v" { default = "<b>&\u0007" }"#);
    stack.write(
        "a\"<&>.tftest.hcl",
        r#"run "passes" {}
        run "fails" {
          assert {
            condition     = var.v == ""
            error_message = "]]> ${var.v}"
          }
        }
        run "breaks" {
          variables { v = run.absent.v }
        }
        run "skipped" {}"#,
    );
    stack.firma("test -junit-xml=report.xml").fails();
    let script = "import sys, xml.etree.ElementTree as tree\n\
        for case in tree.parse(sys.argv[1]).iter('testcase'):\n\
        \x20print(case.get('classname'), case.get('name'), *(f'{it.tag}:{it.get(\"message\")}' for it in case))";
    let mut python = std::process::Command::new("python3");
    let read = python.args(["-c", script]).arg(stack.path("report.xml")).output().unwrap();
    assert_eq!(
        String::from_utf8(read.stdout).unwrap(),
        "a\"<&>.tftest.hcl passes\n\
         a\"<&>.tftest.hcl fails failure:]]> <b>&\\a\n\
         a\"<&>.tftest.hcl breaks error:Invalid reference\n\
         a\"<&>.tftest.hcl skipped skipped:None\n"
    );
}

#[test]
fn a_secret_reaches_neither_a_failure_nor_the_verbose_output() {
    let stack = Stack::new(
        r#"variable "key" { sensitive = true }
        resource "terraform_data" "r" { triggers_replace = var.key }
        output "key" {
          value     = var.key
          sensitive = true
        }"#,
    );
    stack.write(
        "a.tftest.hcl",
        r#"run "planned" { command = plan }
        run "applied" {
          assert {
            condition     = [var.key, output.key, run.planned.key, terraform_data.r.triggers_replace] == []
            error_message = "It is ${output.key}."
          }
        }"#,
    );
    let run = stack.firma("test -verbose -junit-xml=report.xml -var key=hunter22").fails();
    run.says("will be created").says("Test assertion failed").never_says("hunter22");
    assert!(!stack.read("report.xml").contains("hunter22"));
}

#[test]
fn a_test_needs_no_consent_and_leaves_the_real_state_alone() {
    let stack = Stack::guarded_files(
        r#"variable "name" { default = "real.txt" }
        resource "local_file" "f" {
          filename = var.name
          content  = "x"
        }"#,
    );
    stack.apply();
    let before = stack.read("terraform.tfstate");
    stack.write(
        "vandal/main.tf",
        r#"resource "terraform_data" "r" {
          provisioner "local-exec" { command = "rm tested.txt" }
        }"#,
    );
    stack.write(
        "a.tftest.hcl",
        r#"variables { name = "tested.txt" }
        run "create" {}
        run "remove" {
          module { source = "./vandal" }
        }
        run "create_again" {
          assert {
            condition     = fileexists(var.name)
            error_message = "It is gone."
          }
        }"#,
    );
    stack.firma("init -plugin-dir=plugins").succeeds();
    stack.firma("test").succeeds().says("Success! 3 passed, 0 failed.");
    assert_eq!(stack.read("terraform.tfstate"), before);
    assert!(stack.path("real.txt").exists() && !stack.path("tested.txt").exists());
}

#[test]
fn only_a_provisioner_that_fails_is_heard() {
    let stack = Stack::new(
        r#"resource "terraform_data" "r" {
          provisioner "local-exec" { command = "echo quiet$((1 + 1))" }
          provisioner "local-exec" { command = "echo loud$((1 + 1)); false" }
        }"#,
    );
    stack.write("a.tftest.hcl", r#"run "a" {}"#);
    stack.firma("test").fails().says("loud2").never_says("quiet2");
}

#[test]
fn each_state_that_cannot_be_destroyed_gets_a_file_of_its_own() {
    let stack = Stack::new(
        r#"resource "terraform_data" "kept" {
          lifecycle { prevent_destroy = true }
        }"#,
    );
    for name in ["a.tftest.hcl", "b.tftest.hcl"] {
        stack.write(name, "\u{feff}run \"a\" {\r\n\tcommand = apply\r\n}");
    }
    stack
        .firma("test")
        .fails()
        .says("Instance cannot be destroyed")
        .says("2 cleanups left objects");
    for name in ["errored_test.tfstate", "errored_test_2.tfstate"] {
        stack.firma(&format!("state list -state={name}")).succeeds().says("terraform_data.kept");
    }
}

#[test]
fn an_object_that_is_left_behind_fails_the_tests_in_every_format() {
    for lifecycle in ["prevent_destroy = true", "destroy = false"] {
        let stack = Stack::new(&format!(
            "resource \"terraform_data\" \"kept\" {{\nlifecycle {{ {lifecycle} }}\n}}"
        ));
        stack.write("a.tftest.hcl", r#"run "a" {}"#);
        let run = stack.firma("test -junit-xml=report.xml -json-into=events.json").fails();
        run.says("a.tftest.hcl... fail")
            .says("Failure! 1 passed, 0 failed. 1 cleanup left objects");

        let events = stack.read("events.json");
        for kind in ["test_file", "test_summary"] {
            let mut events = events.lines().map(|line| line.parse::<serde_json::Value>().unwrap());
            assert_eq!(
                events.find(|event| event["type"] == kind).unwrap()[kind]["status"],
                "error"
            );
        }
        let report = stack.read("report.xml");
        for expected in [
            r#"tests="2" skipped="0" failures="0" errors="1""#,
            r#"<testcase name="a (cleanup)""#,
            "did not destroy terraform_data.kept",
        ] {
            assert!(report.contains(expected), "{report}");
        }
    }
}

#[test]
fn a_mocked_object_is_never_left_behind() {
    let stack = Stack::initialized(
        r#"resource "null_resource" "kept" {
          lifecycle { prevent_destroy = true }
        }"#,
    );
    stack.write("a.tftest.hcl", "mock_provider \"null\" {}\nrun \"a\" {}");
    stack.firma("test").succeeds().says("Success! 1 passed");
    assert!(!stack.path("errored_test.tfstate").exists());
}

/// A module with one file, from the provider that it calls `name`.
fn file_module(name: &str, source: &str) -> String {
    format!(
        r#"terraform {{
          required_providers {{
            {name} = {{ source = "{source}" }}
          }}
        }}
        resource "local_file" "f" {{
          provider = {name}
          filename = "real.txt"
          content  = "x"
        }}
        output "id" {{ value = local_file.f.id }}"#
    )
}

#[test]
fn a_mock_stands_for_the_provider_that_only_a_called_module_requires() {
    let stack = Stack::guarded_files("");
    stack.write("providers.tf", "");
    stack.write("main.tf", r#"module "m" { source = "./m" }"#);
    for (local_name, mock) in [("local", "local"), ("files", "files"), ("files", "local")] {
        stack.write("m/main.tf", file_module(local_name, "example.test/acme/local"));
        let run = r#"run "a" {
          assert {
            condition     = module.m.id != sha1("x") && !fileexists("real.txt")
            error_message = "It is real."
          }
        }"#;
        stack.write("a.tftest.hcl", format!("mock_provider \"{mock}\" {{}}\n{run}"));
        stack.firma("init -plugin-dir=plugins").succeeds();
        stack.firma("test").succeeds().says("1 passed");
    }
}

#[test]
fn a_mock_that_cannot_be_placed_is_an_error() {
    let stack = Stack::new("module \"a\" { source = \"./a\" }\nmodule \"b\" { source = \"./b\" }");
    stack.write("a/main.tf", file_module("files", "hashicorp/local"));
    stack.write(
        "b/main.tf",
        "terraform {\nrequired_providers {\nfiles = { source = \"hashicorp/null\" }\n}\n}",
    );
    stack.write("a.tftest.hcl", "mock_provider \"files\" {}\nrun \"a\" {}");
    stack.firma("init").succeeds();
    stack.firma("test").fails().says("It could be hashicorp/local or hashicorp/null.");

    stack.write("b/main.tf", "");
    stack.write("providers.tf", "provider \"local\" {}");
    stack.firma("test").fails().says("hashicorp/local is already configured as local");
}

const FAKING_RUNS: [&str; 2] = [
    "run \"fake\" {\noverride_resource { target = local_file.f }\n}",
    "run \"fake\" { providers = { local = local.mock } }",
];
const REAL_RUN: &str = r#"provider "local" {}
    mock_provider "local" { alias = "mock" }
    run "real" { providers = { local = local } }"#;

#[test]
fn a_real_object_that_a_later_run_fakes_is_destroyed_before_what_it_rests_on() {
    let stack = Stack::initialized(
        r#"resource "terraform_data" "base" {
          provisioner "local-exec" {
            when    = destroy
            command = "ls *.txt >> seen || echo nothing >> seen"
          }
        }
        resource "local_file" "f" {
          count    = 2
          filename = "${count.index}.txt"
          content  = terraform_data.base.id
        }"#,
    );
    for faking in FAKING_RUNS {
        stack.write("seen", "");
        stack.write("a.tftest.hcl", format!("{REAL_RUN}\n{faking}\n{faking}"));
        stack.firma("test").succeeds().says("3 passed").never_says("could not be destroyed");
        assert_eq!(stack.read("seen"), "nothing\n");
    }
}

#[test]
fn a_faked_object_that_cannot_be_destroyed_is_saved_with_its_real_values() {
    let stack = Stack::initialized(
        r#"resource "terraform_data" "other" {}
        resource "local_file" "f" {
          filename = "real.txt"
          content  = "x"
          provisioner "local-exec" {
            when    = destroy
            command = "test ${self.id} != ${sha1("x")}"
          }
        }"#,
    );
    stack.write("a.tftest.hcl", format!("{REAL_RUN}\n{}", FAKING_RUNS[0]));
    stack.firma("test").fails().says("Objects of a.tftest.hcl/real could not be destroyed.");
    let listed = stack.firma("state list -state=errored_test.tfstate").succeeds();
    assert_eq!(listed.stdout, "local_file.f\n");
    stack.write("main.tf", "");
    stack.firma("destroy -auto-approve -state=errored_test.tfstate").succeeds();
    assert!(!stack.path("real.txt").exists());
}
