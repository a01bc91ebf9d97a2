//! The model's `Provider`, as calls to one process.

mod translate;

use std::sync::Arc;
use std::time::Duration;

use firma_model::{
    AppliedChange, EphemeralLease, ImportKey, Mode, MoveSource, PlannedChange, Provider,
    ProviderDiagnostic, ProviderResponse, ProviderSchemaSource, REFERENCE_VERSION, ResourceObject,
    ResourceRequestContext, StoredAttributes, StoredIdentity,
};
use firma_syntax::Severity;
use firma_value::Value;
use prost::Message;

use crate::catalog::PluginCatalog;
use crate::complaint;
use crate::process::Process;
use crate::wire::{self, DynamicValue, Method};
pub(crate) use translate::complaints;
use translate::{Codec, decode, encode, path, raw_identity, raw_state, time};

const CAPABILITIES: Option<wire::ClientCapabilities> =
    Some(wire::ClientCapabilities { write_only_attributes_allowed: true });
/// A listing only feeds a suggestion, which is not worth a long wait.
const LIST_PATIENCE: Duration = Duration::from_secs(15);

pub(crate) struct Client {
    process: Arc<Process>,
    catalog: Arc<PluginCatalog>,
}

impl Client {
    pub(crate) fn new(process: Arc<Process>, catalog: Arc<PluginCatalog>) -> Self {
        Self { process, catalog }
    }

    pub(crate) fn configure(&self, config: &Value) -> ProviderResponse<()> {
        attempt(|| {
            let request = wire::ConfigureRequest {
                terraform_version: REFERENCE_VERSION.into(),
                config: encode(config, self.catalog.provider().ty())?,
                capabilities: CAPABILITIES,
            };
            let answer: wire::DiagnosticsResponse = self.send(wire::CONFIGURE, request)?;
            Ok(reply(answer.diagnostics, || Ok(())))
        })
    }

    fn send<Q, R>(&self, method: Method, request: Q) -> Result<R, ProviderDiagnostic>
    where
        Q: Message + 'static,
        R: Message + Default + 'static,
    {
        self.process.call(method, request).map_err(complaint)
    }

    fn codec(&self, mode: Mode, type_name: &str) -> Result<Codec, ProviderDiagnostic> {
        self.catalog.resource(mode, type_name).map_err(complaint)?.map(Codec).ok_or_else(|| {
            let detail = format!(
                "The provider {} has no {} type {type_name}.",
                self.process.name,
                mode.name()
            );
            ProviderDiagnostic::error("Unknown resource type", detail)
        })
    }

    /// A provider that declares `provider_meta` expects a value in every call, if only null.
    fn meta(
        &self,
        subject: ResourceRequestContext,
    ) -> Result<Option<DynamicValue>, ProviderDiagnostic> {
        let Some(block) = self.catalog.provider_meta() else { return Ok(None) };
        encode(subject.provider_meta.unwrap_or(&Value::null(block.ty().clone())), block.ty())
    }

    fn config_request(
        &self,
        codec: &Codec,
        type_name: &str,
        config: &Value,
    ) -> Result<wire::ConfigRequest, ProviderDiagnostic> {
        Ok(wire::ConfigRequest {
            type_name: type_name.into(),
            config: codec.encode(config)?,
            capabilities: CAPABILITIES,
        })
    }

    /// Taking a deferred answer for a real one would drop or invent an object.
    fn undeferred(&self, deferred: Option<Vec<u8>>) -> Result<(), ProviderDiagnostic> {
        deferred.map_or(Ok(()), |_| {
            let detail = format!(
                "The provider {} put this off to a later run, which firma does not support. Apply \
                 what its configuration rests on first, with -target or -exclude.",
                self.process.name
            );
            Err(ProviderDiagnostic::error("Unsupported deferred change", detail))
        })
    }
}

impl Provider for Client {
    fn validate_config(&self, config: &Value) -> Vec<ProviderDiagnostic> {
        complaints_of(|| {
            let request = wire::ValidateProviderRequest {
                config: encode(config, self.catalog.provider().ty())?,
            };
            Ok(self
                .send::<_, wire::ValidateProviderResponse>(wire::VALIDATE_PROVIDER, request)?
                .diagnostics)
        })
    }

    fn validate_resource(
        &self,
        mode: Mode,
        type_name: &str,
        config: &Value,
    ) -> Vec<ProviderDiagnostic> {
        let method = match mode {
            Mode::Managed => wire::VALIDATE_RESOURCE,
            Mode::Data => wire::VALIDATE_DATA,
            Mode::Ephemeral => wire::VALIDATE_EPHEMERAL,
        };
        complaints_of(|| {
            let request = self.config_request(&self.codec(mode, type_name)?, type_name, config)?;
            Ok(self.send::<_, wire::DiagnosticsResponse>(method, request)?.diagnostics)
        })
    }

    fn upgrade_state(
        &self,
        type_name: &str,
        version: u64,
        stored: &StoredAttributes,
    ) -> ProviderResponse<Value> {
        attempt(|| {
            let codec = self.codec(Mode::Managed, type_name)?;
            let request = wire::UpgradeRequest {
                type_name: type_name.into(),
                version: version.cast_signed(),
                raw: raw_state(stored),
            };
            let answer: wire::UpgradeStateResponse = self.send(wire::UPGRADE_STATE, request)?;
            Ok(reply(answer.diagnostics, || codec.decode(answer.state)))
        })
    }

    fn upgrade_identity(
        &self,
        type_name: &str,
        stored: &StoredIdentity,
    ) -> ProviderResponse<Option<Value>> {
        attempt(|| {
            let codec = self.codec(Mode::Managed, type_name)?;
            let Some(schema) = &codec.0.identity else { return Ok(ProviderResponse::ok(None)) };
            let raw = raw_identity(stored);
            if stored.version == schema.version {
                let data = Some(DynamicValue { json: raw.json.clone(), msgpack: Vec::new() });
                // One that no longer fits is the provider's to mend, below.
                if let Ok(identity) = codec.decode_identity(Some(wire::Identity { data })) {
                    return Ok(ProviderResponse::ok(identity));
                }
            }
            let request = wire::UpgradeRequest {
                type_name: type_name.into(),
                version: stored.version.cast_signed(),
                raw: Some(raw),
            };
            let answer: wire::UpgradeIdentityResponse =
                self.send(wire::UPGRADE_IDENTITY, request)?;
            Ok(reply(answer.diagnostics, || codec.decode_identity(answer.identity)))
        })
    }

    fn read_resource(
        &self,
        subject: ResourceRequestContext,
        current: &ResourceObject,
    ) -> ProviderResponse<ResourceObject> {
        attempt(|| {
            let codec = self.codec(Mode::Managed, subject.type_name)?;
            let request = wire::ReadRequest {
                type_name: subject.type_name.into(),
                state: codec.encode(&current.value)?,
                private: current.private.clone(),
                provider_meta: self.meta(subject)?,
                capabilities: CAPABILITIES,
                identity: codec.encode_identity(current.identity.as_ref())?,
            };
            let answer: wire::ReadResponse = self.send(wire::READ, request)?;
            self.undeferred(answer.deferred)?;
            Ok(reply(answer.diagnostics, || {
                codec.remote(answer.state, answer.private, answer.identity)
            }))
        })
    }

    fn plan_change(
        &self,
        subject: ResourceRequestContext,
        prior: &ResourceObject,
        proposed: &Value,
        config: &Value,
    ) -> ProviderResponse<PlannedChange> {
        if proposed.is_null() && !self.catalog.capabilities.plan_destroy {
            let object = ResourceObject { value: proposed.clone(), ..prior.clone() };
            return ProviderResponse::ok(PlannedChange {
                object,
                requires_replace: Vec::new(),
                legacy_type_system: false,
            });
        }
        attempt(|| {
            let codec = self.codec(Mode::Managed, subject.type_name)?;
            let request = wire::PlanRequest {
                type_name: subject.type_name.into(),
                prior: codec.encode(&prior.value)?,
                proposed: codec.encode(proposed)?,
                config: codec.encode(config)?,
                private: prior.private.clone(),
                provider_meta: self.meta(subject)?,
                capabilities: CAPABILITIES,
                identity: codec.encode_identity(prior.identity.as_ref())?,
            };
            let answer: wire::PlanResponse = self.send(wire::PLAN, request)?;
            self.undeferred(answer.deferred)?;
            Ok(reply(answer.diagnostics, || {
                Ok(PlannedChange {
                    object: codec.remote(answer.planned, answer.private, answer.identity)?,
                    requires_replace: answer.requires_replace.into_iter().map(path).collect(),
                    legacy_type_system: answer.legacy_type_system,
                })
            }))
        })
    }

    fn apply_change(
        &self,
        subject: ResourceRequestContext,
        prior: &Value,
        planned: &ResourceObject,
        config: &Value,
    ) -> ProviderResponse<AppliedChange> {
        attempt(|| {
            let codec = self.codec(Mode::Managed, subject.type_name)?;
            let request = wire::ApplyRequest {
                type_name: subject.type_name.into(),
                prior: codec.encode(prior)?,
                planned: codec.encode(&planned.value)?,
                config: codec.encode(config)?,
                private: planned.private.clone(),
                provider_meta: self.meta(subject)?,
                identity: codec.encode_identity(planned.identity.as_ref())?,
            };
            let answer: wire::ApplyResponse = self.send(wire::APPLY, request)?;
            // Whatever came back must be saved, beside an error too, and even if its identity is
            // garbled.
            let mut complaints = complaints(answer.diagnostics);
            let identity =
                codec.decode_identity(answer.identity).map_err(|error| complaints.push(error));
            let value = codec.decode(answer.state).map_err(|error| complaints.push(error));
            let object = value.map(|value| ResourceObject {
                value,
                private: answer.private,
                identity: identity.ok().flatten(),
            });
            let value = object.ok().map(|object| AppliedChange {
                object,
                legacy_type_system: answer.legacy_type_system,
            });
            Ok(ProviderResponse { value, diagnostics: complaints })
        })
    }

    fn import_resource(
        &self,
        type_name: &str,
        key: &ImportKey,
    ) -> ProviderResponse<Vec<ResourceObject>> {
        attempt(|| {
            let codec = self.codec(Mode::Managed, type_name)?;
            let (id, identity) = match key {
                ImportKey::Id(id) => (id.clone(), None),
                ImportKey::Identity(identity) => {
                    (String::new(), codec.encode_identity(Some(identity))?)
                }
            };
            let request = wire::ImportRequest {
                type_name: type_name.into(),
                id,
                capabilities: CAPABILITIES,
                identity,
            };
            let answer: wire::ImportResponse = self.send(wire::IMPORT, request)?;
            self.undeferred(answer.deferred)?;
            // Old providers add related objects of other types, for which nobody gave an address.
            let found = answer.resources.into_iter().filter(|found| found.type_name == type_name);
            Ok(reply(answer.diagnostics, || {
                found.map(|it| codec.remote(it.state, it.private, it.identity)).collect()
            }))
        })
    }

    fn move_state(&self, type_name: &str, source: MoveSource) -> ProviderResponse<ResourceObject> {
        if !self.catalog.capabilities.move_resource_state {
            let detail = format!(
                "The provider {} cannot turn a {} into a {type_name}. Use a removed block and an \
                 import block instead.",
                self.process.name, source.type_name
            );
            return ProviderResponse::error("Unsupported move", detail);
        }
        attempt(|| {
            let codec = self.codec(Mode::Managed, type_name)?;
            let request = wire::MoveRequest {
                source_provider: source.provider.to_string(),
                source_type_name: source.type_name.into(),
                source_schema_version: source.schema_version.cast_signed(),
                source_state: raw_state(source.attributes),
                target_type_name: type_name.into(),
                source_private: source.private.to_vec(),
                source_identity: source.identity.map(raw_identity),
                source_identity_version: source
                    .identity
                    .map_or(0, |identity| identity.version.cast_signed()),
            };
            let answer: wire::MoveResponse = self.send(wire::MOVE, request)?;
            Ok(reply(answer.diagnostics, || {
                codec.remote(answer.state, answer.private, answer.identity)
            }))
        })
    }

    fn list_resources(
        &self,
        type_name: &str,
        limit: usize,
    ) -> Option<Vec<(String, ResourceObject)>> {
        let query = self.catalog.list_query(type_name)?;
        if query.attributes.values().any(|attribute| attribute.required) {
            return None;
        }
        let codec = self.codec(Mode::Managed, type_name).ok()?;
        let request = wire::ListRequest {
            type_name: type_name.into(),
            config: encode(&query.empty_value(), query.ty()).ok()?,
            include_objects: true,
            limit: limit.try_into().ok()?,
        };
        let events: Vec<wire::ListEvent> =
            self.process.connection.collect(wire::LIST, request, limit, LIST_PATIENCE);
        let found = events.into_iter().filter_map(|event| {
            let object = codec.remote(event.object, Vec::new(), event.identity).ok()?;
            object.identity.is_some().then_some((event.display_name, object))
        });
        Some(found.collect())
    }

    fn read_data(
        &self,
        subject: ResourceRequestContext,
        config: &Value,
    ) -> ProviderResponse<Value> {
        attempt(|| {
            let codec = self.codec(Mode::Data, subject.type_name)?;
            let request = wire::ReadDataRequest {
                type_name: subject.type_name.into(),
                config: codec.encode(config)?,
                provider_meta: self.meta(subject)?,
                capabilities: CAPABILITIES,
            };
            let answer: wire::ReadDataResponse = self.send(wire::READ_DATA, request)?;
            self.undeferred(answer.deferred)?;
            Ok(reply(answer.diagnostics, || codec.decode(answer.state)))
        })
    }

    fn open_ephemeral(
        &self,
        type_name: &str,
        config: &Value,
    ) -> ProviderResponse<(Value, EphemeralLease)> {
        attempt(|| {
            let codec = self.codec(Mode::Ephemeral, type_name)?;
            let request = self.config_request(&codec, type_name, config)?;
            let answer: wire::OpenResponse = self.send(wire::OPEN_EPHEMERAL, request)?;
            self.undeferred(answer.deferred)?;
            let lease = EphemeralLease { private: answer.private, renew_at: time(answer.renew_at) };
            Ok(reply(answer.diagnostics, || Ok((codec.decode(answer.result)?, lease))))
        })
    }

    fn renew_ephemeral(
        &self,
        type_name: &str,
        lease: &EphemeralLease,
    ) -> ProviderResponse<EphemeralLease> {
        attempt(|| {
            let request =
                wire::LeaseRequest { type_name: type_name.into(), private: lease.private.clone() };
            let answer: wire::RenewResponse = self.send(wire::RENEW_EPHEMERAL, request)?;
            Ok(reply(answer.diagnostics, || {
                Ok(EphemeralLease { private: answer.private, renew_at: time(answer.renew_at) })
            }))
        })
    }

    fn close_ephemeral(&self, type_name: &str, lease: &EphemeralLease) -> Vec<ProviderDiagnostic> {
        let request =
            wire::LeaseRequest { type_name: type_name.into(), private: lease.private.clone() };
        complaints_of(|| {
            Ok(self
                .send::<_, wire::DiagnosticsResponse>(wire::CLOSE_EPHEMERAL, request)?
                .diagnostics)
        })
    }

    fn call_function(&self, function: &str, arguments: &[Value]) -> Result<Value, String> {
        let signature = self.catalog.functions().get(function);
        let signature =
            signature.ok_or_else(|| format!("the provider has no function named {function}"))?;
        let parameters = || signature.parameters.iter().chain(signature.variadic.iter().cycle());
        let mut request = wire::CallRequest { name: function.into(), arguments: Vec::new() };
        for (argument, parameter) in arguments.iter().zip(parameters()) {
            request
                .arguments
                .extend(encode(argument, &parameter.ty).map_err(|error| error.detail)?);
        }
        let answer: wire::CallResponse =
            self.send(wire::CALL_FUNCTION, request).map_err(|error| error.detail)?;
        let Some(error) = answer.error else {
            return decode(answer.result, &signature.returns).map_err(|error| error.detail);
        };
        let position = error.argument.and_then(|index| usize::try_from(index).ok());
        match position
            .filter(|index| *index < arguments.len())
            .and_then(|index| parameters().nth(index))
        {
            Some(parameter) => {
                Err(format!("invalid value for {:?}: {}", &*parameter.name, error.text))
            }
            None => Err(error.text),
        }
    }
}

fn attempt<T>(
    call: impl FnOnce() -> Result<ProviderResponse<T>, ProviderDiagnostic>,
) -> ProviderResponse<T> {
    call().unwrap_or_else(ProviderResponse::from)
}

fn complaints_of(
    call: impl FnOnce() -> Result<Vec<wire::Diagnostic>, ProviderDiagnostic>,
) -> Vec<ProviderDiagnostic> {
    call().map_or_else(|failure| vec![failure], complaints)
}

/// Beside an error, the rest of an answer means nothing and is not decoded.
fn reply<T>(
    diagnostics: Vec<wire::Diagnostic>,
    value: impl FnOnce() -> Result<T, ProviderDiagnostic>,
) -> ProviderResponse<T> {
    let mut complaints = complaints(diagnostics);
    let failed = complaints.iter().any(|complaint| complaint.severity == Severity::Error);
    let value = if failed { None } else { value().map_err(|error| complaints.push(error)).ok() };
    ProviderResponse { value, diagnostics: complaints }
}
