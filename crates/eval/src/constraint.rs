//! Type constraints, such as `list(object({ name = string, port = optional(number, 80) }))`.

use std::collections::BTreeMap;

use firma_syntax::{Call, Diagnostic, Diagnostics, Expr, did_you_mean, quote};
use firma_value::{Kind, Step, Str, Type, Value, ValueError, normalize};

use crate::constant;
use crate::evaluator::MAX_VALUE_DEPTH;

const KEYWORDS: [&str; 4] = ["string", "number", "bool", "any"];
const CONSTRUCTORS: [&str; 5] = ["list", "set", "map", "object", "tuple"];

/// A type, and the defaults of its optional attributes.
#[derive(Clone, Debug)]
pub struct Constraint {
    pub ty: Type,
    defaults: Defaults,
}

/// Where in a value defaults belong. Parts that have none are left out.
#[derive(Clone, Debug)]
enum Defaults {
    None,
    Each(Box<Defaults>),
    Tuple(Vec<Defaults>),
    /// For each attribute, its own default and those inside it.
    Object(Vec<(Str, Option<Value>, Defaults)>),
}

impl From<Type> for Constraint {
    fn from(ty: Type) -> Self {
        Self { ty, defaults: Defaults::None }
    }
}

impl Constraint {
    /// The value with its defaults filled in, converted to the type.
    pub fn apply(&self, value: &Value) -> Result<Value, ValueError> {
        self.defaults.fill(value).convert(&self.ty)
    }
}

impl Defaults {
    fn is_none(&self) -> bool {
        matches!(self, Self::None)
    }

    /// Gives tuples and objects, since filled elements may differ in type until they are converted.
    fn fill(&self, value: &Value) -> Value {
        let filled = match (self, value.elements(), value.entries()) {
            (Self::Each(each), Some(elements @ [_, ..]), _) => {
                let filled =
                    Value::tuple(elements.iter().map(|element| each.fill(element)).collect());
                match value.kind() {
                    // The defaults have a say in the order of a set, which a list then keeps.
                    Kind::Set(_) => filled.convert(&Type::set(Type::Dynamic)).unwrap_or(filled),
                    _ => filled,
                }
            }
            (Self::Each(each), _, Some(entries @ [_, ..])) => Value::object(
                entries.iter().map(|(key, element)| (key.clone(), each.fill(element))),
            ),
            (Self::Tuple(each), Some(elements), _) if each.len() == elements.len() => value
                .with_elements(
                    each.iter().zip(elements).map(|(each, element)| each.fill(element)).collect(),
                ),
            (Self::Object(attributes), _, Some(entries)) => {
                let filled = attributes.iter().filter_map(|(name, default, inside)| {
                    let given = value.get(name);
                    let chosen = given.filter(|given| !given.is_null()).or(default.as_ref())?;
                    Some((name.clone(), inside.fill(chosen)))
                });
                Value::object(entries.iter().cloned().chain(filled))
            }
            _ => return value.clone(),
        };
        filled.marked(value.marks())
    }
}

/// Reads an expression as a type constraint.
pub fn type_constraint(expr: &Expr) -> Result<Constraint, Diagnostics> {
    let constraint = any_depth(expr)?;
    // A null is stored with its type, however deep that is.
    if constraint.ty.expanded_size().depth > MAX_VALUE_DEPTH {
        return Err(invalid(expr, format!("A type may nest {MAX_VALUE_DEPTH} levels deep.")));
    }
    Ok(constraint)
}

fn any_depth(expr: &Expr) -> Result<Constraint, Diagnostics> {
    let call = expr.as_call();
    match (expr.as_keyword(), &call) {
        (Some("string"), _) => Ok(Type::String.into()),
        (Some("number"), _) => Ok(Type::Number.into()),
        (Some("bool"), _) => Ok(Type::Bool.into()),
        (Some("any"), _) => Ok(Type::Dynamic.into()),
        (Some(name), _) => Err(misused(name, expr)),
        (_, Some(call)) => constructed(call, expr),
        _ => Err(invalid(
            expr,
            "A type is a keyword without quotes, such as string, or a call, such as list(string).",
        )),
    }
}

fn constructed(call: &Call, expr: &Expr) -> Result<Constraint, Diagnostics> {
    match (&*call.name, call.arguments.as_slice(), call.expands_last_argument) {
        ("list", [element], false) => collection(element, Type::list),
        ("set", [element], false) => collection(element, Type::set),
        ("map", [element], false) => collection(element, Type::map),
        ("tuple", [elements], false) => tuple(elements),
        ("object", [attributes], false) => object(attributes),
        (name, ..) => Err(misused(name, expr)),
    }
}

fn collection(element: &Expr, of: fn(Type) -> Type) -> Result<Constraint, Diagnostics> {
    let Constraint { ty, defaults } = any_depth(element)?;
    let defaults = if defaults.is_none() { defaults } else { Defaults::Each(Box::new(defaults)) };
    Ok(Constraint { ty: of(ty), defaults })
}

fn tuple(expr: &Expr) -> Result<Constraint, Diagnostics> {
    let elements = expr.as_list().ok_or_else(|| misused("tuple", expr))?;
    let elements = elements.iter().map(|element| any_depth(element).map(|it| (it.ty, it.defaults)));
    let (types, each): (Vec<_>, Vec<_>) = elements.collect::<Result<_, _>>()?;
    let defaults =
        if each.iter().all(Defaults::is_none) { Defaults::None } else { Defaults::Tuple(each) };
    Ok(Constraint { ty: Type::tuple(types), defaults })
}

fn object(expr: &Expr) -> Result<Constraint, Diagnostics> {
    let (mut types, mut optional, mut defaults) = (BTreeMap::new(), Vec::new(), Vec::new());
    for item in expr.as_map().ok_or_else(|| misused("object", expr))? {
        let name = item.key.as_keyword();
        let name = name
            .ok_or_else(|| invalid(&item.key, "The name of an attribute takes no quotes here."))?;
        let name = Str::from(normalize(name));
        let (attribute, default) = match item.value.as_call() {
            Some(call) if &*call.name == "optional" => {
                optional.push(name.clone());
                optional_attribute(&name, &call, &item.value)?
            }
            _ => (any_depth(&item.value)?, None),
        };
        if types.insert(name.clone(), attribute.ty).is_some() {
            return Err(invalid(
                &item.key,
                format!("The attribute {} is listed twice.", quote(&name)),
            ));
        }
        if default.is_some() || !attribute.defaults.is_none() {
            defaults.push((name, default, attribute.defaults));
        }
    }
    let defaults = if defaults.is_empty() { Defaults::None } else { Defaults::Object(defaults) };
    Ok(Constraint { ty: Type::object_with_optional(types, optional), defaults })
}

fn optional_attribute(
    name: &Str,
    call: &Call,
    expr: &Expr,
) -> Result<(Constraint, Option<Value>), Diagnostics> {
    match call.arguments.as_slice() {
        [ty] => Ok((any_depth(ty)?, None)),
        [ty, default] => {
            let constraint = any_depth(ty)?;
            let value = constant(default)?.convert(&constraint.ty).map_err(|error| {
                let error = error.prepend_step(Step::Attr(name.clone()));
                let detail =
                    format!("The default does not fit the type of its attribute: {error}.");
                Diagnostic::error("Invalid default value for optional attribute", detail)
                    .at(default.span())
            })?;
            Ok((constraint, Some(value).filter(|value| !value.is_null())))
        }
        _ => Err(misused("optional", expr)),
    }
}

fn misused(name: &str, expr: &Expr) -> Diagnostics {
    let detail = match name {
        "list" | "set" | "map" => {
            format!("{name} takes the type of its elements, as in {name}(string) or {name}(any).")
        }
        "object" => {
            "object takes the type of each attribute, as in object({ name = string }).".to_owned()
        }
        "tuple" => {
            "tuple takes the type of each element, as in tuple([string, number]).".to_owned()
        }
        "optional" => {
            "optional marks an attribute of an object, with a type and perhaps a default, as \
                       in object({ port = optional(number, 80) })."
                .to_owned()
        }
        _ if KEYWORDS.contains(&name) => format!("{name} takes no arguments."),
        _ => {
            let near = did_you_mean(name, KEYWORDS.into_iter().chain(CONSTRUCTORS));
            format!("There is no type named {}.{near}", quote(name))
        }
    };
    invalid(expr, detail)
}

fn invalid(expr: &Expr, detail: impl Into<String>) -> Diagnostics {
    Diagnostic::error("Invalid type specification", detail).at(expr.span()).into()
}
