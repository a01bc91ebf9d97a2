//! Carries out a plan. It may do less than the plan says, and never more.

mod at_risk;
mod books;
mod bystanders;
mod call;
mod converge;
mod decide;
mod destroy;
mod drift;
mod final_plan;
mod inherit;
mod interrupted_creates;
mod later_changes;
mod losses;
mod provision;
mod reader;
mod recovery;
mod rounds;
mod same_object;
mod saved_plan;
mod triggers;
mod update;
mod write;

use std::collections::HashSet;

use firma_eval::FileTracker;
use firma_model::{Action, CheckStatus, Converge, Mode};
use firma_planfile::{Plan, PlanMode};
use firma_state::{Journal, State};
use firma_syntax::{Diagnostic, Diagnostics};

use crate::graph::{Graph, Selection};
use crate::walk::{Phase, Walk, tidy};
use crate::{Runtime, consent, file_reads, outputs};
use books::Books;
use rounds::Applier;
pub use saved_plan::{needs_refresh, refresh_saved_plan};

/// The journal builds on the plan's prior state. Whatever goes wrong, the state that comes back
/// holds all that was done. An `Err` rejects the plan before the journal is used, and nothing is to
/// be saved then.
pub fn apply(
    plan: &Plan,
    journal: &dyn Journal,
    runtime: &Runtime,
) -> Result<(State, Diagnostics), Diagnostics> {
    let mut diagnostics: Diagnostics =
        consent(plan).into_iter().filter(|it| it.is_error()).collect();
    if plan.errored {
        diagnostics.push(Diagnostic::error(
            "Cannot apply an incomplete plan",
            "Planning failed. Mend what it reported, and plan again.",
        ));
    }
    if diagnostics.has_errors() {
        return Err(diagnostics);
    }
    let mut files = FileTracker::default();
    if plan.changes.iter().any(|change| !matches!(change.action, Action::NoOp | Action::Read)) {
        files = file_reads::verify(plan, runtime)?;
        if let Err(error) = journal.verify_writable() {
            return Ok((plan.prior_state.clone(), error.into()));
        }
    }
    let mut state = if is_settled(plan) {
        let checks = plan.checks.iter().filter(|_| plan.options.mode != PlanMode::Destroy);
        let mut state = State { checks: checks.cloned().collect(), ..plan.prior_state.clone() };
        for (name, output) in &plan.outputs {
            outputs::set(&mut state, &plan.config, name, &output.after);
        }
        state
    } else {
        carry_out(plan, journal, files, runtime, &mut diagnostics)
    };
    state
        .outputs
        .retain(|name, _| plan.outputs.get(name).is_none_or(|it| it.action != Action::Delete));
    if plan.options.mode == PlanMode::Destroy
        && !plan.options.is_partial()
        && !diagnostics.has_errors()
    {
        state.resources.retain(|addr, _| addr.name.mode == Mode::Managed);
    }
    diagnostics.extend(interrupted_creates::resolve_deferred_refusals(plan, &mut state));
    if !diagnostics.has_errors() {
        crate::guard::context::record_rollback(plan, &mut state);
    }
    drop_unused_sources(&mut state);
    Ok((state, tidy(diagnostics)))
}

/// Whether the plan already knows the state that it leads to.
fn is_settled(plan: &Plan) -> bool {
    plan.options.mode == PlanMode::RefreshOnly
        || (plan.changes.iter().all(|change| change.action == Action::NoOp)
            && plan.outputs.values().all(|output| output.after.is_wholly_known())
            && plan
                .checks
                .iter()
                .flat_map(|check| &check.instances)
                .all(|it| it.status != CheckStatus::Unknown))
}

fn carry_out(
    plan: &Plan,
    journal: &dyn Journal,
    files: FileTracker,
    runtime: &Runtime,
    diagnostics: &mut Diagnostics,
) -> State {
    // The plan has given its warnings already.
    let mut remarks = Diagnostics::default();
    let Some(mut graph) = Graph::build(&plan.config, &plan.prior_state, runtime, &mut remarks)
    else {
        diagnostics.extend(remarks);
        return plan.prior_state.clone();
    };
    let is_destroy = plan.options.mode == PlanMode::Destroy;
    let selection = if is_destroy {
        let providers = plan.changes.iter().filter_map(|it| graph.providers.get(&it.provider));
        Selection::recalling(&graph, providers.copied())
    } else {
        graph.select(&plan.prior_state, &plan.options)
    };
    let mut walk = Walk::new(&graph, runtime, Phase::Apply, &plan.variables, Some(&plan.timestamp));
    if is_destroy {
        (walk.phase, walk.ignores_warnings_of_checks) = (Phase::Survey, true);
    }
    walk.restore_known_values(&plan.known_values, files);
    let applier =
        Applier::new(&walk, plan, &selection, Books::new(plan.prior_state.clone(), journal));
    let is_checked = plan.options.policy.converge != Converge::Off;
    let bystanders = if is_checked { applier.find_bystanders() } else { Vec::new() };
    applier.run();
    if is_checked {
        applier.converge(bystanders);
    }
    let mut state = applier.books.close(&walk);
    state.checks = if is_destroy { Vec::new() } else { walk.check_results() };
    if !is_destroy {
        outputs::take(&mut state, &walk);
    }
    diagnostics.extend(walk.finish());
    if !is_destroy && !diagnostics.has_errors() {
        let outdated = outputs::outdated(&graph, &selection, plan);
        outputs::restate(&mut state, &graph, &outdated, &plan.variables, runtime);
    }
    state
}

fn drop_unused_sources(state: &mut State) {
    let objects =
        state.resources.values().flat_map(|it| it.instances.values()).flat_map(|it| it.objects());
    let records = objects
        .map(|(_, object)| &object.record)
        .chain(state.record.vanished.values().map(|it| &it.record));
    let used: HashSet<_> = records.filter_map(|record| record.as_ref()?.sources.clone()).collect();
    state.record.sources.retain(|id, _| used.contains(id));
}
