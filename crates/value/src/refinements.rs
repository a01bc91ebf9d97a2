//! Refinements: constraints on an unknown value in addition to its type.

use crate::{Number, Str};

/// Constraints on the final value of an unknown. All except `not_null` apply only if it is not
/// null.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Refinements {
    pub not_null: bool,
    /// The known prefix of a string. It is never empty, and its last character must not combine
    /// with the following ones under normalization.
    pub prefix: Option<Str>,
    /// Whether the string contains a complete result of `timestamp()` or `uuid()`, and is therefore
    /// treated as different from every stored value. It is not sent to providers.
    pub is_always_new: bool,
    /// The lower bound of a number.
    pub lower: Option<Bound>,
    /// The upper bound of a number.
    pub upper: Option<Bound>,
    /// The minimum length of a list, set or map.
    pub min_length: usize,
    /// The maximum length of a list, set or map.
    pub max_length: Option<usize>,
}

/// A lower or upper bound of a numeric range.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Bound {
    pub number: Number,
    pub inclusive: bool,
}

impl Refinements {
    /// Whether there are no constraints.
    pub fn is_empty(&self) -> bool {
        *self == Refinements::default()
    }
}
