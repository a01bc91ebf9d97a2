//! Which of the objects that an apply writes are stored with an inherited `create_before_destroy`.
//!
//! The other tools pass it on only from a dependent that the same apply changes, and only to the
//! instances that are named. Their next plan gives it to the rest, and so does firma's.

use std::collections::HashSet;

use firma_model::{Action, InstanceKey};

use super::rounds::Step;
use crate::graph::{Graph, NodeId};

/// The resources that inherit it, each in the instances with one key, or with `None` in all.
pub(super) struct Heirs(HashSet<(NodeId, Option<InstanceKey>)>);

impl Heirs {
    pub fn of(graph: &Graph, steps: &[Step]) -> Self {
        let writes = || {
            steps
                .iter()
                .filter(|step| !matches!(step.change.action, Action::Delete | Action::Forget))
        };
        let givers = writes().filter(|step| sets_it(step)).map(|step| step.item.node);
        let reached = graph.needs.reach(givers);
        let written = writes().filter(|step| reached[step.item.node]);
        let written: HashSet<_> = written.map(|it| (it.item.node, &it.change.addr.key)).collect();
        let mut heirs = HashSet::new();
        for node in (0..graph.nodes.len()).filter(|&node| reached[node]) {
            let named = &graph.nodes[node].instances_named;
            for &needed in graph.needs.successors(node) {
                match named.get(&needed) {
                    Some(keys) if keys.iter().all(|key| written.contains(&(needed, key))) => {
                        heirs.extend(keys.iter().map(|key| (needed, Some(key.clone()))));
                    }
                    _ => heirs.extend([(needed, None)]),
                }
            }
        }
        Self(heirs)
    }

    /// Whether the object that a step writes is stored with `create_before_destroy`.
    pub fn include(&self, step: &Step) -> bool {
        let keys = [None, Some(step.change.addr.key.clone())];
        let inherits = || keys.into_iter().any(|key| self.0.contains(&(step.item.node, key)));
        sets_it(step) || (step.item.direction.create_first && inherits())
    }
}

fn sets_it(step: &Step) -> bool {
    let direction = step.item.direction;
    direction.create_first && (direction.explicit || step.change.action.is_replace())
}
