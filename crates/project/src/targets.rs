//! Reads the files of `-target-file` and `-exclude-file`.

use std::path::{Path, PathBuf};

use firma_model::Target;
use firma_syntax::{Diagnostic, Diagnostics, SourceFile, Span};

use crate::read_bytes;

/// The addresses in each `-target-file`. A file without any is an error, since a plan without
/// targets covers everything.
pub fn read_targets(paths: &[PathBuf]) -> Result<Vec<Target>, Diagnostics> {
    let mut all_targets = Vec::new();
    for path in paths {
        let targets = read_addresses(path)?;
        if targets.is_empty() {
            let summary = format!("-target-file names no address: {}", path.display());
            let detail = "To cover the whole configuration, leave out -target-file. To change nothing, do not run the command.";
            return Err(Diagnostic::error(summary, detail).into());
        }
        all_targets.extend(targets);
    }
    Ok(all_targets)
}

/// The addresses in each `-exclude-file`. A file without any excludes nothing.
pub fn read_excludes(paths: &[PathBuf]) -> Result<Vec<Target>, Diagnostics> {
    let files = paths.iter().map(|path| read_addresses(path));
    Ok(files.collect::<Result<Vec<_>, _>>()?.concat())
}

/// Reads one address from each line. A line may be empty, or a `#` comment.
fn read_addresses(path: &Path) -> Result<Vec<Target>, Diagnostics> {
    let (mut targets, mut errors) = (Vec::new(), Diagnostics::default());
    let file = SourceFile::from_bytes(path.to_string_lossy(), read_bytes(path)?)?;
    let mut end = 0;
    for line in file.text().split_inclusive('\n') {
        let start = end;
        end += line.len();
        let text = line.trim_start_matches('\u{feff}').trim();
        if !text.is_empty() && !text.starts_with('#') {
            let span = Span::new(&file, start..start + line.trim_end().len());
            let invalid =
                |error| Diagnostic::error("Invalid address", format!("{error}")).at(&span);
            targets.extend(errors.collect_result(text.parse::<Target>().map_err(invalid)));
        }
    }
    errors.into_result(targets)
}
