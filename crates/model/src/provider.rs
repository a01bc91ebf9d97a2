//! The interface from the engine to providers. Every call blocks, and arguments and results are
//! unmarked values.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::SystemTime;

use firma_syntax::{Diagnostic, Severity};
use firma_value::{Path, Value};
use serde_json::value::RawValue;

use crate::{
    InstanceAddr, InstanceKey, Mode, ProviderConfig, ProviderSchemaSource, ProviderSource,
};

/// An error or a warning from a provider. It has an attribute path but no source span.
#[derive(Clone, Debug)]
pub struct ProviderDiagnostic {
    pub severity: Severity,
    pub summary: String,
    pub detail: String,
    pub path: Option<Path>,
}

impl ProviderDiagnostic {
    pub fn error(summary: impl Into<String>, detail: impl Into<String>) -> Self {
        Self {
            severity: Severity::Error,
            summary: summary.into(),
            detail: detail.into(),
            path: None,
        }
    }
}

/// The result of a provider call. A failed apply may return both a value and an error.
#[derive(Clone, Debug)]
pub struct ProviderResponse<T> {
    /// `None` only if `diagnostics` contains an error.
    pub value: Option<T>,
    pub diagnostics: Vec<ProviderDiagnostic>,
}

impl<T> ProviderResponse<T> {
    pub fn ok(value: T) -> Self {
        Self { value: Some(value), diagnostics: Vec::new() }
    }

    pub fn error(summary: impl Into<String>, detail: impl Into<String>) -> Self {
        ProviderDiagnostic::error(summary, detail).into()
    }

    pub fn has_errors(&self) -> bool {
        self.value.is_none()
            || self.diagnostics.iter().any(|diagnostic| diagnostic.severity == Severity::Error)
    }
}

impl<T> From<ProviderDiagnostic> for ProviderResponse<T> {
    fn from(diagnostic: ProviderDiagnostic) -> Self {
        Self { value: None, diagnostics: vec![diagnostic] }
    }
}

/// An object's attributes as stored in a state, in the schema version that wrote them.
#[derive(Clone, Debug)]
pub enum StoredAttributes {
    Json(Arc<RawValue>),
    /// The flatmap format of a version 3 state.
    Flat(BTreeMap<String, String>),
}

impl Default for StoredAttributes {
    fn default() -> Self {
        Self::Flat(BTreeMap::new())
    }
}

impl PartialEq for StoredAttributes {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Json(left), Self::Json(right)) => left.get() == right.get(),
            (Self::Flat(left), Self::Flat(right)) => left == right,
            _ => false,
        }
    }
}

/// An object's identity as stored in a state.
#[derive(Clone, Debug)]
pub struct StoredIdentity {
    pub version: u64,
    pub json: Box<RawValue>,
}

impl PartialEq for StoredIdentity {
    fn eq(&self, other: &Self) -> bool {
        self.version == other.version && self.json.get() == other.json.get()
    }
}

/// An object's value, with the private data and the identity that its provider expects in the next
/// call.
#[derive(Clone, Debug, PartialEq)]
pub struct ResourceObject {
    /// Null if the object does not exist.
    pub value: Value,
    pub private: Vec<u8>,
    pub identity: Option<Value>,
}

impl ResourceObject {
    pub fn new(value: Value) -> Self {
        Self { value, private: Vec::new(), identity: None }
    }
}

/// The parameters common to all provider calls for one resource instance.
#[derive(Clone, Copy, Debug)]
pub struct ResourceRequestContext<'a> {
    pub addr: &'a InstanceAddr,
    pub type_name: &'a str,
    /// The module's `provider_meta` block.
    pub provider_meta: Option<&'a Value>,
}

#[derive(Clone, Debug)]
pub struct PlannedChange {
    pub object: ResourceObject,
    pub requires_replace: Vec<Path>,
    /// The provider uses the legacy SDK's type system, so its results may be inconsistent.
    pub legacy_type_system: bool,
}

#[derive(Clone, Debug)]
pub struct AppliedChange {
    pub object: ResourceObject,
    pub legacy_type_system: bool,
}

/// Identifies an existing object for an import.
#[derive(Clone, Debug, PartialEq)]
pub enum ImportKey {
    Id(String),
    Identity(Value),
}

/// The source object of a move to another resource type.
#[derive(Clone, Copy, Debug)]
pub struct MoveSource<'a> {
    pub provider: &'a ProviderSource,
    pub type_name: &'a str,
    pub schema_version: u64,
    pub attributes: &'a StoredAttributes,
    pub private: &'a [u8],
    pub identity: Option<&'a StoredIdentity>,
}

/// The private data and the renewal time of an open ephemeral resource.
#[derive(Clone, Debug, Default)]
pub struct EphemeralLease {
    pub private: Vec<u8>,
    pub renew_at: Option<SystemTime>,
}

/// One running provider. The methods with a default implementation are optional in the protocol.
pub trait Provider: Send + Sync {
    fn validate_config(&self, config: &Value) -> Vec<ProviderDiagnostic>;
    fn validate_resource(
        &self,
        mode: Mode,
        type_name: &str,
        config: &Value,
    ) -> Vec<ProviderDiagnostic>;
    fn upgrade_state(
        &self,
        type_name: &str,
        version: u64,
        stored: &StoredAttributes,
    ) -> ProviderResponse<Value>;
    /// Returns a null value if the object no longer exists.
    fn read_resource(
        &self,
        context: ResourceRequestContext,
        current: &ResourceObject,
    ) -> ProviderResponse<ResourceObject>;
    /// A null `proposed` plans a destroy. If the provider lacks the `plan_destroy` capability, that
    /// plan is produced without an RPC.
    fn plan_change(
        &self,
        context: ResourceRequestContext,
        prior: &ResourceObject,
        proposed: &Value,
        config: &Value,
    ) -> ProviderResponse<PlannedChange>;
    /// A response without a value means that the outcome is unknown, for example because the
    /// provider crashed.
    fn apply_change(
        &self,
        context: ResourceRequestContext,
        prior: &Value,
        planned: &ResourceObject,
        config: &Value,
    ) -> ProviderResponse<AppliedChange>;
    /// Returns the objects of `type_name` that `key` identifies. The caller must then read each
    /// one.
    fn import_resource(
        &self,
        type_name: &str,
        key: &ImportKey,
    ) -> ProviderResponse<Vec<ResourceObject>>;
    fn read_data(&self, context: ResourceRequestContext, config: &Value)
    -> ProviderResponse<Value>;

    /// Returns `None` if the type no longer has an identity schema.
    fn upgrade_identity(
        &self,
        _type_name: &str,
        _stored: &StoredIdentity,
    ) -> ProviderResponse<Option<Value>> {
        ProviderResponse::ok(None)
    }

    fn move_state(&self, type_name: &str, source: MoveSource) -> ProviderResponse<ResourceObject> {
        let detail = format!("The provider cannot move a {} to a {type_name}.", source.type_name);
        ProviderResponse::error("Unsupported move", detail)
    }

    /// Returns the display name and the identity of each object of a type, or `None` if the type
    /// does not support listing.
    fn list_resources(
        &self,
        _type_name: &str,
        _limit: usize,
    ) -> Option<Vec<(String, ResourceObject)>> {
        None
    }

    fn open_ephemeral(
        &self,
        type_name: &str,
        _config: &Value,
    ) -> ProviderResponse<(Value, EphemeralLease)> {
        ProviderResponse::error(
            "Unsupported ephemeral resource",
            format!("The provider has no {type_name}."),
        )
    }

    fn renew_ephemeral(
        &self,
        _type_name: &str,
        _lease: &EphemeralLease,
    ) -> ProviderResponse<EphemeralLease> {
        ProviderResponse::ok(EphemeralLease::default())
    }

    fn close_ephemeral(
        &self,
        _type_name: &str,
        _lease: &EphemeralLease,
    ) -> Vec<ProviderDiagnostic> {
        Vec::new()
    }

    /// The arguments already have the types of the function's parameters.
    fn call_function(&self, function: &str, _arguments: &[Value]) -> Result<Value, String> {
        Err(format!("the provider has no function named {function}"))
    }

    /// Whether creating an object of the type has an effect outside the state. If not, a crash
    /// cannot orphan the object.
    fn has_external_effect(&self, _type_name: &str) -> bool {
        true
    }
}

/// Starts the providers of one run. Dropping the factory terminates all of them.
pub trait ProviderFactory: Send + Sync {
    fn schema_source(
        &self,
        source: &ProviderSource,
    ) -> Result<Arc<dyn ProviderSchemaSource>, Diagnostic>;
    /// The selected version. The built-in provider has none.
    fn version(&self, source: &ProviderSource) -> Option<String>;
    /// Returns any running provider for `source`, configured or not, for validation and function
    /// calls.
    fn get_any_provider(&self, source: &ProviderSource) -> Result<Arc<dyn Provider>, Diagnostic>;
    /// Configures a new provider on every call. Configuration reads files and creates tokens, so an
    /// equal `config` does not produce an equivalent provider.
    fn configure_provider(
        &self,
        addr: &ProviderConfig,
        key: &InstanceKey,
        config: &Value,
    ) -> ProviderResponse<Arc<dyn Provider>>;
}
