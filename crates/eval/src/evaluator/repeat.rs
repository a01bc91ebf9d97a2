//! Reuses the result of a `for` expression while its names have the values that they had.

use std::sync::Arc;

use firma_syntax::{ForExpr, Span};
use firma_value::{Step, Str, Value};

use super::{Evaluator, Position};
use crate::{Memo, Read, Resolved};

/// A loop that asks for more is about as quick to run as to check.
const MOST_LOOKUPS: usize = 16;

/// One question to the scope, and its answer.
pub(super) struct Lookup {
    root: Str,
    steps: Vec<Step>,
    resolved: Resolved,
}

/// All that one run of a loop took and gave.
pub(crate) struct Run {
    lookups: Vec<Lookup>,
    reads: Vec<Read>,
    produced: usize,
    is_provisional: bool,
    result: Value,
}

impl Evaluator<'_> {
    pub(super) fn shared_for_expression(&mut self, each: &ForExpr, place: &Span) -> Value {
        let Position { secret, unused, loops, .. } = self.position;
        if secret || loops > 0 || !self.bindings.is_empty() {
            return self.for_expression(each);
        }
        let memo = &self.scope.host().memo;
        if let Some(run) = memo.loops().get(place).filter(|run| self.would_repeat(run, place)) {
            self.reads.extend(run.reads.iter().filter(|_| !unused).cloned());
            self.count_elements(run.produced, place);
            self.is_provisional |= run.is_provisional;
            return run.result.clone();
        }
        let (errors, reads, produced) = (self.errors.len(), self.reads.len(), self.produced);
        // The run has to hold all its reads, also those that an earlier one made.
        self.repeatable_reads.clear();
        self.lookups = Some(Vec::new());
        let was_provisional = std::mem::take(&mut self.is_provisional);
        let result = self.for_expression(each);
        let is_provisional = self.is_provisional;
        self.is_provisional |= was_provisional;
        let is_whole = !unused && self.errors.len() == errors && self.fatal.is_none();
        if let Some(lookups) = self.lookups.take().filter(|_| is_whole)
            && Memo::is_worthwhile(lookups.iter().map(|it| &it.resolved.value))
        {
            let (reads, produced) = (self.reads[reads..].to_vec(), self.produced - produced);
            memo.loops().put(
                place,
                Arc::new(Run { lookups, reads, produced, is_provisional, result: result.clone() }),
            );
        }
        result
    }

    /// Asks in the order of the run, so that it asks nothing which a new run would not.
    fn would_repeat(&self, run: &Run, place: &Span) -> bool {
        run.lookups.iter().all(|Lookup { root, steps, resolved: then }| {
            let now = self.scope.resolve(root, steps, place);
            now.is_ok_and(|now| now.used == then.used && now.value.is_identical(&then.value))
        })
    }

    pub(super) fn note_lookup(&mut self, root: &Str, steps: &[Step], resolved: &Resolved) {
        let Some(lookups) = &mut self.lookups else { return };
        if lookups.iter().any(|it| it.root == *root && it.steps == steps) {
            return;
        }
        lookups.push(Lookup {
            root: root.clone(),
            steps: steps.to_vec(),
            resolved: resolved.clone(),
        });
        self.lookups.take_if(|lookups| lookups.len() > MOST_LOOKUPS);
    }
}
