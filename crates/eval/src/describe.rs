//! Values and types in words, for messages.

use firma_syntax::quote;
use firma_value::{Kind, Marks, Type, Value};

/// How much of a string a message repeats, in bytes.
const SHOWN: usize = 120;

/// A short phrase for a value, such as `3` or `a list of string with 2 elements`. It never shows
/// a marked value.
pub fn describe(value: &Value) -> String {
    let sized = |length: usize, noun: &str| {
        format!("{} with {}", a_type(&value.ty()), counted(length, noun))
    };
    match value.kind() {
        _ if value.marks() == Marks::EPHEMERAL => "an ephemeral value".to_owned(),
        _ if !value.marks().is_empty() => "a sensitive value".to_owned(),
        Kind::Null => "null".to_owned(),
        Kind::Unknown(_) => format!("{}, known only after apply", a_type(&value.ty())),
        Kind::Bool(value) => value.to_string(),
        Kind::Number(number) => number.to_string(),
        Kind::String(text) => match text.split_at(text.floor_char_boundary(SHOWN)) {
            (whole, "") => quote(whole),
            (start, _) => format!("{}... ({} bytes)", quote(start), text.len()),
        },
        Kind::List(items) | Kind::Set(items) | Kind::Tuple(items) => sized(items.len(), "element"),
        Kind::Map(entries) => sized(entries.len(), "element"),
        Kind::Object(entries) => sized(entries.len(), "attribute"),
    }
}

/// A type with its article: `an object`, `a list of string`.
pub(crate) fn a_type(ty: &Type) -> String {
    match ty {
        Type::Dynamic => "a value".to_owned(),
        Type::Object(_) => format!("an {ty}"),
        _ => format!("a {ty}"),
    }
}

/// `1 element`, `2 elements`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
