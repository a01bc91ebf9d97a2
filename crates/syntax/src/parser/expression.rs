//! Parses operators, access steps, function calls and literals.

use super::{ParseResult, Parser};
use crate::lexer::{Token, TokenKind};
use crate::{Access, AccessKind, Call, Expr, ExprKind, Operator};

const STAR: TokenKind = TokenKind::Operator(Operator::Multiply);

fn precedence(operator: Operator) -> u8 {
    use Operator::*;
    match operator {
        Or => 1,
        And => 2,
        Equal | NotEqual => 3,
        Less | LessOrEqual | Greater | GreaterOrEqual => 4,
        Add | Subtract => 5,
        Multiply | Divide | Modulo => 6,
    }
}

impl Parser<'_> {
    pub(super) fn parse_expression(&mut self) -> ParseResult<Expr> {
        let first = self.peek();
        let condition = self.parse_binary_operation(0)?;
        if !self.eat(TokenKind::Question) {
            return Ok(condition);
        }
        let then_branch = self.parse_nested(Self::parse_expression)?;
        self.expect(TokenKind::Colon, "a colon and the result for a false condition")?;
        let else_branch = self.parse_nested(Self::parse_expression)?;
        Ok(self.finish_expr(first, ExprKind::Conditional { condition, then_branch, else_branch }))
    }

    /// Parses a chain of binary operators whose precedence is greater than `min_precedence`.
    fn parse_binary_operation(&mut self, min_precedence: u8) -> ParseResult<Expr> {
        let start = self.peek();
        let first = self.parse_unary()?;
        let mut rest = Vec::new();
        while let TokenKind::Operator(operator) = self.peek().kind
            && precedence(operator) > min_precedence
        {
            self.advance();
            rest.push((
                operator,
                self.parse_nested(|parser| parser.parse_binary_operation(precedence(operator)))?,
            ));
        }
        Ok(if rest.is_empty() {
            first
        } else {
            self.finish_expr(start, ExprKind::Operation { first, rest })
        })
    }

    fn parse_unary(&mut self) -> ParseResult<Expr> {
        let first = self.peek();
        let unary = match first.kind {
            TokenKind::Bang => ExprKind::Not,
            TokenKind::Operator(Operator::Subtract) => ExprKind::Negate,
            _ => return self.parse_postfix(),
        };
        self.advance();
        let operand = self.parse_nested(Self::parse_unary)?;
        Ok(self.finish_expr(first, unary(operand)))
    }

    fn parse_postfix(&mut self) -> ParseResult<Expr> {
        let first = self.peek();
        let base = if self.eat(TokenKind::Name) {
            let is_call = matches!(self.peek().kind, TokenKind::OpenParen | TokenKind::DoubleColon);
            let kind = match self.text(first) {
                _ if is_call => ExprKind::Call(self.parse_call(first)?),
                "null" => ExprKind::Null,
                "true" => ExprKind::Bool(true),
                "false" => ExprKind::Bool(false),
                root => {
                    let steps = self.parse_access_steps()?;
                    return Ok(
                        self.finish_expr(first, ExprKind::Reference { root: root.into(), steps })
                    );
                }
            };
            self.finish_expr(first, kind)
        } else {
            self.parse_primary()?
        };
        let steps = self.parse_access_steps()?;
        Ok(if steps.is_empty() {
            base
        } else {
            self.finish_expr(first, ExprKind::Access { base, steps })
        })
    }

    fn parse_primary(&mut self) -> ParseResult<Expr> {
        let first = self.peek();
        let parse_contents = match first.kind {
            TokenKind::Number => return self.parse_number(),
            TokenKind::OpenQuote | TokenKind::OpenHeredoc => {
                self.advance();
                return self.parse_template(first);
            }
            TokenKind::OpenParen => {
                |parser: &mut Self| parser.parse_expression().map(ExprKind::Parenthesized)
            }
            TokenKind::OpenBracket => Self::parse_tuple,
            TokenKind::OpenBrace => Self::parse_object,
            _ => return Err(self.unexpected_token_error("an expression")),
        };
        self.advance();
        let kind = self.parse_delimited(first, parse_contents)?;
        Ok(self.finish_expr(first, kind))
    }

    fn parse_number(&mut self) -> ParseResult<Expr> {
        let token = self.advance();
        let text = self.text(token);
        if text.parse::<f64>().is_err() {
            let detail = "A number has at most one decimal point and one exponent. Put quotes \
                          around a version or an address.";
            return Err(self.error_at(token, "Invalid number", detail));
        }
        Ok(self.finish_expr(token, ExprKind::Number(text.into())))
    }

    fn parse_call(&mut self, first: Token) -> ParseResult<Call> {
        let mut name = self.text(first).to_owned();
        while self.eat(TokenKind::DoubleColon) {
            name.extend(["::", &self.expect_identifier("the name of a function")?]);
        }
        let name_span = self.span_from(first);
        let open = self.expect(TokenKind::OpenParen, "( and the arguments of the function")?;
        let (arguments, expands_last_argument) = self.parse_delimited(open, |parser| {
            let arguments = parser.parse_expression_list(TokenKind::CloseParen)?;
            Ok((arguments, parser.eat(TokenKind::Ellipsis)))
        })?;
        Ok(Call { name: name.into(), name_span, arguments, expands_last_argument })
    }

    fn parse_access_steps(&mut self) -> ParseResult<Vec<Access>> {
        let mut steps = Vec::new();
        loop {
            let first = self.peek();
            let kind = if self.eat(TokenKind::Dot) {
                if self.eat(STAR) {
                    self.parse_attribute_splat()?
                } else {
                    self.parse_dot_access()?
                }
            } else if self.eat(TokenKind::OpenBracket) {
                let key = self.parse_delimited(first, |parser| {
                    if parser.eat(STAR) { Ok(None) } else { parser.parse_expression().map(Some) }
                })?;
                match key {
                    Some(key) => AccessKind::Index(key),
                    None => AccessKind::Splat(self.parse_nested(Self::parse_access_steps)?),
                }
            } else {
                return Ok(steps);
            };
            steps.push(Access { kind, span: self.span_from(first) });
        }
    }

    /// Parses the steps after `.*`. Only dot accesses apply to each element: a following `[key]`
    /// applies to the result of the splat.
    fn parse_attribute_splat(&mut self) -> ParseResult<AccessKind> {
        let mut element_steps = Vec::new();
        loop {
            let dot = self.peek();
            if !self.eat(TokenKind::Dot) {
                return Ok(AccessKind::Splat(element_steps));
            }
            let kind = self.parse_dot_access()?;
            element_steps.push(Access { kind, span: self.span_from(dot) });
        }
    }

    fn parse_dot_access(&mut self) -> ParseResult<AccessKind> {
        let token = self.peek();
        if token.kind != TokenKind::Number {
            return self.expect_identifier("the name of an attribute").map(AccessKind::Attr);
        }
        if self.text(token).contains('.') {
            let detail = "Consecutive indexes after dots are parsed as a decimal number. \
                          Write them in brackets: [0][1].";
            return Err(self.error_at(token, "Invalid index", detail));
        }
        self.parse_number().map(AccessKind::Index)
    }
}
