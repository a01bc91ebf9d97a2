//! Between values and what a state holds.

use firma_model::{
    Block, DeposedKey, InstanceAddr, ResourceObject, Schema, StoredAttributes, StoredIdentity,
};
use firma_state::{Object, State, VanishedObject};
use firma_syntax::{Diagnostic, Span};
use firma_value::{Marks, Number, Path, Type, Value, ValueError, json};
use serde_json::value::RawValue;

use super::Site;
use crate::walk::{Phase, Walk};

/// The deposed object of this key, or without a key the current one.
pub(crate) fn object<'s>(
    state: &'s State,
    addr: &InstanceAddr,
    deposed: Option<&DeposedKey>,
) -> Option<&'s Object> {
    let instance = state.instance(addr)?;
    Some(deposed.map_or(instance.current.as_ref(), |key| instance.deposed.get(key))?)
}

/// The object's value, if it is stored under this very schema.
pub(crate) fn decode(schema: &Schema, object: &Object) -> Option<Value> {
    match &object.attributes {
        StoredAttributes::Json(text) if object.schema_version == schema.version => {
            json::decode(text.get(), schema.block.ty()).ok()
        }
        _ => None,
    }
}

impl Site<'_> {
    /// The object as the record last knew it, if the provider can still load that.
    pub fn load_vanished(&self, vanished: &VanishedObject) -> Option<ResourceObject> {
        self.load(&vanished.to_object()?).ok()
    }
}

/// Marks `sensitive`, and all that the schema calls so.
pub(crate) fn marked(block: &Block, value: &Value, sensitive: &[Path]) -> Value {
    block.mark_sensitive(&value.marked_at(sensitive, Marks::SENSITIVE))
}

/// `base` with the attributes, sensitive paths, private data and identity of a marked `remote`.
pub(crate) fn encode(
    schema: &Schema,
    remote: &ResourceObject,
    base: Object,
) -> Result<Object, ValueError> {
    let identity =
        schema.identity.as_ref().zip(remote.identity.as_ref().filter(|it| !it.is_null()));
    let identity = identity.map(|(schema, value)| {
        raw(value, schema.block.ty()).map(|json| StoredIdentity { version: schema.version, json })
    });
    let attributes = StoredAttributes::Json(raw(&remote.value, schema.block.ty())?.into());
    Ok(Object {
        schema_version: schema.version,
        // What has not changed stays shared with the stored state.
        attributes: if attributes == base.attributes {
            base.attributes.clone()
        } else {
            attributes
        },
        sensitive: remote.value.marked_paths(Marks::SENSITIVE),
        redacted: remote.value.marked_paths(Marks::REDACTED),
        private: remote.private.clone(),
        identity: identity.transpose()?,
        ..base
    })
}

/// Refuses early what would otherwise fail only after the objects are made.
pub(crate) fn check_storable(walk: &Walk, value: &Value, span: &Span) -> Result<(), Diagnostic> {
    if walk.phase == Phase::Validate || !has_infinity(value) {
        return Ok(());
    }
    let detail = "It holds an infinite number, as a division by zero gives. A state cannot.";
    Err(Diagnostic::error("This value cannot be stored", detail).at(span))
}

fn has_infinity(value: &Value) -> bool {
    value.as_number().is_some_and(Number::is_infinite)
        || value.elements().unwrap_or_default().iter().any(has_infinity)
        || value.entries().unwrap_or_default().iter().any(|(_, it)| has_infinity(it))
}

fn raw(value: &Value, ty: &Type) -> Result<Box<RawValue>, ValueError> {
    let text = json::encode(&value.unmarked_deep().unknown_as_null(), ty)?;
    RawValue::from_string(text).map_err(|error| ValueError::new(error.to_string()))
}
