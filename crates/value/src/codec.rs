//! Logic shared by the JSON and msgpack codecs: type-directed traversal of a value.

use crate::collection::infer_collection_type;
use crate::convertible::{mixed_element_types_error, tuple_length_error, type_mismatch_error};
use crate::entries::sort_entries;
use crate::{Kind, Step, Str, Type, Value, ValueError, normalize};

/// The maximum depth of a decoded value or type, which bounds recursion. It allows the deepest
/// expression value inside the deepest nested block of a schema.
const MAX_DEPTH: usize = 400;

pub(crate) type DecodeResult = Result<Value, ValueError>;

/// Encodes `value` as `ty`. Most values already conform, so it converts only after a failure.
pub(crate) fn encode_as<T: Default>(
    value: &Value,
    ty: &Type,
    write: impl Fn(&Value, &Type, &mut T) -> Result<(), ValueError>,
) -> Result<T, ValueError> {
    let try_encode = |value: &Value| {
        let mut output = T::default();
        write(value, ty, &mut output).map(|()| output)
    };
    try_encode(value).or_else(|_| try_encode(&value.convert(ty)?))
}

/// Returns the type in `ty` of each child of the known `value`, or an error if their shapes differ.
pub(crate) fn child_types<'a>(
    value: &Value,
    ty: &'a Type,
) -> Result<impl Iterator<Item = &'a Type>, ValueError> {
    let (elements, attributes): (&[Type], &[(Str, Type)]) = match (value.kind(), ty) {
        (Kind::Tuple(values), Type::Tuple(types)) if values.len() == types.len() => (types, &[]),
        (Kind::Object(values), Type::Object(object))
            if values
                .iter()
                .map(|entry| &entry.0)
                .eq(object.attributes().iter().map(|attribute| &attribute.0)) =>
        {
            (&[], object.attributes())
        }
        (Kind::List(_), Type::List(_))
        | (Kind::Set(_), Type::Set(_))
        | (Kind::Map(_), Type::Map(_)) => (&[], &[]),
        _ => return Err(type_mismatch_error(value.type_ref(), ty)),
    };
    let attributes = attributes.iter().map(|(_, ty)| ty);
    Ok(elements.iter().chain(attributes).chain(ty.element().into_iter().cycle()))
}

/// Returns `depth + 1`, or an error if that exceeds `MAX_DEPTH`.
pub(crate) fn increment_depth(depth: usize) -> Result<usize, ValueError> {
    if depth < MAX_DEPTH {
        return Ok(depth + 1);
    }
    Err(ValueError::new(format!("the value is nested more than {MAX_DEPTH} levels deep")))
}

/// Builds a list, set or tuple of type `ty` by calling `read` for each of `length` elements.
pub(crate) fn read_elements(
    ty: &Type,
    length: usize,
    mut read: impl FnMut(&Type) -> DecodeResult,
) -> DecodeResult {
    let mut read = |(index, ty)| read(ty).map_err(|error| error.prepend_step(Step::Index(index)));
    match ty {
        Type::Tuple(types) if types.len() == length => {
            types.iter().enumerate().map(read).collect::<Result<_, _>>().map(Value::tuple)
        }
        Type::List(element) | Type::Set(element) => {
            let elements: Vec<_> =
                (0..length).map(|index| read((index, &**element))).collect::<Result<_, _>>()?;
            Ok(Value::list_or_set(resolve_collection_type(ty, elements.iter())?, elements))
        }
        Type::Tuple(types) => Err(tuple_length_error(types.len(), length)),
        _ => Err(type_mismatch_error(&Type::tuple([]), ty)),
    }
}

fn resolve_collection_type<'a>(
    ty: &Type,
    elements: impl Iterator<Item = &'a Value>,
) -> Result<Type, ValueError> {
    if !ty.has_dynamic() {
        return Ok(ty.clone());
    }
    infer_collection_type(ty, elements).ok_or_else(mixed_element_types_error)
}

/// Decodes a map or object one entry at a time. An object shares its name strings with its type.
pub(crate) struct EntryDecoder<'a> {
    ty: &'a Type,
    entries: Vec<(Str, Value)>,
}

impl<'a> EntryDecoder<'a> {
    pub fn new(ty: &'a Type) -> Result<EntryDecoder<'a>, ValueError> {
        match ty {
            Type::Map(_) => Ok(EntryDecoder { ty, entries: Vec::new() }),
            Type::Object(object) => {
                Ok(EntryDecoder { ty, entries: Vec::with_capacity(object.attributes().len()) })
            }
            _ => Err(type_mismatch_error(&Type::object::<Str>([]), ty)),
        }
    }

    pub fn read_entry(
        &mut self,
        key: &str,
        read: impl FnOnce(&Type) -> DecodeResult,
    ) -> Result<(), ValueError> {
        let (key, ty, step): (Str, _, fn(Str) -> Step) = match self.ty {
            Type::Object(object) => {
                let attributes = object.attributes();
                // Fast path: attributes are usually in sorted order.
                let next_attribute =
                    attributes.get(self.entries.len()).filter(|(name, _)| **name == *key);
                let attribute = next_attribute.or_else(|| {
                    let key = normalize(key);
                    attributes
                        .get(attributes.binary_search_by(|(name, _)| (**name).cmp(&key)).ok()?)
                });
                let (name, ty) = attribute
                    .ok_or_else(|| ValueError::new(format!("attribute {key:?} is not expected")))?;
                (name.clone(), ty, Step::Attr)
            }
            map => (key.into(), map.element().unwrap_or(map), Step::Key),
        };
        let value = read(ty).map_err(|error| error.prepend_step(step(key.clone())))?;
        self.entries.push((key, value));
        Ok(())
    }

    /// Builds the value. Missing object attributes are set to null.
    pub fn finish(self) -> DecodeResult {
        let mut entries = sort_entries(self.entries);
        let Type::Object(object) = self.ty else {
            let ty = resolve_collection_type(self.ty, entries.iter().map(|(_, value)| value))?;
            return Ok(Value::map_from_entries(ty, entries));
        };
        if entries.len() < object.attributes().len() {
            let nulls = object
                .attributes()
                .iter()
                .map(|(name, ty)| (name.clone(), Value::null(ty.clone())));
            entries = sort_entries(nulls.chain(entries));
        }
        Ok(Value::object_from_entries(Some(self.ty), entries))
    }
}
