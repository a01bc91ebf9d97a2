//! `firma state list`

use clap::Args;
use firma_model::Target;

use crate::commands::{DONE, Outcome};
use crate::context::Context;
use crate::flags::StateInput;

/// List the resource instances in the state
#[derive(Args)]
pub struct List {
    /// List only what is inside these modules or resources
    #[arg(value_name = "ADDRESS")]
    addresses: Vec<Target>,
    /// List only objects with this id
    #[arg(long)]
    id: Option<String>,
    #[command(flatten)]
    state: StateInput,
}

impl List {
    pub fn run(self, context: &Context) -> Outcome {
        let state = context.project_of_any_version()?.existing_state(&self.state.access())?;
        context.ui.list(state.list_instances(&self.addresses, self.id.as_deref())?)?;
        std::mem::forget(state);
        DONE
    }
}
