//! Between a plan's changes and the pure function that orders them.

use std::collections::HashMap;
use std::sync::Arc;

use firma_model::{Action, Change, ConfigResource, Policy};
use firma_state::State;

use crate::graph::{Graph, NodeId};
use crate::instance::direction::direction;
use crate::instance::stored;
use crate::order::{Direction, Item, Layout, Succession, Work};

pub(crate) fn layout<'g>(graph: &'g Graph) -> Layout<'g> {
    Layout { readers: &graph.readers, ancestors: &graph.ancestors, last: &graph.check_data }
}

/// Each change that does something, with what the order needs to know of it.
pub(crate) fn items(
    graph: &Graph,
    state: &State,
    changes: &[Change],
    policy: &Policy,
) -> Vec<(usize, Item)> {
    let mut lists: HashMap<&[ConfigResource], Arc<[NodeId]>> = HashMap::new();
    let predecessors: HashMap<_, _> = (changes.iter().enumerate())
        .filter_map(|(index, change)| Some((change.metadata.successor.as_ref()?, index)))
        .collect();
    let mut items = Vec::new();
    for (index, change) in changes.iter().enumerate() {
        let work = match change.action {
            Action::NoOp => continue,
            _ if change.metadata.undecided => Work::Decide,
            Action::Create | Action::Read | Action::Update | Action::ForgetThenCreate => {
                Work::Write
            }
            Action::Delete | Action::Forget => Work::Destroy,
            Action::DeleteThenCreate | Action::CreateThenDelete => Work::Replace,
        };
        let Some(&node) = graph.resources.get(&change.addr.resource.config()) else { continue };
        let object = stored::object(state, &change.addr, change.deposed.as_ref());
        let stored: &[ConfigResource] = object.map_or(&[], |object| &object.dependencies);

        let lingers =
            change.deposed.is_some() || object.is_some_and(|object| object.create_before_destroy);
        let direction = match graph.declared(node).filter(|_| change.deposed.is_none()) {
            Some(declared) if change.action.is_replace() => {
                let create_first = change.action == Action::CreateThenDelete;
                let asked = direction(declared, policy);
                Direction {
                    create_first,
                    explicit: asked.explicit && asked.create_first == create_first,
                }
            }
            Some(declared) => direction(declared, policy),
            None => Direction { create_first: lingers, explicit: false },
        };
        let rested_on = lists.entry(stored).or_insert_with(|| graph.nodes_of(stored)).clone();
        let provider = graph.providers.get(&change.provider).copied().unwrap_or(node);
        let is_deposed = change.deposed.is_some();
        let module = change.addr.module().clone();
        let succession = Succession {
            destroys: change.metadata.successor.as_ref().map(|_| index),
            creates: predecessors.get(&change.addr).copied().filter(|_| !is_deposed),
        };
        let item =
            Item { node, module, work, direction, is_deposed, provider, rested_on, succession };
        items.push((index, item));
    }
    items
}
