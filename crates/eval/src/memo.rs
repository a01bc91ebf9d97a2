//! Work that the instances of a block would otherwise each do again.
//!
//! In `element(aws_subnet.all[*].id, count.index)`, N instances would map over M subnets. So each
//! place in the source keeps its last inputs and result.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, OnceLock};

use firma_syntax::{Diagnostics, Expr, SourceFile, Span, Traversal, parse_template};
use firma_value::Value;
use parking_lot::Mutex;

use crate::evaluator::Run;

/// Smaller inputs cost little more to work on than to look up.
const WORTH_KEEPING_BYTES: u32 = 2048;

/// The last result of each splat, call, loop and template in the source. Clones share them.
#[derive(Clone, Default)]
pub struct Memo(Arc<Kept>);

#[derive(Default)]
struct Kept {
    results: Last<Computed>,
    loops: Last<Run>,
    searches: Last<Searched>,
    templates: Last<Template>,
}

/// One thing for each place in the source.
pub(crate) struct Last<T>(Mutex<HashMap<Span, Placed<T>>>);

/// Spans compare by the name of their file, which several templates may share.
type Placed<T> = (Arc<SourceFile>, Arc<T>);

impl<T> Default for Last<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Last<T> {
    pub fn get(&self, place: &Span) -> Option<Arc<T>> {
        let all = self.0.lock();
        let (file, last) = all.get(place)?;
        Arc::ptr_eq(file, place.file()).then(|| last.clone())
    }

    pub fn put(&self, place: &Span, it: Arc<T>) {
        // The former one may be large, and is freed after the lock.
        let former = self.0.lock().insert(place.clone(), (place.file().clone(), it));
        drop(former);
    }
}

struct Computed {
    inputs: Vec<Value>,
    result: Value,
}

struct Searched {
    list: Value,
    /// The list's indices, in the order of their elements. A single search is quicker without.
    sorted: OnceLock<Vec<usize>>,
}

/// A parsed template, and the names that it reads.
pub(crate) struct Template {
    pub expr: Expr,
    pub traversals: Vec<Traversal>,
}

impl Memo {
    pub(crate) fn is_worthwhile<'v>(inputs: impl IntoIterator<Item = &'v Value>) -> bool {
        inputs.into_iter().any(|input| input.expanded_size().bytes >= WORTH_KEEPING_BYTES)
    }

    pub(crate) fn recall(&self, place: &Span, inputs: &[Value]) -> Option<Value> {
        let last = self.0.results.get(place)?;
        let is_repeat = last.inputs.len() == inputs.len()
            && last.inputs.iter().zip(inputs).all(|(then, now)| then.is_identical(now));
        is_repeat.then(|| last.result.clone())
    }

    /// `result` must rest on `inputs` alone.
    pub(crate) fn keep(&self, place: &Span, inputs: Vec<Value>, result: Value) {
        self.0.results.put(place, Arc::new(Computed { inputs, result }));
    }

    /// What `work` makes of `input`. It must be the only work at `place`, and rest on nothing else.
    pub fn share<E>(
        &self,
        place: &Span,
        input: Value,
        work: impl FnOnce(Value) -> Result<Value, E>,
    ) -> Result<Value, E> {
        if !Self::is_worthwhile([&input]) {
            return work(input);
        }
        if let Some(result) = self.recall(place, std::slice::from_ref(&input)) {
            return Ok(result);
        }
        work(input.clone()).inspect(|result| self.keep(place, vec![input], result.clone()))
    }

    /// The first index of `wanted` in `list`, by structural equality.
    pub(crate) fn position(&self, place: &Span, list: &Value, wanted: &Value) -> Option<usize> {
        let elements = list.elements()?;
        let scan = || elements.iter().position(|element| element == wanted);
        if !Self::is_worthwhile([list]) {
            return scan();
        }
        let Some(last) = self.0.searches.get(place).filter(|last| last.list.is_identical(list))
        else {
            let searched = Searched { list: list.clone(), sorted: OnceLock::new() };
            self.0.searches.put(place, Arc::new(searched));
            return scan();
        };
        let sorted = last.sorted.get_or_init(|| {
            let mut indices: Vec<_> = (0..elements.len()).collect();
            indices.sort_by_key(|&index| &elements[index]);
            indices
        });
        let first = *sorted.get(sorted.partition_point(|&index| elements[index] < *wanted))?;
        (elements[first] == *wanted).then_some(first)
    }

    pub(crate) fn loops(&self) -> &Last<Run> {
        &self.0.loops
    }

    /// The template in `file`, which the call at `place` renders.
    pub(crate) fn template(
        &self,
        place: &Span,
        file: &Arc<SourceFile>,
    ) -> Result<Arc<Template>, Diagnostics> {
        let last = self.0.templates.get(place);
        let is_repeat = |last: &Arc<Template>| {
            let former = last.expr.span().file();
            former.name() == file.name() && former.text() == file.text()
        };
        if let Some(last) = last.filter(is_repeat) {
            return Ok(last);
        }
        let expr = parse_template(file)?;
        let template = Arc::new(Template { traversals: expr.traversals(), expr });
        self.0.templates.put(place, template.clone());
        Ok(template)
    }
}

impl fmt::Debug for Memo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Memo")
    }
}
