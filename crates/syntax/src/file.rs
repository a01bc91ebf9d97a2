//! Decoding of a source file, and selection of its parser.

use std::sync::Arc;

use crate::json::parse_json;
use crate::parser::parse_native;
use crate::{Body, Diagnostic, Diagnostics, SourceFile, Span};

impl SourceFile {
    /// Decodes `bytes` as UTF-8. The error's span is the first invalid byte.
    pub fn from_bytes(name: impl Into<String>, bytes: Vec<u8>) -> Result<Arc<Self>, Diagnostic> {
        let error = match String::from_utf8(bytes) {
            Ok(text) => return Ok(Self::new(name, text)),
            Err(error) => error,
        };
        let offset = error.utf8_error().valid_up_to();
        let file = Self::new(name, String::from_utf8_lossy(error.as_bytes()));
        let detail = format!(
            "{} is not UTF-8 text: line {} has an invalid byte sequence. \
             Save the file as UTF-8.",
            file.name(),
            file.position(offset).line
        );
        let invalid_range = offset..offset + char::REPLACEMENT_CHARACTER.len_utf8();
        Err(Diagnostic::error("Invalid character encoding", detail)
            .at(&Span::new(&file, invalid_range)))
    }
}

/// Parses `file`, as JSON if its name ends in `.json`. After errors, the body contains the items
/// that were parsed successfully.
pub fn parse_file(file: &Arc<SourceFile>) -> (Body, Diagnostics) {
    if file.name().ends_with(".json") { parse_json(file) } else { parse_native(file) }
}
