//! Where a walk keeps values. Each is written once, before anything that reads it starts.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use firma_config::Repetition;
use firma_eval::Read;
use firma_model::{InstanceKey, ModuleInstance};
use firma_value::{Step, Type, Value};

use super::providers::Configured;
use super::{Reads, Walk};
use crate::graph::{Graph, ModuleId, NodeId, NodeKind, ROOT};
use crate::guard::Story;

/// One instance of one module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct At {
    pub module: ModuleId,
    pub index: usize,
}

impl At {
    pub const ROOT: Self = Self { module: ROOT, index: 0 };
}

/// The values of one instance of a module.
pub(crate) struct Frame {
    pub addr: ModuleInstance,
    pub parent: Option<At>,
    /// `count` and `each`, as the arguments of the call see them.
    pub each: Each,
    slots: Box<[OnceLock<Slot>]>,
}

impl Frame {
    pub fn new(addr: ModuleInstance, parent: Option<At>, each: Each, slots: usize) -> Self {
        Self { addr, parent, each, slots: (0..slots).map(|_| OnceLock::new()).collect() }
    }

    pub fn root(graph: &Graph) -> Self {
        Self::new(ModuleInstance::root(), None, Each::default(), graph.modules[ROOT].slots)
    }
}

pub(crate) enum Slot {
    /// A variable, a local or an output.
    Named {
        value: Value,
        reads: Reads,
    },
    /// The child's instances stand together among its frames, from `first` on.
    Call {
        expansion: Box<Expansion>,
        first: usize,
    },
    Resource {
        expansion: Box<Expansion>,
        outcomes: Box<[OnceLock<Outcome>]>,
        /// The instances that have a story, once someone has asked.
        eventful: OnceLock<Box<[usize]>>,
    },
    Provider(BTreeMap<InstanceKey, Configured>),
}

impl Slot {
    pub fn named(value: Value, reads: Vec<Read>) -> Self {
        Self::Named { value, reads: reads.into() }
    }
}

/// What became of one instance of a resource.
pub(crate) struct Outcome {
    pub value: Value,
    /// Set while planning, where the object changes or has drifted.
    pub story: Option<Box<Story>>,
}

impl From<Value> for Outcome {
    fn from(value: Value) -> Self {
        Self { value, story: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shape {
    Single,
    /// One instance or none.
    Enabled,
    Count,
    ForEach,
    /// Repeated, and nobody knows how yet.
    Unknown,
}

impl Shape {
    pub fn of(repetition: &Repetition) -> Self {
        match repetition {
            Repetition::Single => Self::Single,
            Repetition::Enabled(_) => Self::Enabled,
            Repetition::Count(_) => Self::Count,
            Repetition::ForEach(_) => Self::ForEach,
        }
    }

    /// The instance key that `step` names in a block of this shape.
    pub fn parse_key(self, step: &Step) -> Option<InstanceKey> {
        Some(match (self, step) {
            (Self::Count, Step::Index(index)) => InstanceKey::Index(*index),
            (Self::Count, Step::Key(key)) => InstanceKey::Index(key.parse().ok()?),
            (Self::ForEach, Step::Key(key) | Step::Attr(key)) => InstanceKey::Name(key.clone()),
            (Self::ForEach, Step::Index(index)) => InstanceKey::Name(index.to_string().into()),
            _ => return None,
        })
    }
}

/// One instance's `count` and `each`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Each {
    pub key: InstanceKey,
    pub value: Option<Value>,
}

/// The instances of a resource or a module call, in the order of their keys.
pub(crate) struct Expansion {
    pub shape: Shape,
    pub instances: Vec<Each>,
    /// What `count`, `for_each` or `enabled` read.
    pub reads: Reads,
    /// The value of all instances together. It is built once, however many read it.
    whole: OnceLock<Value>,
}

/// The block whose `count` and `each` an expression sees, and the instance of it.
pub(crate) type Repeated<'w> = Option<(NodeId, &'w Each)>;

impl Expansion {
    pub fn new(shape: Shape, instances: Vec<Each>, reads: Vec<Read>) -> Self {
        Self { shape, instances, reads: reads.into(), whole: OnceLock::new() }
    }

    pub fn position(&self, key: &InstanceKey) -> Option<usize> {
        self.instances.binary_search_by(|each| each.key.cmp(key)).ok()
    }

    /// The instance that the first steps of a reference name, and how many steps that takes.
    pub fn select(&self, steps: &[Step]) -> Option<(usize, usize)> {
        match self.shape {
            Shape::Single | Shape::Enabled => self.instances.first().map(|_| (0, 0)),
            shape => Some((self.position(&shape.parse_key(steps.first()?)?)?, 1)),
        }
    }

    /// `instance` gives `None` for one that has no value yet. Then the result is not remembered.
    pub fn whole(&self, instance: impl Fn(usize) -> Option<Value>) -> Value {
        if let Some(whole) = self.whole.get() {
            return whole.clone();
        }
        let unknown = || Value::unknown(Type::Dynamic);
        let values: Vec<_> = (0..self.instances.len()).map(instance).collect();
        let complete = values.iter().all(Option::is_some);
        let mut values = values.into_iter().map(|value| value.unwrap_or_else(unknown));
        let whole = match self.shape {
            Shape::Unknown => unknown(),
            Shape::Single | Shape::Enabled => values.next().unwrap_or(Value::null(Type::Dynamic)),
            Shape::Count => Value::tuple(values.collect()),
            Shape::ForEach => {
                Value::object(self.instances.iter().zip(values).filter_map(|(each, value)| {
                    match &each.key {
                        InstanceKey::Name(name) => Some((name.clone(), value)),
                        _ => None,
                    }
                }))
            }
        };
        if complete { self.whole.get_or_init(|| whole).clone() } else { whole }
    }
}

impl Walk<'_> {
    pub fn instances_of(&self, module: ModuleId) -> impl Iterator<Item = At> + use<> {
        (0..self.frames(module).len()).map(move |index| At { module, index })
    }

    fn frames(&self, module: ModuleId) -> &[Frame] {
        self.frames[module].get().map_or(&[], Vec::as_slice)
    }

    pub fn frame(&self, at: At) -> &Frame {
        &self.frames(at.module)[at.index]
    }

    /// The instance of `module` that has this address, if the configuration still makes it.
    pub fn find_frame(&self, module: ModuleId, addr: &ModuleInstance) -> Option<At> {
        let index = self.frames(module).binary_search_by(|frame| frame.addr.cmp(addr)).ok()?;
        Some(At { module, index })
    }

    /// The innermost module instance along an address that still exists, and how deep it lies.
    pub fn deepest_frame(&self, addr: &ModuleInstance) -> (At, usize) {
        let mut deepest = (At::ROOT, 0);
        for step in addr.steps() {
            let (at, depth) = deepest;
            let child = self.graph.modules[at.module].calls.get(&step.call).and_then(|&call| {
                self.child(call, at, self.expansion(call, at)?.position(&step.key)?)
            });
            let Some(child) = child else { break };
            deepest = (child, depth + 1);
        }
        deepest
    }

    /// The block whose repetition would leave a declared resource without an instance in `module`:
    /// its own, or a call's.
    pub fn repeater(&self, node: NodeId, module: &ModuleInstance) -> Option<NodeId> {
        self.graph.declared(node)?;
        let (at, depth) = self.deepest_frame(module);
        let calls = &self.graph.modules[at.module].calls;
        module.steps().get(depth).map_or(Some(node), |step| calls.get(&step.call).copied())
    }

    /// A node's name in one instance of its module.
    pub fn name(&self, node: NodeId, at: At) -> String {
        let module = self.graph.modules[at.module].config.path.to_string();
        self.graph.name(node).replacen(&module, &self.frame(at).addr.to_string(), 1)
    }

    pub fn slot(&self, node: NodeId, at: At) -> Option<&Slot> {
        self.frame(at).slots[self.graph.nodes[node].slot].get()
    }

    pub fn fill(&self, node: NodeId, at: At, slot: Slot) {
        self.frame(at).slots[self.graph.nodes[node].slot].get_or_init(|| slot);
    }

    /// The instances of a resource or a call.
    pub fn expansion(&self, node: NodeId, at: At) -> Option<&Expansion> {
        match self.slot(node, at)? {
            Slot::Call { expansion, .. } | Slot::Resource { expansion, .. } => Some(expansion),
            Slot::Named { .. } | Slot::Provider(_) => None,
        }
    }

    pub fn named(&self, node: NodeId, at: At) -> Option<&Value> {
        match self.slot(node, at)? {
            Slot::Named { value, .. } => Some(value),
            _ => None,
        }
    }

    /// The module instance in which a named value's expression stands, and the call whose `each` it sees.
    pub fn written_in(&self, node: NodeId, at: At) -> (At, Repeated<'_>) {
        match (&self.graph.nodes[node].kind, self.frame(at).parent) {
            (NodeKind::Variable { .. }, Some(parent)) => (
                parent,
                self.graph.modules[at.module].call.map(|call| (call, &self.frame(at).each)),
            ),
            _ => (at, None),
        }
    }

    /// The outputs that give a module instance its value at `steps`, with the steps that are left.
    pub fn outputs_read<'s>(
        &self,
        at: At,
        steps: &'s [Step],
    ) -> impl Iterator<Item = (NodeId, &'s [Step])> {
        let outputs = &self.graph.modules[at.module].outputs;
        let named = steps
            .split_first()
            .and_then(|(first, rest)| Some((*outputs.get(first.name()?)?, rest)));
        let all = outputs.values().take_while(move |_| named.is_none()).map(|&it| (it, &[][..]));
        named.into_iter().chain(all)
    }

    /// The instances of a finished resource that change or have drifted.
    pub fn eventful(&self, node: NodeId, at: At) -> &[usize] {
        let Some(Slot::Resource { outcomes, eventful, .. }) = self.slot(node, at) else {
            return &[];
        };
        let has_story = |index: &usize| outcomes[*index].get().is_some_and(|it| it.story.is_some());
        eventful.get_or_init(|| (0..outcomes.len()).filter(has_story).collect())
    }

    pub fn outcomes(&self, node: NodeId, at: At) -> &[OnceLock<Outcome>] {
        match self.slot(node, at) {
            Some(Slot::Resource { outcomes, .. }) => outcomes,
            _ => &[],
        }
    }
}
