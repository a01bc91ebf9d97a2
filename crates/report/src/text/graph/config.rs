//! What reads what in a configuration.

use std::fmt::Display;

use firma_config::{
    Condition, Config, ImportKey, ModuleCall, Reference, Resource, Subject, references,
};
use firma_model::ModulePath;
use firma_state::State;
use firma_syntax::{Body, Expr};

use super::Graph;

const EXPANDED: &str = " (expand)";

impl Graph {
    /// What a plan goes through: the configuration, and the objects that it no longer declares.
    pub fn of_config(config: &Config, state: &State) -> Self {
        let mut graph = Self::default();
        config.iter().for_each(|module| graph.add_module(module));
        for module in config.iter() {
            for resource in module.module.resources.values() {
                // The key of a provider's instance may be chosen by a call further up.
                let Some(key) = &resource.provider.key else { continue };
                let Some(chooser) = config.descendant(&key.module) else { continue };
                graph.reads(chooser, &node(&module.path, &resource.name), references(&key.expr));
            }
        }
        for (addr, resource, _) in state.instances() {
            if !graph.looks.contains_key(&format!("{}{EXPANDED}", addr.resource.config())) {
                let (name, provider) = (format!("{addr} (orphan)"), resource.provider.to_string());
                graph.looks.insert(name.clone(), (addr.resource.to_string(), "box"));
                graph.shape(&provider, "diamond");
                graph.edges.insert((name, provider));
            }
        }
        graph
    }

    fn shape(&mut self, name: &str, shape: &'static str) {
        self.looks.insert(name.into(), (name.trim_end_matches(EXPANDED).into(), shape));
    }

    fn add_module(&mut self, config: &Config) {
        let (path, module) = (&config.path, &config.module);
        for (name, variable) in &module.variables {
            let node = variable_node(path, name);
            self.shape(&node, "note");
            self.member(config, node, conditions(&variable.validations).flat_map(references));
        }
        for (name, local) in &module.locals {
            self.member(config, node(path, format_args!("local.{name}")), references(&local.expr));
        }
        for (name, output) in &module.outputs {
            let reads =
                conditions(&output.preconditions).chain([&output.expr]).flat_map(references);
            let reads = reads.chain(output.depends_on.iter().cloned());
            self.member(config, node(path, format_args!("output.{name}")), reads);
        }
        for (name, check) in &module.checks {
            let reads = conditions(&check.asserts).flat_map(references);
            let own = node(path, format_args!("check.{name}"));
            self.edges.extend(check.data.iter().map(|data| (own.clone(), node(path, data))));
            self.member(config, own, reads);
        }
        for import in &module.imports {
            let (ImportKey::Id(key) | ImportKey::Identity(key)) = &import.key;
            let reads = import.to_keys.iter().chain([key]).chain(&import.for_each);
            self.reads(config, &node(path, &import.resource), reads.flat_map(references));
        }
        for block in module.providers.values() {
            let reads = block.for_each.iter().flat_map(references).chain(in_body(&block.body));
            self.shape(&block.addr.to_string(), "diamond");
            self.reads(config, &block.addr.to_string(), reads);
        }
        module.resources.values().for_each(|resource| self.add_resource(config, resource));
        module.calls.values().for_each(|call| self.add_call(config, call));
    }

    fn add_resource(&mut self, config: &Config, resource: &Resource) {
        let (node, provider) =
            (node(&config.path, &resource.name), resource.provider.config.to_string());
        self.shape(&node, "box");
        self.shape(&provider, "diamond");
        self.edges.insert((node.clone(), provider));
        let lifecycle = &resource.lifecycle;
        let expressions = conditions(&lifecycle.preconditions)
            .chain(conditions(&lifecycle.postconditions))
            .chain(lifecycle.replace_triggered_by.iter().map(|trigger| &trigger.expr))
            .chain(&lifecycle.prevent_destroy)
            .chain(resource.repetition.expr());
        let provisioners = resource.provisioners.iter();
        let connections =
            provisioners.clone().flat_map(|it| &it.connection).chain(&resource.connection);
        let bodies = provisioners.map(|it| &it.body).chain(connections.map(|it| &it.body));
        let reads = bodies
            .chain([&resource.body])
            .flat_map(in_body)
            .chain(expressions.flat_map(references));
        self.member(config, node, reads.chain(resource.depends_on.iter().cloned()));
    }

    fn add_call(&mut self, config: &Config, call: &ModuleCall) {
        let child = config.path.child(call.name.clone());
        let reads = call.repetition.expr().into_iter().flat_map(references);
        self.member(
            config,
            format!("{child}{EXPANDED}"),
            reads.chain(call.depends_on.iter().cloned()),
        );
        self.edges.insert((closed(&child), format!("{child}{EXPANDED}")));
        if !config.path.is_root() {
            self.edges.insert((closed(&config.path), closed(&child)));
        }
        for (name, argument) in &call.arguments {
            self.reads(config, &variable_node(&child, name), references(&argument.expr));
        }
    }

    /// Adds a node that waits for the expansion of its module, and that the whole module includes.
    fn member(
        &mut self,
        config: &Config,
        node: String,
        reads: impl IntoIterator<Item = Reference>,
    ) {
        self.reads(config, &node, reads);
        if !config.path.is_root() {
            self.edges.insert((node.clone(), format!("{}{EXPANDED}", config.path)));
            self.edges.insert((closed(&config.path), node));
        }
    }

    fn reads(&mut self, config: &Config, from: &str, reads: impl IntoIterator<Item = Reference>) {
        let path = &config.path;
        let reads = reads.into_iter().map(|reference| reference.within(&config.module));
        let targets = reads.filter_map(|reference| match reference.subject {
            Subject::Variable(name) => Some(variable_node(path, &name)),
            Subject::Local(name) => Some(node(path, format_args!("local.{name}"))),
            // The iterator of a dynamic block looks like a resource, and is none.
            Subject::Resource(name) => {
                config.module.resources.contains_key(&name).then(|| node(path, name))
            }
            Subject::Call { name, output: None } => Some(closed(&path.child(name))),
            Subject::Call { name, output: Some(output) } => {
                Some(node(&path.child(name), format_args!("output.{output}")))
            }
            _ => None,
        });
        self.edges.extend(targets.map(|target| (from.to_owned(), target)));
    }
}

fn node(module: &ModulePath, name: impl Display) -> String {
    format!("{module}{}{name}{EXPANDED}", if module.is_root() { "" } else { "." })
}

fn variable_node(module: &ModulePath, name: &str) -> String {
    if module.is_root() { format!("var.{name}") } else { node(module, format_args!("var.{name}")) }
}

fn closed(module: &ModulePath) -> String {
    format!("{module} (close)")
}

fn conditions(all: &[Condition]) -> impl Iterator<Item = &Expr> {
    all.iter().flat_map(|it| [&it.condition, &it.error_message])
}

fn in_body(body: &Body) -> Vec<Reference> {
    let Some((attributes, blocks)) = body.as_native() else {
        return body.just_attributes().0.iter().flat_map(|it| references(&it.expr)).collect();
    };
    let nested = blocks.iter().flat_map(|block| in_body(&block.body));
    attributes.iter().flat_map(|it| references(&it.expr)).chain(nested).collect()
}
