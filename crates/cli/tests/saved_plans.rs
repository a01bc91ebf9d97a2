//! What may and may not change between `plan -out` and its apply.

use serde_json::json;

use crate::harness::{Server, Stack};

fn planned() -> Stack {
    let stack =
        Stack::new("variable \"size\" { type = number }\noutput \"size\" { value = var.size }\n");
    stack.write("terraform.tfvars", "size = 1");
    stack.firma("plan -var size=2 -out=saved").succeeds();
    stack
}

#[test]
fn the_planned_value_wins_over_a_file_that_a_flag_overrode() {
    let stack = planned();
    stack.firma("apply saved").succeeds();
    assert_eq!(stack.output("size"), json!(2));
}

#[test]
fn a_flag_may_repeat_the_planned_value_and_not_contradict_it() {
    let stack = planned();
    stack.firma("apply -var size=3 saved").fails().says("another value for var.size");
    stack.firma("apply -var size=2 saved").succeeds();
}

#[test]
fn flags_that_plan_say_to_plan_again() {
    let stack = planned();
    stack.firma("apply -keep=a.b saved").fails().says("Plan again with -keep");
    stack.firma("apply -adopt=a.b=1 saved").fails().says("Plan again with -adopt");
    stack.firma("apply -target=a.b saved").fails().says("firma plan");
}

#[test]
fn a_flag_against_refreshing_fits_any_plan() {
    let stack = planned();
    stack.firma("apply -refresh=false saved").succeeds();
    assert_eq!(stack.output("size"), json!(2));
}

#[test]
fn a_plan_belongs_to_its_workspace() {
    let stack = planned();
    stack.firma("workspace new other").succeeds();
    stack.firma("apply saved").fails().says("workspace");
}

#[test]
fn an_ephemeral_value_that_was_given_does_not_fall_back_to_its_default() {
    let stack = Stack::new(
        r#"
        variable "token" {
          ephemeral = true
          default   = "anonymous"
        }
        resource "terraform_data" "a" {
          provisioner "local-exec" { command = "echo ${var.token} > seen.txt" }
        }"#,
    );
    stack.firma("plan -var token=one -out=saved").succeeds();
    stack.firma("apply -input=false saved").fails().says("token");
    stack.firma("apply -var token=two saved").succeeds();
    assert_eq!(stack.read("seen.txt"), "two\n");
}

#[test]
fn edit_made_after_the_plan_needs_consent() {
    let server = Server::objects();
    let mut stack = Stack::initialized(
        r#"
        variable "api" { ephemeral = true }
        provider "restapi" {
          uri                  = var.api
          write_returns_object = true
        }
        resource "restapi_object" "pet" {
          path = "/objects"
          data = jsonencode({ id = "rex", kind = "dog" })
        }"#,
    );
    stack.set_env("TF_VAR_api", &server.url());
    stack.apply();
    stack.edit("main.tf", "dog", "wolf");
    stack.firma("plan -out=saved").succeeds();
    server.send("PUT", "/objects/rex", r#"{"id": "rex", "kind": "fox"}"#);

    let flag = "-allow=drift:restapi_object.pet";
    stack.firma("apply saved").fails().says("needs consent (drift)").says(flag);
    stack.firma("apply -json saved").fails().says("firma_consent").says(flag);
    assert!(server.request("GET", "/objects/rex").contains("fox"));
    stack.firma(&format!("apply {flag} saved")).succeeds();
    assert!(server.request("GET", "/objects/rex").contains("wolf"));
}
