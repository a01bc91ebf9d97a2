//! Expressions, templates and functions over a scope that the caller supplies. Knows no resource.

mod constraint;
mod describe;
mod evaluator;
mod file_tracker;
mod functions;
mod memo;
mod prefix;
mod scope;

pub use constraint::{Constraint, type_constraint};
pub use describe::{counted, describe};
pub use evaluator::{Evaluator, constant};
pub use file_tracker::{FileCall, FileTracker};
pub use functions::{Parameter, Signature, signatures, yaml_document};
pub use memo::Memo;
pub use scope::{Host, Outside, Read, Resolved, Scope, path_step};
