//! Providers and modules: registries, mirrors, the cache and the lock file. Never runs a plan.

mod archive;
mod cache_usage;
mod cli_config;
mod download;
mod files;
mod folder;
mod modules;
mod parallel;
mod progress;
mod providers;
mod registry;

pub use cache_usage::{CacheContent, CacheItem, list_cache_items};
pub use cli_config::CliConfig;
pub use folder::{Folder, cache_dir};
pub use modules::{InstalledModules, ModuleInstaller, build_git_command, resolve_release};
pub use progress::Progress;
pub use providers::{
    InstallOptions, Installed, LockFile, LockedProvider, Mirror, Requirements, install_providers,
    installed_providers, lock_providers, mirror_providers, platform,
};
pub use registry::{Account, Login};

/// A sentence about a failure of the operating system.
fn system(error: std::io::Error) -> String {
    format!("The system reports: {error}.")
}
