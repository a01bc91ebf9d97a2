//! Variables, locals and outputs.

use firma_config::{Argument, Local, Output, Variable};
use firma_eval::{Evaluator, Read};
use firma_syntax::{Diagnostic, Expr};
use firma_value::{Marks, Value};

use super::{At, Attempt, Context, Evaluated, Rule, Slot, ValueRole, Walk};
use crate::graph::{NodeId, NodeKind};
use crate::instance::stored;

impl Walk<'_> {
    /// Evaluates `expr`, which gives `node` its value in `at`.
    fn evaluate_named(
        &self,
        node: NodeId,
        at: At,
        context: Context,
        expr: &Expr,
    ) -> Attempt<(Value, Vec<Read>)> {
        let mut evaluator = Evaluator::new(&context);
        let (value, reads) = (evaluator.evaluate(expr)?, evaluator.take_reads());
        let is_root_output =
            at == At::ROOT && matches!(self.graph.nodes[node].kind, NodeKind::Output(_));
        let evaluated = Evaluated {
            node,
            module: context.module,
            role: if is_root_output { ValueRole::Result } else { ValueRole::Intermediate },
            name: &|| self.name(node, at),
            reads: reads.iter(),
            is_provisional: evaluator.is_provisional(),
        };
        Ok((self.keep_known(evaluated, || value.clone()).unwrap_or(value), reads))
    }

    pub(super) fn variable(
        &self,
        node: NodeId,
        at: At,
        variable: &Variable,
        argument: Option<&Argument>,
    ) -> Attempt<()> {
        let frame = self.frame(at);
        let (value, reads) = match (frame.parent, argument) {
            (None, _) => {
                let unset = || Value::unknown(variable.ty()).marked(variable.marks());
                (self.variables.get(&variable.name).cloned().unwrap_or_else(unset), Vec::new())
            }
            (Some(_), None) => (variable.prepare(None, None)?, Vec::new()),
            (Some(parent), Some(Argument { expr, .. })) => {
                let (given, reads) = self.evaluate_named(
                    node,
                    at,
                    Context::of(self, parent).with_each(&frame.each),
                    expr,
                )?;
                // Many instances may be given one large value, which is then converted once.
                let prepare = |given| variable.prepare(Some(given), Some(expr.span()));
                (self.host.memo.share(&variable.span, given, prepare)?, reads)
            }
        };
        self.fill(node, at, Slot::named(value, reads));
        Ok(())
    }

    pub(super) fn validate_variable(
        &self,
        node: NodeId,
        at: At,
        variable: &Variable,
    ) -> Attempt<()> {
        let checking = self.graph.modules[at.module].variables.get(&variable.name).copied();
        let context = Context { checking, ..Context::of(self, at) };
        self.check(node, context, Rule::Validation, &variable.validations)
    }

    pub(super) fn local(&self, node: NodeId, at: At, local: &Local) -> Attempt<()> {
        let (value, reads) = self.evaluate_named(node, at, Context::of(self, at), &local.expr)?;
        self.fill(node, at, Slot::named(value, reads));
        Ok(())
    }

    pub(super) fn output(&self, node: NodeId, at: At, output: &Output) -> Attempt<()> {
        let context = Context::of(self, at);
        self.check(node, context, Rule::OutputPrecondition, &output.preconditions)?;
        let (mut value, reads) = self.evaluate_named(node, at, context, &output.expr)?;
        let error =
            |summary: &str, detail: &str| Diagnostic::error(summary, detail).at(&output.span);
        if let Some(constraint) = &output.constraint {
            value = constraint.apply(&value).map_err(|why| {
                error(
                    "Invalid output value",
                    &format!("The value does not fit the output's type: {why}."),
                )
            })?;
        }
        if value.deep_marks().contains(Marks::EPHEMERAL) && !output.ephemeral {
            let detail = "Its value is ephemeral. Only the output of a child module may hold one, \
                          and only if it says ephemeral = true.";
            return Err(error("Output holds an ephemeral value", detail).into());
        }
        if at == At::ROOT && value.deep_marks().contains(Marks::SENSITIVE) && !output.sensitive {
            let detail = "Its value is sensitive. To export it all the same, add sensitive = true.";
            return Err(error("Output refers to sensitive values", detail).into());
        }
        if at == At::ROOT {
            stored::check_storable(self, &value, &output.span)?;
        }
        if output.sensitive {
            value = value.marked(Marks::SENSITIVE);
        }
        if output.ephemeral {
            value = value.marked(Marks::EPHEMERAL);
        }
        self.fill(node, at, Slot::named(value, reads));
        Ok(())
    }
}
