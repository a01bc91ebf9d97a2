//! Paths as text. `..` cancels the name before it, even where that is a symbolic link.

use std::path::PathBuf;

use firma_value::{Type, Value};

use super::call::{Call, CallError, Outcome};
use super::function::{Function, string};
use crate::Outside;

pub(super) fn functions() -> Vec<Function> {
    let unary = |name, run| Function::new(name, [string("path")], Type::String, run);
    vec![
        unary("abspath", |call| absolute(call, call.text(0)?).map(Value::string))
            .reading(Outside::Surroundings)
            .about("Makes a path absolute."),
        unary("basename", basename).about("Gives the last part of a path."),
        unary("dirname", dirname).about("Gives all but the last part of a path."),
        unary("pathexpand", |call| with_home(call.text(0)?).map(Value::string))
            .reading(Outside::Surroundings)
            .about("Replaces a leading ~ by the home folder."),
    ]
}

/// The shortest way to write a path.
pub(super) fn clean(path: &str) -> String {
    let rooted = path.starts_with('/');
    let mut names = Vec::new();
    for name in path.split('/') {
        match (name, names.last()) {
            ("" | ".", _) => {}
            ("..", None) if rooted => {}
            ("..", Some(&last)) if last != ".." => drop(names.pop()),
            _ => names.push(name),
        }
    }
    match names.join("/") {
        path if rooted => format!("/{path}"),
        path if path.is_empty() => ".".to_owned(),
        path => path,
    }
}

/// The way from one clean absolute path to another.
pub(super) fn relative(from: &str, to: &str) -> String {
    let (from, to) = (from.split_terminator('/'), to.split_terminator('/'));
    let shared = from.clone().zip(to.clone()).take_while(|(a, b)| a == b).count();
    clean(&from.skip(shared).map(|_| "..").chain(to.skip(shared)).collect::<Vec<_>>().join("/"))
}

pub(super) fn absolute(call: &Call, path: &str) -> Outcome<String> {
    let joined = std::path::absolute(call.context.host.base_dir.join(".").join(path));
    let joined = joined.map_err(|error| call.because(0, "it cannot be made absolute", error))?;
    Ok(clean(&joined.to_string_lossy()))
}

/// Where the file that the first argument names is.
pub(super) fn locate(call: &Call) -> Outcome<PathBuf> {
    Ok(call.context.host.base_dir.join(clean(&with_home(call.text(0)?)?)))
}

fn with_home(path: &str) -> Outcome<String> {
    let Some(rest) = path.strip_prefix('~') else { return Ok(path.to_owned()) };
    if !rest.is_empty() && !rest.starts_with(['/', '\\']) {
        return Err(CallError::at(0, "~ stands for your own home folder, and no one else's"));
    }
    let home = std::env::home_dir();
    let home = home.ok_or_else(|| CallError::at(0, "there is no home folder; set HOME"))?;
    Ok(clean(&format!("{}/{rest}", home.display())))
}

fn basename(call: &Call) -> Outcome {
    let path = call.text(0)?;
    let nameless = if path.is_empty() { "." } else { "/" };
    Ok(Value::string(path.rsplit('/').find(|name| !name.is_empty()).unwrap_or(nameless)))
}

fn dirname(call: &Call) -> Outcome {
    Ok(Value::string(clean(call.text(0)?.trim_end_matches(|c| c != '/'))))
}
