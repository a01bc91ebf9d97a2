//! Writes one local state, in an order that leaves it recoverable at every moment.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use firma_state::{JournalEntry, LoadedState, State};
use firma_syntax::Diagnostic;
use serde::Serialize;

use super::backups::list_automatic_backups;
use super::files::{Files, Layout};
use super::journal_file::{Bridge, JournalFile, Line};
use super::lock::Lock;
use super::notices;
use super::recover::{Found, recover, stranded};
use super::state_file::{StateFile, hash, is_blank, is_placeholder};
use crate::history::Summary;
use crate::private_file::{
    Durability, get_parent_directory, remove_if_present, replace, unless_missing, unused,
};
use crate::rescue::{self, CHANGED, Cause, OwnWrites, RescueFile};
use crate::{Cipher, History, RunControl};

/// How long a failed save waits before each further attempt.
const RETRY_PAUSES: [Duration; 2] = [Duration::from_millis(100), Duration::from_millis(400)];

/// Whether more entries may follow a snapshot in the same journal.
#[derive(Clone, Copy)]
pub(super) enum Journaling {
    GoesOn,
    Ends,
}

pub(super) struct Disk {
    layout: Layout,
    cipher: Cipher,
    lock: Option<Lock>,
    /// The state as it was last read or written.
    stored: State,
    exists: bool,
    /// Of the file that is written, if it has been read.
    hash: Option<String>,
    /// The file that is written does not hold `stored` by itself, or not as it should.
    needs_write: bool,
    /// `stored` has entries that only the journal holds.
    is_replayed: bool,
    /// The last attempt to write it met another's work.
    is_contested: bool,
    /// A journal beside it has entries that `stored` lacks.
    orphaned_journal: bool,
    journal: Option<JournalFile>,
    history: History,
    /// False under `-backup=-`.
    keeps_snapshots: bool,
    /// The state was read with a fallback method, so its backups need the new key too.
    is_rotating_key: bool,
    /// Of the file that was read, until the first write replaces it.
    original: Option<Summary>,
    /// Of the last load.
    loaded_revision: Option<String>,
    rescue_file: RescueFile,
}

impl Disk {
    pub fn new(layout: Layout, cipher: Cipher, control: &RunControl) -> Self {
        Self {
            history: History::new(layout.output.history.clone(), &cipher),
            keeps_snapshots: layout.backup.is_some(),
            is_rotating_key: false,
            original: None,
            loaded_revision: None,
            rescue_file: RescueFile::new(&layout.root, control),
            layout,
            cipher,
            lock: None,
            stored: State::default(),
            exists: false,
            hash: None,
            needs_write: true,
            is_replayed: false,
            is_contested: false,
            orphaned_journal: true,
            journal: None,
        }
    }

    pub fn lock(&mut self, operation: &str, timeout: Duration) -> Result<(), Diagnostic> {
        if self.lock.is_none() {
            self.lock = Some(Lock::take(&self.layout.output, operation, timeout)?);
        }
        Ok(())
    }

    pub fn find(&self) -> Result<Found, Diagnostic> {
        let locked = self.lock.as_ref().map(Lock::file).filter(|_| self.layout.is_in_place());
        recover(&self.layout.input, locked, &self.cipher)
    }

    pub fn load(&mut self) -> Result<LoadedState, Diagnostic> {
        let in_place = self.layout.is_in_place();
        if !in_place && self.layout.output.journal.exists() {
            return Err(notices::unfinished_output(&self.layout.output));
        }
        self.history.ignore_in_git();
        let found = self.find()?;
        self.is_rotating_key = found.by_fallback && in_place;
        self.is_replayed = found.is_replayed && in_place;
        (self.stored, self.exists) = (found.loaded.state.clone(), found.loaded.exists);
        self.loaded_revision = Some(found.loaded.revision.clone());
        self.hash = in_place.then_some(found.hash);
        self.original = found.summary.filter(|_| in_place);
        self.needs_write = found.needs_write || !in_place;
        self.orphaned_journal = found.orphaned_journal || !in_place;
        self.journal = None;
        Ok(found.loaded)
    }

    pub fn stranded(&self) -> Option<Diagnostic> {
        stranded(&self.layout.output, &self.cipher)
    }

    /// What leads from the stored state to `base`.
    pub fn bridge_to(&mut self, base: &State) -> Bridge {
        let entries = base.entries_since(&self.stored);
        Bridge { lineage: self.lineage(base), entries, record: base.record.clone() }
    }

    pub fn cipher(&self) -> &Cipher {
        &self.cipher
    }

    pub fn input_files(&self) -> &Files {
        &self.layout.input
    }

    pub fn stored(&self) -> &State {
        &self.stored
    }

    pub fn start_journal(&mut self, bridge: &Bridge) -> io::Result<()> {
        // What an earlier journal holds must be in the state file before that journal goes.
        if self.needs_write {
            self.write_snapshot(&self.stored.clone(), Journaling::Ends)?;
        }
        self.tidy()?;
        let hash = self.hash.as_deref().unwrap_or_default();
        let line = Line::Base { hash, bridge: &self.seal_line(bridge)? };
        fs::create_dir_all(get_parent_directory(&self.layout.output.journal))?;
        let path = &self.layout.output.journal;
        let created = JournalFile::create(path, line);
        self.journal = Some(created.inspect_err(|_| _ = fs::remove_file(path))?);
        Ok(())
    }

    /// Fails if the state file cannot be opened for writing, or another writer has changed it.
    pub fn check_state_file(&self) -> io::Result<()> {
        let is_untouched = match &self.lock {
            Some(lock) => self.is_untouched(lock.file(), &lock.file().read()?)?,
            None if self.layout.output.state.exists() => {
                let file = StateFile::open(&self.layout.output.state)?;
                self.is_untouched(&file, &file.read()?)?
            }
            None => true,
        };
        if is_untouched { Ok(()) } else { Err(io::Error::other(CHANGED)) }
    }

    /// Removes the files of an apply that changed nothing.
    pub fn discard(&mut self) {
        self.rescue_file.remove();
        if self.journal.is_some() {
            let _ = self.tidy();
        }
    }

    pub fn state_path(&self) -> &Path {
        &self.layout.output.state
    }

    pub fn journal(&mut self) -> io::Result<&mut JournalFile> {
        self.journal.as_mut().ok_or_else(|| io::Error::other("the journal could not be started"))
    }

    pub fn journal_path(&self) -> &Path {
        &self.layout.output.journal
    }

    pub fn entry_line(&self, entry: &JournalEntry) -> io::Result<String> {
        Ok(Line::Entry(&self.seal_line(entry)?).encode())
    }

    fn seal_line(&self, content: &impl Serialize) -> io::Result<String> {
        let sealed = self.cipher.seal(serde_json::to_vec(content)?).map_err(io::Error::other)?;
        String::from_utf8(sealed).map_err(io::Error::other)
    }

    pub fn save(&mut self, state: &State) -> Result<(), Diagnostic> {
        let is_stored = self.exists && !self.needs_write && state.is_unchanged_from(&self.stored);
        if !is_stored {
            let _ = self.journal().and_then(JournalFile::release);
            let mut written = self.write_snapshot(state, Journaling::Ends);
            for pause in RETRY_PAUSES {
                if written.is_err() {
                    std::thread::sleep(pause);
                    written = self.write_snapshot(state, Journaling::Ends);
                }
            }
            written.map_err(|error| self.rescue(state, &error))?;
        }
        // The state is safe, and every reader knows what to make of leftovers.
        let _ = self.tidy();
        self.rescue_file.remove();
        self.history.reseal();
        if std::mem::take(&mut self.is_rotating_key) {
            for backup in list_automatic_backups(&self.layout.output.state) {
                let _ = self.cipher.reseal_file(&backup);
            }
        }
        Ok(())
    }

    /// Puts `state` into the state file, under the next serial.
    pub fn write_snapshot(&mut self, state: &State, journaling: Journaling) -> io::Result<()> {
        let lineage = self.lineage(state);
        let serial = state.serial.max(self.stored.serial.saturating_add(1));
        let bytes = self.encode(state, &lineage, serial)?;
        let new_hash = hash(&bytes);
        // A reader that finds the new state then knows that the entries so far are in it. The
        // mark needs no sync: the next entry's covers it, and until then the state lacks nothing.
        let mark = Line::Base { hash: &new_hash, bridge: "" }.encode();
        let files = &self.layout.output;
        let marked = match &mut self.journal {
            Some(journal) => journal.append(&mark),
            None if self.orphaned_journal => Ok(()),
            None => unless_missing(JournalFile::reopen(&files.journal))
                .and_then(|earlier| earlier.map_or(Ok(()), |mut earlier| earlier.append(&mark))),
        };
        // Where the journal ends, a missing mark costs a needless warning at worst.
        if let Journaling::GoesOn = journaling {
            marked?;
        }

        let unlocked;
        let file = match &self.lock {
            Some(lock) => lock.file(),
            None => {
                unlocked = StateFile::open(&files.state)?;
                &unlocked
            }
        };
        let old = file.read()?;
        self.is_contested = !self.is_untouched(file, &old)?;
        if self.is_contested {
            return Err(io::Error::other(CHANGED));
        }
        if let Some(backup) = &self.layout.backup {
            self.back_up(&old, backup)?;
            let original = self.original.filter(|_| !is_blank(&old));
            original.inspect(|summary| self.history.keep(&old, *summary));
        }
        drop(old);
        self.layout.backup = None;
        // The journal is about to go, and an edit that drops its objects has to be undoable.
        if std::mem::take(&mut self.is_replayed)
            && self.keeps_snapshots
            && !state.has_same_content(&self.stored)
        {
            let recovered = self.encode(&self.stored, &self.stored.lineage, self.stored.serial)?;
            self.history.keep(&recovered, Summary::of(&self.stored));
        }
        file.grow(bytes.len())?;
        replace(&files.pending, &bytes, Durability::Immediate)?;
        // From here a failure may leave the file torn, and so no longer as it was read.
        (self.hash, self.needs_write) = (None, true);
        file.overwrite(&bytes)?;
        let _ = fs::remove_file(&files.pending);
        if let (true, Journaling::Ends) = (self.keeps_snapshots, journaling) {
            self.history.keep(&bytes, Summary { serial, ..Summary::of(state) });
        } else {
            self.history.mark_outdated();
        }

        // Freed first, so that a large state is not in memory once more than it must be.
        drop((bytes, std::mem::take(&mut self.stored)));
        self.stored = State { lineage, serial, ..state.clone() };
        (self.exists, self.hash, self.needs_write) = (true, Some(new_hash), false);
        Ok(())
    }

    /// The lock keeps out only those who ask for it. An empty file holds nobody's work.
    fn is_untouched(&self, file: &StateFile, content: &[u8]) -> io::Result<bool> {
        let is_emptied = self.lock.is_some() && is_blank(content);
        let is_expected = |expected: &String| is_emptied || hash(content) == *expected;
        Ok(file.has_its_name()? && self.hash.as_ref().is_none_or(is_expected))
    }

    fn back_up(&self, old: &[u8], backup: &Path) -> io::Result<()> {
        if is_blank(old) || is_placeholder(old) {
            return Ok(());
        }
        // A damaged state must not take the place of what may be the last good copy.
        let decodes = || {
            let opened = self.cipher.unseal("", old);
            opened.is_ok_and(|opened| firma_state::decode("", &opened.bytes).is_ok())
        };
        let path = match self.original.is_some() || decodes() {
            true => backup.to_owned(),
            false => unused(&self.layout.output.state.with_added_extension("damaged")),
        };
        let sealed = self.cipher.reseal(old).map_err(io::Error::other)?;
        replace(&path, &sealed, Durability::Eventual).map_err(|error| {
            io::Error::other(format!("its backup {} failed: {error}", path.display()))
        })
    }

    /// Clears away a journal whose entries are in the state file, and sets any other aside.
    fn tidy(&mut self) -> io::Result<()> {
        let files = &self.layout.output;
        self.journal = None;
        if self.orphaned_journal {
            unless_missing(fs::rename(&files.journal, unused(&files.orphaned_journal())))?;
            self.orphaned_journal = false;
        }
        remove_if_present(&files.journal)?;
        remove_if_present(&files.pending)
    }

    /// The state's own, or the stored one. A new state gets one, and keeps it from then on.
    fn lineage(&mut self, state: &State) -> String {
        if !state.lineage.is_empty() {
            return state.lineage.clone();
        }
        if self.stored.lineage.is_empty() {
            self.stored.lineage = uuid::Uuid::new_v4().to_string();
        }
        self.stored.lineage.clone()
    }

    fn encode(&self, state: &State, lineage: &str, serial: u64) -> io::Result<Vec<u8>> {
        self.cipher.encode_state(state, lineage, serial).map_err(io::Error::other)
    }

    /// Keeps a state that cannot be saved wherever there is room, and says how to go on.
    fn rescue(&mut self, state: &State, error: &io::Error) -> Diagnostic {
        let has_journal = self.journal().and_then(JournalFile::sync).is_ok();
        let files = &self.layout.output;
        let mut detail = format!("{} could not be written: {error}.", files.state.display());
        let cause = if self.is_contested { Cause::AnotherWriter } else { Cause::Failure };
        if has_journal && !self.is_contested {
            detail += &format!(
                " The next command recovers what is in {}, if the state file is as it was.",
                files.journal.display()
            );
        }
        rescue::cannot_save(&detail, cause, self.write_rescue_file(state))
    }

    pub fn write_rescue_file(&mut self, state: &State) -> io::Result<PathBuf> {
        // What a reader finds now is this command's own work, unless the state file was changed.
        let found = recover(&self.layout.output, self.lock.as_ref().map(Lock::file), &self.cipher);
        let is_own = |found: &Found| self.hash.as_ref().is_none_or(|hash| *hash == found.hash);
        let current = found.ok().filter(is_own).map(|found| found.loaded.revision);
        let revisions = self.loaded_revision.clone().into_iter().chain(current).collect();
        let own = OwnWrites { lineage: self.lineage(state), serial: self.stored.serial, revisions };
        self.rescue_file.write(state, own, &self.cipher)
    }
}
