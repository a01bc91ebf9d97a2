//! Values, and the masks that tell which of their parts are unknown or sensitive.

use firma_model::OutputChange;
use firma_value::{Kind, Marks, Path, Step, Type, Value};
use serde::ser::{Error, SerializeMap};
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

/// What is known of a value. An unknown attribute is left out, and an unknown element is null.
#[derive(Clone, Copy)]
pub(super) struct Known<'a>(pub(super) &'a Value);

impl Serialize for Known<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.0.marks().contains(Marks::EPHEMERAL) {
            return serializer.serialize_none();
        }
        match self.0.kind() {
            Kind::Null | Kind::Unknown(_) => serializer.serialize_none(),
            Kind::Bool(flag) => serializer.serialize_bool(flag),
            Kind::Number(number) if number.is_infinite() => serializer.serialize_none(),
            Kind::Number(number) => match number.as_i64() {
                Some(small) => serializer.serialize_i64(small),
                None => RawValue::from_string(number.to_string())
                    .map_err(S::Error::custom)?
                    .serialize(serializer),
            },
            Kind::String(text) => serializer.serialize_str(text),
            Kind::List(all) | Kind::Set(all) | Kind::Tuple(all) => {
                serializer.collect_seq(all.iter().map(Known))
            }
            Kind::Map(all) | Kind::Object(all) => serializer.collect_map(
                all.iter().filter(|(_, it)| it.is_known()).map(|(key, it)| (key, Known(it))),
            ),
        }
    }
}

/// The shape of a value, with `true` at the parts of one kind.
/// Objects leave out their `false` entries, and lists keep them.
#[derive(Clone, Copy)]
pub(super) enum Mask<'a> {
    Unknown(&'a Value),
    Sensitive(&'a Value),
    /// Nothing within, in the shape of an object.
    Empty,
    Whole(bool),
}

enum MaskShape<'a> {
    Flag(bool),
    Elements(&'a [Value]),
    Entries(&'a [(firma_value::Str, Value)]),
}

impl<'a> Mask<'a> {
    fn shape(self) -> MaskShape<'a> {
        let value = match self {
            Self::Empty => return MaskShape::Entries(&[]),
            Self::Whole(flag) => return MaskShape::Flag(flag),
            Self::Unknown(value) if !value.is_known() => return MaskShape::Flag(true),
            Self::Sensitive(value) if value.marks().contains(Marks::SENSITIVE) => {
                return MaskShape::Flag(true);
            }
            Self::Unknown(value) | Self::Sensitive(value) => value,
        };
        match value.kind() {
            Kind::List(all) | Kind::Set(all) | Kind::Tuple(all) => MaskShape::Elements(all),
            Kind::Map(all) | Kind::Object(all) => MaskShape::Entries(all),
            Kind::Unknown(_) => match value.ty() {
                Type::List(_) | Type::Set(_) | Type::Tuple(_) => MaskShape::Elements(&[]),
                Type::Map(_) | Type::Object(_) => MaskShape::Entries(&[]),
                _ => MaskShape::Flag(false),
            },
            _ => MaskShape::Flag(false),
        }
    }

    fn of(self, part: &'a Value) -> Self {
        if matches!(self, Self::Unknown(_)) { Self::Unknown(part) } else { Self::Sensitive(part) }
    }
}

impl Serialize for Mask<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.shape() {
            MaskShape::Flag(flag) => serializer.serialize_bool(flag),
            MaskShape::Elements(all) => serializer.collect_seq(all.iter().map(|it| self.of(it))),
            MaskShape::Entries(all) => {
                let mut map = serializer.serialize_map(None)?;
                for (key, mask) in all.iter().map(|(key, it)| (key, self.of(it))) {
                    if !matches!(mask.shape(), MaskShape::Flag(false)) {
                        map.serialize_entry(key, &mask)?;
                    }
                }
                map.end()
            }
        }
    }
}

/// A path as a list of names and indexes.
pub(super) struct Steps<'a>(pub(super) &'a Path);

impl Serialize for Steps<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        #[serde(untagged)]
        enum StepJson<'a> {
            Name(&'a str),
            Index(usize),
            Element(Known<'a>),
        }
        serializer.collect_seq(self.0.iter().map(|step| match step {
            Step::Attr(name) | Step::Key(name) => StepJson::Name(name),
            Step::Index(index) => StepJson::Index(*index),
            Step::Element(element) => StepJson::Element(Known(element)),
        }))
    }
}

/// An output of the root module.
#[derive(Serialize)]
pub(super) struct OutputJson<'a> {
    sensitive: bool,
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    ty: Option<Type>,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<Known<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    deprecated: Option<&'a str>,
}

impl<'a> OutputJson<'a> {
    /// Type and value are left out until all of the value is known.
    pub(super) fn new(value: &'a Value, sensitive: bool) -> Self {
        let known = Some(value).filter(|value| value.is_wholly_known());
        Self { sensitive, ty: known.map(Value::ty), value: known.map(Known), deprecated: None }
    }

    /// A null that stays null has no type in a plan.
    pub(super) fn planned(change: &'a OutputChange) -> Self {
        let json = Self::new(&change.after, change.after_sensitive);
        let stays_null = change.before.is_null() && change.after.is_null();
        if stays_null { Self { ty: Some(Type::Dynamic), ..json } } else { json }
    }

    pub(super) fn deprecated(self, message: Option<&'a str>) -> Self {
        Self { deprecated: message, ..self }
    }

    /// Without the value, if that is sensitive.
    pub(super) fn redacted(self) -> Self {
        Self { value: self.value.filter(|_| !self.sensitive), ..self }
    }
}
