//! An engine with nothing real around it: a cloud, its provider and a journal, all in memory.

mod cloud;
mod provider;
mod run;
mod schema;
mod world;

pub use cloud::{Cloud, Failure, Object, set, text};
pub use provider::short;
pub use run::Run;
pub use world::{MemoryJournal, Sdk, World};
