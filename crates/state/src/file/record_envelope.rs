//! The top-level `"firma"` key, which contains the record, and its integrity checks.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use firma_model::{DeposedKey, InstanceKey, ResourceAddr, StoredAttributes};
use firma_syntax::{Diagnostic, Diagnostics};
use serde::ser::{Error, SerializeMap};
use serde::{Deserialize, Serialize, Serializer};
use serde_json::value::{RawValue, to_raw_value};

use super::object::KeyedObject;
use crate::fields::CowStr;
use crate::json;
use crate::{Object, State, StateRecord};

const VERSION: u64 = 1;

/// The part of the record that belongs to no object, with its checksum.
#[derive(Serialize, Deserialize)]
struct Checksummed<T> {
    crc32: u32,
    record: T,
}

/// The record and the pending changes of one object, with a checksum of both and of the object's
/// attributes.
#[derive(Serialize, Deserialize)]
struct ObjectEntry<'a> {
    crc32: u32,
    #[serde(borrow, default, skip_serializing_if = "Option::is_none")]
    record: Option<&'a RawValue>,
    #[serde(borrow, default, skip_serializing_if = "Option::is_none")]
    pending: Option<&'a RawValue>,
}

impl ObjectEntry<'_> {
    fn compute_checksum(&self, object: &Object) -> serde_json::Result<u32> {
        let attributes = match &object.attributes {
            StoredAttributes::Json(json) => Cow::Borrowed(json.get()),
            StoredAttributes::Flat(flat) => Cow::Owned(serde_json::to_string(flat)?),
        };
        let [record, pending] =
            [self.record, self.pending].map(|part| part.map_or_default(RawValue::get));
        Ok(json::compute_checksum(&[&attributes, record, pending]))
    }

    /// Stores `record` and `pending` in `object`. Returns `None` if the entry is corrupt or does
    /// not match `object`.
    fn decode_into(&self, object: &mut Object) -> Option<()> {
        (self.compute_checksum(object).ok()? == self.crc32).then_some(())?;
        let record = self.record.map(|part| serde_json::from_str(part.get())).transpose().ok()?;
        let pending = self.pending.map(|part| serde_json::from_str(part.get())).transpose().ok()?;
        (object.record, object.pending) = (record.map(Arc::new), pending.map(Arc::new));
        Some(())
    }
}

#[derive(Deserialize)]
struct RawRecord<'a> {
    version: u64,
    #[serde(borrow)]
    state: Checksummed<&'a RawValue>,
    #[serde(borrow)]
    objects: HashMap<CowStr<'a>, ObjectEntry<'a>>,
}

#[derive(Deserialize)]
struct RecordHeader {
    version: u64,
}

/// Attaches a state's record to its objects while the state is decoded.
#[derive(Default)]
pub(super) struct RecordReader<'a> {
    state: StateRecord,
    /// The entries whose objects have not been decoded yet.
    objects: HashMap<CowStr<'a>, ObjectEntry<'a>>,
    /// The reason why the whole record is untrusted.
    rejection_reason: Option<String>,
    untrusted_entries: Vec<String>,
}

impl<'a> RecordReader<'a> {
    pub fn new(record: Option<&'a RawValue>) -> Self {
        let Some(text) = record.map(RawValue::get) else { return Self::default() };
        Self::parse_envelope(text).unwrap_or_else(|| {
            let rejection_reason = match serde_json::from_str(text) {
                Ok(RecordHeader { version }) if version > VERSION => {
                    format!("has version {version}, from a newer firma")
                }
                _ => "is damaged".to_owned(),
            };
            Self { rejection_reason: Some(rejection_reason), ..Self::default() }
        })
    }

    fn parse_envelope(text: &'a str) -> Option<Self> {
        let RawRecord { version, state, objects } = serde_json::from_str(text).ok()?;
        if version != VERSION || state.crc32 != json::compute_checksum(&[state.record.get()]) {
            return None;
        }
        Some(Self {
            state: serde_json::from_str(state.record.get()).ok()?,
            objects,
            ..Self::default()
        })
    }

    /// Attaches an object's entry to it, if the entry's checksum matches the object's attributes.
    pub fn attach_entry(&mut self, resource: &ResourceAddr, keyed_object: &mut KeyedObject) {
        if self.objects.is_empty() {
            return;
        }
        let name = format_entry_name(resource, &keyed_object.key, keyed_object.deposed.as_ref());
        let Some(entry) = self.objects.remove(name.as_str()) else { return };
        if entry.decode_into(&mut keyed_object.object).is_none() {
            self.untrusted_entries.push(name);
        }
    }

    pub fn finish(self, file: &str) -> (StateRecord, Diagnostics) {
        const EFFECT: &str = "as after another tool's apply. The next apply makes a new record.";
        let warning = match (self.rejection_reason, self.untrusted_entries.split_first()) {
            (Some(rejection_reason), _) => Some(Diagnostic::warning(
                "The state's record is not trusted",
                format!(
                    "The record under \"firma\" in {file} {rejection_reason}. The objects are \
                     intact, and firma assumes nothing about how they were last configured, \
                     {EFFECT}"
                ),
            )),
            (None, Some((first, others))) => {
                let others = format_remaining_count(others.len());
                Some(Diagnostic::warning(
                    "Part of the state's record is not trusted",
                    format!(
                        "In {file}, the attributes or the record of {first}{others} were edited \
                         or damaged since firma wrote them. It assumes nothing about how such an \
                         object was last configured, {EFFECT}"
                    ),
                ))
            }
            (None, None) => None,
        };
        let missing = self.objects.keys().map(|name| &name.0).min().map(|first| {
            let others = format_remaining_count(self.objects.len() - 1);
            Diagnostic::warning(
                "The state lacks objects that its record names",
                format!(
                    "firma wrote {first}{others} to {file}, which was edited or damaged since. If \
                     the removal was unintended, restore a snapshot before you apply."
                ),
            )
        });
        (self.state, warning.into_iter().chain(missing).collect())
    }
}

fn format_remaining_count(count: usize) -> String {
    if count == 0 { String::new() } else { format!(" and {count} more") }
}

fn format_entry_name(
    resource: &ResourceAddr,
    key: &InstanceKey,
    deposed: Option<&DeposedKey>,
) -> String {
    match deposed {
        Some(deposed) => format!("{resource}{key} deposed {deposed}"),
        None => format!("{resource}{key}"),
    }
}

#[derive(Serialize)]
pub(super) struct EncodedRecord<'a> {
    version: u64,
    state: Checksummed<Box<RawValue>>,
    #[serde(serialize_with = "write_entries")]
    objects: &'a State,
}

impl<'a> EncodedRecord<'a> {
    /// Returns `None` if the record is empty, so that the state is identical to OpenTofu's.
    pub fn from_state(state: &'a State) -> serde_json::Result<Option<Self>> {
        if state.record == StateRecord::default() && list_entries(state).next().is_none() {
            return Ok(None);
        }
        let record = to_raw_value(&state.record)?;
        let checksummed = Checksummed { crc32: json::compute_checksum(&[record.get()]), record };
        Ok(Some(Self { version: VERSION, state: checksummed, objects: state }))
    }
}

fn list_entries(state: &State) -> impl Iterator<Item = (String, &Object)> {
    state.resources.iter().flat_map(|(addr, resource)| {
        resource.instances.iter().flat_map(move |(key, instance)| {
            let objects = instance
                .objects()
                .filter(|(_, object)| object.record.is_some() || object.pending.is_some());
            objects.map(move |(deposed, object)| (format_entry_name(addr, key, deposed), &**object))
        })
    })
}

fn write_entries<S: Serializer>(state: &&State, serializer: S) -> Result<S::Ok, S::Error> {
    let mut map = serializer.serialize_map(None)?;
    for (name, object) in list_entries(state) {
        let record = object.record.as_ref().map(to_raw_value).transpose().map_err(Error::custom)?;
        let pending =
            object.pending.as_ref().map(to_raw_value).transpose().map_err(Error::custom)?;
        let mut entry =
            ObjectEntry { crc32: 0, record: record.as_deref(), pending: pending.as_deref() };
        entry.crc32 = entry.compute_checksum(object).map_err(Error::custom)?;
        map.serialize_entry(&name, &entry)?;
    }
    map.end()
}
