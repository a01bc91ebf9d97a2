//! What the guard has to say in a plan.

use firma_eval::counted;
use firma_model::{Action, CauseKind, CauseStep, Change, ConsentKind, GuardMode};
use firma_planfile::Plan;

use super::change::note;
use super::why::links_in_columns;
use crate::look::{BOLD, CYAN, FAINT, YELLOW};
use crate::page::Page;
use crate::story::last_place;

/// How many causes, followers or refusals are spelt out before the rest are counted.
const CAUSES: usize = 3;
const FOLLOWERS: usize = 5;
const REFUSALS: usize = 10;

/// The sentence that introduces the refusals of `plan`.
pub(crate) fn summarize_refusals(plan: &Plan) -> &'static str {
    match plan.guard.refusals.iter().all(|refusal| refusal.kind == ConsentKind::Forget) {
        true => "This plan drops from the state what may still exist.",
        false => "This plan destroys or creates again what nobody asked to change.",
    }
}

/// The lines between the heading of a change and its diff.
pub(super) fn notes(page: &mut Page, change: &Change) {
    let notes = &change.metadata;
    if notes.undecided {
        note(page, "the apply decides once the values are known, and keeps it if it can");
    }
    // A plain create needs no excuse. One that stands in for a lost object does.
    let again = change.action == Action::Create
        && notes
            .causes
            .iter()
            .any(|it| matches!(it.kind, CauseKind::Vanished | CauseKind::Upstream));
    if change.action.is_replace() || again {
        for cause in notes.causes.iter().take(CAUSES) {
            page.put("  # cause: ").paint(CYAN, cause.kind.name());
            if let Some(path) = &cause.path {
                page.put(format_args!(", through {path}"));
            }
            page.put(": ").put(&cause.summary);
            if let Some(place) = last_place(cause) {
                page.paint(FAINT, format_args!(" ({place})"));
            }
            page.end_line();
        }
        if notes.causes.len() > CAUSES {
            note(page, format_args!("and {}", counted(notes.causes.len() - CAUSES, "more cause")));
        }
    }
    if !notes.held_paths.is_empty() {
        let paths = change.describe_held_paths();
        note(
            page,
            format_args!("held as it is, to avoid a phantom replacement: {}", paths.join(", ")),
        );
    }
    if notes.skips_destroy_provisioners {
        note(
            page,
            "its destroy provisioners will not run, because the new object is created first",
        );
    }
    if !notes.create_before_destroy_chain.is_empty() {
        page.put("  # create_before_destroy is inherited, by way of:").end_line();
        chain(page, &notes.create_before_destroy_chain);
    }
}

fn chain(page: &mut Page, links: &[CauseStep]) {
    links_in_columns(page, links, |page, _| _ = page.put("  #   "));
}

/// The one line on objects that another tool applied last.
pub(super) fn unrecorded(page: &mut Page, plan: &Plan) {
    let (has, them) = match plan.guard.unrecorded {
        0 => return,
        1 => ("has", "it"),
        _ => ("have", "them"),
    };
    let objects = counted(plan.guard.unrecorded, "object");
    let line =
        format_args!("{objects} {has} no record from firma yet; one apply gives {them} one.");
    page.end_line().paint(FAINT, line).end_line();
}

/// What becomes of an apply of this plan, if it holds something that nobody asked for.
pub(crate) fn verdict(plan: &Plan) -> Option<&'static str> {
    (!plan.guard.refusals.is_empty()).then_some(match plan.options.policy.guard {
        GuardMode::Enforce
            if plan.guard.refusals.iter().all(|refusal| plan.is_deferred(refusal)) =>
        {
            "Without consent, -auto-approve or a saved plan destroys the rest, keeps these \
             entries in the state, and fails. Typing \"yes\" at the prompt gives consent."
        }
        GuardMode::Enforce => {
            "Applying this plan needs consent: without it, -auto-approve or a saved plan is \
             refused before any change. Typing \"yes\" at the prompt gives it."
        }
        GuardMode::Warn => "The guard is set to warn, so the apply goes ahead without consent.",
    })
}

/// The last lines of a plan whose apply needs consent.
pub(crate) fn consent_needed(page: &mut Page, plan: &Plan, verdict: &str) {
    page.rule().end_line().paint(YELLOW.bold(), summarize_refusals(plan)).end_line();
    refusals(page, plan);
    page.end_line().prose(0, verdict);
}

/// Each object that needs consent, with the ways forward.
pub(crate) fn refusals(page: &mut Page, plan: &Plan) {
    let refusals = &plan.guard.refusals;
    for refusal in refusals.iter().take(REFUSALS) {
        page.end_line()
            .spaces(2)
            .paint(BOLD, &refusal.addr)
            .put(format_args!(" ({})", refusal.kind));
        page.end_line().prose(4, &refusal.explanation);
        if !refusal.dependents.is_empty() {
            page.put("    With it:").end_line();
        }
        page.some_of(6, &refusal.dependents, FOLLOWERS);
        for way in &refusal.remediations {
            page.put(format_args!("    {}:", way.purpose))
                .paint(BOLD, way.indent_instructions(6))
                .end_line();
        }
    }
    if let Some(rest) = refusals.get(REFUSALS..).filter(|rest| !rest.is_empty()) {
        page.end_line().put("  And likewise:").end_line();
        for refusal in rest {
            page.put(format_args!("    {} ({})", refusal.addr, refusal.kind)).end_line();
        }
    }
}
