//! The results of conditions, validation rules and `check` blocks.

use serde::{Deserialize, Serialize};

use crate::{InstanceKey, ModuleInstance, ModulePath, ResourceName};
use firma_value::Str;

/// Ordered by severity, so that the maximum is the aggregate status.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckStatus {
    Pass,
    Unknown,
    Fail,
    Error,
}

/// The module-relative address of a block that has conditions.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum CheckedBlock {
    Resource(ResourceName),
    Output(Str),
    Variable(Str),
    Check(Str),
}

impl CheckedBlock {
    /// Formats the absolute address of the block in `module`, or of its instance `key`.
    pub fn address(&self, module: &impl ToString, key: &InstanceKey) -> String {
        let module = module.to_string();
        let separator = if module.is_empty() { "" } else { "." };
        match self {
            Self::Resource(name) => format!("{module}{separator}{name}{key}"),
            Self::Output(name) => format!("{module}{separator}output.{name}"),
            Self::Variable(name) => format!("{module}{separator}var.{name}"),
            Self::Check(name) => format!("{module}{separator}check.{name}"),
        }
    }
}

/// The results of one block's conditions, for all its instances.
#[derive(Clone, Debug, PartialEq)]
pub struct CheckResult {
    pub module: ModulePath,
    pub block: CheckedBlock,
    pub status: CheckStatus,
    pub instances: Vec<CheckedInstance>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CheckedInstance {
    pub module: ModuleInstance,
    pub key: InstanceKey,
    pub status: CheckStatus,
    pub failures: Vec<String>,
}
