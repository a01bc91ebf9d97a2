//! What a command says of local files that it did not find as they should be.

use std::collections::BTreeSet;

use firma_state::JournalEntry;
use firma_syntax::Diagnostic;

use super::files::Files;
use crate::damage::LEFT_ALONE;
use crate::private_file::unused;
use crate::recovery_notice::some_of;

const NOT_RECOVERED: &str = "The work of an interrupted apply was not recovered";

pub(super) fn gap(name: &str, lines: usize) -> Diagnostic {
    Diagnostic::warning(
        "Part of the state's journal is damaged",
        format!(
            "{name} has damaged lines, {lines} in all, which were skipped. Before you apply, \
             check that what the plan creates does not exist already."
        ),
    )
}

pub(super) fn orphaned(files: &Files, entries: &[JournalEntry]) -> Diagnostic {
    let (journal, state) = (files.journal.display(), files.state.display());
    let about = instances_in(entries);
    Diagnostic::warning(
        NOT_RECOVERED,
        format!(
            "{journal} builds on an earlier content of {state}, which something else has changed \
             since. The state may lack what that apply did: check these instances, and import \
             what exists. The next apply keeps the journal as {}.\n\n{about}",
            unused(&files.orphaned_journal()).display()
        ),
    )
}

pub(super) fn stranded(files: &Files, entries: &[JournalEntry]) -> Diagnostic {
    let detail = format!(
        "{} holds the work of an interrupted apply, which a restored or pushed state may lack: \
         check these instances, and import what exists. The journal is then kept as {}.\n\n{}",
        files.journal.display(),
        unused(&files.orphaned_journal()).display(),
        instances_in(entries)
    );
    Diagnostic::warning(NOT_RECOVERED, detail)
}

fn instances_in(entries: &[JournalEntry]) -> String {
    let addresses: BTreeSet<_> = entries.iter().map(JournalEntry::addr).collect();
    match addresses.len() {
        0 => "None of its entries can be read.".to_owned(),
        count => some_of(&addresses, count),
    }
}

pub(super) fn torn(files: &Files) -> Diagnostic {
    Diagnostic::warning(
        "Recovered a state whose writing was cut off",
        format!(
            "{} is torn, so its whole copy in {} was read. The next apply mends it.",
            files.state.display(),
            files.pending.display()
        ),
    )
}

pub(super) fn damaged(
    files: &Files,
    mut error: Diagnostic,
    stranded: Option<Diagnostic>,
) -> Diagnostic {
    let backup = files.state.with_added_extension("backup");
    error.detail.extend([LEFT_ALONE, " Put a good copy in its place."]);
    if backup.exists() {
        error.detail += &format!(" {} holds it was before its last change.", backup.display());
    }
    if files.history.exists() {
        error.detail += " \"firma state history\" lists the snapshots that can be restored.";
    }
    error.detail.extend(stranded.map(|it| format!("\n\n{}", it.detail)));
    error
}

/// `output` is what `-state-out` names.
pub(super) fn unfinished_output(output: &Files) -> Diagnostic {
    let (journal, state) = (output.journal.display(), output.state.display());
    Diagnostic::error(
        "An interrupted apply wrote to the file that -state-out names",
        format!(
            "{journal} holds its work, which the state to be read lacks. To go on from that \
             work, give -state={state}. To go on without it, move the journal away."
        ),
    )
}
