//! Types and type constraints. A constraint is a type that may contain `Dynamic` and optional
//! attributes.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use crate::entries::{find_entry, sort_entries};
use crate::{ExpandedSize, Str};

/// The type of a value, or a constraint on it. It serializes as in states and provider schemas.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Type {
    /// `any` in a constraint. In a value, the type of an untyped `null` or an untyped unknown.
    Dynamic,
    Bool,
    Number,
    String,
    List(Arc<Type>),
    Set(Arc<Type>),
    Map(Arc<Type>),
    Tuple(Arc<TupleType>),
    Object(Arc<ObjectType>),
}

/// The element types of a tuple type.
#[derive(Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TupleType {
    elements: Box<[Type]>,
    properties: TypeProperties,
}

impl Deref for TupleType {
    type Target = [Type];

    fn deref(&self) -> &[Type] {
        &self.elements
    }
}

/// The attributes of an object type.
#[derive(Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ObjectType {
    attributes: Box<[(Str, Type)]>,
    pub(crate) optional: Box<[Str]>,
    properties: TypeProperties,
}

/// Cached recursive properties of a tuple or object type. Nested types may be shared, so a
/// traversal could take exponential time.
#[derive(Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct TypeProperties {
    has_dynamic: bool,
    has_optional: bool,
    size: ExpandedSize,
}

impl TypeProperties {
    fn from_components<'a>(components: impl Iterator<Item = (&'a str, &'a Type)> + Clone) -> Self {
        Self {
            has_dynamic: components.clone().any(|(_, ty)| ty.has_dynamic()),
            has_optional: components.clone().any(|(_, ty)| ty.has_optional()),
            size: ExpandedSize::from_children(
                components.map(|(name, ty)| (name, ty.expanded_size())),
            ),
        }
    }
}

impl ObjectType {
    /// The attributes, sorted by name.
    pub fn attributes(&self) -> &[(Str, Type)] {
        &self.attributes
    }

    /// Returns the type of the attribute `name`.
    pub fn get(&self, name: &str) -> Option<&Type> {
        find_entry(&self.attributes, name)
    }

    /// Whether the attribute `name` may be omitted in a conversion to this type.
    pub fn is_optional(&self, name: &str) -> bool {
        self.optional.binary_search_by(|optional| (**optional).cmp(name)).is_ok()
    }
}

impl Type {
    /// `list(element)`.
    pub fn list(element: Type) -> Type {
        Type::List(Arc::new(element))
    }

    /// `set(element)`.
    pub fn set(element: Type) -> Type {
        Type::Set(Arc::new(element))
    }

    /// `map(element)`.
    pub fn map(element: Type) -> Type {
        Type::Map(Arc::new(element))
    }

    /// `tuple([elements])`.
    pub fn tuple(elements: impl IntoIterator<Item = Type>) -> Type {
        let elements: Box<[Type]> = elements.into_iter().collect();
        let properties = TypeProperties::from_components(elements.iter().map(|ty| ("", ty)));
        Type::Tuple(Arc::new(TupleType { elements, properties }))
    }

    /// `object({attributes})`. If a name is duplicated, the last attribute takes precedence.
    pub fn object<K: Into<Str>>(attributes: impl IntoIterator<Item = (K, Type)>) -> Type {
        Type::object_with_optional(attributes, std::iter::empty::<Str>())
    }

    /// Creates an object constraint in which the attributes named in `optional` may be omitted.
    pub fn object_with_optional<K: Into<Str>, O: Into<Str>>(
        attributes: impl IntoIterator<Item = (K, Type)>,
        optional: impl IntoIterator<Item = O>,
    ) -> Type {
        let attributes = sort_entries(attributes);
        let optional = sort_entries(optional.into_iter().map(|name| (name, ())));
        let mut properties =
            TypeProperties::from_components(attributes.iter().map(|(name, ty)| (&**name, ty)));
        properties.has_optional |= !optional.is_empty();
        Type::Object(Arc::new(ObjectType {
            properties,
            attributes: attributes.into(),
            optional: optional.into_iter().map(|(name, ())| name).collect(),
        }))
    }

    /// Whether this is bool, number or string.
    pub fn is_primitive(&self) -> bool {
        matches!(self, Type::Bool | Type::Number | Type::String)
    }

    /// The element type of a list, set or map.
    pub fn element(&self) -> Option<&Type> {
        match self {
            Type::List(element) | Type::Set(element) | Type::Map(element) => Some(element),
            _ => None,
        }
    }

    /// Returns the type of the attribute `name`, if this is an object type.
    pub fn attribute(&self, name: &str) -> Option<&Type> {
        match self {
            Type::Object(object) => object.get(name),
            _ => None,
        }
    }

    /// Whether `Dynamic` occurs at any depth.
    pub fn has_dynamic(&self) -> bool {
        match self {
            Type::Dynamic => true,
            Type::Tuple(tuple) => tuple.properties.has_dynamic,
            Type::Object(object) => object.properties.has_dynamic,
            _ => self.element().is_some_and(Type::has_dynamic),
        }
    }

    fn has_optional(&self) -> bool {
        match self {
            Type::Tuple(tuple) => tuple.properties.has_optional,
            Type::Object(object) => object.properties.has_optional,
            _ => self.element().is_some_and(Type::has_optional),
        }
    }

    /// Returns the size and depth of the type when serialized.
    pub fn expanded_size(&self) -> ExpandedSize {
        match self {
            Type::Tuple(tuple) => tuple.properties.size,
            Type::Object(object) => object.properties.size,
            _ => self.element().map_or(ExpandedSize::LEAF, |element| {
                ExpandedSize::from_children([("", element.expanded_size())])
            }),
        }
    }

    /// Returns the type with all optional attributes made required, as in the type of a value.
    pub fn without_optional(&self) -> Type {
        match self {
            _ if !self.has_optional() => self.clone(),
            Type::Tuple(elements) => Type::tuple(elements.iter().map(Type::without_optional)),
            Type::Object(object) => Type::object(
                object.attributes.iter().map(|(name, ty)| (name.clone(), ty.without_optional())),
            ),
            _ => self.map_element(Type::without_optional),
        }
    }

    /// Applies `transform` to the element type of a collection. Other types are returned unchanged.
    pub(crate) fn map_element(&self, transform: impl FnOnce(&Type) -> Type) -> Type {
        match self {
            Type::List(element) => Type::list(transform(element)),
            Type::Set(element) => Type::set(transform(element)),
            Type::Map(element) => Type::map(transform(element)),
            _ => self.clone(),
        }
    }

    /// Whether a value of this type satisfies `constraint` without conversion.
    pub fn conforms_to(&self, constraint: &Type) -> bool {
        match (self, constraint) {
            (_, Type::Dynamic) => true,
            (Type::List(a), Type::List(b))
            | (Type::Set(a), Type::Set(b))
            | (Type::Map(a), Type::Map(b)) => a.conforms_to(b),
            (Type::Tuple(a), Type::Tuple(b)) => {
                a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| a.conforms_to(b))
            }
            (Type::Object(a), Type::Object(b)) => {
                Arc::ptr_eq(a, b)
                    || a.attributes.len() == b.attributes.len()
                        && (a.attributes.iter().zip(&b.attributes))
                            .all(|(a, b)| a.0 == b.0 && a.1.conforms_to(&b.1))
            }
            _ => self == constraint,
        }
    }
}

/// The short name that messages use, such as `list of string` or `object`.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Type::Dynamic => f.write_str("dynamic"),
            Type::Bool => f.write_str("bool"),
            Type::Number => f.write_str("number"),
            Type::String => f.write_str("string"),
            Type::List(element) => write!(f, "list of {element}"),
            Type::Set(element) => write!(f, "set of {element}"),
            Type::Map(element) => write!(f, "map of {element}"),
            Type::Tuple(_) => f.write_str("tuple"),
            Type::Object(_) => f.write_str("object"),
        }
    }
}
