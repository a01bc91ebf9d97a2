//! Destroys an object, or forgets it.

use std::sync::Arc;

use firma_config::When;
use firma_model::{Action, DeposedKey, OperationKind, ResourceObject};
use firma_state::{Instance, Object};
use firma_syntax::Diagnostic;

use super::call::{Aftermath, call};
use super::rounds::{Applier, Step};
use crate::graph::bind_provisioner;
use crate::instance::Site;
use crate::instance::triggers::is_fired_by_change;
use crate::moves;
use crate::walk::{At, Attempt, Context, Each};

impl Applier<'_> {
    /// Returns `false` if the operation did not start, because the journal has failed.
    pub(super) fn destroy(&self, step: &Step) -> Attempt<bool> {
        let change = step.change;
        let site = Site::of(
            self.walk,
            step.item.node,
            change.addr.clone(),
            (&change.provider, &change.provider_key),
        )?;
        let just_deposed = step.stage.lock().deposed.clone();
        let deposed = just_deposed.as_ref().or(change.deposed.as_ref());
        let before = &change.before;
        let fired = self.triggers.fire(&self.books, &site.addr, |path| {
            change.action.is_replace()
                && deposed.is_none()
                && is_fired_by_change(&before.value, &change.after.value, path)
        });
        let retract = || self.triggers.retract_all(&self.books, &fired);
        // A crash must not leave a state that has the old object, which is gone, and lacks the new
        // one or the marks of its dependents.
        if (just_deposed.is_some() || !fired.is_empty()) && !self.books.flush() {
            retract();
            return Ok(false);
        }
        if change.action == Action::Forget || change.is_deleted_since_plan() {
            site.reporting(OperationKind::Forget, deposed, Some(&before.value), || Ok(()))?;
        } else if let Some(successor) = self.find_same_object(step, &site, deposed) {
            site.reporting(OperationKind::Forget, deposed, Some(&before.value), || Ok(()))?;
            let detail = format!(
                "The create of {successor} returned the same id and name, so the two are one \
                 object. It stays, and only its old entry left the state."
            );
            let summary = format!("The old object of {} was not destroyed", site.addr);
            self.walk.report([Diagnostic::warning(summary, detail)]);
        } else {
            let delete = || self.delete(step, &site, deposed);
            site.reporting(OperationKind::Delete, deposed, Some(&before.value), delete)
                .inspect_err(|_| retract())?;
        }
        self.books.change(&site, |instance| drop(take(instance, deposed)));
        step.stage.lock().destroyed = true;
        Ok(true)
    }

    fn delete(&self, step: &Step, site: &Site, deposed: Option<&DeposedKey>) -> Attempt<()> {
        let change = step.change;
        let is_sound = deposed.is_none()
            && self.books.current(&site.addr).is_some_and(|object| !object.tainted);
        if is_sound {
            self.provision_destroy(step, site)?;
        }
        let private = if change.action == Action::Delete {
            &change.after.private
        } else {
            &change.before.private
        };
        let planned = ResourceObject {
            private: private.clone(),
            identity: change.before.identity.clone(),
            ..site.nothing()
        };
        let Aftermath { object, mut errors } =
            call(site, &change.before.value, &planned, &planned.value);
        if !errors.has_errors() {
            return Ok(());
        }
        if let Some(remote) = object.filter(|remote| !remote.value.is_null())
            && let Some(left) = errors.collect_result(site.store(&remote, Object::default()))
        {
            self.books.change(site, |instance| {
                let old = take(instance, deposed).map_or_default(|old| Object::clone(&old));
                let object =
                    Arc::new(Object { attributes: left.attributes, private: left.private, ..old });
                match deposed {
                    Some(key) => instance.deposed.insert(key.clone(), object),
                    None => instance.current.replace(object),
                };
            });
        }
        errors.extend(self.still_in_use(step));
        Err(errors)
    }

    /// A replacement goes ahead of an object whose decision waits for it, and may fail for that.
    fn still_in_use(&self, failed: &Step) -> Option<Diagnostic> {
        let waits = |step: &&Step| {
            step.stage.lock().fate == super::rounds::Fate::Undecided
                && step.item.rested_on.contains(&failed.item.node)
        };
        let waiting = self
            .steps
            .iter()
            .filter(waits)
            .map(|step| crate::guard::wording::flag("replace", &step.change.addr));
        let flags = waiting.collect::<Vec<_>>().join(" ");
        let detail = format!(
            "Objects that may be replaced rest on it, and were left standing until that is decided. \
             If they are in the way, have them destroyed first with:\n\n  {flags}"
        );
        (!flags.is_empty()).then(|| {
            Diagnostic::error(format!("{} may still be in use", failed.change.addr), detail)
        })
    }

    /// Those of the resource's block, or of the `removed` block that took its place.
    fn provision_destroy(&self, step: &Step, site: &Site) -> Attempt<()> {
        let (walk, graph) = (self.walk, self.walk.graph);
        let each = Each { key: site.addr.key.clone(), value: None };
        let context = |module| Context {
            module,
            at: None,
            ..Context::of(walk, At::ROOT).with_each(&each).with_self(&step.change.before.value)
        };
        if let Some(declared) = site.declared {
            return self.provision(
                site,
                &declared.provisioners,
                When::Destroy,
                context(graph.nodes[step.item.node].module),
            );
        }
        let Some((config, removed)) = moves::removed_block(graph.config(), &site.addr) else {
            return Ok(());
        };
        let provisioners =
            removed.provisioners.iter().map(|block| bind_provisioner(block, None, &walk.runtime));
        let module = graph.module_at(&config.path).unwrap_or_default();
        self.provision(
            site,
            &provisioners.collect::<Attempt<Vec<_>>>()?,
            When::Destroy,
            context(module),
        )
    }
}

fn take(instance: &mut Instance, deposed: Option<&DeposedKey>) -> Option<Arc<Object>> {
    match deposed {
        Some(key) => instance.deposed.remove(key),
        None => instance.current.take(),
    }
}
