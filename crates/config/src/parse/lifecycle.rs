//! The `lifecycle` block of a resource.

use firma_model::Mode;
use firma_syntax::{Block, BodySchema, Content, Expr, ExprKind, Span, TraversalStep};

use super::Reader;
use crate::{
    CreateFirst, IgnoreChanges, Lifecycle, Reference, Resource, Subject, Trigger, computed,
};

const MANAGED_ONLY: [&str; 5] = [
    "create_before_destroy",
    "prevent_destroy",
    "destroy",
    "ignore_changes",
    "replace_triggered_by",
];

/// Sets in the resource's lifecycle what `block` says, and returns the block's content.
pub(super) fn read(
    reader: &mut Reader,
    block: &Block,
    resource: &mut Resource,
    is_override: bool,
) -> Content {
    let schema = BodySchema::new().optional("enabled");
    let schema = MANAGED_ONLY.into_iter().fold(schema, |schema, name| schema.optional(name));
    let schema = schema.block("precondition", &[]).block("postcondition", &[]);
    let content = reader.content(&block.body, &schema);
    resource.lifecycle.preconditions.extend(reader.conditions(&content, "precondition"));
    resource.lifecycle.postconditions.extend(reader.conditions(&content, "postcondition"));
    if resource.name.mode == Mode::Managed {
        read_managed(reader, &content, &mut resource.lifecycle, is_override);
        return content;
    }
    for argument in MANAGED_ONLY.iter().filter_map(|name| content.attribute(name)) {
        let summary = format!("Only a resource block can have {}", argument.name);
        let detail = format!("{} is never updated or destroyed.", resource.name);
        reader.error(&argument.name_span, summary, detail);
    }
    content
}

fn read_managed(
    reader: &mut Reader,
    content: &Content,
    lifecycle: &mut Lifecycle,
    is_override: bool,
) {
    let name = "create_before_destroy";
    if let Some((first, argument)) = reader.flag(content, name).zip(content.attribute(name)) {
        let span = argument.span.clone();
        lifecycle.create_first =
            if first { CreateFirst::Always(span) } else { CreateFirst::Never(span) };
    }
    if let Some(argument) = content.attribute("prevent_destroy") {
        lifecycle.prevent_destroy = Some(argument.expr.clone());
    }
    if let Some(destroy) = reader.flag(content, "destroy") {
        lifecycle.skip_destroy = !destroy;
    }
    if content.attribute("ignore_changes").is_some_and(|it| it.expr.as_keyword() == Some("all")) {
        lifecycle.ignore_changes = IgnoreChanges::All;
    } else if let items @ [_, ..] = reader.list(content, "ignore_changes") {
        let paths = items.iter().filter_map(|item| ignored_path(reader, item));
        let paths = IgnoreChanges::Paths(paths.collect());
        // An override file cannot narrow `all`.
        if !matches!(lifecycle.ignore_changes, IgnoreChanges::All) {
            lifecycle.ignore_changes = paths;
        }
    }
    let items = reader.list(content, "replace_triggered_by");
    let triggers = items.iter().filter_map(|it| trigger(reader, it)).collect();
    if !is_override {
        lifecycle.replace_triggered_by = triggers;
    } else if let Some(item) = items.first() {
        // OpenTofu passes over it, so heeding it would replace objects of a stack that ran unchanged.
        reader.without_effect("replace_triggered_by", item.span());
    }
}

fn ignored_path(reader: &mut Reader, item: &Expr) -> Option<(Vec<TraversalStep>, Span)> {
    if item.as_str() == Some("*") {
        let detail = "It ended with Terraform 0.11. Write the line as:\n\n  ignore_changes = all";
        reader.error(item.span(), "A wildcard in ignore_changes", detail);
        return None;
    }
    let item = reader.unquoted(item);
    let path = reader.traversal(&item, "ignore_changes")?;
    Some(([TraversalStep::Attr(path.root)].into_iter().chain(path.steps).collect(), path.span))
}

fn trigger(reader: &mut Reader, item: &Expr) -> Option<Trigger> {
    const SUMMARY: &str = "Invalid replace_triggered_by";
    let expr = super::refactoring::address_expression(item);
    let (traversal, keys) = reader.diagnostics.collect_result(computed::shape(&expr))?;
    for key in keys {
        let is_own_key = key.as_traversal().is_some_and(|traversal| {
            matches!(traversal.to_string().as_str(), "count.index" | "each.key")
        });
        if !is_own_key && !matches!(key.kind(), ExprKind::Number(_) | ExprKind::String(_)) {
            reader.error(key.span(), SUMMARY, "A key must be a constant, count.index or each.key.");
        }
    }
    match reader.diagnostics.collect_result(Reference::parse(&traversal))?.subject {
        Subject::Resource(resource) if resource.mode == Mode::Managed => {
            Some(Trigger { resource, expr })
        }
        other => {
            let detail = format!(
                "Only a managed resource has changes that can trigger a replacement. Make {other} \
                 the input of a terraform_data resource, and name that resource here."
            );
            reader.error(expr.span(), SUMMARY, detail);
            None
        }
    }
}
