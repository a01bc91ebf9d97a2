//! `firma state rm`

use clap::Args;
use firma_model::Target;
use firma_project::Backup;

use crate::commands::{DONE, Outcome};
use crate::context::Context;
use crate::flags::StateFiles;

/// Forget objects, without destroying them
#[derive(Args)]
pub struct Rm {
    /// Modules, resources or instances
    #[arg(value_name = "ADDRESS", required = true)]
    addresses: Vec<Target>,
    /// Only say what would be forgotten
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    state: StateFiles,
}

impl Rm {
    pub fn run(self, context: &Context) -> Outcome {
        let project = context.project_for_edit()?;
        let mut held =
            project.hold_state("state-rm", &self.state.access(Backup::Timestamped))?.existing()?;
        let removed = held.state.remove_targets(&self.addresses);
        if self.dry_run {
            match removed {
                Ok(all) => context.ui.list(all.iter().map(|it| format!("Would remove {it}")))?,
                Err(none) => context.ui.say(&format!("Would remove nothing. {}", none.detail)),
            }
            return DONE;
        }
        let removed = removed?;
        held.save()?;
        context.ui.list(removed.iter().map(|address| format!("Removed {address}")))?;
        context.ui.say(&format!("Successfully removed {} resource instance(s).", removed.len()));
        DONE
    }
}
