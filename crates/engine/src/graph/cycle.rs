//! Words the error for a configuration that reads itself.

use firma_syntax::Diagnostic;

use super::{Graph, NodeId};

/// One error for each cycle that shares no node with another.
pub(super) fn describe(graph: &Graph) -> Vec<Diagnostic> {
    let mut tangled = graph.readers.tangled();
    let mut errors = Vec::new();
    for start in 0..graph.nodes.len() {
        if tangled[start]
            && let Some(cycle) = graph.needs.path(start, |node| node == start)
            && cycle.iter().all(|&node| tangled[node])
        {
            cycle.iter().for_each(|&node| tangled[node] = false);
            errors.push(error(graph, &cycle));
        }
    }
    errors
}

fn error(graph: &Graph, cycle: &[NodeId]) -> Diagnostic {
    let mut names: Vec<_> = cycle[1..].iter().map(|&node| graph.name(node)).collect();
    names.dedup();
    let mut detail = "Each of these needs the next, so none can come first:\n".to_string();
    for link in cycle.windows(2) {
        let place = graph.mention(link[0], link[1]).or(graph.span(link[0]));
        let place = place.map_or_default(|span| format!(" ({span})"));
        detail += &format!("\n  {} needs {}{place}", graph.name(link[0]), graph.name(link[1]));
    }
    detail += "\n\nRemove one of these references.";
    let error = Diagnostic::error(format!("Cycle: {}", names.join(", ")), detail);
    match cycle.windows(2).find_map(|link| graph.mention(link[0], link[1])) {
        Some(span) => error.at(span),
        None => error,
    }
}
