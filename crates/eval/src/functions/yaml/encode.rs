//! Writes YAML byte for byte as OpenTofu does, since the text often reaches a resource.

use firma_value::{Kind, Value};

/// A quoted string is folded at the first space past this column.
const WIDTH: usize = 80;
/// A longer key, in bytes, is written after a question mark.
const LONGEST_SIMPLE_KEY: usize = 128;
const STEP: usize = 2;

pub(super) fn document(value: &Value) -> String {
    let mut writer = Writer::default();
    writer.node(value, 0, STEP);
    writer.line(0);
    if matches!(value.kind(), Kind::Null | Kind::Bool(_) | Kind::Number(_)) {
        writer.push("...\n");
    }
    writer.out
}

fn is_break(c: char) -> bool {
    matches!(c, '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

/// Tabs and everything beyond the basic plane, such as emoji, are escaped too.
fn is_printable(c: char) -> bool {
    matches!(c, '\n' | ' '..='~' | '\u{a0}'..='\u{fffd}') && c != '\u{feff}'
}

fn suits_block(text: &str) -> bool {
    let ends_in_space = |line: &str| line.ends_with(' ');
    text.contains('\n')
        && text.chars().all(is_printable)
        && !text.split(is_break).any(ends_in_space)
}

#[derive(Default)]
struct Writer {
    out: String,
    /// In code points.
    column: usize,
}

impl Writer {
    fn put(&mut self, c: char) {
        self.out.push(c);
        self.column = if is_break(c) { 0 } else { self.column + 1 };
    }

    fn push(&mut self, text: &str) {
        text.chars().for_each(|c| self.put(c));
    }

    /// Goes to a column on an empty line.
    fn line(&mut self, indent: usize) {
        if self.column > 0 {
            self.put('\n');
        }
        (0..indent).for_each(|_| self.put(' '));
    }

    /// Writes from where the cursor is. Further entries of a collection start in column `indent`,
    /// and further lines of a string in column `hanging`.
    fn node(&mut self, value: &Value, indent: usize, hanging: usize) {
        match value.kind() {
            Kind::Null | Kind::Unknown(_) => self.push("null"),
            Kind::Bool(truth) => self.push(&truth.to_string()),
            Kind::Number(number) => self.push(&number.to_string()),
            Kind::String(text) => self.string(text, hanging),
            Kind::List([]) | Kind::Set([]) | Kind::Tuple([]) => self.push("[]"),
            Kind::Map([]) | Kind::Object([]) => self.push("{}"),
            Kind::List(elements) | Kind::Set(elements) | Kind::Tuple(elements) => {
                self.each(elements, indent, |this, element| this.nested("- ", element, indent));
            }
            Kind::Map(entries) | Kind::Object(entries) => {
                self.each(entries, indent, |this, (key, value)| this.entry(key, value, indent));
            }
        }
    }

    fn each<T>(&mut self, items: &[T], indent: usize, write: impl Fn(&mut Self, &T)) {
        for (index, item) in items.iter().enumerate() {
            if index > 0 {
                self.line(indent);
            }
            write(self, item);
        }
    }

    fn nested(&mut self, indicator: &str, value: &Value, indent: usize) {
        self.push(indicator);
        self.node(value, indent + STEP, indent + STEP);
    }

    fn entry(&mut self, key: &str, value: &Value, indent: usize) {
        if key.len() > LONGEST_SIMPLE_KEY || key.contains(is_break) {
            self.push("? ");
            self.string(key, indent + STEP);
            self.line(indent);
            return self.nested(": ", value, indent);
        }
        self.quoted(key, None);
        self.put(':');
        let below = match (value.elements(), value.entries()) {
            (Some([_, ..]), _) => indent,
            (_, Some([_, ..])) => indent + STEP,
            _ => return self.nested(" ", value, indent),
        };
        self.line(below);
        self.node(value, below, below);
    }

    fn string(&mut self, text: &str, hanging: usize) {
        if suits_block(text) { self.block(text, hanging) } else { self.quoted(text, Some(hanging)) }
    }

    fn block(&mut self, text: &str, hanging: usize) {
        self.put('|');
        if text.starts_with(|c| c == ' ' || is_break(c)) {
            self.push(&STEP.to_string());
        }
        self.push(match text.strip_suffix(is_break) {
            None => "-\n",
            Some(rest) if rest.is_empty() || rest.ends_with(is_break) => "+\n",
            Some(_) => "\n",
        });
        for c in text.chars() {
            if self.column == 0 && !is_break(c) {
                self.line(hanging);
            }
            self.put(c);
        }
    }

    /// Writes in double quotes, folded if there is a column for further lines.
    fn quoted(&mut self, text: &str, hanging: Option<usize>) {
        // A quirk of OpenTofu: after a leading byte order mark it escapes every character.
        let escape_all = text.starts_with('\u{feff}');
        self.put('"');
        for (at, c) in text.char_indices() {
            let (before, after) = (&text[..at], &text[at + c.len_utf8()..]);
            if escape_all || !is_printable(c) || is_break(c) || c == '"' || c == '\\' {
                self.escape(c);
            } else if let Some(hanging) = hanging
                && c == ' '
                && self.column > WIDTH
                && !(before.is_empty() || before.ends_with(' ') || after.is_empty())
            {
                self.line(hanging);
                if after.starts_with(' ') {
                    self.put('\\');
                }
            } else {
                self.put(c);
            }
        }
        self.put('"');
    }

    fn escape(&mut self, c: char) {
        self.put('\\');
        let letter = match u32::from(c) {
            0 => '0',
            7 => 'a',
            8 => 'b',
            9 => 't',
            10 => 'n',
            11 => 'v',
            12 => 'f',
            13 => 'r',
            0x1b => 'e',
            0x22 | 0x5c => c,
            0x85 => 'N',
            0xa0 => '_',
            0x2028 => 'L',
            0x2029 => 'P',
            code @ ..=0xff => return self.push(&format!("x{code:02X}")),
            code @ ..=0xffff => return self.push(&format!("u{code:04X}")),
            code => return self.push(&format!("U{code:08X}")),
        };
        self.put(letter);
    }
}
