//! Creates and reads, and the steps that an update shares with them.

use std::sync::Arc;

use firma_config::When;
use firma_config::decode::Decoded;
use firma_model::{Action, DeposedKey, OperationKind, ResourceObject};
use firma_state::{Object, ObjectRecord, PendingChanges};
use firma_syntax::Diagnostic;
use firma_value::Value;

use super::call::{Aftermath, call};
use super::converge::Written;
use super::drift::restore_planned_attributes;
use super::rounds::{Applier, Step};
use crate::guard::{self, Hold, Story};
use crate::instance::triggers::{is_fired_by_change, is_fired_by_recreation};
use crate::instance::{self, Instance, Seat, Site};
use crate::walk::{Attempt, Outcome};

impl<'w> Applier<'w> {
    /// Evaluates a step's instance, now that all it reads is known.
    pub(super) fn prepare(&self, step: &Step) -> Attempt<(Instance<'w>, Decoded)> {
        let addr = &step.change.addr;
        let seat = Seat::of(self.walk, step.item.node, addr).ok_or_else(|| {
            Diagnostic::error(
                "Configuration changed since the plan",
                format!("It no longer makes {addr}. Plan again."),
            )
        })?;
        let instance = Instance::at(self.walk, seat)?;
        seat.check_preconditions(self.walk)?;
        let mut config = instance.configure()?;
        config.value =
            seat.keep_known(self.walk, &config, || config.value.clone()).unwrap_or(config.value);
        if !config.value.is_wholly_known() {
            let detail = format!(
                "{addr} reads an object that does not exist, and that this apply leaves out."
            );
            return Err(instance.site.error("Configuration contains unknown value", detail));
        }
        instance.site.validate(&config.value)?;
        Ok((instance, config))
    }

    /// Returns `false` if the operation did not start, because the journal has failed.
    pub(super) fn write(&self, step: &Step) -> Attempt<bool> {
        let (instance, config) = self.prepare(step)?;
        match step.change.action {
            Action::Read => self.read(step, &instance, &config.value).map(|()| true),
            Action::Update => {
                let choice = self.choose(step, &instance, &config)?;
                let forcing_paths =
                    choice.replacement.as_ref().map_or(&[][..], |replacement| &replacement.paths);
                self.check_not_forced(step, &instance.site, forcing_paths)?;
                self.check_final_plan(step, &instance.site, &config.value, &choice.kept.value)?;
                self.keep(step, &instance, &config, choice)
            }
            _ => self.create(step, &instance, &config),
        }
    }

    fn read(&self, step: &Step, instance: &Instance, config: &Value) -> Attempt<()> {
        let read = instance.read_data(config)?;
        if let Some(value) = &read {
            self.walk.record_result(step.item.node, &step.change.after.value, value);
            let object = instance.store_data(value, config)?;
            self.books.change(&instance.site, |it| it.current = Some(Arc::new(object)));
        }
        step.stage.lock().written = true;
        instance.seat.conclude(
            self.walk,
            read.unwrap_or_else(|| instance::unknown(instance.declared)).into(),
        )
    }

    fn create(&self, step: &Step, instance: &Instance, config: &Decoded) -> Attempt<bool> {
        let (site, change) = (&instance.site, step.change);
        let planned = site.propose_new(&config.value, &[])?;
        self.check_final_plan(step, site, &config.value, &planned.value)?;
        let has_provisioners =
            instance.declared.provisioners.iter().any(|it| it.block.when == When::Create);
        let needs_intent =
            has_provisioners || site.provider.provider.has_external_effect(site.addr.type_name());
        if needs_intent && !self.books.intend(site) {
            return Ok(false);
        }
        if change.action == Action::ForgetThenCreate {
            site.reporting(OperationKind::Forget, None, Some(&change.before.value), || Ok(()))?;
        }

        let vanished = self.find_vanished_trigger(step, site);
        let create = || {
            let Aftermath { object, mut errors } =
                call(site, &site.nothing().value, &planned, &config.value);
            if errors.has_errors() && !step.stage.lock().destroyed {
                errors.extend(crate::conflict::explain_inherited_order(change));
            }
            // With no result the create may have succeeded, so its intent stays open.
            let Some(remote) = object else { return Err(errors) };
            if remote.value.is_null() {
                self.books.conclude(site, |_| {});
                return Err(errors);
            }
            let base = self.base(step, instance, config, &remote.value, None, &[]);
            let object =
                errors.collect_result(site.store(&remote, base)).ok_or_else(|| errors.clone())?;
            let tainted = errors.has_errors() || has_provisioners;
            self.triggers.fire(&self.books, &site.addr, |path| match &vanished {
                Some(before) => is_fired_by_recreation(before, &remote.value, path),
                None => {
                    change.action.is_replace()
                        && is_fired_by_change(&change.before.value, &planned.value, path)
                }
            });
            let mut deposed = None;
            self.books.conclude(site, |it| {
                let old = it.current.replace(Arc::new(Object { tainted, ..object.clone() }));
                if let Some(old) = old.filter(|_| change.action.destroys()) {
                    it.deposed.insert(deposed.insert(new_deposed_key()).clone(), old);
                }
            });
            step.stage.lock().deposed = deposed;
            errors.into_result(())?;
            if has_provisioners {
                // The provisioners run even if the journal has failed: they are part of this create.
                self.books.flush();
                instance.seat.publish(
                    self.walk,
                    self.build_outcome(step, site, change.action, &remote.value),
                );
                self.provision(
                    site,
                    &instance.declared.provisioners,
                    When::Create,
                    instance.context.with_self(&remote.value),
                )?;
                self.books.change(site, |it| it.current = Some(Arc::new(object)));
            }
            Ok(remote)
        };
        let remote = site.reporting_as(OperationKind::Create, None, None, create, |remote| {
            Some(remote.value.clone())
        })?;
        self.finish(step, instance, config, remote, change.action).map(|()| true)
    }

    pub(super) fn finish(
        &self,
        step: &Step,
        instance: &Instance,
        config: &Decoded,
        remote: ResourceObject,
        action: Action,
    ) -> Attempt<()> {
        let published = match action.creates() {
            true => remote.value.clone(),
            false => restore_planned_attributes(step.change, &remote.value),
        };
        let outcome = self.build_outcome(step, &instance.site, action, &published);
        self.walk.record_result(step.item.node, &step.change.after.value, &published);
        self.written.lock().push(Written {
            seat: instance.seat,
            is_created: action.creates(),
            config: config.value.clone(),
            object: remote,
        });
        instance.seat.conclude(self.walk, outcome)?;
        step.stage.lock().written = true;
        Ok(())
    }

    /// The last known value of a trigger that `step` creates again, after it vanished.
    fn find_vanished_trigger(&self, step: &Step, site: &Site) -> Option<Value> {
        if step.change.action != Action::Create
            || !self.walk.graph.triggers().contains(&step.item.node)
        {
            return None;
        }
        let stored =
            Some(self.before_refresh(step.change).clone()).filter(|value| !value.is_null());
        let recorded = || self.plan.prior_state.record.vanished.get(&site.addr);
        stored.or_else(|| Some(site.load_vanished(recorded()?)?.value))
    }

    /// `replace_triggered_by` needs the action and the earlier value of an object, in an apply too.
    fn build_outcome(&self, step: &Step, site: &Site, action: Action, value: &Value) -> Outcome {
        let before = match action {
            Action::Create => self.find_vanished_trigger(step, site),
            _ => Some(step.change.before.value.clone()),
        };
        let story = before.map(|before| Box::new(Story::new(site.addr.clone(), action, before)));
        Outcome { value: value.clone(), story }
    }

    /// All that the state holds of an object that now matches its configuration, but for its attributes.
    pub(super) fn base(
        &self,
        step: &Step,
        instance: &Instance,
        config: &Decoded,
        stored: &Value,
        old: Option<&Object>,
        holds: &[Hold],
    ) -> Object {
        let reads = guard::resources_read(self.walk, instance.seat, &config.reads);
        let previous = old.and_then(|old| old.record.as_deref());
        let record = guard::Entry {
            site: &instance.site,
            previous,
            config: &config.value,
            stored,
            holds,
            reads,
        }
        .record();
        let mut record =
            Arc::new(ObjectRecord { sources: self.plan.guard.sources.clone(), ..record });
        guard::protection::record_prevent_destroy(instance, &mut record);
        Object {
            dependencies: self.dependencies(instance.seat.node),
            create_before_destroy: self.heirs.include(step),
            skip_destroy: instance.declared.block.lifecycle.skip_destroy,
            record: Some(record),
            // A trigger can change beyond the plan, for a file that this apply rewrote.
            pending: old
                .filter(|_| !step.change.metadata.undecided)
                .and_then(keep_pending_replacement),
            unknown: old.map_or_default(|old| old.unknown.clone()),
            ..Object::default()
        }
    }
}

fn keep_pending_replacement(old: &Object) -> Option<Arc<PendingChanges>> {
    let replace_triggered_by = Some(old.pending.as_ref()?.replace_triggered_by.clone()?);
    Some(Arc::new(PendingChanges { replace_triggered_by, ..PendingChanges::default() }))
}

fn new_deposed_key() -> DeposedKey {
    DeposedKey(format!("{:08x}", uuid::Uuid::new_v4().as_fields().0).into())
}
