//! Decodes states from Terraform 0.11 and earlier. Providers upgrade their flat attributes later.

use std::collections::BTreeMap;
use std::sync::Arc;

use firma_model::{
    ConfigResource, DeposedKey, InstanceKey, Mode, ModuleInstance, ModuleStep, ProviderConfig,
    ResourceAddr, ResourceName, StoredAttributes,
};
use firma_value::{Str, Type, Value};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::object::read_flat_attributes;
use crate::json::DecodeError;
use crate::{Instance, Object, Output, State};

#[derive(Deserialize)]
pub(super) struct StateV3<'a> {
    serial: Option<u64>,
    lineage: Option<String>,
    #[serde(borrow)]
    modules: Option<Vec<ModuleV3<'a>>>,
}

#[derive(Deserialize)]
struct ModuleV3<'a> {
    /// Starts with `root`.
    path: Vec<Str>,
    #[serde(borrow)]
    outputs: Option<BTreeMap<Str, OutputV3<'a>>>,
    #[serde(borrow)]
    resources: Option<BTreeMap<String, ResourceV3<'a>>>,
}

#[derive(Deserialize)]
struct OutputV3<'a> {
    sensitive: Option<bool>,
    #[serde(borrow)]
    value: &'a RawValue,
}

#[derive(Deserialize)]
struct ResourceV3<'a> {
    depends_on: Option<Vec<String>>,
    #[serde(borrow)]
    primary: Option<ObjectV3<'a>>,
    #[serde(borrow)]
    deposed: Option<Vec<ObjectV3<'a>>>,
    provider: Option<String>,
}

#[derive(Deserialize)]
struct ObjectV3<'a> {
    id: Option<String>,
    #[serde(borrow)]
    attributes: Option<&'a RawValue>,
    meta: Option<BTreeMap<String, serde_json::Value>>,
    tainted: Option<bool>,
}

pub(super) fn upgrade_state(old: StateV3<'_>) -> Result<State, DecodeError<'_>> {
    let mut state = State {
        lineage: old.lineage.unwrap_or_default(),
        serial: old.serial.unwrap_or_default(),
        ..State::default()
    };
    for ModuleV3 { path, outputs, resources } in old.modules.unwrap_or_default() {
        let steps =
            path.into_iter().skip(1).map(|call| ModuleStep { call, key: InstanceKey::None });
        let module: ModuleInstance = steps.collect();
        for (name, resource) in resources.unwrap_or_default() {
            add_instance(&mut state, &module, &name, resource)
                .map_err(|error| error.with_context(firma_syntax::quote(&name)))?;
        }
        for (name, output) in outputs.filter(|_| module.is_root()).unwrap_or_default() {
            let value = firma_value::json::decode_implied(output.value.get()).map_err(|_| {
                DecodeError::new(Some(output.value), format!("output {name} is malformed"))
            })?;
            state.outputs.insert(
                name,
                Output::new(convert_to_collections(&value), output.sensitive.unwrap_or_default()),
            );
        }
    }
    for resource in state.resources.values_mut() {
        // The first instance had no index for as long as `count` was 1.
        let instances = &mut resource.instances;
        if instances.len() > 1
            && !instances.contains_key(&InstanceKey::Index(0))
            && let Some(first) = instances.remove(&InstanceKey::None)
        {
            instances.insert(InstanceKey::Index(0), first);
        }
    }
    Ok(state)
}

/// Splits `[data.]TYPE.NAME[.REST]`.
fn split_name(text: &str) -> Option<(ResourceName, Option<&str>)> {
    let (mode, text) =
        text.strip_prefix("data.").map_or((Mode::Managed, text), |rest| (Mode::Data, rest));
    let mut parts = text.splitn(3, '.');
    Some((ResourceName::new(mode, parts.next()?, parts.next()?), parts.next()))
}

fn add_instance<'a>(
    state: &mut State,
    module: &ModuleInstance,
    text: &str,
    old: ResourceV3<'a>,
) -> Result<(), DecodeError<'a>> {
    let fragment = old.primary.as_ref().and_then(|object| object.attributes);
    let invalid_name_error =
        || DecodeError::new(fragment, "the name is not TYPE.NAME or TYPE.NAME.INDEX");
    let (name, index) = split_name(text).ok_or_else(invalid_name_error)?;
    let key = index.map_or(Ok(InstanceKey::None), |digits| digits.parse().map(InstanceKey::Index));
    let key = key.map_err(|_| invalid_name_error())?;

    let provider = match old.provider.as_deref() {
        None | Some("") => format!("provider.{}", name.implied_provider()).parse(),
        Some(address) if address.contains("provider.") => address.parse(),
        Some(name_and_alias) => format!("provider.{name_and_alias}").parse(),
    };
    let provider: ProviderConfig = provider.map_err(|error| DecodeError::new(fragment, error))?;
    // Version 4 stores the module address as text, which must be parseable.
    if let Some(step) = module.steps().iter().find(|step| !firma_syntax::is_identifier(&step.call))
    {
        let cause = format!("{} is not a valid module name", firma_syntax::quote(&step.call));
        return Err(DecodeError::new(fragment, cause));
    }

    let dependencies = upgrade_dependencies(module, &old.depends_on.unwrap_or_default());
    let upgrade = |object| upgrade_object(object, &dependencies).map(Arc::new);
    let mut instance =
        Instance { current: old.primary.map(upgrade).transpose()?, ..Instance::default() };
    for (object, number) in old.deposed.unwrap_or_default().into_iter().zip(1u32..) {
        instance.deposed.insert(DeposedKey(format!("{number:08x}").into()), upgrade(object)?);
    }
    let addr = ResourceAddr { module: module.clone(), name }.instance(key);
    state.set_instance(addr, provider, instance);
    Ok(())
}

/// Version 4 cannot represent a dependency on a whole module. The next apply recomputes it.
fn upgrade_dependencies(module: &ModuleInstance, names: &[String]) -> Arc<[ConfigResource]> {
    let names = names.iter().filter_map(|text| split_name(text)).map(|(name, _)| name);
    let mut resources: Vec<_> = names
        .filter(|name| !matches!(&*name.type_name, "module" | "local" | "var"))
        .filter(|name| {
            [&name.type_name, &name.name].map(|part| firma_syntax::is_identifier(part)) == [true; 2]
        })
        .map(|name| ConfigResource { module: module.path(), name })
        .collect();
    resources.sort();
    resources.dedup();
    resources.into()
}

fn upgrade_object<'a>(
    old: ObjectV3<'a>,
    dependencies: &Arc<[ConfigResource]>,
) -> Result<Object, DecodeError<'a>> {
    let mut attributes = old.attributes.map(read_flat_attributes).transpose()?.unwrap_or_default();
    if let Some(id) = old.id.filter(|id| !id.is_empty()) {
        attributes.entry("id".to_owned()).or_insert(id);
    }
    // All of `meta` except the schema version becomes the provider's private data.
    let mut meta = old.meta.unwrap_or_default();
    let schema_version = match meta.remove("schema_version") {
        None => Some(0),
        Some(serde_json::Value::String(digits)) => digits.parse().ok(),
        Some(number) => number.as_u64(),
    };
    let create_error = |cause: &dyn ToString| DecodeError::new(old.attributes, cause.to_string());
    let private = (!meta.is_empty()).then(|| serde_json::to_vec(&meta)).transpose();
    Ok(Object {
        schema_version: schema_version
            .ok_or_else(|| create_error(&"the schema version is not a number"))?,
        attributes: StoredAttributes::Flat(attributes),
        private: private.map_err(|error| create_error(&error))?.unwrap_or_default(),
        tainted: old.tainted.unwrap_or_default(),
        dependencies: dependencies.clone(),
        ..Object::default()
    })
}

/// Converts tuples to lists and objects to maps, the only collection types of Terraform 0.11.
fn convert_to_collections(value: &Value) -> Value {
    let value = value.map_children(|_, part| convert_to_collections(part));
    let types: Vec<_> = value.children().map(|(_, part)| part.ty()).collect();
    let Some(element) = firma_value::unify(&types).filter(|_| !types.is_empty()) else {
        return value;
    };
    let ty = if value.entries().is_some() { Type::Map } else { Type::List };
    value.convert(&ty(element.into())).unwrap_or(value)
}
