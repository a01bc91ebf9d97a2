//! The representation of a value, its constructors and its accessors.

use std::fmt;
use std::sync::{Arc, OnceLock};

use crate::entries::{find_entry, normalize_shared, sort_entries};
use crate::{ExpandedSize, Marks, Number, Refinements, Str, Type};

/// An immutable HCL value. Cloning takes constant time.
///
/// Accessors ignore marks: a caller that derives a value from another must propagate them.
#[derive(Clone)]
pub struct Value {
    pub(crate) repr: Repr,
    pub(crate) marks: Marks,
}

#[derive(Clone)]
pub(crate) enum Repr {
    Null(Type),
    Unknown(Arc<(Type, Refinements)>),
    Bool(bool),
    Number(Number),
    String(Str),
    List(Arc<Node<Value>>),
    Set(Arc<Node<Value>>),
    Tuple(Arc<Node<Value>>),
    Map(Arc<Node<(Str, Value)>>),
    Object(Arc<Node<(Str, Value)>>),
}

/// The items of a collection, tuple or object, with cached recursive properties.
pub(crate) struct Node<T> {
    pub(crate) items: Box<[T]>,
    /// Computed lazily for tuples and objects, because it is rarely needed.
    ty: OnceLock<Type>,
    marks: Marks,
    is_wholly_known: bool,
    size: ExpandedSize,
    /// Whether distinct set elements have equal sort keys, so that equal sets may differ in order.
    pub(crate) has_ties: bool,
}

/// An item of a [`Node`]: an element, or a key-value entry.
pub(crate) trait NodeItem {
    fn key(&self) -> &str;
    fn value(&self) -> &Value;
}

impl NodeItem for Value {
    fn key(&self) -> &str {
        ""
    }

    fn value(&self) -> &Value {
        self
    }
}

impl NodeItem for (Str, Value) {
    fn key(&self) -> &str {
        &self.0
    }

    fn value(&self) -> &Value {
        &self.1
    }
}

impl<T: NodeItem> Node<T> {
    pub(crate) fn new(ty: Option<Type>, items: Vec<T>) -> Node<T> {
        let size = match &ty {
            Some(ty) if items.is_empty() => ExpandedSize::from_type_size(ty.expanded_size()),
            _ => ExpandedSize::from_children(
                items.iter().map(|item| (item.key(), item.value().expanded_size())),
            ),
        };
        Node {
            ty: ty.map_or_else(OnceLock::new, OnceLock::from),
            marks: items.iter().fold(Marks::NONE, |marks, item| marks | item.value().deep_marks()),
            is_wholly_known: items.iter().all(|item| item.value().is_wholly_known()),
            size,
            has_ties: false,
            items: items.into(),
        }
    }
}

/// A borrowed view for pattern matching. Entries are sorted by key, and sets are in iteration
/// order.
#[derive(Clone, Copy, Debug)]
pub enum Kind<'a> {
    Null,
    Unknown(&'a Refinements),
    Bool(bool),
    Number(&'a Number),
    String(&'a Str),
    List(&'a [Value]),
    Set(&'a [Value]),
    Tuple(&'a [Value]),
    Map(&'a [(Str, Value)]),
    Object(&'a [(Str, Value)]),
}

impl Value {
    pub(crate) fn new(repr: Repr) -> Value {
        Value { repr, marks: Marks::NONE }
    }

    /// Creates a null of type `ty`.
    pub fn null(ty: Type) -> Value {
        Value::new(Repr::Null(ty.without_optional()))
    }

    /// Creates an unknown value of type `ty`. See also [`Value::refined`].
    pub fn unknown(ty: Type) -> Value {
        Value::new(Repr::Unknown(Arc::new((ty.without_optional(), Refinements::default()))))
    }

    /// Creates a bool value.
    pub fn bool(value: bool) -> Value {
        Value::new(Repr::Bool(value))
    }

    /// Creates a number value.
    pub fn number(number: impl Into<Number>) -> Value {
        Value::new(Repr::Number(number.into()))
    }

    /// Creates a string value, normalized to Unicode NFC.
    pub fn string(text: impl Into<Str>) -> Value {
        Value::new(Repr::String(normalize_shared(text.into())))
    }

    /// Creates a tuple.
    pub fn tuple(elements: Vec<Value>) -> Value {
        Value::new(Repr::Tuple(Arc::new(Node::new(None, elements))))
    }

    /// Creates an object. If a name is duplicated, the last attribute is kept.
    pub fn object<K: Into<Str>>(attributes: impl IntoIterator<Item = (K, Value)>) -> Value {
        Value::object_from_entries(None, sort_entries(attributes))
    }

    /// Creates an object from sorted `attributes` that conform to `ty`. It reuses `ty` if that
    /// contains no `Dynamic`.
    pub(crate) fn object_from_entries(ty: Option<&Type>, attributes: Vec<(Str, Value)>) -> Value {
        let ty = ty.filter(|ty| !ty.has_dynamic()).map(Type::without_optional);
        Value::new(Repr::Object(Arc::new(Node::new(ty, attributes))))
    }

    /// Returns a view of the value for pattern matching.
    pub fn kind(&self) -> Kind<'_> {
        match &self.repr {
            Repr::Null(_) => Kind::Null,
            Repr::Unknown(unknown) => Kind::Unknown(&unknown.1),
            Repr::Bool(value) => Kind::Bool(*value),
            Repr::Number(number) => Kind::Number(number),
            Repr::String(text) => Kind::String(text),
            Repr::List(node) => Kind::List(&node.items),
            Repr::Set(node) => Kind::Set(&node.items),
            Repr::Tuple(node) => Kind::Tuple(&node.items),
            Repr::Map(node) => Kind::Map(&node.items),
            Repr::Object(node) => Kind::Object(&node.items),
        }
    }

    /// Returns the type of the value, which is computed once and cached.
    pub fn ty(&self) -> Type {
        self.type_ref().clone()
    }

    pub(crate) fn type_ref(&self) -> &Type {
        match &self.repr {
            Repr::Null(ty) => ty,
            Repr::Unknown(unknown) => &unknown.0,
            Repr::Bool(_) => &Type::Bool,
            Repr::Number(_) => &Type::Number,
            Repr::String(_) => &Type::String,
            Repr::List(node) | Repr::Set(node) | Repr::Tuple(node) => {
                node.ty.get_or_init(|| Type::tuple(node.items.iter().map(Value::ty)))
            }
            Repr::Map(node) | Repr::Object(node) => node.ty.get_or_init(|| {
                Type::object(node.items.iter().map(|(name, value)| (name.clone(), value.ty())))
            }),
        }
    }

    /// Whether the value is known to be null.
    pub fn is_null(&self) -> bool {
        matches!(self.repr, Repr::Null(_))
    }

    /// Whether the top-level value is known. Nested values may be unknown. A null is known.
    pub fn is_known(&self) -> bool {
        !matches!(self.repr, Repr::Unknown(_))
    }

    /// Whether the value is known at every depth. Takes constant time.
    pub fn is_wholly_known(&self) -> bool {
        match &self.repr {
            Repr::Unknown(_) => false,
            Repr::List(node) | Repr::Set(node) | Repr::Tuple(node) => node.is_wholly_known,
            Repr::Map(node) | Repr::Object(node) => node.is_wholly_known,
            _ => true,
        }
    }

    /// Returns the size and depth of the value, from cached data and without traversal.
    pub fn expanded_size(&self) -> ExpandedSize {
        match &self.repr {
            Repr::List(node) | Repr::Set(node) | Repr::Tuple(node) => node.size,
            Repr::Map(node) | Repr::Object(node) => node.size,
            Repr::String(text) => ExpandedSize::LEAF.with_text(text),
            Repr::Null(_) | Repr::Unknown(_) => {
                ExpandedSize::from_type_size(self.type_ref().expanded_size())
            }
            Repr::Bool(_) | Repr::Number(_) => ExpandedSize::LEAF,
        }
    }

    /// Returns the union of the marks of the value and all nested values, in constant time.
    pub fn deep_marks(&self) -> Marks {
        match &self.repr {
            Repr::List(node) | Repr::Set(node) | Repr::Tuple(node) => self.marks | node.marks,
            Repr::Map(node) | Repr::Object(node) => self.marks | node.marks,
            _ => self.marks,
        }
    }

    /// Returns the bool, if the value is a known bool.
    pub fn as_bool(&self) -> Option<bool> {
        match self.repr {
            Repr::Bool(value) => Some(value),
            _ => None,
        }
    }

    /// Returns the string, if the value is a known string.
    pub fn as_str(&self) -> Option<&str> {
        match &self.repr {
            Repr::String(text) => Some(text),
            _ => None,
        }
    }

    /// Returns the number, if the value is a known number.
    pub fn as_number(&self) -> Option<&Number> {
        match &self.repr {
            Repr::Number(number) => Some(number),
            _ => None,
        }
    }

    /// The elements of a known list, set or tuple.
    pub fn elements(&self) -> Option<&[Value]> {
        match &self.repr {
            Repr::List(node) | Repr::Set(node) | Repr::Tuple(node) => Some(&node.items),
            _ => None,
        }
    }

    /// The entries of a known map or object, sorted by key.
    pub fn entries(&self) -> Option<&[(Str, Value)]> {
        match &self.repr {
            Repr::Map(node) | Repr::Object(node) => Some(&node.items),
            _ => None,
        }
    }

    /// Returns the entry for `key` in a known map or object.
    pub fn get(&self, key: &str) -> Option<&Value> {
        find_entry(self.entries()?, key)
    }
}

/// For tests and logs. For a marked value, only the marks are printed.
impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind() {
            _ if !self.marks.is_empty() => write!(f, "({:?})", self.marks),
            Kind::Null => write!(f, "null({})", self.type_ref()),
            Kind::Unknown(refinements) if refinements.is_empty() => {
                write!(f, "unknown({})", self.type_ref())
            }
            Kind::Unknown(refinements) => {
                write!(f, "unknown({}, {refinements:?})", self.type_ref())
            }
            Kind::Bool(value) => write!(f, "{value}"),
            Kind::Number(number) => write!(f, "{number}"),
            Kind::String(text) => write!(f, "{text:?}"),
            Kind::List(elements) => write!(f, "list{elements:?}"),
            Kind::Set(elements) => write!(f, "set{elements:?}"),
            Kind::Tuple(elements) => write!(f, "{elements:?}"),
            Kind::Map(entries) | Kind::Object(entries) => {
                if matches!(self.repr, Repr::Map(_)) {
                    f.write_str("map")?;
                }
                f.debug_map().entries(entries.iter().map(|(key, value)| (key, value))).finish()
            }
        }
    }
}
