//! A lock is released, or the user is told that it was not.

use crate::harness::{Server, Stack};

/// The server does not know its method for unlocking.
fn backend(server: &Server) -> String {
    let url = server.url();
    format!(
        "terraform {{\nbackend \"http\" {{\naddress = \"{url}/state\"\nretry_max = 0\n\
         lock_address = \"{url}/state\"\nunlock_address = \"{url}/state\"\n\
         unlock_method = \"REFUSED\"\n}}\n}}\n"
    )
}

#[test]
fn every_command_reports_a_lock_that_it_cannot_release() {
    for command in [
        "plan",
        "taint terraform_data.a",
        "untaint terraform_data.absent",
        "import terraform_data.b id",
        "state rm terraform_data.a",
        "state mv -dry-run terraform_data.a terraform_data.b",
        "state push old.json",
    ] {
        let stack = Stack::new("resource \"terraform_data\" \"a\" {}");
        stack.apply();
        std::fs::rename(stack.path("terraform.tfstate"), stack.path("old.json")).unwrap();
        let server = Server::script("http_backend.py", &[]);
        server.send("POST", "/state", &stack.read("old.json"));
        stack.write("backend.tf", backend(&server));
        stack.write("b.tf", "resource \"terraform_data\" \"b\" {}");
        stack.firma("init").succeeds();
        stack.firma(command).says("could not be released");
    }
}
