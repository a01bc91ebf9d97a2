//! `firma import`

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use firma_model::InstanceAddr;
use firma_project::{Backup, PARALLELISM, Versions};

use super::{DONE, Outcome};
use crate::context::Context;
use crate::flags::{StateFiles, parse_parallelism};

/// Start to track an object that exists already
#[derive(Args)]
pub struct Import {
    /// An instance of a resource that the configuration declares
    address: InstanceAddr,
    /// The id by which its provider imports it
    id: String,
    /// Read the configuration from this folder. The state and variable files are still this one's
    #[arg(long, value_name = "DIR", default_value = ".")]
    config: PathBuf,
    /// How many objects are worked on at once
    #[arg(long, value_name = "N", default_value_t = PARALLELISM, value_parser = parse_parallelism)]
    parallelism: NonZeroUsize,
    #[command(flatten)]
    state: StateFiles,
}

impl Import {
    pub fn run(self, context: &Context) -> Outcome {
        let access = self.state.access(Backup::Beside);
        let warnings = context
            .interruptible(context.project_in(&self.config, Versions::PassedOver)?)?
            .import(&self.address, &self.id, &access, self.parallelism)?;
        context.ui.diagnostics(&warnings);
        context.ui.say(&format!("Import successful! The state now tracks {}.", self.address));
        DONE
    }
}
