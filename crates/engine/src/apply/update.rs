//! Brings an object that stays to its configuration.

use std::sync::Arc;

use firma_config::decode::Decoded;
use firma_model::{Action, OperationKind, ResourceObject};
use firma_state::Object;

use super::call::{Aftermath, call};
use super::drift::preserve_drift;
use super::rounds::{Applier, Step};
use super::triggers::Dependents;
use crate::compare::{self, reach};
use crate::graph::dependency_list;
use crate::instance::choose::Choice;
use crate::instance::triggers::is_fired_by_change;
use crate::instance::{Instance, Site};
use crate::object::FailedUpdate;
use crate::walk::Attempt;

/// One object that is updated, or kept as it is.
struct Update<'a> {
    step: &'a Step<'a>,
    instance: &'a Instance<'a>,
    config: &'a Decoded,
    choice: &'a Choice,
    old: &'a Object,
}

impl Applier<'_> {
    /// Returns `false` if the operation did not start, because the journal has failed.
    pub(super) fn keep(
        &self,
        step: &Step,
        instance: &Instance,
        config: &Decoded,
        choice: Choice,
    ) -> Attempt<bool> {
        let (site, before) = (&instance.site, &step.change.before.value);
        let old = self.books.current(&site.addr).map_or_default(Arc::unwrap_or_clone);
        let update = Update { step, instance, config, choice: &choice, old: &old };
        let is_same = compare::same(&choice.kept.value, &before.unmarked_deep());
        let (remote, action) = if is_same && step.change.metadata.undecided {
            (self.save_unchanged(&update)?, Action::NoOp)
        } else {
            let is_no_op = is_same && step.change.metadata.may_be_no_op;
            let is_fired =
                |path: &[_]| !is_no_op && is_fired_by_change(before, &choice.kept.value, path);
            let fired = self.triggers.fire(&self.books, &site.addr, is_fired);
            if !fired.is_empty() && !self.books.flush() {
                self.triggers.retract_all(&self.books, &fired);
                return Ok(false);
            }
            let run = || match is_same {
                true => self.save_unchanged(&update),
                false => self.call_update(&update),
            };
            let result =
                site.reporting_as(OperationKind::Update, None, Some(before), run, |remote| {
                    Some(remote.value.clone())
                });
            if !fired.is_empty() {
                self.retract_unchanged(&update, &fired, result.as_ref().ok());
            }
            (result?, if is_no_op { Action::NoOp } else { Action::Update })
        };
        self.carry_drift(step.change, &old, &remote.value);
        self.finish(step, instance, config, remote, action).map(|()| true)
    }

    /// Retracts those of `fired` whose trigger has not changed after all. `updated` is `None` if the
    /// update failed.
    fn retract_unchanged(
        &self,
        update: &Update,
        fired: &[&Dependents],
        updated: Option<&ResourceObject>,
    ) {
        let (site, change) = (&update.instance.site, update.step.change);
        let after = match updated {
            // What the plan decided stands.
            Some(_) if !change.metadata.undecided => return,
            Some(updated) => updated.value.clone(),
            // The response may repeat the plan, so only a read shows what the update did. An argument
            // that is never read back stays pending, and fires the trigger when it is updated.
            None => match site.read(&change.before) {
                Ok(read) => read.value,
                Err(_) => return,
            },
        };
        let is_unchanged =
            |path: &[_]| compare::alike(&reach(&change.before.value, path), &reach(&after, path));
        let planned_paths = compare::differences(&change.before.value, &update.choice.kept.value);
        let has_no_effect =
            updated.is_none() && planned_paths.iter().all(|path| is_unchanged(path));
        for dependents in fired {
            if has_no_effect || (!dependents.path.is_empty() && is_unchanged(&dependents.path)) {
                self.triggers.retract(&self.books, dependents);
            }
        }
    }

    /// Where only the marks change, the provider has nothing to do.
    fn save_unchanged(&self, update: &Update) -> Attempt<ResourceObject> {
        let Update { step, instance, config, choice, old } = *update;
        let (site, before) = (&instance.site, &step.change.before);
        let value =
            site.marked_as_kept(&before.value.unmarked_deep(), &before.value, &config.value);
        let mut base = self.base(step, instance, config, &value, Some(old), &choice.holds);
        // The other tools then leave this as their plan had it, and with equal marks the
        // dependencies too.
        if !step.change.metadata.undecided {
            base.create_before_destroy = old.create_before_destroy;
            if value == before.value {
                let planned = self.walk.graph.planned_dependencies(step.item.node);
                base.dependencies = dependency_list(old.dependencies.iter().chain(&*planned));
            }
        }
        let remote = ResourceObject { value, ..before.clone() };
        self.save_current(site, &remote, base).map(|()| remote)
    }

    fn call_update(&self, update: &Update) -> Attempt<ResourceObject> {
        let Update { step, instance, config, choice, old } = *update;
        let (site, before) = (&instance.site, &step.change.before.value);
        let held: Vec<_> = choice.holds.iter().map(|hold| hold.held.clone()).collect();
        let preserved = preserve_drift(site, step.change, &config.value);
        let effective = site.effective(&before.unmarked_deep(), &preserved, &held);
        let effective = site.marked_as_kept(&effective, before, &config.value);
        let Aftermath { object, mut errors } = call(site, before, &choice.kept, &effective);
        let Some(remote) = object.filter(|remote| !remote.value.is_null()) else {
            return Err(errors);
        };
        if !errors.has_errors() {
            let base = self.base(step, instance, config, &remote.value, Some(old), &choice.holds);
            return self.save_current(site, &remote, base).map(|()| remote);
        }

        let FailedUpdate { value, unconfirmed_paths } =
            FailedUpdate::new(&site.schema.block, before, &choice.kept.value, &remote.value);
        // The record stays as it was, so that the edit is still known as one. It loses only the
        // keys and digests of secrets that the state no longer has.
        let mut base = old.clone();
        base.record =
            base.record.map(|record| crate::guard::without_lost_secrets(record, before, &value));
        base.edit_pending(|pending| {
            pending.unconfirmed_paths.extend(unconfirmed_paths);
            pending.unconfirmed_paths.sort();
            pending.unconfirmed_paths.dedup();
        });
        errors.collect_result(self.save_current(site, &ResourceObject { value, ..remote }, base));
        Err(errors)
    }

    fn save_current(&self, site: &Site, remote: &ResourceObject, base: Object) -> Attempt<()> {
        let object = site.store(remote, base)?;
        self.books.change(site, |instance| instance.current = Some(Arc::new(object)));
        Ok(())
    }
}
