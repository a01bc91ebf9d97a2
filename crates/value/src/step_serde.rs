//! The stored form of a path step.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Step, Str, Value};

/// The serde definition of [`Step`]. It is separate because it depends on the msgpack codec, whose
/// errors contain steps.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Step", rename = "Step", rename_all = "snake_case")]
enum StepDef {
    Attr(Str),
    Key(Str),
    Index(usize),
    Element(#[serde(with = "element_serde")] Value),
}

impl Serialize for Step {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        StepDef::serialize(self, serializer)
    }
}

impl<'de> Deserialize<'de> for Step {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Step, D::Error> {
        StepDef::deserialize(deserializer)
    }
}

/// Serializes a set element as msgpack with its type, because it may contain unknown values.
mod element_serde {
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

    use crate::{Type, Value, msgpack};

    pub fn serialize<S: Serializer>(value: &Value, serializer: S) -> Result<S::Ok, S::Error> {
        let bytes = msgpack::encode(&value.unmarked_deep(), &Type::Dynamic);
        bytes.map_err(ser::Error::custom)?.serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Value, D::Error> {
        msgpack::decode(&Vec::deserialize(deserializer)?, &Type::Dynamic).map_err(de::Error::custom)
    }
}
