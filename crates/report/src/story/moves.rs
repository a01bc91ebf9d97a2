//! The wording of a plan's suggested `moved` blocks.

use std::fmt::Write as _;

use firma_eval::counted;
use firma_planfile::{Move, Plan, SuggestedMoves};

pub(crate) struct Suggestions<'p>(&'p SuggestedMoves);

/// `None` if nothing looks like a move.
pub(crate) fn suggestions(plan: &Plan) -> Option<Suggestions<'_>> {
    let suggested = &plan.guard.suggested_moves;
    (!suggested.is_empty()).then_some(Suggestions(suggested))
}

impl Suggestions<'_> {
    /// One sentence on what was found.
    pub(crate) fn finding(&self) -> String {
        let count = self.0.object_count;
        let seems = if count == 1 { "seems" } else { "seem" };
        format!("{} to be destroyed {seems} only to have moved.", counted(count, "object"))
    }

    /// What to do with the blocks.
    pub(crate) fn advice(&self) -> String {
        let mut advice = String::from("If so, use -auto-move, or paste this into the root module.");
        for Move { from, to } in &self.0.renames {
            let _ = write!(advice, " Also rename the block {from} to {to}, and what refers to it.");
        }
        if !self.0.renames.is_empty() {
            advice += " The count indexes have shifted, and no moved block may start from an address \
                       that is still declared. With for_each, they would not shift again.";
        }
        advice
    }

    pub(crate) fn blocks(&self) -> String {
        self.0.moves.iter().map(Move::to_string).collect::<Vec<_>>().join("\n\n")
    }
}
