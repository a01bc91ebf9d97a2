//! Works out the state from what is on the disk, whatever moment a crash came at.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;
use std::time::Duration;

use firma_state::{JournalEntry, LoadedState, State};
use firma_syntax::{Diagnostic, Diagnostics};
use serde::de::DeserializeOwned;

use super::files::Files;
use super::journal_file::{Bridge, Scan, VERSION};
use super::notices;
use super::state_file::{NO_STATE, StateFile, hash, is_blank, is_placeholder};
use crate::Cipher;
use crate::damage::{explain, is_json};
use crate::history::Summary;
use crate::private_file::read_if_present;
use crate::recovery_notice::recovered;

/// The state, and what the next write has to know of the files.
#[derive(Default)]
pub(super) struct Found {
    pub loaded: LoadedState,
    /// Of the state file, as it was read.
    pub hash: String,
    /// Of the state file, if it is whole.
    pub summary: Option<Summary>,
    /// The state file alone does not hold the state as it should be written.
    pub needs_write: bool,
    /// The state file was opened by a fallback method.
    pub by_fallback: bool,
    /// The state has entries that only the journal holds.
    pub is_replayed: bool,
    /// There is a journal with entries that could not be replayed.
    pub orphaned_journal: bool,
}

#[derive(PartialEq)]
struct Contents {
    journal: Option<Vec<u8>>,
    pending: Option<Vec<u8>>,
    state: Option<Vec<u8>>,
}

/// Reads through `locked`, if this process holds the lock.
pub(super) fn recover(
    files: &Files,
    locked: Option<&StateFile>,
    cipher: &Cipher,
) -> Result<Found, Diagnostic> {
    let mut contents = read(files, locked)?;
    // Without the lock, what looks wrong may be another process in the middle of a write.
    for _ in 0..if locked.is_some() { 0 } else { 5 } {
        let found = interpret(files, &contents, cipher);
        if found.as_ref().is_ok_and(|found| !found.orphaned_journal) {
            return found;
        }
        std::thread::sleep(Duration::from_millis(30));
        if std::mem::replace(&mut contents, read(files, locked)?) == contents {
            return found;
        }
    }
    interpret(files, &contents, cipher)
}

/// In the opposite order to that in which a writer finishes with them.
fn read(files: &Files, locked: Option<&StateFile>) -> Result<Contents, Diagnostic> {
    let named = |path: &Path, read: io::Result<Option<Vec<u8>>>| {
        let detail = |error| format!("{}: {error}.", path.display());
        read.map_err(|error| Diagnostic::error("The state cannot be read", detail(error)))
    };
    let by_name = |path| named(path, read_if_present(path));
    Ok(Contents {
        journal: by_name(&files.journal)?,
        pending: by_name(&files.pending)?,
        state: match locked {
            Some(file) => named(&files.state, file.read().map(Some))?,
            None => by_name(&files.state)?,
        },
    })
}

fn interpret(files: &Files, contents: &Contents, cipher: &Cipher) -> Result<Found, Diagnostic> {
    let mut found = Found { hash: NO_STATE.to_owned(), ..Found::default() };
    let (name, mut base) = (files.state.display().to_string(), found.hash.clone());
    let damaged = |error| notices::damaged(files, error, stranded(files, cipher));
    let mut is_new_or_emptied = false;
    if let Some(bytes) = contents.state.as_deref().filter(|bytes| !is_placeholder(bytes)) {
        found.hash = hash(bytes);
        base = found.hash.clone();
        match (decode(&files.state, bytes, cipher, &mut found), &contents.pending) {
            (Ok(()), _) => found.summary = Some(Summary::of(&found.loaded.state)),
            (Err(error), _) if is_json(bytes) => return Err(error),
            (Err(_), Some(pending)) if is_json(pending) => {
                decode(&files.pending, pending, cipher, &mut found)?;
                base = hash(pending);
                found.needs_write = true;
                found.loaded.warnings.push(notices::torn(files));
            }
            (Err(_), _) if is_blank(bytes) => is_new_or_emptied = true,
            (Err(error), _) => return Err(damaged(explain(&name, bytes).unwrap_or(error))),
        }
    }
    let replayed = match &contents.journal {
        Some(journal) => replay(files, journal, &base, cipher, &mut found)?,
        None => 0,
    };
    // A journal that fits began with an empty state, and so holds everything.
    if is_new_or_emptied && replayed == 0 {
        let journal = found.orphaned_journal.then(|| files.journal.clone());
        if let Some(evidence) = journal.or_else(|| super::blank::evidence(files, cipher)) {
            let detail = format!(
                "{name} is empty, and {} shows that it was not always. If no object is left to \
                 manage, delete the empty file.",
                evidence.display()
            );
            return Err(damaged(Diagnostic::error("The state cannot be read", detail)));
        }
    }
    found.is_replayed = replayed > 0;
    found.loaded.fingerprint = format!("{base}+{replayed}");
    found.loaded.revision.clone_from(&found.loaded.fingerprint);
    Ok(found)
}

fn decode(path: &Path, bytes: &[u8], cipher: &Cipher, found: &mut Found) -> Result<(), Diagnostic> {
    let name = path.display().to_string();
    let opened = cipher.unseal(&name, bytes)?;
    let (mut state, notices) = firma_state::decode(&name, &opened.bytes)?;
    // The file may be a rescue file or an upload that was copied here.
    (state.record.same_as_fingerprint, state.record.replaces_revisions) = (None, None);
    found.by_fallback = opened.by_fallback;
    found.needs_write = opened.by_fallback || !notices.is_empty();
    found.loaded = LoadedState { state, exists: true, warnings: notices, ..LoadedState::default() };
    Ok(())
}

/// Applies the entries after the last line that names `base`, and returns how many there were.
fn replay(
    files: &Files,
    journal: &[u8],
    base: &str,
    cipher: &Cipher,
    found: &mut Found,
) -> Result<usize, Diagnostic> {
    let name = files.journal.display().to_string();
    let scan = Scan::of(journal, base);
    let refusal = |why: &str| {
        let detail = format!(
            "{name} holds the work of an interrupted apply, but {why}. To go on without that \
             work, move the file away: objects that only it knows of must then be imported."
        );
        Diagnostic::error("The state's journal cannot be read", detail)
    };
    if let Some(version) = scan.version.filter(|version| *version != VERSION) {
        return Err(refusal(&format!("it has format version {version}: use a newer firma")));
    }
    if scan.entries.is_empty() {
        // A long create outlasts the fold that follows its intent.
        let LoadedState { state, warnings: notices, .. } = &mut found.loaded;
        if scan.bridge.is_some() && !state.record.unfinished_creates.is_empty() {
            let whereabouts = format!("What it did is in {}.", files.state.display());
            notices.push(recovered(&whereabouts, (&BTreeSet::new(), 0), state));
        }
        return Ok(0);
    }
    if !scan.has_first_base && scan.bridge.is_none() {
        return Err(refusal("its beginning is damaged"));
    }
    let malformed = || refusal("an entry is malformed");
    let entries = scan.entries.iter().map(|text| open(&name, text, cipher)?.ok_or_else(malformed));
    let Some(bridge) = scan.bridge else {
        let entries: Vec<_> = entries.filter_map(Result::ok).collect();
        found.loaded.warnings.push(notices::orphaned(files, &entries));
        found.orphaned_journal = true;
        return Ok(0);
    };
    let entries = entries.collect::<Result<Vec<JournalEntry>, _>>()?;
    let LoadedState { state, exists, warnings: notices, .. } = &mut found.loaded;
    if !bridge.is_empty() {
        open::<Bridge>(&name, bridge, cipher)?.ok_or_else(malformed)?.apply_to(state);
    }
    apply_and_report(&name, entries, state, notices);
    if scan.damaged > 0 {
        notices.push(notices::gap(&name, scan.damaged));
    }
    state.serial = state.serial.saturating_add(1);
    *exists = true;
    found.needs_write = true;
    Ok(scan.entries.len())
}

/// `None` if the text is not what it should be.
fn open<T: DeserializeOwned>(
    name: &str,
    text: &str,
    cipher: &Cipher,
) -> Result<Option<T>, Diagnostic> {
    Ok(serde_json::from_slice(&cipher.unseal(name, text.as_bytes())?.bytes).ok())
}

fn apply_and_report(
    name: &str,
    entries: Vec<JournalEntry>,
    state: &mut State,
    notices: &mut Diagnostics,
) {
    let results = entries.iter().filter(|entry| !matches!(entry, JournalEntry::Intent { .. }));
    let finished: BTreeSet<_> = results.map(|entry| entry.addr().clone()).collect();
    entries.into_iter().for_each(|entry| state.apply_entry(entry));
    let whereabouts = format!(
        "What it did is in {name}, and the next apply writes it to the state file. Until then, \
         other tools do not see it."
    );
    notices.push(recovered(&whereabouts, (&finished, finished.len()), state));
}

/// A warning that names all that the journal has entries for, where there is no state to build on.
pub(super) fn stranded(files: &Files, cipher: &Cipher) -> Option<Diagnostic> {
    let journal = read_if_present(&files.journal).ok()??;
    let texts = Scan::of(&journal, "no hash").entries;
    let entries: Vec<_> = texts.iter().filter_map(|text| open("", text, cipher).ok()?).collect();
    (!texts.is_empty()).then(|| notices::stranded(files, &entries))
}
