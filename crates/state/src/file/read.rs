//! Reads a state file.

use std::collections::BTreeMap;

use firma_model::{Mode, ModuleInstance, ResourceAddr, ResourceName};
use firma_syntax::{Diagnostic, Diagnostics};
use firma_value::{Str, Type};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::object::{ObjectReader, RawObject, read_paths};
use super::record_envelope::RecordReader;
use super::{FORMAT_VERSION, version3};
use crate::checks;
use crate::fields::extensible_struct;
use crate::json::{self, DecodeError};
use crate::{Instance, Output, Resource, State, UnknownFields};

/// The type depth of the deepest value that an expression can produce. Each object or tuple adds
/// two levels.
const MAX_TYPE_DEPTH: usize = 400;

extensible_struct! {
    struct RawState<'a> as "a state" {
        "version" => version: u64,
        "terraform_version" => _terraform_version: String,
        "serial" => serial: u64,
        "lineage" => lineage: String,
        "outputs" => outputs: BTreeMap<Str, RawOutput<'a>>,
        "resources" => resources: Vec<RawResource<'a>>,
        "check_results" => checks: &'a RawValue,
        "firma" => record: &'a RawValue,
    }
}

extensible_struct! {
    struct RawOutput<'a> as "an output" {
        "value" => value: &'a RawValue,
        "type" => ty: &'a RawValue,
        "sensitive" => sensitive: bool,
        "deprecated" => deprecated: String,
        "firma_redacted" => redacted: &'a RawValue,
    }
}

extensible_struct! {
    struct RawResource<'a> as "a resource" {
        "module" => module: ModuleInstance,
        "mode" => mode: Mode,
        "type" => type_name: &'a RawValue,
        "name" => name: &'a RawValue,
        // Written by old releases, and ignored because the instance keys imply it.
        "each" => _each: IgnoredAny,
        "provider" => provider: &'a RawValue,
        // A `Vec` would allocate capacity for four instances, and most resources have one.
        "instances" => instances: Box<[RawObject<'a>]>,
    }
}

/// The fields that determine how to decode a state file.
#[derive(Deserialize)]
struct StateHeader {
    version: Option<u64>,
    encrypted_data: Option<IgnoredAny>,
}

/// Decodes a state, with warnings for any untrusted part of its record.
///
/// `name` is the file name for diagnostics.
pub fn decode(name: &str, bytes: &[u8]) -> Result<(State, Diagnostics), Diagnostic> {
    let bytes = bytes.trim_prefix("\u{feff}".as_bytes());
    let diagnostics = DiagnosticBuilder { name, bytes };
    if bytes.trim_ascii().is_empty() {
        return Err(diagnostics.unreadable_error("", "it is empty"));
    }
    let text = str::from_utf8(bytes).map_err(|error| {
        diagnostics
            .unreadable_error(&diagnostics.format_location(error.valid_up_to()), "it is not UTF-8")
    })?;
    let parse_error = match serde_json::from_str::<RawState>(text) {
        Ok(raw) if raw.version == Some(FORMAT_VERSION) => {
            return build_state(name, raw).map_err(|error| diagnostics.decode_error(error));
        }
        other => other.err(),
    };
    let header: StateHeader =
        serde_json::from_str(text).map_err(|error| diagnostics.json_error(&error))?;
    match (header.version, parse_error) {
        (Some(FORMAT_VERSION), Some(error)) => Err(diagnostics.json_error(&error)),
        (Some(3), _) => {
            let state_v3 =
                serde_json::from_str(text).map_err(|error| diagnostics.json_error(&error))?;
            let state = version3::upgrade_state(state_v3)
                .map_err(|error| diagnostics.decode_error(error))?;
            Ok((state, Diagnostics::default()))
        }
        (Some(version), _) => Err(diagnostics.unsupported_version_error(version)),
        (None, _) if header.encrypted_data.is_some() => Err(Diagnostic::error(
            "The state is encrypted",
            format!("{name} is encrypted, and this command requires an unencrypted state."),
        )),
        (None, _) => {
            Err(diagnostics
                .unreadable_error("", "it has no \"version\", so it is not a state file"))
        }
    }
}

fn build_state<'a>(name: &str, raw: RawState<'a>) -> Result<(State, Diagnostics), DecodeError<'a>> {
    let mut record_reader = RecordReader::new(raw.record);
    let mut reader = ObjectReader::default();
    let mut resources = BTreeMap::new();
    for resource in raw.resources.unwrap_or_default() {
        add_resource(&mut resources, resource, &mut reader, &mut record_reader)?;
    }
    let (record, mut warnings) = record_reader.finish(name);
    let mut outputs = BTreeMap::new();
    for (name, output) in raw.outputs.unwrap_or_default() {
        // An output that exceeds `MAX_TYPE_DEPTH` must not make the whole state unreadable.
        if output.ty.is_some_and(|ty| json::compute_depth(ty) > MAX_TYPE_DEPTH) {
            let detail =
                format!("Output {name} is nested too deeply to be read, so it is skipped.");
            warnings.push(Diagnostic::warning("An output in the state cannot be read", detail));
            continue;
        }
        let output =
            build_output(output).map_err(|error| error.with_context(format!("output {name}")))?;
        outputs.insert(name, output);
    }
    let state = State {
        lineage: raw.lineage.unwrap_or_default(),
        serial: raw.serial.unwrap_or_default(),
        resources,
        outputs,
        checks: raw.checks.map_or_default(checks::decode_results),
        record,
        unknown: raw.unknown,
    };
    Ok((state, warnings))
}

fn build_output(raw: RawOutput<'_>) -> Result<Output, DecodeError<'_>> {
    let ty: Type =
        json::parse_fragment(raw.ty.ok_or_else(|| DecodeError::new(raw.value, "it has no type"))?)?;
    let value =
        firma_value::json::decode(raw.value.map_or("null", RawValue::get), &ty).map_err(|_| {
            DecodeError::new(raw.value, format!("the value does not have the type {ty}"))
        })?;
    let redacted = raw.redacted.map(read_paths).transpose()?.unwrap_or_default();
    let RawOutput { sensitive, deprecated, unknown, .. } = raw;
    Ok(Output { value, sensitive: sensitive.unwrap_or_default(), redacted, deprecated, unknown })
}

fn add_resource<'a>(
    resources: &mut BTreeMap<ResourceAddr, Resource>,
    raw: RawResource<'a>,
    reader: &mut ObjectReader<'a>,
    record_reader: &mut RecordReader<'a>,
) -> Result<(), DecodeError<'a>> {
    let fragment = raw.name.or(raw.type_name).or(raw.provider);
    let (Some(mode), Some(type_name), Some(name)) = (raw.mode, raw.type_name, raw.name) else {
        return Err(DecodeError::new(fragment, "a resource lacks its mode, its type or its name"));
    };
    let name = ResourceName {
        mode,
        type_name: json::parse_fragment(type_name)?,
        name: json::parse_fragment(name)?,
    };
    let addr = ResourceAddr { module: raw.module.unwrap_or_default(), name };
    let add_context = |error: DecodeError<'a>| error.with_context(&addr);

    // Otherwise a corrupted `instances` key would be read as an unknown field of a resource with no
    // objects.
    let objects = match raw.instances {
        None if raw.unknown != UnknownFields::default() => {
            return Err(DecodeError::new(fragment, format!("{addr} has no \"instances\"")));
        }
        objects => objects.unwrap_or_default(),
    };
    let provider_address = raw.provider.filter(|address| address.get() != "\"\"");
    let mut provider = provider_address
        .map(|address| reader.read_provider(address))
        .transpose()
        .map_err(add_context)?;
    let mut instances = BTreeMap::<_, Instance>::new();
    for object in objects {
        let mut keyed_object = reader.read_object(object).map_err(add_context)?;
        record_reader.attach_entry(&addr, &mut keyed_object);
        provider = provider.or_else(|| keyed_object.provider.clone());
        let key = keyed_object.key.clone();
        if !keyed_object.insert_into(instances.entry(key.clone()).or_default()) {
            return Err(DecodeError::new(fragment, format!("{addr}{key} is listed twice")));
        }
    }
    if instances.is_empty() {
        return Ok(());
    }
    let (provider, _) =
        provider.ok_or_else(|| DecodeError::new(fragment, format!("{addr} has no provider")))?;
    match resources.insert(addr.clone(), Resource { provider, instances, unknown: raw.unknown }) {
        Some(_) => Err(DecodeError::new(fragment, format!("{addr} is listed twice"))),
        None => Ok(()),
    }
}

/// Builds the diagnostics for one state file. They never quote a line, because it could contain a
/// sensitive value.
struct DiagnosticBuilder<'a> {
    name: &'a str,
    bytes: &'a [u8],
}

impl DiagnosticBuilder<'_> {
    fn unreadable_error(&self, location: &str, cause: &str) -> Diagnostic {
        Diagnostic::error("The state cannot be read", format!("{}{location}: {cause}.", self.name))
    }

    fn format_location(&self, offset: usize) -> String {
        let lines = self.bytes.get(..offset).unwrap_or_default().split(|byte| *byte == b'\n');
        let (line, column) = lines.fold((0, 0), |(line, _), text| (line + 1, text.len() + 1));
        format!(", line {line}, column {column}")
    }

    fn json_error(&self, error: &serde_json::Error) -> Diagnostic {
        let cause = match error.classify() {
            serde_json::error::Category::Eof => "it is truncated".to_owned(),
            serde_json::error::Category::Data => json::format_cause(error),
            _ => format!("it is not JSON ({})", json::format_cause(error)),
        };
        self.unreadable_error(
            &format!(", line {}, column {}", error.line(), error.column()),
            &cause,
        )
    }

    fn decode_error(&self, error: DecodeError) -> Diagnostic {
        let start = self.bytes.as_ptr().addr();
        let offset =
            error.fragment.and_then(|fragment| fragment.as_ptr().addr().checked_sub(start));
        self.unreadable_error(
            &offset.map_or_default(|offset| self.format_location(offset)),
            &error.cause,
        )
    }

    fn unsupported_version_error(&self, version: u64) -> Diagnostic {
        let hint = match version > FORMAT_VERSION {
            true => "Use the release that wrote it, or a newer firma.",
            false => "One apply with Terraform 0.11 upgrades it to version 3.",
        };
        let name = self.name;
        Diagnostic::error(
            "The state's format is not supported",
            format!("{name} has format version {version}, and firma reads 3 and 4. {hint}"),
        )
    }
}
