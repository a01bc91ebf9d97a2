use std::fmt;

/// The error for text that is not a valid address of the expected kind.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AddressError(String);

impl AddressError {
    pub(crate) fn new(text: &str, address_kind: &str, reason: &str) -> Self {
        Self(format!("{} is not a valid {address_kind}: {reason}", firma_syntax::quote(text)))
    }
}

impl fmt::Display for AddressError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for AddressError {}
