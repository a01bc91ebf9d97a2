//! Draws a diff in the layout of Terraform's plans.

use std::borrow::Cow;

use anstyle::Style;
use firma_eval::counted;
use firma_value::Str;

use super::escape::quoted;
use crate::diff::{Blocks, Diff, Edit, Hidden, Line, Node};
use crate::look::{FAINT, GREEN, RED, YELLOW};
use crate::page::Page;

/// A changed set lists the members that stay if they fit in this many lines, and else counts them.
const STAYING_LINES: usize = 12;
/// Names are aligned up to this length, so that one long key cannot pad all the others.
const ALIGNED: usize = 80;
/// Attributes that tell which object this is, and are shown although they do not change.
const IDENTIFYING: [&str; 3] = ["id", "name", "tags"];

/// Draws values at some depth of a page.
pub(super) struct Drawing<'a> {
    page: &'a mut Page,
    /// Whether lines have a column for `+`, `-` and `~`.
    symbols: bool,
    /// What to say of a change that forces a replacement.
    pub(super) forces: &'static str,
}

/// Where a value stands.
#[derive(Clone, Copy)]
pub(super) struct Spot {
    depth: usize,
    /// What is unchanged is shown too.
    all: bool,
    /// A removed value ends in `-> null`. Within another removed one, that goes without saying.
    arrow: bool,
    /// It is a member of a set. That has no key, so only its unchanged parts tell which one it is.
    member: bool,
}

impl Spot {
    pub(super) fn top(all: bool) -> Self {
        Self { depth: 0, all, arrow: false, member: false }
    }

    /// A value that has its name before it, at the left of the page.
    pub(super) fn named(all: bool) -> Self {
        Self { arrow: true, ..Self::top(all) }
    }

    fn inside(self, arrow: bool) -> Self {
        Self { depth: self.depth + 1, arrow, member: false, ..self }
    }
}

impl<'a> Drawing<'a> {
    pub(super) fn new(page: &'a mut Page, symbols: bool) -> Self {
        Self { page, symbols, forces: "forces replacement" }
    }

    /// Begins a line.
    fn start(&mut self, depth: usize, edit: Edit) -> &mut Page {
        if self.page.gutter {
            let sign = match edit {
                Edit::Kept => ' ',
                Edit::Added => '+',
                Edit::Removed => '-',
                Edit::Changed => '!',
            };
            return self.page.put(sign).spaces(4 * depth + 3);
        }
        self.page.spaces(4 * depth);
        if self.symbols {
            let (style, symbol) = match edit {
                Edit::Kept => (Style::new(), ' '),
                Edit::Added => (GREEN, '+'),
                Edit::Removed => (RED, '-'),
                Edit::Changed => (YELLOW, '~'),
            };
            self.page.spaces(2).paint(style, symbol).spaces(1);
        }
        self.page
    }

    fn unchanged(&mut self, depth: usize, count: usize, noun: &str) {
        if count > 0 {
            let things = counted(count, &format!("unchanged {noun}"));
            self.start(depth, Edit::Kept)
                .paint(FAINT, format_args!("# ({things} hidden)"))
                .end_line();
        }
    }

    fn mark(&mut self, forces: bool) {
        if forces {
            self.page.spaces(1).paint(RED, format_args!("# {}", self.forces));
        }
    }

    /// A value, from where the line stands to the end of its last line, less the line end.
    pub(super) fn value(&mut self, diff: &Diff, spot: Spot) {
        let marked = self.node(diff, spot, diff.forces);
        if diff.edit == Edit::Removed && spot.arrow {
            self.page.spaces(1).paint(FAINT, "-> null");
        }
        self.mark(diff.forces && !marked);
    }

    /// Returns whether it took several lines, in which case the first has the forcing mark.
    fn node(&mut self, diff: &Diff, spot: Spot, forces: bool) -> bool {
        let spot = Spot { all: spot.all || (diff.is_kept() && spot.depth > 0), ..spot };
        let inside = spot.inside(diff.edit == Edit::Changed);
        let (open, close) = match &diff.node {
            Node::Literal(text) => return self.word(text),
            Node::String(text) => return self.word(&quoted(text)),
            Node::Unknown => return self.word("(known after apply)"),
            Node::Hidden(hidden) if hidden.ephemeral => return self.word("(ephemeral value)"),
            Node::Hidden(_) => return self.word("(sensitive value)"),
            Node::List(all) | Node::Set(all) if all.is_empty() => return self.word("[]"),
            Node::Map(all) | Node::Object(all) if all.is_empty() => return self.word("{}"),
            Node::Body(body) if body.attributes.is_empty() && body.blocks.is_empty() => {
                return self.word("{}");
            }
            Node::Json(inner) if height(inner) == 1 && diff.edit != Edit::Changed => {
                self.page.put("jsonencode(");
                self.node(inner, spot, false);
                return self.word(")");
            }
            Node::Swap(before, after) => {
                let marked = self.node(before, spot, forces);
                self.page.spaces(1).paint(YELLOW, "->").spaces(1);
                return self.node(after, spot, forces && !marked) || marked;
            }
            Node::Text(_) => ("<<-EOT", "EOT"),
            Node::Json(_) => ("jsonencode(", ")"),
            Node::Yaml(_) => ("yamlencode(", ")"),
            Node::List(_) | Node::Set(_) => ("[", "]"),
            Node::Map(_) | Node::Object(_) | Node::Body(_) => ("{", "}"),
        };
        self.page.put(open);
        self.mark(forces);
        if matches!(&diff.node, Node::Json(inner) if inner.is_kept() && !diff.is_kept()) {
            self.page.spaces(1).paint(FAINT, "# whitespace changes");
        }
        self.page.end_line();
        match &diff.node {
            Node::Text(lines) => self.lines(lines, inside.depth),
            Node::Json(inner) | Node::Yaml(inner) => {
                let edit = if diff.edit == Edit::Changed { inner.edit } else { Edit::Kept };
                self.start(inside.depth, edit);
                self.node(inner, inside, false);
                self.page.end_line();
            }
            Node::List(elements) => self.list(elements, inside),
            Node::Set(members) => self.set(members, inside),
            Node::Map(entries) => self.entries(entries, inside, true, spot.member),
            Node::Object(entries) => self.entries(entries, inside, false, spot.member),
            Node::Body(body) => {
                self.entries(&body.attributes, spot.inside(true), false, spot.member);
                self.blocks(&body.blocks, spot.inside(false), !body.attributes.is_empty());
            }
            Node::Literal(_)
            | Node::String(_)
            | Node::Unknown
            | Node::Hidden(_)
            | Node::Swap(..) => {}
        }
        self.start(spot.depth, Edit::Kept).put(close);
        true
    }

    fn word(&mut self, text: &str) -> bool {
        self.page.put(text);
        false
    }

    fn lines(&mut self, lines: &[Line], depth: usize) {
        for line in lines {
            match line {
                Line::Shown(edit, text) => _ = self.start(depth, *edit).put(text).end_line(),
                Line::Skipped(count) => self.unchanged(depth, *count, "line"),
            }
        }
    }

    /// Says above a hidden value whether it becomes sensitive or ceases to be, and how many of its
    /// keys change.
    fn sensitivity_note(&mut self, diff: &Diff, depth: usize) {
        let Node::Hidden(Hidden { newly, same_value, key_counts, .. }) = diff.node else { return };
        if let Some(newly) = newly {
            let turn = if newly { "becomes sensitive" } else { "is no longer sensitive" };
            let rest = if same_value { ", and is otherwise unchanged" } else { "" };
            let note = format_args!("# (this value {turn}{rest})");
            self.start(depth, Edit::Kept).paint(YELLOW, note).end_line();
        }
        let counts = key_counts.into_iter().zip(["added", "changed", "removed"]);
        let counts = counts.filter(|(count, _)| *count > 0);
        let counts: Vec<_> =
            counts.map(|(count, verb)| format!("{} {verb}", counted(count, "key"))).collect();
        if !counts.is_empty() {
            let note = format_args!("# ({})", counts.join(", "));
            self.start(depth, Edit::Kept).paint(FAINT, note).end_line();
        }
    }

    fn element(&mut self, diff: &Diff, spot: Spot) {
        self.sensitivity_note(diff, spot.depth);
        self.start(spot.depth, diff.edit);
        let marked = self.node(diff, spot, diff.forces);
        self.page.put(',');
        self.mark(diff.forces && !marked);
        self.page.end_line();
    }

    /// Shows each change with one element on either side.
    fn list(&mut self, elements: &[Diff], spot: Spot) {
        let mut skipped = 0;
        for (at, element) in elements.iter().enumerate() {
            let mut near = (at.saturating_sub(1)..=at + 1).filter_map(|at| elements.get(at));
            if spot.all || near.any(|diff| !diff.is_kept()) {
                self.unchanged(spot.depth, std::mem::take(&mut skipped), "element");
                self.element(element, spot);
            } else {
                skipped += 1;
            }
        }
        self.unchanged(spot.depth, skipped, "element");
    }

    fn set(&mut self, members: &[Diff], spot: Spot) {
        let staying = members.iter().filter(|member| member.is_kept()).count();
        let listed = spot.all || lists_staying(members.iter());
        for member in members.iter().filter(|member| listed || !member.is_kept()) {
            self.element(member, Spot { member: true, ..spot });
        }
        self.unchanged(spot.depth, if listed { 0 } else { staying }, "element");
    }

    fn entries(&mut self, entries: &[(Str, Diff)], spot: Spot, is_map: bool, of_member: bool) {
        let name = |key| key_text(key, is_map);
        let widths = entries.iter().map(|(key, _)| name(key).chars().count());
        let width = widths.filter(|width| *width <= ALIGNED).max().unwrap_or(0);
        let mut skipped = 0;
        for (key, diff) in entries {
            let identifies = if is_map { &**key == "Name" } else { IDENTIFYING.contains(&&**key) };
            if spot.all || identifies || (of_member && height(diff) <= 3) || !diff.is_kept() {
                self.entry(&name(key), width, diff, spot);
            } else {
                skipped += 1;
            }
        }
        self.unchanged(spot.depth, skipped, if is_map { "element" } else { "attribute" });
    }

    /// The whole line or lines of `name = value`.
    pub(super) fn entry(&mut self, name: &str, width: usize, diff: &Diff, spot: Spot) {
        self.sensitivity_note(diff, spot.depth);
        let padding = width.saturating_sub(name.chars().count());
        self.start(spot.depth, diff.edit).put(name).spaces(padding).put(" = ");
        self.value(diff, spot);
        self.page.end_line();
    }

    fn blocks(&mut self, types: &[Blocks], spot: Spot, mut below_something: bool) {
        let mut skipped = 0;
        for Blocks { name, is_set, members } in types {
            let diffs = members.iter().map(|(_, diff)| diff);
            let listed = spot.all || (*is_set && lists_staying(diffs));
            let shown: Vec<_> =
                members.iter().filter(|(_, diff)| listed || !diff.is_kept()).collect();
            skipped += members.len() - shown.len();
            if !shown.is_empty() && std::mem::replace(&mut below_something, true) {
                self.page.end_line();
            }
            for (label, diff) in shown {
                self.sensitivity_note(diff, spot.depth);
                self.start(spot.depth, diff.edit).put(name).spaces(1);
                if let Some(label) = label {
                    self.page.put(quoted(label)).spaces(1);
                }
                self.value(diff, Spot { member: *is_set, ..spot });
                self.page.end_line();
            }
        }
        if skipped > 0 && below_something {
            self.page.end_line();
        }
        self.unchanged(spot.depth, skipped, "block");
    }
}

/// Whether a set changes, and the members that stay are few enough to list.
fn lists_staying<'a>(members: impl Iterator<Item = &'a Diff> + Clone) -> bool {
    let staying = members.clone().filter(|member| member.is_kept());
    members.into_iter().any(|member| !member.is_kept())
        && staying.map(height).sum::<usize>() <= STAYING_LINES
}

fn key_text(key: &str, is_map: bool) -> Cow<'_, str> {
    if is_map || !firma_syntax::is_identifier(key) { quoted(key).into() } else { key.into() }
}

/// Roughly the number of lines that a value takes.
fn height(member: &Diff) -> usize {
    match &member.node {
        Node::List(all) | Node::Set(all) => 1 + all.iter().map(height).sum::<usize>(),
        Node::Map(all) | Node::Object(all) => {
            1 + all.iter().map(|(_, it)| height(it)).sum::<usize>()
        }
        Node::Body(body) => {
            let blocks = body.blocks.iter().flat_map(|blocks| &blocks.members).map(|(_, it)| it);
            1 + body.attributes.iter().map(|(_, it)| it).chain(blocks).map(height).sum::<usize>()
        }
        Node::Json(inner) | Node::Yaml(inner) => 1 + height(inner),
        Node::Text(lines) => lines.len(),
        _ => 1,
    }
}
