//! Loads a folder's tests, and runs or validates them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use firma_config::{Assignment, ModuleFinder, TestFile};
use firma_engine::Runtime;
use firma_install::{InstalledModules, Requirements};
use firma_model::{CancellationToken, FileResult, ProviderSource};
use firma_state::State;
use firma_syntax::{Diagnostic, Diagnostics};
use firma_testrun::{Bench, Listener, LoadedFile};

use crate::project::collect_inputs;
use crate::providers::ProviderSet;
use crate::{PARALLELISM, Project, root};

/// Where test files are looked for, beside the root module's own folder, unless a flag says otherwise.
pub const TEST_DIRECTORY: &str = "tests";

impl Project<'_> {
    /// The test files that `filters` name, or all of them, with what their runs test. Variable
    /// files in `directory` come after the root module's, and before `assignments`.
    pub fn load_tests(
        &mut self,
        directory: &Path,
        filters: &[PathBuf],
        assignments: &[Assignment],
    ) -> Result<Vec<LoadedFile>, Diagnostics> {
        let mut all = Assignment::automatic(root(), directory)?;
        all.extend_from_slice(assignments);
        self.inputs = collect_inputs(&all)?.started_in(&self.launch.cwd);
        let mut files = TestFile::read_all(root(), directory)?;
        let mut warnings = missing_directory(root(), directory);
        for filter in filters.iter().filter(|it| !files.iter().any(|file| file.is_at(it))) {
            let summary = format!("No test file {}", filter.display());
            let detail =
                "-filter takes a path from the root module's folder, as in tests/a.tftest.hcl.";
            warnings.push(Diagnostic::warning(summary, detail));
        }
        files.retain(|file| filters.is_empty() || filters.iter().any(|it| file.is_at(it)));
        let modules = InstalledModules::open(&self.folder);
        let loaded = self.load_files(files, &modules, &[], &mut warnings)?;
        self.operator.warn(&warnings.deduplicated());
        Ok(loaded)
    }

    /// Many runs load the same module, so `warnings` may get each of its faults many times.
    fn load_files(
        &mut self,
        files: Vec<TestFile>,
        modules: &dyn ModuleFinder,
        stored: &[ProviderSource],
        warnings: &mut Diagnostics,
    ) -> Result<Vec<LoadedFile>, Diagnostics> {
        self.with_loader(modules, stored, |loader, options| {
            let load = |file: TestFile| {
                let mut configs = Vec::new();
                for run in &file.runs {
                    let (config, found) = loader.load_run(options, &file, run)?;
                    if found.has_errors() {
                        return Err(found);
                    }
                    warnings.extend(found);
                    configs.push(Arc::new(config));
                }
                Ok(LoadedFile { file, configs })
            };
            files.into_iter().map(load).collect()
        })?
    }

    /// The test files, each with only those of its runs that name a module of their own.
    pub fn tested_modules(&mut self, directory: &Path) -> Result<Vec<LoadedFile>, Diagnostics> {
        self.modules_of_runs(directory, &InstalledModules::open(&self.folder), &[])
    }

    /// The providers of the modules that runs name. It asks `modules` for each of those.
    pub(crate) fn required_by_tests(
        &mut self,
        directory: &Path,
        modules: &dyn ModuleFinder,
        stored: &[ProviderSource],
    ) -> Result<Requirements, Diagnostics> {
        Ok(requirements(&self.modules_of_runs(directory, modules, stored)?))
    }

    fn modules_of_runs(
        &mut self,
        directory: &Path,
        modules: &dyn ModuleFinder,
        stored: &[ProviderSource],
    ) -> Result<Vec<LoadedFile>, Diagnostics> {
        let mut files = TestFile::read_all(root(), directory)?;
        files.iter_mut().for_each(|file| file.runs.retain(|run| run.module.is_some()));
        let mut warnings = missing_directory(root(), directory);
        let files = self.load_files(files, modules, stored, &mut warnings)?;
        self.operator.warn(&warnings.deduplicated());
        Ok(files)
    }

    /// Checks the test files, and each module that a run names.
    pub fn validate_tests(&mut self, directory: &Path, found: &mut Diagnostics) {
        let mut new = missing_directory(&self.root.dir, directory);
        let modules = InstalledModules::open(&self.folder);
        let files = TestFile::read_all(&self.root.dir, directory)
            .and_then(|files| self.load_files(files, &modules, &[], &mut new));
        let files = new.collect_result(files).unwrap_or_default();
        let mut seen = BTreeSet::from([self.root.dir.clone()]);
        if new.collect_result(self.add_providers(requirements(&files))).is_some() {
            for loaded in &files {
                new.extend(firma_testrun::check_overrides(loaded));
                // The file's providers read values that only a test run has.
                let bare = TestFile { providers: Default::default(), ..loaded.file.clone() };
                let runs = bare.runs.iter().zip(&loaded.configs);
                for (run, _) in runs.filter(|(_, it)| seen.insert(it.module.dir.clone())) {
                    let config = self
                        .with_loader(&modules, &[], |it, options| it.load_run(options, &bare, run));
                    let Some((config, _)) = new.collect_result(config.flatten()) else { continue };
                    new.extend(
                        self.with_runtime(PARALLELISM, |it| firma_engine::validate(&config, it)),
                    );
                }
            }
        }
        let new: Vec<_> = new.deduplicated().into_iter().filter(|it| !found.contains(it)).collect();
        found.extend(new);
    }

    /// Runs each file in turn.
    pub fn test(
        &self,
        files: &[LoadedFile],
        listener: &dyn Listener,
    ) -> Result<Vec<FileResult>, Diagnostics> {
        // A provider that an interrupt has stopped destroys nothing, so the cleanup has its own.
        let (janitors, unstoppable) = (ProviderSet::default(), CancellationToken::default());
        self.add_providers(requirements(files))?;
        self.add_providers_to(&janitors, requirements(files))?;
        // Every plan and every apply configures its own processes.
        self.providers.set_keeps_spare(true);
        Ok(self.with_runtime(PARALLELISM, |runtime| {
            let cleanup = &Runtime { providers: &janitors, stop: &unstoppable, ..*runtime };
            let bench = Bench { runtime, cleanup, inputs: &self.inputs, listener };
            files.iter().map(|file| bench.run_file(file)).collect()
        }))
    }

    /// Saves objects that a test could not destroy, in a new file, and gives its name.
    pub fn save_remains(&self, state: &State) -> Result<String, Diagnostics> {
        let mut name = String::from("errored_test.tfstate");
        let mut number = 1;
        while Path::new(&name).exists() {
            number += 1;
            name = format!("errored_test_{number}.tfstate");
        }
        let bytes = self.encryption()?.state().seal(firma_state::encode(state)?)?;
        firma_backend::write_private(Path::new(&name), &bytes)?;
        Ok(name)
    }
}

fn requirements(files: &[LoadedFile]) -> Requirements {
    let mut all = Requirements::new();
    let configs = files.iter().flat_map(|file| &file.configs);
    for (source, versions) in configs.flat_map(|config| config.provider_requirements()) {
        all.entry(source).or_default().merge(&versions);
    }
    all
}

fn missing_directory(module: &Path, directory: &Path) -> Diagnostics {
    let is_missing = directory != Path::new(TEST_DIRECTORY) && !module.join(directory).is_dir();
    let detail = format!("-test-directory names {}, which is not a folder.", directory.display());
    is_missing.then(|| Diagnostic::warning("No test folder", detail)).into_iter().collect()
}
