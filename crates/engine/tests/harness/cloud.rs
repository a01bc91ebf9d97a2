//! The objects that really exist, and the ways in which their service misbehaves.

use std::collections::BTreeMap;

use firma_value::{Path, Value, json};

use super::schema::THING;

/// What the service makes of an object that it is given.
type Quirk = Box<dyn Fn(&Value) -> Value + Send>;
/// Amends a provider's plan, given the prior object: the planned one, and the forcing paths.
type Opinion = Box<dyn Fn(&Value, &mut Value, &mut Vec<Path>) + Send>;

pub struct Object {
    pub value: Value,
    pub region: Option<String>,
    pub token: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Failure {
    /// The call does nothing, and says so.
    Refused,
    /// The call takes effect, and gives both its result and an error.
    Halfway,
    /// The call takes effect, and no answer comes.
    Silent,
    /// The call takes effect, and returns a null object with no error.
    NullResult,
    /// The call does nothing, and returns the planned values with an error, as SDKv2 does.
    EchoesPlan,
}

#[derive(Default)]
pub struct Cloud {
    /// By id.
    pub objects: BTreeMap<String, Object>,
    /// `+a` for a create of `thing.a`, `~a` for an update, `-a` for a delete, `!text` for a provisioner.
    pub calls: Vec<String>,
    /// The objects that were read, and the commands that were run.
    pub reads: Vec<String>,
    pub commands: Vec<Vec<String>>,
    /// By call. Each fails once.
    pub failures: BTreeMap<String, Failure>,
    /// By name, how many reads will find nothing.
    pub hidden: BTreeMap<String, usize>,
    /// By `name`, the `ip` that a data source gives in place of that name.
    pub facts: BTreeMap<String, String>,
    /// What a `rediscover` command gives.
    pub output: Option<Result<String, String>>,
    /// A delete takes along the objects whose `parent` or `link` is its id.
    pub cascades: bool,
    /// A delete fails while an object has it as `parent`.
    pub restricts: bool,
    /// A delete takes along the objects of the same `name`.
    pub names_are_keys: bool,
    /// A create overwrites the object of the same `name`, and returns its id.
    pub creates_are_upserts: bool,
    /// A write sets this attribute, as JSON, in the object that its `link` names.
    pub attaches: Option<(&'static str, &'static str)>,
    /// By call, the id of an object that the call deletes as a side effect.
    pub side_effects: BTreeMap<String, String>,
    /// The objects whose reads fail, by name.
    pub unreadable: Vec<&'static str>,
    /// A read leaves this attribute as the state has it.
    pub unread_attribute: Option<&'static str>,
    /// A create returns `""` for this attribute, although it planned null.
    pub emptied_attribute: Option<&'static str>,
    /// A new object has `deletion_protection` unless that is configured.
    pub protects_by_default: bool,
    pub can_list: bool,
    pub is_legacy: bool,
    pub version: u32,
    pub(super) quirks: Vec<Quirk>,
    pub(super) opinions: Vec<Opinion>,
    serial: usize,
}

impl Cloud {
    /// From now on, the service stores what `quirk` makes of each object that is written.
    pub fn quirk(&mut self, quirk: impl Fn(&Value) -> Value + Send + 'static) {
        self.quirks.push(Box::new(quirk));
    }

    /// The service keeps this attribute in lower case.
    pub fn lowercases(&mut self, name: &'static str) {
        self.quirk(move |it| match text(it, name) {
            Some(text) => it.with_attribute(name, Value::string(text.to_lowercase())),
            None => it.clone(),
        });
    }

    /// The service fills in an attribute or a block, which the provider does not expect.
    pub fn defaults(&mut self, name: &'static str, json: &'static str) {
        self.quirk(move |it| match it.get(name) {
            Some(value) if value.is_null() || value.elements() == Some(&[]) => set(it, name, json),
            _ => it.clone(),
        });
    }

    /// What is given as `groups` comes back as `group_ids`.
    pub fn moves_groups(&mut self) {
        self.quirk(|it| match it.get("groups").filter(|it| it.children().count() > 0) {
            Some(groups) => set(&it.with_attribute("group_ids", groups.clone()), "groups", "[]"),
            None => it.clone(),
        });
    }

    /// The provider has a say of its own in each plan for an object that exists.
    pub fn opinion(
        &mut self,
        opinion: impl Fn(&Value, &mut Value, &mut Vec<Path>) + Send + 'static,
    ) {
        self.opinions.push(Box::new(opinion));
    }

    pub fn fail(&mut self, call: &str, how: Failure) {
        self.failures.insert(call.into(), how);
    }

    /// Makes an object that no state tracks, and gives its id.
    pub fn add(&mut self, value: &Value) -> String {
        let id = self.fresh("id");
        let value = value.with_attribute("id", Value::string(id.as_str()));
        self.objects.insert(id.clone(), Object { value, region: None, token: None });
        id
    }

    pub(super) fn fresh(&mut self, prefix: &str) -> String {
        self.serial += 1;
        format!("{prefix}-{:04}", self.serial)
    }

    pub(super) fn store(&mut self, mut object: Object) {
        object.value = self.quirks.iter().fold(object.value, |value, quirk| quirk(&value));
        let linked = text(&object.value, "link").and_then(|id| self.objects.get_mut(&id));
        if let Some(((name, json), linked)) = self.attaches.zip(linked) {
            linked.value = set(&linked.value, name, json);
        }
        self.objects.insert(text(&object.value, "id").unwrap(), object);
    }

    pub(super) fn delete(&mut self, id: &str) -> Result<(), String> {
        let refers = |it: &Object, name| text(&it.value, name).as_deref() == Some(id);
        if self.restricts && self.objects.values().any(|it| refers(it, "parent")) {
            return Err(format!("{id} is in use"));
        }
        let Some(deleted) = self.objects.remove(id) else { return Ok(()) };
        let name = text(&deleted.value, "name").filter(|_| self.names_are_keys);
        let dies = |it: &Object| {
            (self.cascades && (refers(it, "parent") || refers(it, "link")))
                || (name.is_some() && text(&it.value, "name") == name)
        };
        let dying: Vec<_> =
            self.objects.iter().filter(|it| dies(it.1)).map(|it| it.0.clone()).collect();
        dying.iter().try_for_each(|id| self.delete(id))
    }
}

/// A string attribute that is known, and not empty.
pub fn text(object: &Value, name: &str) -> Option<String> {
    object.get(name)?.as_str().filter(|it| !it.is_empty()).map(String::from)
}

/// The object with one attribute set from JSON.
pub fn set(object: &Value, name: &str, json: &str) -> Value {
    let ty = THING.block.ty().attribute(name).unwrap();
    object.with_attribute(name, json::decode(json, ty).unwrap())
}
