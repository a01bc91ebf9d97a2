//! Functions that providers define.

use std::collections::HashMap;

use firma_model::{FunctionSignature, ProviderSource};
use firma_syntax::{Diagnostic, did_you_mean};
use firma_value::{Marks, Type, Value, msgpack};
use parking_lot::Mutex;

use super::Walk;
use crate::graph::ModuleId;

/// Results by provider, function and encoded arguments. The protocol requires pure functions.
#[derive(Default)]
pub(super) struct Memo(Mutex<HashMap<Call, Value>>);

type Call = (ProviderSource, String, Vec<u8>);

impl Walk<'_> {
    pub(super) fn call_provider(
        &self,
        module: ModuleId,
        call: &str,
        args: Vec<Value>,
    ) -> Result<Value, Diagnostic> {
        let unknown = |detail: String| Diagnostic::error("Call to unknown function", detail);
        let (binding, name) =
            self.graph.modules[module].config.module.provider_function(call).ok_or_else(|| {
                unknown(format!(
                    "{call} names a provider that this module's required_providers lacks."
                ))
            })?;
        let source = &binding.config.source;
        let catalog = self.runtime.providers.schema_source(source)?;
        let signature = catalog.functions().get(name).ok_or_else(|| {
            let hint = did_you_mean(name, catalog.functions().keys().map(|name| &**name));
            unknown(format!(
                "The provider {} has no function named {name:?}.{hint} One that it \
                 offers only once it is configured is not supported.",
                source.to_short_string()
            ))
        })?;

        let marks = args.iter().fold(Marks::NONE, |marks, arg| marks | arg.deep_marks());
        let failed = |why: String| {
            Diagnostic::error(
                "Error in function call",
                format!("The call to {call} failed: {why}."),
            )
        };
        let Some(args) = prepare(signature, args).map_err(failed)? else {
            return Ok(Value::unknown(signature.returns.clone()).marked(marks));
        };
        let encoded = msgpack::encode(&Value::tuple(args.clone()), &Type::Dynamic);
        let key =
            (source.clone(), name.to_string(), encoded.map_err(|why| failed(why.to_string()))?);
        if let Some(result) = self.calls.0.lock().get(&key) {
            return Ok(result.marked(marks));
        }
        let result = self
            .runtime
            .providers
            .get_any_provider(source)?
            .call_function(name, &args)
            .map_err(|why| {
                // A provider tends to quote the argument that it refuses.
                failed(if marks.is_empty() { why } else { "it refused a secret argument".into() })
            })?;
        self.calls.0.lock().insert(key, result.clone());
        Ok(result.marked(marks))
    }
}

/// Converts the arguments. `None` if the function cannot be called until more is known.
fn prepare(signature: &FunctionSignature, args: Vec<Value>) -> Result<Option<Vec<Value>>, String> {
    let fixed = signature.parameters.len();
    if args.len() < fixed || (args.len() > fixed && signature.variadic.is_none()) {
        return Err(format!("it was given {} arguments, and has {fixed} parameters", args.len()));
    }
    let parameters = signature.parameters.iter().chain(signature.variadic.iter().cycle());
    let (mut prepared, mut callable) = (Vec::new(), true);
    for (arg, parameter) in args.iter().zip(parameters) {
        let name = &parameter.name;
        if arg.is_null() && !parameter.allow_null {
            return Err(format!("{name:?} must not be null"));
        }
        let arg =
            arg.convert(&parameter.ty).map_err(|why| format!("{name:?} is unsuitable: {why}"))?;
        callable &= parameter.allow_unknown || arg.is_wholly_known();
        prepared.push(arg.unmarked_deep());
    }
    Ok(callable.then_some(prepared))
}
