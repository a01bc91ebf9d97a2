//! Rewrites legacy syntax: quoted or bare types, unquoted labels and redundant interpolations.

use std::ops::Range;

use super::tokens::tokenize_for_format;
use crate::lexer::{Token, TokenKind};
use crate::{Body, Expr, ExprKind, SourceFile, Span, quote};

type TextEdits = Vec<(Range<usize>, String)>;

/// Returns the text of `file` with legacy syntax rewritten, or `None` if it has none.
pub(super) fn rewrite_legacy_syntax(file: &SourceFile, body: &Body) -> Option<String> {
    let mut edits = TextEdits::new();
    collect_edits(body, &mut Vec::new(), &mut edits);
    if edits.is_empty() {
        return None;
    }
    edits.sort_by_key(|(range, _)| range.start);
    let (mut text, mut copied_end) = (String::new(), 0);
    for (range, replacement) in edits {
        text.extend([file.text().get(copied_end..range.start)?, &replacement]);
        copied_end = range.end;
    }
    Some(text + file.text().get(copied_end..)?)
}

fn collect_edits<'a>(body: &'a Body, block_path: &mut Vec<&'a str>, edits: &mut TextEdits) {
    let (attributes, blocks) = body.as_native().unwrap_or_default();
    for attribute in attributes {
        let span = attribute.expr.span();
        let replacement = match (block_path.as_slice(), &*attribute.name) {
            (["variable"], "type") => upgrade_type_constraint(span).map(String::from),
            _ => unwrap_interpolation(&attribute.expr),
        };
        edits.extend(replacement.map(|text| (span.range(), text)));
    }
    for block in blocks {
        let labels = block.labels.iter().map(|label| (&label.span, quote(&label.text)));
        edits.extend(
            labels
                .filter(|(span, text)| span.text() != text)
                .map(|(span, text)| (span.range(), text)),
        );
        block_path.push(&block.kind);
        collect_edits(&block.body, block_path, edits);
        block_path.pop();
    }
}

fn upgrade_type_constraint(span: &Span) -> Option<&'static str> {
    Some(match span.text() {
        "list" => "list(any)",
        "map" => "map(any)",
        "set" => "set(any)",
        "\"string\"" => "string",
        "\"list\"" => "list(string)",
        "\"map\"" => "map(string)",
        _ => return None,
    })
}

/// Rewrites `"${x}"` to `x`, adding parentheses if `x` spans multiple lines.
fn unwrap_interpolation(expr: &Expr) -> Option<String> {
    let text = expr.span().text();
    if !matches!(expr.kind(), ExprKind::Interpolation(_)) || !text.starts_with('"') {
        return None;
    }
    let tokens = tokenize_for_format(text);
    let [_, _, inner_tokens @ .., _, _] = tokens.as_slice() else {
        return None;
    };
    if has_heredoc_sequence(inner_tokens) {
        return None;
    }
    let is_newline = |token: &Token| token.kind == TokenKind::Newline;
    let first = inner_tokens.iter().position(|token| !is_newline(token))?;
    let last = inner_tokens.iter().rposition(|token| !is_newline(token))?;
    let inner_tokens = inner_tokens.get(first..=last)?;
    let (first, last) = (inner_tokens.first()?, inner_tokens.last()?);
    let text = text.get(first.start..last.end)?;
    let has_parentheses = first.kind == TokenKind::OpenParen && last.kind == TokenKind::CloseParen;
    Some(if inner_tokens.iter().any(is_newline) && !has_parentheses {
        format!("({text})")
    } else {
        text.to_owned()
    })
}

/// Whether `tokens` has a template sequence outside quotes, which occurs only in a heredoc.
fn has_heredoc_sequence(tokens: &[Token]) -> bool {
    let mut quote_depth = 0;
    tokens.iter().any(|token| {
        quote_depth += i32::from(token.kind == TokenKind::OpenQuote)
            - i32::from(token.kind == TokenKind::CloseQuote);
        quote_depth == 0 && token.kind == TokenKind::CloseSequence
    })
}
