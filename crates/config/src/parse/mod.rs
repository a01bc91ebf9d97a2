//! Turns the files of one folder into a module, as far as that is possible without its caller.

mod call;
mod declarations;
mod lifecycle;
mod overrides;
mod provider;
mod provisioner;
mod reader;
mod refactoring;
mod resource;
mod settings;
mod test_file;
mod values;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use firma_syntax::{Diagnostics, SourceFile};
use firma_value::Str;

use crate::{Module, ProviderName};
pub(crate) use call::{CallSettings, Passed};
use declarations::Declarations;
pub(crate) use provider::implied;
pub(crate) use reader::Reader;
pub(crate) use test_file::test_file;

/// A parsed folder. The loader copies its module for each call, and fills in what that call decides.
#[derive(Clone, Debug, Default)]
pub(crate) struct Folder {
    /// Its providers are not bound yet, and its calls have no source.
    pub module: Module,
    pub calls: BTreeMap<Str, CallSettings>,
    /// The `provider` argument of each of the module's imports.
    pub import_providers: Vec<Option<ProviderName>>,
    /// The local names of the providers whose source names a host.
    pub hosted: Vec<Str>,
    /// The provider blocks that set nothing but an alias.
    pub empty_providers: Vec<ProviderName>,
    pub files: Vec<Arc<SourceFile>>,
    pub diagnostics: Diagnostics,
    /// The errors for a `required_version` that does not fit, if the module has no others.
    pub unmet_versions: Diagnostics,
}

/// `files` are those that count, with overrides last.
pub(crate) fn folder(dir: &Path, files: Vec<Arc<SourceFile>>, mut found: Diagnostics) -> Folder {
    let mut reader = Reader::default();
    let declarations = Declarations::gather(&mut reader, &files);
    let unmet = settings::unmet_versions(&mut reader, &declarations);

    let names = files.iter().map(|file| PathBuf::from(file.name())).collect();
    let module = Module { dir: dir.to_owned(), files: names, ..Module::default() };
    let mut folder = Folder { module, files, ..Folder::default() };
    settings::read(&mut reader, &declarations, &mut folder);
    values::read(&mut reader, &declarations, &mut folder.module);
    provider::read_blocks(&mut reader, &declarations, &mut folder);
    resource::read(&mut reader, &declarations, &mut folder.module);
    call::read(&mut reader, &declarations, &mut folder);
    refactoring::read(&mut reader, &declarations, &mut folder);
    provider::imply_requirements(&mut folder);

    // The other errors of a module that needs a later version most likely follow from that.
    if !unmet.is_empty() && reader.diagnostics.has_errors() {
        found.extend(unmet);
    } else {
        found.extend(reader.diagnostics);
        folder.unmet_versions = unmet;
    }
    Folder { diagnostics: found, ..folder }
}

/// Whether the file's blocks change those of other files.
pub(crate) fn is_override(file_name: &str) -> bool {
    let name = file_name.trim_suffix(".json");
    let stem = Path::new(name).file_stem().and_then(|stem| stem.to_str());
    stem.is_some_and(|stem| stem == "override" || stem.ends_with("_override"))
}
