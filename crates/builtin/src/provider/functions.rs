//! The functions `encode_expr`, `encode_tfvars` and `decode_tfvars`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use firma_model::{Docs, FunctionSignature, Parameter};
use firma_syntax::{Diagnostics, SourceFile, is_identifier, parse_file, quote};
use firma_value::{Kind, Str, Type, Value};

pub(super) static SIGNATURES: LazyLock<BTreeMap<Str, FunctionSignature>> = LazyLock::new(|| {
    let functions = [
        (
            "decode_tfvars",
            "content",
            Type::String,
            Type::Dynamic,
            "Reads the text of a .tfvars file as an object.",
        ),
        ("encode_expr", "expr", Type::Dynamic, Type::String, "Writes a value as an expression."),
        (
            "encode_tfvars",
            "input",
            Type::Dynamic,
            Type::String,
            "Writes an object as the text of a .tfvars file.",
        ),
    ];
    BTreeMap::from(functions.map(|(name, parameter, ty, returns, summary)| {
        let parameter = Parameter {
            name: parameter.into(),
            ty,
            allow_null: false,
            allow_unknown: false,
            docs: Docs::default(),
        };
        let docs = Docs { description: summary.into(), ..Docs::default() };
        let summary = summary.into();
        (
            name.into(),
            FunctionSignature {
                parameters: vec![parameter],
                variadic: None,
                returns,
                summary,
                docs,
            },
        )
    }))
});

pub(super) fn call(function: &str, arguments: &[Value]) -> Result<Value, String> {
    let ([argument], Some(signature)) = (arguments, SIGNATURES.get(function)) else {
        return Err(format!(
            "the provider has no function named {function} that takes these arguments"
        ));
    };
    if !argument.is_wholly_known() {
        return Ok(Value::unknown(signature.returns.clone()));
    }
    match function {
        "decode_tfvars" => decode_tfvars(argument.as_str().unwrap_or_default()),
        "encode_tfvars" => encode_tfvars(argument).map(Value::string),
        _ => Ok(Value::string(expression(argument, 0))),
    }
}

fn decode_tfvars(text: &str) -> Result<Value, String> {
    let (body, mut problems) = parse_file(&SourceFile::new("content", text));
    let (attributes, misplaced) = body.just_attributes();
    problems.extend(misplaced);
    let values: Vec<_> = attributes
        .iter()
        .filter_map(|it| {
            Some((it.name.clone(), problems.collect_result(firma_eval::constant(&it.expr))?))
        })
        .collect();
    // Only the place and the kind of the mistake are told, since the text may be secret.
    let explain = |problems: Diagnostics| {
        let first = problems.iter().find(|problem| problem.is_error());
        let line =
            first.and_then(|problem| problem.span.as_ref()).map_or(1, |span| span.start().line);
        format!(
            "line {line} is not valid in a .tfvars file: {}",
            first.map_or("", |problem| &problem.summary)
        )
    };
    problems.into_result(Value::object(values)).map_err(explain)
}

fn encode_tfvars(input: &Value) -> Result<String, String> {
    let entries = input.entries().ok_or("the input must be an object")?;
    if !entries.iter().all(|(name, _)| is_identifier(name)) {
        return Err(
            "each attribute of the input must have a name that a variable could have".into()
        );
    }
    Ok(assignments(entries, 0))
}

fn expression(value: &Value, depth: usize) -> String {
    match value.kind() {
        Kind::Null | Kind::Unknown(_) => "null".into(),
        Kind::Bool(truth) => truth.to_string(),
        Kind::Number(number) => number.to_string(),
        Kind::String(text) => quote(text),
        Kind::List(items) | Kind::Set(items) | Kind::Tuple(items) => {
            format!(
                "[{}]",
                items.iter().map(|item| expression(item, depth)).collect::<Vec<_>>().join(", ")
            )
        }
        Kind::Map([]) | Kind::Object([]) => "{}".into(),
        Kind::Map(entries) | Kind::Object(entries) => {
            format!("{{\n{}{}}}", assignments(entries, depth + 1), "  ".repeat(depth))
        }
    }
}

/// One line for each entry. Neighbours that each fit on their line have their `=` aligned.
fn assignments(entries: &[(Str, Value)], depth: usize) -> String {
    // OpenTofu leaves `for` bare too, though an object that starts with it cannot be read back.
    let key = |name: &str| if is_identifier(name) { name.to_owned() } else { quote(name) };
    let rows: Vec<_> =
        entries.iter().map(|(name, value)| (key(name), expression(value, depth))).collect();
    let indent = "  ".repeat(depth);
    let mut text = String::new();
    for group in
        rows.chunk_by(|(_, above), (_, below)| !above.contains('\n') && !below.contains('\n'))
    {
        let width = group.iter().map(|(key, _)| key.chars().count()).max().unwrap_or(0);
        for (key, value) in group {
            let padding = " ".repeat(width - key.chars().count());
            text += &format!("{indent}{key}{padding} = {value}\n");
        }
    }
    text
}
