//! What a plan knew, and its apply cannot be relied on to evaluate the same way.

use std::collections::BTreeMap;

use firma_value::{Str, Value};
use serde::{Deserialize, Serialize};

/// By the name of a variable, local, output, instance or expansion. No part is ephemeral.
pub type KnownValues = BTreeMap<Str, Value>;

/// The files that the plan's changes read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FileReads {
    /// The absolute path of the root module when the plan was made.
    pub root_directory: String,
    pub calls: Vec<FileRead>,
}

impl FileReads {
    pub fn is_empty(&self) -> bool {
        self.calls.is_empty()
    }
}

/// One call of a function that reads files.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileRead {
    pub function: String,
    pub arguments: Vec<String>,
    /// The digest of its result.
    pub digest: String,
    /// Whether an unknown value reads it, so that no planned value shows its effect.
    pub is_in_unknown_value: bool,
}
