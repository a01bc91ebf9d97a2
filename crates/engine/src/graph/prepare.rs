//! Checks blocks against the schemas of their providers and provisioners, once for all instances.

use std::sync::Arc;

use firma_config::decode::{Bound, bind};
use firma_config::{
    Config, Connection, IgnoreChanges, Place, ProviderBlock, Provisioner, Reference, Resource,
    Subject,
};
use firma_eval::path_step;
use firma_model::{
    Block, Mode, ProviderConfig, ProviderSchemaSource, ProviderSource, ResourceName, Schema,
};
use firma_syntax::{BodySchema, Diagnostic, Diagnostics, Span, TraversalStep, did_you_mean};
use firma_value::{Path, Step};

use super::{BoundProvisioner, Declared, Ignored, ProviderNode};
use crate::{Runtime, object};

pub(super) fn provider<'a>(
    config: &Config,
    addr: &ProviderConfig,
    block: Option<&'a ProviderBlock>,
    runtime: &Runtime,
    diagnostics: &mut Diagnostics,
) -> Option<ProviderNode<'a>> {
    let catalog = diagnostics.collect_result(runtime.providers.schema_source(&addr.source))?;
    // An empty block stands for no configuration, so validation does not ask it for required arguments.
    let is_empty = |block: &ProviderBlock| !block.body.content(&BodySchema::new()).1.has_errors();
    let body = block.filter(|block| !is_empty(block)).and_then(|block| {
        let body = diagnostics.collect_result(bind(&block.body, &catalog.provider()))?;
        diagnostics.extend(config.check_body(&body, Place::of_provider(block)));
        Some(body)
    });
    Some(ProviderNode { addr: addr.clone(), block, catalog, body })
}

pub(super) fn resource<'a>(
    config: &Config,
    block: &'a Resource,
    node: &ProviderNode,
    runtime: &Runtime,
    diagnostics: &mut Diagnostics,
) -> Option<Declared<'a>> {
    let source = &node.addr.source;
    let schema = schema_of(&*node.catalog, source, &block.name).map_err(|it| it.at(&block.span));
    let schema = diagnostics.collect_result(schema)?;
    let body = diagnostics.collect_result(bind(&block.body, &schema.block))?;
    diagnostics.extend(config.check_body(&body, Place::of(block)));

    let meta = config.module.provider_meta(source).and_then(|meta| {
        let Some(schema) = node.catalog.provider_meta() else {
            let detail =
                format!("The provider {} takes no provider_meta block.", source.to_short_string());
            diagnostics.push(Diagnostic::error("Unsupported provider_meta", detail).at(&meta.span));
            return None;
        };
        diagnostics.collect_result(bind(&meta.body, &schema))
    });
    let ignored = match &block.lifecycle.ignore_changes {
        IgnoreChanges::All => Ignored::All,
        IgnoreChanges::Paths(paths) => Ignored::Paths(
            (paths.iter())
                .filter_map(|(steps, span)| ignored_path(&schema.block, steps, span, diagnostics))
                .collect(),
        ),
    };
    let provisioners = (block.provisioners.iter())
        .filter_map(|it| {
            diagnostics.collect_result(bind_provisioner(it, block.connection.as_ref(), runtime))
        })
        .collect();
    let itself = Subject::Resource(block.name.clone());
    let reads_itself = (body.traversals().iter())
        .filter_map(|traversal| Reference::parse(traversal).ok())
        .find(|reference| reference.subject == itself)
        .map(|reference| reference.span);
    Some(Declared {
        reads_itself,
        block,
        schema,
        body,
        meta,
        ignored,
        provisioners,
        inherits_from: None,
    })
}

pub(crate) fn schema_of(
    catalog: &dyn ProviderSchemaSource,
    source: &ProviderSource,
    name: &ResourceName,
) -> Result<Arc<Schema>, Diagnostic> {
    let ResourceName { mode, type_name, .. } = name;
    catalog.resource(*mode, type_name)?.ok_or_else(|| {
        let words = |mode| match mode {
            Mode::Managed => ("resource type", "resource"),
            Mode::Data => ("data source", "data"),
            Mode::Ephemeral => ("ephemeral resource", "ephemeral"),
        };
        let modes = [Mode::Managed, Mode::Data, Mode::Ephemeral];
        let hint = match modes.into_iter().find(|&it| catalog.type_names(it).contains(type_name)) {
            Some(other) => format!(" It has one for a {:?} block.", words(other).1),
            None => did_you_mean(type_name, catalog.type_names(*mode).iter().map(|name| &**name)),
        };
        let (what, provider) = (words(*mode).0, source.to_short_string());
        let detail = format!("The provider {provider} has no {what} named {type_name:?}.{hint}");
        Diagnostic::error(format!("Invalid {what}"), detail)
    })
}

fn ignored_path(
    block: &Block,
    steps: &[TraversalStep],
    span: &Span,
    diagnostics: &mut Diagnostics,
) -> Option<Path> {
    let path = path_of(steps);
    if let Err(why) = object::check_path(block, &path) {
        diagnostics.push(Diagnostic::error("Invalid ignore_changes entry", why).at(span));
        return None;
    }
    if let [Step::Attr(name)] = &*path
        && block.attributes.get(name).is_some_and(|attribute| !attribute.is_argument())
    {
        let detail = format!("Only the provider sets {name}, so there is no edit to ignore.");
        diagnostics.push(Diagnostic::warning("Redundant ignore_changes entry", detail).at(span));
        return None;
    }
    Some(path)
}

pub(super) fn path_of(steps: &[TraversalStep]) -> Path {
    // An index that is too large for any list may still be a key.
    let step = |step: &TraversalStep| {
        let (TraversalStep::Attr(text) | TraversalStep::Key(text) | TraversalStep::Index(text)) =
            step;
        path_step(step).unwrap_or_else(|| Step::Key(text.clone()))
    };
    steps.iter().map(step).collect()
}

/// `shared` is the resource's `connection` block, which the provisioner's own overrides.
pub(crate) fn bind_provisioner<'a>(
    block: &'a Provisioner,
    shared: Option<&Connection>,
    runtime: &Runtime,
) -> Result<BoundProvisioner<'a>, Diagnostics> {
    let provisioner = runtime.provisioners.get(&block.kind).ok_or_else(|| {
        let detail = format!("There is no provisioner named {:?}.", block.kind);
        Diagnostic::error("Unsupported provisioner", detail).at(&block.span)
    })?;
    let connection = match (shared, &block.connection) {
        (Some(shared), Some(own)) => Some(shared.body.with_override(&own.body)),
        (shared, own) => shared.or(own.as_ref()).map(|connection| connection.body.clone()),
    };
    let schema = runtime.provisioners.connection_schema();
    let connection: Option<Bound> = connection.map(|body| bind(&body, &schema)).transpose()?;
    Ok(BoundProvisioner { block, body: bind(&block.body, &provisioner.schema())?, connection })
}
