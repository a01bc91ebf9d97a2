//! The refusals and errors of a saved plan whose objects have changed.

use firma_model::{Action, Change, ConsentKind, Refusal, Remediation};
use firma_syntax::Diagnostic;
use firma_value::{Path, Value};

use crate::compare::reach;
use crate::guard::consent::allow_remediation;
use crate::guard::wording;
use crate::instance::Site;

/// `current` is the marked object, whose `paths` differ from `change.before`.
pub(super) fn refuse_drift(
    site: &Site,
    change: &Change,
    current: &Value,
    paths: &[Path],
) -> Refusal {
    let versions = [&change.before.value, current, &change.after.value];
    let versions = versions.map(|value| site.with_secrets_marked(value));
    let describe_difference = |path: &Path| {
        let path = path.truncate_at_marks(&versions.each_ref());
        let [before, current, after] = versions.each_ref().map(|value| reach(value, &path));
        let values = [before, current, after];
        if values.iter().any(|value| !value.deep_marks().is_empty()) {
            return format!(" The sensitive value of {path} has changed.");
        }
        let [before, current, after] = values.each_ref().map(wording::show);
        match change.action {
            Action::Delete => format!(" {path} was {before}, and is now {current}."),
            _ => format!(" {path} was {before}, is now {current}, and would become {after}."),
        }
    };
    let (verb, risk) = match change.action {
        Action::Update => ("update", "the outside edit is overwritten"),
        Action::Delete => ("destroy", "the object and its data are lost"),
        _ => ("replace", "the outside edit is lost, and with a replacement the object's data"),
    };
    let explanation = format!(
        "{} was changed outside firma after the plan to {verb} it was made.{}",
        change.addr,
        paths.iter().map(describe_difference).collect::<String>()
    );
    let remediations = vec![
        Remediation::new("To review the current values", "make a new plan"),
        allow_remediation(ConsentKind::Drift, &change.addr, risk),
    ];
    Refusal::new(change.addr.clone(), ConsentKind::Drift, explanation, remediations)
}

/// `missing_count` is the number of objects that the provider did not find, if it found none.
pub(super) fn refuse_forget(
    change: &Change,
    missing_count: Option<usize>,
    may_have_successor: bool,
) -> Refusal {
    let mut explanation = format!(
        "{} was not found, and would leave the state without being destroyed.",
        change.addr
    );
    let mut remediations = Vec::new();
    if let Some(missing_count) = missing_count {
        explanation += &format!(
            " Its provider finds none of {missing_count} objects that it found for the plan, so it \
             may be using another account or region."
        );
        remediations.push(Remediation::new(
            "To find the objects",
            "apply with the credentials and region of the plan",
        ));
    }
    let mut risk = "if it exists, it stays untracked";
    if may_have_successor {
        explanation += &format!(
            " It may have a successor: firma.hcl has a rediscover rule for {}, which only a plan runs.",
            change.addr.type_name()
        );
        remediations.push(Remediation::new("To search for a successor", "make a new plan"));
        risk = "if it or a successor exists, that stays untracked";
    }
    remediations.push(allow_remediation(ConsentKind::Forget, &change.addr, risk));
    Refusal::new(change.addr.clone(), ConsentKind::Forget, explanation, remediations)
}

pub(super) fn describe_skipped_destroy(change: &Change) -> Diagnostic {
    Diagnostic::warning(
        format!("{} was not found", change.addr),
        "Its destroy is skipped, and it leaves the state. Either it was deleted after the plan was \
         made, or this apply uses another account or region, and the object stays untracked.",
    )
}

pub(super) fn describe_impossible_update(change: &Change) -> Diagnostic {
    Diagnostic::error(
        format!("{} was deleted after the plan was made", change.addr),
        "The plan updates or may keep this object, so it cannot be applied. Nothing was changed. \
         Make a new plan.",
    )
}

pub(super) fn describe_failed_read() -> Diagnostic {
    Diagnostic::error(
        "Cannot check the saved plan for drift",
        "An object that the plan changes could not be read. Nothing was changed. Fix the error and \
         apply again, or apply with -allow=drift, which may overwrite edits made since the plan.",
    )
}
