//! Follows reads through variables, locals and outputs, and gathers the leads at their ends.

use std::collections::HashSet;
use std::sync::Arc;

use firma_config::Subject;
use firma_eval::{Outside, Read};
use firma_model::{Cause, CauseKind, CauseOrigin, CauseStep, InstanceKey, Mode};
use firma_state::SourcesRecord;
use firma_syntax::{Expr, Span};
use firma_value::{Step, Value};

use super::crowd::{Crowd, Crowds};
use super::lead::{End, Lead, Object, Weight};
use crate::graph::{NodeId, NodeKind, ROOT};
use crate::guard::sources::{Ledger, SourceStatus};
use crate::guard::usage::{join_steps, resolve_each_value};
use crate::instance::Seat;
use crate::walk::{At, Fork, Found, Reads, Repeated, Slot, WIDEST_FORK, Walk};

/// This bounds the cost of one argument, or of one branch of a crowd, and the length of its chains.
const MOST_VISITS: usize = 4096;

/// What a search looks at.
#[derive(Clone, Copy)]
pub(crate) struct Ground<'w> {
    pub walk: &'w Walk<'w>,
    pub ledger: &'w Ledger<'w>,
    pub crowds: &'w Crowds,
    /// The sources from which the reader was last applied.
    pub then: Option<&'w SourcesRecord>,
}

/// On whose behalf a search runs.
pub(super) enum Seeker {
    Reader(InstanceKey),
    /// All readers of a fork in this module instance.
    Crowd(At),
}

pub(super) struct Search<'w> {
    ground: Ground<'w>,
    seeker: Seeker,
    most_visits: usize,
    chain: Vec<CauseStep>,
    keys: Vec<InstanceKey>,
    visited: HashSet<(NodeId, At, Vec<Step>)>,
    pub leads: Vec<Lead>,
}

impl<'w> Search<'w> {
    pub fn new(ground: Ground<'w>, seeker: Seeker) -> Self {
        let (chain, keys, visited, leads) = Default::default();
        Self { ground, seeker, most_visits: MOST_VISITS, chain, keys, visited, leads }
    }

    fn lead(&mut self, end: End) {
        self.leads.push(Lead { chain: self.chain.clone(), keys: self.keys.clone(), end });
    }

    /// `node` is the source that changed, or may have.
    pub fn find(&mut self, weight: Weight, kind: CauseKind, node: Option<NodeId>, summary: String) {
        let graph = self.ground.walk.graph;
        let origin = (node.filter(|_| weight == Weight::Certain))
            .map_or(CauseOrigin::Unknown, |node| graph.get_origin(node, kind));
        self.lead(End::Source(weight, Cause { origin, ..Cause::new(kind, summary) }.into()));
    }

    fn through(&mut self, subject: String, span: Option<&Span>, go_on: impl FnOnce(&mut Self)) {
        self.chain.push(CauseStep::new(subject, span));
        go_on(self);
        self.chain.pop();
    }

    fn under(&mut self, key: Option<InstanceKey>, go_on: impl FnOnce(&mut Self)) {
        let outer = self.keys.len();
        self.keys.extend(key);
        go_on(self);
        self.keys.truncate(outer);
    }

    /// Takes all `width` branches of a fork, or else shares them as a crowd. A crowd holds all that
    /// lies in its own module instance, and only points to what the other instances may reach too.
    fn fork(&mut self, fork: Fork, width: usize, branches: impl FnOnce(&mut Self)) {
        let (ground, at) = (self.ground, fork.at());
        let steps = |at| ground.walk.frame(at).addr.steps();
        if width <= WIDEST_FORK
            || matches!(self.seeker, Seeker::Crowd(home) if steps(at).starts_with(steps(home)))
        {
            return branches(self);
        }
        let then = ground.then.map(|it| std::ptr::from_ref(it).addr());
        let crowd = ground.crowds.get_or_find(fork, then, || {
            let most_visits = MOST_VISITS * width;
            let mut search = Self { most_visits, ..Self::new(ground, Seeker::Crowd(at)) };
            branches(&mut search);
            Arc::new(Crowd::new(search.leads))
        });
        if !crowd.is_empty() {
            self.lead(End::Crowd(crowd));
        }
    }

    fn is_first_visit(&mut self, node: NodeId, at: At, steps: &[Step]) -> bool {
        self.visited.len() < self.most_visits
            && self.chain.len() < MOST_VISITS
            && self.visited.insert((node, at, steps.to_vec()))
    }

    /// How much the source of `node` explains, if it may have changed.
    fn weigh_source(&self, node: NodeId, value: Option<&Value>, steps: &[Step]) -> Option<Weight> {
        let Ground { walk, ledger, then, .. } = self.ground;
        get_weight(ledger.get_status(then?, &walk.graph.name(node), value, steps))
    }

    /// `rest` is what the reader goes on to take from the value of this read.
    pub fn read(&mut self, at: At, repeated: Repeated<'w>, read: &Read, rest: &[Step]) {
        let walk = self.ground.walk;
        let (root, steps, each) = match read {
            Read::Reference { root, steps, each, .. } => (root, steps, each),
            Read::Call { name, outside, span } => {
                let weight = match outside {
                    Outside::PlanTime | Outside::EachCall => Weight::Certain,
                    Outside::Surroundings => Weight::Possible,
                };
                return self.through(format!("{name}()"), Some(span), |it| {
                    it.find(weight, CauseKind::Input, None, format!("{name}() has a new value"))
                });
            }
        };
        let Some((subject, used)) = Subject::parse(root, steps) else { return };
        let written = steps.len();
        let steps = join_steps(steps, each, rest);
        if let Some((node, steps)) = resolve_each_value(&subject, repeated, &steps) {
            return self.expansion(node, at, &steps);
        }
        let key_in = |at: At| Some(walk.frame(at).each.key.clone());
        match walk.find(at, &subject, &steps, used) {
            Some(Found::Named { node, at: inner, used }) => self
                .under(key_in(inner).filter(|_| inner != at), |it| {
                    it.named(node, inner, &steps[used..])
                }),
            Some(Found::Instance { node, at, index, used }) => {
                let seat = Seat { node, at, index };
                let key = seat.each(walk).map(|each| each.key.clone());
                self.under(key, |it| it.instance(seat, &steps[used..], true))
            }
            Some(Found::Module { at, .. }) => self.under(key_in(at), |it| it.module(at, &[])),
            // Its key names no instance, and the graph has it wait for nothing more than this.
            Some(Found::Resource { node, at, used } | Found::Call { node, at, used })
                if used < written =>
            {
                self.expansion(node, at, &[])
            }
            Some(Found::Resource { node, at, .. }) => {
                self.instances(node, at, each, |it, index| {
                    it.instance(Seat { node, at, index }, each, false)
                })
            }
            Some(Found::Call { node, at, .. }) => self.instances(node, at, each, |it, index| {
                walk.child(node, at, index).into_iter().for_each(|child| it.module(child, each))
            }),
            None => {}
        }
    }

    /// Follows the reads that give the expression of `node` in `at` its value at `steps`.
    fn within(&mut self, node: NodeId, at: At, expr: &Expr, reads: &Reads, steps: &[Step]) {
        let (written_in, repeated) = self.ground.walk.written_in(node, at);
        for part in reads.parts(expr, steps) {
            let positions = reads.positions(&part);
            self.fork(Fork::Reads(node, at, part.clone()), positions.len(), |it| {
                for (read, rest) in positions.iter().map(|&position| reads.at(&part, position)) {
                    it.read(written_in, repeated, read, rest);
                }
            });
        }
    }

    pub fn expansion(&mut self, node: NodeId, at: At, steps: &[Step]) {
        if !self.is_first_visit(node, at, steps) {
            return;
        }
        let (walk, graph) = (self.ground.walk, self.ground.walk.graph);
        let expr = graph.repetition(node).and_then(|it| it.expr());
        self.through(walk.name(node, at), expr.map(Expr::span).or(graph.span(node)), |it| {
            if let Some(weight) = it.weigh_source(node, None, &[]) {
                let summary = format!("the instances of {} were edited", graph.name(node));
                it.find(weight, CauseKind::Edit, Some(node), summary);
            }
            if let Some((expr, expansion)) = expr.zip(walk.expansion(node, at)) {
                it.within(node, at, expr, &expansion.reads, steps);
            }
        });
    }

    fn named(&mut self, node: NodeId, at: At, steps: &[Step]) {
        let walk = self.ground.walk;
        let Some(Slot::Named { value, reads }) = walk.slot(node, at) else { return };
        if !self.is_first_visit(node, at, steps) {
            return;
        }
        let (expr, is_input) = match &walk.graph.nodes[node].kind {
            NodeKind::Variable { argument, .. } => (argument.map(|it| &it.expr), at.module == ROOT),
            NodeKind::Local(local) => (Some(&local.expr), false),
            NodeKind::Output(output) => (Some(&output.expr), false),
            _ => return,
        };
        let name = walk.name(node, at);
        self.through(name.clone(), walk.graph.span(node), |it| {
            let mut weight = it.weigh_source(node, expr.is_none().then_some(value), steps);
            if is_input && !value.deep_marks().is_empty() {
                weight = weight.max(Some(Weight::Possible));
            }
            match weight {
                Some(weight) if is_input => {
                    it.find(weight, CauseKind::Input, Some(node), format!("{name} has a new value"))
                }
                Some(weight) => {
                    it.find(weight, CauseKind::Edit, Some(node), format!("{name} was edited"))
                }
                None => {}
            }
            expr.into_iter().for_each(|expr| it.within(node, at, expr, reads, steps));
        });
    }

    fn module(&mut self, at: At, steps: &[Step]) {
        for (output, rest) in self.ground.walk.outputs_read(at, steps) {
            self.named(output, at, rest);
        }
    }

    /// For a resource or a call that is read whole, of whose instances `visit` follows `steps`.
    fn instances(
        &mut self,
        node: NodeId,
        at: At,
        steps: &[Step],
        visit: impl Fn(&mut Self, usize),
    ) {
        self.expansion(node, at, &[]);
        let Some(expansion) = self.ground.walk.expansion(node, at) else { return };
        let count = expansion.instances.len();
        self.fork(Fork::Instances(node, at, steps.to_vec()), count, |it| {
            let own = match &it.seeker {
                Seeker::Reader(key) => expansion.position(key),
                Seeker::Crowd(_) => None,
            };
            for index in own.into_iter().chain((0..count).filter(|&index| Some(index) != own)) {
                it.under(Some(expansion.instances[index].key.clone()), |it| visit(it, index));
            }
        });
    }

    /// `is_alone` says that the read named this instance and no other.
    fn instance(&mut self, seat: Seat, steps: &[Step], is_alone: bool) {
        let Ground { walk, ledger, then, .. } = self.ground;
        let Some(outcome) = seat.outcome(walk) else { return };
        let is_data = walk.graph.resource_name(seat.node).mode == Mode::Data;
        let visit = || [&[Step::Index(seat.index)], steps].concat();
        if (outcome.story.is_none() && !is_data)
            || !self.is_first_visit(seat.node, seat.at, &visit())
        {
            return;
        }
        let addr = seat.addr(walk);
        self.through(addr.to_string(), walk.graph.span(seat.node), |it| {
            match outcome.story.as_deref() {
                Some(story) if !is_data => {
                    if let Some(object) = Object::read(story, &outcome.value, steps, is_alone) {
                        it.lead(End::Object(Box::new(object)));
                    }
                }
                Some(story) => {
                    let weight =
                        if story.awaits.is_empty() { Weight::Certain } else { Weight::Possible };
                    it.find(
                        weight,
                        CauseKind::Input,
                        Some(seat.node),
                        format!("{addr} is read during the apply"),
                    );
                    let repeated = seat.each(walk).map(|each| (seat.node, each));
                    story.awaits.iter().for_each(|read| it.read(seat.at, repeated, read, &[]));
                }
                None => {
                    let status =
                        then.map(|then| ledger.get_data_status(then, &addr, &outcome.value));
                    if let Some(weight) = status.and_then(get_weight) {
                        it.find(
                            weight,
                            CauseKind::Input,
                            Some(seat.node),
                            format!("{addr} has a new value"),
                        );
                    }
                }
            }
        });
    }
}

fn get_weight(status: SourceStatus) -> Option<Weight> {
    match status {
        SourceStatus::Unchanged => None,
        SourceStatus::Changed => Some(Weight::Certain),
        SourceStatus::Unverifiable => Some(Weight::Unverifiable),
    }
}
