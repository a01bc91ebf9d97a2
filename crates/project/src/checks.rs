//! When the warnings of `check` blocks are given. A plan's are a forecast, which its apply overtakes.

use std::collections::HashSet;

use firma_model::{CheckStatus, CheckedBlock, CheckedInstance, InstanceAddr};
use firma_planfile::{Plan, PlanMode};
use firma_state::State;
use firma_syntax::{Diagnostic, Diagnostics, Span};

use crate::Planned;

/// What a plan said of its checks, held back until the apply has ended.
#[derive(Default)]
pub struct Forecast(Diagnostics);

impl Planned<'_> {
    /// Adds a warning for each check that only the apply can decide.
    pub fn warn_of_open_checks(&mut self) {
        let plan = &self.plan;
        if plan.errored || plan.options.mode == PlanMode::Destroy {
            return;
        }
        let open = instances(plan).filter(|(.., it)| it.status == CheckStatus::Unknown);
        self.diagnostics.extend(open.map(|(address, span, _)| {
            let detail = format!("{address} reads a value that is known only after apply.");
            Diagnostic::warning("A check has to wait for the apply", detail).at(span)
        }));
    }

    /// The forecast of a saved plan, which keeps the results of checks and not their warnings.
    pub fn saved_forecast(&self) -> Forecast {
        let warnings = instances(&self.plan).flat_map(|(address, span, instance)| {
            let summary = format!("{address} has failed");
            instance
                .failures
                .iter()
                .map(move |it| Diagnostic::warning(summary.clone(), it).at(span))
        });
        Forecast(warnings.collect())
    }

    /// Takes the warnings of checks out of the diagnostics, for an apply that nobody approves.
    pub fn hold_forecast(&mut self) -> Forecast {
        let all = std::mem::take(&mut self.diagnostics);
        let (held, rest) = all.into_iter().partition(is_of_check(&self.plan));
        self.diagnostics = rest;
        Forecast(held)
    }
}

impl Forecast {
    /// Its warnings, if the apply has left the checks as they were, and has not spoken of them itself.
    pub fn unless_overtaken(self, plan: &Plan, state: &State, said: &[Diagnostic]) -> Diagnostics {
        let stands = state.checks == plan.checks && !said.iter().any(is_of_check(plan));
        if stands { self.0 } else { Diagnostics::default() }
    }
}

/// Each instance of a `check` block, with its address and its place.
fn instances(plan: &Plan) -> impl Iterator<Item = (String, &Span, &CheckedInstance)> {
    let blocks = plan.checks.iter().filter_map(|result| {
        let CheckedBlock::Check(name) = &result.block else { return None };
        Some((result, &plan.config.descendant(&result.module)?.module.checks.get(name)?.span))
    });
    blocks.flat_map(|(result, span)| {
        result.instances.iter().map(move |it| (result.block.address(&it.module, &it.key), span, it))
    })
}

/// Tells the warnings of a check's assertions and of its data source from all else.
fn is_of_check(plan: &Plan) -> impl Fn(&Diagnostic) -> bool {
    let addresses: HashSet<_> = instances(plan).map(|(address, ..)| address).collect();
    let is_scoped = |addr: InstanceAddr| {
        plan.config.resource(&addr.resource.config()).is_some_and(|block| block.check.is_some())
    };
    move |diagnostic| {
        let address = diagnostic.address.as_ref().filter(|_| !diagnostic.is_error());
        address.is_some_and(|it| addresses.contains(it) || it.parse().is_ok_and(is_scoped))
    }
}
