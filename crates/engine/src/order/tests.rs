use std::sync::Arc;

use firma_model::InstanceKey;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

/// Node 0 is the provider, and the others are resources.
const NODES: usize = 7;
const MOSTLY_REPLACEMENTS: [Work; 5] =
    [Work::Write, Work::Destroy, Work::Replace, Work::Replace, Work::Replace];
const WITH_DECISIONS: [Work; 4] = [Work::Write, Work::Destroy, Work::Replace, Work::Decide];

#[derive(Debug)]
struct Case {
    readers: Dag,
    ancestors: Vec<Arc<[usize]>>,
    items: Vec<Item>,
}

/// For each node, all that it rests on, where `links` has a bit for each direct dependency.
fn closure(links: &[u8]) -> Vec<Arc<[usize]>> {
    let mut all: Vec<Arc<[usize]>> = Vec::new();
    for (node, bits) in links.iter().enumerate() {
        let direct: Vec<_> = (1..node).filter(|below| bits >> below & 1 == 1).collect();
        let is_below = |it: &usize| direct.iter().any(|one| one == it || all[*one].contains(it));
        all.push((1..node).filter(is_below).collect());
    }
    all
}

/// One of a few instances of the module that holds every resource.
fn module(index: usize) -> ModuleInstance {
    ModuleInstance::root().child("m", InstanceKey::Name(index.to_string().into()))
}

/// The stored dependencies are the present ones, or any others, running either way.
fn cases(modules: usize, works: &'static [Work]) -> impl Strategy<Value = Case> {
    let sparse = || prop::collection::vec(any::<(u8, u8)>().prop_map(|(a, b)| a & b), NODES);
    let item = (1..NODES, 0..modules, prop::sample::select(works), any::<(bool, bool)>());
    (sparse(), sparse(), 0..3, prop::collection::vec(item, 1..9)).prop_map(
        |(links, old_links, history, items)| {
            let (ancestors, old) = (closure(&links), closure(&old_links));
            let mut readers = Dag::new(NODES);
            for (node, below) in ancestors.iter().enumerate().skip(1) {
                below.iter().chain([&0]).for_each(|&read| readers.add_edge(read, node));
            }
            let item = |(node, instance, work, (create_first, explicit)): (usize, _, _, _)| {
                let rested_on = match history {
                    0 => ancestors[node].clone(),
                    1 => old[node].clone(),
                    _ => old[NODES - node].iter().rev().map(|it| NODES - it).collect(),
                };
                Item {
                    node,
                    module: module(instance),
                    work,
                    direction: Direction { create_first, explicit },
                    is_deposed: false,
                    provider: 0,
                    rested_on,
                    succession: Succession::default(),
                }
            };
            let items = items.into_iter().map(item).collect();
            Case { readers, ancestors, items }
        },
    )
}

impl Case {
    fn order(&self) -> Result<Order, Vec<Conflict>> {
        order(Layout { readers: &self.readers, ancestors: &self.ancestors, last: &[] }, &self.items)
    }

    /// What any order has to honour, by pairs of items and with no cohorts. Vertex `2 * i` writes
    /// item `i`, and the next destroys it.
    fn demands(&self) -> Dag {
        let mut demands = Dag::new(2 * self.items.len());
        let writes = |it: &Item| it.work != Work::Destroy;
        let destroys = |it: &Item| it.work != Work::Write;
        for (i, item) in self.items.iter().enumerate() {
            match item.direction {
                _ if item.work != Work::Replace || !item.direction.explicit => {}
                Direction { create_first: true, .. } => demands.add_edge(2 * i, 2 * i + 1),
                _ => demands.add_edge(2 * i + 1, 2 * i),
            }
            for (j, below) in self.items.iter().enumerate().filter(|it| it.1.module == item.module)
            {
                if writes(item) && writes(below) && self.ancestors[item.node].contains(&below.node)
                {
                    demands.add_edge(2 * j, 2 * i);
                }
                if destroys(item) && destroys(below) && item.rested_on.contains(&below.node) {
                    demands.add_edge(2 * i + 1, 2 * j + 1);
                }
            }
        }
        demands
    }
}

fn is_acyclic(dag: &Dag) -> bool {
    dag.sorted().len() == dag.len()
}

fn precedes(order: &Order, first: Operation, then: Operation) -> bool {
    let vertex = |sought| order.operations.iter().position(|it| *it == sought).unwrap();
    order.dag.reach([vertex(first)])[vertex(then)]
}

proptest! {
    #![proptest_config(Config {
        cases: 3000,
        rng_seed: RngSeed::Fixed(3),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn an_order_honours_every_demand_unless_none_can(
        case in (1..4usize).prop_flat_map(|modules| cases(modules, &MOSTLY_REPLACEMENTS))
    ) {
        let demands = case.demands();
        let operation = |vertex: usize| [Operation::Write, Operation::Destroy][vertex % 2](vertex / 2);
        match case.order() {
            Ok(order) => {
                prop_assert!(is_acyclic(&order.dag));
                for (first, then) in demands.edges() {
                    prop_assert!(precedes(&order, operation(first), operation(then)));
                }
                for i in (0..case.items.len()).filter(|&i| case.items[i].work == Work::Replace) {
                    let (write, destroy) = (Operation::Write(i), Operation::Destroy(i));
                    prop_assert_eq!(precedes(&order, write, destroy), order.create_first[i]);
                    prop_assert_eq!(precedes(&order, destroy, write), !order.create_first[i]);
                }
            }
            Err(conflicts) => for conflict in conflicts {
                // It is a true one if the item's create would have to come before its destroy.
                let item = conflict.items[0];
                prop_assert!(demands.reach([2 * item])[2 * item + 1]);
                prop_assert!(!conflict.dependents.is_empty());
            },
        }
    }

    #[test]
    fn a_decision_comes_after_what_it_reads_and_before_any_destroy_that_hangs_on_it(
        case in (1..4usize).prop_flat_map(|modules| cases(modules, &WITH_DECISIONS))
    ) {
        let Ok(order) = case.order() else {
            prop_assert!(case.items.iter().any(|it| it.direction.explicit));
            return Ok(());
        };
        prop_assert!(is_acyclic(&order.dag));
        let items = || case.items.iter().enumerate();
        for (i, undecided) in items().filter(|(_, it)| it.work == Work::Decide) {
            for (j, other) in items() {
                let is_read = case.ancestors[undecided.node].contains(&other.node);
                if is_read && matches!(other.work, Work::Write | Work::Replace) {
                    prop_assert!(precedes(&order, Operation::Write(j), Operation::Decide(i)));
                }
                let hangs_on = other.rested_on.contains(&undecided.node);
                if hangs_on && matches!(other.work, Work::Destroy | Work::Replace) {
                    prop_assert!(precedes(&order, Operation::Decide(i), Operation::Destroy(j)));
                }
            }
        }
    }
}
