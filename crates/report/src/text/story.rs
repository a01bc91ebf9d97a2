//! The screen that ends a plan, and the suggestions before it.

use firma_eval::counted;

use super::change::symbol;
use crate::look::{BOLD, CYAN, FAINT, RED, YELLOW};
use crate::page::Page;
use crate::story::{Chapter, Root, Row, Story, Suggestions, tally};

/// With its heading, and the note on saving the plan, the story fits a screen of 25 lines.
const LINES: usize = 16;
/// The indentation, the symbol and the words that every row has.
const FRAME: usize = "    -/+    via ".len();

/// The `moved` blocks stand at the margin, so that they can be copied as they are.
pub(crate) fn suggestions(page: &mut Page, found: &Suggestions) {
    page.end_line().paint(YELLOW.bold(), found.finding()).end_line().prose(0, &found.advice());
    page.end_line().put(found.blocks()).end_line();
}

pub(crate) fn story(page: &mut Page, story: &Story, suggested: Option<&Suggestions>) {
    let heading = format_args!("Why this plan has {}:", counted(story.size(), "change"));
    page.end_line().paint(BOLD, heading).end_line();
    let shares = shares(&story.chapters, LINES - usize::from(suggested.is_some()));
    let told = || story.chapters.iter().zip(&shares);
    let rows = || told().flat_map(|(chapter, &share)| split(chapter, share).0);
    let widest = |measure: fn(&Row) -> usize| rows().map(measure).max().unwrap_or(0);
    let verbs = widest(|row| row.verb.word().len());
    let names = widest(|row| label(row).chars().count());
    // Names are padded only where that makes no line wrap.
    let fits = FRAME + verbs + names + widest(|row| row.arguments().len()) <= page.look.width;
    let names = if fits { names } else { 0 };
    for (chapter, &share) in told() {
        page.spaces(2);
        root(page, &chapter.root).end_line();
        let (shown, rest) = split(chapter, share);
        shown.iter().for_each(|it| row(page, it, verbs, names));
        if !rest.is_empty() {
            let and = if shown.is_empty() { "" } else { "and " };
            page.spaces(4).put(format_args!("{and}{}", tally(rest))).end_line();
        }
    }
    if let Some(rest) = story.chapters.get(shares.len()..).filter(|rest| !rest.is_empty()) {
        let tally = tally(rest.iter().flat_map(|chapter| &chapter.rows));
        page.put(format_args!("  and {}: {tally}", counted(rest.len(), "more cause"))).end_line();
    }
    if let Some(found) = suggested {
        let whereabouts = if page.look.concise { "The full plan says how." } else { "See above." };
        page.spaces(2).paint(YELLOW, format_args!("{} {whereabouts}", found.finding())).end_line();
    }
}

/// How many lines each of the chapters that fit gets below its title. Harm is served first.
fn shares(chapters: &[Chapter], lines: usize) -> Vec<usize> {
    let fits = 2 * chapters.len() <= lines;
    let mut shares = vec![1; if fits { chapters.len() } else { (lines - 1) / 2 }];
    let mut spare = lines - 2 * shares.len() - usize::from(!fits);
    for only_harm in [true, false] {
        for round in 1..lines {
            for (chapter, share) in chapters.iter().zip(&mut shares) {
                let last = chapter.rows.get(round - 1);
                let is_due = !only_harm || last.is_some_and(|row| row.verb.is_destructive());
                if spare > 0 && *share == round && round < chapter.rows.len() && is_due {
                    (*share, spare) = (round + 1, spare - 1);
                }
            }
        }
    }
    shares
}

/// The rows that are shown, and those that one line counts.
fn split<'c>(chapter: &'c Chapter, share: usize) -> (&'c [Row<'c>], &'c [Row<'c>]) {
    let rows = &chapter.rows;
    rows.split_at(if rows.len() <= share { rows.len() } else { share - 1 })
}

pub(super) fn root<'p>(page: &'p mut Page, root: &Root) -> &'p mut Page {
    page.paint(CYAN.bold(), &root.title);
    if let Some(place) = &root.place {
        page.paint(FAINT, format_args!("  ({place})"));
    }
    page
}

fn label(row: &Row) -> String {
    match row.members.len() {
        1 => row.name(),
        count => format!("{} ({count})", row.name()),
    }
}

fn row(page: &mut Page, row: &Row, verb_width: usize, name_width: usize) {
    let (verb, label) = (format!("{:verb_width$}", row.verb.word()), label(row));
    symbol(page.spaces(4), row.first.action);
    if row.verb.is_destructive() {
        page.paint(RED, &verb)
    } else {
        page.put(&verb)
    };
    page.spaces(1).put(&label);

    let (arguments, length) = (row.arguments(), label.chars().count());
    if !arguments.is_empty() {
        let padding = name_width.saturating_sub(length);
        page.spaces(padding).paint(FAINT, format_args!("  via {arguments}"));
    }
    for other in &row.also {
        page.paint(FAINT, "; also ").paint(CYAN, &other.title);
    }
    page.end_line();
}
