//! Turns expressions into values.
//!
//! A part that fails records an error and still gives a value: an unknown one, of the type that it
//! would have had. The language needs that, since the branch that a condition leaves out may fail,
//! and yet has a say in the type of the result.

mod access;
mod call;
mod conditional;
mod failure;
mod loops;
mod object;
mod operator;
mod render;
mod repeat;
mod template;
#[cfg(test)]
mod tests;

use std::collections::HashMap;

use firma_syntax::{Diagnostic, Diagnostics, Expr, ExprKind, Span};
use firma_value::{Number, Step, Str, Type, Value};

use crate::{Host, Read, Resolved, Scope};
use repeat::Lookup;
pub(crate) use repeat::Run;

/// How deep evaluation may go. The parser bounds one expression, but templates call templates.
const MAX_DEPTH: usize = 8192;

/// How deep a value may be. States and saved plans can hold any that is within this.
pub(crate) const MAX_VALUE_DEPTH: u16 = 200;

/// How large a value may be when written out. One that is doubled again and again takes no memory,
/// and so would pass unnoticed until something walks it.
pub(crate) const MAX_VALUE_BYTES: u32 = 1 << 30;

/// Evaluates expressions in a scope, and records what they read.
pub struct Evaluator<'a> {
    scope: &'a dyn Scope,
    /// The names that loops have bound, innermost last.
    bindings: Vec<(Str, Value)>,
    reads: Vec<Read>,
    /// The reads made inside loops, the only place where one can repeat, with their positions.
    repeatable_reads: HashMap<Read, usize>,
    /// The key whose value the outermost `for` expression is working out.
    element: Option<Str>,
    /// What the outermost `for` expression has asked the scope, while its result rests on that alone.
    lookups: Option<Vec<Lookup>>,
    /// Errors that `try` or a condition may still drop.
    errors: Vec<Diagnostic>,
    /// The first error that nothing may drop. It ends the evaluation.
    fatal: Option<Diagnostic>,
    /// How many elements loops have produced for the present expression.
    produced: usize,
    /// How many subexpressions have had an unknown part.
    unknown_count: usize,
    is_provisional: bool,
    position: Position,
}

/// What holds for the part of an expression that is being evaluated, and for all inside it.
#[derive(Clone, Copy, Default)]
struct Position {
    depth: usize,
    /// How many templates are being rendered around it.
    templates: usize,
    /// How many `for` expressions it is a part of.
    loops: usize,
    /// It may call no function, and its JSON strings are plain text.
    constant: bool,
    /// The result does not rest on it, so its reads are not recorded.
    unused: bool,
    /// Its errors will most likely be dropped, so they are not worth any detail.
    tentative: bool,
    /// Its bindings hold parts of a marked value without the mark, so no message may quote a value.
    secret: bool,
    /// Its source may hold a secret as plain text.
    concealed: bool,
    /// As in [`Read::Reference`].
    is_indirect: bool,
}

/// The value of an expression that may use no name and no function.
pub fn constant(expr: &Expr) -> Result<Value, Diagnostics> {
    let scope = NoNames(Host::default());
    let mut evaluator = Evaluator::new(&scope);
    evaluator.position.constant = true;
    evaluator.evaluate(expr)
}

struct NoNames(Host);

impl Scope for NoNames {
    fn resolve(&self, _: &str, _: &[Step], span: &Span) -> Result<Resolved, Diagnostic> {
        let detail = "This value must be a constant. If it is meant as text, put quotes around it.";
        Err(Diagnostic::error("Variables not allowed", detail).at(span))
    }

    fn host(&self) -> &Host {
        &self.0
    }
}

/// What stands in for a value of which nothing is known.
fn anything() -> Value {
    Value::unknown(Type::Dynamic)
}

fn too_large() -> Diagnostic {
    let detail = format!(
        "Written out, it or its type would take more than {} GiB. Look for a collection that is repeated \
         within itself, or use only the parts that you need.",
        MAX_VALUE_BYTES >> 30
    );
    Diagnostic::error("The value is too large", detail)
}

impl<'a> Evaluator<'a> {
    /// An evaluator that has read nothing yet.
    pub fn new(scope: &'a dyn Scope) -> Self {
        Self {
            scope,
            bindings: Vec::new(),
            reads: Vec::new(),
            repeatable_reads: HashMap::new(),
            element: None,
            lookups: None,
            errors: Vec::new(),
            fatal: None,
            produced: 0,
            unknown_count: 0,
            is_provisional: false,
            position: Position::default(),
        }
    }

    /// The value of an expression.
    pub fn evaluate(&mut self, expr: &Expr) -> Result<Value, Diagnostics> {
        self.produced = 0;
        self.position.concealed = expr.span().file().is_sensitive();
        let value = self.value(expr);
        let errors = std::mem::take(&mut self.errors);
        match self.fatal.take() {
            Some(fatal) => Err(fatal.into()),
            None => failure::distinct(errors).into_result(value),
        }
    }

    /// What the values since the last call rest on. A branch that a known condition left out is
    /// not part of that.
    pub fn take_reads(&mut self) -> Vec<Read> {
        self.repeatable_reads.clear();
        std::mem::take(&mut self.reads)
    }

    /// Whether an operator, a condition or a function has made a known value from an unknown one.
    /// That result may differ once everything is known, since an unknown value's type can change.
    pub fn is_provisional(&self) -> bool {
        self.is_provisional
    }

    /// Runs `inside` with one more name, which hides any other like it.
    pub fn with_binding<T>(
        &mut self,
        name: impl Into<Str>,
        value: Value,
        inside: impl FnOnce(&mut Self) -> T,
    ) -> T {
        self.bindings.push((name.into(), value));
        let result = inside(self);
        self.bindings.pop();
        result
    }

    fn binding(&self, name: &str) -> Option<&Value> {
        self.bindings.iter().rev().find(|(bound, _)| &**bound == name).map(|(_, value)| value)
    }

    fn record(&mut self, mut read: Read) {
        if self.position.unused {
            return;
        }
        if let Some(&position) = self.repeatable_reads.get(&read) {
            if let Read::Reference { element, .. } = &mut self.reads[position] {
                element.take_if(|first| self.element.as_ref() != Some(first));
            }
            return;
        }
        if !self.bindings.is_empty() {
            self.repeatable_reads.insert(read.clone(), self.reads.len());
        }
        if let Read::Reference { element, .. } = &mut read {
            element.clone_from(&self.element);
        }
        self.reads.push(read);
    }

    fn within<T>(&mut self, position: Position, inside: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.position, position);
        let result = inside(self);
        self.position = outer;
        result
    }

    /// Evaluates something that is only tested, or from which a part is selected.
    fn indirectly<T>(&mut self, inside: impl FnOnce(&mut Self) -> T) -> T {
        self.within(Position { is_indirect: true, ..self.position }, inside)
    }

    /// Evaluates something for its type and marks alone.
    fn unused<T>(&mut self, inside: impl FnOnce(&mut Self) -> T) -> T {
        self.forgiving(|this| this.within(Position { unused: true, ..this.position }, inside))
    }

    /// Evaluates something whose errors do not count.
    fn forgiving<T>(&mut self, inside: impl FnOnce(&mut Self) -> T) -> T {
        let before = self.errors.len();
        let result = self.within(Position { tentative: true, ..self.position }, inside);
        self.errors.truncate(before);
        result
    }

    /// The value of an expression, unless it failed.
    fn checked(&mut self, expr: &Expr) -> Option<Value> {
        let before = self.errors.len();
        let value = self.value(expr);
        (self.errors.len() == before && self.fatal.is_none()).then_some(value)
    }

    fn value(&mut self, expr: &Expr) -> Value {
        if self.fatal.is_some() {
            return anything();
        }
        if self.position.depth >= MAX_DEPTH {
            let detail = format!("Expressions and templates may nest {MAX_DEPTH} levels in all.");
            return self.stop(Diagnostic::error("Nesting is too deep", detail).at(expr.span()));
        }
        self.position.depth += 1;
        let (unknown_count, error_count) = (self.unknown_count, self.errors.len());
        let value = self.dispatch(expr);
        self.position.depth -= 1;
        if !value.is_wholly_known() {
            self.unknown_count += usize::from(self.errors.len() == error_count);
        } else if self.unknown_count != unknown_count {
            self.is_provisional |= matches!(
                expr.kind(),
                ExprKind::Operation { .. } | ExprKind::Conditional { .. } | ExprKind::Call(_)
            );
        }
        self.within_limits(value, expr)
    }

    fn within_limits(&mut self, value: Value, expr: &Expr) -> Value {
        let extent = value.expanded_size();
        let error = if extent.depth > MAX_VALUE_DEPTH {
            let detail = format!(
                "A value or its type may nest {MAX_VALUE_DEPTH} levels deep. Flatten it, or keep it \
                 as text."
            );
            Diagnostic::error("The value is nested too deeply", detail)
        } else if extent.bytes.max(extent.type_bytes) > MAX_VALUE_BYTES {
            too_large()
        } else {
            return value;
        };
        self.stop(error.at(expr.span()))
    }

    fn dispatch(&mut self, expr: &Expr) -> Value {
        match expr.kind() {
            ExprKind::Null => Value::null(Type::Dynamic),
            ExprKind::Bool(value) => Value::bool(*value),
            ExprKind::Number(text) => self.number(text, expr),
            ExprKind::String(text) | ExprKind::BareKey(text) => Value::string(text.clone()),
            ExprKind::JsonString(string) if self.position.constant => {
                Value::string(string.text().clone())
            }
            ExprKind::JsonString(string) => match string.template() {
                Ok(template) => self.value(template),
                Err(error) => self.stop(error),
            },
            ExprKind::Template(parts) => self.template(parts, expr.span()),
            ExprKind::Interpolation(inner) | ExprKind::Parenthesized(inner) => self.value(inner),
            ExprKind::Tuple(items) => {
                Value::tuple(items.iter().map(|item| self.value(item)).collect())
            }
            ExprKind::Object(items) => self.object(items),
            ExprKind::Reference { root, steps } => self.reference(root, steps, expr),
            ExprKind::Access { base, steps } => {
                let base = self.indirectly(|this| this.value(base));
                self.follow(base, steps, expr)
            }
            ExprKind::Call(call) => self.call(call, expr),
            ExprKind::Not(operand) => self.not(operand),
            ExprKind::Negate(operand) => self.negate(operand),
            ExprKind::Operation { first, rest } => {
                self.indirectly(|this| this.operation(first, rest, expr))
            }
            ExprKind::Conditional { condition, then_branch: then, else_branch: otherwise } => self
                .conditional(condition, expr, |this, side| {
                    this.value(if side { then } else { otherwise })
                }),
            ExprKind::For(each) => self.shared_for_expression(each, expr.span()),
        }
    }

    fn number(&mut self, text: &str, expr: &Expr) -> Value {
        Number::parse(text).map(Value::number).unwrap_or_else(|error| {
            self.stop(Diagnostic::error("Invalid number", failure::sentence(error)).at(expr.span()))
        })
    }
}
