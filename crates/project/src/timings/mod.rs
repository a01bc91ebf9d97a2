//! Keeps account of where a run's time goes, for `-timings`.

mod providers;

use std::collections::HashMap;
use std::time::{Duration, Instant};

use firma_model::{Event, InstanceAddr, Observer, ProviderSource};
use parking_lot::Mutex;

pub(crate) use providers::TimedProviders;

const SLOWEST_LISTED: usize = 10;

/// Where the time went. Providers and resources work at once, so theirs may add up to more than all.
pub struct Timings {
    /// In the order in which they ran.
    pub phases: Vec<(String, Duration)>,
    /// By provider and kind of call, the longest first.
    pub providers: Vec<(String, Duration)>,
    /// The slowest, the longest first.
    pub resources: Vec<(String, Duration)>,
}

type CallKind = (ProviderSource, &'static str);

pub(crate) struct Stopwatch {
    /// When the running phase began, and the phases before it.
    phases: Mutex<(Instant, Vec<(String, Duration)>)>,
    calls: Mutex<HashMap<CallKind, (usize, Duration)>>,
    /// For each instance, since when it is being worked on, and for how long it has been.
    resources: Mutex<HashMap<InstanceAddr, (Instant, Duration)>>,
}

impl Stopwatch {
    pub fn start() -> Self {
        let (calls, resources) = Default::default();
        Self { phases: Mutex::new((Instant::now(), Vec::new())), calls, resources }
    }

    /// Gives a name to the time since the last phase ended.
    pub fn end_phase(&self, name: &str) {
        let (began, phases) = &mut *self.phases.lock();
        phases.push((name.into(), std::mem::replace(began, Instant::now()).elapsed()));
    }

    fn time<T>(&self, source: &ProviderSource, kind: &'static str, call: impl FnOnce() -> T) -> T {
        let began = Instant::now();
        let result = call();
        let mut calls = self.calls.lock();
        let (count, total) = calls.entry((source.clone(), kind)).or_default();
        (*count, *total) = (*count + 1, *total + began.elapsed());
        result
    }

    pub fn read(&self) -> Timings {
        let longest_first = |mut rows: Vec<(String, Duration)>| {
            rows.sort_by(|left, right| right.1.cmp(&left.1).then_with(|| left.0.cmp(&right.0)));
            rows
        };
        let calls = self.calls.lock();
        let calls = calls.iter().map(|((source, kind), (count, total))| {
            (format!("{}: {kind} ({count})", source.to_short_string()), *total)
        });
        let resources = self.resources.lock();
        let mut resources = longest_first(
            resources.iter().map(|(addr, (_, total))| (addr.to_string(), *total)).collect(),
        );
        resources.truncate(SLOWEST_LISTED);
        Timings {
            phases: self.phases.lock().1.clone(),
            providers: longest_first(calls.collect()),
            resources,
        }
    }
}

/// Passes events on, and times the work that they tell of.
pub(crate) struct TimedObserver<'a>(pub &'a Stopwatch, pub &'a dyn Observer);

impl Observer for TimedObserver<'_> {
    fn observe(&self, event: Event<'_>) {
        if let Event::Started { operation: task, .. }
        | Event::Finished { operation: task, .. }
        | Event::Failed { operation: task } = event
        {
            let mut resources = self.0.resources.lock();
            let (since, total) =
                resources.entry(task.addr.clone()).or_insert((Instant::now(), Duration::ZERO));
            match event {
                Event::Started { .. } => *since = Instant::now(),
                _ => *total += since.elapsed(),
            }
        }
        self.1.observe(event);
    }

    fn observe_operation_graph(&self, order: &dyn Fn() -> firma_model::OperationGraph) {
        self.1.observe_operation_graph(order);
    }
}
