//! Preconditions, postconditions, validation rules and assertions, and their results.

use std::collections::BTreeMap;

use firma_config::Condition;
use firma_eval::{Evaluator, Read, Scope, describe};
use firma_model::{
    CheckResult, CheckStatus, CheckedBlock, CheckedInstance, InstanceKey, ModuleInstance,
};
use firma_syntax::{Diagnostic, Diagnostics, Severity};
use firma_value::{Marks, Path, Type, Value};
use parking_lot::Mutex;

use super::{Attempt, Context, Phase, Walk};
use crate::graph::{Graph, NodeId, NodeKind};
use crate::instance::Seat;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Rule {
    Precondition,
    Postcondition,
    OutputPrecondition,
    Validation,
    Assert,
}

impl Rule {
    fn summary(self) -> &'static str {
        match self {
            Self::Precondition => "Resource precondition failed",
            Self::Postcondition => "Resource postcondition failed",
            Self::OutputPrecondition => "Module output value precondition failed",
            Self::Validation => "Invalid value for variable",
            Self::Assert => "Check block assertion failed",
        }
    }
}

type Results = BTreeMap<(ModuleInstance, InstanceKey), (CheckStatus, Vec<String>)>;

/// A node has an entry once it is known which instances it has.
#[derive(Default)]
pub(super) struct Checks(Mutex<BTreeMap<NodeId, Results>>);

fn checked(graph: &Graph, node: NodeId) -> Option<CheckedBlock> {
    match &graph.nodes[node].kind {
        NodeKind::Validation(variable) => Some(CheckedBlock::Variable(variable.name.clone())),
        NodeKind::Check(check) => Some(CheckedBlock::Check(check.name.clone())),
        NodeKind::Output(output) if !output.preconditions.is_empty() => {
            Some(CheckedBlock::Output(output.name.clone()))
        }
        _ => {
            let block = graph.declared(node)?.block;
            let count = block.lifecycle.preconditions.len() + block.lifecycle.postconditions.len();
            (count > 0).then(|| CheckedBlock::Resource(block.name.clone()))
        }
    }
}

impl Walk<'_> {
    pub(super) fn expect_checks(&self, node: NodeId) {
        if checked(self.graph, node).is_some() {
            self.checks.0.lock().entry(node).or_default();
        }
    }

    /// Checks the conditions of one instance of a block. One that is not known yet lets it pass.
    pub fn check(
        &self,
        node: NodeId,
        context: Context,
        rule: Rule,
        conditions: &[Condition],
    ) -> Attempt<()> {
        let (Some(at), Some(block)) = (context.at, checked(self.graph, node)) else {
            return Ok(());
        };
        let module = &self.frame(at).addr;
        let key = context.each.map_or_default(|each| each.key.clone());
        let only_warns =
            rule == Rule::Assert || (self.phase == Phase::Survey && rule != Rule::Validation);

        let (mut status, mut failures) = (CheckStatus::Pass, Vec::new());
        let mut errors = Diagnostics::default();
        for condition in conditions {
            match holds_with_sound_message(context, rule, condition) {
                Ok(Verdict::Holds) => {}
                Ok(Verdict::Open) => status = status.max(CheckStatus::Unknown),
                // Only a variable's value is the same in validation as in a plan.
                Ok(Verdict::Fails { .. })
                    if self.phase == Phase::Validate && rule != Rule::Validation => {}
                Ok(Verdict::Fails { message, values }) => {
                    status = status.max(CheckStatus::Fail);
                    let severity = if only_warns { Severity::Warning } else { Severity::Error };
                    let failure = Diagnostic::new(severity, rule.summary(), &message);
                    let mut failure = failure
                        .at(condition.condition.span())
                        .with_address(block.address(module, &key));
                    failure.values = values;
                    errors.push(failure);
                    failures.push(message);
                }
                Err(wrong) => {
                    status = CheckStatus::Error;
                    errors.extend(wrong);
                }
            }
        }
        let mut checks = self.checks.0.lock();
        let result = checks.entry(node).or_default().entry((module.clone(), key));
        let (so_far, messages) = result.or_insert((CheckStatus::Pass, Vec::new()));
        *so_far = status.max(*so_far);
        messages.extend(failures);
        drop(checks);
        if errors.has_errors() {
            return Err(errors);
        }
        self.report(errors.into_iter().filter(|_| !self.ignores_warnings_of_checks));
        Ok(())
    }

    /// Fails the `check` block whose data source could not be read.
    pub fn fail_check(&self, data: Seat, errors: &Diagnostics) {
        let readers = self.graph.readers.successors(data.node).iter().copied();
        for node in readers.filter(|&it| matches!(self.graph.nodes[it].kind, NodeKind::Check(_))) {
            let messages = errors.iter().map(|error| error.summary.to_string()).collect();
            let instance = (self.frame(data.at).addr.clone(), InstanceKey::None);
            let mut checks = self.checks.0.lock();
            checks.entry(node).or_default().insert(instance, (CheckStatus::Fail, messages));
        }
    }

    pub fn check_results(&self) -> Vec<CheckResult> {
        let checks = self.checks.0.lock();
        let result = |node: NodeId| {
            let instances: Vec<_> = (checks.get(&node).into_iter().flatten())
                .map(|((module, key), (status, failures))| CheckedInstance {
                    module: module.clone(),
                    key: key.clone(),
                    status: *status,
                    failures: failures.clone(),
                })
                .collect();
            let reached =
                if checks.contains_key(&node) { CheckStatus::Pass } else { CheckStatus::Unknown };
            Some(CheckResult {
                block: checked(self.graph, node)?,
                module: self.graph.modules[self.graph.nodes[node].module].config.path.clone(),
                status: instances.iter().map(|instance| instance.status).fold(reached, Ord::max),
                instances,
            })
        };
        (0..self.graph.nodes.len()).filter_map(result).collect()
    }
}

/// A faulty message is found now, and not on the day when it is needed.
fn holds_with_sound_message(
    context: Context,
    rule: Rule,
    condition: &Condition,
) -> Attempt<Verdict> {
    let verdict = holds(&context, condition)?;
    match verdict {
        Verdict::Fails { .. } => {}
        _ if rule == Rule::Validation => drop(context.value(&condition.error_message)?),
        _ => drop(message(&context, condition)?),
    }
    Ok(verdict)
}

/// What a condition comes to.
pub enum Verdict {
    Holds,
    /// It is not known yet.
    Open,
    Fails {
        message: String,
        values: Vec<(String, String)>,
    },
}

/// Evaluates a condition, and its message if it fails.
pub fn holds(context: &dyn Scope, condition: &Condition) -> Result<Verdict, Diagnostics> {
    let mut evaluator = Evaluator::new(context);
    let value = evaluator.evaluate(&condition.condition)?;
    let Some(value) = value.convert(&Type::Bool).ok().filter(|value| !value.is_null()) else {
        let error =
            Diagnostic::error("Invalid condition result", "A condition must be true or false.");
        return Err(error.at(condition.condition.span()).into());
    };
    Ok(match value.as_bool() {
        None => Verdict::Open,
        Some(true) => Verdict::Holds,
        Some(false) => {
            let mut values: Vec<_> =
                evaluator.take_reads().iter().filter_map(|it| shown(context, it)).collect();
            values.sort();
            values.dedup();
            Verdict::Fails { message: message(context, condition)?, values }
        }
    })
}

fn shown(context: &dyn Scope, read: &Read) -> Option<(String, String)> {
    let Read::Reference { root, steps, span, .. } = read else { return None };
    let resolved = context.resolve(root, steps, span).ok()?;
    let step = |value: Value, step| Some(value.child(step)?.marked(value.marks()));
    let value = steps.get(resolved.used..)?.iter().try_fold(resolved.value, step)?;
    Some((format!("{root}.{}", Path::from(steps.clone())), describe(&value)))
}

fn message(context: &dyn Scope, condition: &Condition) -> Attempt<String> {
    let value = Evaluator::new(context).evaluate(&condition.error_message)?;
    let Some(value) = value.convert(&Type::String).ok().filter(|value| !value.is_null()) else {
        let error =
            Diagnostic::error("Invalid error message", "An error message must be a string.");
        return Err(error.at(condition.error_message.span()).into());
    };
    Ok(match value.as_str() {
        _ if value.marks() != Marks::NONE => {
            "The message holds a secret value, so it is not shown.".into()
        }
        Some(text) => text.trim().into(),
        None => "The message is known only after apply.".into(),
    })
}
