//! Everything outside the engine that a run may use.

use std::path::Path;

use firma_model::{
    CancellationToken, CommandRunner, Observer, ProviderFactory, ProvisionerRegistry,
};

#[derive(Clone, Copy)]
pub struct Runtime<'a> {
    pub providers: &'a dyn ProviderFactory,
    pub provisioners: &'a dyn ProvisionerRegistry,
    pub commands: &'a dyn CommandRunner,
    pub observer: &'a dyn Observer,
    pub stop: &'a CancellationToken,
    /// How many objects are worked on at once.
    pub parallelism: usize,
    pub workspace: &'a str,
    /// The root module's folder, from which relative paths start.
    pub base_dir: &'a Path,
    /// `path.cwd`: the absolute folder in which the user stands, before `-chdir`.
    pub cwd: &'a Path,
}
