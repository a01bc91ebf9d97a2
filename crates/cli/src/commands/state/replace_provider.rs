//! `firma state replace-provider`

use clap::Args;
use firma_model::ProviderSource;
use firma_project::Backup;

use crate::commands::{DONE, Outcome};
use crate::context::Context;
use crate::flags::StateFiles;

/// Hand all resources of one provider to another
#[derive(Args)]
pub struct ReplaceProvider {
    /// The source address of their provider now, such as hashicorp/aws
    from: ProviderSource,
    /// That of their new provider
    to: ProviderSource,
    /// Do not ask first
    #[arg(long)]
    auto_approve: bool,
    #[command(flatten)]
    state: StateFiles,
}

impl ReplaceProvider {
    pub fn run(self, context: &Context) -> Outcome {
        let (ui, from, to) = (&context.ui, &self.from, &self.to);
        let project = context.project_for_edit()?;
        let access = self.state.access(Backup::Timestamped);
        let mut held = project.hold_state("state-replace-provider", &access)?.existing()?;
        let changed = held.state.replace_provider(from, to);
        if changed.is_empty() {
            ui.say("No matching resources found.");
            return DONE;
        }
        ui.say(&format!("These resources go from {from} to {to}:"));
        ui.list(changed.iter().map(|address| format!("  {address}")))?;
        if !self.auto_approve {
            ui.prompt.require_approval("Do you want to make these changes?", "-auto-approve")?;
        }
        held.save()?;
        ui.say(&format!("Successfully replaced provider for {} resources.", changed.len()));
        DONE
    }
}
