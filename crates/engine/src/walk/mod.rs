//! One pass over the graph: the values that it has found, and the nodes that every pass treats alike.
//!
//! Each kind of pass brings its own work for resources. Where the rest differs, it asks the [`Phase`].

mod conditions;
mod ephemeral;
mod expand;
mod fork;
mod functions;
mod known;
mod named;
mod providers;
mod reads;
mod recall;
mod scope;
mod values;

use std::collections::{BTreeMap, HashSet};
use std::sync::OnceLock;

use firma_eval::Host;
use firma_syntax::{Diagnostic, Diagnostics};
use firma_value::{Str, Value};
use parking_lot::Mutex;

use crate::Runtime;
use crate::dag::Dag;
use crate::graph::{Graph, NodeId, NodeKind};
use crate::schedule::{self, Job};
pub(crate) use conditions::Rule;
pub use conditions::{Verdict, holds};
pub(crate) use fork::{Answers, Fork, WIDEST_FORK};
pub(crate) use known::{Evaluated, ValueRole, restore};
pub(crate) use providers::Connected;
pub(crate) use reads::Reads;
pub(crate) use scope::{Context, Found};
pub(crate) use values::{At, Each, Expansion, Frame, Outcome, Repeated, Shape, Slot};

/// The value of every root variable.
pub type Variables = BTreeMap<Str, Value>;

/// An error holds nothing if its cause has been reported already.
pub(crate) type Attempt<T> = Result<T, Diagnostics>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Phase {
    /// Each block is looked at once, with no variable known.
    Validate,
    Plan,
    /// Looks at what exists, for a refresh, a destroy or the console. Some of what is declared may
    /// be missing, so an unknown count is no error, and a failed condition only warns.
    Survey,
    Apply,
}

pub(crate) struct Walk<'a> {
    pub graph: &'a Graph<'a>,
    pub runtime: Runtime<'a>,
    pub phase: Phase,
    pub host: Host,
    /// `terraform.applying`.
    pub applying: bool,
    /// In a destroy, a condition or a check that fails is of no concern.
    pub ignores_warnings_of_checks: bool,
    variables: &'a Variables,
    /// For each module, its instances, once its call is expanded.
    frames: Vec<OnceLock<Vec<Frame>>>,
    diagnostics: Mutex<Diagnostics>,
    checks: conditions::Checks,
    leases: ephemeral::Leases,
    calls: functions::Memo,
    known: known::Known<'a>,
}

impl<'a> Walk<'a> {
    pub fn new(
        graph: &'a Graph<'a>,
        runtime: &Runtime<'a>,
        phase: Phase,
        variables: &'a Variables,
        plan_timestamp: Option<&str>,
    ) -> Self {
        let mut frames: Vec<_> = graph.modules.iter().map(|_| OnceLock::new()).collect();
        frames[0] = vec![Frame::root(graph)].into();
        Self {
            graph,
            runtime: *runtime,
            phase,
            host: Host {
                base_dir: runtime.base_dir.into(),
                pure_only: phase != Phase::Apply,
                plan_timestamp: plan_timestamp.map(Into::into),
                ..Host::default()
            },
            applying: phase == Phase::Apply,
            ignores_warnings_of_checks: false,
            variables,
            frames,
            diagnostics: Mutex::default(),
            checks: conditions::Checks::default(),
            leases: ephemeral::Leases::default(),
            calls: functions::Memo::default(),
            known: known::Known::default(),
        }
    }

    /// A new pass with the same inputs, in which nothing is evaluated yet.
    pub fn restart(&self) -> Self {
        let timestamp = self.host.plan_timestamp.as_deref();
        Self::new(self.graph, &self.runtime, self.phase, self.variables, timestamp)
    }

    /// Runs `job` over `dag`, and says which vertices succeeded.
    pub fn run(&self, dag: &Dag, job: &dyn Job) -> Vec<bool> {
        let (done, crash) = self.renewing_leases(|| {
            schedule::run(dag, job, self.runtime.parallelism, self.runtime.stop)
        });
        self.report(crash);
        done
    }

    /// Runs `work` for each index below `count`, several at once.
    pub fn for_each(&self, count: usize, work: &(dyn Fn(usize) + Sync)) {
        let Runtime { parallelism, stop, .. } = self.runtime;
        self.report(self.renewing_leases(|| schedule::for_each(count, parallelism, stop, work)));
    }

    pub fn report(&self, diagnostics: impl IntoIterator<Item = Diagnostic>) {
        let mut diagnostics = diagnostics.into_iter().peekable();
        if diagnostics.peek().is_some() {
            self.diagnostics.lock().extend(diagnostics);
        }
    }

    /// Reports what went wrong, and says whether all went well.
    pub fn settle<T>(&self, attempt: Attempt<T>) -> bool {
        attempt.map_err(|errors| self.report(errors)).is_ok()
    }

    /// Evaluates a node that is no resource, in every instance of its module.
    pub fn evaluate(&self, node: NodeId) -> bool {
        let kind = &self.graph.nodes[node].kind;
        if let NodeKind::Call { call, child } = kind {
            return self.settle(self.expand_call(node, call, *child));
        }
        let evaluate = |at| match kind {
            NodeKind::Variable { variable, argument } => {
                self.variable(node, at, variable, *argument)
            }
            NodeKind::Validation(variable) => self.validate_variable(node, at, variable),
            NodeKind::Local(local) => self.local(node, at, local),
            NodeKind::Output(output) => self.output(node, at, output),
            NodeKind::Check(check) => {
                self.check(node, Context::of(self, at), Rule::Assert, &check.asserts)
            }
            NodeKind::Provider(provider) => self.provider(node, at, provider),
            NodeKind::Call { .. } | NodeKind::Close | NodeKind::Resource(_) => Ok(()),
        };
        self.expect_checks(node);
        let instances = self.instances_of(self.graph.nodes[node].module);
        instances.filter(|&at| !self.settle(evaluate(at))).count() == 0
    }

    /// Ends the pass, and gives what it had to say.
    pub fn finish(self) -> Diagnostics {
        self.close_leases();
        let mut diagnostics = self.diagnostics.into_inner();
        if self.runtime.stop.is_cancelled() {
            diagnostics
                .push(Diagnostic::error("Interrupted", "The run was stopped before its end."));
        }
        diagnostics
    }
}

/// Puts diagnostics in the order of the source, whichever thread found them, and drops repeats.
pub(crate) fn tidy(diagnostics: Diagnostics) -> Diagnostics {
    let place = |it: &Diagnostic| {
        it.span.as_ref().map(|span| (span.file().name().to_string(), span.range().start))
    };
    let mut all: Vec<_> = diagnostics.into_iter().collect();
    all.sort_by_cached_key(|it| (it.is_error(), place(it), it.address.clone()));
    let mut seen = HashSet::new();
    let mut is_new = |it: &Diagnostic| {
        // Validation warns of a block without naming an instance. Its instances need not repeat that.
        let words = (place(it), it.summary.clone(), it.detail.clone());
        !seen.contains(&(words.clone(), None)) && seen.insert((words, it.address.clone()))
    };
    all.into_iter().filter(|it| is_new(it)).collect()
}
