//! Object literals, and the keys of objects.

use firma_syntax::{Expr, ExprKind, ObjectItem};
use firma_value::{Kind, Marks, Str, Type, Value};

use super::{Evaluator, anything};

impl Evaluator<'_> {
    pub(super) fn object(&mut self, items: &[ObjectItem]) -> Value {
        let mut entries = Vec::with_capacity(items.len());
        let mut marks = Marks::NONE;
        for item in items {
            if matches!(item.key.kind(), ExprKind::Reference { .. })
                && item.key.as_traversal().is_some()
            {
                let detail = "Put parentheses around this key to use its value, or quotes to use it as text.";
                self.fail(item.key.span(), &item.key, "Ambiguous attribute key", detail);
                continue;
            }
            let key = self.checked(&item.key).and_then(|key| {
                marks |= key.marks();
                self.key(&key, &item.key)
            });
            let value = self.value(&item.value);
            entries.extend(key.map(|key| (key, value)));
        }
        if entries.len() < items.len() {
            return anything();
        }
        let object = Value::object(entries);
        if let [first, ..] = items
            && matches!(first.key.kind(), ExprKind::JsonString(_))
            && object.entries().is_some_and(|entries| entries.len() < items.len())
        {
            let detail = "This JSON object has two properties with the same name. Remove one.";
            return self.fail(first.key.span(), &first.key, "Duplicate object attribute", detail);
        }
        object.marked(marks)
    }

    /// The text of a key, if it is known.
    pub(super) fn key(&mut self, value: &Value, expr: &Expr) -> Option<Str> {
        match self.require(value, &Type::String, expr, "Invalid object key", "A key")?.kind() {
            Kind::String(key) => Some(key.clone()),
            _ => None,
        }
    }
}
