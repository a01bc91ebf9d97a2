//! The configuration as a graph: what has to be evaluated before what.
//!
//! A node stands for one block in all instances of its module, so N instances that read M others
//! cost one edge.

mod build;
mod cycle;
mod dependencies;
mod link;
mod prepare;
mod select;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Arc, LazyLock, OnceLock};

use firma_config::decode::Bound;
use firma_config::{
    Argument, Check, Config, Import, Local, ModuleCall, Output, ProviderBlock, Provisioner,
    Reference, Repetition, Resource, Variable,
};
use firma_model::{
    CauseKind, CauseOrigin, ConfigResource, InstanceKey, Mode, ModulePath, ProviderConfig,
    ProviderSchemaSource, ResourceName, Schema,
};
use firma_syntax::Span;
use firma_value::{Path, Str};

use crate::dag::Dag;
pub(crate) use dependencies::{DependencyList, dependency_list};
pub(crate) use prepare::{bind_provisioner, schema_of};
pub(crate) use select::{Role, Selection};

pub(crate) type NodeId = usize;
pub(crate) type ModuleId = usize;

pub(crate) const ROOT: ModuleId = 0;

pub(crate) struct Graph<'a> {
    pub modules: Vec<ModuleNodes<'a>>,
    pub nodes: Vec<Node<'a>>,
    /// From each node to those that need it.
    pub readers: Dag,
    /// The other way round.
    pub needs: Dag,
    /// For each node, all the resource nodes that it rests on, sorted.
    pub ancestors: Vec<Arc<[NodeId]>>,
    /// For each node, the resources that are no longer declared in the modules that it reads whole.
    pub leftovers: Vec<Vec<NodeId>>,
    /// The data sources of `check` blocks, sorted.
    pub check_data: Vec<NodeId>,
    pub resources: HashMap<ConfigResource, NodeId>,
    pub providers: BTreeMap<ProviderConfig, NodeId>,
    triggers: OnceLock<HashSet<NodeId>>,
}

/// The nodes of one module, by the names that expressions use.
pub(crate) struct ModuleNodes<'a> {
    pub config: &'a Config,
    /// The node that expands the call of this module.
    pub call: Option<NodeId>,
    /// The node that follows everything inside.
    pub close: NodeId,
    pub variables: HashMap<Str, NodeId>,
    pub validations: HashMap<Str, NodeId>,
    pub locals: HashMap<Str, NodeId>,
    pub outputs: BTreeMap<Str, NodeId>,
    pub resources: HashMap<ResourceName, NodeId>,
    pub calls: HashMap<Str, NodeId>,
    /// How many nodes there are, and so how many values each instance of the module holds.
    pub slots: usize,
}

pub(crate) struct Node<'a> {
    pub module: ModuleId,
    /// Its place among the values of an instance of its module.
    pub slot: usize,
    pub kind: NodeKind<'a>,
    /// Where each node that it needs is named, if anywhere.
    pub mentions: Vec<(NodeId, Span)>,
    /// The resources of which it names only single instances, with the keys as they are written.
    pub instances_named: BTreeMap<NodeId, Vec<InstanceKey>>,
}

pub(crate) enum NodeKind<'a> {
    Call {
        call: &'a ModuleCall,
        child: ModuleId,
    },
    Close,
    Variable {
        variable: &'a Variable,
        argument: Option<&'a Argument>,
    },
    /// Apart from the variable itself, since its rules may read others.
    Validation(&'a Variable),
    Local(&'a Local),
    Output(&'a Output),
    Check(&'a Check),
    Provider(Box<ProviderNode<'a>>),
    Resource(Box<ResourceNode<'a>>),
}

pub(crate) struct ProviderNode<'a> {
    pub addr: ProviderConfig,
    pub block: Option<&'a ProviderBlock>,
    pub catalog: Arc<dyn ProviderSchemaSource>,
    /// `None` for an implied configuration.
    pub body: Option<Bound>,
}

pub(crate) struct ResourceNode<'a> {
    pub addr: ConfigResource,
    /// `None` where only the state, or an `import` block, knows of it.
    pub declared: Option<Declared<'a>>,
    pub imports: Vec<&'a Import>,
    dependencies: OnceLock<DependencyList>,
    planned_dependencies: OnceLock<DependencyList>,
}

/// A resource block, checked against its provider's schema.
pub(crate) struct Declared<'a> {
    pub block: &'a Resource,
    pub schema: Arc<Schema>,
    pub body: Bound,
    /// Where the body names its own resource, which is harmless only while that has no instance.
    pub reads_itself: Option<Span>,
    pub meta: Option<Bound>,
    pub ignored: Ignored,
    pub provisioners: Vec<BoundProvisioner<'a>>,
    /// The nearest dependent from which it inherits `create_before_destroy`.
    pub inherits_from: Option<NodeId>,
}

pub(crate) enum Ignored {
    All,
    Paths(Vec<Path>),
}

pub(crate) struct BoundProvisioner<'a> {
    pub block: &'a Provisioner,
    pub body: Bound,
    pub connection: Option<Bound>,
}

impl<'a> Graph<'a> {
    pub fn config(&self) -> &'a Config {
        self.modules[ROOT].config
    }

    pub fn resource(&self, node: NodeId) -> Option<&ResourceNode<'a>> {
        match &self.nodes[node].kind {
            NodeKind::Resource(resource) => Some(resource),
            _ => None,
        }
    }

    pub fn declared(&self, node: NodeId) -> Option<&Declared<'a>> {
        self.resource(node)?.declared.as_ref()
    }

    /// The name of a node that is known to be a resource.
    pub fn resource_name(&self, node: NodeId) -> &ResourceName {
        static NAMELESS: LazyLock<ResourceName> =
            LazyLock::new(|| ResourceName::new(Mode::Managed, "", ""));
        self.resource(node).map_or(&NAMELESS, |resource| &resource.addr.name)
    }

    pub fn resource_nodes(&self) -> impl Iterator<Item = (NodeId, &ResourceNode<'a>)> {
        (0..self.nodes.len()).filter_map(|node| Some((node, self.resource(node)?)))
    }

    /// The resources that a `replace_triggered_by` names.
    pub fn triggers(&self) -> &HashSet<NodeId> {
        let find_triggers = |node: NodeId| {
            let resources = &self.modules[self.nodes[node].module].resources;
            let triggers = &self.declared(node)?.block.lifecycle.replace_triggered_by;
            Some(triggers.iter().filter_map(|trigger| resources.get(&trigger.resource).copied()))
        };
        self.triggers
            .get_or_init(|| (0..self.nodes.len()).filter_map(find_triggers).flatten().collect())
    }

    pub fn module_at(&self, path: &ModulePath) -> Option<ModuleId> {
        path.calls().iter().try_fold(ROOT, |module, name| {
            match self.nodes[*self.modules[module].calls.get(name)?].kind {
                NodeKind::Call { child, .. } => Some(child),
                _ => None,
            }
        })
    }

    /// The module that calls this one.
    pub fn parent(&self, module: ModuleId) -> Option<ModuleId> {
        self.modules[module].call.map(|call| self.nodes[call].module)
    }

    /// What people call a node, such as `module.net.var.cidr`.
    pub fn name(&self, node: NodeId) -> String {
        let module = &self.modules[self.nodes[node].module].config.path;
        let own = match &self.nodes[node].kind {
            NodeKind::Call { call, .. } => format!("module.{}", call.name),
            NodeKind::Close => return module.to_string(),
            NodeKind::Variable { variable, .. } | NodeKind::Validation(variable) => {
                format!("var.{}", variable.name)
            }
            NodeKind::Local(local) => format!("local.{}", local.name),
            NodeKind::Output(output) => format!("output.{}", output.name),
            NodeKind::Check(check) => format!("check.{}", check.name),
            NodeKind::Provider(provider) => return provider.addr.to_string(),
            NodeKind::Resource(resource) => return resource.addr.to_string(),
        };
        if module.is_root() { own } else { format!("{module}.{own}") }
    }

    /// Where a node gets its value: for a module's variable, that is the argument in the call.
    pub fn span(&self, node: NodeId) -> Option<&'a Span> {
        match &self.nodes[node].kind {
            NodeKind::Call { call, .. } => Some(&call.span),
            NodeKind::Close => self.span(self.modules[self.nodes[node].module].call?),
            NodeKind::Variable { argument: Some(argument), .. } => Some(&argument.span),
            NodeKind::Variable { variable, .. } | NodeKind::Validation(variable) => {
                Some(&variable.span)
            }
            NodeKind::Local(local) => Some(&local.span),
            NodeKind::Output(output) => Some(&output.span),
            NodeKind::Check(check) => Some(&check.span),
            NodeKind::Provider(provider) => provider.block.map(|block| &block.span),
            NodeKind::Resource(resource) => resource.span(),
        }
    }

    /// What has changed, if `node` is the root of a cause of this `kind`.
    pub fn get_origin(&self, node: NodeId, kind: CauseKind) -> CauseOrigin {
        let mut module = self.nodes[node].module;
        match &self.nodes[node].kind {
            NodeKind::Variable { variable, .. } if module == ROOT => {
                return CauseOrigin::Variable(variable.name.clone());
            }
            NodeKind::Resource(resource) if kind == CauseKind::Input => {
                return CauseOrigin::DataSource(resource.addr.clone());
            }
            NodeKind::Variable { argument: Some(_), .. } => {
                module = self.parent(module).unwrap_or(ROOT);
            }
            _ => {}
        }
        CauseOrigin::Text(self.modules[module].config.path.clone())
    }

    pub fn repetition(&self, node: NodeId) -> Option<&'a Repetition> {
        match &self.nodes[node].kind {
            NodeKind::Call { call, .. } => Some(&call.repetition),
            _ => self.declared(node).map(|declared| &declared.block.repetition),
        }
    }

    pub fn depends_on(&self, node: NodeId) -> &'a [Reference] {
        match &self.nodes[node].kind {
            NodeKind::Call { call, .. } => &call.depends_on,
            NodeKind::Output(output) => &output.depends_on,
            _ => self.declared(node).map_or(&[], |declared| &declared.block.depends_on),
        }
    }

    /// Where `node` names `needed`.
    pub fn mention(&self, node: NodeId, needed: NodeId) -> Option<&Span> {
        self.nodes[node].mentions.iter().find(|(it, _)| *it == needed).map(|(_, span)| span)
    }
}

impl Declared<'_> {
    /// Where a path is written, or else the block.
    pub fn span_of(&self, path: &Path) -> Span {
        self.body.span_of(path).unwrap_or_else(|| self.block.span.clone())
    }
}

impl<'a> ResourceNode<'a> {
    pub fn span(&self) -> Option<&'a Span> {
        let declared = self.declared.as_ref().map(|declared| &declared.block.span);
        declared.or(self.imports.first().map(|import| &import.span))
    }
}
