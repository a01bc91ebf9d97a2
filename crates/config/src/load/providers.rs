//! Finds the provider configuration behind each name that a module uses.

use std::collections::BTreeMap;

use firma_model::{ModulePath, ProviderConfig, ProviderSource};
use firma_syntax::{Diagnostic, Diagnostics, Expr, Span};
use firma_value::Str;

use super::provider_advice;
use crate::parse::{CallSettings, Folder, Passed};
use crate::{Config, Module, ModuleCall, ProviderBinding, ProviderKey, ProviderName};

const UNDECLARED: &str = "An undeclared provider is passed";

/// The configurations without an alias. They are inherited by source, whatever their local names.
pub(super) type Defaults = BTreeMap<ProviderSource, ProviderBinding>;

/// What a module gets from its caller. The root module gets nothing.
#[derive(Default)]
pub(super) struct Offered {
    defaults: Defaults,
    passed: BTreeMap<ProviderName, (ProviderBinding, Span)>,
    call: Option<Span>,
}

fn source_of(module: &Module, name: &str) -> ProviderSource {
    let required = module.required_providers.get(name);
    required
        .map_or_else(|| ProviderSource::from_local_name(name), |required| required.source.clone())
}

fn unkeyed(config: ProviderConfig) -> ProviderBinding {
    ProviderBinding { config, key: None }
}

/// Binds the module's provider blocks, names and resources. Returns what its children inherit.
pub(super) fn bind(
    config: &mut Config,
    folder: &Folder,
    offered: &Offered,
    diagnostics: &mut Diagnostics,
) -> Defaults {
    diagnostics.extend(provider_advice::empty_blocks(config, folder));
    diagnostics.extend(provider_advice::second_names(&config.module));
    accept_passed(config, folder, offered, diagnostics);
    bind_blocks(config);
    let mut defaults = offered.defaults.clone();
    let own = config.module.provider_bindings.iter().filter(|(name, _)| name.alias.is_none());
    defaults.extend(own.map(|(_, binding)| (binding.config.source.clone(), binding.clone())));
    bind_required(config, &folder.empty_providers, &defaults, offered.call.as_ref(), diagnostics);

    let mut resources = std::mem::take(&mut config.module.resources);
    for resource in resources.values_mut() {
        let key = resource.provider.key.take().map(|key| key.expr);
        let usage = Use { name: &resource.provider_name, key, call: None, span: &resource.span };
        resource.provider = usage.resolve(config, diagnostics);
    }
    config.module.resources = resources;
    defaults
}

fn accept_passed(config: &mut Config, folder: &Folder, offered: &Offered, found: &mut Diagnostics) {
    let Config { path, module, .. } = config;
    for (name, (binding, span)) in &offered.passed {
        let (wanted, given) = (source_of(module, &name.name), &binding.config.source);
        if wanted != *given {
            let detail = format!(
                "In {path}, {} is {}, and this passes {}. Make the two modules agree in \
                 required_providers.",
                name.name,
                wanted.to_short_string(),
                given.to_short_string()
            );
            found.push(Diagnostic::error("A different provider is passed", detail).at(span));
        }
        let required = module.required_providers.get(&name.name).filter(|it| it.declared);
        let is_declared = required
            .is_some_and(|required| name.alias.iter().all(|it| required.aliases.contains(it)));
        // Before configuration_aliases, an empty block declared what the caller was to pass.
        match module.providers.remove(name) {
            Some(block) if !folder.empty_providers.contains(name) => {
                let detail = format!("{path} configures {name} itself, at {}.", block.span);
                found.push(Diagnostic::error("This provider cannot be passed", detail).at(span));
            }
            None if !is_declared => {
                let detail = format!(
                    "Declare {name} in the required_providers of {path}, with any alias under \
                     configuration_aliases."
                );
                found.push(Diagnostic::warning(UNDECLARED, detail).at(span));
            }
            _ => {}
        }
        module.provider_bindings.insert(name.clone(), binding.clone());
    }
}

fn bind_blocks(config: &mut Config) {
    let Config { path, module, .. } = config;
    for (name, block) in &mut module.providers {
        let Some(required) = module.required_providers.get(&name.name) else { continue };
        block.addr.module = path.clone();
        block.addr.source = required.source.clone();
        module.provider_bindings.insert(name.clone(), unkeyed(block.addr.clone()));
    }
}

/// Binds what `required_providers` names, and neither a block nor the caller has settled.
fn bind_required(
    config: &mut Config,
    empty: &[ProviderName],
    defaults: &Defaults,
    call: Option<&Span>,
    diagnostics: &mut Diagnostics,
) {
    let Config { path, module, .. } = config;
    for (local, required) in &module.required_providers {
        let implied = ProviderConfig::from_source(required.source.clone());
        let default =
            defaults.get(&required.source).cloned().unwrap_or_else(|| unkeyed(implied.clone()));
        module
            .provider_bindings
            .entry(ProviderName { name: local.clone(), alias: None })
            .or_insert(default);
        for alias in &required.aliases {
            let name = ProviderName { name: local.clone(), alias: Some(alias.clone()) };
            // An empty block does not stand in for what the caller owes.
            let is_owed =
                call.is_some() && module.providers.contains_key(&name) && empty.contains(&name);
            if module.provider_bindings.contains_key(&name) && !is_owed {
                continue;
            }
            if let Some(call) = call {
                let detail =
                    format!("{path} needs it. Add providers = {{ {name} = ... }} to the call.");
                let summary = format!("The provider configuration {name} is not passed");
                diagnostics.push(Diagnostic::error(summary, detail).at(call));
            }
            let config = ProviderConfig { alias: name.alias.clone(), ..implied.clone() };
            module.provider_bindings.insert(name, unkeyed(config));
        }
    }
}

/// A place that names a provider configuration.
struct Use<'a> {
    name: &'a ProviderName,
    key: Option<Expr>,
    call: Option<Str>,
    span: &'a Span,
}

impl Use<'_> {
    fn resolve(self, config: &mut Config, diagnostics: &mut Diagnostics) -> ProviderBinding {
        let Self { name, key, call, span } = self;
        let Some(mut binding) = config.module.provider_bindings.get(name).cloned() else {
            let detail = "This module has no provider block with that alias, and its caller passes \
                          none. A configuration with an alias is never inherited.";
            let error = Diagnostic::error(format!("No provider configuration {name}"), detail);
            config.deferred.push(error.at(span));
            let (module, source) = (config.path.clone(), source_of(&config.module, &name.name));
            return unkeyed(ProviderConfig { module, source, alias: name.alias.clone() });
        };
        let is_repeated = config.module.providers.get(name).is_some_and(|it| it.for_each.is_some());
        match (key, is_repeated) {
            (Some(expr), true) => {
                binding.key = Some(ProviderKey { expr, module: config.path.clone(), call });
            }
            (None, false) => {}
            (Some(expr), false) => {
                let detail = format!("{name} has no for_each here. Remove the key.");
                let error = Diagnostic::error("Unexpected provider instance key", detail);
                diagnostics.push(error.at(expr.span()));
            }
            (None, true) => {
                let detail = format!("{name} has for_each. Choose an instance, as in {name}[KEY].");
                diagnostics
                    .push(Diagnostic::error("Missing provider instance key", detail).at(span));
            }
        }
        binding
    }
}

/// What `caller` offers to the module of `call`.
pub(super) fn offer(
    caller: &mut Config,
    call: &ModuleCall,
    settings: &CallSettings,
    defaults: &Defaults,
    diagnostics: &mut Diagnostics,
) -> Offered {
    let passed = settings.providers.iter().map(|passed| {
        let (key, call) = (passed.key.clone(), Some(call.name.clone()));
        let binding =
            Use { name: &passed.outer, key, call, span: &passed.span }.resolve(caller, diagnostics);
        (passed.inner.clone(), (binding, passed.span.clone()))
    });
    Offered { passed: passed.collect(), defaults: defaults.clone(), call: Some(call.span.clone()) }
}

/// Checks that the module holds each configuration that it passes on. One that it merely inherits
/// will not do.
pub(super) fn check_passed_on(
    config: &mut Config,
    folder: &Folder,
    offered: &Offered,
    diagnostics: &mut Diagnostics,
) {
    let Config { path, module, deferred, .. } = config;
    let passed = folder.calls.values().flat_map(|call| &call.providers);
    for Passed { outer, span, .. } in passed.filter(|passed| passed.outer.alias.is_none()) {
        let is_declared = module.required_providers.get(&outer.name).is_some_and(|it| it.declared);
        let is_configured =
            module.providers.contains_key(outer) && !folder.empty_providers.contains(outer);
        if !is_declared && !is_configured {
            let detail = format!("Declare {outer} in the required_providers of this module.");
            diagnostics.push(Diagnostic::warning(UNDECLARED, detail).at(span));
        }
        let source = source_of(module, &outer.name);
        let mut held = module.providers.keys().chain(offered.passed.keys());
        if held.any(|name| name.alias.is_none() && source_of(module, &name.name) == source) {
            continue;
        }
        let way_out = match &offered.call {
            None if is_declared => continue,
            None => "Declare it in required_providers, or give it a provider block".to_owned(),
            Some(call) => {
                if is_declared {
                    let detail =
                        format!("{path} passes it on. Add providers = {{ {outer} = ... }}.");
                    let summary = format!("The provider configuration {outer} is not passed");
                    diagnostics.push(Diagnostic::warning(summary, detail).at(call));
                }
                format!("Pass it to {path} at {call}, with providers = {{ {outer} = ... }}")
            }
        };
        let detail = format!("{span} passes on {outer}, which that module lacks. {way_out}.");
        deferred.push(Diagnostic::error(format!("No provider configuration {outer}"), detail));
    }
}

/// Gives each import the provider of its resource, or else the one that it names or implies.
pub(super) fn bind_imports(root: &mut Config, folder: &Folder, diagnostics: &mut Diagnostics) {
    if diagnostics.has_errors() {
        return;
    }
    let mut imports = std::mem::take(&mut root.module.imports);
    for (import, named) in imports.iter_mut().zip(&folder.import_providers) {
        if let Some(resource) = root.resource(&import.resource) {
            if let Some(named) = named.as_ref().filter(|named| **named != resource.provider_name) {
                let detail = format!(
                    "The import names {named}, and {} uses {}. Remove provider from the import.",
                    import.resource, resource.provider_name
                );
                let error = Diagnostic::error("An import differs from its resource", detail);
                diagnostics.push(error.at(&import.span));
            }
            import.provider = resource.provider.clone();
        } else if import.resource.module == ModulePath::root() {
            let implied = ProviderName::implied_by(&import.resource.name);
            let key = import.provider.key.take().map(|key| key.expr);
            let usage = Use {
                name: named.as_ref().unwrap_or(&implied),
                key,
                call: None,
                span: &import.span,
            };
            import.provider = usage.resolve(root, diagnostics);
        }
    }
    root.module.imports = imports;
}
