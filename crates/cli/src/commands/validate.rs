//! `firma validate`

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use firma_project::{Project, Versions};
use firma_report::json;

use super::Outcome;
use crate::context::Context;
use crate::flags::TestDirectory;

/// Check the configuration, with no state and no remote service
#[derive(Args)]
pub struct Validate {
    /// Read the configuration from this folder. Modules and providers are still this one's
    #[arg(value_name = "DIR", default_value = ".")]
    dir: PathBuf,
    /// Leave out the test files
    #[arg(long)]
    no_tests: bool,
    #[command(flatten)]
    tests: TestDirectory,
}

impl Validate {
    pub fn run(self, context: &Context) -> Outcome {
        let ui = &context.ui;
        let validate = |mut project: Project| {
            let mut found = project.validate();
            if !self.no_tests {
                project.validate_tests(&self.tests.path, &mut found);
            }
            found
        };
        let found = context
            .project_in(&self.dir, Versions::Enforced)
            .map_or_else(|errors| errors, validate);
        let shown = ui.shown(&found);
        if ui.prints_text() {
            ui.diagnostics(&shown);
        }
        let verdict = match (found.has_errors(), shown.is_empty()) {
            (true, _) => "",
            (false, true) => "Success! The configuration is valid.\n",
            (false, false) => "Success! The configuration is valid, with the warnings above.\n",
        };
        ui.document(|out| out.write_all(verdict.as_bytes()), |out| json::validation(out, &shown))?;
        Ok(ExitCode::from(u8::from(found.has_errors())))
    }
}
