//! A whole plan, with its configuration, prior state and schemas, saved and loaded. Never plans.

mod change;
mod container;
mod document;
mod known;
mod origin;
mod plan;
mod suggestions;
#[cfg(test)]
mod tests;
mod trace;
mod values;

pub use container::is_plan;
pub use document::{decode, encode};
pub use known::{FileRead, FileReads, KnownValues};
pub use origin::Origin;
pub use plan::*;
pub use suggestions::{Move, SuggestedMoves};
pub use trace::{Quality, Trace, Traces};
