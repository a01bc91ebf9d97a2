//! Type-level convertibility checks and their errors.

use crate::unify::{component_types, unify_all};
use crate::{ObjectType, Step, Type, ValueError};

impl Type {
    /// Whether at least some values of this type can be converted to `target`.
    pub fn is_convertible_to(&self, target: &Type) -> bool {
        check_convertible(self, target).is_ok()
    }
}

/// Returns an error if no value of type `source` can be converted to `target`.
pub(crate) fn check_convertible(source: &Type, target: &Type) -> Result<(), ValueError> {
    match (source, target) {
        (Type::Dynamic, _) | (_, Type::Dynamic) => Ok(()),
        _ if source == target => Ok(()),
        (Type::String, Type::Bool | Type::Number) | (Type::Bool | Type::Number, Type::String) => {
            Ok(())
        }
        (Type::List(source) | Type::Set(source), Type::List(target) | Type::Set(target))
        | (Type::Map(source), Type::Map(target)) => check_convertible(source, target)
            .map_err(|error| ValueError::new(format!("the elements have the wrong type: {error}"))),
        (Type::Tuple(elements), Type::List(target) | Type::Set(target)) => {
            let target = resolve_element_type(source, target)?;
            elements.iter().enumerate().try_for_each(|(index, source)| {
                check_convertible(source, &target)
                    .map_err(|error| error.prepend_step(Step::Index(index)))
            })
        }
        (Type::Object(object), Type::Map(target)) => {
            let target = resolve_element_type(source, target)?;
            object.attributes().iter().try_for_each(|(key, source)| {
                check_convertible(source, &target)
                    .map_err(|error| error.prepend_step(Step::Key(key.clone())))
            })
        }
        (Type::Tuple(source), Type::Tuple(target)) if source.len() != target.len() => {
            Err(tuple_length_error(target.len(), source.len()))
        }
        (Type::Tuple(source), Type::Tuple(target)) => {
            source.iter().zip(target.iter()).enumerate().try_for_each(
                |(index, (source, target))| {
                    check_convertible(source, target)
                        .map_err(|error| error.prepend_step(Step::Index(index)))
                },
            )
        }
        (Type::Object(source), Type::Object(target)) => {
            check_attributes(target, |name| source.get(name))
        }
        // A map's type does not determine its keys, so only required attributes are checked.
        (Type::Map(source), Type::Object(target)) => {
            check_attributes(target, |name| (!target.is_optional(name)).then_some(&**source))
        }
        _ => Err(type_mismatch_error(source, target)),
    }
}

fn check_attributes<'a>(
    target: &ObjectType,
    source_type: impl Fn(&str) -> Option<&'a Type>,
) -> Result<(), ValueError> {
    require_attributes(target, |name| source_type(name).is_some())?;
    target.attributes().iter().try_for_each(|(name, target)| match source_type(name) {
        Some(source) => check_convertible(source, target)
            .map_err(|error| error.prepend_step(Step::Attr(name.clone()))),
        None => Ok(()),
    })
}

pub(crate) fn require_attributes(
    target: &ObjectType,
    is_present: impl Fn(&str) -> bool,
) -> Result<(), ValueError> {
    let names = target.attributes().iter().map(|(name, _)| name);
    let missing: Vec<_> = (names.filter(|name| !is_present(name) && !target.is_optional(name)))
        .map(|name| format!("{name:?}"))
        .collect();
    match &missing[..] {
        [] => Ok(()),
        [name] => Err(ValueError::new(format!("attribute {name} is required"))),
        names => Err(ValueError::new(format!("attributes {} are required", names.join(", ")))),
    }
}

/// Returns the element type for converting `structural_type` to a collection of `element`.
pub(crate) fn resolve_element_type(
    structural_type: &Type,
    element: &Type,
) -> Result<Type, ValueError> {
    if *element != Type::Dynamic {
        return Ok(element.clone());
    }
    match component_types(structural_type) {
        components if components.is_empty() => Ok(Type::Dynamic),
        components => unify_all(components).ok_or_else(mixed_element_types_error),
    }
}

pub(crate) fn mixed_element_types_error() -> ValueError {
    ValueError::new("all elements must have the same type")
}

pub(crate) fn type_mismatch_error(source: &Type, target: &Type) -> ValueError {
    let article = |ty: &Type| if matches!(ty, Type::Object(_)) { "an" } else { "a" };
    let expected = target.to_string().replace("dynamic", "any one type");
    ValueError::new(format!(
        "{} {expected} is required, not {} {source}",
        article(target),
        article(source)
    ))
}

pub(crate) fn tuple_length_error(expected: usize, actual: usize) -> ValueError {
    ValueError::new(format!("a tuple of length {expected} is required, not {actual}"))
}
