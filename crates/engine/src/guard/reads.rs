//! Which managed objects an instance reads, through variables, locals and outputs.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use firma_config::Subject;
use firma_eval::Read;
use firma_model::{InstanceKey, Mode, ResourceAddr, Target};
use firma_value::Path;

use crate::graph::{NodeId, NodeKind};
use crate::instance::Seat;
use crate::walk::{At, Expansion, Found, Slot, Walk};

/// Beyond this many, the instances of a resource or a module call are listed as the whole of it.
const MOST_LISTED: usize = 8;

pub(crate) fn resources_read(walk: &Walk, seat: Seat, reads: &[(Path, Read)]) -> Vec<Target> {
    let mut found = BTreeSet::new();
    collect(walk, seat.at, Some(seat.node), &mut reads.iter().map(|(_, read)| read), &mut found);
    condensed(found)
}

/// `repeated` is the block whose `each` the reads see.
fn collect(
    walk: &Walk,
    at: At,
    repeated: Option<NodeId>,
    reads: &mut dyn Iterator<Item = &Read>,
    into: &mut BTreeSet<Target>,
) {
    let resource = |node: NodeId, at: At| {
        let name = walk.graph.resource_name(node);
        (name.mode == Mode::Managed)
            .then(|| ResourceAddr { module: walk.frame(at).addr.clone(), name: name.clone() })
    };
    for read in reads {
        let Read::Reference { root, steps, .. } = read else { continue };
        let Some((subject, used)) = Subject::parse(root, steps) else { continue };
        if let (Subject::Each, Some(expansion)) =
            (&subject, repeated.and_then(|node| walk.expansion(node, at)))
        {
            into.extend(behind_each(walk, expansion, at).iter().cloned());
        }
        match walk.find(at, &subject, steps, used) {
            Some(Found::Named { node, at, .. }) => {
                into.extend(behind(walk, node, at).iter().cloned())
            }
            Some(Found::Instance { node, at, index, .. }) if resource(node, at).is_some() => {
                into.insert(Target::Instance(Seat { node, at, index }.addr(walk)));
            }
            Some(Found::Resource { node, at, .. }) => {
                into.extend(resource(node, at).map(Target::Resource))
            }
            Some(Found::Module { at, .. }) => {
                into.extend([Target::Module(walk.frame(at).addr.clone())])
            }
            Some(Found::Call { node, at, .. }) => {
                if let NodeKind::Call { call, .. } = walk.graph.nodes[node].kind {
                    into.insert(Target::Module(
                        walk.frame(at).addr.child(call.name.clone(), InstanceKey::None),
                    ));
                }
            }
            Some(Found::Instance { .. }) | None => {}
        }
    }
}

fn behind(walk: &Walk, node: NodeId, at: At) -> Arc<[Target]> {
    let Some(Slot::Named { reads, .. }) = walk.slot(node, at) else {
        return Arc::default();
    };
    let find = || {
        let (at, repeated) = walk.written_in(node, at);
        let mut found = BTreeSet::new();
        collect(walk, at, repeated.map(|(call, _)| call), &mut reads.iter(), &mut found);
        condensed(found).into()
    };
    reads.resources.get_or_init(find).clone()
}

/// One instance too many stands for all the others, so that a reader's list condenses as if it had them.
fn behind_each<'e>(walk: &Walk, expansion: &'e Expansion, at: At) -> &'e [Target] {
    expansion.reads.resources.get_or_init(|| {
        let mut found = BTreeSet::new();
        collect(walk, at, None, &mut expansion.reads.iter(), &mut found);
        let found = with_whole_calls(found);
        let runs = found.chunk_by(of_one_resource);
        runs.flat_map(|run| run.iter().take(MOST_LISTED + 1)).cloned().collect()
    })
}

/// Lists a module call in place of all that was found in it, if that lies in too many of its instances.
fn with_whole_calls(found: BTreeSet<Target>) -> Vec<Target> {
    if found.len() <= MOST_LISTED {
        return found.into_iter().collect();
    }
    let mut keys = HashMap::<_, HashSet<_>>::new();
    for (call, key) in found.iter().flat_map(|it| it.module().calls()) {
        keys.entry(call).or_default().insert(key);
    }
    let widened = |target: &Target| {
        let crowded = target.module().calls().find(|(call, _)| keys[call].len() > MOST_LISTED);
        crowded.map_or_else(|| target.clone(), |(call, _)| Target::Module(call))
    };
    found.iter().map(widened).collect::<BTreeSet<_>>().into_iter().collect()
}

fn of_one_resource(left: &Target, right: &Target) -> bool {
    matches!((left, right), (Target::Instance(left), Target::Instance(right)) if left.resource == right.resource)
}

fn condensed(found: BTreeSet<Target>) -> Vec<Target> {
    let found = with_whole_calls(found);
    let condense = |run: &[Target]| match run {
        [Target::Instance(first), ..] if run.len() > MOST_LISTED || first.key.is_none() => {
            vec![Target::Resource(first.resource.clone())]
        }
        run => run.to_vec(),
    };
    found.chunk_by(of_one_resource).flat_map(condense).collect()
}
