//! The resource `terraform_data`, which lives in the state alone.

use std::sync::{Arc, LazyLock};

use firma_model::{
    Attribute, Block, MoveSource, PlannedChange, ProviderDiagnostic, ResourceObject, Schema,
    StoredAttributes,
};
use firma_value::{Path, Type, Value, json};

pub(super) static SCHEMA: LazyLock<Arc<Schema>> = LazyLock::new(|| {
    let block = Block::from_attributes([
        ("id", Attribute::computed(Type::String)),
        ("input", Attribute::optional(Type::Dynamic)),
        ("output", Attribute::computed(Type::Dynamic)),
        ("triggers_replace", Attribute::optional(Type::Dynamic)),
    ]);
    Arc::new(Schema { block: Arc::new(block), ..Schema::default() })
});

/// An object that has nothing but an id.
pub(super) fn with_id(id: Value) -> Value {
    SCHEMA.block.empty_value().with_attribute("id", id)
}

pub(super) fn load(stored: &StoredAttributes) -> Result<Value, ProviderDiagnostic> {
    match stored {
        StoredAttributes::Json(text) => {
            json::decode(text.get(), SCHEMA.block.ty()).map_err(unreadable)
        }
        StoredAttributes::Flat(_) => {
            Err(unreadable("it has flat attributes, which this type never had"))
        }
    }
}

pub(super) fn plan(prior: &Value, proposed: &Value) -> PlannedChange {
    let differs = |name| prior.get(name) != proposed.get(name);
    let mut requires_replace = Vec::new();
    let value = match proposed.get("input") {
        None => proposed.clone(),
        Some(input) if prior.is_null() || differs("triggers_replace") => {
            requires_replace.extend((!prior.is_null()).then(|| Path::attr("triggers_replace")));
            let output = if input.is_null() { input.clone() } else { Value::unknown(input.ty()) };
            proposed
                .with_attribute("id", Value::unknown(Type::String).not_null())
                .with_attribute("output", output)
        }
        Some(input) if differs("input") => {
            proposed.with_attribute("output", Value::unknown(input.ty()))
        }
        Some(_) => proposed.clone(),
    };
    PlannedChange {
        object: ResourceObject::new(value),
        requires_replace,
        legacy_type_system: false,
    }
}

pub(super) fn apply(planned: &Value) -> Value {
    let is_open = |name| planned.get(name).is_some_and(|value| !value.is_known());
    let mut object = planned.clone();
    if is_open("id") {
        object = object.with_attribute("id", Value::string(uuid::Uuid::new_v4().to_string()));
    }
    if let Some(input) = planned.get("input").filter(|_| is_open("output")) {
        object = object.with_attribute("output", input.clone());
    }
    object
}

/// The triggers become an object, which is what the same braces mean in the new block.
pub(super) fn from_null_resource(source: MoveSource) -> Result<Value, ProviderDiagnostic> {
    if source.type_name != "null_resource" || &*source.provider.name != "null" {
        let detail = format!(
            "Only a null_resource can become a terraform_data, and this is a {}.",
            source.type_name
        );
        return Err(ProviderDiagnostic::error("Unsupported move", detail));
    }
    let (id, triggers) = match source.attributes {
        StoredAttributes::Json(text) => {
            let old = json::decode_implied(text.get()).map_err(unreadable)?;
            (old.get("id").cloned(), old.get("triggers").cloned())
        }
        StoredAttributes::Flat(flat) => {
            let entries = flat.iter().filter_map(|(key, text)| {
                Some((
                    key.strip_prefix("triggers.").filter(|key| *key != "%")?,
                    Value::string(text.as_str()),
                ))
            });
            let triggers = flat.contains_key("triggers.%").then(|| Value::object(entries));
            (flat.get("id").map(|id| Value::string(id.as_str())), triggers)
        }
    };
    let id = id.filter(|id| id.as_str().is_some()).ok_or_else(|| unreadable("it has no id"))?;
    Ok(with_id(id)
        .with_attribute("triggers_replace", triggers.unwrap_or(Value::null(Type::Dynamic))))
}

fn unreadable(cause: impl std::fmt::Display) -> ProviderDiagnostic {
    ProviderDiagnostic::error(
        "Unreadable object",
        format!("The state's entry for this object cannot be read: {cause}."),
    )
}
