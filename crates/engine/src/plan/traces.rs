//! Finds out why arguments and outputs are unknown, sensitive or ignored, for `firma why`.

use std::collections::HashSet;

use firma_config::decode::Decoded;
use firma_config::{IgnoreChanges, Subject};
use firma_eval::{Outside, Read};
use firma_model::{CauseStep, InstanceAddr, InstanceKey, Mode};
use firma_planfile::{Quality, Trace, Traces};
use firma_syntax::{Expr, Span};
use firma_value::{Marks, Path, Step, Str, Value};

use super::Planner;
use crate::compare::{self, reach};
use crate::graph::{NodeId, NodeKind, ROOT};
use crate::instance::{Instance, Seat};
use crate::walk::{Answers, At, Fork, Found, Reads, Repeated, Slot, WIDEST_FORK, Walk};

/// This bounds the depth of a search.
const MOST_VISITS: usize = 1024;

const QUALITIES: [Quality; 2] = [Quality::Unknown, Quality::Sensitive];

/// For each wide fork, the first of its branches that has a quality.
pub(super) type Carriers = Answers<Quality, Option<usize>>;

impl Planner<'_> {
    /// `object` is what exists of the instance, if anything does.
    pub(super) fn trace(&self, instance: &Instance, config: &Decoded, object: Option<&Value>) {
        if !self.options.trace_values {
            return;
        }
        let Instance { seat, declared, site, .. } = instance;
        let repeated = seat.each(self.walk).map(|each| (seat.node, each));
        let mut traces = object.map_or_default(|it| ignored(instance, &config.value, it));
        for (name, value) in config.value.entries().unwrap_or_default() {
            for quality in QUALITIES.into_iter().filter(|&quality| has(value, quality)) {
                let path = Path::attr(name.clone());
                let span = declared.body.span_of(&path);
                let mut search = Search::new(self, quality, &site.addr.key);
                search.chain.push(CauseStep::new(format!("{}.{name}", site.addr), span.as_ref()));
                let mut reads = config.reads.iter().filter(|(at, _)| compare::overlap(at, &path));
                let end = reads.find_map(|(_, read)| search.read(seat.at, repeated, read, &[]));
                traces.push(search.conclude(name.clone(), end));
            }
        }
        if !traces.is_empty() {
            self.traces.lock().insert(site.addr.to_string(), traces);
        }
    }

    /// Those of the instances, and those of the root module's outputs.
    pub(super) fn all_traces(&self) -> Traces {
        let mut traces = std::mem::take(&mut *self.traces.lock());
        let outputs = self.walk.graph.modules[ROOT].outputs.iter();
        for (name, &node) in outputs.filter(|_| self.options.trace_values) {
            for quality in QUALITIES {
                let mut search = Search::new(self, quality, &InstanceKey::None);
                if let end @ Some(_) = search.named(node, At::ROOT, &[]) {
                    let trace = search.conclude("".into(), end);
                    traces.entry(format!("output.{name}")).or_default().push(trace);
                }
            }
        }
        traces
    }
}

/// The arguments in which `ignore_changes` hides a difference.
fn ignored(instance: &Instance, config: &Value, object: &Value) -> Vec<Trace> {
    let Instance { declared, site, .. } = instance;
    let listed = match &declared.block.lifecycle.ignore_changes {
        IgnoreChanges::Paths(paths) if paths.is_empty() => return Vec::new(),
        IgnoreChanges::Paths(paths) => paths.first().map(|(_, span)| span),
        IgnoreChanges::All => None,
    };
    let heeded = site.effective(&object.unmarked_deep(), config, &[]);
    let trace = |(name, asked): &(Str, Value)| {
        let is_providers =
            asked.is_null() && site.schema.block.attributes.get(name).is_some_and(|it| it.computed);
        if is_providers || compare::alike(&asked.unmarked_deep(), heeded.get(name)?) {
            return None;
        }
        let span = declared.body.span_of(&Path::attr(name.clone()));
        Some(Trace {
            quality: Quality::Ignored,
            argument: name.clone(),
            summary: "the object differs from the configuration, and ignore_changes lets it".into(),
            chain: vec![
                CauseStep::new(format!("{}.{name}", site.addr), span.as_ref()),
                CauseStep::new("ignore_changes", listed.or(Some(&declared.block.span))),
            ],
            upstream: None,
        })
    };
    config.entries().unwrap_or_default().iter().filter_map(trace).collect()
}

fn has(value: &Value, quality: Quality) -> bool {
    match quality {
        Quality::Unknown => !value.is_wholly_known(),
        Quality::Sensitive => value.deep_marks().contains(Marks::SENSITIVE),
        Quality::Ignored => false,
    }
}

/// Where a chain ends: what there is to say of it, and the attribute if it is one.
type End = (String, Option<(InstanceAddr, Str)>);

/// Goes back through those reads alone whose values have the quality, so it seldom turns round.
struct Search<'w> {
    walk: &'w Walk<'w>,
    carriers: &'w Carriers,
    quality: Quality,
    key: InstanceKey,
    chain: Vec<CauseStep>,
    visited: HashSet<(NodeId, At)>,
}

impl<'w> Search<'w> {
    fn new(planner: &'w Planner, quality: Quality, key: &InstanceKey) -> Self {
        let (chain, visited) = Default::default();
        let Planner { walk, carriers, .. } = planner;
        Self { walk, carriers, quality, key: key.clone(), chain, visited }
    }

    fn conclude(self, argument: Str, end: Option<End>) -> Trace {
        let (summary, upstream) = end.unwrap_or_else(|| self.own_expression());
        let Self { quality, chain, .. } = self;
        Trace { quality, argument, summary: summary.into(), chain, upstream }
    }

    /// The end at a link that has the quality from nothing that it reads.
    fn own_expression(&self) -> End {
        let name = self.chain.last().map_or("", |link| &link.subject);
        let summary = match self.quality {
            _ if self.visited.len() >= MOST_VISITS => format!("the search stopped at {name}"),
            Quality::Sensitive => format!("the expression of {name} makes it sensitive"),
            _ => format!("the expression of {name} gets its value during the apply"),
        };
        (summary, None)
    }

    /// Adds a link, and gives its name.
    fn link(&mut self, node: NodeId, at: At, span: Option<&Span>) -> String {
        let name = self.walk.name(node, at);
        self.chain.push(CauseStep::new(&*name, span));
        name
    }

    /// `rest` is what the reader goes on to take from the value of this read.
    fn read(&mut self, at: At, repeated: Repeated<'w>, read: &Read, rest: &[Step]) -> Option<End> {
        let walk = self.walk;
        let (root, steps, each) = match read {
            Read::Reference { root, steps, each, .. } => (root, [steps, rest].concat(), each),
            Read::Call { name, outside, span } => {
                let waits = *outside == Outside::EachCall;
                return (waits && self.quality == Quality::Unknown).then(|| {
                    self.chain.push(CauseStep::new(format!("{name}()"), Some(span)));
                    (format!("{name}() is called during the apply"), None)
                });
            }
        };
        let (subject, used) = Subject::parse(root, &steps)?;
        if let (Subject::Each, Some((node, each))) = (&subject, repeated) {
            let (first, inner) = steps.split_first()?;
            let value =
                each.value.as_ref().filter(|_| first.name().is_some_and(|it| &**it == "value"))?;
            if !has(&reach(value, inner), self.quality) {
                return None;
            }
            self.chain.push(CauseStep::new("each.value", walk.graph.span(node)));
            let own = match &each.key {
                InstanceKey::Name(key) => [&[Step::Key(key.clone())], inner].concat(),
                _ => Vec::new(),
            };
            let expr = walk.graph.repetition(node).and_then(|it| it.expr());
            let end = expr
                .zip(walk.expansion(node, at))
                .and_then(|(expr, expansion)| self.within(node, at, expr, &expansion.reads, &own));
            return end.or_else(|| Some(self.own_expression()));
        }
        match walk.find(at, &subject, &steps, used)? {
            Found::Named { node, at, used } => self.named(node, at, steps.get(used..)?),
            Found::Instance { node, at, index, used } => {
                self.instance(Seat { node, at, index }, steps.get(used..)?)
            }
            // Its key names no instance.
            Found::Resource { used, .. } | Found::Call { used, .. }
                if used + rest.len() < steps.len() =>
            {
                None
            }
            Found::Resource { node, at, .. } => self
                .instances(node, at, each, |it, index| it.instance(Seat { node, at, index }, each)),
            Found::Module { at, .. } => self.module(at, &[]),
            Found::Call { node, at, .. } => self.instances(node, at, each, |it, index| {
                it.module(walk.child(node, at, index)?, each)
            }),
        }
    }

    /// Follows the first branch of a fork that has the quality.
    fn fork(
        &mut self,
        fork: Fork,
        mut branches: impl ExactSizeIterator<Item = usize>,
        follow: impl Fn(&mut Self, usize) -> Option<End>,
    ) -> Option<End> {
        if branches.len() <= WIDEST_FORK {
            return branches.find_map(|branch| follow(self, branch));
        }
        let first = self.carriers.get_or_find(fork, self.quality, || {
            let (key, chain, visited) = (InstanceKey::None, Vec::new(), self.visited.clone());
            let mut trial = Self { key, chain, visited, ..*self };
            branches.find(|&branch| follow(&mut trial, branch).is_some())
        });
        follow(self, first?)
    }

    /// For a block that is read whole. Readers mostly use the instance with their own key.
    fn instances(
        &mut self,
        node: NodeId,
        at: At,
        steps: &[Step],
        follow: impl Fn(&mut Self, usize) -> Option<End>,
    ) -> Option<End> {
        let expansion = self.walk.expansion(node, at)?;
        let own = expansion.position(&self.key).and_then(|index| follow(self, index));
        let all = 0..expansion.instances.len();
        own.or_else(|| self.fork(Fork::Instances(node, at, steps.to_vec()), all, follow))
    }

    /// Follows the reads that give the expression of `node` in `at` its value at `steps`.
    fn within(
        &mut self,
        node: NodeId,
        at: At,
        expr: &Expr,
        reads: &Reads,
        steps: &[Step],
    ) -> Option<End> {
        let (written_in, repeated) = self.walk.written_in(node, at);
        reads.parts(expr, steps).into_iter().find_map(|part| {
            let positions = reads.positions(&part).iter().copied();
            self.fork(Fork::Reads(node, at, part.clone()), positions, |it, position| {
                let (read, rest) = reads.at(&part, position);
                it.read(written_in, repeated, read, rest)
            })
        })
    }

    fn module(&mut self, at: At, steps: &[Step]) -> Option<End> {
        self.walk.outputs_read(at, steps).find_map(|(output, rest)| self.named(output, at, rest))
    }

    fn named(&mut self, node: NodeId, at: At, steps: &[Step]) -> Option<End> {
        let walk = self.walk;
        let Slot::Named { value, reads, .. } = walk.slot(node, at)? else { return None };
        let (expr, declared) = match &walk.graph.nodes[node].kind {
            NodeKind::Variable { variable, argument } => {
                (argument.map(|it| &it.expr), variable.sensitive.then_some(&variable.span))
            }
            NodeKind::Local(local) => (Some(&local.expr), None),
            NodeKind::Output(output) => {
                (Some(&output.expr), output.sensitive.then_some(&output.span))
            }
            _ => return None,
        };
        let declared = declared.filter(|_| self.quality == Quality::Sensitive);
        let is_worthwhile = declared.is_some() || has(&reach(value, steps), self.quality);
        if !is_worthwhile || self.visited.len() >= MOST_VISITS || !self.visited.insert((node, at)) {
            return None;
        }
        let name = self.link(node, at, declared.or(walk.graph.span(node)));
        let further = expr.and_then(|expr| self.within(node, at, expr, reads, steps));
        let said = declared.map(|_| (format!("{name} is declared with sensitive = true"), None));
        further.or(said).or_else(|| Some(self.own_expression()))
    }

    fn instance(&mut self, seat: Seat, steps: &[Step]) -> Option<End> {
        let walk = self.walk;
        let value = &seat.outcome(walk)?.value;
        if !has(&reach(value, steps), self.quality) {
            return None;
        }
        let mut attributes = value.entries().unwrap_or_default().iter();
        let attribute = steps.first().and_then(Step::name).or_else(|| {
            attributes.find(|(_, value)| has(value, self.quality)).map(|(name, _)| name)
        });
        let addr = seat.addr(walk);
        let name = attribute.map_or_else(|| addr.to_string(), |it| format!("{addr}.{it}"));
        self.chain.push(CauseStep::new(&*name, walk.graph.span(seat.node)));
        let summary = match (self.quality, addr.mode()) {
            (Quality::Sensitive, _) => {
                format!("the provider or the state marks {name} as sensitive")
            }
            (_, Mode::Managed) => format!("the provider gives {name} its value during the apply"),
            _ => format!("{addr} is read during the apply"),
        };
        Some((summary, attribute.map(|it| (addr, it.clone()))))
    }
}
