//! Turns the order of cohorts into one of single operations.

use std::collections::HashMap;

use super::cohort::Cohorts;
use super::rules::{Edge, Extent};
use super::{Operation, Order, Work};
use crate::dag::Dag;

/// A vertex of a cohort, and what each member does there.
type Half = (usize, fn(usize) -> Operation);

/// The members of a cohort run between two barriers. The halves of a replacement are tied to each
/// other alone, so that one instance's failure leaves no other half done.
pub(super) fn expand(cohorts: &Cohorts, edges: &[Edge], items: usize) -> Order {
    let mut order = Order {
        operations: (0..cohorts.nodes()).map(Operation::Evaluate).collect(),
        dag: Dag::new(cohorts.vertices()),
        create_first: vec![false; items],
    };
    order.operations.resize(cohorts.vertices(), Operation::Barrier);

    let mut exits: Vec<usize> = (0..cohorts.vertices()).collect();
    let mut members: Vec<Vec<usize>> = vec![Vec::new(); cohorts.vertices()];
    // The vertex of each item's operation, by the cohort's vertex and the item.
    let mut vertices = HashMap::new();
    for cohort in &cohorts.all {
        let halves: &[Half] = match cohort.like.work {
            Work::Write => &[(cohort.write, Operation::Write)],
            Work::Destroy => &[(cohort.destroy, Operation::Destroy)],
            Work::Replace => {
                &[(cohort.write, Operation::Write), (cohort.destroy, Operation::Destroy)]
            }
            // If the decision is to replace, the rest is put in order anew.
            Work::Decide => {
                &[(cohort.write, Operation::Decide), (cohort.destroy, |_| Operation::Barrier)]
            }
        };
        for &(entry, operation) in halves {
            exits[entry] = order.add(Operation::Barrier);
            for &item in &cohort.members {
                let vertex = order.add(operation(item));
                order.dag.add_edge(entry, vertex);
                order.dag.add_edge(vertex, exits[entry]);
                members[entry].push(vertex);
                if !cohorts.successions.is_empty() {
                    vertices.insert((entry, item), vertex);
                }
            }
        }
    }
    for edge in edges {
        match edge.extent {
            Extent::All => order.dag.add_edge(exits[edge.first], edge.then),
            Extent::Halves(index) => {
                for (&first, &then) in members[edge.first].iter().zip(&members[edge.then]) {
                    order.dag.add_edge(first, then);
                }
                let cohort = &cohorts.all[index];
                for &item in &cohort.members {
                    order.create_first[item] = edge.first == cohort.write;
                }
            }
            Extent::Successions(key @ [old_cohort, _]) => {
                let is_destroy_first = edge.first == cohorts.all[old_cohort].destroy;
                for &[old, new] in &cohorts.successions[&key] {
                    let (first, then) = if is_destroy_first { (old, new) } else { (new, old) };
                    order
                        .dag
                        .add_edge(vertices[&(edge.first, first)], vertices[&(edge.then, then)]);
                }
            }
        }
    }
    order
}

impl Order {
    fn add(&mut self, operation: Operation) -> usize {
        self.operations.push(operation);
        self.dag.add_vertex()
    }
}
