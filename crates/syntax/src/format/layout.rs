//! Indentation and alignment. Only spaces change: lines are never joined or split.

use unicode_segmentation::UnicodeSegmentation;

use super::spacing::needs_space;
use super::tokens::{LayoutToken, tokenize_for_format};
use crate::lexer::TokenKind;

const INDENT_WIDTH: usize = 2;

pub(super) fn format_whitespace(text: &str) -> String {
    let lexer_tokens = tokenize_for_format(text);
    let trailing_spaces = text.len() - lexer_tokens.last().map_or(0, |last| last.end);
    let mut tokens: Vec<_> = (lexer_tokens.iter())
        .map(|token| LayoutToken {
            kind: token.kind,
            text: text.get(token.range()).unwrap_or_default(),
            leading_spaces: 0,
        })
        .collect();
    let mut lines: Vec<_> = tokens.split_inclusive_mut(LayoutToken::ends_line).collect();
    let mut indent_stack = Vec::new();
    for line in &mut lines {
        indent_line(line, &mut indent_stack);
        insert_spaces(line);
    }
    align_column(&mut lines, find_assignment);
    align_column(&mut lines, find_trailing_comment);
    let mut formatted = String::with_capacity(text.len());
    for token in &tokens {
        formatted.extend(std::iter::repeat_n(' ', token.leading_spaces));
        formatted.push_str(token.text);
    }
    formatted + &" ".repeat(trailing_spaces)
}

/// Returns the number of opening minus closing brackets in `tokens`, up to the first heredoc.
fn bracket_balance(tokens: &[LayoutToken]) -> isize {
    tokens
        .iter()
        .take_while(|token| token.kind != TokenKind::OpenHeredoc)
        .map(|token| token.kind.nesting_delta())
        .sum()
}

/// Sets the indentation of `line`. A line with any number of unclosed brackets adds one level.
/// `indent_stack` stores the number of unclosed brackets for each level.
fn indent_line(line: &mut [LayoutToken], indent_stack: &mut Vec<isize>) {
    let mut balance = bracket_balance(line);
    while balance < 0
        && let Some(open_count) = indent_stack.pop()
    {
        if open_count + balance > 0 {
            indent_stack.push(open_count + balance);
        }
        balance = (open_count + balance).min(0);
    }
    if let Some(first) = line.first_mut().filter(|first| first.kind != TokenKind::Newline) {
        first.leading_spaces = INDENT_WIDTH * indent_stack.len();
    }
    if balance > 0 {
        indent_stack.push(balance);
    }
}

fn insert_spaces(line: &mut [LayoutToken]) {
    let mut preceding = None;
    let mut tokens = line.iter_mut();
    let Some(mut left) = tokens.next() else {
        return;
    };
    for right in tokens {
        right.leading_spaces = usize::from(needs_space(preceding, left, right.kind));
        preceding = Some(left.kind);
        left = right;
    }
}

/// Returns the index of the `=` token in `line`, if the assigned expression ends on that line.
fn find_assignment(line: &[LayoutToken]) -> Option<usize> {
    let index = line.iter().skip(1).position(|token| token.kind == TokenKind::Assign)? + 1;
    (bracket_balance(line.split_at(index).1) == 0).then_some(index)
}

fn find_trailing_comment(line: &[LayoutToken]) -> Option<usize> {
    matches!(line, [_, .., last] if last.kind == TokenKind::Comment).then(|| line.len() - 1)
}

/// Aligns the tokens selected by `find_index` in each group of consecutive lines that have one.
fn align_column(lines: &mut [&mut [LayoutToken]], find_index: fn(&[LayoutToken]) -> Option<usize>) {
    let width = |tokens: &[LayoutToken]| -> usize {
        tokens.iter().map(|token| token.leading_spaces + token.text.graphemes(true).count()).sum()
    };
    for line_group in lines.split_mut(|line| find_index(line).is_none()) {
        let cells: Vec<_> = (line_group.iter_mut())
            .filter_map(|line| {
                let (preceding, rest) = line.split_at_mut(find_index(line)?);
                Some((width(preceding), rest.first_mut()?))
            })
            .collect();
        let max_width = cells.iter().map(|(width, _)| *width).max().unwrap_or(0);
        for (width, token) in cells {
            token.leading_spaces = max_width - width + 1;
        }
    }
}
