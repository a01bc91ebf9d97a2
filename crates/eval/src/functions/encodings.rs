//! Base64, gzip, JSON and URL encoding.

use std::borrow::Cow;
use std::io::Read;
use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::{GeneralPurpose, PAD, STANDARD};
use firma_value::{Type, Value, json};
use flate2::read::MultiGzDecoder;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use regex::{Captures, Regex};

use super::call::{Call, CallError, Outcome, check_size};
use super::function::{Function, any, string};
use super::{gzip, unknowns};
use crate::prefix::string_starting_with;

/// Like OpenTofu, it ignores the spare bits of the last character.
const BASE64_READER: GeneralPurpose =
    GeneralPurpose::new(&base64::alphabet::STANDARD, PAD.with_decode_allow_trailing_bits(true));
/// A space is left alone, to become a plus sign.
const RESERVED_IN_QUERY: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~').remove(b' ');

pub(super) fn functions() -> Vec<Function> {
    let unary = |name, run| Function::new(name, [string("str")], Type::String, run);
    vec![
        unary("base64decode", |call| utf8(from_base64(call, 0)?))
            .about("Decodes Base64 into UTF-8 text."),
        unary("base64encode", |call| Ok(to_base64(call.text(0)?)))
            .about("Encodes a string as Base64."),
        unary("base64gunzip", base64gunzip).about("Decodes Base64, and then unpacks gzip."),
        unary("base64gzip", |call| Ok(to_base64(gzip::compress(call.text(0)?.as_bytes()))))
            .about("Packs a string with gzip, and encodes that as Base64."),
        Function::new("jsondecode", [string("str")], Type::Dynamic, jsondecode)
            .inferring(jsondecode_type)
            .unrefined()
            .about("Reads a value from JSON."),
        Function::new("jsonencode", [any("val").or_null().or_unknown()], Type::String, jsonencode)
            .embedding_arguments(|_| true)
            .about("Writes a value as JSON."),
        unary("urldecode", urldecode).about("Undoes the escapes of a URL's query."),
        unary("urlencode", urlencode).about("Escapes a string for a URL's query."),
    ]
}

pub(super) fn to_base64(bytes: impl AsRef<[u8]>) -> Value {
    Value::string(STANDARD.encode(bytes))
}

/// Decodes Base64, which may be broken into lines.
pub(super) fn decode_base64(text: &str) -> Result<Vec<u8>, base64::DecodeError> {
    BASE64_READER.decode(text.replace(['\r', '\n'], ""))
}

pub(super) fn from_base64(call: &Call, index: usize) -> Outcome<Vec<u8>> {
    decode_base64(call.text(index)?).map_err(|error| call.because(index, "it is not Base64", error))
}

fn utf8(bytes: Vec<u8>) -> Outcome {
    let message = "it holds bytes that are not UTF-8 text; pass binary data on as Base64";
    String::from_utf8(bytes).map(Value::string).map_err(|_| CallError::at(0, message))
}

fn base64gunzip(call: &Call) -> Outcome {
    let packed = from_base64(call, 0)?;
    let mut decoder = MultiGzDecoder::new(packed.as_slice());
    let mut bytes = Vec::new();
    loop {
        match decoder.by_ref().take(1 << 20).read_to_end(&mut bytes) {
            Ok(0) => return Ok(Value::string(String::from_utf8_lossy(&bytes))),
            Ok(_) => check_size(bytes.len())?,
            Err(error) => return Err(call.because(0, "it does not hold gzip data", error)),
        }
    }
}

fn urlencode(call: &Call) -> Outcome {
    let escaped = utf8_percent_encode(call.text(0)?, RESERVED_IN_QUERY).to_string();
    Ok(Value::string(escaped.replace(' ', "+")))
}

fn urldecode(call: &Call) -> Outcome {
    let text = call.text(0)?.replace('+', " ");
    let is_escape = |after: &str| after.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
    if !text.split('%').skip(1).all(is_escape) {
        return Err(CallError::at(0, "two hexadecimal digits must follow each %"));
    }
    Ok(Value::string(percent_decode_str(&text).decode_utf8_lossy()))
}

fn jsonencode(call: &Call) -> Outcome {
    let value = call.arg(0)?;
    if value.is_wholly_known() {
        let text = json::encode_untyped(value);
        return text
            .map(Value::string)
            .map_err(|error| call.because(0, "JSON cannot hold it", error));
    }
    Ok(string_starting_with(match value.ty() {
        _ if value.may_be_null() => "",
        Type::String => "\"",
        Type::Map(_) | Type::Object(_) => "{",
        Type::List(_) | Type::Set(_) | Type::Tuple(_) => "[",
        Type::Bool | Type::Number | Type::Dynamic => "",
    }))
}

/// The first character of a document, if that much is known, can tell its type.
fn jsondecode_type(call: &Call) -> Outcome<Type> {
    match unknowns::prefix(call.arg(0)?).trim_start().chars().next() {
        None | Some('{' | '[' | 'n') => Ok(Type::Dynamic),
        Some('"') => Ok(Type::String),
        Some('t' | 'f') => Ok(Type::Bool),
        Some('-' | '.' | '0'..='9') => Ok(Type::Number),
        Some(_) => Err(CallError::at(0, "no JSON document starts as it does")),
    }
}

fn jsondecode(call: &Call) -> Outcome {
    json::decode_implied(&without_lone_surrogates(call.text(0)?))
        .map_err(|error| call.because(0, "it cannot be decoded", error))
}

/// JSON's grammar allows half of a surrogate pair, which reads as the replacement character.
fn without_lone_surrogates(text: &str) -> Cow<'_, str> {
    const PATTERN: &str = r"\\\\|\\u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}|(\\u[dD][89a-fA-F][[:xdigit:]]{2})";
    static ESCAPES: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(PATTERN).ok());
    let Some(escapes) = ESCAPES.as_ref() else { return Cow::Borrowed(text) };
    escapes.replace_all(text, |found: &Captures| match found.get(1) {
        Some(_) => "\u{fffd}".to_owned(),
        None => found[0].to_owned(),
    })
}
