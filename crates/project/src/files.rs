//! Reads the files that a command line names.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use firma_syntax::Diagnostic;

/// The whole of a file.
pub fn read_bytes(path: &Path) -> Result<Vec<u8>, Diagnostic> {
    read_all(path, File::open(path).map_err(|error| cannot("read", path, &error))?)
}

/// The whole of a stream, which an error calls `name`.
pub fn read_all(name: &Path, mut stream: impl Read) -> Result<Vec<u8>, Diagnostic> {
    let mut bytes = Vec::new();
    stream.read_to_end(&mut bytes).map_err(|error| cannot("read", name, &error))?;
    Ok(bytes)
}

/// The error for a file that could not be read or written, as `verb` says.
pub fn cannot(verb: &str, path: &Path, error: &io::Error) -> Diagnostic {
    Diagnostic::error(format!("Cannot {verb} {}", path.display()), format!("{error}."))
}

/// Whether a walk takes an entry: a hidden one only if it is where the walk starts.
pub(crate) fn is_visible(entry: &walkdir::DirEntry) -> bool {
    entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
}
