//! A plan as a comment on a pull request.
//!
//! Users' text stands only in code spans and fences, where it can neither format nor mention anyone.

use std::io::{self, Write};

use firma_eval::counted;
use firma_planfile::Plan;

use crate::page::Page;
use crate::story::{Chapter, Root, Row, Story, suggestions};
use crate::text::{change, guard, plan as text_plan, printable};

/// GitHub takes 65,536 characters. The rest is for whatever a pipeline puts around the plan.
const ROOM: usize = 64_000;
/// No one part, and no one diff, may crowd out the rest.
const PART: usize = 8_000;
const STORY: usize = 20_000;

/// The most harmful changes come first, so it is the others whose details give way.
pub fn plan(out: &mut dyn Write, plan: &Plan) -> io::Result<()> {
    let story = Story::of(plan);
    let mut text = format!("### {}\n", text_plan::headline(plan));
    if let Some(verdict) = guard::verdict(plan) {
        let notice = Page::embedded(|page| guard::refusals(page, plan));
        text += &format!(
            "\n> [!WARNING]\n> {} {verdict}\n\n{}",
            guard::summarize_refusals(plan),
            fenced("text", &notice)
        );
    }
    text += &chapters(&story.chapters);
    if let Some(found) = suggestions(plan) {
        let advice: String = found.advice().chars().take(PART / 8).collect();
        text += &format!("\n> [!TIP]\n> {} {}\n\n", found.finding(), sentence(&advice));
        text += &fenced("hcl", &printable(&found.blocks()));
    }
    for (title, part) in text_plan::side_parts(plan)? {
        text += &folded(title, &fenced("diff", &part));
    }

    let mut rows: Vec<_> = story.rows().collect();
    rows.sort_by_key(|row| row.verb);
    // One of each row says more than many of the first.
    let firsts = rows.iter().map(|row| row.first);
    let changes = firsts.chain(rows.iter().flat_map(|row| row.members.iter().skip(1).copied()));
    let (mut details, mut shown) = (String::new(), 0);
    for change in changes {
        let diff = Page::embedded(|page| change::planned(page, change, &plan.schemas));
        let diff = fenced("diff", &diff);
        if text.len() + details.len() + diff.len() > ROOM {
            break;
        }
        details += &diff;
        shown += 1;
    }
    if shown > 0 {
        text += &folded(&format!("Details of {}", counted(shown, "change")), &details);
    }
    if shown < story.size() {
        let rest = counted(story.size() - shown, "more change");
        text += &format!(
            "\nA comment has no room for the details of {rest}. `firma show` has them all.\n"
        );
    }
    out.write_all(text.as_bytes())
}

fn chapters(all: &[Chapter]) -> String {
    let mut text = String::new();
    for (told, chapter) in all.iter().enumerate() {
        let title = format!("\n{}\n\n", root(&chapter.root));
        if text.len() + title.len() > STORY {
            let rest = crate::story::tally(all.iter().skip(told).flat_map(|it| &it.rows));
            return text + &format!("\nAnd {}: {rest}.\n", counted(all.len() - told, "more cause"));
        }
        text += &title;
        let end = STORY.min(text.len() + PART / 2);
        for (at, line) in chapter.rows.iter().map(row).enumerate() {
            if text.len() + line.len() > end {
                text += &format!("- and {}\n", crate::story::tally(chapter.rows.iter().skip(at)));
                break;
            }
            text += &line;
        }
    }
    text
}

fn root(root: &Root) -> String {
    let place = root.place.as_ref().map(|place| format!(" ({})", code(&place.to_string())));
    format!("#### {}{}", sentence(&root.title), place.unwrap_or_default())
}

fn row(row: &Row) -> String {
    let stress = if row.verb.is_destructive() { "**" } else { "" };
    let mut line = format!("- {stress}{}{stress} {}", row.verb.word(), code(&row.name()));
    if row.members.len() > 1 {
        line += &format!(" ({})", row.members.len());
    }
    let arguments = row.arguments();
    if !arguments.is_empty() {
        line += &format!(" via {}", code(&arguments));
    }
    row.also.iter().for_each(|other| line += &format!("; also {}", sentence(&other.title)));
    line + "\n"
}

/// Prose with names in it. Whatever is more than a word goes into a code span.
fn sentence(text: &str) -> String {
    let word = |word: &str| {
        let bare = word.trim_end_matches([',', '.', ':']);
        match bare.chars().all(|c| c.is_ascii_alphabetic()) {
            true => word.to_string(),
            false => code(bare) + &word[bare.len()..],
        }
    };
    text.split(' ').map(word).collect::<Vec<_>>().join(" ")
}

/// More backticks than `text` has in a row, and at least `least`.
fn backticks(text: &str, least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}

fn code(text: &str) -> String {
    let text = printable(text).replace('\n', "\\n");
    let (marks, pad) = (backticks(&text, 1), if text.contains('`') { " " } else { "" });
    format!("{marks}{pad}{text}{pad}{marks}")
}

fn fenced(language: &str, text: &str) -> String {
    let text = text.trim_matches('\n');
    let mut kept = &text[..text.floor_char_boundary(PART)];
    // A long run of backticks would take its room three times over.
    if backticks(kept, 3).len() > PART / 100 {
        kept = kept.split("``````").next().unwrap_or_default();
    }
    let rest = match kept.len() < text.len() {
        true => {
            kept = kept.rsplit_once('\n').map_or(kept, |(lines, _)| lines);
            "\n  # (cut short here; \"firma show\" has the rest)"
        }
        false => "",
    };
    let marks = backticks(kept, 3);
    format!("{marks}{language}\n{kept}{rest}\n{marks}\n")
}

fn folded(title: &str, body: &str) -> String {
    format!("\n<details><summary>{title}</summary>\n\n{body}\n</details>\n")
}
