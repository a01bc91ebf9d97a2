//! Items that no rule can tell apart are ordered as one, so the work does not grow with `count`.

use std::collections::{BTreeMap, HashMap};

use firma_model::ModuleInstance;

use super::{Item, Layout, Succession, Work};

/// Whether a cohort spans all instances of its block's module, or lies in one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Grain {
    Block,
    Module,
}

pub(super) struct Cohort {
    /// What the members share. If they may lie in any instance of their module, it names the root.
    pub like: Item,
    pub members: Vec<usize>,
    /// Its two vertices in the graph of cohorts.
    pub write: usize,
    pub destroy: usize,
}

/// The graph of cohorts has two vertices for each node, one before the last nodes, then two for each cohort.
pub(super) struct Cohorts {
    pub all: Vec<Cohort>,
    by_node: Vec<Vec<usize>>,
    /// By a destroying and a creating cohort, their items that act on one object.
    pub successions: BTreeMap<[usize; 2], Vec<[usize; 2]>>,
}

impl Cohorts {
    pub fn of(layout: Layout, items: &[Item], grain: Grain) -> Self {
        let by_node = vec![Vec::new(); layout.readers.len()];
        let mut cohorts = Self { all: Vec::new(), by_node, successions: BTreeMap::new() };
        let (mut destroyers, mut creators) = (Vec::new(), HashMap::new());
        let mut known: HashMap<Item, usize> = HashMap::new();
        let root = ModuleInstance::root();
        for (index, item) in items.iter().enumerate() {
            // A decision holds back all readers of its block.
            let is_told_apart = grain == Grain::Module && item.work != Work::Decide;
            let module = if is_told_apart { &item.module } else { &root };
            let like =
                Item { module: module.clone(), succession: Succession::default(), ..item.clone() };
            let cohort = *known.entry(like).or_insert_with_key(|like| {
                let (like, write) = (like.clone(), cohorts.vertices());
                cohorts.by_node[like.node].push(cohorts.all.len());
                cohorts.all.push(Cohort { like, members: Vec::new(), write, destroy: write + 1 });
                cohorts.all.len() - 1
            });
            cohorts.all[cohort].members.push(index);
            let Succession { destroys, creates } = item.succession;
            if let Some(number) = destroys.filter(|_| cohorts.all[cohort].destroys()) {
                destroyers.push((number, cohort, index));
            }
            if let Some(number) = creates.filter(|_| cohorts.all[cohort].writes()) {
                creators.insert(number, (cohort, index));
            }
        }
        for (number, old_cohort, old_item) in destroyers {
            if let Some(&(new_cohort, new_item)) = creators.get(&number) {
                let pairs = cohorts.successions.entry([old_cohort, new_cohort]).or_default();
                pairs.push([old_item, new_item]);
            }
        }
        cohorts
    }

    pub fn nodes(&self) -> usize {
        self.by_node.len()
    }

    pub fn vertices(&self) -> usize {
        2 * (self.nodes() + self.all.len()) + 1
    }

    /// The vertex that evaluates a node.
    pub fn start(&self, node: usize) -> usize {
        node
    }

    /// The vertex after which a node's values can be read.
    pub fn end(&self, node: usize) -> usize {
        if self.by_node[node].is_empty() { node } else { self.nodes() + node }
    }

    /// The vertex between all other changes and the nodes that wait for them.
    pub fn before_last(&self) -> usize {
        2 * self.nodes()
    }

    pub fn at(&self, node: usize) -> impl Iterator<Item = &Cohort> {
        self.by_node[node].iter().map(|&cohort| &self.all[cohort])
    }
}
