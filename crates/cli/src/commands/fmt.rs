//! `firma fmt`

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use firma_project::Formatted;
use firma_report::text::printable;
use firma_syntax::Diagnostics;

use super::Outcome;
use crate::context::Context;

/// Rewrite configuration, variable and test files in the standard layout
#[derive(Args)]
pub struct Fmt {
    /// Files or folders, or "-" for standard input. The default is the current folder
    #[arg(value_name = "TARGET")]
    targets: Vec<PathBuf>,
    /// Do not name the files that differ
    #[arg(long, default_value_t = true)]
    list: bool,
    /// Change no file
    #[arg(long, default_value_t = true)]
    write: bool,
    /// Show the differences
    #[arg(long)]
    diff: bool,
    /// Change no file, and exit with 3 if any differs
    #[arg(long)]
    check: bool,
    /// Go into subfolders too
    #[arg(long)]
    recursive: bool,
}

impl Fmt {
    pub fn run(mut self, context: &Context) -> Outcome {
        let from_input = self.targets == [PathBuf::from("-")];
        self.write &= !from_input && !self.check;
        self.list &= !from_input;
        let files = match from_input {
            true => vec![Formatted::read("<stdin>".into(), std::io::stdin())],
            false => Formatted::find(&self.targets, self.recursive),
        };
        let (mut errors, mut any_differs) = (Diagnostics::default(), false);
        for file in files {
            let Some(file) = errors.collect_result(file) else { continue };
            any_differs |= file.differs();
            context.ui.print(|out| self.report(out, &file))?;
            if self.write && file.differs() {
                errors.collect_result(file.write());
            }
        }
        context.ui.diagnostics(&errors);
        Ok(ExitCode::from(if errors.has_errors() {
            2
        } else {
            3 * u8::from(self.check && any_differs)
        }))
    }

    fn report(&self, out: &mut dyn Write, file: &Formatted) -> std::io::Result<()> {
        let (name, before) = (printable(file.before.name()), file.before.text());
        if self.list && file.differs() {
            writeln!(out, "{name}")?;
        }
        if self.diff && file.differs() {
            let diff = similar::TextDiff::from_lines(before, &file.after);
            write!(
                out,
                "{}",
                diff.unified_diff().header(&format!("old/{name}"), &format!("new/{name}"))
            )?;
        }
        if !(self.list || self.write || self.diff || self.check) {
            out.write_all(file.after.as_bytes())?;
        }
        Ok(())
    }
}
