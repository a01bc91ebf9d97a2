//! The data source `terraform_remote_state`.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use firma_backend::{Encryption, RunControl, Settings, read_remote_state};
use firma_model::{Attribute, Block, Docs, InstanceAddr, ProviderDiagnostic, Schema};
use firma_value::{Str, Type, Value};

use super::about;

pub(super) static SCHEMA: LazyLock<Arc<Schema>> = LazyLock::new(|| {
    let attributes = [
        ("backend", Attribute::required(Type::String), "The kind of backend that holds the state."),
        ("config", Attribute::optional(Type::Dynamic), "That backend's arguments, as an object."),
        ("defaults", Attribute::optional(Type::Dynamic), "Values for outputs that it lacks."),
        ("outputs", Attribute::computed(Type::Dynamic), "The outputs of its root module."),
        ("workspace", Attribute::optional(Type::String), "The workspace, if not the default one."),
    ];
    let block = Block::from_attributes(attributes.map(|(name, attribute, text)| {
        let docs = Docs { description: text.into(), ..Docs::default() };
        (name, Attribute { docs, ..attribute })
    }));
    Arc::new(Schema { block: Arc::new(block), ..Schema::default() })
});

/// The entries of an argument that must be an object or a map, if it is set at all.
fn entries<'a>(config: &'a Value, name: &str) -> Result<&'a [(Str, Value)], ProviderDiagnostic> {
    match config.get(name).filter(|value| value.is_known() && !value.is_null()) {
        None => Ok(&[]),
        Some(value) => value.entries().ok_or_else(|| {
            about(
                name,
                "Invalid remote state argument",
                format!("{name} must be an object, and is a {}.", value.ty()),
            )
        }),
    }
}

fn backend_arguments(config: &Value) -> Result<Value, ProviderDiagnostic> {
    Ok(Value::object(entries(config, "config")?.iter().cloned()))
}

/// Checks as much as is known.
pub(super) fn validate(config: &Value) -> Result<(), ProviderDiagnostic> {
    entries(config, "defaults")?;
    let arguments = backend_arguments(config)?;
    let all_known = config.get("config").is_none_or(Value::is_wholly_known);
    if let Some(kind) = config.get("backend").and_then(Value::as_str).filter(|_| all_known) {
        Settings::from_value(kind, &arguments)
            .map_err(|error| about("backend", &error.summary, &error.detail))?;
    }
    Ok(())
}

/// What a `remote_state_data_source` block of the encryption settings calls an instance:
/// `network.peer[0]`.
fn encryption_name(addr: &InstanceAddr) -> String {
    let modules: String = addr
        .resource
        .module
        .steps()
        .iter()
        .map(|step| format!("{}{}.", step.call, step.key))
        .collect();
    format!("{modules}{}{}", addr.resource.name.name, addr.key)
}

pub(super) fn read(
    addr: &InstanceAddr,
    config: &Value,
    base_dir: &Path,
    encryption: &Encryption,
    control: &RunControl,
) -> Result<Value, ProviderDiagnostic> {
    let name = encryption_name(addr);
    let kind = config.get("backend").and_then(Value::as_str).unwrap_or_default();
    let workspace = config.get("workspace").and_then(Value::as_str).unwrap_or("default");
    let loaded = read_remote_state(
        base_dir,
        kind,
        &backend_arguments(config)?,
        workspace,
        encryption,
        Some(&name),
        control,
    )
    .map_err(|error| ProviderDiagnostic::error(&error.summary, &error.detail))?;
    if !loaded.exists {
        let detail = format!(
            "The {kind} backend holds no state for the workspace {workspace:?}. Check config and \
             workspace, or apply that configuration first."
        );
        return Err(ProviderDiagnostic::error("Unable to find remote state", detail));
    }
    let mut outputs: BTreeMap<Str, Value> = entries(config, "defaults")?.iter().cloned().collect();
    outputs.extend(
        loaded
            .state
            .outputs
            .iter()
            .map(|(name, output)| (name.clone(), output.value.unmarked_deep())),
    );
    Ok(config.with_attribute("outputs", Value::object(outputs)))
}
