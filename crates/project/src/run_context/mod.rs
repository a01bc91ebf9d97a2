//! Collects the context of a run, which the engine compares with that of earlier applies.

mod checkout;
mod variable_files;

use std::collections::BTreeSet;
use std::path::PathBuf;

use firma_config::Config;
use firma_model::RunContext;
use firma_state::StateRecord;

use crate::{Project, root};
use checkout::Checkout;

impl Project<'_> {
    pub(crate) fn collect_run_context(&self, config: &Config, record: &StateRecord) -> RunContext {
        let Ok(root_directory) = root().canonicalize() else { return RunContext::default() };
        let checkout = Checkout::find(&root_directory);
        let has_uncommitted_edit = checkout.as_ref().is_some_and(|checkout| {
            record.commits.find_superseding_commit(&checkout.commit).is_some()
                && checkout.has_uncommitted_edit(
                    &self.list_source_directories(config),
                    &list_declaring_files(config),
                )
        });
        let calls = config.iter().flat_map(|caller| {
            caller.module.calls.values().map(|call| (caller.path.child(call.name.clone()), call))
        });
        let modules = calls.filter_map(|(path, call)| {
            firma_install::resolve_release(&self.folder, &path, call).map(|module| (path, module))
        });
        RunContext {
            variable_files: variable_files::list_given(&self.inputs, config, &root_directory),
            omitted_files: variable_files::find_omitted(&self.inputs, record, &root_directory),
            commit: checkout.map(|checkout| checkout.commit),
            has_uncommitted_edit,
            modules: modules.collect(),
        }
    }

    /// The canonical directories of the modules that were not downloaded, and of their linked files.
    fn list_source_directories(&self, config: &Config) -> BTreeSet<PathBuf> {
        let downloads = self.folder.data_dir.join("modules").canonicalize().ok();
        let files = config.iter().flat_map(|config| &config.module.files);
        let link_targets =
            files.filter_map(|file| Some(file.canonicalize().ok()?.parent()?.to_owned()));
        let directories = config.iter().filter_map(|config| config.module.dir.canonicalize().ok());
        let is_downloaded = |directory: &PathBuf| {
            downloads.as_ref().is_some_and(|downloads| directory.starts_with(downloads))
        };
        directories.chain(link_targets).filter(|directory| !is_downloaded(directory)).collect()
    }
}

/// The canonical paths of the files that declare a resource, a module call, a local or a variable.
fn list_declaring_files(config: &Config) -> BTreeSet<PathBuf> {
    let spans = config.iter().flat_map(|Config { module, .. }| {
        (module.resources.values().map(|resource| &resource.span))
            .chain(module.calls.values().map(|call| &call.span))
            .chain(module.locals.values().map(|local| local.expr.span()))
            .chain(module.variables.values().map(|variable| &variable.span))
    });
    let names: BTreeSet<_> = spans.map(|span| span.file().name()).collect();
    names.into_iter().filter_map(|name| root().join(name).canonicalize().ok()).collect()
}
