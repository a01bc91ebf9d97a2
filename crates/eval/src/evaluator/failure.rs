//! Recording errors, with the values that led to them.

use std::collections::HashSet;
use std::fmt::Display;

use firma_syntax::{Diagnostic, Diagnostics, Expr, Span, Traversal};
use firma_value::{Type, Value};

use super::{Evaluator, anything};
use crate::describe::a_type;
use crate::{describe, path_step};

/// A loop can fail once for each element. Only the first few failures get values and suggestions.
const MAX_DETAILED: usize = 16;
const MAX_VALUES: usize = 8;

/// The first error of each kind at each place.
pub(super) fn distinct(errors: Vec<Diagnostic>) -> Diagnostics {
    let mut seen = HashSet::new();
    errors
        .into_iter()
        .filter(|error| seen.insert((error.span.clone(), error.summary.clone())))
        .collect()
}

/// A clause as a sentence.
pub(super) fn sentence(clause: impl Display) -> String {
    let clause = clause.to_string();
    let (first, rest) = clause.split_at(clause.ceil_char_boundary(1));
    format!("{}{}.", first.to_uppercase(), rest.trim_end_matches('.'))
}

impl Evaluator<'_> {
    /// Records an error that nothing may drop, and ends the evaluation.
    pub(super) fn stop(&mut self, error: Diagnostic) -> Value {
        self.fatal.get_or_insert(error);
        anything()
    }

    /// Records an error at `span`, with the values of the references in `context`.
    pub(super) fn fail(
        &mut self,
        span: &Span,
        context: &Expr,
        summary: &str,
        detail: impl Into<String>,
    ) -> Value {
        let mut error = Diagnostic::error(summary, detail).at(span);
        if self.wants_detail() {
            error.values = self.values_in(context);
        }
        self.errors.push(error);
        anything()
    }

    /// Whether an error that is recorded now may be worth quoting values and looking for typos.
    pub(super) fn wants_detail(&self) -> bool {
        !self.position.tentative && !self.hides_values() && self.errors.len() < MAX_DETAILED
    }

    /// Whether even a value without a mark may be a secret here.
    pub(super) fn hides_values(&self) -> bool {
        self.position.secret || self.position.concealed
    }

    /// A value in words, for a message.
    pub(super) fn shown(&self, value: &Value) -> String {
        if self.hides_values() && !value.is_null() { a_type(&value.ty()) } else { describe(value) }
    }

    /// The value as a `ty` that is not null. `role` starts a sentence, such as "The condition".
    pub(super) fn require(
        &mut self,
        value: &Value,
        ty: &Type,
        expr: &Expr,
        summary: &str,
        role: &str,
    ) -> Option<Value> {
        let converted = value.convert(ty).ok().filter(|value| !value.is_null());
        if converted.is_none() {
            let detail = format!("{role} must be {}, but it is {}.", a_type(ty), self.shown(value));
            self.fail(expr.span(), expr, summary, detail);
        }
        converted
    }

    fn values_in(&self, expr: &Expr) -> Vec<(String, String)> {
        let mut seen = HashSet::new();
        let values = expr.traversals().into_iter().filter_map(|traversal| self.deepest(traversal));
        values
            .filter(|(name, _)| seen.insert(name.clone()))
            .map(|(name, value)| (name, format!("is {}", describe(&value))))
            .take(MAX_VALUES)
            .collect()
    }

    /// The longest start of a traversal that has a value, and that value.
    fn deepest(&self, mut traversal: Traversal) -> Option<(String, Value)> {
        let steps: Vec<_> = traversal.steps.iter().map_while(path_step).collect();
        let (mut value, mut used) = match self.binding(&traversal.root) {
            Some(value) => (value.clone(), 0),
            None => {
                let resolved = self.scope.resolve(&traversal.root, &steps, &traversal.span).ok()?;
                (resolved.value, resolved.used)
            }
        };
        while let Some(part) = steps.get(used).and_then(|step| value.child(step)) {
            value = part.marked(value.marks());
            used += 1;
        }
        traversal.steps.truncate(used);
        Some((traversal.to_string(), value))
    }
}
