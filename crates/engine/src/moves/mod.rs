//! `moved` and `removed` blocks: what they do to the state before anything is planned.

mod automatic;
mod dependencies;
mod implied;
mod order;
mod pattern;
mod relocate;
mod removed;
mod rule;
mod source;

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use firma_config::Config;
use firma_model::{InstanceAddr, Target};
use firma_state::State;
use firma_syntax::Diagnostics;

pub(crate) use automatic::AutoMoves;
pub(crate) use removed::{check_removed, removed_block};

/// The objects that changed address.
#[derive(Debug, Default)]
pub(crate) struct Moves {
    previous: BTreeMap<InstanceAddr, InstanceAddr>,
    doubtful_sources: Vec<source::Source>,
    /// For each object that a `moved` block could not move, the destination that was taken.
    blocked: BTreeMap<InstanceAddr, InstanceAddr>,
    forgotten: BTreeSet<InstanceAddr>,
    import_ids: BTreeMap<InstanceAddr, String>,
}

/// Carries out every `moved` block, and the moves implied by adding or removing `count`.
///
/// An object that changes type only gets its new address, and keeps its attributes and provider.
/// If there are errors, the state is left as it was.
pub(crate) fn apply(config: &Config, state: &mut State) -> (Moves, Diagnostics) {
    let (mut rules, mut diagnostics) = rule::explicit(config);
    if diagnostics.has_errors() {
        return (Moves::default(), diagnostics);
    }
    rules.extend(implied::rules(config, state, &rules));
    let rules = match order::sorted(&rules) {
        Ok(rules) => rules,
        Err(error) => return (Moves::default(), error.into()),
    };
    let (moves, warning) = relocate::run(&rules, state);
    diagnostics.extend(warning);
    (Moves { doubtful_sources: source::doubtful(config, state, &rules), ..moves }, diagnostics)
}

impl Moves {
    /// Where the objects now at `addr` were before.
    pub fn previous(&self, addr: &InstanceAddr) -> Option<&InstanceAddr> {
        self.previous.get(addr)
    }

    pub fn get_blocked_destination(&self, addr: &InstanceAddr) -> Option<&InstanceAddr> {
        self.blocked.get(addr)
    }

    /// Each new address, with the old one.
    pub fn iter(&self) -> impl Iterator<Item = (&InstanceAddr, &InstanceAddr)> {
        self.previous.iter()
    }

    /// Refuses a move away from something that the configuration still asks for. `declared` says
    /// whether one exact module instance or resource instance came out of the expansion.
    pub fn check_sources(&self, declared: &dyn Fn(&Target) -> bool) -> Diagnostics {
        self.doubtful_sources.iter().filter_map(|source| source.check(declared)).collect()
    }
}
