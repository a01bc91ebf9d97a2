//! How text is to look.

use anstyle::{AnsiColor, Style};

pub(crate) const BOLD: Style = Style::new().bold();
pub(crate) const FAINT: Style = AnsiColor::BrightBlack.on_default();
pub(crate) const RED: Style = AnsiColor::Red.on_default();
pub(crate) const GREEN: Style = AnsiColor::Green.on_default();
pub(crate) const YELLOW: Style = AnsiColor::Yellow.on_default();
pub(crate) const CYAN: Style = AnsiColor::Cyan.on_default();

/// The choices that shape text for people.
#[derive(Clone, Copy, Debug)]
pub struct Look {
    pub color: bool,
    /// The columns at which prose wraps. Values and source lines never wrap.
    pub width: usize,
    /// Warnings take two lines each, unless there is an error too.
    pub compact_warnings: bool,
    /// Warnings with one summary are shown once, with a count of the others.
    pub consolidate_warnings: bool,
    pub consolidate_errors: bool,
    /// The user asked to see sensitive values. Ephemeral ones stay hidden.
    pub show_sensitive: bool,
    /// No lines for refreshing, reading and applying each object, and no diffs in a plan.
    pub concise: bool,
}

/// Plain text, as for a pipe.
impl Default for Look {
    fn default() -> Self {
        Self {
            color: false,
            width: 78,
            compact_warnings: false,
            consolidate_warnings: true,
            consolidate_errors: false,
            show_sensitive: false,
            concise: false,
        }
    }
}

impl Look {
    /// What suits standard output. `NO_COLOR` and `CLICOLOR_FORCE` count, and `no_color` wins.
    pub fn detect(no_color: bool) -> Self {
        let plain = Self::default();
        let choice = anstream::AutoStream::choice(&std::io::stdout());
        let size = console::Term::stdout().size_checked();
        Self {
            color: !no_color && choice != anstream::ColorChoice::Never,
            width: size.map_or(plain.width, |(_, columns)| usize::from(columns).clamp(20, 120) - 1),
            ..plain
        }
    }
}
