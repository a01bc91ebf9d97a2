//! The iteration order of sets, which is observable in every list converted from a set.
//!
//! Known elements come first, then unknown ones, then null. Primitives are in their natural order.
//! Other values are ordered by the bytes of a compact serialization, as in OpenTofu.

use std::cmp::Ordering;
use std::fmt::Write;

use crate::{Kind, Value};

/// Sorts `elements` and removes known duplicates. Also returns whether there are ties: distinct
/// elements with equal sort keys, which keep their input order.
pub(crate) fn sort_and_deduplicate(elements: Vec<Value>) -> (Vec<Value>, bool) {
    if elements.len() < 2 {
        return (elements, false);
    }
    let mut keyed: Vec<_> =
        elements.into_iter().map(|value| (compute_sort_key(&value), value)).collect();
    keyed.sort_by(|a, b| compare_elements((&a.0, &a.1), (&b.0, &b.1)));
    let mut sorted = Vec::with_capacity(keyed.len());
    let mut has_ties = false;
    for equal_key_group in
        keyed.chunk_by(|a, b| compare_elements((&a.0, &a.1), (&b.0, &b.1)).is_eq())
    {
        if let [(_, element)] = equal_key_group {
            sorted.push(element.clone());
            continue;
        }
        let mut seen = std::collections::BTreeSet::new();
        for (_, value) in equal_key_group {
            // Two unknowns may resolve to different values, so both are kept.
            if seen.insert(value) || !value.is_wholly_known() {
                sorted.push(value.clone());
            }
        }
        has_ties |= seen.len() > 1;
    }
    (sorted, has_ties)
}

/// Returns the element of the sorted `elements` that is structurally equal to `expected`.
pub(crate) fn find_element<'a>(elements: &'a [Value], expected: &Value) -> Option<&'a Value> {
    let key = compute_sort_key(expected);
    let compare =
        |element: &Value| compare_elements((&compute_sort_key(element), element), (&key, expected));
    let start = elements.partition_point(|element| compare(element).is_lt());
    let mut equal_key_group =
        elements.iter().skip(start).take_while(|element| compare(element).is_eq());
    equal_key_group.find(|element| *element == expected)
}

fn compare_elements((a_key, a): (&str, &Value), (b_key, b): (&str, &Value)) -> Ordering {
    let category = |value: &Value| (value.is_null(), !value.is_known(), value.is_container());
    category(a).cmp(&category(b)).then_with(|| match a.kind() {
        Kind::Bool(_) | Kind::Number(_) | Kind::String(_) => a.cmp(b),
        _ => a_key.cmp(b_key),
    })
}

impl Value {
    fn is_container(&self) -> bool {
        self.elements().is_some() || self.entries().is_some()
    }
}

/// Returns the sort key of a collection, tuple or object, and an empty string for other values.
fn compute_sort_key(value: &Value) -> String {
    let mut text = String::new();
    if value.is_container() {
        write_sort_key(value, &mut text);
    }
    text
}

fn write_sort_key(value: &Value, output: &mut String) {
    let (open, close) = match value.kind() {
        Kind::Null => return output.push('~'),
        Kind::Unknown(_) => return output.push('?'),
        Kind::Bool(value) => return output.push(if value { 'T' } else { 'F' }),
        Kind::Number(number) => return number.write_ten_significant_digits(output),
        Kind::String(text) => return write_quoted(text, output),
        Kind::List(_) | Kind::Set(_) => ('[', ']'),
        Kind::Map(_) => ('{', '}'),
        Kind::Tuple(_) | Kind::Object(_) => ('<', '>'),
    };
    output.push(open);
    for element in value.elements().unwrap_or_default() {
        write_sort_key(element, output);
        output.push(';');
    }
    for (key, element) in value.entries().unwrap_or_default() {
        if open == '{' {
            write_quoted(key, output);
            output.push(':');
        }
        write_sort_key(element, output);
        output.push(';');
    }
    output.push(close);
}

/// Quotes `text` with Go's escapes, because they affect the sort order.
fn write_quoted(text: &str, output: &mut String) {
    output.push('"');
    for c in text.chars() {
        // Writing to a string cannot fail.
        let _ = match c {
            '"' | '\\' => write!(output, "\\{c}"),
            ' '..='~' => output.write_char(c),
            '\x07'..='\r' => {
                write!(output, "\\{}", "abtnvfr".chars().nth(c as usize - 7).unwrap_or(c))
            }
            '\0'..='\x7f' => write!(output, "\\x{:02x}", c as u32),
            _ if firma_unicode::is_printable(c) => output.write_char(c),
            '\u{80}'..='\u{ffff}' => write!(output, "\\u{:04x}", c as u32),
            _ => write!(output, "\\U{:08x}", c as u32),
        };
    }
    output.push('"');
}
