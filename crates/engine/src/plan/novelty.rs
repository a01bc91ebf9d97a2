//! Why there is a new instance. Whatever it is, to create one needs no consent.

use firma_model::{Cause, CauseKind, InstanceAddr, InstanceKey};

use super::Planner;
use crate::graph::NodeId;
use crate::instance::Seat;
use crate::walk::At;

const NEW: &str = "it is new in the configuration";

impl Planner<'_> {
    pub(super) fn novelty(&self, seat: Seat, addr: &InstanceAddr) -> Cause {
        let sibling =
            self.state.resources.get(&addr.resource).and_then(|it| it.instances.values().next());
        let record = sibling.and_then(|instance| instance.current.as_ref()?.record.as_deref());
        let (node, at, key) =
            self.new_module_around(seat.at).unwrap_or((seat.node, seat.at, &addr.key));
        let then =
            self.ledger.then(record).or_else(|| self.ledger.knowing(&self.walk.graph.name(node)));
        let found = (then.is_some() || node == seat.node)
            .then(|| self.tracer(then, key).repetition(node, at, NEW).causes.into_iter().next());
        Cause {
            unrequested_root: None,
            ..found.flatten().unwrap_or_else(|| Cause::new(CauseKind::Edit, NEW))
        }
    }

    /// The outermost repeated call around a module instance of which the state has nothing: its
    /// node, where it stands, and the instance's key.
    fn new_module_around(&self, at: At) -> Option<(NodeId, At, &InstanceKey)> {
        let (graph, frame) = (self.walk.graph, self.walk.frame(at));
        let (parent, call) = frame.parent.zip(graph.modules[at.module].call)?;
        self.state.resources_within(&frame.addr).next().is_none().then_some(())?;
        let is_repeated = graph.repetition(call)?.expr().is_some();
        self.new_module_around(parent).or(is_repeated.then_some((call, parent, &frame.each.key)))
    }
}
