//! Rewrites a pattern from RE2's syntax, which the language uses, to that of the `regex` crate.
//!
//! The two look alike and differ in what the same text means: RE2's `\w`, `\d`, `\s` and `\b` are
//! ASCII, its classes do not nest or intersect, and a brace that starts no count is a literal.

use std::fmt::Write;

use regex::Regex;

/// The most that a count may be, multiplied through nested groups.
const MOST_REPEATS: usize = 1000;
const POSIX_CLASSES: [&str; 14] = [
    "alnum", "alpha", "ascii", "blank", "cntrl", "digit", "graph", "lower", "print", "punct",
    "space", "upper", "word", "xdigit",
];
/// A class with no members.
const NOTHING: &str = r"[^\x00-\x{10FFFF}]";

/// What is wrong with a pattern. It never quotes the pattern, which may be a secret.
type Problem = &'static str;

pub(super) struct Translation {
    pub pattern: String,
    /// The name of each capture group. The pattern has none, since RE2 lets names repeat.
    pub groups: Vec<Option<String>>,
}

pub(super) fn translate(source: &str) -> Result<Translation, Problem> {
    let mut translator = Translator {
        rest: source,
        out: Translation { pattern: String::new(), groups: Vec::new() },
        operand: None,
        repeats: 1,
        enclosing: Vec::new(),
    };
    while let Some(next) = translator.next() {
        translator.item(next)?;
    }
    if translator.enclosing.is_empty() { Ok(translator.out) } else { Err("a ( is never closed") }
}

struct Translator<'a> {
    rest: &'a str,
    out: Translation,
    /// The largest count inside the last item, if that item can be repeated.
    operand: Option<usize>,
    /// The largest count so far in the innermost group, and in those around it.
    repeats: usize,
    enclosing: Vec<usize>,
}

impl<'a> Translator<'a> {
    fn next(&mut self) -> Option<char> {
        let mut chars = self.rest.chars();
        let next = chars.next();
        self.rest = chars.as_str();
        next
    }

    fn eat(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    /// Takes the text before `end`, and `end` too.
    fn until(&mut self, end: &str) -> Option<&'a str> {
        let (text, rest) = self.rest.split_once(end)?;
        self.rest = rest;
        Some(text)
    }

    fn atom(&mut self, text: &str) {
        self.out.pattern.push_str(text);
        self.operand = Some(1);
    }

    fn literal(&mut self, code: u32) {
        self.atom(&char::from_u32(code).map_or(NOTHING.to_owned(), escaped));
    }

    fn item(&mut self, first: char) -> Result<(), Problem> {
        match first {
            '(' => self.open_group()?,
            ')' => {
                let outer = self.enclosing.pop().ok_or("a ) closes nothing")?;
                self.out.pattern.push(')');
                self.operand = Some(self.repeats);
                self.repeats = self.repeats.max(outer);
            }
            '|' => {
                self.out.pattern.push('|');
                self.operand = None;
            }
            '*' | '+' | '?' => self.repeat(&first.to_string(), 1)?,
            '{' => match self.count()? {
                Some((text, most)) => self.repeat(&format!("{{{text}}}"), most)?,
                None => self.literal(first.into()),
            },
            '[' => {
                let class = self.class()?;
                self.atom(&class);
            }
            '.' | '^' | '$' => self.atom(&first.to_string()),
            '\\' => self.escape()?,
            _ => self.literal(first.into()),
        }
        Ok(())
    }

    fn open_group(&mut self) -> Result<(), Problem> {
        self.operand = None;
        if ["?=", "?!", "?<=", "?<!"].iter().any(|start| self.rest.starts_with(start)) {
            return Err("lookahead and lookbehind are not supported");
        }
        if self.eat("?P<") || self.eat("?<") {
            let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
            let name = self.until(">").filter(|name| !name.is_empty() && name.chars().all(is_word));
            let name = name.ok_or("a group's name must be letters, digits and underscores")?;
            self.out.groups.push(Some(name.to_owned()));
            self.out.pattern.push('(');
        } else if self.eat("?") {
            let flags = self.flags()?;
            if self.eat(")") {
                if !flags.is_empty() {
                    let _ = write!(self.out.pattern, "(?{flags})");
                }
                return Ok(());
            }
            if !self.eat(":") {
                return Err("the flags after (? are i, m, s and U, followed by : or )");
            }
            let _ = write!(self.out.pattern, "(?{flags}:");
        } else {
            self.out.groups.push(None);
            self.out.pattern.push('(');
        }
        self.enclosing.push(std::mem::replace(&mut self.repeats, 1));
        Ok(())
    }

    /// Reads flags such as `is-m`, and gives them with each letter once.
    fn flags(&mut self) -> Result<String, Problem> {
        let on = self.flag_letters();
        let off = self.eat("-").then(|| self.flag_letters());
        if off == Some("") {
            return Err("a flag must follow the - in (?");
        }
        let off = off.unwrap_or_default();
        let mut flags: String =
            "imsU".chars().filter(|&flag| on.contains(flag) && !off.contains(flag)).collect();
        if !off.is_empty() {
            flags.push('-');
            flags.extend("imsU".chars().filter(|&flag| off.contains(flag)));
        }
        Ok(flags)
    }

    fn flag_letters(&mut self) -> &'a str {
        let count = self.rest.bytes().take_while(|byte| b"imsU".contains(byte)).count();
        let (letters, rest) = self.rest.split_at(count);
        self.rest = rest;
        letters
    }

    /// Reads `n}`, `n,}` or `n,m}` if that is what follows, and gives its text and largest number.
    fn count(&mut self) -> Result<Option<(&'a str, usize)>, Problem> {
        let number = |text: &str| {
            let digits = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
            let padded = text.len() > 1 && text.starts_with('0');
            (digits && !padded).then(|| text.parse().unwrap_or(usize::MAX))
        };
        let Some((text, rest)) = self.rest.split_once('}') else { return Ok(None) };
        let (least, most) = text.split_once(',').unwrap_or((text, ""));
        let most = if most.is_empty() { least } else { most };
        let (Some(least), Some(most)) = (number(least), number(most)) else { return Ok(None) };
        if least > most {
            return Err("a count's minimum is above its maximum");
        }
        self.rest = rest;
        Ok(Some((text, most)))
    }

    fn repeat(&mut self, operator: &str, times: usize) -> Result<(), Problem> {
        let inner = self.operand.take().ok_or("a *, +, ? or count has nothing to repeat")?;
        self.repeats = self.repeats.max(inner.saturating_mul(times));
        if self.repeats > MOST_REPEATS {
            return Err("counts may not go above 1000, even when nested");
        }
        self.out.pattern.push_str(operator);
        if self.eat("?") {
            self.out.pattern.push('?');
        }
        Ok(())
    }

    fn escape(&mut self) -> Result<(), Problem> {
        for (letter, anchor) in [("A", r"\A"), ("z", r"\z"), ("b", r"(?-u:\b)"), ("B", r"(?-u:\B)")]
        {
            if self.eat(letter) {
                self.atom(anchor);
                return Ok(());
            }
        }
        if self.eat("Q") {
            let quoted = self.until(r"\E").unwrap_or_else(|| std::mem::take(&mut self.rest));
            quoted.chars().for_each(|c| self.literal(c.into()));
        } else if let Some(class) = self.escaped_class()? {
            self.atom(&class);
        } else {
            let code = self.escaped_character()?;
            self.literal(code);
        }
        Ok(())
    }

    /// Reads a class such as `d` or `p{Greek}`, if that is what follows the backslash.
    fn escaped_class(&mut self) -> Result<Option<String>, Problem> {
        let Some(letter) = self.rest.chars().next().filter(|&c| "dDsSwWpP".contains(c)) else {
            return Ok(None);
        };
        self.next();
        let mut negated = letter.is_ascii_uppercase();
        let members = match letter.to_ascii_lowercase() {
            'd' => "0-9".to_owned(),
            's' => r"\t\n\f\r ".to_owned(),
            'w' => "0-9A-Za-z_".to_owned(),
            _ => {
                let name = if self.eat("{") {
                    negated ^= self.eat("^");
                    self.until("}").map(str::to_owned)
                } else {
                    self.next().map(String::from)
                };
                name.and_then(|name| unicode_class(&name))
                    .ok_or(r"\p needs the name of a Unicode category or script")?
            }
        };
        Ok(Some(format!("[{}{members}]", if negated { "^" } else { "" })))
    }

    /// Reads the character that follows a backslash.
    fn escaped_character(&mut self) -> Result<u32, Problem> {
        let octal =
            self.rest.bytes().take(3).take_while(|byte| matches!(byte, b'0'..=b'7')).count();
        if octal > 1 || self.rest.starts_with('0') {
            let (digits, rest) = self.rest.split_at(octal);
            self.rest = rest;
            return Ok(digits.bytes().fold(0, |code, digit| code * 8 + u32::from(digit - b'0')));
        }
        Ok(match self.next().ok_or("it ends in a backslash")? {
            'a' => 7,
            't' => 9,
            'n' => 10,
            'v' => 11,
            'f' => 12,
            'r' => 13,
            'x' => {
                self.hexadecimal().ok_or(r"\x needs two hexadecimal digits, or any in braces")?
            }
            '1'..='9' => return Err("backreferences are not supported"),
            other if other.is_ascii() && !other.is_ascii_alphanumeric() => other.into(),
            _ => return Err("it has a backslash before a letter that takes none"),
        })
    }

    fn hexadecimal(&mut self) -> Option<u32> {
        let digits = if self.eat("{") {
            self.until("}")?
        } else {
            let (digits, rest) = self.rest.split_at_checked(2)?;
            self.rest = rest;
            digits
        };
        let code = u32::from_str_radix(digits, 16).ok()?;
        (code <= char::MAX.into() && !digits.starts_with('+')).then_some(code)
    }

    fn class(&mut self) -> Result<String, Problem> {
        let start = if self.eat("^") { "[^" } else { "[" };
        let mut members = String::new();
        while members.is_empty() || !self.eat("]") {
            members += &self.class_member()?;
        }
        Ok(format!("{start}{members}]"))
    }

    fn class_member(&mut self) -> Result<String, Problem> {
        let start = self.rest;
        if self.eat("[:")
            && let Some(name) = self.until(":]")
        {
            let known = POSIX_CLASSES.contains(&name.trim_prefix('^'));
            return if known { Ok(format!("[:{name}:]")) } else { Err("a [:class:] is unknown") };
        }
        self.rest = start;
        if self.eat("\\")
            && let Some(class) = self.escaped_class()?
        {
            return Ok(class);
        }
        self.rest = start;
        let low = self.class_character()?;
        let is_range = !self.rest.starts_with("-]") && self.eat("-");
        let high = if is_range { self.class_character()? } else { low };
        if low > high {
            return Err("a range of characters runs backwards");
        }
        // Surrogates may be named, but no string holds one.
        let low = char::from_u32(low).unwrap_or('\u{e000}');
        let high = char::from_u32(high).unwrap_or('\u{d7ff}');
        Ok(if low > high { NOTHING.to_owned() } else { escaped(low) + "-" + &escaped(high) })
    }

    fn class_character(&mut self) -> Result<u32, Problem> {
        match self.next().ok_or("a [ is never closed")? {
            '\\' => self.escaped_character(),
            other => Ok(other.into()),
        }
    }
}

fn escaped(literal: char) -> String {
    regex::escape(literal.encode_utf8(&mut [0; 4]))
}

/// RE2 knows categories and scripts, and none of Unicode's other properties.
fn unicode_class(name: &str) -> Option<String> {
    let plain = name.chars().all(|c| c.is_ascii_alphabetic() || "_- ".contains(c));
    let classes = ["gc", "sc"].map(|property| format!(r"\p{{{property}={name}}}"));
    classes.into_iter().find(|class| plain && Regex::new(class).is_ok())
}
