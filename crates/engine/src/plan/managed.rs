//! Plans one declared instance of a managed resource.

use std::collections::HashSet;
use std::sync::Arc;

use firma_config::decode::Decoded;
use firma_model::{
    Action, ActionReason, Cause, CauseKind, Change, ConsentKind, ImportKey, Importing,
    ResourceObject,
};
use firma_state::{FingerprintPath, ObjectRecord};
use firma_syntax::Diagnostic;
use firma_value::{Path, Value};

use super::failed_update::UpdateRetry;
use super::refresh::Refreshed;
use super::{Finding, Planner};
use crate::compare;
use crate::guard::consent;
use crate::guard::{self, Evidence, Exemption, Hold, Judge, Story, wording};
use crate::instance::choose::{Choice, Replacement};
use crate::instance::direction::direction;
use crate::instance::{self, Instance, Seat};
use crate::walk::{Attempt, Outcome};

/// A change, and the value that others see while planning.
pub(super) struct Planned {
    pub change: Change,
    pub seen: Value,
    pub story: Story,
}

impl Planned {
    pub fn new(change: Change) -> Self {
        let story = Story::new(change.addr.clone(), change.action, change.before.value.clone());
        Self { seen: change.after.value.clone(), story, change }
    }
}

impl Planner<'_> {
    pub(super) fn plan_managed(&self, seat: Seat, import: Option<&ImportKey>) -> Attempt<()> {
        let walk = self.walk;
        let instance = Instance::at(walk, seat)?;
        let site = &instance.site;
        let mut finding = Finding::at(site, None);
        let refreshed = self.refresh(site, &mut finding)?;
        let (mut existing, mut lost) = self.sort_out(site, refreshed, &finding);
        let mut importing = import.filter(|_| existing.is_none() && lost.is_none()).cloned();
        if let Some(key) = &importing {
            existing = Some(self.import(site, key, &mut finding)?);
        }
        let successor = (lost.as_mut())
            .map(|lost| self.adopt_successor(site, import, lost, &mut finding))
            .transpose()?
            .flatten();
        let adopted = successor.is_some();
        if let Some((object, key)) = successor {
            (existing, lost, importing) = (Some(object), None, Some(key));
        }

        seat.check_preconditions(walk)?;
        let config = instance.configure()?;
        site.validate(&config.value)?;
        self.ledger.note(&instance, &config);
        self.trace(&instance, &config, existing.as_ref().map(|it| &it.now.value));
        let mut planned = match (&existing, lost) {
            (Some(existing), _) => {
                let retry = UpdateRetry::new(site, &config.value, existing)?;
                let object = retry.as_ref().map_or(existing, |retry| &retry.object);
                let mut planned = self.plan_existing(&instance, &config, object, &mut finding)?;
                if let Some(retry) = retry {
                    retry.explain(site, &mut planned, &mut finding);
                }
                planned
            }
            (None, Some(lost)) => self.plan_recreation(&instance, &config, lost, &mut finding)?,
            (None, None) => self.plan_creation(&instance, &config, &finding)?,
        };
        planned.change.importing = importing.map(|key| Importing { key, generated_config: None });
        planned.change.metadata.adopted = adopted;

        let Planned { mut change, seen, mut story } = planned;
        if let Some(object) = &existing {
            self.check_declared_protection(&instance, &config, object, &mut change, &mut finding);
        }
        if change.metadata.causes.iter().all(|cause| cause.kind != CauseKind::Vanished) {
            let record = existing.as_ref().and_then(|object| object.record.as_deref());
            self.context_guard.mark_causes(site, seat.node, record, &mut change);
        }
        if change.action != Action::NoOp {
            change.metadata.reads = guard::resources_read(walk, seat, &config.reads);
            self.record_inputs(&instance, &config, &change);
        }
        (story.action, story.undecided, story.causes) =
            (change.action, change.metadata.undecided, change.metadata.causes.clone());
        let story =
            (story.action != Action::NoOp || !story.drifted.is_empty() || !story.holds.is_empty())
                .then(|| Box::new(story));
        finding.change = Some(change);
        self.file(seat.node, finding)?;
        // What passes through a resource is decided by the apply, whatever it is made from.
        let value =
            if config.value.contains_always_new() { seen.without_always_new() } else { seen };
        seat.conclude(walk, Outcome { value, story })
    }

    pub(super) fn plan_creation(
        &self,
        instance: &Instance,
        config: &Decoded,
        finding: &Finding,
    ) -> Attempt<Planned> {
        let site = &instance.site;
        let new = site.propose_new(&config.value, &[])?;
        let after = ResourceObject { value: site.marked_like(&new.value, &config.value), ..new };
        let mut change = finding.new_change(Action::Create, site.nothing(), after);
        // The other tools give this reason even where there is nothing to replace.
        let is_triggered = instance.triggered(self.state).is_ok_and(|it| !it.causes.is_empty());
        change.reason = is_triggered.then_some(ActionReason::ReplaceByTriggers);
        let cause = self.find_regeneration_cause(site);
        change.metadata.causes =
            vec![cause.unwrap_or_else(|| self.novelty(instance.seat, &site.addr))];
        Ok(Planned::new(change))
    }

    /// Calls `work` with a judge of the way from `object` to the configuration.
    pub(super) fn judging<T>(
        &self,
        instance: &Instance,
        config: &Decoded,
        object: &Refreshed,
        drifted: &[FingerprintPath],
        work: impl FnOnce(&Judge) -> T,
    ) -> T {
        let (site, record) = (&instance.site, object.record.as_deref());
        let explain = |path: &Path| {
            self.tracer(self.ledger.then(record), &site.addr.key).argument(
                instance.seat,
                path,
                &config.reads,
                &compare::reach(&object.stored, path),
                &compare::reach(&config.value, path),
            )
        };
        work(&Judge::new(Evidence {
            site,
            policy: &self.options.policy,
            is_kept: self.is_kept(&site.addr),
            record,
            config: &config.value,
            stored: &object.stored,
            object: &object.now.value,
            remote: &object.now,
            drifted,
            held: &[],
            provider: &|| guard::provider_news(&self.state.record, record, site),
            explain: &explain,
        }))
    }

    fn plan_existing(
        &self,
        instance: &Instance,
        config: &Decoded,
        object: &Refreshed,
        finding: &mut Finding,
    ) -> Attempt<Planned> {
        let site = &instance.site;
        let drifted =
            guard::drifted_paths(object.record.as_deref(), &object.stored, &object.now.value);
        if let Some(stored) = &mut finding.object {
            stored.create_before_destroy =
                direction(instance.declared, &self.options.policy).create_first;
            stored.skip_destroy = instance.declared.block.lifecycle.skip_destroy;
            if instance.find_pending_cause(&object.pending).is_none() {
                stored.edit_pending(|pending| pending.replace_triggered_by = None);
            }
        }
        let mut planned = if object.tainted {
            let causes = vec![Cause::new(CauseKind::Tainted, "it is tainted")];
            let replacement = Replacement {
                paths: Vec::new(),
                causes,
                undecided: false,
                flow: Default::default(),
            };
            self.plan_replacement(
                instance,
                config,
                object,
                (replacement, ActionReason::ReplaceBecauseTainted),
                None,
                finding,
            )?
        } else {
            self.judging(instance, config, object, &drifted, |judge| {
                self.weigh(instance, config, object, judge, finding)
            })?
        };
        if self.options.is_partial()
            && let Some(record) = &mut finding.advance
        {
            Arc::make_mut(record).drifted_paths = drifted.clone();
        }
        let is_exempt = site.exemption() == Exemption::All;
        let is_own = |cause: &Cause| {
            matches!(cause.kind, CauseKind::Drift | CauseKind::Provider | CauseKind::Unproven)
        };
        planned.story.is_exempt = is_exempt;
        planned.story.expired = is_exempt && planned.change.metadata.causes.iter().all(is_own);
        (planned.story.stored, planned.story.drifted) = (object.stored.clone(), drifted);
        Ok(planned)
    }

    fn weigh(
        &self,
        instance: &Instance,
        config: &Decoded,
        object: &Refreshed,
        judge: &Judge,
        finding: &mut Finding,
    ) -> Attempt<Planned> {
        let site = &instance.site;
        let prior =
            ResourceObject { value: object.now.value.unmarked_deep(), ..object.now.clone() };
        let mut choice = site.choose(&prior, &config.value, judge)?;
        if let Some(replacement) = self.demands(instance, object, choice.replacement.take())? {
            return self.plan_replacement(
                instance,
                config,
                object,
                replacement,
                Some(&choice),
                finding,
            );
        }

        let Choice { kept, holds, .. } = choice;
        let is_kept_for_good =
            self.options.policy.keep_rules.iter().any(|pattern| pattern.covers(&site.addr));
        let reminders = holds.iter().filter(|hold| hold.proven && !is_kept_for_good);
        self.walk.report(
            reminders
                .map(|hold| wording::reminder(&site.addr, hold, &config.value, &object.now.value)),
        );

        let is_same = compare::same(&kept.value, &prior.value);
        let mut after = if is_same { prior.clone() } else { kept };
        after.value = site.marked_as_kept(&after.value, &object.now.value, &config.value);
        let action =
            if is_same && after.value == object.now.value { Action::NoOp } else { Action::Update };
        let mut planned = Planned::new(finding.new_change(action, object.now.clone(), after));
        planned.change.metadata.held_paths = holds.iter().map(|hold| hold.held.clone()).collect();
        if action == Action::NoOp {
            self.advance(instance, config, object, &holds, finding);
        } else {
            let explanation = judge.update(&planned.seen.unmarked_deep());
            planned.change.metadata.undecided_dependencies =
                explanation.flow.undecided.iter().cloned().collect();
            let may_be_no_op = !explanation.flow.replaced
                && !explanation.flow.replaced_exempt
                && !config.value.is_wholly_known()
                && !config.value.contains_always_new()
                && !compare::differ(&prior.value, &planned.seen.unmarked_deep());
            (planned.change.metadata.may_be_no_op, planned.story.may_be_no_op) =
                (may_be_no_op, may_be_no_op);
            (planned.change.metadata.causes, planned.story.flow) =
                (explanation.causes, explanation.flow);
            planned.story.overtaken = overtaken(&config.value, &prior.value);
        }
        planned.story.holds = holds;
        Ok(planned)
    }

    /// Adds `-replace` and `replace_triggered_by` to what the provider asks for.
    fn demands(
        &self,
        instance: &Instance,
        object: &Refreshed,
        forced: Option<Replacement>,
    ) -> Attempt<Option<(Replacement, ActionReason)>> {
        let mut triggered = instance.triggered(self.state)?;
        if let Some(cause) =
            instance.find_pending_cause(&object.pending).filter(|_| !triggered.certain)
        {
            (triggered.causes, triggered.certain) = (vec![cause], true);
        }
        let requested = self.options.replace.contains(&instance.site.addr);
        let reason = match &forced {
            _ if triggered.certain => ActionReason::ReplaceByTriggers,
            _ if requested => ActionReason::ReplaceByRequest,
            _ if !triggered.causes.is_empty() => ActionReason::ReplaceByTriggers,
            Some(_) => ActionReason::ReplaceBecauseCannotUpdate,
            None => return Ok(None),
        };
        let nothing = || Replacement {
            paths: Vec::new(),
            causes: Vec::new(),
            undecided: true,
            flow: Default::default(),
        };
        let mut replacement = forced.unwrap_or_else(nothing);
        replacement.undecided &= !requested && !triggered.certain;
        // A trigger that may not fire excuses no replacement that is certain.
        if replacement.undecided || triggered.certain {
            replacement.causes.splice(0..0, triggered.causes);
            replacement.flow.undecided.extend(triggered.follows);
        }
        if requested {
            replacement.causes.insert(0, Cause::new(CauseKind::Requested, "-replace names it"));
        }
        Ok(Some((replacement, reason)))
    }

    fn plan_replacement(
        &self,
        instance: &Instance,
        config: &Decoded,
        object: &Refreshed,
        (replacement, reason): (Replacement, ActionReason),
        otherwise: Option<&Choice>,
        finding: &mut Finding,
    ) -> Attempt<Planned> {
        let Instance { site, declared, context, .. } = instance;
        let action = match direction(declared, &self.options.policy).create_first {
            _ if declared.block.lifecycle.skip_destroy => Action::ForgetThenCreate,
            true => Action::CreateThenDelete,
            false => Action::DeleteThenCreate,
        };
        let new = site.propose_new(&config.value, otherwise.map_or(&[], |it| &it.kept.private))?;
        let value = match object.tainted {
            true => site.marked_like(&new.value, &config.value),
            false => site.marked_as_replaced(&new.value, &object.now.value, &config.value),
        };
        let after = ResourceObject { value, ..new.clone() };
        let mut planned = Planned::new(finding.new_change(action, object.now.clone(), after));
        let change = &mut planned.change;
        (change.reason, change.replace_paths, change.metadata.causes) =
            (Some(reason), replacement.paths, replacement.causes);
        let mut undecided = otherwise.filter(|_| replacement.undecided);
        if self.state.record.unfinished_creates.contains_key(&site.addr)
            && !self.options.replace.contains(&site.addr)
        {
            (change.metadata.causes, undecided) = (vec![super::vanished::cut_off(site)], None);
        }

        if let Some(Choice { kept, holds, .. }) = undecided {
            (change.metadata.undecided, change.metadata.undecided_dependencies) =
                (true, replacement.flow.undecided.into_iter().collect());
            change.metadata.held_paths = holds.iter().map(|hold| hold.held.clone()).collect();
            change.metadata.protected =
                action.destroys() && instance::is_protected(declared, *context)?;
            planned.seen =
                site.marked_like(&compare::common(&new.value, &kept.value), &config.value);
        } else if action.destroys() {
            finding.objection = instance::check_destroyable(declared, *context, &site.addr).err();
        }
        if change.metadata.protected {
            let detail = format!(
                "{} has lifecycle.prevent_destroy set. If the replacement turns out real, the apply fails.",
                site.addr
            );
            self.walk.report([Diagnostic::warning("Protected instance may be replaced", detail)
                .at(&declared.block.span)]);
        }
        let (causes, policy) = (&change.metadata.causes, &self.options.policy);
        let need = consent::needed(change, causes).filter(|_| !change.metadata.undecided);
        if let Some(need) = need.filter(|need| !consent::is_given(policy, need, &site.addr)) {
            let may_be_kept = need.kind != ConsentKind::Recreate
                && instance.triggered(self.state).is_ok_and(|it| it.causes.is_empty())
                && self.state.instance(&site.addr).is_none_or(|it| it.deposed.is_empty());
            let drifted =
                guard::drifted_paths(object.record.as_deref(), &object.stored, &object.now.value);
            let advise = |judge: &Judge| judge.advise(causes, may_be_kept);
            finding.advice =
                Some(Box::new(self.judging(instance, config, object, &drifted, advise)));
        }
        Ok(planned)
    }

    /// An object that matches its configuration takes its present dependencies, and a new entry.
    fn advance(
        &self,
        instance: &Instance,
        config: &Decoded,
        object: &Refreshed,
        holds: &[Hold],
        finding: &mut Finding,
    ) {
        if let Some(stored) = &mut finding.object {
            stored.dependencies = self.walk.graph.planned_dependencies(instance.seat.node);
        }
        let was_just_kept = holds.iter().any(|hold| !hold.proven);
        if (self.options.skip_refresh && !was_just_kept) || !self.is_in_earnest() {
            return;
        }
        let value = &object.now.value;
        let reads = guard::resources_read(self.walk, instance.seat, &config.reads);
        let previous = object.record.as_deref();
        let record = guard::Entry {
            site: &instance.site,
            previous,
            config: &config.value,
            stored: value,
            holds,
            reads,
        }
        .record();
        let record =
            ObjectRecord { baseline: guard::baseline(record.salt, value, value), ..record };
        // An entry that is as it was stays shared with the stored state.
        let same =
            object.record.clone().filter(|previous| previous.equals_ignoring_sources(&record));
        finding.advance = Some(same.unwrap_or_else(|| Arc::new(record)));
    }
}

/// What the object holds wherever the configuration is unknown.
fn overtaken(config: &Value, object: &Value) -> HashSet<String> {
    let mut leaves = HashSet::new();
    config.walk(&mut |path, part| {
        if !part.is_known() {
            leaves.extend(compare::leaves(&compare::reach(object, path)));
        }
        !part.is_wholly_known()
    });
    leaves
}
