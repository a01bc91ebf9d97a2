//! A provider that answers by itself for mocked and overridden objects, and passes on the rest.

use std::sync::Arc;

use firma_config::Mock;
use firma_model::{
    AppliedChange, EphemeralLease, ImportKey, Mode, MoveSource, PlannedChange, Provider,
    ProviderConfig, ProviderDiagnostic, ProviderResponse, ProviderSchemaSource, ResourceObject,
    ResourceRequestContext, Schema, StoredAttributes, StoredIdentity,
};
use firma_value::{Value, json};

use super::Substitutes;
use crate::fake::{self, Given};

static NOTHING_GIVEN: Given = Given::new();

pub(super) struct StandIn {
    pub addr: ProviderConfig,
    /// Not configured, if this is a mock.
    pub real: Arc<dyn Provider>,
    pub catalog: Arc<dyn ProviderSchemaSource>,
    pub substitutes: Arc<Substitutes>,
}

impl StandIn {
    fn mock(&self) -> Option<&Mock> {
        self.substitutes.mocks.get(&self.addr)
    }

    /// The values for an object that the real provider must not hear of.
    fn given(&self, subject: ResourceRequestContext) -> Option<&Given> {
        let (addr, mock) = (subject.addr.resource.config(), self.mock());
        let defaults = || mock?.defaults.get(&(addr.name.mode, addr.name.type_name.clone()));
        let written = self.substitutes.overrides.get(&addr);
        let written = written.or_else(|| mock?.overrides.get(&addr)).or_else(defaults);
        written.map(|it| &it.values).or(mock.map(|_| &NOTHING_GIVEN))
    }

    fn schema(&self, mode: Mode, type_name: &str) -> Result<Arc<Schema>, String> {
        let schema =
            self.catalog.resource(mode, type_name).map_err(|error| error.detail.clone())?;
        schema.ok_or_else(|| format!("The provider has no {type_name}."))
    }

    fn complete(
        &self,
        subject: ResourceRequestContext,
        config: &Value,
        given: &Given,
    ) -> Result<Value, String> {
        let schema = self.schema(subject.addr.mode(), subject.type_name)?;
        fake::complete(&schema.block, config, given, &subject.addr.to_string())
    }
}

fn reply<T>(result: Result<T, String>) -> ProviderResponse<T> {
    result.map_or_else(
        |why| ProviderResponse::error("Invalid mock or override", why),
        ProviderResponse::ok,
    )
}

impl Provider for StandIn {
    fn validate_config(&self, config: &Value) -> Vec<ProviderDiagnostic> {
        self.real.validate_config(config)
    }

    fn validate_resource(
        &self,
        mode: Mode,
        type_name: &str,
        config: &Value,
    ) -> Vec<ProviderDiagnostic> {
        self.real.validate_resource(mode, type_name, config)
    }

    /// A test's state is never older than its provider, and may hold what the provider would refuse.
    fn upgrade_state(
        &self,
        type_name: &str,
        version: u64,
        stored: &StoredAttributes,
    ) -> ProviderResponse<Value> {
        let StoredAttributes::Json(text) = stored else {
            return self.real.upgrade_state(type_name, version, stored);
        };
        reply(self.schema(Mode::Managed, type_name).and_then(|schema| {
            json::decode(text.get(), schema.block.ty()).map_err(|why| format!("{why}."))
        }))
    }

    fn read_resource(
        &self,
        subject: ResourceRequestContext,
        current: &ResourceObject,
    ) -> ProviderResponse<ResourceObject> {
        match self.given(subject) {
            Some(_) => ProviderResponse::ok(current.clone()),
            None => self.real.read_resource(subject, current),
        }
    }

    fn plan_change(
        &self,
        subject: ResourceRequestContext,
        prior: &ResourceObject,
        proposed: &Value,
        config: &Value,
    ) -> ProviderResponse<PlannedChange> {
        let value = match self.given(subject) {
            None => return self.real.plan_change(subject, prior, proposed, config),
            Some(_) if proposed.is_null() => Ok(proposed.clone()),
            Some(given) => self.complete(subject, config, given),
        };
        let (object, requires_replace) = (value.map(ResourceObject::new), Vec::new());
        reply(object.map(|object| PlannedChange {
            object,
            requires_replace,
            legacy_type_system: false,
        }))
    }

    fn apply_change(
        &self,
        subject: ResourceRequestContext,
        prior: &Value,
        planned: &ResourceObject,
        config: &Value,
    ) -> ProviderResponse<AppliedChange> {
        match self.given(subject) {
            Some(_) => ProviderResponse::ok(AppliedChange {
                object: planned.clone(),
                legacy_type_system: false,
            }),
            None => self.real.apply_change(subject, prior, planned, config),
        }
    }

    fn import_resource(
        &self,
        type_name: &str,
        key: &ImportKey,
    ) -> ProviderResponse<Vec<ResourceObject>> {
        let detail = "There is no real object to read. Test a module without import blocks.";
        match self.mock() {
            Some(_) => ProviderResponse::error("A mock provider cannot import", detail),
            None => self.real.import_resource(type_name, key),
        }
    }

    fn read_data(
        &self,
        subject: ResourceRequestContext,
        config: &Value,
    ) -> ProviderResponse<Value> {
        match self.given(subject) {
            Some(given) => reply(self.complete(subject, config, given)),
            None => self.real.read_data(subject, config),
        }
    }

    fn upgrade_identity(
        &self,
        type_name: &str,
        stored: &StoredIdentity,
    ) -> ProviderResponse<Option<Value>> {
        match self.mock() {
            Some(_) => ProviderResponse::ok(None),
            None => self.real.upgrade_identity(type_name, stored),
        }
    }

    fn move_state(&self, type_name: &str, source: MoveSource) -> ProviderResponse<ResourceObject> {
        self.real.move_state(type_name, source)
    }

    fn open_ephemeral(
        &self,
        type_name: &str,
        config: &Value,
    ) -> ProviderResponse<(Value, EphemeralLease)> {
        if self.mock().is_none() {
            return self.real.open_ephemeral(type_name, config);
        }
        let schema = self.schema(Mode::Ephemeral, type_name);
        let value =
            schema.and_then(|it| fake::complete(&it.block, config, &NOTHING_GIVEN, type_name));
        reply(value.map(|value| (value, EphemeralLease::default())))
    }

    fn renew_ephemeral(
        &self,
        type_name: &str,
        lease: &EphemeralLease,
    ) -> ProviderResponse<EphemeralLease> {
        self.real.renew_ephemeral(type_name, lease)
    }

    fn close_ephemeral(&self, type_name: &str, lease: &EphemeralLease) -> Vec<ProviderDiagnostic> {
        if self.mock().is_some() { Vec::new() } else { self.real.close_ephemeral(type_name, lease) }
    }

    fn call_function(&self, function: &str, arguments: &[Value]) -> Result<Value, String> {
        self.real.call_function(function, arguments)
    }
}
