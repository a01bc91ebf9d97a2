//! The buffer in which text for people is put together.

use std::fmt::{Display, Write as _};

use anstyle::Style;

use crate::look::{FAINT, Look};
use crate::text::printable;

/// Text under construction. Whatever is put on it is escaped, so no caller can forget to.
pub(crate) struct Page {
    pub(crate) look: Look,
    /// The sign of each line of a diff stands in its first column, where highlighters look for it.
    pub(crate) gutter: bool,
    text: String,
}

impl Page {
    pub(crate) fn new(look: Look) -> Self {
        Self { look, gutter: false, text: String::new() }
    }

    /// Plain text to go inside Markdown or HTML. It never shows a secret, whatever the flags say.
    pub(crate) fn embedded(fill: impl FnOnce(&mut Self)) -> String {
        let mut page = Self { gutter: true, ..Self::new(Look::default()) };
        fill(&mut page);
        page.text
    }

    pub(crate) fn put(&mut self, text: impl Display) -> &mut Self {
        // Writing to a string cannot fail.
        let _ = write!(self, "{text}");
        self
    }

    pub(crate) fn paint(&mut self, style: Style, text: impl Display) -> &mut Self {
        if self.look.color {
            let _ = write!(self.text, "{style}");
            self.put(text);
            let _ = write!(self.text, "{style:#}");
            return self;
        }
        self.put(text)
    }

    pub(crate) fn spaces(&mut self, count: usize) -> &mut Self {
        self.text.extend(std::iter::repeat_n(' ', count));
        self
    }

    pub(crate) fn end_line(&mut self) -> &mut Self {
        self.text.push('\n');
        self
    }

    /// Sentences, wrapped to the width. An indented line is laid out already, and stays whole.
    pub(crate) fn prose(&mut self, indent: usize, text: &str) -> &mut Self {
        // A flag or an address must survive being copied, so lines break at spaces only.
        let options = textwrap::Options::new(self.look.width.saturating_sub(indent))
            .break_words(false)
            .word_separator(textwrap::WordSeparator::AsciiSpace)
            .word_splitter(textwrap::WordSplitter::NoHyphenation);
        for line in text.lines() {
            if line.is_empty() {
                self.end_line();
            } else if line.starts_with([' ', '\t']) {
                self.spaces(indent).put(line).end_line();
            } else {
                for part in textwrap::wrap(line, &options) {
                    self.spaces(indent).put(part).end_line();
                }
            }
        }
        self
    }

    /// The first `limit` items, one on each line, and a count of the rest.
    pub(crate) fn some_of(&mut self, indent: usize, items: &[impl Display], limit: usize) {
        // A count of one would take as much room as the item.
        let shown = if items.len() > limit + 1 { limit } else { items.len() };
        for item in items.iter().take(shown) {
            self.spaces(indent).put(item).end_line();
        }
        if shown < items.len() {
            self.spaces(indent).put(format_args!("and {} more", items.len() - shown)).end_line();
        }
    }

    /// A line across the page, with an empty one above it.
    pub(crate) fn rule(&mut self) -> &mut Self {
        let line = "─".repeat(self.look.width);
        self.end_line().paint(FAINT, line).end_line()
    }

    /// Adds another page, with `margin` before each of its lines.
    pub(crate) fn inset(&mut self, style: Style, margin: &str, inner: &Page) -> &mut Self {
        for line in inner.text.lines() {
            self.paint(style, margin).text.push_str(line);
            self.end_line();
        }
        self
    }

    /// The text so far, which leaves the page empty.
    pub(crate) fn take(&mut self) -> String {
        std::mem::take(&mut self.text)
    }

    pub(crate) fn flush_to(&mut self, out: &mut dyn std::io::Write) -> std::io::Result<()> {
        let written = out.write_all(self.text.as_bytes());
        self.text.clear();
        written
    }
}

impl std::fmt::Write for Page {
    fn write_str(&mut self, text: &str) -> std::fmt::Result {
        self.text.push_str(&printable(text));
        Ok(())
    }
}
