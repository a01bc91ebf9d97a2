//! Reads objects back after an apply, and reports those that it lost as a side effect.
//!
//! The first pass reads the written objects and the bystanders. If one of them is lost, or has lost a
//! member, the next pass reads the objects that depend on it. No object is in two passes.
//!
//! An eventually consistent service may not return an object that exists. So each pass reads the
//! missing objects again, all after one shared delay, and an object is lost only if it stays missing
//! and a change that can have removed it was carried out.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use firma_model::InstanceAddr;
use firma_state::ObjectRecord;
use firma_syntax::{Diagnostic, Diagnostics};
use parking_lot::Mutex;

use super::Applier;
use super::at_risk::{Readings, loses_member};
use super::bystanders::{Bystander, load_object};
use super::converge::Written;
use super::later_changes::LaterChanges;
use super::reader::ObjectReader;
use crate::guard::consent::targets_around;
use crate::guard::{self, Exemption};
use crate::instance::{Instance, Seat};
use crate::walk::Attempt;

/// The delay before each further read of a missing object.
const RETRY_DELAYS_MS: [u64; 5] = [200, 600, 1500, 3000, 5000];
/// The longer delays are only for a written object whose absence would fail the apply.
const DEFAULT_RETRY_COUNT: usize = 3;

enum Subject {
    Written(Written),
    Bystander(Bystander),
}

struct Candidate {
    addr: InstanceAddr,
    subject: Subject,
    /// The object whose change is to blame if this one is missing.
    cause: Option<InstanceAddr>,
}

enum ReadOutcome {
    Present { has_lost_member: bool },
    Missing,
    Failed(Diagnostics),
}

impl Applier<'_> {
    pub(super) fn converge(&self, bystanders: Vec<Bystander>) {
        let mut candidates = self.list_candidates(bystanders);
        let mut checked: HashSet<_> =
            candidates.iter().map(|candidate| candidate.addr.clone()).collect();
        let (mut unverified, mut lost) = (Vec::new(), Vec::new());
        while !candidates.is_empty() {
            let outcomes = self.read_with_retries(&candidates);
            if self.walk.runtime.stop.is_cancelled() {
                break;
            }
            let (known_loss_count, mut reduced) = (lost.len(), Vec::new());
            for (Candidate { addr, subject, cause }, outcome) in
                candidates.into_iter().zip(outcomes)
            {
                match (outcome, cause, subject) {
                    (ReadOutcome::Present { has_lost_member: true }, Some(cause), _) => {
                        reduced.push((addr, cause))
                    }
                    (ReadOutcome::Missing, Some(cause), _) => lost.push((addr, cause)),
                    (ReadOutcome::Missing, None, _) => unverified.push((addr, None)),
                    (ReadOutcome::Failed(errors), _, Subject::Written(_)) => {
                        unverified.push((addr, Some(errors)))
                    }
                    // A bystander that cannot be read stays as it is in the state.
                    (ReadOutcome::Present { .. } | ReadOutcome::Failed(_), ..) => {}
                }
            }
            self.blame_lost_parents(&mut unverified, &mut lost);
            let mut dependents =
                self.find_dependent_bystanders(&lost[known_loss_count..], &checked);
            checked.extend(dependents.iter().map(|bystander| bystander.addr.clone()));
            // A lost member is too little evidence for an object that the plan did not refresh.
            let siblings = self.find_dependent_bystanders(&reduced, &checked);
            dependents.extend(siblings.into_iter().filter(|sibling| sibling.before.is_some()));
            checked.extend(dependents.iter().map(|bystander| bystander.addr.clone()));
            candidates = (dependents.into_iter())
                .filter(|bystander| self.has_old_object(&bystander.addr))
                .map(|bystander| Candidate {
                    addr: bystander.addr.clone(),
                    cause: bystander.causes.first().cloned(),
                    subject: Subject::Bystander(bystander),
                })
                .collect();
        }
        lost.iter().for_each(|(addr, cause)| self.report_loss(addr, cause));
        for (addr, errors) in unverified {
            self.report_unverified(&addr, errors);
        }
    }

    /// Returns `false` if the apply has started to replace the object at `addr`.
    fn has_old_object(&self, addr: &InstanceAddr) -> bool {
        self.find_current_step(addr).is_none_or(|step| {
            let stage = step.stage.lock();
            !stage.destroyed && stage.deposed.is_none()
        })
    }

    fn list_candidates(&self, bystanders: Vec<Bystander>) -> Vec<Candidate> {
        let started_steps = self.steps.iter().filter(|step| step.stage.lock().ended_at.is_some());
        let started: HashSet<_> = started_steps.map(|step| &step.change.addr).collect();
        let written = std::mem::take(&mut *self.written.lock());
        let written_addrs: HashSet<_> =
            written.iter().map(|written| written.seat.addr(self.walk)).collect();
        let (mut candidates, mut causes) = (Vec::new(), HashMap::new());
        for bystander in bystanders {
            let addr = bystander.addr.clone();
            let Some(cause) =
                bystander.causes.iter().find(|cause| started.contains(cause)).cloned()
            else {
                continue;
            };
            if written_addrs.contains(&addr) {
                causes.insert(addr, cause);
            } else if self.has_old_object(&addr) {
                let subject = Subject::Bystander(bystander);
                candidates.push(Candidate { addr, subject, cause: Some(cause) });
            }
        }
        let later_changes = LaterChanges::new(self);
        let written = written.into_iter().map(|written| {
            let addr = written.seat.addr(self.walk);
            let cause = (causes.remove(&addr).filter(|_| !written.is_created))
                .or_else(|| later_changes.find_cause(&addr));
            Candidate { addr, subject: Subject::Written(written), cause }
        });
        written.chain(candidates).collect()
    }

    /// Moves each missing object that reads a lost one, directly or not, from `unverified` to `lost`.
    fn blame_lost_parents(
        &self,
        unverified: &mut Vec<(InstanceAddr, Option<Diagnostics>)>,
        lost: &mut Vec<(InstanceAddr, InstanceAddr)>,
    ) {
        let readings = Readings::new(&self.plan.prior_state);
        let (mut cause_by_target, mut indexed_count) = (HashMap::new(), 0);
        while indexed_count < lost.len() && !unverified.is_empty() {
            for (addr, cause) in
                lost[indexed_count..].iter().filter(|(addr, _)| !self.is_exempt(addr))
            {
                let targets = targets_around(addr).into_iter();
                cause_by_target.extend(targets.map(|target| (target, cause.clone())));
            }
            indexed_count = lost.len();
            unverified.retain(|(addr, errors)| {
                let object = self.books.current(addr).filter(|_| errors.is_none());
                let reads = object.map_or_default(|object| readings.of(addr, &object));
                let cause = reads.iter().find_map(|target| cause_by_target.get(target));
                lost.extend(cause.map(|cause| (addr.clone(), cause.clone())));
                cause.is_none()
            });
        }
    }

    /// Returns the outcome of the last read of each of `candidates`.
    fn read_with_retries(&self, candidates: &[Candidate]) -> Vec<ReadOutcome> {
        let unplanned = candidates.iter().filter(|candidate| self.find_seat(candidate).is_none());
        let reader = self.start_reader(unplanned.map(|candidate| &candidate.addr));
        let unread = || Mutex::new(ReadOutcome::Failed(Diagnostics::default()));
        let outcomes: Vec<_> = candidates.iter().map(|_| unread()).collect();
        let mut pending = Vec::from_iter(0..candidates.len());
        for (retry_count, delay) in [0].into_iter().chain(RETRY_DELAYS_MS).enumerate() {
            if pending.is_empty()
                || self.walk.runtime.stop.wait_timeout(Duration::from_millis(delay))
            {
                break;
            }
            self.walk.for_each(pending.len(), &|position| {
                let index = pending[position];
                let outcome = self.read_candidate(&candidates[index], reader.as_ref());
                *outcomes[index].lock() = outcome.unwrap_or_else(ReadOutcome::Failed);
            });
            pending.retain(|&index| {
                retry_count < self.get_retry_limit(&candidates[index], &outcomes[index].lock())
            });
        }
        reader.map(ObjectReader::finish);
        outcomes.into_iter().map(Mutex::into_inner).collect()
    }

    fn get_retry_limit(&self, candidate: &Candidate, outcome: &ReadOutcome) -> usize {
        match (outcome, &candidate.subject) {
            (ReadOutcome::Present { .. }, _) | (ReadOutcome::Failed(_), Subject::Bystander(_)) => 0,
            (ReadOutcome::Missing, _) if self.is_exempt(&candidate.addr) => 0,
            (ReadOutcome::Missing, Subject::Written(_)) if candidate.cause.is_some() => {
                RETRY_DELAYS_MS.len()
            }
            _ => DEFAULT_RETRY_COUNT,
        }
    }

    /// Returns `None` if the apply's walk has not evaluated the instance.
    fn find_seat(&self, candidate: &Candidate) -> Option<Seat> {
        if let Subject::Written(written) = &candidate.subject {
            return Some(written.seat);
        }
        let seat = Seat::find(self.walk, &candidate.addr)?;
        (self.changes.contains_key(&candidate.addr) && seat.outcome(self.walk).is_some())
            .then_some(seat)
    }

    fn read_candidate(
        &self,
        candidate: &Candidate,
        reader: Option<&ObjectReader>,
    ) -> Attempt<ReadOutcome> {
        let seat = self.find_seat(candidate);
        let instance = seat.map(|seat| Instance::at(self.walk, seat)).transpose()?;
        let unplanned_site;
        let site = match &instance {
            Some(instance) => &instance.site,
            None => {
                let site = reader.and_then(|reader| reader.connect(&candidate.addr));
                unplanned_site = site.ok_or_else(Diagnostics::default)??;
                &unplanned_site
            }
        };
        let before = match &candidate.subject {
            Subject::Written(Written { object, .. })
            | Subject::Bystander(Bystander { before: Some(object), .. }) => object.clone(),
            Subject::Bystander(_) => load_object(
                site,
                &*self.books.current(&site.addr).ok_or_else(Diagnostics::default)?,
            )?,
        };
        let read = site.read(&before)?;
        if read.value.is_null() {
            return Ok(ReadOutcome::Missing);
        }
        let has_lost_member = match &candidate.subject {
            Subject::Written(written) => {
                self.check_written(site, written, &read).map(|()| false)?
            }
            Subject::Bystander(Bystander { before: None, .. }) => false,
            Subject::Bystander(_) => {
                self.check_bystander(site, instance.as_ref(), &before.value, &read)?;
                loses_member(&before.value, &read.value)
            }
        };
        Ok(ReadOutcome::Present { has_lost_member })
    }

    fn is_exempt(&self, addr: &InstanceAddr) -> bool {
        let planned = self.changes.get(addr).map(|change| &change.provider);
        let stored = || Some(&self.plan.prior_state.resources.get(&addr.resource)?.provider);
        planned.or_else(stored).is_some_and(|provider| {
            Exemption::of(&provider.source, addr.type_name()) != Exemption::None
        })
    }

    fn report_loss(&self, addr: &InstanceAddr, cause: &InstanceAddr) {
        let summary = format!("{addr} is gone");
        let detail = format!(
            "It was deleted as a side effect of the change to {cause}. The next apply creates it \
             again, and needs no consent."
        );
        self.walk.report([if self.is_exempt(addr) {
            Diagnostic::warning(summary, detail)
        } else if self.changes.contains_key(addr) {
            Diagnostic::error(summary, detail)
        } else {
            // `-target` or `-exclude` left it out.
            self.finding(summary, detail)
        }]);
        let record = self.record_of(addr).unwrap_or_else(guard::imported);
        self.books.annotate(addr, ObjectRecord { vanished_after: Some(cause.clone()), ..record });
    }

    /// `errors` is `None` if the provider returned no object.
    fn report_unverified(&self, addr: &InstanceAddr, errors: Option<Diagnostics>) {
        if errors.is_none() && self.is_exempt(addr) {
            return;
        }
        let error = errors.iter().flat_map(|errors| errors.iter()).next();
        let reason = error.map_or_default(|error| format!(" {}: {}", error.summary, error.detail));
        let detail =
            format!("It could not be read back after the apply, and stays in the state.{reason}");
        self.walk.report([Diagnostic::warning(format!("{addr} is unverified"), detail)]);
    }
}
