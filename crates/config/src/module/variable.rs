//! Variables, and what becomes of the values that they are given.

use firma_eval::Constraint;
use firma_syntax::{Diagnostic, DiagnosticCategory, Span};
use firma_value::{Marks, Str, Type, Value};

use super::Condition;

/// A `variable` block.
#[derive(Clone, Debug)]
pub struct Variable {
    pub name: Str,
    pub description: Option<String>,
    /// `None` without a `type` argument.
    pub constraint: Option<Constraint>,
    /// Already converted to the type. `None` makes the variable required.
    pub default: Option<Value>,
    pub nullable: bool,
    pub sensitive: bool,
    pub ephemeral: bool,
    /// The `const` argument.
    pub constant: Option<bool>,
    pub deprecated: Option<String>,
    pub validations: Vec<Condition>,
    pub span: Span,
}

impl Variable {
    /// The type of its values, which is dynamic where none is declared.
    pub fn ty(&self) -> Type {
        self.constraint.as_ref().map_or(Type::Dynamic, |it| it.ty.without_optional())
    }

    /// The marks that it puts on its value.
    pub fn marks(&self) -> Marks {
        let mark = |is_set, mark| if is_set { mark } else { Marks::NONE };
        mark(self.sensitive, Marks::SENSITIVE) | mark(self.ephemeral, Marks::EPHEMERAL)
    }

    /// The warning for setting it, if it is deprecated.
    pub(crate) fn deprecation(&self) -> Option<Diagnostic> {
        let message = self.deprecated.as_ref()?;
        let summary = format!("The variable \"{}\" is deprecated", self.name);
        Some(
            Diagnostic::warning(summary, message)
                .with_category(DiagnosticCategory::DeprecatedVariable),
        )
    }

    /// Its value, given what was set at `span`: defaulted, converted and marked. Its validations
    /// are not run, since they may read anything in the module.
    pub fn prepare(&self, given: Option<Value>, span: Option<&Span>) -> Result<Value, Diagnostic> {
        let name = &self.name;
        let error = |summary: &str, detail: String| {
            // A diagnostic shows its line of source, where a secret may be written out.
            let span = span.filter(|_| self.marks().is_empty()).unwrap_or(&self.span);
            Diagnostic::error(summary, detail).at(span)
        };
        let invalid = |problem: &str| {
            let place = span.map_or_default(|span| format!(", set at {span},"));
            let detail = format!("The value of var.{name}{place} does not fit: {problem}.");
            error("Invalid value for a variable", detail)
        };
        let value = match (given, &self.default) {
            (Some(given), _)
                if !self.ephemeral && given.deep_marks().contains(Marks::EPHEMERAL) =>
            {
                return Err(invalid("it is ephemeral, and the variable lacks ephemeral = true"));
            }
            (Some(given), _) if self.nullable || !given.is_null() => {
                self.convert(&given).map_err(|problem| invalid(&problem))?
            }
            (given, Some(default)) => {
                default.marked(given.map_or(Marks::NONE, |null| null.marks()))
            }
            (Some(_), None) => {
                return Err(invalid(
                    "it is null, and the variable has nullable = false and no default",
                ));
            }
            (None, None) => {
                let detail = format!(
                    "var.{name} has no default. Set it with -var, with -var-file, in \
                     terraform.tfvars, or as TF_VAR_{name} in the environment."
                );
                return Err(error("No value for required variable", detail));
            }
        };
        Ok(value.marked(self.marks()))
    }

    /// The error is a clause for a message. It holds no part of a secret, not even a key.
    pub(crate) fn convert(&self, value: &Value) -> Result<Value, String> {
        let Some(constraint) = &self.constraint else { return Ok(value.clone()) };
        constraint.apply(value).map_err(|error| {
            match (self.marks() | value.deep_marks()).is_empty() {
                true => error.to_string(),
                false => format!("it must be of type {}", constraint.ty),
            }
        })
    }
}
