//! Operations on JSON text, the form in which attributes are stored.

use serde::Deserialize;
use serde_json::value::RawValue;

/// An error in a state file, with the fragment that caused it.
pub(crate) struct DecodeError<'a> {
    /// A slice of the file, from which the line number is computed.
    pub fragment: Option<&'a str>,
    pub cause: String,
}

impl<'a> DecodeError<'a> {
    pub fn new(fragment: Option<&'a RawValue>, cause: impl ToString) -> Self {
        Self { fragment: fragment.map(RawValue::get), cause: cause.to_string() }
    }

    /// Prefixes `cause` with `context`, the element that contains the error.
    pub fn with_context(self, context: impl std::fmt::Display) -> Self {
        Self { cause: format!("in {context}, {}", self.cause), ..self }
    }
}

/// Formats `error` without the line and column that serde appends.
pub(crate) fn format_cause(error: &serde_json::Error) -> String {
    let text = error.to_string();
    let location = format!(" at line {} column {}", error.line(), error.column());
    text.trim_suffix(&location).to_owned()
}

/// Parses one fragment of a file.
pub(crate) fn parse_fragment<'a, T: Deserialize<'a>>(
    fragment: &'a RawValue,
) -> Result<T, DecodeError<'a>> {
    serde_json::from_str(fragment.get())
        .map_err(|error| DecodeError::new(Some(fragment), format_cause(&error)))
}

/// Splits valid JSON into string literals and the text between them, omitting whitespace.
fn tokenize(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        rest = rest.trim_ascii_start();
        let bytes = rest.as_bytes();
        let end = if *bytes.first()? == b'"' {
            let mut end = 1;
            while *bytes.get(end)? != b'"' {
                end += if bytes.get(end) == Some(&b'\\') { 2 } else { 1 };
            }
            end + 1
        } else {
            let delimiter_index =
                bytes.iter().position(|byte| *byte == b'"' || byte.is_ascii_whitespace());
            delimiter_index.unwrap_or(bytes.len())
        };
        let (token, remainder) = rest.split_at_checked(end)?;
        rest = remainder;
        Some(token)
    })
}

/// One search per character is much faster than `tokenize`.
fn has_whitespace(text: &str) -> bool {
    [' ', '\n', '\r', '\t'].into_iter().any(|space| text.contains(space))
}

/// Returns `json` without whitespace, so that formatting neither uses memory nor counts as a
/// change.
pub(crate) fn strip_whitespace(json: &RawValue) -> serde_json::Result<Box<RawValue>> {
    let text = json.get();
    if !has_whitespace(text) || tokenize(text).map(str::len).sum::<usize>() == text.len() {
        return Ok(json.to_owned());
    }
    RawValue::from_string(tokenize(text).collect())
}

/// Returns the maximum nesting depth of arrays and objects.
pub(crate) fn compute_depth(json: &RawValue) -> usize {
    let brackets =
        tokenize(json.get()).filter(|token| !token.starts_with('"')).flat_map(str::bytes);
    let depths = brackets.scan(0usize, |depth, byte| {
        *depth = match byte {
            b'[' | b'{' => *depth + 1,
            b']' | b'}' => depth.saturating_sub(1),
            _ => *depth,
        };
        Some(*depth)
    });
    depths.max().unwrap_or_default()
}

/// Computes a checksum of JSON `texts` that is independent of whitespace and escaping.
pub(crate) fn compute_checksum(texts: &[&str]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    for text in texts {
        match text.contains('\\') || has_whitespace(text) {
            true => hasher.update(normalize(text).as_bytes()),
            false => hasher.update(text.as_bytes()),
        }
    }
    hasher.finalize()
}

/// Returns `text` without whitespace and with its escapes decoded.
fn normalize(text: &str) -> String {
    let mut normalized = String::with_capacity(text.len());
    for token in tokenize(text) {
        let unescaped = token.contains('\\').then(|| serde_json::from_str::<String>(token).ok());
        match unescaped.flatten() {
            Some(text) => normalized.extend(["\"", &text, "\""]),
            None => normalized.push_str(token),
        }
    }
    normalized
}
