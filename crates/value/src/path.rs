//! Paths to nested values, and errors located by a path.

use std::fmt;
use std::ops::Deref;

use serde::{Deserialize, Serialize};

use crate::{Kind, Str, Value};

/// One step from a value to one of its children.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Step {
    /// An attribute of an object.
    Attr(Str),
    /// A key of a map.
    Key(Str),
    /// An index into a list or tuple.
    Index(usize),
    /// An element of a set, identified by its value.
    Element(Value),
}

impl Step {
    /// The name of an attribute or key.
    pub fn name(&self) -> Option<&Str> {
        match self {
            Step::Attr(name) | Step::Key(name) => Some(name),
            Step::Index(_) | Step::Element(_) => None,
        }
    }

    /// Converts an attribute step to a key step, so that the two compare equal.
    pub(crate) fn as_key(&self) -> Step {
        self.name().map_or_else(|| self.clone(), |name| Step::Key(name.clone()))
    }
}

/// A set element is displayed as `[*]`, because it may be sensitive or ephemeral.
impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Step::Attr(name) => write!(f, ".{name}"),
            Step::Key(key) => write!(f, "[{}]", serde_json::Value::from(&**key)),
            Step::Index(index) => write!(f, "[{index}]"),
            Step::Element(_) => f.write_str("[*]"),
        }
    }
}

/// A sequence of steps from a value to a nested value. It displays as `a.b[0]["k"]`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Path(pub Vec<Step>);

impl Path {
    /// Creates the empty path, which refers to the root value.
    pub fn new() -> Path {
        Path::default()
    }

    /// Creates the path of the top-level attribute `name`.
    pub fn attr(name: impl Into<Str>) -> Path {
        Path(vec![Step::Attr(name.into())])
    }

    /// The steps, outermost first.
    pub fn steps(&self) -> &[Step] {
        &self.0
    }

    /// Appends `step`.
    pub fn push(&mut self, step: Step) {
        self.0.push(step);
    }

    /// Removes the last step.
    pub fn pop(&mut self) -> Option<Step> {
        self.0.pop()
    }

    /// Returns a copy of the path with `step` appended.
    pub fn join(&self, step: Step) -> Path {
        self.iter().cloned().chain([step]).collect()
    }
}

impl Deref for Path {
    type Target = [Step];
    fn deref(&self) -> &[Step] {
        &self.0
    }
}

impl From<Vec<Step>> for Path {
    fn from(steps: Vec<Step>) -> Path {
        Path(steps)
    }
}

impl FromIterator<Step> for Path {
    fn from_iter<I: IntoIterator<Item = Step>>(steps: I) -> Path {
        Path(steps.into_iter().collect())
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.iter().enumerate().try_for_each(|(index, step)| match step {
            Step::Attr(name) if index == 0 => f.write_str(name),
            _ => write!(f, "{step}"),
        })
    }
}

/// An error at `path` within a value. `message` never quotes the value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ValueError {
    pub path: Path,
    pub message: String,
}

impl ValueError {
    /// Creates an error with an empty path.
    pub fn new(message: impl Into<String>) -> ValueError {
        ValueError { path: Path::new(), message: message.into() }
    }

    /// Prepends `step` to the error's path.
    pub fn prepend_step(mut self, step: Step) -> ValueError {
        self.path.0.insert(0, step);
        self
    }
}

impl fmt::Display for ValueError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.path.is_empty() {
            write!(f, "{}: ", self.path)?;
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for ValueError {}

impl Value {
    /// Returns the child at `step`. Attribute and key steps are interchangeable.
    pub fn child(&self, step: &Step) -> Option<&Value> {
        match (step, self.kind()) {
            (Step::Attr(name) | Step::Key(name), _) => self.get(name),
            (Step::Index(index), Kind::List(elements) | Kind::Tuple(elements)) => {
                elements.get(*index)
            }
            (Step::Element(element), Kind::Set(elements)) => {
                crate::set::find_element(elements, element)
            }
            _ => None,
        }
    }

    /// Returns the nested value at `path`.
    pub fn at(&self, path: &[Step]) -> Option<&Value> {
        path.iter().try_fold(self, Value::child)
    }
}
