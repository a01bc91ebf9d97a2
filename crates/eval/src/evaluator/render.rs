//! Templates that `templatefile` and `templatestring` render, which may render others in turn.

use std::sync::{Arc, LazyLock};

use firma_syntax::{Diagnostic, Diagnostics, Expr, SourceFile, did_you_mean, quote};
use firma_value::{Str, Value};

use super::failure::distinct;
use super::{Evaluator, Position, anything};
use crate::memo::Template;

const TOO_DEEP: &str = "Template recursion is too deep";
const DEPTH_VARIABLE: &str = "TF_TEMPLATE_RECURSION_DEPTH";

/// How deep templates may render each other.
static MAX_TEMPLATES: LazyLock<usize> = LazyLock::new(|| {
    std::env::var(DEPTH_VARIABLE).ok().and_then(|depth| depth.parse().ok()).unwrap_or(1024)
});

/// The same inside a branch that was left out. A recursion ends in such a branch, which is still
/// evaluated for its type, and would otherwise run on to the limit.
const MAX_UNUSED_TEMPLATES: usize = 4;

impl Evaluator<'_> {
    /// Renders a template that sees `variables` and no other name. Too deep a recursion is recorded
    /// and not returned, so that its message is not wrapped once for each level.
    pub(super) fn render(
        &mut self,
        file: &Arc<SourceFile>,
        variables: &[(Str, Value)],
        marked: bool,
        call: &Expr,
    ) -> Result<Value, Diagnostics> {
        if self.position.unused && self.position.templates >= MAX_UNUSED_TEMPLATES {
            return Ok(anything());
        }
        if self.position.templates >= *MAX_TEMPLATES {
            return Ok(self.too_deep(call));
        }
        let template = self.scope.host().memo.template(call.span(), file)?;
        if marked || self.hides_values() {
            // An error that ends the evaluation points into the text, which may be the secret.
            template.expr.span().file().mark_sensitive();
        }
        check_variables(&template, variables, marked)?;
        let position = Position {
            templates: self.position.templates + 1,
            secret: self.position.secret || marked,
            ..self.position
        };
        let (before, outer) = (self.errors.len(), self.bindings.len());
        self.bindings.extend_from_slice(variables);
        let value = self.within(position, |this| this.value(&template.expr));
        self.bindings.truncate(outer);
        let errors = distinct(self.errors.split_off(before));
        if errors.iter().any(|error| error.summary == TOO_DEEP) {
            return Ok(self.too_deep(call));
        }
        errors.into_result(value)
    }

    fn too_deep(&mut self, call: &Expr) -> Value {
        let detail = format!(
            "Templates may render each other {} levels deep, or as {DEPTH_VARIABLE} says. Look for \
             one that renders itself without end.",
            *MAX_TEMPLATES
        );
        self.errors.push(Diagnostic::error(TOO_DEEP, detail).at(call.span()));
        anything()
    }
}

fn check_variables(
    template: &Template,
    variables: &[(Str, Value)],
    marked: bool,
) -> Result<(), Diagnostic> {
    let names = || variables.iter().map(|(name, _)| &**name);
    let mut traversals = template.traversals.iter();
    let Some(missing) = traversals.find(|used| names().all(|name| name != &*used.root)) else {
        return Ok(());
    };
    let near = if marked { String::new() } else { did_you_mean(&missing.root, names()) };
    let detail =
        format!("The template uses {}, which it was not given.{near}", quote(&missing.root));
    Err(Diagnostic::error("Missing template variable", detail).at(&missing.span))
}
