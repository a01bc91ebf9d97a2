//! Operations on refined unknown values.

use std::cmp::Ordering;
use std::sync::Arc;

use crate::value::Repr;
use crate::{Bound, Kind, Number, Refinements, Type, Value};

/// The maximum length at which a fixed-length unknown list is expanded into unknown elements.
const MAX_EXPANDED_LENGTH: usize = 1 << 16;

impl Refinements {
    /// Whether `value` satisfies these refinements.
    pub fn allows(&self, value: &Value) -> bool {
        let satisfies_bound = |bound: &Option<Bound>, number: &Number, required_order: Ordering| {
            bound.as_ref().is_none_or(|bound| match number.cmp(&bound.number) {
                Ordering::Equal => bound.inclusive,
                order => order == required_order,
            })
        };
        match value.kind() {
            Kind::Null => !self.not_null,
            Kind::String(text) => {
                self.prefix.as_ref().is_none_or(|prefix| text.starts_with(&**prefix))
            }
            Kind::Number(number) => {
                satisfies_bound(&self.lower, number, Ordering::Greater)
                    && satisfies_bound(&self.upper, number, Ordering::Less)
            }
            Kind::List(_) | Kind::Set(_) | Kind::Map(_) => {
                let (min, max) = value.length_bounds();
                max.is_none_or(|max| max >= self.min_length)
                    && self.max_length.is_none_or(|limit| min <= limit)
            }
            _ => true,
        }
    }

    /// Returns only the refinements that apply to `ty`.
    fn for_type(self, ty: &Type) -> Refinements {
        let base = Refinements { not_null: self.not_null, ..Refinements::default() };
        let is_finite = |bound: &Bound| !bound.number.is_infinite();
        match ty {
            Type::Dynamic => Refinements::default(),
            Type::String => Refinements {
                prefix: self.prefix.filter(|prefix| !prefix.is_empty()),
                is_always_new: self.is_always_new,
                ..base
            },
            Type::Number => Refinements {
                lower: self.lower.filter(is_finite),
                upper: self.upper.filter(is_finite),
                ..base
            },
            Type::List(_) | Type::Set(_) | Type::Map(_) => {
                Refinements { min_length: self.min_length, max_length: self.max_length, ..base }
            }
            Type::Bool | Type::Tuple(_) | Type::Object(_) => base,
        }
    }

    /// Returns the known value of type `ty` that the refinements determine, if there is one.
    fn to_known_value(&self, ty: &Type) -> Option<Value> {
        if !self.not_null {
            return None;
        }
        if let (Some(lower), Some(upper)) = (&self.lower, &self.upper) {
            return (lower.inclusive && lower == upper)
                .then(|| Value::number(lower.number.clone()));
        }
        let length = self.max_length.filter(|max| *max == self.min_length)?;
        match (ty, length) {
            (Type::Map(_), 0) => Some(Value::map_from_entries(ty.clone(), Vec::new())),
            (Type::List(element), ..=MAX_EXPANDED_LENGTH) | (Type::Set(element), ..=1) => Some(
                Value::list_or_set(ty.clone(), vec![Value::unknown((**element).clone()); length]),
            ),
            _ => None,
        }
    }
}

impl Value {
    /// Creates an unknown value with those `refinements` that apply to `ty`. The result is known if
    /// they determine a single number or the exact length of a list.
    pub fn refined(ty: Type, refinements: Refinements) -> Value {
        let (ty, refinements) = (ty.without_optional(), refinements.for_type(&ty));
        (refinements.to_known_value(&ty))
            .unwrap_or_else(|| Value::new(Repr::Unknown(Arc::new((ty, refinements)))))
    }

    /// Returns the refinements, if the value is unknown.
    pub fn refinements(&self) -> Option<&Refinements> {
        match self.kind() {
            Kind::Unknown(refinements) => Some(refinements),
            _ => None,
        }
    }

    /// Refines an unknown value as not null. A known value is returned unchanged.
    pub fn not_null(&self) -> Value {
        match self.refinements() {
            Some(current) => {
                Value::refined(self.ty(), Refinements { not_null: true, ..current.clone() })
                    .marked(self.marks())
            }
            None => self.clone(),
        }
    }

    /// Sets [`Refinements::is_always_new`] to `is_always_new`, if the value is an unknown string.
    pub fn with_always_new(&self, is_always_new: bool) -> Value {
        match self.refinements().filter(|current| current.is_always_new != is_always_new) {
            Some(current) => {
                Value::refined(self.ty(), Refinements { is_always_new, ..current.clone() })
                    .marked(self.marks())
            }
            None => self.clone(),
        }
    }

    /// Whether the value or any nested value has [`Refinements::is_always_new`].
    pub fn contains_always_new(&self) -> bool {
        !self.is_wholly_known()
            && (self.refinements().is_some_and(|refinements| refinements.is_always_new)
                || self.elements().unwrap_or_default().iter().any(Value::contains_always_new)
                || self
                    .entries()
                    .unwrap_or_default()
                    .iter()
                    .any(|(_, nested)| nested.contains_always_new()))
    }

    /// Returns the value with [`Refinements::is_always_new`] cleared recursively.
    pub fn without_always_new(&self) -> Value {
        match self.contains_always_new() {
            true => self.transform(&mut |_, nested| nested.with_always_new(false)),
            false => self.clone(),
        }
    }

    /// Whether the value is null, or is unknown and not refined as not null.
    pub fn may_be_null(&self) -> bool {
        self.refinements().map_or(self.is_null(), |refinements| !refinements.not_null)
    }

    /// Returns the minimum and maximum final length of a collection, tuple or object.
    pub fn length_bounds(&self) -> (usize, Option<usize>) {
        let exact_bounds = |length| (length, Some(length));
        match self.kind() {
            // Unknown elements may resolve to equal values, which are deduplicated.
            Kind::Set(elements) if !self.is_wholly_known() => (1, Some(elements.len())),
            Kind::List(elements) | Kind::Set(elements) | Kind::Tuple(elements) => {
                exact_bounds(elements.len())
            }
            Kind::Map(entries) | Kind::Object(entries) => exact_bounds(entries.len()),
            Kind::Unknown(refinements) => match self.type_ref() {
                Type::Tuple(elements) => exact_bounds(elements.len()),
                Type::Object(object) => exact_bounds(object.attributes().len()),
                _ => (refinements.min_length, refinements.max_length),
            },
            _ => (0, None),
        }
    }

    /// Returns the length as a number value, which is a bounded unknown if it is not yet
    /// determined.
    pub fn length(&self) -> Value {
        let (min, max) = self.length_bounds();
        let bound = |length: usize| Bound { number: length.into(), inclusive: true };
        let refinements = Refinements {
            not_null: true,
            lower: Some(bound(min)),
            upper: Some(bound(max.unwrap_or(isize::MAX.unsigned_abs()))),
            ..Refinements::default()
        };
        Value::refined(Type::Number, refinements).marked(self.marks())
    }
}
