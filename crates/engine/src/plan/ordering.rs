//! Settles which way each replacement goes, or finds that none honours every setting.

use std::collections::HashMap;

use firma_config::When;
use firma_model::{Action, CauseStep, Change, GuardMode, Policy};
use firma_state::State;
use firma_syntax::{Diagnostics, Severity};

use crate::graph::{Graph, NodeId};
use crate::order::{self, Conflict, Direction, Item, Work};
use crate::{conflict, sequence};

pub(super) fn settle_directions(
    graph: &Graph,
    state: &State,
    changes: &mut [Change],
    policy: &Policy,
) -> Diagnostics {
    let mut diagnostics = Diagnostics::default();
    if !changes.iter().any(|change| change.action.is_replace()) {
        return diagnostics;
    }
    let (indices, mut items): (Vec<_>, Vec<_>) =
        sequence::items(graph, state, changes, policy).into_iter().unzip();
    let mut tell = |conflicts: &[Conflict], items: &[Item], severity, ending: &str| {
        for conflict in conflicts {
            let mut diagnostic = conflict::describe(graph, conflict, &|item| {
                (items[item].node, changes[indices[item]].addr.to_string())
            });
            diagnostic.severity = severity;
            diagnostic.detail += &format!("\n{ending}");
            diagnostics.push(diagnostic);
        }
    };

    let layout = sequence::layout(graph);
    let order = loop {
        match order::order(layout, &items) {
            Ok(order) => break order,
            Err(conflicts) if policy.guard == GuardMode::Enforce => {
                tell(&conflicts, &items, Severity::Error, "Nothing was changed.");
                return diagnostics;
            }
            Err(conflicts) => {
                tell(
                    &conflicts,
                    &items,
                    Severity::Warning,
                    "The guard only warns, so it is created first, as Terraform would.",
                );
                for &item in conflicts.iter().flat_map(|conflict| &conflict.items) {
                    items[item].direction = Direction { create_first: true, explicit: false };
                }
            }
        }
    };
    // What is undecided is shown as it would go if everything were replaced.
    let as_replaced = |item: &Item| Item {
        work: if item.work == Work::Decide { Work::Replace } else { item.work },
        ..item.clone()
    };
    let worst = items
        .iter()
        .any(|item| item.work == Work::Decide)
        .then(|| order::order(layout, &items.iter().map(as_replaced).collect::<Vec<_>>()));
    if let Some(Err(conflicts)) = &worst {
        tell(
            conflicts,
            &items,
            Severity::Warning,
            "If the apply finds that these replacements are real, it stops short of them.",
        );
    }

    let mut chains: HashMap<NodeId, Vec<CauseStep>> = HashMap::new();
    for (item, (&index, Item { node, work, direction, .. })) in
        indices.iter().zip(&items).enumerate()
    {
        let create_first = match (work, &worst) {
            (Work::Replace, _) => order.create_first[item],
            (Work::Decide, Some(Ok(worst))) if changes[index].action.destroys() => {
                worst.create_first[item]
            }
            _ => continue,
        };
        changes[index].action =
            if create_first { Action::CreateThenDelete } else { Action::DeleteThenCreate };
        let provisioners = graph.declared(*node).map_or(&[][..], |declared| &declared.provisioners);
        changes[index].metadata.skips_destroy_provisioners =
            create_first && provisioners.iter().any(|bound| bound.block.when == When::Destroy);
        if create_first && !direction.explicit {
            changes[index].metadata.create_before_destroy_chain =
                chains.entry(*node).or_insert_with(|| inheritance(graph, *node)).clone();
        }
    }
    diagnostics
}

fn inheritance(graph: &Graph, node: NodeId) -> Vec<CauseStep> {
    let Some(giver) = graph.declared(node).and_then(|declared| declared.inherits_from) else {
        return Vec::new();
    };
    let links = conflict::chain(graph, giver, node).into_iter().map(|(_, link)| link);
    [CauseStep::new(graph.name(giver), conflict::setting(graph, giver))]
        .into_iter()
        .chain(links)
        .collect()
}
