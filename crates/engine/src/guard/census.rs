//! Which objects of a type the state tracks, and which its provider lists.
//!
//! A wrong region makes every object vanish, so each answer is worked out once for all that ask.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, OnceLock};

use firma_model::{InstanceAddr, InstanceKey, Mode, ProviderConfig};
use firma_state::State;
use firma_value::{Str, Value};
use parking_lot::Mutex;

use crate::instance::Site;

/// How many objects a provider is asked to list.
const MOST_LISTED: usize = 100;

/// For each id, the addresses whose current object has it, and `None` for each deposed one.
type Holders = HashMap<String, Vec<Option<InstanceAddr>>>;
type Memo<K, V> = Mutex<HashMap<K, Arc<OnceLock<V>>>>;

pub(crate) struct Census<'a> {
    state: &'a State,
    holders: Memo<Str, Arc<Holders>>,
    listings: Memo<(ProviderConfig, InstanceKey, Str), Arc<[Value]>>,
}

impl<'a> Census<'a> {
    pub fn new(state: &'a State) -> Self {
        Self { state, holders: Memo::default(), listings: Memo::default() }
    }

    /// Whether the state has another object of the site's type with this id.
    pub fn tracks(&self, site: &Site, id: &str) -> bool {
        let type_name = site.addr.type_name();
        let holders = once(&self.holders, type_name.clone(), || self.holders_of(type_name).into());
        holders.get(id).into_iter().flatten().any(|holder| holder.as_ref() != Some(&site.addr))
    }

    pub fn is_untracked(&self, site: &Site, object: &Value) -> bool {
        id_of(object).is_none_or(|id| !self.tracks(site, id))
    }

    /// Some of the objects of the site's type that exist. None, if its provider cannot list them.
    pub fn listed(&self, site: &Site) -> Arc<[Value]> {
        let (provider, type_name) = (&site.provider, site.addr.type_name());
        let key = (provider.addr.clone(), provider.key.clone(), type_name.clone());
        once(&self.listings, key, || {
            let listed =
                provider.provider.list_resources(type_name, MOST_LISTED).unwrap_or_default();
            listed.into_iter().map(|(_, found)| found.value).collect()
        })
    }

    fn holders_of(&self, type_name: &str) -> Holders {
        let mut holders = Holders::new();
        let is_of_type =
            |addr: &InstanceAddr| addr.mode() == Mode::Managed && &**addr.type_name() == type_name;
        for (addr, _, instance) in self.state.instances().filter(|(addr, ..)| is_of_type(addr)) {
            for (deposed, object) in instance.objects() {
                if let Some(id) = object.id() {
                    holders.entry(id).or_default().push(deposed.is_none().then(|| addr.clone()));
                }
            }
        }
        holders
    }
}

fn once<K: Eq + Hash, V: Clone>(memo: &Memo<K, V>, key: K, work: impl FnOnce() -> V) -> V {
    let place = memo.lock().entry(key).or_default().clone();
    place.get_or_init(work).clone()
}

pub(crate) fn id_of(object: &Value) -> Option<&str> {
    object.get("id")?.as_str()
}
