//! `firma state restore`

use clap::Args;
use firma_project::StateAccess;

use crate::commands::{DONE, Outcome};
use crate::context::Context;
use crate::flags::{Locking, StateInput};

/// Replace the state with an earlier snapshot
#[derive(Args)]
pub struct Restore {
    /// A serial that "state history" lists
    serial: u64,
    /// Do not ask first
    #[arg(long)]
    auto_approve: bool,
    #[command(flatten)]
    locking: Locking,
    #[command(flatten)]
    state: StateInput,
}

impl Restore {
    pub fn run(self, context: &Context) -> Outcome {
        let Self { serial, auto_approve, locking, state } = self;
        let project = context.project_for_edit()?;
        let access = StateAccess { lock: locking.timeout(), ..state.access() };
        let restoration = project.restore(serial, &access)?;
        match &restoration.forgotten {
            Ok(all) => context.ui.list(all.iter().map(|it| format!("Will forget {it}")))?,
            Err(error) => context.ui.say(&format!(
                "The present state cannot be read, and will be overwritten: {}",
                error.detail.lines().next().unwrap_or_default()
            )),
        }
        if !project.keeps_history()? {
            context.ui.say("This cannot be undone, since no history of this state is kept. To keep a copy, run \"firma state pull\" first.");
        }
        if !auto_approve {
            let question = format!("Go back to serial {serial}? No real object is changed.");
            context.ui.prompt.require_approval(&question, "-auto-approve")?;
        }
        restoration.save()?;
        context.ui.say(&format!("The state is again as it was at serial {serial}."));
        DONE
    }
}
