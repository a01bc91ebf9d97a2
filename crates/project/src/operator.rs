//! The person or program at the other end of an operation.

use firma_backend::WarningSink;
use firma_config::Variable;
use firma_install::Progress;
use firma_model::Observer;
use firma_syntax::Diagnostic;

/// Is told what happens, and asked what only a user can answer.
pub trait Operator: Observer {
    /// Warnings that do not wait for the operation's result.
    fn warn(&self, warnings: &[Diagnostic]);

    /// Shows warnings that come from threads which may outlive the operator.
    fn create_warning_sink(&self) -> WarningSink;

    /// A step in installing a module or a provider.
    fn progress(&self, progress: Progress);

    /// The text for a variable that has no value. `None` if nobody can be asked.
    fn ask_variable(&self, variable: &Variable) -> Result<Option<String>, Diagnostic>;

    /// Whether a state may be copied as the question says.
    fn confirm_copy(&self, question: &str) -> Result<bool, Diagnostic>;
}
