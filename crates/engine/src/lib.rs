//! Validate, plan, order, apply, and the guard. Never touches the network, a process or the terminal.

mod apply;
mod compare;
mod conflict;
mod dag;
mod examine;
mod file_reads;
mod graph;
mod guard;
mod import;
mod inspect;
mod instance;
mod moves;
mod object;
mod order;
mod outputs;
mod plan;
mod runtime;
mod schedule;
mod schemas;
mod sequence;
mod steps;
mod validate;
mod walk;

pub use apply::apply;
pub use examine::examine;
pub use guard::consent::consent;
pub use import::import;
pub use inspect::inspect;
pub use plan::{check_allow_flags, plan};
pub use runtime::Runtime;
pub use schedule::STACK_SIZE;
pub use schemas::schemas;
pub use steps::steps;
pub use validate::validate;
pub use walk::{Variables, Verdict, holds};
