//! Changes that were requested for an object, and that an apply did not finish.

use firma_model::InstanceAddr;
use firma_value::Path;
use serde::{Deserialize, Serialize};

/// Stored separately from the object's record, because an object without a record can have pending
/// changes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PendingChanges {
    /// The instance whose change requires this object's replacement, by `replace_triggered_by`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replace_triggered_by: Option<InstanceAddr>,
    /// The arguments that a failed update was to change, and that no read has returned since.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unconfirmed_paths: Vec<Path>,
}
