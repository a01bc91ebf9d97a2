//! The built-in provider and the provisioners, through the traits that the engine uses.

#![cfg(test)]

mod local_exec;
mod provider;
mod remote;

use firma_model::{Block, CancellationToken, ProviderDiagnostic, ProvisionerRegistry};
use firma_syntax::{SourceFile, parse_expression};
use firma_value::Value;

fn value(expression: &str) -> Value {
    firma_eval::constant(&parse_expression(&SourceFile::new("test", expression)).unwrap()).unwrap()
}

/// The value of a block with the arguments of an object expression.
fn filled(block: &Block, arguments: &str) -> Value {
    let set = |object: Value, (name, value): &(firma_value::Str, Value)| {
        object.with_attribute(name.clone(), value.clone())
    };
    value(arguments)
        .entries()
        .unwrap()
        .iter()
        .fold(block.empty_value(), set)
        .convert(block.ty())
        .unwrap()
}

/// Validates and runs a provisioner in `dir`, and gives its lines. The line "stop" asks it to stop.
fn provision(
    dir: &std::path::Path,
    kind: &str,
    arguments: &str,
    connection: &str,
) -> (Vec<String>, Result<(), ProviderDiagnostic>) {
    let all = firma_builtin::BuiltinProvisioners::new(dir);
    let provisioner = all.get(kind).unwrap();
    let (config, schema) = (filled(&provisioner.schema(), arguments), all.connection_schema());
    let connection = if connection.is_empty() {
        Value::null(schema.ty().clone())
    } else {
        filled(&schema, connection)
    };
    if let Some(complaint) = provisioner.validate(&config).pop() {
        return (Vec::new(), Err(complaint));
    }
    let (lines, stop) = (std::sync::Mutex::new(Vec::new()), CancellationToken::default());
    let output = |line: &str| {
        lines.lock().unwrap().push(line.to_owned());
        if line == "stop" {
            stop.cancel();
        }
    };
    let result = provisioner.run(&config, &connection, &output, &stop);
    (lines.into_inner().unwrap(), result)
}
