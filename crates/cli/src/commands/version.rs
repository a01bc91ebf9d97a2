//! `firma version`

use firma_install::platform;
use firma_model::REFERENCE_VERSION;
use firma_report::json;

use super::{DONE, Outcome};
use crate::context::Context;

pub fn run(context: &Context) -> Outcome {
    let selections = firma_project::selected_versions();
    context.ui.document(
        |out| {
            // Terragrunt and other wrappers learn from the start of this line what they may use.
            writeln!(out, "OpenTofu v{REFERENCE_VERSION} (firma {})", env!("CARGO_PKG_VERSION"))?;
            writeln!(out, "on {}", platform())?;
            selections
                .iter()
                .try_for_each(|(source, version)| writeln!(out, "+ provider {source} v{version}"))
        },
        |out| json::version(out, &platform(), &selections),
    )?;
    DONE
}
