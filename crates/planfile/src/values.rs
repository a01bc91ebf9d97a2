//! Values in a saved plan, with their unknown parts and their sensitive ones.

use std::collections::HashMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use firma_value::{Marks, Path, Type, Value, ValueError, msgpack};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredValue {
    /// An index into the plan's types, which many values share.
    #[serde(rename = "type")]
    ty: usize,
    /// In base64.
    msgpack: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    sensitive: Vec<Path>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    redacted: Vec<Path>,
}

/// Collects the types of the values that it stores.
#[derive(Default)]
pub(crate) struct ValueWriter {
    pub types: Vec<Type>,
    indices: HashMap<Type, usize>,
}

impl ValueWriter {
    /// Whatever is ephemeral is stored as null.
    pub fn store(&mut self, value: &Value) -> Result<StoredValue, ValueError> {
        let value = without_ephemeral(value);
        let ty = value.ty();
        let msgpack = BASE64.encode(msgpack::encode(&value, &ty)?);
        let ty = *self.indices.entry(ty).or_insert_with_key(|ty| {
            self.types.push(ty.clone());
            self.types.len() - 1
        });
        let [sensitive, redacted] =
            [Marks::SENSITIVE, Marks::REDACTED].map(|mark| value.marked_paths(mark));
        Ok(StoredValue { ty, msgpack, sensitive, redacted })
    }
}

fn without_ephemeral(value: &Value) -> Value {
    if value.marks().contains(Marks::EPHEMERAL) {
        Value::null(value.ty())
    } else if value.deep_marks().contains(Marks::EPHEMERAL) {
        value.map_children(|_, child| without_ephemeral(child))
    } else {
        value.clone()
    }
}

impl StoredValue {
    pub fn restore(&self, types: &[Type]) -> Result<Value, ValueError> {
        let ty = types.get(self.ty).ok_or_else(|| ValueError::new("a value has no type"))?;
        let value = msgpack::decode(&from_base64(&self.msgpack)?, ty)?;
        Ok(value
            .marked_at(&self.sensitive, Marks::SENSITIVE)
            .marked_at(&self.redacted, Marks::REDACTED))
    }
}

pub(crate) fn from_base64(text: &str) -> Result<Vec<u8>, ValueError> {
    BASE64.decode(text).map_err(|_| ValueError::new("a value is not base64"))
}
