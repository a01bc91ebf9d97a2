//! Matches what a body says with what its schema allows.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use firma_model::{Attribute, Block, NestedBlock, Nesting};
use firma_syntax::{Body, BodySchema, Diagnostics, Expr, did_you_mean};
use firma_value::{Str, Type};

use super::{Argument, Bound, Group, Member, Origin, Shape};
use crate::parse::Reader;

/// Checks the names of the arguments and blocks in `body`, at every depth. What is wrong in the
/// content of a `dynamic` block is left to `Bound::evaluate`.
pub fn bind(body: &Body, schema: &Block) -> Result<Bound, Diagnostics> {
    let mut reader = Reader::default();
    let bound = bind_body(&mut reader, body, schema);
    reader.diagnostics.into_result(bound)
}

fn bind_body(reader: &mut Reader, body: &Body, schema: &Block) -> Bound {
    let as_blocks = attributes_as_blocks(body, schema);
    let content = reader.content(body, &body_schema(schema, &as_blocks));
    let arguments = content.attributes.into_iter().filter_map(|written| {
        let schema = schema.attributes.get(&written.name)?.clone();
        let constant = is_constant(&written.expr).then(OnceLock::new);
        Some(Argument {
            name: written.name,
            expr: written.expr,
            ty: input_type(&schema),
            schema,
            constant,
        })
    });
    let arguments = arguments.collect();

    let groups = schema.blocks.iter().chain(&as_blocks).map(|(name, nested)| {
        (name, Group { name: name.clone(), schema: nested.clone(), members: Vec::new() })
    });
    let mut groups: BTreeMap<_, _> = groups.collect();
    for block in &content.blocks {
        let is_dynamic = &*block.kind == "dynamic" && !groups.contains_key(&block.kind);
        let label = block.labels.first();
        let name = label.filter(|_| is_dynamic).map_or(&block.kind, |label| &label.text);
        let Some(group) = groups.get_mut(name) else {
            let near = did_you_mean(name, groups.keys().map(|name| &***name));
            let detail = format!(
                "There is no block of type \"{name}\" here that a dynamic block could make.{near}"
            );
            reader.error(&block.span, "Unsupported block type", detail);
            continue;
        };
        group.members.extend(match is_dynamic {
            true => dynamic(reader, block, group),
            false => Some(Member {
                body: bind_body(reader, &block.body, &group.schema.block),
                origin: Origin::Written { label: label.map(|label| label.text.clone()) },
                span: block.span.clone(),
            }),
        });
    }
    let mut groups: Vec<_> = groups.into_values().collect();
    groups.retain(|group| !group.members.is_empty() || group.schema.min_items > 0);
    let unset = schema.empty_value();
    Bound(Arc::new(Shape { unset, arguments, groups, span: body.span().clone() }))
}

fn is_constant(expr: &Expr) -> bool {
    expr.traversals().is_empty() && expr.function_calls().is_empty()
}

fn body_schema(schema: &Block, as_blocks: &BTreeMap<Str, NestedBlock>) -> BodySchema {
    let mut expected = BodySchema::new();
    for (name, attribute) in &schema.attributes {
        expected = match (as_blocks.contains_key(name), attribute.required) {
            (true, _) => expected.block(name.clone(), &[]),
            (false, true) => expected.required(name.clone()),
            (false, false) => expected.optional(name.clone()),
        };
    }
    for (name, nested) in &schema.blocks {
        let labels: &[&str] = if nested.nesting == Nesting::Map { &["key"] } else { &[] };
        expected = expected.block(name.clone(), labels);
    }
    // The first entry for a name counts, so a provider's own "dynamic" is not hidden by this one.
    expected.block("dynamic", &["type"])
}

/// The attributes that may be written as blocks, and that `body` does not set with `=`.
/// Older providers declare some lists of blocks as attributes, so that `= []` can differ from unset.
fn attributes_as_blocks(body: &Body, schema: &Block) -> BTreeMap<Str, NestedBlock> {
    let candidates =
        schema.attributes.iter().filter(|(_, it)| it.is_argument() && it.nested.is_none());
    let candidates = candidates.filter_map(|(name, attribute)| {
        let (nesting, object) = match &attribute.ty {
            Type::List(element) => (Nesting::List, element),
            Type::Set(element) => (Nesting::Set, element),
            _ => return None,
        };
        let Type::Object(object) = &**object else { return None };
        let inner =
            object.attributes().iter().map(|(name, ty)| (&**name, Attribute::optional(ty.clone())));
        let nested = NestedBlock::new(nesting, Block::from_attributes(inner));
        Some((name.clone(), NestedBlock { min_items: attribute.required.into(), ..nested }))
    });
    let mut candidates: BTreeMap<_, _> = candidates.collect();
    if !candidates.is_empty() {
        let probe =
            candidates.keys().fold(BodySchema::new(), |probe, name| probe.optional(name.clone()));
        let (assigned, ..) = body.partial_content(&probe);
        candidates.retain(|name, _| assigned.attribute(name).is_none());
    }
    candidates
}

fn dynamic(reader: &mut Reader, block: &firma_syntax::Block, group: &Group) -> Option<Member> {
    let schema = BodySchema::new().required("for_each").optional("iterator").block("content", &[]);
    let is_labelled = group.schema.nesting == Nesting::Map;
    let schema = if is_labelled { schema.required("labels") } else { schema };
    let content = reader.content(&block.body, &schema);
    let mut iterator = group.name.clone();
    if let Some(argument) = content.attribute("iterator") {
        match argument.expr.as_keyword() {
            Some(name) => iterator = name.into(),
            None => reader.error(
                argument.expr.span(),
                "Invalid iterator",
                "It is one name, without quotes.",
            ),
        }
    }
    let labels = reader.list(&content, "labels");
    if let Some(argument) = content.attribute("labels").filter(|_| labels.len() != 1) {
        let detail = format!("A {} block has exactly one label.", group.name);
        reader.error(argument.expr.span(), "Invalid labels", detail);
    }
    let Some(template) = reader.only(&content.blocks, "content") else {
        let detail = "It needs a content block, which is the body of each block that it makes.";
        reader.error(&block.span, "A dynamic block without content", detail);
        return None;
    };
    let mut inside = Reader::default();
    let body = bind_body(&mut inside, &template.body, &group.schema.block);
    let (for_each, label) = (content.attribute("for_each")?.expr.clone(), labels.first().cloned());
    Some(Member {
        body,
        origin: Origin::Dynamic { for_each, iterator, label, faults: inside.diagnostics },
        span: block.span.clone(),
    })
}

/// The attribute's type, in which nested attributes that are not required may be left out.
fn input_type(attribute: &Attribute) -> Type {
    let Some(NestedBlock { block, nesting, .. }) = &attribute.nested else {
        return attribute.ty.clone();
    };
    let types = block.attributes.iter().map(|(name, inner)| (name.clone(), input_type(inner)));
    let optional = block.attributes.iter().filter(|(_, inner)| !inner.required);
    nesting.wrap(Type::object_with_optional(types, optional.map(|(name, _)| name.clone())))
}
