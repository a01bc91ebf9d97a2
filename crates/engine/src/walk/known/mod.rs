//! A value that the plan knew keeps that value in the apply.
//!
//! The apply evaluates everything again, and almost always gets the same result. A plan stores only
//! the values for which that is not certain:
//!
//! - A provisional value, which an operator or a function made from an unknown one.
//! - An instance's arguments, a block's keys or a root output that depends on the environment: a
//!   file, or the working directory. Variables and locals that do are not stored, since a provider
//!   or a provisioner needs the paths and tokens of the machine that applies.
//!
//! Two kinds of value are not restored, except for their instance keys: what reads a file that the
//! apply has rewritten, and what reads an attribute that came back other than it was planned. SDKv2
//! providers often return `""` for a planned null, and an output has to agree with the state.

mod restore;
mod taint;

use std::collections::BTreeSet;
use std::sync::OnceLock;

use firma_config::Subject;
use firma_eval::{FileTracker, Outside, Read};
use firma_model::Mode;
use firma_planfile::KnownValues;
use firma_value::{Marks, Step, Str, Type, Value};
use parking_lot::Mutex;

use super::Walk;
use crate::graph::{ModuleId, NodeId, NodeKind};
pub(crate) use restore::restore;
use restore::restore_keys;
use taint::Taint;

#[derive(Default)]
pub(super) enum Known<'a> {
    #[default]
    Untracked,
    Recording {
        values: Mutex<KnownValues>,
        reads_environment: Taint,
    },
    Restoring {
        values: &'a KnownValues,
        /// By node.
        rewritten_paths: Vec<RewrittenPaths>,
        /// By node, the attributes that any instance got other than they were planned.
        diverged_attributes: Vec<Mutex<BTreeSet<Str>>>,
        reads_diverged: Taint,
    },
}

/// The rewritten files that a node reads itself, and those that the nodes it needs read.
type RewrittenPaths = (Mutex<BTreeSet<String>>, OnceLock<BTreeSet<String>>);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ValueRole {
    /// A variable, a local or a child module's output.
    Intermediate,
    /// The arguments of an instance, or a root output.
    Result,
    /// `count`, `for_each` or `enabled`.
    Expansion,
}

/// One value, as it has just been evaluated.
pub(crate) struct Evaluated<'e, R> {
    pub node: NodeId,
    /// The module in which its expression is written.
    pub module: ModuleId,
    pub role: ValueRole,
    pub name: &'e dyn Fn() -> String,
    pub reads: R,
    pub is_provisional: bool,
}

impl<'a> Walk<'a> {
    pub fn record_known_values(&mut self) {
        self.known = Known::Recording {
            values: Mutex::default(),
            reads_environment: Taint::new(self.graph),
        };
        self.host.files = FileTracker::for_plan();
    }

    pub fn restore_known_values(&mut self, values: &'a KnownValues, files: FileTracker) {
        self.known = Known::Restoring {
            values,
            rewritten_paths: self.graph.nodes.iter().map(|_| Default::default()).collect(),
            diverged_attributes: self.graph.nodes.iter().map(|_| Mutex::default()).collect(),
            reads_diverged: Taint::new(self.graph),
        };
        self.host.files = files;
    }

    /// Compares an instance of `node`, as an apply has written or read it, with its `planned` value.
    pub fn record_result(&self, node: NodeId, planned: &Value, actual: &Value) {
        let Known::Restoring { values, diverged_attributes, .. } = &self.known else { return };
        let attributes = planned.entries().filter(|_| !values.is_empty()).unwrap_or_default();
        let diverged = attributes.iter().filter(|(name, planned)| {
            actual.get(name).is_some_and(|actual| restore(planned, actual).is_some())
        });
        diverged_attributes[node].lock().extend(diverged.map(|(name, _)| name.clone()));
    }

    pub fn take_known_values(&self) -> KnownValues {
        match &self.known {
            Known::Recording { values, .. } => std::mem::take(&mut *values.lock()),
            _ => KnownValues::new(),
        }
    }

    /// Whether each value that this walk has recorded has the keys and the known parts in `planned`.
    pub fn agrees_with(&self, planned: &KnownValues) -> bool {
        let list_keys = |value: &Value| -> Vec<_> {
            value.entries().unwrap_or_default().iter().map(|(key, _)| key.clone()).collect()
        };
        self.take_known_values().iter().all(|(name, actual)| {
            planned.get(name).is_none_or(|planned| {
                list_keys(planned) == list_keys(actual) && restore(planned, actual).is_none()
            })
        })
    }

    /// A plan records the value if it has to. An apply returns it with what the plan knew, or
    /// `None` where the value stands as it is.
    pub fn keep_known<'r>(
        &self,
        evaluated: Evaluated<impl Iterator<Item = &'r Read>>,
        get_value: impl FnOnce() -> Value,
    ) -> Option<Value> {
        let Evaluated { node, module, role, name, mut reads, is_provisional } = evaluated;
        match &self.known {
            Known::Untracked => None,
            Known::Recording { values, reads_environment } => {
                if reads.any(is_environment) {
                    reads_environment.insert(node);
                }
                let stored = match (reads_environment.contains(self.graph, node), role) {
                    (true, ValueRole::Expansion) => without_elements(&get_value()),
                    (true, ValueRole::Result) => get_value(),
                    (false, _) if is_provisional => get_value(),
                    _ => return None,
                };
                let stored = Some(without_ephemeral(&stored)).filter(Value::is_known)?;
                values.lock().insert(name().into(), stored);
                None
            }
            Known::Restoring { values, rewritten_paths, diverged_attributes, reads_diverged } => {
                for read in reads {
                    if let Read::Call { span, .. } = read {
                        rewritten_paths[node]
                            .0
                            .lock()
                            .extend(self.host.files.get_rewritten_paths(span));
                    } else if !values.is_empty()
                        && self.is_diverged(diverged_attributes, module, read) == Some(true)
                    {
                        reads_diverged.insert(node);
                    }
                }
                let planned = (!values.is_empty()).then(|| values.get(&*name()))??;
                let is_restored = !reads_diverged.contains(self.graph, node)
                    && self.collect_rewritten_paths(node).is_empty();
                let actual = get_value();
                // An instance whose key a rewritten file has lost has an unknown `each.value`.
                let restored = if is_restored || !actual.is_wholly_known() {
                    restore(planned, &actual)
                } else {
                    None
                };
                match role {
                    ValueRole::Expansion => Some(restore_keys(planned, restored.unwrap_or(actual))),
                    _ => restored,
                }
            }
        }
    }

    /// Whether `read` includes one of `diverged_attributes`. `None` if it reads no resource.
    fn is_diverged(
        &self,
        diverged_attributes: &[Mutex<BTreeSet<Str>>],
        module: ModuleId,
        read: &Read,
    ) -> Option<bool> {
        let Read::Reference { root, steps, each, .. } = read else { return None };
        let (subject, step_count) = Subject::parse(root, steps)?;
        let node = self.graph.node_of(module, &subject)?;
        let object_type = self.graph.declared(node)?.schema.block.ty();
        let mut names = steps[step_count..].iter().chain(each).filter_map(Step::name);
        let diverged = diverged_attributes[node].lock();
        Some(match names.find(|name| object_type.attribute(name).is_some()) {
            Some(name) => diverged.contains(name),
            None => !diverged.is_empty(),
        })
    }

    /// The files that this apply has rewritten, and that `node` reads, directly or not.
    pub fn collect_rewritten_paths(&self, node: NodeId) -> BTreeSet<String> {
        let Known::Restoring { rewritten_paths, .. } = &self.known else { return BTreeSet::new() };
        let (direct, inherited) = &rewritten_paths[node];
        let passes_values_on = |&needed: &NodeId| match &self.graph.nodes[needed].kind {
            NodeKind::Provider(_) => false,
            NodeKind::Resource(resource) => resource.addr.name.mode != Mode::Ephemeral,
            _ => true,
        };
        let inherited = inherited.get_or_init(|| {
            let needed = self.graph.needs.successors(node).iter().copied().filter(passes_values_on);
            needed.flat_map(|needed| self.collect_rewritten_paths(needed)).collect()
        });
        direct.lock().union(inherited).cloned().collect()
    }
}

fn is_environment(read: &Read) -> bool {
    match read {
        Read::Call { outside, .. } => *outside == Outside::Surroundings,
        Read::Reference { root, steps, .. } => {
            &**root == "path"
                && steps.first().and_then(Step::name).is_some_and(|name| &**name == "cwd")
        }
    }
}

/// The keys of a `for_each` map. Its elements may be secrets that only a provisioner reads.
fn without_elements(value: &Value) -> Value {
    let Some(entries) = value.entries() else { return value.clone() };
    Value::object(entries.iter().map(|(key, _)| (key.clone(), Value::unknown(Type::Dynamic))))
}

fn without_ephemeral(value: &Value) -> Value {
    if !value.deep_marks().contains(Marks::EPHEMERAL) {
        return value.clone();
    }
    match value.marks().contains(Marks::EPHEMERAL) {
        true => Value::unknown(value.ty()),
        false => value.map_children(|_, child| without_ephemeral(child)),
    }
}
