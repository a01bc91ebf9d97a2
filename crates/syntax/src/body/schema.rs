//! Schemas for decoding a body.

use std::sync::Arc;

/// The arguments and block types that a body may contain. Cheap to clone.
#[derive(Clone, Debug, Default)]
pub struct BodySchema(Arc<SchemaData>);

#[derive(Clone, Debug, Default)]
struct SchemaData {
    attributes: Vec<Arc<str>>,
    required: Vec<Arc<str>>,
    blocks: Vec<(Arc<str>, &'static [&'static str])>,
}

impl BodySchema {
    /// Creates an empty schema.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the optional argument `name`.
    #[must_use]
    pub fn optional(mut self, name: impl Into<Arc<str>>) -> Self {
        Arc::make_mut(&mut self.0).attributes.push(name.into());
        self
    }

    /// Adds the required argument `name`.
    #[must_use]
    pub fn required(mut self, name: impl Into<Arc<str>>) -> Self {
        let name = name.into();
        Arc::make_mut(&mut self.0).required.push(name.clone());
        self.optional(name)
    }

    /// Adds the block type `kind`. `labels` contains the label names used in diagnostics.
    #[must_use]
    pub fn block(mut self, kind: impl Into<Arc<str>>, labels: &'static [&'static str]) -> Self {
        Arc::make_mut(&mut self.0).blocks.push((kind.into(), labels));
        self
    }

    pub(super) fn attribute_names(&self) -> impl Iterator<Item = &str> {
        self.0.attributes.iter().map(|name| &**name)
    }

    pub(super) fn required_names(&self) -> impl Iterator<Item = &str> {
        self.0.required.iter().map(|name| &**name)
    }

    pub(super) fn block_kinds(&self) -> impl Iterator<Item = &str> {
        self.0.blocks.iter().map(|(kind, _)| &**kind)
    }

    pub(super) fn has_attribute(&self, name: &str) -> bool {
        self.attribute_names().any(|candidate| candidate == name)
    }

    pub(super) fn block_label_names(&self, kind: &str) -> Option<&'static [&'static str]> {
        self.0.blocks.iter().find(|(candidate, _)| &**candidate == kind).map(|&(_, labels)| labels)
    }
}
