//! The real `tftest`, a Python library for testing modules.

use crate::harness::{FIRMA, Stack};

#[test]
fn tftest_takes_a_module_through_its_whole_life() {
    let stack = Stack::new(
        r#"
        variable "names" { type = list(string) }
        module "pet" {
          source   = "./pet"
          for_each = toset(var.names)
          prefix   = each.key
        }
        output "prefixes" { value = [for pet in module.pet : pet.prefix] }"#,
    );
    stack.write(
        "pet/main.tf",
        r#"
        variable "prefix" {}
        resource "random_pet" "this" { prefix = var.prefix }
        output "prefix" { value = random_pet.this.prefix }"#,
    );
    stack.write("lifecycle.py", include_str!("tftest_lifecycle.py"));
    stack.run("python", &format!("lifecycle.py '{FIRMA}'")).succeeds().says("destroyed 2");
}
