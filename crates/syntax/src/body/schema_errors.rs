//! Diagnostics for a body that does not match its schema.

use super::{Attribute, Block, BodySchema};
use crate::{Diagnostic, Span, did_you_mean, quote};

fn argument_names(schemas: &[BodySchema]) -> impl Iterator<Item = &str> {
    schemas.iter().flat_map(BodySchema::attribute_names)
}

fn block_kinds(schemas: &[BodySchema]) -> impl Iterator<Item = &str> {
    schemas.iter().flat_map(BodySchema::block_kinds)
}

pub(super) fn duplicate_argument_error(attribute: &Attribute, previous_span: &Span) -> Diagnostic {
    let detail = format!(
        "{} is already set at {previous_span}. Remove one of the two.",
        quote(&attribute.name)
    );
    Diagnostic::error("Duplicate argument", detail).at(&attribute.name_span)
}

pub(super) fn missing_argument_error(name: &str, body: &Span) -> Diagnostic {
    let start = body.range().start;
    let detail = format!("The argument {} must be set here.", quote(name));
    Diagnostic::error("Missing required argument", detail)
        .at(&Span::new(body.file(), start..start + 1))
}

pub(super) fn unsupported_argument_error(
    attribute: &Attribute,
    schemas: &[BodySchema],
) -> Diagnostic {
    let name = &*attribute.name;
    let detail = if block_kinds(schemas).any(|kind| kind == name) {
        format!(
            "{} is a block here, not an argument. Write it without =:\n\n  {name} {{",
            quote(name)
        )
    } else {
        let suggestion = did_you_mean(name, argument_names(schemas));
        format!("There is no argument named {} here.{suggestion}", quote(name))
    };
    Diagnostic::error("Unsupported argument", detail).at(&attribute.name_span)
}

pub(super) fn unsupported_block_error(block: &Block, schemas: &[BodySchema]) -> Diagnostic {
    if argument_names(schemas).any(|name| name == &*block.kind) {
        return block_as_argument_error(block);
    }
    let suggestion = did_you_mean(&block.kind, block_kinds(schemas));
    let detail = format!("There is no block of type {} here.{suggestion}", quote(&block.kind));
    Diagnostic::error("Unsupported block type", detail).at(&block.span)
}

/// Reports `tags { ... }` written for `tags = { ... }`, which Terraform 0.11 accepted.
pub(super) fn block_as_argument_error(block: &Block) -> Diagnostic {
    let kind = &block.kind;
    let detail = if block.labels.is_empty() {
        let body = block.body.span();
        let first_line = match body.file().is_sensitive() {
            true => "{",
            false => body.text().lines().next().unwrap_or_default().trim_end(),
        };
        format!(
            "{} is an argument here, not a block. Write it with =:\n\n  {kind} = {first_line}",
            quote(kind)
        )
    } else {
        format!(
            "A {} block is not allowed here. An argument has the form name = value.",
            quote(kind)
        )
    };
    Diagnostic::error("Unsupported block type", detail).at(&block.span)
}

pub(super) fn unsupported_property_error(
    property: &Attribute,
    schemas: &[BodySchema],
) -> Diagnostic {
    let suggestion =
        did_you_mean(&property.name, argument_names(schemas).chain(block_kinds(schemas)));
    let detail =
        format!("There is no argument or block named {} here.{suggestion}", quote(&property.name));
    Diagnostic::error("Unsupported argument", detail).at(&property.name_span)
}

pub(super) fn label_count_error(block: &Block, label_names: &[&str]) -> Diagnostic {
    let labels: String =
        label_names.iter().map(|label| format!(" \"{}\"", label.to_uppercase())).collect();
    let detail =
        format!("This block type requires the following header:\n\n  {}{labels} {{", block.kind);
    match block.labels.get(label_names.len()) {
        Some(extra) => Diagnostic::error("Too many block labels", detail).at(&extra.span),
        None => Diagnostic::error("Missing block label", detail).at(&block.span),
    }
}
