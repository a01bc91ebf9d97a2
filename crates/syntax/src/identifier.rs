//! Identifier syntax, and spelling suggestions.

/// Whether `text` is a valid HCL identifier.
pub fn is_identifier(text: &str) -> bool {
    !text.is_empty() && identifier_length(text) == text.len()
}

/// Returns the byte length of the identifier at the start of `text`, or 0.
pub(crate) fn identifier_length(text: &str) -> usize {
    if !text.starts_with(|c| c == '_' || unicode_ident::is_xid_start(c)) {
        return 0;
    }
    text.find(|c| c != '-' && !unicode_ident::is_xid_continue(c)).unwrap_or(text.len())
}

/// Returns the candidate with the smallest edit distance to `name`, if it is within the threshold.
pub fn find_closest_match<'a>(
    name: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    // Edit distance takes quadratic time, and a longer name is unlikely to be a typo.
    const MAX_NAME_LENGTH: usize = 200;
    let length = name.chars().count();
    if length > MAX_NAME_LENGTH {
        return None;
    }
    let max_distance = length.div_ceil(3).clamp(1, 3);
    let name = name.to_lowercase();
    candidates
        .into_iter()
        .filter(|candidate| candidate.chars().count().abs_diff(length) <= max_distance)
        .map(|candidate| (strsim::osa_distance(&name, &candidate.to_lowercase()), candidate))
        .filter(|&(distance, _)| distance <= max_distance && distance < length)
        .min()
        .map(|(_, candidate)| candidate)
}

/// Returns the message suffix ` Did you mean "x"?`, or an empty string if no candidate matches.
pub fn did_you_mean<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    find_closest_match(name, candidates)
        .map_or_default(|suggestion| format!(" Did you mean {suggestion:?}?"))
}
