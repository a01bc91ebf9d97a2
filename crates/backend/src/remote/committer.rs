//! Commits an apply's entries to a service: one upload at a time, with all that waited for it.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use firma_model::InstanceAddr;
use firma_state::{JournalEntry, SequenceNumber, State, UnfinishedApply};
use parking_lot::Mutex;

use super::Fault;
use super::store::Remote;
use super::tracker::{Tracker, describe_rescue};
use crate::commit_queue::Inbox;
use crate::recovery_notice::SHOWN;

/// How long an entry that nobody waits for may wait for company. A result is mostly followed at
/// once by an intent, which would else have to sit out the result's upload before its own.
const UPLOAD_DELAY: Duration = Duration::from_millis(50);

/// Runs until the journal is closed. `state` is what its entries build on.
pub(super) fn run(inbox: &Inbox, remote: &Mutex<Remote>, state: State) {
    let (received, finished) = (SequenceNumber::default(), BTreeSet::new());
    let mut committer = Committer { inbox, state, received, finished, rescue_description: None };
    let (mut uploaded, mut due, mut has_failed) = (SequenceNumber::default(), None, false);
    loop {
        if committer.received > uploaded && !has_failed {
            due.get_or_insert_with(|| Instant::now() + UPLOAD_DELAY);
        }
        let batch = inbox.next(due);
        // The save that follows uploads the rest.
        if batch.is_last {
            return;
        }
        committer.apply(batch.entries);
        let remote = &mut *remote.lock();
        if !has_failed && (batch.is_awaited || due.is_some_and(|due| due <= Instant::now())) {
            due = None;
            match committer.upload(remote) {
                Ok(ticket) => uploaded = ticket,
                Err(fault) => {
                    has_failed = true;
                    inbox.fail(&remote.tracker.location, &fault);
                }
            }
        }
        if has_failed {
            committer.rescue(&mut remote.tracker);
        }
    }
}

struct Committer<'a> {
    inbox: &'a Inbox,
    /// With the entries up to `received`.
    state: State,
    received: SequenceNumber,
    finished: BTreeSet<InstanceAddr>,
    /// Set while the rescue file is up to date.
    rescue_description: Option<String>,
}

impl Committer<'_> {
    fn apply(&mut self, entries: Vec<JournalEntry>) {
        for entry in entries {
            self.received.0 += 1;
            self.rescue_description = None;
            if !matches!(entry, JournalEntry::Intent { .. }) {
                self.finished.insert(entry.addr().clone());
            }
            self.state.apply_entry(entry);
        }
    }

    /// Returns the last entry that the upload has.
    fn upload(&mut self, remote: &mut Remote) -> Result<SequenceNumber, Fault> {
        let ticket = self.received;
        // The rescue file has to name this upload's revision too.
        self.rescue_description = None;
        let encoded = if ticket == SequenceNumber::default() {
            remote.tracker.encode_unchanged()?
        } else {
            self.state.record.unfinished_apply = Some(UnfinishedApply {
                finished: self.finished.iter().take(SHOWN).cloned().collect(),
                count: self.finished.len(),
            });
            remote.tracker.encode(&self.state)?
        };
        remote.upload(encoded, |tracker| {
            self.inbox.mark_delayed();
            self.apply(self.inbox.next(Some(Instant::now())).entries);
            self.rescue(tracker)
        })?;
        if self.received == ticket {
            remote.tracker.rescue_file.remove();
        }
        self.inbox.confirm(ticket);
        Ok(ticket)
    }

    /// Brings the rescue file up to date, and returns a sentence about it.
    fn rescue(&mut self, tracker: &mut Tracker) -> String {
        let description = if self.inbox.is_verifying() {
            "Nothing has been changed yet.".to_owned()
        } else {
            let write = || describe_rescue(tracker.rescue(&self.state));
            self.rescue_description.get_or_insert_with(write).clone()
        };
        self.inbox.confirm_rescued(self.received);
        description
    }
}
