//! Rules for the spacing between adjacent tokens.

use super::tokens::LayoutToken;
use crate::Operator;
use crate::lexer::TokenKind::{self, *};

/// Whether a space separates `left` and `right`. `preceding` is the token before `left`.
pub(super) fn needs_space(
    preceding: Option<TokenKind>,
    left: &LayoutToken,
    right: TokenKind,
) -> bool {
    match (left.kind, right) {
        (_, Newline | Dot | Comma | Ellipsis) | (Dot, _) => false,
        (Name, OpenParen | DoubleColon) | (DoubleColon, Name) => false,
        (Comma, _) => true,
        (Text | OpenQuote | OpenHeredoc, _) | (_, Text | CloseQuote | CloseHeredoc) => false,
        // The `in` keyword of a `for` clause is not an identifier, so a following `[` is no index.
        (Name, _) if left.text == "in" && preceding == Some(Name) => true,
        (Name | Number, OpenBracket) | (Bang, _) => false,
        (closing, OpenBracket) if closing.nesting_delta() < 0 => false,
        (TokenKind::Operator(Operator::Subtract), _) => !preceding.is_none_or(precedes_unary_minus),
        (OpenBrace, CloseBrace) => false,
        (OpenBrace, _) | (_, CloseBrace) => true,
        (OpenInterpolation | OpenDirective, OpenBrace) | (CloseBrace, CloseSequence) => true,
        (CloseSequence, OpenInterpolation | OpenDirective) => false,
        (left, right) => left.nesting_delta() <= 0 && right.nesting_delta() >= 0,
    }
}

/// Whether a `-` after a token of this `kind` is formatted as a unary operator.
fn precedes_unary_minus(kind: TokenKind) -> bool {
    matches!(
        kind,
        OpenParen
            | OpenBrace
            | OpenBracket
            | Assign
            | Colon
            | Comma
            | Question
            | Bang
            | TokenKind::Operator(_)
    )
}
