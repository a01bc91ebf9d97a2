//! What `-target` and `-exclude` leave of the graph.

use firma_model::{ConfigResource, InstanceAddr, Mode, Target};
use firma_planfile::{PlanMode, PlanOptions};
use firma_state::State;

use super::{Graph, NodeId, ROOT};
use crate::dag::Dag;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Skip,
    /// Something needs its value, and a resource's comes from the state.
    Recall,
    Act,
}

pub(crate) struct Selection<'a> {
    roles: Vec<Role>,
    /// The resources that a target names. Only the instances that it names count.
    named: Vec<bool>,
    targets: &'a [Target],
    excludes: &'a [Target],
}

impl Graph<'_> {
    /// What is left out passes no `create_before_destroy` on.
    pub fn select<'a>(&mut self, state: &State, options: &'a PlanOptions) -> Selection<'a> {
        let selection = Selection::of(self, state, options);
        if options.is_partial() && options.mode != PlanMode::Destroy {
            self.pass_create_first(&|node| selection.role(node) == Role::Act);
        }
        selection
    }
}

impl<'a> Selection<'a> {
    /// Just enough to give these nodes their values, with no resource acted on.
    pub fn recalling(graph: &Graph, nodes: impl IntoIterator<Item = NodeId>) -> Self {
        let acting = vec![false; graph.nodes.len()];
        Self { roles: roles(graph, &acting, nodes), named: acting, targets: &[], excludes: &[] }
    }

    fn of(graph: &Graph, state: &State, options: &'a PlanOptions) -> Self {
        let (targets, excludes) = (&options.targets[..], &options.excludes[..]);
        let count = graph.nodes.len();
        if !options.is_partial() {
            return Self {
                roles: vec![Role::Act; count],
                named: vec![false; count],
                targets,
                excludes,
            };
        }
        let touched = |by: &[Target]| -> Vec<NodeId> {
            let is_touched =
                |addr: &ConfigResource| by.iter().any(|target| target.may_contain(addr));
            graph
                .resource_nodes()
                .filter(|(_, it)| is_touched(&it.addr))
                .map(|(id, _)| id)
                .collect()
        };
        // To create something takes its dependencies; to destroy it takes its dependents.
        let takes = match options.mode {
            PlanMode::Destroy => with_stored_dependencies(graph, state).reversed(),
            _ => graph.needs.clone(),
        };
        let mut named = vec![false; count];
        let mut acting = if targets.is_empty() {
            let ties = match options.mode {
                PlanMode::Destroy => takes.reversed(),
                _ => graph.readers.clone(),
            };
            let first = touched(excludes);
            let mut left_out =
                ties.reach(first.iter().flat_map(|&it| ties.successors(it)).copied());
            for node in first {
                left_out[node] |= is_wholly_excluded(graph, node, excludes);
            }
            left_out.into_iter().map(|out| !out).collect()
        } else {
            let first = touched(targets);
            let taken = takes.reach(first.iter().flat_map(|&it| takes.successors(it)).copied());
            // In a destroy, a dependent that stayed would be left without what it rests on.
            first
                .iter()
                .for_each(|&it| named[it] = !(taken[it] && options.mode == PlanMode::Destroy));
            let mut acting = takes.reach(first);
            if options.mode != PlanMode::Destroy {
                // To read a whole module takes what it no longer declares, too.
                let read = (0..count).filter(|&it| acting[it]).flat_map(|it| &graph.leftovers[it]);
                Vec::from_iter(read).into_iter().for_each(|&leftover| acting[leftover] = true);
            }
            acting
        };
        (0..count).for_each(|node| acting[node] &= graph.resource(node).is_some());

        let follows = |node: &NodeId| {
            let above = &graph.ancestors[*node];
            options.mode != PlanMode::Destroy
                && !above.is_empty()
                && above.iter().all(|&it| acting[it])
        };
        let ends = graph.modules[ROOT].outputs.values().copied().filter(follows);
        let mut roles = roles(graph, &acting, ends);
        if options.mode == PlanMode::Destroy {
            // Providers may be configured from data, which must be fresh.
            for (node, _) in
                graph.resource_nodes().filter(|(_, it)| it.addr.name.mode != Mode::Managed)
            {
                roles[node] = if roles[node] == Role::Skip { Role::Skip } else { Role::Act };
            }
        }
        Self { roles, named, targets, excludes }
    }

    pub fn role(&self, node: NodeId) -> Role {
        self.roles[node]
    }

    pub fn includes(&self, node: NodeId, addr: &InstanceAddr) -> bool {
        self.roles[node] == Role::Act
            && (!self.named[node] || self.targets.iter().any(|target| target.contains(addr)))
            && !self.excludes.iter().any(|target| target.contains(addr))
    }
}

fn roles(graph: &Graph, acting: &[bool], ends: impl IntoIterator<Item = NodeId>) -> Vec<Role> {
    let actors = (0..graph.nodes.len()).filter(|&node| acting[node]);
    let needed = graph.needs.reach(actors.chain(ends));
    let role = |node: NodeId| match graph.resource(node) {
        _ if !needed[node] => Role::Skip,
        Some(_) if !acting[node] => Role::Recall,
        _ => Role::Act,
    };
    (0..graph.nodes.len()).map(role).collect()
}

fn is_wholly_excluded(graph: &Graph, node: NodeId, excludes: &[Target]) -> bool {
    let has_no_key = |target: &Target| {
        !matches!(target, Target::Instance(_))
            && target.module().steps().iter().all(|step| step.key.is_none())
    };
    let resource = graph.resource(node);
    resource.is_some_and(|it| {
        excludes.iter().any(|target| has_no_key(target) && target.may_contain(&it.addr))
    })
}

fn with_stored_dependencies(graph: &Graph, state: &State) -> Dag {
    let mut needs = graph.needs.clone();
    for (addr, resource) in &state.resources {
        let Some(&node) = graph.resources.get(&addr.config()) else { continue };
        let objects = resource.instances.values().flat_map(|instance| instance.objects());
        let mut lists: Vec<_> = objects.map(|(_, object)| &object.dependencies).collect();
        lists.dedup();
        for list in lists {
            graph.nodes_of(list).iter().for_each(|&needed| needs.add_edge(node, needed));
        }
    }
    needs
}
