//! Removes the digests that revision 0 of the sources kept of every variable, local and provider
//! argument, including those that reach no resource argument.

use std::collections::HashMap;
use std::sync::Arc;

use firma_state::{ObjectRecord, SourcesRecord, State};
use firma_value::Str;

use super::provider::{digest_all_arguments, digest_location, list_providers};
use super::sources::{Ledger, REVISION, WITHHELD, compute_id};
use crate::walk::Walk;

impl Ledger<'_> {
    /// Rewrites the outdated sources in `state`. A digest of a named value stays only if `current`,
    /// the sources of this plan, has the same one.
    pub fn upgrade_sources(&self, walk: &Walk, state: &mut State, current: Option<&SourcesRecord>) {
        let outdated: Vec<_> =
            state.record.sources.extract_if(.., |_, old| old.revision < REVISION).collect();
        if outdated.is_empty() {
            return;
        }
        // An id is a digest of all the others, so it has to change with them.
        let mut new_ids = HashMap::new();
        for (old_id, old) in outdated {
            let upgraded = self.upgrade(walk, &old, current);
            let id = compute_id(&upgraded);
            state.record.sources.insert(id.clone(), Arc::new(upgraded));
            new_ids.insert(old_id, id);
        }
        let get_new_id = |record: &Option<Arc<ObjectRecord>>| -> Option<Str> {
            new_ids.get(record.as_ref()?.sources.as_ref()?).cloned()
        };
        let relink = |record: &mut Option<Arc<ObjectRecord>>| {
            if let Some((id, record)) = get_new_id(record).zip(record.as_mut()) {
                Arc::make_mut(record).sources = Some(id);
            }
        };
        for instance in state.resources.values_mut().flat_map(|all| all.instances.values_mut()) {
            for object in instance.current.iter_mut().chain(instance.deposed.values_mut()) {
                relink(&mut Arc::make_mut(object).record);
            }
        }
        state.record.vanished.values_mut().for_each(|vanished| relink(&mut vanished.record));
    }

    fn upgrade(
        &self,
        walk: &Walk,
        old: &SourcesRecord,
        current: Option<&SourcesRecord>,
    ) -> SourcesRecord {
        // A provider whose arguments are all unchanged also has the same location.
        let providers = (0..walk.graph.nodes.len()).flat_map(|node| list_providers(walk, node));
        let locations: HashMap<_, _> = providers
            .filter(|(name, config)| {
                old.fingerprints.get(name) == digest_all_arguments(old.salt, config).as_ref()
            })
            .filter_map(|(name, config)| Some((name, digest_location(old.salt, &config)?)))
            .collect();
        let prints = old.fingerprints.iter().map(|(name, &print)| {
            let now = current.and_then(|current| current.fingerprints.get(name));
            let upgraded = match locations.get(name) {
                Some(&location) => location,
                None if now == Some(&print) || self.is_resource_text(name, print) => print,
                None => WITHHELD,
            };
            (name.clone(), upgraded)
        });
        SourcesRecord { revision: REVISION, fingerprints: prints.collect(), ..old.clone() }
    }
}
