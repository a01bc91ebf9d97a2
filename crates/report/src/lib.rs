//! Plans, states, progress and diagnostics as text, JSON, Markdown or HTML. Never changes anything.

mod diff;
mod excerpt;
pub mod html;
pub mod json;
mod look;
pub mod markdown;
mod page;
mod progress;
mod stored;
mod story;
mod summary;
mod test_results;
#[cfg(test)]
mod tests;
pub mod text;
mod timings;
mod view;
mod why;

use std::io::{self, BufWriter, Write};

pub use look::Look;
pub use test_results::{TestEvent, junit};
pub use timings::timings;
pub use view::View;
pub use why::Answer;

/// firma's own version.
const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Writes a document to standard output. A reader that has seen enough is no failure.
pub fn print(document: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    match document(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}
