//! Static traversals, such as `module.app["web"].id`.

use std::fmt;
use std::sync::Arc;

use crate::escape::unescape;
use crate::identifier::identifier_length;
use crate::lexer::{literal_length, number_length};
use crate::{Diagnostic, SourceFile, Span, quote};

/// A root identifier followed by steps that need no evaluation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Traversal {
    pub root: Arc<str>,
    pub steps: Vec<TraversalStep>,
    pub span: Span,
}

/// One step of a [`Traversal`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TraversalStep {
    /// `.name`
    Attr(Arc<str>),
    /// `["key"]`
    Key(Arc<str>),
    /// `[0]` or `.0`, with the source text of the number.
    Index(Arc<str>),
}

/// Parses the address `text`. It builds no tokens or AST, because a state has thousands of them.
pub fn parse_traversal(text: &str) -> Result<Traversal, Diagnostic> {
    let traversal = parse_root_and_steps(text).map(|(root, steps)| {
        let span = Span::whole_file(&SourceFile::new("<address>", text));
        Traversal { root, steps, span }
    });
    traversal.ok_or_else(|| {
        let detail = format!(
            "{} is not an address. An address is a name followed by steps such as .name, [0] or \
             [\"key\"]. A shell removes the quotes around a key unless the address is quoted.",
            quote(text)
        );
        Diagnostic::error("Invalid address", detail)
    })
}

fn parse_root_and_steps(text: &str) -> Option<(Arc<str>, Vec<TraversalStep>)> {
    let (root, mut rest) = parse_identifier(text)?;
    let mut steps = Vec::new();
    while !rest.is_empty() {
        let step;
        (step, rest) = match rest.strip_prefix('.') {
            Some(tail) => {
                parse_identifier(tail).map(|(name, tail)| (TraversalStep::Attr(name), tail))?
            }
            None => parse_index_step(rest.strip_prefix('[')?.trim_start())?,
        };
        steps.push(step);
    }
    Some((root, steps))
}

fn parse_identifier(text: &str) -> Option<(Arc<str>, &str)> {
    let text = text.trim_start();
    let (name, rest) = text.split_at(identifier_length(text));
    (!name.is_empty()).then(|| (name.into(), rest.trim_start()))
}

/// Parses the index step at the start of `text`, which follows the opening bracket.
fn parse_index_step(text: &str) -> Option<(TraversalStep, &str)> {
    let (step, rest) = match text.strip_prefix('"') {
        Some(contents) => {
            let (literal, rest) = contents.split_at(literal_length(contents, true));
            let mut key = String::new();
            unescape(literal, true, &mut key).ok()?;
            (TraversalStep::Key(key.into()), rest.strip_prefix('"')?)
        }
        None => {
            let (number, rest) = text.split_at(number_length(text));
            number.parse::<f64>().ok()?;
            (TraversalStep::Index(number.into()), rest)
        }
    };
    Some((step, rest.trim_start().strip_prefix(']')?.trim_start()))
}

impl fmt::Display for TraversalStep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Attr(name) => write!(f, ".{name}"),
            Self::Key(key) => write!(f, "[{}]", quote(key)),
            Self::Index(index) => write!(f, "[{index}]"),
        }
    }
}

impl fmt::Display for Traversal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.root)?;
        self.steps.iter().try_for_each(|step| step.fmt(f))
    }
}
