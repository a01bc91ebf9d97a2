//! The lossless lexer: only spaces and tabs occur between tokens.

use std::ops::Range;

use crate::Operator;
use crate::identifier::identifier_length;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TokenKind {
    Name,
    Number,
    Operator(Operator),
    Bang,
    Assign,
    Arrow,
    Question,
    Colon,
    DoubleColon,
    Comma,
    Dot,
    Ellipsis,
    OpenBrace,
    CloseBrace,
    OpenBracket,
    CloseBracket,
    OpenParen,
    CloseParen,
    OpenQuote,
    CloseQuote,
    /// `<<EOT`, including the line terminator.
    OpenHeredoc,
    /// The closing marker, including its indentation and excluding the line terminator.
    CloseHeredoc,
    /// `${` or `${~`
    OpenInterpolation,
    /// `%{` or `%{~`
    OpenDirective,
    /// `}` or `~}`
    CloseSequence,
    /// Literal template text. A token never spans multiple lines.
    Text,
    /// A zero-length token at the end of a line that has an unterminated quoted string.
    MissingQuote,
    /// A comment, excluding the line terminator.
    Comment,
    Newline,
    Invalid,
    End,
}

impl TokenKind {
    /// Returns 1 for an opening delimiter, -1 for a closing delimiter, and 0 for other tokens.
    pub(crate) fn nesting_delta(self) -> isize {
        use TokenKind::*;
        match self {
            OpenBrace | OpenBracket | OpenParen | OpenInterpolation | OpenDirective => 1,
            CloseBrace | CloseBracket | CloseParen | CloseSequence => -1,
            _ => 0,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token {
    pub(crate) kind: TokenKind,
    pub(crate) start: usize,
    pub(crate) end: usize,
}

impl Token {
    pub(crate) fn range(self) -> Range<usize> {
        self.start..self.end
    }
}

/// The lexical context, which determines how the next token is scanned.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum LexerMode<'a> {
    Code,
    Sequence,
    Quoted,
    Heredoc {
        marker: &'a str,
    },
    /// A template that is a whole file or a whole JSON string.
    Template,
}

/// Tokenizes `text`, starting in `initial_mode`.
pub(crate) fn tokenize<'a>(text: &'a str, initial_mode: LexerMode<'a>) -> Vec<Token> {
    let mut lexer = Lexer { modes: Vec::new() };
    let mut tokens = Vec::with_capacity(text.len() / 8);
    let mut rest = text;
    let mut starts_line = false;
    loop {
        let mode = lexer.modes.last().copied().unwrap_or(initial_mode);
        if matches!(mode, LexerMode::Code | LexerMode::Sequence) {
            rest = rest.trim_start_matches([' ', '\t']);
        }
        if rest.is_empty() {
            return tokens;
        }
        let (kind, length) = match mode {
            LexerMode::Code | LexerMode::Sequence => lexer.lex_code(rest, mode),
            _ => lexer.lex_template(rest, mode, starts_line),
        };
        let start = text.len() - rest.len();
        tokens.push(Token { kind, start, end: start + length });
        let token_text;
        (token_text, rest) = rest.split_at(length);
        starts_line = token_text.ends_with('\n');
    }
}

struct Lexer<'a> {
    modes: Vec<LexerMode<'a>>,
}

impl<'a> Lexer<'a> {
    fn push_mode(
        &mut self,
        mode: LexerMode<'a>,
        kind: TokenKind,
        length: usize,
    ) -> (TokenKind, usize) {
        self.modes.push(mode);
        (kind, length)
    }

    fn pop_mode(&mut self, kind: TokenKind, length: usize) -> (TokenKind, usize) {
        self.modes.pop();
        (kind, length)
    }

    fn lex_code(&mut self, rest: &'a str, mode: LexerMode<'a>) -> (TokenKind, usize) {
        match rest.as_bytes() {
            [b'{', ..] => self.push_mode(LexerMode::Code, TokenKind::OpenBrace, 1),
            [b'}', ..] if mode == LexerMode::Sequence => self.pop_mode(TokenKind::CloseSequence, 1),
            [b'~', b'}', ..] if mode == LexerMode::Sequence => {
                self.pop_mode(TokenKind::CloseSequence, 2)
            }
            [b'}', ..] => self.pop_mode(TokenKind::CloseBrace, 1),
            [b'"', ..] => self.push_mode(LexerMode::Quoted, TokenKind::OpenQuote, 1),
            [b'<', b'<', ..] => match parse_heredoc_opening(rest) {
                Some((marker, length)) => {
                    self.push_mode(LexerMode::Heredoc { marker }, TokenKind::OpenHeredoc, length)
                }
                None => (TokenKind::Invalid, 2),
            },
            [b'#', ..] | [b'/', b'/', ..] => (TokenKind::Comment, first_line(rest).len()),
            [b'/', b'*', ..] => match rest.split_at(2).1.find("*/") {
                Some(content_length) => (TokenKind::Comment, content_length + 4),
                None => (TokenKind::Invalid, rest.len()),
            },
            [b'0'..=b'9', ..] => (TokenKind::Number, number_length(rest)),
            bytes => lex_punctuation(bytes).unwrap_or_else(|| match identifier_length(rest) {
                0 => (TokenKind::Invalid, rest.ceil_char_boundary(1)),
                length => (TokenKind::Name, length),
            }),
        }
    }

    fn lex_template(
        &mut self,
        rest: &'a str,
        mode: LexerMode<'a>,
        starts_line: bool,
    ) -> (TokenKind, usize) {
        if let LexerMode::Heredoc { marker } = mode
            && starts_line
            && first_line(rest).trim() == marker
        {
            return self.pop_mode(TokenKind::CloseHeredoc, first_line(rest).len());
        }
        let is_quoted = mode == LexerMode::Quoted;
        match rest.as_bytes() {
            [b'"', ..] if is_quoted => self.pop_mode(TokenKind::CloseQuote, 1),
            [b'\n' | b'\r', ..] if is_quoted => self.pop_mode(TokenKind::MissingQuote, 0),
            [sigil @ (b'$' | b'%'), b'{', tail @ ..] => {
                let kind = if *sigil == b'$' {
                    TokenKind::OpenInterpolation
                } else {
                    TokenKind::OpenDirective
                };
                self.push_mode(LexerMode::Sequence, kind, 2 + usize::from(tail.starts_with(b"~")))
            }
            _ => (TokenKind::Text, literal_length(rest, is_quoted)),
        }
    }
}

fn lex_punctuation(bytes: &[u8]) -> Option<(TokenKind, usize)> {
    Some(match bytes {
        [b'\n', ..] => (TokenKind::Newline, 1),
        [b'\r', b'\n', ..] => (TokenKind::Newline, 2),
        [b'.', b'.', b'.', ..] => (TokenKind::Ellipsis, 3),
        [b':', b':', ..] => (TokenKind::DoubleColon, 2),
        [b'=', b'>', ..] => (TokenKind::Arrow, 2),
        [b'|', b'|', ..] => (TokenKind::Operator(Operator::Or), 2),
        [b'&', b'&', ..] => (TokenKind::Operator(Operator::And), 2),
        [b'=', b'=', ..] => (TokenKind::Operator(Operator::Equal), 2),
        [b'!', b'=', ..] => (TokenKind::Operator(Operator::NotEqual), 2),
        [b'<', b'=', ..] => (TokenKind::Operator(Operator::LessOrEqual), 2),
        [b'>', b'=', ..] => (TokenKind::Operator(Operator::GreaterOrEqual), 2),
        [b'<', ..] => (TokenKind::Operator(Operator::Less), 1),
        [b'>', ..] => (TokenKind::Operator(Operator::Greater), 1),
        [b'+', ..] => (TokenKind::Operator(Operator::Add), 1),
        [b'-', ..] => (TokenKind::Operator(Operator::Subtract), 1),
        [b'*', ..] => (TokenKind::Operator(Operator::Multiply), 1),
        [b'/', ..] => (TokenKind::Operator(Operator::Divide), 1),
        [b'%', ..] => (TokenKind::Operator(Operator::Modulo), 1),
        [b'!', ..] => (TokenKind::Bang, 1),
        [b'=', ..] => (TokenKind::Assign, 1),
        [b'?', ..] => (TokenKind::Question, 1),
        [b':', ..] => (TokenKind::Colon, 1),
        [b',', ..] => (TokenKind::Comma, 1),
        [b'.', ..] => (TokenKind::Dot, 1),
        [b'[', ..] => (TokenKind::OpenBracket, 1),
        [b']', ..] => (TokenKind::CloseBracket, 1),
        [b'(', ..] => (TokenKind::OpenParen, 1),
        [b')', ..] => (TokenKind::CloseParen, 1),
        _ => return None,
    })
}

fn first_line(text: &str) -> &str {
    text.lines().next().unwrap_or_default()
}

/// Parses the heredoc opening at the start of `text`. Returns its marker and byte length.
fn parse_heredoc_opening(text: &str) -> Option<(&str, usize)> {
    let rest = text.strip_prefix("<<-").or_else(|| text.strip_prefix("<<"))?;
    let (marker, rest) = rest.split_at(identifier_length(rest));
    let rest = rest.strip_prefix('\n').or_else(|| rest.strip_prefix("\r\n"))?;
    (!marker.is_empty()).then_some((marker, text.len() - rest.len()))
}

/// Returns the byte length of the template literal at the start of `text`, which ends at a template
/// sequence, a line terminator or the closing quote.
pub(crate) fn literal_length(text: &str, is_quoted: bool) -> usize {
    let mut rest = text.as_bytes();
    loop {
        rest = match rest {
            [b'$', b'$', b'{', tail @ ..] | [b'%', b'%', b'{', tail @ ..] => tail,
            [] | [b'$' | b'%', b'{', ..] => break,
            [b'"' | b'\n' | b'\r', ..] if is_quoted => break,
            [b'\\', b'"' | b'\\', tail @ ..] if is_quoted => tail,
            [b'\n', tail @ ..] => return text.len() - tail.len(),
            [_, tail @ ..] => tail,
        };
    }
    text.len() - rest.len()
}

/// Returns the byte length of the number at the start of `text`, or 0. Multiple dots are accepted,
/// because only the parser can distinguish the indexes in `a.0.1` from a decimal number.
pub(crate) fn number_length(text: &str) -> usize {
    let mut rest = text.as_bytes();
    let mut length = 0;
    loop {
        rest = match rest {
            [b'0'..=b'9', tail @ ..] => {
                length = text.len() - tail.len();
                tail
            }
            _ if length == 0 => return 0,
            [b'.', b'0'..=b'9' | b'e' | b'E', ..] | [b'e' | b'E', b'0'..=b'9', ..] => &rest[1..],
            [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => &rest[2..],
            _ => return length,
        };
    }
}
