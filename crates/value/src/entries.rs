//! Unicode normalization of strings, and sorted lists of key-value entries.

use std::borrow::Cow;

use unicode_normalization::{UnicodeNormalization, is_nfc};

use crate::Str;

/// Normalizes `text` to Unicode NFC, the form of all strings and keys in values.
pub fn normalize(text: &str) -> Cow<'_, str> {
    if text.is_ascii() || is_nfc(text) {
        text.into()
    } else {
        text.nfc().collect::<String>().into()
    }
}

pub(crate) fn normalize_shared(text: Str) -> Str {
    match normalize(&text) {
        Cow::Borrowed(_) => text,
        Cow::Owned(normalized) => normalized.into(),
    }
}

/// Normalizes the keys of `entries` and sorts by key, keeping the last entry for each key.
pub(crate) fn sort_entries<K: Into<Str>, T>(
    entries: impl IntoIterator<Item = (K, T)>,
) -> Vec<(Str, T)> {
    let mut entries: Vec<_> =
        entries.into_iter().map(|(key, item)| (normalize_shared(key.into()), item)).collect();
    if !entries.is_sorted_by(|a, b| a.0 < b.0) {
        entries.reverse();
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        entries.dedup_by(|a, b| a.0 == b.0);
    }
    entries
}

pub(crate) fn find_entry<'a, T>(entries: &'a [(Str, T)], key: &str) -> Option<&'a T> {
    let key = normalize(key);
    let index = entries.binary_search_by(|(other, _)| (**other).cmp(&key)).ok()?;
    entries.get(index).map(|(_, item)| item)
}
