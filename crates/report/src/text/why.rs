//! The answer of `firma why`, for people.

use std::collections::{HashMap, HashSet};
use std::io::{self, Write};

use firma_eval::counted;
use firma_model::{Action, Cause, CauseStep, Change, ConfigResource};

use super::change::fate;
use super::story;
use crate::look::{BOLD, CYAN, FAINT, Look, RED};
use crate::page::Page;
use crate::why::{Account, Answer, Remark};

/// How many causes of one object are spelt out.
const CAUSES: usize = 5;

/// Like instances of one block are answered for once.
pub fn why(out: &mut dyn Write, answer: &Answer, look: Look) -> io::Result<()> {
    let (mut groups, mut places) = (Vec::<(&Account, usize)>::new(), HashMap::new());
    for account in &answer.accounts {
        let likeness = account.change.as_ref().map(|change| {
            let causes: Vec<_> =
                change.metadata.causes.iter().map(|it| (it.kind, &it.path)).collect();
            let remarks: Vec<_> =
                account.values.iter().map(|it| (it.quality, &it.attributes)).collect();
            (change.addr.resource.config(), &account.fate, causes, remarks)
        });
        let place = likeness.map_or(groups.len(), |it| *places.entry(it).or_insert(groups.len()));
        match groups.get_mut(place) {
            Some((_, others)) => *others += 1,
            None => groups.push((account, 0)),
        }
    }
    let (mut page, mut told) = (Page::new(look), HashSet::new());
    for (at, (account, others)) in groups.into_iter().enumerate() {
        if at > 0 {
            page.rule().end_line();
        }
        one(&mut page, answer, account, others, &mut told);
        page.flush_to(out)?;
    }
    Ok(())
}

/// `told` has the blocks that earlier answers gave as upstream. A long chain is spelt out once.
fn one(
    page: &mut Page,
    answer: &Answer,
    account: &Account,
    others: usize,
    told: &mut HashSet<ConfigResource>,
) {
    heading(page, &account.address, &account.fate, account.action);
    if others > 0 {
        page.paint(FAINT, format_args!("The same goes for {}.", counted(others, "other instance")));
        page.end_line();
    }
    if let Some(change) = &account.change {
        let hides = account.values.iter().any(|it| matches!(it.quality, "ignored" | "held"));
        if !change.requires_apply() && !hides {
            page.put("The provider finds that it matches its configuration.").end_line();
        }
        causes(page, change);
        let (mut blocks, mut is_cut) = (HashSet::new(), false);
        let upstream = answer.upstream([change].into_iter(), |it| {
            let block = it.addr.resource.config();
            is_cut |= told.contains(&block);
            !told.contains(&block) && blocks.insert(block)
        });
        told.extend(blocks);
        for change in &upstream {
            heading(page.end_line(), &change.addr.to_string(), &fate(change), change.action);
            causes(page, change);
        }
        if is_cut {
            page.end_line().paint(FAINT, "What lies further upstream is told above.").end_line();
        }
        let roots = answer.roots([change].into_iter().chain(upstream));
        if !roots.is_empty() {
            page.end_line();
        }
        for root in roots {
            story::root(page.paint(BOLD, "Root cause: "), &root).end_line();
        }
    }
    if !account.create_first.is_empty() {
        page.end_line().paint(BOLD, "The new object is created before the old one is destroyed.");
        page.end_line().spaces(2).put(match account.create_first.first().and_then(|it| it.location.as_ref()) {
            None => "No other order suits:",
            Some(_) if account.create_first.len() == 1 => "It sets create_before_destroy:",
            Some(_) => "It inherits create_before_destroy from a dependent, which reads it by this way:",
        });
        chain(page.end_line(), &account.create_first);
    }
    account.values.iter().for_each(|it| remark(page, it));
}

fn heading(page: &mut Page, address: &str, fate: &str, action: Action) {
    page.paint(BOLD, address).spaces(1);
    if action.destroys() {
        page.paint(RED.bold(), fate)
    } else {
        page.put(fate)
    };
    page.put('.').end_line();
}

/// Each cause of a change, with its links.
pub(crate) fn causes(page: &mut Page, change: &Change) {
    let all = &change.metadata.causes;
    for Cause { kind, summary, chain: links, .. } in all.iter().take(CAUSES) {
        page.put("  Because ")
            .paint(CYAN, summary)
            .paint(FAINT, format_args!(" ({})", kind.name()));
        chain(page.end_line(), links);
    }
    if all.len() > CAUSES {
        page.put(format_args!("  and {}", counted(all.len() - CAUSES, "more cause"))).end_line();
    }
}

fn remark(page: &mut Page, Remark { quality, attributes, summary, chain: links }: &Remark) {
    let state = match *quality {
        "unknown" => "Known only after apply",
        "sensitive" => "Sensitive",
        _ => "Left as it is",
    };
    page.end_line().paint(BOLD, state);
    if !attributes.is_empty() {
        page.put(": ").put(attributes.join(", "));
    }
    chain(page.end_line().put("  Because ").paint(CYAN, summary).end_line(), links);
}

fn chain(page: &mut Page, links: &[CauseStep]) {
    links_in_columns(page, links, |page, at| {
        page.spaces(4).paint(FAINT, if at == 0 { "  " } else { "← " });
    });
}

/// One link on each line, after what `begin` puts there.
pub(super) fn links_in_columns(
    page: &mut Page,
    links: &[CauseStep],
    begin: impl Fn(&mut Page, usize),
) {
    let width = links.iter().map(|link| link.subject.chars().count()).max().unwrap_or(0);
    for (at, CauseStep { subject, location: place }) in links.iter().enumerate() {
        begin(page, at);
        page.put(subject);
        if let Some(place) = place {
            page.spaces(width + 2 - subject.chars().count()).paint(FAINT, place);
        }
        page.end_line();
    }
}
