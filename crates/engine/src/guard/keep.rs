//! `-keep`: a run that is given it keeps the object, or stops before its first change.

use firma_model::{Action, CauseKind, Change, InstanceAddr, Mode, Policy, ResourceObject};
use firma_state::ObjectRecord;
use firma_syntax::Diagnostic;

use super::wording::flag;
use super::{Entry, Evidence, Judge, baseline};

/// What `-keep` would do for an object that is planned to be replaced.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum KeepEffect {
    /// The run would stop.
    #[default]
    Ineffective,
    /// The next plan would refuse again, as for a secret of which the record has no fingerprint.
    OneApply,
    Permanent,
}

impl Judge<'_> {
    /// Plans the object as under `-keep`, and then without it from the record that this leaves.
    pub(super) fn try_keep(&self) -> KeepEffect {
        let Evidence { site, record, config, object, .. } = self.evidence;
        let prior =
            ResourceObject { value: object.unmarked_deep(), ..self.evidence.remote.clone() };
        let plan_in_place = |evidence: Evidence| {
            let choice = site.choose(&prior, config, &Judge::new(evidence)).ok();
            choice.filter(|choice| choice.replacement.is_none())
        };
        let Some(choice) = plan_in_place(Evidence { is_kept: true, ..self.evidence }) else {
            return KeepEffect::Ineffective;
        };
        let (holds, reads) = (&choice.holds, Vec::new());
        let record =
            Entry { site, previous: record, config, stored: object, holds, reads }.record();
        let record = ObjectRecord { baseline: baseline(record.salt, object, object), ..record };
        let next_evidence = Evidence {
            record: Some(&record),
            stored: object,
            drifted: &[],
            held: &[],
            is_kept: false,
            ..self.evidence
        };
        plan_in_place(next_evidence).map_or(KeepEffect::OneApply, |_| KeepEffect::Permanent)
    }
}

/// The error for a `change` that destroys or replaces an object that `-keep` covers, or may do so.
/// `previous_addr` is the object's address before a move.
pub(crate) fn check_kept(
    change: &Change,
    previous_addr: Option<&InstanceAddr>,
    policy: &Policy,
) -> Option<Diagnostic> {
    let addr = &change.addr;
    let is_removed = change.action == Action::Delete || change.action.is_replace();
    if !is_removed || addr.mode() != Mode::Managed || !policy.keeps(addr, previous_addr) {
        return None;
    }
    let outcome = match change.action {
        _ if change.metadata.undecided => {
            "may replace it, depending on values that are not yet known"
        }
        _ if change.deposed.is_some() => "destroys a deposed object of it",
        Action::Delete => "destroys it",
        _ => "replaces it",
    };
    let reasons = super::wording::describe_causes(&change.metadata.causes);
    let is_tainted = change.deposed.is_none()
        && change.metadata.causes.iter().any(|cause| cause.kind == CauseKind::Tainted);
    let exclude_flag = flag("exclude", addr);
    let remediation = match () {
        _ if change.metadata.undecided => {
            format!("To apply the rest first, so that the values are known: {exclude_flag}")
        }
        _ if let Some(successor) = &change.metadata.successor => {
            format!("To keep it at {successor}, add a moved block, or use -auto-move.")
        }
        _ if is_tainted => "To keep it, remove the taint with \"firma untaint\".".into(),
        _ => format!("To keep it, undo that cause, or leave it out: {exclude_flag}"),
    };
    let detail = format!(
        "-keep covers {addr}, and this plan {outcome} ({reasons}). Nothing was changed. Without \
         -keep, the object and its data can be lost.\n\n  {remediation}"
    );
    Some(Diagnostic::error(format!("{addr} cannot be kept"), detail))
}
