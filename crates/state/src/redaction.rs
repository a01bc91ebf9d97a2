//! Finds the copies of sensitive values in a state whose writer did not list them.
//!
//! `terraform_data.output` repeats a sensitive `input` without its mark, and passes it on to other
//! objects and to outputs. Other engines and earlier releases store no path for those copies, so
//! they are found by their text. The next apply replaces the result with the exact paths.

use std::sync::Arc;

use aho_corasick::AhoCorasick;
use firma_model::{Mode, StoredAttributes};
use firma_value::{Kind, Marks, Path, Step, Value, json};

use crate::{Object, State};

/// A shorter value would match unrelated values by chance.
const MIN_SENSITIVE_TEXT_LENGTH: usize = 4;
const TERRAFORM_DATA_TYPE: &str = "terraform_data";

impl State {
    /// Adds the paths of copies of sensitive values to `redacted`. Must be called before a state is
    /// displayed or used for a plan.
    pub fn find_redacted_paths(&mut self) {
        let mut sensitive_texts = Vec::new();
        let data_resources = self
            .resources
            .iter_mut()
            .filter(|(addr, _)| &*addr.name.type_name == TERRAFORM_DATA_TYPE);
        for instance in data_resources.flat_map(|(_, resource)| resource.instances.values_mut()) {
            for object in instance.current.iter_mut().chain(instance.deposed.values_mut()) {
                if object.redacted.is_empty() && !object.sensitive.is_empty() {
                    redact_output(Arc::make_mut(object), &mut sensitive_texts);
                }
            }
        }
        sensitive_texts.retain(|text| text.len() >= MIN_SENSITIVE_TEXT_LENGTH);
        if sensitive_texts.is_empty() {
            return;
        }
        let Ok(sensitive_texts) = AhoCorasick::new(sensitive_texts) else { return };
        for (addr, resource) in &mut self.resources {
            for instance in resource.instances.values_mut() {
                for object in instance.current.iter_mut().chain(instance.deposed.values_mut()) {
                    // A state lists no dependencies for a data source.
                    let mut dependencies = object.dependencies.iter();
                    if addr.name.mode == Mode::Data
                        || dependencies.any(|addr| &*addr.name.type_name == TERRAFORM_DATA_TYPE)
                    {
                        let copies = find_copies_in_object(object, &sensitive_texts);
                        Arc::make_mut(object).redacted.extend(copies);
                    }
                }
            }
        }
        for output in self.outputs.values_mut().filter(|output| !output.sensitive) {
            output.redacted.extend(find_copies(&output.value, &sensitive_texts));
        }
    }
}

/// Redacts the parts of `output` that are sensitive in `input`, and adds their text to
/// `sensitive_texts`.
fn redact_output(object: &mut Object, sensitive_texts: &mut Vec<String>) {
    let is_input =
        |path: &&Path| path.first().and_then(Step::name).is_some_and(|name| &**name == "input");
    let paths: Vec<Path> =
        object.sensitive.iter().filter(is_input).map(|path| path[1..].to_vec().into()).collect();
    object.redacted.extend(paths.iter().map(|path| prefix_path("output", path)));
    let attributes = decode_attributes(object);
    let Some(input) =
        attributes.as_ref().and_then(|attributes| get_dynamic_value(attributes.get("input")?))
    else {
        return;
    };
    input.marked_at(&paths, Marks::SENSITIVE).collect_marked_strings(sensitive_texts);
}

fn find_copies_in_object(object: &Object, sensitive_texts: &AhoCorasick) -> Vec<Path> {
    let attributes = decode_attributes(object);
    let mut paths = Vec::new();
    for (name, value) in attributes.as_ref().and_then(Value::entries).unwrap_or_default() {
        // Without the schema, an object with `type` and `value` may be a dynamic value or a plain
        // object, so both paths are listed. A path that does not exist marks nothing.
        let copies = match get_dynamic_value(value) {
            Some(inner) => find_copies(inner, sensitive_texts)
                .into_iter()
                .flat_map(|path| [prefix_path("value", &path), path])
                .collect(),
            None => find_copies(value, sensitive_texts),
        };
        paths.extend(copies.iter().map(|path| prefix_path(name, path)));
    }
    paths
}

fn find_copies(value: &Value, sensitive_texts: &AhoCorasick) -> Vec<Path> {
    let mut paths = Vec::new();
    value.walk(&mut |path, part| {
        let is_copy = match part.kind() {
            Kind::String(text) => sensitive_texts.is_match(&**text),
            Kind::Number(number) => sensitive_texts.is_match(&number.to_string()),
            Kind::Set(members) => {
                members.iter().any(|member| !find_copies(member, sensitive_texts).is_empty())
            }
            _ if let Some(inner) = get_dynamic_value(part) => {
                !find_copies(inner, sensitive_texts).is_empty()
            }
            Kind::Map(entries) | Kind::Object(entries) => {
                entries.iter().any(|(key, _)| sensitive_texts.is_match(&**key))
            }
            _ => false,
        };
        paths.extend(is_copy.then(|| path.clone()));
        !is_copy && !matches!(part.kind(), Kind::Set(_)) && get_dynamic_value(part).is_none()
    });
    paths
}

fn decode_attributes(object: &Object) -> Option<Value> {
    let StoredAttributes::Json(text) = &object.attributes else { return None };
    json::decode_implied(text.get()).ok()
}

/// Unwraps a dynamically typed value, which is stored as an object with `type` and `value`.
fn get_dynamic_value(stored: &Value) -> Option<&Value> {
    stored.get("value").filter(|_| stored.get("type").is_some() && stored.children().count() == 2)
}

fn prefix_path(attribute: &str, path: &[Step]) -> Path {
    [&[Step::Attr(attribute.into())], path].concat().into()
}
