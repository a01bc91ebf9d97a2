//! Where the state lives: locks, journal, history, encryption. Never looks inside an object.

mod backend;
mod commit_queue;
mod damage;
mod data_dir;
mod encryption;
mod history;
mod init;
mod local;
mod lock_info;
mod migrate;
mod private_file;
mod recovery_notice;
mod remote;
mod rescue;
mod run_control;
mod settings;
#[cfg(test)]
mod tests;

pub use backend::{Backend, DEFAULT_WORKSPACE, read_remote_state, read_state_file};
pub use data_dir::DataDir;
pub use encryption::{Cipher, Encryption};
pub use history::{History, Snapshot, Summary};
pub use init::BackendSetup;
pub use local::{Backup, StateFlags};
pub use migrate::Dialogue;
pub use private_file::write_private;
pub use rescue::list_rescue_files;
pub use run_control::{RunControl, WarningSink};
pub use settings::{Declared, Override, Settings};
