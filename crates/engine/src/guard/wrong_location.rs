//! Evidence on whether a provider looks for its objects in another region, account or cluster.

use std::collections::HashSet;

use firma_config::references;
use firma_model::{Mode, ProviderConfig};
use firma_state::{ObjectRecord, StateRecord};
use firma_value::Str;

use super::location::list_endpoint_paths;
use super::provider::{list_providers, provider_news};
use crate::graph::{Graph, NodeId, NodeKind};
use crate::instance::Site;
use crate::walk::Walk;

/// Whether the provider's location arguments differ from those of the object's last apply.
pub(crate) fn has_location_changed(
    state: &StateRecord,
    record: Option<&ObjectRecord>,
    site: &Site,
) -> bool {
    let news = provider_news(state, record, site);
    // The record has no digest of a location that was unknown in the plan. That proves no change,
    // and can happen only to a provider that reads a resource.
    let graph = site.walk.graph;
    let node = graph.providers.get(site.provider.addr);
    let reads_resources = node.is_some_and(|&node| !graph.ancestors[node].is_empty());
    news.reconfigured || (news.may_be_reconfigured && !reads_resources)
}

/// The managed resources from which the endpoint of `provider` is computed, as the `host` of a
/// Kubernetes provider is from its cluster.
pub(crate) fn list_endpoint_sources(walk: &Walk, provider: &ProviderConfig) -> Vec<NodeId> {
    let graph = walk.graph;
    let Some(&node) = graph.providers.get(provider) else { return Vec::new() };
    let NodeKind::Provider(provider) = &graph.nodes[node].kind else { return Vec::new() };
    let endpoint_paths: Vec<_> = (list_providers(walk, node).iter())
        .flat_map(|(_, config)| list_endpoint_paths(&config.unmarked_deep()))
        .collect();
    let mut arguments: Vec<_> =
        provider.body.iter().flat_map(|body| body.list_nested_expressions()).collect();
    let mut referenced_nodes = Vec::new();
    while let Some((names, expr)) = arguments.pop() {
        if !endpoint_paths.iter().any(|path| path.starts_with(&names)) {
            continue;
        }
        match expr.as_map() {
            // An item with a computed key may be the endpoint, so it keeps the path of the object.
            Some(items) => arguments.extend(items.iter().map(|item| {
                let key = item.key.as_keyword().map(Str::from);
                (names.iter().cloned().chain(key).collect(), &item.value)
            })),
            None => referenced_nodes.extend(references(expr).into_iter().filter_map(|reference| {
                graph.node_of(graph.nodes[node].module, &reference.subject)
            })),
        }
    }
    list_nearest_managed_resources(graph, referenced_nodes)
}

/// The first managed resource on each dependency path from `pending`. No path goes through a
/// provider, since the role that reads a data source is not the origin of its result.
fn list_nearest_managed_resources(graph: &Graph, mut pending: Vec<NodeId>) -> Vec<NodeId> {
    let (mut visited, mut resources) = (HashSet::new(), Vec::new());
    while let Some(node) = pending.pop() {
        if !visited.insert(node) || matches!(graph.nodes[node].kind, NodeKind::Provider(_)) {
            continue;
        }
        match graph.resource(node) {
            Some(resource) if resource.addr.name.mode == Mode::Managed => resources.push(node),
            _ => pending.extend(graph.needs.successors(node).iter().copied()),
        }
    }
    resources
}
