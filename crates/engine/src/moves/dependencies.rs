//! Stored dependencies follow a move, or the order of destroys would be lost with the old name.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use firma_model::{ConfigResource, InstanceAddr};
use firma_state::State;

use super::Moves;
use crate::graph::dependency_list;

impl Moves {
    /// Gives the new addresses to the stored dependencies of the instances that `counts`.
    pub fn redirect(&self, state: &mut State, counts: &dyn Fn(&InstanceAddr) -> bool) {
        let mut heirs = HashMap::<ConfigResource, HashSet<ConfigResource>>::new();
        for (to, from) in self.iter() {
            let (to, from) = (to.resource.config(), from.resource.config());
            if to != from {
                heirs.entry(from).or_default().insert(to);
            }
        }
        if heirs.is_empty() {
            return;
        }
        // Some instances may have stayed behind.
        for addr in state.resources.keys().map(|addr| addr.config()) {
            if let Some(heirs) = heirs.get_mut(&addr) {
                heirs.insert(addr);
            }
        }
        for (addr, resource) in &mut state.resources {
            let own = addr.config();
            let objects = (resource.instances.iter_mut())
                .filter(|(key, _)| counts(&addr.instance((*key).clone())))
                .flat_map(|(_, instance)| {
                    instance.current.iter_mut().chain(instance.deposed.values_mut())
                });
            for object in
                objects.filter(|it| it.dependencies.iter().any(|it| heirs.contains_key(it)))
            {
                let now = object.dependencies.iter().flat_map(|old| match heirs.get(old) {
                    Some(heirs) => heirs.iter().collect(),
                    None => vec![old],
                });
                let now = dependency_list(now.filter(|&it| *it != own));
                Arc::make_mut(object).dependencies = now;
            }
        }
    }
}
