//! `assert` blocks.

use firma_config::Condition;
use firma_engine::{Verdict, holds};
use firma_eval::{Evaluator, Host, Resolved, Scope};
use firma_model::TestStatus;
use firma_syntax::{Diagnostic, Diagnostics, Span};
use firma_value::{Step, Type, Value};

use crate::names::{Names, member};

/// The module under test, with its outputs and the test file's own names.
struct Asserting<'a> {
    names: &'a Names,
    outputs: &'a Value,
    module: &'a dyn Scope,
}

impl Scope for Asserting<'_> {
    fn resolve(&self, root: &str, steps: &[Step], span: &Span) -> Result<Resolved, Diagnostic> {
        match root {
            "var" | "run" => self.names.resolve(root, steps, span),
            "output" => {
                let outputs = self.outputs.entries().unwrap_or_default();
                member("output", outputs.iter().map(|(name, value)| (name, value)), steps, span)
            }
            _ => self.module.resolve(root, steps, span),
        }
    }

    fn host(&self) -> &Host {
        self.module.host()
    }

    fn call_provider(&self, name: &str, args: Vec<Value>, at: &Span) -> Result<Value, Diagnostic> {
        self.module.call_provider(name, args, at)
    }
}

/// A message has to be sound even while its condition holds. Gives the warning for a secret one.
fn check_message(scope: &dyn Scope, assert: &Condition) -> Result<Option<Diagnostic>, Diagnostics> {
    let (expr, span) = (&assert.error_message, assert.error_message.span());
    let value = Evaluator::new(scope).evaluate(expr)?;
    if value.is_null() || value.convert(&Type::String).is_err() {
        let detail = "An error message must be a string.";
        return Err(Diagnostic::error("Invalid error message", detail).at(span).into());
    }
    let detail = "If the assertion fails, its message is not shown.";
    let warning = || Diagnostic::warning("An error message holds a secret", detail).at(span);
    Ok(value.marks().is_sensitive_or_ephemeral().then(warning))
}

/// Checks every assertion, and gives the worst result.
pub(crate) fn check(
    asserts: &[Condition],
    names: &Names,
    outputs: &Value,
    module: &dyn Scope,
    found: &mut Diagnostics,
) -> TestStatus {
    let scope = Asserting { names, outputs, module };
    let check = |assert: &Condition| {
        let span = assert.condition.span();
        let Some(warning) = found.collect_result(check_message(&scope, assert)) else {
            return TestStatus::Error;
        };
        found.extend(warning);
        match found.collect_result(holds(&scope, assert)) {
            None => TestStatus::Error,
            Some(Verdict::Holds) => TestStatus::Pass,
            Some(Verdict::Open) => {
                let detail = "It reads a value that this run does not know. If that is known only \
                              after an apply, use command = apply, or override its resource.";
                found.push(Diagnostic::error("The condition is unknown", detail).at(span));
                TestStatus::Error
            }
            Some(Verdict::Fails { message, values }) => {
                let mut failure = Diagnostic::error("Test assertion failed", message).at(span);
                failure.values = values;
                found.push(failure);
                TestStatus::Fail
            }
        }
    };
    asserts.iter().map(check).fold(TestStatus::Pass, Ord::max)
}
