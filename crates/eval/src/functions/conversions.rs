//! Explicit conversions between types.

use firma_value::Type;

use super::function::{Function, any};

pub(super) fn functions() -> Vec<Function> {
    let conversion = |name, ty| {
        let value = any("v").or_null().with_marks();
        Function::new(name, [value], ty, |call| call.converted(0, call.returns))
            .inferring(|call| call.converted(0, call.returns).and(Ok(call.returns.clone())))
            .unrefined()
    };
    vec![
        conversion("tobool", Type::Bool).about("Converts a value to a bool."),
        conversion("tolist", Type::list(Type::Dynamic)).about("Converts a value to a list."),
        conversion("tomap", Type::map(Type::Dynamic)).about("Converts a value to a map."),
        conversion("tonumber", Type::Number).about("Converts a value to a number."),
        conversion("toset", Type::set(Type::Dynamic)).about("Converts a value to a set."),
        conversion("tostring", Type::String)
            .embedding_arguments(|_| true)
            .about("Converts a value to a string."),
    ]
}
