//! Bodies: the arguments and blocks of a file or a block, in either syntax.

mod json;
mod schema;
mod schema_errors;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

pub use schema::BodySchema;

use crate::{Diagnostics, Expr, Span};

/// The arguments and blocks of a file or block. JSON syntax does not distinguish the two, so a body
/// is decoded with a [`BodySchema`]. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Body(Arc<BodyData>);

#[derive(Debug)]
struct BodyData {
    items: BodyItems,
    span: Span,
    /// The schemas already applied by `partial_content`. Their names are still used for
    /// suggestions.
    applied_schemas: Vec<BodySchema>,
}

#[derive(Debug)]
enum BodyItems {
    Native(Content),
    /// JSON properties. The schema determines whether each is an argument or a list of blocks.
    Json(Vec<Attribute>),
    Overridden {
        base: Body,
        overlay: Body,
    },
}

/// `name = expr`
#[derive(Clone, Debug)]
pub struct Attribute {
    pub name: Arc<str>,
    pub name_span: Span,
    pub expr: Expr,
    /// The span of the whole argument, from its name to the end of its expression.
    pub span: Span,
}

/// `kind "label" { body }`
#[derive(Clone, Debug)]
pub struct Block {
    pub kind: Arc<str>,
    pub labels: Vec<Label>,
    pub body: Body,
    /// The span of the block header: the block type and the labels.
    pub span: Span,
}

/// One label of a block.
#[derive(Clone, Debug)]
pub struct Label {
    pub text: Arc<str>,
    pub span: Span,
}

/// The arguments and blocks that match a schema, in source order. Each block has the number of
/// labels that the schema requires.
#[derive(Clone, Debug, Default)]
pub struct Content {
    pub attributes: Vec<Attribute>,
    pub blocks: Vec<Block>,
}

impl Content {
    /// Returns the argument called `name`, if it is set.
    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes.iter().find(|attribute| &*attribute.name == name)
    }

    /// Merges in `overlay`. Its arguments replace those with the same name, and its blocks replace
    /// all blocks of the same type.
    fn with_override(mut self, overlay: Content) -> Content {
        let names: HashSet<_> =
            overlay.attributes.iter().map(|attribute| &attribute.name).collect();
        let kinds: HashSet<_> = overlay.blocks.iter().map(Block::generated_kind).collect();
        self.attributes.retain(|attribute| !names.contains(&attribute.name));
        self.blocks.retain(|block| !kinds.contains(block.generated_kind()));
        self.attributes.extend(overlay.attributes);
        self.blocks.extend(overlay.blocks);
        self
    }
}

impl Block {
    fn generated_kind(&self) -> &str {
        match self.labels.first() {
            Some(label) if &*self.kind == "dynamic" => &label.text,
            _ => &self.kind,
        }
    }
}

impl Body {
    fn new(items: BodyItems, span: Span) -> Self {
        Self(Arc::new(BodyData { items, span, applied_schemas: Vec::new() }))
    }

    /// Creates a native-syntax body from `attributes` and `blocks`.
    pub fn from_native(attributes: Vec<Attribute>, blocks: Vec<Block>, span: Span) -> Self {
        Self::new(BodyItems::Native(Content { attributes, blocks }), span)
    }

    /// Creates an empty body, such as the default for an omitted block.
    pub fn empty(span: Span) -> Self {
        Self::new(BodyItems::Native(Content::default()), span)
    }

    /// The span of the body including its braces, or of the whole file for a top-level body.
    pub fn span(&self) -> &Span {
        &self.0.span
    }

    /// Whether the base body, ignoring overrides, uses JSON syntax.
    pub fn is_json(&self) -> bool {
        match &self.0.items {
            BodyItems::Native(_) => false,
            BodyItems::Json(_) => true,
            BodyItems::Overridden { base, .. } => base.is_json(),
        }
    }

    /// Returns the arguments and blocks without a schema, if the body is native and has no
    /// override.
    pub fn as_native(&self) -> Option<(&[Attribute], &[Block])> {
        match &self.0.items {
            BodyItems::Native(content) => Some((&content.attributes, &content.blocks)),
            _ => None,
        }
    }

    /// Returns this body merged with `overlay`, a body from an override file.
    #[must_use]
    pub fn with_override(&self, overlay: &Body) -> Body {
        Self::new(
            BodyItems::Overridden { base: self.clone(), overlay: overlay.clone() },
            self.span().clone(),
        )
    }

    /// Decodes the body with `schema`. Items that are not in the schema are errors.
    pub fn content(&self, schema: &BodySchema) -> (Content, Diagnostics) {
        let (content, rest, mut errors) = self.partial_content(schema);
        rest.report_unexpected_items(&mut errors);
        (content, errors)
    }

    /// Decodes the items in `schema`, and returns the remaining items as another body.
    pub fn partial_content(&self, schema: &BodySchema) -> (Content, Body, Diagnostics) {
        let mut errors = Diagnostics::default();
        let (content, rest) = self.split_by_schema(schema, &mut errors);
        let missing = schema.required_names().filter(|name| content.attribute(name).is_none());
        errors.extend(missing.map(|name| schema_errors::missing_argument_error(name, self.span())));
        (content, rest, errors)
    }

    /// Returns all arguments without a schema. Each block is an error.
    pub fn just_attributes(&self) -> (Vec<Attribute>, Diagnostics) {
        match &self.0.items {
            BodyItems::Native(content) => {
                let errors =
                    content.blocks.iter().map(schema_errors::block_as_argument_error).collect();
                (content.attributes.clone(), errors)
            }
            BodyItems::Json(properties) => {
                let mut errors = Diagnostics::default();
                (remove_duplicate_attributes(properties.clone(), &mut errors), errors)
            }
            BodyItems::Overridden { base, overlay } => {
                let ((base, mut errors), (overlay, overlay_errors)) =
                    (base.just_attributes(), overlay.just_attributes());
                errors.extend(overlay_errors);
                let content = |attributes| Content { attributes, blocks: Vec::new() };
                (content(base).with_override(content(overlay)).attributes, errors)
            }
        }
    }

    fn split_by_schema(&self, schema: &BodySchema, errors: &mut Diagnostics) -> (Content, Body) {
        let (content, items) = match &self.0.items {
            BodyItems::Native(native_content) => {
                let (content, rest) = split_native(native_content, schema, errors);
                (content, BodyItems::Native(rest))
            }
            BodyItems::Json(properties) => {
                let (content, rest) = json::split_by_schema(properties, schema, errors);
                (content, BodyItems::Json(rest))
            }
            BodyItems::Overridden { base, overlay } => {
                let ((base_content, base), (overlay_content, overlay)) =
                    (base.split_by_schema(schema, errors), overlay.split_by_schema(schema, errors));
                (
                    base_content.with_override(overlay_content),
                    BodyItems::Overridden { base, overlay },
                )
            }
        };
        let applied_schemas = self.0.applied_schemas.iter().chain([schema]).cloned().collect();
        (content, Self(Arc::new(BodyData { items, span: self.span().clone(), applied_schemas })))
    }

    fn report_unexpected_items(&self, errors: &mut Diagnostics) {
        let schemas = &self.0.applied_schemas;
        match &self.0.items {
            BodyItems::Native(Content { attributes, blocks }) => {
                errors.extend(
                    attributes.iter().map(|argument| {
                        schema_errors::unsupported_argument_error(argument, schemas)
                    }),
                );
                errors.extend(
                    blocks
                        .iter()
                        .map(|block| schema_errors::unsupported_block_error(block, schemas)),
                );
            }
            BodyItems::Json(properties) => {
                errors.extend(
                    properties.iter().map(|property| {
                        schema_errors::unsupported_property_error(property, schemas)
                    }),
                );
            }
            BodyItems::Overridden { base, overlay } => {
                base.report_unexpected_items(errors);
                overlay.report_unexpected_items(errors);
            }
        }
    }
}

fn split_native(
    native_content: &Content,
    schema: &BodySchema,
    errors: &mut Diagnostics,
) -> (Content, Content) {
    let (mut content, mut rest) = (Content::default(), Content::default());
    (content.attributes, rest.attributes) = native_content
        .attributes
        .iter()
        .cloned()
        .partition(|attribute| schema.has_attribute(&attribute.name));
    for block in &native_content.blocks {
        match schema.block_label_names(&block.kind) {
            Some(labels) if labels.len() == block.labels.len() => {
                content.blocks.push(block.clone())
            }
            Some(labels) => errors.push(schema_errors::label_count_error(block, labels)),
            None => rest.blocks.push(block.clone()),
        }
    }
    (content, rest)
}

/// Keeps the first argument with each name, and reports each duplicate in `errors`.
pub(crate) fn remove_duplicate_attributes(
    mut attributes: Vec<Attribute>,
    errors: &mut Diagnostics,
) -> Vec<Attribute> {
    let mut seen = HashMap::with_capacity(attributes.len());
    attributes.retain(|attribute| {
        let previous_span = seen.insert(attribute.name.clone(), attribute.name_span.clone());
        previous_span
            .map(|previous_span| {
                errors.push(schema_errors::duplicate_argument_error(attribute, &previous_span))
            })
            .is_none()
    });
    attributes
}
