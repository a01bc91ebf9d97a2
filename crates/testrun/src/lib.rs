//! Runs `.tftest.hcl` files, with mocks. Never prints.

mod assertions;
mod expectations;
mod fake;
mod file;
mod names;
mod overrides;
mod providers;
mod run;
mod stacks;
mod transcript;

use std::sync::Arc;

use firma_config::{Config, Inputs, TestFile};
use firma_engine::Runtime;
use firma_model::{FileResult, RunResult, Schemas};
use firma_planfile::Plan;
use firma_state::State;
use firma_syntax::Diagnostics;

pub use overrides::check_overrides;

/// A test file, and for each of its runs the configuration that it tests.
pub struct LoadedFile {
    pub file: TestFile,
    pub configs: Vec<Arc<Config>>,
}

/// What tests run on.
pub struct Bench<'a> {
    pub runtime: &'a Runtime<'a>,
    /// For destroying what tests made. An interrupt must leave its providers and its stop alone.
    pub cleanup: &'a Runtime<'a>,
    pub inputs: &'a Inputs,
    pub listener: &'a dyn Listener,
}

/// What a run came to, for those who ask to see it.
pub enum Product {
    Plan(Box<Plan>),
    State(Box<State>, Schemas),
}

/// A state that the tests of a file have filled.
#[derive(Clone, Copy)]
pub struct Remains<'a> {
    pub file: &'a str,
    /// The last run that changed it.
    pub run: &'a str,
    pub state: &'a State,
}

/// Is told what happens, in order.
pub trait Listener {
    /// The runs of a file are about to begin.
    fn file_started(&self, file: &str);

    /// A run has ended, or is skipped.
    fn run_ended(&self, file: &str, result: &RunResult, product: Option<Product>);

    /// All the runs of a file have ended, and so has its cleanup.
    fn file_ended(&self, result: &FileResult);

    /// After an interrupt: these objects exist, and are about to be destroyed.
    fn interrupted(&self, remains: Remains);

    /// These objects could not be destroyed, and no other state tracks them.
    fn left_behind(&self, remains: Remains, errors: Diagnostics);
}
