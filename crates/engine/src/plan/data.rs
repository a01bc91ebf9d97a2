//! Reads a data source now, or leaves that to the apply.

use firma_config::{Reference, Subject};
use firma_model::{Action, ActionReason, Cause, CauseKind, Mode, ResourceObject};
use firma_planfile::PlanMode;

use super::{Finding, Planner};
use crate::graph::NodeId;
use crate::guard::Story;
use crate::instance::{Instance, Seat};
use crate::walk::{Attempt, Outcome};
use crate::{compare, object};

impl Planner<'_> {
    pub(super) fn plan_data(&self, seat: Seat) -> Attempt<()> {
        let walk = self.walk;
        let is_destroy = self.options.mode == PlanMode::Destroy;
        let is_checked =
            walk.graph.declared(seat.node).is_some_and(|declared| declared.block.check.is_some());
        if is_destroy && self.options.skip_refresh {
            return walk.recall(seat, self.state);
        }
        let instance = Instance::at(walk, seat)?;
        let site = &instance.site;
        seat.check_preconditions(walk)?;
        let config = instance.configure()?;
        site.validate(&config.value)?;
        self.trace(&instance, &config, None);
        let is_known = config.value.is_wholly_known();
        let waits = !is_known || self.must_wait(seat);
        if waits && !self.is_normal() {
            return walk.recall(seat, self.state);
        }

        let mut finding = Finding::at(site, None);
        let read = if waits { None } else { instance.read_data(&config.value)? };
        let result = read.as_ref().or((!waits).then_some(&config.value));
        finding.object = result.map(|it| instance.store_data(it, &config.value)).transpose()?;
        let value = read.unwrap_or_else(|| {
            let unread = object::deferred_read(
                &site.schema.block,
                &config.value.unmarked_deep().without_always_new(),
            );
            site.marked_like(&unread, &config.value)
        });
        let reason = match () {
            _ if !is_known => Some((
                ActionReason::ReadBecauseConfigUnknown,
                "its arguments are known only after apply",
            )),
            _ if waits => Some((
                ActionReason::ReadBecauseDependencyPending,
                "it waits for an object that is changing",
            )),
            _ if is_checked && self.is_normal() => {
                Some((ActionReason::ReadBecauseCheckNested, "its check block reads it again"))
            }
            _ => None,
        };
        if let Some((reason, summary)) = reason {
            let mut change = finding.new_change(
                Action::Read,
                site.nothing(),
                ResourceObject::new(value.clone()),
            );
            let kind = if waits { CauseKind::Upstream } else { CauseKind::Requested };
            (change.reason, change.metadata.causes) =
                (Some(reason), vec![Cause::new(kind, summary)]);
            self.record_inputs(&instance, &config, &change);
            finding.change = Some(change);
        }
        let story = waits.then(|| {
            let open = config
                .reads
                .iter()
                .filter(|(path, _)| !compare::reach(&config.value, path).is_wholly_known());
            let awaits = open.map(|(_, read)| read.clone()).collect();
            Box::new(Story {
                awaits,
                ..Story::new(site.addr.clone(), Action::Read, site.nothing().value)
            })
        });
        self.file(seat.node, finding)?;
        seat.conclude(walk, Outcome { value, story })
    }

    /// Whether a managed object that this instance has to follow is changing.
    pub(super) fn must_wait(&self, seat: Seat) -> bool {
        let graph = self.walk.graph;
        let module = &self.walk.frame(seat.at).addr;
        let is_changing = |&node: &NodeId| {
            let changing = self.changing[node].lock();
            let is_beside =
                graph.nodes[node].module == seat.at.module && graph.declared(node).is_some();
            graph.resource_name(node).mode == Mode::Managed
                && if is_beside { changing.contains(module) } else { !changing.is_empty() }
        };
        self.is_normal() && self.awaited(seat.node).iter().any(is_changing)
    }

    /// The resources that a data source names itself, and all that its `depends_on`, or that of a
    /// module around it, stands for. One that it reads through a local does not hold it up.
    fn awaited(&self, node: NodeId) -> Vec<NodeId> {
        let graph = self.walk.graph;
        let Some(declared) = graph.declared(node) else { return Vec::new() };
        let lifecycle = &declared.block.lifecycle;
        if lifecycle.preconditions.len() + lifecycle.postconditions.len() > 0 {
            return graph.ancestors[node].to_vec();
        }
        let module = graph.nodes[node].module;
        let named = declared
            .body
            .traversals()
            .into_iter()
            .filter_map(|traversal| Reference::parse(&traversal).ok());
        let named = named.filter(|reference| matches!(reference.subject, Subject::Resource(_)));
        let mut awaited: Vec<_> =
            named.filter_map(|reference| graph.node_of(module, &reference.subject)).collect();

        let calls = std::iter::successors(graph.modules[module].call, |&call| {
            graph.modules[graph.nodes[call].module].call
        });
        for block in [node].into_iter().chain(calls) {
            for target in graph
                .depends_on(block)
                .iter()
                .filter_map(|it| graph.awaited_by(graph.nodes[block].module, it))
            {
                let is_resource = graph.resource(target).is_some();
                awaited.extend(is_resource.then_some(target));
                // A module waits for all that its dependencies rest on, too.
                if !is_resource || block != node {
                    awaited.extend(graph.ancestors[target].iter());
                }
            }
        }
        awaited
    }
}
