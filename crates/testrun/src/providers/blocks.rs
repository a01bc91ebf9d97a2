//! Evaluates the provider blocks of a test file.

use std::collections::BTreeMap;

use firma_config::ProviderBlock;
use firma_config::decode::bind;
use firma_engine::Runtime;
use firma_eval::{Evaluator, Host, Resolved, Scope};
use firma_model::InstanceKey;
use firma_syntax::{Diagnostic, Diagnostics, Span};
use firma_value::{Step, Str, Type, Value};

use crate::names::Names;

/// The arguments of each instance. `None` for a block that reads the module under test, which is
/// left to the engine.
pub(super) fn evaluate(
    block: &ProviderBlock,
    is_mock: bool,
    runtime: &Runtime,
    names: &Names,
) -> Result<Option<BTreeMap<InstanceKey, Value>>, Diagnostics> {
    let catalog = runtime.providers.schema_source(&block.addr.source)?;
    let body = (!is_mock).then(|| bind(&block.body, &catalog.provider())).transpose()?;
    let mut read = body.iter().flat_map(|body| body.traversals());
    if read.any(|it| !matches!(&*it.root, "var" | "run" | "each")) {
        return Ok(None);
    }
    let arguments = |each: Option<Value>| match &body {
        Some(body) => body.evaluate(&WithEach { names, each }).map(|decoded| decoded.value),
        None => Ok(catalog.provider().empty_value()),
    };
    let Some(for_each) = &block.for_each else {
        return Ok(Some([(InstanceKey::None, arguments(None)?)].into()));
    };
    let collection = Evaluator::new(names).evaluate(for_each)?;
    let entries = entries(&collection).ok_or_else(|| {
        let detail = "It must be a map or a set of strings, and no secret.";
        Diagnostic::error("Invalid for_each argument", detail).at(for_each.span())
    })?;
    let instances = entries.into_iter().map(|(key, value)| {
        let each = Value::object([("key", Value::string(key.clone())), ("value", value)]);
        Ok((InstanceKey::Name(key), arguments(Some(each))?))
    });
    instances.collect::<Result<_, _>>().map(Some)
}

fn entries(collection: &Value) -> Option<Vec<(Str, Value)>> {
    let named = |it: &Value| Some((it.as_str()?.into(), it.clone()));
    match collection.ty() {
        _ if collection.marks().is_sensitive_or_ephemeral() => None,
        Type::Set(_) => collection.elements()?.iter().map(named).collect(),
        _ => collection.entries().map(<[_]>::to_vec),
    }
}

struct WithEach<'a> {
    names: &'a Names,
    each: Option<Value>,
}

impl Scope for WithEach<'_> {
    fn resolve(&self, root: &str, steps: &[Step], span: &Span) -> Result<Resolved, Diagnostic> {
        match self.each.clone().filter(|_| root == "each") {
            Some(value) => Ok(Resolved { value, used: 0 }),
            None => self.names.resolve(root, steps, span),
        }
    }

    fn host(&self) -> &Host {
        self.names.host()
    }
}
