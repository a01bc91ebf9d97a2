//! Escaping and unescaping of string literals.

use std::ops::Range;

use firma_unicode::is_printable;

/// Returns `text` as a quoted HCL string literal that parses back to `text`.
pub fn quote(text: &str) -> String {
    let mut quoted = String::with_capacity(text.len() + 2);
    quoted.push('"');
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '\n' => quoted.push_str("\\n"),
            '\r' => quoted.push_str("\\r"),
            '\t' => quoted.push_str("\\t"),
            '"' | '\\' => quoted.extend(['\\', c]),
            '$' | '%' if chars.peek() == Some(&'{') => quoted.extend([c, c]),
            _ if is_printable(c) => quoted.push(c),
            '\0'..='\u{ffff}' => quoted.push_str(&format!("\\u{:04x}", u32::from(c))),
            _ => quoted.push_str(&format!("\\U{:08x}", u32::from(c))),
        }
    }
    quoted.push('"');
    quoted
}

/// An invalid escape sequence: its byte range in the input, and the error message.
pub(crate) struct InvalidEscape {
    pub(crate) range: Range<usize>,
    pub(crate) detail: &'static str,
}

/// Appends the unescaped `text` to `output`. Backslash escapes apply only if `is_quoted`.
pub(crate) fn unescape(
    text: &str,
    is_quoted: bool,
    output: &mut String,
) -> Result<(), InvalidEscape> {
    let mut rest = text;
    while let Some(offset) = rest.find(|c| c == '$' || c == '%' || (is_quoted && c == '\\')) {
        let (literal, tail) = rest.split_at(offset);
        output.push_str(literal);
        let (c, length) = match tail.as_bytes() {
            [b'$', b'$', b'{', ..] => ('$', 2),
            [b'%', b'%', b'{', ..] => ('%', 2),
            [b'$', ..] => ('$', 1),
            [b'%', ..] => ('%', 1),
            _ => parse_backslash_escape(tail).map_err(|detail| {
                let start = text.len() - tail.len();
                InvalidEscape { range: start..start + tail.ceil_char_boundary(2), detail }
            })?,
        };
        output.push(c);
        rest = tail.get(length..).unwrap_or_default();
    }
    output.push_str(rest);
    Ok(())
}

/// Parses the escape at the start of `text`. Returns the character and the escape's byte length.
fn parse_backslash_escape(text: &str) -> Result<(char, usize), &'static str> {
    let (length, missing_digits_message) = match text.as_bytes().get(1) {
        Some(b'n') => return Ok(('\n', 2)),
        Some(b'r') => return Ok(('\r', 2)),
        Some(b't') => return Ok(('\t', 2)),
        Some(b'"') => return Ok(('"', 2)),
        Some(b'\\') => return Ok(('\\', 2)),
        Some(b'u') => (6, r"\u needs four hexadecimal digits after it."),
        Some(b'U') => (10, r"\U needs eight hexadecimal digits after it."),
        Some(b'$' | b'%') => return Err("To keep ${ or %{ as text, write $${ or %%{."),
        _ => {
            return Err(
                r#"The escapes are \n, \r, \t, \", \\, \uNNNN and \UNNNNNNNN. For a backslash, write \\."#,
            );
        }
    };
    let code_point = text
        .get(2..length)
        .filter(|digits| digits.bytes().all(|digit| digit.is_ascii_hexdigit()))
        .and_then(|digits| u32::from_str_radix(digits, 16).ok())
        .ok_or(missing_digits_message)?;
    char::from_u32(code_point)
        .map(|c| (c, length))
        .ok_or("The escape is not a valid Unicode code point.")
}
