//! `init -from-module`: starts a root module as a copy of another module.

use std::io;
use std::path::{Path, PathBuf};

use firma_config::{ModuleFinder, ModuleRequest};
use firma_install::{Folder, ModuleInstaller};
use firma_model::{Constraints, ModulePath};
use firma_syntax::{Diagnostic, Diagnostics, SourceFile, Span};
use walkdir::{DirEntry, WalkDir};

use crate::files::{cannot, is_visible};
use crate::{Project, root};

impl Project<'_> {
    /// Copies the module at a source address into the folder. It overwrites no file.
    pub fn copy_module(&self, source: &str) -> Result<(), Diagnostics> {
        if !self.is_empty() {
            let detail = "It has a configuration already. Use -from-module in an empty folder.";
            return Err(Diagnostic::error("Cannot copy a module into this folder", detail).into());
        }
        let scratch = tempfile::tempdir()
            .map_err(|error| cannot("write to", &std::env::temp_dir(), &error))?;
        let is_local = source.starts_with("./") || source.starts_with("../");
        let dir = if is_local { source.into() } else { self.fetch(source, scratch.path())? };
        Ok(copy_visible(&dir).map_err(|error| cannot("copy", &dir, &error))?)
    }

    fn fetch(&self, source: &str, into: &Path) -> Result<PathBuf, Diagnostics> {
        let folder = Folder { data_dir: into.into(), ..self.folder.clone() };
        // The source may hold credentials, so an error points at the flag's name.
        let span = Span::whole_file(&SourceFile::new("<command line>", "-from-module"));
        let (path, versions) = (ModulePath::root().child("root"), Constraints::default());
        let request = ModuleRequest {
            path: &path,
            source,
            versions: &versions,
            local_dir: None,
            span: &span,
        };
        Ok(ModuleInstaller::new(&folder, self.launch.cli_config()?, false, &|_| ())
            .find(&request)?
            .dir)
    }
}

/// Leaves out hidden files, such as the source's own repository and data folder.
fn copy_visible(dir: &Path) -> io::Result<()> {
    // All is listed first, since the folder that receives it may be inside `dir`.
    let entries = WalkDir::new(dir).min_depth(1).into_iter().filter_entry(is_visible);
    for entry in entries.collect::<Result<Vec<DirEntry>, _>>()? {
        let target = root().join(entry.path().strip_prefix(dir).map_err(io::Error::other)?);
        if entry.file_type().is_dir() {
            std::fs::create_dir_all(target)?;
        } else if target.symlink_metadata().is_ok() {
            return Err(io::Error::other(format!("{} exists already", target.display())));
        } else if entry.file_type().is_symlink() {
            std::os::unix::fs::symlink(entry.path().read_link()?, target)?;
        } else {
            std::fs::copy(entry.path(), target)?;
        }
    }
    Ok(())
}
