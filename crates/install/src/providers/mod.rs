//! Selects, installs and verifies providers.

mod cache;
mod hashes;
mod install;
mod installed;
mod link;
mod lock_and_mirror;
mod lock_file;
mod network_mirror;
mod origin;
mod package;
mod registry;
mod select;
mod signature;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use firma_model::{Constraints, OPENTOFU_HOST, ProviderSource, TERRAFORM_HOST, Version};

use crate::Folder;
pub(crate) use cache::PACKAGES_DIRECTORY;
pub(crate) use hashes::{HASHES_DIRECTORY, RECEIPT_PREFIX, digest};
pub use install::{InstallOptions, install_providers};
pub use installed::{Installed, installed_providers};
pub use lock_and_mirror::{Mirror, lock_providers, mirror_providers};
pub use lock_file::{LockFile, LockedProvider};
pub(crate) use network_mirror::parse_url as parse_mirror_url;
pub(crate) use origin::Origin;
pub(crate) use select::on_offer;

/// The providers that a configuration and its state need. The built-in one may be among them, and
/// is skipped.
pub type Requirements = BTreeMap<ProviderSource, Constraints>;

/// This machine as providers name it, such as `linux_amd64`.
pub fn platform() -> String {
    let os = match std::env::consts::OS {
        "macos" => "darwin",
        other => other,
    };
    let arch = match std::env::consts::ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        "x86" => "386",
        other => other,
    };
    format!("{os}_{arch}")
}

/// The source as given, and then under the other default host, which names the same provider.
fn spellings(source: &ProviderSource) -> impl Iterator<Item = ProviderSource> {
    let others = [OPENTOFU_HOST, TERRAFORM_HOST]
        .into_iter()
        .filter(|host| source.has_default_host() && **host != *source.host);
    [source.clone()].into_iter().chain(others.map(|host| source.with_host(host)))
}

/// `providers/HOST/NAMESPACE/NAME/VERSION/PLATFORM` in the data folder.
fn installed_dir(folder: &Folder, source: &ProviderSource, version: &Version) -> PathBuf {
    let base = folder.root.join(folder.in_data_dir("providers"));
    base.join(source.to_string()).join(version.to_string()).join(platform())
}

/// The file that a package is run by. An error is a sentence about the package.
fn executable(dir: &Path, source: &ProviderSource) -> Result<PathBuf, String> {
    let prefix = format!("terraform-provider-{}", source.name);
    let is_named_so = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        name.strip_prefix(&prefix)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with(['_', '.']))
    };
    let files = std::fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path());
    files
        .filter(|path| is_named_so(path) && path.is_file())
        .min()
        .ok_or_else(|| format!("It holds no file named {prefix}."))
}
