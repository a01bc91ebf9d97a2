//! What the conformance suite does not compare: prose, prompts, side files and the environment.

use serde_json::{Value, json};

use crate::harness::Stack;

const ONE: &str = "resource \"terraform_data\" \"a\" {}\n";

#[test]
fn the_version_starts_as_wrappers_expect() {
    let run = Stack::new("").firma("-version").succeeds();
    assert!(run.stdout.starts_with("OpenTofu v1.11.5 (firma "), "{run:?}");
    assert_eq!(Stack::new("").firma("version -json").json()["terraform_version"], "1.11.5");
}

#[test]
fn an_empty_chdir_does_not_mean_this_folder() {
    Stack::new(ONE).firma("-chdir= apply -auto-approve").fails().says("-chdir").never_says("Creat");
}

#[test]
fn an_empty_name_in_a_list_of_files_does_not_mean_none() {
    let stack = Stack::new(ONE);
    for flag in ["-var-file=", "-target-file=", "-exclude-file="] {
        stack.firma(&format!("apply -auto-approve {flag}")).fails().never_says("Creat");
    }
    stack.firma("plan -var-file=").fails().says("name is empty");
}

#[test]
fn no_flag_keeps_a_refresh_from_reading() {
    let stack = Stack::new(ONE);
    stack.firma("apply -auto-approve").succeeds();
    stack.firma("refresh -refresh=false").succeeds().says("Refreshing state");
}

#[test]
fn a_missing_variable_is_asked_for_before_the_approval() {
    let stack = Stack::new(
        "variable \"v\" { description = \"Any word.\" }\noutput \"o\" { value = var.v }\n",
    );
    stack.typing("apply", "typed\nyes\n").succeeds().says("var.v Any word. Enter a value:");
    assert_eq!(stack.output("o"), json!("typed"));
}

#[test]
fn an_apply_that_cannot_ask_changes_nothing() {
    let stack = Stack::new(ONE);
    for command in ["apply -input=false", "apply -json", "apply"] {
        stack.firma(command).fails().says("-auto-approve");
    }
    stack.firma("state list").fails().says("No state file");
}

#[test]
fn json_into_gives_both_forms() {
    let stack = Stack::new(ONE);
    stack.firma("apply -auto-approve -json-into=events.json").succeeds().says("Apply complete!");
    let events = stack.read("events.json");
    let kinds: Vec<_> =
        events.lines().map(|line| line.parse::<Value>().unwrap()["type"].clone()).collect();
    assert!(kinds[0] == "version" && kinds.contains(&json!("apply_complete")), "{kinds:?}");

    stack.firma("validate -json-into=valid.json").succeeds().says("Success!");
    assert_eq!(stack.read("valid.json").parse::<Value>().unwrap()["valid"], true);
}

#[test]
fn automation_gets_no_hint_at_the_next_command() {
    let mut stack = Stack::new(ONE);
    stack.firma("plan -out=saved").succeeds().says("firma apply");
    stack.set_env("TF_IN_AUTOMATION", "1");
    stack.firma("plan -out=saved").succeeds().never_says("firma apply");
}

#[test]
fn the_data_folder_can_be_elsewhere() {
    let mut stack = Stack::new(ONE);
    stack.set_env("TF_DATA_DIR", "elsewhere");
    stack.firma("workspace new dev").succeeds();
    stack.firma("workspace show").succeeds().says("dev");
    assert!(stack.path("elsewhere").exists() && !stack.path(".terraform").exists());
}

#[test]
fn the_log_has_firma_and_its_providers_and_no_variable() {
    let mut stack = Stack::initialized("variable \"v\" {}\nresource \"null_resource\" \"a\" {}\n");
    stack.set_env("TF_LOG", "trace");
    stack.set_env("TF_LOG_PATH", "run.log");
    assert_eq!(stack.firma("apply -auto-approve -var v=hunter2").succeeds().stderr, "");
    let log = stack.read("run.log");
    assert!(
        log.contains("firma: Applying") && log.contains("null") && !log.contains("hunter2"),
        "{log}"
    );
}

#[test]
fn a_provider_that_is_required_and_unused_is_not_started() {
    let mut stack =
        Stack::initialized("terraform {\n  required_providers {\n    null = {}\n  }\n}\n");
    stack.set_env("TF_LOG_PROVIDER", "trace");
    assert_eq!(stack.firma("plan").succeeds().stderr, "");
}

#[test]
fn state_mv_moves_an_object_to_another_file() {
    let stack = Stack::new(ONE);
    stack.apply();
    stack.firma("state mv -state-out=other.tfstate terraform_data.a terraform_data.b").succeeds();
    assert!(stack.addresses().is_empty());
    assert_eq!(stack.firma("state list -state=other.tfstate").stdout, "terraform_data.b\n");
}

#[test]
fn a_target_file_may_be_saved_on_windows() {
    let stack = Stack::new(&format!("{ONE}resource \"terraform_data\" \"b\" {{}}\n"));
    stack.write("targets.txt", "\u{feff}# only this\r\n\r\n\tterraform_data.b");
    stack.firma("apply -auto-approve -target-file=targets.txt").succeeds();
    assert_eq!(stack.addresses(), ["terraform_data.b"]);
}

#[test]
fn deprecation_warnings_can_be_dropped() {
    let stack = Stack::new("module \"m\" {\n  source = \"./m\"\n  old = 1\n}\n");
    stack.write("m/main.tf", "variable \"old\" { deprecated = \"Use new.\" }\n");
    stack.firma("init").succeeds();
    stack.firma("plan -deprecation=module:local").succeeds().says("Use new.");
    stack.firma("plan -deprecation=module:none").succeeds().never_says("Use new.");

    stack.firma("validate").succeeds().says("Use new.").says("with the warnings above");
    stack.firma("validate -deprecation=module:none").succeeds().never_says("warnings");
    assert_eq!(stack.firma("validate -json").json()["warning_count"], 1);
    let hidden = stack.firma("validate -json -deprecation=module:none").succeeds().json();
    assert_eq!((&hidden["warning_count"], &hidden["diagnostics"]), (&json!(0), &json!([])));
}

#[test]
fn the_console_reads_an_expression_over_several_lines() {
    let run = Stack::new("").typing("console", "max(\n  1,\n  2,\n)\n\"a\"\nexit\n3\n").succeeds();
    assert_eq!(run.stdout, "2\n\"a\"\n");
}

#[test]
fn providers_are_listed_and_locked() {
    let stack = Stack::initialized("resource \"null_resource\" \"a\" {}\n");
    stack.firma("providers").succeeds().says("└── provider[registry.opentofu.org/hashicorp/null]");
    let locked = stack.read(".terraform.lock.hcl");
    std::fs::remove_file(stack.path(".terraform.lock.hcl")).unwrap();
    stack.firma("providers lock -fs-mirror=.terraform/providers").succeeds();
    assert_eq!(stack.read(".terraform.lock.hcl"), locked);
}

#[test]
fn init_copies_a_module_only_into_a_folder_with_no_configuration() {
    let stack = Stack::new(ONE);
    stack.write("template/main.tf", "module \"inner\" { source = \"./inner\" }\n");
    stack.write("template/inner/main.tf", ONE);
    stack.write("copy/notes.txt", "");
    stack.firma("-chdir=copy init -from-module=../template").succeeds();
    stack.firma("-chdir=copy plan").succeeds().says("module.inner.terraform_data.a");
    stack.firma("init -from-module=./template").fails().says("empty folder");
    assert_eq!(stack.read("main.tf"), ONE);
}

#[test]
fn init_asks_for_the_variables_that_it_needs_and_no_others() {
    let stack = Stack::new(
        r#"
        variable "file" {}
        variable "folder" {}
        variable "later" {}
        terraform {
          backend "local" { path = var.file }
        }
        module "chosen" { source = "./${var.folder}" }"#,
    );
    stack.write("blue/main.tf", "");
    stack.firma("init -input=false").fails().says("var.file has no default");
    stack.typing("init", "a.tfstate\n").fails().says("var.folder has no default");
    stack.typing("init", "a.tfstate\nblue\n").succeeds().never_says("var.later");
    assert!(stack.read(".terraform/terraform.tfstate").contains("a.tfstate"));
    assert!(stack.read(".terraform/modules/modules.json").contains("./blue"));
    stack.typing("get", "blue\n").succeeds().never_says("var.file");
}

#[test]
fn import_reads_another_folders_configuration_into_this_folders_state() {
    let stack = Stack::new("");
    let config = r#"
        variable "needed" {}
        locals { name = file("${path.module}/name.txt") }
        resource "terraform_data" "a" { for_each = toset([local.name, var.needed]) }"#;
    stack.write("elsewhere/main.tf", config);
    stack.write("elsewhere/name.txt", "first");
    stack.write("terraform.tfvars", r#"needed = "second""#);
    stack.firma(r#"import 'terraform_data.a["first"]' id"#).fails();
    stack.firma(r#"import -config=elsewhere 'terraform_data.a["first"]' id"#).succeeds();
    assert_eq!(stack.addresses(), [r#"terraform_data.a["first"]"#]);
    assert!(!stack.path("elsewhere/terraform.tfstate").exists());
}

#[test]
fn a_target_file_with_no_address_is_an_error_in_every_command() {
    let stack = Stack::new(ONE);
    stack.firma("plan -out=saved").succeeds();
    let commands =
        ["plan", "apply -auto-approve", "destroy -auto-approve", "refresh", "plan -json"];
    for content in ["", "\u{feff}", "\u{feff}# nothing today\r\n \t\r\n\r\n"] {
        stack.write("none.txt", content);
        for command in commands {
            let run = stack.firma(&format!("{command} -target-file=none.txt"));
            run.fails().says("-target-file names no address: none.txt");
        }
    }
    stack.firma("why -target-file=none.txt terraform_data.a").fails().says("names no address");
    stack.firma("apply -target-file=none.txt saved").fails().says("names no address");
    stack.firma("plan -exclude-file=none.txt").succeeds().says("1 to add");
}

#[test]
fn an_address_that_matches_no_instance_gets_a_warning() {
    let stack = Stack::new(
        r#"resource "terraform_data" "key" { for_each = toset(["api", "web"]) }
        resource "terraform_data" "single" {}
        resource "terraform_data" "disabled" { count = 0 }
        module "m" {
          source = "./m"
          count  = 2
        }"#,
    );
    stack.write("m/main.tf", ONE);
    stack.firma("init").succeeds();
    stack.apply();
    let plan = |flags: &str| stack.firma(&format!("plan {flags}")).succeeds();
    for (address, hint) in [
        (
            "terraform_data.key",
            r#"Name each one: terraform_data.key["api"], terraform_data.key["web"]."#,
        ),
        (r#"terraform_data.key["apj"]"#, r#"Did you mean terraform_data.key["api"]?"#),
        (r#"terraform_data.kye["api"]"#, "Did you mean terraform_data.key?"),
        ("terraform_data.key[0]", "terraform_data.key has no instance [0]"),
        ("terraform_data.single[0]", "Remove [0]."),
        ("terraform_data.disabled[0]", "has no instances"),
        ("unrelated_type.name", "Neither the configuration nor the state has unrelated_type.name."),
        ("module.m.terraform_data.a", "Name each one: module.m[0], module.m[1]."),
        ("module.m[2].terraform_data.a", "module.m has no instance [2]"),
    ] {
        plan(&format!("'-replace={address}'")).says("-replace matches nothing").says(hint);
    }
    plan("-replace=terraform_data.single -target=module.m")
        .says("leaves out terraform_data.single");
    for flag in ["-target", "-exclude"] {
        plan(&format!(r#"'{flag}=terraform_data.key["wbe"]'"#))
            .says(r#"terraform_data.key["web"]?"#);
        plan(&format!("{flag}=module.m {flag}=terraform_data.key")).never_says("matches nothing");
    }
    stack.edit("main.tf", r#""web""#, r#""new""#);
    plan(r#"'-replace=terraform_data.key["web"]'"#).says("does not declare");
    plan(r#"'-replace=terraform_data.key["new"]' -replace=module.m[1].terraform_data.a"#)
        .never_says("matches nothing");
    plan(r#"'-target=terraform_data.key["web"]'"#).never_says("matches nothing");
}

#[test]
fn variables_count_on_both_sides_of_the_command() {
    let stack = Stack::new(
        "variable \"a\" {}\nvariable \"b\" {}\noutput \"o\" { value = [var.a, var.b] }\n",
    );
    stack.write("b.tfvars", "b = \"file\"\n");
    stack.firma("-var a=1 -var b=2 apply -auto-approve -var-file=b.tfvars").succeeds();
    assert_eq!(stack.output("o"), json!(["1", "file"]));
    stack.firma("-var a=3 apply -auto-approve -var b=4").succeeds();
    assert_eq!(stack.output("o"), json!(["3", "4"]));
}

#[test]
fn providers_shows_the_modules_of_tests() {
    let stack = Stack::new("");
    stack.write("setup/main.tf", ONE);
    stack.write("checks/a.tftest.hcl", "run \"first\" {\nmodule { source = \"./setup\" }\n}");
    stack.firma("init -test-directory=checks").succeeds();
    let tree = "└── test.checks.a └── run.first └── provider[terraform.io/builtin/terraform]";
    stack.firma("providers -test-directory=checks").succeeds().says(tree);
    stack.firma("providers").succeeds().never_says("run.first");
}
