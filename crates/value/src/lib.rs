//! Types and values: unknowns, marks, conversion, paths, JSON and msgpack. Never parses HCL.

mod codec;
mod collection;
mod comparison;
mod convert;
mod convertible;
mod entries;
mod equality;
pub mod json;
mod marking;
mod marks;
pub mod msgpack;
mod number;
mod path;
mod refinements;
mod set;
mod size;
mod step_serde;
mod type_json;
mod types;
mod unify;
mod unknown;
mod value;
mod walk;

pub use entries::normalize;
pub use marks::Marks;
pub use number::{Decimal, Number, NumberError};
pub use path::{Path, Step, ValueError};
pub use refinements::{Bound, Refinements};
pub use size::ExpandedSize;
pub use types::{ObjectType, TupleType, Type};
pub use unify::unify;
pub use value::{Kind, Value};

/// An immutable, reference-counted string.
pub type Str = std::sync::Arc<str>;
