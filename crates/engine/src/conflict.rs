//! The errors about `create_before_destroy`: a conflict, and a failure under an inherited setting.

use std::collections::BTreeSet;

use firma_config::CreateFirst;
use firma_model::{Action, CauseStep, Change};
use firma_syntax::{Diagnostic, Span};

use crate::graph::{Graph, NodeId, NodeKind};
use crate::order::Conflict;

/// How many like instances an error names before it counts the rest.
const MOST_NAMED: usize = 20;

/// The way from a dependent down to one of its dependencies: how each link is made, and to what.
pub(crate) fn chain(
    graph: &Graph,
    dependent: NodeId,
    dependency: NodeId,
) -> Vec<(&'static str, CauseStep)> {
    let path = graph.needs.path(dependent, |node| node == dependency).unwrap_or_default();
    let link = |pair: &[NodeId]| {
        let (from, to) = (pair[0], pair[1]);
        let mention = graph.mention(from, to);
        let verb = match (&graph.nodes[from].kind, &graph.nodes[to].kind) {
            (NodeKind::Validation(_), NodeKind::Variable { .. }) => return None,
            (NodeKind::Close, _) => "which holds",
            (_, NodeKind::Call { .. }) => "lies in",
            (_, NodeKind::Provider(_)) => "uses",
            _ if graph.depends_on(from).iter().any(|it| Some(&it.span) == mention) => {
                "has depends_on"
            }
            _ => "reads",
        };
        Some((verb, CauseStep::new(graph.name(to), mention.or(graph.span(to)))))
    };
    path.windows(2).filter_map(link).collect()
}

/// Where a block sets `create_before_destroy`.
pub(crate) fn setting<'g>(graph: &Graph<'g>, node: NodeId) -> Option<&'g Span> {
    match &graph.declared(node)?.block.lifecycle.create_first {
        CreateFirst::Always(span) | CreateFirst::Never(span) => Some(span),
        CreateFirst::Unset => None,
    }
}

/// The error for a conflict, without its last word on what happens now.
pub(crate) fn describe(
    graph: &Graph,
    conflict: &Conflict,
    of_item: &dyn Fn(usize) -> (NodeId, String),
) -> Diagnostic {
    let named = |items: &[usize]| {
        let mut names: Vec<_> =
            items.iter().take(MOST_NAMED).map(|&item| of_item(item).1).collect();
        names.extend(
            items.len().checked_sub(MOST_NAMED + 1).map(|more| format!("and {} more", more + 1)),
        );
        (items.first().map_or(0, |&item| of_item(item).0), names.join(", "))
    };
    let (node, names) = named(&conflict.items);
    let mut detail = match setting(graph, node) {
        Some(span) => format!("  {span}  create_before_destroy = false\n\n"),
        None => {
            "It does not set create_before_destroy, and firma.hcl lets nothing inherit that.\n\n"
                .to_string()
        }
    };
    detail += &match conflict.dependents.iter().map(Vec::len).sum() {
        1 => "One dependent needs the opposite order:\n".to_string(),
        count => format!("{count} dependents need the opposite order:\n"),
    };
    for (dependent, names) in conflict.dependents.iter().map(|items| named(items)) {
        let place = setting(graph, dependent).map_or_default(ToString::to_string);
        detail += &format!("\n  {names}  {place}  create_before_destroy = true\n");
        for (verb, link) in chain(graph, dependent, node) {
            let place = link.location.map_or_default(|place| place.to_string());
            detail += &format!("    {verb} {}  {place}\n", link.subject);
        }
    }
    let dependents = conflict.dependents.iter().map(|items| graph.name(named(items).0).to_string());
    let dependents = Vec::from_iter(dependents.collect::<BTreeSet<_>>()).join(", ");
    detail += &format!(
        "\nThe safe edit destroys the old objects first. It costs downtime until the new ones exist:\n\
         \n  set create_before_destroy = false on {dependents}\n\
         \nThe other edit creates a duplicate beside the old object. That fails if the two need the \
         same name or volume, and data is lost if the destroy then deletes what they share:\n\
         \n  set create_before_destroy = true on {}\n",
        graph.name(node)
    );
    let error = Diagnostic::error(
        format!("{names} cannot be destroyed before it is created again"),
        detail,
    );
    match setting(graph, node).or(graph.span(node)) {
        Some(span) => error.at(span),
        None => error,
    }
}

/// For a `change` whose create failed while its old object existed: the dependent that required that order.
pub(crate) fn explain_inherited_order(change: &Change) -> Option<Diagnostic> {
    let chain = &change.metadata.create_before_destroy_chain;
    let CauseStep { subject: dependent, location: place } =
        chain.first().filter(|_| change.action == Action::CreateThenDelete)?;
    let location = place.as_ref().map_or_default(|place| format!(" ({place})"));
    let detail = format!(
        "Its old object still exists, because it inherits create_before_destroy from \
         {dependent}{location}. If the two cannot exist at once, as with a unique name, have the \
         old one destroyed first:\n\n  set create_before_destroy = false on {}\n\n\
         If {dependent} is replaced too, it needs the same edit.",
        change.addr.resource.config()
    );
    Some(Diagnostic::error(format!("{} was to be created first", change.addr), detail))
}
