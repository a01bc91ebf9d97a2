//! Puts a difference, and the edit that would settle it, into words. No secret is shown.

use firma_model::{Cause, InstanceAddr};
use firma_syntax::Diagnostic;
use firma_value::{Path, Value, json};

use super::{Hold, lookalike};
use crate::compare;

const LONGEST_SHOWN: usize = 160;

pub(crate) fn show(value: &Value) -> String {
    if !value.deep_marks().is_empty() {
        return "a sensitive value".into();
    }
    match json::encode_untyped(value) {
        _ if value.is_null() => "nothing".into(),
        Ok(text) if text.chars().count() > LONGEST_SHOWN => {
            text.chars().take(LONGEST_SHOWN).chain(['…']).collect()
        }
        Ok(text) => text,
        Err(_) => "a value that is known after apply".into(),
    }
}

/// `causes` as one clause.
pub(super) fn describe_causes(causes: &[Cause]) -> String {
    let describe = |cause: &Cause| match &cause.path {
        Some(path) => format!("{path}: {}", cause.summary),
        None => cause.summary.to_string(),
    };
    let mut reasons: Vec<_> = causes.iter().map(describe).collect();
    reasons.dedup();
    reasons.join("; ")
}

/// The edit that would make the configuration agree with the object at `path`, as a clause.
pub(crate) fn fix(path: &Path, config: &Value, object: &Value) -> String {
    let path = &path.truncate_at_marks(&[config, object]);
    let found = compare::reach(object, path).marked(compare::reach(config, path).deep_marks());
    let path: Path = path.iter().take(super::print_path(path).len()).cloned().collect();
    match lookalike::stands_under(&path, &compare::reach(config, &path), object) {
        Some(sibling) => {
            format!("set {sibling} in place of {path}, since the value came back there")
        }
        None if compare::is_blank(&found) => format!("remove {path}, or list it in ignore_changes"),
        None if !found.deep_marks().is_empty() => {
            format!("set {path} to the object's sensitive value, or list it in ignore_changes")
        }
        // JSON is an HCL expression once its template sequences are escaped.
        None => format!("set {path} to {}", show(&found).replace("${", "$${").replace("%{", "%%{")),
    }
}

/// The line that each plan has for a phantom.
pub(crate) fn reminder(
    addr: &InstanceAddr,
    hold: &Hold,
    config: &Value,
    object: &Value,
) -> Diagnostic {
    let line = format!(
        "{addr} is not replaced for {}, which never matched: {}",
        hold.held.truncate_at_marks(&[config, object]),
        fix(&hold.forcing, config, object)
    );
    Diagnostic::warning(line, "")
}

/// A flag as it has to be typed in a shell.
pub(crate) fn flag(name: &str, value: impl ToString) -> String {
    format!("-{name}={}", quote_for_shell(&value.to_string()))
}

pub(crate) fn quote_for_shell(word: &str) -> String {
    match word.chars().all(|c| c.is_ascii_alphanumeric() || "_-.:=/,@".contains(c)) {
        true => word.into(),
        false => format!("'{}'", word.replace('\'', r"'\''")),
    }
}
