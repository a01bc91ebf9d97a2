//! Which operations wait on which.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet, VecDeque};
use std::time::{Duration, Instant};

use firma_model::{InstanceAddr, OperationGraph, OperationId};

/// The pause after a search, for each thousand operations that it went through.
const REST: Duration = Duration::from_millis(10);

/// The order of the operations that an apply has left.
pub(crate) struct Waits {
    order: OperationGraph,
    vertices: HashMap<OperationId, usize>,
    /// For each vertex, how many operations come before it in a row, and the last of those.
    depths: Vec<(usize, Option<usize>)>,
    pub(super) since: Instant,
    /// The last answer, and until when it has to do.
    known: RefCell<(Vec<Waiter>, Instant)>,
}

/// Waiting instances of one resource, of which all or none are to be destroyed. `on` is what the
/// first of them waits on.
#[derive(Clone)]
pub(super) struct Waiter {
    pub(super) first: OperationId,
    pub(super) count: usize,
    pub(super) on: InstanceAddr,
    vertex: usize,
}

impl Waits {
    pub(crate) fn new(order: OperationGraph, since: Instant) -> Self {
        let turns = order.operations.iter().zip(0..);
        let vertices = turns.filter_map(|(turn, vertex)| Some((turn.clone()?, vertex))).collect();
        Self {
            depths: depths(&order),
            order,
            vertices,
            since,
            known: RefCell::new((Vec::new(), since)),
        }
    }

    /// At most `limit` of those that wait on `running`, or on others that do, the nearest first.
    pub(super) fn behind(
        &self,
        running: impl Iterator<Item = OperationId>,
        limit: usize,
        now: Instant,
    ) -> Vec<Waiter> {
        let (waiters, until) = &mut *self.known.borrow_mut();
        if now >= *until {
            let (found, visited) = self.search(running, limit);
            // The engine's threads wait while this runs, so a long search is followed by a long rest.
            (*waiters, *until) = (found, now + REST * u32::try_from(visited / 1000).unwrap_or(0));
        }
        waiters.iter().take(limit).cloned().collect()
    }

    /// Also gives the number of operations that it went through.
    fn search(
        &self,
        running: impl Iterator<Item = OperationId>,
        limit: usize,
    ) -> (Vec<Waiter>, usize) {
        let OperationGraph { operations: turns, dependents: followers } = &self.order;
        // An object that was deposed during this apply belongs to the change of its instance.
        let vertex = |turn: OperationId| {
            self.vertices
                .get(&turn)
                .or_else(|| self.vertices.get(&OperationId { deposed: None, ..turn }))
        };
        let mut pending: VecDeque<usize> = running.filter_map(vertex).copied().collect();
        let mut seen: HashSet<usize> = pending.iter().copied().collect();
        let mut waiters: Vec<Waiter> = Vec::new();
        'search: while let Some(holder) = pending.pop_front() {
            let Some(Some(OperationId { addr: on, .. })) = turns.get(holder) else { continue };
            let mut passing = vec![holder];
            while let Some(vertex) = passing.pop() {
                for &next in
                    followers.get(vertex).into_iter().flatten().filter(|it| seen.insert(**it))
                {
                    let Some(Some(turn)) = turns.get(next) else {
                        passing.push(next);
                        continue;
                    };
                    pending.push_back(next);
                    // The second half of a replacement waits on the first, which goes without saying.
                    if turn.addr == *on {
                        continue;
                    }
                    let is_like = |it: &&mut Waiter| {
                        it.first.addr.resource == turn.addr.resource
                            && it.first.is_destroy == turn.is_destroy
                    };
                    if let Some(like) = waiters.iter_mut().find(is_like) {
                        like.count += 1;
                    } else if waiters.len() < limit {
                        waiters.push(Waiter {
                            first: turn.clone(),
                            count: 1,
                            on: on.clone(),
                            vertex: next,
                        });
                    } else {
                        break 'search;
                    }
                }
            }
        }
        // An operation waits on all that it rests on, and the last of those says most.
        for waiter in &mut waiters {
            let last = self.depths[waiter.vertex].1.filter(|last| seen.contains(last));
            let last = last.and_then(|last| turns.get(last)?.as_ref()).map(|turn| &turn.addr);
            if let Some(last) = last.filter(|addr| **addr != waiter.first.addr) {
                waiter.on = last.clone();
            }
        }
        waiters.sort_by_key(|waiter| self.depths[waiter.vertex].0);
        (waiters, seen.len())
    }
}

fn depths(
    OperationGraph { operations: turns, dependents: followers }: &OperationGraph,
) -> Vec<(usize, Option<usize>)> {
    let mut unmet = vec![0_usize; turns.len()];
    followers.iter().flatten().for_each(|&next| unmet[next] += 1);
    let mut ready: Vec<_> = (0..turns.len()).filter(|&vertex| unmet[vertex] == 0).collect();
    let mut depths = vec![(0, None); turns.len()];
    while let Some(vertex) = ready.pop() {
        let own = depths[vertex];
        let passed = if turns[vertex].is_some() { (own.0 + 1, Some(vertex)) } else { own };
        for &next in &followers[vertex] {
            depths[next] = depths[next].max(passed);
            unmet[next] -= 1;
            ready.extend((unmet[next] == 0).then_some(next));
        }
    }
    depths
}
