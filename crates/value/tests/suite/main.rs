//! Expected results were observed in OpenTofu 1.11.
#![allow(clippy::unwrap_used)]

mod codecs;
mod conversion;
mod numbers;
mod properties;
mod values;

use firma_value::{Type, Value, json};

/// Parses a value from JSON, in which `"?"` represents an unknown string.
fn parse_value(text: &str) -> Value {
    json::decode_implied(text).unwrap().transform(&mut |_, value| {
        if value.as_str() == Some("?") { Value::unknown(Type::String) } else { value }
    })
}

/// Parses a type from its JSON encoding, with `'` substituted for `"`.
fn parse_type(text: &str) -> Type {
    serde_json::from_str(&text.replace('\'', "\"")).unwrap()
}

fn to_json(value: &Value) -> String {
    json::encode_untyped(value).unwrap()
}
