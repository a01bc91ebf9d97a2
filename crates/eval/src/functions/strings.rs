//! Functions over plain text. A character is a grapheme cluster, except where noted.

use firma_unicode::{to_lowercase, to_titlecase, to_uppercase};
use firma_value::{Type, Value};
use unicode_segmentation::UnicodeSegmentation;

use super::call::{Call, CallError, Outcome, check_list, check_size, string_list};
use super::function::{Function, list, number, string};
use super::unknowns;

pub(super) fn functions() -> Vec<Function> {
    use Type::{Bool, String};
    let unary = |name, run| Function::new(name, [string("str")], String, run);
    let binary =
        |name, second, ty, run| Function::new(name, [string("str"), string(second)], ty, run);
    let cut = [string("str"), number("offset"), number("length")];
    let started = [string("str").or_unknown(), string("prefix")];
    vec![
        unary("chomp", |call| Ok(Value::string(call.text(0)?.trim_end_matches(['\r', '\n']))))
            .about("Removes the line breaks at the end of a string."),
        binary("endswith", "suffix", Bool, endswith).about("Tells whether a string ends so."),
        Function::new("indent", [number("spaces"), string("str")], String, indent)
            .about("Puts spaces before every line but the first."),
        Function::new("join", [string("separator")], String, join)
            .embedding_arguments(|call| !call.args.first().is_some_and(Value::contains_always_new))
            .variadic(list("lists", String))
            .about("Joins strings, with a separator between them."),
        unary("lower", |call| map_characters(call, to_lowercase))
            .about("Turns letters to lower case."),
        Function::new("split", [string("separator"), string("str")], Type::list(String), split)
            .about("Cuts a string at each separator."),
        Function::new("startswith", started, Bool, startswith)
            .about("Tells whether a string starts so."),
        binary("strcontains", "substr", Bool, strcontains)
            .unrefined()
            .about("Tells whether one string occurs in another."),
        unary("strrev", strrev).about("Reverses the characters of a string."),
        Function::new("substr", cut, String, substr).about("Takes a run of characters."),
        unary("title", title).about("Capitalises the first letter of each word."),
        binary("trim", "cutset", String, trim).about("Removes given characters from both ends."),
        binary("trimprefix", "prefix", String, trimprefix).about("Removes a prefix, once."),
        unary("trimspace", |call| Ok(Value::string(call.text(0)?.trim())))
            .about("Removes white space from both ends."),
        binary("trimsuffix", "suffix", String, trimsuffix).about("Removes a suffix, once."),
        unary("upper", |call| map_characters(call, to_uppercase))
            .about("Turns letters to upper case."),
    ]
}

fn startswith(call: &Call) -> Outcome {
    let (text, prefix) = (call.arg(0)?, call.text(1)?);
    let start = unknowns::prefix(text);
    let decided = text.is_known() || start.len() >= prefix.len();
    Ok(if decided { Value::bool(start.starts_with(prefix)) } else { call.unknown() })
}

fn endswith(call: &Call) -> Outcome {
    Ok(Value::bool(call.text(0)?.ends_with(call.text(1)?)))
}

fn strcontains(call: &Call) -> Outcome {
    Ok(Value::bool(call.text(0)?.contains(call.text(1)?)))
}

fn indent(call: &Call) -> Outcome {
    let (spaces, text) = (call.count(0)?, call.text(1)?);
    check_size(spaces.saturating_mul(text.matches('\n').count().max(1)))?;
    Ok(Value::string(text.replace('\n', &("\n".to_owned() + &" ".repeat(spaces)))))
}

fn join(call: &Call) -> Outcome {
    if call.args.len() < 2 {
        return Err(CallError::new("it needs a list after the separator"));
    }
    if !call.is_wholly_known() {
        return Ok(call.unknown());
    }
    let (separator, mut parts) = (call.text(0)?, Vec::new());
    for index in 1..call.args.len() {
        parts.extend(call.strings(index)?);
    }
    check_size(separator.len().saturating_mul(parts.len()))?;
    Ok(Value::string(parts.join(separator)))
}

fn split(call: &Call) -> Outcome {
    let (separator, text) = (call.text(0)?, call.text(1)?);
    if separator.is_empty() {
        // Code points, not grapheme clusters.
        check_list(&Type::String, text.chars().count(), text.len())?;
        return Ok(string_list(text.split_inclusive(|_| true)));
    }
    let cuts = text.matches(separator).count();
    check_list(&Type::String, cuts + 1, text.len() - cuts * separator.len())?;
    Ok(string_list(text.split(separator)))
}

fn strrev(call: &Call) -> Outcome {
    Ok(Value::string(call.text(0)?.graphemes(true).rev().collect::<String>()))
}

fn substr(call: &Call) -> Outcome {
    let characters = call.text(0)?.graphemes(true);
    let (offset, length) = (call.integer(1)?, call.integer(2)?);
    let distance = usize::try_from(offset.unsigned_abs()).unwrap_or(usize::MAX);
    let start =
        if offset < 0 { characters.clone().count().saturating_sub(distance) } else { distance };
    let length = match usize::try_from(length) {
        // Counting from the end, OpenTofu takes a length of zero as "all the rest".
        Ok(0) if offset < 0 => usize::MAX,
        length => length.unwrap_or(usize::MAX),
    };
    Ok(Value::string(characters.skip(start).take(length).collect::<String>()))
}

fn trim(call: &Call) -> Outcome {
    let cutset = call.text(1)?;
    Ok(Value::string(call.text(0)?.trim_matches(|code_point| cutset.contains(code_point))))
}

fn trimprefix(call: &Call) -> Outcome {
    let text = call.text(0)?;
    Ok(Value::string(text.trim_prefix(call.text(1)?)))
}

fn trimsuffix(call: &Call) -> Outcome {
    let text = call.text(0)?;
    Ok(Value::string(text.trim_suffix(call.text(1)?)))
}

fn map_characters(call: &Call, map: impl FnMut(char) -> char) -> Outcome {
    Ok(Value::string(call.text(0)?.chars().map(map).collect::<String>()))
}

fn title(call: &Call) -> Outcome {
    let mut starts_word = true;
    map_characters(call, |letter| {
        let separates = letter.is_whitespace()
            || (letter.is_ascii() && !letter.is_alphanumeric() && letter != '_');
        if std::mem::replace(&mut starts_word, separates) { to_titlecase(letter) } else { letter }
    })
}
