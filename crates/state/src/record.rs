//! The record: the data that firma stores in a state to distinguish an edit from drift and from a
//! provider's error.
//!
//! `docs/record.md` specifies the format. The record contains fingerprints, and discloses no
//! sensitive value that the state does not contain.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use firma_model::{
    ConfigResource, InstanceAddr, InstanceKey, ModulePath, ModuleRelease, ProviderConfig, Target,
    VariableFile,
};
use firma_value::{Path, Str};
use serde::{Deserialize, Serialize};

use crate::{CommitHistory, Digest, Fingerprint, FingerprintPath, PendingChanges};

/// The part of the record that belongs to no object in the state.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StateRecord {
    /// The sources of the objects' configurations, keyed by the id in `ObjectRecord::sources`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub sources: BTreeMap<Str, Arc<SourcesRecord>>,
    /// Objects that a refresh did not find. Each remains until an apply creates, adopts or drops
    /// it.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub vanished: BTreeMap<InstanceAddr, VanishedObject>,
    /// Creates that started and never finished. Each may have left an untracked object.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub unfinished_creates: BTreeMap<InstanceAddr, UnfinishedCreate>,
    #[serde(skip_serializing_if = "CommitHistory::is_empty")]
    pub commits: CommitHistory,
    /// Set only in the intermediate uploads of an apply. A store removes and reports it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unfinished_apply: Option<UnfinishedApply>,
    /// Set only in the upload that verifies write access: the fingerprint of the state that it
    /// repeats.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub same_as_fingerprint: Option<String>,
    /// Set only in `errored.tfstate`: the store revisions that it replaces without `-force`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replaces_revisions: Option<Vec<String>>,
}

/// The progress of an apply at the time of an intermediate upload.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UnfinishedApply {
    /// The lowest addresses among the instances that the apply had changed.
    pub finished: BTreeSet<InstanceAddr>,
    /// The total number of changed instances.
    pub count: usize,
}

/// Digests of the source text and the inputs of one apply.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SourcesRecord {
    /// The version of the rules that selected and computed `fingerprints`. Defaults to 0.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub revision: u32,
    pub salt: Digest,
    /// Keyed by the name of an argument, a named value, a data source or a provider configuration.
    #[serde(rename = "prints")]
    pub fingerprints: BTreeMap<Str, Digest>,
    /// The provider versions, keyed by source address.
    pub versions: BTreeMap<Str, Str>,
    /// The `-var-file` flags, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub variable_files: Vec<VariableFile>,
    /// The module calls that were downloaded.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub modules: BTreeMap<ModulePath, ModuleRecord>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModuleRecord {
    /// The digest of the call's `source` and `version`, without credentials.
    pub pin: Digest,
    /// The digest of the configuration files of the module and its descendants.
    pub text: Digest,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub release: Option<ModuleRelease>,
}

fn is_zero(number: &u32) -> bool {
    *number == 0
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct UnfinishedCreate {}

/// The record of one object.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ObjectRecord {
    pub salt: Digest,
    /// The id of the [`SourcesRecord`] that `config` came from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sources: Option<Str>,
    /// The evaluated configuration. An object that was imported, and not applied since, has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub config: Option<Fingerprint>,
    /// The fingerprint of the object as it was read back after the apply.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Fingerprint>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub differences: Vec<Difference>,
    /// The resources and instances that the object's configuration referenced.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reads: Vec<Target>,
    /// Paths that changed as a side effect of a change to another object.
    #[serde(rename = "disturbed", default, skip_serializing_if = "Vec::is_empty")]
    pub side_effect_paths: Vec<FingerprintPath>,
    /// Paths whose drift a partial apply copied into the baseline, while excluding some of their
    /// dependents.
    #[serde(rename = "drifted", default, skip_serializing_if = "Vec::is_empty")]
    pub drifted_paths: Vec<FingerprintPath>,
    /// The resource block had `prevent_destroy` at the last apply.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub prevent_destroy: bool,
    /// The instance whose change immediately preceded this object's disappearance.
    #[serde(rename = "lost_with", default, skip_serializing_if = "Option::is_none")]
    pub vanished_after: Option<InstanceAddr>,
}

impl ObjectRecord {
    /// Whether `self` and `other` are equal, ignoring `sources`.
    pub fn equals_ignoring_sources(&self, other: &Self) -> bool {
        *self == Self { sources: self.sources.clone(), ..other.clone() }
    }
}

/// A path at which the object did not match its configuration just after an apply.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Difference {
    pub path: FingerprintPath,
    /// The difference would force a replacement, and is a proven phantom.
    #[serde(rename = "forcing")]
    pub forces_replacement: bool,
    /// `-keep` accepted the difference, so `path` is held until the configuration or the object
    /// changes at that path.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub kept: bool,
    /// The digest of the planned value at `path`. `None` for a sensitive value.
    #[serde(rename = "wanted")]
    pub planned: Option<Digest>,
    /// The digest of the value at `path` after each recent apply that read it, newest last. `None`
    /// if the value matched the configuration.
    pub history: Vec<Option<Digest>>,
    /// The other attribute under which the provider returned the configured value.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub alias: Option<FingerprintPath>,
    /// The digest of the value at `alias` when the difference was first recorded. `None` for a
    /// sensitive value.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub alias_digest: Option<Digest>,
}

/// The last known value of an object that its provider no longer finds, without sensitive values.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct VanishedObject {
    pub provider: ProviderConfig,
    #[serde(default, skip_serializing_if = "InstanceKey::is_none")]
    pub provider_key: InstanceKey,
    pub schema_version: u64,
    /// The attributes, as JSON text.
    pub attributes: String,
    /// The paths whose sensitive values are left out of `attributes`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sensitive: Vec<Path>,
    /// The paths in `attributes` that contain a copy of a sensitive value.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub redacted: Vec<Path>,
    /// The provider's private data, in base64. Empty unless `sensitive` is.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub private: String,
    pub tainted: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub dependencies: Vec<ConfigResource>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub create_before_destroy: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub skip_destroy: bool,
    pub record: Option<Arc<ObjectRecord>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pending: Option<Arc<PendingChanges>>,
    /// Set if the state file was missing, and the object was taken from the history.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub snapshot: Option<SnapshotOrigin>,
}

/// The snapshot that was read instead of a missing state file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SnapshotOrigin {
    pub serial: u64,
    /// A later state was written, and the history has no snapshot of it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_outdated: bool,
}
