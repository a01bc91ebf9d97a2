//! `firma workspace`

use std::path::PathBuf;
use std::time::Duration;

use clap::Subcommand;

use super::{DONE, Outcome};
use crate::context::Context;
use crate::flags::Locking;

/// Keep several states for one configuration
#[derive(Subcommand)]
pub enum Workspace {
    /// List the workspaces, and mark the current one
    List,
    /// Name the current workspace
    Show,
    /// Make a workspace the current one
    Select {
        /// Its name
        name: String,
        /// Create it if it does not exist
        #[arg(long)]
        or_create: bool,
    },
    /// Create a workspace, and make it the current one
    New {
        /// Its name
        name: String,
        /// Start from a copy of this state file
        #[arg(long, value_name = "FILE")]
        state: Option<PathBuf>,
        #[command(flatten)]
        locking: Locking,
    },
    /// Delete a workspace and its state
    Delete {
        /// Its name
        name: String,
        /// Do it even if the state tracks objects, which are then forgotten
        #[arg(long)]
        force: bool,
        #[command(flatten)]
        locking: Locking,
    },
}

impl Workspace {
    pub fn run(self, context: &Context) -> Outcome {
        let ui = &context.ui;
        let created = |name| ui.say(&format!("Created and switched to workspace {name:?}!"));
        match self {
            Self::Show => ui.list([firma_project::current_workspace()?])?,
            Self::List => {
                let project = context.project_of_any_version()?;
                let mark = |name: &str| if name == project.workspace() { '*' } else { ' ' };
                ui.list(project.workspaces()?.iter().map(|name| format!("{} {name}", mark(name))))?;
            }
            Self::Select { name, or_create } => {
                let project = context.project_of_any_version()?;
                if or_create && !project.workspaces()?.contains(&name) {
                    project.create_workspace(&name, None, Some(Duration::ZERO))?;
                    created(name);
                } else {
                    project.select_workspace(&name)?;
                    ui.say(&format!("Switched to workspace {name:?}."));
                }
            }
            Self::New { name, state, locking } => {
                context.interruptible(context.project_of_any_version()?)?.create_workspace(
                    &name,
                    state.as_deref(),
                    locking.timeout(),
                )?;
                created(name);
            }
            Self::Delete { name, force, locking } => {
                context.interruptible(context.project_of_any_version()?)?.delete_workspace(
                    &name,
                    force,
                    locking.timeout(),
                )?;
                ui.say(&format!("Deleted workspace {name:?}!"));
            }
        }
        DONE
    }
}
