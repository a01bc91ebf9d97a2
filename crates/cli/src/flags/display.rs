//! How a command's output looks, and whether it may prompt.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use firma_report::Look;
use firma_syntax::{Diagnostic, DiagnosticCategory, Span};

#[derive(Args)]
pub struct Display {
    /// Print JSON for programs, and never prompt
    #[arg(long, global = true)]
    pub json: bool,
    /// Write what -json prints to a file, and print text as usual
    #[arg(long, global = true, value_name = "FILE")]
    pub json_into: Option<PathBuf>,
    /// Ask for no variable and no migration, as with TF_INPUT=0. An approval is still read
    #[arg(long, global = true, default_value_t = true)]
    pub input: bool,
    /// Print no colours. NO_COLOR does the same
    #[arg(long, global = true)]
    no_color: bool,
    /// Print no progress lines, and of a plan only its counts and its story
    #[arg(long, global = true)]
    concise: bool,
    /// Print only the summary of each warning
    #[arg(long, global = true)]
    compact_warnings: bool,
    /// Print every one of several like warnings
    #[arg(long, global = true, default_value_t = true)]
    consolidate_warnings: bool,
    /// Print only the first of several like errors
    #[arg(long, global = true)]
    consolidate_errors: bool,
    /// Print sensitive values in plans, states and outputs
    #[arg(long, global = true)]
    show_sensitive: bool,
    /// Say on standard error where the time went
    #[arg(long, global = true)]
    pub timings: bool,
    /// Which modules' deprecation warnings are shown: module:all, module:local or module:none
    #[arg(long, global = true, value_name = "SCOPE", default_value = "module:all")]
    pub deprecation: Deprecation,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Deprecation {
    #[value(name = "module:all")]
    All,
    #[value(name = "module:local")]
    Local,
    #[value(name = "module:none")]
    None,
}

impl Deprecation {
    pub fn hides(self, diagnostic: &Diagnostic) -> bool {
        let is_fetched =
            |span: &Span| Path::new(span.file().name()).starts_with(firma_project::data_dir());
        matches!(
            diagnostic.category,
            Some(DiagnosticCategory::DeprecatedVariable | DiagnosticCategory::DeprecatedOutput)
        ) && match self {
            Self::All => false,
            Self::Local => diagnostic.span.as_ref().is_some_and(is_fetched),
            Self::None => true,
        }
    }
}

impl Display {
    pub fn look(&self) -> Look {
        let mut look = Look::detect(self.no_color);
        look.concise = self.concise;
        look.compact_warnings = self.compact_warnings;
        look.consolidate_warnings = self.consolidate_warnings;
        look.consolidate_errors = self.consolidate_errors;
        look.show_sensitive = self.show_sensitive;
        look
    }
}
