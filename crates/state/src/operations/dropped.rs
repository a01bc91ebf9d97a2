//! The objects that are no longer tracked once one state replaces another.

use firma_model::{Mode, StoredAttributes};
use firma_syntax::Diagnostic;
use serde_json::Value as Json;

use crate::{Instance, Object, State};

impl State {
    /// Returns one line for each managed object, vanished object and unfinished create that
    /// `replacement` lacks, even if it has another object at the same address. No line contains a
    /// sensitive value.
    pub fn describe_objects_dropped_by(&self, replacement: &Self) -> Vec<String> {
        let mut lines = Vec::new();
        for (addr, _, instance) in
            self.instances().filter(|(addr, ..)| addr.mode() == Mode::Managed)
        {
            let others = replacement.instance(&addr);
            let is_kept = |object: &Object| {
                let mut others = others.into_iter().flat_map(Instance::objects);
                others.any(|(_, other)| is_same_object(object, other))
            };
            for (deposed, object) in instance.objects().filter(|(_, object)| !is_kept(object)) {
                let deposed = deposed.map_or_default(|key| format!(" {}", key.label()));
                let id = get_displayable_id(object).map_or_default(|id| format!(" [id={id}]"));
                lines.push(format!("{addr}{deposed}{id}"));
            }
        }
        let unfinished = self.record.unfinished_creates.keys();
        let get_current = |state: &Self, addr| state.instance(addr)?.current.clone();
        let unfinished = unfinished.filter(|addr| {
            let has_result = get_current(replacement, addr)
                .is_some_and(|result| Some(result) != get_current(self, addr));
            !has_result && !replacement.record.unfinished_creates.contains_key(addr)
        });
        lines.extend(unfinished.map(|addr| format!("{addr}, whose create was cut off")));
        let vanished = self.record.vanished.keys().filter(|addr| {
            replacement.instance(addr).is_none() && !replacement.record.vanished.contains_key(addr)
        });
        lines.extend(vanished.map(|addr| format!("{addr}, which has vanished")));
        lines
    }

    /// Returns the lines of `describe_objects_dropped_by` as a warning, or `None` if there are
    /// none.
    pub fn warn_of_objects_dropped_by(&self, replacement: &Self) -> Option<Diagnostic> {
        let lines = self.describe_objects_dropped_by(replacement);
        let detail = format!(
            "The state that is overwritten tracks these objects, and the new one does not. Import \
             or delete those that still exist.\n\n  {}",
            lines.join("\n  ")
        );
        (!lines.is_empty()).then(|| Diagnostic::warning("The new state drops objects", detail))
    }
}

/// An id is not sufficient: some types have none, and every `random_password` has `"none"`. A
/// record's salt is constant for the lifetime of its object.
fn is_same_object(object: &Object, other: &Object) -> bool {
    if object.attributes == other.attributes {
        return true;
    }
    let id = object.id();
    id == other.id()
        && match (&object.record, &other.record) {
            (Some(record), Some(other_record)) => record.salt == other_record.salt,
            _ => id.is_some(),
        }
}

/// `None` if the id contains the value of an attribute that has a sensitive part.
fn get_displayable_id(object: &Object) -> Option<String> {
    let id = object.id()?;
    let StoredAttributes::Json(text) = &object.attributes else { return Some(id) };
    let attributes: Json = serde_json::from_str(text.get()).ok()?;
    let is_sensitive = object.sensitive.iter().chain(&object.redacted).any(|path| {
        let name = path.first().and_then(|step| step.name());
        contains_any_leaf(&id, name.map_or(&attributes, |name| &attributes[&**name]))
    });
    (!is_sensitive).then_some(id)
}

fn contains_any_leaf(id: &str, value: &Json) -> bool {
    match value {
        Json::Null | Json::Bool(_) => false,
        Json::Number(number) => id.contains(&number.to_string()),
        Json::String(text) => !text.is_empty() && id.contains(text),
        Json::Array(items) => items.iter().any(|item| contains_any_leaf(id, item)),
        Json::Object(members) => members.values().any(|member| contains_any_leaf(id, member)),
    }
}
