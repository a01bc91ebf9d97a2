//! How an object gets to its new address without being destroyed.

use std::collections::HashMap;

use firma_model::{Change, ConfigResource, ImportKey};

use crate::guard;
use crate::instance::{Instance, Seat, stored};
use crate::plan::Planner;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Relocation {
    Move,
    /// The old address is forgotten, and the new one imports the old id.
    ForgetAndImport,
    /// The old address is forgotten. The new one has an import block, or takes the object over by name.
    Forget,
    /// Only the user can say which address is whose.
    Ambiguous,
}

/// Asks the provider once for each pair of blocks whose types differ.
#[derive(Default)]
pub(super) struct RelocationChooser(HashMap<[ConfigResource; 2], Relocation>);

impl RelocationChooser {
    pub fn choose(&mut self, planner: &Planner, old: &Change, new: &Change) -> Relocation {
        if new.importing.is_some() {
            return Relocation::Forget;
        }
        if old.addr.type_name() == new.addr.type_name() {
            return Relocation::Move;
        }
        let blocks = [old, new].map(|change| change.addr.resource.config());
        let find = || find_type_conversion(planner, old, new).unwrap_or(Relocation::Forget);
        *self.0.entry(blocks).or_insert_with(find)
    }
}

fn find_type_conversion(planner: &Planner, old: &Change, new: &Change) -> Option<Relocation> {
    let site = Instance::at(planner.walk, Seat::find(planner.walk, &new.addr)?).ok()?.site;
    let object = stored::object(planner.state, &old.addr, None)?;
    if site.load_moved(object, &old.provider.source, old.addr.type_name()).is_ok() {
        return Some(Relocation::Move);
    }
    let id = guard::get_id(&old.before.value)?;
    site.import(&ImportKey::Id(id.into())).ok().map(|_| Relocation::ForgetAndImport)
}
