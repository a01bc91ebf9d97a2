//! The `moved` blocks that would keep objects which a plan destroys only to create them elsewhere.

use std::fmt;

use firma_model::Target;
use serde::{Deserialize, Serialize};

/// Blocks for the root module, and what else it takes to use them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SuggestedMoves {
    /// How many destroyed objects the blocks would keep.
    pub object_count: usize,
    pub moves: Vec<Move>,
    /// The blocks whose instances have shifted, each with the new name that `moves` assume.
    pub renames: Vec<Move>,
}

impl SuggestedMoves {
    pub fn is_empty(&self) -> bool {
        self.object_count == 0
    }
}

/// Displays as a `moved` block.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Move {
    pub from: Target,
    pub to: Target,
}

impl fmt::Display for Move {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "moved {{\n  from = {}\n  to   = {}\n}}", self.from, self.to)
    }
}
