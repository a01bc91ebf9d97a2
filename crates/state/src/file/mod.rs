//! The state file: version 4 is read and written, and version 3 is read.

mod entry;
mod object;
mod read;
mod record_envelope;
mod version3;
mod write;

pub use read::decode;
pub use write::{encode, encode_with_serial};

/// The version of the states that firma writes.
const FORMAT_VERSION: u64 = 4;
