//! YAML, in the subset and the layout that OpenTofu reads and writes.

mod decode;
mod encode;
mod events;
mod scalars;

use firma_value::{Type, Value};

use super::call::{Call, Outcome};
use super::function::{Function, any, string};

pub(super) fn functions() -> Vec<Function> {
    vec![
        Function::new("yamldecode", [string("src")], Type::Dynamic, yamldecode)
            .unrefined()
            .about("Reads a value from one YAML document."),
        Function::new("yamlencode", [any("value").or_null()], Type::String, yamlencode)
            .embedding_arguments(|_| true)
            .unrefined()
            .about("Writes a value as YAML."),
    ]
}

/// The value of one YAML document, as `yamldecode` reads it.
pub fn yaml_document(text: &str) -> Option<Value> {
    decode::document(text).ok()
}

fn yamldecode(call: &Call) -> Outcome {
    decode::document(call.text(0)?).map_err(|error| call.because(0, "the YAML is invalid", error))
}

fn yamlencode(call: &Call) -> Outcome {
    let value = call.arg(0)?;
    Ok(if value.is_wholly_known() {
        Value::string(encode::document(value))
    } else {
        call.unknown()
    })
}
