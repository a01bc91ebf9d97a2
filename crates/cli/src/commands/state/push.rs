//! `firma state push`

use std::path::PathBuf;

use clap::Args;

use crate::commands::{DONE, Outcome};
use crate::context::Context;
use crate::flags::Locking;

/// Replace the stored state with a file
#[derive(Args)]
pub struct Push {
    /// A state file, or "-" for standard input
    file: PathBuf,
    /// Do it even if the stored state is newer, unrelated or unreadable
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    locking: Locking,
}

impl Push {
    pub fn run(self, context: &Context) -> Outcome {
        let bytes = match self.file.as_os_str() == "-" {
            true => firma_project::read_all(&self.file, std::io::stdin())?,
            false => firma_project::read_bytes(&self.file)?,
        };
        let project = context.project_for_edit()?;
        let state = project.decode_state(&self.file, bytes)?;
        project.push_state(state, self.force, &self.locking.access())?;
        DONE
    }
}
