//! What should come before what, and how firmly.

use super::cohort::{Cohort, Cohorts};
use super::{Layout, Work};

/// The strongest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Strength {
    /// Nothing can be evaluated, or decided, before what it reads. These form no cycle.
    Needed,
    /// A dependent's old object goes before its dependency's.
    Teardown,
    /// `create_before_destroy = true`.
    CreateFirst,
    /// `create_before_destroy = false`.
    DestroyFirst,
    /// The direction of a replacement that may turn round: inherited, then the default.
    Inherited,
    Default,
    /// An object goes before its successor at another address comes. This may turn round too.
    Succession,
    /// What usually works best, and can be done without.
    Customary,
    /// The same, for a dependency that only the new configuration has.
    Presumed,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Edge {
    pub first: usize,
    pub then: usize,
    pub strength: Strength,
    pub extent: Extent,
}

/// Which members of its cohorts an edge orders.
#[derive(Clone, Copy, Debug)]
pub(super) enum Extent {
    All,
    /// The two halves of each of this cohort's replacements.
    Halves(usize),
    /// The pairs under this key of `Cohorts::successions`.
    Successions([usize; 2]),
}

pub(super) fn edges(layout: Layout, cohorts: &Cohorts) -> Vec<Edge> {
    let undecided = cohorts.all.iter().filter(|cohort| cohort.like.work == Work::Decide);
    let mut rules = Rules { layout, undecided: undecided.collect(), edges: Vec::new() };
    for (read, reader) in layout.readers.edges() {
        rules.add(cohorts.end(read), cohorts.start(reader), Strength::Needed);
    }
    for &last in layout.last {
        rules.add(cohorts.before_last(), cohorts.start(last), Strength::Needed);
    }
    for (index, cohort) in cohorts.all.iter().enumerate() {
        let node = cohort.like.node;
        if cohort.writes() {
            rules.add(cohorts.start(node), cohort.write, Strength::Needed);
            rules.add(cohort.write, cohorts.end(node), Strength::Needed);
        }
        if cohort.destroys() {
            rules.add(cohorts.end(cohort.like.provider), cohort.destroy, Strength::Needed);
        }
        if cohorts.end(node) != node {
            rules.add(cohorts.start(node), cohorts.end(node), Strength::Needed);
        }
        rules.halves(index, cohort);
        // A deposed object still stands in for its successor, until that is written.
        for successor in cohorts.at(node).filter(|it| cohort.like.is_deposed && it.writes()) {
            rules.add(successor.write, cohort.destroy, Strength::Customary);
        }
        if layout.last.binary_search(&node).is_ok() {
            continue;
        }
        let halves = [(cohort.writes(), cohort.write), (cohort.destroys(), cohort.destroy)];
        for (_, half) in halves.into_iter().filter(|(exists, _)| *exists && !layout.last.is_empty())
        {
            rules.add(half, cohorts.before_last(), Strength::Needed);
        }

        let rested_on = &cohort.like.rested_on;
        let new = layout.ancestors[node].iter().filter(|it| rested_on.binary_search(it).is_err());
        let old = rested_on.iter().filter(|&&it| it != node);
        for (&below, stored) in old.map(|it| (it, true)).chain(new.map(|it| (it, false))) {
            cohorts.at(below).for_each(|dependency| rules.pair(cohort, dependency, stored));
        }
    }
    for &[old, new] in cohorts.successions.keys() {
        let (destroy, write) = (cohorts.all[old].destroy, cohorts.all[new].write);
        let (first, then) =
            if cohorts.all[old].lingers() { (write, destroy) } else { (destroy, write) };
        let extent = Extent::Successions([old, new]);
        rules.edges.push(Edge { first, then, strength: Strength::Succession, extent });
    }
    rules.edges
}

impl Cohort {
    pub(super) fn writes(&self) -> bool {
        self.like.work != Work::Destroy
    }

    pub(super) fn destroys(&self) -> bool {
        self.like.work != Work::Write
    }

    /// Whether the old objects stay until the new ones are in use.
    fn lingers(&self) -> bool {
        self.like.direction.create_first || self.like.work == Work::Decide
    }
}

struct Rules<'a> {
    layout: Layout<'a>,
    undecided: Vec<&'a Cohort>,
    edges: Vec<Edge>,
}

impl Rules<'_> {
    fn add(&mut self, first: usize, then: usize, strength: Strength) {
        self.edges.push(Edge { first, then, strength, extent: Extent::All });
    }

    fn halves(&mut self, index: usize, cohort: &Cohort) {
        let direction = cohort.like.direction;
        let strength = match (cohort.like.work, direction.explicit, direction.create_first) {
            (Work::Write | Work::Destroy, ..) => return,
            (Work::Decide, ..) => Strength::Needed,
            (Work::Replace, true, true) => Strength::CreateFirst,
            (Work::Replace, true, false) => Strength::DestroyFirst,
            (Work::Replace, false, true) => Strength::Inherited,
            (Work::Replace, false, false) => Strength::Default,
        };
        let (first, then) = match cohort.lingers() {
            true => (cohort.write, cohort.destroy),
            false => (cohort.destroy, cohort.write),
        };
        self.edges.push(Edge { first, then, strength, extent: Extent::Halves(index) });
    }

    /// The rules between a dependent and one of its dependencies, direct or not.
    fn pair(&mut self, dependent: &Cohort, dependency: &Cohort, stored: bool) {
        if dependent.like.module.diverges_by_key(&dependency.like.module) {
            return;
        }
        let usual = if stored { Strength::Customary } else { Strength::Presumed };
        if dependent.destroys() && dependency.destroys() {
            let firm = stored && !self.must_wait_for(dependent, dependency);
            let strength = if firm { Strength::Teardown } else { usual };
            self.add(dependent.destroy, dependency.destroy, strength);
        }
        if dependent.destroys() && dependency.like.work == Work::Decide {
            self.add(dependency.write, dependent.destroy, Strength::Needed);
        } else if dependent.destroys() && dependency.writes() && stored {
            match dependent.lingers() {
                true => self.add(dependency.write, dependent.destroy, usual),
                false => self.add(dependent.destroy, dependency.write, usual),
            }
        }
        if dependent.writes() && dependency.destroys() && dependency.like.work != Work::Decide {
            // An object that may yet be replaced keeps what it uses until that is decided.
            let undecided = dependent.like.work == Work::Decide;
            match dependency.lingers() || undecided {
                true => self.add(dependent.write, dependency.destroy, usual),
                false => self.add(dependency.destroy, dependent.write, usual),
            }
        }
    }

    /// Whether the dependent cannot be destroyed until the dependency's new object exists, because
    /// its provider is configured from that, or because a decision about it waits for that.
    fn must_wait_for(&self, dependent: &Cohort, dependency: &Cohort) -> bool {
        let rests_on =
            |node: usize, on: usize| self.layout.ancestors[node].binary_search(&on).is_ok();
        let hangs_on = |undecided: &Cohort| {
            let node = undecided.like.node;
            std::ptr::eq(undecided, dependent)
                || rests_on(dependent.like.node, node)
                || dependent.like.rested_on.binary_search(&node).is_ok()
        };
        let awaited = dependency.like.node;
        dependency.like.work == Work::Replace
            && !dependency.lingers()
            && (rests_on(dependent.like.provider, awaited)
                || self.undecided.iter().any(|it| rests_on(it.like.node, awaited) && hangs_on(it)))
    }
}
