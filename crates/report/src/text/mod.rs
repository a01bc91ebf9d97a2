//! Text for people. Nothing here shows a secret unless asked, or lets users' text steer a terminal.

pub(crate) mod change;
pub(crate) mod diagnostic;
mod diff;
mod escape;
mod graph;
pub(crate) mod guard;
pub(crate) mod plan;
mod providers;
mod state;
pub(crate) mod story;
mod value;
pub(crate) mod why;

pub use escape::printable;
pub use graph::Graph;
pub use providers::providers;
pub use state::{objects, outputs, state};
pub use value::{type_of, value};
pub use why::why;
