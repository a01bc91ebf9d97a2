//! `for` expressions, and the iteration that templates share with them.

use std::collections::BTreeMap;

use firma_syntax::{Diagnostic, Expr, ForClause, ForExpr, Span};
use firma_value::{Kind, Marks, Str, Type, Value};

use super::{Evaluator, MAX_VALUE_BYTES, Position, anything, too_large};

/// How many elements the loops of one expression may produce.
pub(super) const MAX_PRODUCED: usize = 10_000_000;

/// What a `for` expression has gathered so far.
#[derive(Default)]
struct Gathered {
    elements: Vec<Value>,
    groups: BTreeMap<Str, Vec<Value>>,
    marks: Marks,
    bytes: u32,
    /// A key or a condition is unknown, and so the shape of the result is.
    unsettled: bool,
}

impl Evaluator<'_> {
    /// The collection of a loop, which may be unknown, if it is one.
    pub(super) fn iterable(&mut self, head: &ForClause) -> Option<Value> {
        let collection = self.indirectly(|this| this.value(&head.collection));
        let is_primitive = match collection.kind() {
            Kind::Null | Kind::Bool(_) | Kind::Number(_) | Kind::String(_) => true,
            Kind::Unknown(_) => collection.ty().is_primitive(),
            _ => false,
        };
        if is_primitive {
            let detail = format!(
                "A loop needs a list, set, tuple, map or object, but this is {}.",
                self.shown(&collection)
            );
            self.fail(head.collection.span(), &head.collection, "Invalid collection", detail);
            return None;
        }
        Some(collection)
    }

    /// Runs `body` for each element of a known collection, with the names of the loop bound.
    pub(super) fn for_each(
        &mut self,
        head: &ForClause,
        collection: &Value,
        mut body: impl FnMut(&mut Self),
    ) {
        let secret = self.position.secret || !collection.marks().is_empty();
        let is_set = matches!(collection.kind(), Kind::Set(_));
        self.within(Position { secret, ..self.position }, |this| {
            for (index, element) in collection.elements().unwrap_or_default().iter().enumerate() {
                let key = || if is_set { element.clone() } else { Value::number(index) };
                this.iteration(head, key, element.clone(), &mut body);
            }
            for (key, element) in collection.entries().unwrap_or_default() {
                this.iteration(head, || Value::string(key.clone()), element.clone(), &mut body);
            }
        });
    }

    fn iteration(
        &mut self,
        head: &ForClause,
        key: impl FnOnce() -> Value,
        element: Value,
        body: impl FnOnce(&mut Self),
    ) {
        if self.fatal.is_some() {
            return;
        }
        let outer = self.bindings.len();
        if let Some(name) = &head.key_name {
            self.bindings.push((name.clone(), key()));
        }
        self.bindings.push((head.value_name.clone(), element));
        body(self);
        self.bindings.truncate(outer);
    }

    /// Counts more elements that a loop produces.
    pub(super) fn count_elements(&mut self, count: usize, span: &Span) {
        self.produced += count;
        if self.produced > MAX_PRODUCED {
            let detail =
                format!("The loops of one expression may produce {MAX_PRODUCED} elements in all.");
            self.stop(Diagnostic::error("Too many elements", detail).at(span));
        }
    }

    pub(super) fn for_expression(&mut self, each: &ForExpr) -> Value {
        let loops = self.position.loops + 1;
        self.within(Position { loops, ..self.position }, |this| this.gather_all(each))
    }

    fn gather_all(&mut self, each: &ForExpr) -> Value {
        let Some(collection) = self.iterable(&each.head) else {
            return anything();
        };
        if !collection.is_known() && collection.ty() == Type::Dynamic {
            return anything();
        }
        let mut gathered = Gathered { marks: collection.marks(), ..Gathered::default() };
        gathered.unsettled = !collection.is_known();
        if gathered.unsettled || collection.length_bounds().0 == 0 {
            // With no element to try it on, a condition that can never work is still an error.
            let (before, mut trial) = (self.errors.len(), Gathered::default());
            self.iteration(&each.head, anything, anything(), |this| {
                this.admits(each, &mut trial);
            });
            if gathered.unsettled {
                gathered.marks |= trial.marks;
            }
            gathered.unsettled |= self.errors.len() > before;
        }
        self.for_each(&each.head, &collection, |this| this.gather(each, &mut gathered));
        let result = if gathered.unsettled {
            anything()
        } else if each.key.is_none() {
            Value::tuple(gathered.elements)
        } else {
            Value::object(gathered.groups.into_iter().filter_map(|(key, mut group)| {
                Some((key, if each.is_grouping { Value::tuple(group) } else { group.pop()? }))
            }))
        };
        result.marked(gathered.marks)
    }

    fn admits(&mut self, each: &ForExpr, gathered: &mut Gathered) -> bool {
        let Some(condition) = &each.condition else {
            return true;
        };
        let read = |this: &mut Self, test: &Value| this.condition(test, condition)?.as_bool();
        self.shaping(condition, gathered, read) == Some(true)
    }

    /// Evaluates a condition or a key, which shape the result and so mark all of it. Once the shape
    /// is unknown, one of the wrong type is left for the evaluation that knows it, as in OpenTofu.
    fn shaping<T>(
        &mut self,
        expr: &Expr,
        gathered: &mut Gathered,
        read: impl FnOnce(&mut Self, &Value) -> Option<T>,
    ) -> Option<T> {
        let value = self.value(expr);
        gathered.marks |= value.marks();
        let result = match gathered.unsettled {
            true => self.forgiving(|this| read(this, &value)),
            false => read(self, &value),
        };
        gathered.unsettled |= result.is_none();
        result
    }

    /// The limit on size is checked as the result grows, since a whole one may not fit in memory.
    fn element(&mut self, each: &ForExpr, gathered: &mut Gathered) -> Value {
        let element = self.value(&each.value);
        gathered.bytes = gathered.bytes.saturating_add(element.expanded_size().bytes);
        if gathered.bytes > MAX_VALUE_BYTES {
            return self.stop(too_large().at(each.value.span()));
        }
        element
    }

    fn gather(&mut self, each: &ForExpr, gathered: &mut Gathered) {
        if !self.admits(each, gathered) {
            return;
        }
        self.count_elements(1, each.value.span());
        let Some(key_expr) = &each.key else {
            let element = self.element(each, gathered);
            return gathered.elements.push(element);
        };
        let Some(key) = self.shaping(key_expr, gathered, |this, key| this.key(key, key_expr))
        else {
            return;
        };
        let is_outermost = self.position.loops == 1;
        if is_outermost {
            self.element = Some(key.clone());
        }
        let element = self.element(each, gathered);
        self.element.take_if(|_| is_outermost);
        let group = gathered.groups.entry(key.clone()).or_default();
        group.push(element);
        if group.len() > 1 && !each.is_grouping {
            let detail = format!(
                "Two elements have the same key, which is {}. To gather their values in a list, \
                 put ... after the value.",
                self.shown(&Value::string(key).marked(gathered.marks))
            );
            self.fail(key_expr.span(), key_expr, "Duplicate object key", detail);
        }
    }
}
