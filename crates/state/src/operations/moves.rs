//! `state mv`: changes the address of a module, a resource or an instance.

use std::collections::BTreeSet;
use std::sync::Arc;

use firma_model::{
    ConfigResource, InstanceAddr, InstanceKey, ModuleInstance, ResourceAddr, Target,
};
use firma_syntax::Diagnostic;

use crate::State;

/// A validated move, whose execution cannot fail.
struct ValidatedMove {
    /// The moves to report to the user: each module, or the single resource or instance.
    reported_moves: Vec<(Target, Target)>,
    instances: Vec<(InstanceAddr, InstanceAddr)>,
}

impl State {
    /// Moves the objects at `from`, with their records, to `to`. Returns each pair of old and new
    /// addresses.
    pub fn move_within(
        &mut self,
        from: &Target,
        to: &Target,
    ) -> Result<Vec<(Target, Target)>, Diagnostic> {
        let planned = plan_move(self, self, from, to)?;
        let extracted = self.extract_moved(&planned);
        self.merge_moved(extracted);
        self.clear_dependencies_on(from);
        Ok(planned.reported_moves)
    }

    /// Like `move_within`, but `to` is an address in the state `other`.
    pub fn move_into(
        &mut self,
        other: &mut Self,
        from: &Target,
        to: &Target,
    ) -> Result<Vec<(Target, Target)>, Diagnostic> {
        let planned = plan_move(self, other, from, to)?;
        let mut extracted = self.extract_moved(&planned);
        let source_ids =
            extracted.objects_mut().filter_map(|object| object.record.as_ref()?.sources.as_ref());
        let sources = source_ids.filter_map(|id| self.record.sources.get_key_value(id));
        other.record.sources.extend(sources.map(|(id, sources)| (id.clone(), sources.clone())));
        other.merge_moved(extracted);
        self.clear_dependencies_on(from);
        Ok(planned.reported_moves)
    }

    /// Removes the moved instances, and returns a state that has them at their new addresses.
    fn extract_moved(&mut self, planned: &ValidatedMove) -> Self {
        let mut extracted = Self::default();
        for (from, to) in &planned.instances {
            if let Some(create) = self.record.unfinished_creates.remove(from) {
                extracted.record.unfinished_creates.insert(to.clone(), create);
            }
            if let Some(vanished) = self.record.vanished.remove(from) {
                extracted.record.vanished.insert(to.clone(), vanished);
            }
            let Some(resource) = self.resources.get(&from.resource) else { continue };
            let (provider, unknown) = (resource.provider.clone(), resource.unknown.clone());
            let instance = self.remove_instance(from).unwrap_or_default();
            extracted.set_instance(to.clone(), provider, instance);
            extracted
                .resources
                .entry(to.resource.clone())
                .and_modify(|resource| resource.unknown = unknown);
        }
        extracted
    }

    fn merge_moved(&mut self, extracted: Self) {
        self.record.unfinished_creates.extend(extracted.record.unfinished_creates);
        self.record.vanished.extend(extracted.record.vanished);
        for (addr, resource) in extracted.resources {
            match self.resources.get_mut(&addr) {
                Some(existing) => existing.instances.extend(resource.instances),
                None => drop(self.resources.insert(addr, resource)),
            }
        }
    }

    /// As in OpenTofu, a dependency list that contains `from` is cleared, and the next apply
    /// recomputes it. Substituting the new address could create a cycle.
    fn clear_dependencies_on(&mut self, from: &Target) {
        let moved: ConfigResource = match from {
            Target::Module(_) => return,
            Target::Resource(resource) => resource.config(),
            Target::Instance(instance) => instance.resource.config(),
        };
        for object in self.objects_mut().filter(|object| object.dependencies.contains(&moved)) {
            Arc::make_mut(object).dependencies = Arc::default();
        }
    }

    fn objects_mut(&mut self) -> impl Iterator<Item = &mut Arc<crate::Object>> {
        (self.resources.values_mut().flat_map(|resource| resource.instances.values_mut()))
            .flat_map(|instance| instance.current.iter_mut().chain(instance.deposed.values_mut()))
    }

    /// The addresses of all instances, vanished objects and unfinished creates.
    fn list_addresses(&self) -> BTreeSet<InstanceAddr> {
        self.instances()
            .map(|(addr, ..)| addr)
            .chain(self.list_recorded_addresses().cloned())
            .collect()
    }
}

fn plan_move(
    source: &State,
    other: &State,
    from: &Target,
    to: &Target,
) -> Result<ValidatedMove, Diagnostic> {
    let planned = match (from, to) {
        (Target::Module(from), Target::Module(to)) => plan_module_move(source, other, from, to),
        (Target::Module(_), _) => Err("a module can only move to a module address".to_owned()),
        _ => match from.clone().into_instance().zip(to.clone().into_instance()) {
            Some((from, to)) => plan_resource_move(source, other, from, to),
            None => Err("the new address must name a resource too".to_owned()),
        },
    };
    let reject_empty = |planned: ValidatedMove| match planned.instances.is_empty() {
        true => Err("the state has no object at the source address".to_owned()),
        false => Ok(planned),
    };
    planned.and_then(reject_empty).map_err(|reason| {
        let source_exists = source.instances().any(|(addr, ..)| from.contains(&addr));
        let hint =
            if source_exists { String::new() } else { source.format_suggestion(&from.to_string()) };
        let detail =
            format!("{from} cannot be moved to {to}: {reason}.{hint} Nothing was changed.");
        Diagnostic::error("The move is not possible", detail)
    })
}

fn plan_module_move(
    source: &State,
    destination: &State,
    from: &ModuleInstance,
    to: &ModuleInstance,
) -> Result<ValidatedMove, String> {
    let occupied: BTreeSet<_> = destination.resources.keys().map(|addr| &addr.module).collect();
    let mut modules = BTreeSet::new();
    let mut instances = Vec::new();
    for addr in source.list_addresses() {
        let Some(relative_steps) = addr.module().steps().strip_prefix(from.steps()) else {
            continue;
        };
        let module: ModuleInstance = to.steps().iter().chain(relative_steps).cloned().collect();
        if occupied.contains(&module) {
            return Err(format!("the state already has objects in {module}"));
        }
        modules.insert((Target::Module(addr.module().clone()), Target::Module(module.clone())));
        let new_resource = ResourceAddr { module, name: addr.resource.name.clone() };
        instances.push((addr.clone(), new_resource.instance(addr.key)));
    }
    Ok(ValidatedMove { reported_moves: modules.into_iter().collect(), instances })
}

/// An address without a key matches all instances, unless the resource's only instance has no key.
fn plan_resource_move(
    source: &State,
    destination: &State,
    from: InstanceAddr,
    to: InstanceAddr,
) -> Result<ValidatedMove, String> {
    if from.mode() != to.mode() || from.type_name() != to.type_name() {
        return Err("both addresses must have the same resource type and mode".to_owned());
    }
    let mut moved = source.list_addresses();
    moved.retain(|addr| {
        addr.resource == from.resource && (from.key.is_none() || addr.key == from.key)
    });
    let moves_all_instances = from.key.is_none() && moved.iter().any(|addr| !addr.key.is_none());
    if moves_all_instances && !to.key.is_none() {
        return Err(
            "the resource has instance keys, so specify a key in both addresses or in neither"
                .to_owned(),
        );
    }
    let occupied = match moves_all_instances {
        true => destination.resources.contains_key(&to.resource),
        false => destination.instance(&to).is_some(),
    };
    if occupied {
        return Err("the state already has an object at the new address".to_owned());
    }
    let get_new_address = |addr: &InstanceAddr| match moves_all_instances {
        true => to.resource.instance(addr.key.clone()),
        false => to.clone(),
    };
    let instances = moved.iter().map(|addr| (addr.clone(), get_new_address(addr))).collect();
    Ok(ValidatedMove {
        reported_moves: vec![(convert_to_target(from), convert_to_target(to))],
        instances,
    })
}

fn convert_to_target(addr: InstanceAddr) -> Target {
    match addr.key {
        InstanceKey::None => Target::Resource(addr.resource),
        _ => Target::Instance(addr),
    }
}
