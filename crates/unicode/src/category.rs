//! General categories.

use std::sync::LazyLock;

use regex_syntax::hir::{Class, ClassUnicode, HirKind};

/// The characters of Unicode 15.0 that are in some general categories.
struct CharacterSet(ClassUnicode);

impl CharacterSet {
    /// `categories` is the inside of a character class, such as `\p{L}\p{N}`.
    fn new(categories: &str) -> Self {
        let class = regex_syntax::parse(&format!(r"[{categories}&&\p{{Age=15.0}}]"));
        match class.map(|class| class.into_kind()) {
            Ok(HirKind::Class(Class::Unicode(class))) => Self(class),
            _ => Self(ClassUnicode::empty()),
        }
    }

    fn contains(&self, character: char) -> bool {
        let ranges = self.0.ranges();
        let index = ranges.partition_point(|range| range.end() < character);
        ranges.get(index).is_some_and(|range| range.start() <= character)
    }
}

/// Whether `character` is written without an escape in a quoted string: a letter, mark, number,
/// punctuation, symbol or the ASCII space.
pub fn is_printable(character: char) -> bool {
    static PRINTABLE: LazyLock<CharacterSet> =
        LazyLock::new(|| CharacterSet::new(r"\p{L}\p{M}\p{N}\p{P}\p{S}"));
    if character.is_ascii() { !character.is_ascii_control() } else { PRINTABLE.contains(character) }
}

/// Whether `character` is a letter or a decimal digit.
pub fn is_letter_or_digit(character: char) -> bool {
    static LETTERS_AND_DIGITS: LazyLock<CharacterSet> =
        LazyLock::new(|| CharacterSet::new(r"\p{L}\p{Nd}"));
    character.is_ascii_alphanumeric()
        || (!character.is_ascii() && LETTERS_AND_DIGITS.contains(character))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn printable_characters_are_those_of_unicode_15() {
        // Unicode 15.0 has 149,014 graphic characters. All spaces but U+0020 are not printable.
        assert_eq!(('\0'..=char::MAX).filter(|&c| is_printable(c)).count(), 149_014 - 16);
        for character in [' ', 'é', '\u{301}', '\u{fe0f}', '\u{3164}', '\u{1fae8}'] {
            assert!(is_printable(character), "{character:?}");
        }
        for character in ['\x7f', '\u{a0}', '\u{ad}', '\u{200d}', '\u{e000}', '\u{1fae9}'] {
            assert!(!is_printable(character), "{character:?}");
        }
    }

    #[test]
    fn marks_and_other_numbers_are_not_letters_or_digits() {
        assert!("aZ7é٣字".chars().all(is_letter_or_digit));
        assert!(!"_½Ⅷ\u{345}\u{1c89}".chars().any(is_letter_or_digit));
    }
}
