//! What an apply still runs after the state store has failed.
//!
//! A replacement whose old object is already destroyed has to finish, or the object would be
//! missing. Its create may wait for other operations. If one of those destroys an object for a
//! replacement, that replacement has to finish too.

use super::rounds::Step;
use crate::order::{Operation, Order};

/// Returns for each vertex of `order` whether it runs. `steps` are the items of `order`.
pub(super) fn select_operations(steps: &[&Step], order: &Order) -> Vec<bool> {
    let mut write_vertices = vec![None; steps.len()];
    let (mut destroys, mut failed_vertices) = (Vec::new(), Vec::new());
    for (vertex, operation) in order.operations.iter().enumerate() {
        let (Operation::Write(item) | Operation::Destroy(item) | Operation::Decide(item)) =
            *operation
        else {
            continue;
        };
        match operation {
            Operation::Destroy(_) => destroys.push((item, vertex)),
            _ => write_vertices[item] = Some(vertex),
        }
        if steps[item].stage.lock().failed {
            failed_vertices.push(vertex);
        }
    }

    let mut requirements = order.dag.reversed();
    for (item, destroy_vertex) in destroys {
        if let Some(write_vertex) = write_vertices[item] {
            requirements.add_edge(destroy_vertex, write_vertex);
        }
    }
    // Nothing more is destroyed for a create that an earlier failure blocks anyway.
    let is_blocked = order.dag.reach(failed_vertices);
    let unfinished_creates = steps
        .iter()
        .zip(write_vertices)
        .filter_map(|(step, vertex)| vertex.filter(|_| step.stage.lock().destroyed))
        .filter(|&vertex| !is_blocked[vertex]);
    requirements.reach(unfinished_creates)
}
