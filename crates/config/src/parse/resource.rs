//! `resource`, `data`, `ephemeral` and `check` blocks.

use firma_model::{Mode, ResourceName};
use firma_syntax::{Block, Body, BodySchema};

use super::declarations::{Declarations, Layered, has_valid_labels, label, layer};
use super::{Reader, lifecycle, provider, provisioner};
use crate::{Check, Lifecycle, Module, ProviderName, Repetition, Resource};

pub(super) fn read(reader: &mut Reader, declarations: &Declarations, module: &mut Module) {
    let kinds = [("resource", Mode::Managed), ("data", Mode::Data), ("ephemeral", Mode::Ephemeral)];
    for (kind, mode) in kinds {
        for block in declarations.named(reader, kind) {
            let resource = resource(reader, mode, &block);
            module.resources.insert(resource.name.clone(), resource);
        }
    }
    let checks = declarations.plain(reader, "check");
    let keyed = checks.into_iter().map(|block| (label(block, 0), block, false));
    for (name, block) in layer(reader, keyed) {
        let check = check(reader, block.base, module);
        module.checks.insert(name, check);
    }
}

fn schema(mode: Mode) -> BodySchema {
    let schema = BodySchema::new().optional("count").optional("for_each").optional("provider");
    let schema = schema.optional("depends_on").block("lifecycle", &[]).block("locals", &[]);
    match mode {
        Mode::Data => schema,
        _ => schema.block("connection", &[]).block("provisioner", &["type"]),
    }
}

fn resource(reader: &mut Reader, mode: Mode, block: &Layered<'_>) -> Resource {
    let name = ResourceName::new(mode, label(block.base, 0), block.name());
    let provider_name = ProviderName::implied_by(&name);
    let mut resource = Resource {
        name,
        body: Body::empty(block.base.span.clone()),
        repetition: Repetition::Single,
        provider: provider::unbound(&provider_name, None),
        provider_name,
        depends_on: Vec::new(),
        lifecycle: Lifecycle::default(),
        connection: None,
        provisioners: Vec::new(),
        check: None,
        span: block.base.span.clone(),
    };
    for (layer, is_override) in block.layers() {
        read_layer(reader, &mut resource, layer, is_override);
    }
    resource
}

/// Sets what `block` says, and leaves the rest of `resource` as it is.
fn read_layer(reader: &mut Reader, resource: &mut Resource, block: &Block, is_override: bool) {
    let mode = resource.name.mode;
    let (content, body) = reader.meta_arguments(&block.body, schema(mode));
    let lifecycle = reader.only(&content.blocks, "lifecycle");
    let lifecycle = lifecycle.map(|block| lifecycle::read(reader, block, resource, is_override));
    if is_override {
        [&content].into_iter().chain(&lifecycle).for_each(|it| reader.refuse_overrides(it));
        resource.body = resource.body.with_override(&body);
    } else {
        resource.depends_on = reader.depends_on(&content);
        resource.body = body;
    }
    if let Some(repetition) = reader.repetition(&content, lifecycle.as_ref()) {
        resource.repetition = match is_override {
            true => reader.overridden_repetition(&resource.repetition, repetition),
            false => repetition,
        };
    }
    let provider = content.attribute("provider");
    if let Some((name, key)) = provider.and_then(|it| provider::reference(reader, &it.expr)) {
        resource.provider = provider::unbound(&name, key);
        resource.provider_name = name;
    }
    resource.connection = provisioner::connection(reader, &content).or(resource.connection.take());
    let provisioners = provisioner::read(reader, &content);
    if !provisioners.is_empty() {
        resource.provisioners = provisioners;
    }
    for nested in &content.blocks {
        let provisions = matches!(&*nested.kind, "connection" | "provisioner");
        if &*nested.kind == "locals" || (provisions && mode != Mode::Managed) {
            let summary =
                format!("A {} block cannot stand in this {} block", nested.kind, block.kind);
            let detail = "If the provider itself takes a block of this name, write it inside a \
                          block named _.";
            reader.error(&nested.span, summary, detail);
        }
    }
}

fn check(reader: &mut Reader, block: &Block, module: &mut Module) -> Check {
    let schema = BodySchema::new().block("data", &["type", "name"]).block("assert", &[]);
    let content = reader.content(&block.body, &schema);
    if content.blocks.iter().all(|block| &*block.kind != "assert") {
        reader.error(&block.span, "A check without an assert block", "Give it at least one.");
    }
    let name = label(block, 0);
    let data = reader.only(&content.blocks, "data").filter(|data| has_valid_labels(reader, data));
    let data = data.map(|base| {
        let mut data = resource(reader, Mode::Data, &Layered { base, overrides: Vec::new() });
        if let Some(expr) = data.repetition.expr() {
            let detail = "The data source of a check has exactly one instance.";
            reader.error(expr.span(), "A check cannot repeat its data source", detail);
        }
        data.check = Some(name.clone());
        let address = data.name.clone();
        if let Some(other) = module.resources.insert(address.clone(), data) {
            reader.duplicate(&address.to_string(), &base.span, &other.span);
        }
        address
    });
    Check { name, data, asserts: reader.conditions(&content, "assert"), span: block.span.clone() }
}
