//! The objects that the runs of one file have made, and their destruction.

use std::collections::BTreeSet;
use std::time::Instant;

use firma_model::{Mode, ResourceAddr, RunResult, Target, TestStatus};
use firma_state::State;
use firma_syntax::{Diagnostic, Diagnostics};

use crate::run::Prepared;
use crate::{Bench, Remains};

/// One for each module under test, in the order of their last applies.
#[derive(Default)]
pub(crate) struct Stacks<'a>(Vec<Stack<'a>>);

struct Stack<'a> {
    latest: Applied<'a>,
    /// Earlier states, oldest first, with real objects that the next run mocked or overrode. From
    /// then on the module's state holds made-up values for them.
    displaced: Vec<Applied<'a>>,
}

/// A state, and the run that left it.
struct Applied<'a> {
    prepared: Prepared<'a>,
    state: State,
    /// The resources that this run has to destroy, if a later one has taken over the others.
    only: Option<BTreeSet<ResourceAddr>>,
}

impl<'a> Stacks<'a> {
    /// The state from which a run starts.
    pub fn state_for(&self, prepared: &Prepared) -> State {
        self.position(prepared).map_or_default(|it| self.0[it].latest.state.clone())
    }

    /// Keeps the state that a run has applied.
    pub fn record(&mut self, prepared: Prepared<'a>, state: State) {
        let earlier = self.position(&prepared).map(|it| self.0.remove(it));
        let displaced = earlier.map(|Stack { latest, mut displaced }| {
            let faked = latest.prepared.faked_by(&prepared, &latest.state);
            if !faked.is_empty() {
                displaced.push(Applied { only: Some(faked), ..latest });
            }
            displaced
        });
        let latest = Applied { prepared, state, only: None };
        self.0.push(Stack { latest, displaced: displaced.unwrap_or_default() });
    }

    fn position(&self, prepared: &Prepared) -> Option<usize> {
        let dir = &prepared.config.module.dir;
        self.0.iter().position(|stack| stack.latest.prepared.config.module.dir == *dir)
    }

    /// A later run may rest on what an earlier one made, so the latest module goes first. Displaced
    /// objects may rest on the others of their module, so they go before those.
    ///
    /// Returns the cleanups that left real objects behind.
    pub fn clean_up(self, bench: &Bench, file: &str) -> Vec<RunResult> {
        let stacks = self.0.into_iter().rev();
        let all = stacks.flat_map(|stack| stack.displaced.into_iter().chain([stack.latest]));
        let all: Vec<_> = all.filter_map(|it| Some((it.share_of(&it.state)?, it))).collect();
        for (state, Applied { prepared, .. }) in &all {
            if bench.runtime.stop.is_cancelled() {
                bench.listener.interrupted(Remains { file, run: &prepared.run.name, state });
            }
        }
        all.iter().filter_map(|(_, applied)| applied.clean_up(bench, file)).collect()
    }
}

impl Applied<'_> {
    /// Returns a result only if real objects remain. Mocked ones exist nowhere but in the state.
    fn clean_up(&self, bench: &Bench, file: &str) -> Option<RunResult> {
        let (Self { prepared, state, only }, start_time) = (self, Instant::now());
        let targets = only.iter().flatten().cloned().map(Target::Resource).collect();
        let (remaining, errors) = prepared.destroy(state.clone(), targets, bench.cleanup);
        let state = &self.share_of(&remaining)?;
        let addresses: Vec<_> = state
            .instances()
            .filter(|(addr, resource, _)| prepared.is_real(&addr.resource, &resource.provider))
            .map(|(addr, ..)| addr.to_string())
            .collect();
        if addresses.is_empty() {
            return None;
        }
        let detail = format!("The cleanup did not destroy {}.", addresses.join(", "));
        let mut diagnostics = Diagnostics::from(Diagnostic::error("Objects left behind", detail));
        diagnostics.extend(errors.clone());
        let name = prepared.run.name.clone();
        bench.listener.left_behind(Remains { file, run: &name, state }, errors);
        let duration = start_time.elapsed();
        Some(RunResult { name, status: TestStatus::Error, diagnostics, duration })
    }

    /// The part of `state` that this run has to destroy, if that has any objects.
    fn share_of(&self, state: &State) -> Option<State> {
        let mut share = state.clone();
        share.resources.retain(|addr, _| self.only.as_ref().is_none_or(|it| it.contains(addr)));
        share.resources.keys().any(|addr| addr.name.mode == Mode::Managed).then_some(share)
    }
}
