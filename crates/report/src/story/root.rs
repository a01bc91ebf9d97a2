//! The thing at the far end of a chain of causes, put in a line that stands alone.

use firma_model::{Action, Cause, CauseKind, Change, SourceLocation};
use firma_value::Str;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Root {
    /// `None` for a move or an import, which has no cause.
    pub(crate) kind: Option<CauseKind>,
    /// Such as "var.image has a new value".
    pub(crate) title: String,
    pub(crate) place: Option<SourceLocation>,
}

impl Root {
    /// `cause` is one of the change's own, and leads to no other change.
    pub(super) fn of(change: &Change, cause: Option<&Cause>) -> Self {
        let kind = cause.map(|cause| cause.kind);
        let common = |title: &str| Self { kind, title: title.into(), place: None };
        let Some(cause) = cause else {
            return common(match change.importing {
                Some(_) => "Objects that exist are imported",
                None if change.previous_addr.is_some() => "Objects have new addresses",
                None => "Other changes",
            });
        };
        let (last, summary) = (cause.chain.last(), &*cause.summary);
        let place = last_place(cause).cloned();
        if last.is_some_and(|link| keyless(summary).contains(&keyless(&link.subject))) {
            return Self { kind, title: summary.into(), place };
        }
        // What befalls an object as a whole befalls many alike, and the rows name them.
        match (cause.kind, change.action) {
            _ if cause.path.is_some() => {}
            (_, Action::Read) => return common("Data sources have to wait for the apply"),
            (CauseKind::Edit, Action::Create) => return common("New in the configuration"),
            (CauseKind::Edit, Action::Delete | Action::Forget) => {
                return common("No longer in the configuration");
            }
            (CauseKind::Requested, Action::Delete | Action::Forget) => {
                return common("A destroy was asked for");
            }
            (CauseKind::Requested, _) => {
                return common("A replacement was asked for with -replace");
            }
            (CauseKind::Tainted, _) => return common("Tainted, or left by an apply that failed"),
            _ => {}
        }
        let subject = last.map_or_else(|| change.addr.to_string(), |link| link.subject.to_string());
        let title = match summary.strip_prefix("it ") {
            Some(rest) => format!("{subject} {rest}"),
            None => format!("{subject}: {summary}"),
        };
        Self { kind, title, place }
    }

    /// What the roots have in common that differ only in instance keys.
    pub(super) fn likeness(&self) -> (String, Option<(Str, usize)>) {
        (starred(&self.title), self.place.as_ref().map(|it| (it.file.clone(), it.line)))
    }

    pub(crate) fn is_like(&self, other: &Self) -> bool {
        self.place == other.place
            && (self.title == other.title || starred(&self.title) == starred(&other.title))
    }

    /// Makes it stand for a like one too.
    pub(super) fn widen(&mut self, other: &Self) {
        if self.title != other.title {
            self.title = starred(&self.title);
        }
    }
}

/// The place nearest to the root of a cause.
pub(crate) fn last_place(cause: &Cause) -> Option<&SourceLocation> {
    cause.chain.iter().rev().find_map(|link| link.location.as_ref())
}

/// A text with `[*]` for each instance key.
pub(super) fn starred(text: &str) -> String {
    with_keys_as(text, "[*]")
}

fn keyless(text: &str) -> String {
    with_keys_as(text, "")
}

fn with_keys_as(text: &str, stand_in: &str) -> String {
    let (mut shown, mut chars) = (String::with_capacity(text.len()), text.chars());
    while let Some(c) = chars.next() {
        if c != '[' {
            shown.push(c);
            continue;
        }
        let mut quoted = false;
        while let Some(c) = chars.next() {
            match c {
                '\\' => _ = chars.next(),
                '"' => quoted = !quoted,
                ']' if !quoted => break,
                _ => {}
            }
        }
        shown.push_str(stand_in);
    }
    shown
}
