//! The one function that puts a plan's operations in order. It is pure, and knows no schema or value.
//!
//! Each rule of order is an edge with a strength. Where edges form a cycle the weakest gives way,
//! and a replacement that nobody gave a direction turns round. An explicit `create_before_destroy`
//! never gives way: if it cannot be honoured, that is a conflict.

mod cohort;
mod operations;
mod resolve;
mod rules;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use firma_model::ModuleInstance;

use crate::dag::Dag;
use cohort::{Cohorts, Grain};

/// The configuration, as far as order depends on it.
#[derive(Clone, Copy)]
pub(crate) struct Layout<'a> {
    /// From each node to those that read it. It has no cycle.
    pub readers: &'a Dag,
    /// For each node, all the resource nodes that it rests on, sorted.
    pub ancestors: &'a [Arc<[usize]>],
    /// The nodes that wait for every change elsewhere, sorted. No resource rests on one.
    pub last: &'a [usize],
}

/// What is to happen to one object.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Item {
    pub node: usize,
    pub module: ModuleInstance,
    pub work: Work,
    pub direction: Direction,
    /// The object was left behind by an earlier replacement.
    pub is_deposed: bool,
    /// The node of the provider that destroys the present object.
    pub provider: usize,
    /// The resource nodes that the present object rested on when it was last applied.
    pub rested_on: Arc<[usize]>,
    pub succession: Succession,
}

/// Links the item that destroys an object to the one that creates it at another address.
/// The two have the same number, which no other pair has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Succession {
    pub destroys: Option<usize>,
    pub creates: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Work {
    /// A create, an update or a read.
    Write,
    /// A destroy, or a forget.
    Destroy,
    Replace,
    /// A replacement that is decided once all that it reads is known.
    Decide,
}

/// Whether the old object goes before or after the new one comes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Direction {
    pub create_first: bool,
    /// The user wrote it.
    pub explicit: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operation {
    /// Evaluates a node of the configuration. For a resource, that expands it.
    Evaluate(usize),
    /// These three name an item.
    Write(usize),
    Decide(usize),
    Destroy(usize),
    /// Stands between many and many, so that they cost edges by their sum.
    Barrier,
}

#[derive(Debug)]
pub(crate) struct Order {
    /// What each vertex of `dag` does.
    pub operations: Vec<Operation>,
    pub dag: Dag,
    /// For each item that is replaced, the direction that it got.
    pub create_first: Vec<bool>,
}

/// A replacement that has to destroy first, and the dependents that rule that out.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Conflict {
    pub items: Vec<usize>,
    /// For each group of like dependents, its items.
    pub dependents: Vec<Vec<usize>>,
}

impl Conflict {
    /// Leaves out the items whose opponents all lie in other instances of a module.
    fn evident_part(&self, all: &[Item]) -> Option<Self> {
        let opposed = |items: &[usize], opponents: &[usize]| -> Vec<usize> {
            let meets =
                |one: usize, other: usize| !all[one].module.diverges_by_key(&all[other].module);
            items
                .iter()
                .copied()
                .filter(|&one| opponents.iter().any(|&it| meets(one, it)))
                .collect()
        };
        let items = opposed(&self.items, &self.dependents.concat());
        let groups = self.dependents.iter().map(|group| opposed(group, &items));
        let dependents = groups.filter(|group| !group.is_empty()).collect();
        (!items.is_empty()).then_some(Self { items, dependents })
    }
}

pub(crate) fn order(layout: Layout, items: &[Item]) -> Result<Order, Vec<Conflict>> {
    let attempt = |grain| {
        let cohorts = Cohorts::of(layout, items, grain);
        let resolved = resolve::resolve(&cohorts, rules::edges(layout, &cohorts))?;
        Ok(operations::expand(&cohorts, &resolved, items.len()))
    };
    attempt(Grain::Block).or_else(|conflicts: Vec<Conflict>| {
        let evident: Vec<_> = conflicts.iter().filter_map(|it| it.evident_part(items)).collect();
        // To tell a module's instances apart costs by their square, so it is the last resort.
        if evident.is_empty() { attempt(Grain::Module) } else { Err(evident) }
    })
}
