//! Builds the record's entry for a vanished object, and describes it without its sensitive values.

use firma_model::{InstanceAddr, InstanceKey, ProviderConfig, ResourceObject, Schema};
use firma_state::{Object, VanishedObject};
use firma_value::{Marks, Path, Str, Type, Value, json};

use super::print::without_secrets;
use super::{without_lost_secrets, wording};
use crate::compare;
use crate::instance::stored;

/// The attributes that are described first.
const IDENTIFYING_ATTRIBUTES: [&str; 4] = ["id", "name", "arn", "tags"];
const MAX_DESCRIBED_ATTRIBUTES: usize = 12;
/// A shorter sensitive text occurs inside other values by chance.
const MIN_EMBEDDED_SECRET_LENGTH: usize = 4;

/// `value` is the marked value of `object` under `schema`.
pub(crate) fn build_entry(
    schema: &Schema,
    (provider, provider_key): (&ProviderConfig, &InstanceKey),
    value: &Value,
    object: &Object,
) -> Option<VanishedObject> {
    let public = without_secrets(value);
    let remote =
        ResourceObject { private: object.private.clone(), ..ResourceObject::new(public.clone()) };
    let mut entry = stored::encode(schema, &remote, object.clone()).ok()?;
    entry.record = entry.record.map(|record| without_lost_secrets(record, value, &public));
    entry.sensitive = value.marked_paths(Marks::SENSITIVE);
    entry.sensitive.retain(|path| !compare::is_blank(&compare::reach(value, path)));
    entry.redacted.extend(find_secret_copies(value, &public));
    VanishedObject::from_object(provider.clone(), provider_key.clone(), entry)
}

/// The attributes of `public` that repeat a marked part of `value`, as an id repeats a name.
fn find_secret_copies(value: &Value, public: &Value) -> Vec<Path> {
    let mut secrets = Vec::new();
    value.collect_marked_strings(&mut secrets);
    let is_copy = |text: &String| {
        secrets.iter().filter(|secret| !secret.is_empty()).any(|secret| {
            secret == text || (secret.len() >= MIN_EMBEDDED_SECRET_LENGTH && text.contains(secret))
        })
    };
    let attributes = public.entries().into_iter().flatten().filter(|(_, attribute)| {
        let mut texts = Vec::new();
        attribute.marked(Marks::REDACTED).collect_marked_strings(&mut texts);
        attribute.marks().is_empty() && texts.iter().any(is_copy)
    });
    attributes.map(|(name, _)| Path::attr(name.clone())).collect()
}

/// The attributes of `entry` that are set and may be shown, the identifying ones first.
fn list_visible_attributes(entry: &VanishedObject) -> Vec<(Str, Value)> {
    let is_hidden = |name: &Str| {
        let mut paths = entry.sensitive.iter().chain(&entry.redacted);
        paths.any(|path| path.first().is_none_or(|step| step.name() == Some(name)))
    };
    let Ok(object) = json::decode_implied(&entry.attributes) else { return Vec::new() };
    let is_informative = |value: &Value| {
        !compare::is_blank(value) && value.ty() != Type::Bool && !compare::leaves(value).is_empty()
    };
    let mut attributes = object.entries().unwrap_or_default().to_vec();
    attributes.retain(|(name, value)| is_informative(value) && !is_hidden(name));
    attributes.sort_by_key(|(name, _)| {
        IDENTIFYING_ATTRIBUTES.iter().position(|known| *known == &**name).unwrap_or(usize::MAX)
    });
    attributes
}

/// A sentence with the last known attributes of `entry`, or `None` if none may be shown.
pub(crate) fn describe_attributes(entry: &VanishedObject) -> Option<String> {
    let attributes = list_visible_attributes(entry);
    let described: Vec<_> = (attributes.iter().take(MAX_DESCRIBED_ATTRIBUTES))
        .map(|(name, value)| format!("{name} = {}", wording::show(value)))
        .collect();
    let rest = match attributes.len() - described.len() {
        0 => String::new(),
        count => format!(", and {count} more"),
    };
    (!described.is_empty())
        .then(|| format!("Its last known attributes: {}{rest}.", described.join(", ")))
}

/// `addr`, with the most identifying attribute of `entry` that may be shown.
pub(crate) fn describe_identity(addr: &InstanceAddr, entry: &VanishedObject) -> String {
    match list_visible_attributes(entry).first() {
        Some((name, value)) => {
            format!(
                "{addr} [{name}={}]",
                compare::text(value).unwrap_or_else(|| wording::show(value))
            )
        }
        None => addr.to_string(),
    }
}
