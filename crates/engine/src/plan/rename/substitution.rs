//! Evaluates the configuration as if some objects had moved, without calling a provider.

use std::collections::HashMap;

use firma_model::{InstanceAddr, Mode};
use firma_state::Object;
use firma_value::Value;
use parking_lot::Mutex;

use super::digest::compute_hash;
use super::pairing::list_keys;
use crate::instance::{self, Seat, stored};
use crate::plan::Planner;
use crate::walk::Walk;

/// Returns the configuration of each instance in `addrs`, where the instances in `substitutes`
/// have those values and all others have their planned ones.
pub(super) fn evaluate_configs(
    planner: &Planner,
    substitutes: &HashMap<&InstanceAddr, Value>,
    addrs: &[&InstanceAddr],
) -> Vec<Option<Value>> {
    let evaluate_in = |walk: &Walk| {
        let configs = Mutex::new(vec![None; addrs.len()]);
        walk.for_each(addrs.len(), &|index| {
            let config = Seat::find(walk, addrs[index]).and_then(|seat| {
                walk.graph.declared(seat.node)?.body.evaluate(&seat.context(walk)).ok()
            });
            configs.lock()[index] = config.map(|config| config.value);
        });
        configs.into_inner()
    };
    let undeclared_reads = index_undeclared_reads(planner);
    if substitutes.is_empty() && undeclared_reads.is_empty() {
        return evaluate_in(planner.walk);
    }
    let walk = planner.walk.restart();
    let substitution = Substitution { planner, walk: &walk, substitutes, undeclared_reads };
    walk.evaluate_selection(planner.selection, &|seat| {
        substitution.publish_instance(seat);
        Ok(())
    });
    evaluate_in(&walk)
}

struct Substitution<'a> {
    planner: &'a Planner<'a>,
    walk: &'a Walk<'a>,
    substitutes: &'a HashMap<&'a InstanceAddr, Value>,
    undeclared_reads: HashMap<u64, Vec<&'a Object>>,
}

/// The stored data sources that are no longer declared, by what a renamed module leaves of their address.
fn index_undeclared_reads<'p>(planner: &'p Planner) -> HashMap<u64, Vec<&'p Object>> {
    let mut reads: HashMap<_, Vec<_>> = HashMap::new();
    for (addr, _, instance) in planner.state.instances() {
        if addr.mode() == Mode::Data && Seat::find(planner.walk, &addr).is_none() {
            reads.entry(hash_name_and_keys(&addr)).or_default().extend(instance.current.as_deref());
        }
    }
    reads
}

fn hash_name_and_keys(addr: &InstanceAddr) -> u64 {
    compute_hash((&addr.resource.name, list_keys(addr).collect::<Vec<_>>()))
}

impl Substitution<'_> {
    /// The last result of the data source at `addr`, or at its address before a rename of its module.
    fn find_stored_read(&self, addr: &InstanceAddr) -> Option<&Object> {
        let own = stored::object(self.planner.state, addr, None);
        own.or_else(|| self.undeclared_reads.get(&hash_name_and_keys(addr))?.first().copied())
    }

    fn publish_instance(&self, seat: Seat) {
        let (walk, planned_walk, node) = (self.walk, self.planner.walk, seat.node);
        let Some(declared) = walk.graph.declared(node) else { return };
        let addr = seat.addr(walk);
        let planned = Seat::of(planned_walk, node, &addr)
            .and_then(|seat| seat.outcome(planned_walk))
            .map_or_else(|| instance::unknown(declared), |outcome| outcome.value.clone());
        let value = match self.substitutes.get(&addr) {
            Some(substitute) => substitute.clone(),
            // A read that waits for the apply would most likely return what it did before.
            None if addr.mode() == Mode::Data && !planned.is_wholly_known() => {
                let object = self.find_stored_read(&addr);
                let value = object.and_then(|object| stored::decode(&declared.schema, object));
                value.unwrap_or(planned)
            }
            None => planned,
        };
        seat.publish(walk, value.into());
    }
}
