//! `firma taint` and `firma untaint`

use clap::Args;
use firma_model::InstanceAddr;
use firma_project::Backup;
use firma_syntax::Diagnostic;

use super::{DONE, Outcome};
use crate::context::Context;
use crate::flags::StateFiles;

#[derive(Args)]
pub struct Taint {
    /// A resource instance, such as 'aws_instance.web[0]'
    address: InstanceAddr,
    /// Succeed even if the state has no such object
    #[arg(long)]
    allow_missing: bool,
    #[command(flatten)]
    state: StateFiles,
}

impl Taint {
    pub fn run(self, context: &Context, tainted: bool) -> Outcome {
        let (address, verb) = (&self.address, if tainted { "taint" } else { "untaint" });
        let project = match tainted {
            true => context.project_for_edit()?,
            false => context.interruptible(context.project_of_any_version()?)?,
        };
        let mut held = project.hold_state(verb, &self.state.access(Backup::Beside))?;
        if self.allow_missing && held.state.instance(address).is_none() {
            let detail = format!("The state has no {address}, which -allow-missing permits.");
            context.ui.diagnostics(&[Diagnostic::warning("No such resource instance", detail)]);
            return DONE;
        }
        held.state.set_tainted(address, tainted)?;
        held.save()?;
        context.ui.say(&match tainted {
            true => format!("Resource instance {address} has been marked as tainted."),
            false => format!("Resource instance {address} has been successfully untainted."),
        });
        DONE
    }
}
