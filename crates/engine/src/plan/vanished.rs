//! Objects that are gone though the configuration asks for them, and creates that were cut off.

use firma_config::decode::Decoded;
use firma_model::{Cause, CauseKind, ConsentKind, ResourceObject, UnrequestedRoot};
use firma_state::VanishedObject;
use firma_syntax::Diagnostic;
use firma_value::Value;

use super::managed::Planned;
use super::missing::{Outcome, ReadStatus};
use super::refresh::Refreshed;
use super::{Finding, Planner};
use crate::guard::consent::Advice;
use crate::guard::{self, last_known, recovery, rediscover};
use crate::instance::{Instance, Site};
use crate::walk::Attempt;

pub(super) struct Lost {
    /// The object as it was last known. A create that was cut off left none.
    pub last: Option<Refreshed>,
    /// Why no successor was found.
    pub search: Option<String>,
}

fn vanished(site: &Site, summary: &str) -> Cause {
    let unasked = (!site.may_vanish())
        .then(|| UnrequestedRoot { kind: ConsentKind::Recreate, root: site.addr.clone() });
    Cause { unrequested_root: unasked, ..Cause::new(CauseKind::Vanished, summary) }
}

pub(super) fn cut_off(site: &Site) -> Cause {
    vanished(site, "an earlier create was cut off, and may have gone through")
}

impl Planner<'_> {
    /// Tells an object that exists from one that is lost, and from one that never was.
    pub(super) fn sort_out(
        &self,
        site: &Site,
        refreshed: Option<Refreshed>,
        finding: &Finding,
    ) -> (Option<Refreshed>, Option<Lost>) {
        let record = &self.state.record;
        let is_destroyed = finding
            .missing
            .as_ref()
            .is_some_and(|missing| matches!(missing.status, ReadStatus::DestroyedAfterSnapshot));
        // A generated value of a missing state has no successor. `generated_values` guards its create.
        let entry = (record.vanished.get(&site.addr))
            .filter(|_| !is_destroyed && self.find_regeneration_cause(site).is_none());
        let last = match refreshed {
            Some(refreshed) if !refreshed.now.value.is_null() => return (Some(refreshed), None),
            Some(refreshed) => {
                Some(Refreshed { now: ResourceObject::new(refreshed.stored.clone()), ..refreshed })
            }
            None => entry.and_then(|vanished| recall(site, vanished)),
        };
        let is_lost =
            last.is_some() || entry.is_some() || record.unfinished_creates.contains_key(&site.addr);
        (None, is_lost.then_some(Lost { last, search: None }))
    }

    pub(super) fn plan_recreation(
        &self,
        instance: &Instance,
        config: &Decoded,
        lost: Lost,
        finding: &mut Finding,
    ) -> Attempt<Planned> {
        let site = &instance.site;
        let mut planned = self.plan_creation(instance, config, finding)?;
        let is_cut_off = self.state.record.unfinished_creates.contains_key(&site.addr);
        let lost_with =
            lost.last.as_ref().and_then(|last| last.record.as_ref()?.vanished_after.clone());
        let snapshot = finding.vanished.as_ref().and_then(|entry| entry.snapshot);
        let mut causes = match lost_with {
            _ if is_cut_off => vec![cut_off(site)],
            Some(other) => {
                let cause = Cause::new(
                    CauseKind::Upstream,
                    format!("it was lost when {other} was applied"),
                );
                vec![Cause { upstream: Some(other), ..cause }]
            }
            None if snapshot.is_some() => vec![vanished(site, "its state file is missing")],
            None => vec![vanished(site, "it is gone, and firma did not destroy it")],
        };
        let needs_excuse = causes.iter().all(|cause| cause.unrequested_root.is_some());
        if needs_excuse && self.options.replace.contains(&site.addr) {
            causes.push(Cause::new(CauseKind::Requested, "-replace names it"));
        } else if let Some(last) = &lost.last
            && needs_excuse
            && !is_cut_off
            && snapshot.is_none()
        {
            causes.extend(self.excuses(instance, config, last)?);
        }

        if needs_excuse && causes.len() > 1 {
            let detail = "It would have been replaced anyway, so it is created again. If it lives on under another id, that object stays untracked.";
            self.walk.report([Diagnostic::warning(format!("{} was gone", site.addr), detail)]);
            finding.set_missing_outcome(Outcome::Replaced);
        } else if needs_excuse {
            let last = lost.last.as_ref().map_or(&planned.seen, |last| &last.stored);
            let advice =
                Advice { search: lost.search, ..self.advise_recovery(site, last, finding) };
            finding.advice = Some(Box::new(advice));
        }
        planned.change.metadata.causes = causes;
        planned.story.expired = site.may_vanish();
        if let Some(last) = lost.last {
            (planned.story.before, planned.story.stored) = (last.stored.clone(), last.stored);
        }
        Ok(planned)
    }

    /// The evidence and the safe remediations for a `recreate` refusal. `last` is the object as
    /// last known, or as planned if its create was interrupted.
    fn advise_recovery(&self, site: &Site, last: &Value, finding: &Finding) -> Advice {
        let (addr, mut advice) = (&site.addr, Advice::default());
        if self.options.policy.allows(ConsentKind::Recreate, addr) {
            return advice;
        }
        if let Some((missing, entry)) = finding.missing.as_ref().zip(finding.vanished.as_ref()) {
            advice.differences.extend(last_known::describe_attributes(entry));
            if let Some(doubt) = missing.find_own_doubt() {
                advice.differences.push(doubt.describe(&finding.provider));
            }
            let snapshot = entry.snapshot;
            advice
                .recoveries
                .extend(snapshot.map(|origin| recovery::restore_snapshot(origin, self.options)));
            advice.recoveries.extend(missing.has_location_changed.then(recovery::correct_location));
        }
        let successors = rediscover::suggestions(site, last, &self.census);
        advice.recoveries.extend(successors.iter().map(|id| recovery::adopt_successor(addr, id)));
        advice.recoveries.push(recovery::adopt_any_id(addr));
        if finding.vanished.as_ref().is_some_and(|entry| entry.snapshot.is_none()) {
            advice.recoveries.push(recovery::add_rediscover_rule(addr));
        }
        advice
    }

    /// What would have replaced the object had it still been there, as far as someone asked for that.
    fn excuses(
        &self,
        instance: &Instance,
        config: &Decoded,
        last: &Refreshed,
    ) -> Attempt<Vec<Cause>> {
        if last.tainted {
            return Ok(vec![Cause::new(CauseKind::Tainted, "it is tainted")]);
        }
        if let Some(cause) = instance.find_pending_cause(&last.pending) {
            return Ok(vec![cause]);
        }
        let site = &instance.site;
        let prior = ResourceObject::new(last.stored.unmarked_deep());
        // A provider may fail to plan for an object that is gone. That leaves no excuse.
        let Ok(proposal) = site.propose(&prior, &config.value, &[]) else { return Ok(Vec::new()) };
        let reconfigured = guard::provider_news(&self.state.record, last.record.as_deref(), site)
            .may_be_reconfigured;
        Ok(self
            .judging(instance, config, last, &[], |judge| judge.excuses(&proposal, reconfigured)))
    }
}

fn recall(site: &Site, vanished: &VanishedObject) -> Option<Refreshed> {
    let now = site.load_vanished(vanished)?;
    Some(Refreshed {
        stored: now.value.clone(),
        now,
        record: vanished.record.clone(),
        tainted: vanished.tainted,
        pending: vanished.pending.as_deref().cloned().unwrap_or_default(),
    })
}
