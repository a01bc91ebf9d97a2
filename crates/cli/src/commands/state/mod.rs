//! `firma state`

mod history;
mod list;
mod mv;
mod pull;
mod push;
mod replace_provider;
mod restore;
mod rm;
mod show;

use clap::Subcommand;

use super::Outcome;
use crate::context::Context;
use crate::flags::StateInput;
use crate::ui::Format;

/// Read or edit the state. No real object is touched
#[derive(Subcommand)]
pub enum State {
    #[command(alias = "ls")]
    List(list::List),
    Show(show::Show),
    /// Print the whole state, as it would be stored
    Pull,
    Push(push::Push),
    #[command(alias = "move")]
    Mv(mv::Mv),
    #[command(alias = "remove")]
    Rm(rm::Rm),
    ReplaceProvider(replace_provider::ReplaceProvider),
    /// List the snapshots of the state that this machine has kept
    History(StateInput),
    Restore(restore::Restore),
}

impl State {
    pub fn format(&self) -> Format {
        if matches!(self, Self::Show(_) | Self::Pull) { Format::Document } else { Format::Events }
    }

    pub fn run(self, context: &Context) -> Outcome {
        match self {
            Self::List(command) => command.run(context),
            Self::Show(command) => command.run(context),
            Self::Pull => pull::run(context),
            Self::Push(command) => command.run(context),
            Self::Mv(command) => command.run(context),
            Self::History(state) => history::run(context, &state),
            Self::Restore(command) => command.run(context),
            Self::Rm(command) => command.run(context),
            Self::ReplaceProvider(command) => command.run(context),
        }
    }
}
