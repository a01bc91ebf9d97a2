//! The provider `terraform.io/builtin/terraform`.

mod data;
mod functions;
mod remote_state;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use firma_backend::{Encryption, RunControl};
use firma_model::{
    AppliedChange, Block, FunctionSignature, ImportKey, Mode, MoveSource, PlannedChange, Provider,
    ProviderDiagnostic, ProviderResponse, ProviderSchemaSource, ResourceObject,
    ResourceRequestContext, Schema, StoredAttributes,
};
use firma_syntax::Diagnostic;
use firma_value::{Str, Value};

/// What the built-in provider declares.
pub struct BuiltinCatalog;

fn only_type(mode: Mode) -> Option<(&'static str, &'static Arc<Schema>)> {
    match mode {
        Mode::Managed => Some(("terraform_data", &data::SCHEMA)),
        Mode::Data => Some(("terraform_remote_state", &remote_state::SCHEMA)),
        Mode::Ephemeral => None,
    }
}

impl ProviderSchemaSource for BuiltinCatalog {
    fn provider(&self) -> Arc<Block> {
        Arc::default()
    }

    fn provider_meta(&self) -> Option<Arc<Block>> {
        None
    }

    fn resource(&self, mode: Mode, type_name: &str) -> Result<Option<Arc<Schema>>, Diagnostic> {
        Ok(only_type(mode).filter(|(name, _)| *name == type_name).map(|(_, schema)| schema.clone()))
    }

    fn type_names(&self, mode: Mode) -> Vec<Str> {
        only_type(mode).map(|(name, _)| name.into()).into_iter().collect()
    }

    fn functions(&self) -> &BTreeMap<Str, FunctionSignature> {
        &functions::SIGNATURES
    }
}

/// The built-in provider. It has one type of each mode, and needs no configuration.
pub struct BuiltinProvider {
    base_dir: PathBuf,
    encryption: Encryption,
    control: RunControl,
}

impl BuiltinProvider {
    /// Both arguments serve `terraform_remote_state`: where its paths start, and how it decrypts.
    pub fn new(base_dir: impl Into<PathBuf>, encryption: Encryption) -> Self {
        Self { base_dir: base_dir.into(), encryption, control: RunControl::default() }
    }

    /// Lets an interrupt end the read of a remote state whose store does not respond.
    #[must_use]
    pub fn with_control(self, control: RunControl) -> Self {
        Self { control, ..self }
    }
}

impl Provider for BuiltinProvider {
    fn validate_config(&self, _config: &Value) -> Vec<ProviderDiagnostic> {
        Vec::new()
    }

    fn validate_resource(
        &self,
        mode: Mode,
        _type_name: &str,
        config: &Value,
    ) -> Vec<ProviderDiagnostic> {
        let attributes =
            only_type(mode).into_iter().flat_map(|(_, schema)| &schema.block.attributes);
        let set_results = attributes.filter(|(name, it)| {
            !it.is_argument() && config.get(name).is_some_and(|it| !it.is_null())
        });
        let mut complaints: Vec<_> = set_results
            .map(|(name, _)| {
                about(
                    name,
                    "Read-only attribute",
                    format!("{name} is a result, and cannot be set."),
                )
            })
            .collect();
        if mode == Mode::Data {
            complaints.extend(remote_state::validate(config).err());
        }
        complaints
    }

    fn upgrade_state(
        &self,
        _type_name: &str,
        _version: u64,
        stored: &StoredAttributes,
    ) -> ProviderResponse<Value> {
        reply(data::load(stored))
    }

    fn read_resource(
        &self,
        _subject: ResourceRequestContext,
        current: &ResourceObject,
    ) -> ProviderResponse<ResourceObject> {
        ProviderResponse::ok(current.clone())
    }

    fn plan_change(
        &self,
        _subject: ResourceRequestContext,
        prior: &ResourceObject,
        proposed: &Value,
        _config: &Value,
    ) -> ProviderResponse<PlannedChange> {
        ProviderResponse::ok(data::plan(&prior.value, proposed))
    }

    fn apply_change(
        &self,
        _subject: ResourceRequestContext,
        _prior: &Value,
        planned: &ResourceObject,
        _config: &Value,
    ) -> ProviderResponse<AppliedChange> {
        ProviderResponse::ok(AppliedChange {
            object: ResourceObject::new(data::apply(&planned.value)),
            legacy_type_system: false,
        })
    }

    fn import_resource(
        &self,
        _type_name: &str,
        key: &ImportKey,
    ) -> ProviderResponse<Vec<ResourceObject>> {
        match key {
            ImportKey::Id(id) => ProviderResponse::ok(vec![ResourceObject::new(data::with_id(
                Value::string(id.as_str()),
            ))]),
            ImportKey::Identity(_) => ProviderResponse::error(
                "Unsupported import",
                "A terraform_data has no identity. Give an id.",
            ),
        }
    }

    fn move_state(&self, _type_name: &str, source: MoveSource) -> ProviderResponse<ResourceObject> {
        reply(data::from_null_resource(source).map(ResourceObject::new))
    }

    fn read_data(
        &self,
        subject: ResourceRequestContext,
        config: &Value,
    ) -> ProviderResponse<Value> {
        reply(remote_state::read(
            subject.addr,
            config,
            &self.base_dir,
            &self.encryption,
            &self.control,
        ))
    }

    fn call_function(&self, function: &str, arguments: &[Value]) -> Result<Value, String> {
        functions::call(function, arguments)
    }

    fn has_external_effect(&self, _type_name: &str) -> bool {
        false
    }
}

fn reply<T>(result: Result<T, ProviderDiagnostic>) -> ProviderResponse<T> {
    result.map_or_else(ProviderResponse::from, ProviderResponse::ok)
}

fn about(attribute: &str, summary: &str, detail: impl Into<String>) -> ProviderDiagnostic {
    ProviderDiagnostic {
        path: Some(firma_value::Path::attr(attribute)),
        ..ProviderDiagnostic::error(summary, detail)
    }
}
