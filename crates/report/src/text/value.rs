//! Values and types as `console` and `output` print them.

use firma_value::{Kind, Marks, Type, Value};

use super::escape::{printable, quoted};

/// A value in the syntax of the language, with its collection types spelt out.
pub fn value(value: &Value) -> String {
    let mut text = String::new();
    write_value(&mut text, value, 0);
    text
}

/// A type as the console's `type` function shows it.
pub fn type_of(ty: &Type) -> String {
    let mut text = String::new();
    write_type(&mut text, ty, 0);
    text
}

fn new_line(text: &mut String, indent: usize) {
    text.push('\n');
    text.extend(std::iter::repeat_n(' ', indent));
}

fn write_value(text: &mut String, value: &Value, indent: usize) {
    if !value.marks().without(Marks::EPHEMERAL).is_empty() {
        return text.push_str("(sensitive value)");
    }
    if value.marks().contains(Marks::EPHEMERAL) {
        return text.push_str("(ephemeral value)");
    }
    let (open, close) = match value.kind() {
        Kind::Null => return text.push_str(&null(&value.ty())),
        Kind::Unknown(_) => return text.push_str("(known after apply)"),
        Kind::Bool(flag) => return text.push_str(&flag.to_string()),
        Kind::Number(number) => return text.push_str(&number.to_string()),
        Kind::String(lines) if lines.contains('\n') => return write_heredoc(text, lines, indent),
        Kind::String(line) => return text.push_str(&quoted(line)),
        Kind::List(_) => ("tolist([", "])"),
        Kind::Set(_) => ("toset([", "])"),
        Kind::Tuple(_) => ("[", "]"),
        Kind::Map(_) => ("tomap({", "})"),
        Kind::Object(_) => ("{", "}"),
    };
    text.push_str(open);
    let empty = text.len();
    for element in value.elements().unwrap_or_default() {
        new_line(text, indent + 2);
        write_value(text, element, indent + 2);
        text.push(',');
    }
    for (key, element) in value.entries().unwrap_or_default() {
        new_line(text, indent + 2);
        text.push_str(&quoted(key));
        text.push_str(" = ");
        write_value(text, element, indent + 2);
    }
    if text.len() > empty {
        new_line(text, indent);
    }
    text.push_str(close);
}

fn null(ty: &Type) -> String {
    match ty {
        Type::Dynamic => "null".into(),
        Type::Bool | Type::Number | Type::String => format!("to{ty}(null)"),
        Type::List(element) => format!("tolist(null) /* of {} */", type_name(element)),
        Type::Set(element) => format!("toset(null) /* of {} */", type_name(element)),
        Type::Map(element) => format!("tomap(null) /* of {} */", type_name(element)),
        Type::Tuple(_) | Type::Object(_) => format!("null /* {} */", type_name(ty)),
    }
}

fn type_name(ty: &Type) -> String {
    match ty {
        Type::Dynamic => "dynamic".into(),
        Type::Bool | Type::Number | Type::String => ty.to_string(),
        Type::List(element) => format!("list of {}", type_name(element)),
        Type::Set(element) => format!("set of {}", type_name(element)),
        Type::Map(element) => format!("map of {}", type_name(element)),
        Type::Tuple(_) => "tuple".into(),
        Type::Object(_) => "object".into(),
    }
}

fn write_heredoc(text: &mut String, lines: &str, indent: usize) {
    let taken: std::collections::HashSet<&str> =
        lines.split('\n').map(str::trim).filter(|line| line.starts_with("EOT")).collect();
    let mut marker = String::from("EOT");
    while taken.contains(marker.as_str()) {
        marker.push('_');
    }
    text.push_str(if indent == 0 { "<<" } else { "<<-" });
    text.push_str(&marker);
    for line in lines.split('\n').chain([marker.as_str()]) {
        new_line(text, indent);
        text.push_str(&printable(line));
    }
}

fn write_type(text: &mut String, ty: &Type, indent: usize) {
    let (open, members, close): (_, Vec<(Option<&str>, &Type)>, _) = match ty {
        Type::Dynamic | Type::Bool | Type::Number | Type::String => {
            return text.push_str(&type_name(ty));
        }
        Type::List(element) => ("list(", vec![(None, element)], ")"),
        Type::Set(element) => ("set(", vec![(None, element)], ")"),
        Type::Map(element) => ("map(", vec![(None, element)], ")"),
        Type::Tuple(elements) => ("tuple([", elements.iter().map(|ty| (None, ty)).collect(), "])"),
        Type::Object(object) => {
            let members = object.attributes().iter().map(|(name, ty)| (Some(&**name), ty));
            ("object({", members.collect(), "})")
        }
    };
    text.push_str(open);
    match members[..] {
        [] => {}
        [(_, element @ (Type::Dynamic | Type::Bool | Type::Number | Type::String))]
            if close == ")" =>
        {
            write_type(text, element, indent);
        }
        _ => {
            for (name, ty) in members {
                new_line(text, indent + 4);
                match name {
                    Some(name) if firma_syntax::is_identifier(name) => {
                        text.extend([name, ": "]);
                    }
                    Some(name) => text.extend([&quoted(name), ": "]),
                    None => {}
                }
                write_type(text, ty, indent + 4);
                text.push(',');
            }
            new_line(text, indent);
        }
    }
    text.push_str(close);
}
