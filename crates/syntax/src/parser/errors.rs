//! Diagnostics for unexpected, invalid and unclosed tokens.

use super::Parser;
use crate::lexer::{Token, TokenKind};
use crate::{Diagnostic, quote};

impl Parser<'_> {
    /// Returns an error at the next token. `expected` completes the message "Expected ...".
    pub(super) fn unexpected_token_error(&mut self, expected: &str) -> Diagnostic {
        let token = self.peek();
        let text = self.text(token);
        // Strings and numbers are not quoted, because in a variables file they may be sensitive.
        let actual = match token.kind {
            TokenKind::Invalid => return self.invalid_token_error(token),
            TokenKind::End => "the end of the input".to_owned(),
            TokenKind::Newline => "the end of the line".to_owned(),
            TokenKind::OpenQuote | TokenKind::OpenHeredoc => "a string".to_owned(),
            TokenKind::Number => "a number".to_owned(),
            TokenKind::Name => "a name".to_owned(),
            _ => quote(text),
        };
        let hint = match token.kind {
            TokenKind::Newline if expected == "an expression" => {
                " To continue an expression on the next line, put parentheses around it."
            }
            _ => "",
        };
        let error_token = if token.kind == TokenKind::Newline {
            Token { end: token.start, ..token }
        } else {
            token
        };
        self.error_at(
            error_token,
            "Invalid syntax",
            format!("Expected {expected}, but found {actual}.{hint}"),
        )
    }

    pub(super) fn unclosed_delimiter_error(&self, open: Token) -> Diagnostic {
        let text = self.text(open).trim_end();
        let (summary, detail) = match open.kind {
            TokenKind::OpenQuote => (
                "Unclosed string",
                "A quoted string must end on the line where it starts. Add the closing quote, or \
                 write a line break as \\n, or use a heredoc."
                    .to_owned(),
            ),
            TokenKind::OpenHeredoc if self.source.file.is_sensitive() => (
                "Unclosed heredoc",
                "End the heredoc with a line that contains only the marker after its <<."
                    .to_owned(),
            ),
            TokenKind::OpenHeredoc => (
                "Unclosed heredoc",
                format!(
                    "End the heredoc with a line that contains only {}.",
                    text.trim_start_matches(['<', '-'])
                ),
            ),
            _ => ("Unclosed bracket", format!("The input ends before this {text} is closed.")),
        };
        self.error_at(open, summary, detail)
    }

    fn invalid_token_error(&self, token: Token) -> Diagnostic {
        let text = self.text(token);
        if text.starts_with("/*") {
            let opening = Token { end: token.start + 2, ..token };
            return self.error_at(opening, "Unclosed comment", "End this comment with */.");
        }
        let hint = match text {
            "<<" => {
                let detail = "A heredoc starts with << or <<- and a name such as EOT, with nothing \
                              after it on the line, not even a space.";
                return self.error_at(token, "Invalid heredoc", detail);
            }
            "'" | "`" | "\u{2018}" | "\u{2019}" | "\u{201c}" | "\u{201d}" => {
                "Strings take straight double quotes: \"like this\"."
            }
            ";" => "Put each argument on a line of its own, and commas between items.",
            "&" => "The operator for \"and\" is &&.",
            "|" => "The operator for \"or\" is ||.",
            "^" => "For exponentiation, call pow().",
            "$" => "${ } belongs inside a string. Elsewhere, write the expression by itself.",
            "\r" => "Lines must end in LF or CRLF.",
            "\0" => "The file may be in UTF-16. Save it as UTF-8.",
            _ if text.trim().is_empty() => "Replace it with an ASCII space.",
            _ => "Remove it, or put it between quotes.",
        };
        let detail = format!("{} is not valid outside a string. {hint}", quote(text));
        self.error_at(token, "Invalid character", detail)
    }
}
