//! A property that spreads along references, through variables, locals and outputs.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::graph::{Graph, NodeId};

/// For each node, whether it has the property itself, and whether a node that it needs does.
pub(in crate::walk) struct Taint(Vec<(AtomicBool, OnceLock<bool>)>);

impl Taint {
    pub fn new(graph: &Graph) -> Self {
        Self(graph.nodes.iter().map(|_| Default::default()).collect())
    }

    pub fn insert(&self, node: NodeId) {
        self.0[node].0.store(true, Ordering::Relaxed);
    }

    /// Every node that `node` needs must have been evaluated.
    pub fn contains(&self, graph: &Graph, node: NodeId) -> bool {
        let (is_direct, is_inherited) = &self.0[node];
        let passes_it_on =
            |&needed: &NodeId| graph.resource(needed).is_none() && self.contains(graph, needed);
        is_direct.load(Ordering::Relaxed)
            || *is_inherited.get_or_init(|| graph.needs.successors(node).iter().any(passes_it_on))
    }
}
