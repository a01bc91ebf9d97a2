use std::fmt;
use std::sync::Arc;

use firma_value::{Str, Value};
use serde::{Deserialize, Serialize};

/// Identifies one instance of a resource, module or provider that has `count` or `for_each`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum InstanceKey {
    /// The block has neither `count` nor `for_each`.
    #[default]
    None,
    /// An index from `count`.
    Index(usize),
    /// A key from `for_each`.
    Name(Str),
}

impl InstanceKey {
    pub fn is_none(&self) -> bool {
        *self == Self::None
    }

    /// Converts a known string or non-negative integer to a key.
    pub fn from_value(value: &Value) -> Option<Self> {
        match value.as_str() {
            Some(name) => Some(Self::Name(name.into())),
            None => usize::try_from(value.as_number()?.as_i64()?).ok().map(Self::Index),
        }
    }
}

impl fmt::Display for InstanceKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => Ok(()),
            Self::Index(index) => write!(f, "[{index}]"),
            Self::Name(name) => write!(f, "[{}]", firma_syntax::quote(name)),
        }
    }
}

/// Serialises as a state's `index_key`: null, a number or a string.
impl Serialize for InstanceKey {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::None => serializer.serialize_none(),
            Self::Index(index) => index.serialize(serializer),
            Self::Name(name) => serializer.serialize_str(name),
        }
    }
}

impl<'de> Deserialize<'de> for InstanceKey {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let key = match serde_json::Value::deserialize(deserializer)? {
            serde_json::Value::Null => Some(Self::None),
            serde_json::Value::String(name) => Some(Self::Name(name.into())),
            other => other.as_u64().and_then(|index| usize::try_from(index).ok()).map(Self::Index),
        };
        key.ok_or_else(|| {
            serde::de::Error::custom("an instance key must be a string or a non-negative integer")
        })
    }
}

/// A module in the configuration: the names of the calls that lead to it. The default is the root.
#[derive(Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ModulePath(Arc<[Str]>);

impl ModulePath {
    pub fn root() -> Self {
        Self::default()
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn calls(&self) -> &[Str] {
        &self.0
    }

    pub fn child(&self, call: impl Into<Str>) -> Self {
        self.0.iter().cloned().chain([call.into()]).collect()
    }

    /// The calling module and the name of its call.
    pub fn parent(&self) -> Option<(Self, &Str)> {
        let (call, parent_steps) = self.0.split_last()?;
        Some((Self(parent_steps.into()), call))
    }

    /// Whether `other` is this module or a descendant of it.
    pub fn contains(&self, other: &Self) -> bool {
        other.0.starts_with(&self.0)
    }
}

impl FromIterator<Str> for ModulePath {
    fn from_iter<I: IntoIterator<Item = Str>>(calls: I) -> Self {
        Self(calls.into_iter().collect())
    }
}

impl fmt::Display for ModulePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, call) in self.0.iter().enumerate() {
            write!(f, "{}module.{call}", if index == 0 { "" } else { "." })?;
        }
        Ok(())
    }
}

/// One instance of one module call.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ModuleStep {
    pub call: Str,
    pub key: InstanceKey,
}

/// A module after `count` and `for_each` have been expanded. The default is the root.
#[derive(Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ModuleInstance(Arc<[ModuleStep]>);

impl ModuleInstance {
    pub fn root() -> Self {
        Self::default()
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn steps(&self) -> &[ModuleStep] {
        &self.0
    }

    pub fn child(&self, call: impl Into<Str>, key: InstanceKey) -> Self {
        self.0.iter().cloned().chain([ModuleStep { call: call.into(), key }]).collect()
    }

    /// The parent module instance, and the step from it to this one.
    pub fn parent(&self) -> Option<(Self, &ModuleStep)> {
        let (step, parent_steps) = self.0.split_last()?;
        Some((Self(parent_steps.into()), step))
    }

    /// This instance, and then each one around it, up to the root.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> + use<> {
        std::iter::successors(Some(self.clone()), |module| Some(module.parent()?.0))
    }

    /// Each module call in this address, outermost first, with the key of its instance.
    pub fn calls(&self) -> impl Iterator<Item = (Self, &InstanceKey)> {
        self.0.iter().enumerate().map(|(depth, ModuleStep { call, key })| {
            (Self(self.0[..depth].into()).child(call.clone(), InstanceKey::None), key)
        })
    }

    /// Whether `self` and `other` are in different instances of the same module call.
    pub fn diverges_by_key(&self, other: &Self) -> bool {
        let first_difference = self.0.iter().zip(other.steps()).find(|(left, right)| left != right);
        first_difference.is_some_and(|(left, right)| left.call == right.call)
    }

    pub fn path(&self) -> ModulePath {
        self.0.iter().map(|step| step.call.clone()).collect()
    }
}

impl FromIterator<ModuleStep> for ModuleInstance {
    fn from_iter<I: IntoIterator<Item = ModuleStep>>(steps: I) -> Self {
        Self(steps.into_iter().collect())
    }
}

impl fmt::Display for ModuleInstance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, ModuleStep { call, key }) in self.0.iter().enumerate() {
            write!(f, "{}module.{call}{key}", if index == 0 { "" } else { "." })?;
        }
        Ok(())
    }
}
