//! Values, paths and diagnostics, between the model and the wire.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use firma_model::{ProviderDiagnostic, ResourceObject, Schema, StoredAttributes, StoredIdentity};
use firma_syntax::Severity;
use firma_value::{Path, Step, Type, Value, json, msgpack};

use crate::wire::{self, DynamicValue};

/// The only severity that fails a call. The Kubernetes provider sends some warnings with 0.
const ERROR: i32 = 1;

pub(super) fn encode(value: &Value, ty: &Type) -> Result<Option<DynamicValue>, ProviderDiagnostic> {
    let msgpack = msgpack::encode(value, ty).map_err(|error| {
        ProviderDiagnostic::error(
            "Value does not fit the provider's schema",
            format!("It cannot be sent: {error}."),
        )
    })?;
    Ok(Some(DynamicValue { msgpack, json: Vec::new() }))
}

/// An absent value is null.
pub(super) fn decode(given: Option<DynamicValue>, ty: &Type) -> Result<Value, ProviderDiagnostic> {
    let given = given.unwrap_or_default();
    let decoded = match (given.msgpack.is_empty(), given.json.is_empty()) {
        (false, _) => msgpack::decode(&given.msgpack, ty),
        (true, false) => json::decode(&String::from_utf8_lossy(&given.json), ty),
        (true, true) => Ok(Value::null(ty.clone())),
    };
    decoded.map_err(|error| {
        let detail = format!(
            "The provider's answer does not fit its own schema: {error}. Report this to its makers."
        );
        ProviderDiagnostic::error("Invalid answer from provider", detail)
    })
}

/// Encodes and decodes the objects of one resource type.
pub(super) struct Codec(pub Arc<Schema>);

impl Codec {
    pub(super) fn encode(&self, value: &Value) -> Result<Option<DynamicValue>, ProviderDiagnostic> {
        encode(value, self.0.block.ty())
    }

    pub(super) fn decode(&self, given: Option<DynamicValue>) -> Result<Value, ProviderDiagnostic> {
        decode(given, self.0.block.ty())
    }

    pub(super) fn encode_identity(
        &self,
        identity: Option<&Value>,
    ) -> Result<Option<wire::Identity>, ProviderDiagnostic> {
        let (Some(identity), Some(schema)) = (identity, &self.0.identity) else { return Ok(None) };
        Ok(Some(wire::Identity { data: encode(identity, schema.block.ty())? }))
    }

    pub(super) fn decode_identity(
        &self,
        given: Option<wire::Identity>,
    ) -> Result<Option<Value>, ProviderDiagnostic> {
        let (Some(given), Some(schema)) = (given, &self.0.identity) else { return Ok(None) };
        Ok(Some(decode(given.data, schema.block.ty())?).filter(|identity| !identity.is_null()))
    }

    pub(super) fn remote(
        &self,
        value: Option<DynamicValue>,
        private: Vec<u8>,
        identity: Option<wire::Identity>,
    ) -> Result<ResourceObject, ProviderDiagnostic> {
        Ok(ResourceObject {
            value: self.decode(value)?,
            private,
            identity: self.decode_identity(identity)?,
        })
    }
}

pub(super) fn raw_state(stored: &StoredAttributes) -> Option<wire::RawState> {
    Some(match stored {
        StoredAttributes::Json(json) => {
            wire::RawState { json: json.get().into(), ..Default::default() }
        }
        StoredAttributes::Flat(flat) => {
            wire::RawState { flatmap: flat.clone(), ..Default::default() }
        }
    })
}

pub(super) fn raw_identity(stored: &StoredIdentity) -> wire::RawState {
    wire::RawState { json: stored.json.get().into(), ..Default::default() }
}

pub(super) fn path(given: wire::AttributePath) -> Path {
    let step = |step: wire::PathStep| match (step.attribute, step.key, step.index) {
        (Some(name), ..) => Some(Step::Attr(name.into())),
        (_, Some(key), _) => Some(Step::Key(key.into())),
        (.., index) => Some(Step::Index(index?.try_into().ok()?)),
    };
    given.steps.into_iter().map_while(step).collect()
}

pub(crate) fn complaints(given: Vec<wire::Diagnostic>) -> Vec<ProviderDiagnostic> {
    let complaint = |given: wire::Diagnostic| ProviderDiagnostic {
        severity: if given.severity == ERROR { Severity::Error } else { Severity::Warning },
        summary: given.summary,
        detail: given.detail,
        path: given.attribute.filter(|attribute| !attribute.steps.is_empty()).map(path),
    };
    given.into_iter().map(complaint).collect()
}

/// Go's zero time, which lies before 1970, stands for none.
pub(super) fn time(given: Option<wire::Timestamp>) -> Option<SystemTime> {
    let given = given?;
    let seconds =
        SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(given.seconds.try_into().ok()?))?;
    seconds.checked_add(Duration::from_nanos(given.nanos.try_into().ok()?))
}

#[test]
fn only_severity_1_is_an_error() {
    let diagnostics =
        [0, 1, 2, 3].map(|severity| wire::Diagnostic { severity, ..Default::default() });
    let errors = complaints(diagnostics.into())
        .into_iter()
        .map(|complaint| complaint.severity == Severity::Error);
    assert_eq!(Vec::from_iter(errors), [false, true, false, false]);
}
