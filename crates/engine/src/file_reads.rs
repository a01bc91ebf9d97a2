//! An apply stops before its first change if a file has changed so that its plan no longer holds.
//!
//! A changed file need not change any planned value: `fileset` may list the saved plan itself, and
//! then be filtered. So if a digest differs, the configuration is evaluated once more, with every
//! object as the plan has it, and compared with the values that the plan knew.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

use firma_eval::{FileCall, FileTracker};
use firma_model::{Action, Change, InstanceAddr};
use firma_planfile::{FileRead, FileReads, Plan};
use firma_syntax::{Diagnostic, Diagnostics, Span};

use crate::Runtime;
use crate::graph::Graph;
use crate::instance::{self, Seat};
use crate::walk::{Attempt, Phase, Walk};

/// Returns what a plan has read by the calls at `spans`. Unknown values read `unknown_spans`.
pub(crate) fn collect(
    walk: &Walk,
    spans: &HashSet<Span>,
    unknown_spans: &HashSet<Span>,
) -> FileReads {
    let unknown_calls: HashMap<_, _> =
        walk.host.files.collect_digests(unknown_spans).into_iter().collect();
    let calls = walk.host.files.collect_digests(spans).into_iter().map(|(call, digest)| {
        let is_in_unknown_value = unknown_calls.contains_key(&call);
        FileRead { function: call.function, arguments: call.arguments, digest, is_in_unknown_value }
    });
    FileReads { root_directory: get_root_directory(&walk.runtime), calls: calls.collect() }
}

pub(crate) fn verify(plan: &Plan, runtime: &Runtime) -> Result<FileTracker, Diagnostic> {
    let to_call = |read: &FileRead| FileCall {
        function: read.function.clone(),
        arguments: read.arguments.clone(),
    };
    // In another directory, a path that was made from `path.cwd` or `abspath` is another one too.
    let has_moved = plan.file_reads.root_directory != get_root_directory(runtime);
    let is_absolute =
        |read: &FileRead| read.arguments.first().is_some_and(|path| Path::new(path).is_absolute());
    let reads = plan.file_reads.calls.iter().filter(|read| !(has_moved && is_absolute(read)));
    let digests = reads.clone().map(|read| (to_call(read), read.digest.clone()));
    let (tracker, changed_calls) = FileTracker::for_apply(digests, runtime.base_dir);
    let mut unknown_reads = reads.filter(|read| read.is_in_unknown_value);
    if changed_calls.is_empty()
        || (!unknown_reads.any(|read| changed_calls.contains(&to_call(read)))
            && has_same_values(plan, runtime))
    {
        return Ok(tracker);
    }
    let paths: BTreeSet<_> = changed_calls.iter().map(FileCall::path).collect();
    let list: String = paths.iter().map(|path| format!("\n  {path}")).collect();
    let detail = format!(
        "The planned changes read these files, which have changed since:{list}\n\nNothing was \
         changed. Restore the files, or plan again."
    );
    Err(Diagnostic::error("A file has changed since the plan", detail))
}

fn get_root_directory(runtime: &Runtime) -> String {
    let directory = std::path::absolute(runtime.base_dir.join("."));
    directory.map_or_default(|directory| directory.to_string_lossy().into_owned())
}

/// Whether the configuration still evaluates to what `plan` knew.
fn has_same_values(plan: &Plan, runtime: &Runtime) -> bool {
    let graph = Graph::build(&plan.config, &plan.prior_state, runtime, &mut Diagnostics::default());
    let Some(mut graph) = graph else { return false };
    let selection = graph.select(&plan.prior_state, &plan.options);
    let mut walk = Walk::new(&graph, runtime, Phase::Plan, &plan.variables, Some(&plan.timestamp));
    walk.record_known_values();
    let changes = plan.index_current_changes();
    let reevaluation = Reevaluation { walk: &walk, plan, changes };
    let results = walk.evaluate_selection(&selection, &|seat| reevaluation.evaluate_instance(seat));
    results.into_iter().all(|is_done| is_done) && walk.agrees_with(&plan.known_values)
}

struct Reevaluation<'a> {
    walk: &'a Walk<'a>,
    plan: &'a Plan,
    changes: HashMap<&'a InstanceAddr, &'a Change>,
}

impl Reevaluation<'_> {
    fn evaluate_instance(&self, seat: Seat) -> Attempt<()> {
        let walk = self.walk;
        let change = self.changes.get(&seat.addr(walk));
        let Some((change, declared)) = change.zip(walk.graph.declared(seat.node)) else {
            return walk.recall(seat, &self.plan.prior_state);
        };
        if change.action != Action::NoOp {
            let config = instance::configure(declared, seat.context(walk))?;
            seat.keep_known(walk, &config, || config.value.clone());
        }
        seat.publish(walk, change.after.value.clone().into());
        Ok(())
    }
}
