//! Work on several threads that reports its progress on one.

use std::sync::mpsc;

use parking_lot::Mutex;

use crate::Progress;

/// More would share the same bandwidth, and trouble a registry's rate limit.
const MOST_AT_ONCE: usize = 8;

/// Works on several items at once, and gives the results in the items' order. Whatever the work
/// reports reaches `progress` on the calling thread.
pub(crate) fn in_parallel<Item: Sync, Output: Send>(
    items: &[Item],
    progress: &dyn Fn(Progress),
    work: impl Fn(&Item, &dyn Fn(Progress)) -> Output + Sync,
) -> Vec<Output> {
    let mut outputs: Vec<Option<Output>> = items.iter().map(|_| None).collect();
    let queue = Mutex::new(items.iter().zip(&mut outputs));
    let next = || queue.lock().next();
    let (sender, receiver) = mpsc::channel();
    std::thread::scope(|scope| {
        for sender in std::iter::repeat_n(sender, items.len().min(MOST_AT_ONCE)) {
            let (next, work) = (&next, &work);
            scope.spawn(move || {
                while let Some((item, output)) = next() {
                    *output = Some(work(item, &|step| drop(sender.send(step))));
                }
            });
        }
        receiver.iter().for_each(progress);
    });
    outputs.into_iter().flatten().collect()
}
