//! The tokens that the formatter operates on.

use crate::lexer::{LexerMode, Token, TokenKind, tokenize};

/// A token and the number of spaces that precede it.
pub(super) struct LayoutToken<'a> {
    pub(super) kind: TokenKind,
    pub(super) text: &'a str,
    pub(super) leading_spaces: usize,
}

impl LayoutToken<'_> {
    /// Whether this token terminates a line. A heredoc is part of the line that opens it.
    pub(super) fn ends_line(&self) -> bool {
        matches!(self.kind, TokenKind::Newline | TokenKind::Comment) && self.text.ends_with('\n')
    }
}

/// Tokenizes `text`, and merges each line comment with the newline that terminates it.
pub(super) fn tokenize_for_format(text: &str) -> Vec<Token> {
    let mut tokens = tokenize(text, LexerMode::Code);
    tokens.dedup_by(|next, comment| {
        let ends_comment = comment.kind == TokenKind::Comment
            && next.kind == TokenKind::Newline
            && text.get(comment.range()).is_some_and(|comment_text| {
                !comment_text.starts_with("/*") && !comment_text.ends_with('\n')
            });
        if ends_comment {
            comment.end = next.end;
        }
        ends_comment
    });
    tokens
}
