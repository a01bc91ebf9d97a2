//! Works out what has to change, and why.

mod assemble;
mod data;
mod doubt;
mod failed_update;
mod flags;
mod forget;
mod generate;
mod generated_values;
mod imports;
mod managed;
mod missing;
mod misspelt;
mod novelty;
mod ordering;
mod orphan;
mod outputs;
mod protection;
mod refresh;
mod relevant;
mod rename;
mod successor;
mod traces;
mod vanished;
mod walk;

use std::sync::Arc;

use firma_config::Config;
use firma_model::{
    Action, AutoMove, Change, ChangeMetadata, DeposedKey, InstanceAddr, InstanceKey,
    ProviderConfig, Refusal, ResourceObject,
};
use firma_planfile::{Plan, PlanMode, PlanOptions};
use firma_state::{Object, ObjectRecord, State, VanishedObject};
use firma_syntax::{Diagnostic, Diagnostics};

use crate::graph::Graph;
use crate::guard::Ledger;
use crate::guard::consent::Advice;
use crate::instance::Site;
use crate::moves::AutoMoves;
use crate::validate::validate_graph;
use crate::walk::{Phase, Variables, Walk, tidy};
use crate::{Runtime, moves};
pub use flags::check_allow_flags;
use walk::Planner;

/// A move can show further renames, as behind a data source. Each round is a whole plan.
const MAX_AUTO_MOVE_ROUNDS: usize = 4;

/// With errors there may still be a plan: as far as it came, and marked as errored.
pub fn plan(
    config: Arc<Config>,
    mut state: State,
    variables: Variables,
    options: PlanOptions,
    runtime: &Runtime,
) -> (Option<Plan>, Diagnostics) {
    state.find_redacted_paths();
    let mut rounds = Vec::new();
    while options.policy.auto_move != AutoMove::Off && rounds.len() < MAX_AUTO_MOVE_ROUNDS {
        let (plan, diagnostics, auto_moves) =
            plan_once(&config, state.clone(), &rounds, &variables, &options, runtime);
        if auto_moves.is_empty() || runtime.stop.is_cancelled() {
            return (plan, diagnostics);
        }
        rounds.push(auto_moves);
    }
    let (plan, diagnostics, _) = plan_once(&config, state, &rounds, &variables, &options, runtime);
    (plan, diagnostics)
}

/// Plans after the moves of `rounds`, and also returns the further moves that the policy asks for.
fn plan_once(
    config: &Arc<Config>,
    mut state: State,
    rounds: &[AutoMoves],
    variables: &Variables,
    options: &PlanOptions,
    runtime: &Runtime,
) -> (Option<Plan>, Diagnostics, AutoMoves) {
    let (mut moves, mut diagnostics) = moves::apply(config, &mut state);
    rounds.iter().for_each(|round| moves.apply_automatic(round, &mut state));
    diagnostics.extend(moves::check_removed(config));
    diagnostics.extend(config.check_aliases());
    let mut readable_state = missing::add_vanished_objects(config, &state, runtime);
    let Some(mut graph) =
        Graph::build(config, readable_state.as_ref().unwrap_or(&state), runtime, &mut diagnostics)
    else {
        return (None, tidy(diagnostics), AutoMoves::default());
    };
    diagnostics.extend(validate_graph(&graph, runtime));
    if diagnostics.has_errors() {
        return (None, tidy(diagnostics), AutoMoves::default());
    }
    if options.is_partial() {
        let detail = "The plan leaves out part of the configuration, so it may not show every change that is due.";
        diagnostics.push(Diagnostic::warning("Resource targeting is in effect", detail));
    }

    diagnostics.extend(misspelt::warnings(&graph, options));

    // A destroy selects by the stored dependencies. Other plans alter only those that they order by.
    if options.mode == PlanMode::Destroy {
        moves.redirect(&mut state, &|_| true);
        readable_state.iter_mut().for_each(|state| moves.redirect(state, &|_| true));
    }
    let selection = graph.select(readable_state.as_ref().unwrap_or(&state), options);
    if options.mode == PlanMode::Normal {
        moves.redirect(&mut state, &|addr| {
            let node = graph.resources.get(&addr.resource.config());
            node.is_some_and(|&node| selection.includes(node, addr))
        });
    }
    let timestamp = jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
    let phase = if options.mode == PlanMode::Normal { Phase::Plan } else { Phase::Survey };
    let mut walk = Walk::new(&graph, runtime, phase, variables, Some(&timestamp));
    walk.ignores_warnings_of_checks = options.mode == PlanMode::Destroy;
    if phase == Phase::Plan {
        walk.record_known_values();
    }
    let ledger = Ledger::new(&graph, variables, &state.record);
    let readable_state = readable_state.as_ref().unwrap_or(&state);
    let planner = Planner::new(&walk, options, &selection, &state, readable_state, &moves, &ledger);
    let is_whole = walk.run(&graph.readers, &planner).into_iter().all(|done| done);
    let (suggested_moves, auto_moves) = planner.check_renames();
    let mut plan = planner.assemble(config.clone(), variables.clone(), timestamp.clone(), is_whole);
    diagnostics.extend(walk.finish());
    if let Some(plan) = &mut plan {
        plan.errored = !is_whole || diagnostics.has_errors();
        plan.guard.suggested_moves = suggested_moves;
    }
    (plan, tidy(diagnostics), auto_moves)
}

/// What planning found out about one object.
struct Finding {
    addr: InstanceAddr,
    deposed: Option<DeposedKey>,
    provider: ProviderConfig,
    provider_key: InstanceKey,
    /// What the prior state holds here.
    object: Option<Object>,
    /// The entry that the object gets, since it matches its configuration.
    advance: Option<Arc<ObjectRecord>>,
    /// The entry that the record gets, since the object is gone.
    vanished: Option<Box<VanishedObject>>,
    /// Set if the provider did not return an object whose type needs consent to be forgotten.
    missing: Option<Box<missing::MissingObject>>,
    /// The provider read the object by its stored id in this plan.
    is_found: bool,
    change: Option<Change>,
    drift: Option<Box<Change>>,
    advice: Option<Box<Advice>>,
    /// Refusals that do not follow from the causes of `change`.
    refusals: Vec<Refusal>,
    /// Why the change may not be made. It fails the plan, which shows the change all the same.
    objection: Option<Diagnostics>,
}

impl Finding {
    fn at(site: &Site, deposed: Option<&DeposedKey>) -> Self {
        Self::absent(
            site.addr.clone(),
            deposed.cloned(),
            site.provider.addr.clone(),
            site.provider.key.clone(),
        )
    }

    fn absent(
        addr: InstanceAddr,
        deposed: Option<DeposedKey>,
        provider: ProviderConfig,
        provider_key: InstanceKey,
    ) -> Self {
        let (object, advance, vanished, change, drift, advice, objection) = Default::default();
        Self {
            addr,
            deposed,
            provider,
            provider_key,
            object,
            advance,
            vanished,
            missing: None,
            is_found: false,
            change,
            drift,
            advice,
            refusals: Vec::new(),
            objection,
        }
    }

    fn new_change(&self, action: Action, before: ResourceObject, after: ResourceObject) -> Change {
        Change {
            addr: self.addr.clone(),
            previous_addr: None,
            deposed: self.deposed.clone(),
            provider: self.provider.clone(),
            provider_key: self.provider_key.clone(),
            action,
            reason: None,
            before,
            after,
            replace_paths: Vec::new(),
            importing: None,
            metadata: ChangeMetadata::default(),
        }
    }
}
