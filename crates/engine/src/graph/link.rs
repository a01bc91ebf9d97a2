//! Turns references into edges.

use std::collections::BTreeMap;

use firma_config::decode::Bound;
use firma_config::{
    Condition, Import, ImportKey, ProviderBinding, Reference, Repetition, Subject, references,
};
use firma_model::InstanceKey;
use firma_state::State;
use firma_syntax::{Diagnostic, Diagnostics, Expr, Span, Traversal, TraversalStep};
use firma_value::Step;

use super::{Declared, Graph, ModuleId, NodeId, NodeKind, ROOT, ResourceNode, prepare};
use crate::dag::Dag;
use crate::object;

pub(super) fn link(graph: &mut Graph, state: &State, diagnostics: &mut Diagnostics) {
    let mut needs = vec![Vec::new(); graph.nodes.len()];
    for (addr, resource) in &state.resources {
        if let Some(&node) = graph.resources.get(&addr.config())
            && graph.stored_provider_counts(node, &resource.provider)
        {
            needs[node].extend(graph.providers.get(&resource.provider));
        }
    }
    for node in 0..graph.nodes.len() {
        let mut linker = Linker {
            graph,
            node,
            mentions: Vec::new(),
            keys: BTreeMap::new(),
            implied: Vec::new(),
            diagnostics,
        };
        linker.link();
        let Linker { mut mentions, keys, implied, .. } = linker;
        let single = keys
            .into_iter()
            .filter_map(|(needed, keys)| Some((needed, keys.into_iter().collect::<Option<_>>()?)));
        graph.nodes[node].instances_named = single.collect();
        mentions.sort_by_key(|(needed, _)| *needed);
        mentions.dedup_by_key(|(needed, _)| *needed);
        needs[node].extend(mentions.iter().map(|(needed, _)| *needed).chain(implied));
        graph.nodes[node].mentions = mentions;

        let module = &graph.modules[graph.nodes[node].module];
        needs[node].extend(module.call);
        match &graph.nodes[node].kind {
            NodeKind::Call { child, .. } => needs[module.close].push(graph.modules[*child].close),
            // Even a variable that nothing reads ties the module to what its argument reads.
            NodeKind::Output(_) | NodeKind::Variable { .. } => needs[module.close].push(node),
            // What belongs to a `check` block holds nothing up.
            _ if graph.declared(node).is_some_and(|it| it.block.check.is_none()) => {
                needs[module.close].push(node);
            }
            _ => {}
        }
    }
    graph.needs = Dag::new(graph.nodes.len());
    for (node, mut needed) in needs.into_iter().enumerate() {
        needed.sort_unstable();
        needed.dedup();
        needed.into_iter().for_each(|needed| graph.needs.add_edge(node, needed));
    }
    graph.readers = graph.needs.reversed();
}

impl Graph<'_> {
    /// The node that gives a reference in `module` its value. For a whole module, its close.
    pub fn node_of(&self, module: ModuleId, subject: &Subject) -> Option<NodeId> {
        let nodes = &self.modules[module];
        match subject {
            Subject::Variable(name) => nodes.variables.get(name).copied(),
            Subject::Local(name) => nodes.locals.get(name).copied(),
            Subject::Resource(name) => nodes.resources.get(name).copied(),
            Subject::Call { name, output } => {
                let NodeKind::Call { child, .. } = self.nodes[*nodes.calls.get(name)?].kind else {
                    return None;
                };
                let child = &self.modules[child];
                let output = output.as_ref().and_then(|output| child.outputs.get(output));
                Some(output.copied().unwrap_or(child.close))
            }
            _ => None,
        }
    }

    /// What `depends_on` waits for. To name one output of a module is to wait for that alone.
    pub fn awaited_by(&self, module: ModuleId, reference: &Reference) -> Option<NodeId> {
        self.node_of(module, &reference.clone().within(&self.modules[module].config.module).subject)
    }
}

struct Linker<'a, 'g> {
    graph: &'g Graph<'a>,
    node: NodeId,
    mentions: Vec<(NodeId, Span)>,
    /// For each mention of a resource, the key that follows its name.
    keys: BTreeMap<NodeId, Vec<Option<InstanceKey>>>,
    implied: Vec<NodeId>,
    diagnostics: &'g mut Diagnostics,
}

impl Linker<'_, '_> {
    fn link(&mut self) {
        let graph = self.graph;
        let module = graph.nodes[self.node].module;
        match &graph.nodes[self.node].kind {
            NodeKind::Close => {}
            NodeKind::Call { call, .. } => {
                self.exprs(module, call.repetition.expr());
                self.depends_on(module, &call.depends_on);
            }
            NodeKind::Variable { argument, .. } => {
                self.exprs(graph.parent(module).unwrap_or(ROOT), argument.map(|it| &it.expr));
            }
            NodeKind::Validation(variable) => {
                self.implied.extend(graph.modules[module].variables.get(&variable.name));
                self.conditions(module, &variable.validations);
            }
            NodeKind::Local(local) => self.exprs(module, [&local.expr]),
            NodeKind::Output(output) => {
                self.exprs(module, [&output.expr]);
                self.conditions(module, &output.preconditions);
                self.depends_on(module, &output.depends_on);
            }
            NodeKind::Check(check) => {
                self.conditions(module, &check.asserts);
                let data =
                    check.data.as_ref().and_then(|it| graph.modules[module].resources.get(it));
                self.implied.extend(data);
            }
            NodeKind::Provider(provider) => {
                self.exprs(module, provider.block.and_then(|block| block.for_each.as_ref()));
                self.bodies(module, &provider.body);
            }
            NodeKind::Resource(resource) => self.resource(module, resource),
        }
    }

    fn resource(&mut self, module: ModuleId, resource: &ResourceNode) {
        if let Some(declared) = &resource.declared {
            let block = declared.block;
            let lifecycle = &block.lifecycle;
            self.bodies(module, [&declared.body].into_iter().chain(&declared.meta));
            self.depends_on(module, &block.depends_on);
            self.after_the_fact(module, declared);
            // So far, to name itself is no cycle. For the body, its expansion tells.
            self.mentions.retain(|(needed, _)| *needed != self.node);
            self.exprs(
                module,
                block.repetition.expr().into_iter().chain(&lifecycle.prevent_destroy),
            );
            self.exprs(module, lifecycle.replace_triggered_by.iter().map(|trigger| &trigger.expr));
            self.conditions(module, &lifecycle.preconditions);
            self.provider(&block.provider);
        }
        resource.imports.iter().for_each(|import| self.import(import));
    }

    /// Postconditions and provisioners run once the object exists, so they may name it.
    fn after_the_fact(&mut self, module: ModuleId, declared: &Declared) {
        self.conditions(module, &declared.block.lifecycle.postconditions);
        for provisioner in &declared.provisioners {
            self.bodies(module, [&provisioner.body].into_iter().chain(&provisioner.connection));
        }
    }

    fn import(&mut self, import: &Import) {
        let (ImportKey::Id(key) | ImportKey::Identity(key)) = &import.key;
        self.exprs(ROOT, import.to_keys.iter().chain([key]).chain(&import.for_each));
        self.provider(&import.provider);
    }

    fn provider(&mut self, binding: &ProviderBinding) {
        self.implied.extend(self.graph.providers.get(&binding.config));
        if let Some(key) = &binding.key
            && let Some(module) = self.graph.module_at(&key.module)
        {
            self.exprs(module, [&key.expr]);
        }
    }

    fn conditions(&mut self, module: ModuleId, conditions: &[Condition]) {
        self.exprs(module, conditions.iter().flat_map(|it| [&it.condition, &it.error_message]));
    }

    fn depends_on(&mut self, module: ModuleId, depends_on: &[Reference]) {
        for reference in depends_on {
            let awaited = self.graph.awaited_by(module, reference);
            awaited.into_iter().for_each(|node| self.mention(node, reference));
        }
    }

    fn bodies<'b>(&mut self, module: ModuleId, bodies: impl IntoIterator<Item = &'b Bound>) {
        let parsed =
            |all: Vec<Traversal>| all.into_iter().filter_map(|it| Reference::parse(&it).ok());
        for body in bodies {
            parsed(body.traversals()).for_each(|it| self.reference(module, it));
            parsed(body.certain_traversals()).for_each(|it| self.check_attribute(module, &it));
        }
    }

    fn exprs<'e>(&mut self, module: ModuleId, exprs: impl IntoIterator<Item = &'e Expr>) {
        for reference in exprs.into_iter().flat_map(references) {
            self.check_attribute(module, &reference);
            self.reference(module, reference);
        }
    }

    fn reference(&mut self, module: ModuleId, reference: Reference) {
        let graph = self.graph;
        let reference = reference.within(&graph.modules[module].config.module);
        let Some(mut needed) = graph.node_of(module, &reference.subject) else { return };
        // A variable is used only once it is valid, except by the rules that say whether it is.
        if let Subject::Variable(name) = &reference.subject
            && !matches!(graph.nodes[self.node].kind, NodeKind::Validation(_))
        {
            needed = graph.modules[module].validations.get(name).copied().unwrap_or(needed);
        }

        self.mention(needed, &reference);
    }

    fn mention(&mut self, needed: NodeId, reference: &Reference) {
        self.mentions.push((needed, reference.span.clone()));
        if self.graph.resource(needed).is_some() {
            self.keys.entry(needed).or_default().push(
                match prepare::path_of(&reference.rest).first() {
                    Some(Step::Index(index)) => Some(InstanceKey::Index(*index)),
                    Some(Step::Key(name)) => Some(InstanceKey::Name(name.clone())),
                    _ => None,
                },
            );
        }
    }

    /// A resource with no instance yet has no value to look into, so its schema is asked.
    fn check_attribute(&mut self, module: ModuleId, reference: &Reference) {
        let graph = self.graph;
        let node = graph.node_of(module, &reference.subject);
        let Some(declared) = node.and_then(|node| graph.declared(node)) else { return };
        let steps = match &reference.rest[..] {
            [TraversalStep::Index(_) | TraversalStep::Key(_), rest @ ..] => rest,
            _ if matches!(
                declared.block.repetition,
                Repetition::Count(_) | Repetition::ForEach(_)
            ) =>
            {
                return;
            }
            rest => rest,
        };
        let [TraversalStep::Attr(name), ..] = steps else { return };
        let block = &declared.schema.block;
        if let Err(why) = object::check_path(block, &prepare::path_of(&steps[..1])) {
            self.diagnostics
                .push(Diagnostic::error("Unsupported attribute", why).at(&reference.span));
        } else if block.attributes.get(name).is_some_and(|attribute| attribute.docs.deprecated) {
            let detail = format!("The provider has deprecated {name:?}. See its documentation.");
            self.diagnostics
                .push(Diagnostic::warning("Deprecated attribute", detail).at(&reference.span));
        }
    }
}
