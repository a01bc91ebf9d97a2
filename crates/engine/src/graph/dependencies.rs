//! The `dependencies` of an object in the state, from the graph and back.

use std::sync::Arc;

use firma_model::ConfigResource;

use super::{Graph, NodeId};

/// The instances of a resource share one.
pub(crate) type DependencyList = Arc<[ConfigResource]>;

impl Graph<'_> {
    /// What a state lists as the `dependencies` of this resource's objects.
    pub fn dependencies(&self, node: NodeId) -> DependencyList {
        let list = || {
            let above = self.ancestors[node].iter().filter_map(|&it| self.resource(it));
            dependency_list(above.map(|resource| &resource.addr))
        };
        self.resource(node).map_or_default(|it| it.dependencies.get_or_init(list).clone())
    }

    /// The same for an object that no apply writes. The other tools then list the leftovers too.
    pub fn planned_dependencies(&self, node: NodeId) -> DependencyList {
        let list = || self.dependencies_with(node, |_| true);
        self.resource(node).map_or_default(|it| it.planned_dependencies.get_or_init(list).clone())
    }

    /// The declared dependencies, and those of the leftovers that count.
    pub fn dependencies_with(
        &self,
        node: NodeId,
        counts: impl Fn(NodeId) -> bool,
    ) -> DependencyList {
        let declared = self.dependencies(node);
        let leftovers = self.leftovers[node].iter().filter(|&&it| counts(it));
        let mut leftovers = leftovers.filter_map(|&it| self.resource(it)).peekable();
        if leftovers.peek().is_none() {
            return declared;
        }
        dependency_list(declared.iter().chain(leftovers.map(|resource| &resource.addr)))
    }

    /// The nodes of those stored dependencies that still have one, sorted.
    pub fn nodes_of(&self, dependencies: &[ConfigResource]) -> Arc<[NodeId]> {
        let mut nodes: Vec<_> =
            dependencies.iter().filter_map(|addr| self.resources.get(addr).copied()).collect();
        nodes.sort_unstable();
        nodes.dedup();
        nodes.into()
    }
}

/// Resources as a state lists them among `dependencies`: each once, in the order of their text.
pub(crate) fn dependency_list<'a>(
    addrs: impl Iterator<Item = &'a ConfigResource>,
) -> DependencyList {
    let mut addrs: Vec<_> = addrs.cloned().collect();
    addrs.sort_by_cached_key(ToString::to_string);
    addrs.dedup();
    addrs.into()
}
