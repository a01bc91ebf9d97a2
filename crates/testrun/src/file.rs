//! The runs of one file, in order.

use std::time::Instant;

use firma_model::{FileResult, RunResult, TestStatus};
use firma_syntax::Diagnostics;

use crate::names::Outputs;
use crate::run::Prepared;
use crate::stacks::Stacks;
use crate::{Bench, LoadedFile, Product};

/// What the runs of a file hand on to each other.
#[derive(Default)]
struct Memory<'a> {
    stacks: Stacks<'a>,
    outputs: Outputs,
}

impl Bench<'_> {
    /// Runs one file. Whatever happens, it then destroys what the file made.
    pub fn run_file(&self, loaded: &LoadedFile) -> FileResult {
        let name = loaded.file.name.clone();
        let mut result = FileResult { name, runs: Vec::new(), failed_cleanups: Vec::new() };
        self.listener.file_started(&result.name);
        let mut memory = Memory::default();
        for (index, run) in loaded.file.runs.iter().enumerate() {
            let (started, mut diagnostics) = (Instant::now(), Diagnostics::default());
            let skips = self.runtime.stop.is_cancelled() || result.status() == TestStatus::Error;
            let (status, product) = match skips {
                true => (TestStatus::Skip, None),
                false => self
                    .attempt(loaded, index, &mut memory, &mut diagnostics)
                    .unwrap_or((TestStatus::Error, None)),
            };
            let (name, duration) = (run.name.clone(), started.elapsed());
            let ended = RunResult { name, status, diagnostics, duration };
            self.listener.run_ended(&result.name, &ended, product);
            result.runs.push(ended);
        }
        result.failed_cleanups = memory.stacks.clean_up(self, &result.name);
        self.listener.file_ended(&result);
        result
    }

    fn attempt<'a>(
        &self,
        loaded: &'a LoadedFile,
        index: usize,
        memory: &mut Memory<'a>,
        found: &mut Diagnostics,
    ) -> Option<(TestStatus, Option<Product>)> {
        let prepared = Prepared::new(self, loaded, index, &memory.outputs, found)?;
        let state = memory.stacks.state_for(&prepared);
        let ended = prepared.carry_out(state, self.runtime, found);
        memory.outputs.insert(prepared.run.name.clone(), ended.outputs);
        if let Some(state) = ended.state {
            memory.stacks.record(prepared, state);
        }
        Some((ended.status, ended.product))
    }
}
