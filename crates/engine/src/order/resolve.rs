//! Chooses the edges to keep, so that no cycle is left.

use super::Conflict;
use super::cohort::Cohorts;
use super::rules::{Edge, Extent, Strength};
use crate::dag::Dag;

/// Takes the edges from the strongest down, and each only if it closes no cycle.
pub(super) fn resolve(cohorts: &Cohorts, edges: Vec<Edge>) -> Result<Vec<Edge>, Vec<Conflict>> {
    let mut all = Dag::new(cohorts.vertices());
    edges.iter().for_each(|edge| all.add_edge(edge.first, edge.then));
    // Most plans have no cycle at all, and the others have theirs in a small part.
    let tangled = all.tangled();
    let (mut doubtful, mut kept): (Vec<_>, Vec<_>) =
        edges.into_iter().partition(|edge| tangled[edge.first] && tangled[edge.then]);
    doubtful.sort_by_key(|edge| edge.strength);

    let mut so_far = Dag::new(cohorts.vertices());
    let mut backwards = so_far.clone();
    let mut conflicts = Vec::new();
    for mut edge in doubtful {
        if so_far.path(edge.then, |vertex| vertex == edge.first).is_some() {
            match (edge.strength, edge.extent) {
                (Strength::DestroyFirst, Extent::Halves(cohort)) => {
                    conflicts.push(conflict(cohorts, cohort, &so_far, &backwards));
                    continue;
                }
                (_, Extent::All) => continue,
                _ => (edge.first, edge.then) = (edge.then, edge.first),
            }
        }
        so_far.add_edge(edge.first, edge.then);
        backwards.add_edge(edge.then, edge.first);
        kept.push(edge);
    }
    if conflicts.is_empty() { Ok(kept) } else { Err(conflicts) }
}

/// The obstacles are those whose new object needs the cohort's, while their old one outlasts that.
fn conflict(cohorts: &Cohorts, index: usize, so_far: &Dag, backwards: &Dag) -> Conflict {
    let cohort = &cohorts.all[index];
    let after_create = so_far.reach([cohort.write]);
    let before_destroy = backwards.reach([cohort.destroy]);
    let obstacles = cohorts.all.iter().filter(|other| {
        let direction = other.like.direction;
        direction.create_first
            && direction.explicit
            && after_create[other.write]
            && before_destroy[other.destroy]
    });
    let dependents = obstacles.map(|other| other.members.clone()).collect();
    Conflict { items: cohort.members.clone(), dependents }
}
