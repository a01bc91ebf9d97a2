//! Decodes and encodes one remote state, and tracks what the service contains. Makes no call.

use std::io;
use std::path::PathBuf;

use firma_state::{LoadedState, State, UnfinishedApply};
use firma_syntax::Diagnostic;
use sha2::{Digest, Sha256};

use super::Fault;
use super::link::compute_revision;
use crate::Cipher;
use crate::damage::{LEFT_ALONE, explain};
use crate::history::Summary;
use crate::recovery_notice::recovered;
use crate::rescue::{OwnWrites, RescueFile};

pub(super) struct Tracker {
    pub location: String,
    pub cipher: Cipher,
    pub rescue_file: RescueFile,
    /// The state that the service contains, as long as that is known.
    stored: Option<State>,
    /// `stored` has to be written again even if it is unchanged.
    needs_write: bool,
    /// Of the last read.
    fingerprint: String,
    /// The stored one, or that of the first upload.
    lineage: String,
    /// Of the last read or confirmed upload.
    confirmed_serial: u64,
    /// The highest that the service may contain.
    highest_serial: u64,
    /// What the service contains unless there is another writer: the last revision that it
    /// confirmed, and the uploads since, whose responses were lost.
    revisions: Vec<String>,
    /// What the last read could not make a state of. A forced write must not destroy it unseen.
    pub unread: Option<Unread>,
}

pub(super) enum Unread {
    Bytes(Vec<u8>),
    /// The service did not answer, so the state may well be whole.
    Outage(Fault),
}

/// A state as the service holds it.
pub(super) struct Stored {
    pub bytes: Vec<u8>,
    pub summary: Summary,
}

impl Tracker {
    pub fn new(location: String, cipher: &Cipher, rescue_file: RescueFile) -> Self {
        Self {
            location,
            cipher: cipher.clone(),
            rescue_file,
            stored: None,
            needs_write: true,
            fingerprint: String::new(),
            lineage: String::new(),
            confirmed_serial: 0,
            highest_serial: 0,
            revisions: Vec::new(),
            unread: None,
        }
    }

    /// With `may_write`, remembers enough to tell whether a later write is needed.
    pub fn decode(
        &mut self,
        download: Result<Option<Vec<u8>>, Fault>,
        may_write: bool,
    ) -> Result<(LoadedState, Option<Stored>), Diagnostic> {
        let name = &self.location;
        self.unread = None;
        let bytes = download.map_err(|fault| {
            let error = Diagnostic::error(CANNOT_READ, format!("{name}: {fault}."));
            self.unread = fault.may_pass().then_some(Unread::Outage(fault));
            error
        })?;
        let revision = compute_revision(bytes.as_deref());
        (self.stored, self.revisions) = (None, vec![revision.clone()]);
        self.fingerprint = fingerprint(bytes.as_deref());
        let Some(bytes) = bytes else {
            let fingerprint = self.fingerprint.clone();
            return Ok((LoadedState { fingerprint, revision, ..LoadedState::default() }, None));
        };
        if bytes.trim_ascii().is_empty() {
            let detail = format!("{name} exists, and is empty.{LEFT_ALONE}{WAY_OUT}{IF_NEW}");
            return Err(Diagnostic::error(CANNOT_READ, detail));
        }
        let decoded = self
            .cipher
            .unseal(name, &bytes)
            .and_then(|opened| Ok((firma_state::decode(name, &opened.bytes)?, opened.by_fallback)));
        let ((mut state, mut notices), by_fallback) = match decoded {
            Ok(decoded) => decoded,
            Err(error) => {
                let damage = explain(name, &bytes);
                self.unread = Some(Unread::Bytes(bytes));
                let Some(mut error) = damage else { return Err(error) };
                error.detail.extend([LEFT_ALONE, WAY_OUT]);
                return Err(error);
            }
        };
        // A notice at this point shows that the state was edited since firma wrote it.
        if let Some(original) = state.record.same_as_fingerprint.take()
            && notices.is_empty()
        {
            self.fingerprint = original;
        }
        state.record.replaces_revisions = None;
        self.stored = may_write.then(|| state.clone());
        if let Some(UnfinishedApply { finished, count }) = state.record.unfinished_apply.take() {
            let whereabouts = format!("It saved each step to {name}.");
            notices.push(recovered(&whereabouts, (&finished, count), &state));
        }
        self.needs_write = !notices.is_empty() || by_fallback;
        self.lineage.clone_from(&state.lineage);
        (self.confirmed_serial, self.highest_serial) = (state.serial, state.serial);
        let stored = Stored { bytes, summary: Summary::of(&state) };
        let fingerprint = self.fingerprint.clone();
        Ok((
            LoadedState { state, exists: true, fingerprint, revision, warnings: notices },
            Some(stored),
        ))
    }

    /// Whether to write `state` would change nothing.
    pub fn contains(&self, state: &State) -> bool {
        !self.needs_write
            && self.stored.as_ref().is_some_and(|stored| state.is_unchanged_from(stored))
    }

    /// `state` for an upload, under a serial that nothing before it had.
    pub fn encode(&mut self, state: &State) -> Result<Stored, Fault> {
        self.stored = None;
        self.encode_next(state)
    }

    /// An upload that only proves write access: the stored state again, with the fingerprint that
    /// it had, so that saved plans stay valid. Its serial is new, since some servers require that.
    pub fn encode_unchanged(&mut self) -> Result<Stored, Fault> {
        let mut state = self.stored.clone().unwrap_or_default();
        state.record.same_as_fingerprint = Some(self.fingerprint.clone());
        self.encode_next(&state)
    }

    fn encode_next(&mut self, state: &State) -> Result<Stored, Fault> {
        let serial = state.serial.max(self.highest_serial.saturating_add(1));
        let lineage = self.choose_lineage(state);
        let bytes = self.cipher.encode_state(state, &lineage, serial)?;
        self.highest_serial = serial;
        self.revisions.push(compute_revision(Some(&bytes)));
        Ok(Stored { bytes, summary: Summary { serial, ..Summary::of(state) } })
    }

    fn choose_lineage(&mut self, state: &State) -> String {
        if !state.lineage.is_empty() {
            self.lineage.clone_from(&state.lineage);
        } else if self.lineage.is_empty() {
            self.lineage = uuid::Uuid::new_v4().to_string();
        }
        self.lineage.clone()
    }

    pub fn revisions(&self) -> &[String] {
        &self.revisions
    }

    /// Notes that the service has accepted what was last encoded.
    pub fn confirm_upload(&mut self) {
        self.revisions = self.revisions.pop().into_iter().collect();
        self.confirmed_serial = self.highest_serial;
    }

    /// Notes that the last upload was `state`, and was final.
    pub fn confirm_save(&mut self, state: &State) {
        let (lineage, serial) = (self.lineage.clone(), self.confirmed_serial);
        (self.stored, self.needs_write) = (Some(State { lineage, serial, ..state.clone() }), false);
        self.rescue_file.remove();
    }

    /// Writes `state` to the rescue file.
    pub fn rescue(&mut self, state: &State) -> io::Result<PathBuf> {
        let (lineage, revisions) = (self.choose_lineage(state), self.revisions.clone());
        let own = OwnWrites { lineage, serial: self.confirmed_serial, revisions };
        self.rescue_file.write(state, own, &self.cipher)
    }
}

/// The part of a delay's warning that says where the state is.
pub(super) fn describe_rescue(result: io::Result<PathBuf>) -> String {
    match result {
        Ok(path) => format!("Until an upload succeeds, the state is in {}.", path.display()),
        Err(error) => format!("No local copy of the state could be written: {error}."),
    }
}

const CANNOT_READ: &str = "The state cannot be read";

const WAY_OUT: &str = " Put a good copy in its place, with \"firma state push -force FILE\" or \
    from \"firma state history\".";

const IF_NEW: &str =
    " If it never held any object, run:\n\n  echo '{\"version\":4}' | firma state push -force -";

fn fingerprint(bytes: Option<&[u8]>) -> String {
    bytes.map_or_else(|| "none".to_owned(), |bytes| hex::encode(Sha256::digest(bytes)))
}
