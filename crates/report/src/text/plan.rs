//! A whole plan: drift, changes, their counts and the outputs.

use std::collections::{HashMap, HashSet};
use std::io::{self, Write};

use firma_model::{Action, Change, InstanceAddr, InstanceKey, OutputChange};
use firma_planfile::{Plan, PlanMode};
use firma_value::{Marks, Path, Value};

use super::change::{self, revealed, symbol};
use super::diff::{Drawing, Spot};
use super::guard;
use crate::diff;
use crate::look::{BOLD, CYAN, GREEN, Look, RED};
use crate::page::Page;
use crate::summary::{Counts, is_listed};

const LEGEND: [(Action, &str); 8] = [
    (Action::Create, "create"),
    (Action::Update, "update in-place"),
    (Action::Delete, "destroy"),
    (Action::DeleteThenCreate, "destroy and then create replacement"),
    (Action::CreateThenDelete, "create replacement and then destroy"),
    (Action::ForgetThenCreate, "forget and then create replacement"),
    (Action::Read, "read (data resources)"),
    (Action::Forget, "forget"),
];

pub(crate) fn plan(out: &mut dyn Write, plan: &Plan, look: Look) -> io::Result<()> {
    let mut page = Page::new(look);
    let changes: Vec<_> = plan.changes.iter().filter(|change| is_listed(change)).collect();
    // Where no object changes there is no story, and the drift or the outputs are all there is.
    let in_full = !look.concise || changes.is_empty();
    let drifted = in_full && drift(out, &mut page, plan)?;
    let outputs_change = in_full && changes_outputs(plan);
    if drifted && (outputs_change || !changes.is_empty()) {
        page.rule();
    }
    if !changes.is_empty() && in_full {
        introduction(&mut page, &changes, plan.errored);
        for change in &changes {
            change::planned(&mut page, change, &plan.schemas);
            page.flush_to(out)?;
        }
    }
    if !changes.is_empty() {
        page.end_line()
            .paint(BOLD, "Plan:")
            .spaces(1)
            .put(Counts::of(&plan.changes).planned())
            .end_line();
    }
    if outputs_change {
        outputs(&mut page, plan);
    }
    if plan.errored {
        page.end_line()
            .paint(RED.bold(), "Planning failed.")
            .put(" This plan cannot be applied.")
            .end_line();
    } else if changes.is_empty() && !plan.guard.refusals.is_empty() {
        page.end_line()
            .prose(0, "An apply would drop entries from the state, and change no real object.");
    } else if changes.is_empty() && outputs_change {
        page.end_line().prose(0, "An apply would save these outputs, and change no real object.");
    } else if changes.is_empty() && !drifted {
        page.end_line().paint(GREEN.bold(), "No changes.").paint(BOLD, why_idle(plan)).end_line();
    }
    guard::unrecorded(&mut page, plan);
    page.flush_to(out)
}

fn changes_outputs(plan: &Plan) -> bool {
    plan.outputs.values().any(|output| output.action != Action::NoOp)
}

/// What follows "No changes."
fn why_idle(plan: &Plan) -> &'static str {
    match plan.options.mode {
        PlanMode::Normal => " Your infrastructure matches the configuration.",
        PlanMode::Destroy => " No objects need to be destroyed.",
        PlanMode::RefreshOnly => " Your infrastructure still matches the configuration.",
    }
}

/// The whole plan in one line, which has no text of the user's.
pub(crate) fn headline(plan: &Plan) -> String {
    match () {
        _ if plan.errored => "Planning failed. This plan cannot be applied.".into(),
        _ if plan.has_changes() => format!("Plan: {}", Counts::of(&plan.changes).planned()),
        _ => format!("No changes.{}", why_idle(plan)),
    }
}

/// The drift and the outputs, each with a title, for a format that lays them out itself.
pub(crate) fn side_parts(plan: &Plan) -> io::Result<Vec<(&'static str, String)>> {
    let (mut written, mut result) = (Vec::new(), Ok(false));
    let rest = Page::embedded(|page| result = drift(&mut written, page, plan));
    let drift = String::from_utf8_lossy(&written) + rest.as_str();
    let drift = result?.then(|| ("Changes outside firma", drift.into_owned()));
    let outputs =
        changes_outputs(plan).then(|| ("Outputs", Page::embedded(|page| outputs(page, plan))));
    Ok(drift.into_iter().chain(outputs).collect())
}

/// What to do next, after a plan that has changes.
pub(crate) fn saved(page: &mut Page, path: Option<&str>) {
    page.rule().end_line();
    match path {
        Some(path) => {
            let argument = shlex::try_quote(path).unwrap_or(path.into());
            page.put(format_args!(
                "Saved the plan to: {path}\n\nTo carry it out:\n    firma apply {argument}"
            ));
            page.end_line();
        }
        None => {
            page.prose(
                0,
                "Note: This plan was not saved with -out, so \"firma apply\" will plan anew.",
            );
        }
    }
}

fn introduction(page: &mut Page, changes: &[&Change], errored: bool) {
    let actions: HashSet<_> = changes.iter().map(|change| change.action).collect();
    let legend: Vec<_> = LEGEND.iter().filter(|(action, _)| actions.contains(action)).collect();
    if !legend.is_empty() {
        page.end_line()
            .put("Resource actions are indicated with the following symbols:")
            .end_line();
    }
    for (action, meaning) in legend {
        symbol(page, *action).put(meaning).end_line();
    }
    page.end_line().put(match errored {
        true => "firma planned the following actions before it met an error:",
        false => "firma will perform the following actions:",
    });
    page.end_line();
}

/// Shows the drift that matters, and returns whether there was any.
fn drift(out: &mut dyn Write, page: &mut Page, plan: &Plan) -> io::Result<bool> {
    let everything = plan.options.mode == PlanMode::RefreshOnly;
    if !everything && !plan.has_changes() {
        return Ok(false);
    }
    let mut relevant: HashMap<&InstanceAddr, Vec<&Path>> = HashMap::new();
    plan.relevant.iter().for_each(|(addr, path)| relevant.entry(addr).or_default().push(path));
    // Whatever happened to an object that is to be replaced or created again may be the reason.
    let rebuilt = plan.changes.iter().filter(|change| change.action.creates());
    let rebuilt: HashSet<_> = rebuilt.map(|change| &change.addr).collect();
    let mut any = false;
    for change in plan.drift.iter().filter(|change| is_listed(change)) {
        let whole = everything || rebuilt.contains(&change.addr);
        let all = change.addr.resource.instance(InstanceKey::None);
        let part = || relevant_part(change, relevant.get(&all).or(relevant.get(&change.addr))?);
        let Some(after) = whole.then(|| change.after.value.clone()).or_else(part) else { continue };
        if !std::mem::replace(&mut any, true) {
            page.end_line().paint(CYAN.bold(), "Note:");
            page.paint(BOLD, " Objects have changed outside of firma").end_line();
        }
        change::drifted(page, change, &after, &plan.schemas);
        page.flush_to(out)?;
    }
    if any {
        page.end_line().prose(0, match everything {
            true => "This is a refresh-only plan. An apply would record these changes in the state, and undo none.",
            false => "The plan below may undo these changes, or follow from them.",
        });
    }
    Ok(any)
}

/// The object as it would be had only the attributes that others read drifted. `None` if none did.
fn relevant_part(change: &Change, read: &[&Path]) -> Option<Value> {
    let (before, after) = (&change.before.value, &change.after.value);
    if after.is_null() {
        return Some(after.clone());
    }
    let drifted = read.iter().filter(|path| before.at(path) != after.at(path));
    let firsts: Vec<_> = drifted.map(|path| path.first()).collect();
    let shown = after.map_children(|step, new| {
        let is_read =
            firsts.iter().any(|first| first.is_none_or(|first| first.name() == step.name()));
        before.child(&step).filter(|_| !is_read).unwrap_or(new).clone()
    });
    (!firsts.is_empty()).then_some(shown)
}

fn outputs(page: &mut Page, plan: &Plan) {
    page.end_line().put("Changes to Outputs:").end_line();
    let changed = || plan.outputs.iter().filter(|(_, change)| change.action != Action::NoOp);
    let width = changed().map(|(name, _)| name.chars().count()).max().unwrap_or(0);
    for (name, OutputChange { action, before, after, before_sensitive, after_sensitive }) in
        changed()
    {
        let side = |value: &Value, sensitive: bool, absent: Action| {
            let marks = if sensitive { Marks::SENSITIVE } else { Marks::NONE };
            (*action != absent).then(|| revealed(&value.marked(marks), page.look))
        };
        let before = side(before, *before_sensitive, Action::Create);
        let after = side(after, *after_sensitive, Action::Delete);
        let diff = diff::of_value(before.as_ref(), after.as_ref());
        Drawing::new(page, true).entry(name, width, &diff, Spot::named(false));
    }
}
