//! Decides what a YAML scalar is: YAML 1.1's booleans and timestamps, and 1.2's numbers.

use firma_value::{Number, Type, Value};

use super::events::Style;
use crate::functions::encodings::decode_base64;
use crate::functions::time::{Moment, Notation};

/// `tag` is the name after `!!`.
pub(super) fn resolve(text: &str, style: Style, tag: Option<&str>) -> Result<Value, String> {
    let string = || Value::string(text);
    match (tag, style) {
        (Some("binary"), _) => {
            decode_base64(text).map(|_| string()).map_err(|_| "!!binary needs Base64".to_owned())
        }
        (Some("str"), _)
        | (None | Some("int" | "float" | "bool" | "null" | "timestamp"), Style::Quoted) => {
            Ok(string())
        }
        (None, Style::Plain) => Ok(implied(text)?.unwrap_or_else(string)),
        // OpenTofu finds nulls and timestamps even in a block, and makes strings of the rest.
        (None, Style::Block) => Ok(match word(text) {
            Some(value) if value.is_null() => Value::null(Type::String),
            _ => timestamp(text).unwrap_or_else(string),
        }),
        (Some("null"), _) => Ok(implied(text)?.unwrap_or(Value::null(Type::Dynamic))),
        (Some(tag @ ("int" | "float" | "bool" | "timestamp")), _) => {
            let digits = text.replace('_', "");
            let value = implied(&digits)?.or_else(|| signed_integer(&digits));
            value.ok_or_else(|| format!("the value is no !!{tag}"))
        }
        (Some(tag), _) => Err(format!("the tag !!{tag} is not supported on a scalar")),
    }
}

/// The value of unquoted text, unless it is just a string.
fn implied(text: &str) -> Result<Option<Value>, String> {
    if matches!(text, ".nan" | ".NaN" | ".NAN") {
        return Err("NaN is not a number that can be used".to_owned());
    }
    if !text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) {
        return Ok(word(text));
    }
    for (prefix, radix) in [("0x", 16), ("0o", 8)] {
        if let Some(digits) = text.strip_prefix(prefix).filter(|digits| all_digits(digits, radix)) {
            let number = u64::from_str_radix(digits, radix).map_err(|_| "a number is too large")?;
            return Ok(Some(Value::number(number)));
        }
    }
    let number = match text.trim_prefix(['+', '-']) {
        ".inf" | ".Inf" | ".INF" => Number::parse(&text.to_lowercase().replace('.', "")),
        unsigned if is_decimal(unsigned) => Number::parse(text),
        _ => return Ok(timestamp(text)),
    };
    number.map(|number| Some(Value::number(number))).map_err(|error| error.to_string())
}

fn word(text: &str) -> Option<Value> {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Some(Value::null(Type::Dynamic)),
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => {
            Some(Value::bool(true))
        }
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
            Some(Value::bool(false))
        }
        _ => None,
    }
}

fn timestamp(text: &str) -> Option<Value> {
    Moment::parse(text, Notation::Yaml).map(|moment| Value::string(moment.notation()))
}

fn all_digits(text: &str, radix: u32) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_digit(radix))
}

fn is_decimal(text: &str) -> bool {
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    all_digits(&mantissa.replacen('.', "", 1), 10)
        && all_digits(exponent.trim_prefix(['+', '-']), 10)
}

/// The forms such as `-0x1f` and `0b11`, which count as numbers only under a tag.
fn signed_integer(text: &str) -> Option<Value> {
    let number = dashu_int::IBig::from_str_with_radix_prefix(text).ok()?.0;
    i64::try_from(number).ok().map(Value::number)
}
