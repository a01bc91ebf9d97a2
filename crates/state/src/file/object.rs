//! One element of a resource's `instances`, in a state file or in a journal.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use firma_model::{
    ConfigResource, DeposedKey, InstanceKey, ProviderConfig, StoredAttributes, StoredIdentity,
};
use firma_value::{Path, Step, Value};
use serde::{Deserialize, Serialize, Serializer};
use serde_json::value::RawValue;

use crate::fields::{CowStr, extensible_struct};
use crate::json::{self, DecodeError};
use crate::{Instance, Object, UnknownFields};

extensible_struct! {
    pub(super) struct RawObject<'a> as "an instance" {
        "index_key" => key: InstanceKey,
        "status" => status: &'a RawValue,
        "deposed" => deposed: DeposedKey,
        "provider" => provider: &'a RawValue,
        "schema_version" => schema_version: u64,
        "attributes" => attributes: &'a RawValue,
        "attributes_flat" => flat: &'a RawValue,
        "sensitive_attributes" => sensitive: &'a RawValue,
        "firma_redacted" => redacted: &'a RawValue,
        "identity_schema_version" => identity_version: u64,
        "identity" => identity: &'a RawValue,
        "private" => private: &'a RawValue,
        "dependencies" => dependencies: &'a RawValue,
        "create_before_destroy" => create_before_destroy: bool,
        "skip_destroy" => skip_destroy: bool,
    }
}

/// An object, with the keys that locate it in its resource.
pub(super) struct KeyedObject {
    pub key: InstanceKey,
    pub deposed: Option<DeposedKey>,
    /// Set only if the provider block has `for_each`.
    pub provider: Option<(ProviderConfig, InstanceKey)>,
    pub object: Object,
}

impl KeyedObject {
    /// Adds the object to `instance`. Returns `false` if it replaced an existing object.
    pub fn insert_into(self, instance: &mut Instance) -> bool {
        if let Some((_, key)) = self.provider {
            instance.provider_key = key;
        }
        let object = Arc::new(self.object);
        match self.deposed {
            Some(key) => instance.deposed.insert(key, object).is_none(),
            None => instance.current.replace(object).is_none(),
        }
    }
}

/// Decodes objects, and caches their providers and dependency lists, which many instances share.
#[derive(Default)]
pub(super) struct ObjectReader<'a> {
    providers: HashMap<&'a str, (ProviderConfig, InstanceKey)>,
    dependency_lists: HashMap<&'a str, Arc<[ConfigResource]>>,
    dependencies: HashMap<CowStr<'a>, ConfigResource>,
}

impl<'a> ObjectReader<'a> {
    pub fn read_provider(
        &mut self,
        address: &'a RawValue,
    ) -> Result<(ProviderConfig, InstanceKey), DecodeError<'a>> {
        if let Some(cached) = self.providers.get(address.get()) {
            return Ok(cached.clone());
        }
        let provider = ProviderConfig::parse_instance(&json::parse_fragment::<String>(address)?)
            .map_err(|error| DecodeError::new(Some(address), error))?;
        self.providers.insert(address.get(), provider.clone());
        Ok(provider)
    }

    pub fn read_object(
        &mut self,
        raw_object: RawObject<'a>,
    ) -> Result<KeyedObject, DecodeError<'a>> {
        let compact =
            |raw| json::strip_whitespace(raw).map_err(|error| DecodeError::new(Some(raw), error));
        let attributes = match (raw_object.attributes, raw_object.flat) {
            (Some(raw), _) if raw.get().starts_with('{') => {
                StoredAttributes::Json(compact(raw)?.into())
            }
            (Some(raw), _) => {
                return Err(DecodeError::new(Some(raw), "\"attributes\" must be an object"));
            }
            (None, Some(raw)) => StoredAttributes::Flat(read_flat_attributes(raw)?),
            (None, None) => StoredAttributes::default(),
        };
        let tainted = match raw_object.status.map(RawValue::get) {
            None | Some("\"\"") => false,
            Some("\"tainted\"") => true,
            Some(other) => {
                return Err(DecodeError::new(
                    raw_object.status,
                    format!("{other} is not a valid status"),
                ));
            }
        };
        let version = raw_object.identity_version.unwrap_or_default();
        let object = Object {
            schema_version: raw_object.schema_version.unwrap_or_default(),
            attributes,
            sensitive: raw_object.sensitive.map(read_paths).transpose()?.unwrap_or_default(),
            redacted: raw_object.redacted.map(read_paths).transpose()?.unwrap_or_default(),
            private: raw_object.private.map(read_private).transpose()?.unwrap_or_default(),
            tainted,
            dependencies: raw_object
                .dependencies
                .map_or(Ok(Arc::default()), |raw| self.read_dependencies(raw))?,
            create_before_destroy: raw_object.create_before_destroy.unwrap_or_default(),
            skip_destroy: raw_object.skip_destroy.unwrap_or_default(),
            identity: (raw_object.identity.map(compact).transpose()?)
                .map(|json| StoredIdentity { version, json }),
            record: None,
            pending: None,
            unknown: raw_object.unknown,
        };
        Ok(KeyedObject {
            key: raw_object.key.unwrap_or_default(),
            deposed: raw_object.deposed.filter(|key| !key.0.is_empty()),
            provider: raw_object.provider.map(|address| self.read_provider(address)).transpose()?,
            object,
        })
    }

    fn read_dependencies(
        &mut self,
        raw: &'a RawValue,
    ) -> Result<Arc<[ConfigResource]>, DecodeError<'a>> {
        if let Some(cached) = self.dependency_lists.get(raw.get()) {
            return Ok(cached.clone());
        }
        let mut list = Vec::new();
        for text in json::parse_fragment::<Vec<CowStr>>(raw)? {
            list.push(match self.dependencies.get(&text) {
                Some(cached) => cached.clone(),
                None => {
                    let resource: ConfigResource =
                        text.0.parse().map_err(|error| DecodeError::new(Some(raw), error))?;
                    self.dependencies.insert(text, resource.clone());
                    resource
                }
            });
        }
        Ok(self.dependency_lists.entry(raw.get()).or_insert(list.into()).clone())
    }
}

/// Unlike serde's error, this one never includes an attribute value.
pub(super) fn read_flat_attributes(
    raw: &RawValue,
) -> Result<BTreeMap<String, String>, DecodeError<'_>> {
    json::parse_fragment(raw)
        .map_err(|_| DecodeError::new(Some(raw), "a flat attribute is not a string"))
}

fn read_private(raw: &RawValue) -> Result<Vec<u8>, DecodeError<'_>> {
    let bytes =
        json::parse_fragment::<CowStr>(raw).ok().and_then(|text| BASE64.decode(&*text.0).ok());
    bytes.ok_or_else(|| DecodeError::new(Some(raw), "the private data is not base64"))
}

/// A step of a sensitive path. Its value is a name, or a key with its type.
#[derive(Serialize, Deserialize)]
struct PathStep {
    #[serde(rename = "type")]
    kind: StepKind,
    value: Box<RawValue>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StepKind {
    GetAttr,
    Index,
}

pub(super) fn read_paths(raw: &RawValue) -> Result<Vec<Path>, DecodeError<'_>> {
    let read_step = |step: PathStep| match step.kind {
        StepKind::GetAttr => serde_json::from_str(step.value.get()).ok().map(Step::Attr),
        StepKind::Index => {
            let key = firma_value::json::decode(step.value.get(), &firma_value::Type::Dynamic);
            key.ok().map(|key| match InstanceKey::from_value(&key) {
                Some(InstanceKey::Name(name)) => Step::Key(name),
                Some(InstanceKey::Index(index)) => Step::Index(index),
                _ => Step::Element(key),
            })
        }
    };
    let paths = json::parse_fragment::<Vec<Vec<PathStep>>>(raw)?.into_iter();
    paths
        .map(|steps| steps.into_iter().map(read_step).collect::<Option<Path>>())
        .collect::<Option<_>>()
        .ok_or_else(|| DecodeError::new(Some(raw), "a sensitive path has a malformed step"))
}

pub(super) fn write_paths<S: Serializer>(
    paths: &&[Path],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let write_step = |step: &Step| {
        let key = match step {
            Step::Attr(name) => {
                let value = serde_json::value::to_raw_value(name)?;
                return Ok(PathStep { kind: StepKind::GetAttr, value });
            }
            Step::Key(key) => Value::string(key.clone()),
            Step::Index(index) => Value::number(*index),
            Step::Element(element) => element.unmarked_deep(),
        };
        let text = firma_value::json::encode(&key, &firma_value::Type::Dynamic)
            .map_err(serde::ser::Error::custom)?;
        Ok(PathStep { kind: StepKind::Index, value: RawValue::from_string(text)? })
    };
    let paths: serde_json::Result<Vec<Vec<PathStep>>> =
        paths.iter().map(|path| path.steps().iter().map(write_step).collect()).collect();
    paths.map_err(serde::ser::Error::custom)?.serialize(serializer)
}

/// The fields are in OpenTofu's order, and are omitted under the same conditions.
#[derive(Serialize)]
pub(super) struct EncodedObject<'a> {
    #[serde(skip_serializing_if = "InstanceKey::is_none")]
    index_key: &'a InstanceKey,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    deposed: Option<&'a DeposedKey>,
    #[serde(skip_serializing_if = "Option::is_none")]
    provider: Option<String>,
    schema_version: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    attributes: Option<&'a RawValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    attributes_flat: Option<&'a BTreeMap<String, String>>,
    #[serde(serialize_with = "write_paths")]
    sensitive_attributes: &'a [Path],
    #[serde(serialize_with = "write_paths", skip_serializing_if = "<[_]>::is_empty")]
    firma_redacted: &'a [Path],
    #[serde(skip_serializing_if = "Option::is_none")]
    identity_schema_version: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    identity: Option<&'a RawValue>,
    #[serde(skip_serializing_if = "String::is_empty")]
    private: String,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    dependencies: &'a [ConfigResource],
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    create_before_destroy: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    skip_destroy: bool,
    #[serde(flatten)]
    unknown: &'a UnknownFields,
}

/// Encodes the objects of `instance`. `provider` is set if each object must name its provider
/// instance.
pub(super) fn encode_objects<'a>(
    key: &'a InstanceKey,
    instance: &'a Instance,
    provider: Option<&'a ProviderConfig>,
) -> impl Iterator<Item = EncodedObject<'a>> {
    instance.objects().map(move |(deposed, object)| {
        let (attributes, attributes_flat) = match &object.attributes {
            StoredAttributes::Json(json) => (Some(&**json), None),
            StoredAttributes::Flat(flat) => (None, Some(flat)),
        };
        EncodedObject {
            index_key: key,
            status: object.tainted.then_some("tainted"),
            deposed,
            provider: provider.map(|provider| format!("{provider}{}", instance.provider_key)),
            schema_version: object.schema_version,
            attributes,
            attributes_flat,
            sensitive_attributes: &object.sensitive,
            firma_redacted: &object.redacted,
            identity_schema_version: object.identity.as_ref().map(|identity| identity.version),
            identity: object.identity.as_ref().map(|identity| &*identity.json),
            private: BASE64.encode(&object.private),
            dependencies: &object.dependencies,
            create_before_destroy: object.create_before_destroy,
            skip_destroy: object.skip_destroy,
            unknown: &object.unknown,
        }
    })
}
