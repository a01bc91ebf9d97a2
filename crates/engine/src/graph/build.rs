//! Makes a node for each block, and for each resource that only the state knows.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, OnceLock};

use firma_config::{Config, CreateFirst, ModuleCall};
use firma_model::{ConfigResource, ProviderConfig};
use firma_state::State;
use firma_syntax::Diagnostics;

use super::{
    Declared, Graph, ModuleId, ModuleNodes, Node, NodeId, NodeKind, ROOT, ResourceNode, cycle,
    link, prepare,
};
use crate::Runtime;
use crate::dag::Dag;

impl<'a> Graph<'a> {
    /// Checks the configuration as far as that needs no values. Warnings go to `diagnostics`.
    pub fn build(
        config: &'a Config,
        state: &State,
        runtime: &Runtime,
        diagnostics: &mut Diagnostics,
    ) -> Option<Self> {
        let graph = Graph {
            modules: Vec::new(),
            nodes: Vec::new(),
            readers: Dag::default(),
            needs: Dag::default(),
            ancestors: Vec::new(),
            leftovers: Vec::new(),
            check_data: Vec::new(),
            resources: HashMap::new(),
            providers: BTreeMap::new(),
            triggers: Default::default(),
        };
        diagnostics.extend(config.check());
        let mut builder = Builder { graph, config, runtime, diagnostics };
        builder.add_module(config, None);
        builder.add_resources();
        builder.add_imports();
        builder.add_stored(state);
        let Builder { mut graph, diagnostics, .. } = builder;
        link::link(&mut graph, state, diagnostics);
        if diagnostics.has_errors() {
            return None;
        }
        let sorted = graph.readers.sorted();
        if sorted.len() < graph.nodes.len() {
            diagnostics.extend(cycle::describe(&graph));
            return None;
        }
        graph.find_ancestors(&sorted);
        graph.find_leftovers();
        graph.pass_create_first(&|_| true);
        Some(graph)
    }

    fn find_ancestors(&mut self, sorted: &[NodeId]) {
        self.ancestors = vec![Arc::default(); self.nodes.len()];
        for &node in sorted {
            let needs = self.needs.successors(node);
            let direct = needs.iter().copied().filter(|&it| self.resource(it).is_some());
            let inherited = needs.iter().flat_map(|&it| self.ancestors[it].iter().copied());
            let mut all: Vec<_> = inherited.chain(direct).collect();
            all.sort();
            all.dedup();
            // A value that only passes another on shares its list.
            let alike =
                needs.iter().map(|&it| &self.ancestors[it]).find(|it| it.len() == all.len());
            self.ancestors[node] = alike.cloned().unwrap_or_else(|| all.into());
        }
    }

    fn find_leftovers(&mut self) {
        let closes: HashMap<_, _> =
            self.modules.iter().map(|it| (&it.config.path, it.close)).collect();
        let mut by_module: BTreeMap<NodeId, Vec<NodeId>> = BTreeMap::new();
        for (node, resource) in self.resource_nodes().filter(|(_, it)| it.declared.is_none()) {
            if let Some(&close) = closes.get(&resource.addr.module) {
                by_module.entry(close).or_default().push(node);
            }
        }
        self.leftovers = vec![Vec::new(); self.nodes.len()];
        for (close, leftovers) in by_module {
            let readers = self.readers.reach([close]).into_iter().zip(&mut self.leftovers);
            readers.filter(|(reads, _)| *reads).for_each(|(_, list)| list.extend(&leftovers));
        }
    }

    /// Gives each resource one of its dependents that sets `create_before_destroy`, if any that
    /// `counts` does.
    pub(super) fn pass_create_first(&mut self, counts: &dyn Fn(NodeId) -> bool) {
        let mut givers: Vec<Option<NodeId>> = vec![None; self.nodes.len()];
        for node in self.readers.sorted().into_iter().rev() {
            let sets_it = |it: NodeId| {
                let lifecycle = self.declared(it).map(|declared| &declared.block.lifecycle);
                lifecycle.is_some_and(|it| matches!(it.create_first, CreateFirst::Always(_)))
            };
            let readers = self.readers.successors(node);
            let direct = readers.iter().copied().find(|&reader| sets_it(reader) && counts(reader));
            givers[node] = direct.or_else(|| readers.iter().find_map(|&reader| givers[reader]));
            if let NodeKind::Resource(resource) = &mut self.nodes[node].kind
                && let Some(declared) = &mut resource.declared
            {
                declared.inherits_from = givers[node];
            }
        }
    }
}

struct Builder<'a, 'b> {
    graph: Graph<'a>,
    config: &'a Config,
    runtime: &'b Runtime<'b>,
    diagnostics: &'b mut Diagnostics,
}

impl<'a> Builder<'a, '_> {
    fn add(&mut self, module: ModuleId, kind: NodeKind<'a>) -> NodeId {
        let slots = &mut self.graph.modules[module].slots;
        let (mentions, instances_named) = Default::default();
        self.graph.nodes.push(Node { module, slot: *slots, kind, mentions, instances_named });
        *slots += 1;
        self.graph.nodes.len() - 1
    }

    fn add_module(&mut self, config: &'a Config, caller: Option<(NodeId, &'a ModuleCall)>) {
        let id = self.graph.modules.len();
        self.graph.modules.push(ModuleNodes {
            config,
            call: caller.map(|(node, _)| node),
            close: self.graph.nodes.len(),
            variables: HashMap::new(),
            validations: HashMap::new(),
            locals: HashMap::new(),
            outputs: BTreeMap::new(),
            resources: HashMap::new(),
            calls: HashMap::new(),
            slots: 0,
        });
        self.add(id, NodeKind::Close);
        let module = &config.module;
        for (name, variable) in &module.variables {
            let argument = caller.and_then(|(_, call)| call.arguments.get(name));
            let node = self.add(id, NodeKind::Variable { variable, argument });
            self.graph.modules[id].variables.insert(name.clone(), node);
            if !variable.validations.is_empty() {
                let node = self.add(id, NodeKind::Validation(variable));
                self.graph.modules[id].validations.insert(name.clone(), node);
            }
        }
        for (name, local) in &module.locals {
            let node = self.add(id, NodeKind::Local(local));
            self.graph.modules[id].locals.insert(name.clone(), node);
        }
        for (name, output) in &module.outputs {
            let node = self.add(id, NodeKind::Output(output));
            self.graph.modules[id].outputs.insert(name.clone(), node);
        }
        for check in module.checks.values() {
            self.add(id, NodeKind::Check(check));
        }
        for (name, call) in &module.calls {
            let Some(child) = config.children.get(name) else { continue };
            let node = self.add(id, NodeKind::Call { call, child: self.graph.modules.len() });
            self.graph.modules[id].calls.insert(name.clone(), node);
            self.add_module(child, Some((node, call)));
        }
    }

    fn add_resources(&mut self) {
        for id in 0..self.graph.modules.len() {
            let config = self.graph.modules[id].config;
            for (name, block) in &config.module.resources {
                let declared = self.provider(&block.provider.config).and_then(|provider| {
                    let NodeKind::Provider(node) = &self.graph.nodes[provider].kind else {
                        return None;
                    };
                    prepare::resource(config, block, node, self.runtime, self.diagnostics)
                });
                let addr = ConfigResource { module: config.path.clone(), name: name.clone() };
                let node = self.add_resource(id, addr, declared);
                self.graph.modules[id].resources.insert(name.clone(), node);
                self.graph.check_data.extend(block.check.as_ref().map(|_| node));
            }
        }
    }

    fn add_resource(
        &mut self,
        module: ModuleId,
        addr: ConfigResource,
        declared: Option<Declared<'a>>,
    ) -> NodeId {
        let resource = ResourceNode {
            addr: addr.clone(),
            declared,
            imports: Vec::new(),
            dependencies: OnceLock::new(),
            planned_dependencies: OnceLock::new(),
        };
        let node = self.add(module, NodeKind::Resource(Box::new(resource)));
        self.graph.resources.insert(addr, node);
        node
    }

    fn known_or_added(&mut self, addr: ConfigResource) -> NodeId {
        match self.graph.resources.get(&addr) {
            Some(&node) => node,
            None => self.add_resource(ROOT, addr, None),
        }
    }

    fn add_imports(&mut self) {
        for import in &self.config.module.imports {
            self.provider(&import.provider.config);
            let node = self.known_or_added(import.resource.clone());
            if let NodeKind::Resource(resource) = &mut self.graph.nodes[node].kind {
                resource.imports.push(import);
            }
        }
    }

    fn add_stored(&mut self, state: &State) {
        for (addr, resource) in &state.resources {
            let node = self.known_or_added(addr.config());
            if self.graph.stored_provider_counts(node, &resource.provider) {
                self.provider(&resource.provider);
            }
        }
    }

    /// The node of a provider configuration, unless there is no such configuration.
    fn provider(&mut self, addr: &ProviderConfig) -> Option<NodeId> {
        if let Some(&node) = self.graph.providers.get(addr) {
            return Some(node);
        }
        let block = self.config.provider_block(addr);
        if block.is_none() && !(addr.module.is_root() && addr.alias.is_none()) {
            return None;
        }
        let module = self.graph.module_at(&addr.module)?;
        let config = self.graph.modules[module].config;
        let provider = prepare::provider(config, addr, block, self.runtime, self.diagnostics)?;
        let node = self.add(module, NodeKind::Provider(Box::new(provider)));
        self.graph.providers.insert(addr.clone(), node);
        Some(node)
    }
}

impl Graph<'_> {
    /// Whether objects that a state gives to `stored` still need that configuration. They do not
    /// if their block now names another configuration of the same provider, nor if they are data.
    pub fn stored_provider_counts(&self, node: NodeId, stored: &ProviderConfig) -> bool {
        self.resource(node).is_some_and(|resource| {
            let declared = resource.declared.as_ref().map(|it| &it.block.provider.config);
            resource.addr.name.mode == firma_model::Mode::Managed
                && declared.is_none_or(|it| it.source != stored.source || it == stored)
        })
    }
}
