//! Uploads to one slot with retries, and tells an own upload from another writer's.

use std::time::Duration;

use super::{Fault, Slot};
use crate::rescue::Cause;

/// How long a failed upload waits before each further attempt. Each has its client's retries too.
const RETRY_DELAYS: [Duration; 3] =
    [Duration::from_secs(1), Duration::from_secs(2), Duration::from_secs(4)];

pub(super) struct Link {
    pub slot: Box<dyn Slot>,
    /// The service has reported a change, and it has yet to be shown that this was an own upload.
    is_in_doubt: bool,
    /// The last sign of another writer, until an upload succeeds. A later outage must not hide it.
    contest: Option<Fault>,
}

impl Link {
    pub fn new(slot: Box<dyn Slot>) -> Self {
        Self { slot, is_in_doubt: false, contest: None }
    }

    pub fn download(&mut self) -> Result<Option<Vec<u8>>, Fault> {
        self.slot.get().inspect(|_| self.is_in_doubt = false)
    }

    /// Replaces any of the `expected` revisions.
    pub fn upload(&mut self, bytes: &[u8], expected: &[String]) -> Result<(), Fault> {
        let mut delays = RETRY_DELAYS.into_iter();
        while let Err(fault) = self.attempt(bytes, expected) {
            let delay = delays.next().filter(|_| fault.may_pass());
            if let Cause::AnotherWriter = fault.cause() {
                self.contest = Some(fault.clone());
            }
            let fault = self.contest.clone().unwrap_or(fault);
            if !delay.is_some_and(|delay| firma_http::wait_before_retry(&fault, delay)) {
                return Err(fault);
            }
        }
        self.contest = None;
        Ok(())
    }

    fn attempt(&mut self, bytes: &[u8], expected: &[String]) -> Result<(), Fault> {
        if !self.is_in_doubt {
            match self.slot.put(bytes) {
                Err(Fault::Changed) => self.is_in_doubt = true,
                outcome => return outcome,
            }
        }
        // This read makes the slot willing to replace what it found, so the doubt has to outlast it.
        if !expected.contains(&compute_revision(self.slot.get()?.as_deref())) {
            return Err(Fault::Changed);
        }
        self.is_in_doubt = false;
        self.slot.put(bytes)
    }
}

/// Identifies an upload by its length and checksum. `None` stands for no state.
pub(super) fn compute_revision(bytes: Option<&[u8]>) -> String {
    let revision = |bytes: &[u8]| format!("{}-{:08x}", bytes.len(), crc32fast::hash(bytes));
    bytes.map_or_else(|| "none".to_owned(), revision)
}
