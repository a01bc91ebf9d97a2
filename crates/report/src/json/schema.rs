//! The schemas of providers, and the signatures of functions.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::Arc;

use firma_model::{
    Attribute, Block, Docs, FunctionSignature, Mode, NestedBlock, ProviderSchemaSource,
};
use firma_model::{Parameter, ProviderSource};
use serde_json::{Value as Json, json};

use super::filled;

/// The document of `providers schema -json`.
pub fn provider_schemas(
    out: &mut dyn Write,
    providers: &[(ProviderSource, Arc<dyn ProviderSchemaSource>)],
) -> io::Result<()> {
    let mut schemas = BTreeMap::new();
    for (source, catalog) in providers {
        schemas.insert(source.to_string(), provider(&**catalog).map_err(io::Error::other)?);
    }
    let mut document =
        BTreeMap::from([("format_version", serde_json::value::to_raw_value("1.0")?)]);
    if !schemas.is_empty() {
        document.insert("provider_schemas", serde_json::value::to_raw_value(&schemas)?);
    }
    super::write(out, &document)
}

/// Each type is turned into text at once, since a tree of all of them would be huge.
type Section = BTreeMap<String, Box<serde_json::value::RawValue>>;

fn provider(
    catalog: &dyn ProviderSchemaSource,
) -> Result<BTreeMap<&'static str, Section>, Box<dyn std::error::Error + Send + Sync>> {
    let mut sections: BTreeMap<&str, Section> = BTreeMap::new();
    let mut add = |section, name: &str, json: Json| {
        let text = serde_json::value::to_raw_value(&json)?;
        sections.entry(section).or_default().insert(name.into(), text);
        serde_json::Result::Ok(())
    };
    add("provider", "version", json!(0))?;
    add("provider", "block", block(&catalog.provider()))?;
    for (mode, section) in [
        (Mode::Managed, "resource_schemas"),
        (Mode::Data, "data_source_schemas"),
        (Mode::Ephemeral, "ephemeral_resource_schemas"),
    ] {
        for name in catalog.type_names(mode) {
            let Some(schema) = catalog.resource(mode, &name)? else { continue };
            add(section, &name, json!({"version": schema.version, "block": block(&schema.block)}))?;
            if let Some(identity) = &schema.identity {
                let attributes = each(&identity.block.attributes, identity_attribute);
                let identity = json!({"version": identity.version, "attributes": attributes});
                add("resource_identity_schemas", &name, identity)?;
            }
        }
    }
    for (name, signature) in catalog.functions() {
        add("functions", name, function(signature))?;
    }
    Ok(sections)
}

fn each<T>(all: &BTreeMap<firma_value::Str, T>, describe: fn(&T) -> Json) -> Json {
    all.iter().map(|(name, it)| (name.to_string(), describe(it))).collect()
}

fn documented(docs: &Docs, others: impl IntoIterator<Item = (&'static str, Json)>) -> Json {
    filled(others.into_iter().chain([
        ("description", json!(docs.description)),
        ("description_kind", json!(if docs.markdown { "markdown" } else { "plain" })),
        ("deprecated", json!(docs.deprecated)),
        ("deprecation_message", json!(docs.deprecation_message)),
    ]))
}

fn block(block: &Block) -> Json {
    let block_type = |it: &NestedBlock| nested(it, "block", self::block(&it.block));
    let attributes = each(&block.attributes, attribute);
    documented(
        &block.docs,
        [("attributes", attributes), ("block_types", each(&block.blocks, block_type))],
    )
}

fn nested(nested: &NestedBlock, key: &'static str, content: Json) -> Json {
    let limit = |count: u64| json!((count > 0).then_some(count));
    filled([
        ("nesting_mode", json!(nested.nesting)),
        (key, content),
        ("min_items", limit(nested.min_items)),
        ("max_items", limit(nested.max_items)),
    ])
}

fn attribute(it: &Attribute) -> Json {
    let ty = match &it.nested {
        Some(inner) => {
            ("nested_type", nested(inner, "attributes", each(&inner.block.attributes, attribute)))
        }
        None => ("type", json!(it.ty)),
    };
    let flags = [
        ("required", it.required),
        ("optional", it.optional),
        ("computed", it.computed),
        ("sensitive", it.sensitive),
        ("write_only", it.write_only),
    ];
    documented(&it.docs, flags.map(|(name, flag)| (name, json!(flag))).into_iter().chain([ty]))
}

fn identity_attribute(it: &Attribute) -> Json {
    filled([
        ("type", json!(it.ty)),
        ("description", json!(it.docs.description)),
        ("required_for_import", json!(it.required)),
        ("optional_for_import", json!(it.optional)),
    ])
}

fn function(signature: &FunctionSignature) -> Json {
    let parameter = |it: &Parameter| {
        filled([
            ("name", json!(it.name)),
            ("description", json!(it.docs.description)),
            ("is_nullable", json!(it.allow_null)),
            ("type", json!(it.ty)),
        ])
    };
    filled([
        ("description", json!(signature.docs.description)),
        ("summary", json!(signature.summary)),
        ("deprecation_message", json!(signature.docs.deprecation_message)),
        ("return_type", json!(signature.returns)),
        ("parameters", signature.parameters.iter().map(parameter).collect()),
        ("variadic_parameter", json!(signature.variadic.as_ref().map(parameter))),
    ])
}

/// The document of `metadata functions -json`. Each function is there with `core::` too.
pub fn functions(out: &mut dyn Write) -> io::Result<()> {
    let parameter = |it: &firma_eval::Parameter| Parameter {
        name: it.name.into(),
        ty: it.ty.clone(),
        allow_null: it.nullable,
        allow_unknown: false,
        docs: Docs::default(),
    };
    let mut signatures = BTreeMap::new();
    for signature in firma_eval::signatures() {
        let json = function(&FunctionSignature {
            parameters: signature.parameters.iter().map(parameter).collect(),
            variadic: signature.variadic.as_ref().map(parameter),
            returns: signature.returns,
            summary: String::new(),
            docs: Docs { description: signature.description.into(), ..Docs::default() },
        });
        signatures.insert(format!("core::{}", signature.name), json.clone());
        signatures.insert(signature.name.into(), json);
    }
    super::write(out, &json!({"format_version": "1.0", "function_signatures": signatures}))
}
