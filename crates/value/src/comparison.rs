//! Structural comparison and hashing of values, for Rust collections and for memoization.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use crate::value::{Node, Repr};
use crate::{Marks, Value};

/// The maximum number of nodes that [`Value::is_identical`] compares. It covers typical literals.
const MAX_COMPARED_NODES: usize = 256;

impl Value {
    /// Whether `self` and `other` are indistinguishable. The comparison is bounded, so it may
    /// return false for two large equal values that share no allocation.
    pub fn is_identical(&self, other: &Value) -> bool {
        self.is_identical_bounded(other, &mut { MAX_COMPARED_NODES })
    }

    fn is_identical_bounded(&self, other: &Value, remaining_nodes: &mut usize) -> bool {
        if *remaining_nodes == 0 || self.marks != other.marks {
            return false;
        }
        *remaining_nodes -= 1;
        match (&self.repr, &other.repr) {
            _ if self.shares_contents(other) => true,
            (Repr::Number(a), Repr::Number(b)) => a.is_identical(b),
            (Repr::List(a), Repr::List(b))
            | (Repr::Set(a), Repr::Set(b))
            | (Repr::Tuple(a), Repr::Tuple(b))
                if !a.items.is_empty() =>
            {
                a.items.len() == b.items.len()
                    && a.items
                        .iter()
                        .zip(&b.items)
                        .all(|(a, b)| a.is_identical_bounded(b, remaining_nodes))
            }
            (Repr::Map(a), Repr::Map(b)) | (Repr::Object(a), Repr::Object(b))
                if !a.items.is_empty() =>
            {
                a.items.len() == b.items.len()
                    && (a.items.iter().zip(&b.items))
                        .all(|(a, b)| a.0 == b.0 && a.1.is_identical_bounded(&b.1, remaining_nodes))
            }
            _ => self == other,
        }
    }

    fn shares_contents(&self, other: &Value) -> bool {
        match (&self.repr, &other.repr) {
            (Repr::List(a), Repr::List(b))
            | (Repr::Set(a), Repr::Set(b))
            | (Repr::Tuple(a), Repr::Tuple(b)) => Arc::ptr_eq(a, b),
            (Repr::Map(a), Repr::Map(b)) | (Repr::Object(a), Repr::Object(b)) => Arc::ptr_eq(a, b),
            (Repr::String(a), Repr::String(b)) => Arc::ptr_eq(a, b),
            _ => false,
        }
    }

    fn variant_rank(&self) -> u8 {
        match self.repr {
            Repr::Bool(_) => 0,
            Repr::Number(_) => 1,
            Repr::String(_) => 2,
            Repr::List(_) => 3,
            Repr::Set(_) => 4,
            Repr::Tuple(_) => 5,
            Repr::Map(_) => 6,
            Repr::Object(_) => 7,
            Repr::Unknown(_) => 8,
            Repr::Null(_) => 9,
        }
    }
}

/// Returns the elements of `set` in an order that is independent of insertion order.
fn canonical_elements(set: &Node<Value>) -> Cow<'_, [Value]> {
    let mut elements = Cow::Borrowed(&*set.items);
    if set.has_ties {
        elements.to_mut().sort();
    }
    elements
}

/// Structural equality, including types, refinements and the sensitive and ephemeral marks. Two
/// unknowns are equal if their types and refinements are.
impl PartialEq for Value {
    fn eq(&self, other: &Value) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Value {}

/// A total order consistent with structural equality. It is unrelated to the `<` operator in HCL.
impl Ord for Value {
    fn cmp(&self, other: &Value) -> Ordering {
        let compare_types = || self.type_ref().cmp(other.type_ref());
        // The elements of a non-empty collection determine its type.
        let compare_types_if =
            |is_empty: bool| if is_empty { compare_types() } else { Ordering::Equal };
        let compare_contents = || match (&self.repr, &other.repr) {
            _ if self.shares_contents(other) => Ordering::Equal,
            (Repr::Null(a), Repr::Null(b)) if a == b => Ordering::Equal,
            (Repr::Null(_), Repr::Null(_)) => compare_types(),
            (Repr::Unknown(a), Repr::Unknown(b)) => a.cmp(b),
            (Repr::Bool(a), Repr::Bool(b)) => a.cmp(b),
            (Repr::Number(a), Repr::Number(b)) => a.cmp(b),
            (Repr::String(a), Repr::String(b)) => a.cmp(b),
            (Repr::List(a), Repr::List(b))
            | (Repr::Set(a), Repr::Set(b))
            | (Repr::Tuple(a), Repr::Tuple(b)) => (a.items.len().cmp(&b.items.len()))
                .then(a.has_ties.cmp(&b.has_ties))
                .then_with(|| canonical_elements(a).cmp(&canonical_elements(b)))
                .then_with(|| compare_types_if(a.items.is_empty())),
            (Repr::Map(a), Repr::Map(b)) | (Repr::Object(a), Repr::Object(b)) => {
                a.items.cmp(&b.items).then_with(|| compare_types_if(a.items.is_empty()))
            }
            _ => self.variant_rank().cmp(&other.variant_rank()),
        };
        (self.marks & Marks::SENSITIVE_OR_EPHEMERAL)
            .cmp(&(other.marks & Marks::SENSITIVE_OR_EPHEMERAL))
            .then_with(compare_contents)
    }
}

impl PartialOrd for Value {
    fn partial_cmp(&self, other: &Value) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.variant_rank().hash(state);
        match &self.repr {
            Repr::Null(_) | Repr::Unknown(_) => {}
            Repr::Bool(value) => value.hash(state),
            Repr::Number(number) => number.hash(state),
            Repr::String(text) => text.hash(state),
            Repr::List(node) | Repr::Set(node) | Repr::Tuple(node) => {
                canonical_elements(node).hash(state)
            }
            Repr::Map(node) | Repr::Object(node) => node.items.hash(state),
        }
    }
}
