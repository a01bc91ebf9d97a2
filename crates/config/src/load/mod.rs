//! Builds the tree of modules from folders.

mod files;
mod provider_advice;
mod providers;
mod snapshot;
mod test_files;
mod test_runs;
mod walk;

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use firma_model::{Constraints, ModulePath, ProviderSource, Version};
use firma_syntax::{Diagnostic, Diagnostics, Span};

use crate::parse::{self, Folder};
use crate::{Config, Inputs, Module};
use files::Files;
pub(crate) use files::{read_source, unreadable_folder};
pub use snapshot::Sources;
use walk::{Origin, Walk};

/// Says where the module of a call is. It is asked about every call, each before those inside it.
pub trait ModuleFinder {
    fn find(&self, request: &ModuleRequest<'_>) -> Result<FoundModule, Diagnostic>;
}

/// One module call, with its source and version evaluated.
pub struct ModuleRequest<'a> {
    pub path: &'a ModulePath,
    pub source: &'a str,
    pub versions: &'a Constraints,
    /// Where a source that starts with `./` or `../` leads, relative to the root module.
    pub local_dir: Option<&'a Path>,
    /// The `source` argument.
    pub span: &'a Span,
}

/// Where a module's files are.
pub struct FoundModule {
    /// Relative to the root module, or absolute. It becomes `path.module`.
    pub dir: PathBuf,
    pub version: Option<Version>,
}

struct LocalModules;

impl ModuleFinder for LocalModules {
    fn find(&self, request: &ModuleRequest<'_>) -> Result<FoundModule, Diagnostic> {
        let dir = request.local_dir.ok_or_else(|| {
            let detail = "Its source is not a local path. Run \"firma init\" to install it.";
            Diagnostic::error(format!("{} is not installed", request.path), detail).at(request.span)
        })?;
        Ok(FoundModule { dir: dir.to_owned(), version: None })
    }
}

/// What a tree of modules depends on, besides its files.
#[derive(Clone, Copy)]
pub struct LoadOptions<'a> {
    /// Read only where a module's source or version needs a variable.
    pub inputs: &'a Inputs,
    pub workspace: &'a str,
    pub modules: &'a dyn ModuleFinder,
    /// Gives its host to a provider source that was written without one, and has the default.
    pub provider_host: &'a dyn Fn(ProviderSource) -> ProviderSource,
}

impl<'a> LoadOptions<'a> {
    /// For the default workspace, local modules and the default registry.
    pub fn new(inputs: &'a Inputs) -> Self {
        Self { inputs, workspace: "default", modules: &LocalModules, provider_host: &|it| it }
    }
}

/// Reads and parses each folder once, however often it is called or loaded.
pub struct Loader {
    files: Files,
    /// Where the root module's files are, as `path.root` shows it.
    start: PathBuf,
    folders: HashMap<PathBuf, Result<Arc<Folder>, Diagnostic>>,
    checks_versions: bool,
}

impl Loader {
    /// For the root module in the folder `root`.
    pub fn new(root: &Path) -> Self {
        Self::of(Files::Disk(root.to_owned()))
    }

    fn of(files: Files) -> Self {
        Self { files, start: ".".into(), folders: HashMap::new(), checks_versions: true }
    }

    /// Passes over a `required_version` that does not fit, for a command that only looks.
    #[must_use]
    pub fn for_any_version(self) -> Self {
        Self { checks_versions: false, ..self }
    }

    /// Takes the root module's files from another folder. Paths stay relative to the first.
    #[must_use]
    pub fn starting_in(self, dir: &Path) -> Self {
        Self { start: files::join(Path::new("."), dir), ..self }
    }

    /// For files given as their paths, relative to the root module, and their texts.
    pub fn in_memory<P: AsRef<Path>, T: Into<String>>(
        files: impl IntoIterator<Item = (P, T)>,
    ) -> Self {
        let mut folders = BTreeMap::<_, BTreeMap<_, _>>::from([(".".into(), BTreeMap::new())]);
        for (path, text) in files {
            let path = path.as_ref();
            let dir = files::join(Path::new("."), path.parent().unwrap_or(path));
            let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            folders.entry(dir).or_default().insert(name, text.into());
        }
        Self::of(Files::Memory(folders))
    }

    /// The root module's settings, variables and locals, which are needed to find the state before
    /// the tree can be loaded. Warnings are left to `load`.
    pub fn root(&mut self) -> (Module, Diagnostics) {
        let folder = match self.root_folder() {
            Ok(folder) => folder,
            Err(error) => return (Module::default(), error.into()),
        };
        let Module { dir, files, variables, locals, backend, encryption, .. } = &folder.module;
        let module = Module {
            dir: dir.clone(),
            files: files.clone(),
            variables: variables.clone(),
            locals: locals.clone(),
            backend: backend.clone(),
            encryption: encryption.clone(),
            ..Module::default()
        };
        (module, self.problems(&folder).filter(|it| it.is_error()).cloned().collect())
    }

    /// The whole tree. It is fit for use only if there are no errors.
    pub fn load(&mut self, options: &LoadOptions<'_>) -> (Config, Diagnostics) {
        Walk::run(self, Origin::Files(options))
    }

    /// The root module without those that it calls, which need not be installed.
    pub fn load_alone(&mut self) -> (Config, Diagnostics) {
        Walk::run(self, Origin::Alone)
    }

    fn problems<'f>(&self, folder: &'f Folder) -> impl Iterator<Item = &'f Diagnostic> + use<'f> {
        let unmet = self.checks_versions.then_some(&folder.unmet_versions);
        folder.diagnostics.iter().chain(unmet.into_iter().flatten())
    }

    fn root_folder(&mut self) -> Result<Arc<Folder>, Diagnostic> {
        self.folder(&self.start.clone())
    }

    fn folder(&mut self, dir: &Path) -> Result<Arc<Folder>, Diagnostic> {
        let folder = self.folders.entry(dir.to_owned()).or_insert_with(|| {
            let (files, unreadable) = self.files.read(dir)?;
            Ok(Arc::new(parse::folder(dir, files, unreadable)))
        });
        folder.clone()
    }
}
