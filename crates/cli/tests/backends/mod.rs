//! Remote backends, against real servers and beside OpenTofu.

mod credentials;
mod everywhere;
mod faults;
mod hangs;
mod history;
mod kills;
mod migration;
mod outages;
mod pg;
mod relay;
mod remote;
mod s3;
mod tls;

use std::io::{Read, Write};
use std::process::Child;

use crate::harness::Run;

/// A configuration with one object for each name.
fn objects(names: &str) -> String {
    let block = |name| format!("resource \"terraform_data\" \"{name}\" {{}}\n");
    names.split_whitespace().map(block).collect::<String>() + "output \"o\" { value = \"é\" }\n"
}

/// An apply that has planned, and holds the lock while it waits for approval.
struct Waiting(Child);

impl Waiting {
    fn at_prompt(mut child: Child) -> Self {
        let mut seen = Vec::new();
        while !String::from_utf8_lossy(&seen).contains("Enter a value") {
            let mut chunk = [0; 4096];
            let count = child.stdout.as_mut().unwrap().read(&mut chunk).unwrap();
            assert!(count > 0, "it ended: {:?}", Run::of(child));
            seen.extend(&chunk[..count]);
        }
        Self(child)
    }

    fn approve(mut self) -> Run {
        self.0.stdin.as_mut().unwrap().write_all(b"yes\n").unwrap();
        Run::of(self.0)
    }

    fn kill(mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

/// The id in an error about a lock.
fn lock_id(refused: &Run) -> String {
    let mut words = refused.stderr.split_whitespace().skip_while(|word| *word != "ID:");
    words.nth(1).unwrap().to_owned()
}
