//! Plans an object again that was read back after the apply. What still differs is reported and recorded.

use std::collections::{BTreeMap, HashSet};

use firma_model::{Converge, InstanceAddr, ResourceObject};
use firma_state::{Difference, ObjectRecord};
use firma_syntax::{Diagnostic, Severity};
use firma_value::{Path, Value};

use super::Applier;
use crate::compare::{self, reach};
use crate::guard::{self, AliasSearch, Exemption, overlaps, print_path, wording};
use crate::instance::{Instance, Seat, Site};
use crate::walk::Attempt;

/// Enough to see a path go there and back twice.
const LONGEST_HISTORY: usize = 5;

/// An instance that was created or updated. Both values have their marks.
pub(super) struct Written {
    pub seat: Seat,
    pub is_created: bool,
    pub config: Value,
    pub object: ResourceObject,
}

/// One object under the check.
struct Check<'c> {
    site: &'c Site<'c>,
    config: &'c Value,
    /// As the state has it, and as it was just read.
    stored: &'c Value,
    read: &'c ResourceObject,
    /// It was not applied itself, so its differences prove nothing.
    is_bystander: bool,
}

impl Applier<'_> {
    pub(super) fn record_of(&self, addr: &InstanceAddr) -> Option<ObjectRecord> {
        self.books.current(addr)?.record.as_deref().cloned()
    }

    pub(super) fn check_written(
        &self,
        site: &Site,
        written: &Written,
        read: &ResourceObject,
    ) -> Attempt<()> {
        let Some(mut record) = self.record_of(&site.addr) else { return Ok(()) };
        let stored = &written.object.value;
        record.drifted_paths.extend(self.unseen_drift(
            &site.addr,
            stored,
            &site.marked_like(&read.value, stored),
        ));
        let checked = self.compare(
            &Check { site, config: &written.config, stored, read, is_bystander: false },
            &mut record,
        );
        record.baseline =
            guard::baseline(record.salt, &site.marked_like(&read.value, stored), stored);
        checked.map(|()| self.books.annotate(&site.addr, record))
    }

    /// `before` is the marked object just before the apply.
    pub(super) fn check_bystander(
        &self,
        site: &Site,
        instance: Option<&Instance>,
        before: &Value,
        read: &ResourceObject,
    ) -> Attempt<()> {
        let record = self.record_of(&site.addr);
        let changed = compare::differences(before, &site.marked_like(&read.value, before));
        let Some(mut record) = record.filter(|_| !changed.is_empty()) else { return Ok(()) };
        // The baseline moves, so drift from before this apply is remembered apart.
        record.drifted_paths = guard::drifted_paths(Some(&record), before, before);
        record.side_effect_paths.extend(changed.iter().map(|path| print_path(path)));
        record.side_effect_paths.sort();
        record.side_effect_paths.dedup();
        let stored = self
            .books
            .current(&site.addr)
            .and_then(|object| crate::instance::stored::decode(&site.schema, &object));
        let stored = &stored.unwrap_or_else(|| site.nothing().value);
        record.baseline =
            guard::baseline(record.salt, &site.marked_like(&read.value, before), stored);
        let checked = instance.map(|instance| {
            let config = &instance.configure()?.value;
            self.compare(&Check { site, config, stored, read, is_bystander: true }, &mut record)
        });
        self.books.annotate(&site.addr, record);
        checked.unwrap_or(Ok(()))
    }

    /// Plans the object that was read, and enters what differs in its record.
    fn compare(&self, check: &Check, record: &mut ObjectRecord) -> Attempt<()> {
        let Check { site, config, stored, read, is_bystander } = *check;
        let proposal = site.propose(read, config, &[])?;
        let (object, planned) = (
            site.marked_like(&read.value, config),
            site.marked_like(&proposal.planned.value, config),
        );
        let is_free =
            |path: &Path| !proposal.forcing.iter().any(|forcing| compare::overlap(forcing, path));
        let others = compare::differences(&object, &planned).into_iter().filter(is_free);

        let earlier = std::mem::take(&mut record.differences).into_iter();
        let mut earlier: BTreeMap<_, _> = earlier.map(|it| (it.path.clone(), it)).collect();
        let mut seen = HashSet::new();
        let change = self.changes.get(&site.addr);
        let preserved_paths = change.map_or_default(|change| change.preserved_paths());
        for (path, forcing) in proposal
            .forcing
            .iter()
            .map(|path| (path.clone(), true))
            .chain(others.map(|path| (path, false)))
        {
            let key = guard::get_recorded_path(&path, config, stored);
            // What an update preserved is drift, and no evidence of a phantom.
            let is_preserved = preserved_paths.iter().any(|other| compare::overlap(other, &path));
            if is_preserved || !seen.insert(key.clone()) {
                continue;
            }
            let known = earlier.remove(&key);
            let held = Some(guard::held_digest(
                record.salt,
                &reach(&object, &path),
                &reach(stored, &path),
            ));
            let was_proven = known
                .as_ref()
                .is_some_and(|it| it.forces_replacement && it.history.last() == Some(&held));
            let kept = forcing
                && known.as_ref().is_some_and(|it| it.kept && it.history.last() == Some(&held));
            let mut history = known.as_ref().map_or_default(|it| it.history.clone());
            let (was_reported, flips) =
                (history.contains(&held), history.contains(&held) && history.last() != Some(&held));
            let is_proven = forcing && (!is_bystander || was_proven);
            let wanted = reach(&planned, &path);
            if !compare::alike(&reach(&object, &path), &wanted) || !site.is_stored(&path) {
                let next = Next::of(site, forcing, is_proven);
                self.tell(site, &path, (config, &object), next, was_reported, flips);
            }
            history.push(held);
            let (salt, config_print) = (record.salt, record.config.as_ref());
            let planned_digest = guard::wanted_digest(salt, config_print, &path, &wanted);
            let search = AliasSearch {
                salt,
                path: &path,
                planned: &wanted,
                planned_digest,
                config,
                object: &object,
            };
            let (alias, alias_digest) = match forcing {
                true => search.resolve_alias(known.as_ref()),
                false => known.map_or_default(|it| (it.alias, it.alias_digest)),
            };
            record.differences.push(Difference {
                path: key,
                forces_replacement: is_proven,
                kept,
                planned: planned_digest,
                history,
                alias,
                alias_digest,
            });
        }
        // A kept path may force a replacement only beside an update, or once another path is held.
        record.differences.extend(earlier.extract_if(.., |_, it| it.kept).map(|(_, it)| it));
        // A path that has matched twice running is settled.
        earlier.retain(|_, it| {
            it.history.last() != Some(&None)
                && !record.differences.iter().any(|now| overlaps(&now.path, &it.path))
        });
        record.differences.extend(earlier.into_values().map(|it| Difference {
            forces_replacement: false,
            history: [it.history, vec![None]].concat(),
            ..it
        }));
        for Difference { history, .. } in &mut record.differences {
            history.drain(..history.len().saturating_sub(LONGEST_HISTORY));
        }
        record.differences.sort_by(|left, right| left.path.cmp(&right.path));
        Ok(())
    }

    fn tell(
        &self,
        site: &Site,
        path: &Path,
        (config, object): (&Value, &Value),
        next: Next,
        was_reported: bool,
        flips: bool,
    ) {
        let (addr, policy) = (&site.addr, &self.plan.options.policy);
        let is_kept =
            policy.keep_rules.iter().chain(&policy.keep).any(|pattern| pattern.covers(addr));
        let was_held = self.changes.get(addr).is_some_and(|change| {
            change.metadata.held_paths.iter().any(|it| compare::overlap(it, path))
        });
        let path = &path.truncate_at_marks(&[config, object]);
        let fix = wording::fix(path, config, object);
        self.walk.report(match () {
            _ if was_reported && (is_kept || (was_held && policy.converge == Converge::Warn)) => {
                None
            }
            _ if flips => {
                let detail =
                    "Each apply undoes what the one before did. Two resources may both manage it.";
                Some(self.finding(
                    format!("{addr}: {path} flips between the same values from apply to apply"),
                    detail.into(),
                ))
            }
            _ if was_reported => {
                Some(self.finding(format!("{addr} still differs at {path}: {fix}"), String::new()))
            }
            _ => {
                let asked = reach(&site.with_secrets_marked(config), path);
                let (found, asked) = (
                    wording::show(&reach(object, path).marked(asked.deep_marks())),
                    wording::show(&asked),
                );
                let detail = format!(
                    "  configured: {asked}\n  came back:  {found}\n\n{} To settle it, {fix}.",
                    next.sentence()
                );
                let finding = self.finding(
                    format!(
                        "{addr} differs from its configuration at {path}, just after the apply"
                    ),
                    detail,
                );
                let span = site.declared.map(|it| it.span_of(path));
                Some(span.iter().fold(finding, Diagnostic::at))
            }
        });
    }

    pub(super) fn finding(&self, summary: String, detail: String) -> Diagnostic {
        let is_error = self.plan.options.policy.converge == Converge::Error;
        Diagnostic::new(if is_error { Severity::Error } else { Severity::Warning }, summary, detail)
    }
}

/// What the next apply would do about a difference.
#[derive(Clone, Copy)]
enum Next {
    Update,
    Hold,
    Ask,
    Replace,
}

impl Next {
    fn of(site: &Site, forcing: bool, is_proven: bool) -> Self {
        match site.exemption() {
            _ if !forcing => Self::Update,
            Exemption::All => Self::Replace,
            Exemption::None if is_proven => Self::Hold,
            _ => Self::Ask,
        }
    }

    fn sentence(self) -> &'static str {
        match self {
            Self::Update => "The next apply would update it again.",
            Self::Hold => {
                "The provider would have the next apply replace it for this. firma will keep it."
            }
            Self::Ask => "The next apply would replace it, if given consent.",
            Self::Replace => "The next apply would replace it.",
        }
    }
}
