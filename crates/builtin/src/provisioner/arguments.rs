//! Reads the arguments of a block whose schema has already been applied.

use std::path::{Path, PathBuf};

use firma_model::ProviderDiagnostic;
use firma_value::Value;

/// An empty string counts as unset.
pub(super) fn text<'a>(block: &'a Value, name: &str) -> Option<&'a str> {
    block.get(name)?.as_str().filter(|text| !text.is_empty())
}

/// The strings of a list, without its nulls.
pub(super) fn texts<'a>(block: &'a Value, name: &str) -> Vec<&'a str> {
    block
        .get(name)
        .and_then(Value::elements)
        .unwrap_or_default()
        .iter()
        .filter_map(Value::as_str)
        .collect()
}

pub(super) fn flag(block: &Value, name: &str) -> Option<bool> {
    block.get(name)?.as_bool()
}

/// An argument that is not known yet may turn out either way.
pub(super) fn exactly_one_of(block: &Value, names: &[&str]) -> Result<(), ProviderDiagnostic> {
    let given = names.iter().filter_map(|name| block.get(name)).filter(|value| !value.is_null());
    if given.clone().next().is_some() && given.filter(|value| value.is_known()).count() <= 1 {
        return Ok(());
    }
    Err(ProviderDiagnostic::error(
        "Invalid provisioner arguments",
        format!("Set exactly one of: {}.", names.join(", ")),
    ))
}

/// A path on this machine, which may start with `~/`.
pub(super) fn local_path(base_dir: &Path, path: &str) -> PathBuf {
    match path.strip_prefix("~/").zip(std::env::home_dir()) {
        Some((rest, home)) => home.join(rest),
        None => base_dir.join(path),
    }
}
