//! The state, its record, journal entries, and the storage trait. Independent of any backend.

mod checks;
mod commit_history;
mod fields;
mod file;
mod fingerprint;
mod journal;
mod json;
mod operations;
mod pending;
mod record;
mod redaction;
mod state;
mod store;
#[cfg(test)]
mod tests;
mod vanished;

pub use checks::stored_checks;
pub use commit_history::CommitHistory;
pub use fields::UnknownFields;
pub use file::{decode, encode, encode_with_serial};
pub use fingerprint::{Digest, Fingerprint, FingerprintPath};
pub use journal::{Journal, JournalEntry, SequenceNumber};
pub use pending::PendingChanges;
pub use record::*;
pub use state::{Instance, Object, Output, Resource, State};
pub use store::{LastSnapshot, LoadedState, StateStore};
