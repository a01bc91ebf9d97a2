//! Runs the operations in their order. A decision to replace changes that order, so what is left
//! is then ordered anew, and run in another round.

use std::collections::{HashMap, HashSet};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use firma_model::{Action, Change, DeposedKey, InstanceAddr, Mode, OperationGraph, OperationId};
use firma_planfile::Plan;
use firma_syntax::Diagnostics;
use parking_lot::Mutex;

use super::converge::Written;
use super::inherit::Heirs;
use super::triggers::Triggers;
use super::{Books, recovery};
use crate::graph::{DependencyList, NodeId, Role, Selection};
use crate::instance::Seat;
use crate::order::{self, Conflict, Item, Operation, Order, Work};
use crate::schedule::{Job, Progress};
use crate::sequence;
use crate::walk::{Attempt, Walk};

/// One change that does something.
pub(super) struct Step<'w> {
    pub change: &'w Change,
    pub item: Item,
    pub stage: Mutex<Stage>,
}

#[derive(Clone, Default)]
pub(super) struct Stage {
    pub fate: Fate,
    pub written: bool,
    pub destroyed: bool,
    pub failed: bool,
    /// Where the old object stands, once the new one has come first.
    pub deposed: Option<DeposedKey>,
    /// When the create or update started, when the destroy ended, and when the last operation did.
    pub write_started_at: Option<Instant>,
    pub destroyed_at: Option<Instant>,
    pub ended_at: Option<Instant>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Fate {
    #[default]
    AsPlanned,
    Undecided,
    /// Found to need its replacement, in the round that is running.
    Condemned,
    /// To be replaced in the next round, if there is an order for that.
    Doomed,
    Kept,
}

pub(super) struct Applier<'w> {
    pub walk: &'w Walk<'w>,
    pub plan: &'w Plan,
    pub selection: &'w Selection<'w>,
    pub books: Books<'w>,
    pub steps: Vec<Step<'w>>,
    /// The change of each current object.
    pub changes: HashMap<&'w InstanceAddr, &'w Change>,
    pub heirs: Heirs,
    pub triggers: Triggers,
    /// The resources of which an object is forgotten. The other tools still list them as dependencies.
    forgotten: HashSet<NodeId>,
    /// For each node, what its written objects list.
    dependencies: Vec<OnceLock<DependencyList>>,
    pub written: Mutex<Vec<Written>>,
    /// For each node, whether it was evaluated, and whether that went well.
    evaluated: Vec<(AtomicBool, AtomicBool)>,
}

impl<'w> Applier<'w> {
    pub fn new(
        walk: &'w Walk<'w>,
        plan: &'w Plan,
        selection: &'w Selection<'w>,
        books: Books<'w>,
    ) -> Self {
        let step = |(index, item): (usize, Item)| {
            let fate = if item.work == Work::Decide { Fate::Undecided } else { Fate::AsPlanned };
            Step {
                change: &plan.changes[index],
                item,
                stage: Mutex::new(Stage { fate, ..Stage::default() }),
            }
        };
        let items =
            sequence::items(walk.graph, &plan.prior_state, &plan.changes, &plan.options.policy);
        let steps: Vec<_> = items.into_iter().map(step).collect();
        let forgets = steps.iter().filter(|step| step.change.action == Action::Forget);
        Self {
            walk,
            plan,
            selection,
            books,
            heirs: Heirs::of(walk.graph, &steps),
            forgotten: forgets.map(|step| step.item.node).collect(),
            dependencies: walk.graph.nodes.iter().map(|_| OnceLock::new()).collect(),
            steps,
            triggers: Triggers::new(walk, &plan.prior_state),
            changes: plan.index_current_changes(),
            written: Mutex::default(),
            evaluated: walk.graph.nodes.iter().map(|_| Default::default()).collect(),
        }
    }

    pub fn run(&self) {
        loop {
            let (steps, order) = match self.order_the_rest() {
                Ok(ordered) => ordered,
                Err(errors) => return self.walk.report(errors),
            };
            self.walk.runtime.observer.observe_operation_graph(&|| precedence(&steps, &order));
            let selected =
                self.books.is_recovering().then(|| recovery::select_operations(&steps, &order));
            let round = Round { applier: self, steps: &steps, order: &order, selected };
            self.walk.run(&order.dag, &round);
            if self.walk.runtime.stop.is_cancelled() {
                return;
            }
            let has_new_replacements = self.carry_out_sentences();
            if !self.books.begin_recovery() && !has_new_replacements {
                return;
            }
        }
    }

    /// The steps that are not finished, and the order of what is left of them.
    pub fn order_the_rest(&self) -> Attempt<(Vec<&Step<'w>>, Order)> {
        let (steps, items): (Vec<_>, Vec<_>) =
            self.steps.iter().filter_map(|step| Some((step, step.rest()?))).unzip();
        let graph = self.walk.graph;
        let describe = |conflict: &Conflict| {
            crate::conflict::describe(graph, conflict, &|it| {
                (items[it].node, steps[it].change.addr.to_string())
            })
        };
        let order = order::order(sequence::layout(graph), &items);
        let order =
            order.map_err(|conflicts| conflicts.iter().map(describe).collect::<Diagnostics>())?;
        Ok((steps, order))
    }

    /// The step that changes the current object at `addr`.
    pub fn find_current_step(&self, addr: &InstanceAddr) -> Option<&Step<'w>> {
        // The steps are sorted like the plan's changes: by address, with deposed objects last.
        let step = self.steps.get(self.steps.partition_point(|step| step.change.addr < *addr))?;
        (step.change.addr == *addr && step.change.deposed.is_none()).then_some(step)
    }

    pub fn dependencies(&self, node: NodeId) -> DependencyList {
        let list = || self.walk.graph.dependencies_with(node, |it| self.forgotten.contains(&it));
        self.dependencies[node].get_or_init(list).clone()
    }

    fn evaluate(&self, node: NodeId) -> bool {
        let (walk, (started, succeeded)) = (self.walk, &self.evaluated[node]);
        if !started.swap(true, Ordering::Relaxed) {
            let success = match (self.selection.role(node), walk.graph.resource(node)) {
                (Role::Skip, _) => true,
                (_, None) => walk.evaluate(node),
                (_, Some(_)) => walk.settle(self.expand(node)),
            };
            succeeded.store(success, Ordering::Relaxed);
        }
        succeeded.load(Ordering::Relaxed)
    }

    /// Expands a resource, and gives their values to the instances that no operation will.
    fn expand(&self, node: NodeId) -> Attempt<()> {
        let (walk, state) = (self.walk, &self.plan.prior_state);
        let settle = |seat: Seat| {
            let addr = seat.addr(walk);
            let value = match self.changes.get(&addr) {
                _ if addr.mode() == Mode::Ephemeral => return walk.open_ephemeral(seat, false),
                _ if !self.selection.includes(node, &addr) => return walk.recall(seat, state),
                Some(change) if change.action == Action::NoOp => change.after.value.clone(),
                Some(_) => return Ok(()),
                None => walk.stored_value(seat, state)?,
            };
            seat.check_preconditions(walk)?;
            seat.conclude(walk, value.into())
        };
        let failures = walk
            .expand_resource(node)?
            .into_iter()
            .filter(|&seat| !walk.settle(settle(seat)))
            .count();
        if failures == 0 { Ok(()) } else { Err(Diagnostics::default()) }
    }
}

impl Step<'_> {
    /// What is still to do. A step that failed stays, so that it goes on holding others back.
    fn rest(&self) -> Option<Item> {
        let stage = self.stage.lock();
        let planned = match (self.item.work, stage.fate) {
            (Work::Decide, Fate::Undecided) => Work::Decide,
            (Work::Decide, Fate::Kept) => Work::Write,
            (Work::Decide, _) if !self.change.action.destroys() => Work::Write,
            (Work::Decide, _) => Work::Replace,
            (work, _) => work,
        };
        let work = match (planned, stage.written, stage.destroyed) {
            (work, false, false) => work,
            (Work::Replace, true, false) => Work::Destroy,
            (Work::Replace, false, true) => Work::Write,
            _ => return None,
        };
        Some(Item { work, ..self.item.clone() })
    }
}

/// An order, for those who watch.
fn precedence(steps: &[&Step], order: &Order) -> OperationGraph {
    let turn = |operation: &Operation| {
        let (item, destroys) = match *operation {
            Operation::Write(item) | Operation::Decide(item) => (item, false),
            Operation::Destroy(item) => (item, true),
            Operation::Evaluate(_) | Operation::Barrier => return None,
        };
        let Change { addr, deposed, .. } = steps[item].change;
        Some(OperationId { addr: addr.clone(), deposed: deposed.clone(), is_destroy: destroys })
    };
    OperationGraph {
        operations: order.operations.iter().map(turn).collect(),
        dependents: (0..order.dag.len()).map(|it| order.dag.successors(it).to_vec()).collect(),
    }
}

struct Round<'r> {
    applier: &'r Applier<'r>,
    steps: &'r [&'r Step<'r>],
    order: &'r Order,
    /// For each vertex, whether it runs. `None` if all do.
    selected: Option<Vec<bool>>,
}

impl Round<'_> {
    /// `work` says whether what follows may go on.
    fn attempt(&self, item: usize, work: impl FnOnce(&Step) -> Attempt<bool>) -> bool {
        let step = self.steps[item];
        if step.stage.lock().failed || !self.applier.books.wait_until_healthy() {
            return false;
        }
        let started_at = Instant::now();
        let result = work(step);
        let mut stage = step.stage.lock();
        stage.ended_at = Some(Instant::now());
        if stage.written {
            stage.write_started_at.get_or_insert(started_at);
        }
        if stage.destroyed {
            stage.destroyed_at.get_or_insert_with(Instant::now);
        }
        result.unwrap_or_else(|errors| {
            stage.failed = true;
            self.applier.walk.report(errors);
            false
        })
    }
}

impl Job for Round<'_> {
    fn start(&self, vertex: usize) -> Progress {
        let applier = self.applier;
        if self.selected.as_ref().is_some_and(|selected| !selected[vertex]) {
            return Progress::Blocked;
        }
        Progress::from(match self.order.operations[vertex] {
            Operation::Evaluate(node) => applier.evaluate(node),
            // Every way from one object to another leads through a barrier, so this is where a
            // result becomes durable before a dependent starts.
            Operation::Barrier => {
                self.order.dag.successors(vertex).is_empty() || applier.books.flush()
            }
            Operation::Write(item) => self.attempt(item, |step| applier.write(step)),
            Operation::Destroy(item) => self.attempt(item, |step| applier.destroy(step)),
            Operation::Decide(item) => self.attempt(item, |step| applier.decide(step)),
        })
    }
}
