//! Source files, and the spans that diagnostics refer to.

use std::fmt;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

/// The name and unmodified text of a source file.
pub struct SourceFile {
    name: String,
    text: String,
    /// The byte offset of each line. Computed lazily, because most files have no diagnostics.
    line_starts: OnceLock<Vec<usize>>,
    is_sensitive: AtomicBool,
}

/// A position in a file. `line` and `column` are 1-based, and `column` counts characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Position {
    pub line: usize,
    pub column: usize,
    pub byte: usize,
}

impl SourceFile {
    /// Creates a file that contains `text`. Diagnostics refer to it by `name`.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Arc<Self> {
        let (name, text) = (name.into(), text.into());
        Arc::new(Self { name, text, line_starts: OnceLock::new(), is_sensitive: false.into() })
    }

    /// Marks the file as sensitive, so that later diagnostics do not quote its text.
    pub fn mark_sensitive(&self) {
        self.is_sensitive.store(true, Ordering::Relaxed);
    }

    /// Whether diagnostics must not quote the file's text.
    pub fn is_sensitive(&self) -> bool {
        self.is_sensitive.load(Ordering::Relaxed)
    }

    /// The file name used in diagnostics.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The full text, including any byte-order mark.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Returns the line and column of the offset `byte`.
    pub fn position(&self, byte: usize) -> Position {
        let byte = self.text.floor_char_boundary(byte);
        let line = self.line_number_at(byte);
        let line_prefix = self.text.get(self.line_range(line).start..byte).unwrap_or_default();
        Position { line, column: line_prefix.chars().count() + 1, byte }
    }

    /// Returns the byte range of the 1-based `line`, without its terminator or a byte-order mark.
    pub fn line_range(&self, line: usize) -> Range<usize> {
        let starts = self.line_starts();
        let start = starts.get(line.saturating_sub(1)).copied().unwrap_or(self.text.len());
        let end = starts.get(line).copied().unwrap_or(self.text.len());
        let text = self.text.get(start..end).unwrap_or_default();
        start..start + text.trim_end_matches(['\r', '\n']).len()
    }

    /// Returns the offset of the first byte after any byte-order mark.
    pub(crate) fn content_start(&self) -> usize {
        self.text.len() - self.text.strip_prefix('\u{feff}').unwrap_or(&self.text).len()
    }

    fn line_number_at(&self, byte: usize) -> usize {
        self.line_starts().partition_point(|&start| start <= byte).max(1)
    }

    fn line_starts(&self) -> &[usize] {
        self.line_starts.get_or_init(|| {
            let remaining_starts = self.text.match_indices('\n').map(|(offset, _)| offset + 1);
            std::iter::once(self.content_start()).chain(remaining_starts).collect()
        })
    }
}

impl fmt::Debug for SourceFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

/// A range of bytes in a file. It displays as `main.tf:12`.
#[derive(Clone)]
pub struct Span {
    file: Arc<SourceFile>,
    start: usize,
    end: usize,
}

impl Span {
    /// Creates a span for `range`, clamped to the length and character boundaries of `file`.
    pub fn new(file: &Arc<SourceFile>, range: Range<usize>) -> Self {
        let start = file.text.floor_char_boundary(range.start);
        let end = file.text.floor_char_boundary(range.end).max(start);
        Self { file: Arc::clone(file), start, end }
    }

    /// Creates a span that covers all of `file`.
    pub fn whole_file(file: &Arc<SourceFile>) -> Self {
        Self::new(file, file.content_start()..file.text.len())
    }

    /// The file that contains the span.
    pub fn file(&self) -> &Arc<SourceFile> {
        &self.file
    }

    /// The byte range of the span in the file's text.
    pub fn range(&self) -> Range<usize> {
        self.start..self.end
    }

    /// The source text of the span.
    pub fn text(&self) -> &str {
        self.file.text.get(self.range()).unwrap_or_default()
    }

    /// The position of the span's first character.
    pub fn start(&self) -> Position {
        self.file.position(self.start)
    }

    /// The line number of the span's start. Unlike `start`, it does not scan the line.
    pub fn line(&self) -> usize {
        self.file.line_number_at(self.start)
    }

    /// The position after the span's last character.
    pub fn end(&self) -> Position {
        self.file.position(self.end)
    }

    /// Returns the smallest span that covers `self` and `other`, or `self` if their files differ.
    pub fn to(&self, other: &Span) -> Span {
        if !Arc::ptr_eq(&self.file, &other.file) {
            return self.clone();
        }
        Self::new(&self.file, self.start.min(other.start)..self.end.max(other.end))
    }

    fn sort_key(&self) -> (&str, usize, usize) {
        (&self.file.name, self.start, self.end)
    }
}

impl PartialEq for Span {
    fn eq(&self, other: &Self) -> bool {
        self.start == other.start && self.sort_key() == other.sort_key()
    }
}

impl Eq for Span {}

impl PartialOrd for Span {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Span {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        self.sort_key().cmp(&other.sort_key())
    }
}

impl std::hash::Hash for Span {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.range().hash(state);
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file.name, self.line())
    }
}

impl fmt::Debug for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self}:{}", self.start().column)
    }
}
