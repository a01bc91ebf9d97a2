//! Templates: text with values, conditions and loops in it.

use firma_syntax::{Diagnostic, Expr, ForClause, Span, TemplatePart};
use firma_value::{Marks, Type, Value};

use super::Evaluator;
use crate::prefix::string_starting_with;

/// The longest string that a template may build, in bytes.
const MAX_STRING: usize = 64 << 20;
/// How much of its known start an unknown string remembers, in bytes.
const MAX_PREFIX: usize = 128;

#[derive(Default)]
struct Output {
    /// The text up to the first unknown part.
    text: String,
    unknown: bool,
    is_always_new: bool,
    marks: Marks,
}

impl Evaluator<'_> {
    pub(super) fn template(&mut self, parts: &[TemplatePart], span: &Span) -> Value {
        let mut output = Output::default();
        self.write_parts(parts, &mut output, span);
        let Output { text, unknown, is_always_new, marks } = output;
        let value = match unknown {
            true => string_starting_with(text.split_at(text.floor_char_boundary(MAX_PREFIX)).0),
            false => Value::string(text),
        };
        value.with_always_new(is_always_new).marked(marks)
    }

    fn write_parts(&mut self, parts: &[TemplatePart], output: &mut Output, span: &Span) {
        self.position.depth += 1;
        for part in parts {
            let value = match part {
                TemplatePart::Text(text) => {
                    self.write(text, output, span);
                    continue;
                }
                TemplatePart::Value(expr) => self.interpolation(expr),
                TemplatePart::If { condition, then_branch: then, else_branch: otherwise } => self
                    .conditional(condition, condition, |this, side| {
                        this.template(if side { then } else { otherwise }, span)
                    }),
                TemplatePart::For { head, body } => self.repetition(head, body, span),
            };
            output.marks |= value.marks();
            output.is_always_new |= value.contains_always_new();
            match value.as_str() {
                Some(text) => self.write(text, output, span),
                None => output.unknown = true,
            }
        }
        self.position.depth -= 1;
    }

    fn write(&mut self, text: &str, output: &mut Output, span: &Span) {
        if output.unknown {
            return;
        }
        if output.text.len() + text.len() > MAX_STRING {
            let detail =
                format!("A template may build a string of up to {} MiB.", MAX_STRING >> 20);
            self.stop(Diagnostic::error("String is too long", detail).at(span));
            output.unknown = true;
            return;
        }
        output.text.push_str(text);
    }

    fn interpolation(&mut self, expr: &Expr) -> Value {
        let value = self.value(expr);
        if !value.is_known() {
            return value;
        }
        value.convert(&Type::String).ok().filter(|text| !text.is_null()).unwrap_or_else(|| {
            let advice = match value.is_null() {
                true => "Give it a fallback with coalesce() or a condition.",
                false => "Turn it into text with jsonencode() or join().",
            };
            let detail = format!(
                "A template takes strings, numbers and bools, but this is {}. {advice}",
                self.shown(&value)
            );
            self.fail(expr.span(), expr, "Invalid template interpolation value", detail)
        })
    }

    fn repetition(&mut self, head: &ForClause, body: &[TemplatePart], span: &Span) -> Value {
        let Some(collection) = self.iterable(head).filter(Value::is_known) else {
            return Value::unknown(Type::String);
        };
        let mut output = Output { marks: collection.marks(), ..Output::default() };
        let has_filter = body.iter().any(|part| matches!(part, TemplatePart::If { .. }));
        self.for_each(head, &collection, |this| {
            let before = output.text.len();
            this.write_parts(body, &mut output, span);
            // As in a `for` expression, an element that a condition leaves out does not count.
            if !has_filter || output.text.len() > before {
                this.count_elements(1, span);
            }
        });
        match output.unknown {
            true => Value::unknown(Type::String).with_always_new(output.is_always_new),
            false => Value::string(output.text).marked(output.marks),
        }
    }
}
