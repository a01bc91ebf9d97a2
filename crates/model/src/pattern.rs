//! The address patterns of `-allow`, `-keep` and `firma.hcl`.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{AddressError, InstanceAddr, Target};

/// An address that also matches every address nested in it. A `*` outside quotes matches any
/// sequence of characters and whole keys. Inside a quoted key, `*` is a literal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AddressPattern(String);

impl AddressPattern {
    pub fn covers(&self, addr: &InstanceAddr) -> bool {
        let text = addr.to_string();
        let (mut pattern, mut address) = (Tokens(&self.0), Tokens(&text));
        // The pattern tokens after the last wildcard, and the address tokens that the wildcard has
        // not consumed.
        let mut backtrack = None;
        loop {
            let unmatched = address;
            match (pattern.next(), address.next()) {
                (None, None | Some("." | "[")) => return true,
                (Some("*"), _) => (backtrack, address) = (Some((pattern, unmatched)), unmatched),
                (expected, actual) if expected == actual => {}
                _ => {
                    let Some((after_wildcard, rest)) = &mut backtrack else { return false };
                    if rest.next().is_none() {
                        return false;
                    }
                    (pattern, address) = (*after_wildcard, *rest);
                }
            }
        }
    }

    pub fn has_asterisk_in_key(&self) -> bool {
        Tokens(&self.0).any(|token| token != "*" && token.contains('*'))
    }
}

/// Splits text into quoted keys, each as one token, and single characters.
#[derive(Clone, Copy)]
struct Tokens<'a>(&'a str);

impl<'a> Iterator for Tokens<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        let mut chars = self.0.chars();
        if chars.next()? == '"' {
            while let Some(character) = chars.next().filter(|&character| character != '"') {
                if character == '\\' {
                    chars.next();
                }
            }
        }
        let (token, rest) = self.0.split_at(self.0.len() - chars.as_str().len());
        self.0 = rest;
        Some(token)
    }
}

impl FromStr for AddressPattern {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        if !Tokens(text).any(|token| token == "*") {
            return text.parse::<Target>().map(|target| Self(target.to_string()));
        }
        match firma_syntax::parse_traversal(&text.replace("[*]", "[0]").replace('*', "x")) {
            Ok(_) => Ok(Self(firma_value::normalize(text).into())),
            Err(_) => {
                Err(AddressError::new(text, "address", "\"*\" can only replace names and keys"))
            }
        }
    }
}

impl fmt::Display for AddressPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn covers(pattern: &str, addr: &str) -> bool {
        pattern.parse::<AddressPattern>().unwrap().covers(&addr.parse().unwrap())
    }

    #[test]
    fn pattern_matches_nested_addresses_but_not_longer_names() {
        assert!(covers("module.cache", "module.cache[0].a.b"));
        assert!(covers("module.cache[*]", r#"module.cache["x"].a.b[1]"#));
        assert!(covers("aws_instance.*", "aws_instance.spot[3]"));
        assert!(covers("*.aws_instance.spot", "module.m.aws_instance.spot"));
        assert!(!covers("module.cache", "module.cache2.a.b"));
        assert!(!covers("*.spot", "aws_instance.spotless"));
    }

    #[test]
    fn a_pattern_never_ends_inside_a_key() {
        assert!(!covers("*.db", r#"dns.record["api.db.example.com"]"#));
        assert!(!covers("*.db", r#"dns.record["\".db.example"]"#));
        assert!(covers("*.db", r#"module.m["a\\"].dns.db[0]"#));
    }

    #[test]
    fn a_key_matches_in_either_unicode_form() {
        assert!(covers("a.b[\"e\u{301}\"]", "a.b[\"\u{e9}\"]"));
        assert!(covers("*.b[\"e\u{301}\"]", "a.b[\"\u{e9}\"]"));
    }

    #[test]
    fn asterisk_inside_a_quoted_key_is_literal() {
        for prefix in ["dns.record", "*.record"] {
            let pattern = format!(r#"{prefix}["*.example.com"]"#);
            assert!(covers(&pattern, r#"dns.record["*.example.com"]"#));
            assert!(!covers(&pattern, r#"dns.record["db.example.com"]"#));
        }
        assert!(!covers(r#"a.b["\"*"]"#, r#"a.b["\"x"]"#));
        assert!(covers(r#"module.m["\\"].*"#, r#"module.m["\\"].a.b"#));
        assert!(covers("a.b[*]", r#"a.b["*"]"#));
    }

    #[test]
    fn a_name_between_wildcards_never_matches_inside_a_key() {
        assert!(!covers("*.db.*", r#"dns.record["api.db.example.com"]"#));
        assert!(covers("*.db.*", "module.dba.module.db.a.b"));
    }
}
