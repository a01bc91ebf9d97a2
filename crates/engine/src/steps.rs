//! Lays out what an apply would do, and does none of it.

use firma_model::{Action, ApplyStep};
use firma_planfile::Plan;
use firma_syntax::Diagnostics;

use crate::graph::{Graph, NodeKind};
use crate::order::{self, Conflict, Operation};
use crate::{Runtime, conflict, sequence};

/// The steps of a plan's apply, as they stand before any replacement is decided.
pub fn steps(plan: &Plan, runtime: &Runtime) -> Result<Vec<ApplyStep>, Diagnostics> {
    let mut remarks = Diagnostics::default();
    let graph = Graph::build(&plan.config, &plan.prior_state, runtime, &mut remarks);
    let mut graph = graph.ok_or(remarks)?;
    graph.select(&plan.prior_state, &plan.options);
    let items = sequence::items(&graph, &plan.prior_state, &plan.changes, &plan.options.policy);
    let (changes, items): (Vec<_>, Vec<_>) =
        items.into_iter().map(|(index, item)| (&plan.changes[index], item)).unzip();
    let describe = |conflict: &Conflict| {
        conflict::describe(&graph, conflict, &|it| (items[it].node, changes[it].addr.to_string()))
    };
    let order = order::order(sequence::layout(&graph), &items)
        .map_err(|conflicts| conflicts.iter().map(describe).collect::<Diagnostics>())?;

    let earlier = order.dag.reversed();
    let step = |(vertex, operation): (usize, &Operation)| {
        let (name, item) = match *operation {
            Operation::Evaluate(node) => {
                let phase = match graph.nodes[node].kind {
                    NodeKind::Provider(_) => "",
                    NodeKind::Close => " (close)",
                    NodeKind::Validation(_) => " (validate)",
                    _ => " (expand)",
                };
                (graph.name(node) + phase, None)
            }
            Operation::Write(item) => (changes[item].addr.to_string(), Some(item)),
            Operation::Decide(item) => (format!("{} (decide)", changes[item].addr), Some(item)),
            Operation::Destroy(item) => {
                let change = changes[item];
                let verb = if change.action == Action::Forget { "forget" } else { "destroy" };
                (
                    ApplyStep::format_removal_name(verb, &change.addr, change.deposed.as_ref()),
                    Some(item),
                )
            }
            Operation::Barrier => (format!("barrier {vertex}"), None),
        };
        let resource = item.map(|item| changes[item].addr.resource.clone());
        ApplyStep { name, resource, dependencies: earlier.successors(vertex).to_vec() }
    };
    Ok(order.operations.iter().enumerate().map(step).collect())
}
