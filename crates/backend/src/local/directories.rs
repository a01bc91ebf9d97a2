//! The local backend's workspaces: a directory for each but the default one.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use firma_syntax::Diagnostic;

use super::backups::list_automatic_backups;
use super::files::Files;
use crate::backend::check_workspace_name;
use crate::private_file::unless_missing;
use crate::{DEFAULT_WORKSPACE, Settings};

const STATE_FILE: &str = "terraform.tfstate";

#[derive(Clone)]
pub(crate) struct Directories {
    root: PathBuf,
    /// The default workspace's state. This and the next are relative to `root`.
    path: PathBuf,
    workspace_dir: PathBuf,
}

impl Directories {
    pub fn new(root: &Path, settings: &Settings) -> Self {
        Self {
            root: root.to_owned(),
            path: settings.text("path").unwrap_or(STATE_FILE).into(),
            workspace_dir: settings.text("workspace_dir").unwrap_or("terraform.tfstate.d").into(),
        }
    }

    pub fn list(&self) -> Result<Vec<String>, Diagnostic> {
        let directory = self.root.join(&self.workspace_dir);
        let list = || -> io::Result<Vec<_>> {
            unless_missing(fs::read_dir(&directory))?.into_iter().flatten().collect()
        };
        let entries = list().map_err(|error| failed("listed", &directory, &error))?;
        let directories = entries.iter().filter(|entry| entry.path().is_dir());
        Ok(directories.filter_map(|entry| entry.file_name().into_string().ok()).collect())
    }

    /// False if it exists.
    pub fn create(&self, name: &str) -> Result<bool, Diagnostic> {
        let directory = self.root.join(self.get_parent_directory(name)?);
        let is_new = !directory.exists();
        fs::create_dir_all(&directory).map_err(|error| failed("changed", &directory, &error))?;
        Ok(is_new)
    }

    pub fn delete(&self, name: &str) -> Result<(), Diagnostic> {
        let directory = self.root.join(self.get_parent_directory(name)?);
        fs::remove_dir_all(&directory).map_err(|error| failed("changed", &directory, &error))
    }

    /// See [`crate::Backend::retire_state_file`].
    pub fn retire(&self, workspace: &str, keeps_backup: bool) -> Result<(), Diagnostic> {
        let file = self.file_of(workspace)?;
        let result = match keeps_backup {
            true => fs::rename(&file, file.with_added_extension("backup")),
            false => {
                list_automatic_backups(&file).chain([file.clone()]).try_for_each(fs::remove_file)
            }
        };
        result.map_err(|error| {
            let detail = format!("{} was copied, and is still there: {error}.", file.display());
            Diagnostic::error("The old state cannot be removed", detail)
        })
    }

    /// Relative to the root.
    pub fn path_of(&self, workspace: &str) -> Result<PathBuf, Diagnostic> {
        match workspace {
            DEFAULT_WORKSPACE => Ok(self.path.clone()),
            name => Ok(self.get_parent_directory(name)?.join(STATE_FILE)),
        }
    }

    /// The same under its true name, if it exists.
    pub fn file_of(&self, workspace: &str) -> Result<PathBuf, Diagnostic> {
        let path = self.root.join(self.path_of(workspace)?);
        Ok(fs::canonicalize(&path).unwrap_or(path))
    }

    /// `state_path` is the value of `-state`, which overrides the workspace's own file.
    pub fn history_of(
        &self,
        workspace: &str,
        state_path: Option<&Path>,
    ) -> Result<PathBuf, Diagnostic> {
        let own_path = self.path_of(workspace)?;
        Ok(Files::of(&self.root.join(state_path.unwrap_or(&own_path))).history)
    }

    pub fn is_blank(&self, workspace: &str) -> Result<bool, Diagnostic> {
        let files = Files::of(&self.root.join(self.path_of(workspace)?));
        let is_empty = |path| {
            unless_missing(fs::metadata(path)).is_ok_and(|it| it.is_none_or(|file| file.len() == 0))
        };
        Ok([&files.state, &files.journal, &files.pending].into_iter().all(is_empty))
    }

    fn get_parent_directory(&self, workspace: &str) -> Result<PathBuf, Diagnostic> {
        check_workspace_name(workspace)?;
        Ok(self.workspace_dir.join(workspace))
    }
}

fn failed(what: &str, directory: &Path, error: &io::Error) -> Diagnostic {
    let summary = format!("The workspaces cannot be {what}");
    Diagnostic::error(summary, format!("{}: {error}.", directory.display()))
}
