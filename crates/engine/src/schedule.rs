//! Runs the vertices of an acyclic graph on a bounded number of threads.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread::{self, Scope};

use firma_model::CancellationToken;
use firma_syntax::Diagnostic;
use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::dag::Dag;

/// The stack of a thread that parses or evaluates. The limits on nesting count on this much.
pub const STACK_SIZE: usize = 64 << 20;

pub(crate) enum Progress {
    Done,
    /// Nothing that follows this vertex may run.
    Blocked,
    /// The vertex is done once this many parts, which may run at once, have all succeeded.
    Parts(usize),
}

impl From<bool> for Progress {
    fn from(succeeded: bool) -> Self {
        if succeeded { Self::Done } else { Self::Blocked }
    }
}

pub(crate) trait Job: Sync {
    fn start(&self, vertex: usize) -> Progress;

    /// Called only for a vertex that gave [`Progress::Parts`].
    fn part(&self, _vertex: usize, _index: usize) -> bool {
        false
    }
}

/// Runs every vertex whose predecessors all succeeded, the longest chain first, and says which did.
///
/// A panic fails its vertex alone, so that the rest of an apply still reaches the state.
pub(crate) fn run(
    dag: &Dag,
    job: &dyn Job,
    parallelism: usize,
    stop: &CancellationToken,
) -> (Vec<bool>, Option<Diagnostic>) {
    let waiting = dag.in_degrees();
    let heights = dag.heights();
    let sources = (0..dag.len()).filter(|&vertex| waiting[vertex] == 0);
    let queue = Queue {
        ready: sources.map(|vertex| Task::whole(vertex, &heights)).collect(),
        parts_left: vec![0; dag.len()],
        blocked: vec![false; dag.len()],
        done: vec![false; dag.len()],
        waiting,
        ..Queue::default()
    };
    let (queue, changed) = (Mutex::new(queue), Condvar::new());
    let pool = Pool { dag, job, stop, heights, parallelism, queue, changed };
    thread::scope(|scope| pool.work(scope));
    let queue = pool.queue.into_inner();
    let crash = queue.crashed.then(|| {
        Diagnostic::error("Internal error", "This is a fault in firma. Please report it.")
    });
    (queue.done, crash)
}

/// Runs `work` for each index below `count`, on the same terms as [`run`].
pub(crate) fn for_each(
    count: usize,
    parallelism: usize,
    stop: &CancellationToken,
    work: &(dyn Fn(usize) + Sync),
) -> Option<Diagnostic> {
    struct Each<'a>(usize, &'a (dyn Fn(usize) + Sync));

    impl Job for Each<'_> {
        fn start(&self, _: usize) -> Progress {
            Progress::Parts(self.0)
        }

        fn part(&self, _: usize, index: usize) -> bool {
            self.1(index);
            true
        }
    }

    run(&Dag::new(1), &Each(count, work), parallelism, stop).1
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Task {
    height: usize,
    vertex: Reverse<usize>,
    /// The next part to hand out, and how many there are.
    parts: Option<(usize, usize)>,
}

impl Task {
    fn whole(vertex: usize, heights: &[usize]) -> Self {
        Self { height: heights[vertex], vertex: Reverse(vertex), parts: None }
    }
}

#[derive(Default)]
struct Queue {
    ready: BinaryHeap<Task>,
    waiting: Vec<usize>,
    parts_left: Vec<usize>,
    blocked: Vec<bool>,
    done: Vec<bool>,
    running: usize,
    idle: usize,
    /// Threads beside the caller's.
    hired: usize,
    crashed: bool,
}

struct Pool<'a> {
    dag: &'a Dag,
    job: &'a dyn Job,
    stop: &'a CancellationToken,
    heights: Vec<usize>,
    parallelism: usize,
    queue: Mutex<Queue>,
    changed: Condvar,
}

impl Pool<'_> {
    fn work<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>) {
        let mut queue = self.queue.lock();
        loop {
            if self.stop.is_cancelled() {
                queue.ready.clear();
            }
            let Some(task) = queue.ready.pop() else {
                if queue.running == 0 {
                    self.changed.notify_all();
                    return;
                }
                queue.idle += 1;
                self.changed.wait(&mut queue);
                queue.idle -= 1;
                continue;
            };
            if let Some((next, count)) = task.parts.filter(|(next, count)| next + 1 < *count) {
                queue.ready.push(Task { parts: Some((next + 1, count)), ..task });
            }
            self.call_for_help(&mut queue, scope);

            let Reverse(vertex) = task.vertex;
            queue.running += 1;
            let progress = MutexGuard::unlocked(&mut queue, || {
                catch_unwind(AssertUnwindSafe(|| match task.parts {
                    None => self.job.start(vertex),
                    Some((index, _)) => self.job.part(vertex, index).into(),
                }))
            });
            queue.running -= 1;
            queue.crashed |= progress.is_err();
            self.settle(&mut queue, &task, progress.unwrap_or(Progress::Blocked));
        }
    }

    /// Whoever takes a task and leaves another wakes one more thread, which does the same.
    fn call_for_help<'scope>(&'scope self, queue: &mut Queue, scope: &'scope Scope<'scope, '_>) {
        if queue.ready.is_empty() || (queue.idle > 0 && self.changed.notify_one()) {
            return;
        }
        if queue.hired + 1 < self.parallelism {
            let builder = thread::Builder::new().stack_size(STACK_SIZE);
            // If the system has no thread to give, those that run get through the work.
            queue.hired += usize::from(builder.spawn_scoped(scope, || self.work(scope)).is_ok());
        }
    }

    fn settle(&self, queue: &mut Queue, task: &Task, progress: Progress) {
        let Reverse(vertex) = task.vertex;
        match progress {
            Progress::Parts(count) if count > 0 => {
                queue.parts_left[vertex] = count;
                queue.ready.push(Task { parts: Some((0, count)), ..*task });
                return;
            }
            Progress::Blocked => queue.blocked[vertex] = true,
            Progress::Done | Progress::Parts(_) => {}
        }
        queue.parts_left[vertex] -= usize::from(task.parts.is_some());
        if queue.parts_left[vertex] > 0 || queue.blocked[vertex] {
            return;
        }
        queue.done[vertex] = true;
        for &next in self.dag.successors(vertex) {
            queue.waiting[next] -= 1;
            if queue.waiting[next] == 0 {
                queue.ready.push(Task::whole(next, &self.heights));
            }
        }
    }
}
