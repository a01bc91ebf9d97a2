//! `variable`, `locals` and `output` blocks.

use firma_eval::{Constraint, constant, type_constraint};
use firma_syntax::{Block, BodySchema, Content, Expr, ExprKind};
use firma_value::{Type, Value};

use super::Reader;
use super::declarations::{Declarations, Layered, nothing_to_override};
use crate::{Local, Module, Output, Subject, Variable, references};

/// These mean something else in a `module` block, so no variable could be set by such a name.
const RESERVED: [&str; 10] = [
    "source",
    "version",
    "providers",
    "provider",
    "count",
    "for_each",
    "depends_on",
    "lifecycle",
    "locals",
    "_",
];

pub(super) fn read(reader: &mut Reader, declarations: &Declarations, module: &mut Module) {
    for block in declarations.named(reader, "variable") {
        module.variables.insert(block.name(), variable(reader, &block));
    }
    for block in declarations.named(reader, "output") {
        module.outputs.extend(output(reader, &block).map(|output| (block.name(), output)));
    }
    for (block, is_override) in declarations.all("locals") {
        for attribute in reader.attributes(&block.body) {
            let (name, span) = (attribute.name, attribute.name_span);
            let what = || format!("local value \"{name}\"");
            match module.locals.get(&name) {
                Some(first) if !is_override => reader.duplicate(&what(), &span, &first.span),
                None if is_override => nothing_to_override(reader, &what(), &span),
                _ => drop(
                    module.locals.insert(name.clone(), Local { name, expr: attribute.expr, span }),
                ),
            }
        }
    }
}

/// Reads a variable or an output, which share several arguments.
fn content(reader: &mut Reader, block: &Layered<'_>, schema: BodySchema) -> Content {
    let shared = ["description", "type", "sensitive", "ephemeral", "deprecated"];
    let schema = shared.into_iter().fold(schema, |schema, name| schema.optional(name));
    for layer in &block.overrides {
        reader.refuse_overrides(&layer.body.partial_content(&schema).0);
    }
    reader.content(&block.merged(), &schema)
}

fn variable(reader: &mut Reader, block: &Layered<'_>) -> Variable {
    let (name, span) = (block.name(), block.base.span.clone());
    if RESERVED.contains(&&*name) {
        let detail =
            format!("\"{name}\" has a meaning of its own in a module block. Choose another.");
        reader.error(&span, "Reserved variable name", detail);
    }
    let schema = BodySchema::new().optional("default").optional("nullable").optional("const");
    let content = content(reader, block, schema.block("validation", &[]));
    let mut variable = Variable {
        name,
        description: reader.text(&content, "description"),
        constraint: constraint(reader, &content),
        default: None,
        nullable: reader.flag(&content, "nullable").unwrap_or(true),
        sensitive: reader.flag(&content, "sensitive").unwrap_or(false),
        ephemeral: reader.flag(&content, "ephemeral").unwrap_or(false),
        constant: reader.flag(&content, "const"),
        deprecated: deprecation(reader, &content),
        validations: reader.conditions(&content, "validation"),
        span,
    };
    let is_overridden = !block.overrides.is_empty();
    if let Some(merged) = variable.constraint.as_mut().filter(|_| is_overridden) {
        // As in OpenTofu, optional attributes keep the defaults of the original block.
        let ty = merged.ty.clone();
        *merged = own_constraint(block.base).unwrap_or_else(|| Type::Dynamic.into());
        merged.ty = ty;
    }
    variable.default = content.attribute("default").and_then(|it| {
        let value = reader.diagnostics.collect_result(constant(&it.expr))?;
        let value = if is_overridden { as_declared(block, value) } else { value };
        default(reader, &variable, &value, &it.expr)
    });
    let itself = Subject::Variable(variable.name.clone());
    for validation in &variable.validations {
        let read = references(&validation.condition);
        if !read.is_empty() && read.iter().all(|reference| reference.subject != itself) {
            let detail = format!("It must refer to {itself}, or it tests nothing about it.");
            reader.error(validation.condition.span(), "Invalid validation condition", detail);
        }
    }
    variable
}

/// The type of one block by itself. Its errors are reported where the merged block is read.
fn own_constraint(block: &Block) -> Option<Constraint> {
    let own = block.body.partial_content(&BodySchema::new().optional("type")).0;
    constraint(&mut Reader::default(), &own)
}

/// A default takes the type of its own block first, and only then that of an override file.
fn as_declared(block: &Layered<'_>, value: Value) -> Value {
    let schema = BodySchema::new().optional("default");
    let has_default = |it: &&Block| !it.body.partial_content(&schema).0.attributes.is_empty();
    let own = block.layers().map(|(layer, _)| layer).filter(has_default).last();
    own.and_then(own_constraint).and_then(|it| it.apply(&value).ok()).unwrap_or(value)
}

fn default(reader: &mut Reader, variable: &Variable, value: &Value, expr: &Expr) -> Option<Value> {
    let problem = match variable.convert(value) {
        Ok(value) if variable.nullable || !value.is_null() => return Some(value),
        Ok(_) => "it is null, and the variable has nullable = false".to_owned(),
        Err(problem) => problem,
    };
    // A diagnostic shows its line of source, and with it a secret default.
    let span = if variable.marks().is_empty() { expr.span() } else { &variable.span };
    let detail = format!("The default of var.{} does not fit: {problem}.", variable.name);
    reader.error(span, "Invalid default value", detail);
    None
}

fn constraint(reader: &mut Reader, content: &Content) -> Option<Constraint> {
    let expr = &content.attribute("type")?.expr;
    if let ExprKind::String(text) = expr.kind() {
        let element = if matches!(&**text, "list" | "map") { "(string)" } else { "" };
        let detail = format!(
            "Quoted types ended with Terraform 0.11. Write the line as:\n\n  type = {text}{element}"
        );
        reader.error(expr.span(), "Quoted type", detail);
        return None;
    }
    match expr.as_keyword() {
        Some("list") => Some(Type::list(Type::Dynamic).into()),
        Some("map") => Some(Type::map(Type::Dynamic).into()),
        _ => reader.diagnostics.collect_result(type_constraint(expr)),
    }
}

fn deprecation(reader: &mut Reader, content: &Content) -> Option<String> {
    let message = reader.text(content, "deprecated")?;
    if message.trim().is_empty() {
        let span = content.attribute("deprecated")?.expr.span();
        reader.error(span, "Empty deprecation message", "Say what to use instead.");
    }
    Some(message)
}

fn output(reader: &mut Reader, block: &Layered<'_>) -> Option<Output> {
    let schema = BodySchema::new().required("value").optional("depends_on");
    let content = content(reader, block, schema.block("precondition", &[]));
    Some(Output {
        name: block.name(),
        description: reader.text(&content, "description"),
        constraint: constraint(reader, &content),
        sensitive: reader.flag(&content, "sensitive").unwrap_or(false),
        ephemeral: reader.flag(&content, "ephemeral").unwrap_or(false),
        deprecated: deprecation(reader, &content),
        depends_on: reader.depends_on(&content),
        preconditions: reader.conditions(&content, "precondition"),
        expr: content.attribute("value")?.expr.clone(),
        span: block.base.span.clone(),
    })
}
