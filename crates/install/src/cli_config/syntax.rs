//! The older HCL in which the CLI configuration is written. It has no expressions, its keys may be
//! quoted, the `=` before a brace is optional, and JSON is part of it.
//!
//! No error here shows the source line, since it may hold a token.

use std::ops::Range;

use firma_syntax::{Diagnostic, SourceFile};

const MAX_DEPTH: usize = 32;

/// `name = value`. The block `a "b" { .. }` is the item `a` with an object that holds the item `b`.
pub(super) struct Item {
    pub name: String,
    pub value: Node,
    /// The byte at which it starts.
    pub at: usize,
}

pub(super) enum Node {
    /// A string, a number or a bool.
    Text(String),
    List(Vec<Node>),
    Object(Vec<Item>),
}

impl Node {
    pub(super) fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    /// The items of an object, or of a list of objects, which is how JSON repeats a block.
    pub(super) fn items(&self) -> Vec<&Item> {
        match self {
            Self::Text(_) => Vec::new(),
            Self::List(nodes) => nodes.iter().flat_map(Self::items).collect(),
            Self::Object(items) => items.iter().collect(),
        }
    }
}

pub(super) fn mistake(file: &SourceFile, at: usize, what: &str) -> Diagnostic {
    Diagnostic::error(
        "Invalid CLI configuration",
        format!("{}:{}: {what}", file.name(), file.position(at).line),
    )
}

pub(super) fn parse(file: &SourceFile) -> Result<Vec<Item>, Diagnostic> {
    let text = file.text();
    let mut parser = Parser { file, rest: text.trim_prefix('\u{feff}') };
    let braced = parser.eat("{");
    parser.items(braced, 0)
}

struct Parser<'a> {
    file: &'a SourceFile,
    rest: &'a str,
}

impl Parser<'_> {
    fn offset(&self) -> usize {
        self.file.text().len() - self.rest.len()
    }

    fn expected(&self, what: &str) -> Diagnostic {
        mistake(self.file, self.offset(), &format!("Expected {what}."))
    }

    /// Commas count as space.
    fn skip_space(&mut self) {
        loop {
            self.rest = self.rest.trim_start_matches(|c: char| c.is_whitespace() || c == ',');
            let end = match self.rest.as_bytes() {
                [b'#', ..] | [b'/', b'/', ..] => "\n",
                [b'/', b'*', ..] => "*/",
                _ => return,
            };
            self.rest = self.rest.split_once(end).map_or("", |(_, after)| after);
        }
    }

    fn eat(&mut self, symbol: &str) -> bool {
        self.skip_space();
        self.rest.strip_prefix(symbol).map(|after| self.rest = after).is_some()
    }

    fn items(&mut self, braced: bool, depth: usize) -> Result<Vec<Item>, Diagnostic> {
        let mut items = Vec::new();
        loop {
            self.skip_space();
            match (braced, self.rest.is_empty()) {
                (true, true) => return Err(self.expected("a closing brace")),
                (true, false) if self.eat("}") => return Ok(items),
                (false, true) => return Ok(items),
                _ => items.push(self.item(depth, false)?),
            }
        }
    }

    fn item(&mut self, depth: usize, is_label: bool) -> Result<Item, Diagnostic> {
        let at = self.offset();
        let name = self.scalar("a name")?;
        let assigned = !is_label && (self.eat("=") || self.eat(":"));
        self.skip_space();
        let value = if assigned || self.rest.starts_with('{') || depth > MAX_DEPTH {
            self.value(depth + 1)?
        } else if self.rest.starts_with(|c: char| c == '"' || c.is_alphabetic()) {
            Node::Object(vec![self.item(depth + 1, true)?])
        } else {
            return Err(self.expected(if is_label {
                "an opening brace"
            } else {
                "= or an opening brace"
            }));
        };
        Ok(Item { name, value, at })
    }

    fn value(&mut self, depth: usize) -> Result<Node, Diagnostic> {
        if depth > MAX_DEPTH {
            return Err(self.expected("less nesting"));
        }
        if self.eat("{") {
            return self.items(true, depth).map(Node::Object);
        }
        if !self.eat("[") {
            return self.scalar("a value").map(Node::Text);
        }
        let mut nodes = Vec::new();
        while !self.eat("]") {
            nodes.push(self.value(depth + 1)?);
        }
        Ok(Node::List(nodes))
    }

    fn scalar(&mut self, what: &str) -> Result<String, Diagnostic> {
        let rest = self.rest;
        let take = |range: Range<usize>| rest.get(range).unwrap_or_default();
        let (text, length) = if rest.starts_with('"') {
            let mut strings = serde_json::Deserializer::from_str(rest).into_iter::<String>();
            let text = strings.next().and_then(Result::ok);
            (
                text.ok_or_else(|| self.expected("a string that is closed and has valid escapes"))?,
                strings.byte_offset(),
            )
        } else {
            match rest
                .find(|c: char| !c.is_alphanumeric() && !"_-.".contains(c))
                .unwrap_or(rest.len())
            {
                0 => return Err(self.expected(what)),
                length => (take(0..length).to_owned(), length),
            }
        };
        self.rest = take(length..rest.len());
        Ok(text)
    }
}
