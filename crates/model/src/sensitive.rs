//! Marks the parts of a value that its schema declares sensitive.

use firma_value::{Marks, Value};

use crate::{Block, NestedBlock, Nesting};

impl Block {
    /// Returns `value` with `Marks::SENSITIVE` on each attribute that the schema declares
    /// sensitive, including null ones.
    pub fn mark_sensitive(&self, value: &Value) -> Value {
        if !self.has_sensitive() {
            return value.clone();
        }
        value.map_children(|step, child| {
            let Some(name) = step.name() else { return child.clone() };
            if self.attributes.get(name).is_some_and(|attribute| attribute.sensitive) {
                return child.marked(Marks::SENSITIVE);
            }
            match self.get_nested_block(name) {
                Some(nested) => nested.mark_sensitive(child),
                None => child.clone(),
            }
        })
    }

    /// Whether the attribute or block type `name` is sensitive, or has a sensitive part.
    pub fn contains_sensitive(&self, name: &str) -> bool {
        self.attributes.get(name).is_some_and(|attribute| attribute.sensitive)
            || self.get_nested_block(name).is_some_and(|nested| nested.block.has_sensitive())
    }

    fn has_sensitive(&self) -> bool {
        *self.has_sensitive.get_or_init(|| {
            let nested_types =
                self.attributes.values().filter_map(|attribute| attribute.nested.as_ref());
            self.attributes.values().any(|attribute| attribute.sensitive)
                || nested_types
                    .chain(self.blocks.values())
                    .any(|nested| nested.block.has_sensitive())
        })
    }

    fn get_nested_block(&self, name: &str) -> Option<&NestedBlock> {
        self.attributes
            .get(name)
            .and_then(|attribute| attribute.nested.as_ref())
            .or(self.blocks.get(name))
    }
}

impl NestedBlock {
    fn mark_sensitive(&self, value: &Value) -> Value {
        match self.nesting {
            Nesting::Single | Nesting::Group => self.block.mark_sensitive(value),
            _ => value.map_children(|_, element| self.block.mark_sensitive(element)),
        }
    }
}
