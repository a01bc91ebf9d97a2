//! Finds the objects that a plan destroys at one address, and creates or imports at another.
//!
//! Take `module.network` renamed to `module.core`, with a VPC and a security group named "web".
//! The plan has two deletes and two creates, and the new group's `vpc_id` is unknown.
//!
//! 1. `matching` pairs the VPCs, since they agree on the arguments that `forcing` finds.
//! 2. `substitution` evaluates the configuration as if the VPC had moved, so `vpc_id` is known.
//! 3. `matching` pairs the groups: they have the same name in the same VPC.
//!
//! From the pairs, `blocks` makes the `moved` blocks, `refusal` the refusals, and `auto_move` the
//! changes to the state with which `-auto-move` plans again.

mod auto_move;
mod blocks;
mod candidate;
mod digest;
mod duplicates;
mod forcing;
mod groups;
mod matching;
mod pairing;
mod refusal;
mod relocation;
mod siblings;
mod substitution;

use std::collections::HashMap;

use firma_model::{Change, InstanceAddr};
use firma_planfile::SuggestedMoves;

use super::Planner;
use crate::guard;
use crate::moves::AutoMoves;
use relocation::Relocation;

/// How sure it is that two objects are the same. The surest comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Confidence {
    /// They have the same id or name, or are children of objects that do.
    Named,
    /// They match one to one on their forcing arguments.
    ForcingArguments,
    /// They match, and so do others.
    Ambiguous,
    /// They look alike, which is enough for a suggestion only.
    Similar,
}

impl Confidence {
    const ALL: [Self; 4] = [Self::Named, Self::ForcingArguments, Self::Ambiguous, Self::Similar];
}

/// What shows that two objects are the same.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Evidence {
    Name,
    Arguments,
    /// Their forcing arguments are equal, and refer to a renamed parent.
    Parent,
    /// See `siblings`.
    SharedIndex,
    /// Their arguments are equal, and an object that reads them matches only if they are the same.
    Reader,
}

/// The object that `old` starts from is the one that `new` describes.
struct Rename<'c> {
    old: &'c Change,
    new: &'c Change,
    confidence: Confidence,
    evidence: Evidence,
    /// The old addresses of its renamed parent, and of that one's ancestors.
    ancestors: Vec<InstanceAddr>,
    relocation: Relocation,
}

impl Rename<'_> {
    /// Whether the write has to be ordered against the destroy, since both use one name.
    fn needs_order(&self) -> bool {
        self.old.action.destroys()
            && (self.new.action.creates() || self.relocation == Relocation::Move)
            && (self.confidence != Confidence::Similar
                || guard::stores_no_data(self.old.addr.type_name()))
    }
}

impl Planner<'_> {
    /// Adds the `renamed` refusals, and each destroyed object's successor, to the findings.
    /// Returns the moves to suggest, and those that the policy says to perform.
    pub(super) fn check_renames(&self) -> (SuggestedMoves, AutoMoves) {
        let mut findings = self.findings.lock();
        let changes = findings.iter().filter_map(|finding| finding.change.as_ref());
        let mut changes: Vec<_> = changes.filter(|change| change.deposed.is_none()).collect();
        if !self.is_in_earnest() || !changes.iter().any(|change| change.action.destroys()) {
            return Default::default();
        }
        changes.sort_unstable_by_key(|change| &change.addr);
        let mut renames = matching::find_renames(self, &changes);
        renames.extend(duplicates::find_duplicates(self, &changes, &renames));
        let blocks = blocks::build_blocks(self, &changes, &renames);
        let mut refusals = refusal::build_refusals(self, &changes, &renames, &blocks);
        let auto_moves = auto_move::select_moves(self, &renames);
        let ordered = renames.iter().filter(|rename| rename.needs_order());
        let mut successors: HashMap<_, _> =
            ordered.map(|rename| (rename.old.addr.clone(), rename.new.addr.clone())).collect();

        for finding in findings.iter_mut().filter(|finding| finding.deposed.is_none()) {
            // `protected` covers the types that need no `renamed` consent too.
            if let Some(block) = blocks.by_old_address.get(&finding.addr) {
                for refusal in &mut finding.refusals {
                    refusal.remediations.insert(0, refusal::suggest_blocks(block.to_string()));
                }
            }
            finding.refusals.extend(refusals.remove(&finding.addr));
            if let Some(change) = &mut finding.change {
                change.metadata.successor = successors.remove(&finding.addr);
            }
        }
        (blocks.suggested, auto_moves)
    }
}
