//! A plan as one page that needs nothing else.
//!
//! Users' text reaches the page only as JSON, and the script sets it only as text.

use std::collections::HashMap;
use std::io::{self, Write};

use firma_model::Change;
use firma_planfile::Plan;
use serde_json::{Value as Json, json};

use crate::page::Page;
use crate::story::{Chapter, Row, Story, suggestions, tally};
use crate::text::{change, guard, plan as text_plan, printable, why};

const MARKUP: &str = include_str!("page.html");
const STYLE: &str = include_str!("page.css");
const SCRIPTS: [&str; 2] = [include_str!("graph.js"), include_str!("page.js")];

/// The page is written a chapter at a time.
pub fn plan(out: &mut dyn Write, plan: &Plan) -> io::Result<()> {
    writeln!(out, "{MARKUP}<style>\n{STYLE}</style>")?;
    write!(out, "<script type=\"application/json\" id=\"data\">{{\"overview\":")?;
    embed(out, &overview(plan)?)?;
    write!(out, ",\"chapters\":[")?;
    for (at, it) in Story::of(plan).chapters.iter().enumerate() {
        write!(out, "{}", if at == 0 { "" } else { "," })?;
        embed(out, &chapter(plan, it))?;
    }
    writeln!(out, "]}}</script>\n<script>\n{}</script>\n</body>\n</html>", SCRIPTS.concat())
}

/// Without a `<`, nothing in a string can end the element around it.
fn embed(out: &mut dyn Write, json: &Json) -> io::Result<()> {
    out.write_all(json.to_string().replace('<', "\\u003c").as_bytes())
}

fn overview(plan: &Plan) -> io::Result<Json> {
    let consent = guard::verdict(plan).map(|verdict| {
        let text = Page::embedded(|page| guard::refusals(page, plan));
        json!({"tone": "warning", "title": guard::summarize_refusals(plan), "prose": verdict, "text": text})
    });
    let moves = suggestions(plan).map(|found| {
        let (advice, blocks) = (found.advice(), found.blocks());
        let (prose, text) = (printable(&advice), printable(&blocks));
        json!({"tone": "tip", "title": found.finding(), "prose": prose, "text": text})
    });
    let parts = text_plan::side_parts(plan)?.into_iter();
    let parts = parts.map(|(title, text)| json!({"tone": "plain", "title": title, "text": text}));
    let notices: Json = consent.into_iter().chain(moves).chain(parts).collect();
    Ok(json!({"headline": text_plan::headline(plan), "time": plan.timestamp, "notices": notices}))
}

fn chapter(plan: &Plan, Chapter { root, rows }: &Chapter) -> Json {
    let members =
        rows.iter().zip(0..).flat_map(|(row, at)| row.members.iter().map(move |it| (it, at)));
    let places: HashMap<_, usize> = members.map(|(it, at)| ((&it.addr, &it.deposed), at)).collect();
    let member = |change: &&Change| {
        json!({
            "address": printable(&change.addr.to_string()),
            "diff": Page::embedded(|page| change::planned(page, change, &plan.schemas)),
            "why": Page::embedded(|page| why::causes(page, change)),
        })
    };
    let row = |row: &Row| {
        let parent = row.parent.and_then(|it| places.get(&(&it.addr, &it.deposed)));
        // Rows stand for their first members, and only a nearer one keeps the picture a tree.
        let parent = parent.filter(|&&at| rows.get(at).is_some_and(|it| it.depth < row.depth));
        json!({
            "verb": row.verb.word(),
            "name": printable(&row.name()),
            "via": printable(&row.arguments()),
            "parent": parent,
            "changes": row.members.iter().map(member).collect::<Json>(),
        })
    };
    json!({
        "title": printable(&root.title),
        "place": root.place.as_ref().map(|place| printable(&place.to_string()).into_owned()),
        "tally": tally(rows),
        "rows": rows.iter().map(row).collect::<Json>(),
    })
}
