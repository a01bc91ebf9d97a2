//! Writes the root module's outputs into a state.

use std::collections::HashSet;

use firma_config::Config;
use firma_model::{Action, Change};
use firma_planfile::Plan;
use firma_state::{Output, State};
use firma_value::{Marks, Str, Value};

use crate::graph::{Graph, NodeId, ROOT, Role, Selection};
use crate::walk::{At, Phase, Variables, Walk};
use crate::{Runtime, compare};

/// What is still unknown, as where an object was left out, is stored as null.
pub(crate) fn set(state: &mut State, config: &Config, name: &Str, value: &Value) {
    let Some(block) = config.module.outputs.get(name).filter(|_| !value.is_null()) else {
        state.outputs.remove(name);
        return;
    };
    let redacted = if block.sensitive { Vec::new() } else { value.marked_paths(Marks::REDACTED) };
    let value = value.unmarked_deep().unknown_as_null();
    let absent = || Output::new(Value::null(value.ty()), block.sensitive);
    let output = state.outputs.entry(name.clone()).or_insert_with(absent);
    output.value = compare::keep_equivalents(&value, &output.value);
    (output.sensitive, output.redacted) = (block.sensitive, redacted);
    output.deprecated = block.deprecated.clone();
}

/// Stores the outputs that a walk has evaluated.
pub(crate) fn take(state: &mut State, walk: &Walk) {
    for (name, &node) in &walk.graph.modules[ROOT].outputs {
        if let Some(value) = walk.named(node, At::ROOT) {
            set(state, walk.graph.config(), name, value);
        }
    }
}

/// The outputs whose evaluation in the apply may disagree with the state: those that a partial plan
/// left out though they read a changed object, and those that read an object which drifted since the plan.
pub(crate) fn outdated(graph: &Graph, selection: &Selection, plan: &Plan) -> Vec<NodeId> {
    let changes = || plan.changes.iter().filter(|change| change.action != Action::NoOp);
    let mut outputs = find_readers(graph, changes().filter(|_| plan.options.is_partial()));
    outputs.retain(|&node| selection.role(node) == Role::Skip);
    let drifted = changes().filter(|change| change.metadata.drift_since_plan.is_some());
    outputs.extend(find_readers(graph, drifted));
    outputs
}

/// The root outputs that read the resource of one of `changes`.
fn find_readers<'c>(graph: &Graph, changes: impl Iterator<Item = &'c Change>) -> Vec<NodeId> {
    let mut open: Vec<_> = changes
        .filter_map(|change| graph.resources.get(&change.addr.resource.config()).copied())
        .collect();
    let mut reached = HashSet::new();
    while let Some(node) = open.pop() {
        if reached.insert(node) {
            // A resource that stays as it is passes no change on.
            let readers = graph.readers.successors(node).iter();
            open.extend(readers.filter(|&&reader| graph.resource(reader).is_none()));
        }
    }
    let outputs = graph.modules[ROOT].outputs.values().copied();
    outputs.filter(|node| reached.contains(node)).collect()
}

/// Evaluates outputs from the state alone. Much of what they read may be missing, so one that
/// fails stays as it is.
pub(crate) fn restate(
    state: &mut State,
    graph: &Graph,
    outputs: &[NodeId],
    variables: &Variables,
    runtime: &Runtime,
) {
    if outputs.is_empty() {
        return;
    }
    let mut walk = Walk::new(graph, runtime, Phase::Survey, variables, None);
    walk.host.pure_only = false;
    walk.recall_all(&Selection::recalling(graph, outputs.iter().copied()), state);
    take(state, &walk);
}
