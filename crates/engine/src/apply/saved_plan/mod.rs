//! Reads the objects of a saved plan again, before its first change.
//!
//! Suppose that a plan changes `size` from 1 to 2, and is applied an hour later.
//!
//! - If someone has set `size` to 5, the apply would overwrite an edit that no reviewer saw. That is
//!   a `drift` refusal. If they have set it to 2, nothing is lost.
//! - If an autoscaler has changed a computed or ignored attribute, the update starts from the current
//!   value, and so neither sends nor stores the stale one.
//! - If someone has changed another argument, the update preserves it. The next plan shows it as drift.
//!
//! A destroy or a replacement discards every argument, so for those any edit is a refusal.

mod drift;
mod refusals;

use std::collections::{HashMap, HashSet};
use std::sync::OnceLock;

use firma_model::{
    Action, Change, ConsentKind, DriftSincePlan, GuardMode, Mode, Policy, Refusal, ResourceObject,
};
use firma_planfile::Plan;
use firma_syntax::{Diagnostic, Diagnostics};

use super::at_risk::find_objects_at_risk;
use super::reader::ObjectReader;
use crate::Runtime;
use crate::compare;
use crate::graph::Graph;
use crate::guard::Exemption;
use crate::walk::{Attempt, tidy};
use drift::Comparison;

/// If a provider finds none of this many objects, which it found for the plan, it may be looking in
/// the wrong location.
const MIN_SUSPICIOUS_COUNT: usize = 2;

enum ReadResult {
    Unchanged,
    Changed(Box<(ResourceObject, DriftSincePlan, Option<Refusal>)>),
    Deleted,
    /// Its provider configuration is unknown until the apply.
    Skipped,
    Failed(Diagnostics),
}

/// Updates `plan` with the current value of each object that it changes, and adds a refusal for each
/// edit that it would overwrite. Call it before [`crate::consent`]. After an error, nothing may be applied.
pub fn refresh_saved_plan(plan: &mut Plan, runtime: &Runtime) -> Diagnostics {
    if !needs_refresh(plan) {
        return Diagnostics::default();
    }
    let results = match read_objects(plan, runtime) {
        Ok(results) => results,
        Err(errors) => return errors,
    };
    let get_provider = |change: &Change| (change.provider.clone(), change.provider_key.clone());
    let mut counts = HashMap::<_, (usize, usize)>::new();
    for (index, result) in &results {
        let (found_count, deleted_count) =
            counts.entry(get_provider(&plan.changes[*index])).or_default();
        *found_count +=
            usize::from(matches!(result, ReadResult::Unchanged | ReadResult::Changed(_)));
        *deleted_count += usize::from(matches!(result, ReadResult::Deleted));
    }

    let (policy, mut diagnostics) = (&plan.options.policy, Diagnostics::default());
    let (mut new_refusals, mut skipped) = (Vec::new(), Vec::new());
    for (index, result) in results {
        let change = &mut plan.changes[index];
        let is_bystander = !is_checked(change);
        match result {
            ReadResult::Unchanged => {}
            ReadResult::Changed(changed) => {
                let (current, drift, refusal) = *changed;
                (change.before, change.metadata.drift_since_plan) =
                    (current, Some(Box::new(drift)));
                new_refusals.extend(refusal);
            }
            ReadResult::Deleted => {
                let drift = DriftSincePlan { is_deleted: true, ..DriftSincePlan::default() };
                change.metadata.drift_since_plan = Some(Box::new(drift));
                if is_bystander {
                    continue;
                }
                if change.action == Action::Update || change.metadata.undecided {
                    diagnostics.push(refusals::describe_impossible_update(change));
                    continue;
                }
                let (found_count, deleted_count) = counts[&get_provider(change)];
                match check_skipped_destroy(change, policy, found_count, deleted_count) {
                    Some(refusal) => new_refusals.push(refusal),
                    None => diagnostics.push(refusals::describe_skipped_destroy(change)),
                }
            }
            ReadResult::Skipped | ReadResult::Failed(_) if is_bystander => {}
            ReadResult::Failed(errors)
                if policy.guard != GuardMode::Warn
                    && !policy.allows(ConsentKind::Drift, &change.addr) =>
            {
                diagnostics.extend(errors);
                diagnostics.push(refusals::describe_failed_read());
            }
            ReadResult::Skipped | ReadResult::Failed(_) => skipped.push(change.addr.to_string()),
        }
    }
    if !skipped.is_empty() {
        let detail = format!(
            "These could not be read before the apply, and are changed as planned:\n  {}",
            skipped.join("\n  ")
        );
        diagnostics.push(Diagnostic::warning("Some objects were not checked for drift", detail));
    }
    new_refusals.retain(|refusal| !policy.allows(refusal.kind, &refusal.addr));
    plan.guard.refusals.extend(new_refusals);
    tidy(diagnostics)
}

/// Returns a `forget` refusal if the object that `change` destroys was not found, and it or a
/// successor may still exist. The counts are of the reads by its provider configuration.
fn check_skipped_destroy(
    change: &Change,
    policy: &Policy,
    found_count: usize,
    deleted_count: usize,
) -> Option<Refusal> {
    let type_name = change.addr.type_name();
    if Exemption::of(&change.provider.source, type_name).covers(ConsentKind::Forget) {
        return None;
    }
    let is_location_suspect = found_count == 0 && deleted_count >= MIN_SUSPICIOUS_COUNT;
    // A plan does not search for the successor of a deposed object.
    let may_have_successor = change.deposed.is_none()
        && policy.rediscover.iter().any(|rule| rule.type_name == *type_name);
    (is_location_suspect || may_have_successor).then(|| {
        let missing_count = is_location_suspect.then_some(deleted_count);
        refusals::refuse_forget(change, missing_count, may_have_successor)
    })
}

/// Whether [`refresh_saved_plan`] reads any object.
pub fn needs_refresh(plan: &Plan) -> bool {
    !plan.options.skip_refresh && plan.changes.iter().any(is_checked)
}

/// Whether `change` updates or destroys an object whose drift needs consent.
fn is_checked(change: &Change) -> bool {
    change.addr.mode() == Mode::Managed
        && (change.action == Action::Update || change.action.destroys())
        && !Exemption::of(&change.provider.source, change.addr.type_name())
            .covers(ConsentKind::Drift)
}

/// Returns the results by index in `plan.changes`. Bystanders are read too, so that the apply is not
/// blamed for what happened to them before it.
fn read_objects(plan: &Plan, runtime: &Runtime) -> Attempt<Vec<(usize, ReadResult)>> {
    let mut diagnostics = Diagnostics::default();
    let graph = Graph::build(&plan.config, &plan.prior_state, runtime, &mut diagnostics);
    let graph = graph.ok_or(diagnostics)?;
    let at_risk = find_objects_at_risk(plan, &graph);
    let is_bystander =
        |change: &Change| change.action == Action::NoOp && at_risk.contains_key(&change.addr);
    let changes: Vec<_> = (plan.changes.iter().enumerate())
        .filter(|(_, change)| is_checked(change) || is_bystander(change))
        .collect();
    let nodes: HashSet<_> = (changes.iter())
        .filter(|(_, change)| !matches!(change.action, Action::NoOp | Action::Delete))
        .filter_map(|(_, change)| graph.resources.get(&change.addr.resource.config()).copied())
        .collect();
    let addrs = changes.iter().map(|(_, change)| &change.addr);
    let reader = ObjectReader::new(&graph, plan, runtime, addrs, &Vec::from_iter(nodes));

    let slots: Vec<OnceLock<ReadResult>> = changes.iter().map(|_| OnceLock::new()).collect();
    reader.walk.for_each(changes.len(), &|position| {
        let result = read_object(&reader, plan, changes[position].1);
        slots[position].get_or_init(|| result.unwrap_or_else(ReadResult::Failed));
    });
    // The apply evaluates everything again, and reports the errors of that itself.
    let walk_errors: Diagnostics =
        reader.finish().into_iter().filter(Diagnostic::is_error).collect();
    let results: Option<Vec<_>> = slots.into_iter().map(OnceLock::into_inner).collect();
    let Some(mut results) = results.filter(|_| !runtime.stop.is_cancelled()) else {
        return Err(walk_errors);
    };
    for result in &mut results {
        // A provider that cannot be configured reports its error to the walk, once.
        if let ReadResult::Failed(errors) = result
            && errors.is_empty()
        {
            errors.clone_from(&walk_errors);
        }
    }
    Ok(changes.iter().map(|(index, _)| *index).zip(results).collect())
}

fn read_object(reader: &ObjectReader, plan: &Plan, change: &Change) -> Attempt<ReadResult> {
    let Some(site) = reader.connect(&change.addr).transpose()? else {
        return Ok(ReadResult::Skipped);
    };
    let current = site.read(&change.before)?;
    if current.value.is_null() {
        return Ok(ReadResult::Deleted);
    }
    if !compare::differ(&change.before.value.unmarked_deep(), &current.value) {
        return Ok(ReadResult::Unchanged);
    }
    let comparison = Comparison::new(&site, plan, change, &current.value);
    let (drift, conflicting_paths) = comparison.classify_drift();
    let current =
        ResourceObject { value: site.marked_like(&current.value, &change.before.value), ..current };
    let refusal = (!conflicting_paths.is_empty())
        .then(|| refusals::refuse_drift(&site, change, &current.value, &conflicting_paths));
    Ok(ReadResult::Changed(Box::new((current, drift, refusal))))
}
