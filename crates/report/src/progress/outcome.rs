//! How far an apply has come with each change of its plan.

use std::collections::HashMap;

use firma_model::{Action, Event, ObjectOperation, OperationKind};
use firma_planfile::Plan;

use super::ObjectKey;
use super::moment::words;
use crate::look::{BOLD, RED, YELLOW};
use crate::page::Page;
use crate::summary::{Counts, is_listed};

/// How many objects each part of the summary of a failure names.
const NAMED: usize = 10;

struct Planned {
    action: Action,
    finished: Vec<OperationKind>,
    failed: Option<OperationKind>,
}

impl Planned {
    fn remaining(&self) -> impl Iterator<Item = OperationKind> {
        let works: &[OperationKind] = match self.action {
            Action::NoOp | Action::Forget => &[],
            Action::Create | Action::ForgetThenCreate => &[OperationKind::Create],
            Action::Read => &[OperationKind::Read],
            Action::Update => &[OperationKind::Update],
            Action::Delete => &[OperationKind::Delete],
            Action::DeleteThenCreate | Action::CreateThenDelete => {
                &[OperationKind::Delete, OperationKind::Create]
            }
        };
        works.iter().copied().filter(|&work| {
            !(self.finished.contains(&work)
                || (work == OperationKind::Delete && self.is_forgotten()))
        })
    }

    /// Whether the old object left the state without a destroy, as when it was not found.
    fn is_forgotten(&self) -> bool {
        self.finished.contains(&OperationKind::Forget)
    }

    fn is_done(&self) -> bool {
        self.remaining().next().is_none()
    }
}

pub(crate) struct Outcome {
    planned: HashMap<ObjectKey, Planned>,
    /// What really happened, which is less than the plan if a replacement proved needless.
    pub(crate) counts: Counts,
    done: usize,
}

impl Outcome {
    pub(crate) fn new(plan: &Plan) -> Self {
        let planned = plan.changes.iter().filter(|change| is_listed(change)).map(|change| {
            let planned = Planned { action: change.action, finished: Vec::new(), failed: None };
            ((change.addr.clone(), change.deposed.clone()), planned)
        });
        Self {
            planned: planned.filter(|(_, planned)| !planned.is_done()).collect(),
            counts: Counts { add: 0, change: 0, remove: 0, ..Counts::of(&plan.changes) },
            done: 0,
        }
    }

    /// How many changes are done, and how many there are.
    pub(super) fn fraction(&self) -> (usize, usize) {
        (self.done, self.planned.len())
    }

    pub(super) fn follow(&mut self, event: Event) {
        match event {
            Event::Finished { operation: task, .. } => {
                self.counts.add += usize::from(task.kind == OperationKind::Create);
                self.counts.change += usize::from(task.kind == OperationKind::Update);
                self.counts.remove += usize::from(task.kind == OperationKind::Delete);
                self.advance(self.key_of(task), |planned| planned.finished.push(task.kind));
            }
            Event::Failed { operation: task } => {
                self.advance(self.key_of(task), |it| it.failed = Some(task.kind))
            }
            Event::Decided { addr, action } => {
                self.advance((addr.clone(), None), |it| it.action = action)
            }
            _ => {}
        }
    }

    /// An object that was deposed during this apply belongs to the change of its instance.
    fn key_of(&self, task: ObjectOperation) -> ObjectKey {
        let key = (task.addr.clone(), task.deposed.cloned());
        if self.planned.contains_key(&key) { key } else { (key.0, None) }
    }

    fn advance(&mut self, key: ObjectKey, step: impl FnOnce(&mut Planned)) {
        if let Some(planned) = self.planned.get_mut(&key) {
            self.done -= usize::from(planned.is_done());
            step(planned);
            self.done += usize::from(planned.is_done());
        }
    }

    /// What was done, what failed and what never started.
    pub(crate) fn failure(&self, page: &mut Page) {
        let mut objects: Vec<_> = self.planned.iter().collect();
        objects.sort_by_key(|(key, _)| *key);
        let [mut done, mut failed, mut halfway, mut unstarted] = [const { Vec::new() }; 4];
        for ((addr, deposed), planned) in objects {
            let deposed = deposed.iter().map(|key| format!(" {}", key.label()));
            let name = format!("{addr}{}", deposed.collect::<String>());
            let half = match planned.remaining().next() {
                _ if planned.finished.is_empty() || !planned.action.is_replace() => None,
                Some(OperationKind::Create) if planned.is_forgotten() => {
                    Some("the old object has left the state")
                }
                Some(OperationKind::Create) => Some("the old object is destroyed"),
                Some(_) => Some("the old object remains beside the new one"),
                None => None,
            };
            match (planned.failed, half) {
                (Some(work), _) => {
                    let half = half.map_or_default(|half| format!("; {half}"));
                    failed.push(format!("{name}: {} failed{half}", words(work).1.to_lowercase()));
                }
                (None, Some(half)) => halfway.push(format!("{name}: {half}")),
                (None, None) if planned.is_done() => done.push(name),
                (None, None) => unstarted.push(name),
            }
        }
        let (count, total) = self.fraction();
        page.end_line().paint(RED.bold(), "Apply failed.");
        page.put(format_args!(" Changes done: {count} of {total}.")).end_line();
        for (style, title, names) in [
            (BOLD, "Done", done),
            (RED, "Failed", failed),
            (YELLOW, "Half replaced", halfway),
            (BOLD, "Never started", unstarted),
        ] {
            if !names.is_empty() {
                page.end_line().spaces(2).paint(style, format_args!("{title} ({}):", names.len()));
                page.end_line().some_of(4, &names, NAMED);
            }
        }
    }
}
