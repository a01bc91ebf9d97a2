//! `expect_failures`, and failed `check` blocks, which in a test are errors.

use std::collections::{HashMap, HashSet};

use firma_config::{Condition, Config, ExpectedFailure, Module, Run};
use firma_model::{CheckStatus, CheckedBlock, InstanceAddr, InstanceKey};
use firma_planfile::Plan;
use firma_state::State;
use firma_syntax::{Diagnostic, Diagnostics, Severity, Span};

fn conditions(module: &Module) -> impl Iterator<Item = &Condition> {
    let lifecycles = module.resources.values().map(|resource| &resource.lifecycle);
    (lifecycles.flat_map(|it| it.preconditions.iter().chain(&it.postconditions)))
        .chain(module.variables.values().flat_map(|it| &it.validations))
        .chain(module.outputs.values().flat_map(|it| &it.preconditions))
}

/// A condition that does not hold.
struct Failure {
    /// Of the block that it belongs to.
    address: String,
    is_check: bool,
}

/// The conditions of a configuration, by their places.
struct Conditions<'a> {
    config: &'a Config,
    is_of_check: HashMap<&'a Span, bool>,
}

impl<'a> Conditions<'a> {
    fn of(config: &'a Config) -> Self {
        let modules = || config.iter().map(|config| &config.module);
        let asserts = modules().flat_map(|it| it.checks.values()).flat_map(|it| &it.asserts);
        let all = modules().flat_map(conditions).map(|it| (it, false));
        let all = all.chain(asserts.map(|it| (it, true)));
        Self { config, is_of_check: all.map(|(it, flag)| (it.condition.span(), flag)).collect() }
    }

    /// What `diagnostic` reports, if it is the failure of one. `state` is the latest one.
    fn failure(&self, diagnostic: &Diagnostic, state: &State) -> Option<Failure> {
        let address = diagnostic.address.clone()?;
        if let Some(&is_check) = diagnostic.span.as_ref().and_then(|it| self.is_of_check.get(it)) {
            return Some(Failure { address, is_check });
        }
        // The data source of a check block that cannot be read fails that check.
        let data: InstanceAddr = address.parse().ok()?;
        let check =
            CheckedBlock::Check(self.config.resource(&data.resource.config())?.check.clone()?);
        let address = check.address(data.module(), &InstanceKey::None);
        state.instance(&data).is_none().then_some(Failure { address, is_check: true })
    }
}

impl Failure {
    fn meets(&self, expected: &ExpectedFailure) -> bool {
        let rest = self.address.strip_prefix(&expected.address);
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('['))
    }
}

/// Takes the expected failures out of `said`, and adds an error for each one that did not happen.
pub(crate) fn judge(
    run: &Run,
    plan: &Plan,
    applied: Option<&State>,
    said: Diagnostics,
) -> Diagnostics {
    let mut unmet: Vec<_> = run.expected_failures.iter().collect();
    let (conditions, mut left) = (Conditions::of(&plan.config), Diagnostics::default());
    for mut diagnostic in said {
        let state = applied.unwrap_or(&plan.prior_state);
        if let Some(failure) = conditions.failure(&diagnostic, state) {
            unmet.retain(|expected| !failure.meets(expected));
            if run.expected_failures.iter().any(|expected| failure.meets(expected)) {
                continue;
            }
            if failure.is_check {
                diagnostic.severity = Severity::Error;
            }
        }
        left.push(diagnostic);
    }
    left.extend(unmet.into_iter().map(|ExpectedFailure { address, span }| {
        let detail = format!("{address} was expected to fail one of its conditions, and did not.");
        Diagnostic::error("Missing expected failure", detail).at(span)
    }));
    left
}

/// The checks that a plan cannot decide. With no apply to come, they count as failed.
pub(crate) fn open_checks(plan: &Plan) -> Diagnostics {
    let mut found = Diagnostics::default();
    for result in plan.checks.iter().filter(|_| !plan.errored) {
        let CheckedBlock::Check(name) = &result.block else { continue };
        let block =
            plan.config.descendant(&result.module).and_then(|it| it.module.checks.get(name));
        let Some(assert) = block.and_then(|block| block.asserts.first()) else { continue };
        for open in result.instances.iter().filter(|it| it.status == CheckStatus::Unknown) {
            let detail = "It reads a value that is known only after an apply. Use command = apply, \
                          or override the resource.";
            let mut error = Diagnostic::error("A check is undecided", detail);
            error.address = Some(result.block.address(&open.module, &open.key));
            found.push(error.at(assert.condition.span()));
        }
    }
    found
}

/// A hint, if an expected failure has kept a run from its apply.
pub(crate) fn too_early(run: &Run, plan: &Plan, said: &Diagnostics) -> Option<Diagnostic> {
    let errors = said.iter().filter(|it| it.is_error());
    let conditions = Conditions::of(&plan.config);
    let mut failures = errors.filter_map(|it| conditions.failure(it, &plan.prior_state));
    let ExpectedFailure { address, span } =
        failures.find_map(|failure| run.expected_failures.iter().find(|it| failure.meets(it)))?;
    let detail = format!(
        "{address} failed as expected, but already in the plan, so there was nothing to apply. \
         Set command = plan in this run."
    );
    // OpenTofu warns of a variable alone, and programs count the warnings.
    let severity = if address.starts_with("var.") { Severity::Warning } else { Severity::Error };
    Some(Diagnostic::new(severity, "The expected failure came before the apply", detail).at(span))
}

/// What a plan and its apply said together. A check that failed in the plan counts only if it still
/// fails, and the apply, which may have had nothing to do, has not said so again.
pub(crate) fn superseded(
    planning: Diagnostics,
    applying: Diagnostics,
    plan: &Plan,
    state: &State,
) -> Diagnostics {
    let failing = state.checks.iter().flat_map(|check| {
        let instances = check.instances.iter().filter(|it| it.status != CheckStatus::Pass);
        instances.map(|it| check.block.address(&it.module, &it.key))
    });
    let failing: HashSet<_> = failing.collect();
    let gist = |it: &Diagnostic| (it.span.clone(), it.address.clone(), it.summary.clone());
    let repeated: HashSet<_> = applying.iter().map(gist).collect();
    let conditions = Conditions::of(&plan.config);
    let stands = |diagnostic: &Diagnostic| {
        let failure = conditions.failure(diagnostic, &plan.prior_state);
        failure.is_none_or(|it| !it.is_check || failing.contains(&it.address))
            && !repeated.contains(&gist(diagnostic))
    };
    let mut all: Diagnostics = planning.into_iter().filter(stands).collect();
    all.extend(applying);
    all
}
