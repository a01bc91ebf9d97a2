//! The schemas of a provider's configuration, resource types and functions.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use firma_syntax::Diagnostic;
use firma_value::{Str, Type, Value};
use serde::{Deserialize, Serialize};

use crate::{Mode, ProviderSource};

/// Access to all schemas of one provider. An implementation may decode each type lazily.
pub trait ProviderSchemaSource: Send + Sync {
    /// The schema of the `provider` block.
    fn provider(&self) -> Arc<Block>;
    /// The schema of the `provider_meta` block, if the provider supports one.
    fn provider_meta(&self) -> Option<Arc<Block>>;
    /// `None` if the provider has no such type.
    fn resource(&self, mode: Mode, type_name: &str) -> Result<Option<Arc<Schema>>, Diagnostic>;
    fn type_names(&self, mode: Mode) -> Vec<Str>;
    fn functions(&self) -> &BTreeMap<Str, FunctionSignature>;
}

/// The subset of each provider's schemas that a configuration or a state uses.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Schemas(pub BTreeMap<ProviderSource, ProviderSchemas>);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ProviderSchemas {
    pub provider: Arc<Block>,
    pub resources: BTreeMap<Mode, BTreeMap<Str, Arc<Schema>>>,
}

impl Schemas {
    pub fn resource(
        &self,
        source: &ProviderSource,
        mode: Mode,
        name: &str,
    ) -> Option<&Arc<Schema>> {
        self.0.get(source)?.resources.get(&mode)?.get(name)
    }

    /// Adds the provider schema of `source`, and the schema of `resource` if that is set.
    pub fn insert(
        &mut self,
        source: &ProviderSource,
        schema_source: &dyn ProviderSchemaSource,
        resource: Option<(Mode, &Str, Arc<Schema>)>,
    ) {
        let provider_schemas = self.0.entry(source.clone()).or_insert_with(|| ProviderSchemas {
            provider: schema_source.provider(),
            resources: BTreeMap::new(),
        });
        if let Some((mode, name, schema)) = resource {
            provider_schemas.resources.entry(mode).or_default().insert(name.clone(), schema);
        }
    }
}

/// The schema of one resource type.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Schema {
    pub version: u64,
    pub block: Arc<Block>,
    pub identity: Option<IdentitySchema>,
}

/// The attributes that permanently identify a remote object.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct IdentitySchema {
    pub version: u64,
    /// The `required` and `optional` flags apply to imports.
    pub block: Arc<Block>,
}

/// The description and the deprecation status of a schema element.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Docs {
    pub description: String,
    pub markdown: bool,
    pub deprecated: bool,
    pub deprecation_message: String,
}

/// The attributes and nested blocks of a body, or the attributes of a nested attribute type.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Block {
    pub attributes: BTreeMap<Str, Attribute>,
    pub blocks: BTreeMap<Str, NestedBlock>,
    pub docs: Docs,
    #[serde(skip)]
    ty: OnceLock<Type>,
    #[serde(skip)]
    empty: OnceLock<Value>,
    #[serde(skip)]
    pub(crate) has_sensitive: OnceLock<bool>,
}

impl Block {
    pub fn new(attributes: BTreeMap<Str, Attribute>, blocks: BTreeMap<Str, NestedBlock>) -> Self {
        Self { attributes, blocks, ..Self::default() }
    }

    pub fn with_docs(self, docs: Docs) -> Self {
        Self { docs, ..self }
    }

    /// Creates a block with `attributes` and no nested blocks.
    pub fn from_attributes<'a>(attributes: impl IntoIterator<Item = (&'a str, Attribute)>) -> Self {
        let attributes = attributes.into_iter().map(|(name, attribute)| (name.into(), attribute));
        Self::new(attributes.collect(), BTreeMap::new())
    }

    /// The object type of this block's values.
    pub fn ty(&self) -> &Type {
        self.ty.get_or_init(|| {
            let attributes = self
                .attributes
                .iter()
                .map(|(name, attribute)| (name.clone(), attribute.ty.clone()));
            let blocks = self.blocks.iter().map(|(name, nested)| (name.clone(), nested.ty()));
            Type::object(attributes.chain(blocks))
        })
    }

    /// The value of an empty body.
    pub fn empty_value(&self) -> Value {
        let empty = self.empty.get_or_init(|| {
            let attributes = self
                .attributes
                .iter()
                .map(|(name, attribute)| (name.clone(), Value::null(attribute.ty.clone())));
            let blocks =
                self.blocks.iter().map(|(name, nested)| (name.clone(), nested.empty_value()));
            Value::object(attributes.chain(blocks))
        });
        empty.clone()
    }
}

/// The schema of one argument or computed attribute.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Attribute {
    /// The complete type, even if `nested` is set. It has no optional attributes.
    pub ty: Type,
    pub nested: Option<NestedBlock>,
    pub required: bool,
    pub optional: bool,
    pub computed: bool,
    pub sensitive: bool,
    pub write_only: bool,
    pub docs: Docs,
}

impl Attribute {
    /// An attribute with no flag set.
    pub fn new(ty: Type) -> Self {
        Self {
            ty,
            nested: None,
            required: false,
            optional: false,
            computed: false,
            sensitive: false,
            write_only: false,
            docs: Docs::default(),
        }
    }

    pub fn required(ty: Type) -> Self {
        Self { required: true, ..Self::new(ty) }
    }

    pub fn optional(ty: Type) -> Self {
        Self { optional: true, ..Self::new(ty) }
    }

    pub fn computed(ty: Type) -> Self {
        Self { computed: true, ..Self::new(ty) }
    }

    /// An attribute of a nested type, with no flag set.
    pub fn nested(nested: NestedBlock) -> Self {
        let ty = nested.nesting.wrap(nested.block.ty().clone());
        Self { nested: Some(nested), ..Self::new(ty) }
    }

    /// Whether a configuration may set the attribute.
    pub fn is_argument(&self) -> bool {
        self.required || self.optional
    }
}

/// The nesting mode: the cardinality and the collection type of nested objects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Nesting {
    /// One object, or null.
    Single,
    /// One object, whose attributes are null if the block is absent.
    Group,
    List,
    Set,
    Map,
}

impl Nesting {
    /// Returns the type that contains objects of type `element` in this nesting mode.
    pub fn wrap(self, element: Type) -> Type {
        match self {
            Self::Single | Self::Group => element,
            Self::List => Type::list(element),
            Self::Set => Type::set(element),
            Self::Map => Type::map(element),
        }
    }
}

/// A block type within a body, or the objects within a nested attribute.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NestedBlock {
    pub block: Arc<Block>,
    pub nesting: Nesting,
    pub min_items: u64,
    /// Zero means unlimited.
    pub max_items: u64,
}

impl NestedBlock {
    pub fn new(nesting: Nesting, block: Block) -> Self {
        Self { block: Arc::new(block), nesting, min_items: 0, max_items: 0 }
    }

    /// Blocks with a dynamic attribute may differ in type, so they form a tuple or an object.
    pub fn is_structural(&self) -> bool {
        matches!(self.nesting, Nesting::List | Nesting::Map) && self.block.ty().has_dynamic()
    }

    /// The type of the value that contains all blocks of this type.
    pub fn ty(&self) -> Type {
        if self.is_structural() {
            Type::Dynamic
        } else {
            self.nesting.wrap(self.block.ty().clone())
        }
    }

    /// The value if the configuration has no block of this type.
    pub fn empty_value(&self) -> Value {
        let element = self.block.ty().clone();
        let no_entries = std::iter::empty::<(Str, Value)>();
        match self.nesting {
            Nesting::Single => Value::null(element),
            Nesting::Group => self.block.empty_value(),
            Nesting::List if self.is_structural() => Value::tuple(Vec::new()),
            Nesting::List => Value::list(element, Vec::new()),
            Nesting::Set => Value::set(element, Vec::new()),
            Nesting::Map if self.is_structural() => Value::object(no_entries),
            Nesting::Map => Value::map(element, no_entries),
        }
    }
}

/// A function that a provider defines.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FunctionSignature {
    pub parameters: Vec<Parameter>,
    pub variadic: Option<Parameter>,
    pub returns: Type,
    pub summary: String,
    pub docs: Docs,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Parameter {
    pub name: Str,
    pub ty: Type,
    pub allow_null: bool,
    pub allow_unknown: bool,
    pub docs: Docs,
}
