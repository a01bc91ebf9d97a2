//! Parses bodies, arguments and blocks. After an error, parsing resumes at the next item.

use super::{ParseResult, Parser};
use crate::body::remove_duplicate_attributes;
use crate::lexer::{Token, TokenKind};
use crate::{Attribute, Block, Body, Content, Diagnostic, Diagnostics, ExprKind, Label, Span};

/// The maximum number of syntax errors reported for a file. With more, it is probably not HCL.
const MAX_ERRORS: usize = 20;

impl Parser<'_> {
    pub(super) fn parse_file(mut self) -> (Body, Diagnostics) {
        let items = self.parse_items(TokenKind::End);
        let span = Span::whole_file(self.source.file);
        (Body::from_native(items.attributes, items.blocks, span), self.errors)
    }

    fn parse_items(&mut self, close: TokenKind) -> Content {
        let mut items = Content::default();
        loop {
            self.skip_newlines();
            let (start, kind) = (self.position, self.peek().kind);
            if kind == close || kind == TokenKind::End {
                break;
            }
            if let Err(error) = self.parse_item(&mut items) {
                self.report_error(error);
                self.skip_item(start);
            }
        }
        items.attributes = remove_duplicate_attributes(items.attributes, &mut self.errors);
        items
    }

    fn report_error(&mut self, error: Diagnostic) {
        if self.errors.len() < MAX_ERRORS {
            self.errors.push(error);
        }
    }

    /// Skips the item that starts at token index `start`, by matching brackets.
    fn skip_item(&mut self, start: usize) {
        let mut depth = self.token_at(start).kind.nesting_delta().max(0);
        self.position = start + 1;
        loop {
            match self.token_at(self.position).kind {
                TokenKind::End => return,
                TokenKind::Newline | TokenKind::CloseBrace if depth == 0 => return,
                kind => depth = (depth + kind.nesting_delta()).max(0),
            }
            self.position += 1;
        }
    }

    fn parse_item(&mut self, items: &mut Content) -> ParseResult<()> {
        let first = self.peek();
        if first.kind == TokenKind::OpenQuote {
            let detail = "The name of an argument or a block takes no quotes. If this is a key of a \
                          map, put = before the { that opens the map.";
            return Err(self.error_at(first, "Invalid argument name", detail));
        }
        self.expect(TokenKind::Name, "an argument or a block")?;
        if self.eat(TokenKind::Assign) {
            items.attributes.push(self.parse_attribute(first)?);
            self.expect_line_end("the end of the line after the argument")
        } else {
            items.blocks.push(self.parse_block(first)?);
            self.expect_line_end("the end of the line after the block")
        }
    }

    fn expect_line_end(&mut self, expected: &str) -> ParseResult<()> {
        match self.peek().kind {
            TokenKind::Newline | TokenKind::End => Ok(()),
            _ => Err(self.unexpected_token_error(expected)),
        }
    }

    fn parse_attribute(&mut self, name: Token) -> ParseResult<Attribute> {
        let expr = self.parse_expression()?;
        let (name_span, span) = (self.span(name), self.span_from(name));
        Ok(Attribute { name: self.text(name).into(), name_span, expr, span })
    }

    fn parse_block(&mut self, kind: Token) -> ParseResult<Block> {
        let mut labels = Vec::new();
        while self.peek().kind != TokenKind::OpenBrace {
            labels.push(self.parse_label(labels.is_empty())?);
        }
        let span = self.span_from(kind);
        let open = self.advance();
        let items = self.parse_nested(|parser| match parser.peek().kind {
            TokenKind::Newline | TokenKind::End | TokenKind::CloseBrace => {
                Ok(parser.parse_items(TokenKind::CloseBrace))
            }
            _ => parser.parse_single_line_body(),
        })?;
        // Recovery from an earlier error may have consumed the brace, so avoid a cascading error.
        if !self.eat(TokenKind::CloseBrace) && self.errors.is_empty() {
            let detail = "The file ends before the } that closes this block.";
            self.report_error(self.error_at(open, "Unclosed block", detail));
        }
        let body = Body::from_native(items.attributes, items.blocks, self.span_from(open));
        Ok(Block { kind: self.text(kind).into(), labels, body, span })
    }

    fn parse_label(&mut self, is_first: bool) -> ParseResult<Label> {
        let token = self.peek();
        if self.eat(TokenKind::Name) {
            return Ok(Label { text: self.text(token).into(), span: self.span(token) });
        }
        let expected = if is_first {
            "= for an argument, or a label or { for a block"
        } else {
            "another label, or { on the same line"
        };
        self.expect(TokenKind::OpenQuote, expected)?;
        let label = self.parse_template(token)?;
        match label.kind() {
            ExprKind::String(text) => Ok(Label { text: text.clone(), span: label.span().clone() }),
            _ => {
                let detail = "A block label must be a literal string, without ${ } or %{ }.";
                Err(Diagnostic::error("Invalid block label", detail).at(label.span()))
            }
        }
    }

    fn parse_single_line_body(&mut self) -> ParseResult<Content> {
        let name = self.expect(TokenKind::Name, "an argument, or the end of the line")?;
        if self.eat(TokenKind::Assign) {
            let attribute = self.parse_attribute(name)?;
            if self.peek().kind == TokenKind::CloseBrace {
                return Ok(Content { attributes: vec![attribute], blocks: Vec::new() });
            }
        }
        let token = self.peek();
        let detail = "A single-line block must contain one argument, no nested block, and the \
                      closing }. Otherwise, start a new line after {, with one item per line.";
        Err(self.error_at(token, "Invalid single-line block", detail))
    }
}
