//! Functions that make a list out of lists.

use std::collections::HashSet;

use firma_value::{Marks, Type, Value, unify};

use super::call::{Call, CallError, Outcome, check_count, list_like, string_list};
use super::function::{Function, any, list, number};
use super::unknowns;

pub(super) fn functions() -> Vec<Function> {
    use Type::{Dynamic, String};
    let sequence = || any("list").with_marks();
    let chunked = [list("list", Dynamic).with_marks(), number("size").with_marks()];
    let sliced = [sequence(), number("start_index"), number("end_index")];
    let matched = ["values", "keys", "searchset"].map(|name| list(name, Dynamic));
    vec![
        Function::new("chunklist", chunked, Type::list(Type::list(Dynamic)), chunklist)
            .inferring(|call| Ok(Type::list(call.arg(0)?.ty())))
            .about("Cuts a list into lists of a given length."),
        Function::new("compact", [list("list", String)], Type::list(String), compact)
            .about("Drops the null and empty strings from a list."),
        Function::new("concat", [], Dynamic, concat)
            .variadic(any("seqs").with_marks())
            .inferring(concat_type)
            .about("Joins lists end to end."),
        Function::new("distinct", [list("list", Dynamic)], Type::list(Dynamic), distinct)
            .inferring(|call| Ok(call.arg(0)?.ty()))
            .about("Keeps the first of each repeated element."),
        Function::new("flatten", [sequence()], Dynamic, flatten)
            .about("Replaces nested lists by their elements, at any depth."),
        Function::new("matchkeys", matched, Type::list(Dynamic), matchkeys)
            .inferring(|call| key_list_type(call).and(Ok(call.arg(0)?.ty())))
            .about("Keeps the values whose key, at the same index, is among those searched."),
        Function::new("reverse", [sequence()], Dynamic, reverse)
            .inferring(reverse_type)
            .about("Puts a list in the opposite order."),
        Function::new("slice", sliced, Dynamic, slice)
            .inferring(slice_type)
            .about("Takes the elements from one index up to, and without, another."),
        Function::new("sort", [list("list", String).or_unknown()], Type::list(String), sort)
            .about("Sorts strings by their code points."),
    ]
}

fn chunklist(call: &Call) -> Outcome {
    let (list, elements) = (call.arg(0)?, call.elements(0)?);
    let size = match call.count(1)? {
        0 => usize::MAX,
        size => size,
    };
    let chunks = elements.chunks(size).map(|chunk| list_like(list, chunk.into()));
    Ok(Value::list(list.ty(), chunks.collect()).marked(list.marks() | call.arg(1)?.marks()))
}

fn compact(call: &Call) -> Outcome {
    if !call.is_wholly_known() {
        return Ok(call.unknown());
    }
    let filled = |element: &&Value| element.as_str().is_some_and(|text| !text.is_empty());
    Ok(Value::list(Type::String, call.elements(0)?.iter().filter(filled).cloned().collect()))
}

/// The type that all arguments convert to, if they are all lists and have one.
fn common_list_type(call: &Call) -> Option<Type> {
    let types = call.types();
    let lists = types.iter().all(|ty| matches!(ty, Type::List(_)));
    lists.then(|| unify(&types)).flatten()
}

/// Joining a list to itself again and again would soon fill the memory.
fn check_joined_length(call: &Call) -> Outcome<()> {
    check_count(call.args.iter().filter_map(Value::elements).map(<[_]>::len).sum())
}

fn concat_type(call: &Call) -> Outcome<Type> {
    check_joined_length(call)?;
    if let Some(ty) = common_list_type(call) {
        return Ok(ty);
    }
    let mut types = Vec::new();
    for (index, arg) in call.args.iter().enumerate() {
        match arg.ty() {
            Type::Tuple(elements) => types.extend_from_slice(&elements),
            Type::List(_) if !arg.is_known() => return Ok(Type::Dynamic),
            _ => types.extend(call.sequence(index)?.iter().map(Value::ty)),
        }
    }
    Ok(Type::tuple(types))
}

fn concat(call: &Call) -> Outcome {
    call.arg(0)?;
    check_joined_length(call)?;
    let common = common_list_type(call);
    let (mut elements, mut marks) = (Vec::new(), Marks::NONE);
    for (index, arg) in call.args.iter().enumerate() {
        marks |= arg.marks();
        if let Some(ty) = &common {
            let list = call.converted(index, ty)?;
            elements.extend_from_slice(list.elements().unwrap_or_default());
        } else {
            elements.extend_from_slice(call.sequence(index)?);
        }
    }
    let joined = match common.as_ref().and_then(Type::element) {
        Some(element) => Value::list(element.clone(), elements),
        None => Value::tuple(elements),
    };
    Ok(joined.marked(marks))
}

fn distinct(call: &Call) -> Outcome {
    let list = call.arg(0)?;
    if !list.is_wholly_known() {
        return Ok(Value::unknown(list.ty()));
    }
    let mut seen = HashSet::new();
    let firsts = call.elements(0)?.iter().filter(|&element| seen.insert(element));
    Ok(list_like(list, firsts.cloned().collect()))
}

fn flatten(call: &Call) -> Outcome {
    let arg = call.arg(0)?;
    let mut pending: Vec<&Value> = match arg.entries() {
        // OpenTofu checks the argument's type only once it is wholly known.
        Some(entries) if !arg.is_wholly_known() => entries.iter().map(|entry| &entry.1).collect(),
        _ => call.elements(0).and(Ok(vec![arg]))?,
    };
    pending.reverse();
    let (mut flat, mut marks, mut known) = (Vec::new(), arg.marks(), true);
    while let Some(value) = pending.pop() {
        let may_nest =
            matches!(value.ty(), Type::List(_) | Type::Set(_) | Type::Tuple(_) | Type::Dynamic);
        if value.is_null() || !may_nest {
            flat.push(value.clone());
            continue;
        }
        marks |= value.marks();
        match unknowns::settled_elements(value) {
            Some(elements) => pending.extend(elements.iter().rev()),
            None => known = false,
        }
    }
    Ok(if known { Value::tuple(flat) } else { call.unknown() }.marked(marks))
}

fn key_list_type(call: &Call) -> Outcome<Type> {
    unify(&[call.arg(1)?.ty(), call.arg(2)?.ty()])
        .ok_or_else(|| CallError::at(2, "its elements must have the same type as the keys"))
}

fn matchkeys(call: &Call) -> Outcome {
    let (list, values) = (call.arg(0)?, call.elements(0)?);
    let ty = key_list_type(call)?;
    let (keys, searched) = (call.converted(1, &ty)?, call.converted(2, &ty)?);
    let keys = keys.elements().unwrap_or_default();
    let searched: HashSet<_> = searched.elements().unwrap_or_default().iter().collect();
    if keys.len() != values.len() {
        return Err(CallError::at(1, "there must be as many keys as values"));
    }
    if !searched.is_empty() && !call.is_wholly_known() {
        return Ok(Value::unknown(list.ty()));
    }
    let found = values.iter().zip(keys).filter(|(_, key)| searched.contains(key));
    Ok(list_like(list, found.map(|(value, _)| value.clone()).collect()))
}

fn reverse_type(call: &Call) -> Outcome<Type> {
    match call.arg(0)?.ty() {
        Type::Tuple(elements) => Ok(Type::tuple(elements.iter().rev().cloned())),
        Type::List(element) | Type::Set(element) => Ok(Type::List(element)),
        _ => Err(call.wrong_type(0, "a list, set or tuple")),
    }
}

fn reverse(call: &Call) -> Outcome {
    let list = call.arg(0)?;
    let elements = call.elements(0)?.iter().rev().cloned().collect();
    Ok(list_like(list, elements).marked(list.marks()))
}

/// The two indexes, if both are known. Whatever is known of them is checked.
fn slice_range(call: &Call, length: usize) -> Outcome<Option<std::ops::Range<usize>>> {
    let bound = |index: usize| {
        let bound = call.arg(index)?.is_known().then(|| call.count(index)).transpose()?;
        if bound.is_some_and(|bound| bound > length) {
            return Err(call.because(
                index,
                "it is past the end",
                format!("the length is {length}"),
            ));
        }
        Ok(bound)
    };
    match bound(1)?.zip(bound(2)?) {
        Some((start, end)) if start > end => Err(CallError::at(1, "it is after the end index")),
        bounds => Ok(bounds.map(|(start, end)| start..end)),
    }
}

fn slice_type(call: &Call) -> Outcome<Type> {
    let list = call.arg(0)?;
    match list.ty() {
        Type::Tuple(types) => Ok(slice_range(call, types.len())?
            .and_then(|range| types.get(range))
            .map_or(Type::Dynamic, |types| Type::tuple(types.iter().cloned()))),
        ty @ Type::List(_) => {
            slice_range(call, list.elements().map_or(usize::MAX, <[_]>::len)).and(Ok(ty))
        }
        _ => Err(call.not_a_sequence(0)),
    }
}

fn slice(call: &Call) -> Outcome {
    let (list, elements) = (call.arg(0)?, call.sequence(0)?);
    let part = slice_range(call, elements.len())?.and_then(|range| elements.get(range));
    Ok(list_like(list, part.unwrap_or_default().into()).marked(list.marks()))
}

fn sort(call: &Call) -> Outcome {
    let list = call.arg(0)?;
    if !list.is_wholly_known() {
        return Ok(unknowns::collection(list.ty(), list.length_bounds()));
    }
    let mut strings = call.strings(0)?;
    strings.sort_unstable();
    Ok(string_list(strings))
}
