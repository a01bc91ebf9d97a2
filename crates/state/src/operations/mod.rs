//! The operations of the `state`, `taint` and `untaint` commands. A failed operation leaves the
//! state unchanged.

mod dropped;
mod moves;

use std::sync::Arc;

use firma_model::{InstanceAddr, Mode, ProviderSource, ResourceAddr, Target};
use firma_syntax::Diagnostic;

use crate::State;

const STATE_LIST_HINT: &str = "\"firma state list\" lists the addresses in the state.";

impl State {
    /// Returns ` Did you mean X?` if the state has an address similar to `address`, or else an
    /// empty string.
    pub fn format_suggestion(&self, address: &str) -> String {
        let instances = self.instances().map(|(addr, ..)| addr.to_string());
        let blocks =
            self.resources.keys().flat_map(|addr| [addr.to_string(), addr.module.to_string()]);
        let candidates: Vec<_> =
            instances.chain(blocks).filter(|candidate| candidate != address).collect();
        let suggestion =
            firma_syntax::find_closest_match(address, candidates.iter().map(String::as_str));
        suggestion.map_or_default(|suggestion| format!(" Did you mean {suggestion}?"))
    }

    /// Returns the instances that match any of `filters`, or all instances if it is empty, sorted
    /// by module depth. If `id` is set, the current object must have that id.
    pub fn list_instances(
        &self,
        filters: &[Target],
        id: Option<&str>,
    ) -> Result<Vec<InstanceAddr>, Diagnostic> {
        let mut matches = Vec::new();
        for filter in filters {
            let target_matches = self.find_matching_instances(filter);
            if target_matches.is_empty() {
                return Err(no_match_error(self, std::slice::from_ref(filter)));
            }
            matches.extend(target_matches);
        }
        if filters.is_empty() {
            matches.extend(self.instances().map(|(addr, ..)| addr));
        }
        if let Some(id) = id {
            let get_current_id = |addr: &InstanceAddr| self.instance(addr)?.current.as_ref()?.id();
            matches.retain(|addr| get_current_id(addr).as_deref() == Some(id));
        }
        Ok(sort_by_module_depth(matches))
    }

    /// Removes everything that matches `targets` from the state and its record, and returns the
    /// addresses.
    pub fn remove_targets(&mut self, targets: &[Target]) -> Result<Vec<InstanceAddr>, Diagnostic> {
        let recorded_addresses = self
            .list_recorded_addresses()
            .filter(|addr| targets.iter().any(|target| target.contains(addr)));
        let target_matches = targets.iter().flat_map(|target| self.find_matching_instances(target));
        let removed =
            sort_by_module_depth(target_matches.chain(recorded_addresses.cloned()).collect());
        if removed.is_empty() {
            return Err(no_match_error(self, targets));
        }
        for addr in &removed {
            self.remove_instance(addr);
            self.record.unfinished_creates.remove(addr);
            self.record.vanished.remove(addr);
        }
        Ok(removed)
    }

    /// Changes the provider of every resource from `from` to `to`, and returns the changed
    /// resources.
    pub fn replace_provider(
        &mut self,
        from: &ProviderSource,
        to: &ProviderSource,
    ) -> Vec<ResourceAddr> {
        let mut changed = Vec::new();
        for (addr, resource) in &mut self.resources {
            let source = &mut resource.provider.source;
            // The default hosts compare equal, but switching between them is a change.
            if source == from && source.to_string() != to.to_string() {
                *source = to.clone();
                changed.push(addr.clone());
            }
        }
        for vanished in self.record.vanished.values_mut() {
            if vanished.provider.source == *from {
                vanished.provider.source = to.clone();
            }
        }
        changed
    }

    /// Sets or clears `tainted` on the current object at `addr`.
    pub fn set_tainted(&mut self, addr: &InstanceAddr, tainted: bool) -> Result<(), Diagnostic> {
        if addr.mode() != Mode::Managed {
            let detail = format!("{addr} is not a managed resource, so it is never replaced.");
            return Err(Diagnostic::error("Only a managed resource can be tainted", detail));
        }
        let resource = self.resources.get_mut(&addr.resource);
        let instance = resource.and_then(|resource| resource.instances.get_mut(&addr.key));
        let Some(object) = instance.and_then(|instance| instance.current.as_mut()) else {
            let hint = self.format_suggestion(&addr.to_string());
            let detail =
                format!("The state has no current object at {addr}.{hint} {STATE_LIST_HINT}");
            return Err(Diagnostic::error("No such resource instance", detail));
        };
        if !tainted && !object.tainted {
            let detail = format!("{addr} is not tainted, so it cannot be untainted.");
            return Err(Diagnostic::error("The resource instance is not tainted", detail));
        }
        Arc::make_mut(object).tainted = tainted;
        Ok(())
    }

    /// Rejects a push of `self` that would lose data in `stored`.
    pub fn check_overwrite(&self, stored: &Self) -> Result<(), Diagnostic> {
        let (serial, stored_serial) = (self.serial, stored.serial);
        let reason = if stored.has_only_vanished_objects() {
            return Ok(());
        } else if self.lineage != stored.lineage && !stored.lineage.is_empty() {
            let (lineage, stored_lineage) = (&self.lineage, &stored.lineage);
            format!("Its lineage {lineage:?} differs from the stored lineage {stored_lineage:?}.")
        } else if serial < stored_serial {
            format!("Its serial is {serial}, and the stored state is newer, at {stored_serial}.")
        } else if serial == stored_serial && !self.has_same_content(stored) {
            format!("It differs from the stored state, yet both have serial {serial}.")
        } else {
            return Ok(());
        };
        let detail = format!("{reason} Nothing was changed. To overwrite it anyway, add -force.");
        Err(Diagnostic::error("The state cannot be pushed", detail))
    }

    /// The addresses of vanished objects and unfinished creates.
    fn list_recorded_addresses(&self) -> impl Iterator<Item = &InstanceAddr> {
        self.record.vanished.keys().chain(self.record.unfinished_creates.keys())
    }

    fn find_matching_instances(&self, target: &Target) -> Vec<InstanceAddr> {
        let resources: Vec<_> = match target {
            Target::Instance(addr) => {
                return self.instance(addr).map(|_| addr.clone()).into_iter().collect();
            }
            Target::Resource(addr) => self.resources.get_key_value(addr).into_iter().collect(),
            Target::Module(module) => self.resources_within(module).collect(),
        };
        (resources.into_iter())
            .flat_map(|(addr, resource)| {
                resource.instances.keys().map(|key| addr.instance(key.clone()))
            })
            .collect()
    }
}

fn sort_by_module_depth(mut addrs: Vec<InstanceAddr>) -> Vec<InstanceAddr> {
    let get_depth = |addr: &InstanceAddr| addr.module().steps().len();
    addrs.sort_by(|left, right| (get_depth(left), left).cmp(&(get_depth(right), right)));
    addrs.dedup();
    addrs
}

fn no_match_error(state: &State, targets: &[Target]) -> Diagnostic {
    let names: Vec<_> = targets.iter().map(Target::to_string).collect();
    let hint = names.first().map_or_default(|name| state.format_suggestion(name));
    let detail =
        format!("The state has no object at {}.{hint} {STATE_LIST_HINT}", names.join(" or "));
    Diagnostic::error("No matching object in the state", detail)
}
