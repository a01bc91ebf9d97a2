//! `firma force-unlock`

use clap::Args;

use super::{DONE, Outcome};
use crate::context::Context;

/// Remove a lock on the state that its holder left behind
#[derive(Args)]
pub struct ForceUnlock {
    /// The id that the locking error gave
    lock_id: String,
    /// Do not ask first
    #[arg(long)]
    force: bool,
}

impl ForceUnlock {
    pub fn run(self, context: &Context) -> Outcome {
        let project = context.project_of_any_version()?;
        if !self.force {
            let question =
                "Remove the lock? If its holder still runs, two may then write the state.";
            context.ui.prompt.require_approval(question, "-force")?;
        }
        project.force_unlock(&self.lock_id)?;
        context.ui.say("The state has been unlocked.");
        DONE
    }
}
