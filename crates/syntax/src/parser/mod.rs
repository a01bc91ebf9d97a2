//! The recursive-descent parser for native syntax. This module has the token cursor, and its
//! submodules have the grammar.

mod collection;
mod errors;
mod expression;
mod structure;
mod template;

use std::ops::Range;
use std::sync::Arc;

use crate::lexer::{LexerMode, Token, TokenKind, tokenize};
use crate::{Body, Diagnostic, Diagnostics, Expr, ExprKind, SourceFile, Span};

/// The maximum nesting depth of blocks, brackets, templates and conditionals. It bounds the stack
/// usage of every recursive AST traversal.
pub const MAX_NESTING: usize = 500;

type ParseResult<T> = Result<T, Diagnostic>;

pub(crate) fn parse_native(file: &Arc<SourceFile>) -> (Body, Diagnostics) {
    Parser::new(SourceSlice::whole_file(file), LexerMode::Code).parse_file()
}

/// Parses `file` as a single expression, such as the value of `-var`.
pub fn parse_expression(file: &Arc<SourceFile>) -> Result<Expr, Diagnostics> {
    Ok(SourceSlice::whole_file(file).parse_expression()?)
}

/// Parses `file` as a single template, such as the input of `templatefile`.
pub fn parse_template(file: &Arc<SourceFile>) -> Result<Expr, Diagnostics> {
    Ok(SourceSlice::whole_file(file).parse_template()?)
}

/// The input of a parser, and its location in the source file.
#[derive(Clone, Copy)]
pub(crate) struct SourceSlice<'a> {
    pub(crate) text: &'a str,
    pub(crate) file: &'a Arc<SourceFile>,
    pub(crate) start: usize,
    /// Pairs of (offset in `text`, offset in `file`), one after each decoded escape sequence.
    pub(crate) offset_map: &'a [(usize, usize)],
}

impl<'a> SourceSlice<'a> {
    pub(crate) fn whole_file(file: &'a Arc<SourceFile>) -> Self {
        let start = file.content_start();
        Self { text: file.text().split_at(start).1, file, start, offset_map: &[] }
    }

    pub(crate) fn parse_expression(self) -> ParseResult<Expr> {
        let mut parser = Parser::new(self, LexerMode::Code);
        parser.skips_newlines = true;
        let expr = parser.parse_expression()?;
        parser.expect(TokenKind::End, "the end of the expression")?;
        Ok(expr)
    }

    pub(crate) fn parse_template(self) -> ParseResult<Expr> {
        Parser::new(self, LexerMode::Template).parse_template(Token {
            kind: TokenKind::End,
            start: 0,
            end: 0,
        })
    }

    fn span(&self, range: Range<usize>) -> Span {
        let to_file_offset = |offset: usize| {
            let entry_count =
                self.offset_map.partition_point(|&(text_offset, _)| text_offset <= offset);
            let entry = self.offset_map.split_at(entry_count).0.last();
            let (text_offset, file_offset) = entry.copied().unwrap_or((0, self.start));
            file_offset + (offset - text_offset)
        };
        Span::new(self.file, to_file_offset(range.start)..to_file_offset(range.end))
    }
}

pub(crate) fn nesting_depth_error(span: &Span) -> Diagnostic {
    let detail = format!(
        "Blocks, brackets, templates and conditionals exceed the maximum nesting depth of \
         {MAX_NESTING}. Move the inner expressions into local values."
    );
    Diagnostic::error("Nesting is too deep", detail).at(span)
}

struct Parser<'a> {
    source: SourceSlice<'a>,
    tokens: Vec<Token>,
    position: usize,
    /// The end offset of the last consumed token.
    previous_end: usize,
    skips_newlines: bool,
    depth: usize,
    errors: Diagnostics,
}

impl<'a> Parser<'a> {
    fn new(source: SourceSlice<'a>, mode: LexerMode<'a>) -> Self {
        let mut tokens = tokenize(source.text, mode);
        tokens.retain(|token| token.kind != TokenKind::Comment);
        let errors = Diagnostics::default();
        Self {
            source,
            tokens,
            position: 0,
            previous_end: 0,
            skips_newlines: false,
            depth: 0,
            errors,
        }
    }

    fn token_at(&self, index: usize) -> Token {
        let end = self.source.text.len();
        self.tokens.get(index).copied().unwrap_or(Token { kind: TokenKind::End, start: end, end })
    }

    fn skip_newlines(&mut self) {
        while self.token_at(self.position).kind == TokenKind::Newline {
            self.position += 1;
        }
    }

    fn peek(&mut self) -> Token {
        if self.skips_newlines {
            self.skip_newlines();
        }
        self.token_at(self.position)
    }

    fn advance(&mut self) -> Token {
        let token = self.peek();
        self.position += 1;
        self.previous_end = token.end;
        token
    }

    fn eat(&mut self, kind: TokenKind) -> bool {
        let is_match = self.peek().kind == kind;
        if is_match {
            self.advance();
        }
        is_match
    }

    fn eat_keyword(&mut self, keyword: &str) -> bool {
        let token = self.peek();
        self.text(token) == keyword && self.eat(TokenKind::Name)
    }

    fn expect(&mut self, kind: TokenKind, expected: &str) -> ParseResult<Token> {
        if self.peek().kind == kind {
            Ok(self.advance())
        } else {
            Err(self.unexpected_token_error(expected))
        }
    }

    fn expect_identifier(&mut self, expected: &str) -> ParseResult<Arc<str>> {
        self.expect(TokenKind::Name, expected).map(|token| self.text(token).into())
    }

    fn text(&self, token: Token) -> &'a str {
        self.source.text.get(token.range()).unwrap_or_default()
    }

    fn span(&self, token: Token) -> Span {
        self.source.span(token.range())
    }

    /// Returns the span from the start of `first` to the end of the last consumed token.
    fn span_from(&self, first: Token) -> Span {
        self.source.span(first.start..self.previous_end)
    }

    fn finish_expr(&self, first: Token, kind: ExprKind) -> Expr {
        Expr::new(kind, self.span_from(first))
    }

    fn error_at(&self, token: Token, summary: &str, detail: impl Into<String>) -> Diagnostic {
        Diagnostic::error(summary, detail).at(&self.span(token))
    }

    /// Runs `parse` with the depth incremented. Every recursive grammar rule must call this.
    fn parse_nested<T>(
        &mut self,
        parse: impl FnOnce(&mut Self) -> ParseResult<T>,
    ) -> ParseResult<T> {
        if self.depth >= MAX_NESTING {
            let token = self.peek();
            return Err(nesting_depth_error(&self.span(token)));
        }
        self.depth += 1;
        let result = parse(self);
        self.depth -= 1;
        result
    }

    /// Runs `parse` after the delimiter `open`, then consumes the matching closing delimiter.
    /// Newlines are skipped in between, unless `parse` clears `skips_newlines`.
    fn parse_delimited<T>(
        &mut self,
        open: Token,
        parse: impl FnOnce(&mut Self) -> ParseResult<T>,
    ) -> ParseResult<T> {
        let (close, expected) = match open.kind {
            TokenKind::OpenParen => (TokenKind::CloseParen, "a closing )"),
            TokenKind::OpenBracket => (TokenKind::CloseBracket, "a closing ]"),
            TokenKind::OpenBrace => (TokenKind::CloseBrace, "a closing }"),
            _ => (TokenKind::CloseSequence, "the } that ends the sequence"),
        };
        let outer_skips_newlines = std::mem::replace(&mut self.skips_newlines, true);
        let result = self.parse_nested(parse).and_then(|contents| match self.peek().kind {
            TokenKind::End => Err(self.unclosed_delimiter_error(open)),
            _ => self.expect(close, expected).map(|_| contents),
        });
        self.skips_newlines = outer_skips_newlines;
        result
    }
}
