//! The formatter. Its output is byte-identical to `tofu fmt`, so that a team can use both tools.

mod layout;
mod rewrite;
mod spacing;
mod tokens;

use std::sync::Arc;

use crate::parser::{SourceSlice, parse_native};
use crate::{Diagnostics, SourceFile};

/// Returns the formatted text of `file`, or its syntax errors.
pub fn format(file: &Arc<SourceFile>) -> Result<String, Diagnostics> {
    let (body, errors) = parse_native(file);
    let body = errors.into_result(body)?;
    // Discard a rewrite that produces invalid syntax, such as for a heredoc inside `"${ }"`.
    let rewritten = rewrite::rewrite_legacy_syntax(file, &body)
        .map(|text| SourceFile::new(file.name(), text))
        .filter(|rewritten| parse_native(rewritten).1.is_empty());
    Ok(layout::format_whitespace(SourceSlice::whole_file(rewritten.as_ref().unwrap_or(file)).text))
}
