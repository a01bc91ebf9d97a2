//! The outputs of child modules that an expression reads, also behind a computed key or a splat.

use std::collections::HashSet;

use firma_syntax::{
    Access, AccessKind, Diagnostic, DiagnosticCategory, Expr, ExprKind, TraversalStep, did_you_mean,
};
use firma_value::Str;

use crate::{Config, Output, Repetition};

/// A warning for each deprecated output, and an error for each absent one. A call with no
/// instance has no value in which an evaluation would miss it.
pub(super) fn read_by(config: &Config, expr: &Expr) -> Vec<Diagnostic> {
    let mut references = Vec::new();
    expr.walk(&mut |expr, bound| {
        if let ExprKind::Reference { root, steps } = expr.kind()
            && &**root == "module"
            && !bound.contains(&"module")
        {
            references.push((steps, expr.span()));
        }
    });
    let found = references.into_iter().filter_map(|(steps, span)| {
        Some(read_through(config, steps, expr)?.into_iter().map(move |it| it.at(span)))
    });
    found.flatten().collect()
}

/// `steps` follow `module`, somewhere in `whole`.
fn read_through(config: &Config, steps: &[Access], whole: &Expr) -> Option<Vec<Diagnostic>> {
    let (call, steps) = steps.split_first()?;
    let call = config.module.calls.get(&name(call)?)?;
    let outputs = &config.children.get(&call.name)?.module.outputs;
    let (step, is_sure) = match (&call.repetition, steps.first().map(|step| &step.kind)) {
        (Repetition::ForEach(_), Some(AccessKind::Splat(_))) => (None, false),
        (_, Some(AccessKind::Splat(each))) => (each.first(), true),
        (Repetition::Count(_) | Repetition::ForEach(_), _) => (steps.get(1), true),
        // With one instance, the evaluation tells.
        _ => (steps.first(), false),
    };
    let warning = |output: &Output| {
        let summary =
            format!("The output \"{}\" of module.{} is deprecated", output.name, call.name);
        Some(
            Diagnostic::warning(summary, output.deprecated.as_ref()?)
                .with_category(DiagnosticCategory::DeprecatedOutput),
        )
    };
    let Some(wanted) = step.and_then(name) else {
        outputs.values().find(|output| output.deprecated.is_some())?;
        // All outputs are read, unless the expression goes on to pick some.
        let picked = attribute_names(whole);
        let picks = outputs.keys().any(|name| picked.contains(name));
        let read = outputs.values().filter(|output| !picks || picked.contains(&output.name));
        return Some(read.filter_map(warning).collect());
    };
    match outputs.get(&wanted) {
        Some(output) => Some(vec![warning(output)?]),
        None if is_sure && !may_hide_errors(whole) => {
            let near = did_you_mean(&wanted, outputs.keys().map(|name| &**name));
            let detail = format!("module.{} has no output named \"{wanted}\".{near}", call.name);
            Some(vec![Diagnostic::error("Unsupported attribute", detail)])
        }
        None => None,
    }
}

fn name(step: &Access) -> Option<Str> {
    match step.as_traversal_step()? {
        TraversalStep::Attr(name) | TraversalStep::Key(name) => Some(name),
        TraversalStep::Index(_) => None,
    }
}

/// The names that `expr` looks up in anything but a module call itself.
fn attribute_names(expr: &Expr) -> HashSet<Str> {
    let mut names = HashSet::new();
    expr.walk(&mut |expr, bound| {
        let steps = match expr.kind() {
            ExprKind::Reference { root, steps } if bound.contains(&&**root) => steps,
            ExprKind::Access { steps, .. } => steps,
            _ => return,
        };
        let flat = steps.iter().flat_map(|step| match &step.kind {
            AccessKind::Splat(each) => &each[..],
            _ => std::slice::from_ref(step),
        });
        names.extend(flat.filter_map(name));
    });
    names
}

/// Whether a part of `expr` may be passed over, or fail without harm.
fn may_hide_errors(expr: &Expr) -> bool {
    let mut hides = false;
    expr.walk(&mut |expr, _| {
        hides |= match expr.kind() {
            ExprKind::Call(call) => matches!(call.unqualified_name(), "try" | "can"),
            ExprKind::Conditional { .. } | ExprKind::Operation { .. } => true,
            ExprKind::For(_) | ExprKind::Template(_) | ExprKind::JsonString(_) => true,
            _ => false,
        };
    });
    hides
}

/// Whether it is the warning for reading a deprecated output, which only a plan gives.
pub fn is_deprecated_output(diagnostic: &Diagnostic) -> bool {
    diagnostic.category == Some(DiagnosticCategory::DeprecatedOutput)
}
