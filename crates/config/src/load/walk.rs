//! Follows module calls from the root down.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use firma_model::{Constraints, ModulePath, ProviderSource};
use firma_syntax::{Diagnostic, Diagnostics, Expr, Span};

use super::providers::{self, Offered};
use super::snapshot::Located;
use super::{LoadOptions, Loader, ModuleRequest, Sources, files};
use crate::parse::{CallSettings, Folder};
use crate::{Config, EarlyScope, Inputs, ModuleCall, Repetition};

const MAX_DEPTH: usize = 200;
const MAX_MODULES: usize = 250_000;

/// Who says where calls lead, and which hosts providers have.
#[derive(Clone, Copy)]
pub(super) enum Origin<'a> {
    Files(&'a LoadOptions<'a>),
    Snapshot(&'a Sources),
    /// Calls are not followed.
    Alone,
}

/// One of the calls that lead to the module being loaded.
struct Link {
    caller_dir: PathBuf,
    /// With its version, since a module may wrap an earlier release of itself.
    remote_source: Option<(String, Option<String>)>,
    /// A computed source may lead elsewhere the next time round, so it proves no cycle.
    is_literal: bool,
    /// The argument that rules out provider blocks from here down.
    repeated_at: Option<Span>,
}

pub(super) struct Walk<'a> {
    loader: &'a mut Loader,
    origin: Origin<'a>,
    sources: Sources,
    chain: Vec<Link>,
    /// Past a limit nothing more is loaded, since a module that calls itself twice doubles at each level.
    stopped: bool,
    diagnostics: Diagnostics,
}

impl<'a> Walk<'a> {
    pub fn run(loader: &'a mut Loader, origin: Origin<'a>) -> (Config, Diagnostics) {
        match loader.root_folder() {
            Ok(folder) => Self::run_from(loader, &folder, origin),
            Err(error) => (Config::default(), error.into()),
        }
    }

    /// With `folder` as the root module.
    pub fn run_from(
        loader: &'a mut Loader,
        folder: &Folder,
        origin: Origin<'a>,
    ) -> (Config, Diagnostics) {
        let no_inputs = Inputs::default();
        let scope = match origin {
            Origin::Files(options) => {
                EarlyScope::new(&folder.module, options.inputs, options.workspace)
            }
            Origin::Snapshot(_) | Origin::Alone => EarlyScope::new(&folder.module, &no_inputs, ""),
        };
        let (sources, diagnostics) = Default::default();
        let mut walk =
            Self { loader, origin, sources, chain: Vec::new(), stopped: false, diagnostics };
        let mut config = walk.module(folder, ModulePath::root(), &scope, &Offered::default());
        providers::bind_imports(&mut config, folder, &mut walk.diagnostics);
        config.sources = Arc::new(walk.sources);
        // A folder that is called many times shows the same mistake each time.
        (config, walk.diagnostics.deduplicated())
    }

    fn module(
        &mut self,
        folder: &Folder,
        path: ModulePath,
        scope: &EarlyScope<'_>,
        offered: &Offered,
    ) -> Config {
        if self.sources.add(folder) {
            self.diagnostics.extend(self.loader.problems(folder).cloned());
        }
        let mut config = Config { path, module: folder.module.clone(), ..Config::default() };
        if self.loader.problems(folder).any(Diagnostic::is_error) {
            return config;
        }
        for (name, required) in &mut config.module.required_providers {
            if !folder.hosted.contains(name) && required.source.has_default_host() {
                required.source = self.with_host(&required.source);
            }
        }
        let defaults = providers::bind(&mut config, folder, offered, &mut self.diagnostics);
        providers::check_passed_on(&mut config, folder, offered, &mut self.diagnostics);
        self.check_position(&mut config, folder);
        if let Origin::Files(_) = self.origin {
            self.diagnostics.extend(scope.unmet_demands());
        }
        for (settings, call) in folder.calls.values().zip(folder.module.calls.values()) {
            let offered =
                providers::offer(&mut config, call, settings, &defaults, &mut self.diagnostics);
            if self.stopped {
                break;
            }
            if let (Origin::Alone, Some(call)) =
                (self.origin, config.module.calls.get_mut(&call.name))
            {
                let literal = |expr: &Expr| expr.as_str().map(str::to_owned);
                call.source = literal(&settings.source).unwrap_or_default();
                call.version = settings.version.as_ref().and_then(literal);
                continue;
            }
            let followed = self.follow(&mut config, call, settings, scope, &offered);
            self.diagnostics.collect_result(followed);
        }
        config
    }

    fn with_host(&mut self, short: &ProviderSource) -> ProviderSource {
        if let Some(chosen) = self.sources.providers.get(short) {
            return chosen.clone();
        }
        let chosen = match self.origin {
            Origin::Files(options) => (options.provider_host)(short.clone()),
            Origin::Snapshot(sources) => sources.providers.get(short).unwrap_or(short).clone(),
            Origin::Alone => short.clone(),
        };
        self.sources.providers.insert(chosen.clone());
        chosen
    }

    /// Some blocks belong in the root module alone, or only below calls that are not repeated.
    fn check_position(&mut self, config: &mut Config, folder: &Folder) {
        if config.path.is_root() {
            return;
        }
        let module = &mut config.module;
        for import in module.imports.drain(..) {
            let detail = "Move it to the root module, with the module's address before its target.";
            let error = Diagnostic::error("Only the root module can import", detail);
            self.diagnostics.push(error.at(&import.span));
        }
        let backend = module.backend.take().map(|it| ("backend", it.span));
        let encryption = module.encryption.take().map(|it| ("encryption", it.span));
        for (kind, span) in backend.into_iter().chain(encryption) {
            let detail = "It has no effect in a module that is called: the root module's counts.";
            let warning = Diagnostic::warning(format!("This {kind} block is not used"), detail);
            self.diagnostics.push(warning.at(&span));
        }
        let configured =
            module.providers.values().find(|it| !folder.empty_providers.contains(&it.name));
        let repeated_at = self.chain.iter().rev().find_map(|link| link.repeated_at.as_ref());
        if let Some((block, span)) = configured.zip(repeated_at) {
            let detail = format!(
                "{} has a provider block at {}, so no call above it can have count, for_each, \
                 enabled or depends_on. Configure the provider in the root module, and pass it \
                 down with providers = {{ ... }}.",
                config.path, block.span
            );
            let summary = "A module with its own provider block cannot be called like this";
            self.diagnostics.push(Diagnostic::error(summary, detail).at(span));
        }
    }

    /// Loads the module of `call` as a child of `caller`.
    fn follow(
        &mut self,
        caller: &mut Config,
        call: &ModuleCall,
        settings: &CallSettings,
        scope: &EarlyScope<'_>,
        offered: &Offered,
    ) -> Result<(), Diagnostics> {
        let (path, span) = (caller.path.child(call.name.clone()), settings.source.span());
        self.check_limits(span)?;
        let located = self.origin.locate(&path, &caller.module.dir, settings, scope)?;
        let repeated_at = match &call.repetition {
            Repetition::Single => call.depends_on.first().map(|reference| reference.span.clone()),
            repetition => repetition.expr().map(|expr| expr.span().clone()),
        };
        let link = Link {
            caller_dir: caller.module.dir.clone(),
            remote_source: local_path(&located.source)
                .is_none()
                .then(|| (located.source.clone(), located.installed.clone())),
            is_literal: settings.source.traversals().is_empty(),
            repeated_at,
        };
        if self.is_cycle(&link, &located.dir) {
            let detail = format!("The source of {path} leads back to a module that calls it.");
            return Err(Diagnostic::error("Modules call each other in a cycle", detail)
                .at(span)
                .into());
        }
        let folder = self.loader.folder(&located.dir).map_err(|error| error.at(span))?;
        if let Some(call) = caller.module.calls.get_mut(&call.name) {
            call.source.clone_from(&located.source);
            call.version.clone_from(&located.version);
            call.installed = located.installed.as_ref().and_then(|version| version.parse().ok());
        }
        self.sources.calls.insert(path.clone(), located);
        self.chain.push(link);
        let child = self.module(&folder, path, &scope.child(&folder.module, call), offered);
        self.chain.pop();
        caller.children.insert(call.name.clone(), child);
        Ok(())
    }

    fn check_limits(&mut self, span: &Span) -> Result<(), Diagnostic> {
        self.stopped = self.chain.len() >= MAX_DEPTH || self.sources.calls.len() >= MAX_MODULES;
        if !self.stopped {
            return Ok(());
        }
        let detail = format!(
            "Module calls may nest {MAX_DEPTH} deep, and there may be {MAX_MODULES} of them. Look \
             for a module that calls itself."
        );
        Err(Diagnostic::error("Too many module calls", detail).at(span))
    }

    fn is_cycle(&self, link: &Link, dir: &Path) -> bool {
        let mut literal =
            [link].into_iter().chain(self.chain.iter().rev()).take_while(|it| it.is_literal);
        literal.any(|earlier| {
            let same_source =
                link.remote_source.is_some() && earlier.remote_source == link.remote_source;
            earlier.caller_dir == dir || (same_source && !std::ptr::eq(earlier, link))
        })
    }
}

impl Origin<'_> {
    /// Where a call leads.
    pub fn locate(
        self,
        path: &ModulePath,
        caller_dir: &Path,
        settings: &CallSettings,
        scope: &EarlyScope<'_>,
    ) -> Result<Located, Diagnostics> {
        let span = settings.source.span();
        let error = |summary: &str, detail: String| Diagnostic::error(summary, detail).at(span);
        let options = match self {
            Origin::Files(options) => options,
            Origin::Alone => return Err(Diagnostics::default()),
            Origin::Snapshot(sources) => {
                let lost = || error("Damaged saved plan", format!("It lacks {path}. Plan again."));
                return Ok(sources.calls.get(path).cloned().ok_or_else(lost)?);
            }
        };
        let source = scope.text(&settings.source, &format!("The source of {path}"))?;
        let source = source.ok_or_else(|| error("Invalid module source", "It is null.".into()))?;
        let local_dir = local_path(&source).map(|relative| files::join(caller_dir, &relative));
        let (mut version, mut versions) = (None, Constraints::default());
        if let Some(expr) = &settings.version {
            let invalid = |why| Diagnostic::error("Invalid module version", why).at(expr.span());
            version = scope.text(expr, &format!("The version of {path}"))?;
            if let Some(text) = &version {
                versions = Constraints::parse_for_module(text)
                    .map_err(|why| invalid(format!("{why}.")))?;
            }
            if local_dir.is_some() && version.is_some() {
                return Err(invalid("Only a module from a registry has versions.".into()).into());
            }
        }
        let local_dir = local_dir.as_deref();
        let request = ModuleRequest { path, source: &source, versions: &versions, local_dir, span };
        let found = options.modules.find(&request)?;
        let installed = found.version.map(|version| version.to_string());
        Ok(Located { source, version, installed, dir: files::join(Path::new("."), &found.dir) })
    }
}

fn local_path(source: &str) -> Option<PathBuf> {
    let path = source.replace('\\', "/");
    (path.starts_with("./") || path.starts_with("../")).then(|| path.into())
}
