//! Which changes need consent, and the refusal of those that lack it.

use std::collections::{HashMap, HashSet};

use firma_model::{
    Action, Cause, CauseKind, Change, ConsentKind, GuardMode, InstanceAddr, Policy, Refusal,
    Remediation, Target, UnrequestedRoot,
};
use firma_planfile::{Plan, PlanOptions};
use firma_syntax::{Diagnostic, Diagnostics, Severity};

use super::Exemption;
use super::keep::{KeepEffect, check_kept};
#[allow(unused_imports)]
pub(crate) use super::remediation::{allow_remediation, exclude_remediation};
use super::remediation::{combine_remediations, list_remediations};

/// Set if there are causes, and nobody asked for any of them. An object's own weigh most, then the surest.
pub(crate) fn unasked<'c>(causes: impl IntoIterator<Item = &'c Cause>) -> Option<UnrequestedRoot> {
    let rank =
        |cause: &Cause| Some((cause.upstream.is_some(), cause.unrequested_root.as_ref()?.kind));
    let ranked: Option<Vec<_>> =
        causes.into_iter().map(|cause| Some((rank(cause)?, cause))).collect();
    ranked?.into_iter().min_by_key(|(rank, _)| *rank)?.1.unrequested_root.clone()
}

/// The consent that a change needs before it destroys or creates again, were these its causes.
pub(crate) fn needed(change: &Change, causes: &[Cause]) -> Option<UnrequestedRoot> {
    // A replaceable object only passes a mistake in the context on to its dependents.
    if change.metadata.context_mistake.is_none()
        && causes.iter().any(|cause| super::context::find_context_root(cause).is_some())
    {
        return None;
    }
    let harms = change.action.creates() || change.action == Action::Delete;
    let exemption = Exemption::of(&change.provider.source, change.addr.type_name());
    // Consent that a key or a password is excused from for itself, it still needs for what it reads.
    let is_exempt = |need: &UnrequestedRoot| {
        exemption == Exemption::All || (need.root == change.addr && exemption.covers(need.kind))
    };
    unasked(causes).filter(|need| harms && !is_exempt(need))
}

pub(crate) fn is_given(policy: &Policy, need: &UnrequestedRoot, addr: &InstanceAddr) -> bool {
    policy.allows(need.kind, addr) || policy.allows(need.kind, &need.root)
}

/// What the planner knows of a change beyond the change itself, for the words of a refusal.
#[derive(Default)]
pub(crate) struct Advice {
    /// The edits that would settle the forcing paths, and each difference in words.
    pub fixes: Vec<String>,
    pub differences: Vec<String>,
    pub keep_effect: KeepEffect,
    /// For a vanished object, the remediations that track it or its successor again.
    pub recoveries: Vec<Remediation>,
    /// Why no successor was found.
    pub search: Option<String>,
}

/// The refusals for these changes, which stand each after those that it reads.
/// `additional_refusals` do not follow from a change's causes. Those that have consent are left out.
pub(crate) fn refusals(
    changes: &[(&Change, &Advice)],
    mut additional_refusals: Vec<Refusal>,
    options: &PlanOptions,
) -> Vec<Refusal> {
    let mut refusals: Vec<Refusal> = Vec::new();
    // For each change that needs consent, the refusal whose answer covers it.
    let mut answered_by: HashMap<&InstanceAddr, usize> = HashMap::new();
    for (change, advice) in changes.iter().filter(|(change, _)| !change.metadata.undecided) {
        let Some(need) = needed(change, &change.metadata.causes) else { continue };
        let upstream = change.metadata.causes.iter().filter_map(|cause| cause.upstream.as_ref());
        let leader = [&need.root].into_iter().chain(upstream).find_map(|it| answered_by.get(it));
        if let Some(&root) = leader.filter(|_| need.root != change.addr) {
            refusals[root].dependents.push(change.addr.clone());
            answered_by.insert(&change.addr, root);
        } else {
            let through = Vec::from_iter((need.root != change.addr).then(|| need.root.clone()));
            answered_by.insert(&change.addr, refusals.len());
            refusals.push(Refusal {
                upstream_addrs: through,
                ..refusal(change, &need, advice, options)
            });
        }
    }
    additional_refusals
        .sort_by(|left, right| (&left.addr, left.kind).cmp(&(&right.addr, right.kind)));
    refusals.extend(additional_refusals);
    let changes = changes.iter().map(|(change, _)| *change);
    unanswered(&refusals, changes, &options.policy).into_iter().cloned().collect()
}

/// Consent for an object also answers the later refusals of vanished ones that read it. What those
/// read is taken from their changes, since N that read M would otherwise list N times M addresses.
fn unanswered<'r, 'c>(
    refusals: &'r [Refusal],
    changes: impl Iterator<Item = &'c Change>,
    policy: &Policy,
) -> Vec<&'r Refusal> {
    if refusals.is_empty() {
        return Vec::new();
    }
    let current = changes.filter(|change| change.deposed.is_none());
    let reads: HashMap<_, _> = current.map(|it| (&it.addr, &it.metadata.reads)).collect();
    let (mut open, mut answered) = (Vec::new(), HashSet::new());
    let mut covering: HashSet<Target> = HashSet::new();
    for refusal in refusals {
        let allows = |addr| policy.allows(refusal.kind, addr);
        let read = reads.get(&refusal.addr).filter(|_| refusal.kind == ConsentKind::Recreate);
        let given = allows(&refusal.addr)
            || refusal
                .upstream_addrs
                .iter()
                .any(|it| answered.contains(&(refusal.kind, it)) || allows(it))
            || read.is_some_and(|read| read.iter().any(|it| covering.contains(it)));
        if given {
            answered.insert((refusal.kind, &refusal.addr));
        } else {
            open.push(refusal);
        }
        if given || policy.allows(ConsentKind::Recreate, &refusal.addr) {
            covering.extend(targets_around(&refusal.addr));
        }
    }
    open
}

/// Every target that contains this address.
pub(crate) fn targets_around(addr: &InstanceAddr) -> Vec<Target> {
    let module = addr.module();
    let instances = module.ancestors();
    let modules = instances.chain(module.calls().map(|(call, _)| call)).map(Target::Module);
    modules
        .chain([Target::Instance(addr.clone()), Target::Resource(addr.resource.clone())])
        .collect()
}

pub(crate) fn refusal(
    change: &Change,
    need: &UnrequestedRoot,
    advice: &Advice,
    options: &PlanOptions,
) -> Refusal {
    let addr = &change.addr;
    let what = match change.action {
        Action::Create => "created again",
        Action::Delete => "destroyed",
        _ => "replaced",
    };
    let reasons = super::wording::describe_causes(&change.metadata.causes);
    let mut explanation = format!("{addr} would be {what}, and nobody asked for that ({reasons}).");
    if let Some(mistake) = &change.metadata.context_mistake {
        explanation += &format!(" {}", mistake.explanation);
    }
    for sentence in advice.differences.iter().chain(&advice.search) {
        explanation += &format!(" {sentence}");
    }
    if change.metadata.causes.iter().any(|cause| cause.kind == CauseKind::Unproven) {
        explanation += " Without a record a real edit can look the same, such as a removed argument. \
                        An apply before the edit avoids that.";
    }

    let remediations = list_remediations(change, need.kind, advice, options);
    Refusal::new(addr.clone(), need.kind, explanation, remediations)
}

/// The plan's warning for an object that the apply refuses to replace, if it turns out to need that.
pub(crate) fn warn_of_undecided(
    addr: &InstanceAddr,
    kind: ConsentKind,
    detail: &str,
) -> Diagnostic {
    Diagnostic::warning(format!("{addr} needs consent ({kind}) if it is replaced"), detail)
}

/// An error, or under `guard = "warn"` a warning.
pub(crate) fn diagnostic(refusal: &Refusal, policy: &Policy) -> Diagnostic {
    let mut detail = refusal.explanation.clone();
    if !refusal.dependents.is_empty() {
        let follows: Vec<_> = refusal.dependents.iter().map(ToString::to_string).collect();
        detail += &format!("\n\nThese would go with it: {}.", follows.join(", "));
    }
    detail += &format_remediations(&refusal.remediations);
    let severity =
        if policy.guard == GuardMode::Warn { Severity::Warning } else { Severity::Error };
    Diagnostic::new(severity, format!("{} needs consent ({})", refusal.addr, refusal.kind), detail)
}

/// A paragraph to append to a diagnostic's detail, with one line for each remediation.
fn format_remediations(remediations: &[Remediation]) -> String {
    let lines = remediations.iter().map(|remediation| {
        format!("\n  {}:{}", remediation.purpose, remediation.indent_instructions(4))
    });
    format!("\n{}", lines.collect::<String>())
}

/// Says whether a plan may be applied under its policy. With an error here, nothing may be written.
pub fn consent(plan: &Plan) -> Diagnostics {
    let policy = &plan.options.policy;
    let mut open = unanswered(&plan.guard.refusals, plan.changes.iter(), policy);
    open.retain(|refusal| policy.guard == GuardMode::Warn || !plan.is_deferred(refusal));
    let mut diagnostics: Diagnostics =
        open.iter().map(|refusal| diagnostic(refusal, policy)).collect();
    if diagnostics.has_errors() {
        let mut detail = "Nothing was changed. The safest remediation is listed first. A saved \
                          plan takes -allow; for the others, plan again."
            .to_string();
        if open.len() > 1 {
            detail += &format_remediations(&combine_remediations(&open));
        }
        diagnostics.push(Diagnostic::error("Apply refused", detail));
    }
    let check_change = |change: &Change| check_kept(change, change.previous_addr.as_ref(), policy);
    diagnostics.extend(plan.changes.iter().filter_map(check_change));
    diagnostics
}

#[cfg(test)]
mod tests {
    use firma_model::ModuleInstance;

    use super::*;

    #[test]
    fn the_targets_around_an_address_are_those_that_contain_it() {
        let modules = ["", "module.m.", "module.m[0].", "module.m[1].", "module.n[0]."];
        let (mut addrs, mut targets) = (Vec::new(), vec![Target::Module(ModuleInstance::root())]);
        for module in modules.iter().flat_map(|outer| modules.map(|it| format!("{outer}{it}"))) {
            targets.extend(module.strip_suffix('.').map(|it| it.parse::<Target>().unwrap()));
            for name in ["a.b", "a.b[0]", "a.c"] {
                let addr: InstanceAddr = format!("{module}{name}").parse().unwrap();
                targets.push(Target::Resource(addr.resource.clone()));
                targets.push(Target::Instance(addr.clone()));
                addrs.push(addr);
            }
        }
        for addr in &addrs {
            let around = targets_around(addr);
            for target in &targets {
                assert_eq!(around.contains(target), target.contains(addr), "{target}, {addr}");
            }
        }
    }
}
