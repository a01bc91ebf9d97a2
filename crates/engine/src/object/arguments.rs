//! The configuration that describes an imported object, and edits to it.

use std::collections::BTreeSet;

use firma_model::{Attribute, Block};
use firma_value::{Kind, Path, Str, Value, json};

use super::attributes::{each_object, map_objects, nested};
use crate::compare;

/// An attribute or a block type, in every block that has it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Argument {
    pub removal: Removal,
    /// The names of the blocks around it, and then its own.
    pub names: Vec<Str>,
}

/// What it means to remove an argument, from the least to the most loss.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Removal {
    /// It is `0`, `false` or empty, which many providers store for an unset argument.
    ZeroValue,
    /// The provider keeps the stored value.
    Computed,
    /// A schema does not say whether the provider keeps the stored blocks.
    Blocks,
    /// The next plan changes the object.
    Lossy,
    /// It is required.
    Impossible,
}

/// Only the legacy SDK declares an `id` that could be set, though it never can.
pub(super) fn is_legacy(block: &Block) -> bool {
    block.attributes.get("id").is_some_and(|id| id.optional && id.computed)
}

/// The configuration that sets each argument as `object` has it, apart from sensitive ones.
pub(crate) fn extract_arguments(block: &Block, object: &Value) -> Value {
    let config = extract(block, object, is_legacy(block));
    match block.attributes.get("id").filter(|_| is_legacy(block)) {
        Some(id) => config.with_attribute("id", Value::null(id.ty.clone())),
        None => config,
    }
}

fn extract(block: &Block, object: &Value, is_legacy: bool) -> Value {
    object.map_children(|step, value| {
        let Some(name) = step.name() else { return value.clone() };
        match (block.attributes.get(name), nested(block, name)) {
            (Some(attribute), _) if is_omitted(attribute, value, is_legacy) => {
                Value::null(attribute.ty.clone())
            }
            (_, Some(nested)) => {
                map_objects(nested, value, |object| extract(&nested.block, object, is_legacy))
            }
            _ if is_legacy => unset_empty_fields(value),
            _ => value.clone(),
        }
    })
}

fn is_omitted(attribute: &Attribute, value: &Value, is_legacy: bool) -> bool {
    !attribute.is_argument()
        || attribute.sensitive
        || attribute.write_only
        // A deprecated attribute that is computed mirrors its successor, and conflicts with it.
        || (attribute.docs.deprecated && attribute.computed)
        // The legacy SDK stores an unset string as empty, and then often rejects that as an argument.
        || (is_legacy && attribute.optional && value.as_str() == Some(""))
}

/// The legacy SDK declares some blocks as attributes that are collections of objects.
fn unset_empty_fields(value: &Value) -> Value {
    let is_object = matches!(value.kind(), Kind::Object(_));
    value.map_children(|_, part| match part.as_str() {
        Some("") if is_object => Value::null(part.ty()),
        _ => unset_empty_fields(part),
    })
}

/// The arguments that `config` sets, at any depth.
pub(crate) fn list_arguments(block: &Block, config: &Value) -> BTreeSet<Argument> {
    let mut arguments = BTreeSet::new();
    for (name, value) in config.entries().unwrap_or_default() {
        let removal = match (block.attributes.get(name), block.blocks.get(name)) {
            _ if value.is_null() => continue,
            (Some(attribute), _) if attribute.required => Removal::Impossible,
            (Some(_), _) if is_zero(value) => Removal::ZeroValue,
            (Some(attribute), _) if attribute.computed => Removal::Computed,
            (_, Some(blocks)) if *value == blocks.empty_value() => continue,
            (_, Some(blocks)) if blocks.min_items > 0 => Removal::Impossible,
            (_, Some(_)) => Removal::Blocks,
            _ => Removal::Lossy,
        };
        arguments.insert(Argument { removal, names: vec![name.clone()] });
        let Some(nested) = nested(block, name) else { continue };
        each_object(nested, value, &mut Path::new(), |object, _| {
            arguments.extend(list_arguments(&nested.block, object).into_iter().map(|mut inner| {
                inner.names.insert(0, name.clone());
                inner
            }));
        });
    }
    arguments
}

fn is_zero(value: &Value) -> bool {
    compare::is_blank(value) || value.as_bool() == Some(false) || *value == Value::number(0usize)
}

impl Argument {
    /// `config` without this argument. Of a zero value, other values under the same names stay.
    pub fn remove_from(&self, block: &Block, config: &Value) -> Value {
        edit_at(block, config, &self.names, &|value, unset| {
            if self.removal == Removal::ZeroValue && !is_zero(value) { value } else { unset }
                .clone()
        })
    }

    /// `config` with each JSON document in this argument spelled as `jsonencode` spells it.
    pub fn normalize_json(&self, block: &Block, config: &Value) -> Value {
        edit_at(block, config, &self.names, &|value, _| {
            value.transform(&mut |_, part| {
                let document = part.as_str().and_then(parse_document);
                document
                    .and_then(|known| json::encode_untyped(&known).ok())
                    .map_or(part, Value::string)
            })
        })
    }
}

/// The object or the array that `text` holds as JSON.
pub(super) fn parse_document(text: &str) -> Option<Value> {
    text.trim_start().starts_with(['{', '[']).then(|| json::decode_implied(text).ok())?
}

/// Replaces each value at `names` by `edit(value, the value of the argument when it is unset)`.
fn edit_at(
    block: &Block,
    config: &Value,
    names: &[Str],
    edit: &dyn Fn(&Value, &Value) -> Value,
) -> Value {
    let Some((name, rest)) = names.split_first() else { return config.clone() };
    let empty = block.empty_value();
    let Some((value, unset)) = config.get(name).zip(empty.get(name)) else { return config.clone() };
    let edited = match nested(block, name).filter(|_| !rest.is_empty()) {
        Some(nested) => {
            map_objects(nested, value, |object| edit_at(&nested.block, object, rest, edit))
        }
        None => edit(value, unset),
    };
    config.with_attribute(name.clone(), edited)
}
