//! One operation on a folder: lock, recover, start providers, plan, apply, save. Never prints or prompts.

mod apply;
mod checks;
mod files;
mod format;
mod from_module;
mod history;
mod import;
mod init;
mod inspect;
mod launch;
mod lock_file;
mod open_store;
mod operator;
mod plan;
mod plan_file;
mod policy;
mod project;
mod providers;
mod run_context;
mod session;
mod state;
mod targets;
mod test;
mod timings;
mod unpushed;
mod versions;
mod workspaces;

pub use checks::Forecast;
pub use files::{cannot, read_all, read_bytes};
pub use firma_backend::{BackendSetup, Backup, RunControl, Snapshot, StateFlags, WarningSink};
pub use firma_engine::STACK_SIZE;
pub use firma_install::{InstallOptions, Progress};
pub use format::Formatted;
pub use history::Restoration;
pub use init::InitOptions;
pub use inspect::Catalogs;
pub use launch::{Launch, data_dir};
pub use lock_file::selected_versions;
pub use operator::Operator;
pub use plan::{PlanRequest, Planned};
pub use plan_file::Stored;
pub use policy::GuardFlags;
pub use project::Project;
pub use session::PARALLELISM;
pub use state::{HeldState, StateAccess};
pub use targets::{read_excludes, read_targets};
pub use test::TEST_DIRECTORY;
pub use timings::Timings;
pub use versions::Versions;
pub use workspaces::current_workspace;

/// The root module's folder. `-chdir` changes the process's own, so that every path in a message is
/// relative, as the user would write it.
fn root() -> &'static std::path::Path {
    std::path::Path::new(".")
}
