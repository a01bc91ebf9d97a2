//! `-generate-config-out` writes blocks that the next plan accepts, or fails and says why.

use crate::harness::{Server, Stack};

const OBJECTS: &str = r#"
resource "aws_vpc" "main" { cidr_block = "10.9.0.0/16" }
resource "aws_subnet" "main" {
  vpc_id     = aws_vpc.main.id
  cidr_block = "10.9.1.0/24"
  tags       = { Spaced = "{\"b\": 1}" }
}
resource "aws_internet_gateway" "main" { vpc_id = aws_vpc.main.id }
resource "aws_route_table" "main" {
  vpc_id = aws_vpc.main.id
  route {
    cidr_block = "0.0.0.0/0"
    gateway_id = aws_internet_gateway.main.id
  }
}
resource "aws_iam_policy" "main" {
  policy = "{\"Version\": \"2012-10-17\", \"Statement\": [{\"Effect\": \"Allow\", \"Action\": \"s3:*\", \"Resource\": \"*\"}]}"
}
resource "aws_ssm_parameter" "main" {
  name  = "password"
  type  = "SecureString"
  value = "hunter2"
}
output "ids" {
  value = {
    aws_subnet        = aws_subnet.main.id
    aws_route_table   = aws_route_table.main.id
    aws_iam_policy    = aws_iam_policy.main.id
    aws_ssm_parameter = aws_ssm_parameter.main.id
  }
}
"#;

#[test]
fn generated_blocks_are_valid_unless_they_need_a_sensitive_value() {
    let moto = Server::moto();
    let mut stack = Stack::initialized(OBJECTS);
    stack.set_env("AWS_ENDPOINT_URL", &moto.url());
    stack.apply();
    let ids = stack.output("ids");
    let import = |type_name: &str| {
        format!("import {{\nto = {type_name}.imported\nid = {}\n}}\n", ids[type_name])
    };
    stack.firma("workspace new empty").succeeds();

    stack
        .write("main.tf", ["aws_subnet", "aws_route_table", "aws_iam_policy"].map(import).concat());
    stack.firma("plan -generate-config-out=valid.tf").succeeds();
    stack.firma("plan").succeeds().says("3 to import, 0 to add, 0 to change, 0 to destroy");
    let generated = stack.read("valid.tf");
    assert!(generated.contains("policy = jsonencode({"), "{generated}");
    // To respell this one would update the tag.
    assert!(generated.contains(r#"Spaced = "{\"b\": 1}""#), "{generated}");

    stack.write("valid.tf", "");
    stack.write("main.tf", import("aws_ssm_parameter"));
    let run = stack.firma("plan -generate-config-out=invalid.tf").fails().never_says("hunter2");
    run.says("Generated configuration is invalid").says("must be specified");
    assert!(stack.read("invalid.tf").contains("null # sensitive"));
}
