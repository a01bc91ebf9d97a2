//! The objects that share a `count` index with a renamed one.
//!
//! Passwords that are generated for a list of users all look the same. Only their index ties each to
//! its user, so where that user's index changes, the password's has to change with it.

use std::collections::{BTreeMap, HashMap};

use firma_model::{Action, Change, InstanceAddr, InstanceKey, ModuleInstance, ResourceAddr};

use super::{Confidence, Relocation, Rename};
use crate::graph::Graph;

pub(super) struct Sibling<'c> {
    pub old: &'c Change,
    pub new: &'c Change,
    /// The index of the rename that it follows.
    pub leader: usize,
}

/// The keys of a resource's objects, and those of its declared instances.
#[derive(Default, PartialEq)]
struct ResourceKeys<'c> {
    stored: Vec<&'c InstanceKey>,
    declared: Vec<&'c InstanceKey>,
}

/// By an old `count` index, the new key and the rename that shows it.
type KeyRoutes<'c> = HashMap<&'c InstanceKey, (&'c InstanceKey, usize)>;

/// The siblings in a module instance whose index changes, and those in a resource that repeats like
/// a renamed one. `changes` are sorted by address.
pub(super) fn list_siblings<'c>(
    graph: &Graph,
    changes: &[&'c Change],
    renames: &[Rename<'c>],
) -> Vec<Sibling<'c>> {
    let mut module_routes = HashMap::new();
    let mut key_routes: HashMap<_, BTreeMap<&ResourceAddr, KeyRoutes>> = HashMap::new();
    for (index, rename) in renames.iter().enumerate() {
        let (from, to) = (&rename.old.addr, &rename.new.addr);
        if rename.confidence > Confidence::ForcingArguments || rename.relocation != Relocation::Move
        {
            continue;
        }
        if let Some((from_module, to_module)) = find_module_route(from, to) {
            module_routes.entry(from_module).or_insert((to_module, index));
        } else if from.resource == to.resource && matches!(from.key, InstanceKey::Index(_)) {
            let routes = key_routes.entry(from.module()).or_default().entry(&from.resource);
            routes.or_default().insert(&from.key, (&to.key, index));
        }
    }
    if module_routes.is_empty() && key_routes.is_empty() {
        return Vec::new();
    }

    let mut keys: HashMap<&ResourceAddr, ResourceKeys> = HashMap::new();
    for change in changes {
        let keys = keys.entry(&change.addr.resource).or_default();
        keys.stored.extend((change.action != Action::Create).then_some(&change.addr.key));
        keys.declared.extend((change.action != Action::Delete).then_some(&change.addr.key));
    }
    let repeats_like = |resource: &ResourceAddr, leader: &ResourceAddr| {
        let own_keys = &keys[resource];
        // In a list that is only reordered, an equal count alone may be a coincidence.
        *own_keys == keys[leader]
            && (own_keys.stored != own_keys.declared || are_connected(graph, resource, leader))
    };

    let mut siblings = Vec::new();
    for instances in changes.chunk_by(|left, right| left.addr.resource == right.addr.resource) {
        let resource = &instances[0].addr.resource;
        let module_route = follow_module_route(&module_routes, resource);
        let mut leaders = key_routes.get(&resource.module).into_iter().flatten();
        let key_routes = leaders.find(|(leader, _)| repeats_like(resource, leader));
        for &old in instances.iter().filter(|change| change.action != Action::Create) {
            let route = match (&module_route, key_routes) {
                (Some((destination, leader)), _) => {
                    Some((destination.instance(old.addr.key.clone()), *leader))
                }
                (None, Some((_, routes))) => (routes.get(&old.addr.key))
                    .map(|&(key, leader)| (resource.instance(key.clone()), leader)),
                (None, None) => None,
            };
            if let Some((to, leader)) = route
                && let Ok(index) = changes.binary_search_by(|change| change.addr.cmp(&to))
                && !matches!(changes[index].action, Action::Delete | Action::Forget)
            {
                siblings.push(Sibling { old, new: changes[index], leader });
            }
        }
    }
    siblings
}

/// The outermost instances of one module call that `from` and `to` differ in, if the first has an index.
fn find_module_route(
    from: &InstanceAddr,
    to: &InstanceAddr,
) -> Option<(ModuleInstance, ModuleInstance)> {
    let mut calls = from.module().calls().zip(to.module().calls());
    let ((from_call, from_key), (to_call, to_key)) = calls.find(|(from, to)| from != to)?;
    let (parent, step) = from_call.parent().filter(|_| from_call == to_call)?;
    let build_instance = |key: &InstanceKey| parent.child(step.call.clone(), key.clone());
    matches!(from_key, InstanceKey::Index(_))
        .then(|| (build_instance(from_key), build_instance(to_key)))
}

fn follow_module_route(
    routes: &HashMap<ModuleInstance, (ModuleInstance, usize)>,
    resource: &ResourceAddr,
) -> Option<(ResourceAddr, usize)> {
    let mut modules = resource.module.ancestors();
    let (destination, leader) = modules.find_map(|module| routes.get(&module))?;
    let inner_steps = resource.module.steps().iter().skip(destination.steps().len());
    let module = inner_steps.fold(destination.clone(), |module, step| {
        module.child(step.call.clone(), step.key.clone())
    });
    Some((ResourceAddr { module, name: resource.name.clone() }, *leader))
}

/// Whether one of the two resources depends on the other.
fn are_connected(graph: &Graph, left: &ResourceAddr, right: &ResourceAddr) -> bool {
    let [left, right] = [left, right].map(|resource| graph.resources.get(&resource.config()));
    left.zip(right).is_some_and(|(left, right)| {
        graph.ancestors[*left].contains(right) || graph.ancestors[*right].contains(left)
    })
}
