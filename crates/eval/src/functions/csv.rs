//! Reads CSV as RFC 4180 has it. The `csv` crate guesses at stray quotes, which must be errors.

use std::collections::HashSet;

use firma_value::{Str, Type, Value};

use super::call::{Call, CallError, Outcome};
use super::function::{Function, string};

pub(super) fn functions() -> Vec<Function> {
    vec![
        Function::new("csvdecode", [string("str")], Type::Dynamic, csvdecode)
            .about("Reads CSV with a header line into a list of objects."),
    ]
}

fn csvdecode(call: &Call) -> Outcome {
    let text = call.text(0)?.replace("\r\n", "\n");
    let text = text.trim_suffix('\r');
    let at_line = |rest: &str, problem: &str| {
        let line = text[..text.len() - rest.len()].matches('\n').count() + 1;
        CallError::at(0, format!("line {line} of the CSV {problem}"))
    };

    let mut header: Option<Vec<Str>> = None;
    let mut rows = Vec::new();
    let mut rest = text.trim_start_matches('\n');
    while !rest.is_empty() {
        let start = rest;
        let fields = record(&mut rest).map_err(|problem| at_line(rest, problem))?;
        match &header {
            None if fields.iter().collect::<HashSet<_>>().len() < fields.len() => {
                return Err(at_line(start, "names a column twice"));
            }
            None => header = Some(fields),
            Some(names) if names.len() != fields.len() => {
                let (found, wanted) = (fields.len(), names.len());
                return Err(at_line(start, &format!("has {found} fields instead of {wanted}")));
            }
            Some(names) => {
                let values = fields.into_iter().map(Value::string);
                rows.push(Value::object(names.iter().cloned().zip(values)));
            }
        }
        rest = rest.trim_start_matches('\n');
    }
    let names = header.ok_or_else(|| CallError::at(0, "the CSV has no header line"))?;
    Ok(Value::list(Type::object(names.into_iter().map(|name| (name, Type::String))), rows))
}

/// Takes the fields up to the end of a line.
fn record(rest: &mut &str) -> Result<Vec<Str>, &'static str> {
    let mut fields = Vec::new();
    loop {
        let mut field = String::new();
        if !rest.starts_with('"') {
            let (plain, after) = rest.split_at(rest.find([',', '\n', '"']).unwrap_or(rest.len()));
            field.push_str(plain);
            *rest = after;
        } else {
            while let Some(opened) = rest.strip_prefix('"') {
                let (part, after) =
                    opened.split_once('"').ok_or("has a quote that never closes")?;
                field.push_str(part);
                field.extend(after.starts_with('"').then_some('"'));
                *rest = after;
            }
        }
        fields.push(field.into());
        match rest.strip_prefix(',') {
            Some(after) => *rest = after,
            None if rest.is_empty() || rest.starts_with('\n') => return Ok(fields),
            None => return Err("has a stray quote; quote the whole field, and double those in it"),
        }
    }
}
