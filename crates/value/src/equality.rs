//! The `==` operator, whose result may be unknown.

use crate::{Kind, Type, Value, set};

impl Value {
    /// Evaluates `==`. The result has the marks of both operands. Nulls of any type are equal.
    pub fn equals(&self, other: &Value) -> Value {
        let marks = self.deep_marks() | other.deep_marks();
        match try_equals(self, other) {
            Some(is_equal) => Value::bool(is_equal),
            None => Value::unknown(Type::Bool).not_null(),
        }
        .marked(marks)
    }
}

/// Compares `a` and `b`. Returns `None` if the result depends on an unknown value.
fn try_equals(a: &Value, b: &Value) -> Option<bool> {
    match (a.kind(), b.kind()) {
        (Kind::String(a), Kind::String(b)) => Some(a == b),
        (Kind::Unknown(_), Kind::Unknown(_)) => None,
        (Kind::Unknown(refinements), _) => {
            // A `Dynamic` in the type of `b` may resolve to the type of `a`.
            let are_types_known = !b.is_null() && !a.type_ref().has_dynamic() && has_known_type(b);
            let differs = !refinements.allows(b)
                || are_types_known && a.type_ref() != b.type_ref()
                || !b.is_null() && types_conflict(a, b);
            differs.then_some(false)
        }
        (_, Kind::Unknown(_)) => try_equals(b, a),
        (Kind::Null, _) | (_, Kind::Null) => Some(a.is_null() && b.is_null()),
        _ if !has_known_type(a) || !has_known_type(b) => types_conflict(a, b).then_some(false),
        _ if a.type_ref() != b.type_ref() => Some(false),
        _ if a.is_wholly_known() && b.is_wholly_known() => {
            Some(a.unmarked_deep() == b.unmarked_deep())
        }
        (Kind::Set(left), Kind::Set(right)) => {
            if left.iter().chain(right).any(|element| !element.is_known()) {
                return None;
            }
            // Each wholly known element of one set must be present in the other set.
            let has_missing_element = |source: &[Value], other_set: &Value, elements: &[Value]| {
                other_set.is_wholly_known()
                    && source.iter().any(|element| {
                        element.is_wholly_known() && set::find_element(elements, element).is_none()
                    })
            };
            (has_missing_element(left, b, right) || has_missing_element(right, a, left))
                .then_some(false)
        }
        _ if a.length_bounds() != b.length_bounds() => Some(false),
        _ => {
            for (step, left) in a.children() {
                if !b.child(&step).map_or(Some(false), |right| try_equals(left, right))? {
                    return Some(false);
                }
            }
            Some(true)
        }
    }
}

/// Whether the types of `a` and `b` differ anywhere that neither is `Dynamic`.
fn types_conflict(a: &Value, b: &Value) -> bool {
    let (a, b) = (a.type_ref(), b.type_ref());
    !a.conforms_to(b) && !b.conforms_to(a)
}

/// Whether no unknown value nested in `value` has a type that contains `Dynamic`.
fn has_known_type(value: &Value) -> bool {
    if !value.is_known() {
        return !value.type_ref().has_dynamic();
    }
    value.is_wholly_known() || value.children().all(|(_, child)| has_known_type(child))
}
