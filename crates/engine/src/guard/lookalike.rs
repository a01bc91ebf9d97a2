//! Tells whether a difference has the look of a provider's mistake, where no record can prove it.

use std::collections::HashSet;

use firma_value::{Kind, Path, Step, Str, Value};

use crate::compare::{self, is_blank, reach};

/// `config`, `planned` and `object` are whole objects.
pub(super) fn looks_like_phantom(
    path: &Path,
    config: &Value,
    planned: &Value,
    object: &Value,
) -> bool {
    let (asked, wanted, held) = (reach(config, path), reach(planned, path), reach(object, path));
    let unset = asked.is_null() || (is_blank(&asked) && asked.as_str().is_none());
    // An old provider plans its defaults into a block that the configuration does not even have.
    let lacks_block = path.split_last().is_some_and(|(last, block)| {
        matches!(last, Step::Attr(_)) && reach(config, block).is_null()
    });
    match is_blank(&wanted) || lacks_block {
        true => unset,
        false => stands_under(path, &wanted, object).is_some() || is_normal_form(&held, &wanted),
    }
}

/// The other attribute that holds `wanted`, where the object is empty at `path`.
pub(super) fn stands_under(path: &Path, wanted: &Value, object: &Value) -> Option<Str> {
    find_alias_attribute(path, wanted, object)?.last()?.name().cloned()
}

/// The path of that attribute.
pub(super) fn find_alias_attribute(path: &Path, planned: &Value, object: &Value) -> Option<Path> {
    let leaves = compare::leaves(planned);
    if leaves.is_empty() || !is_blank(&reach(object, path)) {
        return None;
    }
    // The nearest attribute is the likeliest, and among those the one that contains the least else.
    (0..path.len()).rev().filter(|&depth| matches!(path[depth], Step::Attr(_))).find_map(|depth| {
        let parent = reach(object, &path[..depth]);
        let candidates = parent.entries()?.iter().filter(|(_, value)| contains_all(value, &leaves));
        let (name, _) = candidates.min_by_key(|(_, value)| compare::leaves(value).len())?;
        Some(Path::from(path[..depth].to_vec()).join(Step::Attr(name.clone())))
    })
}

pub(super) fn contains_all(value: &Value, leaves: &[String]) -> bool {
    let actual: HashSet<_> = compare::leaves(value).into_iter().collect();
    value.as_bool().is_none() && leaves.iter().all(|leaf| actual.contains(leaf))
}

/// Whether `held` is what a service might make of `wanted`.
fn is_normal_form(held: &Value, wanted: &Value) -> bool {
    match (held.kind(), wanted.kind()) {
        _ if !compare::differ(held, wanted) => true,
        (Kind::String(held), Kind::String(wanted)) => {
            held.to_lowercase() == wanted.to_lowercase()
                || is_arn_for(held, wanted)
                || fills_in(held, wanted)
        }
        (Kind::Object(held), Kind::Object(wanted)) => {
            let attribute = |((_, held), (_, wanted)): (&(Str, Value), &(Str, Value))| {
                is_blank(wanted) || is_normal_form(held, wanted)
            };
            held.len() == wanted.len() && held.iter().zip(wanted).all(attribute)
        }
        (Kind::Map(held), Kind::Map(wanted)) => {
            let has = |(key, wanted): &(Str, Value)| {
                held.iter().any(|(name, held)| {
                    name.eq_ignore_ascii_case(key) && is_normal_form(held, wanted)
                })
            };
            held.len() == wanted.len() && wanted.iter().all(has)
        }
        (Kind::List(held), Kind::List(wanted)) => {
            held.len() == wanted.len()
                && held.iter().zip(wanted).all(|(held, wanted)| is_normal_form(held, wanted))
        }
        (Kind::Set(held), Kind::Set(wanted)) => {
            held.len() == wanted.len()
                && wanted.iter().all(|wanted| held.iter().any(|held| is_normal_form(held, wanted)))
        }
        _ => false,
    }
}

/// Also a resource path, as other clouds write them.
fn is_arn_for(held: &str, name: &str) -> bool {
    let is_qualified = held.starts_with("arn:") || held.matches('/').count() >= 3;
    is_qualified
        && !name.is_empty()
        && held.strip_suffix(name).is_some_and(|rest| rest.ends_with([':', '/']))
}

/// Whether both are JSON, and `held` has all that `wanted` has.
fn fills_in(held: &str, wanted: &str) -> bool {
    use serde_json::Value::{Array, Object};

    fn contains(held: &serde_json::Value, wanted: &serde_json::Value) -> bool {
        match (held, wanted) {
            (Object(held), Object(wanted)) => wanted
                .iter()
                .all(|(key, wanted)| held.get(key).is_some_and(|held| contains(held, wanted))),
            (Array(held), Array(wanted)) => {
                held.len() == wanted.len()
                    && wanted.iter().all(|wanted| held.iter().any(|held| contains(held, wanted)))
            }
            _ => held == wanted,
        }
    }
    let parse = |text| serde_json::from_str::<serde_json::Value>(text).ok();
    parse(held).zip(parse(wanted)).is_some_and(|(held, wanted)| contains(&held, &wanted))
}
