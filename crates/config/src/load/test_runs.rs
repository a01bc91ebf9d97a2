//! Loads the tree of modules that a run tests.

use std::collections::BTreeSet;
use std::path::Path;

use firma_model::{ModulePath, ProviderConfig, ProviderSource};
use firma_syntax::{Diagnostic, Diagnostics};

use super::walk::{Origin, Walk};
use super::{FoundModule, LoadOptions, Loader, ModuleFinder, ModuleRequest};
use crate::parse::{self, CallSettings, Folder};
use crate::{
    Config, EarlyScope, ProviderBinding, ProviderBlock, ProviderName, RequiredProvider, Run,
    TestFile,
};

/// Puts a run's modules under the keys that the other tools give them in the manifest.
struct Below<'a> {
    prefix: ModulePath,
    modules: &'a dyn ModuleFinder,
}

impl ModuleFinder for Below<'_> {
    fn find(&self, request: &ModuleRequest<'_>) -> Result<FoundModule, Diagnostic> {
        let path = self.prefix.calls().iter().chain(request.path.calls()).cloned().collect();
        self.modules.find(&ModuleRequest { path: &path, ..*request })
    }
}

impl Loader {
    /// The tree that `run` tests, in whose root the file's provider blocks replace those of the
    /// same names. It is fit for use only if there are no errors.
    pub fn load_run(
        &mut self,
        options: &LoadOptions<'_>,
        file: &TestFile,
        run: &Run,
    ) -> Result<(Config, Diagnostics), Diagnostics> {
        let mut folder = self.root_folder()?;
        let stem = file.name.strip_suffix(".tftest.hcl").unwrap_or(&file.name);
        let prefix = ["test"].into_iter().chain(stem.split('/')).chain([&*run.name]);
        let below = Below { prefix: prefix.map(Into::into).collect(), modules: options.modules };
        let mut options = *options;
        if let Some(module) = run.module.clone() {
            options.modules = &below;
            let scope = EarlyScope::new(&folder.module, options.inputs, options.workspace);
            let settings =
                CallSettings { source: module.source, version: module.version, providers: vec![] };
            let (origin, root) = (Origin::Files(&options), ModulePath::root());
            let located = origin.locate(&root, Path::new("."), &settings, &scope)?;
            folder = self.folder(&located.dir).map_err(|error| error.at(settings.source.span()))?;
        }
        let mut folder = Folder::clone(&folder);
        let (known, strangers): (Vec<_>, Vec<_>) = (file.providers_of(run).into_iter())
            .partition(|(name, _)| folder.module.required_providers.contains_key(&name.name));
        for (name, provider) in &known {
            folder.module.providers.insert((*name).clone(), renamed(&provider.block, name));
        }
        let (mut config, mut found) = Walk::run_from(self, &folder, Origin::Files(&options));
        let settled: Vec<_> = known.iter().map(|(name, _)| *name).collect();
        // A configuration with an alias is never inherited, so only the root module could use it.
        for (name, provider) in strangers.iter().filter(|(name, _)| name.alias.is_none()) {
            found.collect_result(adopt(&mut config, renamed(&provider.block, name), &settled));
        }
        Ok((config, found))
    }
}

fn renamed(block: &ProviderBlock, name: &ProviderName) -> ProviderBlock {
    let mut block = ProviderBlock { name: name.clone(), ..block.clone() };
    block.addr.alias.clone_from(&name.alias);
    block
}

/// Makes a block whose name the root module does not know the default configuration of the provider
/// that the tree means by that name. `settled` are the file's blocks that the root module does know.
fn adopt(
    config: &mut Config,
    block: ProviderBlock,
    settled: &[&ProviderName],
) -> Result<(), Diagnostic> {
    let (name, span) = (block.name.clone(), block.span.clone());
    let unclear = |detail| {
        Diagnostic::error(format!("It is unclear what {name} stands for"), detail).at(&span)
    };
    let mut meanings = meanings(config, &name.name).into_iter();
    // A file's providers are offered to all its runs, and a helper module may need none of them.
    let Some(source) = meanings.next() else { return Ok(()) };
    if let Some(other) = meanings.next() {
        return Err(unclear(format!(
            "It could be {} or {}. Declare {name} in the required_providers of the module under \
             test.",
            source.to_short_string(),
            other.to_short_string()
        )));
    }
    let addr = ProviderConfig::from_source(source.clone());
    match config.provider_block(&addr) {
        Some(rival) if settled.contains(&&rival.name) => return Ok(()),
        Some(ProviderBlock { name: rival, span: place, .. }) => {
            return Err(unclear(format!(
                "{} is already configured as {rival}, at {place}. Use that name for it.",
                source.to_short_string()
            )));
        }
        None => {}
    }
    let module = &mut config.module;
    let required = RequiredProvider { source, ..parse::implied(&name.name, &span) };
    module.required_providers.insert(name.name.clone(), required);
    let binding = ProviderBinding { config: addr.clone(), key: None };
    module.provider_bindings.insert(name.clone(), binding);
    module.providers.insert(name, ProviderBlock { addr, ..block });
    Ok(())
}

/// The providers in the tree that go by `name`, or that it implies. Failing those, the ones whose
/// source ends in it.
fn meanings(config: &Config, name: &str) -> BTreeSet<ProviderSource> {
    let those = |fits: &dyn Fn(&str, &ProviderSource) -> bool| -> BTreeSet<_> {
        let required = config.iter().flat_map(|it| &it.module.required_providers);
        let fitting = required.filter(|(local, it)| fits(local, &it.source));
        fitting.map(|(_, it)| it.source.clone()).collect()
    };
    let implied = ProviderSource::from_local_name(name);
    let named = those(&|local, source| local == name || *source == implied);
    if named.is_empty() { those(&|_, source| *source.name == *name) } else { named }
}
