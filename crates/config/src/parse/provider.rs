//! `provider` blocks, `required_providers`, and references to provider configurations.

use std::collections::BTreeMap;

use firma_model::{Constraints, ModulePath, ProviderConfig, ProviderSource};
use firma_syntax::{
    AccessKind, Attribute, Block, BodySchema, Content, Expr, ExprKind, Span, is_identifier,
};
use firma_value::Str;

use super::declarations::{Declarations, Layered, label, layer};
use super::{Folder, Reader};
use crate::computed::name_and_steps;
use crate::{ProviderBinding, ProviderBlock, ProviderKey, ProviderName, RequiredProvider};

fn constraints(reader: &mut Reader, text: &str, span: &Span) -> Option<Constraints> {
    if text.trim().is_empty() {
        reader.error(
            span,
            "Invalid version constraint",
            "It is empty. To allow any version, remove it.",
        );
    }
    let invalid = |why| reader.error(span, "Invalid version constraint", format!("{why}."));
    text.parse().map_err(invalid).ok()
}

pub(super) fn check_local_name(reader: &mut Reader, name: &str, span: &Span) {
    if !name.parse::<ProviderSource>().is_ok_and(|source| *source.name == *name) {
        let detail = "A provider's name has small letters and digits, with dashes between them.";
        reader.error(span, format!("Invalid provider name \"{name}\""), detail);
    }
}

pub(crate) fn implied(name: &str, span: &Span) -> RequiredProvider {
    RequiredProvider {
        source: ProviderSource::from_local_name(name),
        versions: Constraints::default(),
        aliases: Vec::new(),
        declared: false,
        span: span.clone(),
    }
}

pub(super) fn read_requirements(reader: &mut Reader, block: &Block, folder: &mut Folder) {
    for entry in reader.attributes(&block.body) {
        check_local_name(reader, &entry.name, &entry.name_span);
        folder.hosted.retain(|name| *name != entry.name);
        let required = requirement(reader, &entry, &mut folder.hosted);
        folder.module.required_providers.insert(entry.name, required);
    }
}

fn requirement(reader: &mut Reader, entry: &Attribute, hosted: &mut Vec<Str>) -> RequiredProvider {
    let mut required =
        RequiredProvider { declared: true, ..implied(&entry.name, &entry.name_span) };
    let versions = |reader: &mut Reader, expr: &Expr| {
        let text = reader.text_of(expr, "version constraint");
        text.and_then(|text| constraints(reader, &text, expr.span())).unwrap_or_default()
    };
    let Some(items) = entry.expr.as_map() else {
        // Before providers had sources, an entry was its version constraint.
        required.versions = versions(reader, &entry.expr);
        return required;
    };
    for item in items {
        let span = item.value.span();
        match item.key.as_str() {
            Some("version") => required.versions = versions(reader, &item.value),
            Some("source") => {
                let Some(text) = reader.text_of(&item.value, "source") else { continue };
                match text.parse() {
                    Ok(source) => required.source = source,
                    Err(error) => {
                        reader.error(span, "Invalid provider source", format!("{error}."))
                    }
                }
                hosted.extend((text.split('/').count() == 3).then(|| entry.name.clone()));
            }
            Some("configuration_aliases") => {
                required.aliases = aliases(reader, &entry.name, &item.value);
            }
            _ => {
                let detail = "An entry takes source, version and configuration_aliases. A \
                              provider's own arguments belong in a provider block.";
                reader.error(item.key.span(), "Invalid required_providers entry", detail);
            }
        }
    }
    required
}

fn aliases(reader: &mut Reader, own: &Str, list: &Expr) -> Vec<Str> {
    let summary = "Invalid configuration_aliases";
    let detail = format!("It must be a list of names such as [{own}.first, {own}.second].");
    let Some(items) = list.as_list() else {
        reader.error(list.span(), summary, detail);
        return Vec::new();
    };
    let aliases = items.iter().filter_map(|item| match reference(reader, item)? {
        (name, None) if name.name == *own => name.alias,
        _ => {
            reader.error(item.span(), summary, detail.as_str());
            None
        }
    });
    aliases.collect()
}

/// Reads `NAME`, `NAME.ALIAS` or `NAME.ALIAS[KEY]`.
pub(super) fn reference(reader: &mut Reader, expr: &Expr) -> Option<(ProviderName, Option<Expr>)> {
    let expr = reader.unquoted(expr);
    let found = name_and_steps(&expr).and_then(|(name, steps)| {
        let (alias, key) = match *steps.iter().map(|step| &step.kind).collect::<Vec<_>>() {
            [] => (None, None),
            [AccessKind::Attr(alias)] => (Some(alias), None),
            [AccessKind::Attr(alias), AccessKind::Index(key)] => (Some(alias), Some(key)),
            _ => return None,
        };
        Some((ProviderName { name, alias: alias.cloned() }, key.cloned()))
    });
    match &found {
        Some((provider, _)) => check_local_name(reader, &provider.name, expr.span()),
        None => invalid_reference(reader, expr.span()),
    }
    found
}

/// Reads `NAME` or `NAME.ALIAS` as a key of `providers = {}`, where a bare name is a string.
pub(super) fn key_reference(reader: &mut Reader, key: &Expr) -> Option<ProviderName> {
    if let ExprKind::BareKey(name) = key.kind() {
        check_local_name(reader, name, key.span());
        return Some(ProviderName { name: name.clone(), alias: None });
    }
    let (name, instance) = reference(reader, key)?;
    if let Some(instance) = instance {
        invalid_reference(reader, instance.span());
    }
    Some(name)
}

fn invalid_reference(reader: &mut Reader, span: &Span) {
    let detail = "Name a provider configuration as NAME or NAME.ALIAS. Where one is used, an \
                  instance of it is NAME.ALIAS[KEY]. Only that key may be computed.";
    reader.error(span, "Invalid reference to a provider configuration", detail);
}

/// What `name` would stand for in a root module without `required_providers`. The loader binds it.
pub(super) fn unbound(name: &ProviderName, key: Option<Expr>) -> ProviderBinding {
    let default = ProviderConfig::from_source(ProviderSource::from_local_name(&name.name));
    ProviderBinding {
        config: ProviderConfig { alias: name.alias.clone(), ..default },
        key: key.map(|expr| ProviderKey { expr, module: ModulePath::root(), call: None }),
    }
}

pub(super) fn read_blocks(reader: &mut Reader, declarations: &Declarations, folder: &mut Folder) {
    let mut keyed = Vec::<(ProviderName, &Block, bool)>::new();
    for (block, is_override) in declarations.all("provider") {
        let name = ProviderName { name: label(block, 0), alias: alias(reader, block) };
        check_local_name(reader, &name.name, &block.span);
        // An absent default configuration is an empty one, which an override may fill.
        let has_base = name.alias.is_some() || keyed.iter().any(|(other, ..)| *other == name);
        keyed.push((name, block, is_override && has_base));
    }
    for (name, layered) in layer(reader, keyed) {
        let block = provider_block(reader, name.clone(), &layered, folder);
        folder.module.providers.insert(name, block);
    }
}

/// Blocks that belong to no module, as those of a test file.
pub(super) fn read_apart<'a>(
    reader: &mut Reader,
    blocks: impl Iterator<Item = &'a Block>,
) -> Vec<ProviderBlock> {
    let keyed = blocks.map(|block| {
        let name = ProviderName { name: label(block, 0), alias: alias(reader, block) };
        check_local_name(reader, &name.name, &block.span);
        (name, block, false)
    });
    let keyed: Vec<_> = keyed.collect();
    let layered = layer(reader, keyed).into_iter();
    layered.map(|(name, it)| provider_block(reader, name, &it, &mut Folder::default())).collect()
}

fn alias(reader: &mut Reader, block: &Block) -> Option<Str> {
    let content = block.body.partial_content(&BodySchema::new().optional("alias")).0;
    let alias = reader.text(&content, "alias")?;
    if !is_identifier(&alias) {
        let detail = "An alias is a name, made of letters, digits, underscores and dashes.";
        reader.error(&block.span, "Invalid provider alias", detail);
    }
    Some(alias.into())
}

fn provider_block(
    reader: &mut Reader,
    name: ProviderName,
    layered: &Layered<'_>,
    folder: &mut Folder,
) -> ProviderBlock {
    let arguments = ["alias", "version", "for_each", "count", "depends_on", "source"];
    let schema = arguments.into_iter().fold(BodySchema::new(), |schema, it| schema.optional(it));
    let schema = schema.block("lifecycle", &[]).block("locals", &[]);
    let (content, body) = reader.meta_arguments(&layered.merged(), schema);
    refuse_reserved(reader, &content);

    let span = layered.base.span.clone();
    let for_each = content.attribute("for_each").map(|attribute| attribute.expr.clone());
    if for_each.is_some() && name.alias.is_none() {
        let detail = "The default configuration of a provider has exactly one instance.";
        reader.error(&span, "A provider block with for_each needs an alias", detail);
    }
    let required = folder.module.required_providers.entry(name.name.clone());
    let required = required.or_insert_with(|| implied(&name.name, &span));
    let version =
        content.attribute("version").and_then(|it| reader.text_or_null(&it.expr, "version"));
    if let Some((text, argument)) = version.as_ref().zip(content.attribute("version")) {
        let detail = "Move the constraint to required_providers, in the terraform block.";
        reader.warning(&argument.name_span, "A version in a provider block is deprecated", detail);
        required
            .versions
            .merge(&constraints(reader, text, argument.expr.span()).unwrap_or_default());
    }
    if for_each.is_none() && version.is_none() && body.content(&BodySchema::new()).1.is_empty() {
        folder.empty_providers.push(name.clone());
    }
    let addr = unbound(&name, None).config;
    ProviderBlock { addr, name, version, for_each, body, preset: None, span }
}

fn refuse_reserved(reader: &mut Reader, content: &Content) {
    let arguments = content.attributes.iter().map(|it| (&it.name, &it.name_span));
    for (name, span) in arguments.chain(content.blocks.iter().map(|it| (&it.kind, &it.span))) {
        if matches!(&**name, "count" | "depends_on" | "source" | "lifecycle" | "locals") {
            let detail = "The name is reserved. If the provider itself takes it, write it inside \
                          a block named _.";
            reader.error(span, format!("A provider block cannot have {name}"), detail);
        }
    }
}

/// Adds a requirement for each provider name that is used and not declared.
pub(super) fn imply_requirements(folder: &mut Folder) {
    let Folder { module, calls, import_providers, .. } = folder;
    let mut uses = BTreeMap::<&str, &Span>::new();
    uses.extend(module.resources.values().rev().map(|it| (&*it.provider_name.name, &it.span)));
    for (import, named) in module.imports.iter().zip(&*import_providers) {
        let resource = &import.resource;
        if resource.module.is_root() && !module.resources.contains_key(&resource.name) {
            let name = named.as_ref().map_or(resource.name.implied_provider(), |it| &it.name);
            uses.entry(name).or_insert(&import.span);
        }
    }
    for passed in calls.values().flat_map(|call| &call.providers) {
        uses.entry(&passed.outer.name).or_insert(&passed.span);
    }
    for (name, span) in uses {
        module.required_providers.entry(name.into()).or_insert_with(|| implied(name, span));
    }
}
