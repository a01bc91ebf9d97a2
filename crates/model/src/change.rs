//! The planned changes to objects and outputs.

use std::sync::Arc;

use firma_value::{Path, Str, Value};
use serde::{Deserialize, Serialize};

use crate::{
    Cause, CauseStep, ContextMistake, DeposedKey, ImportKey, InstanceAddr, InstanceKey,
    ProviderConfig, Refusal, ResourceObject, Target,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    NoOp,
    Create,
    /// The read of a data source, deferred to the apply.
    Read,
    Update,
    DeleteThenCreate,
    CreateThenDelete,
    Delete,
    /// The object is removed from the state without being destroyed.
    Forget,
    /// A replacement under `destroy = false`.
    ForgetThenCreate,
}

impl Action {
    pub fn is_replace(self) -> bool {
        matches!(self, Self::DeleteThenCreate | Self::CreateThenDelete | Self::ForgetThenCreate)
    }

    /// Whether the action creates an object.
    pub fn creates(self) -> bool {
        self == Self::Create || self.is_replace()
    }

    /// Whether the action destroys the existing object.
    pub fn destroys(self) -> bool {
        matches!(self, Self::Delete | Self::DeleteThenCreate | Self::CreateThenDelete)
    }
}

/// Why an action was chosen. The serialised names are those of a plan's `action_reason`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ActionReason {
    ReplaceBecauseTainted,
    ReplaceByRequest,
    ReplaceByTriggers,
    ReplaceBecauseCannotUpdate,
    DeleteBecauseNoResourceConfig,
    DeleteBecauseWrongRepetition,
    DeleteBecauseCountIndex,
    DeleteBecauseEachKey,
    DeleteBecauseEnabledFalse,
    DeleteBecauseNoModule,
    DeleteBecauseNoMoveTarget,
    ReadBecauseConfigUnknown,
    ReadBecauseDependencyPending,
    ReadBecauseCheckNested,
}

/// The planned change to one object.
#[derive(Clone, Debug)]
pub struct Change {
    pub addr: InstanceAddr,
    /// The object's address before a move.
    pub previous_addr: Option<InstanceAddr>,
    pub deposed: Option<DeposedKey>,
    pub provider: ProviderConfig,
    pub provider_key: InstanceKey,
    pub action: Action,
    pub reason: Option<ActionReason>,
    /// `before` and `after` are marked at each path that the configuration or the schema declares
    /// sensitive.
    pub before: ResourceObject,
    pub after: ResourceObject,
    pub replace_paths: Vec<Path>,
    pub importing: Option<Importing>,
    pub metadata: ChangeMetadata,
}

impl Change {
    /// Whether a plan with this change alone has something to apply.
    pub fn requires_apply(&self) -> bool {
        self.action != Action::NoOp || self.previous_addr.is_some() || self.importing.is_some()
    }

    /// Whether the object was deleted between the saved plan and its apply.
    pub fn is_deleted_since_plan(&self) -> bool {
        self.metadata.drift_since_plan.as_ref().is_some_and(|drift| drift.is_deleted)
    }

    /// See [`DriftSincePlan::preserved_paths`].
    pub fn preserved_paths(&self) -> &[Path] {
        self.metadata.drift_since_plan.as_ref().map_or(&[], |drift| &drift.preserved_paths)
    }

    /// Formats the held paths, omitting the keys inside a sensitive value.
    pub fn describe_held_paths(&self) -> Vec<String> {
        let objects = [&self.before.value, &self.after.value];
        let held_paths = self.metadata.held_paths.iter();
        let mut paths: Vec<_> =
            held_paths.map(|path| path.truncate_at_marks(&objects).to_string()).collect();
        paths.dedup();
        paths
    }
}

#[derive(Clone, Debug)]
pub struct Importing {
    pub key: ImportKey,
    /// The resource block that `-generate-config-out` writes.
    pub generated_config: Option<String>,
}

/// The data that firma adds to a change, beyond the fields of a Terraform plan.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ChangeMetadata {
    /// Empty only for a no-op change.
    pub causes: Vec<Cause>,
    /// The replacement depends on values that are unknown until the apply, so it may not happen.
    pub undecided: bool,
    /// The undecided objects whose new values determine this replacement, or the updated objects
    /// that propagate those values. An address without keys matches every instance of its block.
    #[serde(rename = "follows")]
    pub undecided_dependencies: Vec<InstanceAddr>,
    /// The replacement is undecided and `prevent_destroy` is set, so the apply fails if the
    /// replacement is required.
    pub protected: bool,
    /// The refusal that applies if the undecided replacement is required.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub undecided_refusal: Option<Box<Refusal>>,
    /// The mistake that needs `context` consent. `None` if the object is replaceable or is not
    /// destroyed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context_mistake: Option<Arc<ContextMistake>>,
    /// The managed objects that the resource's configuration references.
    pub reads: Vec<Target>,
    /// The paths that are held at their current value, because they would force a phantom
    /// replacement.
    #[serde(rename = "held")]
    pub held_paths: Vec<Path>,
    /// The import adopts the successor of a vanished object.
    pub adopted: bool,
    /// The other address at which the plan creates the object that this change destroys.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub successor: Option<InstanceAddr>,
    /// If `create_before_destroy` is inherited, the dependency chain from the dependent that sets
    /// it to this resource.
    #[serde(rename = "create_first_from")]
    pub create_before_destroy_chain: Vec<CauseStep>,
    /// The resource has a destroy provisioner, which a create-first replacement does not run.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub skips_destroy_provisioners: bool,
    /// The update has no certain difference: its unknown values may equal the stored ones.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub may_be_no_op: bool,
    /// Set just before a saved plan is applied, if the object has changed since the plan.
    #[serde(skip)]
    pub drift_since_plan: Option<Box<DriftSincePlan>>,
}

/// How an object changed between a saved plan and its apply.
#[derive(Clone, Debug, Default)]
pub struct DriftSincePlan {
    /// The object no longer exists. Otherwise `Change::before` has its current value.
    pub is_deleted: bool,
    /// Every path that changed, including computed and ignored ones.
    pub paths: Vec<Path>,
    /// The changed arguments that the plan does not change, so that an update must not revert them.
    pub preserved_paths: Vec<Path>,
    /// For each changed attribute, the value from which its dependents were planned.
    pub planned_attributes: Vec<(Str, Value)>,
}

/// The planned change to one output of the root module.
#[derive(Clone, Debug)]
pub struct OutputChange {
    pub action: Action,
    /// Has no mark other than `Marks::REDACTED`. Null if the output did not exist.
    pub before: Value,
    pub after: Value,
    pub before_sensitive: bool,
    pub after_sensitive: bool,
}
