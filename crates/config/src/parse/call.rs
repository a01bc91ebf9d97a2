//! `module` blocks.

use firma_syntax::{BodySchema, Expr, Span};

use super::declarations::{Declarations, Layered};
use super::{Folder, Reader, provider};
use crate::{Argument, ModuleCall, ProviderName, Repetition};

/// The parts of a `module` block that the loader evaluates or resolves.
#[derive(Clone, Debug)]
pub(crate) struct CallSettings {
    pub source: Expr,
    pub version: Option<Expr>,
    pub providers: Vec<Passed>,
}

/// An entry of `providers = { inner = outer[key] }`.
#[derive(Clone, Debug)]
pub(crate) struct Passed {
    pub inner: ProviderName,
    pub outer: ProviderName,
    pub key: Option<Expr>,
    pub span: Span,
}

pub(super) fn read(reader: &mut Reader, declarations: &Declarations, folder: &mut Folder) {
    for block in declarations.named(reader, "module") {
        if let Some((call, settings)) = call(reader, &block) {
            folder.module.calls.insert(block.name(), call);
            folder.calls.insert(block.name(), settings);
        }
    }
}

fn schema() -> BodySchema {
    let arguments = ["source", "version", "count", "for_each", "depends_on", "providers"];
    let schema = arguments.into_iter().fold(BodySchema::new(), |schema, it| schema.optional(it));
    schema.block("lifecycle", &[])
}

fn call(reader: &mut Reader, block: &Layered<'_>) -> Option<(ModuleCall, CallSettings)> {
    let mut call = ModuleCall {
        name: block.name(),
        source: String::new(),
        version: None,
        installed: None,
        repetition: Repetition::Single,
        arguments: Default::default(),
        depends_on: Vec::new(),
        span: block.base.span.clone(),
    };
    let (mut source, mut version, mut providers) = (None, None, Vec::new());
    for (layer, is_override) in block.layers() {
        let (content, rest) = reader.meta_arguments(&layer.body, schema());
        match is_override {
            true => reader.refuse_overrides(&content),
            false => call.depends_on = reader.depends_on(&content),
        }
        let lifecycle = reader.only(&content.blocks, "lifecycle");
        let lifecycle =
            lifecycle.map(|it| reader.content(&it.body, &BodySchema::new().optional("enabled")));
        if let Some(repetition) = reader.repetition(&content, lifecycle.as_ref()) {
            call.repetition = match is_override {
                true => reader.overridden_repetition(&call.repetition, repetition),
                false => repetition,
            };
        }
        let expr = |name| content.attribute(name).map(|attribute| attribute.expr.clone());
        source = expr("source").or(source);
        version = expr("version").or(version);
        providers = expr("providers").map_or(providers, |map| passed(reader, &map));
        let arguments = reader.attributes(&rest).into_iter();
        call.arguments
            .extend(arguments.map(|it| (it.name, Argument { expr: it.expr, span: it.span })));
    }
    if source.is_none() {
        let detail = "Say where the module is, as in source = \"./network\".";
        reader.error(&call.span, "A module block without a source", detail);
    }
    Some((call, CallSettings { source: source?, version, providers }))
}

pub(super) fn passed(reader: &mut Reader, map: &Expr) -> Vec<Passed> {
    let items = map.as_map().unwrap_or_else(|| {
        let detail = "It must be a map that is written out, such as { aws = aws.west }.";
        reader.error(map.span(), "Invalid providers", detail);
        &[]
    });
    let mut all = Vec::<Passed>::new();
    for item in items {
        let inner = provider::key_reference(reader, &item.key);
        let outer = provider::reference(reader, &item.value);
        let Some((inner, (outer, key))) = inner.zip(outer) else { continue };
        let span = item.key.span().to(item.value.span());
        match all.iter().find(|first| first.inner == inner) {
            Some(first) => reader.duplicate(&format!("entry for {inner}"), &span, &first.span),
            None => all.push(Passed { inner, outer, key, span }),
        }
    }
    all
}
