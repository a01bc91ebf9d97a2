//! The state in memory.

use std::collections::BTreeMap;
use std::sync::Arc;

use firma_model::{
    CheckResult, ConfigResource, DeposedKey, InstanceAddr, InstanceKey, Mode, ModuleInstance,
    ProviderConfig, ResourceAddr, ResourceName, StoredAttributes, StoredIdentity, Target,
};
use firma_value::{Marks, Path, Str, Value};

use crate::{ObjectRecord, PendingChanges, StateRecord, UnknownFields};

/// The state of one workspace. Clones share their objects.
#[derive(Clone, Debug, Default)]
pub struct State {
    /// Distinguishes unrelated states. Empty until a store first writes the state.
    pub lineage: String,
    /// Incremented on each write. Only a store changes it.
    pub serial: u64,
    /// Every resource has at least one instance.
    pub resources: BTreeMap<ResourceAddr, Resource>,
    pub outputs: BTreeMap<Str, Output>,
    pub checks: Vec<CheckResult>,
    pub record: StateRecord,
    pub unknown: UnknownFields,
}

/// An output of the root module.
#[derive(Clone, Debug, PartialEq)]
pub struct Output {
    /// Wholly known and unmarked.
    pub value: Value,
    pub sensitive: bool,
    /// The paths in `value` that are copies of sensitive values, in an output that is not
    /// sensitive.
    pub redacted: Vec<Path>,
    /// The `deprecated` message of the output block.
    pub deprecated: Option<String>,
    pub unknown: UnknownFields,
}

impl Output {
    /// Creates an output with no unknown fields.
    pub fn new(value: Value, sensitive: bool) -> Self {
        let (redacted, deprecated, unknown) = Default::default();
        Self { value, sensitive, redacted, deprecated, unknown }
    }

    /// The value, marked where it is redacted.
    pub fn redacted_value(&self) -> Value {
        self.value.marked_at(&self.redacted, Marks::REDACTED)
    }
}

/// The instances of one resource block in one instance of its module.
#[derive(Clone, Debug, PartialEq)]
pub struct Resource {
    pub provider: ProviderConfig,
    /// Every instance has at least one object.
    pub instances: BTreeMap<InstanceKey, Instance>,
    pub unknown: UnknownFields,
}

/// The objects at one address.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Instance {
    pub current: Option<Arc<Object>>,
    /// Objects that were replaced and are not yet destroyed.
    pub deposed: BTreeMap<DeposedKey, Arc<Object>>,
    /// The key of the provider instance that manages the objects, if the provider block has
    /// `for_each`.
    pub provider_key: InstanceKey,
}

impl Instance {
    /// Whether the instance has neither a current nor a deposed object.
    pub fn is_empty(&self) -> bool {
        self.current.is_none() && self.deposed.is_empty()
    }

    /// The current object, then the deposed ones with their keys.
    pub fn objects(&self) -> impl Iterator<Item = (Option<&DeposedKey>, &Arc<Object>)> {
        let deposed = self.deposed.iter().map(|(key, object)| (Some(key), object));
        self.current.iter().map(|object| (None, object)).chain(deposed)
    }
}

/// One remote object, as its provider last described it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Object {
    pub schema_version: u64,
    pub attributes: StoredAttributes,
    pub sensitive: Vec<Path>,
    /// The paths that have `Marks::REDACTED`.
    pub redacted: Vec<Path>,
    pub private: Vec<u8>,
    pub tainted: bool,
    pub dependencies: Arc<[ConfigResource]>,
    pub create_before_destroy: bool,
    pub skip_destroy: bool,
    pub identity: Option<StoredIdentity>,
    /// Stored in the object, so that every move preserves it.
    pub record: Option<Arc<ObjectRecord>>,
    pub pending: Option<Arc<PendingChanges>>,
    /// Must be preserved for the lifetime of the object.
    pub unknown: UnknownFields,
}

impl Object {
    /// Edits `pending`, which becomes `None` if the result is empty.
    pub fn edit_pending(&mut self, edit: impl FnOnce(&mut PendingChanges)) {
        let mut pending = self.pending.take().map_or_default(Arc::unwrap_or_clone);
        edit(&mut pending);
        self.pending = (pending != PendingChanges::default()).then(|| Arc::new(pending));
    }

    /// The `id` attribute, if it is a string. No schema is required.
    pub fn id(&self) -> Option<String> {
        #[derive(serde::Deserialize)]
        struct IdAttribute {
            id: String,
        }
        match &self.attributes {
            StoredAttributes::Json(json) => {
                Some(serde_json::from_str::<IdAttribute>(json.get()).ok()?.id)
            }
            StoredAttributes::Flat(flat) => flat.get("id").cloned(),
        }
    }
}

/// Enables the pointer equality shortcut in the comparison of `Arc<Object>`.
impl Eq for Object {}

impl State {
    /// Whether the state has no objects, outputs, vanished objects or unfinished creates.
    pub fn is_empty(&self) -> bool {
        self.has_only_vanished_objects() && self.record.vanished.is_empty()
    }

    /// Whether the state is empty, ignoring vanished objects.
    pub(crate) fn has_only_vanished_objects(&self) -> bool {
        self.resources.is_empty()
            && self.outputs.is_empty()
            && self.record.unfinished_creates.is_empty()
    }

    /// Returns the instance at `addr`.
    pub fn instance(&self, addr: &InstanceAddr) -> Option<&Instance> {
        self.resources.get(&addr.resource)?.instances.get(&addr.key)
    }

    /// Every instance, with its address and its resource, in the order of addresses.
    pub fn instances(&self) -> impl Iterator<Item = (InstanceAddr, &Resource, &Instance)> {
        self.resources.iter().flat_map(|(addr, resource)| {
            let instances = resource.instances.iter();
            instances.map(move |(key, instance)| (addr.instance(key.clone()), resource, instance))
        })
    }

    /// Returns the resources in `module` and its descendants. If the last step of `module` has no
    /// key, it matches every instance of that call.
    pub fn resources_within(
        &self,
        module: &ModuleInstance,
    ) -> impl Iterator<Item = (&ResourceAddr, &Resource)> + use<'_> {
        let range_start =
            ResourceAddr { module: module.clone(), name: ResourceName::new(Mode::Data, "", "") };
        let target = Target::Module(module.clone());
        self.resources
            .range(range_start..)
            .take_while(move |(addr, _)| target.contains_module(&addr.module))
    }

    /// Stores `instance` at `addr`. An empty `instance` removes the existing one.
    pub fn set_instance(
        &mut self,
        addr: InstanceAddr,
        provider: ProviderConfig,
        instance: Instance,
    ) {
        if instance.is_empty() {
            self.remove_instance(&addr);
            return;
        }
        let resource = self.resources.entry(addr.resource).or_insert_with(|| Resource {
            provider: provider.clone(),
            instances: BTreeMap::new(),
            unknown: UnknownFields::default(),
        });
        // Equal providers may have different default hosts, and the stored host must be preserved.
        if resource.provider != provider {
            resource.provider = provider;
        }
        resource.instances.insert(addr.key, instance);
    }

    /// Removes the instance at `addr`, and its resource if no instance remains.
    pub fn remove_instance(&mut self, addr: &InstanceAddr) -> Option<Instance> {
        let resource = self.resources.get_mut(&addr.resource)?;
        let instance = resource.instances.remove(&addr.key);
        if resource.instances.is_empty() {
            self.resources.remove(&addr.resource);
        }
        instance
    }

    /// Whether `self` and `other` have the same encoding, ignoring lineage and serial.
    pub fn has_same_content(&self, other: &Self) -> bool {
        let has_same_host = |(left, right): (&Resource, &Resource)| {
            left.provider.source.host == right.provider.source.host
        };
        self.resources == other.resources
            && self.resources.values().zip(other.resources.values()).all(has_same_host)
            && self.record == other.record
            && self.outputs == other.outputs
            && self.unknown == other.unknown
            && crate::checks::are_equivalent(&self.checks, &other.checks)
    }
}
