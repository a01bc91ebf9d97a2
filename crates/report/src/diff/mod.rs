//! The difference between two values as one tree, for every format to render.
//!
//! The tree holds no sensitive or ephemeral value, so no renderer can show one.

mod build;
mod copies;
mod forcing;
mod lines;
mod pairing;
mod yaml;

use firma_value::Str;

pub(crate) use build::{of_object, of_value};
pub(crate) use lines::Line;

/// What happens to one part of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Edit {
    Kept,
    Added,
    Removed,
    Changed,
}

#[derive(Debug)]
pub(crate) struct Diff {
    pub(crate) edit: Edit,
    /// This change is why the object is replaced.
    pub(crate) forces: bool,
    pub(crate) node: Node,
}

impl Diff {
    pub(crate) fn is_kept(&self) -> bool {
        self.edit == Edit::Kept
    }
}

#[derive(Debug)]
pub(crate) enum Node {
    /// Null, a bool or a number, as it is written.
    Literal(String),
    /// A string of one line.
    String(Str),
    Unknown,
    Hidden(Hidden),
    /// One value gives way to another, with which it has nothing to compare.
    Swap(Box<Diff>, Box<Diff>),
    /// A string of several lines.
    Text(Vec<Line>),
    /// A string that holds JSON. If only its spelling changes, the document inside is kept.
    Json(Box<Diff>),
    /// A string that holds YAML, whose document changes.
    Yaml(Box<Diff>),
    List(Vec<Diff>),
    Set(Vec<Diff>),
    Map(Vec<(Str, Diff)>),
    Object(Vec<(Str, Diff)>),
    /// A resource, or a block within one.
    Body(Body),
}

/// A value that must not be shown.
#[derive(Debug)]
pub(crate) struct Hidden {
    pub(crate) ephemeral: bool,
    /// Where only one side is hidden: whether that is the new one.
    pub(crate) newly: Option<bool>,
    pub(crate) same_value: bool,
    /// How many keys of a map, an object or a JSON document are added, changed and removed.
    /// The keys themselves may be secret.
    pub(crate) key_counts: [usize; 3],
}

#[derive(Debug, Default)]
pub(crate) struct Body {
    pub(crate) attributes: Vec<(Str, Diff)>,
    pub(crate) blocks: Vec<Blocks>,
}

/// The nested blocks of one type. There is at least one.
#[derive(Debug)]
pub(crate) struct Blocks {
    pub(crate) name: Str,
    pub(crate) is_set: bool,
    /// Each with its label. A block is a body, unless it is hidden or unknown.
    pub(crate) members: Vec<(Option<Str>, Diff)>,
}
