//! Fingerprints of values, fine enough to tell for any path whether it changed.

use firma_state::{Digest, Fingerprint, FingerprintPath};
use firma_value::{Kind, Marks, Step, Str, Type, Value};
use sha2::{Digest as _, Sha256};

use crate::compare;

/// Below this a print has no parts, so that JSON parsers can read the record of any value.
const DEEPEST: usize = 64;

pub(super) fn digest(salt: Digest, parts: &[&[u8]]) -> Digest {
    let mut hasher = Sha256::new_with_prefix(salt.0);
    for part in parts {
        hasher.update((part.len() as u64).to_le_bytes());
        hasher.update(part);
    }
    let mut digest = Digest::default();
    digest.0.copy_from_slice(&hasher.finalize()[..8]);
    digest
}

pub(super) fn new_salt() -> Digest {
    Digest(uuid::Uuid::new_v4().as_u64_pair().1.to_le_bytes())
}

#[derive(Clone, Copy)]
pub(super) struct Printer {
    pub salt: Digest,
    /// In a configuration, to write an empty value is an edit. In an object it is the same as null.
    pub blanks_count: bool,
}

impl Printer {
    /// A print that may be compared, and never stored.
    pub fn clear(self, value: &Value) -> Option<Fingerprint> {
        self.print(value, None, 0)
    }

    /// A print that tells nothing of a marked part unless `stored`, which the state holds, does.
    pub fn discreet(self, value: &Value, stored: &Value) -> Option<Fingerprint> {
        self.print(value, Some(stored), 0)
    }

    fn print(self, value: &Value, stored: Option<&Value>, depth: usize) -> Option<Fingerprint> {
        if value.is_null() || (!self.blanks_count && compare::is_blank(value)) {
            return None;
        }
        let is_set = matches!(value.kind(), Kind::Set(_));
        let marks =
            Marks::SENSITIVE_OR_EPHEMERAL & if is_set { value.deep_marks() } else { value.marks() };
        let stored = match stored {
            _ if !value.deep_marks().is_sensitive_or_ephemeral() => None,
            Some(stored)
                if marks.contains(Marks::EPHEMERAL)
                    || (!marks.is_empty() && !shows(stored, value)) =>
            {
                return Some(Fingerprint::Sensitive);
            }
            stored => stored.filter(|_| marks.is_empty()),
        };
        let leaf =
            |tag: &[u8], bytes: &[u8]| Some(Fingerprint::Leaf(digest(self.salt, &[tag, bytes])));
        match value.kind() {
            Kind::Unknown(_) => leaf(b"unknown", b""),
            Kind::String(text) => match compare::unpack(text) {
                Some(bytes) => leaf(b"packed", &bytes),
                None => leaf(b"", text.as_bytes()),
            },
            Kind::Null | Kind::Bool(_) | Kind::Number(_) => {
                leaf(b"", compare::text(value)?.as_bytes())
            }
            // A provider that gains a block type gives every configuration an empty list of it.
            _ if compare::is_blank(value)
                && matches!(value.ty().element(), Some(Type::Object(_))) =>
            {
                None
            }
            Kind::Set(members) => {
                let mut members: Vec<_> = members
                    .iter()
                    .map(|it| summary(self.salt, self.clear(it).as_ref()).0)
                    .collect();
                members.sort_unstable();
                leaf(b"set", members.as_flattened())
            }
            Kind::List(_) | Kind::Tuple(_) | Kind::Map(_) | Kind::Object(_) => {
                let part = |(step, part): (Step, &Value)| {
                    let stored =
                        stored.map(|stored| compare::reach(stored, std::slice::from_ref(&step)));
                    Some((name(&step)?, self.print(part, stored.as_ref(), depth + 1)?))
                };
                let mut parts: Vec<_> = value.children().filter_map(part).collect();
                parts.sort_by(|left, right| left.0.cmp(&right.0));
                let whole = Fingerprint::Branch(parts.into());
                Some(match depth < DEEPEST {
                    true => whole,
                    false if contains(Some(&whole), &Fingerprint::Sensitive) => {
                        Fingerprint::Sensitive
                    }
                    false => Fingerprint::Leaf(summary(self.salt, Some(&whole))),
                })
            }
        }
    }
}

/// The value with null in the place of each sensitive or ephemeral part.
pub(crate) fn without_secrets(value: &Value) -> Value {
    value.transform(&mut |_, part| {
        if part.marks().is_sensitive_or_ephemeral() { Value::null(part.ty()) } else { part }
    })
}

/// Whether `stored` holds every key and every primitive that `value` does.
pub(super) fn shows(stored: &Value, value: &Value) -> bool {
    let facts = |value: &Value| {
        let mut facts = compare::leaves(value);
        value.walk(&mut |_, part| {
            facts.extend(part.entries().into_iter().flatten().map(|(key, _)| key.to_string()));
            true
        });
        facts
    };
    let known: std::collections::HashSet<_> = facts(stored).into_iter().collect();
    facts(value).iter().all(|fact| known.contains(fact))
}

fn name(step: &Step) -> Option<Str> {
    match step {
        Step::Attr(name) | Step::Key(name) => Some(name.clone()),
        Step::Index(index) => Some(index.to_string().into()),
        Step::Element(_) => None,
    }
}

pub(crate) fn print_path(path: &[Step]) -> FingerprintPath {
    path.iter().map_while(name).collect()
}

pub(crate) fn overlaps(left: &[Str], right: &[Str]) -> bool {
    left.iter().zip(right).all(|(left, right)| left == right)
}

/// One digest for a whole print.
pub(super) fn summary(salt: Digest, print: Option<&Fingerprint>) -> Digest {
    match print {
        Some(Fingerprint::Leaf(digest)) => *digest,
        Some(Fingerprint::Branch(parts)) => {
            parts.iter().fold(digest(salt, &[b"branch"]), |so_far, (name, part)| {
                digest(so_far, &[name.as_bytes(), &summary(salt, Some(part)).0])
            })
        }
        None | Some(Fingerprint::Sensitive | Fingerprint::Ignored) => Digest::default(),
    }
}

pub(super) fn contains(print: Option<&Fingerprint>, sought: &Fingerprint) -> bool {
    match print {
        Some(Fingerprint::Branch(parts)) => {
            parts.iter().any(|(_, part)| contains(Some(part), sought))
        }
        print => print == Some(sought),
    }
}

fn parts(print: Option<&Fingerprint>) -> &[(Str, Fingerprint)] {
    match print {
        Some(Fingerprint::Branch(parts)) => parts,
        _ => &[],
    }
}

/// The print at a path. One that has no parts stands for all below it.
pub(super) fn at<'p>(print: Option<&'p Fingerprint>, path: &[Str]) -> Option<&'p Fingerprint> {
    match (print, path) {
        (Some(Fingerprint::Branch(parts)), [first, rest @ ..]) => {
            let index = parts.binary_search_by(|(name, _)| name.cmp(first)).ok()?;
            at(Some(&parts[index].1), rest)
        }
        _ => print,
    }
}

/// `print` with `cover` at `path`, whether or not that is set.
pub(super) fn covering(
    print: Option<Fingerprint>,
    path: &[Str],
    cover: Fingerprint,
) -> Fingerprint {
    let Some((first, rest)) = path.split_first() else { return cover };
    let mut parts = match print {
        Some(Fingerprint::Branch(parts)) => parts.to_vec(),
        Some(whole) => return whole,
        None => Vec::new(),
    };
    let (index, below) = match parts.binary_search_by(|(name, _)| name.cmp(first)) {
        Ok(index) => (index, Some(parts.remove(index).1)),
        Err(index) => (index, None),
    };
    parts.insert(index, (first.clone(), covering(below, rest, cover)));
    Fingerprint::Branch(parts.into())
}

/// Ordered so that the greatest of the parts is the answer for the whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Sameness {
    Same,
    /// The same as far as can be told, but part of it is a secret.
    Unknowable,
    Changed,
}

/// To begin ignoring a path is no change. To stop is one.
pub(super) fn sameness(then: Option<&Fingerprint>, now: Option<&Fingerprint>) -> Sameness {
    let by_parts = || names(then, now).map(|name| sameness(at(then, name), at(now, name))).max();
    match (then, now) {
        (_, Some(Fingerprint::Ignored)) => Sameness::Same,
        (Some(Fingerprint::Sensitive), Some(_)) => Sameness::Unknowable,
        (Some(Fingerprint::Branch(_)), Some(Fingerprint::Branch(_))) => {
            by_parts().unwrap_or(Sameness::Same)
        }
        (None, Some(Fingerprint::Branch(_))) => by_parts().unwrap_or(Sameness::Changed),
        _ if then == now => Sameness::Same,
        _ => Sameness::Changed,
    }
}

/// The paths at which two prints are known to differ.
pub(super) fn changed_paths(
    then: Option<&Fingerprint>,
    now: Option<&Fingerprint>,
) -> Vec<FingerprintPath> {
    match (then, now) {
        _ if sameness(then, now) != Sameness::Changed => Vec::new(),
        (Some(Fingerprint::Branch(_)), Some(Fingerprint::Branch(_))) => names(then, now)
            .flat_map(|name| {
                let below = changed_paths(at(then, name), at(now, name));
                below.into_iter().map(move |path| [name, &path].concat())
            })
            .collect(),
        _ => vec![Vec::new()],
    }
}

/// The name of each part of either, as a path of one step.
fn names<'p>(
    one: Option<&'p Fingerprint>,
    other: Option<&'p Fingerprint>,
) -> impl Iterator<Item = &'p [Str]> {
    let name = |(name, _): &'p (Str, Fingerprint)| std::slice::from_ref(name);
    let is_new = move |name: &&[Str]| {
        !matches!(one, Some(Fingerprint::Branch(_))) || at(one, name).is_none()
    };
    parts(one).iter().map(name).chain(parts(other).iter().map(name).filter(is_new))
}
