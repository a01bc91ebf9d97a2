//! Type unification.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::mem::discriminant;

use crate::Type;

/// Returns a type to which all `types` are convertible, such as for the results of a conditional or
/// the elements of a list. It is `Dynamic` if it depends on the values.
pub fn unify(types: &[Type]) -> Option<Type> {
    unify_all(types)
}

pub(crate) fn unify_all<'a>(types: impl IntoIterator<Item = &'a Type>) -> Option<Type> {
    // Deduplicate first: long lists repeat a few types, and the cost below is per type.
    let mut seen = BTreeSet::new();
    let mut types: Vec<&Type> = types.into_iter().collect();
    types.dedup();
    types.retain(|ty| seen.insert(*ty));
    if let [single_type] = types[..] {
        return Some(single_type.clone());
    }
    let concrete_types: Vec<&Type> =
        types.iter().copied().filter(|ty| **ty != Type::Dynamic).collect();
    let first = *concrete_types.first()?;
    let unified = if !first.is_primitive()
        && concrete_types.iter().all(|ty| discriminant(*ty) == discriminant(first))
    {
        if concrete_types.len() < types.len() {
            return Some(Type::Dynamic);
        }
        unify_same_kind(first, &concrete_types)?
    } else if let Some(unified) = unify_collections_with_structural(&types) {
        unified
    } else {
        let has_type = |predicate: fn(&Type) -> bool| concrete_types.iter().copied().any(predicate);
        if has_type(|ty| matches!(ty, Type::Tuple(_)))
            && has_type(|ty| matches!(ty, Type::Object(_)))
        {
            return None;
        }
        return find_most_general(&types);
    };
    types.iter().all(|ty| ty.is_convertible_to(&unified)).then_some(unified)
}

/// Returns the element or attribute types of `ty`.
pub(crate) fn component_types(ty: &Type) -> Vec<&Type> {
    match ty {
        Type::Tuple(elements) => elements.iter().collect(),
        Type::Object(object) => object.attributes().iter().map(|(_, ty)| ty).collect(),
        _ => ty.element().into_iter().collect(),
    }
}

/// Unifies `types` component-wise if they have the same shape, and otherwise as a list or map.
fn unify_same_kind(first: &Type, types: &[&Type]) -> Option<Type> {
    let has_same_shape = types.iter().all(|ty| match (first, ty) {
        (Type::Tuple(a), Type::Tuple(b)) => a.len() == b.len(),
        (Type::Object(a), Type::Object(b)) => {
            a.attributes().iter().map(|a| &a.0).eq(b.attributes().iter().map(|b| &b.0))
        }
        _ => true,
    });
    if has_same_shape {
        let rows: Vec<_> = types.iter().map(|ty| component_types(ty)).collect();
        let mut columns = (0..component_types(first).len())
            .map(|column| unify_all(rows.iter().filter_map(|row| row.get(column).copied())))
            .collect::<Option<Vec<_>>>()?;
        let unified = match first {
            Type::Tuple(_) => Type::tuple(columns),
            Type::Object(object) => {
                Type::object(object.attributes().iter().map(|(name, _)| name.clone()).zip(columns))
            }
            _ => return columns.pop().map(|element| first.map_element(|_| element)),
        };
        if types.iter().all(|ty| ty.is_convertible_to(&unified)) {
            return Some(unified);
        }
    }
    unify_as_collection(types)
}

/// Unifies tuple types as a list type, or object types as a map type.
fn unify_as_collection(structural_types: &[&Type]) -> Option<Type> {
    let element = unify_all(structural_types.iter().flat_map(|ty| component_types(ty)))?;
    let unified = match structural_types.first()? {
        Type::Tuple(_) => Type::list(element),
        _ => Type::map(element),
    };
    structural_types.iter().all(|ty| ty.is_convertible_to(&unified)).then_some(unified)
}

/// Unifies lists with tuples, or maps with objects, by first unifying the tuples or objects as one
/// collection type.
fn unify_collections_with_structural(types: &[&Type]) -> Option<Type> {
    let are_lists = types.iter().all(|ty| matches!(ty, Type::List(_) | Type::Tuple(_)));
    let are_maps = types.iter().all(|ty| matches!(ty, Type::Map(_) | Type::Object(_)));
    if !are_lists && !are_maps {
        return None;
    }
    let (collections, structural_types): (Vec<&Type>, Vec<&Type>) =
        types.iter().partition(|ty| ty.element().is_some());
    // A tuple that mixes untyped elements with collections does not determine a list type.
    let has_ambiguous_element = |ty: &&Type| {
        component_types(ty).iter().any(|component| **component != Type::Dynamic)
            && unify_all(component_types(ty)) == Some(Type::Dynamic)
    };
    let collection = unify_as_collection(&structural_types)?;
    if collection == Type::list(Type::Dynamic) && structural_types.iter().any(has_ambiguous_element)
    {
        return None;
    }
    unify_all(collections.into_iter().chain([&collection]))
}

/// Returns the most general of `types` to which all the others are convertible.
fn find_most_general(types: &[&Type]) -> Option<Type> {
    let mut best: Option<&Type> = None;
    for candidate in types {
        if best.is_none_or(|best| compare_generality(candidate, best).is_gt())
            && types.iter().all(|ty| ty.is_convertible_to(candidate))
        {
            best = Some(candidate);
        }
    }
    best.cloned()
}

/// Returns `Greater` if `a` is the preferred conversion target, and `Equal` if neither is
/// preferred.
fn compare_generality(a: &Type, b: &Type) -> Ordering {
    let rank = |ty: &Type| match ty {
        Type::Dynamic => 0,
        Type::Set(_) => 2,
        Type::String | Type::List(_) | Type::Map(_) => 3,
        Type::Bool | Type::Number | Type::Tuple(_) | Type::Object(_) => 1,
    };
    if discriminant(a) != discriminant(b) {
        return rank(a).cmp(&rank(b));
    }
    let orders: Vec<_> = component_types(a)
        .iter()
        .zip(component_types(b))
        .map(|(a, b)| compare_generality(a, b))
        .collect();
    orders.contains(&Ordering::Greater).cmp(&orders.contains(&Ordering::Less))
}
