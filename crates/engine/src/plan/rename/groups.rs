//! Sorts a plan's changes into groups whose members could be the same object.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use firma_model::{Change, ConfigResource, Mode, Schema};

use super::candidate::{NewObject, OldObject, ResourceInfo};
use super::digest::{compute_hash, digest_value};
use super::forcing::ArgumentSet;
use crate::graph::schema_of;
use crate::guard::{self, NameSchema};
use crate::instance::{Instance, Seat, stored};
use crate::plan::Planner;
use crate::walk::Walk;

/// The unmatched objects of one provider configuration and type family.
pub(super) struct Group<'c> {
    pub olds: Vec<OldObject<'c>>,
    pub news: Vec<NewObject<'c>>,
}

/// Makes the candidates, and asks the provider about each resource block once.
pub(super) struct CandidateBuilder<'c> {
    planner: &'c Planner<'c>,
    resources: HashMap<ConfigResource, Option<Arc<ResourceInfo>>>,
}

impl<'c> CandidateBuilder<'c> {
    pub fn new(planner: &'c Planner<'c>) -> Self {
        Self { planner, resources: HashMap::new() }
    }

    /// Empty if no object is destroyed beside a new one of its kind.
    pub fn build_groups(&mut self, changes: &[&'c Change]) -> Vec<Group<'c>> {
        let (mut families, mut providers) = (HashMap::new(), HashMap::new());
        let mut sides: BTreeMap<_, (Vec<&Change>, Vec<&Change>)> = BTreeMap::new();
        for &change in changes.iter().filter(|change| change.addr.mode() == Mode::Managed) {
            let (is_old, is_new) =
                (OldObject::is_candidate(change), NewObject::is_candidate(change));
            if is_old || is_new {
                let type_name = change.addr.type_name();
                let family =
                    families.entry(type_name).or_insert_with(|| guard::get_type_family(type_name));
                let provider = providers
                    .entry((&change.provider, &change.provider_key))
                    .or_insert_with(|| digest_provider(self.planner.walk, change));
                let (olds, news) = sides.entry((*provider, family.clone())).or_default();
                olds.extend(is_old.then_some(change));
                news.extend(is_new.then_some(change));
            }
        }
        sides.retain(|_, (olds, news)| {
            !news.is_empty() && olds.iter().any(|old| old.action.destroys())
        });
        let is_plain_replacement = |(olds, news): &(Vec<&Change>, Vec<&Change>)| {
            olds.len() == 1 && news.len() == 1 && olds[0].addr == news[0].addr
        };
        if sides.values().all(is_plain_replacement) {
            return Vec::new();
        }
        let build_group = |(olds, news): (Vec<&'c Change>, Vec<&'c Change>)| Group {
            news: news.into_iter().filter_map(|new| self.build_new(new, olds[0])).collect(),
            olds: olds.into_iter().filter_map(|old| self.build_old(old)).collect(),
        };
        sides.into_values().map(build_group).collect()
    }

    pub fn build_old(&self, change: &'c Change) -> Option<OldObject<'c>> {
        let object = stored::object(self.planner.state, &change.addr, None);
        let record = object.and_then(|object| object.record.as_deref());
        Some(OldObject::new(change, &*get_schema(self.planner.walk, change)?, record))
    }

    /// `existing` is any change that starts from an object of the same type family.
    pub fn build_new(&mut self, change: &'c Change, existing: &Change) -> Option<NewObject<'c>> {
        let walk = self.planner.walk;
        let query_resource = || {
            let schema = get_schema(walk, change)?;
            let seat = Seat::find(walk, &change.addr);
            let instance = seat.and_then(|seat| Instance::at(walk, seat).ok());
            Some(Arc::new(ResourceInfo {
                names: NameSchema::new(change.addr.type_name(), &schema.block),
                forcing: ArgumentSet::query_forcing(instance.as_ref(), &existing.before),
                ignored: ArgumentSet::from_ignore_changes(instance.as_ref()),
                schema,
            }))
        };
        let resource = self.resources.entry(change.addr.resource.config());
        Some(NewObject::new(change, resource.or_insert_with(query_resource).clone()?))
    }
}

/// Equal for two aliases of one provider whose arguments are known and equal.
fn digest_provider(walk: &Walk, change: &Change) -> u64 {
    let provider = walk.connect(&change.provider, change.provider_key.clone(), &change.addr).ok();
    match provider.filter(|provider| provider.config.is_wholly_known()) {
        Some(provider) => compute_hash((&change.provider.source, digest_value(provider.config))),
        None => compute_hash((&change.provider, &change.provider_key)),
    }
}

pub(super) fn get_schema(walk: &Walk, change: &Change) -> Option<Arc<Schema>> {
    let source = &change.provider.source;
    let catalog = walk.runtime.providers.schema_source(source).ok()?;
    schema_of(&*catalog, source, &change.addr.resource.name).ok()
}
