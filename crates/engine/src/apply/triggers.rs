//! Keeps a replacement that `replace_triggered_by` requires pending until it happens.
//!
//! Once a trigger has changed, no later plan can see that it did. So its dependents are marked in
//! the state before that change can be lost to a crash, also those that `-target` leaves out. A
//! successor has no mark. If the trigger turns out not to change, the marks are retracted, so that
//! undoing the edit replaces nothing.

use std::collections::HashMap;
use std::sync::Arc;

use firma_model::{InstanceAddr, InstanceKey, ResourceAddr};
use firma_state::State;
use firma_value::Step;
use parking_lot::Mutex;

use super::Books;
use crate::walk::{At, Context, Each, Shape, Walk};

/// A trigger's resource, and its instance key. `None` stands for all instances.
type TriggerKey = (ResourceAddr, Option<InstanceKey>);

/// The stored objects whose `replace_triggered_by` names one path of one trigger.
pub(super) struct Dependents {
    pub path: Vec<Step>,
    addrs: Vec<InstanceAddr>,
    /// How many changes have fired the trigger, and were not retracted.
    fire_count: Mutex<usize>,
}

#[derive(Default)]
pub(super) struct Triggers {
    dependents: HashMap<TriggerKey, Vec<Dependents>>,
    /// For each marked object, how many fired [`Dependents`] contain it.
    mark_counts: Mutex<HashMap<InstanceAddr, usize>>,
}

impl Triggers {
    pub fn new(walk: &Walk, state: &State) -> Self {
        let graph = walk.graph;
        if graph.triggers().is_empty() {
            return Self::default();
        }
        let mut grouped = HashMap::<_, Vec<_>>::new();
        for (addr, _, instance) in state.instances() {
            let is_marked = (instance.current.as_ref().and_then(|object| object.pending.as_ref()))
                .is_some_and(|pending| pending.replace_triggered_by.is_some());
            if is_marked {
                continue;
            }
            for trigger in resolve_triggers(walk, &addr) {
                grouped.entry(trigger).or_default().push(addr.clone());
            }
        }
        let mut triggers = Self::default();
        for ((key, path), addrs) in grouped {
            let dependents = Dependents { path, addrs, fire_count: Mutex::new(0) };
            triggers.dependents.entry(key).or_default().push(dependents);
        }
        triggers
    }

    /// Marks the dependents of each path of `trigger` for which `is_fired` holds, and returns them.
    pub fn fire(
        &self,
        books: &Books,
        trigger: &InstanceAddr,
        is_fired: impl Fn(&[Step]) -> bool,
    ) -> Vec<&Dependents> {
        if self.dependents.is_empty() {
            return Vec::new();
        }
        let keys = [None, Some(trigger.key.clone())].map(|key| (trigger.resource.clone(), key));
        let named = keys.iter().filter_map(|key| self.dependents.get(key)).flatten();
        let fired: Vec<_> = named.filter(|dependents| is_fired(&dependents.path)).collect();
        for dependents in &fired {
            let mut fire_count = dependents.fire_count.lock();
            *fire_count += 1;
            for addr in dependents.addrs.iter().take_while(|_| *fire_count == 1) {
                let mut mark_counts = self.mark_counts.lock();
                *mark_counts.entry(addr.clone()).or_default() += 1;
                set_mark(books, addr, Some(trigger));
            }
        }
        fired
    }

    /// Undoes one whole call of [`Self::fire`].
    pub fn retract_all(&self, books: &Books, fired: &[&Dependents]) {
        fired.iter().for_each(|dependents| self.retract(books, dependents));
    }

    /// Undoes [`Self::fire`] for `dependents`.
    pub fn retract(&self, books: &Books, dependents: &Dependents) {
        let mut fire_count = dependents.fire_count.lock();
        *fire_count -= 1;
        for addr in dependents.addrs.iter().take_while(|_| *fire_count == 0) {
            let mut mark_counts = self.mark_counts.lock();
            let mark_count = mark_counts.entry(addr.clone()).or_insert(1);
            *mark_count -= 1;
            if *mark_count == 0 {
                set_mark(books, addr, None);
            }
        }
    }
}

fn set_mark(books: &Books, addr: &InstanceAddr, trigger: Option<&InstanceAddr>) {
    books.change_current(addr, |object| {
        let object = Arc::make_mut(object);
        object.edit_pending(|pending| pending.replace_triggered_by = trigger.cloned());
    });
}

/// Returns what each `replace_triggered_by` of a stored instance names. A key there is a constant,
/// `count.index` or `each.key`, so it needs no evaluated module.
fn resolve_triggers(walk: &Walk, addr: &InstanceAddr) -> Vec<(TriggerKey, Vec<Step>)> {
    let graph = walk.graph;
    let node = graph.resources.get(&addr.resource.config());
    let Some((&node, declared)) = node.and_then(|node| Some((node, graph.declared(*node)?))) else {
        return Vec::new();
    };
    let (module, each) = (graph.nodes[node].module, Each { key: addr.key.clone(), value: None });
    let context = Context { module, at: None, ..Context::of(walk, At::ROOT).with_each(&each) };
    let triggers = declared.block.lifecycle.replace_triggered_by.iter().filter_map(|trigger| {
        let mut path = trigger.steps(&context).ok()?;
        let repetition =
            graph.repetition(*graph.modules[module].resources.get(&trigger.resource)?)?;
        let key = match Shape::of(repetition) {
            shape @ (Shape::Count | Shape::ForEach) if !path.is_empty() => {
                Some(shape.parse_key(&path.remove(0))?)
            }
            _ => None,
        };
        let resource =
            ResourceAddr { module: addr.module().clone(), name: trigger.resource.clone() };
        Some(((resource, key), path))
    });
    triggers.collect()
}
