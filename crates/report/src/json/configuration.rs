//! The `configuration` section: blocks and expressions as they are written, before evaluation.

use std::io::{self, Write};
use std::sync::Arc;

use firma_config::decode::{self, Bound, Item};
use firma_config::{Config, ModuleCall, ProviderName, Reference, Repetition, Resource, Variable};
use firma_model::{Block, Mode, Nesting, Schemas};

use firma_syntax::{Body, Expr, Traversal, TraversalStep};
use serde_json::{Map, Value as Json, json};

use super::filled;
use super::value::Known;

/// The document of `show -json -config`.
pub fn configuration(out: &mut dyn Write, config: &Config, schemas: &Schemas) -> io::Result<()> {
    super::write(out, &section(config, schemas))
}

/// The document of `show -json -module`: without what would take a provider's schema.
pub fn module_outline(out: &mut dyn Write, config: &Config) -> io::Result<()> {
    fn strip(block: &mut Json) {
        let Some(block) = block.as_object_mut() else { return };
        block.retain(|key, _| !key.contains("expression") && key != "schema_version");
        block.get_mut("provisioners").into_iter().flat_map(members).for_each(strip);
    }
    fn members(all: &mut Json) -> Vec<&mut Json> {
        match all {
            Json::Array(all) => all.iter_mut().collect(),
            Json::Object(all) => all.values_mut().collect(),
            _ => Vec::new(),
        }
    }
    let mut json = section(config, &Schemas::default());
    for kind in ["outputs", "resources", "module_calls"] {
        json["root_module"].get_mut(kind).into_iter().flat_map(members).for_each(strip);
    }
    super::write(out, &json)
}

pub(super) fn section(root: &Config, schemas: &Schemas) -> Json {
    let writer = Writer { root, schemas };
    let mut section = filled([("provider_config", writer.providers().into())]);
    section["root_module"] = writer.module(root);
    section
}

struct Writer<'a> {
    root: &'a Config,
    schemas: &'a Schemas,
}

impl Writer<'_> {
    fn providers(&self) -> Map<String, Json> {
        let mut providers = Map::new();
        for config in self.root.iter() {
            let module = &config.module;
            let used = module.resources.values().map(|resource| resource.provider_name.clone());
            let required = module.required_providers.keys();
            let required = required.map(|name| ProviderName { name: name.clone(), alias: None });
            for name in module.providers.keys().cloned().chain(required).chain(used) {
                let key = own_key(config, &name);
                if !providers.contains_key(&key) && self.provider_key(config, &name) == key {
                    providers.insert(key, self.provider(config, &name));
                }
            }
        }
        // A provider with another local name is also listed by its own.
        for source in self.root.module.required_providers.values().map(|it| &it.source) {
            let entry = || json!({"name": source.name, "full_name": source.to_string()});
            providers.entry(source.name.to_string()).or_insert_with(entry);
        }
        providers
    }

    fn provider(&self, config: &Config, name: &ProviderName) -> Json {
        let required = config.module.required_providers.get(&name.name);
        let block = config.module.providers.get(name);
        let expressions = block.and_then(|block| {
            Some(body(&block.body, &self.schemas.0.get(&block.addr.source)?.provider))
        });
        filled([
            ("name", json!(name.name)),
            ("full_name", json!(required.map(|it| it.source.to_string()))),
            ("alias", json!(name.alias)),
            ("version_constraint", json!(required.map(|it| it.versions.to_string()))),
            ("module_address", json!(config.path.to_string())),
            ("expressions", expressions.into()),
        ])
    }

    /// The key of the configuration that a name stands for: its block, or else the outermost
    /// module from which each on the way down knows the provider.
    fn provider_key(&self, config: &Config, name: &ProviderName) -> String {
        let found = config.module.provider_bindings.get(name).and_then(|binding| {
            let target = &binding.config;
            let below = config.path.calls().get(target.module.calls().len()..)?;
            let mut holder = self.root.descendant(&target.module)?;
            let (mut calls, mut key) = (below.iter(), None::<String>);
            loop {
                let module = &holder.module;
                let block = module.providers.values().find(|block| block.addr == *target);
                let local =
                    module.required_providers.iter().find(|(_, it)| it.source == target.source);
                let implied = local.map(|(name, _)| ProviderName {
                    name: name.clone(),
                    alias: target.alias.clone(),
                });
                key = match block.map(|block| block.name.clone()).or(implied) {
                    Some(name) => key.or_else(|| Some(own_key(holder, &name))),
                    None => key.filter(|_| target.alias.is_some()),
                };
                let Some(call) = calls.next() else { return key };
                holder = holder.children.get(call)?;
            }
        });
        found.unwrap_or_else(|| own_key(config, name))
    }

    fn module(&self, config: &Config) -> Json {
        let module = &config.module;
        let outputs = module.outputs.iter().map(|(name, output)| {
            let mut json = filled([
                ("sensitive", json!(output.sensitive)),
                ("ephemeral", json!(output.ephemeral)),
                ("deprecated", json!(output.deprecated)),
                ("depends_on", depends_on(&output.depends_on)),
                ("description", json!(output.description)),
            ]);
            json["expression"] = expression(&output.expr);
            (name.to_string(), json)
        });
        let resources = [Mode::Managed, Mode::Data, Mode::Ephemeral]
            .into_iter()
            .flat_map(|mode| module.resources.values().filter(move |it| it.name.mode == mode));
        let calls =
            module.calls.iter().map(|(name, call)| (name.to_string(), self.call(config, call)));
        let variables = module.variables.iter().map(|(name, it)| (name.to_string(), variable(it)));
        filled([
            ("outputs", outputs.collect()),
            ("resources", resources.map(|it| self.resource(config, it)).collect()),
            ("module_calls", calls.collect()),
            ("variables", variables.collect()),
        ])
    }

    fn resource(&self, config: &Config, resource: &Resource) -> Json {
        let name = &resource.name;
        let source = &resource.provider.config.source;
        let schema = self.schemas.resource(source, name.mode, &name.type_name);
        let provisioners = resource.provisioners.iter().map(|provisioner| {
            let (arguments, _) = provisioner.body.just_attributes();
            let arguments = arguments.iter().map(|it| (it.name.to_string(), expression(&it.expr)));
            filled([("type", json!(provisioner.kind)), ("expressions", arguments.collect())])
        });
        let json = filled([
            ("address", json!(name.to_string())),
            ("mode", json!(name.mode)),
            ("type", json!(name.type_name)),
            ("name", json!(name.name)),
            ("provider_config_key", json!(self.provider_key(config, &resource.provider_name))),
            ("provisioners", provisioners.collect()),
            ("expressions", schema.map(|it| body(&resource.body, &it.block)).into()),
            ("schema_version", json!(schema.map_or(0, |it| it.version))),
            ("depends_on", depends_on(&resource.depends_on)),
        ]);
        repeated(json, &resource.repetition)
    }

    fn call(&self, config: &Config, call: &ModuleCall) -> Json {
        let arguments =
            call.arguments.iter().map(|(name, it)| (name.to_string(), expression(&it.expr)));
        let mut json = filled([
            ("source", json!(call.source)),
            ("expressions", arguments.collect()),
            ("version_constraint", json!(call.version)),
            ("depends_on", depends_on(&call.depends_on)),
        ]);
        if let Some(child) = config.children.get(&call.name) {
            json["module"] = self.module(child);
        }
        repeated(json, &call.repetition)
    }
}

fn own_key(config: &Config, name: &ProviderName) -> String {
    if config.path.is_root() { name.to_string() } else { format!("{}:{name}", config.path) }
}

fn repeated(mut json: Json, repetition: &Repetition) -> Json {
    let (key, expr) = match repetition {
        Repetition::Single => return json,
        Repetition::Count(expr) => ("count_expression", expr),
        Repetition::ForEach(expr) => ("for_each_expression", expr),
        Repetition::Enabled(expr) => ("enabled_expression", expr),
    };
    let written = expression(expr);
    if written != json!({}) {
        json[key] = written;
    }
    json
}

fn variable(variable: &Variable) -> Json {
    let ty = variable.constraint.as_ref().map(|it| &it.ty);
    let mut json = filled([
        ("type", json!(ty.filter(|ty| **ty != firma_value::Type::Dynamic))),
        ("description", json!(variable.description)),
        ("required", json!(variable.default.is_none())),
        ("sensitive", json!(variable.sensitive)),
        ("ephemeral", json!(variable.ephemeral)),
        ("deprecated", json!(variable.deprecated)),
    ]);
    if let Some(default) = &variable.default {
        json["default"] = json!(Known(default));
    }
    json
}

fn depends_on(references: &[Reference]) -> Json {
    references.iter().map(|it| it.span.text().trim_matches('"')).collect()
}

fn body(body: &Body, schema: &Arc<Block>) -> Json {
    // A body that does not fit its schema has failed the plan, which tells why.
    decode::bind(body, schema).map_or(Json::Null, |bound| items(&bound))
}

fn items(bound: &Bound) -> Json {
    let item = |item| match item {
        Item::Argument(expr) => Some(expression(expr)),
        Item::Blocks { blocks, .. } if blocks.is_empty() => None,
        Item::Blocks { nesting, blocks } => {
            let mut blocks = blocks.into_iter().map(|(label, bound)| (label, items(bound)));
            Some(match nesting {
                Nesting::Single | Nesting::Group => blocks.next()?.1,
                Nesting::List | Nesting::Set => blocks.map(|(_, json)| json).collect(),
                Nesting::Map => {
                    blocks.filter_map(|(label, json)| Some((label?.to_string(), json))).collect()
                }
            })
        }
    };
    bound.items().filter_map(|(name, it)| Some((name.to_string(), item(it)?))).collect()
}

fn expression(expr: &Expr) -> Json {
    let references: Vec<_> = expr.traversals().iter().flat_map(prefixes).collect();
    // In a JSON file a template is also a constant: its own text.
    let may_be_constant = references.is_empty() || expr.span().file().name().ends_with(".json");
    let constant = may_be_constant.then(|| firma_eval::constant(expr).ok()).flatten();
    let mut json = constant.map_or(json!({}), |value| json!({"constant_value": Known(&value)}));
    if !references.is_empty() {
        json["references"] = json!(references);
    }
    json
}

/// A reference, and each shorter one down to the thing that it names.
fn prefixes(traversal: &Traversal) -> Vec<String> {
    let naming = match (&*traversal.root, traversal.steps.get(1)) {
        ("self", _) => 0,
        ("data" | "ephemeral", _)
        | ("module", Some(TraversalStep::Key(_) | TraversalStep::Index(_))) => 2,
        _ => 1,
    };
    let mut all = vec![traversal.root.to_string()];
    let mut text = traversal.root.to_string();
    for step in &traversal.steps {
        text += &match step {
            TraversalStep::Attr(name) => format!(".{name}"),
            TraversalStep::Key(key) => format!("[{}]", firma_syntax::quote(key)),
            TraversalStep::Index(index) => format!("[{index}]"),
        };
        all.push(text.clone());
    }
    all.into_iter().skip(naming).rev().collect()
}
