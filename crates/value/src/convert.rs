//! Conversion of a value to a type.

use crate::collection::infer_collection_type;
use crate::convertible::{
    check_convertible, mixed_element_types_error, require_attributes, resolve_element_type,
    type_mismatch_error,
};
use crate::unify::unify_all;
use crate::{Kind, Number, ObjectType, Refinements, Step, Str, Type, Value, ValueError};

type ConversionResult = Result<Value, ValueError>;

impl Value {
    /// Converts the value to `target`, preserving its marks.
    pub fn convert(&self, target: &Type) -> ConversionResult {
        let source = self.type_ref();
        if *target == Type::Dynamic || source == target {
            return Ok(self.clone());
        }
        match convert_unmarked(self, source, target) {
            Ok(value) => Ok(value.marked(self.marks())),
            // A map's marks also apply to its keys, so remove the keys from the error path.
            Err(mut error) if !self.marks().is_empty() => {
                error.path.0.retain(|step| !matches!(step, Step::Key(_)));
                Err(error)
            }
            Err(error) => Err(error),
        }
    }
}

fn convert_unmarked(value: &Value, source: &Type, target: &Type) -> ConversionResult {
    match (value.kind(), target) {
        (Kind::Null, _) => {
            check_convertible(source, target).map(|()| Value::null(resolve_dynamic(source, target)))
        }
        (Kind::Unknown(_), _) => {
            check_convertible(source, target).map(|()| convert_unknown(value, target))
        }
        (Kind::Bool(value), Type::String) => Ok(Value::string(value.to_string())),
        (Kind::Number(number), Type::String) => Ok(Value::string(number.to_string())),
        (Kind::String(text), Type::Number) => Number::parse(text)
            .map(Value::number)
            .map_err(|error| ValueError::new(error.to_string())),
        (Kind::String(text), Type::Bool) => match &**text {
            "true" | "1" => Ok(Value::bool(true)),
            "false" | "0" => Ok(Value::bool(false)),
            _ => Err(ValueError::new(r#"a bool is required: "true" or "false", in lower case"#)),
        },
        // With unknown elements, both the order and the length of the list are unknown.
        (Kind::Set(elements), Type::List(_)) if elements.len() > 1 && !value.is_wholly_known() => {
            check_convertible(source, target)
                .map(|()| Value::unknown(resolve_dynamic(source, target)))
        }
        (Kind::List([]) | Kind::Set([]), Type::List(_) | Type::Set(_)) => {
            check_convertible(source, target)
                .map(|()| Value::list_or_set(empty_collection_type(source, target), Vec::new()))
        }
        (Kind::Map([]), Type::Map(_)) => check_convertible(source, target)
            .map(|()| Value::map_from_entries(empty_collection_type(source, target), Vec::new())),
        (
            Kind::List(_) | Kind::Set(_) | Kind::Tuple(_),
            Type::List(element) | Type::Set(element),
        ) => {
            let (ty, elements) = convert_elements(value, target, element)?;
            Ok(Value::list_or_set(ty, elements))
        }
        (Kind::Map(entries) | Kind::Object(entries), Type::Map(element)) => {
            let (ty, elements) = convert_elements(value, target, element)?;
            Ok(Value::map_from_entries(
                ty,
                entries.iter().map(|(key, _)| key.clone()).zip(elements).collect(),
            ))
        }
        (Kind::Tuple(elements), Type::Tuple(types)) if elements.len() == types.len() => (value
            .children()
            .zip(types.iter()))
        .map(|((step, element), ty)| element.convert(ty).map_err(|error| error.prepend_step(step)))
        .collect::<Result<_, _>>()
        .map(Value::tuple),
        (Kind::Map(_) | Kind::Object(_), Type::Object(object)) => {
            Ok(Value::object_from_entries(Some(target), convert_attributes(value, object)?))
        }
        _ => Err(check_convertible(source, target)
            .err()
            .unwrap_or_else(|| type_mismatch_error(source, target))),
    }
}

/// Returns the result type of converting an empty collection from `source` to `target`.
fn empty_collection_type(source: &Type, target: &Type) -> Type {
    match (source.element(), target.element()) {
        (Some(element), Some(Type::Dynamic)) => target.map_element(|_| element.clone()),
        _ => target.clone(),
    }
}

/// Converts the children of `value` to elements of the collection type `target`. Returns the
/// resulting collection type and the elements.
fn convert_elements(
    value: &Value,
    target: &Type,
    element: &Type,
) -> Result<(Type, Vec<Value>), ValueError> {
    let convert_all = |elements: &mut dyn Iterator<Item = &Value>, ty: &Type| {
        (value.children().zip(elements))
            .map(|((step, _), element)| {
                element.convert(ty).map_err(|error| error.prepend_step(step.as_key()))
            })
            .collect::<Result<Vec<_>, _>>()
    };
    let element = resolve_element_type(value.type_ref(), element)?;
    let elements = convert_all(&mut value.children().map(|(_, child)| child), &element)?;
    if !element.has_dynamic() {
        return Ok((target.map_element(|_| element), elements));
    }
    // As in OpenTofu, a list or set cannot mix untyped values with collections or structural
    // values, and an untyped null prevents the elements of a map from being unified. The difference
    // is observable through `try` and `can`.
    let is_untyped = |element: &Value| *element.type_ref() == Type::Dynamic;
    let has_untyped = element == Type::Dynamic && elements.iter().any(is_untyped);
    if has_untyped && matches!(value.kind(), Kind::Tuple(_)) && !elements.iter().all(is_untyped) {
        return Err(mixed_element_types_error());
    }
    let has_untyped_null =
        has_untyped && elements.iter().filter(|element| is_untyped(element)).all(Value::is_null);
    if let Some(ty) = infer_collection_type(target, elements.iter()) {
        return Ok((ty, elements));
    } else if has_untyped_null {
        return Err(mixed_element_types_error());
    }
    // The elements resolved `Dynamic` to different types, so unify them and convert again.
    let types = elements.iter().map(Value::type_ref).filter(|ty| **ty != Type::Dynamic);
    let unified_type = unify_all(types).ok_or_else(mixed_element_types_error)?;
    let elements = convert_all(&mut elements.iter(), &unified_type)?;
    Ok((
        infer_collection_type(target, elements.iter()).ok_or_else(mixed_element_types_error)?,
        elements,
    ))
}

/// Converts the attributes of `value`. Those not in `target` are dropped, and missing optional
/// attributes become null.
fn convert_attributes(value: &Value, target: &ObjectType) -> Result<Vec<(Str, Value)>, ValueError> {
    require_attributes(target, |name| value.get(name).is_some())?;
    let convert = |(name, ty): &(Str, Type)| match value.get(name) {
        Some(attribute) => match attribute.convert(ty) {
            Ok(converted) => Ok((name.clone(), converted)),
            Err(error) => Err(error.prepend_step(Step::Attr(name.clone()))),
        },
        None => Ok((name.clone(), Value::null(ty.clone()))),
    };
    target.attributes().iter().map(convert).collect()
}

fn convert_unknown(value: &Value, target: &Type) -> Value {
    let (min, max_length) = value.length_bounds();
    let min_length = if matches!(target, Type::Set(_)) { min.min(1) } else { min };
    let not_null = !value.may_be_null();
    let refinements = Refinements { not_null, min_length, max_length, ..Refinements::default() };
    Value::refined(resolve_dynamic(value.type_ref(), target), refinements)
}

/// Returns `target` with each `Dynamic` replaced by the corresponding type in `source`, where the
/// types alone determine it.
fn resolve_dynamic(source: &Type, target: &Type) -> Type {
    match (source, target) {
        (_, Type::Dynamic) => source.clone(),
        _ if !target.has_dynamic() => target.clone(),
        (Type::Tuple(source), Type::Tuple(target)) => Type::tuple(
            source
                .iter()
                .zip(target.iter())
                .map(|(source, target)| resolve_dynamic(source, target)),
        ),
        (Type::Object(_) | Type::Map(_), Type::Object(object)) => {
            Type::object(object.attributes().iter().map(|(name, target)| {
                let source = source.element().or_else(|| source.attribute(name));
                (
                    name.clone(),
                    source.map_or_else(|| target.clone(), |source| resolve_dynamic(source, target)),
                )
            }))
        }
        _ => match resolve_element_type(source, &Type::Dynamic) {
            Ok(element) => target.map_element(|target| resolve_dynamic(&element, target)),
            Err(_) => target.clone(),
        },
    }
}
