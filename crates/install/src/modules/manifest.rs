//! `.terraform/modules/modules.json`, which says where each module call was installed.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use firma_syntax::Diagnostic;
use serde::{Deserialize, Serialize};

use crate::Folder;
use crate::files::write_whole;

/// Records by their key.
pub(super) type Manifest = BTreeMap<String, Record>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Record {
    /// The names of the calls, joined by dots. The root's is empty.
    pub key: String,
    pub source: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub version: String,
    pub dir: PathBuf,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Document {
    modules: Vec<Record>,
}

fn path(folder: &Folder) -> PathBuf {
    folder.root.join(folder.in_data_dir("modules/modules.json"))
}

/// A file that does not exist is empty.
pub(super) fn read(folder: &Folder) -> Result<Manifest, Diagnostic> {
    let path = path(folder);
    let document = match std::fs::read(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Manifest::new()),
        read => read.and_then(|bytes| Ok(serde_json::from_slice::<Document>(&bytes)?)),
    };
    let document = document.map_err(|error| {
        failure(&path, &format!("read: {error}. Run \"firma init\" to write it again"))
    })?;
    let records = document.modules.into_iter().map(|record| relocate_record(folder, record));
    Ok(records.map(|record| (record.key.clone(), record)).collect())
}

/// `Dir` starts with the path that the data directory had during `init`, which is absolute if
/// `TF_DATA_DIR` was. If the directory has moved since, this gives the package's present path.
fn relocate_record(folder: &Folder, record: Record) -> Record {
    let package_suffix = Path::new("modules").join(&record.key);
    let old_package = record.dir.ancestors().filter(|dir| dir.ends_with(&package_suffix)).last();
    let subdir = old_package.and_then(|package| record.dir.strip_prefix(package).ok());
    let Some(subdir) = subdir.filter(|_| !record.source.starts_with('.')) else { return record };
    let package = folder.in_data_dir("modules").join(&record.key);
    let dir: PathBuf = package.components().chain(subdir.components()).collect();
    let resolve = |path: &Path| folder.root.join(path).canonicalize().ok();
    // The recorded spelling becomes `path.module`, so it stays as long as it is right.
    match resolve(&dir) {
        Some(present) if Some(&present) != resolve(&record.dir).as_ref() => {
            Record { dir, ..record }
        }
        _ => record,
    }
}

pub(super) fn write(folder: &Folder, manifest: &Manifest) -> Result<(), Diagnostic> {
    let path = path(folder);
    let json = serde_json::to_vec(&Document { modules: manifest.values().cloned().collect() });
    let written = json.map_err(std::io::Error::from).and_then(|json| write_whole(&path, &json));
    written.map_err(|error| failure(&path, &format!("written: {error}")))
}

fn failure(path: &Path, what: &str) -> Diagnostic {
    Diagnostic::error("Unusable module manifest", format!("{} cannot be {what}.", path.display()))
}
