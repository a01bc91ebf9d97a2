//! No output that is meant for people shows a sensitive value, wherever a configuration puts it.

use fastrand::Rng;

use crate::harness::{Run, Stack};

/// Every secret contains this word. Expressions may change its case, or reverse it.
const MARKER: &str = "hush";

/// Each builds a value around the expression `@`.
const WRAPPERS: &[&str] = &[
    r#"{ public = "visible", private = @ }"#,
    r#"["visible", @]"#,
    r#"{ (jsonencode(@)) = "admin" }"#,
    r#"tomap({ (jsonencode(@)) = "admin", other = "user" })"#,
    r#"{ for key in [jsonencode(@)] : key => true }"#,
    r#"zipmap([jsonencode(@)], ["admin"])"#,
    r#"merge({ first = 1 }, { (jsonencode(@)) = 2 })"#,
    r#"jsonencode({ (jsonencode(@)) = "admin" })"#,
    r#"yamlencode({ first = 1, (jsonencode(@)) = "admin" })"#,
    r#"jsondecode(jsonencode(@))"#,
    r#"toset([jsonencode(@), "visible"])"#,
    r#""line\nBearer ${jsonencode(@)}\n""#,
    r#"upper(strrev(jsonencode(@)))"#,
    r#"try(@, null)"#,
    r#"(true ? @ : null)"#,
    r#"values({ only = @ })[0]"#,
];

/// Each passes `@` through blocks named `#`, and has the expression that reads it back.
const ROUTES: &[(&str, &str)] = &[
    ("locals {\n# = @\n}", "local.#"),
    ("module \"#\" {\nsource = \"./relay\"\nvalue = @\n}", "module.#.value"),
    ("resource \"terraform_data\" \"#\" {\ninput = @\n}", "terraform_data.#.output"),
    (
        "resource \"terraform_data\" \"#\" {\ncount = 1\ninput = [@]\n}",
        "one(terraform_data.#[*].output)[0]",
    ),
    (
        "resource \"terraform_data\" \"#\" {\nfor_each = { only = @ }\ninput = each.value\n}",
        "terraform_data.#[\"only\"].output",
    ),
];

const RELAY_MODULE: &str = r#"
variable "value" {}
resource "terraform_data" "relay" { input = var.value }
output "value" { value = terraform_data.relay.output }
"#;

const SINKS: &str = r#"
resource "terraform_data" "updated" { input = @ }
resource "terraform_data" "replaced" {
  triggers_replace = @
  provisioner "local-exec" {
    command     = "echo \"$VALUE\""
    environment = { VALUE = jsonencode(@) }
  }
}
resource "null_resource" "keyed" { triggers = { (jsonencode(@)) = "admin" } }
check "failing" {
  assert {
    condition     = @ == null
    error_message = jsonencode(@)
  }
}
"#;

const FAILURES: &[&str] = &[
    "tonumber(@)",
    "(@).absent",
    r#"(@)["absent"]"#,
    "(@) + 1",
    "tolist([@, [[[true]]], {}])",
    "file(jsonencode(@))",
    "{ for key in [@, @] : jsonencode(key) => 1 }",
    r#"cidrhost(jsonencode(@), 1)"#,
    r#"lookup({}, jsonencode(@))"#,
    r#"{ only = 1 }[jsonencode(@)]"#,
    r#"[for part in [@] : part.absent.absent]"#,
];

#[track_caller]
fn assert_hidden(stack: &Stack, command: &str, run: &Run) {
    let text = format!("{}{}", run.stdout, run.stderr).to_lowercase();
    let reversed: String = MARKER.chars().rev().collect();
    assert!(
        !text.contains(MARKER) && !text.contains(&reversed),
        "\"{command}\" shows a secret:\n{}{}\nThe configuration:\n{}",
        run.stdout,
        run.stderr,
        stack.read("main.tf")
    );
}

#[track_caller]
fn run_hidden(stack: &Stack, command: &str) -> Run {
    let run = stack.firma(command);
    assert_hidden(stack, command, &run);
    run
}

fn set_secret(stack: &Stack, version: &str) {
    stack.write("terraform.tfvars", format!("secret = \"{MARKER}-{version}\"\n"));
}

/// Returns blocks that move `var.secret` around, and an expression that contains it.
fn plant_secret(rng: &mut Rng) -> (String, String) {
    let mut blocks = "variable \"secret\" { sensitive = true }\n".to_owned();
    let mut expression = "var.secret".to_owned();
    for index in 0..rng.usize(1..=3) {
        if rng.usize(..4) > 0 {
            expression = rng.choice(WRAPPERS).unwrap().replace('@', &expression);
        }
        let (block, reference) = rng.choice(ROUTES).unwrap();
        let name = format!("step{index}");
        blocks += &(block.replace('#', &name).replace('@', &expression) + "\n");
        expression = reference.replace('#', &name);
    }
    (blocks, rng.choice(WRAPPERS).unwrap().replace('@', &expression))
}

fn check_planted_secret(seed: u64) {
    println!("seed {seed}");
    let rng = &mut Rng::with_seed(seed);
    let (blocks, expression) = plant_secret(rng);
    // Only a value that went through terraform_data can be an output without being sensitive.
    let is_sensitive = !blocks.contains("terraform_data") && !blocks.contains("module");
    let output = format!("output \"result\" {{\nvalue = @\nsensitive = {is_sensitive}\n}}\n");
    let stack = Stack::new(&(blocks.clone() + &(output + SINKS).replace('@', &expression)));
    stack.write("relay/main.tf", RELAY_MODULE);
    set_secret(&stack, "first");
    stack.firma("init").succeeds();
    run_hidden(&stack, "apply -auto-approve").succeeds();
    run_hidden(&stack, "plan -detailed-exitcode").succeeds();

    set_secret(&stack, "second");
    for command in [
        "plan -out=saved",
        "show saved",
        "show -format=markdown saved",
        "show -format=html saved",
        "why null_resource.keyed saved",
        "why terraform_data.replaced saved",
        "apply saved",
        "show",
        "state show terraform_data.updated",
        "output",
    ] {
        run_hidden(&stack, command).succeeds();
    }
    let state = stack.read("terraform.tfstate").to_lowercase();
    assert!(state.contains("hush-second") || state.contains("dnoces-hsuh"), "{state}");
    assert!(!state.contains("hush-first") && !state.contains("tsrif-hsuh"), "{state}");
    assert_hidden(&stack, "console", &stack.typing("console", &expression).succeeds());

    for failure in rng.choose_multiple(FAILURES, 3) {
        stack.write(
            "failure.tf",
            format!("locals {{\nfailure = {}\n}}", failure.replace('@', &expression)),
        );
        run_hidden(&stack, "plan").fails().says("failure.tf");
    }
    stack.write("failure.tf", "");
    if rng.bool() {
        stack.write("main.tf", "variable \"secret\" { sensitive = true }\n");
    }
    run_hidden(&stack, "destroy -auto-approve").succeeds();
}

#[test]
fn a_planted_secret_is_in_no_output_for_people() {
    let seed_count = std::env::var("FIRMA_TEST_SEEDS").map_or(6, |count| count.parse().unwrap());
    (0..seed_count).for_each(check_planted_secret);
}

#[test]
fn an_id_that_equals_a_sensitive_argument_is_hidden() {
    let stack = Stack::initialized(
        r#"variable "secret" { sensitive = true }
        resource "time_static" "a" { rfc3339 = var.secret }"#,
    );
    stack.write("terraform.tfvars", r#"secret = "2001-02-03T04:05:06Z""#);
    stack.apply().never_says("2001-02-03");
    assert!(stack.read("terraform.tfstate").contains(r#""id":"2001-02-03T04:05:06Z""#));
    stack.firma("plan -destroy").succeeds().says("Refreshing").never_says("2001-02-03");
}

const THROUGH_OUTPUT: &str = r#"
variable "secret" { sensitive = true }
resource "terraform_data" "a" { input = { token = var.secret, region = "east" } }
resource "terraform_data" "b" { input = terraform_data.a.output }
resource "terraform_data" "c" { input = "Bearer ${terraform_data.b.output.token}" }
output "copy" { value = terraform_data.b.output }
"#;

#[test]
fn a_copy_in_terraform_data_output_is_hidden_and_restricts_nothing() {
    let stack = Stack::new(THROUGH_OUTPUT);
    set_secret(&stack, "first");
    run_hidden(&stack, "apply -auto-approve").succeeds().says(r#""region" = "east""#);
    stack.write(
        "readers.tf",
        r#"resource "terraform_data" "each" {
          for_each = jsondecode(jsonencode(terraform_data.a.output))
          input    = each.value
          lifecycle { prevent_destroy = terraform_data.a.output.token == "" }
        }
        resource "terraform_data" "counted" {
          count = terraform_data.a.output.token == "" ? 0 : 1
        }
        output "marked" { value = issensitive(terraform_data.a.output.token) }
        output "length" { value = nonsensitive(length(terraform_data.a.output.token)) }"#,
    );
    run_hidden(&stack, "apply -auto-approve").succeeds().says("3 added").says("length = 10");
    assert_eq!(stack.output("marked"), false);
    assert_eq!(stack.output("copy")["token"], "hush-first");
    stack.firma("output -show-sensitive").succeeds().says("hush-first");
    run_hidden(&stack, "destroy -auto-approve").succeeds();
}

#[test]
fn a_switch_between_engines_plans_no_update_and_shows_no_copy() {
    let stack = Stack::new(THROUGH_OUTPUT);
    set_secret(&stack, "first");
    stack.apply();
    stack.tofu("plan -detailed-exitcode").succeeds();

    set_secret(&stack, "second");
    stack.tofu("apply -auto-approve").succeeds();
    assert!(!stack.read("terraform.tfstate").contains("firma"));
    run_hidden(&stack, "plan -detailed-exitcode").succeeds();
    run_hidden(&stack, "show").succeeds().says(r#"region = "east""#);
    run_hidden(&stack, "output").succeeds();
    run_hidden(&stack, "state show terraform_data.c").succeeds();
    run_hidden(&stack, "plan -destroy").succeeds();
    set_secret(&stack, "third");
    run_hidden(&stack, "apply -auto-approve").succeeds().says("3 changed");
}
