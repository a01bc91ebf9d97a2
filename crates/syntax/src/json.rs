//! Parses JSON syntax into the same AST as native syntax. A general JSON library is insufficient,
//! because property order, duplicate keys and the span of every value must be preserved.

use std::sync::{Arc, OnceLock};

use crate::lexer::number_length;
use crate::parser::{MAX_NESTING, SourceSlice, nesting_depth_error};
use crate::{
    Body, Diagnostic, Diagnostics, Expr, ExprKind, JsonString, ObjectItem, SourceFile, Span,
};

impl JsonString {
    /// The unescaped text of the string.
    pub fn text(&self) -> &Arc<str> {
        &self.text
    }

    /// Parses the string as a template, and caches the result.
    pub fn template(&self) -> Result<&Expr, Diagnostic> {
        self.template
            .get_or_init(|| self.source_slice().parse_template())
            .as_ref()
            .map_err(Clone::clone)
    }

    pub(crate) fn source_slice(&self) -> SourceSlice<'_> {
        let (file, start) = (self.span.file(), self.span.range().start + 1);
        SourceSlice { text: &self.text, file, start, offset_map: &self.offset_map }
    }
}

/// Parses `file` as JSON, regardless of its extension.
pub fn parse_json(file: &Arc<SourceFile>) -> (Body, Diagnostics) {
    let mut parser = JsonParser { file, rest: SourceSlice::whole_file(file).text };
    match parser.parse_document().and_then(|root| Body::from_json(&root)) {
        Ok(body) => (body, Diagnostics::default()),
        Err(error) => (Body::empty(Span::whole_file(file)), error.into()),
    }
}

struct JsonParser<'a> {
    file: &'a Arc<SourceFile>,
    rest: &'a str,
}

impl JsonParser<'_> {
    fn offset(&self) -> usize {
        self.file.text().len() - self.rest.len()
    }

    fn span_from(&self, start: usize) -> Span {
        Span::new(self.file, start..self.offset())
    }

    fn next_char_span(&self) -> Span {
        Span::new(self.file, self.offset()..self.offset() + self.rest.ceil_char_boundary(1))
    }

    fn syntax_error(&self, expected: &str) -> Diagnostic {
        let hint = match self.rest.chars().next() {
            None => ", but the file ends",
            Some('/' | '#') => {
                ". JSON has no comments, but a body may have a property named \"//\""
            }
            Some(_) => " here",
        };
        Diagnostic::error("Invalid JSON", format!("Expected {expected}{hint}."))
            .at(&self.next_char_span())
    }

    fn skip_whitespace(&mut self) {
        self.rest = self.rest.trim_start_matches([' ', '\t', '\r', '\n']);
    }

    fn eat(&mut self, text: &str) -> bool {
        self.skip_whitespace();
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    fn parse_document(&mut self) -> Result<Expr, Diagnostic> {
        let root = self.parse_value(0)?;
        if matches!(root.kind(), ExprKind::Null) {
            let detail =
                "The root value is null, but must be an object. For an empty file, use {}.";
            return Err(Diagnostic::error("Incorrect JSON value type", detail).at(root.span()));
        }
        self.skip_whitespace();
        if self.rest.is_empty() { Ok(root) } else { Err(self.syntax_error("the end of the file")) }
    }

    fn parse_value(&mut self, depth: usize) -> Result<Expr, Diagnostic> {
        self.skip_whitespace();
        if depth > MAX_NESTING {
            return Err(nesting_depth_error(&self.next_char_span()));
        }
        let start = self.offset();
        let kind = if self.eat("\"") {
            self.parse_string(start)?
        } else if self.eat("{") {
            ExprKind::Object(self.parse_items("}", |parser| parser.parse_property(depth + 1))?)
        } else if self.eat("[") {
            ExprKind::Tuple(self.parse_items("]", |parser| parser.parse_value(depth + 1))?)
        } else if self.eat("true") {
            ExprKind::Bool(true)
        } else if self.eat("false") {
            ExprKind::Bool(false)
        } else if self.eat("null") {
            ExprKind::Null
        } else {
            self.parse_number()?
        };
        Ok(Expr::new(kind, self.span_from(start)))
    }

    fn parse_items<T>(
        &mut self,
        close: &str,
        mut parse_item: impl FnMut(&mut Self) -> Result<T, Diagnostic>,
    ) -> Result<Vec<T>, Diagnostic> {
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() && !self.eat(",") {
                return Err(self.syntax_error(&format!("a comma or {close}")));
            }
            self.skip_whitespace();
            if self.rest.starts_with(close) {
                return Err(self.syntax_error("another item after the comma, or no comma"));
            }
            items.push(parse_item(self)?);
        }
        Ok(items)
    }

    fn parse_property(&mut self, depth: usize) -> Result<ObjectItem, Diagnostic> {
        if !self.rest.starts_with('"') {
            return Err(self.syntax_error("the name of a property, in double quotes"));
        }
        let key = self.parse_value(depth)?;
        if !self.eat(":") {
            return Err(self.syntax_error("a colon"));
        }
        Ok(ObjectItem { key, value: self.parse_value(depth)? })
    }

    fn parse_number(&mut self) -> Result<ExprKind, Diagnostic> {
        let unsigned = self.rest.strip_prefix('-').unwrap_or(self.rest);
        let (digits, rest) = unsigned.split_at(number_length(unsigned));
        let has_leading_zero = matches!(digits.as_bytes(), [b'0', b'0'..=b'9', ..]);
        let has_empty_fraction = digits.contains(".e") || digits.contains(".E");
        if has_leading_zero || has_empty_fraction || digits.parse::<f64>().is_err() {
            return Err(self.syntax_error("a string, number, object, array, true, false or null"));
        }
        let number = self.rest.split_at(self.rest.len() - rest.len()).0;
        self.rest = rest;
        Ok(ExprKind::Number(number.into()))
    }

    fn parse_string(&mut self, start: usize) -> Result<ExprKind, Diagnostic> {
        let mut text = String::new();
        let mut offset_map = Vec::new();
        loop {
            let literal_end = self.rest.find(|c| c == '"' || c == '\\' || c < ' ');
            let (literal, rest) = self.rest.split_at(literal_end.unwrap_or(self.rest.len()));
            text.push_str(literal);
            self.rest = rest;
            if let Some(rest) = rest.strip_prefix('"') {
                self.rest = rest;
                let (text, span, template) = (text.into(), self.span_from(start), OnceLock::new());
                return Ok(ExprKind::JsonString(Box::new(JsonString {
                    text,
                    span,
                    offset_map,
                    template,
                })));
            }
            if !rest.starts_with('\\') {
                return Err(
                    self.syntax_error(r"a closing quote (write a line break as \n, a tab as \t)")
                );
            }
            let (c, rest) = parse_escape(rest).ok_or_else(|| {
                self.syntax_error(r#"one of the escapes \" \\ \/ \b \f \n \r \t and \uNNNN"#)
            })?;
            text.push(c);
            self.rest = rest;
            offset_map.push((text.len(), self.offset()));
        }
    }
}

/// Parses the escape at the start of `text`. Returns the character and the remaining input.
fn parse_escape(text: &str) -> Option<(char, &str)> {
    let (prefix, rest) = text.split_at_checked(2)?;
    let c = match prefix {
        "\\\"" => '"',
        "\\\\" => '\\',
        "\\/" => '/',
        "\\b" => '\u{8}',
        "\\f" => '\u{c}',
        "\\n" => '\n',
        "\\r" => '\r',
        "\\t" => '\t',
        _ => {
            let (unit, rest) = parse_utf16_escape(text)?;
            let surrogate_pair = parse_utf16_escape(rest).and_then(|(low, rest)| {
                let c = char::decode_utf16([unit, low]).next()?.ok()?;
                (c.len_utf16() == 2).then_some((c, rest))
            });
            let single_char = char::from_u32(unit.into()).unwrap_or(char::REPLACEMENT_CHARACTER);
            return Some(surrogate_pair.unwrap_or((single_char, rest)));
        }
    };
    Some((c, rest))
}

fn parse_utf16_escape(text: &str) -> Option<(u16, &str)> {
    let (digits, rest) = text.strip_prefix("\\u")?.split_at_checked(4)?;
    let unit = u16::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))?;
    Some((unit, rest))
}
