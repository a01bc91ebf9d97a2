//! The JSON codec, whose output is byte-identical to OpenTofu's. Encoding ignores marks.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::HashMap;
use std::fmt::{self, Write};

use serde::de::{MapAccess, Visitor};
use serde::ser::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

use crate::codec::{
    DecodeResult, EntryDecoder, child_types, encode_as, increment_depth, read_elements,
};
use crate::{Kind, Number, Type, Value, ValueError};

/// Encodes `value` as `ty`. Where `ty` is dynamic, it writes `{"value": …, "type": …}`.
pub fn encode(value: &Value, ty: &Type) -> Result<String, ValueError> {
    encode_as(value, ty, write_value)
}

/// Encodes a value without its type, as `jsonencode` does.
pub fn encode_untyped(value: &Value) -> Result<String, ValueError> {
    let mut output = String::new();
    write_value(value, value.type_ref(), &mut output).map(|()| output)
}

/// Returns `text` as a JSON string, also escaping `<`, `>`, `&`, U+2028 and U+2029.
pub fn quote(text: &str) -> String {
    let mut output = String::with_capacity(text.len() + 2);
    write_string(text, &mut output);
    output
}

fn write_value(value: &Value, ty: &Type, output: &mut String) -> Result<(), ValueError> {
    match (value.kind(), ty) {
        (Kind::Unknown(_), _) => return Err(ValueError::new("the value is not known yet")),
        (_, Type::Dynamic) if *value.type_ref() != Type::Dynamic => {
            output.push_str(r#"{"value":"#);
            write_value(value, value.type_ref(), output)?;
            output.push_str(r#","type":"#);
            output.push_str(&serde_json::to_string(value.type_ref()).map_err(invalid_json_error)?);
            output.push('}');
        }
        (Kind::Null, _) => output.push_str("null"),
        (Kind::Bool(value), Type::Bool) => output.push_str(if value { "true" } else { "false" }),
        (Kind::Number(number), Type::Number) => output.push_str(&format_finite_number(number)?),
        (Kind::String(text), Type::String) => write_string(text, output),
        _ => {
            let has_keys = value.entries().is_some();
            output.push(if has_keys { '{' } else { '[' });
            for (index, ((step, child), ty)) in
                value.children().zip(child_types(value, ty)?).enumerate()
            {
                if index > 0 {
                    output.push(',');
                }
                if let Some(name) = step.name() {
                    write_string(name, output);
                    output.push(':');
                }
                write_value(child, ty, output).map_err(|error| error.prepend_step(step))?;
            }
            output.push(if has_keys { '}' } else { ']' });
        }
    }
    Ok(())
}

fn format_finite_number(number: &Number) -> Result<String, ValueError> {
    if number.is_infinite() {
        return Err(ValueError::new("JSON cannot represent an infinite number"));
    }
    Ok(number.to_string())
}

fn write_string(text: &str, output: &mut String) {
    output.push('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => output.extend(['\\', c]),
            '\n' => output.push_str("\\n"),
            '\r' => output.push_str("\\r"),
            '\t' => output.push_str("\\t"),
            '\x08' => output.push_str("\\b"),
            '\x0c' => output.push_str("\\f"),
            '\0'..' ' | '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => {
                // Writing to a string cannot fail.
                let _ = write!(output, "\\u{:04x}", c as u32);
            }
            _ => output.push(c),
        }
    }
    output.push('"');
}

/// Serializes a value without type information. Unknown values serialize as null.
pub struct Untyped<'a>(pub &'a Value);

impl Serialize for Untyped<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0.kind() {
            Kind::Null | Kind::Unknown(_) => serializer.serialize_unit(),
            Kind::Bool(value) => serializer.serialize_bool(value),
            Kind::Number(number) => {
                RawValue::from_string(format_finite_number(number).map_err(S::Error::custom)?)
                    .map_err(S::Error::custom)?
                    .serialize(serializer)
            }
            Kind::String(text) => serializer.serialize_str(text),
            Kind::List(elements) | Kind::Set(elements) | Kind::Tuple(elements) => {
                serializer.collect_seq(elements.iter().map(Untyped))
            }
            Kind::Map(entries) | Kind::Object(entries) => {
                serializer.collect_map(entries.iter().map(|(key, value)| (key, Untyped(value))))
            }
        }
    }
}

/// Decodes the output of [`encode`]. Primitives are converted to `ty`, and missing attributes
/// become null.
pub fn decode(text: &str, ty: &Type) -> Result<Value, ValueError> {
    read_value(parse_json(text)?, ty, 0)
}

/// Decodes any JSON, as `jsondecode` does: arrays become tuples, and objects become objects.
pub fn decode_implied(text: &str) -> Result<Value, ValueError> {
    read_implied(parse_json(text)?, 0)
}

// Each nesting level is parsed separately into `RawValue`s, which preserves number precision.
fn read_value(raw: &RawValue, ty: &Type, depth: usize) -> DecodeResult {
    let text = raw.get();
    match (text.as_bytes().first(), ty) {
        (Some(b'n'), _) => Ok(Value::null(ty.clone())),
        (Some(b'{'), Type::Dynamic) => {
            let (mut value, mut ty) = (None, None);
            for (key, raw) in parse_json::<RawMembers>(text)?.0 {
                match &*unquote(key)? {
                    "value" => value = Some(raw),
                    "type" => ty = Some(read_type(raw.get())?),
                    _ => return Err(missing_type_error()),
                }
            }
            let (value, ty) = value.zip(ty).ok_or_else(missing_type_error)?;
            read_value(value, &ty, increment_depth(depth)?)
        }
        (_, Type::Dynamic) => Err(missing_type_error()),
        (Some(b'{'), _) => {
            let (mut entries, depth) = (EntryDecoder::new(ty)?, increment_depth(depth)?);
            for (key, raw) in parse_json::<RawMembers>(text)?.0 {
                entries.read_entry(&unquote(key)?, |ty| read_value(raw, ty, depth))?;
            }
            entries.finish()
        }
        (Some(b'['), _) => {
            let (mut elements, depth) =
                (parse_json::<Vec<&RawValue>>(text)?.into_iter(), increment_depth(depth)?);
            read_elements(ty, elements.len(), |ty| {
                read_value(elements.next().unwrap_or(RawValue::NULL), ty, depth)
            })
        }
        (Some(b'-' | b'0'..=b'9'), Type::String) => Ok(Value::string(text)),
        _ => read_implied(raw, depth)?.convert(ty),
    }
}

/// Parses the type in `text`. Results are cached, because similar objects repeat the same type.
fn read_type(text: &str) -> Result<Type, ValueError> {
    const MAX_CACHED_TYPES: usize = 64;
    thread_local!(static TYPE_CACHE: RefCell<HashMap<String, Type>> = RefCell::default());
    TYPE_CACHE.with_borrow_mut(|cache| {
        if let Some(ty) = cache.get(text) {
            return Ok(ty.clone());
        }
        if cache.len() == MAX_CACHED_TYPES {
            cache.clear();
        }
        Ok(cache.entry(text.into()).or_insert(parse_json(text)?).clone())
    })
}

fn read_implied(raw: &RawValue, depth: usize) -> DecodeResult {
    let text = raw.get();
    match text.as_bytes().first() {
        Some(b'n') => Ok(Value::null(Type::Dynamic)),
        Some(b't' | b'f') => Ok(Value::bool(text == "true")),
        Some(b'"') => Ok(Value::string(&*unquote(raw)?)),
        Some(b'[') => (parse_json::<Vec<&RawValue>>(text)?.into_iter())
            .map(|raw| read_implied(raw, increment_depth(depth)?))
            .collect::<Result<_, _>>()
            .map(Value::tuple),
        Some(b'{') => (parse_json::<RawMembers>(text)?.0.into_iter())
            .map(|(key, raw)| Ok((unquote(key)?, read_implied(raw, increment_depth(depth)?)?)))
            .collect::<Result<Vec<_>, _>>()
            .map(Value::object),
        _ => Number::parse(text)
            .map(Value::number)
            .map_err(|error| ValueError::new(error.to_string())),
    }
}

fn parse_json<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T, ValueError> {
    serde_json::from_str(text).map_err(invalid_json_error)
}

pub(crate) fn unquote(raw: &RawValue) -> Result<Cow<'_, str>, ValueError> {
    match raw.get().strip_circumfix('"', '"') {
        Some(text) if !text.contains('\\') => Ok(text.into()),
        _ => parse_json::<String>(raw.get()).map(Cow::Owned),
    }
}

fn invalid_json_error(error: serde_json::Error) -> ValueError {
    ValueError::new(format!("invalid JSON: {error}"))
}

fn missing_type_error() -> ValueError {
    ValueError::new(r#"a value of any type must be written as {"value": …, "type": …}"#)
}

/// The members of an object, unparsed and in order.
#[derive(Default)]
struct RawMembers<'a>(Vec<(&'a RawValue, &'a RawValue)>);

impl<'a> Deserialize<'a> for RawMembers<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(RawMembers::default())
    }
}

impl<'a> Visitor<'a> for RawMembers<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}
