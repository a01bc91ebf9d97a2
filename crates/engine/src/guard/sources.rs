//! Fingerprints of what configurations are made from, by which a change is traced to its source.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use firma_config::decode::Decoded;
use firma_config::{Repetition, Subject, references};
use firma_model::{InstanceAddr, Mode};
use firma_state::{Digest, ObjectRecord, SourcesRecord, StateRecord};
use firma_syntax::Expr;
use firma_value::{Step, Str, Value};
use parking_lot::Mutex;

use super::print::{self, Printer, print_path};
use super::provider::{digest_location, list_providers};
use super::usage::{Referent, Usage, get_expression, is_direct, resolve_read};
use crate::compare;
use crate::graph::{Graph, NodeId, NodeKind, ROOT};
use crate::instance::{Instance, Seat};
use crate::walk::{At, Variables, Walk};

/// Stands in the record for what must have no fingerprint.
pub(super) const WITHHELD: Digest = Digest([0; 8]);
/// The revision of the sources that a plan writes.
pub(super) const REVISION: u32 = 1;

/// The sources of this plan, beside those of earlier applies.
pub(crate) struct Ledger<'a> {
    earlier: &'a StateRecord,
    salt: Digest,
    /// Source text and root variables, secret or not.
    prints: HashMap<Str, Digest>,
    /// The names in `prints` that are arguments of resources.
    argument_names: HashSet<Str>,
    /// The resources that were evaluated, each with its arguments that held a secret.
    evaluated: Mutex<BTreeMap<NodeId, Vec<Str>>>,
    /// What the arguments of those resources read.
    argument_reads: Mutex<HashSet<(Referent, bool)>>,
}

/// How a source compares with the record of an earlier apply.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SourceStatus {
    /// It is the same, or the earlier apply did not use it.
    Unchanged,
    Changed,
    /// The record withholds its digest.
    Unverifiable,
}

pub(super) fn value_print(salt: Digest, value: &Value) -> Digest {
    let print = Printer { salt, blanks_count: true }.clear(value);
    // The summary of no print would equal `WITHHELD`.
    print
        .map_or_else(|| print::digest(salt, &[b"null"]), |print| print::summary(salt, Some(&print)))
}

/// The name of the digest of one part of a variable.
fn part_name(variable: &str, steps: &[Step]) -> String {
    let keys = print_path(steps).into_iter().map(|name| Step::Key(name).to_string());
    variable.to_owned() + &keys.collect::<String>()
}

pub(super) fn compute_id(sources: &SourcesRecord) -> Str {
    let prints = sources.fingerprints.iter().map(|(name, print)| (name, &print.0[..]));
    let versions = sources.versions.iter().map(|(name, version)| (name, version.as_bytes()));
    let all = prints.chain(versions);
    let mut id =
        all.fold(sources.salt, |id, (name, bytes)| print::digest(id, &[name.as_bytes(), bytes]));
    if !sources.variable_files.is_empty() || !sources.modules.is_empty() {
        let context = serde_json::to_vec(&(&sources.variable_files, &sources.modules));
        id = print::digest(id, &[&context.unwrap_or_default()]);
    }
    id.to_string().into()
}

fn text_print<'e>(salt: Digest, exprs: impl IntoIterator<Item = &'e Expr>) -> Digest {
    // Formatting is no edit, so white space does not count.
    let text: String = exprs
        .into_iter()
        .flat_map(|expr| expr.span().text().split_whitespace().chain([";"]))
        .collect();
    print::digest(salt, &[text.as_bytes()])
}

/// The expressions of each argument and block type of a resource.
fn arguments<'g>(graph: &'g Graph, node: NodeId) -> BTreeMap<Str, Vec<&'g Expr>> {
    let mut arguments: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (name, expr) in graph.declared(node).map_or_default(|it| it.body.expressions()) {
        arguments.entry(name.clone()).or_default().push(expr);
    }
    arguments
}

impl<'a> Ledger<'a> {
    pub fn new(graph: &Graph, variables: &Variables, earlier: &'a StateRecord) -> Self {
        let salt = earlier.sources.values().next().map_or_else(print::new_salt, |it| it.salt);
        let (mut prints, mut argument_names) = (HashMap::new(), HashSet::new());
        for (id, node) in graph.nodes.iter().enumerate() {
            let print = match &node.kind {
                NodeKind::Call { call, .. } => Some(text_print(salt, call.repetition.expr())),
                NodeKind::Variable { argument: Some(argument), .. } => {
                    Some(text_print(salt, [&argument.expr]))
                }
                NodeKind::Variable { variable, .. } => {
                    let value = if node.module == ROOT {
                        variables.get(&variable.name)
                    } else {
                        variable.default.as_ref()
                    };
                    value.map(|value| value_print(salt, value))
                }
                NodeKind::Local(local) => Some(text_print(salt, [&local.expr])),
                NodeKind::Output(output) => Some(text_print(salt, [&output.expr])),
                _ => graph.declared(id).map(|it| text_print(salt, it.block.repetition.expr())),
            };
            let Some(print) = print else { continue };
            let name = graph.name(id);
            for (argument, exprs) in arguments(graph, id) {
                let name = Str::from(format!("{name}.{argument}"));
                argument_names.insert(name.clone());
                prints.insert(name, text_print(salt, exprs));
            }
            prints.insert(name.into(), print);
        }
        let (evaluated, argument_reads) = Default::default();
        Self { earlier, salt, prints, argument_names, evaluated, argument_reads }
    }

    pub(super) fn salt(&self) -> Digest {
        self.salt
    }

    /// The sources from which an object was last applied.
    pub fn then(&self, record: Option<&ObjectRecord>) -> Option<&'a SourcesRecord> {
        let then = self.earlier.sources.get(record?.sources.as_ref()?)?;
        (then.salt == self.salt).then_some(then)
    }

    /// Earlier sources that know the block of this name, for an instance that has none of its own.
    pub fn knowing(&self, name: &str) -> Option<&'a SourcesRecord> {
        let mut knowing =
            self.earlier.sources.values().filter(|it| it.fingerprints.contains_key(name));
        // Of several, nothing tells which is the last.
        knowing
            .next()
            .filter(|it| knowing.next().is_none() && it.salt == self.salt)
            .map(Arc::as_ref)
    }

    /// Whether the thing of this name is known to have changed. `None` if it was not there then.
    pub fn changed(&self, then: &SourcesRecord, name: &str) -> Option<bool> {
        then.fingerprints
            .get(name)
            .map(|was| *was != WITHHELD && self.prints.get(name) != Some(was))
    }

    pub fn has(&self, name: &str) -> bool {
        self.prints.contains_key(name)
    }

    /// Compares the source of `node`. For a variable without an expression, `steps` is the path
    /// that is read in its `value`.
    pub(super) fn get_status(
        &self,
        then: &SourcesRecord,
        name: &str,
        value: Option<&Value>,
        steps: &[Step],
    ) -> SourceStatus {
        let compare_part = |length: usize| {
            let was = then.fingerprints.get(&*part_name(name, &steps[..length]))?;
            Some(*was != value_print(self.salt, &compare::reach(value?, &steps[..length])))
        };
        let has_changed = match then.fingerprints.get(name) {
            Some(&WITHHELD) => (1..=steps.len()).find_map(compare_part),
            _ => Some(self.changed(then, name) == Some(true)),
        };
        match has_changed {
            Some(true) => SourceStatus::Changed,
            Some(false) => SourceStatus::Unchanged,
            None => SourceStatus::Unverifiable,
        }
    }

    pub(super) fn get_data_status(
        &self,
        then: &SourcesRecord,
        addr: &InstanceAddr,
        value: &Value,
    ) -> SourceStatus {
        match then.fingerprints.get(&*format!("value of {addr}")) {
            Some(&WITHHELD) => SourceStatus::Unverifiable,
            Some(was) if *was != value_print(self.salt, value) => SourceStatus::Changed,
            _ => SourceStatus::Unchanged,
        }
    }

    /// Whether `print` is the digest of a resource's argument, or of a block that does not repeat.
    pub(super) fn is_resource_text(&self, name: &str, print: Digest) -> bool {
        self.argument_names.contains(name) || print == text_print(self.salt, [])
    }

    /// Notes that a managed instance has this configuration.
    pub fn note(&self, instance: &Instance, config: &Decoded) {
        let (walk, Seat { node, at, .. }) = (instance.site.walk, instance.seat);
        let scope = (at, instance.seat.each(walk).map(|each| (node, each)));
        let reads = config.reads.iter().flat_map(|(_, read)| {
            resolve_read(walk, scope, read, &[])
                .into_iter()
                .map(|referent| (referent, is_direct(read)))
        });
        let reads: Vec<_> = reads.collect();
        self.argument_reads.lock().extend(reads);

        let config = instance.site.with_secrets_marked(&config.value);
        let arguments = config.entries().into_iter().flatten();
        let secret = arguments
            .filter(|(_, it)| (it.deep_marks() | config.marks()).is_sensitive_or_ephemeral());
        let mut evaluated = self.evaluated.lock();
        let known = evaluated.entry(node).or_default();
        let new: Vec<_> =
            secret.map(|(name, _)| name).filter(|name| !known.contains(name)).cloned().collect();
        known.extend(new);
    }

    /// The sources of everything that was evaluated, and their id. Whatever leads to a secret, or
    /// reaches no resource argument, has no digest. `context` has the members other than prints.
    pub fn close(&self, walk: &Walk, context: SourcesRecord) -> (Str, Arc<SourcesRecord>) {
        let graph = walk.graph;
        let mut sources = SourcesRecord { revision: REVISION, salt: self.salt, ..context };
        let mut withheld_blocks = HashSet::new();
        let (mut read, mut secret) = (Vec::new(), Vec::new());
        let evaluated = self.evaluated.lock();
        for (&node, secret_arguments) in &*evaluated {
            let module = graph.nodes[node].module;
            read.extend(graph.needs.successors(node));
            let mut named = Vec::new();
            for (name, exprs) in arguments(graph, node) {
                let is_secret = secret_arguments.contains(&name);
                self.enter(&mut sources, format!("{}.{name}", graph.name(node)), !is_secret);
                named.extend(exprs.into_iter().filter(|_| is_secret).flat_map(references));
            }
            let repeats_secrets = named.iter().any(|it| matches!(it.subject, Subject::Each));
            withheld_blocks.extend(repeats_secrets.then_some(node));
            let repetition = graph.declared(node).and_then(|it| it.block.repetition.expr());
            named.extend(repetition.into_iter().filter(|_| repeats_secrets).flat_map(references));
            secret.extend(named.iter().filter_map(|it| graph.node_of(module, &it.subject)));
        }
        // A block with no instances is known too, so that its first ones can be traced to their cause.
        let is_empty = |&node: &NodeId| {
            let mut expansions = walk
                .instances_of(graph.nodes[node].module)
                .filter_map(|at| walk.expansion(node, at));
            expansions.any(|it| it.instances.is_empty())
        };
        for node in (0..graph.nodes.len()).filter(is_empty) {
            let named =
                graph.repetition(node).and_then(Repetition::expr).into_iter().flat_map(references);
            let module = graph.nodes[node].module;
            read.extend(named.filter_map(|it| graph.node_of(module, &it.subject)).chain([node]));
        }
        let read = upstream(graph, read);
        let is_marked = |&node: &NodeId| {
            let mut values =
                walk.instances_of(graph.nodes[node].module).filter_map(|at| walk.named(node, at));
            values.any(|value| value.deep_marks().is_sensitive_or_ephemeral())
        };
        secret.extend((0..graph.nodes.len()).filter(|&node| read[node]).filter(is_marked));
        let secret = upstream(graph, secret);
        let nodes =
            (0..graph.nodes.len()).filter(|node| read[*node] || evaluated.contains_key(node));
        let is_block = |&node: &NodeId| graph.repetition(node).is_some();
        let argument_reads = std::mem::take(&mut *self.argument_reads.lock());
        let mut usage = Usage::trace(
            walk,
            argument_reads.into_iter(),
            nodes
                .clone()
                .filter(|node| is_block(node) && graph.resource_name(*node).mode == Mode::Managed),
        );
        for node in nodes {
            let name = graph.name(node);
            if let NodeKind::Provider(provider) = &graph.nodes[node].kind {
                for (name, config) in list_providers(walk, node) {
                    let print = digest_location(self.salt, &config).unwrap_or(WITHHELD);
                    sources.fingerprints.insert(name, print);
                }
                let source = &provider.addr.source;
                let version = walk.runtime.providers.version(source);
                sources.versions.extend(
                    version.map(|version| (source.to_short_string().into(), version.into())),
                );
            } else if !usage.is_used(node) {
                continue;
            } else if is_block(&node) {
                let allows_digest = !withheld_blocks.contains(&node) && usage.allows_digest(node);
                self.enter(&mut sources, name, allows_digest);
                self.enter_data(walk, node, &mut sources);
            } else if secret[node] || usage.allows_digest(node) {
                self.enter(&mut sources, name, !secret[node]);
            } else {
                let variable = walk.named(node, At { module: graph.nodes[node].module, index: 0 });
                if let Some(value) = variable.filter(|_| get_expression(walk, node).is_none()) {
                    sources.fingerprints.extend(usage.list_allowed_paths(node).map(|steps| {
                        let print = value_print(self.salt, &compare::reach(value, steps));
                        (part_name(&name, steps).into(), print)
                    }));
                }
                self.enter(&mut sources, name, false);
            }
        }
        (compute_id(&sources), Arc::new(sources))
    }

    fn enter(&self, sources: &mut SourcesRecord, name: String, allows_digest: bool) {
        if let Some((name, &print)) = self.prints.get_key_value(&*name) {
            sources.fingerprints.insert(name.clone(), if allows_digest { print } else { WITHHELD });
        }
    }

    /// Enters the results of `node`, if that is a data source.
    fn enter_data(&self, walk: &Walk, node: NodeId, sources: &mut SourcesRecord) {
        if walk.graph.resource_name(node).mode != Mode::Data {
            return;
        }
        for at in walk.instances_of(walk.graph.nodes[node].module) {
            for seat in (0..walk.outcomes(node, at).len()).map(|index| Seat { node, at, index }) {
                let Some(value) = seat.outcome(walk).map(|outcome| &outcome.value) else {
                    continue;
                };
                let is_public =
                    value.is_wholly_known() && !value.deep_marks().is_sensitive_or_ephemeral();
                let print = if is_public { value_print(self.salt, value) } else { WITHHELD };
                sources.fingerprints.insert(format!("value of {}", seat.addr(walk)).into(), print);
            }
        }
    }
}

/// Marks `starts`, and the named values behind them. A resource or a provider ends the way.
fn upstream(graph: &Graph, mut pending: Vec<NodeId>) -> Vec<bool> {
    let mut reached = vec![false; graph.nodes.len()];
    while let Some(node) = pending.pop() {
        let ends = matches!(graph.nodes[node].kind, NodeKind::Resource(_) | NodeKind::Provider(_));
        if !std::mem::replace(&mut reached[node], true) && !ends {
            pending.extend(graph.needs.successors(node));
        }
    }
    reached
}
