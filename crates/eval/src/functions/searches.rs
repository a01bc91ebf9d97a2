//! Functions that find one element in a collection, or one fact about it.

use firma_value::{Bound, Refinements, Step, Type, Value, unify};
use unicode_segmentation::UnicodeSegmentation;

use super::call::{Call, CallError, Outcome};
use super::function::{Function, any, list, number};
use super::unknowns;

pub(super) fn functions() -> Vec<Function> {
    use Type::{Bool, Dynamic, Number};
    let candidates = || any("vals").or_null().or_unknown();
    let measured = any("value").or_unknown().or_untyped().with_marks();
    vec![
        Function::new("alltrue", [list("list", Bool)], Bool, alltrue)
            .about("Tells whether every element is true."),
        Function::new("anytrue", [list("list", Bool)], Bool, anytrue)
            .about("Tells whether some element is true."),
        Function::new("coalesce", [], Dynamic, coalesce)
            .variadic(candidates())
            .about("Gives the first argument that is neither null nor an empty string."),
        Function::new("coalescelist", [], Dynamic, coalescelist)
            .variadic(candidates())
            .about("Gives the first list that is not empty."),
        Function::new("contains", [any("list"), any("value")], Dynamic, contains)
            .inferring(|_| Ok(Bool))
            .about("Tells whether a list or set holds a value."),
        Function::new("element", [any("list").with_marks(), number("index")], Dynamic, element)
            .inferring(type_of_element)
            .unrefined()
            .about("Takes an element by its index, which wraps around."),
        Function::new("index", [any("list"), any("value")], Dynamic, index)
            .inferring(|_| Ok(Number))
            .about("Finds the first index of a value in a list."),
        Function::new("length", [measured], Number, length)
            .about("Counts the elements of a collection, or the characters of a string."),
        Function::new("one", [any("list")], Dynamic, one)
            .inferring(type_of_one)
            .unrefined()
            .about("Gives the only element of a collection, or null if it is empty."),
    ]
}

fn alltrue(call: &Call) -> Outcome {
    Ok(match call.elements(0)?.iter().find(|element| element.as_bool() != Some(true)) {
        Some(element) if !element.is_known() => call.unknown(),
        other => Value::bool(other.is_none()),
    })
}

fn anytrue(call: &Call) -> Outcome {
    let found = call.elements(0)?.iter().any(|element| element.as_bool() == Some(true));
    Ok(if found || call.is_wholly_known() { Value::bool(found) } else { call.unknown() })
}

fn coalesce(call: &Call) -> Outcome {
    call.arg(0)?;
    let ty = unify(&call.types())
        .ok_or_else(|| CallError::new("its arguments have no type in common"))?;
    // As in OpenTofu, an argument that does not convert is passed over.
    for value in (0..call.args.len()).filter_map(|index| call.converted(index, &ty).ok()) {
        if !value.is_known() {
            return Ok(Value::unknown(ty));
        }
        let is_empty = ty == Type::String && value.as_str() == Some("");
        if !value.is_null() && !is_empty {
            return Ok(value);
        }
    }
    Err(CallError::new("every argument is null or an empty string"))
}

fn coalescelist(call: &Call) -> Outcome {
    let known = call.args.iter().take_while(|arg| arg.is_known());
    let is_sequence = |arg: &Value| matches!(arg.ty(), Type::List(_) | Type::Tuple(_));
    if let Some(index) = known.clone().position(|arg| !is_sequence(arg)) {
        return Err(call.not_a_sequence(index));
    }
    match known.clone().find(|arg| arg.elements().is_some_and(|elements| !elements.is_empty())) {
        Some(list) => Ok(list.clone()),
        None if known.count() < call.args.len() => Ok(call.unknown()),
        None => Err(CallError::new("it needs a list that is not empty")),
    }
}

/// Between known values that are not both null, `==` is structural equality.
fn known_position(call: &Call) -> Outcome<Option<usize>> {
    Ok(call.context.host.memo.position(call.context.place, call.arg(0)?, call.arg(1)?))
}

fn contains(call: &Call) -> Outcome {
    let (collection, elements, wanted) = (call.arg(0)?, call.elements(0)?, call.arg(1)?);
    if call.is_wholly_known() {
        return Ok(Value::bool(match collection.ty() {
            Type::Set(element) if *element == Type::String && wanted.ty() == Type::String => {
                collection.child(&Step::Element(wanted.clone())).is_some()
            }
            _ => known_position(call)?.is_some(),
        }));
    }
    let mut result = Value::bool(false);
    for element in elements {
        match element.equals(wanted).as_bool() {
            Some(true) => return Ok(Value::bool(true)),
            Some(false) => {}
            None => result = Value::unknown(Type::Bool),
        }
    }
    Ok(result)
}

/// The item at the second argument's index, which wraps around in both directions.
fn wrapped<'a, T>(call: &Call, items: &'a [T]) -> Outcome<&'a T> {
    let index = call.integer(1)?.checked_rem_euclid(items.len() as i64);
    let item = index.and_then(|index| items.get(index as usize));
    item.ok_or_else(|| CallError::at(0, "it is empty"))
}

fn type_of_element(call: &Call) -> Outcome<Type> {
    match call.arg(0)?.ty() {
        Type::List(element) => Ok(Type::clone(&element)),
        Type::Tuple(types) if call.arg(1)?.is_known() => wrapped(call, &types).cloned(),
        Type::Tuple(_) => Ok(Type::Dynamic),
        _ => Err(call.not_a_sequence(0)),
    }
}

fn element(call: &Call) -> Outcome {
    Ok(wrapped(call, call.sequence(0)?)?.marked(call.arg(0)?.marks()))
}

fn index(call: &Call) -> Outcome {
    let (elements, wanted) = (call.sequence(0)?, call.arg(1)?);
    let missing = || CallError::at(1, "it is not in the list");
    if call.is_wholly_known() {
        return known_position(call)?.map(Value::number).ok_or_else(missing);
    }
    for (index, element) in elements.iter().enumerate() {
        match element.equals(wanted).as_bool() {
            Some(true) => return Ok(Value::number(index)),
            Some(false) => {}
            None => return Ok(Value::unknown(Type::Number)),
        }
    }
    Err(missing())
}

fn length(call: &Call) -> Outcome {
    let value = call.arg(0)?;
    let length = match value.ty() {
        Type::Bool | Type::Number => return Err(call.wrong_type(0, "a string or a collection")),
        Type::Dynamic => call.unknown(),
        Type::String => match value.as_str() {
            Some(text) => Value::number(text.graphemes(true).count()),
            None => {
                let number = unknowns::prefix(value).graphemes(true).count().into();
                let lower = Some(Bound { number, inclusive: true });
                Value::refined(Type::Number, Refinements { lower, ..Refinements::default() })
            }
        },
        _ => value.length(),
    };
    Ok(length.marked(value.marks()))
}

fn more_than_one() -> CallError {
    CallError::at(0, "it has more than one element")
}

fn type_of_one(call: &Call) -> Outcome<Type> {
    match call.arg(0)?.ty() {
        Type::List(element) | Type::Set(element) => Ok(Type::clone(&element)),
        Type::Tuple(types) if types.len() > 1 => Err(more_than_one()),
        Type::Tuple(types) => Ok(types.first().cloned().unwrap_or(Type::Dynamic)),
        _ => Err(call.wrong_type(0, "a list, set or tuple")),
    }
}

fn one(call: &Call) -> Outcome {
    let ty = type_of_one(call)?;
    match unknowns::settled_elements(call.arg(0)?) {
        None => Ok(Value::unknown(ty)),
        Some([]) => Ok(Value::null(ty)),
        Some([only]) => Ok(only.clone()),
        Some(_) => Err(more_than_one()),
    }
}
