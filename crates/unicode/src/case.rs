//! Simple case mappings: one code point to one, independent of the context.

use crate::is_printable;

pub fn to_lowercase(letter: char) -> char {
    restrict_mapping(letter, letter.to_lowercase().next())
}

pub fn to_uppercase(letter: char) -> char {
    let add_offset = |offset| char::from_u32(u32::from(letter) + offset);
    let mut full_mapping = letter.to_uppercase();
    let mapped = match letter {
        // Greek with an iota subscript, whose full mapping has two code points.
        '\u{1f80}'..='\u{1f87}' | '\u{1f90}'..='\u{1f97}' | '\u{1fa0}'..='\u{1fa7}' => {
            add_offset(8)
        }
        '\u{1fb3}' | '\u{1fc3}' | '\u{1ff3}' => add_offset(9),
        _ if full_mapping.len() == 1 => full_mapping.next(),
        _ => None,
    };
    restrict_mapping(letter, mapped)
}

pub fn to_titlecase(letter: char) -> char {
    match letter {
        // Digraphs have a title case form, and Georgian has no capitals at the start of a word.
        'Ǆ'..='ǆ' => 'ǅ',
        'Ǉ'..='ǉ' => 'ǈ',
        'Ǌ'..='ǌ' => 'ǋ',
        'Ǳ'..='ǳ' => 'ǲ',
        '\u{10d0}'..='\u{10ff}' => letter,
        _ => to_uppercase(letter),
    }
}

/// Unicode never changes a case pair, and adds one only with a new character. So the pairs of
/// Unicode 15.0 are those of any later version in which both characters are printable in 15.0.
fn restrict_mapping(letter: char, mapped: Option<char>) -> char {
    mapped.filter(|&mapped| is_printable(letter) && is_printable(mapped)).unwrap_or(letter)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn case_pairs_added_after_unicode_15_are_not_mapped() {
        assert_eq!(to_uppercase('ɤ'), 'ɤ');
        assert_eq!(to_titlecase('ƛ'), 'ƛ');
        assert_eq!(to_lowercase('\u{a7cb}'), '\u{a7cb}');
        assert_eq!((to_uppercase('é'), to_lowercase('İ')), ('É', 'i'));
    }
}
