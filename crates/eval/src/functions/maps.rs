//! Functions over maps and objects.

use std::collections::BTreeMap;

use firma_value::{Marks, Str, Type, Value};

use super::call::{Call, CallError, Outcome, list_like, string_list};
use super::function::{Function, any, list, string, typed};

pub(super) fn functions() -> Vec<Function> {
    use Type::{Dynamic, String};
    let lists = || Type::map(Type::list(String));
    let looked_up = [any("inputMap").with_marks(), string("key").with_marks()];
    let zipped = [list("keys", String).with_marks(), any("values").with_marks()];
    vec![
        Function::new("keys", [any("inputMap").or_unknown().with_marks()], Dynamic, keys)
            .about("Lists the keys of a map, in order."),
        Function::new("lookup", looked_up, Dynamic, lookup)
            .variadic(any("default").or_null().or_unknown().with_marks())
            .inferring(lookup_type)
            .unrefined()
            .about("Takes a map's value for a key, or a default if there is none."),
        Function::new("merge", [], Dynamic, merge)
            .variadic(any("maps").or_null().with_marks())
            .inferring(merge_type)
            .about("Combines maps; for a repeated key the last value wins."),
        Function::new("transpose", [typed("values", lists())], lists(), transpose)
            .about("Swaps the keys and the values of a map of lists of strings."),
        Function::new("values", [any("mapping").with_marks()], Dynamic, values)
            .inferring(values_type)
            .about("Lists the values of a map, in the order of their keys."),
        Function::new("zipmap", zipped, Dynamic, zipmap)
            .inferring(zipmap_type)
            .about("Makes a map from a list of keys and a list of values."),
    ]
}

/// A map if there is an element type, and otherwise an object. A later key wins.
fn map_or_object(element: Option<&Type>, entries: impl Iterator<Item = (Str, Value)>) -> Value {
    match element {
        Some(element) => Value::map(element.clone(), entries),
        None => Value::object(entries),
    }
}

fn keys(call: &Call) -> Outcome {
    let map = call.arg(0)?;
    let keys = match map.ty() {
        Type::Object(object) => {
            Value::tuple(object.attributes().iter().map(|a| Value::string(a.0.clone())).collect())
        }
        Type::Map(_) if !map.is_known() => Value::unknown(Type::list(Type::String)),
        _ => string_list(call.entries(0)?.iter().map(|(key, _)| key.clone())),
    };
    Ok(keys.marked(map.marks()))
}

fn values_type(call: &Call) -> Outcome<Type> {
    match call.arg(0)?.ty() {
        Type::Map(element) => Ok(Type::List(element)),
        Type::Object(object) => Ok(Type::tuple(object.attributes().iter().map(|a| a.1.clone()))),
        _ => Err(call.not_a_mapping(0)),
    }
}

fn values(call: &Call) -> Outcome {
    let map = call.arg(0)?;
    let values = call.entries(0)?.iter().map(|(_, value)| value.clone()).collect();
    Ok(list_like(map, values).marked(map.marks()))
}

/// The default, if there is one, converted to the element type of a map.
fn lookup_default(call: &Call) -> Outcome<Option<Value>> {
    match (call.arg(0)?.ty(), call.args.len()) {
        (_, 4..) => Err(CallError::at(3, "only one default may follow the map and the key")),
        (Type::Map(element), 3) => call.converted(2, &element).map(Some),
        (Type::Map(_) | Type::Object(_), _) => Ok(call.args.get(2).cloned()),
        _ => Err(call.not_a_mapping(0)),
    }
}

fn missing_key(call: &Call, key: &str) -> CallError {
    let key = call.quoted(key);
    CallError::at(1, format!("there is no key {key}; a third argument gives a default"))
}

fn lookup_type(call: &Call) -> Outcome<Type> {
    let (map, default) = (call.arg(0)?, lookup_default(call)?);
    match (map.ty(), call.arg(1)?.as_str()) {
        (Type::Object(object), Some(key)) => {
            let found = object.get(key).cloned().or(default.as_ref().map(Value::ty));
            found.ok_or_else(|| missing_key(call, key))
        }
        _ => Ok(map.ty().element().cloned().unwrap_or(Type::Dynamic)),
    }
}

fn lookup(call: &Call) -> Outcome {
    let (map, key, default) = (call.arg(0)?, call.text(1)?, lookup_default(call)?);
    let found = map.get(key).cloned().or(default).ok_or_else(|| missing_key(call, key))?;
    Ok(found.marked(map.marks() | call.arg(1)?.marks()))
}

/// Checks the arguments of `merge` up to the first untyped one, and gives a type that all have.
fn shared_type(call: &Call) -> Outcome<Option<Type>> {
    let types = call.types();
    for (index, ty) in types.iter().enumerate() {
        match ty {
            Type::Map(_) | Type::Object(_) => {}
            Type::Dynamic => return Ok(None),
            _ => return Err(call.not_a_mapping(index)),
        }
    }
    Ok(types.first().filter(|&first| types.iter().all(|ty| ty == first)).cloned())
}

fn merge_type(call: &Call) -> Outcome<Type> {
    if let Some(ty) = shared_type(call)? {
        return Ok(ty);
    }
    let mut attributes = Vec::new();
    for arg in call.args {
        match (arg.ty(), arg.entries()) {
            (Type::Dynamic, _) => return Ok(Type::Dynamic),
            _ if arg.is_null() => {}
            (Type::Object(object), _) => attributes.extend(object.attributes().iter().cloned()),
            (_, Some(entries)) => {
                attributes.extend(entries.iter().map(|(key, value)| (key.clone(), value.ty())));
            }
            (_, None) => return Ok(Type::Dynamic),
        }
    }
    Ok(Type::object(attributes))
}

fn merge(call: &Call) -> Outcome {
    let shared = shared_type(call)?;
    // After a bare null OpenTofu lets an empty list through.
    let adds_nothing = |arg: &Value| arg.is_null() || arg.elements().is_some_and(<[_]>::is_empty);
    if let Some(index) =
        call.args.iter().position(|arg| arg.entries().is_none() && !adds_nothing(arg))
    {
        return Err(call.not_a_mapping(index));
    }
    let element = shared.as_ref().and_then(Type::element);
    let maps = call.args.iter().filter(|arg| !arg.is_null());
    let marks = maps.clone().fold(Marks::NONE, |marks, map| marks | map.marks());
    Ok(map_or_object(element, maps.filter_map(Value::entries).flatten().cloned()).marked(marks))
}

fn transpose(call: &Call) -> Outcome {
    if !call.is_wholly_known() {
        return Ok(call.unknown());
    }
    let mut transposed: BTreeMap<&str, Vec<Str>> = BTreeMap::new();
    for (key, list) in call.entries(0)? {
        let null =
            || CallError::at(0, format!("the list at {} is or holds null", call.quoted(key)));
        for element in list.elements().ok_or_else(null)? {
            transposed.entry(element.as_str().ok_or_else(null)?).or_default().push(key.clone());
        }
    }
    let entries = transposed.into_iter().map(|(key, list)| (key, string_list(list)));
    Ok(Value::map(Type::list(Type::String), entries))
}

/// Pairs the keys in the first argument, which is wholly known, with as many items.
fn zip_keys<T: Clone>(call: &Call, items: &[T]) -> Outcome<impl Iterator<Item = (Str, T)>> {
    let keys = call.strings(0)?;
    if keys.len() != items.len() {
        let counts = format!("there are {} keys and {} values", keys.len(), items.len());
        return Err(call.because(1, "the lists differ in length", counts));
    }
    Ok(keys.into_iter().map(Str::from).zip(items.iter().cloned()))
}

fn zipmap_type(call: &Call) -> Outcome<Type> {
    match call.arg(1)?.ty() {
        Type::List(element) => Ok(Type::Map(element)),
        Type::Tuple(_) if !call.arg(0)?.is_wholly_known() => Ok(Type::Dynamic),
        Type::Tuple(types) => Ok(Type::object(zip_keys(call, &types)?)),
        _ => Err(call.not_a_sequence(1)),
    }
}

fn zipmap(call: &Call) -> Outcome {
    let (keys, values) = (call.arg(0)?, call.arg(1)?);
    let map = if keys.is_wholly_known() {
        map_or_object(values.ty().element(), zip_keys(call, call.sequence(1)?)?)
    } else {
        Value::unknown(zipmap_type(call)?)
    };
    Ok(map.marked(keys.deep_marks() | values.marks()))
}
