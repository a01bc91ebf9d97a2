//! What an installation is doing.

use std::fmt;
use std::path::PathBuf;

use firma_model::{ProviderSource, Version};

/// One step of `init` or `get`. It displays as a line for people.
#[derive(Clone, Debug, PartialEq)]
pub enum Progress {
    ProviderReused {
        source: ProviderSource,
        version: Version,
    },
    /// `trust` says what vouches for the package, such as the key that signed it.
    ProviderInstalled {
        source: ProviderSource,
        version: Version,
        trust: String,
    },
    /// A package was hashed for the lock file, or copied to a mirror.
    ProviderFetched {
        source: ProviderSource,
        version: Version,
        platform: String,
        trust: String,
    },
    /// Another process is putting this package in the cache.
    Waiting {
        name: String,
    },
    DownloadStarted {
        name: String,
    },
    /// It comes many times, and is meant for a progress bar.
    DownloadAdvanced {
        name: String,
        received: u64,
        total: Option<u64>,
    },
    /// Whether it succeeded or not. It is meant for a progress bar.
    DownloadEnded {
        name: String,
    },
    LockFileCreated,
    LockFileUpdated,
    /// `source` holds no credentials.
    ModuleDownloading {
        key: String,
        source: String,
    },
    ModuleInstalled {
        key: String,
        dir: PathBuf,
    },
}

impl fmt::Display for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ProviderReused { source, version } => {
                write!(f, "- Using previously-installed {} v{version}", source.to_short_string())
            }
            Self::ProviderInstalled { source, version, trust } => {
                write!(f, "- Installed {} v{version} ({trust})", source.to_short_string())
            }
            Self::ProviderFetched { source, version, platform, trust } => {
                write!(
                    f,
                    "- Fetched {} v{version} for {platform} ({trust})",
                    source.to_short_string()
                )
            }
            Self::Waiting { name } => write!(f, "- Waiting for another process to fetch {name}..."),
            Self::DownloadStarted { name } => write!(f, "- Downloading {name}..."),
            Self::DownloadAdvanced { name, received, .. } => {
                write!(f, "- {received} bytes of {name}")
            }
            Self::DownloadEnded { name } => write!(f, "- The download of {name} has ended"),
            Self::LockFileCreated => {
                write!(
                    f,
                    "\nThese versions are now pinned in .terraform.lock.hcl. Commit it with your \
                     configuration."
                )
            }
            Self::LockFileUpdated => {
                write!(f, "\n.terraform.lock.hcl has changed. Review it, and commit it.")
            }
            Self::ModuleDownloading { key, source } => {
                write!(f, "Downloading {source} for {key}...")
            }
            Self::ModuleInstalled { key, dir } => write!(f, "- {key} in {}", dir.display()),
        }
    }
}
