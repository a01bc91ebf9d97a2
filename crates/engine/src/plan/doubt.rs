//! Decides whether an object that its provider did not find may still exist.
//!
//! One answer of "not found" says little, so this looks at all that the same provider configuration
//! read in the plan. If it found another object of that type, it looks in the right location. If
//! its location arguments changed, or it found nothing at all, it may not.

use std::collections::{HashMap, HashSet};

use firma_model::{Action, InstanceAddr, InstanceKey, Mode, ProviderConfig};
use firma_planfile::PlanMode;
use firma_value::Str;

use super::missing::{Doubt, MissingObject, Outcome, ReadStatus};
use super::{Finding, Planner};
use crate::graph::NodeId;
use crate::guard::wrong_location::list_endpoint_sources;

/// A provider that finds none of this many objects is suspected of a wrong location.
const MIN_MISSING_COUNT: usize = 3;

/// What one instance of a provider configuration read.
#[derive(Default)]
struct ProviderReads {
    found_types: HashSet<Str>,
    missing_count: usize,
    /// It found a successor that the configuration keeps.
    has_retained_successor: bool,
}

pub(super) struct ReadSummary {
    reads: HashMap<(ProviderConfig, InstanceKey), ProviderReads>,
    /// The providers whose endpoint comes from an object that this destroy removes.
    providers_of_removed_clusters: HashSet<ProviderConfig>,
}

impl ReadSummary {
    pub fn new(planner: &Planner, findings: &[Finding]) -> Self {
        let mut reads: HashMap<_, ProviderReads> = HashMap::new();
        for finding in findings.iter().filter(|finding| finding.addr.mode() == Mode::Managed) {
            let key = (finding.provider.clone(), finding.provider_key.clone());
            let reads = reads.entry(key).or_default();
            reads.has_retained_successor |= (finding.change.as_ref())
                .is_some_and(|change| change.metadata.adopted && change.action != Action::Delete);
            if finding.is_found {
                reads.found_types.insert(finding.addr.type_name().clone());
            } else if let Some(missing) = &finding.missing {
                reads.missing_count += usize::from(matches!(missing.status, ReadStatus::NotFound));
            }
        }
        let providers_of_removed_clusters = match planner.options.mode {
            PlanMode::Destroy => list_providers_of_removed_clusters(planner, findings),
            _ => HashSet::new(),
        };
        Self { reads, providers_of_removed_clusters }
    }

    /// Whether this destroy removes the cluster that configures `provider`, with all that is in it.
    pub fn is_cluster_removed(&self, provider: &ProviderConfig) -> bool {
        self.providers_of_removed_clusters.contains(provider)
    }

    /// Why `missing`, the object of `finding`, may still exist.
    pub fn find_doubt(&self, finding: &Finding, missing: &MissingObject) -> Option<Doubt> {
        let own_doubt = missing.find_own_doubt();
        if self.is_cluster_removed(&finding.provider) {
            return None;
        }
        if !matches!(missing.status, ReadStatus::NotFound) {
            return own_doubt;
        }
        let reads = self.reads.get(&(finding.provider.clone(), finding.provider_key.clone()))?;
        let finds_nothing = reads.found_types.is_empty()
            && reads.missing_count >= MIN_MISSING_COUNT
            && !reads.has_retained_successor;
        let location_doubt = own_doubt
            .or(finds_nothing.then_some(Doubt::NoneFound(reads.missing_count)))
            .filter(|_| !reads.found_types.contains(finding.addr.type_name()));
        location_doubt.or(match &missing.outcome {
            Outcome::Dropped(Some(search)) if !search.is_conclusive => {
                Some(Doubt::SearchInconclusive(search.reason.clone()))
            }
            _ => None,
        })
    }
}

fn list_providers_of_removed_clusters(
    planner: &Planner,
    findings: &[Finding],
) -> HashSet<ProviderConfig> {
    // A cluster that has vanished gets a refusal of its own if it may still exist.
    let is_removed = |finding: &&Finding| match &finding.change {
        Some(change) => change.action == Action::Delete,
        None => finding.object.is_none(),
    };
    let current = findings.iter().filter(|finding| finding.deposed.is_none());
    let removed: HashSet<&InstanceAddr> =
        current.filter(is_removed).map(|finding| &finding.addr).collect();
    let is_wholly_removed = |node: NodeId| {
        let resources = planner.stored[node].iter();
        let mut instances = resources
            .filter_map(|&addr| planner.readable_state.resources.get_key_value(addr))
            .flat_map(|(addr, resource)| {
                resource.instances.keys().map(|key| addr.instance(key.clone()))
            });
        !planner.stored[node].is_empty() && instances.all(|addr| removed.contains(&addr))
    };
    let providers = planner.walk.graph.providers.keys().filter(|provider| {
        list_endpoint_sources(planner.walk, provider).into_iter().any(is_wholly_removed)
    });
    providers.cloned().collect()
}
