//! The attributes and files that a plan's changes read. Drift in those attributes is worth showing.

use std::collections::{BTreeSet, HashSet};

use firma_config::Subject;
use firma_eval::Read;
use firma_model::{InstanceAddr, InstanceKey, ResourceAddr};
use firma_syntax::Span;
use firma_value::Path;

use crate::graph::NodeId;
use crate::instance::Seat;
use crate::walk::{At, Found, Slot, Walk};

/// Each named value is followed once, however many changes read it.
#[derive(Default)]
pub(super) struct Relevant {
    followed: HashSet<(NodeId, At)>,
    /// The module calls that were read whole.
    calls: HashSet<(NodeId, At)>,
    attributes: BTreeSet<(InstanceAddr, Path)>,
    /// The calls of functions that depend on more than their arguments.
    pub call_spans: HashSet<Span>,
}

impl Relevant {
    /// Takes in what the arguments of a changing instance read, and what its `count` or `for_each` did.
    pub fn instance<'r>(
        &mut self,
        walk: &Walk,
        seat: Seat,
        reads: impl IntoIterator<Item = &'r (Path, Read)>,
    ) {
        let mut pending = vec![(seat.node, seat.at)];
        reads.into_iter().for_each(|(_, read)| self.read(walk, seat.at, read, &mut pending));
        self.follow(walk, pending);
    }

    /// Takes in what some arguments of an instance read, and its `for_each` only if they read that.
    pub fn arguments<'r>(
        &mut self,
        walk: &Walk,
        seat: Seat,
        reads: impl Iterator<Item = &'r (Path, Read)>,
    ) {
        let mut pending = Vec::new();
        for (_, read) in reads {
            if matches!(read, Read::Reference { root, .. } if &**root == "each") {
                pending.push((seat.node, seat.at));
            }
            self.read(walk, seat.at, read, &mut pending);
        }
        self.follow(walk, pending);
    }

    pub fn output(&mut self, walk: &Walk, node: NodeId) {
        self.follow(walk, vec![(node, At::ROOT)]);
    }

    pub fn into_attributes(self) -> Vec<(InstanceAddr, Path)> {
        self.attributes.into_iter().collect()
    }

    fn follow(&mut self, walk: &Walk, mut pending: Vec<(NodeId, At)>) {
        while let Some((node, at)) = pending.pop() {
            let (reads, (written_in, call)) = match walk.slot(node, at) {
                _ if !self.followed.insert((node, at)) => continue,
                Some(Slot::Named { reads, .. }) => (reads, walk.written_in(node, at)),
                Some(Slot::Call { expansion, .. } | Slot::Resource { expansion, .. }) => {
                    (&expansion.reads, (at, None))
                }
                Some(Slot::Provider(_)) | None => continue,
            };
            pending.extend(call.map(|(call, _)| (call, written_in)));
            reads.iter().for_each(|read| self.read(walk, written_in, read, &mut pending));
        }
    }

    fn read(&mut self, walk: &Walk, at: At, read: &Read, pending: &mut Vec<(NodeId, At)>) {
        let (root, steps) = match read {
            Read::Reference { root, steps, .. } => (root, steps),
            Read::Call { span, .. } => {
                self.call_spans.insert(span.clone());
                return;
            }
        };
        let Some((subject, used)) = Subject::parse(root, steps) else { return };
        let outputs =
            |at: At| walk.graph.modules[at.module].outputs.values().map(move |&it| (it, at));
        let count = |node, at| walk.expansion(node, at).map_or(0, |it| it.instances.len());
        match walk.find(at, &subject, steps, used) {
            Some(Found::Named { node, at, .. }) => pending.push((node, at)),
            Some(Found::Module { at, .. }) => pending.extend(outputs(at)),
            Some(Found::Instance { node, at, index, used }) => {
                let addr = Seat { node, at, index }.addr(walk);
                self.attributes.insert((addr, steps[used..].to_vec().into()));
            }
            Some(Found::Resource { node, at, .. }) => {
                let name = walk.graph.resource_name(node).clone();
                let resource = ResourceAddr { module: walk.frame(at).addr.clone(), name };
                self.attributes.insert((resource.instance(InstanceKey::None), Path::new()));
            }
            Some(Found::Call { node, at, .. }) if self.calls.insert((node, at)) => {
                let children = (0..count(node, at)).filter_map(|it| walk.child(node, at, it));
                pending.extend(children.flat_map(outputs));
            }
            _ => {}
        }
    }
}
