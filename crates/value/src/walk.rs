//! Recursive traversal and transformation of values.

use crate::{Kind, Path, Step, Value};

impl Value {
    /// Returns the children of a known collection, tuple or object, each with its step.
    pub fn children(&self) -> impl Iterator<Item = (Step, &Value)> {
        let is_set = matches!(self.kind(), Kind::Set(_));
        let make_step = if matches!(self.kind(), Kind::Map(_)) { Step::Key } else { Step::Attr };
        let elements = self.elements().unwrap_or_default().iter().enumerate();
        let entries = self.entries().unwrap_or_default().iter();
        elements
            .map(move |(index, value)| {
                (if is_set { Step::Element(value.clone()) } else { Step::Index(index) }, value)
            })
            .chain(entries.map(move |(key, value)| (make_step(key.clone()), value)))
    }

    /// Replaces each child with the result of `transform`, preserving the kind and top-level marks.
    pub fn map_children(&self, mut transform: impl FnMut(Step, &Value) -> Value) -> Value {
        let new_children = self.children().map(|(step, child)| transform(step, child));
        if let Some(entries) = self.entries() {
            self.with_entries(entries.iter().map(|(key, _)| key.clone()).zip(new_children))
        } else if self.elements().is_some() {
            self.with_elements(new_children.collect())
        } else {
            self.clone()
        }
    }

    /// Calls `visit` in pre-order, and skips the children of a value for which it returns false.
    pub fn walk(&self, visit: &mut dyn FnMut(&Path, &Value) -> bool) {
        fn walk_at_path(
            value: &Value,
            path: &mut Path,
            visit: &mut dyn FnMut(&Path, &Value) -> bool,
        ) {
            if visit(path, value) {
                for (step, child) in value.children() {
                    path.push(step);
                    walk_at_path(child, path, visit);
                    path.pop();
                }
            }
        }
        walk_at_path(self, &mut Path::new(), visit);
    }

    /// Rebuilds the value by calling `transform` on each nested value in post-order.
    pub fn transform(&self, transform: &mut dyn FnMut(&Path, Value) -> Value) -> Value {
        fn transform_at_path(
            value: &Value,
            path: &mut Path,
            transform: &mut dyn FnMut(&Path, Value) -> Value,
        ) -> Value {
            let value = value.map_children(|step, child| {
                path.push(step);
                let child = transform_at_path(child, path, transform);
                path.pop();
                child
            });
            transform(path, value)
        }
        transform_at_path(self, &mut Path::new(), transform)
    }

    /// Returns the value with every unknown recursively replaced by a null.
    pub fn unknown_as_null(&self) -> Value {
        if self.is_wholly_known() {
            self.clone()
        } else if self.is_known() {
            self.map_children(|_, child| child.unknown_as_null())
        } else {
            Value::null(self.ty()).marked(self.marks())
        }
    }
}
