//! One run: its plan, its apply, and its verdict.

use std::collections::BTreeSet;
use std::sync::Arc;

use firma_config::{Config, Run};
use firma_engine::{Runtime, Variables};
use firma_model::{
    Action, AllowRule, Change, Converge, Mode, Policy, ProviderConfig, ResourceAddr, Target,
    TestStatus,
};
use firma_planfile::{Plan, PlanMode, PlanOptions};
use firma_state::{Journal, JournalEntry, SequenceNumber, State};
use firma_syntax::{Diagnostic, Diagnostics};
use firma_value::{Marks, Type, Value};

use crate::names::{Names, Outputs};
use crate::providers::{Substitutes, TestProviders};
use crate::transcript::Transcript;
use crate::{Bench, LoadedFile, Product, assertions, expectations, overrides};

/// A run with all that it needs, which is also all that destroying its objects needs.
pub(crate) struct Prepared<'a> {
    pub run: &'a Run,
    pub config: Arc<Config>,
    variables: Variables,
    names: Names,
    substitutes: Arc<Substitutes>,
}

/// What became of a run.
pub(crate) struct Ended {
    pub status: TestStatus,
    /// An object.
    pub outputs: Value,
    /// Present if an apply began.
    pub state: Option<State>,
    pub product: Option<Product>,
}

/// A test's state lives in memory.
struct NoJournal;

impl Journal for NoJournal {
    fn append(&self, _: JournalEntry) -> SequenceNumber {
        SequenceNumber::default()
    }

    fn wait_until_durable(&self, _: SequenceNumber) -> Result<(), Diagnostic> {
        Ok(())
    }

    fn verify_writable(&self) -> Result<(), Diagnostic> {
        Ok(())
    }

    fn wait_until_healthy(&self) -> Result<(), Diagnostic> {
        Ok(())
    }
}

fn apply_plan(plan: &Plan, runtime: &Runtime) -> (State, Diagnostics) {
    firma_engine::apply(plan, &NoJournal, runtime)
        .unwrap_or_else(|errors| (plan.prior_state.clone(), errors))
}

/// A test owns its objects, so it may do anything to them, and has no later apply to protect.
fn options(mode: PlanMode) -> PlanOptions {
    let policy =
        Policy { allow: vec![AllowRule::ALL], converge: Converge::Off, ..Policy::default() };
    PlanOptions { mode, policy, ..PlanOptions::default() }
}

impl<'a> Prepared<'a> {
    pub fn new(
        bench: &Bench,
        loaded: &'a LoadedFile,
        index: usize,
        earlier: &Outputs,
        found: &mut Diagnostics,
    ) -> Option<Self> {
        let (file, run) = (&loaded.file, loaded.file.runs.get(index)?);
        let mut config = Config::clone(loaded.configs.get(index)?);
        found.extend(overrides::check(loaded, run, &config));
        let mut names = Names::new(bench.runtime, earlier.clone());
        let variables = names.settle_variables(bench.inputs, file, run, &config.module, found);
        if found.has_errors() {
            return None;
        }
        overrides::replace_modules(&mut config, &file.overrides, &run.overrides);
        let substitutes = Substitutes::install(&mut config, file, run, &names, bench.runtime);
        let substitutes = Arc::new(found.collect_result(substitutes)?);
        Some(Self { run, config: Arc::new(config), variables, names, substitutes })
    }

    fn with_runtime<T>(&self, real: &Runtime, work: impl FnOnce(&Runtime) -> T) -> T {
        let providers = TestProviders { real: real.providers, substitutes: &self.substitutes };
        work(&Runtime { providers: &providers, observer: &Transcript::new(real.observer), ..*real })
    }

    fn plan(
        &self,
        state: State,
        options: PlanOptions,
        runtime: &Runtime,
    ) -> (Option<Plan>, Diagnostics) {
        firma_engine::plan(self.config.clone(), state, self.variables.clone(), options, runtime)
    }

    pub fn carry_out(&self, state: State, real: &Runtime, found: &mut Diagnostics) -> Ended {
        let outputs = Value::object(Outputs::new());
        let mut ended = Ended { status: TestStatus::Error, outputs, state: None, product: None };
        self.with_runtime(real, |runtime| self.advance(state, runtime, &mut ended, found));
        ended
    }

    fn advance(&self, state: State, runtime: &Runtime, ended: &mut Ended, found: &mut Diagnostics) {
        let (run, asked) = (self.run, &self.run.options);
        let options = PlanOptions {
            skip_refresh: asked.skip_refresh,
            targets: asked.targets.clone(),
            replace: asked.replace.clone(),
            ..options(if asked.refresh_only { PlanMode::RefreshOnly } else { PlanMode::Normal })
        };
        let (plan, mut said) = self.plan(state, options, runtime);
        let Some(plan) = plan else { return found.extend(said) };
        if run.applies {
            if plan.errored {
                found.extend(expectations::too_early(run, &plan, &said));
                return found.extend(said);
            }
            let (state, later) = apply_plan(&plan, runtime);
            said = expectations::superseded(said, later, &plan, &state);
            ended.state = Some(state);
        } else {
            said.extend(expectations::open_checks(&plan));
        }
        let applied = ended.state.as_ref();
        found.extend(expectations::judge(run, &plan, applied, said));
        if found.has_errors() {
            return;
        }
        ended.outputs = outputs(&plan, applied);
        ended.status = TestStatus::Pass;
        if !run.asserts.is_empty() {
            let status = firma_engine::examine(&plan, applied, runtime, |module| {
                assertions::check(&run.asserts, &self.names, &ended.outputs, module, found)
            });
            ended.status = found.collect_result(status).unwrap_or(TestStatus::Error);
        }
        ended.product = match applied {
            None => Some(Product::Plan(Box::new(plan))),
            Some(state) => Some(Product::State(Box::new(state.clone()), plan.schemas)),
        };
    }

    /// Whether `addr` is a managed resource that this run neither mocks nor overrides.
    pub fn is_real(&self, addr: &ResourceAddr, provider: &ProviderConfig) -> bool {
        addr.name.mode == Mode::Managed && !self.substitutes.fakes(&addr.config(), provider)
    }

    /// The resources of `state` that are real to this run, and that `later` mocks or overrides.
    pub fn faked_by(&self, later: &Self, state: &State) -> BTreeSet<ResourceAddr> {
        let faked = state.resources.iter().filter(|(addr, resource)| {
            self.is_real(addr, &resource.provider) && !later.is_real(addr, &resource.provider)
        });
        faked.map(|(addr, _)| addr.clone()).collect()
    }

    /// Destroys `targets` and what depends on them, or with none, everything. Gives what is left,
    /// and the errors.
    pub fn destroy(
        &self,
        state: State,
        targets: Vec<Target>,
        real: &Runtime,
    ) -> (State, Diagnostics) {
        let options = PlanOptions { targets, ..options(PlanMode::Destroy) };
        let (state, found) =
            self.with_runtime(real, |runtime| match self.plan(state.clone(), options, runtime) {
                (Some(plan), _) if !plan.errored => {
                    let (mut remaining, errors) = apply_plan(&plan, runtime);
                    restore_forgotten(&mut remaining, &plan);
                    (remaining, errors)
                }
                (_, errors) => (state, errors),
            });
        (state, found.into_iter().filter(Diagnostic::is_error).collect())
    }
}

/// A destroy drops the objects that have `destroy = false` from the state, although they still exist.
fn restore_forgotten(state: &mut State, plan: &Plan) {
    for Change { addr, .. } in plan.changes.iter().filter(|change| change.action == Action::Forget)
    {
        if let Some(resource) = plan.prior_state.resources.get(&addr.resource) {
            state.resources.insert(addr.resource.clone(), resource.clone());
        }
    }
}

/// As in OpenTofu, an output without a value is null, and so is one that a plan does not know yet.
fn outputs(plan: &Plan, applied: Option<&State>) -> Value {
    Value::object(plan.config.module.outputs.values().map(|output| {
        let name = &output.name;
        let planned = plan.outputs.get(name).filter(|_| applied.is_none());
        let stored = || Some(applied.unwrap_or(&plan.prior_state).outputs.get(name)?.value.clone());
        let value = planned.map(|change| change.after.unknown_as_null()).or_else(stored);
        let marks = if output.sensitive { Marks::SENSITIVE } else { Marks::NONE };
        (name.clone(), value.unwrap_or(Value::null(Type::Dynamic)).marked(marks))
    }))
}
