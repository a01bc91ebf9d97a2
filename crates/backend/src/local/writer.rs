//! The thread that commits journal entries in groups, and now and then folds them into the state.

use std::collections::HashSet;
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use firma_model::InstanceAddr;
use firma_state::{JournalEntry, SequenceNumber, State};
use firma_syntax::Diagnostic;
use parking_lot::Mutex;

use super::disk::{Disk, Journaling};
use super::journal_file::Bridge;
use crate::RunControl;
use crate::commit_queue::{Batch, Inbox, Writer};

/// How long an entry that nobody waits for may stay written but not synced.
const SYNC_DELAY: Duration = Duration::from_millis(100);

/// How long other tools, which read no journal, may lag behind an apply.
pub(super) const FOLD_INTERVAL: Duration = Duration::from_secs(20);

/// Folds take at most one part in this many of an apply's time, however large the state.
const FOLD_SHARE: u32 = 20;

/// The least room that is held for the result of each create.
const RESULT_ROOM: usize = 64 << 10;

pub(super) fn start(
    disk: Arc<Mutex<Disk>>,
    base: &State,
    fold_interval: Duration,
    control: &RunControl,
) -> Result<Writer, Diagnostic> {
    let bridge = Some(disk.lock().bridge_to(base));
    Writer::start(control, move |inbox| {
        let committer = Committer {
            inbox,
            bridge,
            unfolded: Vec::new(),
            is_started: false,
            has_failed: false,
            received: SequenceNumber::default(),
            rescued: SequenceNumber::default(),
            open_intents: HashSet::new(),
            result_room: RESULT_ROOM,
            sync_due: None,
            fold_due: None,
            fold_interval,
        };
        committer.run(&disk);
    })
}

struct Committer<'a> {
    inbox: &'a Inbox,
    /// This and the next are what the state file lacks.
    bridge: Option<Bridge>,
    unfolded: Vec<JournalEntry>,
    is_started: bool,
    has_failed: bool,
    /// The last entry that was taken from the queue. Until something fails, it is in the file.
    received: SequenceNumber,
    rescued: SequenceNumber,
    open_intents: HashSet<InstanceAddr>,
    result_room: usize,
    sync_due: Option<Instant>,
    fold_due: Option<Instant>,
    fold_interval: Duration,
}

impl Committer<'_> {
    fn run(mut self, disk: &Mutex<Disk>) {
        loop {
            let due = self.sync_due.into_iter().chain(self.fold_due).min();
            let Batch { entries, is_awaited, is_last } = self.inbox.next(due);
            let disk = &mut *disk.lock();
            if is_awaited && self.inbox.is_verifying() {
                self.prepare_first_write(disk);
            }
            for entry in entries {
                if let Err(error) = self.write(disk, &entry) {
                    // An intent that is on the disk should be followed by its create.
                    self.sync(disk);
                    self.fail(&error, disk.journal_path());
                }
                self.unfolded.push(entry);
                self.received.0 += 1;
            }
            let is_due = |due: Option<Instant>| due.is_some_and(|due| due <= Instant::now());
            if is_awaited || is_due(self.sync_due) {
                self.sync(disk);
            }
            // The save that follows makes the rest durable.
            if is_last {
                return;
            }
            if self.has_failed {
                self.rescue(disk);
            } else if is_due(self.fold_due) {
                self.fold(disk);
            }
        }
    }

    /// Starts the journal with room for one result. The sync that follows proves write access.
    fn prepare_first_write(&mut self, disk: &mut Disk) {
        if let Err(error) = disk.check_state_file() {
            return self.fail(&error, disk.state_path());
        }
        match self.start_journal(disk).and_then(|()| disk.journal()?.reserve(RESULT_ROOM)) {
            Ok(()) => self.sync_due = Some(Instant::now()),
            Err(error) => self.fail(&error, disk.journal_path()),
        }
    }

    fn start_journal(&mut self, disk: &mut Disk) -> io::Result<()> {
        match (std::mem::replace(&mut self.is_started, true), &self.bridge) {
            (false, Some(bridge)) => disk.start_journal(bridge),
            _ => Ok(()),
        }
    }

    fn write(&mut self, disk: &mut Disk, entry: &JournalEntry) -> io::Result<()> {
        self.start_journal(disk)?;
        let is_intent = matches!(entry, JournalEntry::Intent { .. });
        let line = disk.entry_line(entry)?;
        let journal = disk.journal()?;
        self.result_room = self.result_room.max(2 * line.len());
        // A create's result takes the room that was held for it. No other line may.
        let is_result = matches!(entry, JournalEntry::Instance { .. })
            && self.open_intents.remove(entry.addr());
        let held = self.open_intents.len() + usize::from(is_intent);
        if !is_result && held > 0 {
            journal.reserve(line.len() + held * self.result_room)?;
        }
        journal.append(&line)?;
        if is_intent {
            self.open_intents.insert(entry.addr().clone());
        }
        self.sync_due.get_or_insert_with(|| Instant::now() + SYNC_DELAY);
        self.fold_due.get_or_insert_with(|| Instant::now() + self.fold_interval);
        Ok(())
    }

    fn sync(&mut self, disk: &mut Disk) {
        if self.sync_due.take().is_none() {
            return;
        }
        match disk.journal().and_then(|journal| journal.sync()) {
            Err(error) => self.fail(&error, disk.journal_path()),
            Ok(()) if self.has_failed => {}
            Ok(()) => self.inbox.confirm(self.received),
        }
    }

    /// The journal stays whole whatever comes of this, so a failure is left to the final save.
    fn fold(&mut self, disk: &mut Disk) {
        self.fold_due = None;
        let started = Instant::now();
        if disk.write_snapshot(&self.build_state(disk), Journaling::GoesOn).is_ok() {
            (self.bridge, self.unfolded) = (None, Vec::new());
        }
        self.fold_interval = self.fold_interval.max(started.elapsed() * FOLD_SHARE);
    }

    /// Brings the rescue file up to date, since the journal may lack entries.
    fn rescue(&mut self, disk: &mut Disk) {
        self.fold_due = None;
        if self.rescued < self.received && !self.inbox.is_verifying() {
            // The final save reports a failure.
            let _ = disk.write_rescue_file(&self.build_state(disk));
        }
        self.rescued = self.received;
        self.inbox.confirm_rescued(self.rescued);
    }

    fn build_state(&self, disk: &Disk) -> State {
        let mut state = disk.stored().clone();
        self.bridge.iter().for_each(|bridge| bridge.clone().apply_to(&mut state));
        self.unfolded.iter().for_each(|entry| state.apply_entry(entry.clone()));
        state
    }

    fn fail(&mut self, error: &io::Error, path: &Path) {
        self.has_failed = true;
        self.inbox.fail(&path.display().to_string(), error);
    }
}
