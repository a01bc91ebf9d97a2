//! An object's arguments as digests, so that N objects are matched against M in N + M steps.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use firma_model::{Block, NestedBlock, Nesting};
use firma_value::{Kind, Step, Str, Value};

/// One argument. Inside a repeated block, it covers the values of all elements.
#[derive(Clone, Copy, Default)]
pub(super) struct ArgumentDigest {
    /// Zero for a blank value, since older providers store "", 0 and false for what is unset.
    pub digest: u64,
    pub is_set: bool,
    pub is_unknown: bool,
}

/// By argument name, with dots for nested blocks. A block's own entry has its element count.
pub(super) type ArgumentDigests = BTreeMap<Str, ArgumentDigest>;

pub(super) fn digest_arguments(block: &Block, object: &Value) -> ArgumentDigests {
    let mut digests = ArgumentDigests::new();
    add_arguments(&mut digests, block, object, "", 0);
    digests
}

/// `position` is a digest of the list indices and map keys that lead to `object`.
fn add_arguments(
    digests: &mut ArgumentDigests,
    block: &Block,
    object: &Value,
    prefix: &str,
    position: u64,
) {
    for (name, value) in object.entries().unwrap_or_default() {
        if &**name == "id" || block.attributes.get(name).is_some_and(|it| !it.is_argument()) {
            continue;
        }
        let path = if prefix.is_empty() { name.clone() } else { format!("{prefix}.{name}").into() };
        let entry = digests.entry(path.clone()).or_default();
        let Some(nested) = find_nested_block(block, name) else {
            entry.digest = entry.digest.wrapping_add(label_digest(position, digest_value(value)));
            entry.is_set |= !value.is_null();
            entry.is_unknown |= !value.is_wholly_known();
            continue;
        };
        let elements: Vec<_> = match nested.nesting {
            _ if value.is_null() || !value.is_known() => Vec::new(),
            Nesting::Single | Nesting::Group => vec![(position, value)],
            _ => (value.children())
                .map(|(step, element)| match step {
                    Step::Element(_) => (position, element),
                    step => (compute_hash((position, step)), element),
                })
                .collect(),
        };
        entry.digest = entry.digest.wrapping_add(elements.len() as u64);
        entry.is_set |= !elements.is_empty() || !value.is_known();
        entry.is_unknown |= !value.is_known();
        for (position, element) in elements {
            add_arguments(digests, &nested.block, element, &path, position);
        }
    }
}

/// The schema of the nested block or the nested attribute `name`.
pub(super) fn find_nested_block<'b>(block: &'b Block, name: &str) -> Option<&'b NestedBlock> {
    block.blocks.get(name).or_else(|| block.attributes.get(name)?.nested.as_ref())
}

pub(super) fn digest_value(value: &Value) -> u64 {
    let hash_unless = |is_blank: bool, text: &str| if is_blank { 0 } else { compute_hash(text) };
    match value.kind() {
        Kind::Null | Kind::Unknown(_) => 0,
        Kind::Bool(flag) => hash_unless(!flag, "true"),
        Kind::Number(number) => hash_unless(number.as_i64() == Some(0), &number.to_string()),
        Kind::String(text) => hash_unless(text.is_empty(), text),
        Kind::Set(members) => sum_digests(members.iter().map(|member| ((), member))),
        Kind::List(elements) | Kind::Tuple(elements) => sum_digests(elements.iter().enumerate()),
        Kind::Map(entries) | Kind::Object(entries) => {
            sum_digests(entries.iter().map(|(key, entry)| (key, entry)))
        }
    }
}

/// One digest for labelled values, whatever their order.
fn sum_digests<'v>(parts: impl Iterator<Item = (impl Hash, &'v Value)>) -> u64 {
    parts.map(|(label, part)| label_digest(label, digest_value(part))).fold(0, u64::wrapping_add)
}

fn label_digest(label: impl Hash, digest: u64) -> u64 {
    if digest == 0 { 0 } else { compute_hash((label, digest)) }
}

pub(super) fn compute_hash(item: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    item.hash(&mut hasher);
    hasher.finish()
}

/// One digest of the `entries` of `digests`.
pub(super) fn combine_digests(digests: &ArgumentDigests, entries: &[&Str]) -> u64 {
    let digests = entries.iter().map(|name| digests.get(*name).map_or(0, |entry| entry.digest));
    compute_hash(digests.collect::<Vec<_>>())
}
