//! The `context` kind of consent: changes that follow from how firma was run, and from no edit.
//!
//! For example, the last apply had `-var-file=prod.tfvars`, and this run omits it. The tracer finds the
//! cause "var.environment has a new value", with the origin `Variable("environment")`. The object's
//! sources record that `prod.tfvars` set that variable, so [`ContextGuard::mark_causes`] marks the cause
//! as unasked. From there it flows to dependents as any other unasked cause does.
//!
//! Variable files and module releases are compared with the sources of each object, which advance only
//! with that object. So a partial or failed apply changes nothing for the objects that it left out.

mod comparison;
mod wording;

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, OnceLock};

use firma_model::{
    Action, Cause, CauseKind, CauseOrigin, Change, ConsentKind, ContextMistake, InstanceAddr,
    ModulePath, RunContext, UnrequestedRoot,
};
use firma_planfile::{Plan, PlanOptions};
use firma_state::{Digest, ModuleRecord, ObjectRecord, SourcesRecord, State, StateRecord};
use firma_value::Str;
use parking_lot::Mutex;

use super::{Ledger, consent, print};
use crate::graph::{Graph, NodeId};
use crate::instance::Site;
use comparison::Comparison;

pub(crate) struct ContextGuard<'a> {
    graph: &'a Graph<'a>,
    ledger: &'a Ledger<'a>,
    options: &'a PlanOptions,
    modules: BTreeMap<ModulePath, ModuleRecord>,
    stale_checkout: Option<Arc<ContextMistake>>,
    /// By the id of the sources of an earlier apply.
    comparisons: BTreeMap<&'a Str, (&'a SourcesRecord, OnceLock<Comparison>)>,
    /// The mistake behind each object that is the root of a marked cause.
    root_mistakes: Mutex<HashMap<InstanceAddr, Arc<ContextMistake>>>,
}

impl<'a> ContextGuard<'a> {
    pub fn new(
        graph: &'a Graph<'a>,
        ledger: &'a Ledger<'a>,
        options: &'a PlanOptions,
        record: &'a StateRecord,
    ) -> Self {
        let context = &options.context;
        let commit = context.commit.as_ref().filter(|_| !context.has_uncommitted_edit);
        let stale_checkout = commit.and_then(|commit| {
            let newest_commit = record.commits.find_superseding_commit(commit)?;
            Some(Arc::new(wording::describe_stale_checkout(commit, newest_commit)))
        });
        let comparisons =
            record.sources.iter().map(|(id, sources)| (id, (&**sources, OnceLock::new())));
        Self {
            graph,
            ledger,
            options,
            modules: digest_modules(graph, context, ledger.salt()),
            stale_checkout,
            comparisons: comparisons.collect(),
            root_mistakes: Mutex::default(),
        }
    }

    /// Sources that have the context of this run, and no prints yet.
    pub fn build_sources(&self) -> SourcesRecord {
        let variable_files = self.options.context.variable_files.clone();
        SourcesRecord { variable_files, modules: self.modules.clone(), ..SourcesRecord::default() }
    }

    /// Adds the commit of this run to `record`. Returns it if it is superseded.
    pub fn record_commit(&self, record: &mut StateRecord) -> Option<Str> {
        let commit = self.options.context.commit.as_ref()?;
        record.commits.record_apply_start(commit);
        record.commits.find_superseding_commit(commit).map(|_| commit.clone())
    }

    /// Marks each cause of `change` that a mistake explains. `node` is the block whose evaluation gave
    /// the causes, and `record` is the entry of the existing object.
    pub fn mark_causes(
        &self,
        site: &Site,
        node: NodeId,
        record: Option<&ObjectRecord>,
        change: &mut Change,
    ) {
        let causes = &mut change.metadata.causes;
        let unasked =
            || Some(UnrequestedRoot { kind: ConsentKind::Context, root: site.addr.clone() });
        let mut mistaken_paths = Vec::new();
        for cause in causes.iter_mut().filter(|cause| may_be_mistake(cause)) {
            if let Some(mistake) = self.find_mistake(record, node, &cause.origin) {
                self.root_mistakes.lock().entry(site.addr.clone()).or_insert(mistake);
                cause.unrequested_root = unasked();
                if cause.origin != CauseOrigin::Unknown {
                    mistaken_paths.push(cause.path.clone());
                }
            }
        }
        // An edit to the same expression may only refactor it, so it excuses no mistake.
        for cause in causes.iter_mut().filter(|cause| cause.kind == CauseKind::Edit) {
            if mistaken_paths.contains(&cause.path) {
                cause.unrequested_root = unasked();
            }
        }
        let is_destructive = change.action.is_replace() || change.action == Action::Delete;
        if is_destructive && !site.is_replaceable() {
            change.metadata.context_mistake = causes.iter().find_map(|cause| {
                self.root_mistakes.lock().get(find_context_root(cause)?).cloned()
            });
            self.warn_if_undecided(site, change);
        }
    }

    /// Such a change has no refusal until the apply decides it.
    fn warn_if_undecided(&self, site: &Site, change: &Change) {
        if let Some(mistake) = change.metadata.context_mistake.as_ref()
            && change.metadata.undecided
            && let Some(need) = consent::needed(change, &change.metadata.causes)
            && !consent::is_given(&self.options.policy, &need, &site.addr)
        {
            let ContextMistake { explanation, remediation } = &**mistake;
            let detail =
                format!("{explanation}\n\n  {}: {}", remediation.purpose, remediation.instructions);
            site.walk.report([consent::warn_of_undecided(&site.addr, need.kind, &detail)]);
        }
    }

    fn find_mistake(
        &self,
        record: Option<&ObjectRecord>,
        node: NodeId,
        origin: &CauseOrigin,
    ) -> Option<Arc<ContextMistake>> {
        let find_in = |(sources, comparison): &(&SourcesRecord, OnceLock<Comparison>)| {
            let comparison = comparison.get_or_init(|| Comparison::new(self, sources));
            comparison.find_mistake(self.graph, node, origin).cloned()
        };
        let own_comparison =
            record.and_then(|record| self.comparisons.get(record.sources.as_ref()?));
        self.stale_checkout.clone().or_else(|| match own_comparison {
            Some(comparison) => find_in(comparison),
            // A new or imported object was never applied, so any earlier apply counts.
            None => self.comparisons.values().find_map(find_in),
        })
    }
}

/// Excludes `-replace`, taints, and what follows from the change of another object.
fn may_be_mistake(cause: &Cause) -> bool {
    cause.unrequested_root.is_none()
        && (matches!(cause.kind, CauseKind::Edit | CauseKind::Input)
            || cause.origin == CauseOrigin::EarlierApply)
}

/// The object at which `cause` starts, if a mistake in the context explains it.
pub(crate) fn find_context_root(cause: &Cause) -> Option<&InstanceAddr> {
    let unasked = cause.unrequested_root.as_ref()?;
    (unasked.kind == ConsentKind::Context).then_some(&unasked.root)
}

/// Call it once `plan` has been applied without an error.
pub(crate) fn record_rollback(plan: &Plan, state: &mut State) {
    if let Some(commit) = &plan.guard.superseded_commit
        && !plan.options.is_partial()
    {
        let had_consent = plan.changes.iter().any(|change| {
            let need = consent::needed(change, &change.metadata.causes);
            !change.metadata.undecided && need.is_some_and(|need| need.kind == ConsentKind::Context)
        });
        state.record.commits.record_rollback(commit, had_consent);
    }
}

fn digest_modules(
    graph: &Graph,
    context: &RunContext,
    salt: Digest,
) -> BTreeMap<ModulePath, ModuleRecord> {
    let root = graph.config();
    let records = context.modules.iter().filter_map(|(path, module)| {
        let descendants = root.descendant(path)?.iter();
        let texts = descendants.flat_map(|config| root.sources().list_texts(&config.module.dir));
        let record = ModuleRecord {
            pin: print::digest(salt, &[module.pin.as_bytes()]),
            text: print::digest(salt, &texts.map(str::as_bytes).collect::<Vec<_>>()),
            release: module.release.clone(),
        };
        Some((path.clone(), record))
    });
    records.collect()
}
