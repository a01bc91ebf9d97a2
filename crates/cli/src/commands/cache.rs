//! `firma cache`

use clap::Subcommand;
use firma_install::{CacheItem, cache_dir, list_cache_items};
use firma_project::cannot;
use indicatif::HumanBytes;

use super::{DONE, Outcome, refuse};
use crate::context::Context;

/// Show or prune the cache of providers and schemas
#[derive(Subcommand)]
pub enum Cache {
    /// List what the cache contains, with sizes
    Show,
    /// Delete the schemas, the checksums, and each provider that no data directory links to
    Prune {
        /// Only list what would be deleted
        #[arg(long)]
        dry_run: bool,
    },
}

impl Cache {
    pub fn run(self, context: &Context) -> Outcome {
        let Some(directory) = cache_dir() else {
            let detail = "Neither XDG_CACHE_HOME nor HOME is set to an absolute path.";
            return refuse("No cache directory", detail);
        };
        let mut items =
            list_cache_items(&directory).map_err(|error| cannot("read", &directory, &error))?;
        if let Self::Prune { dry_run } = self {
            items.retain(|item| !item.is_linked);
            if !dry_run {
                let deleted = items.iter().try_for_each(|item| item.delete(&directory));
                deleted.map_err(|error| cannot("prune", &directory, &error))?;
            }
        }
        let total = HumanBytes(items.iter().map(|item| item.byte_count).sum());
        let summary = match self {
            Self::Show => format!("{} contains {total}.", directory.display()),
            Self::Prune { dry_run: true } => format!("Pruning would free {total}."),
            Self::Prune { dry_run: false } => format!("Freed {total}."),
        };
        context.ui.list(items.iter().map(format_item).chain([summary]))?;
        DONE
    }
}

fn format_item(item: &CacheItem) -> String {
    let size = HumanBytes(item.byte_count).to_string();
    format!("{size:>11}  {}{}", item.content, if item.is_linked { " (in use)" } else { "" })
}
