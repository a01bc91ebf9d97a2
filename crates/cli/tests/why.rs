//! The story that ends a plan, and `firma why`.

use serde_json::json;

use crate::harness::Stack;

/// One variable, a local, an object, a module's input and output, and 30 instances.
fn chain() -> Stack {
    let stack = Stack::new(
        r#"variable "image" { default = "v1" }
locals { image = "img-${var.image}" }
resource "terraform_data" "base" {
  triggers_replace = local.image
}
module "net" {
  source = "./net"
  base   = terraform_data.base.id
}
resource "terraform_data" "web" {
  count            = 30
  triggers_replace = module.net.id
}
variable "note" { default = "a" }
resource "terraform_data" "aside" { input = var.note }
"#,
    );
    stack.write(
        "net/main.tf",
        r#"variable "base" {}
resource "terraform_data" "subnet" {
  triggers_replace = var.base
}
output "id" { value = terraform_data.subnet.id }
"#,
    );
    stack.firma("init").succeeds();
    stack.apply();
    stack
}

fn last_lines(text: &str, count: usize) -> String {
    let lines: Vec<_> = text.lines().collect();
    lines[lines.len().saturating_sub(count)..].join("\n")
}

#[test]
fn the_last_screen_names_the_variable_and_why_names_every_link() {
    let stack = chain();
    let plan = stack.firma("plan -var image=v2 -var note=b -out=saved").succeeds();
    let screen = last_lines(&plan.stdout, 25);
    let at = |words| screen.find(words).unwrap_or_else(|| panic!("no {words} in:\n{screen}"));
    assert!(at("var.image has a new value  (main.tf:1)") < at("terraform_data.web[*] (30)"));
    assert!(at("terraform_data.web[*] (30)") < at("var.note has a new value"));

    let links = [
        "terraform_data.web[17].triggers_replace main.tf:12",
        "module.net.output.id net/main.tf:5",
        "module.net.terraform_data.subnet.triggers_replace net/main.tf:3",
        "module.net.var.base main.tf:8",
        "terraform_data.base.triggers_replace main.tf:4",
        "local.image main.tf:2",
        "var.image main.tf:1",
        "Root cause: var.image has a new value",
    ];
    for source in ["saved", "-var image=v2"] {
        let why = stack.firma(&format!("why terraform_data.web[17] {source}"));
        let why = links.iter().fold(why.succeeds(), |why, link| why.says(link));
        why.never_says("var.note");
    }
    stack.firma("why terraform_data.web saved").says("The same goes for 29 other instances");

    let json = stack.firma("why -json terraform_data.web[17] saved").succeeds().json();
    assert_eq!(json["objects"][0]["actions"], json!(["delete", "create"]));
    assert_eq!(json["upstream"][1]["address"], "terraform_data.base");
    let root = json!({"kind": "input", "summary": "var.image has a new value", "filename": "main.tf", "line": 1});
    assert_eq!(json["roots"], json!([root]));

    let concise = stack.firma("plan -concise -var image=v2").succeeds().never_says("resource \"");
    concise.says("Plan: 32 to add, 0 to change, 32 to destroy.").says("var.image has a new value");
}

#[test]
fn many_causes_still_fit_one_screen_with_the_harmful_first() {
    let config = |value: &str| {
        let block = |n| format!("resource \"terraform_data\" \"a{n}\" {{ input = \"{value}\" }}\n");
        let last =
            format!("resource \"terraform_data\" \"z\" {{ triggers_replace = \"{value}\" }}");
        (0..40).map(block).collect::<String>() + &last
    };
    let stack = Stack::new(&config("old"));
    stack.apply();
    stack.write("main.tf", config("new"));
    let screen = last_lines(&stack.firma("plan -out=saved").succeeds().stdout, 25);
    let story = "Why this plan has 41 changes:\n  terraform_data.z.triggers_replace was edited";
    assert!(screen.contains(story) && screen.contains("34 more causes: 34 to update"), "{screen}");
}

#[test]
fn why_tells_where_an_unknown_or_sensitive_value_comes_from() {
    let stack = Stack::new(
        r#"variable "token" {
  sensitive = true
  default   = "hunter2"
}
resource "terraform_data" "first" {}
locals {
  both = { open = terraform_data.first.id, secret = "Bearer ${var.token}" }
}
resource "terraform_data" "second" {
  input            = local.both.open
  triggers_replace = local.both.secret
}
output "far" { value = terraform_data.second.input }
"#,
    );
    stack.firma("plan -out=saved").succeeds();
    let unknown = stack.firma("why terraform_data.second.input saved").succeeds();
    let unknown = unknown.says("Known only after apply: input").says("local.both main.tf:7");
    unknown.says("terraform_data.first.id main.tf:5").never_says("var.token");
    let secret = stack.firma("why terraform_data.second.triggers_replace").succeeds();
    secret.says("var.token is declared with sensitive = true").never_says("hunter2");
    stack.firma("why -json terraform_data.second").succeeds().never_says("hunter2");
    stack.firma("why output.far saved").says("gives terraform_data.first.id its value");
}

#[test]
fn why_tells_of_the_order_and_of_what_does_not_change() {
    let stack = Stack::new(
        r#"variable "v" { default = 1 }
resource "terraform_data" "base" { triggers_replace = var.v }
resource "terraform_data" "front" {
  triggers_replace = terraform_data.base.id
  lifecycle { create_before_destroy = true }
}
resource "terraform_data" "deaf" {
  input = var.v
  lifecycle { ignore_changes = [input] }
}
resource "terraform_data" "none" { count = 0 }
"#,
    );
    stack.apply();
    let why = |arguments: &str| stack.firma(&format!("why -var v=2 {arguments}")).succeeds();
    why("terraform_data.base")
        .says("inherits create_before_destroy")
        .says("terraform_data.front main.tf:5");
    why("terraform_data.front").says("It sets create_before_destroy");
    why("terraform_data.deaf").says("is not changing").says("ignore_changes main.tf:9");
    why("terraform_data.none").says("has no instances");
    why("terraform_data.front -target=terraform_data.deaf").says("-target leaves it out");
    stack
        .firma("why terraform_data.deaf")
        .says("matches its configuration")
        .never_says("ignore_changes");
}

#[test]
fn a_misspelt_address_gets_the_nearest_right_one() {
    let stack = Stack::new(r#"resource "terraform_data" "server" {}"#);
    stack.apply();
    let hint = "Did you mean terraform_data.server?";
    for command in ["why", "state show", "state rm", "state list", "taint"] {
        stack.firma(&format!("{command} terraform_data.sevrer")).fails().says(hint);
    }
    stack.firma("state mv terraform_data.sevrer terraform_data.b").fails().says(hint);
    for flag in ["-target", "-exclude", "-replace"] {
        stack.firma(&format!("plan {flag}=terraform_data.sevrer")).succeeds().says(hint);
    }
    stack.firma("why terraform_data.server.inptu").fails().says("Did you mean input?");
    stack.firma("why 'not an address'").fails().says("Invalid address");
}

#[test]
fn why_tells_a_chain_once_for_all_the_members_of_a_module() {
    let stack = Stack::new("module \"m\" { source = \"./m\" }");
    let link = |n: usize| {
        let read = format!("terraform_data.r{}.id", n - 1);
        format!("resource \"terraform_data\" \"r{n}\" {{ triggers_replace = {read} }}\n")
    };
    let first = "resource \"terraform_data\" \"r0\" { triggers_replace = \"old\" }\n";
    stack.write("m/main.tf", (1..10).map(link).collect::<String>() + first);
    stack.firma("init").succeeds();
    stack.apply();
    stack.edit("m/main.tf", "old", "new");
    stack.firma("plan -out=saved").succeeds();
    let answer = stack.firma("why module.m saved").succeeds().says("is told above").stdout;
    let headings = answer.lines().filter(|line| line.starts_with("module.m.terraform_data.r"));
    assert!(headings.count() < 20, "{answer}");
    stack.firma("why module.m saved -keep=module.m").fails().says("saved plan");
}

#[test]
fn why_finds_the_one_unknown_value_among_many() {
    let stack = Stack::new(
        r#"variable "image" { default = "v1" }
resource "terraform_data" "web" {
  count            = 100
  triggers_replace = count.index == 90 ? var.image : "fixed"
}
resource "terraform_data" "list" {
  count = 2
  input = join(",", terraform_data.web[*].id)
}
"#,
    );
    stack.apply();
    let why = stack.firma("why -var image=v2 terraform_data.list[1].input").succeeds();
    assert!(
        why.stdout.contains("the provider gives terraform_data.web[90].id its value"),
        "{}",
        why.stdout
    );
}
