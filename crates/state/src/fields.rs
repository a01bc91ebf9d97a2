//! Deserialisation of JSON objects that preserves unknown fields.

use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

/// The JSON fields that firma does not recognise, which it writes back unchanged.
#[derive(Clone, Debug, Default)]
pub struct UnknownFields(Vec<(String, Box<RawValue>)>);

impl UnknownFields {
    pub(crate) fn insert(&mut self, name: &str, value: &RawValue) -> serde_json::Result<()> {
        self.0.push((name.to_owned(), crate::json::strip_whitespace(value)?));
        Ok(())
    }

    fn iter_fields(&self) -> impl Iterator<Item = (&String, &str)> {
        self.0.iter().map(|(name, value)| (name, value.get()))
    }
}

impl PartialEq for UnknownFields {
    fn eq(&self, other: &Self) -> bool {
        self.iter_fields().eq(other.iter_fields())
    }
}

impl Serialize for UnknownFields {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, value)| (name, value)))
    }
}

/// Text that is borrowed from the file unless it has escapes.
#[derive(PartialEq, Eq, Hash, serde::Deserialize)]
pub(crate) struct CowStr<'a>(#[serde(borrow)] pub std::borrow::Cow<'a, str>);

impl std::borrow::Borrow<str> for CowStr<'_> {
    fn borrow(&self) -> &str {
        &self.0
    }
}

/// Declares a struct whose fields may each be absent or null, and which preserves unknown fields.
///
/// Serde's `flatten` is similar, but it does not support raw JSON and it loses line numbers.
macro_rules! extensible_struct {
    ($visibility:vis struct $name:ident<$lifetime:lifetime> as $description:literal {
        $($key:literal => $field:ident: $type:ty,)*
    }) => {
        #[derive(Default)]
        $visibility struct $name<$lifetime> {
            $($field: Option<$type>,)*
            unknown: $crate::UnknownFields,
        }

        impl<$lifetime> serde::de::Visitor<$lifetime> for $name<$lifetime> {
            type Value = Self;

            fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.write_str($description)
            }

            fn visit_map<M: serde::de::MapAccess<$lifetime>>(mut self, mut map: M) -> Result<Self, M::Error> {
                use serde::de::Error;
                while let Some(key) = map.next_key::<$crate::fields::CowStr>()? {
                    match &*key.0 {
                        $($key if self.$field.is_some() => return Err(Error::duplicate_field($key)),
                        $key => self.$field = map.next_value()?,)*
                        other => self.unknown.insert(other, map.next_value()?).map_err(Error::custom)?,
                    }
                }
                Ok(self)
            }
        }

        impl<'de: $lifetime, $lifetime> serde::Deserialize<'de> for $name<$lifetime> {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_map($name::<'de>::default())
            }
        }
    };
}

pub(crate) use extensible_struct;
