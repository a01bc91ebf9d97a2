//! Finds the objects that a plan's changes may affect without being applied to them.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap, HashSet};

use firma_model::{
    Action, Change, ConfigResource, Converge, InstanceAddr, Mode, ModuleInstance, ResourceAddr,
    Target,
};
use firma_planfile::{Plan, PlanMode};
use firma_state::{Object, State};
use firma_value::{Kind, Path, Value};

use crate::compare;
use crate::graph::{Graph, NodeId};
use crate::instance::stored;

/// How many changes are listed for one object. One that was carried out is enough to blame.
const MAX_LISTED_COUNT: usize = 16;

/// Returns each stored object at risk, with the indices in `plan.changes` of what may affect it.
pub(super) fn find_objects_at_risk(
    plan: &Plan,
    graph: &Graph,
) -> BTreeMap<InstanceAddr, Vec<usize>> {
    let (state, options) = (&plan.prior_state, &plan.options);
    let mut at_risk: BTreeMap<InstanceAddr, Vec<usize>> = BTreeMap::new();
    if options.policy.converge == Converge::Off
        || (options.mode == PlanMode::Destroy && !options.is_partial())
    {
        return at_risk;
    }
    let mut read: BTreeMap<Target, Vec<usize>> = BTreeMap::new();
    let mut destructive: HashMap<&InstanceAddr, usize> = HashMap::new();
    let (mut siblings, mut destroyed_nodes) = (HashMap::new(), HashSet::new());
    let readings = Readings::new(state);
    for (index, change) in plan.changes.iter().enumerate() {
        if change.action == Action::NoOp || change.addr.mode() != Mode::Managed {
            continue;
        }
        let old = stored::object(state, &change.addr, change.deposed.as_ref());
        let old_reads = old.into_iter().flat_map(|old| readings.of(&change.addr, old));
        for target in old_reads.chain(change.metadata.reads.iter().cloned()) {
            extend_capped(read.entry(target).or_default(), &[index]);
        }
        if is_destructive(plan, change) {
            destructive.insert(&change.addr, index);
        }
        if let Some(old) = old.filter(|_| change.action.destroys()) {
            destroyed_nodes.extend(graph.resources.get(&change.addr.resource.config()));
            for dependency in old.dependencies.iter() {
                let key = (change.addr.type_name(), dependency);
                extend_capped(siblings.entry(key).or_default(), &[index]);
            }
        }
    }

    // What reads a destructive change, depends on a destroyed object, or is its sibling.
    let destroyed_dependencies = list_direct_dependencies(graph, destroyed_nodes);
    let mut change_by_target: HashMap<Target, Option<usize>> = HashMap::new();
    let find_change = |target: &Target| {
        covered(state, target).iter().find_map(|addr| destructive.get(addr).copied())
    };
    for (addr, _, instance) in state.instances().take_while(|_| !destructive.is_empty()) {
        let Some(object) = &instance.current else { continue };
        let mut targets = readings.of(&addr, object);
        let node = graph.resources.get(&addr.resource.config());
        let dependencies = node.into_iter().flat_map(|&node| &destroyed_dependencies[node]);
        for dependency in dependencies.filter_map(|&node| graph.resource(node)) {
            // A recorded read names the instance, and so is more exact.
            if !targets.iter().any(|target| target.may_contain(&dependency.addr)) {
                let resources = readings.within_reach(addr.module(), &dependency.addr);
                targets.extend(resources.iter().map(|&addr| Target::Resource(addr.clone())));
            }
        }
        let mut indices: Vec<_> = (targets.into_iter())
            .filter_map(|target| *change_by_target.entry(target).or_insert_with_key(find_change))
            .collect();
        let dependencies = object.dependencies.iter();
        indices.extend(
            dependencies.filter_map(|key| siblings.get(&(addr.type_name(), key))).flatten(),
        );
        if !indices.is_empty() {
            extend_capped(at_risk.entry(addr).or_default(), &indices);
        }
    }
    for (addr, index) in find_literal_references(plan, &destructive) {
        extend_capped(at_risk.entry(addr.clone()).or_default(), &[index]);
    }
    // What a changed object reads.
    for (target, indices) in &read {
        for addr in covered(state, target) {
            extend_capped(at_risk.entry(addr).or_default(), indices);
        }
    }
    at_risk.retain(|addr, _| addr.mode() == Mode::Managed);
    at_risk
}

/// Returns the objects of the same provider that have the id, ARN or name of a `destructive` change's
/// object as an attribute, with the index of that change. They may have no dependency on it.
fn find_literal_references<'p>(
    plan: &'p Plan,
    destructive: &HashMap<&InstanceAddr, usize>,
) -> Vec<(&'p InstanceAddr, usize)> {
    let get_text = |value: &'p Value| value.as_str().filter(|text| !text.is_empty());
    let mut indices = Vec::from_iter(destructive.values().copied());
    indices.sort_unstable();
    let mut index_by_identifier = HashMap::new();
    for index in indices {
        let change = &plan.changes[index];
        let values = ["id", "arn", "name"].map(|name| change.before.value.get(name));
        let identifiers = values.into_iter().flatten().filter_map(get_text);
        index_by_identifier.extend(identifiers.map(|text| ((&change.provider, text), index)));
    }
    let changes = plan.changes.iter().take_while(|_| !index_by_identifier.is_empty());
    changes
        .filter_map(|change| {
            // Many unrelated objects share a name, such as "default".
            let attributes =
                change.before.value.entries()?.iter().filter(|(key, _)| &**key != "name");
            let mut indices = attributes.filter_map(|(_, value)| {
                index_by_identifier.get(&(&change.provider, get_text(value)?))
            });
            Some((&change.addr, *indices.find(|&&index| plan.changes[index].addr != change.addr)?))
        })
        .collect()
}

/// Whether `change` destroys its object, or removes a value from it that may be another resource.
pub(super) fn is_destructive(plan: &Plan, change: &Change) -> bool {
    if change.action != Action::Update {
        return change.action.destroys();
    }
    // Computed attributes become unknown in most updates. An unknown argument has a cause.
    let has_cause = |name: &Path| {
        let mut paths = change.metadata.causes.iter().filter_map(|cause| cause.path.as_ref());
        paths.any(|path| compare::overlap(path, name))
    };
    let after = change.after.value.map_children(|step, planned| {
        let prior = change.before.value.child(&step);
        let is_computed = !planned.is_known() && !has_cause(&Path::new().join(step));
        prior.filter(|_| is_computed).unwrap_or(planned).clone()
    });
    plan.options.skip_refresh || loses_value(&change.before.value, &after)
}

/// Whether the object `after` lacks a value of `before`. To add one, or to change a tag, loses none.
fn loses_value(before: &Value, after: &Value) -> bool {
    let (before, after) = (before.unmarked_deep(), after.unmarked_deep());
    before.entries().unwrap_or_default().iter().any(|(name, old)| {
        let new = compare::reach(&after, &Path::attr(name.clone()));
        match (&**name, old.entries()) {
            ("tags" | "tags_all" | "labels", Some(tags)) => {
                tags.iter().any(|(key, _)| new.get(key).is_none())
            }
            _ => !is_contained(old, &new),
        }
    })
}

/// Whether the object `after` lacks a member of `before`, as a group does that has lost a rule. Unlike
/// [`loses_value`], this ignores a changed value, such as a revision.
pub(super) fn loses_member(before: &Value, after: &Value) -> bool {
    let (before, after) = (before.unmarked_deep(), after.unmarked_deep());
    before.entries().unwrap_or_default().iter().any(|(name, old)| {
        let new = compare::reach(&after, &Path::attr(name.clone()));
        match old.kind() {
            Kind::Set(_) => !is_contained(old, &new),
            _ => compare::leaves(&new).len() < compare::leaves(old).len(),
        }
    })
}

fn is_contained(old: &Value, new: &Value) -> bool {
    if old == new || compare::is_blank(old) {
        return true;
    }
    if let Some((old, new)) = old.elements().zip(new.elements()) {
        let new: HashSet<_> = new.iter().collect();
        return old.iter().all(|element| new.contains(element));
    }
    old.entries().is_some_and(|entries| {
        entries.iter().all(|(key, old)| new.get(key).is_some_and(|new| is_contained(old, new)))
    })
}

/// For each node, those of `sources` that it needs through no other managed resource. That covers
/// `depends_on`, data sources and provider configurations, which an object's record does not list.
fn list_direct_dependencies(graph: &Graph, sources: HashSet<NodeId>) -> Vec<Vec<NodeId>> {
    let mut dependencies = vec![Vec::new(); graph.nodes.len()];
    let mut sources = Vec::from_iter(sources);
    sources.sort_unstable();
    for source in sources {
        let mut stack = graph.readers.successors(source).to_vec();
        while let Some(node) = stack.pop() {
            let listed = &mut dependencies[node];
            if listed.last() == Some(&source) || listed.len() == MAX_LISTED_COUNT {
                continue;
            }
            listed.push(source);
            if graph.resource(node).is_none_or(|resource| resource.addr.name.mode != Mode::Managed)
            {
                stack.extend(graph.readers.successors(node));
            }
        }
    }
    dependencies
}

fn extend_capped(indices: &mut Vec<usize>, more: &[usize]) {
    indices.extend(more.iter().take(MAX_LISTED_COUNT.saturating_sub(indices.len())));
}

/// Tells what stored objects read.
pub(super) struct Readings<'s> {
    state: &'s State,
    /// The resources of each block, in order. Only objects without a record need them.
    blocks: OnceCell<HashMap<ConfigResource, Vec<&'s ResourceAddr>>>,
}

impl<'s> Readings<'s> {
    pub fn new(state: &'s State) -> Self {
        Self { state, blocks: OnceCell::new() }
    }

    /// Without a record, all that the object depends on has to do.
    pub fn of(&self, addr: &InstanceAddr, object: &Object) -> Vec<Target> {
        match &object.record {
            Some(record) => record.reads.clone(),
            None => (object.dependencies.iter())
                .flat_map(|block| self.within_reach(addr.module(), block))
                .map(|&resource| Target::Resource(resource.clone()))
                .collect(),
        }
    }

    /// Instances of one module call hardly read each other, so of the calls that a reader has in
    /// common with a block, only its own instances count.
    fn within_reach(&self, reader: &ModuleInstance, block: &ConfigResource) -> &[&'s ResourceAddr] {
        let blocks = self.blocks.get_or_init(|| {
            let mut blocks: HashMap<_, Vec<_>> = HashMap::new();
            for addr in self.state.resources.keys() {
                blocks.entry(addr.config()).or_default().push(addr);
            }
            blocks
        });
        let all = blocks.get(block).map_or(&[][..], Vec::as_slice);
        let side_by_side = reader.steps().iter().zip(block.module.calls());
        let common = side_by_side.take_while(|(step, call)| step.call == **call).count();
        let place = |it: &ResourceAddr| it.module.steps()[..common].cmp(&reader.steps()[..common]);
        &all[all.partition_point(|it| place(it).is_lt())
            ..all.partition_point(|it| place(it).is_le())]
    }
}

/// The stored instances that a target covers.
fn covered(state: &State, target: &Target) -> Vec<InstanceAddr> {
    let instances = |(addr, resource): (&ResourceAddr, &firma_state::Resource)| {
        resource.instances.keys().map(|key| addr.instance(key.clone())).collect::<Vec<_>>()
    };
    match target {
        Target::Instance(addr) => state.instance(addr).map(|_| addr.clone()).into_iter().collect(),
        Target::Resource(addr) => state.resources.get_key_value(addr).map_or_default(instances),
        Target::Module(module) => state.resources_within(module).flat_map(instances).collect(),
    }
}
