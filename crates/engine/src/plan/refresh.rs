//! Brings one stored object up to date.

use std::collections::HashSet;
use std::sync::Arc;

use firma_model::{Action, DeposedKey, ImportKey, OperationKind, ResourceObject};
use firma_planfile::PlanMode;
use firma_state::{Object, ObjectRecord, PendingChanges};
use firma_value::{Marks, Value};

use super::failed_update::confirm_arguments;
use super::{Finding, Planner};
use crate::graph::{NodeId, dependency_list};
use crate::guard::wrong_location::has_location_changed;
use crate::instance::{Instance, Seat, Site, stored};
use crate::walk::Attempt;
use crate::{compare, guard, instance};

/// Both values have their marks.
#[derive(Clone)]
pub(super) struct Refreshed {
    /// What the state said.
    pub stored: Value,
    /// Null if the object is gone.
    pub now: ResourceObject,
    pub record: Option<Arc<ObjectRecord>>,
    pub tainted: bool,
    pub pending: PendingChanges,
}

impl Planner<'_> {
    /// Fills in the finding's object and drift. `None` if the state has no such object, or has it as
    /// vanished and it is still gone.
    pub(super) fn refresh(&self, site: &Site, finding: &mut Finding) -> Attempt<Option<Refreshed>> {
        let resource = self.state.resources.get(&site.addr.resource);
        let object = stored::object(self.state, &site.addr, finding.deposed.as_ref());
        let Some((resource, object)) = resource.zip(object) else {
            return self.reread_vanished(site, finding);
        };
        let deposed = finding.deposed.as_ref();
        let mut base = Object::clone(object);
        let mut pending = base
            .pending
            .take()
            .filter(|_| !self.is_kept(&site.addr))
            .map_or_default(Arc::unwrap_or_clone);

        let previous = self.moves.previous(&site.addr);
        let loaded = match previous
            .map(|addr| addr.type_name())
            .filter(|name| *name != site.addr.type_name())
        {
            Some(type_name) => {
                // None of these describes the new type's attributes.
                pending.unconfirmed_paths.clear();
                (base.record, base.sensitive) = (None, Vec::new());
                site.load_moved(object, &resource.provider.source, type_name)?
            }
            None => site.load(object)?,
        };
        let mark = |remote: ResourceObject| ResourceObject {
            value: stored::marked(&site.schema.block, &remote.value, &base.sensitive)
                .marked_at(&base.redacted, Marks::REDACTED),
            ..remote
        };
        let loaded = mark(loaded);
        let skips_read = self.options.skip_refresh && !self.must_read(site, deposed, object);
        let now = match skips_read || loaded.value.is_null() {
            true => loaded.clone(),
            false => {
                let read = || site.read(&loaded);
                let read =
                    site.reporting(OperationKind::Refresh, deposed, Some(&loaded.value), read)?;
                mark(confirm_arguments(site, &loaded, read, &mut pending.unconfirmed_paths))
            }
        };

        let drift = match () {
            _ if now.value.is_null() => Some(Action::Delete),
            _ if !compare::alike(&loaded.value, &now.value) => Some(Action::Update),
            _ => previous
                .filter(|_| self.options.mode == PlanMode::RefreshOnly)
                .map(|_| Action::NoOp),
        };
        finding.drift = drift.filter(|_| deposed.is_none()).map(|action| {
            let change = finding.new_change(action, loaded.clone(), now.clone());
            Box::new(firma_model::Change { previous_addr: previous.cloned(), ..change })
        });
        let (record, tainted) = (base.record.clone(), base.tainted);
        base.edit_pending(|stored| stored.clone_from(&pending));
        if now.value.is_null() {
            self.record_missing(site, &loaded, base, finding)?;
        } else {
            base.record =
                base.record.map(|it| guard::without_lost_secrets(it, &loaded.value, &now.value));
            finding.object = Some(site.store(&now, base)?);
            finding.is_found = !skips_read;
        }
        Ok(Some(Refreshed { stored: loaded.value, now, record, tainted, pending }))
    }

    /// Whether `object` is read even under `-refresh=false`. In the wrong location its destroy would
    /// find nothing, and report success.
    fn must_read(&self, site: &Site, deposed: Option<&DeposedKey>, object: &Object) -> bool {
        let is_removed = self.options.mode == PlanMode::Destroy
            || deposed.is_some()
            || Seat::find(self.walk, &site.addr).is_none();
        is_removed && has_location_changed(&self.state.record, object.record.as_deref(), site)
    }

    /// Takes in an object that an import has just read.
    pub(super) fn take_in(
        &self,
        site: &Site,
        found: ResourceObject,
        finding: &mut Finding,
    ) -> Attempt<Refreshed> {
        let (now, object) = site.store_imported(found)?;
        let record = finding.object.insert(object).record.clone();
        Ok(Refreshed {
            stored: now.value.clone(),
            now,
            record,
            tainted: false,
            pending: Default::default(),
        })
    }

    pub(super) fn import(
        &self,
        site: &Site,
        key: &ImportKey,
        finding: &mut Finding,
    ) -> Attempt<Refreshed> {
        self.take_in(
            site,
            site.reporting(OperationKind::Import, None, None, || site.import(key))?,
            finding,
        )
    }

    /// Adds the declared dependencies to the stored ones, but for those that would close a cycle.
    fn add_dependencies(&self, node: NodeId, object: &mut Object) {
        let graph = self.walk.graph;
        let declared = graph.dependencies(node);
        if declared == object.dependencies {
            return;
        }
        let harmless = declared.iter().filter(|addr| {
            graph.resources.get(addr).is_some_and(|&other| !self.rested_on(other).contains(&node))
        });
        object.dependencies = dependency_list(object.dependencies.iter().chain(harmless));
    }

    fn rested_on(&self, node: NodeId) -> &HashSet<NodeId> {
        self.rested_on[node].get_or_init(|| {
            let resources = self.stored[node].iter().filter_map(|&it| self.state.resources.get(it));
            let objects =
                resources.flat_map(|it| it.instances.values()).flat_map(|it| it.objects());
            let listed = objects.flat_map(|(_, object)| object.dependencies.iter());
            listed.filter_map(|addr| self.walk.graph.resources.get(addr).copied()).collect()
        })
    }

    /// A declared instance in a plan that only refreshes, or destroys.
    pub(super) fn survey_managed(&self, seat: Seat) -> Attempt<()> {
        let walk = self.walk;
        let addr = seat.addr(walk);
        if stored::object(self.readable_state, &addr, None).is_none()
            && self.find_adoption(&addr).is_none()
        {
            return walk.recall(seat, self.state);
        }
        let Instance { site, declared, .. } = Instance::at(walk, seat)?;
        let mut finding = Finding::at(&site, None);
        let value = match self.refresh_for_removal(&site, &mut finding)? {
            Some((object, successor_key)) => {
                if self.options.mode == PlanMode::Destroy {
                    self.plan_removal(seat.node, &site, &object, &mut finding)?;
                    finding.mark_adopted(successor_key);
                }
                object.now.value
            }
            None => instance::unknown(declared),
        };
        if let Some(object) =
            finding.object.as_mut().filter(|_| self.options.mode == PlanMode::RefreshOnly)
        {
            self.add_dependencies(seat.node, object);
        }
        self.file(seat.node, finding)?;
        if self.options.mode == PlanMode::Destroy {
            seat.publish(walk, value.into());
            return Ok(());
        }
        seat.check_preconditions(walk)?;
        seat.conclude(walk, value.into())
    }
}
