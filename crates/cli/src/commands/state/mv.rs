//! `firma state mv`

use std::path::PathBuf;

use clap::Args;
use firma_model::Target;
use firma_project::{Backup, StateAccess, StateFlags};

use crate::commands::{DONE, Outcome};
use crate::context::Context;
use crate::flags::StateFiles;

/// Give a module, resource or instance another address, or move it to another state file
#[derive(Args)]
pub struct Mv {
    /// Its address now
    source: Target,
    /// Its new address
    destination: Target,
    /// Only say what would move
    #[arg(long)]
    dry_run: bool,
    /// Keep the previous content of -state-out in this file
    #[arg(long, value_name = "FILE")]
    backup_out: Option<PathBuf>,
    #[command(flatten)]
    state: StateFiles,
}

impl Mv {
    pub fn run(mut self, context: &Context) -> Outcome {
        // Here -state-out names a second state, which receives what moves.
        let other = self.state.state_out.take();
        let access = self.state.access(Backup::Timestamped);
        let project = context.project_for_edit()?;
        let other = match other {
            Some(path) if project.holds_state_in(&path, &access)? => None,
            other => other,
        };
        let mut from = project.hold_state("state-mv", &access)?.existing()?;
        let open_other = |path| {
            let backup = StateFiles::backup(self.backup_out.as_ref(), Backup::Timestamped);
            let files = StateFlags { state: Some(path), state_out: None, backup };
            project.hold_local_state("state-mv", &StateAccess { files, lock: access.lock })
        };
        let mut to = other.map(open_other).transpose()?;
        let moves = match &mut to {
            Some(to) => from.state.move_into(&mut to.state, &self.source, &self.destination)?,
            None => from.state.move_within(&self.source, &self.destination)?,
        };
        let verb = if self.dry_run { "Would move" } else { "Move" };
        context.ui.list(moves.iter().map(|(from, to)| format!("{verb} \"{from}\" to \"{to}\"")))?;
        if !self.dry_run {
            // The receiver goes first: after a crash in between, an object is in both, not in neither.
            to.into_iter().chain([from]).try_for_each(|held| held.save())?;
            context.ui.say(&format!("Successfully moved {} object(s).", moves.len()));
        }
        DONE
    }
}
