//! Finds the parts of variables, locals and outputs that reach a resource argument.
//!
//! With `local.db = { name = var.name, password = var.password }`, an argument that reads
//! `local.db.name` reaches `var.name` for certain, and `var.password` not at all. One that reads
//! `lookup(local.db, "name")` may reach either, so both uses are uncertain. So is a test such as
//! `var.password != ""`, and every use by `count`, `for_each` and `enabled`. A part may have a digest if a use of it is certain, or if
//! the state discloses its value.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;

use firma_config::Subject;
use firma_eval::Read;
use firma_model::{InstanceKey, Mode};
use firma_syntax::Expr;
use firma_value::{Step, Value};

use super::disclosed::DisclosedText;
use crate::compare;
use crate::graph::{NodeId, NodeKind};
use crate::walk::{At, Each, Found, Repeated, Slot, Walk};

/// What one reference names.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Referent {
    /// A path in a variable, a local, an output, or the `for_each` of a block.
    Part(NodeId, At, Vec<Step>),
    /// A path in every instance of a module call.
    Call(NodeId, At, Vec<Step>),
    Data(NodeId),
}

/// The steps of a reference, followed by `rest`, which the reader takes from its value.
/// `splat` has the steps that apply to each element.
pub(super) fn join_steps(steps: &[Step], splat: &[Step], rest: &[Step]) -> Vec<Step> {
    match rest {
        [index @ Step::Index(_), rest @ ..] if !splat.is_empty() => {
            [steps, std::slice::from_ref(index), splat, rest].concat()
        }
        rest => [steps, rest].concat(),
    }
}

/// For a reference to `each.value`: the repeated block, and the path in its `for_each`.
pub(super) fn resolve_each_value(
    subject: &Subject,
    repeated: Repeated,
    steps: &[Step],
) -> Option<(NodeId, Vec<Step>)> {
    let (Subject::Each, Some((node, Each { key: InstanceKey::Name(key), .. }))) =
        (subject, repeated)
    else {
        return None;
    };
    let (first, rest) = steps.split_first()?;
    (&**first.name()? == "value").then(|| (node, [&[Step::Key(key.clone())], rest].concat()))
}

/// What `read` names in the module instance `at`, apart from managed resources.
pub(super) fn resolve_read(
    walk: &Walk,
    (at, repeated): (At, Repeated),
    read: &Read,
    rest: &[Step],
) -> Vec<Referent> {
    let Read::Reference { root, steps, each: splat, .. } = read else { return Vec::new() };
    let Some((subject, used)) = Subject::parse(root, steps) else { return Vec::new() };
    if matches!(&subject, Subject::Resource(name) if name.mode != Mode::Data) {
        return Vec::new();
    }
    let steps = join_steps(steps, splat, rest);
    if let Some((node, steps)) = resolve_each_value(&subject, repeated, &steps) {
        return vec![Referent::Part(node, at, steps)];
    }
    match walk.find(at, &subject, &steps, used) {
        Some(Found::Named { node, at, used }) => {
            vec![Referent::Part(node, at, steps[used..].to_vec())]
        }
        Some(Found::Instance { node, .. } | Found::Resource { node, .. }) => {
            vec![Referent::Data(node)]
        }
        Some(Found::Module { at, .. }) => list_outputs(walk, at, &[]).collect(),
        Some(Found::Call { node, at, .. }) => vec![Referent::Call(node, at, splat.clone())],
        None => Vec::new(),
    }
}

/// Whether the value that `read` names is part of the result of its expression.
pub(super) fn is_direct(read: &Read) -> bool {
    matches!(read, Read::Reference { is_indirect: false, .. })
}

fn list_outputs(walk: &Walk, at: At, steps: &[Step]) -> impl Iterator<Item = Referent> {
    walk.outputs_read(at, steps).map(move |(node, rest)| Referent::Part(node, at, rest.to_vec()))
}

/// The expression of a named value, or the `count`, `for_each` or `enabled` of a block.
pub(super) fn get_expression<'g>(walk: &'g Walk, node: NodeId) -> Option<&'g Expr> {
    match &walk.graph.nodes[node].kind {
        NodeKind::Variable { argument, .. } => argument.map(|argument| &argument.expr),
        NodeKind::Local(local) => Some(&local.expr),
        NodeKind::Output(output) => Some(&output.expr),
        _ => walk.graph.repetition(node)?.expr(),
    }
}

pub(super) struct Usage<'w> {
    walk: &'w Walk<'w>,
    disclosed: DisclosedText<'w>,
    /// For each named value, repetition and data source that is used, the paths at which it is,
    /// and whether each may have a digest.
    paths: HashMap<NodeId, BTreeMap<Vec<Step>, bool>>,
    is_value_disclosed: HashMap<(NodeId, At), bool>,
    /// The start and the end of each part of an expression that is used for certain.
    certain_ranges: BTreeMap<(NodeId, usize), usize>,
}

impl<'w> Usage<'w> {
    /// `arguments` is what resource arguments read, with whether they read it directly.
    /// `blocks` has the resources and module calls
    /// whose instances were evaluated.
    pub fn trace(
        walk: &'w Walk<'w>,
        arguments: impl Iterator<Item = (Referent, bool)>,
        blocks: impl Iterator<Item = NodeId>,
    ) -> Self {
        let (paths, is_value_disclosed, certain_ranges) = Default::default();
        let mut usage = Self {
            walk,
            disclosed: DisclosedText::new(walk),
            paths,
            is_value_disclosed,
            certain_ranges,
        };
        let repetitions = blocks.flat_map(|node| {
            let modules = walk.instances_of(walk.graph.nodes[node].module);
            modules.map(move |at| (Referent::Part(node, at, Vec::new()), false))
        });
        let mut pending: Vec<_> = arguments.chain(repetitions).collect();
        let (mut visited, mut visited_parts) = (HashSet::new(), HashSet::new());
        while let Some((mut referent, is_certain)) = pending.pop() {
            // All uses of a disclosed value are alike, so N instances that read it cost one visit.
            if let Referent::Part(node, at, steps) = &mut referent
                && usage.is_value_disclosed(*node, *at)
            {
                steps.clear();
            }
            if !visited.insert((referent.clone(), is_certain)) {
                continue;
            }
            match referent {
                Referent::Data(node) => _ = usage.paths.entry(node).or_default(),
                Referent::Call(node, at, steps) => {
                    let count = walk.expansion(node, at).map_or(0, |known| known.instances.len());
                    let children = (0..count).filter_map(|index| walk.child(node, at, index));
                    let outputs = children.flat_map(|child| list_outputs(walk, child, &steps));
                    pending.extend(outputs.map(|output| (output, is_certain)));
                }
                Referent::Part(node, at, steps) => {
                    let is_certain = usage.add_use(node, at, &steps, is_certain);
                    let reads = match walk.slot(node, at) {
                        Some(Slot::Named { reads, .. }) => Some(reads),
                        _ => walk.expansion(node, at).map(|expansion| &expansion.reads),
                    };
                    let Some((expr, reads)) = get_expression(walk, node).zip(reads) else {
                        continue;
                    };
                    for part in reads.parts(expr, &steps) {
                        let is_certain = is_certain && part.is_exact();
                        if !visited_parts.insert((node, at, part.clone(), is_certain)) {
                            continue;
                        }
                        if is_certain && !steps.is_empty() {
                            usage.add_certain_range(node, expr, part.source());
                        }
                        for &position in reads.positions(&part) {
                            let (read, rest) = reads.at(&part, position);
                            let found = resolve_read(walk, walk.written_in(node, at), read, rest);
                            let is_certain = is_certain && is_direct(read);
                            pending.extend(found.into_iter().map(|next| (next, is_certain)));
                        }
                    }
                }
            }
        }
        usage
    }

    /// Returns whether all of the value at `steps` is used for certain.
    fn add_use(&mut self, node: NodeId, at: At, steps: &[Step], is_certain: bool) -> bool {
        if self.is_value_disclosed(node, at) {
            self.paths.entry(node).or_default();
            return is_certain;
        }
        let value = self.get_part(node, at, steps);
        let is_primitive = value.as_ref().is_some_and(|value| value.ty().is_primitive());
        let allows_digest = (is_certain && is_primitive)
            || value.is_some_and(|value| self.disclosed.contains_value(&value));
        *self.paths.entry(node).or_default().entry(steps.to_vec()).or_default() |= allows_digest;
        is_certain && allows_digest
    }

    fn add_certain_range(&mut self, node: NodeId, expr: &Expr, range: &Range<usize>) {
        // A whole expression that was not narrowed, such as a reference, is used only in part.
        if range.end <= expr.span().range().end {
            self.certain_ranges.insert((node, range.start), range.end);
        }
    }

    fn is_certain(&self, node: NodeId, literal: &Expr) -> bool {
        let Range { start, end } = literal.span().range();
        let mut earlier = self.certain_ranges.range((node, 0)..=(node, start));
        earlier.next_back().is_some_and(|(_, range_end)| end <= *range_end)
    }

    fn get_part(&self, node: NodeId, at: At, steps: &[Step]) -> Option<Value> {
        if let Some(value) = self.walk.named(node, at) {
            return Some(compare::reach(value, steps));
        }
        let expansion = self.walk.expansion(node, at)?;
        let (index, used) = expansion.select(steps)?;
        Some(compare::reach(expansion.instances[index].value.as_ref()?, &steps[used..]))
    }

    fn is_value_disclosed(&mut self, node: NodeId, at: At) -> bool {
        let Self { walk, disclosed, .. } = self;
        *self.is_value_disclosed.entry((node, at)).or_insert_with(|| {
            let instances = walk.expansion(node, at).map_or_default(|known| &known.instances[..]);
            let each_values = instances.iter().filter_map(|each| each.value.as_ref());
            each_values.chain(walk.named(node, at)).all(|value| disclosed.contains_value(value))
        })
    }

    pub fn is_used(&self, node: NodeId) -> bool {
        self.paths.contains_key(&node)
    }

    /// Whether the whole value of `node`, or its source text if it has one, may have a digest.
    pub fn allows_digest(&mut self, node: NodeId) -> bool {
        let walk = self.walk;
        let mut modules = walk.instances_of(walk.graph.nodes[node].module);
        self.paths.get(&node).is_some_and(|paths| paths.get(&Vec::new()) == Some(&true))
            || modules.all(|at| self.is_value_disclosed(node, at))
            || get_expression(walk, node).is_some_and(|expr| {
                self.disclosed.contains_literals(expr, |literal| self.is_certain(node, literal))
            })
    }

    /// The paths in `node` that may have a digest. None has a computed key that the state lacks.
    pub fn list_allowed_paths(&self, node: NodeId) -> impl Iterator<Item = &[Step]> {
        let is_disclosed = |step: &Step| match step {
            Step::Key(key) => self.disclosed.contains_text(key),
            _ => true,
        };
        let paths = self.paths.get(&node).into_iter().flatten();
        paths
            .filter(move |(steps, allows_digest)| **allows_digest && steps.iter().all(is_disclosed))
            .map(|(steps, _)| &steps[..])
    }
}
