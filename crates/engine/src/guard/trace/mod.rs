//! Follows what an argument read back to whatever changed, and weighs what it finds by its values.

mod crowd;
mod lead;
mod search;

use std::collections::HashSet;
use std::sync::Arc;

use firma_eval::Read;
use firma_model::{Cause, CauseKind, CauseStep, ConsentKind, InstanceKey, UnrequestedRoot};
use firma_value::{Path, Value};

use super::{Flow, is_substitution, print_path};
use crate::compare;
use crate::graph::NodeId;
use crate::instance::Seat;
use crate::walk::At;
pub(crate) use crowd::Crowds;
use crowd::{Choice, Crowd};
use lead::{End, Lead, Object, Weight};
pub(crate) use search::Ground;
use search::{Search, Seeker};

/// Up to this many leads of a crowd, or of one sort in it, are weighed one by one.
const MOST_WEIGHED: usize = 64;
/// A shorter text may stand inside another by chance.
const SHORTEST_PART: usize = 6;

#[derive(Default)]
pub(crate) struct Explanation {
    pub causes: Vec<Cause>,
    pub flow: Flow,
}

impl From<Cause> for Explanation {
    fn from(cause: Cause) -> Self {
        Self { causes: vec![cause], flow: Flow::default() }
    }
}

impl FromIterator<Self> for Explanation {
    fn from_iter<I: IntoIterator<Item = Self>>(parts: I) -> Self {
        parts.into_iter().fold(Self::default(), |mut all, part| {
            all.causes.extend(part.causes);
            all.flow.join(part.flow);
            all
        })
    }
}

/// What a crowd can tell of how one of its leads bears on a reader.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Bearing {
    Unknown,
    /// The reader had text that this object loses.
    Gave,
    /// It had that of others.
    Beside,
}

struct Finding {
    weight: Weight,
    cause: Cause,
    flow: Flow,
}

impl Finding {
    fn flows(&self) -> bool {
        self.flow.replaced || self.flow.replaced_exempt || !self.flow.undecided.is_empty()
    }
}

/// Explains one path of one instance.
pub(crate) struct Tracer<'w> {
    ground: Ground<'w>,
    key: InstanceKey,
    /// The text of the value that is being left behind. It shows which of several objects gave it.
    old: Vec<String>,
    /// That of the value that takes its place, if it is known.
    new: Option<Vec<String>>,
    crowds: HashSet<*const Crowd>,
    found: Vec<Finding>,
}

impl<'w> Tracer<'w> {
    pub fn new(ground: Ground<'w>, key: &InstanceKey) -> Self {
        let (old, new, crowds, found) = Default::default();
        Self { ground, key: key.clone(), old, new, crowds, found }
    }

    /// Why the configuration of an instance, which read `reads`, gives `new` and not `old` at `path`.
    pub fn argument(
        mut self,
        seat: Seat,
        path: &Path,
        reads: &[(Path, Read)],
        old: &Value,
        new: &Value,
    ) -> Explanation {
        let Ground { walk, ledger, then, .. } = self.ground;
        let span = walk.graph.declared(seat.node).map(|it| it.span_of(path));
        let steps = print_path(path);
        let chain =
            [CauseStep::new(format!("{}.{}", seat.addr(walk), steps.join(".")), span.as_ref())];
        self.old = compare::leaves(old);
        self.new = new.is_wholly_known().then(|| compare::leaves(new));

        let mut search = self.search();
        // Sources that lack the block belong to another address: the object has moved since.
        let block = walk.graph.name(seat.node);
        let knows_block = then.is_some_and(|then| ledger.changed(then, &block).is_some());
        let argument = format!("{block}.{}", steps.first().map_or("", |name| name));
        if let Some(then) = then.filter(|_| knows_block)
            && ledger.changed(then, &argument).unwrap_or_else(|| ledger.has(&argument))
        {
            search.find(Weight::Certain, CauseKind::Edit, Some(seat.node), "it was edited".into());
        }
        let repeated = seat.each(walk).map(|each| (seat.node, each));
        for (_, read) in reads.iter().filter(|(at, _)| compare::overlap(at, path)) {
            search.read(seat.at, repeated, read, &[]);
        }
        self.follow_all(&chain, search.leads);

        let fallback = match knows_block {
            true => Cause::new(CauseKind::Input, "something that it reads has a new value"),
            false => Cause::new(CauseKind::Edit, "its configuration changed"),
        };
        // With no record, an edit is likelier than an object that changed somewhere.
        let least =
            if then.is_some() || self.new.is_none() { Weight::Possible } else { Weight::Certain };
        let mut explanation = self.conclude(least, Cause { chain: chain.into(), ..fallback });
        explanation.causes.iter_mut().for_each(|cause| cause.path = Some(path.clone()));
        explanation
    }

    /// Why the block `node` makes the instance with this tracer's key, or no longer does.
    pub fn repetition(mut self, node: NodeId, at: At, fallback: &str) -> Explanation {
        if let InstanceKey::Name(name) = &self.key {
            self.old = vec![name.to_string()];
        }
        let mut search = self.search();
        search.expansion(node, at, &[]);
        self.follow_all(&[], search.leads);
        let walk = self.ground.walk;
        let chain = [CauseStep::new(walk.name(node, at), walk.graph.span(node))].into();
        self.conclude(Weight::Certain, Cause { chain, ..Cause::new(CauseKind::Edit, fallback) })
    }

    fn search(&self) -> Search<'w> {
        Search::new(self.ground, Seeker::Reader(self.key.clone()))
    }

    /// The best findings of at least this weight.
    fn conclude(self, least: Weight, fallback: Cause) -> Explanation {
        let mut found = self.found;
        let is_candidate = |finding: &&Finding| {
            self.ground.then.is_some()
                && finding.weight <= Weight::Possible
                && finding.cause.upstream.is_none()
        };
        let by_elimination =
            merge_candidates(found.iter().filter(is_candidate).map(|it| &it.cause));
        let fallback = by_elimination.unwrap_or(fallback);
        let surest_flow = found.iter().filter(|it| it.flows()).map(|it| it.weight).max();
        let best = found.iter().map(|it| it.weight).max().filter(|best| *best >= least);
        found
            .retain(|it| Some(it.weight) == best || (Some(it.weight) == surest_flow && it.flows()));
        let explain = |Finding { cause, flow, .. }| Explanation { causes: vec![cause], flow };
        if found.is_empty() { fallback.into() } else { found.into_iter().map(explain).collect() }
    }

    fn follow_all(&mut self, way: &[CauseStep], leads: Vec<Lead>) {
        match leads.len() > MOST_WEIGHED {
            true => self.follow_among(way, &Crowd::new(leads)),
            false => leads.iter().for_each(|lead| self.follow(way, lead, Bearing::Unknown)),
        }
    }

    fn follow_among(&mut self, way: &[CauseStep], crowd: &Crowd) {
        let Choice { leads, undecided } = crowd.choose(&self.key, &self.old);
        let mut givers = leads.iter().filter(|(_, gave)| *gave).map(|(lead, _)| lead).peekable();
        // A known value may hide what else it took, as under a hash, and that may have been asked for.
        let are_beside =
            givers.peek().is_some() && (self.new.is_none() || !givers.any(|it| it.is_unasked()));
        let others = if are_beside { Bearing::Beside } else { Bearing::Unknown };
        let earlier = self.found.len();
        for (lead, gave) in leads {
            self.follow(way, lead, if gave { Bearing::Gave } else { others });
        }
        let flows = self.found[earlier..].iter_mut().filter(|it| !it.flow.undecided.is_empty());
        if let Some(surest) = flows.max_by_key(|it| it.weight) {
            surest.flow.undecided.extend(undecided);
        }
    }

    /// `way` leads from the reader to where the lead's own chain starts.
    fn follow(&mut self, way: &[CauseStep], lead: &Lead, bearing: Bearing) {
        let way = [way, &lead.chain].concat();
        let finding = match &lead.end {
            End::Source(weight, cause) => {
                Some(Finding { weight: *weight, cause: Cause::clone(cause), flow: Flow::default() })
            }
            End::Object(object) => self.echo(object).or_else(|| self.weigh(object, bearing)),
            End::Crowd(crowd) if self.crowds.insert(Arc::as_ptr(crowd)) => {
                return self.follow_among(&way, crowd);
            }
            End::Crowd(_) => None,
        };
        if let Some(mut finding) = finding {
            finding.cause.chain = way.into();
            self.found.push(finding);
        }
    }

    fn weigh(&self, object: &Object, bearing: Bearing) -> Option<Finding> {
        let Object { stored, after, .. } = object;
        let cause = object.cause.clone()?;
        let had = |text: &String| {
            let is_in = |old: &String| text.len() >= SHORTEST_PART && old.contains(text);
            self.old.iter().any(|old| old == text || is_in(old))
        };
        let gave_it = bearing == Bearing::Gave || object.lost().iter().any(had);
        // An unknown value is no part of a known one, so it is the last thing to blame for that.
        if !gave_it && !after.is_known() && self.new.is_some() {
            return Some(Finding { weight: Weight::Possible, cause, flow: Flow::default() });
        }
        let is_sole = || after.is_wholly_known() && self.accounts_for(stored, after);
        let weight = match bearing {
            _ if gave_it && cause.unrequested_root.is_some() && is_sole() => Weight::Sole,
            _ if gave_it => Weight::Certain,
            Bearing::Beside => object.weight.min(Weight::Likely),
            _ => object.weight,
        };
        Some(Finding { weight, cause, flow: object.flow.clone() })
    }

    /// Where all that changed is that a held path now reads as it is, and not as it was configured.
    fn echo(&self, Object { addr, holds, .. }: &Object) -> Option<Finding> {
        // With no record, a value where there was none may well come from a new argument.
        holds.iter().find(|(wanted, found)| {
            (self.ground.then.is_some() || !compare::is_blank(wanted))
                && self.accounts_for(wanted, found)
        })?;
        let summary = format!("it reads a value that never matched in {addr}");
        let cause = Cause {
            unrequested_root: Some(UnrequestedRoot {
                kind: ConsentKind::Provider,
                root: addr.clone(),
            }),
            upstream: Some(addr.clone()),
            ..Cause::new(CauseKind::Phantom, summary)
        };
        Some(Finding { weight: Weight::Certain, cause, flow: Flow::default() })
    }

    fn accounts_for(&self, from: &Value, to: &Value) -> bool {
        self.new.as_ref().is_some_and(|new| is_substitution(&self.old, new, from, to))
    }
}

/// One cause for the sources that may have changed, where none is known to have.
fn merge_candidates<'c>(candidates: impl Iterator<Item = &'c Cause>) -> Option<Cause> {
    const MAX_NAMED: usize = 3;
    let mut summaries = HashSet::new();
    let mut candidates: Vec<_> =
        candidates.filter(|cause| summaries.insert(&cause.summary)).collect();
    // Inputs come first, since an edit excuses more than an input does.
    candidates.sort_by_key(|cause| cause.kind != CauseKind::Input);
    let mut named: Vec<_> =
        candidates.iter().take(MAX_NAMED).map(|cause| &*cause.summary).collect();
    named.extend((candidates.len() > MAX_NAMED).then_some("something else that it reads changed"));
    Some(Cause { summary: named.join(", or ").into(), ..Cause::clone(candidates.first()?) })
}
