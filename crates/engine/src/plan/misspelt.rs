//! Warnings for addresses in `-target`, `-exclude` and `-replace` that match nothing.
//!
//! Such a flag has no effect, and the plan alone would not show that.

use std::collections::BTreeSet;

use firma_model::{InstanceAddr, InstanceKey, Target};
use firma_planfile::PlanOptions;
use firma_syntax::{Diagnostic, find_closest_match};

use super::Planner;
use crate::graph::{Graph, NodeId};
use crate::instance::Seat;
use crate::walk::{At, Shape};

/// A suggestion searches all names, so only this many warnings of each kind get one.
const MAX_SUGGESTIONS: usize = 20;
const MAX_LISTED_KEYS: usize = 3;

/// Warns of each address whose block is in neither the configuration nor the state.
pub(super) fn warnings(graph: &Graph, options: &PlanOptions) -> Vec<Diagnostic> {
    let block_name = |target: &Target| match target {
        Target::Module(module) => module.path().to_string(),
        Target::Resource(resource) => resource.config().to_string(),
        Target::Instance(instance) => instance.resource.config().to_string(),
    };
    let named: BTreeSet<_> =
        flag_addresses(options).map(|(flag, target)| (flag, block_name(&target))).collect();
    if named.is_empty() {
        return Vec::new();
    }
    let mut known: BTreeSet<_> =
        graph.modules.iter().map(|module| module.config.path.to_string()).collect();
    for resource in graph.resources.keys() {
        let modules =
            std::iter::successors(Some(resource.module.clone()), |path| Some(path.parent()?.0));
        known.extend(modules.map(|path| path.to_string()).chain([resource.to_string()]));
    }
    let warning = |(index, (flag, name)): (usize, &(&str, String))| {
        let candidates = known.iter().map(String::as_str).take_while(|_| index < MAX_SUGGESTIONS);
        let hint = find_closest_match(name, candidates)
            .map_or_default(|near| format!(" Did you mean {near}?"));
        let detail = format!("Neither the configuration nor the state has {name}.{hint}");
        Diagnostic::warning(format!("{flag} matches nothing: {name}"), detail)
    };
    named.iter().filter(|(_, name)| !known.contains(name)).enumerate().map(warning).collect()
}

fn flag_addresses(options: &PlanOptions) -> impl Iterator<Item = (&'static str, Target)> {
    let targets = options.targets.iter().map(|target| ("-target", target.clone()));
    let excludes = options.excludes.iter().map(|target| ("-exclude", target.clone()));
    let replaced = options.replace.iter().map(|addr| ("-replace", Target::Instance(addr.clone())));
    targets.chain(excludes).chain(replaced)
}

/// A resource or a module call that has no instance with `key`.
struct MissingKey<'t> {
    node: NodeId,
    at: At,
    key: &'t InstanceKey,
}

impl Planner<'_> {
    /// Warns of each address whose block exists, and on which its flag still has no effect.
    pub(super) fn warn_of_unmatched_instances(&self) {
        let mut warning_count = 0;
        for (flag, target) in flag_addresses(self.options) {
            let describe_keys = || {
                let missing = self.find_missing_key(&target)?;
                Some(self.describe_missing_key(&missing, warning_count < MAX_SUGGESTIONS))
            };
            let detail = match &target {
                Target::Instance(addr) if flag == "-replace" => {
                    self.explain_ignored_replace(addr).or_else(describe_keys)
                }
                _ if self.is_in_state(&target) => None,
                _ => describe_keys(),
            };
            if let Some(detail) = detail {
                let summary = format!("{flag} matches nothing: {target}");
                self.walk.report([Diagnostic::warning(summary, detail)]);
                warning_count += 1;
            }
        }
    }

    fn explain_ignored_replace(&self, addr: &InstanceAddr) -> Option<String> {
        let node = *self.walk.graph.resources.get(&addr.resource.config())?;
        if !self.selection.includes(node, addr) {
            return Some(format!("-target or -exclude leaves out {addr}, so it is not replaced."));
        }
        let is_declared = Seat::of(self.walk, node, addr).is_some();
        let is_orphan =
            self.walk.graph.declared(node).is_none() || self.state.instance(addr).is_some();
        (!is_declared && is_orphan)
            .then(|| format!("The configuration does not declare {addr}, so it is not replaced."))
    }

    fn is_in_state(&self, target: &Target) -> bool {
        match target {
            Target::Module(module) => self.state.resources_within(module).next().is_some(),
            Target::Resource(resource) => self.state.resources.contains_key(resource),
            Target::Instance(addr) => self.state.instance(addr).is_some(),
        }
    }

    /// `None` also if a block on the way is undeclared, or its instances were not evaluated.
    fn find_missing_key<'t>(&self, target: &'t Target) -> Option<MissingKey<'t>> {
        let (walk, graph) = (self.walk, self.walk.graph);
        let (at, depth) = walk.deepest_frame(target.module());
        let (node, key) = match (&target.module().steps()[depth..], target) {
            // A module address without its last key covers every instance.
            ([last], Target::Module(_)) if last.key.is_none() => return None,
            ([step, ..], _) => (*graph.modules[at.module].calls.get(&step.call)?, &step.key),
            ([], Target::Instance(addr)) => {
                (*graph.modules[at.module].resources.get(&addr.resource.name)?, &addr.key)
            }
            ([], _) => return None,
        };
        let expansion = walk.expansion(node, at).filter(|known| known.shape != Shape::Unknown)?;
        expansion.position(key).is_none().then_some(MissingKey { node, at, key })
    }

    fn describe_missing_key(&self, missing: &MissingKey, suggests_key: bool) -> String {
        let MissingKey { node, at, key } = *missing;
        let block = self.walk.name(node, at);
        let instances = self.walk.expansion(node, at).map_or_default(|known| &known.instances[..]);
        let names = instances.iter().filter_map(|each| match &each.key {
            InstanceKey::Name(name) => Some(&**name),
            _ => None,
        });
        if let InstanceKey::Name(name) = key
            && suggests_key
            && let Some(near) = find_closest_match(name, names)
        {
            let near = InstanceKey::Name(near.into());
            return format!("{block} has no instance {key}. Did you mean {block}{near}?");
        }
        let listed = instances.iter().take(MAX_LISTED_KEYS);
        let mut list =
            listed.map(|each| format!("{block}{}", each.key)).collect::<Vec<_>>().join(", ");
        if instances.len() > MAX_LISTED_KEYS {
            list += &format!(" and {} more", instances.len() - MAX_LISTED_KEYS);
        }
        match instances {
            [] => format!("{block} has no instances."),
            [only] if only.key.is_none() => {
                format!("{block} has no count or for_each. Remove {key}.")
            }
            _ if key.is_none() => {
                format!("{block} has instances with keys. Name each one: {list}.")
            }
            _ => format!("{block} has no instance {key}. It has {list}."),
        }
    }
}
