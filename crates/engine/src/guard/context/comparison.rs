//! Compares the variable files and module releases of this run with those of one earlier apply.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use firma_model::{CauseOrigin, ContextMistake, ModulePath};
use firma_state::{ModuleRecord, SourcesRecord};
use firma_value::Str;

use super::{ContextGuard, wording};
use crate::graph::{Graph, NodeId, ROOT};
use crate::guard::sources::WITHHELD;

#[derive(Default)]
pub(super) struct Comparison {
    /// The root variables that an omitted file set, unless they are known to have the same value.
    omitted_variables: HashMap<Str, Arc<ContextMistake>>,
    module_changes: HashMap<ModulePath, ModuleChange>,
    /// The nodes that depend on one of `omitted_variables`, or on a release with other `.tf` text.
    affected_nodes: HashMap<NodeId, Arc<ContextMistake>>,
}

enum ModuleChange {
    EditedPin,
    OtherRelease { mistake: Arc<ContextMistake>, has_other_text: bool },
}

impl Comparison {
    pub fn new(guard: &ContextGuard, earlier: &SourcesRecord) -> Self {
        let graph = guard.graph;
        let mut comparison = Self {
            omitted_variables: find_omitted_variables(guard, earlier),
            module_changes: find_module_changes(guard, earlier),
            ..Self::default()
        };
        let mut pending = Vec::new();
        if !comparison.module_changes.is_empty() {
            pending.extend(graph.nodes.iter().enumerate().filter_map(|(id, node)| {
                let path = &graph.modules[node.module].config.path;
                let (mistake, has_other_text) = comparison.find_other_release(path)?;
                has_other_text.then(|| (id, mistake.clone()))
            }));
        }
        pending.extend(comparison.omitted_variables.iter().filter_map(|(name, mistake)| {
            Some((*graph.modules[ROOT].variables.get(name)?, mistake.clone()))
        }));
        while let Some((node, mistake)) = pending.pop() {
            if let Entry::Vacant(entry) = comparison.affected_nodes.entry(node) {
                let readers = graph.readers.successors(node).iter();
                pending.extend(readers.map(|&reader| (reader, mistake.clone())));
                entry.insert(mistake);
            }
        }
        comparison
    }

    /// The mistake that explains a cause of `node` with this `origin`.
    pub fn find_mistake(
        &self,
        graph: &Graph,
        node: NodeId,
        origin: &CauseOrigin,
    ) -> Option<&Arc<ContextMistake>> {
        let find_release = |path| self.find_other_release(path).map(|(mistake, _)| mistake);
        match origin {
            CauseOrigin::Text(path) => find_release(path),
            CauseOrigin::Variable(name) => self.omitted_variables.get(name),
            CauseOrigin::DataSource(addr) => self.affected_nodes.get(graph.resources.get(addr)?),
            CauseOrigin::EarlierApply => self.affected_nodes.get(&node),
            // The release may differ only in a template, of which there is no digest.
            CauseOrigin::Unknown => self
                .affected_nodes
                .get(&node)
                .or_else(|| find_release(&graph.modules[graph.nodes[node].module].config.path)),
        }
    }

    /// The outermost change around `path` decides, since a release selects the modules that it calls.
    fn find_other_release(&self, path: &ModulePath) -> Option<(&Arc<ContextMistake>, bool)> {
        let ancestors = std::iter::successors(Some(path.clone()), |path| Some(path.parent()?.0));
        match ancestors.filter_map(|ancestor| self.module_changes.get(&ancestor)).last()? {
            ModuleChange::EditedPin => None,
            ModuleChange::OtherRelease { mistake, has_other_text } => {
                Some((mistake, *has_other_text))
            }
        }
    }
}

fn find_omitted_variables(
    guard: &ContextGuard,
    earlier: &SourcesRecord,
) -> HashMap<Str, Arc<ContextMistake>> {
    let (context, ledger) = (&guard.options.context, guard.ledger);
    // Later files take precedence, so the remediation repeats all the flags in their order.
    let given_paths: HashSet<_> = context.variable_files.iter().map(|file| &file.path).collect();
    let earlier_paths = earlier.variable_files.iter().filter_map(|file| {
        context.omitted_files.get(&file.path).or(given_paths.get(&file.path).copied())
    });
    let earlier_paths: Vec<_> = earlier_paths.collect();
    let may_have_changed = |variable: &&Str| {
        let name = format!("var.{variable}");
        earlier.fingerprints.get(&*name) == Some(&WITHHELD)
            || ledger.changed(earlier, &name) != Some(false)
    };
    let mut variables = HashMap::new();
    for file in &earlier.variable_files {
        let Some(path) = context.omitted_files.get(&file.path) else { continue };
        let mistake = Arc::new(wording::describe_omitted_file(path, &earlier_paths));
        let changed_variables = file.variables.iter().filter(may_have_changed);
        variables.extend(changed_variables.map(|name| (name.clone(), mistake.clone())));
    }
    variables
}

fn find_module_changes(
    guard: &ContextGuard,
    earlier: &SourcesRecord,
) -> HashMap<ModulePath, ModuleChange> {
    let by_pin: HashMap<_, _> = earlier.modules.values().map(|old| (old.pin, old)).collect();
    let compare = |path: &ModulePath, new: &ModuleRecord| {
        // A call that was renamed still has its pin.
        let old = earlier.modules.get(path).or(by_pin.get(&new.pin).copied())?;
        if old.pin != new.pin {
            return Some(ModuleChange::EditedPin);
        }
        let has_other_text = old.text != new.text;
        let releases = old.release.as_ref().zip(new.release.as_ref());
        releases.map_or(has_other_text, |(old, new)| old != new).then(|| {
            let mistake = Arc::new(wording::describe_other_release(path, old, new));
            ModuleChange::OtherRelease { mistake, has_other_text }
        })
    };
    guard
        .modules
        .iter()
        .filter_map(|(path, new)| Some((path.clone(), compare(path, new)?)))
        .collect()
}
