//! Decides the replacements that rested on unknown values.

use std::collections::{HashMap, HashSet};

use firma_config::decode::Decoded;
use firma_model::{
    Action, ActionReason, Cause, CauseKind, Change, ConsentKind, Event, ResourceObject,
};
use firma_syntax::{Diagnostic, Diagnostics};
use firma_value::{Path, Value, ValueError};

use super::drift::preserve_drift;
use super::rounds::{Applier, Fate, Step};
use crate::guard::consent::{self, Advice};
use crate::guard::{self, Evidence, Exemption, Explanation, Judge};
use crate::instance::choose::Choice;
use crate::instance::{Instance, Site};
use crate::walk::Attempt;
use crate::{compare, object};

impl Applier<'_> {
    /// Plans an object that exists once more, with every value known.
    pub(super) fn choose(
        &self,
        step: &Step,
        instance: &Instance,
        config: &Decoded,
    ) -> Attempt<Choice> {
        let before = &step.change.before;
        let prior = ResourceObject { value: before.value.unmarked_deep(), ..before.clone() };
        self.with_judge(step, instance, config, |judge| {
            instance.site.choose(
                &prior,
                &preserve_drift(&instance.site, step.change, &config.value),
                judge,
            )
        })
    }

    fn with_judge<T>(
        &self,
        step: &Step,
        instance: &Instance,
        config: &Decoded,
        operation: impl FnOnce(&Judge) -> T,
    ) -> T {
        let (site, change, plan) = (&instance.site, step.change, self.plan);
        let object = self.books.current(&site.addr);
        let record = object.as_ref().and_then(|object| object.record.as_deref());
        let stored = self.before_refresh(change);
        // The plan traced each unknown value to its root.
        let explain = |path: &Path| {
            let is_there =
                |cause: &&Cause| cause.path.as_ref().is_some_and(|it| compare::overlap(it, path));
            let mut causes: Vec<_> =
                change.metadata.causes.iter().filter(is_there).cloned().collect();
            let [old, new] = [stored, &config.value].map(|it| compare::reach(it, path));
            if let Some(drift) = causes.iter().find_map(|it| self.drift_behind(it, &old, &new)) {
                causes = vec![drift];
            }
            if causes.is_empty() {
                causes.push(Cause {
                    path: Some(path.clone()),
                    ..Cause::new(CauseKind::Edit, "its configuration changed")
                });
            }
            Explanation { causes, ..Explanation::default() }
        };
        let drifted = guard::drifted_paths(record, stored, &change.before.value);
        let provider = || guard::provider_news(&plan.prior_state.record, record, site);
        let judge = Judge::new(Evidence {
            site,
            policy: &plan.options.policy,
            is_kept: plan.options.policy.keeps(&change.addr, change.previous_addr.as_ref()),
            record,
            config: &config.value,
            stored,
            object: &change.before.value,
            remote: &change.before,
            drifted: &drifted,
            held: &change.metadata.held_paths,
            provider: &provider,
            explain: &explain,
        });
        operation(&judge)
    }

    /// Keeps or updates the object at once, and then says that its dependents may go on.
    /// A replacement waits for the next round.
    pub(super) fn decide(&self, step: &Step) -> Attempt<bool> {
        let (instance, config) = self.prepare(step)?;
        let mut choice = self.choose(step, &instance, &config)?;
        let mut causes = instance.triggered(&self.plan.prior_state)?.causes;
        // Only the plan knows why a trigger changes.
        for cause in &mut causes {
            let mut planned_causes = step.change.metadata.causes.iter();
            let planned = planned_causes
                .find(|planned| (planned.kind, &planned.upstream) == (cause.kind, &cause.upstream));
            cause.unrequested_root = planned.and_then(|planned| planned.unrequested_root.clone());
        }
        causes.extend(
            choice.replacement.take().into_iter().flat_map(|replacement| replacement.causes),
        );
        if !causes.is_empty() {
            self.check_sentence(step, causes, &|causes| {
                self.with_judge(step, &instance, &config, |judge| judge.advise(causes, true))
            })?;
            step.stage.lock().fate = Fate::Condemned;
            return Ok(false);
        }
        let is_same = compare::same(&choice.kept.value, &step.change.before.value.unmarked_deep());
        if !is_same {
            let deviations =
                find_deviations(&instance.site, step.change, &config.value, &choice.kept.value)?;
            self.check_deviations(step, &instance.site, &config.value, deviations)?;
        }
        self.announce(step, if is_same { Action::NoOp } else { Action::Update });
        step.stage.lock().fate = Fate::Kept;
        self.keep(step, &instance, &config, choice)
    }

    fn announce(&self, step: &Step, action: Action) {
        self.walk.runtime.observer.observe(Event::Decided { addr: &step.change.addr, action });
    }

    /// Fails if the object may not be replaced for these causes.
    fn check_sentence(
        &self,
        step: &Step,
        causes: Vec<Cause>,
        advise: &dyn Fn(&[Cause]) -> Advice,
    ) -> Attempt<()> {
        let (addr, options) = (&step.change.addr, &self.plan.options);
        if step.change.metadata.protected {
            let detail = format!(
                "{addr} turned out to need replacing, and has lifecycle.prevent_destroy set. It was left as it is."
            );
            let error = Diagnostic::error("Instance cannot be destroyed", detail);
            return Err(self
                .walk
                .graph
                .span(step.item.node)
                .into_iter()
                .fold(error, Diagnostic::at)
                .into());
        }
        if let Some(refusal) = &step.change.metadata.undecided_refusal
            && !options.policy.allows(refusal.kind, addr)
        {
            let diagnostic = consent::diagnostic(refusal, &options.policy);
            if diagnostic.is_error() {
                return Err(diagnostic.into());
            }
            self.walk.report([diagnostic]);
        }
        let need = consent::needed(step.change, &causes)
            .filter(|need| !consent::is_given(&options.policy, need, addr))
            .filter(|_| !causes.iter().any(|cause| self.follows_consent(cause)));
        let Some(need) = need else { return Ok(()) };
        let mut change = Change::clone(step.change);
        change.metadata.causes = causes;
        let refusal = Diagnostics::from(consent::diagnostic(
            &consent::refusal(&change, &need, &advise(&change.metadata.causes), options),
            &options.policy,
        ));
        if refusal.has_errors() {
            let drifted = change.metadata.causes.iter().filter(|_| need.kind == ConsentKind::Drift);
            drifted.filter_map(|it| it.upstream.as_ref()).for_each(|it| self.count_as_drift(it));
            return Err(refusal);
        }
        self.walk.report(refusal);
        Ok(())
    }

    /// Whether a cause lies in a replacement that needed consent itself, and so has been given it.
    fn follows_consent(&self, cause: &Cause) -> bool {
        let Some(upstream) = &cause.upstream else { return false };
        // The steps stand in the order of the plan's changes, which is that of their addresses.
        let first = self.steps.partition_point(|step| step.change.addr < *upstream);
        let mut steps = self.steps[first..].iter().take_while(|it| it.change.addr == *upstream);
        steps.any(|Step { change, stage, .. }| {
            stage.lock().fate != Fate::Kept
                && consent::needed(change, &change.metadata.causes).is_some()
        })
    }

    /// Turns the last round's decisions to replace into plain replacements, and with them all that
    /// their new values flow to. Says whether that leaves anything to do.
    pub(super) fn carry_out_sentences(&self) -> bool {
        let has_fate = |fate| self.steps.iter().filter(move |step| step.stage.lock().fate == fate);
        let decided: Vec<_> = has_fate(Fate::Condemned).collect();
        let mut followers: HashMap<_, Vec<&Step>> = HashMap::new();
        let updates = self.steps.iter().filter(|step| !step.change.metadata.undecided);
        for step in has_fate(Fate::Undecided).chain(updates) {
            for addr in &step.change.metadata.undecided_dependencies {
                followers.entry(addr.clone()).or_default().push(step);
            }
        }
        for first in decided {
            let (mut reached, mut addrs) = (vec![first], HashSet::from([&first.change.addr]));
            let (mut known, mut followed) = (0, HashSet::new());
            while let Some(&Step { change, .. }) = reached.get(known) {
                known += 1;
                let names = [change.addr.clone(), change.addr.without_keys()];
                let names = names.into_iter().filter(|it| followed.insert(it.clone()));
                let next = names.filter_map(|it| followers.get(&it)).flatten();
                let next = next.filter(|step| must_follow(step.change, change));
                reached.extend(next.filter(|step| addrs.insert(&step.change.addr)));
            }
            reached.retain(|step| step.change.metadata.undecided);
            let check = |step: &&Step| {
                self.check_sentence(step, step.change.metadata.causes.clone(), &|_| {
                    Advice::default()
                })
            };
            if self.walk.settle(reached.iter().skip(1).try_for_each(check)) {
                reached.iter().for_each(|step| step.stage.lock().fate = Fate::Doomed);
                // All that follows these is doomed by now.
                for addr in &followed {
                    followers.remove(addr);
                }
            } else {
                first.spare();
            }
        }
        let mut goes_on = false;
        let doomed: Vec<_> = has_fate(Fate::Doomed).collect();
        let has_order = doomed.is_empty() || self.walk.settle(self.order_the_rest());
        for step in doomed {
            if has_order {
                step.stage.lock().fate = Fate::AsPlanned;
                self.announce(step, step.change.action);
                goes_on = true;
            } else {
                step.spare();
            }
        }
        goes_on
    }
}

/// Whether the replacement of `leader` settles that of `follower`. The values of an exempt object may
/// come back the same, so a reader that is not exempt decides later, unless it names a trigger.
fn must_follow(follower: &Change, leader: &Change) -> bool {
    let get_exemption =
        |change: &Change| Exemption::of(&change.provider.source, change.addr.type_name());
    get_exemption(leader) != Exemption::All
        || get_exemption(follower) != Exemption::None
        || follower.reason == Some(ActionReason::ReplaceByTriggers)
}

/// What an update changes has to stay within the approved plan. That shows a new object, which may
/// rightly differ from one that stays, so a new object that is planned now has the last word.
fn find_deviations(
    site: &Site,
    change: &Change,
    config: &Value,
    kept: &Value,
) -> Attempt<Vec<ValueError>> {
    let [before, approved] = [&change.before, &change.after].map(|it| it.value.unmarked_deep());
    let faults_of = |planned: &Value| {
        let mut faults = object::check_compatible(&site.schema.block, &approved, planned);
        faults.retain(|fault| {
            !compare::same(
                &compare::reach(&before, &fault.path),
                &compare::reach(kept, &fault.path),
            )
        });
        faults
    };
    if faults_of(kept).is_empty() {
        return Ok(Vec::new());
    }
    Ok(faults_of(&site.propose_new(config, &[])?.value))
}

impl Step<'_> {
    /// Leaves the object untouched. As a decision that failed, it keeps its dependents so too.
    fn spare(&self) {
        let mut stage = self.stage.lock();
        (stage.fate, stage.failed) = (Fate::Undecided, true);
    }
}
