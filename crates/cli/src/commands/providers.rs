//! `firma providers`

use std::path::PathBuf;

use clap::{Args, Subcommand};
use firma_install::Mirror;
use firma_model::ProviderSource;
use firma_report::{json, text};

use super::{DONE, Outcome, refuse};
use crate::context::Context;
use crate::flags::TestDirectory;
use crate::ui::Format;

/// Show which module requires which provider, or with a command work on those providers
#[derive(Args)]
pub struct Providers {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    tests: TestDirectory,
}

#[derive(Subcommand)]
enum Command {
    /// Show every provider's schema. It needs -json
    Schema,
    /// Write versions and checksums to the lock file, and install nothing
    Lock {
        /// Only these providers, by source address
        #[arg(value_name = "PROVIDER")]
        providers: Vec<ProviderSource>,
        /// Take the packages from this network mirror, and not from their registries
        #[arg(long, value_name = "URL", conflicts_with = "fs_mirror")]
        net_mirror: Option<String>,
        /// Take the packages from this folder, and not from their registries
        #[arg(long, value_name = "DIR")]
        fs_mirror: Option<PathBuf>,
        #[command(flatten)]
        platforms: Platforms,
    },
    /// Copy the required providers from their registries into a folder that can serve as a mirror
    Mirror {
        /// The folder
        #[arg(value_name = "DIR")]
        target: PathBuf,
        #[command(flatten)]
        platforms: Platforms,
    },
}

#[derive(Args)]
struct Platforms {
    /// A platform such as linux_amd64. The default is this machine's
    #[arg(long = "platform", value_name = "OS_ARCH")]
    names: Vec<String>,
}

impl Providers {
    pub fn format(&self) -> Format {
        match self.command {
            None => Format::Text,
            Some(Command::Schema) => Format::Document,
            Some(_) => Format::Events,
        }
    }

    pub fn run(self, context: &Context) -> Outcome {
        let (ui, mut project) = (&context.ui, context.project_of_any_version()?);
        match self.command {
            None if project.is_empty() => {
                return refuse("No configuration files", "This folder has no .tf file.");
            }
            None => {
                let (config, tests) =
                    (project.config()?, project.tested_modules(&self.tests.path)?);
                let tests = tests
                    .iter()
                    .map(|it| (&it.file, it.configs.iter().map(AsRef::as_ref).collect()));
                ui.list(text::providers(&config, tests, project.stored_providers()?.keys()))?;
            }
            Some(Command::Schema) => {
                let catalogs = project.catalogs()?;
                ui.json_document(|out| json::provider_schemas(out, &catalogs))?;
            }
            Some(Command::Lock { providers, net_mirror, fs_mirror, platforms }) => {
                let mirror = net_mirror.map(Mirror::Network).or(fs_mirror.map(Mirror::Filesystem));
                project.lock_providers(&providers, &platforms.names, mirror)?;
                ui.say("Success! The lock file is up to date.");
            }
            Some(Command::Mirror { target, platforms }) => {
                project.mirror_providers(&platforms.names, &target)?
            }
        }
        DONE
    }
}
