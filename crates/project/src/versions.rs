//! `required_version`. As in OpenTofu, one that does not fit stops whatever plans, or edits or
//! exports the state, but not what only looks.

use firma_install::InstalledModules;
use firma_syntax::{Diagnostic, DiagnosticCategory, Diagnostics};

use crate::Project;

/// What becomes of a module that asks for another version.
#[derive(Clone, Copy)]
pub enum Versions {
    Enforced,
    PassedOver,
}

impl Project<'_> {
    /// Refuses an installed module that asks for another version. The modules' other faults do not
    /// count, so that the state stays within reach while they are being mended.
    pub fn check_versions(&mut self) -> Result<(), Diagnostics> {
        let modules = InstalledModules::open(&self.folder);
        let found = self.load_with(&modules, &[]).err().into_iter().flatten();
        let is_unmet =
            |it: &Diagnostic| it.category == Some(DiagnosticCategory::UnsupportedVersion);
        found.filter(is_unmet).collect::<Diagnostics>().into_result(())
    }
}
