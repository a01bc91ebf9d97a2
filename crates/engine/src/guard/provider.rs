//! What the record knows of a provider configuration: its version, and a digest of its location.

use firma_model::{InstanceKey, ProviderConfig};
use firma_state::{Digest, ObjectRecord, StateRecord};
use firma_value::{Str, Value};

use super::location::list_locations;
use super::print;
use super::sources::{REVISION, WITHHELD, value_print};
use crate::graph::{NodeId, NodeKind};
use crate::instance::Site;
use crate::walk::{Slot, Walk};

/// What has changed about an object's provider since the object was last applied.
#[derive(Default)]
pub(crate) struct ProviderNews {
    /// Its location is known to have changed.
    pub reconfigured: bool,
    /// Its location is not known to be the same.
    pub may_be_reconfigured: bool,
    pub upgraded: Option<(Str, Str)>,
}

pub(crate) fn provider_news(
    state: &StateRecord,
    record: Option<&ObjectRecord>,
    site: &Site,
) -> ProviderNews {
    let Some(then) = record.and_then(|it| state.sources.get(it.sources.as_ref()?)) else {
        return ProviderNews::default();
    };
    let provider = &site.provider;
    let config = provider.catalog.provider().mark_sensitive(provider.config);
    let is_outdated = then.revision < REVISION;
    let now = match is_outdated {
        true => digest_all_arguments(then.salt, &config),
        false => digest_location(then.salt, &config),
    };
    let was = then.fingerprints.get(&provider_name(provider.addr, &provider.key));
    let differs = now.is_some() && was != now.as_ref();
    let source = &provider.addr.source;
    let versions = then
        .versions
        .get(&*source.to_short_string())
        .cloned()
        .zip(site.walk.runtime.providers.version(source).map(Str::from));
    ProviderNews {
        // An object that is given to another configuration has no earlier digest of it. An outdated
        // digest also differs for a new credential, which must not excuse a replacement.
        reconfigured: differs && was.is_none_or(|was| *was != WITHHELD && !is_outdated),
        may_be_reconfigured: differs,
        upgraded: versions.filter(|(then, now)| then != now),
    }
}

fn provider_name(addr: &ProviderConfig, key: &InstanceKey) -> Str {
    let alias = addr.alias.as_ref().map_or_default(|alias| format!(".{alias}"));
    format!("{}provider {}{alias}{key}", addr.module, addr.source.to_short_string()).into()
}

/// The name and the marked arguments of each evaluated instance of `node`, if that is a provider.
pub(super) fn list_providers(walk: &Walk, node: NodeId) -> Vec<(Str, Value)> {
    let NodeKind::Provider(provider) = &walk.graph.nodes[node].kind else { return Vec::new() };
    let mut providers = Vec::new();
    for at in walk.instances_of(walk.graph.nodes[node].module) {
        let Some(Slot::Provider(instances)) = walk.slot(node, at) else { continue };
        providers.extend(instances.iter().map(|(key, instance)| {
            let config = provider.catalog.provider().mark_sensitive(&instance.config);
            (provider_name(&provider.addr, key), config)
        }));
    }
    providers
}

/// `None` while a location argument is unknown.
pub(super) fn digest_location(salt: Digest, config: &Value) -> Option<Digest> {
    let locations = list_locations(config)?;
    Some(print::digest(salt, &locations.iter().map(String::as_bytes).collect::<Vec<_>>()))
}

/// The digest in revision 0 of the sources. It is only compared, and never stored.
pub(super) fn digest_all_arguments(salt: Digest, config: &Value) -> Option<Digest> {
    let public = print::without_secrets(config);
    public.is_wholly_known().then(|| value_print(salt, &public))
}
