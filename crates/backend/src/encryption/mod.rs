//! Encryption of states, journals and plans, in OpenTofu's format.

mod blocks;
mod cipher;
mod config;
mod key;
mod key_providers;
mod kms;
mod pbkdf2;

use std::collections::BTreeMap;

pub use cipher::Cipher;

/// What the `encryption` block and `TF_ENCRYPTION` ask for. The default encrypts nothing.
#[derive(Clone, Default)]
pub struct Encryption {
    state: Cipher,
    plan: Cipher,
    remote_default: Cipher,
    remote: BTreeMap<String, Cipher>,
}

impl Encryption {
    /// For the state, its backups, its history and its journal.
    pub fn state(&self) -> &Cipher {
        &self.state
    }

    /// For saved plans.
    pub fn plan(&self) -> &Cipher {
        &self.plan
    }

    /// For the `terraform_remote_state` data source with a name such as `module.name[0]`.
    pub(crate) fn remote_state(&self, name: Option<&str>) -> &Cipher {
        name.and_then(|name| self.remote.get(name)).unwrap_or(&self.remote_default)
    }
}
