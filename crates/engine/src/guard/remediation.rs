//! Builds the remediations of a refusal. The safe ones come first, and each other one states its risk.

use firma_model::{Action, Change, ConsentKind, InstanceAddr, Refusal, Remediation};
use firma_planfile::PlanOptions;
use firma_syntax::quote;

use super::consent::Advice;
use super::keep::KeepEffect;
use super::wording::flag;

pub(crate) const DATA_LOSS_RISK: &str = "the object is destroyed, and its data is lost";
const DUPLICATE_RISK: &str = "a duplicate is created if the object still exists";

/// The remediations for a `change` whose causes need consent of `kind`.
pub(super) fn list_remediations(
    change: &Change,
    kind: ConsentKind,
    advice: &Advice,
    options: &PlanOptions,
) -> Vec<Remediation> {
    let addr = &change.addr;
    let (mut remediations, risk) = match change.action {
        Action::Create => (advice.recoveries.clone(), DUPLICATE_RISK),
        Action::Delete => (Vec::new(), DATA_LOSS_RISK),
        Action::ForgetThenCreate => (
            list_replacement_alternatives(addr, kind, advice),
            "a duplicate is created, and the old object leaves the state",
        ),
        _ => (list_replacement_alternatives(addr, kind, advice), DATA_LOSS_RISK),
    };
    if let Some(mistake) = &change.metadata.context_mistake
        && kind == ConsentKind::Context
    {
        remediations = vec![mistake.remediation.clone()];
    }
    remediations.extend(exclude_remediation(addr, options));
    remediations.push(allow_remediation(kind, addr, risk));
    remediations.push(Remediation::new(
        format!("To allow it for good, in firma.hcl (each time, {risk})"),
        format!("allow \"{kind}\" {{ addresses = [{}] }}", quote(&addr.to_string())),
    ));
    remediations
}

/// The remediations that leave the object at `addr` in place.
fn list_replacement_alternatives(
    addr: &InstanceAddr,
    kind: ConsentKind,
    advice: &Advice,
) -> Vec<Remediation> {
    if kind == ConsentKind::Recreate {
        return Vec::new();
    }
    let keep_purpose = match advice.keep_effect {
        KeepEffect::Permanent => Some("To keep the object"),
        KeepEffect::OneApply if advice.fixes.is_empty() => {
            Some("To keep the object for one apply (the next plan asks again)")
        }
        KeepEffect::OneApply | KeepEffect::Ineffective => None,
    };
    let keep = keep_purpose.map(|purpose| Remediation::new(purpose, flag("keep", addr)));
    let edit = (!advice.fixes.is_empty()).then(|| {
        Remediation::new("To settle it in the configuration", advice.fixes.join("; and "))
    });
    keep.into_iter().chain(edit).collect()
}

/// `risk` is a clause such as "its data is lost".
pub(crate) fn allow_remediation(kind: ConsentKind, addr: &InstanceAddr, risk: &str) -> Remediation {
    Remediation::new(format!("To allow it ({risk})"), flag("allow", format!("{kind}:{addr}")))
}

/// `None` under `-target`, which cannot be combined with `-exclude`.
pub(crate) fn exclude_remediation(
    addr: &InstanceAddr,
    options: &PlanOptions,
) -> Option<Remediation> {
    options.targets.is_empty().then(|| Remediation::new("To apply the rest", flag("exclude", addr)))
}

/// The remediations that answer all of `refusals` in one run.
pub(super) fn combine_remediations(refusals: &[&Refusal]) -> Vec<Remediation> {
    let join_offered_flags = |purpose: &str, prefix: &str| {
        let flags = refusals.iter().map(|refusal| {
            let mut offered =
                refusal.remediations.iter().map(|remediation| &*remediation.instructions);
            offered.find(|how| how.starts_with(prefix))
        });
        let mut flags = flags.collect::<Option<Vec<_>>>()?;
        flags.dedup();
        Some(Remediation::new(purpose, flags.join(" ")))
    };
    let allow_flags: Vec<_> = refusals
        .iter()
        .map(|refusal| flag("allow", format!("{}:{}", refusal.kind, refusal.addr)))
        .collect();
    let allow_all = Remediation::new(
        "To allow all of it (each risk above applies, be it lost data or a duplicate)",
        allow_flags.join(" "),
    );
    let keep_all = join_offered_flags("To keep all of them", "-keep=");
    let exclude_all = join_offered_flags("To apply all the rest", "-exclude=");
    [keep_all, exclude_all, Some(allow_all)].into_iter().flatten().collect()
}
