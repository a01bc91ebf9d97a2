//! `format` and `formatlist`.

mod numeric;
mod verb;

use firma_value::{Kind, Type, Value, json};
use unicode_segmentation::UnicodeSegmentation;

use super::call::{Call, CallError, Outcome, check_size};
use super::function::{Function, any, string};
use super::unknowns;
use crate::prefix::string_starting_with;
use verb::Verb;

pub(super) fn functions() -> Vec<Function> {
    let args = || any("args").or_null().or_unknown();
    vec![
        Function::new("format", [string("format")], Type::String, format)
            .embedding_arguments(prints_whole_arguments)
            .variadic(args())
            .about("Fills values into a string, in the manner of printf."),
        Function::new("formatlist", [string("format")], Type::list(Type::String), formatlist)
            .variadic(args())
            .about("Formats once for each element of the lists among the arguments."),
    ]
}

fn format(call: &Call) -> Outcome {
    if !call.is_wholly_known() {
        return Ok(string_starting_with(call.text(0)?.split_once('%').unwrap_or_default().0));
    }
    fill(call, &call.args.iter().skip(1).collect::<Vec<_>>())
}

fn formatlist(call: &Call) -> Outcome {
    let is_list = |arg: &Value| {
        !arg.is_null() && matches!(arg.ty(), Type::List(_) | Type::Set(_) | Type::Tuple(_))
    };
    let (mut rows, mut known) = (None, true);
    for (index, arg) in call.args.iter().enumerate() {
        if !is_list(arg) {
            known &= arg.is_known() || arg.ty() != Type::Dynamic;
            continue;
        }
        known &= unknowns::settled_elements(arg).is_some();
        let (length, most) = arg.length_bounds();
        if most == Some(length) && *rows.get_or_insert(length) != length {
            return Err(CallError::at(index, "it must be as long as the lists before it"));
        }
    }
    if !known {
        return Ok(call.unknown());
    }
    let mut bytes = 0;
    let row = |row: usize| {
        let args = call.args.iter().skip(1);
        let args = args.map(|arg| arg.elements().and_then(|list| list.get(row)).unwrap_or(arg));
        let args: Vec<_> = args.collect();
        let known = args.iter().all(|arg| arg.is_wholly_known());
        let text = if known { fill(call, &args)? } else { string_starting_with("") };
        bytes += text.as_str().map_or(0, str::len);
        check_size(bytes).map(|()| text)
    };
    Ok(Value::list(Type::String, (0..rows.unwrap_or(1)).map(row).collect::<Outcome<_>>()?))
}

fn fill(call: &Call, args: &[&Value]) -> Outcome {
    let mut rest = call.text(0)?;
    let mut out = String::new();
    // Arguments are counted from 1, which is also their index in the call.
    let (mut previous, mut highest) = (0, 0);
    while let Some((literal, after)) = rest.split_once('%') {
        out.push_str(literal);
        if let Some(after) = after.strip_prefix('%') {
            out.push('%');
            rest = after;
            continue;
        }
        let (verb, after) = Verb::parse(after).ok_or_else(|| {
            let place = call.quoted(&rest[literal.len()..]);
            CallError::at(0, format!("no verb starts at {place}; write %% for a percent sign"))
        })?;
        check_size(out.len().saturating_add(verb.width.max(verb.precision.unwrap_or(0))))?;
        let index = verb.argument.unwrap_or(previous + 1);
        let arg = args.get(index - 1).ok_or_else(|| {
            let given = args.len();
            CallError::at(0, format!("it uses value {index}, and is followed by {given}"))
        })?;
        out += &render(&verb, arg)
            .map_err(|wanted| CallError::at(index, format!("%{} needs {wanted}", verb.letter)))?;
        (previous, highest, rest) = (index, highest.max(index), after);
    }
    if highest < args.len() {
        return Err(CallError::at(highest + 1, "the format has no verb for it"));
    }
    Ok(Value::string(out + rest))
}

/// The error says what the verb needs.
fn render(verb: &Verb, arg: &Value) -> Result<String, &'static str> {
    let converted = |ty| arg.convert(&ty).ok();
    let number = || converted(Type::Number)?.as_number().cloned();
    match verb.letter {
        'v' => Ok(pad(
            verb,
            match arg.kind() {
                Kind::String(text) if !verb.alternate => text.to_string(),
                Kind::Number(number) if !verb.alternate => numeric::general(number),
                _ => json::encode_untyped(arg).map_err(|_| "a value that JSON can hold")?,
            },
        )),
        _ if arg.is_null() => Err("a value that is not null; only %v takes null"),
        't' => Ok(converted(Type::Bool).and_then(|b| b.as_bool()).ok_or("a bool")?.to_string()),
        's' | 'q' => {
            let text = converted(Type::String);
            let text = text.as_ref().and_then(Value::as_str).ok_or("a string, number or bool")?;
            let kept = verb.precision.filter(|&precision| precision > 0);
            let cut = kept.and_then(|kept| text.grapheme_indices(true).nth(kept));
            let text = cut.map_or(text, |(end, _)| &text[..end]);
            Ok(pad(verb, if verb.letter == 'q' { json::quote(text) } else { text.to_owned() }))
        }
        'b' | 'd' | 'o' | 'x' | 'X' => {
            number().and_then(|number| numeric::integer(verb, &number)).ok_or("a whole number")
        }
        _ => Ok(numeric::float(verb, &number().ok_or("a number")?)),
    }
}

fn pad(verb: &Verb, text: String) -> String {
    let missing = verb.width - text.graphemes(true).take(verb.width).count();
    let filling = if verb.zeros { "0" } else { " " }.repeat(missing);
    if verb.left { text + &filling } else { filling + &text }
}

/// A precision truncates a string, and an argument index may skip one.
fn prints_whole_arguments(call: &Call) -> bool {
    let has_plain_flags = |verb: &str| {
        verb.split(|character: char| character.is_ascii_alphabetic())
            .next()
            .is_some_and(|flags| !flags.contains(['.', '[']))
    };
    call.text(0).is_ok_and(|format| format.split('%').skip(1).all(has_plain_flags))
}
