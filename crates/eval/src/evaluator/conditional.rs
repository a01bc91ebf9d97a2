//! `condition ? a : b`, and `if` in a template.

use firma_syntax::{Expr, quote};
use firma_value::{Bound, Number, Refinements, Type, Value, unify};

use super::Evaluator;
use super::operator::number_range;
use crate::describe::{a_type, counted};

const INCONSISTENT: &str = "Inconsistent conditional result types";

impl Evaluator<'_> {
    /// `branch` evaluates the result for a true or a false condition. Both are always evaluated,
    /// since both give the result its type and its marks.
    pub(super) fn conditional(
        &mut self,
        condition: &Expr,
        whole: &Expr,
        branch: impl Fn(&mut Self, bool) -> Value,
    ) -> Value {
        let test = self.indirectly(|this| this.value(condition));
        let choice = match test.is_known() {
            true => self.condition(&test, condition).and_then(|test| test.as_bool()),
            false => None,
        };
        let [then, otherwise] = [true, false].map(|side| match choice {
            Some(choice) if choice == side => branch(self, side),
            Some(_) => self.unused(|this| branch(this, side)),
            None => self.forgiving(|this| branch(this, side)),
        });
        let Some(ty) = result_type(&then, &otherwise) else {
            let names =
                !self.hides_values() && (then.deep_marks() | otherwise.deep_marks()).is_empty();
            let detail = format!(
                "Both results must convert to one type, but {}.",
                mismatch(&then.ty(), &otherwise.ty(), "", names)
            );
            return self.fail(whole.span(), whole, INCONSISTENT, detail);
        };
        let result = match choice {
            None if test.is_known() => return Value::unknown(ty),
            None => either(&then, &otherwise, ty),
            Some(choice) => {
                let chosen = if choice { &then } else { &otherwise };
                chosen.convert(&ty).unwrap_or_else(|error| {
                    let detail = format!(
                        "The {choice} result does not convert to the type that both share: {}.",
                        error.message
                    );
                    self.fail(whole.span(), whole, INCONSISTENT, detail);
                    Value::unknown(ty)
                })
            }
        };
        result.marked(test.marks() | then.marks() | otherwise.marks())
    }

    /// The value as a bool, which may be unknown.
    pub(super) fn condition(&mut self, test: &Value, expr: &Expr) -> Option<Value> {
        self.require(test, &Type::Bool, expr, "Invalid condition", "The condition")
    }
}

fn result_type(then: &Value, otherwise: &Value) -> Option<Type> {
    let is_plain_null =
        |value: &Value| value.is_null() && !value.marks().is_sensitive_or_ephemeral();
    match (then.ty(), otherwise.ty()) {
        (Type::Dynamic, other) if is_plain_null(then) => Some(other),
        (other, Type::Dynamic) if is_plain_null(otherwise) => Some(other),
        (Type::Dynamic, _) | (_, Type::Dynamic) => Some(Type::Dynamic),
        (one, other) if one == other => Some(one),
        (one, other) => unify(&[one, other]),
    }
}

/// A value that will be one of the two, with what holds for both.
fn either(one: &Value, other: &Value, ty: Type) -> Value {
    if one.is_null() && other.is_null() {
        return Value::null(ty);
    }
    let not_null = !one.may_be_null() && !other.may_be_null();
    let mut known = Refinements { not_null, ..Refinements::default() };
    if one.ty() == other.ty() {
        let bound = |number: &Number| Bound { number: number.clone(), inclusive: true };
        let ((low, high), (other_low, other_high)) = (number_range(one), number_range(other));
        known.lower = low.zip(other_low).map(|(a, b)| bound(a.min(b)));
        known.upper = high.zip(other_high).map(|(a, b)| bound(a.max(b)));
        let ((min, max), (other_min, other_max)) = (one.length_bounds(), other.length_bounds());
        known.min_length = min.min(other_min);
        known.max_length = max.zip(other_max).map(|(a, b)| a.max(b));
    }
    Value::refined(ty, known)
}

/// Where two types that do not unify differ. The names of attributes are data, and may be secret.
fn mismatch(then: &Type, otherwise: &Type, path: &str, names: bool) -> String {
    let clash = |a: &Type, b: &Type| unify(&[a.clone(), b.clone()]).is_none();
    let place = if path.is_empty() { String::new() } else { format!("at {path} ") };
    let inner = match (then, otherwise) {
        (Type::Object(a), Type::Object(b)) if names => {
            let lone = [(a, b, true), (b, a, false)].into_iter().find_map(|(has, lacks, side)| {
                let (name, _) =
                    has.attributes().iter().find(|(name, _)| lacks.get(name).is_none())?;
                Some(format!("{place}only the {side} result has the attribute {}, and the attributes differ too much in type to make a map", quote(name)))
            });
            lone.or_else(|| {
                let mut pairs = a.attributes().iter().zip(b.attributes());
                let ((name, a), (_, b)) = pairs.find(|((_, a), (_, b))| clash(a, b))?;
                Some(mismatch(a, b, &format!("{path}.{name}"), names))
            })
        }
        (Type::Tuple(a), Type::Tuple(b)) if a.len() != b.len() => Some(format!(
            "{place}the true result has {} and the false result {}, and the elements differ in type",
            counted(a.len(), "element"),
            b.len()
        )),
        (Type::Tuple(a), Type::Tuple(b)) => (a.iter().zip(b.iter()).enumerate())
            .find(|(_, (a, b))| clash(a, b))
            .map(|(index, (a, b))| mismatch(a, b, &format!("{path}[{index}]"), names)),
        _ => (then.element().zip(otherwise.element()))
            .filter(|(a, b)| clash(a, b))
            .map(|(a, b)| mismatch(a, b, &format!("{path}[*]"), names)),
    };
    inner.unwrap_or_else(|| {
        format!(
            "{place}the true result is {} and the false result is {}",
            a_type(then),
            a_type(otherwise)
        )
    })
}
