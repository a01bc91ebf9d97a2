//! The context of a run that is not part of the configuration: variable files, git commit and
//! module releases.

use std::collections::BTreeMap;

use firma_value::Str;
use serde::{Deserialize, Serialize};

use crate::{ModulePath, Remediation};

/// The context that the engine's caller collected for this run. With the default value, no mistake
/// is detected.
#[derive(Clone, Debug, Default)]
pub struct RunContext {
    /// The `-var-file` flags, in order.
    pub variable_files: Vec<VariableFile>,
    /// The recorded variable files that still exist, and that this run does not read. The key is the
    /// recorded `path`, and the value is the path at which the file was found.
    pub omitted_files: BTreeMap<Str, Str>,
    /// The abbreviated hash of git's `HEAD`.
    pub commit: Option<Str>,
    /// Whether a `.tf` file differs from `commit`. It is determined only if `commit` is superseded.
    pub has_uncommitted_edit: bool,
    /// The module calls that were downloaded.
    pub modules: BTreeMap<ModulePath, ResolvedModule>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct VariableFile {
    /// Relative to the root module, so that it is equal in every checkout.
    pub path: Str,
    /// Set if the flag had an absolute path outside the root module.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub absolute_path: Option<Str>,
    /// The variables that took their values from this file.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub variables: Vec<Str>,
}

#[derive(Clone, Debug)]
pub struct ResolvedModule {
    /// The call's `source` and `version`, without credentials.
    pub pin: String,
    /// `None` for an archive.
    pub release: Option<ModuleRelease>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ModuleRelease {
    Version(Str),
    Commit(Str),
}

/// A difference between the context of this run and that of an earlier apply.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ContextMistake {
    /// Sentences that name the difference.
    pub explanation: String,
    /// How to restore the earlier context.
    pub remediation: Remediation,
}
