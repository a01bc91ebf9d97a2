//! Detects that a file has changed between a plan and its apply, or during the apply.
//!
//! A plan records a digest of what each file function returned. The apply repeats those calls
//! before its first change. A result that differs later comes from a file that the apply rewrote.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use firma_syntax::{Diagnostics, SourceFile, Span};
use firma_value::Value;
use parking_lot::{Mutex, RwLock};
use sha2::{Digest, Sha256};

use crate::Host;
use crate::functions::{self, Context};

/// A call of a function that reads files. The first argument is a path.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FileCall {
    pub function: String,
    pub arguments: Vec<String>,
}

impl FileCall {
    /// The path, followed by the pattern for `fileset`.
    pub fn path(&self) -> String {
        self.arguments.join("/")
    }

    /// Returns `None` if the call fails. `span` is any span: no file function renders a template.
    fn run(&self, base_dir: &Path, span: &Span) -> Option<Value> {
        let host = Host { base_dir: base_dir.into(), ..Host::default() };
        let context =
            Context { host: &host, place: span, render: &|_, _| Err(Diagnostics::default()) };
        let arguments = self.arguments.iter().map(|argument| Value::string(argument.as_str()));
        functions::lookup(&self.function)?.call(arguments.collect(), &context).ok()
    }
}

/// Clones share what they have tracked.
#[derive(Clone, Debug, Default)]
pub struct FileTracker(Option<Arc<Mode>>);

#[derive(Debug)]
enum Mode {
    /// For each call, the digest of its first result, and where it is written.
    Plan(Mutex<BTreeMap<FileCall, (String, HashSet<Span>)>>),
    Apply {
        /// The results before the first change. `None` stands for an error.
        initial_results: HashMap<FileCall, Option<Value>>,
        /// The paths that have changed since, by the span of the call that read them.
        rewritten_paths: RwLock<HashMap<Span, BTreeSet<String>>>,
    },
}

impl FileTracker {
    pub fn for_plan() -> Self {
        Self(Some(Arc::new(Mode::Plan(Mutex::default()))))
    }

    /// Repeats each call of `digests`. Also returns those that have another digest now.
    pub fn for_apply(
        digests: impl IntoIterator<Item = (FileCall, String)>,
        base_dir: &Path,
    ) -> (Self, BTreeSet<FileCall>) {
        let span = Span::whole_file(&SourceFile::new("", ""));
        let (mut initial_results, mut changed_calls) = (HashMap::new(), BTreeSet::new());
        for (call, digest) in digests {
            let result = call.run(base_dir, &span);
            if compute_digest(result.as_ref()) != digest {
                changed_calls.insert(call.clone());
            }
            initial_results.insert(call, result);
        }
        let mode = Mode::Apply { initial_results, rewritten_paths: RwLock::default() };
        (Self(Some(Arc::new(mode))), changed_calls)
    }

    /// Whether a plan has called a file function so far.
    pub fn has_planned_calls(&self) -> bool {
        matches!(self.0.as_deref(), Some(Mode::Plan(calls)) if !calls.lock().is_empty())
    }

    /// The digest of each call that a plan made at one of `spans`.
    pub fn collect_digests(&self, spans: &HashSet<Span>) -> Vec<(FileCall, String)> {
        let Some(Mode::Plan(calls)) = self.0.as_deref() else { return Vec::new() };
        let calls = calls.lock();
        let selected = calls.iter().filter(|(_, (_, call_spans))| !call_spans.is_disjoint(spans));
        selected.map(|(call, (digest, _))| (call.clone(), digest.clone())).collect()
    }

    /// The paths that an apply has rewritten, and then read at `span`.
    pub fn get_rewritten_paths(&self, span: &Span) -> BTreeSet<String> {
        let Some(Mode::Apply { rewritten_paths, .. }) = self.0.as_deref() else {
            return BTreeSet::new();
        };
        rewritten_paths.read().get(span).cloned().unwrap_or_default()
    }

    /// Tracks `result`, and returns the result to use. A file that an apply has deleted keeps its
    /// initial content, since its reader's old object may be destroyed already.
    pub(crate) fn track<E>(
        &self,
        call: FileCall,
        span: &Span,
        result: Result<Value, E>,
    ) -> Result<Value, E> {
        match self.0.as_deref() {
            None => {}
            Some(Mode::Plan(calls)) => {
                let mut calls = calls.lock();
                let first = || (compute_digest(result.as_ref().ok()), HashSet::new());
                calls.entry(call).or_insert_with(first).1.insert(span.clone());
            }
            Some(Mode::Apply { initial_results, rewritten_paths }) => {
                match (initial_results.get(&call), &result) {
                    (Some(Some(initial)), Err(_)) => return Ok(initial.clone()),
                    (Some(initial), Ok(value)) if initial.as_ref() != Some(value) => {
                        rewritten_paths
                            .write()
                            .entry(span.clone())
                            .or_default()
                            .insert(call.path());
                    }
                    _ => {}
                }
            }
        }
        result
    }
}

/// `result` is a string, a bool or a set of strings. `None` stands for an error.
fn compute_digest(result: Option<&Value>) -> String {
    let Some(result) = result else { return "error".into() };
    let mut hasher = Sha256::new();
    for part in result.elements().unwrap_or(std::slice::from_ref(result)) {
        hasher.update(part.as_str().unwrap_or_default());
        hasher.update([u8::from(part.as_bool() == Some(true))]);
    }
    format!("sha256:{}", hex::encode(hasher.finalize()))
}
