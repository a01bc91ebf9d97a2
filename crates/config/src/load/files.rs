//! Which files of a folder count, and their text.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use firma_syntax::{Diagnostic, Diagnostics, SourceFile};

use crate::parse::is_override;

const MAX_FILE_MIB: u64 = 256;

pub(super) enum Files {
    /// Below the root module's folder.
    Disk(PathBuf),
    /// Texts by folder and name.
    Memory(BTreeMap<PathBuf, BTreeMap<String, String>>),
}

impl Files {
    /// The configuration files of `dir` with overrides last, and errors for the unreadable ones.
    pub fn read(&self, dir: &Path) -> Result<(Vec<Arc<SourceFile>>, Diagnostics), Diagnostic> {
        let unreadable = |error: io::Error| unreadable_folder("module folder", dir, &error);
        let shown = |name: &str| join(dir, Path::new(name)).to_string_lossy().into_owned();
        let mut errors = Diagnostics::default();
        let files = match self {
            Self::Disk(root) => {
                let folder = root.join(dir);
                let names = file_names(&folder).map_err(unreadable)?;
                let files = counting(&names).into_iter();
                files
                    .filter_map(|(name, raw)| {
                        errors.collect_result(read_source(&folder.join(raw), shown(name)))
                    })
                    .collect()
            }
            Self::Memory(folders) => {
                let texts =
                    folders.get(dir).ok_or_else(|| unreadable(io::ErrorKind::NotFound.into()))?;
                let files = counting(texts).into_iter();
                files.map(|(name, text)| SourceFile::new(shown(name), text.as_str())).collect()
            }
        };
        Ok((files, errors))
    }
}

/// By each name as text, the name as the system has it.
fn file_names(folder: &Path) -> io::Result<BTreeMap<String, OsString>> {
    let mut names = BTreeMap::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if is_configuration(&name) && !entry.path().is_dir() {
            names.insert(name, entry.file_name());
        }
    }
    Ok(names)
}

fn is_configuration(name: &str) -> bool {
    let native = name.trim_suffix(".json");
    !name.starts_with('.') && (native.ends_with(".tf") || native.ends_with(".tofu"))
}

fn counting<T>(files: &BTreeMap<String, T>) -> Vec<(&String, &T)> {
    let tf_twin = |name: &String| {
        let native = name.strip_suffix(".tofu").map(|stem| format!("{stem}.tf"));
        native.or_else(|| name.strip_suffix(".tofu.json").map(|stem| format!("{stem}.tf.json")))
    };
    let replaced: BTreeSet<_> = files.keys().filter_map(tf_twin).collect();
    let counts = |name: &String| is_configuration(name) && !replaced.contains(name);
    let mut files: Vec<_> = files.iter().filter(|(name, _)| counts(name)).collect();
    files.sort_by_key(|(name, _)| is_override(name));
    files
}

/// Reads the file at `path`, which messages call `name`.
pub(crate) fn read_source(path: &Path, name: String) -> Result<Arc<SourceFile>, Diagnostic> {
    if name.is_empty() {
        return Err(Diagnostic::error("Unreadable file", "A file's name is empty."));
    }
    let limit = MAX_FILE_MIB << 20;
    let mut bytes = Vec::new();
    let problem = match File::open(path).and_then(|it| it.take(limit + 1).read_to_end(&mut bytes)) {
        // Its first comment would swallow the rest, and a plan would destroy all that it declares.
        Ok(_) if bytes.contains(&b'\r') && !bytes.contains(&b'\n') && !name.ends_with(".json") => {
            "its lines end in a carriage return alone. Save it with LF or CRLF".to_owned()
        }
        Ok(length) if length as u64 <= limit => return SourceFile::from_bytes(name, bytes),
        Ok(_) => format!("it is larger than the limit of {MAX_FILE_MIB} MiB"),
        Err(error) => error.to_string(),
    };
    Err(Diagnostic::error("Unreadable file", format!("{name} cannot be read: {problem}.")))
}

/// `kind` is what the summary calls the folder.
pub(crate) fn unreadable_folder(kind: &str, dir: &Path, error: &io::Error) -> Diagnostic {
    let detail = format!("The folder {} cannot be read: {error}.", dir.display());
    Diagnostic::error(format!("Unreadable {kind}"), detail)
}

/// Joins by the text alone. `path.module` shows the result, so links must not be followed.
pub(super) fn join(base: &Path, relative: &Path) -> PathBuf {
    let mut joined = PathBuf::new();
    for component in base.join(relative).components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if joined.file_name().is_some() => drop(joined.pop()),
            other => joined.push(other),
        }
    }
    if joined.as_os_str().is_empty() { ".".into() } else { joined }
}
