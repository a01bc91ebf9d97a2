//! Addresses whose keys are expressions, as in `import` and `replace_triggered_by`.

use firma_eval::{Evaluator, Scope, path_step};
use firma_model::{InstanceAddr, InstanceKey, Target};
use firma_syntax::{
    Access, AccessKind, Diagnostic, Diagnostics, Expr, ExprKind, Traversal, TraversalStep,
};
use firma_value::{Step, Str};

use crate::{Import, Reference, Trigger};

/// The name that `expr` starts with, and its steps. `null` counts, since a provider has that name.
pub(crate) fn name_and_steps(expr: &Expr) -> Option<(Str, &[Access])> {
    match expr.kind() {
        ExprKind::Reference { root, steps } => Some((root.clone(), steps)),
        ExprKind::Null => Some(("null".into(), &[])),
        ExprKind::Access { base, steps } if matches!(base.kind(), ExprKind::Null) => {
            Some(("null".into(), steps))
        }
        _ => None,
    }
}

fn traverse<E: From<Diagnostic>>(
    expr: &Expr,
    mut key: impl FnMut(&Expr) -> Result<TraversalStep, E>,
) -> Result<Traversal, E> {
    let invalid = || {
        let detail = "An address is needed here, without quotes, operators or [*]. Only the keys \
                      between its brackets may be computed.";
        Diagnostic::error("Invalid address", detail).at(expr.span())
    };
    let (root, steps) = name_and_steps(expr).ok_or_else(invalid)?;
    let steps = steps.iter().map(|step| match &step.kind {
        AccessKind::Attr(name) => Ok(TraversalStep::Attr(name.clone())),
        AccessKind::Index(index) => key(index),
        AccessKind::Splat(_) => Err(invalid().into()),
    });
    Ok(Traversal { root, steps: steps.collect::<Result<_, E>>()?, span: expr.span().clone() })
}

/// The address with a zero for each key, and the expressions of those keys.
pub(crate) fn shape(expr: &Expr) -> Result<(Traversal, Vec<Expr>), Diagnostic> {
    let mut keys = Vec::new();
    let traversal = traverse::<Diagnostic>(expr, |key| {
        keys.push(key.clone());
        Ok(TraversalStep::Index("0".into()))
    })?;
    Ok((traversal, keys))
}

fn evaluate(expr: &Expr, scope: &dyn Scope) -> Result<Traversal, Diagnostics> {
    traverse(expr, |key| {
        let value = Evaluator::new(scope).evaluate(key)?;
        let problem = match InstanceKey::from_value(&value) {
            _ if value.marks().is_sensitive_or_ephemeral() => {
                "is sensitive or ephemeral, and an address is shown"
            }
            Some(InstanceKey::Name(name)) => return Ok(TraversalStep::Key(name)),
            Some(InstanceKey::Index(n)) => return Ok(TraversalStep::Index(n.to_string().into())),
            _ if !value.is_known() => "is not known until the apply, and the plan needs it",
            _ => "must be a string or a whole number that is not negative",
        };
        let detail = format!("This key {problem}.");
        Err(Diagnostic::error("Invalid key in an address", detail).at(key.span()).into())
    })
}

/// The resource instance that `traversal` names.
pub(crate) fn instance(traversal: &Traversal) -> Result<InstanceAddr, Diagnostic> {
    let problem = match Target::from_traversal(traversal).map(Target::into_instance) {
        Ok(Some(instance)) => return Ok(instance),
        Ok(None) => "This names a module, and a resource is needed.".to_owned(),
        Err(error) => format!("{error}."),
    };
    Err(Diagnostic::error("Invalid address", problem).at(&traversal.span))
}

impl Import {
    /// The instance that `to` names, where `scope` gives `each` and the root module's values.
    pub fn target(&self, scope: &dyn Scope) -> Result<InstanceAddr, Diagnostics> {
        Ok(instance(&evaluate(&self.to, scope)?)?)
    }
}

impl Trigger {
    /// The steps after the resource's name: an instance key if one is written, then attributes.
    pub fn steps(&self, scope: &dyn Scope) -> Result<Vec<Step>, Diagnostics> {
        let reference = Reference::parse(&evaluate(&self.expr, scope)?)?;
        Ok(reference.rest.iter().filter_map(path_step).collect())
    }
}
