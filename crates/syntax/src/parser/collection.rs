//! Parses tuples, objects and `for` expressions.

use super::{ParseResult, Parser};
use crate::lexer::TokenKind;
use crate::{Diagnostic, Expr, ExprKind, ForClause, ForExpr, ObjectItem};

impl Parser<'_> {
    pub(super) fn parse_tuple(&mut self) -> ParseResult<ExprKind> {
        if self.eat_keyword("for") {
            return self.parse_for_expression(false);
        }
        self.parse_expression_list(TokenKind::CloseBracket).map(ExprKind::Tuple)
    }

    /// Parses comma-separated expressions up to `close`, with an optional trailing comma.
    pub(super) fn parse_expression_list(&mut self, close: TokenKind) -> ParseResult<Vec<Expr>> {
        let mut items = Vec::new();
        while ![close, TokenKind::End].contains(&self.peek().kind) {
            items.push(self.parse_expression()?);
            if [close, TokenKind::End, TokenKind::Ellipsis].contains(&self.peek().kind) {
                break;
            }
            self.expect(TokenKind::Comma, "a comma or the closing bracket")?;
        }
        Ok(items)
    }

    pub(super) fn parse_object(&mut self) -> ParseResult<ExprKind> {
        if self.eat_keyword("for") {
            return self.parse_for_expression(true);
        }
        self.skips_newlines = false;
        let mut items = Vec::new();
        loop {
            self.skip_newlines();
            if matches!(self.peek().kind, TokenKind::CloseBrace | TokenKind::End) {
                return Ok(ExprKind::Object(items));
            }
            items.push(self.parse_object_item()?);
            if !matches!(
                self.peek().kind,
                TokenKind::Newline | TokenKind::CloseBrace | TokenKind::End
            ) {
                self.expect(TokenKind::Comma, "a comma, a new line or a closing }")?;
            }
        }
    }

    fn parse_object_item(&mut self) -> ParseResult<ObjectItem> {
        let mut key = self.parse_expression()?;
        if let Some(name) = key.as_keyword() {
            key = Expr::new(ExprKind::BareKey(name.into()), key.span().clone());
        }
        if !self.eat(TokenKind::Colon) {
            self.expect(TokenKind::Assign, "= and a value after the key")?;
        }
        Ok(ObjectItem { key, value: self.parse_expression()? })
    }

    /// Parses `key, value in collection` after the `for` keyword.
    pub(super) fn parse_for_clause(&mut self) -> ParseResult<ForClause> {
        let mut key_name = None;
        let mut value_name = self.expect_identifier("a name for each element")?;
        if self.eat(TokenKind::Comma) {
            key_name = Some(value_name);
            value_name = self.expect_identifier("a name for each value")?;
        }
        if !self.eat_keyword("in") {
            return Err(self.unexpected_token_error("\"in\" and a collection"));
        }
        Ok(ForClause { key_name, value_name, collection: self.parse_expression()? })
    }

    fn parse_for_expression(&mut self, builds_object: bool) -> ParseResult<ExprKind> {
        let head = self.parse_for_clause()?;
        self.expect(TokenKind::Colon, "a colon after the collection")?;
        let mut key = None;
        let mut value = self.parse_expression()?;
        if builds_object {
            self.expect(TokenKind::Arrow, "=> between the key and the value")?;
            key = Some(value);
            value = self.parse_expression()?;
        } else if matches!(self.peek().kind, TokenKind::Arrow | TokenKind::Ellipsis) {
            let detail =
                "Only a for expression in braces has keys and groups. Replace [ ] with { }.";
            return Err(Diagnostic::error("Invalid for expression", detail).at(value.span()));
        }
        let is_grouping = self.eat(TokenKind::Ellipsis);
        let condition = if self.eat_keyword("if") { Some(self.parse_expression()?) } else { None };
        Ok(ExprKind::For(Box::new(ForExpr { head, key, value, is_grouping, condition })))
    }
}
