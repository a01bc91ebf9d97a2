//! Interprets JSON objects as bodies, arguments and blocks.

use super::{
    Attribute, Block, Body, BodyItems, BodySchema, Content, Label, remove_duplicate_attributes,
};
use crate::{Diagnostic, Diagnostics, Expr, ExprKind};

impl Body {
    pub(crate) fn from_json(value: &Expr) -> Result<Self, Diagnostic> {
        let mut properties = collect_properties(value, "arguments and blocks")?;
        properties.retain(|property| &*property.name != "//");
        Ok(Self::new(BodyItems::Json(properties), value.span().clone()))
    }
}

/// Returns the properties of `value`, which is an object or an array of objects.
fn collect_properties(
    value: &Expr,
    property_description: &str,
) -> Result<Vec<Attribute>, Diagnostic> {
    let mut properties = Vec::new();
    for object in as_value_slice(value) {
        let items = object.as_map().ok_or_else(|| {
            let detail = format!(
                "Expected a JSON object here, whose properties are {property_description}."
            );
            Diagnostic::error("Incorrect JSON value type", detail).at(object.span())
        })?;
        properties.extend(items.iter().map(|item| Attribute {
            name: item.key.as_str().unwrap_or_default().into(),
            name_span: item.key.span().clone(),
            expr: item.value.clone(),
            span: item.key.span().to(item.value.span()),
        }));
    }
    Ok(properties)
}

fn as_value_slice(value: &Expr) -> &[Expr] {
    match value.kind() {
        ExprKind::Null => &[],
        ExprKind::Tuple(items) => items,
        _ => std::slice::from_ref(value),
    }
}

pub(super) fn split_by_schema(
    properties: &[Attribute],
    schema: &BodySchema,
    errors: &mut Diagnostics,
) -> (Content, Vec<Attribute>) {
    let (mut content, mut rest) = (Content::default(), Vec::new());
    for property in properties {
        if schema.has_attribute(&property.name) {
            content.attributes.push(property.clone());
        } else if let Some(label_names) = schema.block_label_names(&property.name) {
            errors.collect_result(collect_blocks(
                property,
                &property.expr,
                label_names,
                &[],
                &mut content.blocks,
            ));
        } else {
            rest.push(property.clone());
        }
    }
    content.attributes = remove_duplicate_attributes(content.attributes, errors);
    (content, rest)
}

/// Appends the blocks in `value` to `blocks`. `value` has one level of object nesting for each
/// entry of `label_names`.
fn collect_blocks(
    kind: &Attribute,
    value: &Expr,
    label_names: &[&str],
    labels: &[Label],
    blocks: &mut Vec<Block>,
) -> Result<(), Diagnostic> {
    let Some((label_name, label_names)) = label_names.split_first() else {
        let span = labels.last().map_or(&kind.name_span, |label| &label.span);
        for body in as_value_slice(value) {
            let (kind, body) = (kind.name.clone(), Body::from_json(body)?);
            blocks.push(Block { kind, labels: labels.to_vec(), body, span: span.clone() });
        }
        return Ok(());
    };
    let property_description = format!("the {label_name} labels of {} blocks", kind.name);
    let label_properties = collect_properties(value, &property_description)?;
    if label_properties.is_empty() {
        let detail =
            format!("Expected one or more properties here, which are {property_description}.");
        return Err(Diagnostic::error("Missing block label", detail).at(value.span()));
    }
    label_properties.into_iter().try_for_each(|property| {
        let label = Label { text: property.name, span: property.name_span };
        collect_blocks(kind, &property.expr, label_names, &[labels, &[label]].concat(), blocks)
    })
}
