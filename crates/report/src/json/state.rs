//! A state, and the tree of modules and resources that a plan's values share with it.

use std::collections::BTreeMap;
use std::io::{self, Write};

use firma_model::{CheckResult, CheckedBlock, InstanceAddr, InstanceKey, ModuleInstance};
use firma_model::{ProviderSource, Schemas};
use firma_state::State;
use firma_value::Str;
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};
use serde_json::{Value as Json, json};

use super::value::{Known, Mask, OutputJson};
use super::{Lazily, Shown, filled};
use crate::stored::Stored;

/// The document of `show -json` for a state.
pub fn state(out: &mut dyn Write, state: &State, schemas: &Schemas) -> io::Result<()> {
    super::write(
        out,
        &StateJson { state, schemas, outputs: outputs_of(state), checks: &state.checks },
    )
}

/// The document of `output -json`.
pub fn outputs(out: &mut dyn Write, state: &State) -> io::Result<()> {
    super::write_indented(out, &outputs_of(state))
}

pub(super) type Outputs<'a> = BTreeMap<&'a Str, OutputJson<'a>>;

pub(super) fn outputs_of(state: &State) -> Outputs<'_> {
    state
        .outputs
        .iter()
        .map(|(name, it)| {
            (name, OutputJson::new(&it.value, it.sensitive).deprecated(it.deprecated.as_deref()))
        })
        .collect()
}

pub(super) struct StateJson<'a> {
    pub(super) state: &'a State,
    pub(super) schemas: &'a Schemas,
    pub(super) outputs: Outputs<'a>,
    pub(super) checks: &'a [CheckResult],
}

impl StateJson<'_> {
    pub(super) fn is_empty(&self) -> bool {
        self.state.resources.is_empty() && self.outputs.is_empty()
    }
}

impl Serialize for StateJson<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("format_version", "1.0")?;
        if !self.is_empty() {
            let objects: Vec<_> = Stored::all(self.state, self.schemas).collect();
            map.serialize_entry("terraform_version", firma_model::REFERENCE_VERSION)?;
            map.serialize_entry("values", &Values::new(&self.outputs, &objects))?;
            if !self.checks.is_empty() {
                map.serialize_entry("checks", &Lazily(self.checks.iter().map(check)))?;
            }
        }
        map.end()
    }
}

/// An entry of a module's `resources`.
pub(super) trait Placed: Serialize {
    fn module(&self) -> &ModuleInstance;
}

/// The values representation.
#[derive(Serialize)]
#[serde(bound = "T: Placed")]
pub(super) struct Values<'a, T> {
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    outputs: &'a Outputs<'a>,
    root_module: ModuleJson<'a, T>,
}

impl<'a, T> Values<'a, T> {
    /// `objects` are sorted by module.
    pub(super) fn new(outputs: &'a Outputs<'a>, objects: &'a [T]) -> Self {
        Self { outputs, root_module: ModuleJson { depth: 0, objects } }
    }
}

/// The objects of one module and of all below it.
struct ModuleJson<'a, T> {
    depth: usize,
    objects: &'a [T],
}

impl<T: Placed> Serialize for ModuleJson<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { depth, objects } = *self;
        let (own, below) =
            objects.split_at(objects.partition_point(|it| it.module().steps().len() == depth));
        let mut map = serializer.serialize_map(None)?;
        if !own.is_empty() {
            map.serialize_entry("resources", own)?;
        }
        if let Some(first) = objects.first().filter(|_| depth > 0) {
            let address: ModuleInstance =
                first.module().steps().iter().take(depth).cloned().collect();
            map.serialize_entry("address", &Shown(address))?;
        }
        if !below.is_empty() {
            let children = below
                .chunk_by(|a, b| a.module().steps().get(depth) == b.module().steps().get(depth));
            let children: Vec<_> =
                children.map(|objects| Self { depth: depth + 1, objects }).collect();
            map.serialize_entry("child_modules", &children)?;
        }
        map.end()
    }
}

/// The fields that name an instance, wherever one is listed.
pub(super) fn name_instance<M: SerializeMap>(
    map: &mut M,
    addr: &InstanceAddr,
    source: &ProviderSource,
) -> Result<(), M::Error> {
    map.serialize_entry("address", &Shown(addr))?;
    map.serialize_entry("mode", addr.mode().name())?;
    map.serialize_entry("type", addr.type_name())?;
    map.serialize_entry("name", &addr.resource.name.name)?;
    if !addr.key.is_none() {
        map.serialize_entry("index", &addr.key)?;
    }
    map.serialize_entry("provider_name", &Shown(source))
}

impl Placed for Stored<'_> {
    fn module(&self) -> &ModuleInstance {
        self.addr.module()
    }
}

impl Serialize for Stored<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (value, _) = self.decode();
        let mut map = serializer.serialize_map(None)?;
        name_instance(&mut map, &self.addr, self.source)?;
        map.serialize_entry("schema_version", &self.object.schema_version)?;
        map.serialize_entry("values", &Known(&value))?;
        map.serialize_entry("sensitive_values", &Mask::Sensitive(&value))?;
        if let Some(identity) = &self.object.identity {
            // A stored one keeps the line ends of its file, and this document is one line.
            let identity_json: Json = serde_json::from_str(identity.json.get()).unwrap_or_default();
            map.serialize_entry("identity_schema_version", &identity.version)?;
            map.serialize_entry("identity", &identity_json)?;
        }
        if !self.object.dependencies.is_empty() {
            map.serialize_entry("depends_on", &Lazily(self.object.dependencies.iter().map(Shown)))?;
        }
        if self.object.tainted {
            map.serialize_entry("tainted", &true)?;
        }
        if let Some(key) = self.deposed {
            map.serialize_entry("deposed_key", key)?;
        }
        map.end()
    }
}

pub(super) fn check(result: &CheckResult) -> Json {
    let (kind, name, resource) = match &result.block {
        CheckedBlock::Resource(resource) => ("resource", &resource.name, Some(resource)),
        CheckedBlock::Output(name) => ("output_value", name, None),
        CheckedBlock::Variable(name) => ("var", name, None),
        CheckedBlock::Check(name) => ("check", name, None),
    };
    let address = filled([
        ("kind", json!(kind)),
        ("mode", json!(resource.map(|it| it.mode))),
        ("type", json!(resource.map(|it| &it.type_name))),
        ("name", json!(name)),
        ("module", json!(result.module.to_string())),
        ("to_display", json!(result.block.address(&result.module, &InstanceKey::None))),
    ]);
    let instances = result.instances.iter().map(|instance| {
        let mut address = filled([
            ("module", json!(instance.module.to_string())),
            ("to_display", json!(result.block.address(&instance.module, &instance.key))),
        ]);
        if !instance.key.is_none() {
            address["instance_key"] = json!(instance.key);
        }
        let problems = instance.failures.iter().map(|message| json!({"message": message}));
        filled([
            ("address", address),
            ("status", json!(instance.status)),
            ("problems", problems.collect()),
        ])
    });
    filled([
        ("address", address),
        ("status", json!(result.status)),
        ("instances", instances.collect()),
    ])
}
