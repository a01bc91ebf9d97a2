//! Bystanders: stored objects that the apply does not write, and reads since it may have affected them.

use std::collections::{HashMap, HashSet};

use firma_model::{Action, InstanceAddr, Mode, ResourceObject};
use firma_state::Object;
use parking_lot::Mutex;

use super::Applier;
use super::at_risk::{Readings, find_objects_at_risk};
use super::reader::ObjectReader;
use crate::guard::consent::targets_around;
use crate::instance::{Site, stored};
use crate::walk::Attempt;

pub(super) struct Bystander {
    pub addr: InstanceAddr,
    /// The objects whose changes may affect it.
    pub causes: Vec<InstanceAddr>,
    /// The marked object just before the apply. `None` if only the state has it.
    pub before: Option<ResourceObject>,
}

/// Returns the marked value of a stored `object`.
pub(super) fn load_object(site: &Site, object: &Object) -> Attempt<ResourceObject> {
    let remote = site.load(object)?;
    Ok(ResourceObject {
        value: stored::marked(&site.schema.block, &remote.value, &object.sensitive),
        ..remote
    })
}

impl<'w> Applier<'w> {
    /// Ignores `-target`. Reads those that the plan did not refresh, so that the apply is not blamed
    /// for what happened to them before it.
    pub(super) fn find_bystanders(&self) -> Vec<Bystander> {
        let (plan, mut bystanders) = (self.plan, Vec::new());
        for (addr, indices) in find_objects_at_risk(plan, self.walk.graph) {
            let causes = indices.iter().map(|&index| plan.changes[index].addr.clone()).collect();
            bystanders.extend(self.build_bystander(addr, causes));
        }
        let (unread, bystanders): (Vec<_>, Vec<_>) =
            bystanders.into_iter().partition(|bystander| bystander.before.is_none());
        let Some(reader) = self.start_reader(unread.iter().map(|bystander| &bystander.addr)) else {
            return bystanders;
        };
        let read_bystander = |Bystander { addr, causes, .. }: &Bystander| {
            let (site, object) = (reader.connect(addr)?.ok()?, self.books.current(addr)?);
            let loaded = load_object(&site, &object).ok()?;
            let read = site.read(&loaded).ok().filter(|read| !read.value.is_null())?;
            let before =
                ResourceObject { value: site.marked_like(&read.value, &loaded.value), ..read };
            Some(Bystander { addr: addr.clone(), causes: causes.clone(), before: Some(before) })
        };
        let bystanders = Mutex::new(bystanders);
        reader.walk.for_each(unread.len(), &|index| {
            let bystander = read_bystander(&unread[index]);
            bystanders.lock().extend(bystander);
        });
        reader.finish();
        bystanders.into_inner()
    }

    /// Returns `None` if the plan creates or destroys the object, or if it was deleted before the apply.
    fn build_bystander(&self, addr: InstanceAddr, causes: Vec<InstanceAddr>) -> Option<Bystander> {
        let change = self.changes.get(&addr);
        // An update may fail or never start because its object is lost.
        let is_excluded = change.is_some_and(|change| {
            change.is_deleted_since_plan()
                || !(matches!(change.action, Action::NoOp | Action::Update)
                    || change.metadata.undecided)
        });
        let refreshed = change.filter(|_| !self.plan.options.skip_refresh);
        let before = refreshed.map(|change| change.before.clone());
        (!is_excluded).then_some(Bystander { addr, causes, before })
    }

    /// Returns the objects that read one of `parents`, except those in `checked`. Each parent is
    /// paired with the object whose change affected it.
    pub(super) fn find_dependent_bystanders(
        &self,
        parents: &[(InstanceAddr, InstanceAddr)],
        checked: &HashSet<InstanceAddr>,
    ) -> Vec<Bystander> {
        let cause_by_target: HashMap<_, _> = (parents.iter())
            .flat_map(|(parent, cause)| {
                targets_around(parent).into_iter().map(move |target| (target, cause))
            })
            .collect();
        let (state, readings) = (&self.plan.prior_state, Readings::new(&self.plan.prior_state));
        let instances = state.instances().take_while(|_| !parents.is_empty());
        instances
            .filter(|(addr, ..)| addr.mode() == Mode::Managed && !checked.contains(addr))
            .filter_map(|(addr, _, instance)| {
                let targets = readings.of(&addr, instance.current.as_ref()?);
                let cause = targets.iter().find_map(|target| cause_by_target.get(target))?;
                self.build_bystander(addr, vec![InstanceAddr::clone(cause)])
            })
            .collect()
    }

    /// Returns `None` if `addrs` is empty.
    pub(super) fn start_reader<'i>(
        &self,
        addrs: impl Iterator<Item = &'i InstanceAddr>,
    ) -> Option<ObjectReader<'w>> {
        let mut addrs = addrs.peekable();
        addrs.peek()?;
        Some(ObjectReader::new(self.walk.graph, self.plan, &self.walk.runtime, addrs, &[]))
    }
}
