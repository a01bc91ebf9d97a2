//! Errors and warnings for people, in the layout that editors and pipelines know how to read.

use std::collections::HashMap;

use anstyle::Style;
use firma_eval::counted;
use firma_syntax::{Diagnostic, Severity, Span};

use super::printable;
use crate::excerpt::{Excerpt, Excerpts};
use crate::look::{BOLD, FAINT, Look, RED, YELLOW};
use crate::page::Page;

/// A span may cover a whole block. Its first lines are enough to find it.
const SOURCE_LINES: usize = 8;
/// Generated files can be one long line, of which this many bytes show on each side of the place.
const SOURCE_REACH: usize = 160;

/// The text of each diagnostic that is to be shown, warnings first.
pub(crate) fn diagnostics(all: &[Diagnostic], look: Look) -> Vec<(Severity, String)> {
    let groups = grouped(all, look);
    let mut page = Page::new(look);
    if look.compact_warnings && !all.is_empty() && !all.iter().any(Diagnostic::is_error) {
        compact(&mut page, &groups);
        return vec![(Severity::Warning, page.take())];
    }
    let mut excerpts = Excerpts::default();
    let framed = |&(diagnostic, others): &(&Diagnostic, usize)| {
        let inner = full(diagnostic, others, look, &mut excerpts);
        let style = style_of(diagnostic.severity);
        if look.color {
            page.paint(style, '╷')
                .end_line()
                .inset(style, "│ ", &inner)
                .paint(style, '╵')
                .end_line();
        } else {
            page.end_line().inset(style, "", &inner);
        }
        (diagnostic.severity, page.take())
    };
    groups.iter().map(framed).collect()
}

/// Each diagnostic to show, with the number of others that it stands for.
fn grouped(all: &[Diagnostic], look: Look) -> Vec<(&Diagnostic, usize)> {
    let mut groups: Vec<(&Diagnostic, usize)> = Vec::new();
    let mut seen = std::collections::HashSet::new();
    let mut places = HashMap::new();
    for diagnostic in all.iter().filter(|diagnostic| seen.insert(*diagnostic)) {
        let merges = match diagnostic.severity {
            Severity::Error => look.consolidate_errors,
            Severity::Warning => look.consolidate_warnings,
        };
        // Without a place, the detail is all that tells two of them apart.
        let place = match merges && diagnostic.span.is_some() {
            true => {
                *places.entry((diagnostic.severity, &diagnostic.summary)).or_insert(groups.len())
            }
            false => groups.len(),
        };
        match groups.get_mut(place) {
            Some((_, others)) => *others += 1,
            None => groups.push((diagnostic, 0)),
        }
    }
    groups.sort_by_key(|(diagnostic, _)| diagnostic.is_error());
    groups
}

fn style_of(severity: Severity) -> Style {
    if severity == Severity::Error { RED } else { YELLOW }
}

fn compact(page: &mut Page, groups: &[(&Diagnostic, usize)]) {
    page.end_line().paint(YELLOW.bold(), "Warnings:").end_line().end_line();
    for (warning, others) in groups {
        page.put("- ").put(&warning.summary).end_line();
        if let Some(span) = &warning.span {
            page.put(format_args!("  on {} line {}", span.file().name(), span.start().line));
            if *others > 0 {
                page.put(format_args!(" (and {others} more)"));
            }
            page.end_line();
        }
    }
    page.end_line().prose(0, "Leave out -compact-warnings to read them in full.");
}

fn full(diagnostic: &Diagnostic, others: usize, look: Look, excerpts: &mut Excerpts) -> Page {
    let mut page = Page::new(Look { width: look.width.saturating_sub(2), ..look });
    let style = style_of(diagnostic.severity);
    let word = if diagnostic.is_error() { "Error" } else { "Warning" };
    page.paint(style.bold(), format_args!("{word}: ")).paint(BOLD, &diagnostic.summary).end_line();
    if diagnostic.address.is_some() || diagnostic.span.is_some() {
        page.end_line();
    }
    if let Some(address) = &diagnostic.address {
        let comma = if diagnostic.span.is_some() { "," } else { "" };
        page.put(format_args!("  with {address}{comma}")).end_line();
    }
    if let Some(span) = &diagnostic.span {
        page.put(format_args!("  on {} line {}", span.file().name(), span.start().line));
        match excerpts.around(span) {
            Some(excerpt) => source(&mut page, span, &excerpt, style),
            None => _ = page.put(" (not shown, since it may hold a secret)").end_line(),
        }
    }
    if !diagnostic.values.is_empty() {
        page.paint(FAINT, "    ├────────────────").end_line();
    }
    for (subject, statement) in &diagnostic.values {
        page.paint(FAINT, "    │ ").paint(BOLD, subject).spaces(1).put(statement).end_line();
    }
    if !diagnostic.detail.is_empty() {
        page.end_line().prose(0, &diagnostic.detail);
    }
    if others > 0 {
        let similar = counted(others, &format!("more similar {}", word.to_lowercase()));
        page.end_line().put(format_args!("(and {similar} elsewhere)")).end_line();
    }
    page
}

fn source(page: &mut Page, span: &Span, excerpt: &Excerpt, style: Style) {
    if let Some(context) = &excerpt.context {
        page.put(", in ").put(context);
    }
    page.put(':').end_line();
    let count = excerpt.code.split('\n').count();
    let mut offset = 0;
    for (line, number) in excerpt.code.split('\n').zip(span.start().line..).take(SOURCE_LINES) {
        let start = offset;
        offset += line.len() + 1;
        let line = line.trim_end_matches('\r');
        let within = |byte: usize| line.floor_char_boundary(byte.saturating_sub(start));
        let (rest, after) = line.split_at(within(excerpt.highlight.end));
        let (before, marked) = rest.split_at(within(excerpt.highlight.start).min(rest.len()));
        let before = format!("{number:>4}: {}", tail(before));
        let marked = head(marked);
        page.put(&before).paint(Style::new().underline(), &marked).put(head(after)).end_line();
        if count == 1 {
            let width = |text: &str| console::measure_text_width(&printable(text));
            // Tabs stay tabs, so that the marks line up at any tab width.
            let gaps: Vec<_> = before.split('\t').map(|part| " ".repeat(width(part))).collect();
            page.put(gaps.join("\t")).paint(style, "^".repeat(width(&marked).max(1))).end_line();
        }
    }
    if count > SOURCE_LINES {
        let more = counted(count - SOURCE_LINES, "more line");
        page.paint(FAINT, format_args!("      ({more})")).end_line();
    }
}

fn head(text: &str) -> String {
    let (kept, rest) = text.split_at(text.floor_char_boundary(SOURCE_REACH));
    format!("{kept}{}", if rest.is_empty() { "" } else { "…" })
}

fn tail(text: &str) -> String {
    let (rest, kept) =
        text.split_at(text.floor_char_boundary(text.len().saturating_sub(SOURCE_REACH)));
    format!("{}{kept}", if rest.is_empty() { "" } else { "…" })
}
