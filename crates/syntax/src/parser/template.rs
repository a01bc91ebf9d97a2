//! Parses quoted strings, heredocs and template files.
//!
//! A template is first parsed into a flat list of segments, because strip markers and heredoc
//! indentation apply to lines of text regardless of the enclosing directives.

use std::vec::IntoIter;

use super::{ParseResult, Parser};
use crate::escape::unescape;
use crate::lexer::{Token, TokenKind};
use crate::{Diagnostic, Expr, ExprKind, ForClause, Span, TemplatePart, did_you_mean};

enum TemplateSegment {
    /// Literal text of at most one line.
    Text(String),
    Value(Expr),
    If(Expr, Span),
    For(ForClause, Span),
    /// `else`, `endif` or `endfor`.
    Terminator(&'static str, Span),
}

/// The directive that terminated a list of parts, or `None` at the end of the template.
type Terminator = Option<(&'static str, Span)>;

impl Parser<'_> {
    /// Parses the template after its opening token `open`.
    pub(super) fn parse_template(&mut self, open: Token) -> ParseResult<Expr> {
        let mut segments = self.parse_segments(open)?;
        if self.text(open).starts_with("<<-") {
            remove_indentation(&mut segments);
        }
        if let [TemplateSegment::Value(expr)] = segments.as_slice() {
            return Ok(self.finish_expr(open, ExprKind::Interpolation(expr.clone())));
        }
        let (parts, terminator) = self.build_parts(&mut segments.into_iter())?;
        if let Some((keyword, span)) = terminator {
            return Err(unexpected_directive_error(keyword, &span));
        }
        let kind = match parts.as_slice() {
            [] => ExprKind::String("".into()),
            [TemplatePart::Text(text)] => ExprKind::String(text.as_str().into()),
            _ => ExprKind::Template(parts),
        };
        Ok(self.finish_expr(open, kind))
    }

    fn parse_segments(&mut self, open: Token) -> ParseResult<Vec<TemplateSegment>> {
        let mut segments = Vec::new();
        let mut strips_next = false;
        loop {
            let token = self.advance();
            match token.kind {
                TokenKind::Text => {
                    let text = self.parse_literal(token, open.kind == TokenKind::OpenQuote)?;
                    segments.push(TemplateSegment::Text(if strips_next {
                        text.trim_start().into()
                    } else {
                        text
                    }));
                }
                TokenKind::OpenInterpolation | TokenKind::OpenDirective => {
                    if self.text(token).ends_with('~')
                        && let Some(TemplateSegment::Text(text)) = segments.last_mut()
                    {
                        text.truncate(text.trim_end().len());
                    }
                    segments
                        .push(self.parse_delimited(token, |parser| parser.parse_sequence(token))?);
                }
                TokenKind::CloseQuote | TokenKind::CloseHeredoc => return Ok(segments),
                TokenKind::End if open.kind == TokenKind::End => return Ok(segments),
                _ => return Err(self.unclosed_delimiter_error(open)),
            }
            let last = self.token_at(self.position - 1);
            strips_next = last.kind == TokenKind::CloseSequence && self.text(last).starts_with('~');
        }
    }

    fn parse_literal(&self, token: Token, is_quoted: bool) -> ParseResult<String> {
        let mut text = String::new();
        unescape(self.text(token), is_quoted, &mut text).map_err(|error| {
            let span =
                self.source.span(token.start + error.range.start..token.start + error.range.end);
            Diagnostic::error("Invalid escape sequence", error.detail).at(&span)
        })?;
        Ok(text)
    }

    fn parse_sequence(&mut self, open: Token) -> ParseResult<TemplateSegment> {
        const TERMINATORS: [&str; 3] = ["else", "endif", "endfor"];
        if open.kind == TokenKind::OpenInterpolation {
            return self.parse_expression().map(TemplateSegment::Value);
        }
        let token = self.expect(
            TokenKind::Name,
            "a directive such as if or for (to keep %{ as text, write %%{)",
        )?;
        let span = self.span_from(open);
        match self.text(token) {
            "if" => Ok(TemplateSegment::If(self.parse_expression()?, span)),
            "for" => Ok(TemplateSegment::For(self.parse_for_clause()?, span)),
            name => match TERMINATORS.into_iter().find(|&keyword| keyword == name) {
                Some(keyword) => Ok(TemplateSegment::Terminator(keyword, span)),
                None => {
                    let detail = format!(
                        "The directives are if, else, endif, for and endfor.{} To keep %{{ as text, \
                         write %%{{.",
                        did_you_mean(name, TERMINATORS.into_iter().chain(["if", "for"]))
                    );
                    Err(self.error_at(token, "Unknown template directive", detail))
                }
            },
        }
    }

    fn build_parts(
        &mut self,
        segments: &mut IntoIter<TemplateSegment>,
    ) -> ParseResult<(Vec<TemplatePart>, Terminator)> {
        let mut parts = Vec::new();
        while let Some(segment) = segments.next() {
            let part = match segment {
                TemplateSegment::Text(text) => {
                    if let Some(TemplatePart::Text(previous_text)) = parts.last_mut() {
                        previous_text.push_str(&text);
                        continue;
                    }
                    TemplatePart::Text(text)
                }
                TemplateSegment::Value(expr) => TemplatePart::Value(expr),
                TemplateSegment::If(condition, span) => {
                    let (then_branch, mut terminator) =
                        self.parse_nested(|parser| parser.build_parts(segments))?;
                    let mut else_branch = Vec::new();
                    if matches!(terminator, Some(("else", _))) {
                        (else_branch, terminator) =
                            self.parse_nested(|parser| parser.build_parts(segments))?;
                    }
                    check_terminator(terminator, "endif", &span)?;
                    TemplatePart::If { condition, then_branch, else_branch }
                }
                TemplateSegment::For(head, span) => {
                    let (body, terminator) =
                        self.parse_nested(|parser| parser.build_parts(segments))?;
                    check_terminator(terminator, "endfor", &span)?;
                    TemplatePart::For { head, body }
                }
                TemplateSegment::Terminator(keyword, span) => {
                    return Ok((parts, Some((keyword, span))));
                }
            };
            parts.push(part);
        }
        Ok((parts, None))
    }
}

fn check_terminator(
    terminator: Terminator,
    expected: &str,
    opening_span: &Span,
) -> ParseResult<()> {
    match terminator {
        Some((keyword, _)) if keyword == expected => Ok(()),
        Some((keyword, span)) => {
            let mut error = unexpected_directive_error(keyword, &span);
            error.detail +=
                &format!(" The directive at {opening_span} needs %{{ {expected} }} first.");
            Err(error)
        }
        None => {
            let detail = format!("The template ends before this directive's %{{ {expected} }}.");
            Err(Diagnostic::error("Unclosed template directive", detail).at(opening_span))
        }
    }
}

fn unexpected_directive_error(keyword: &str, span: &Span) -> Diagnostic {
    let detail = format!("This %{{ {keyword} }} has no matching opening directive.");
    Diagnostic::error("Unexpected template directive", detail).at(span)
}

/// Removes the common indentation from each line. Blank lines are ignored and left unchanged.
fn remove_indentation(segments: &mut [TemplateSegment]) {
    let mut indented_lines = Vec::new();
    let mut starts_line = true;
    for segment in segments {
        let TemplateSegment::Text(text) = segment else {
            if starts_line {
                return;
            }
            continue;
        };
        let ends_line = text.ends_with('\n');
        if starts_line && !(ends_line && text.trim_start().is_empty()) {
            indented_lines.push(text);
        }
        starts_line = ends_line;
    }
    let width = |text: &str| text.chars().take_while(|c| c.is_whitespace()).count();
    let common_indent = indented_lines.iter().map(|text| width(text)).min().unwrap_or(0);
    for text in indented_lines {
        let byte_count: usize = text.chars().take(common_indent).map(char::len_utf8).sum();
        text.drain(..byte_count);
    }
}
