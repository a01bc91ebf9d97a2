//! `forget` consent: no entry leaves the state unasked while its object may still exist.
//!
//! The entries are vanished objects and interrupted creates. A plan drops those that it does not
//! create again. A refresh drops none.

use std::collections::{BTreeMap, HashSet};

use firma_model::{ConsentKind, InstanceAddr, ProviderSource, Refusal, Remediation};
use firma_planfile::PlanMode;
use firma_state::{StateRecord, VanishedObject};
use firma_syntax::Diagnostic;

use super::doubt::ReadSummary;
use super::missing::{Doubt, Outcome};
use super::{Finding, Planner};
use crate::guard::remediation::{allow_remediation, exclude_remediation};
use crate::guard::{Exemption, last_known, recovery, wording};

const UNTRACKED_RISK: &str = "if the object still exists, no state tracks it any more";

/// The entries that a plan drops from the record, and the consent that this needs.
#[derive(Default)]
pub(super) struct DroppedEntries {
    refusals: BTreeMap<InstanceAddr, Refusal>,
    vanished: Vec<InstanceAddr>,
    interrupted_creates: Vec<InstanceAddr>,
    /// For the warning: the vanished objects that are dropped without a refusal.
    descriptions: Vec<String>,
}

impl DroppedEntries {
    pub fn take_refusals(&mut self) -> impl Iterator<Item = Refusal> + use<> {
        std::mem::take(&mut self.refusals).into_values()
    }

    pub fn into_addrs(self) -> Vec<InstanceAddr> {
        [self.vanished, self.interrupted_creates].concat()
    }

    pub fn remove_from(&self, record: &mut StateRecord) {
        for addr in &self.vanished {
            record.vanished.remove(addr);
        }
        for addr in &self.interrupted_creates {
            record.unfinished_creates.remove(addr);
        }
    }
}

impl Planner<'_> {
    /// Call it once every node is planned. It may put an object back into its finding.
    pub(super) fn decide_dropped_entries(&self, findings: &mut [Finding]) -> DroppedEntries {
        let (record, mut dropped) = (&self.state.record, DroppedEntries::default());
        if record.vanished.is_empty()
            && record.unfinished_creates.is_empty()
            && findings.iter().all(|finding| finding.vanished.is_none())
        {
            return dropped;
        }
        let summary = ReadSummary::new(self, findings);
        if self.options.mode == PlanMode::RefreshOnly || self.options.keep_only_refresh {
            self.retain_unrecordable_objects(findings, &summary);
            return dropped;
        }
        let deferred = self.drop_interrupted_creates(findings, &summary, &mut dropped);
        self.drop_unread_entries(findings, &mut dropped);
        for finding in findings {
            self.drop_missing_object(finding, &summary, &deferred, &mut dropped);
        }
        if !dropped.descriptions.is_empty() {
            dropped.descriptions.sort();
            let detail = format!(
                "These were not found, so nothing is destroyed for them:\n  {}\n\nCheck the \
                 provider's region or account: in the wrong one it finds no object. If one lives on \
                 under another id, that successor stays untracked. -adopt=ADDRESS=ID or a \
                 rediscover rule in firma.hcl has it destroyed.",
                dropped.descriptions.join("\n  ")
            );
            self.walk
                .report([Diagnostic::warning("Vanished objects will leave the state", detail)]);
        }
        dropped
    }

    fn allows_forget(&self, addr: &InstanceAddr) -> bool {
        self.options.policy.allows(ConsentKind::Forget, addr)
    }

    /// Whether `-target` and `-exclude` leave `addr` in the plan.
    fn is_selected(&self, addr: &InstanceAddr) -> bool {
        let (targets, excludes) = (&self.options.targets, &self.options.excludes);
        match self.walk.graph.resources.get(&addr.resource.config()) {
            Some(&node) => self.selection.includes(node, addr),
            None => {
                (targets.is_empty() || targets.iter().any(|target| target.contains(addr)))
                    && !excludes.iter().any(|target| target.contains(addr))
            }
        }
    }

    /// The record has no entry for a deposed object, and none with sensitive values. So a refresh
    /// leaves such an object in the state if it may still exist.
    fn retain_unrecordable_objects(&self, findings: &mut [Finding], summary: &ReadSummary) {
        for finding in findings {
            let Some((missing, entry)) = finding.missing.as_ref().zip(finding.vanished.as_ref())
            else {
                continue;
            };
            if (finding.deposed.is_some() || !entry.sensitive.is_empty())
                && missing.stored.is_some()
                && !self.allows_forget(&finding.addr)
                && let Some(doubt) = summary.find_doubt(finding, missing)
            {
                let addr = &finding.addr;
                let detail = format!(
                    "{} Removing the object would lose values that cannot be read again. If it is \
                     really gone, refresh with {}.",
                    doubt.describe(&finding.provider),
                    wording::flag("allow", format!("forget:{addr}"))
                );
                let title = format!("{addr} was not found, and stays in the state");
                self.walk.report([Diagnostic::warning(title, detail)]);
                retain_stored_object(finding);
            }
        }
    }

    /// Returns the addresses whose refusal is deferred to the end of a destroy. The apply drops
    /// their entries if it has consent by then.
    fn drop_interrupted_creates(
        &self,
        findings: &[Finding],
        summary: &ReadSummary,
        dropped: &mut DroppedEntries,
    ) -> HashSet<&InstanceAddr> {
        let changes = findings.iter().filter_map(|finding| finding.change.as_ref());
        let resolved: HashSet<_> = changes
            .filter(|change| change.action.creates() || change.importing.is_some())
            .map(|change| &change.addr)
            .collect();
        let mut deferred = HashSet::new();
        let addrs = self.state.record.unfinished_creates.keys();
        for addr in addrs.filter(|addr| !resolved.contains(addr) && self.is_selected(addr)) {
            let block = self.walk.graph.config().resource(&addr.resource.config());
            let provider = block.map(|block| &block.provider.config);
            let source = provider
                .map_or_else(|| self.infer_provider(addr), |provider| provider.source.clone());
            if self.allows_forget(addr)
                || Exemption::of(&source, addr.type_name()).covers(ConsentKind::Forget)
                || provider.is_some_and(|provider| summary.is_cluster_removed(provider))
            {
                let detail = "The object may exist. No state tracks it, and nothing asks for it any more, so look for it yourself.";
                let title = format!("A create of {addr} was cut off");
                self.walk.report([Diagnostic::warning(title, detail)]);
            } else {
                dropped.refusals.insert(addr.clone(), self.refuse_interrupted_create(addr));
                if self.options.mode == PlanMode::Destroy {
                    deferred.insert(addr);
                    continue;
                }
            }
            dropped.interrupted_creates.push(addr.clone());
        }
        deferred
    }

    /// The provider that a resource block at `addr` would have by default.
    fn infer_provider(&self, addr: &InstanceAddr) -> ProviderSource {
        let (root, local_name) = (self.walk.graph.config(), addr.resource.name.implied_provider());
        let config = root.descendant(&addr.module().path()).unwrap_or(root);
        let required = config.module.required_providers.get(local_name);
        required.map_or_else(
            || ProviderSource::from_local_name(local_name),
            |required| required.source.clone(),
        )
    }

    /// Drops the vanished entries that this plan did not read: those of exempt types, and those
    /// whose provider configuration is gone.
    fn drop_unread_entries(&self, findings: &[Finding], dropped: &mut DroppedEntries) {
        let current = findings.iter().filter(|finding| finding.deposed.is_none());
        let handled: HashSet<_> = current
            .filter(|finding| finding.vanished.is_some() || finding.change.is_some())
            .map(|finding| &finding.addr)
            .collect();
        let entries = self.state.record.vanished.iter();
        for (addr, entry) in
            entries.filter(|(addr, _)| !handled.contains(addr) && self.is_selected(addr))
        {
            let removed_block = crate::moves::removed_block(self.walk.graph.config(), addr);
            let skips_destroy =
                removed_block.map_or(entry.skip_destroy, |(_, block)| !block.destroy);
            let exemption = Exemption::of(&entry.provider.source, addr.type_name());
            if !exemption.covers(ConsentKind::Forget) && !skips_destroy {
                if self.allows_forget(addr) {
                    dropped.descriptions.push(last_known::describe_identity(addr, entry));
                } else {
                    let doubt = Doubt::Unreadable("its provider configuration is gone".into());
                    let put_back = Remediation::new(
                        "To read it again",
                        format!("put {} back into the configuration", entry.provider),
                    );
                    let refusal = self.refuse_vanished(addr, entry, &doubt, vec![put_back]);
                    dropped.refusals.entry(addr.clone()).or_insert(refusal);
                }
            }
            dropped.vanished.push(addr.clone());
        }
    }

    fn drop_missing_object(
        &self,
        finding: &mut Finding,
        summary: &ReadSummary,
        deferred: &HashSet<&InstanceAddr>,
        dropped: &mut DroppedEntries,
    ) {
        let (addr, Some(entry)) = (&finding.addr, &finding.vanished) else { return };
        if let Some(missing) = &finding.missing {
            let needs_consent = match missing.outcome {
                Outcome::Unchanged => false,
                Outcome::Replaced if self.options.policy.allows(ConsentKind::Recreate, addr) => {
                    false
                }
                _ => !self.allows_forget(addr),
            };
            match needs_consent.then(|| summary.find_doubt(finding, missing)).flatten() {
                Some(_) if deferred.contains(addr) => {
                    if finding.deposed.is_some() {
                        retain_stored_object(finding);
                    }
                    return;
                }
                Some(doubt) => {
                    let recoveries = list_recoveries(finding, &doubt);
                    let mut refusal = self.refuse_vanished(addr, entry, &doubt, recoveries);
                    refusal.explanation += match missing.outcome {
                        Outcome::Replaced => {
                            " With consent a new object is created, which may be a duplicate."
                        }
                        Outcome::Rediscovered => {
                            " With consent the plan acts on what the rediscover rule found, which may be unrelated, and whose data a destroy loses."
                        }
                        _ => "",
                    };
                    dropped.refusals.entry(addr.clone()).or_insert(refusal);
                }
                None if matches!(missing.outcome, Outcome::Dropped(_)) => {
                    dropped.descriptions.push(last_known::describe_identity(addr, entry));
                }
                None => {}
            }
        }
        // The entry of an object that is created again stays until that create succeeds.
        if finding.deposed.is_none() && finding.change.is_none() {
            dropped.vanished.push(addr.clone());
        }
    }

    fn refuse_interrupted_create(&self, addr: &InstanceAddr) -> Refusal {
        let explanation = format!(
            "A create of {addr} was cut off, and may have gone through. Its entry in the state is \
             the only trace of that object, and nothing asks for the object any more."
        );
        let recovery = match self.can_adopt_interrupted_create(addr) {
            true => Remediation::new(
                "If the object exists, to destroy it",
                wording::flag("adopt", format!("{addr}=ID")),
            ),
            false => Remediation::new(
                "If the object exists",
                "delete it outside firma, or import it at another address, before you give consent",
            ),
        };
        self.build_forget_refusal(addr, explanation, vec![recovery])
    }

    fn refuse_vanished(
        &self,
        addr: &InstanceAddr,
        entry: &VanishedObject,
        doubt: &Doubt,
        recoveries: Vec<Remediation>,
    ) -> Refusal {
        let situation = match entry.snapshot {
            Some(_) => "is in a state file that is missing, and would be forgotten",
            None => "was not found, and would leave the state",
        };
        let mut explanation = format!(
            "{addr} {situation} though it may still exist. {}",
            doubt.describe(&entry.provider)
        );
        explanation
            .extend(last_known::describe_attributes(entry).map(|sentence| format!(" {sentence}")));
        let restore = entry.snapshot.map(|origin| recovery::restore_snapshot(origin, self.options));
        self.build_forget_refusal(
            addr,
            explanation,
            restore.into_iter().chain(recoveries).collect(),
        )
    }

    fn build_forget_refusal(
        &self,
        addr: &InstanceAddr,
        explanation: String,
        mut remediations: Vec<Remediation>,
    ) -> Refusal {
        remediations.extend(exclude_remediation(addr, self.options));
        remediations.push(allow_remediation(ConsentKind::Forget, addr, UNTRACKED_RISK));
        Refusal::new(addr.clone(), ConsentKind::Forget, explanation, remediations)
    }
}

fn list_recoveries(finding: &Finding, doubt: &Doubt) -> Vec<Remediation> {
    let mut recoveries = Vec::new();
    if matches!(doubt, Doubt::LocationChanged | Doubt::NoneFound(_)) {
        recoveries.push(recovery::correct_location());
    }
    let is_from_snapshot = finding.vanished.as_ref().is_some_and(|entry| entry.snapshot.is_some());
    if finding.deposed.is_none() && !is_from_snapshot {
        recoveries.push(recovery::adopt_any_id(&finding.addr));
        recoveries.push(recovery::add_rediscover_rule(&finding.addr));
    }
    recoveries
}

/// Undoes the refresh of an object that was not found.
fn retain_stored_object(finding: &mut Finding) {
    finding.object = finding.missing.take().and_then(|missing| missing.stored);
    (finding.vanished, finding.drift) = (None, None);
}
