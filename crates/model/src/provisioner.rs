//! The interface from the engine to provisioners.

use std::sync::Arc;

use firma_value::Value;

use crate::{Block, CancellationToken, ProviderDiagnostic};

/// One type of `provisioner` block. All arguments are unmarked values.
pub trait Provisioner: Send + Sync {
    fn schema(&self) -> Arc<Block>;
    /// `config` may contain unknown values.
    fn validate(&self, config: &Value) -> Vec<ProviderDiagnostic>;
    /// Calls `on_output` with each line of output, and returns early on `cancellation`.
    /// `connection` is null if there is no `connection` block.
    fn run(
        &self,
        config: &Value,
        connection: &Value,
        on_output: &(dyn Fn(&str) + Sync),
        cancellation: &CancellationToken,
    ) -> Result<(), ProviderDiagnostic>;
}

pub trait ProvisionerRegistry: Send + Sync {
    fn get(&self, name: &str) -> Option<&dyn Provisioner>;
    /// The schema of a `connection` block.
    fn connection_schema(&self) -> Arc<Block>;
}
