//! The provisioners, by name.

mod arguments;
mod connection;
mod file;
mod local_exec;
mod remote_exec;
mod ssh;

use std::path::PathBuf;
use std::sync::Arc;

use firma_model::{Block, Provisioner, ProvisionerRegistry};

use file::File;
use local_exec::LocalExec;
use remote_exec::RemoteExec;

/// All provisioners that firma has.
pub struct BuiltinProvisioners {
    file: File,
    local_exec: LocalExec,
    remote_exec: RemoteExec,
}

impl BuiltinProvisioners {
    /// Relative paths start from `base_dir`.
    pub fn new(base_dir: impl Into<PathBuf>) -> Self {
        let base_dir = base_dir.into();
        Self {
            file: File { base_dir: base_dir.clone() },
            local_exec: LocalExec { base_dir: base_dir.clone() },
            remote_exec: RemoteExec { base_dir },
        }
    }
}

impl ProvisionerRegistry for BuiltinProvisioners {
    fn get(&self, name: &str) -> Option<&dyn Provisioner> {
        match name {
            "local-exec" => Some(&self.local_exec),
            "file" => Some(&self.file),
            "remote-exec" => Some(&self.remote_exec),
            _ => None,
        }
    }

    fn connection_schema(&self) -> Arc<Block> {
        connection::SCHEMA.clone()
    }
}
