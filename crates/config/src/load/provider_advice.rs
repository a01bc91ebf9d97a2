//! Warnings about ways of naming providers that work, but seldom as their authors meant.

use std::collections::BTreeSet;

use firma_syntax::{Diagnostic, Span};
use firma_value::Str;

use crate::parse::Folder;
use crate::{Config, Module, Resource};

/// One warning for each provider that has an empty block in a module that is called.
pub(super) fn empty_blocks(config: &Config, folder: &Folder) -> Vec<Diagnostic> {
    let mut seen = BTreeSet::new();
    let empty = folder.empty_providers.iter().filter(|_| !config.path.is_root());
    let warnings = empty.filter(|name| seen.insert(&name.name)).filter_map(|name| {
        let detail = format!(
            "Remove it, and declare {} in the required_providers of {}, with any alias under \
             configuration_aliases.",
            name.name, config.path
        );
        let warning = Diagnostic::warning("An empty provider block is not needed", detail);
        Some(warning.at(&config.module.providers.get(name)?.span))
    });
    warnings.collect()
}

/// A warning wherever a provider that `required_providers` declares goes by another name.
pub(super) fn second_names(module: &Module) -> Vec<Diagnostic> {
    let mut declared: Vec<_> =
        module.required_providers.iter().filter(|it| it.1.declared).collect();
    declared.sort_by_key(|(_, required)| &required.span);
    let mut warnings = Vec::new();
    for (name, required) in &module.required_providers {
        let first = declared.iter().find(|(_, first)| first.source == required.source);
        let Some((first_name, first)) = first.filter(|(first_name, _)| *first_name != name) else {
            continue;
        };
        let places = match required.declared {
            true => vec![&required.span],
            false => {
                let has_block = module.providers.keys().any(|block| block.name == *name);
                has_block.then_some(&first.span).into_iter().chain(implying(module, name)).collect()
            }
        };
        let detail = format!(
            "{first_name} and {name} are both {}, and share its configurations. Use one name, \
             and an alias for each further configuration.",
            required.source.to_short_string()
        );
        let warning = Diagnostic::warning("One provider has two names", detail);
        warnings.extend(places.into_iter().map(|span| warning.clone().at(span)));
    }
    warnings
}

/// The resources that use the provider `name` for want of a `provider` argument.
fn implying<'a>(module: &'a Module, name: &'a Str) -> impl Iterator<Item = &'a Span> {
    let implies = move |it: &&Resource| {
        it.provider_name.name == *name
            && it.provider_name.alias.is_none()
            && *it.name.implied_provider() == **name
    };
    module.resources.values().filter(implies).map(|resource| &resource.span)
}
