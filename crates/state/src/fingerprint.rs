//! The fingerprints of values, and their encoding in the record.

use std::cell::RefCell;
use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use firma_value::Str;
use serde::{Deserialize, Serialize};

use crate::fields::CowStr;

/// Attribute names, map keys and list indices, all as strings. A path never descends into a set.
pub type FingerprintPath = Vec<Str>;

/// The fingerprint of a value: a tree of digests with the value's structure.
#[derive(Clone, Debug, PartialEq)]
pub enum Fingerprint {
    /// A primitive value, or a whole set.
    Leaf(Digest),
    /// The non-null children, sorted by name.
    Branch(Arc<[(Str, Fingerprint)]>),
    /// A sensitive, ephemeral or write-only value, which must not have a digest.
    Sensitive,
    /// A path in `ignore_changes`.
    Ignored,
}

/// Sixty-four bits of a hash, or a salt.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Digest(pub [u8; 8]);

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        base64::display::Base64Display::new(&self.0, &URL_SAFE_NO_PAD).fmt(f)
    }
}

impl Serialize for Digest {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Digest {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Fingerprint::deserialize(deserializer)? {
            Fingerprint::Leaf(digest) => Ok(digest),
            _ => Err(serde::de::Error::custom("expected a fingerprint")),
        }
    }
}

impl Serialize for Fingerprint {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Leaf(digest) => digest.serialize(serializer),
            Self::Branch(children) => {
                serializer.collect_map(children.iter().map(|(name, child)| (name, child)))
            }
            Self::Sensitive => serializer.serialize_str("secret"),
            Self::Ignored => serializer.serialize_str("ignored"),
        }
    }
}

impl<'de> Deserialize<'de> for Fingerprint {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(FingerprintVisitor)
    }
}

/// The name of a child in a branch. Objects of one type have the same names, so the first
/// `MAX_INTERNED_NAMES` are interned.
struct InternedName(Str);

impl<'de> Deserialize<'de> for InternedName {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        const MAX_INTERNED_NAMES: usize = 4096;
        thread_local!(static INTERNED_NAMES: RefCell<HashSet<Str>> = RefCell::default());
        let CowStr(text) = CowStr::deserialize(deserializer)?;
        Ok(Self(INTERNED_NAMES.with_borrow_mut(|interned| {
            let name = interned.get(&*text).cloned().unwrap_or_else(|| (&*text).into());
            if interned.len() < MAX_INTERNED_NAMES {
                interned.insert(name.clone());
            }
            name
        })))
    }
}

struct FingerprintVisitor;

impl<'de> serde::de::Visitor<'de> for FingerprintVisitor {
    type Value = Fingerprint;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a fingerprint")
    }

    fn visit_str<E: serde::de::Error>(self, text: &str) -> Result<Fingerprint, E> {
        match text {
            "secret" => Ok(Fingerprint::Sensitive),
            "ignored" => Ok(Fingerprint::Ignored),
            _ => (URL_SAFE_NO_PAD.decode(text).ok())
                .and_then(|bytes| bytes.try_into().ok())
                .map(|bytes| Fingerprint::Leaf(Digest(bytes)))
                .ok_or_else(|| E::custom("malformed fingerprint")),
        }
    }

    fn visit_map<A: serde::de::MapAccess<'de>>(self, mut map: A) -> Result<Fingerprint, A::Error> {
        let mut children: Vec<(Str, Fingerprint)> = Vec::new();
        while let Some((InternedName(name), child)) = map.next_entry()? {
            children.push((name, child));
        }
        children.sort_by(|left, right| left.0.cmp(&right.0));
        Ok(Fingerprint::Branch(children.into()))
    }
}
