//! `recreate` consent for the `random` values and `tls` keys of a missing state.
//!
//! Only the snapshot has them. A new value would replace the old one in each adopted object that
//! reads it, and the plan would show that as an ordinary update.

use std::collections::HashSet;

use firma_model::{
    Action, Cause, CauseKind, ConsentKind, InstanceAddr, Mode, ProviderConfig, Refusal,
};
use firma_state::SnapshotOrigin;

use super::missing::ReadStatus;
use super::{Finding, Planner};
use crate::guard::remediation::{allow_remediation, exclude_remediation};
use crate::guard::{Exemption, recovery};
use crate::instance::Site;

const ROTATION_RISK: &str = "objects that use the old value get the new one";

impl Planner<'_> {
    /// The cause of the create at `site`, if that is a generated value of a missing state.
    pub(super) fn find_regeneration_cause(&self, site: &Site) -> Option<Cause> {
        let entry = self.state.record.vanished.get(&site.addr)?;
        (entry.snapshot.is_some() && site.may_vanish())
            .then(|| Cause::new(CauseKind::Vanished, "its state file is missing"))
    }

    /// The refusals for the values of a missing state's snapshot that `findings` create again.
    pub(super) fn refuse_regenerated_values(&self, findings: &[Finding]) -> Vec<Refusal> {
        let changes = findings.iter().filter_map(|finding| finding.change.as_ref());
        let mut regenerated: Vec<_> = changes
            .filter(|change| {
                change.action == Action::Create
                    && Exemption::of(&change.provider.source, change.addr.type_name())
                        == Exemption::Recreate
                    && !self.options.replace.contains(&change.addr)
            })
            .filter_map(|change| {
                Some((&change.addr, self.state.record.vanished.get(&change.addr)?.snapshot?))
            })
            .collect();
        let is_any_outdated = regenerated.iter().any(|(_, origin)| origin.is_outdated);
        if is_any_outdated && self.is_snapshot_destroyed(findings) {
            regenerated.retain(|(_, origin)| !origin.is_outdated);
        }
        regenerated.into_iter().map(|(addr, origin)| self.refuse_value(addr, origin)).collect()
    }

    /// Whether a later apply destroyed every object of an outdated snapshot that needs consent.
    fn is_snapshot_destroyed(&self, findings: &[Finding]) -> bool {
        let destroyed: HashSet<_> = (findings.iter())
            .filter(|finding| {
                let status = finding.missing.as_ref().map(|missing| &missing.status);
                matches!(status, Some(ReadStatus::DestroyedAfterSnapshot))
            })
            .map(|finding| &finding.addr)
            .collect();
        let is_irrelevant = |addr: &InstanceAddr, provider: &ProviderConfig| {
            addr.mode() != Mode::Managed
                || Exemption::of(&provider.source, addr.type_name()).covers(ConsentKind::Recreate)
                || destroyed.contains(addr)
        };
        let mut entries = self.state.record.vanished.iter();
        // An object that the state tracks may have been imported since the file was lost.
        let mut instances = self.state.instances();
        entries.all(|(addr, entry)| is_irrelevant(addr, &entry.provider))
            && instances.all(|(addr, resource, _)| is_irrelevant(&addr, &resource.provider))
    }

    fn refuse_value(&self, addr: &InstanceAddr, origin: SnapshotOrigin) -> Refusal {
        let explanation = format!(
            "{addr} would be created again with a new value, and nobody asked for that (its state \
             file is missing). Only the snapshot has the value that other objects may still use."
        );
        let mut remediations = vec![recovery::restore_snapshot(origin, self.options)];
        remediations.extend(exclude_remediation(addr, self.options));
        remediations.push(allow_remediation(ConsentKind::Recreate, addr, ROTATION_RISK));
        Refusal::new(addr.clone(), ConsentKind::Recreate, explanation, remediations)
    }
}
