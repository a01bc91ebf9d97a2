//! Functions that set, clear and test the sensitive and ephemeral marks.

use firma_value::{Marks, Type, Value};

use super::call::{Call, Outcome};
use super::function::{Function, any};

pub(super) fn functions() -> Vec<Function> {
    let value = || [any("value").or_null().or_unknown().with_marks()];
    vec![
        Function::new("ephemeralasnull", value(), Type::Dynamic, |call| Ok(lasting(call.arg(0)?)))
            .unrefined()
            .about("Replaces each ephemeral part of a value by null."),
        Function::new("issensitive", value(), Type::Bool, issensitive)
            .about("Tells whether a value as a whole is marked sensitive."),
        Function::new("nonsensitive", value(), Type::Dynamic, nonsensitive)
            .unrefined()
            .about("Takes the sensitive mark off a value, and leaves it on its parts."),
        Function::new("sensitive", value(), Type::Dynamic, sensitive)
            .unrefined()
            .about("Marks a value as sensitive."),
    ]
}

fn sensitive(call: &Call) -> Outcome {
    Ok(call.arg(0)?.marked(Marks::SENSITIVE))
}

fn nonsensitive(call: &Call) -> Outcome {
    let value = call.arg(0)?;
    Ok(value.unmarked().marked(value.marks().without(Marks::SENSITIVE | Marks::REDACTED)))
}

fn issensitive(call: &Call) -> Outcome {
    let value = call.arg(0)?;
    let marked = value.marks().contains(Marks::SENSITIVE);
    Ok(if value.is_known() { Value::bool(marked) } else { call.unknown() })
}

fn lasting(value: &Value) -> Value {
    if value.marks().contains(Marks::EPHEMERAL) {
        Value::null(value.ty()).marked(value.marks().without(Marks::EPHEMERAL))
    } else if value.deep_marks().contains(Marks::EPHEMERAL) {
        value.map_children(|_, part| lasting(part))
    } else {
        value.clone()
    }
}
