//! The git checkout that contains the root module.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use firma_value::Str;

const ABBREVIATED_HASH_LENGTH: usize = 12;
const TERRAGRUNT_CACHE: &str = ".terragrunt-cache";
const TERRAGRUNT_FILE: &str = "terragrunt.hcl";
const CONFIGURATION_SUFFIXES: [&str; 4] = [".tf", ".tf.json", ".tofu", ".tofu.json"];

pub(super) struct Checkout<'a> {
    top_directory: &'a Path,
    /// The directory whose Terragrunt cache contains the root module.
    terragrunt_directory: Option<&'a Path>,
    pub commit: Str,
}

impl<'a> Checkout<'a> {
    /// `None` outside a repository, before its first commit, or if git cannot be run.
    pub fn find(root_directory: &'a Path) -> Option<Self> {
        // A repository inside the cache is a module's, and its commit follows the user's pin.
        let caches = root_directory.ancestors().filter(|path| path.ends_with(TERRAGRUNT_CACHE));
        let terragrunt_directory = caches.last().and_then(Path::parent);
        let mut ancestors = terragrunt_directory.unwrap_or(root_directory).ancestors();
        let top_directory = ancestors.find(|directory| directory.join(".git").exists())?;
        let hash = run_git(top_directory, &["rev-parse", "--verify", "--quiet", "HEAD"])?;
        let commit = hash.get(..ABBREVIATED_HASH_LENGTH)?.into();
        Some(Self { top_directory, terragrunt_directory, commit })
    }

    /// Whether a configuration file in `source_directories` is modified, deleted or untracked.
    /// An untracked file counts only if it is one of `declaring_files`: pipelines generate others,
    /// such as a `backend.tf`, in every run.
    pub fn has_uncommitted_edit(
        &self,
        source_directories: &BTreeSet<PathBuf>,
        declaring_files: &BTreeSet<PathBuf>,
    ) -> bool {
        let arguments = [
            "--no-optional-locks",
            "status",
            "--porcelain",
            "-z",
            "--no-renames",
            "--untracked-files=all",
        ];
        let status = run_git(self.top_directory, &arguments).unwrap_or_default();
        // Each entry is two status letters, a space and a path.
        let mut entries = status.split('\0').filter_map(|entry| entry.split_at_checked(3));
        entries.any(|(letters, relative_path)| {
            let path = self.top_directory.join(relative_path);
            let is_configuration =
                CONFIGURATION_SUFFIXES.iter().any(|suffix| relative_path.ends_with(suffix));
            match self.terragrunt_directory {
                // The root module is a copy, and nothing tells from which directory.
                Some(directory) => {
                    (is_configuration && !relative_path.contains(TERRAGRUNT_CACHE))
                        || path == directory.join(TERRAGRUNT_FILE)
                }
                None => {
                    is_configuration
                        && (letters != "?? " || declaring_files.contains(&path))
                        && path.parent().is_some_and(|parent| source_directories.contains(parent))
                }
            }
        })
    }
}

fn run_git(directory: &Path, arguments: &[&str]) -> Option<String> {
    let output = firma_install::build_git_command(directory, arguments).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
}
