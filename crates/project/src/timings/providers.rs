//! Providers whose every call is timed.

use std::sync::Arc;

use firma_model::{
    AppliedChange, EphemeralLease, ImportKey, InstanceKey, Mode, MoveSource, PlannedChange,
    Provider, ProviderConfig, ProviderDiagnostic, ProviderFactory, ProviderResponse,
    ProviderSchemaSource, ProviderSource, ResourceObject, ResourceRequestContext, StoredAttributes,
    StoredIdentity,
};
use firma_syntax::Diagnostic;
use firma_value::Value;

use super::Stopwatch;

pub(crate) struct TimedProviders<'a>(pub &'a Arc<Stopwatch>, pub &'a dyn ProviderFactory);

impl TimedProviders<'_> {
    fn wrap(&self, source: &ProviderSource, inner: Arc<dyn Provider>) -> Arc<dyn Provider> {
        Arc::new(Timed { stopwatch: self.0.clone(), source: source.clone(), inner })
    }
}

impl ProviderFactory for TimedProviders<'_> {
    fn schema_source(
        &self,
        source: &ProviderSource,
    ) -> Result<Arc<dyn ProviderSchemaSource>, Diagnostic> {
        self.0.time(source, "schema", || self.1.schema_source(source))
    }

    fn version(&self, source: &ProviderSource) -> Option<String> {
        self.1.version(source)
    }

    fn get_any_provider(&self, source: &ProviderSource) -> Result<Arc<dyn Provider>, Diagnostic> {
        self.0
            .time(source, "wait for start", || self.1.get_any_provider(source))
            .map(|it| self.wrap(source, it))
    }

    fn configure_provider(
        &self,
        addr: &ProviderConfig,
        key: &InstanceKey,
        config: &Value,
    ) -> ProviderResponse<Arc<dyn Provider>> {
        let reply =
            self.0.time(&addr.source, "configure", || self.1.configure_provider(addr, key, config));
        ProviderResponse { value: reply.value.map(|it| self.wrap(&addr.source, it)), ..reply }
    }
}

struct Timed {
    stopwatch: Arc<Stopwatch>,
    source: ProviderSource,
    inner: Arc<dyn Provider>,
}

/// Writes methods that call the inner provider's, and record the time under the label that `-timings` prints.
macro_rules! timed {
    ($($label:literal => fn $name:ident($($argument:ident: $ty:ty),*) -> $result:ty;)*) => {$(
        fn $name(&self, $($argument: $ty),*) -> $result {
            self.stopwatch.time(&self.source, $label, || self.inner.$name($($argument),*))
        }
    )*};
}

impl Provider for Timed {
    timed! {
        "validate_config" => fn validate_config(config: &Value) -> Vec<ProviderDiagnostic>;
        "validate" => fn validate_resource(mode: Mode, type_name: &str, config: &Value) -> Vec<ProviderDiagnostic>;
        "upgrade" => fn upgrade_state(type_name: &str, version: u64, stored: &StoredAttributes) -> ProviderResponse<Value>;
        "upgrade_identity" => fn upgrade_identity(type_name: &str, stored: &StoredIdentity) -> ProviderResponse<Option<Value>>;
        "read" => fn read_resource(subject: ResourceRequestContext, current: &ResourceObject) -> ProviderResponse<ResourceObject>;
        "plan" => fn plan_change(subject: ResourceRequestContext, prior: &ResourceObject, proposed: &Value, config: &Value) -> ProviderResponse<PlannedChange>;
        "apply" => fn apply_change(subject: ResourceRequestContext, prior: &Value, planned: &ResourceObject, config: &Value) -> ProviderResponse<AppliedChange>;
        "import" => fn import_resource(type_name: &str, key: &ImportKey) -> ProviderResponse<Vec<ResourceObject>>;
        "read_data" => fn read_data(subject: ResourceRequestContext, config: &Value) -> ProviderResponse<Value>;
        "move_from" => fn move_state(type_name: &str, source: MoveSource) -> ProviderResponse<ResourceObject>;
        "list" => fn list_resources(type_name: &str, limit: usize) -> Option<Vec<(String, ResourceObject)>>;
        "open" => fn open_ephemeral(type_name: &str, config: &Value) -> ProviderResponse<(Value, EphemeralLease)>;
        "renew" => fn renew_ephemeral(type_name: &str, lease: &EphemeralLease) -> ProviderResponse<EphemeralLease>;
        "close" => fn close_ephemeral(type_name: &str, lease: &EphemeralLease) -> Vec<ProviderDiagnostic>;
        "call" => fn call_function(function: &str, arguments: &[Value]) -> Result<Value, String>;
    }

    fn has_external_effect(&self, type_name: &str) -> bool {
        self.inner.has_external_effect(type_name)
    }
}
