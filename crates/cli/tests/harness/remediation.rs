//! Takes the remediations from a refused apply, and runs them as printed.

use super::{FIRMA, Run, Stack};

/// One `purpose: how` line of a refusal.
#[derive(Debug)]
pub struct Remediation {
    /// Without the risk that follows it in parentheses.
    pub purpose: String,
    /// Flags, a command, blocks to paste, or the description of an edit.
    pub how: String,
}

fn parse_remediation(line: &str) -> Option<Remediation> {
    let line = line.strip_prefix("  ").filter(|line| line.starts_with(char::is_uppercase))?;
    let (purpose, rest) = line.split_at(line.find([':', '('])?);
    let (_, how) = rest.split_once(if rest.starts_with('(') { "):" } else { ":" })?;
    Some(Remediation { purpose: purpose.trim_end().into(), how: how.trim_start().into() })
}

impl Run {
    /// The remediations of all refusals, in the order in which they are printed.
    pub fn list_remediations(&self) -> Vec<Remediation> {
        let mut lines = self.stderr.lines().peekable();
        let mut remediations = Vec::new();
        while let Some(line) = lines.next() {
            let Some(mut remediation) = parse_remediation(line) else { continue };
            while let Some(line) = lines.next_if(|line| line.starts_with("    ")) {
                remediation.how += &format!("{line}\n");
            }
            remediations.push(remediation);
        }
        remediations
    }

    /// What each refusal prints under `purpose`.
    #[track_caller]
    pub fn find_remediations(&self, purpose: &str) -> Vec<String> {
        let matches = self.list_remediations().into_iter().filter(|line| line.purpose == purpose);
        let matches: Vec<_> = matches.map(|remediation| remediation.how).collect();
        assert!(!matches.is_empty(), "no {purpose:?} in:\n{}", self.stderr);
        matches
    }
}

impl Stack {
    /// Runs firma with `arguments` and with `remediations` as a user would paste them: flags into a
    /// shell, and blocks into a new `firma.hcl`.
    pub fn run_remediations(&self, arguments: &str, remediations: &[String]) -> Run {
        let (flags, blocks): (Vec<_>, Vec<_>) =
            remediations.iter().map(String::as_str).partition(|how| how.starts_with('-'));
        if !blocks.is_empty() {
            self.write("firma.hcl", blocks.join("\n") + "\n");
        }
        self.write("remediation.sh", format!("exec \"$1\" {arguments} {}\n", flags.join(" ")));
        self.run("sh", &shlex::try_join(["remediation.sh", FIRMA]).unwrap())
    }
}
