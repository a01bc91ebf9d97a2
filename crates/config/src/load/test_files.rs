//! Finds and reads test files.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use firma_syntax::Diagnostics;

use super::{files, read_source, unreadable_folder};
use crate::{TestFile, parse};

impl TestFile {
    /// The test files in the root module's folder and in `directory`, in the order of their names.
    pub fn read_all(root: &Path, directory: &Path) -> Result<Vec<Self>, Diagnostics> {
        let mut paths = BTreeSet::new();
        for dir in [Path::new("."), directory] {
            match test_files(root, dir) {
                Ok(found) => paths.extend(found),
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                Err(error) if error.kind() == io::ErrorKind::NotADirectory => {}
                Err(error) => return Err(unreadable_folder("test folder", dir, &error).into()),
            }
        }
        let mut errors = Diagnostics::default();
        let read = |path: PathBuf| {
            let source = read_source(&root.join(&path), path.to_string_lossy().into_owned());
            errors.collect_result(
                source.map_err(Diagnostics::from).and_then(|it| parse::test_file(&it)),
            )
        };
        let mut files: Vec<_> = paths.into_iter().filter_map(read).collect();
        files.sort_by(|one, other| one.name.cmp(&other.name));
        errors.into_result(files)
    }

    /// Whether `path`, as a user wrote it, names this file.
    pub fn is_at(&self, path: &Path) -> bool {
        files::join(Path::new("."), path) == Path::new(&self.name)
    }
}

/// A `.tofutest` file takes the place of the `.tftest` file of the same name.
fn test_files(root: &Path, dir: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(root.join(dir))? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        let counts = ["hcl", "json"].iter().any(|syntax| {
            let twin = |stem| entry.path().with_file_name(format!("{stem}.tofutest.{syntax}"));
            let stem = name.strip_suffix(&format!(".tftest.{syntax}"));
            name.ends_with(&format!(".tofutest.{syntax}"))
                || stem.is_some_and(|stem| !twin(stem).is_file())
        });
        if counts && !name.starts_with('.') && !entry.path().is_dir() {
            paths.push(files::join(dir, Path::new(&entry.file_name())));
        }
    }
    Ok(paths)
}
