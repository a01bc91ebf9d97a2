//! Checks the addresses that flags and moves name against what was planned.

use firma_model::{AddressPattern, AllowRule, Change, InstanceAddr, Target};
use firma_planfile::Plan;
use firma_syntax::{Diagnostic, Diagnostics};

use super::Planner;
use crate::guard::keep::check_kept;
use crate::instance::Seat;

impl Planner<'_> {
    pub(super) fn check_moves(&self) {
        let (walk, graph) = (self.walk, self.walk.graph);
        let is_declared = |target: &Target| match target {
            Target::Module(addr) => {
                (0..graph.modules.len()).any(|module| walk.find_frame(module, addr).is_some())
            }
            target => {
                target.clone().into_instance().is_some_and(|addr| Seat::find(walk, &addr).is_some())
            }
        };
        walk.report(self.moves.check_sources(&is_declared));

        let (targets, excludes) = (&self.options.targets, &self.options.excludes);
        let is_passed_over = |addr: &InstanceAddr| {
            let is_in = |list: &[Target]| list.iter().any(|target| target.contains(addr));
            is_in(excludes) || !(targets.is_empty() || is_in(targets))
        };
        let left_out = self.moves.iter().filter(|(addr, previous)| {
            self.state.instance(addr).is_some()
                && (is_passed_over(addr) || is_passed_over(previous))
        });
        let list: String =
            left_out.map(|(addr, previous)| format!("\n  {previous} to {addr}")).collect();
        if !list.is_empty() {
            let detail = format!(
                "These objects move, so the plan has to include both addresses of each:{list}"
            );
            walk.report([Diagnostic::error(
                "Moved resource instances excluded by targeting",
                detail,
            )]);
        }
    }

    /// Whether `-keep` covers the object at `addr`.
    pub(super) fn is_kept(&self, addr: &InstanceAddr) -> bool {
        self.options.policy.keeps(addr, self.moves.previous(addr))
    }

    /// Reports the `changes` that `-keep` forbids, and each address in a flag that does nothing.
    pub(super) fn check_flags(&self, changes: &[Change]) {
        let (walk, policy) = (self.walk, &self.options.policy);
        // In a destroy, a change has no `previous_addr`.
        let check_change =
            |change: &Change| check_kept(change, self.moves.previous(&change.addr), policy);
        walk.report(changes.iter().filter_map(check_change).collect::<Vec<_>>());
        for pattern in &policy.keep {
            let imports = changes.iter().filter(|change| change.importing.is_some());
            let is_matched = self.state.instances().any(|(addr, ..)| pattern.covers(&addr))
                || imports.map(|change| &change.addr).any(|addr| pattern.covers(addr))
                || self.moves.iter().any(|(_, previous)| pattern.covers(previous));
            if !is_matched {
                let detail = format!("The state has no such object.{}", explain_star(pattern));
                walk.report([Diagnostic::warning(
                    format!("-keep matches nothing: {pattern}"),
                    detail,
                )]);
            }
        }
        for addr in policy.adopt.iter().map(|adopt| &adopt.addr) {
            if !changes.iter().any(|change| change.addr == *addr && change.metadata.adopted) {
                let detail = "No object has vanished at that address, so nothing is adopted. For \
                              an object that the state never had, use an import block.";
                walk.report([Diagnostic::warning(
                    format!("-adopt matches nothing: {addr}"),
                    detail,
                )]);
            }
        }
        self.warn_of_unmatched_instances();
    }
}

/// Warns of each of the `-allow` flags whose address is in neither the changes nor the state of `plan`.
pub fn check_allow_flags(plan: &Plan, flags: &[AllowRule]) -> Diagnostics {
    let is_matched = |pattern: &AddressPattern| {
        let changes = plan.changes.iter().chain(&plan.drift);
        let record = &plan.prior_state.record;
        (changes.flat_map(|change| change.previous_addr.iter().chain([&change.addr])))
            .chain(plan.guard.refusals.iter().map(|refusal| &refusal.addr))
            .chain(&plan.guard.forgotten)
            .chain(record.vanished.keys())
            .chain(record.unfinished_creates.keys())
            .any(|addr| pattern.covers(addr))
            || plan.prior_state.instances().any(|(addr, ..)| pattern.covers(&addr))
    };
    let patterns = flags.iter().filter_map(|allow| allow.pattern.as_ref());
    let warn = |pattern: &AddressPattern| {
        let detail =
            format!("Neither the plan nor the state has such an object.{}", explain_star(pattern));
        Diagnostic::warning(format!("-allow matches nothing: {pattern}"), detail)
    };
    patterns.filter(|pattern| !plan.errored && !is_matched(pattern)).map(warn).collect()
}

fn explain_star(pattern: &AddressPattern) -> &'static str {
    match pattern.has_asterisk_in_key() {
        true => " A \"*\" inside a quoted key is text. To match every key, write [*].",
        false => "",
    }
}
