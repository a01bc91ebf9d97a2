//! Users' text in a form that cannot steer a terminal.

use std::borrow::Cow;

/// `text` with each character that would steer a terminal escaped. Line feeds and tabs stay.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(steers) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        if steers(c) { push_escaped(&mut shown, c) } else { shown.push(c) }
    }
    Cow::Owned(shown)
}

/// A string between quotes, with the escapes of OpenTofu's plans and console.
pub(crate) fn quoted(text: &str) -> String {
    let mut shown = String::with_capacity(text.len() + 2);
    shown.push('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => shown.extend(['\\', c]),
            _ if firma_unicode::is_printable(c) => shown.push(c),
            _ => push_escaped(&mut shown, c),
        }
    }
    shown.push('"');
    shown
}

/// Control characters, and those that reorder or break the line around them.
fn steers(c: char) -> bool {
    (c.is_control() && c != '\n' && c != '\t')
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn push_escaped(shown: &mut String, c: char) {
    let code = u32::from(c);
    match c {
        '\u{7}' => shown.push_str("\\a"),
        '\u{8}' => shown.push_str("\\b"),
        '\u{b}' => shown.push_str("\\v"),
        '\u{c}' => shown.push_str("\\f"),
        '\t' | '\n' | '\r' => shown.extend(c.escape_default()),
        '\0'..='\u{7f}' => shown.push_str(&format!("\\x{code:02x}")),
        '\u{80}'..='\u{ffff}' => shown.push_str(&format!("\\u{code:04x}")),
        _ => shown.push_str(&format!("\\U{code:08x}")),
    }
}
