//! Finds out whether a create has returned the very object that is about to be destroyed.
//!
//! Many creates are upserts. If one goes first under the old object's name, to destroy the old
//! object would delete its successor.

use firma_model::{DeposedKey, InstanceAddr};

use super::rounds::{Applier, Step};
use crate::guard::{Exemption, NameSchema};
use crate::instance::{Site, stored};

impl<'w> Applier<'w> {
    /// The address that now tracks the old object of `step`, which is stored under `deposed`.
    pub(super) fn find_same_object<'s>(
        &self,
        step: &Step<'s>,
        site: &Site,
        deposed: Option<&DeposedKey>,
    ) -> Option<&'s InstanceAddr> {
        let change = step.change;
        let mut addrs = deposed.map(|_| &change.addr).into_iter().chain(&change.metadata.successor);
        addrs.find(|addr| self.is_tracked_at(addr, step, site).unwrap_or(false))
    }

    fn is_tracked_at(&self, addr: &InstanceAddr, step: &Step, site: &Site) -> Option<bool> {
        let node = *self.walk.graph.resources.get(&addr.resource.config())?;
        let schema = self.walk.graph.declared(node).map_or(&site.schema, |it| &it.schema);
        let current = stored::decode(schema, &*self.books.current(addr)?)?;
        let names = NameSchema::new(addr.type_name(), &schema.block);
        // Such an id is a result, as a random number or a time is, and may repeat by chance.
        let has_no_identity =
            site.exemption() != Exemption::None && names.find_naming_argument(&current).is_none();
        let old = step.change.before.value.unmarked_deep();
        Some(!has_no_identity && names.is_same_object(&old, &current))
    }
}
