//! Tells a state whose bytes are spoiled from one that is whole and cannot be used.

use firma_syntax::Diagnostic;
use serde::de::IgnoredAny;

/// Follows what is wrong with a state, and is followed by the way out.
pub(crate) const LEFT_ALONE: &str = "\n\nIt was left as it is: to take it for a new state would \
    create every object a second time.";

pub(crate) fn is_json(bytes: &[u8]) -> bool {
    let bytes = bytes.trim_prefix("\u{feff}".as_bytes());
    serde_json::from_slice::<IgnoredAny>(bytes).is_ok()
}

/// The parser's error if the bytes are spoiled. It names the place, where decryption would only
/// say that this is no ciphertext.
pub(crate) fn explain(name: &str, bytes: &[u8]) -> Option<Diagnostic> {
    (!is_json(bytes)).then(|| firma_state::decode(name, bytes).err())?
}
