//! The `protected` kind of consent: destroys that would bypass `prevent_destroy` or deletion protection.

use std::sync::Arc;

use firma_model::{ActionReason, Change, ConsentKind, Refusal, Remediation};
use firma_planfile::{PlanMode, PlanOptions};
use firma_state::{Fingerprint, ObjectRecord};
use firma_value::{Path, Value};

use super::print::{self, Printer, Sameness};
use super::remediation::{allow_remediation, exclude_remediation};
use super::wording::{flag, show};
use crate::compare::{self, reach};
use crate::instance::{self, Instance, Seat, Site};

/// The values, as text, with which an argument protects its object.
enum ProtectingValues {
    AnyOf(&'static [&'static str]),
    /// Null protects too.
    AllExcept(&'static str),
}

use ProtectingValues::{AllExcept, AnyOf};

/// docs/mistakes.md has the same table.
const PROTECTION_ARGUMENTS: &[(&str, ProtectingValues)] = &[
    ("archive_on_destroy", AnyOf(&["true"])),
    ("delete_automated_backups", AnyOf(&["false"])),
    ("delete_contents_on_destroy", AllExcept("true")),
    ("delete_protection", AnyOf(&["true"])),
    ("delete_protection_state", AnyOf(&["DELETE_PROTECTION_ENABLED"])),
    ("deletion_policy", AnyOf(&["ABANDON", "PREVENT", "RETAIN"])),
    ("deletion_protection", AnyOf(&["true", "ACTIVE", "PROTECTED"])),
    ("deletion_protection_enabled", AnyOf(&["true"])),
    ("disable_api_termination", AnyOf(&["true"])),
    ("enable_deletion_protection", AnyOf(&["true"])),
    ("force_delete", AllExcept("true")),
    ("force_destroy", AllExcept("true")),
    ("purge_protection_enabled", AnyOf(&["true"])),
    ("recovery_window_in_days", AllExcept("0")),
    ("retain_on_delete", AnyOf(&["true"])),
    ("skip_destroy", AnyOf(&["true"])),
    ("skip_final_backup", AllExcept("true")),
    ("skip_final_snapshot", AllExcept("true")),
    ("termination_protection", AnyOf(&["true"])),
];

impl ProtectingValues {
    fn contains(&self, value: &Value) -> bool {
        let text = compare::text(&value.unmarked());
        match self {
            AnyOf(values) => text.is_some_and(|text| values.contains(&&*text)),
            AllExcept(value) => text.as_deref() != Some(value),
        }
    }
}

/// Sets `prevent_destroy` in `record` from the instance's block. An expression that cannot be
/// evaluated leaves it is: that is an error only for a destroy.
pub(crate) fn record_prevent_destroy(instance: &Instance, record: &mut Arc<ObjectRecord>) {
    if let Ok(prevent_destroy) = instance::is_protected(instance.declared, instance.context)
        && record.prevent_destroy != prevent_destroy
    {
        Arc::make_mut(record).prevent_destroy = prevent_destroy;
    }
}

/// The refusal for an object that had `prevent_destroy`, and whose block or module instance is gone.
pub(crate) fn refuse_removed_block(site: &Site, change: &Change, options: &PlanOptions) -> Refusal {
    let (addr, block) = (&change.addr, change.addr.resource.config());
    let explanation = format!(
        "{addr} would be destroyed. It had lifecycle.prevent_destroy at its last apply, and its \
         block or module call is gone from the configuration."
    );
    let remediations = match site.declared {
        Some(_) => {
            vec![Remediation::new("To keep the object", format!("restore {}", addr.module()))]
        }
        None => vec![
            Remediation::new("To keep the object", format!("restore the block of {block}")),
            Remediation::new(
                "To leave it in place and stop managing it",
                format!("removed {{\n  from = {block}\n  lifecycle {{ destroy = false }}\n}}"),
            ),
        ],
    };
    build_refusal(change, explanation, remediations, "its data is lost", options)
}

/// An object that is to be destroyed, as the state has it.
pub(crate) struct DestroyedObject<'a> {
    pub site: &'a Site<'a>,
    pub change: &'a Change,
    pub record: Option<&'a ObjectRecord>,
    /// Its value before the refresh.
    pub stored: &'a Value,
}

impl DestroyedObject<'_> {
    /// The refusal if the configuration turns on a protection that the object does not have yet.
    /// `evaluate_argument` gives the configured value of an argument, and `plan_new_object` the object
    /// that the provider would create, which has its defaults.
    pub fn check_protection_arguments(
        &self,
        evaluate_argument: impl Fn(&str) -> Option<Value>,
        plan_new_object: impl Fn() -> Option<Value>,
        options: &PlanOptions,
    ) -> Option<Refusal> {
        let differences = PROTECTION_ARGUMENTS.iter().filter_map(|(name, protecting)| {
            let old = self.change.before.value.get(name).filter(|old| !protecting.contains(old))?;
            let path = Path::attr(*name);
            if !self.site.is_argument(&path) || self.site.ignores(&path) {
                return None;
            }
            let mut new = evaluate_argument(name)?.convert(&old.ty()).ok()?;
            let was_unprotected = || !protecting.contains(&reach(self.stored, &path));
            if !new.is_known() || !self.is_edited(&path, &new).unwrap_or_else(was_unprotected) {
                return None;
            }
            if new.is_null() {
                let default = plan_new_object().map(|object| reach(&object, &path));
                new = default.filter(Value::is_known).unwrap_or(new);
            }
            protecting.contains(&new).then(|| {
                format!("{name} changes from {} to {}", show(&old.marked(new.marks())), show(&new))
            })
        });
        let differences: Vec<_> = differences.collect();
        (!differences.is_empty()).then(|| self.refuse_stale_arguments(&differences, options))
    }

    /// Whether the configured `value` at `path` differs from that of the last apply. `None` if there is
    /// no record of that. A protection that was turned off outside firma is no edit.
    fn is_edited(&self, path: &Path, value: &Value) -> Option<bool> {
        let record = self.record?;
        let old = print::at(Some(record.config.as_ref()?), &print::print_path(path));
        let new = Printer { salt: record.salt, blanks_count: true }.clear(value);
        (old != Some(&Fingerprint::Sensitive))
            .then(|| print::sameness(old, new.as_ref()) != Sameness::Same)
    }

    fn refuse_stale_arguments(&self, differences: &[String], options: &PlanOptions) -> Refusal {
        let (addr, action) = (&self.change.addr, self.change.action);
        let explanation = format!(
            "{addr} would be {} in the edit that turns its deletion protection on ({}). The \
             provider would destroy it with the old value.",
            if action.is_replace() { "replaced" } else { "destroyed" },
            differences.join("; ")
        );
        let how = self.describe_protecting_apply(options);
        let remediations = vec![Remediation::new("To apply the protection first", how)];
        let risk = "the protection has no effect, and its data is lost";
        build_refusal(self.change, explanation, remediations, risk, options)
    }

    /// How to run an apply that updates the object, and does not destroy it.
    fn describe_protecting_apply(&self, options: &PlanOptions) -> String {
        let Change { addr, before, after, reason, replace_paths, .. } = self.change;
        if Seat::find(self.site.walk, addr).is_none() {
            return format!("restore the instance {addr}, apply, and then remove it again");
        }
        if options.mode == PlanMode::Destroy {
            return format!("firma apply {}", flag("target", addr));
        }
        let forcing_paths = replace_paths.iter().filter(|path| self.site.is_argument(path));
        let forcing_paths: Vec<_> = forcing_paths
            .map(|path| path.truncate_at_marks(&[&before.value, &after.value]).to_string())
            .collect();
        match reason {
            Some(ActionReason::ReplaceByRequest) => {
                format!("apply without {}", flag("replace", addr))
            }
            Some(ActionReason::ReplaceBecauseTainted) => format!("untaint {addr}, and apply"),
            _ if forcing_paths.is_empty() => "revert the change that replaces it, and apply".into(),
            _ => format!("revert the change to {}, and apply", forcing_paths.join(" and ")),
        }
    }
}

fn build_refusal(
    change: &Change,
    explanation: String,
    mut remediations: Vec<Remediation>,
    risk: &str,
    options: &PlanOptions,
) -> Refusal {
    remediations.extend(exclude_remediation(&change.addr, options));
    remediations.push(allow_remediation(ConsentKind::Protected, &change.addr, risk));
    Refusal::new(change.addr.clone(), ConsentKind::Protected, explanation, remediations)
}
