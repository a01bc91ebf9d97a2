//! Looks for the successor of an object that vanished.

use firma_eval::{Evaluator, Host, Resolved, Scope};
use firma_model::{ImportKey, RediscoverRule, ResourceObject};
use firma_syntax::{Diagnostic, Span};
use firma_value::{Step, Type, Value};

use super::census::{Census, id_of};
use crate::compare;
use crate::instance::Site;
use crate::walk::Attempt;

/// How many successors a refusal suggests.
const MOST_SUGGESTED: usize = 3;

/// The import id and the object.
pub(crate) type Search = Result<(String, ResourceObject), SearchFailure>;

/// Why a search gave no successor.
#[derive(Clone)]
pub(crate) struct SearchFailure {
    /// One or more sentences.
    pub reason: String,
    /// Whether the search showed that there is no successor.
    pub is_conclusive: bool,
}

impl SearchFailure {
    pub fn inconclusive(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), is_conclusive: false }
    }
}

struct LostObject<'a> {
    value: &'a Value,
    host: &'a Host,
}

impl Scope for LostObject<'_> {
    fn resolve(&self, root: &str, _: &[Step], span: &Span) -> Result<Resolved, Diagnostic> {
        match root {
            "self" => Ok(Resolved { value: self.value.clone(), used: 0 }),
            _ => Err(Diagnostic::error(
                "Invalid reference",
                "A rediscover command can read only self.",
            )
            .at(span)),
        }
    }

    fn host(&self) -> &Host {
        self.host
    }
}

/// A mistake in the rule is an error. A command that fails is only a search that found nothing.
pub(crate) fn search(
    site: &Site,
    rule: &RediscoverRule,
    lost: &Value,
    census: &Census,
) -> Attempt<Search> {
    let wrong =
        |detail: String, span: &Span| Diagnostic::error("Invalid rediscover rule", detail).at(span);
    if let Some(name) =
        rule.match_attributes.iter().find(|name| site.schema.block.ty().attribute(name).is_none())
    {
        return Err(wrong(
            format!("{} has no attribute named {name:?} to match.", rule.type_name),
            &rule.span,
        )
        .into());
    }
    let command = Evaluator::new(&LostObject { value: lost, host: &site.walk.host })
        .evaluate(&rule.command)?;
    let words = command.convert(&Type::list(Type::String)).ok();
    let argv: Option<Vec<String>> =
        words.as_ref().and_then(|it| it.elements()?.iter().map(compare::text).collect());
    let Some(argv) = argv.filter(|argv| !argv.is_empty()) else {
        return Err(wrong(
            "The command must be a list of strings, none of them null.".into(),
            rule.command.span(),
        )
        .into());
    };
    let runtime = site.walk.runtime;
    let output = match runtime.commands.run_command(&argv, runtime.stop) {
        Ok(output) => output,
        Err(_) if !command.deep_marks().is_empty() => {
            return Ok(Err(SearchFailure::inconclusive("The rediscover command failed.")));
        }
        Err(why) => {
            let reason = format!("The rediscover command {}.", why.trim_end_matches('.'));
            return Ok(Err(SearchFailure::inconclusive(reason)));
        }
    };

    let mut ids: Vec<_> = output.split_whitespace().filter(|id| !census.tracks(site, id)).collect();
    ids.sort_unstable();
    ids.dedup();
    let (mut matches, mut unread) = (Vec::new(), Vec::new());
    let mut is_conclusive = true;
    for id in &ids {
        match site.import(&ImportKey::Id(id.to_string())) {
            Ok(found)
                if census.is_untracked(site, &found.value) && agrees(rule, lost, &found.value) =>
            {
                matches.push((id.to_string(), found))
            }
            Ok(_) => {}
            Err(errors) => {
                is_conclusive &= id_of(lost) == Some(*id)
                    || errors.iter().any(|error| error.summary == Site::IMPORT_NOT_FOUND);
                unread.push(*id);
            }
        }
    }
    let unread = if unread.is_empty() {
        String::new()
    } else {
        format!(" These could not be read: {}.", unread.join(", "))
    };
    let names = rule.match_attributes.join(", ");
    Ok(match matches.len() {
        1 => Ok(matches.remove(0)),
        0 => {
            let reason = format!(
                "Of {} untracked candidates from the rediscover command, none agrees on {names}.{unread}",
                ids.len()
            );
            Err(SearchFailure { reason, is_conclusive })
        }
        _ => {
            let ids: Vec<_> = matches.into_iter().map(|(id, _)| id).collect();
            Err(SearchFailure::inconclusive(format!(
                "Several candidates from the rediscover command agree on {names}: {}.",
                ids.join(", ")
            )))
        }
    })
}

fn agrees(rule: &RediscoverRule, lost: &Value, found: &Value) -> bool {
    rule.match_attributes.iter().all(|name| {
        lost.get(name).zip(found.get(name)).is_some_and(|(one, other)| compare::alike(one, other))
    })
}

/// The ids of the untracked objects that have most in common with the lost one, if the provider
/// can list them.
pub(crate) fn suggestions(site: &Site, lost: &Value, census: &Census) -> Vec<String> {
    let listed = census.listed(site);
    let likeness = |object: &Value| {
        let set =
            lost.entries().into_iter().flatten().filter(|(_, value)| !compare::is_blank(value));
        set.filter(|(name, value)| object.get(name).is_some_and(|it| compare::alike(it, value)))
            .count()
    };
    let untracked = listed.iter().filter(|object| census.is_untracked(site, object));
    let mut ranked: Vec<_> = untracked
        .filter_map(|it| Some((std::cmp::Reverse(likeness(it)), id_of(it)?.to_string())))
        .collect();
    ranked.sort();
    ranked.into_iter().take(MOST_SUGGESTED).map(|(_, id)| id).collect()
}
