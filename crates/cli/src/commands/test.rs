//! `firma test`

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use firma_model::{FileResult, RunResult, TestStatus};
use firma_project::Project;
use firma_report::{TestEvent, junit};
use firma_syntax::Diagnostics;
use firma_testrun::{Listener, Product, Remains};

use super::Outcome;
use crate::context::Context;
use crate::flags::TestDirectory;
use crate::ui::Ui;

/// Run the test files: plan or apply, check the assertions, and destroy what was made
#[derive(Args)]
pub struct Test {
    /// Run only this test file
    #[arg(long, value_name = "FILE")]
    filter: Vec<PathBuf>,
    /// Show each run's plan or state
    #[arg(long)]
    verbose: bool,
    /// Also write the results to a file, as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit_xml: Option<PathBuf>,
    #[command(flatten)]
    tests: TestDirectory,
}

impl Test {
    pub fn run(self, context: &Context) -> Outcome {
        let ui = &context.ui;
        let mut project = context.interruptible_project()?;
        let files = project.load_tests(&self.tests.path, &self.filter, &context.assignments)?;
        // A report that cannot be written is best known before the tests take their time.
        let create = |path| {
            File::create(path)
                .map(|it| (path, it))
                .map_err(|it| firma_project::cannot("write", path, &it))
        };
        let report = self.junit_xml.as_deref().map(create).transpose()?;

        let outline: Vec<_> = files.iter().map(|loaded| &loaded.file).collect();
        ui.each_view(|view| view.test(TestEvent::Found(&outline)));
        let teller = Teller { ui, project: &project, verbose: self.verbose };
        let results = project.test(&files, &teller)?;
        let was_interrupted = context.launch.stop().is_cancelled();
        ui.each_view(|view| view.test(TestEvent::Summary { results: &results, was_interrupted }));
        if let Some((path, file)) = report {
            let mut out = BufWriter::new(file);
            junit(&mut out, &results)
                .and_then(|()| out.flush())
                .map_err(|it| firma_project::cannot("write", path, &it))?;
        }
        let has_failed = results.iter().any(|file| file.status() > TestStatus::Pass);
        Ok(ExitCode::from(u8::from(has_failed || was_interrupted)))
    }
}

struct Teller<'a> {
    ui: &'a Ui,
    project: &'a Project<'a>,
    verbose: bool,
}

impl Teller<'_> {
    fn tell(&self, event: TestEvent) {
        self.ui.each_view(|view| view.test(event));
    }
}

impl Listener for Teller<'_> {
    fn file_started(&self, file: &str) {
        self.tell(TestEvent::Started(file));
    }

    fn run_ended(&self, file: &str, result: &RunResult, product: Option<Product>) {
        let run = &*result.name;
        self.tell(TestEvent::Run { file, result });
        match product.as_ref().filter(|_| self.verbose) {
            Some(Product::Plan(plan)) => self.tell(TestEvent::Plan { file, run, plan }),
            Some(Product::State(state, schemas)) => {
                self.tell(TestEvent::State { file, run, state, schemas });
            }
            None => {}
        }
        self.tell(TestEvent::Diagnostics { file, run, all: &self.ui.shown(&result.diagnostics) });
    }

    fn file_ended(&self, result: &FileResult) {
        self.tell(TestEvent::File(result));
    }

    fn interrupted(&self, Remains { file, run, state }: Remains) {
        self.tell(TestEvent::Interrupted { file, run, state });
    }

    fn left_behind(&self, Remains { file, run, state }: Remains, mut errors: Diagnostics) {
        let saved = errors.collect_result(self.project.save_remains(state));
        self.tell(TestEvent::Diagnostics { file, run, all: &errors });
        self.tell(TestEvent::LeftBehind { file, run, state, saved: saved.as_deref() });
    }
}
