//! The JSON encoding of types, as used in states and provider schemas.

use std::collections::BTreeMap;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

use crate::codec::increment_depth;
use crate::json::unquote;
use crate::{Str, Type, ValueError};

impl Type {
    /// Parses one nesting level at a time, because `serde_json` limits a type to 64 levels.
    fn from_json(json: &RawValue, depth: usize) -> Result<Type, ValueError> {
        fn parse_raw<'a, T: Deserialize<'a>>(json: &'a RawValue) -> Result<T, ValueError> {
            serde_json::from_str(json.get()).map_err(|_| invalid_type_error())
        }
        if json.get().starts_with('"') {
            return match &*unquote(json)? {
                "dynamic" => Ok(Type::Dynamic),
                "bool" => Ok(Type::Bool),
                "number" => Ok(Type::Number),
                "string" => Ok(Type::String),
                _ => Err(invalid_type_error()),
            };
        }
        let (components, depth) = (parse_raw::<Vec<&RawValue>>(json)?, increment_depth(depth)?);
        let parse_nested = |json| Type::from_json(json, depth);
        let (kind, arguments) = components.split_first().ok_or_else(invalid_type_error)?;
        match (&*unquote(kind).map_err(|_| invalid_type_error())?, arguments) {
            ("list", &[element]) => parse_nested(element).map(Type::list),
            ("set", &[element]) => parse_nested(element).map(Type::set),
            ("map", &[element]) => parse_nested(element).map(Type::map),
            ("tuple", &[elements]) => {
                let elements = parse_raw::<Vec<&RawValue>>(elements)?.into_iter();
                elements.map(parse_nested).collect::<Result<Vec<_>, _>>().map(Type::tuple)
            }
            ("object", &[attributes, ref rest @ ..]) if rest.len() < 2 => {
                let optional =
                    rest.first().map(|names| parse_raw::<Vec<String>>(names)).transpose()?;
                let attributes = (parse_raw::<BTreeMap<String, &RawValue>>(attributes)?
                    .into_iter())
                .map(|(name, ty)| Ok((name, parse_nested(ty)?)))
                .collect::<Result<Vec<_>, ValueError>>()?;
                Ok(Type::object_with_optional(attributes, optional.unwrap_or_default()))
            }
            _ => Err(invalid_type_error()),
        }
    }
}

fn invalid_type_error() -> ValueError {
    ValueError::new(r#"expected a type, such as "string" or ["list","number"]"#)
}

impl Serialize for Type {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        struct Attributes<'a>(&'a [(Str, Type)]);
        impl Serialize for Attributes<'_> {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_map(self.0.iter().map(|(name, ty)| (name, ty)))
            }
        }
        match self {
            Type::Dynamic | Type::Bool | Type::Number | Type::String => {
                serializer.collect_str(self)
            }
            Type::List(element) => ("list", element).serialize(serializer),
            Type::Set(element) => ("set", element).serialize(serializer),
            Type::Map(element) => ("map", element).serialize(serializer),
            Type::Tuple(elements) => ("tuple", &elements[..]).serialize(serializer),
            Type::Object(object) if object.optional.is_empty() => {
                ("object", Attributes(object.attributes())).serialize(serializer)
            }
            Type::Object(object) => {
                ("object", Attributes(object.attributes()), &object.optional).serialize(serializer)
            }
        }
    }
}

impl<'de> Deserialize<'de> for Type {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Type, D::Error> {
        Type::from_json(&Box::<RawValue>::deserialize(deserializer)?, 0).map_err(D::Error::custom)
    }
}
