//! The providers' lock file apart from `init`: writing it, reading it, and mirroring what it selects.

use std::collections::BTreeMap;
use std::path::Path;

use firma_install::{LockFile, Mirror};
use firma_model::ProviderSource;
use firma_syntax::{Diagnostic, Diagnostics};

use crate::{Project, root};

impl Project<'_> {
    /// Writes the lock file's entries for `only`, or if that is empty for every provider.
    pub fn lock_providers(
        &mut self,
        only: &[ProviderSource],
        platforms: &[String],
        mirror: Option<Mirror>,
    ) -> Result<(), Diagnostics> {
        let mut wanted = self.requirements()?;
        if let Some(stray) = only.iter().find(|source| !wanted.contains_key(source)) {
            let detail = "\"firma providers\" shows those that are.";
            return Err(Diagnostic::error(
                format!("Provider {stray} is not required here"),
                detail,
            )
            .into());
        }
        wanted.retain(|source, _| only.is_empty() || only.contains(source));
        let (cli_config, progress) =
            (self.launch.cli_config()?, |progress| self.operator.progress(progress));
        self.settle(firma_install::lock_providers(
            &self.folder,
            cli_config,
            &wanted,
            platforms,
            mirror,
            &progress,
        ))
    }

    /// Copies the required providers into a folder that can serve as a mirror.
    pub fn mirror_providers(
        &mut self,
        platforms: &[String],
        target: &Path,
    ) -> Result<(), Diagnostics> {
        let wanted = self.config()?.provider_requirements();
        let (cli_config, progress) =
            (self.launch.cli_config()?, |progress| self.operator.progress(progress));
        self.settle(firma_install::mirror_providers(
            &self.folder,
            cli_config,
            &wanted,
            platforms,
            target,
            &progress,
        ))
    }
}

/// Each provider's version in the lock file, by source address. One that cannot be read gives none.
pub fn selected_versions() -> BTreeMap<String, String> {
    let providers = LockFile::read(root()).map_or_default(|lock| lock.providers);
    providers.iter().map(|locked| (locked.source.to_string(), locked.version.to_string())).collect()
}
