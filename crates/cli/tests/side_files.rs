//! The files that a command line names for its output, and for the state.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;

use crate::harness::Stack;

const ONE: &str = "resource \"terraform_data\" \"a\" {}\n";

#[test]
fn json_into_makes_an_old_file_private() {
    let stack = Stack::new(ONE);
    stack.write("out.json", "");
    std::fs::set_permissions(stack.path("out.json"), Permissions::from_mode(0o644)).unwrap();
    stack.firma("show -json-into=out.json").succeeds();
    assert_eq!(stack.path("out.json").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[cfg(target_os = "linux")]
#[test]
fn output_that_is_lost_fails_the_command_but_stops_no_apply() {
    let stack = Stack::new(ONE);
    stack.firma("apply -auto-approve -json-into=/dev/full").fails().says("Cannot write the output");
    assert_eq!(stack.addresses(), ["terraform_data.a"]);
}

#[test]
fn one_state_under_two_spellings_is_one_state() {
    let stack = Stack::new(ONE);
    stack.apply();
    let mv = |rest| stack.firma(&format!("state mv -state-out=./terraform.tfstate {rest}"));
    mv("-state=terraform.tfstate terraform_data.a terraform_data.b").succeeds();
    mv("terraform_data.b terraform_data.c").succeeds();
    assert_eq!(stack.addresses(), ["terraform_data.c"]);
}
