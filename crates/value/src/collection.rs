//! Construction of lists, sets and maps, whose elements must have a single type.

use std::sync::Arc;

use crate::entries::sort_entries;
use crate::value::{Node, Repr};
use crate::{Marks, Str, Type, Value, set};

impl Value {
    /// Creates a list. All `elements` must have the same type, except untyped nulls and unknowns.
    /// If `element` is dynamic, it is inferred from them.
    pub fn list(element: Type, elements: Vec<Value>) -> Value {
        Value::list_or_set(Type::list(element), elements)
    }

    /// Creates a set, typed as in [`Value::list`]. The marks of `elements` move to the set itself.
    pub fn set(element: Type, elements: Vec<Value>) -> Value {
        Value::list_or_set(Type::set(element), elements)
    }

    /// Creates a map, typed as in [`Value::list`]. If a key is duplicated, the last entry is kept.
    pub fn map<K: Into<Str>>(
        element: Type,
        entries: impl IntoIterator<Item = (K, Value)>,
    ) -> Value {
        Value::map_from_entries(Type::map(element), sort_entries(entries))
    }

    /// Creates a list or set of type `ty`, resolving a dynamic element type from `elements`.
    pub(crate) fn list_or_set(ty: Type, mut elements: Vec<Value>) -> Value {
        let ty = resolve_dynamic_elements(ty, &mut elements, |value| value);
        if !matches!(ty, Type::Set(_)) {
            return Value::new(Repr::List(Arc::new(Node::new(Some(ty), elements))));
        }
        let marks = elements.iter().fold(Marks::NONE, |marks, value| marks | value.deep_marks());
        if !marks.is_empty() {
            elements = elements.iter().map(Value::unmarked_deep).collect();
        }
        let (elements, has_ties) = set::sort_and_deduplicate(elements);
        let mut node = Node::new(Some(ty), elements);
        node.has_ties = has_ties;
        Value { repr: Repr::Set(Arc::new(node)), marks }
    }

    /// Creates a map of type `ty` from sorted `entries`.
    pub(crate) fn map_from_entries(ty: Type, mut entries: Vec<(Str, Value)>) -> Value {
        let ty = resolve_dynamic_elements(ty, &mut entries, |entry| &mut entry.1);
        Value::new(Repr::Map(Arc::new(Node::new(Some(ty), entries))))
    }

    /// Returns the object or map with the entry `name` set to `value`. Other values are unchanged.
    pub fn with_attribute(&self, name: impl Into<Str>, value: Value) -> Value {
        match self.entries() {
            Some(entries) => {
                self.with_entries(entries.iter().cloned().chain([(name.into(), value)]))
            }
            None => self.clone(),
        }
    }

    /// Returns a list, set or tuple with the same kind and marks that contains `elements`. The
    /// result is a tuple if their types differ.
    pub fn with_elements(&self, elements: Vec<Value>) -> Value {
        let ty = match self.repr {
            Repr::Tuple(_) => None,
            _ => infer_collection_type(self.type_ref(), elements.iter()),
        };
        match ty {
            Some(ty) => Value::list_or_set(ty, elements),
            None => Value::tuple(elements),
        }
        .marked(self.marks)
    }

    /// Returns a map or object with the same kind and marks that contains `entries`. The result is
    /// an object if their types differ.
    pub fn with_entries(&self, entries: impl IntoIterator<Item = (Str, Value)>) -> Value {
        let entries = sort_entries(entries);
        let ty = match self.repr {
            Repr::Object(_) => None,
            _ => infer_collection_type(self.type_ref(), entries.iter().map(|(_, value)| value)),
        };
        match ty {
            Some(ty) => Value::map_from_entries(ty, entries),
            None => Value::object_from_entries(None, entries),
        }
        .marked(self.marks)
    }
}

/// Returns `original_type` with the element type of `elements`, or `None` if their types differ.
pub(crate) fn infer_collection_type<'a>(
    original_type: &Type,
    elements: impl Iterator<Item = &'a Value>,
) -> Option<Type> {
    let original_element = original_type.element()?;
    let mut types = elements.map(Value::type_ref).filter(|ty| **ty != Type::Dynamic);
    let first = types.next().unwrap_or(original_element);
    if !types.all(|ty| ty == first) {
        return None;
    }
    Some(if first == original_element {
        original_type.clone()
    } else {
        original_type.map_element(|_| first.clone())
    })
}

/// Resolves a dynamic element type in `ty` from the first typed item, and assigns the element type
/// to untyped nulls and unknowns in `items`.
fn resolve_dynamic_elements<T>(
    ty: Type,
    items: &mut [T],
    value: impl Fn(&mut T) -> &mut Value,
) -> Type {
    let mut ty = ty.without_optional();
    if ty.has_dynamic()
        && let Some(element_type) =
            items.iter_mut().map(|item| value(item).ty()).find(|ty| *ty != Type::Dynamic)
    {
        ty = ty.map_element(|_| element_type);
    }
    if let Some(element) = ty.element() {
        for value in items.iter_mut().map(value) {
            match &value.repr {
                Repr::Null(Type::Dynamic) => value.repr = Repr::Null(element.clone()),
                Repr::Unknown(unknown) if unknown.0 == Type::Dynamic => {
                    value.repr = Value::unknown(element.clone()).repr;
                }
                _ => {}
            }
        }
    }
    ty
}
