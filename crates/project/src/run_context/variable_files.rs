//! The `-var-file` flags of this run, and the files of earlier applies that it omits.

use std::collections::{BTreeMap, HashSet};
use std::path::{Component, Path, PathBuf};

use firma_config::{Config, Inputs};
use firma_model::VariableFile;
use firma_state::StateRecord;
use firma_value::Str;

/// A pipe is left out, since no later run can read it.
pub(super) fn list_given(
    inputs: &Inputs,
    config: &Config,
    root_directory: &Path,
) -> Vec<VariableFile> {
    let files = inputs.files().iter().filter(|file| !file.is_automatic && file.path.is_file());
    let describe_file = |path: &Path| {
        let relative_path = make_relative(path, root_directory);
        let is_external = path.is_absolute() && relative_path.starts_with("..");
        let variables = inputs.list_variables_set_by(path);
        VariableFile {
            path: (*relative_path.to_string_lossy()).into(),
            absolute_path: is_external.then(|| (*path.to_string_lossy()).into()),
            variables: variables
                .filter(|name| config.module.variables.contains_key(*name))
                .cloned()
                .collect(),
        }
    };
    files.map(|file| describe_file(&file.path)).collect()
}

/// See [`firma_model::RunContext::omitted_files`].
pub(super) fn find_omitted(
    inputs: &Inputs,
    record: &StateRecord,
    root_directory: &Path,
) -> BTreeMap<Str, Str> {
    let read_paths = inputs.files().iter().flat_map(|file| {
        file.path.canonicalize().into_iter().chain([make_relative(&file.path, root_directory)])
    });
    let read_paths: HashSet<_> = read_paths.collect();
    let is_read = |path: &Str| {
        let path = Path::new(&**path);
        read_paths.contains(path)
            || path.canonicalize().is_ok_and(|path| read_paths.contains(&path))
    };
    let recorded_files = record.sources.values().flat_map(|sources| &sources.variable_files);
    let omitted_files = recorded_files.filter_map(|file| {
        let mut paths = [&file.path].into_iter().chain(&file.absolute_path);
        if paths.clone().any(is_read) {
            return None;
        }
        let existing_path = paths.find(|path| Path::new(&***path).is_file())?;
        Some((file.path.clone(), existing_path.clone()))
    });
    omitted_files.collect()
}

/// `root_directory` is canonical.
fn make_relative(path: &Path, root_directory: &Path) -> PathBuf {
    if path.is_relative() {
        return path.components().filter(|component| *component != Component::CurDir).collect();
    }
    let resolve_parent = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    let path = resolve_parent().unwrap_or_else(|| path.to_owned());
    let pairs = path.components().zip(root_directory.components());
    let common_count = pairs.take_while(|(left, right)| left == right).count();
    let parents = root_directory.components().skip(common_count).map(|_| Component::ParentDir);
    parents.chain(path.components().skip(common_count)).collect()
}
