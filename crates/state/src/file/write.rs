//! Writes a version 4 state, in OpenTofu's layout.

use std::collections::BTreeMap;

use firma_model::{Mode, ProviderConfig, ResourceAddr};
use firma_syntax::Diagnostic;
use firma_value::{Path, Str, Type};
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

use super::FORMAT_VERSION;
use super::object::{encode_objects, write_paths};
use super::record_envelope::EncodedRecord;
use crate::checks::{self, StoredCheck};
use crate::{Output, Resource, State, UnknownFields};

#[derive(Serialize)]
struct EncodedState<'a> {
    version: u64,
    terraform_version: &'a str,
    serial: u64,
    lineage: &'a str,
    outputs: BTreeMap<&'a Str, EncodedOutput<'a>>,
    resources: Vec<EncodedResource<'a>>,
    check_results: Option<Vec<StoredCheck>>,
    #[serde(flatten)]
    unknown: &'a UnknownFields,
    #[serde(skip_serializing_if = "Option::is_none")]
    firma: Option<EncodedRecord<'a>>,
}

#[derive(Serialize)]
struct EncodedOutput<'a> {
    value: Box<RawValue>,
    #[serde(rename = "type")]
    ty: Type,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    sensitive: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    deprecated: &'a Option<String>,
    #[serde(serialize_with = "write_paths", skip_serializing_if = "<[_]>::is_empty")]
    firma_redacted: &'a [Path],
    #[serde(flatten)]
    unknown: &'a UnknownFields,
}

#[derive(Serialize)]
struct EncodedResource<'a> {
    #[serde(skip_serializing_if = "String::is_empty")]
    module: String,
    mode: Mode,
    #[serde(rename = "type")]
    type_name: &'a str,
    name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    provider: Option<&'a ProviderConfig>,
    #[serde(serialize_with = "write_instances")]
    instances: &'a Resource,
    #[serde(flatten)]
    unknown: &'a UnknownFields,
}

/// Encodes `state` as a state file, with its own lineage and serial.
pub fn encode(state: &State) -> Result<Vec<u8>, Diagnostic> {
    encode_with_serial(state, &state.lineage, state.serial)
}

/// Encodes `state` as a state file, with the `lineage` and `serial` that a store assigns.
pub fn encode_with_serial(
    state: &State,
    lineage: &str,
    serial: u64,
) -> Result<Vec<u8>, Diagnostic> {
    serialize_state(state, lineage, serial)
        .map_err(|error| Diagnostic::error("The state cannot be encoded", format!("{error}.")))
}

fn serialize_state(state: &State, lineage: &str, serial: u64) -> serde_json::Result<Vec<u8>> {
    let mut resources: Vec<_> = state.resources.iter().map(encode_resource).collect();
    resources.sort_by(|left, right| left.module.cmp(&right.module));
    let outputs =
        state.outputs.iter().map(|(name, output)| Ok((name, encode_output(name, output)?)));
    let encoded = EncodedState {
        version: FORMAT_VERSION,
        terraform_version: firma_model::REFERENCE_VERSION,
        serial,
        lineage,
        outputs: outputs.collect::<serde_json::Result<_>>()?,
        resources,
        check_results: Some(checks::encode_results(&state.checks))
            .filter(|checks| !checks.is_empty()),
        unknown: &state.unknown,
        firma: EncodedRecord::from_state(state)?,
    };
    let mut bytes = serde_json::to_vec(&encoded)?;
    bytes.push(b'\n');
    Ok(bytes)
}

fn encode_output<'a>(name: &str, output: &'a Output) -> serde_json::Result<EncodedOutput<'a>> {
    // A failed apply may leave an output unknown, which must not prevent the state from being
    // written.
    let value = output.value.unmarked_deep().unknown_as_null();
    let ty = value.ty();
    let text = firma_value::json::encode(&value, &ty)
        .map_err(|error| serde::ser::Error::custom(format!("In output {name}: {error}")))?;
    let Output { sensitive, deprecated, unknown, .. } = output;
    Ok(EncodedOutput {
        value: RawValue::from_string(text)?,
        ty,
        sensitive: *sensitive,
        deprecated,
        firma_redacted: &output.redacted,
        unknown,
    })
}

fn encode_resource<'a>((addr, resource): (&'a ResourceAddr, &'a Resource)) -> EncodedResource<'a> {
    EncodedResource {
        module: addr.module.to_string(),
        mode: addr.name.mode,
        type_name: &addr.name.type_name,
        name: &addr.name.name,
        provider: (!has_provider_keys(resource)).then_some(&resource.provider),
        instances: resource,
        unknown: &resource.unknown,
    }
}

/// If true, each object names its provider instance, and the resource has no `provider` field.
fn has_provider_keys(resource: &Resource) -> bool {
    resource.instances.values().any(|instance| !instance.provider_key.is_none())
}

fn write_instances<S: Serializer>(resource: &&Resource, serializer: S) -> Result<S::Ok, S::Error> {
    let provider = has_provider_keys(resource).then_some(&resource.provider);
    let instances = resource.instances.iter();
    serializer
        .collect_seq(instances.flat_map(|(key, instance)| encode_objects(key, instance, provider)))
}
