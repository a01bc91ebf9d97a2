//! A tree of modules, loaded and checked; schema-driven decoding; variables' inputs, test files and
//! `firma.hcl`. Never calls a provider.

mod check;
mod computed;
pub mod decode;
mod early;
mod inputs;
mod load;
mod module;
mod parse;
pub mod policy;
mod reference;
mod test_file;
mod tree;

pub use check::{Place, is_deprecated_output};
pub use decode::{Bound, Decoded};
pub use early::EarlyScope;
pub use inputs::{Assignment, Given, InputFile, Inputs};
pub use load::{FoundModule, LoadOptions, Loader, ModuleFinder, ModuleRequest, Sources};
pub use module::*;
pub use reference::{Reference, Subject, references};
pub use test_file::*;
pub use tree::Config;
