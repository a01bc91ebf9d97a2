//! Functions that read files and folders.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use firma_value::{Type, Value};

use super::call::{Call, CallError, LARGEST_TEXT, Outcome, check_size};
use super::encodings::to_base64;
use super::function::{Function, string};
use super::{glob, paths};
use crate::FileCall;

pub(super) fn functions() -> Vec<Function> {
    let reader = |name, ty, run| Function::new(name, [string("path")], ty, run).reading_files();
    vec![
        reader("file", Type::String, |call| read_text(call).map(Value::string))
            .about("Reads a UTF-8 file."),
        reader("filebase64", Type::String, |call| read(call).map(to_base64))
            .about("Reads any file, as Base64."),
        reader("fileexists", Type::Bool, fileexists).about("Tells whether a file exists."),
        Function::new("fileset", ["path", "pattern"].map(string), Type::set(Type::String), fileset)
            .reading_files()
            .about("Lists the files below a folder that match a pattern."),
    ]
}

/// Runs `read`, which does what `function` does with `arguments`, under the host's file tracker.
pub(super) fn track(
    call: &Call,
    function: &str,
    arguments: &[Value],
    read: fn(&Call) -> Outcome,
) -> Outcome {
    let result = read(call);
    // A saved plan and its messages name the tracked paths.
    if call.has_marked_string {
        return result;
    }
    let arguments = arguments.iter().filter_map(Value::as_str).map(String::from).collect();
    let file_call = FileCall { function: function.into(), arguments };
    call.context.host.files.track(file_call, call.context.place, result)
}

/// Does something with the file that the first argument names.
pub(super) fn open<T>(call: &Call, action: impl FnOnce(&Path) -> io::Result<T>) -> Outcome<T> {
    let name = call.text(0)?;
    action(&paths::locate(call)?).map_err(|error| {
        let name = call.quoted(name);
        let message = match error.kind() {
            ErrorKind::NotFound => format!(
                "there is no file at {name}; it must exist before the run starts, so take a file \
                 that a resource writes from an attribute of that resource"
            ),
            _ => format!("{name} cannot be read: {error}"),
        };
        CallError::at(0, message)
    })
}

fn read(call: &Call) -> Outcome<Vec<u8>> {
    let mut bytes = Vec::new();
    open(call, |path| File::open(path)?.take(LARGEST_TEXT as u64 + 1).read_to_end(&mut bytes))?;
    check_size(bytes.len()).map(|()| bytes)
}

pub(super) fn read_text(call: &Call) -> Outcome<String> {
    let name = call.text(0)?;
    String::from_utf8(read(call)?).map_err(|_| {
        let name = call.quoted(name);
        CallError::at(0, format!("{name} is not UTF-8 text; filebase64() reads any file"))
    })
}

fn fileexists(call: &Call) -> Outcome {
    open(call, |path| match path.metadata() {
        Ok(found) if found.is_file() => Ok(Value::bool(true)),
        Ok(found) if found.is_dir() => Err(io::Error::other("it is a folder, not a file")),
        Ok(_) => Err(io::Error::other("it is not a regular file")),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Value::bool(false)),
        Err(error) => Err(error),
    })
}

fn fileset(call: &Call) -> Outcome {
    let (folder, pattern) = (paths::clean(call.text(0)?), call.text(1)?);
    // As in OpenTofu, the folder is part of the pattern, and may hold wildcards too.
    let whole = paths::clean(&format!("{folder}/{pattern}"));
    let start = paths::absolute(call, if whole.starts_with('/') { "/" } else { "." })?;
    let found = glob::find(Path::new(&start), &whole).map_err(|problem| {
        CallError::at(1, format!("{} is not a pattern: {problem}", call.quoted(pattern)))
    })?;

    let folder = paths::absolute(call, &folder)?;
    let mut names = Vec::new();
    for path in found {
        let name = paths::relative(&folder, &paths::clean(&path.to_string_lossy()));
        match path.metadata() {
            Ok(found) => names.extend(found.is_file().then(|| Value::string(name))),
            Err(error) => {
                return Err(CallError::new(format!(
                    "{} cannot be read: {error}",
                    call.quoted(&name)
                )));
            }
        }
    }
    Ok(Value::set(Type::String, names))
}
