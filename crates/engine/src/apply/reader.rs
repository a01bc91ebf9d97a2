//! Reads stored objects outside the apply's own walk: before it starts, or where it does not reach.

use std::collections::HashMap;

use firma_model::{Change, InstanceAddr, Mode};
use firma_planfile::Plan;
use firma_syntax::Diagnostics;
use firma_value::Value;

use crate::Runtime;
use crate::compare::reach;
use crate::graph::{Graph, NodeId, Selection};
use crate::instance::{Seat, Site};
use crate::walk::{Attempt, Phase, Walk};

/// A walk that changes nothing and reports no progress. It starts each provider at its first use.
pub(super) struct ObjectReader<'a> {
    pub walk: Walk<'a>,
    plan: &'a Plan,
}

impl<'a> ObjectReader<'a> {
    /// Evaluates the provider configurations of `addrs`, and all that `nodes` need.
    pub fn new<'i>(
        graph: &'a Graph<'a>,
        plan: &'a Plan,
        runtime: &Runtime<'a>,
        addrs: impl Iterator<Item = &'i InstanceAddr>,
        nodes: &[NodeId],
    ) -> Self {
        let runtime = Runtime { observer: &(), ..*runtime };
        let mut walk =
            Walk::new(graph, &runtime, Phase::Survey, &plan.variables, Some(&plan.timestamp));
        // Providers get the arguments that the apply gives them.
        (walk.applying, walk.host.pure_only) = (true, false);
        let providers: Vec<_> = addrs
            .filter_map(|addr| plan.prior_state.resources.get(&addr.resource))
            .filter_map(|resource| graph.providers.get(&resource.provider).copied())
            .collect();
        let selection = Selection::recalling(graph, providers.iter().chain(nodes).copied());
        let evaluation = Evaluation {
            walk: &walk,
            plan,
            is_needed_by_provider: graph.needs.reach(providers),
            changes: plan.index_current_changes(),
        };
        walk.evaluate_selection(&selection, &|seat| evaluation.publish_instance(seat));
        Self { walk, plan }
    }

    /// Returns `None` if the provider configuration of `addr` is unknown until the apply.
    pub fn connect(&self, addr: &InstanceAddr) -> Option<Attempt<Site<'_>>> {
        let (walk, state) = (&self.walk, &self.plan.prior_state);
        let provider = &state.resources.get(&addr.resource)?.provider;
        let provider_key = &state.instance(addr)?.provider_key;
        let node = *walk.graph.resources.get(&addr.resource.config())?;
        walk.knows_provider(provider, provider_key)
            .then(|| Site::of(walk, node, addr.clone(), (provider, provider_key)))
    }

    /// Closes the ephemeral resources, and returns what evaluation and providers reported.
    pub fn finish(self) -> Diagnostics {
        self.walk.finish()
    }
}

struct Evaluation<'a> {
    walk: &'a Walk<'a>,
    plan: &'a Plan,
    /// By node.
    is_needed_by_provider: Vec<bool>,
    changes: HashMap<&'a InstanceAddr, &'a Change>,
}

impl Evaluation<'_> {
    fn publish_instance(&self, seat: Seat) -> Attempt<()> {
        let (walk, addr) = (self.walk, seat.addr(self.walk));
        if addr.mode() == Mode::Ephemeral && self.is_needed_by_provider[seat.node] {
            return walk.open_ephemeral(seat, false);
        }
        match self.changes.get(&addr).filter(|change| !change.after.value.is_null()) {
            Some(change) => seat.publish(walk, fill_unknowns(change).into()),
            None => walk.recall(seat, &self.plan.prior_state)?,
        }
        Ok(())
    }
}

/// The planned value of `change`, with the prior value in place of each unknown that has one.
fn fill_unknowns(change: &Change) -> Value {
    if change.after.value.is_wholly_known() {
        return change.after.value.clone();
    }
    change.after.value.transform(&mut |path, part| {
        let prior = (!part.is_known()).then(|| reach(&change.before.value, path));
        prior.filter(|prior| prior.ty() == part.ty() && !prior.is_null()).unwrap_or(part)
    })
}
