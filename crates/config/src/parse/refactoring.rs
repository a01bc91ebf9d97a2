//! `moved`, `removed` and `import` blocks.

use std::collections::BTreeMap;

use firma_model::{Mode, Target};
use firma_syntax::{Block, BodySchema, Content, Expr, ExprKind};

use super::declarations::Declarations;
use super::{Folder, Reader, provider, provisioner};
use crate::{Import, ImportKey, Moved, ProviderName, Removed, When, computed};

pub(super) fn read(reader: &mut Reader, declarations: &Declarations, folder: &mut Folder) {
    for block in declarations.plain(reader, "moved") {
        folder.module.moved.extend(moved(reader, block));
    }
    for block in declarations.plain(reader, "removed") {
        folder.module.removed.extend(removed(reader, block));
    }
    let mut imported = BTreeMap::new();
    for block in declarations.plain(reader, "import") {
        let Some((import, provider)) = import(reader, block) else { continue };
        let fixed = import.to.as_traversal().filter(|_| import.for_each.is_none());
        if let Some(addr) = fixed.and_then(|to| computed::instance(&to).ok())
            && let Some(first) = imported.insert(addr.clone(), &block.span)
        {
            reader.duplicate(&format!("import to {addr}"), &block.span, first);
        }
        folder.module.imports.push(import);
        folder.import_providers.push(provider);
    }
}

/// JSON can only write an address as a string. The native syntax never could, in these places.
pub(super) fn address_expression(expr: &Expr) -> Expr {
    let is_json = matches!(expr.kind(), ExprKind::JsonString(_));
    let inner = is_json.then(|| expr.parse_as_expression()).flatten();
    inner.unwrap_or_else(|| expr.clone())
}

fn target(reader: &mut Reader, content: &Content, name: &str) -> Option<Target> {
    let traversal = reader.traversal(&content.attribute(name)?.expr, "address")?;
    let problem = match Target::from_traversal(&traversal) {
        Ok(target) if mode(&target) != Some(Mode::Ephemeral) => return Some(target),
        Ok(_) => "An ephemeral resource is not in the state.".to_owned(),
        Err(error) => format!("{error}."),
    };
    reader.error(&traversal.span, "Invalid address", problem);
    None
}

fn mode(target: &Target) -> Option<Mode> {
    match target {
        Target::Module(_) => None,
        Target::Resource(resource) => Some(resource.name.mode),
        Target::Instance(instance) => Some(instance.mode()),
    }
}

fn moved(reader: &mut Reader, block: &Block) -> Option<Moved> {
    let content = reader.content(&block.body, &BodySchema::new().required("from").required("to"));
    let (from, to) = target(reader, &content, "from").zip(target(reader, &content, "to"))?;
    if mode(&from).is_some() != mode(&to).is_some() {
        let detail = format!("{from} and {to} must both be modules, or both be resources.");
        reader.error(&block.span, "Invalid moved block", detail);
        return None;
    }
    Some(Moved { from, to, span: block.span.clone() })
}

fn removed(reader: &mut Reader, block: &Block) -> Option<Removed> {
    const SUMMARY: &str = "Invalid removed block";
    let schema = BodySchema::new().required("from").block("lifecycle", &[]);
    let schema = schema.block("provisioner", &["type"]).block("connection", &[]);
    let content = reader.content(&block.body, &schema);
    let from = target(reader, &content, "from")?;
    let has_module_key = from.module().steps().iter().any(|step| !step.key.is_none());
    if has_module_key || matches!(from, Target::Instance(_)) {
        let detail = "It stands for a block that is gone, so its address takes no instance keys.";
        reader.error(&block.span, SUMMARY, detail);
    } else if mode(&from) == Some(Mode::Data) {
        reader.error(
            &block.span,
            SUMMARY,
            "A data source is never destroyed. Just delete its block.",
        );
    }

    let destroy = reader.only(&content.blocks, "lifecycle").and_then(|lifecycle| {
        let content = reader.content(&lifecycle.body, &BodySchema::new().optional("destroy"));
        reader.flag(&content, "destroy")
    });
    if destroy.is_none() {
        let detail = format!(
            "{from} is forgotten and not destroyed. Make that plain with lifecycle {{ destroy = false }}."
        );
        reader.warning(&block.span, "A removed block does not say whether to destroy", detail);
    }
    let destroy = destroy.unwrap_or(false);

    let shared = provisioner::connection(reader, &content);
    let mut provisioners = provisioner::read(reader, &content);
    for provisioner in &mut provisioners {
        if provisioner.when != When::Destroy {
            reader.error(&provisioner.span, SUMMARY, "Its provisioners need when = destroy.");
        } else if mode(&from).is_none() {
            reader.error(&provisioner.span, SUMMARY, "Only a resource can have provisioners.");
        } else if !destroy {
            let detail = "It runs when the object is destroyed, and this block only forgets it.";
            reader.warning(&provisioner.span, "This provisioner will not run", detail);
        }
        match (&mut provisioner.connection, &shared) {
            (Some(own), Some(shared)) => own.body = shared.body.with_override(&own.body),
            (own @ None, shared) => own.clone_from(shared),
            (Some(_), None) => {}
        }
    }
    Some(Removed { from, destroy, provisioners, span: block.span.clone() })
}

fn import(reader: &mut Reader, block: &Block) -> Option<(Import, Option<ProviderName>)> {
    const SUMMARY: &str = "Invalid import block";
    let schema = BodySchema::new().required("to").optional("id").optional("identity");
    let content = reader.content(&block.body, &schema.optional("for_each").optional("provider"));
    let expr = |name| content.attribute(name).map(|attribute| attribute.expr.clone());
    let key = match (expr("id"), expr("identity")) {
        (Some(id), None) => ImportKey::Id(id),
        (None, Some(identity)) => ImportKey::Identity(identity),
        _ => {
            reader.error(&block.span, SUMMARY, "It needs either id or identity, and not both.");
            return None;
        }
    };
    let to = address_expression(&expr("to")?);
    let (shape, to_keys) = reader.diagnostics.collect_result(computed::shape(&to))?;
    let resource = reader.diagnostics.collect_result(computed::instance(&shape))?.resource.config();
    if resource.name.mode != Mode::Managed {
        reader.error(to.span(), SUMMARY, "Only a managed resource can be imported.");
    }
    let named = expr("provider").and_then(|expr| provider::reference(reader, &expr));
    if named.is_some() && !resource.module.is_root() {
        let detail = "A resource in another module gets its provider from the module block, so \
                      the import cannot name one.";
        reader.error(&block.span, SUMMARY, detail);
    }
    let (name, instance) = named.unzip();
    let implied = ProviderName::implied_by(&resource.name);
    let provider = provider::unbound(name.as_ref().unwrap_or(&implied), instance.flatten());
    let (for_each, span) = (expr("for_each"), block.span.clone());
    Some((Import { resource, to, to_keys, key, for_each, provider, span }, name))
}
