//! The two sides of a possible rename: an object that exists, and one that is planned.

use std::sync::Arc;

use firma_model::{Action, CauseKind, Change, ResourceObject, Schema};
use firma_state::ObjectRecord;
use firma_value::{Str, Value};

use super::digest::{
    ArgumentDigest, ArgumentDigests, combine_digests, digest_arguments, digest_value,
};
use super::forcing::{ArgumentSet, copy_attributes};
use crate::guard::{self, NameSchema};

/// Entries of `ArgumentDigests` that are no arguments.
const ID: &str = "(id)";
const IDENTITY: &str = "(identity)";
/// These often contain the name of their block, and so change along with it.
const LABELS: [&str; 3] = ["labels", "tags", "tags_all"];

/// What two objects are compared on. The passes run in this order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Criterion {
    Identity,
    Id,
    /// Tells objects apart where names are not unique.
    NameAndAllArguments,
    Name,
    AllArguments,
    AllArgumentsButLabels,
    ForcingArguments,
}

impl Criterion {
    pub const ALL: [Self; 7] = [
        Self::Identity,
        Self::Id,
        Self::NameAndAllArguments,
        Self::Name,
        Self::AllArguments,
        Self::AllArgumentsButLabels,
        Self::ForcingArguments,
    ];

    pub fn is_by_name(self) -> bool {
        matches!(self, Self::Identity | Self::Id | Self::NameAndAllArguments | Self::Name)
    }
}

/// What the instances of one resource block share.
pub(super) struct ResourceInfo {
    pub schema: Arc<Schema>,
    pub names: NameSchema,
    pub forcing: ArgumentSet,
    pub ignored: ArgumentSet,
}

pub(super) struct OldObject<'c> {
    pub change: &'c Change,
    pub digests: ArgumentDigests,
    /// The top-level arguments that differ from its configuration, and are held as phantoms.
    pub held_arguments: Vec<Str>,
}

impl<'c> OldObject<'c> {
    /// An update counts, since a shifted index can turn one object into another in place.
    pub fn is_candidate(change: &Change) -> bool {
        (change.action.destroys() || change.action == Action::Update) && change.importing.is_none()
    }

    pub fn new(change: &'c Change, schema: &Schema, record: Option<&ObjectRecord>) -> Self {
        let differences = record.into_iter().flat_map(|record| &record.differences);
        let held =
            differences.filter(|difference| difference.forces_replacement || difference.kept);
        let held_arguments =
            held.filter_map(|difference| difference.path.first().cloned()).collect();
        Self { change, digests: digest_object(schema, &change.before), held_arguments }
    }
}

pub(super) struct NewObject<'c> {
    pub change: &'c Change,
    pub resource: Arc<ResourceInfo>,
    /// The arguments that the old object has to agree on. `is_set` says that one is configured.
    pub digests: ArgumentDigests,
    /// Whether that is so in the plan, before any substitution.
    pub has_unknown_forcing_argument: bool,
}

impl<'c> NewObject<'c> {
    pub fn is_candidate(change: &Change) -> bool {
        let has_vanished = change.metadata.causes.iter().any(|it| it.kind == CauseKind::Vanished);
        change.importing.is_some()
            || ((change.action.creates() || change.action == Action::Update) && !has_vanished)
    }

    /// An object that is not imported has no digests until `set_config`.
    pub fn new(change: &'c Change, resource: Arc<ResourceInfo>) -> Self {
        let imported = change.importing.as_ref().map(|_| &change.before);
        let digests = imported.map_or_default(|object| digest_object(&resource.schema, object));
        Self { change, resource, digests, has_unknown_forcing_argument: false }
    }

    /// Whether evaluating its configuration may show more of it.
    pub fn needs_config(&self) -> bool {
        self.change.importing.is_none()
            && (self.digests.is_empty() || self.digests.values().any(|entry| entry.is_unknown))
    }

    /// Takes each argument as planned, in the provider's normal form, or else from `config`.
    pub fn set_config(&mut self, config: &Value) {
        let ResourceInfo { schema, names, forcing, .. } = &*self.resource;
        let planned = digest_arguments(&schema.block, &self.change.after.value);
        let configured = digest_arguments(&schema.block, config);
        let digests = configured.into_iter().filter_map(|(name, configured)| {
            let planned = planned.get(&name).filter(|planned| !planned.is_unknown);
            let is_scope = names.scope_arguments.iter().any(|scope| **scope == *name);
            let has_fixed_default =
                schema.block.attributes.get(&name).is_some_and(|it| !it.computed);
            let entry = match planned {
                Some(planned) if configured.is_set || is_scope || has_fixed_default => {
                    ArgumentDigest { is_set: configured.is_set, ..*planned }
                }
                _ if configured.is_set => {
                    self.has_unknown_forcing_argument |= forcing.contains(&name);
                    configured
                }
                _ => return None,
            };
            Some((name, entry))
        });
        self.digests = digests.collect();
        if self.change.action.creates() {
            add_identity(&mut self.digests, &self.change.after);
        }
    }

    pub fn sets_any_argument(&self) -> bool {
        self.digests.values().any(|entry| entry.is_set)
    }

    pub fn list_forcing_arguments(&self) -> impl Iterator<Item = &Str> {
        let names = self.digests.iter().filter(|(_, entry)| entry.is_set).map(|(name, _)| name);
        names.filter(|name| self.resource.forcing.contains(name))
    }

    /// The entries that `criterion` compares. `None` if it does not apply, or one of them is unknown.
    pub fn select_entries(
        &self,
        criterion: Criterion,
        held_arguments: &[Str],
    ) -> Option<Vec<&Str>> {
        if self.digests.is_empty() {
            return None;
        }
        let ResourceInfo { names, forcing, .. } = &*self.resource;
        let find_set = |name: &str| {
            let (name, entry) = self.digests.get_key_value(name)?;
            (entry.is_set && (entry.is_unknown || entry.digest != 0)).then_some(name)
        };
        let name = names.naming_arguments.iter().find_map(|name| find_set(name));
        // What can be updated in place, such as a function's role, is no parent.
        let scope = names.scope_arguments.iter().filter(|name| forcing.contains(name));
        let scope = scope.filter_map(|name| Some(self.digests.get_key_value(&**name)?.0));
        let arguments = self.digests.iter().filter(|(name, _)| !matches!(&***name, ID | IDENTITY));
        let known = arguments.clone().filter(|(_, entry)| !entry.is_unknown).map(|(name, _)| name);
        let forcing = arguments.map(|(name, _)| name).filter(|name| forcing.contains(name));

        let entries: Vec<_> = match criterion {
            Criterion::Identity => vec![find_set(IDENTITY)?],
            Criterion::Id => [find_set(ID)?].into_iter().chain(name).chain(scope).collect(),
            Criterion::NameAndAllArguments => {
                [name?].into_iter().chain(scope).chain(known).collect()
            }
            Criterion::Name => [name?].into_iter().chain(scope).collect(),
            // An imported object exists, so a similar one is another object.
            _ if self.change.importing.is_some() => return None,
            Criterion::AllArguments => forcing.chain(known).collect(),
            Criterion::AllArgumentsButLabels => {
                forcing.chain(known.filter(|name| !LABELS.contains(&&***name))).collect()
            }
            Criterion::ForcingArguments => {
                self.list_forcing_arguments().next().filter(|_| self.change.action.creates())?;
                self.list_compared_arguments(held_arguments).collect()
            }
        };
        entries.iter().all(|name| !self.digests[*name].is_unknown).then_some(entries)
    }

    /// The arguments in which a difference would replace an object that moved here.
    fn list_compared_arguments(&self, held_arguments: &[Str]) -> impl Iterator<Item = &Str> {
        let ResourceInfo { forcing, ignored, .. } = &*self.resource;
        self.digests.keys().filter(move |name| {
            let is_held = held_arguments.iter().any(|held| name.split('.').next() == Some(held));
            ***name != *IDENTITY && forcing.contains(name) && !ignored.contains(name) && !is_held
        })
    }

    /// Whether `old` could move here, and neither be replaced nor get another name.
    pub fn describes(&self, old: &OldObject) -> bool {
        let names = self.resource.names.naming_arguments.iter();
        let names = names.filter_map(|name| Some(self.digests.get_key_value(&**name)?.0));
        let entries: Vec<_> =
            self.list_compared_arguments(&old.held_arguments).chain(names).collect();
        !self.digests.is_empty()
            && entries.iter().all(|name| !self.digests[*name].is_unknown)
            && combine_digests(&self.digests, &entries) == combine_digests(&old.digests, &entries)
    }

    /// The value that this instance would have if the object of `old` moved here.
    pub fn build_substitute(&self, old: &Change) -> Value {
        let [planned, existing] =
            [&self.change.after, &old.before].map(|object| object.value.unmarked_deep());
        copy_attributes(&planned, &existing, |name, value| {
            let is_configured = self.digests.get(name).is_some_and(|entry| entry.is_set);
            !is_configured || !value.is_wholly_known() || self.resource.ignored.contains(name)
        })
    }
}

fn digest_object(schema: &Schema, object: &ResourceObject) -> ArgumentDigests {
    let mut digests = digest_arguments(&schema.block, &object.value);
    if let Some(id) = guard::get_id(&object.value) {
        add_entry(&mut digests, ID, &Value::string(id));
    }
    add_identity(&mut digests, object);
    digests
}

fn add_identity(digests: &mut ArgumentDigests, object: &ResourceObject) {
    if let Some(identity) = object.identity.as_ref().filter(|identity| identity.is_wholly_known()) {
        add_entry(digests, IDENTITY, identity);
    }
}

fn add_entry(digests: &mut ArgumentDigests, name: &str, value: &Value) {
    let entry = ArgumentDigest { digest: digest_value(value), is_set: true, is_unknown: false };
    digests.insert(name.into(), entry);
}
