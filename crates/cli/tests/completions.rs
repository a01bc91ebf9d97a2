//! Tab completes a line in the real shells, on a terminal.

use crate::harness::{FIRMA, Stack};

/// What is typed, and the arguments that it has become when the line is run.
const LINES: [(&str, &str); 7] = [
    ("vali\t", "validate"),
    ("state replace-p\t", "state replace-provider"),
    ("-chdir=. plan -detailed\t", "-chdir=. plan -detailed-exitcode"),
    ("plan -parall\t3", "plan -parallelism=3"),
    ("plan -deprecation=module:l\t", "plan -deprecation=module:local"),
    ("plan -var-file=pro\t", "plan -var-file=production.tfvars"),
    ("apply -auto-a\tsav\t", "apply -auto-approve saved.plan"),
];

/// `setup` loads the script, which is in the file `_firma`.
fn completes(shell: &str, options: &str, setup: &str) {
    let mut stack = Stack::new("");
    stack.write("production.tfvars", "");
    stack.write("saved.plan", "");
    stack.write("_firma", stack.firma(&format!("completions {shell}")).succeeds().stdout);
    // This firma answers the shell's questions, and only notes any other command.
    let noting = format!("[ \"$1\" = __complete ] && exec '{FIRMA}' \"$@\"\necho \"$*\" >> ran");
    stack.write("bin/firma", format!("#!/bin/sh\n{noting}\n"));
    stack.run("chmod", "+x bin/firma").succeeds();
    let home = stack.path("").display().to_string();
    stack.set_env("PATH", &format!("{home}/bin:{}", std::env::var("PATH").unwrap()));
    stack.set_env("HOME", &home);
    stack.set_env("TERM", "dumb");

    let typed: String = LINES.iter().map(|(typed, _)| format!("firma {typed}\n")).collect();
    stack.write("keys", format!("{setup}\n{typed}"));
    stack.write("pty_driver.py", include_str!("../../../scripts/testbed/pty_driver.py"));
    stack.run("python", &format!("pty_driver.py keys {shell} {options}")).succeeds();
    assert_eq!(stack.read("ran").lines().collect::<Vec<_>>(), LINES.map(|(_, run)| run));
}

#[test]
fn bash_completes() {
    completes("bash", "--norc -i", "source _firma");
}

#[test]
fn zsh_completes() {
    completes("zsh", "-f -i", "fpath+=($PWD); autoload compinit; compinit -u -D");
}

#[test]
fn fish_completes() {
    completes("fish", "--no-config -i", "source _firma");
}
