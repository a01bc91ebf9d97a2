//! Test files: their runs, providers, mocks and overrides.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;

use firma_eval::constant;
use firma_model::{ConfigResource, Mode, Target};
use firma_syntax::{
    Attribute, Block, Body, BodySchema, Content, Diagnostics, Expr, SourceFile, Span, Traversal,
    TraversalStep, is_identifier, parse_file,
};
use firma_value::{Str, Type};

use super::declarations::label;
use super::{Reader, call, provider};
use crate::{
    ExpectedFailure, FakeOutputs, FakeValues, Mock, Overrides, ProviderName, Run, RunModule,
    RunOptions, TestFile, TestProvider,
};

pub(crate) fn test_file(source: &Arc<SourceFile>) -> Result<TestFile, Diagnostics> {
    let (body, syntax) = parse_file(source);
    let body = syntax.into_result(body)?;
    let reader = &mut Reader::default();
    let schema = with_overrides(BodySchema::new())
        .block("override_module", &[])
        .block("variables", &[])
        .block("provider", &["name"])
        .block("mock_provider", &["name"])
        .block("run", &["name"]);
    let content = reader.content(&body, &schema);
    let mut file = TestFile {
        name: source.name().into(),
        variables: variables(reader, &content),
        providers: providers(reader, &content),
        overrides: overrides(reader, &content),
        runs: Vec::new(),
    };
    file.runs = blocks(&content, "run").map(|block| run(reader, block, &file)).collect();
    std::mem::take(&mut reader.diagnostics).into_result(file)
}

fn with_overrides(schema: BodySchema) -> BodySchema {
    schema.block("override_resource", &[]).block("override_data", &[])
}

fn blocks<'a>(content: &'a Content, kind: &'a str) -> impl Iterator<Item = &'a Block> {
    content.blocks.iter().filter(move |block| &*block.kind == kind)
}

fn variables(reader: &mut Reader, content: &Content) -> Vec<Attribute> {
    let block = reader.only(&content.blocks, "variables");
    block.map_or_default(|block| reader.attributes(&block.body))
}

fn providers(reader: &mut Reader, content: &Content) -> BTreeMap<ProviderName, TestProvider> {
    let written = blocks(content, "provider").chain(blocks(content, "mock_provider"));
    let mut all = BTreeMap::new();
    for block in provider::read_apart(reader, written) {
        let is_mock = blocks(content, "mock_provider").any(|it| it.span == block.span);
        let mock = is_mock.then(|| mock(reader, &block.body));
        all.insert(block.name.clone(), TestProvider { block, mock });
    }
    all
}

fn mock(reader: &mut Reader, body: &Body) -> Mock {
    let schema = BodySchema::new().block("mock_resource", &["type"]).block("mock_data", &["type"]);
    let content = reader.content(body, &with_overrides(schema));
    let mut defaults = BTreeMap::new();
    for (kind, mode) in [("mock_resource", Mode::Managed), ("mock_data", Mode::Data)] {
        for block in blocks(&content, kind) {
            let content = reader.content(&block.body, &BodySchema::new().optional("defaults"));
            let values = fake_values(reader, content.attribute("defaults"), &block.span);
            add(reader, kind, &mut defaults, (mode, label(block, 0)), values, |it| &it.span);
        }
    }
    Mock { defaults, overrides: overrides(reader, &content).resources }
}

fn add<K: Ord, V>(
    reader: &mut Reader,
    kind: &str,
    all: &mut BTreeMap<K, V>,
    key: K,
    item: V,
    span: fn(&V) -> &Span,
) {
    match all.entry(key) {
        Entry::Vacant(place) => drop(place.insert(item)),
        Entry::Occupied(first) => {
            reader.duplicate(&format!("{kind} block"), span(&item), span(first.get()));
        }
    }
}

fn fake_values(reader: &mut Reader, argument: Option<&Attribute>, span: &Span) -> FakeValues {
    let entries = argument.and_then(|Attribute { name, expr, .. }| {
        let value = reader.diagnostics.collect_result(constant(expr))?;
        if value.entries().is_none() {
            let detail = "It must be an object, such as { id = \"a\" }.";
            reader.error(expr.span(), format!("Invalid {name}"), detail);
        }
        value.entries().map(<[_]>::to_vec)
    });
    FakeValues { values: entries.into_iter().flatten().collect(), span: span.clone() }
}

fn fake_outputs(reader: &mut Reader, expr: &Expr) -> BTreeMap<Str, Expr> {
    let items = expr.as_map().unwrap_or_else(|| {
        let detail = "It must be an object that is written out, such as { name = \"a\" }.";
        reader.error(expr.span(), "Invalid outputs", detail);
        &[]
    });
    let outputs = items.iter().filter_map(|item| {
        reader.diagnostics.collect_result(constant(&item.value))?;
        let name =
            reader.diagnostics.collect_result(constant(&item.key))?.convert(&Type::String).ok()?;
        Some((name.as_str()?.into(), item.value.clone()))
    });
    outputs.collect()
}

fn target(reader: &mut Reader, traversal: &Traversal) -> Option<Target> {
    let invalid = |why| reader.error(&traversal.span, "Invalid address", format!("{why}."));
    Target::from_traversal(traversal).map_err(invalid).ok()
}

fn overrides(reader: &mut Reader, content: &Content) -> Overrides {
    let mut all = Overrides::default();
    for block in content.blocks.iter().filter(|it| it.kind.starts_with("override_")) {
        let (kind, wanted, values) = match &*block.kind {
            kind @ "override_module" => (kind, "a module call", "outputs"),
            kind @ "override_data" => (kind, "a data source", "values"),
            kind => (kind, "a resource", "values"),
        };
        let schema = BodySchema::new().required("target").optional(values);
        let content = reader.content(&block.body, &schema);
        let Some(Attribute { expr, .. }) = content.attribute("target") else { continue };
        let target = reader.traversal(expr, "target").and_then(|it| target(reader, &it));
        let (Some(target), span, values) = (target, expr.span(), content.attribute(values)) else {
            continue;
        };
        let has_key = target.module().steps().iter().any(|step| !step.key.is_none());
        let mode = if kind == "override_data" { Mode::Data } else { Mode::Managed };
        match target {
            Target::Module(module) if kind == "override_module" && !has_key => {
                let outputs = values.map_or_default(|it| fake_outputs(reader, &it.expr));
                let outputs = FakeOutputs { outputs, span: span.clone() };
                add(reader, kind, &mut all.modules, module.path(), outputs, |it| &it.span);
            }
            Target::Resource(resource)
                if kind != "override_module" && resource.name.mode == mode && !has_key =>
            {
                let (addr, values): (ConfigResource, _) =
                    (resource.config(), fake_values(reader, values, span));
                add(reader, kind, &mut all.resources, addr, values, |it| &it.span);
            }
            _ => {
                let detail = format!("{kind} takes {wanted}, with all its instances and no key.");
                reader.error(span, "Invalid target", detail);
            }
        }
    }
    all
}

fn run(reader: &mut Reader, block: &Block, file: &TestFile) -> Run {
    let schema = ["plan_options", "module", "variables", "assert", "override_module"]
        .into_iter()
        .fold(with_overrides(BodySchema::new()), |schema, kind| schema.block(kind, &[]));
    let schema = schema.optional("command").optional("providers").optional("expect_failures");
    let content = reader.content(&block.body, &schema);
    let name = label(block, 0);
    if !is_identifier(&name) {
        let detail = "A name is made of letters, digits, underscores and dashes.";
        reader.error(&block.span, "Invalid name for a run", detail);
    }
    let options = reader.only(&content.blocks, "plan_options");
    let module = reader.only(&content.blocks, "module").and_then(|block| {
        let schema = BodySchema::new().required("source").optional("version");
        let content = reader.content(&block.body, &schema);
        let expr = |name| content.attribute(name).map(|it| it.expr.clone());
        Some(RunModule { source: expr("source")?, version: expr("version") })
    });
    let expected = reader.list(&content, "expect_failures");
    Run {
        name,
        applies: reader.keyword(&content, "command", [("apply", true), ("plan", false)])
            != Some(false),
        options: options.map_or_default(|block| plan_options(reader, block)),
        module,
        providers: chosen_providers(reader, &content, file),
        variables: variables(reader, &content),
        overrides: overrides(reader, &content),
        asserts: reader.conditions(&content, "assert"),
        expected_failures: expected.iter().filter_map(|it| expected_failure(reader, it)).collect(),
        span: block.span.clone(),
    }
}

fn chosen_providers(
    reader: &mut Reader,
    content: &Content,
    file: &TestFile,
) -> BTreeMap<ProviderName, ProviderName> {
    let passed = content.attribute("providers").map(|it| call::passed(reader, &it.expr));
    let chosen = passed.into_iter().flatten().map(|passed| {
        if let Some(key) = &passed.key {
            let detail = "A run takes a provider block with all its instances. Remove the key.";
            reader.error(key.span(), "Unexpected provider instance key", detail);
        } else if !file.providers.contains_key(&passed.outer) {
            let summary = format!("No provider configuration {}", passed.outer);
            let detail = "This test file has no provider or mock_provider block of that name.";
            reader.error(&passed.span, summary, detail);
        }
        (passed.inner, passed.outer)
    });
    chosen.collect()
}

fn plan_options(reader: &mut Reader, block: &Block) -> RunOptions {
    let schema = ["mode", "refresh", "replace", "target"];
    let schema = schema.into_iter().fold(BodySchema::new(), |schema, it| schema.optional(it));
    let content = reader.content(&block.body, &schema);
    let addresses = |reader: &mut Reader, name| -> Vec<(Target, Span)> {
        let items = reader.list(&content, name);
        let read = |expr: &Expr| {
            let traversal = reader.traversal(expr, name)?;
            Some((target(reader, &traversal)?, traversal.span))
        };
        items.iter().filter_map(read).collect()
    };
    let mut options = RunOptions {
        refresh_only: reader.keyword(&content, "mode", [("normal", false), ("refresh-only", true)])
            == Some(true),
        skip_refresh: reader.flag(&content, "refresh") == Some(false),
        targets: addresses(reader, "target").into_iter().map(|(target, _)| target).collect(),
        replace: Vec::new(),
    };
    for (target, span) in addresses(reader, "replace") {
        match target.into_instance().filter(|addr| addr.mode() == Mode::Managed) {
            Some(addr) => options.replace.push(addr),
            None => reader.error(&span, "Invalid replace", "Only a resource can be replaced."),
        }
    }
    if options.refresh_only && options.skip_refresh {
        let detail = "With mode = refresh-only, refresh = false would leave nothing to do.";
        reader.error(&block.span, "Conflicting plan options", detail);
    }
    options
}

fn expected_failure(reader: &mut Reader, expr: &Expr) -> Option<ExpectedFailure> {
    let traversal = reader.traversal(expr, "expect_failures")?;
    let address = match (&*traversal.root, &traversal.steps[..]) {
        (root @ ("var" | "output" | "check"), [TraversalStep::Attr(name), ..]) => {
            Some(format!("{root}.{name}"))
        }
        ("var" | "output" | "check" | "local" | "module" | "path" | "run", _) => None,
        _ => Target::from_traversal(&traversal).ok().map(|target| target.to_string()),
    };
    if address.is_none() {
        let detail = "Only what has conditions can be expected to fail: a variable, an output, a \
                      check, a resource or a data source of the module under test.";
        reader.error(expr.span(), "Invalid expect_failures", detail);
    }
    Some(ExpectedFailure { address: address?, span: traversal.span })
}
