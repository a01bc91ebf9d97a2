//! The built-in functions. Each family's file declares its own, and [`function`] calls them all.
//!
//! `try`, `can` and `convert` take expressions instead of values, so the evaluator has them.

mod call;
mod charsets;
mod conversions;
mod crypto;
mod csv;
mod encodings;
mod files;
mod format;
mod function;
mod glob;
mod gzip;
mod lists;
mod maps;
mod network;
mod numbers;
mod paths;
mod regex;
mod searches;
mod secrets;
mod sets;
mod strings;
mod templates;
#[cfg(test)]
mod tests;
mod time;
mod unknowns;
mod yaml;

use std::collections::HashMap;
use std::sync::LazyLock;

pub(crate) use call::{CallError, Context};
use firma_value::Type;
pub(crate) use function::Function;
use function::any;
pub use function::{Parameter, Signature};
pub use yaml::yaml_document;

static FUNCTIONS: LazyLock<HashMap<&'static str, Function>> = LazyLock::new(|| {
    let families = [
        charsets::functions,
        conversions::functions,
        crypto::functions,
        csv::functions,
        encodings::functions,
        files::functions,
        format::functions,
        lists::functions,
        maps::functions,
        network::functions,
        numbers::functions,
        paths::functions,
        regex::functions,
        searches::functions,
        secrets::functions,
        sets::functions,
        strings::functions,
        templates::functions,
        time::functions,
        yaml::functions,
    ];
    let functions = families.into_iter().flat_map(|family| family());
    functions.map(|function| (function.signature.name, function)).collect()
});

/// Finds a function by its name, without `core::`.
pub(crate) fn lookup(name: &str) -> Option<&'static Function> {
    FUNCTIONS.get(name)
}

/// The names that [`lookup`] knows, in order.
pub(crate) fn names() -> impl Iterator<Item = &'static str> {
    let mut names: Vec<_> = FUNCTIONS.keys().copied().collect();
    names.sort_unstable();
    names.into_iter()
}

/// Every built-in function, in order of name. Each also answers to `core::NAME`.
pub fn signatures() -> Vec<Signature> {
    let taking_expressions = [
        Signature {
            name: "can",
            description: "Tells whether an expression evaluates without an error.",
            parameters: vec![any("expression")],
            variadic: None,
            returns: Type::Bool,
        },
        Signature {
            name: "convert",
            description: "Converts a value to a type, written as for a variable.",
            parameters: vec![any("value").or_null(), any("type")],
            variadic: None,
            returns: Type::Dynamic,
        },
        Signature {
            name: "try",
            description: "Gives the first expression that evaluates without an error.",
            parameters: Vec::new(),
            variadic: Some(any("expressions")),
            returns: Type::Dynamic,
        },
    ];
    let mut all: Vec<_> = FUNCTIONS.values().map(|function| function.signature.clone()).collect();
    all.extend(taking_expressions);
    all.sort_by_key(|signature| signature.name);
    all
}
