//! Whole outputs, for small plans that are put together by hand.

mod diagnostics;
mod diffs;
mod documents;
mod plans;
mod progress;

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::Arc;

use firma_config::{Config, Inputs, LoadOptions, Loader};
use firma_model::*;
use firma_planfile::Plan;
use firma_syntax::{SourceFile, parse_expression};
use firma_value::{Marks, Type, Value};
use parking_lot::Mutex;

use crate::{Look, View};

fn hcl(text: &str) -> Value {
    firma_eval::constant(&parse_expression(&SourceFile::new("test", text)).unwrap()).unwrap()
}

fn config(files: &[(&str, &str)]) -> Config {
    let mut loader = Loader::in_memory(files.iter().copied());
    let (config, diagnostics) = loader.load(&LoadOptions::new(&Inputs::default()));
    assert!(!diagnostics.has_errors(), "{diagnostics}");
    config
}

/// The schema of `test_thing`.
fn thing() -> Block {
    let text = || Attribute::optional(Type::String);
    let rule = Block::from_attributes([
        ("port", Attribute::optional(Type::Number)),
        ("from", text()),
        ("note", text()),
    ]);
    let mut block = Block::from_attributes([
        ("id", Attribute::computed(Type::String)),
        ("image", text()),
        ("script", text()),
        ("password", Attribute { sensitive: true, ..text() }),
        ("groups", Attribute::optional(Type::set(Type::String))),
        ("labels", Attribute::optional(Type::map(Type::String))),
        ("input", Attribute::optional(Type::Dynamic)),
        ("output", Attribute::computed(Type::Dynamic)),
    ]);
    block.blocks.insert("rule".into(), NestedBlock::new(Nesting::Set, rule));
    block
}

fn schemas() -> Schemas {
    let schema = Arc::new(Schema { block: Arc::new(thing()), ..Schema::default() });
    let resources =
        BTreeMap::from([(Mode::Managed, BTreeMap::from([("test_thing".into(), schema)]))]);
    let provider = ProviderSchemas { resources, ..ProviderSchemas::default() };
    Schemas(BTreeMap::from([(ProviderSource::from_local_name("test"), provider)]))
}

/// A `test_thing`. The string "?" is unknown, and one that begins with "!" is sensitive.
fn object(text: &str) -> Value {
    let block = thing();
    let given = hcl(text);
    if given.is_null() {
        return Value::null(block.ty().clone());
    }
    let whole =
        block.empty_value().map_children(|step, empty| given.child(&step).unwrap_or(empty).clone());
    let value = whole.convert(block.ty()).unwrap().transform(&mut |_, part| match part.as_str() {
        Some("?") => Value::unknown(Type::String),
        Some(text) if text.starts_with('!') => Value::string(&text[1..]).marked(Marks::SENSITIVE),
        _ => part,
    });
    block.mark_sensitive(&value)
}

fn change(addr: &str, action: Action, before: &str, after: &str) -> Change {
    Change {
        addr: addr.parse().unwrap(),
        previous_addr: None,
        deposed: None,
        provider: ProviderConfig::from_source(ProviderSource::from_local_name("test")),
        provider_key: InstanceKey::None,
        action,
        reason: None,
        before: ResourceObject::new(object(before)),
        after: ResourceObject::new(object(after)),
        replace_paths: Vec::new(),
        importing: None,
        metadata: ChangeMetadata::default(),
    }
}

fn plan_of(changes: Vec<Change>) -> Plan {
    Plan {
        config: Arc::new(config(&[("main.tf", "")])),
        options: Default::default(),
        variables: BTreeMap::new(),
        prior_state: Default::default(),
        changes,
        drift: Vec::new(),
        outputs: BTreeMap::new(),
        checks: Vec::new(),
        given_variables: Default::default(),
        relevant: Vec::new(),
        schemas: schemas(),
        timestamp: "2026-01-01T00:00:00Z".into(),
        known_values: Default::default(),
        file_reads: Default::default(),
        traces: Default::default(),
        errored: false,
        guard: Default::default(),
    }
}

#[derive(Clone, Default)]
struct Capture(Arc<Mutex<Vec<u8>>>);

impl Write for Capture {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// All that a view prints. Without a look, that is JSON.
fn viewed(look: Option<Look>, act: impl FnOnce(&View)) -> String {
    let capture = Capture::default();
    act(&View::new(look, Box::new(capture.clone()), Box::new(capture.clone())));
    String::from_utf8(capture.0.lock().clone()).unwrap()
}

fn shown(act: impl FnOnce(&View)) -> String {
    viewed(Some(Look::default()), act)
}

fn written(document: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> String {
    let mut bytes = Vec::new();
    document(&mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}
