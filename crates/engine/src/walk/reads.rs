//! What one expression read, and which of that gave a part of its value.

use std::ops::{Deref, Range};
use std::sync::{Arc, OnceLock};

use firma_eval::Read;
use firma_model::Target;
use firma_syntax::{Expr, ExprKind};
use firma_value::{Step, Str};

/// Many instances may ask about one expression, so each answer is worked out once.
#[derive(Default)]
pub(crate) struct Reads {
    all: Vec<Read>,
    /// The managed objects behind them.
    pub resources: OnceLock<Arc<[Target]>>,
    /// Their positions in the order of the source, and the same element by element.
    by_place: OnceLock<Box<[usize]>>,
    by_element: OnceLock<Box<[usize]>>,
}

/// A part of an expression that has a say in some part of its value.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Part {
    source: Range<usize>,
    share: Share,
    is_exact: bool,
}

impl Part {
    /// Whether the reads can be told apart from those that give other parts of the value.
    pub fn is_exact(&self) -> bool {
        self.is_exact
    }

    /// Its byte range in the source file.
    pub fn source(&self) -> &Range<usize> {
        &self.source
    }
}

/// Which of the reads of a part count.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Share {
    All,
    /// All of a reference, whose own read starts at this offset and goes on by these steps.
    Reference(usize, Vec<Step>),
    /// Those that a `for` expression made for one key, or else for no key in particular.
    Element(Option<Str>),
}

impl From<Vec<Read>> for Reads {
    fn from(all: Vec<Read>) -> Self {
        Self { all, ..Self::default() }
    }
}

impl Deref for Reads {
    type Target = [Read];

    fn deref(&self) -> &[Read] {
        &self.all
    }
}

impl Reads {
    /// The parts from which `expr` has its value at `steps`.
    pub fn parts(&self, expr: &Expr, steps: &[Step]) -> Vec<Part> {
        let mut parts = Vec::new();
        if self.is_empty() {
            return parts;
        }
        narrow(expr, steps, &mut |part, rest| {
            // What a template file read stands in that file, so only the whole expression has it.
            let source = if std::ptr::eq(part, expr) { 0..usize::MAX } else { part.span().range() };
            let is_exact = rest.is_empty() || matches!(part.kind(), ExprKind::Reference { .. });
            let mut add = |share| parts.push(Part { source: source.clone(), share, is_exact });
            match (part.kind(), rest.first().and_then(Step::name)) {
                (ExprKind::For(each), Some(key)) if each.key.is_some() => {
                    add(Share::Element(None));
                    add(Share::Element(Some(key.clone())));
                }
                (ExprKind::Reference { .. }, _) => {
                    add(Share::Reference(part.span().range().start, rest.to_vec()))
                }
                _ => add(Share::All),
            }
        });
        parts
    }

    /// The positions of the reads of a part.
    pub fn positions(&self, part: &Part) -> &[usize] {
        let Range { start: first, end } = part.source;
        match &part.share {
            Share::Element(key) => self.between(
                &self.by_element,
                |read| (element(read), start(read)),
                (key.as_ref(), first)..(key.as_ref(), end),
            ),
            _ => self.between(&self.by_place, start, first..end),
        }
    }

    /// One read of a part, with the steps that go on into what it read.
    pub fn at<'p>(&self, part: &'p Part, position: usize) -> (&Read, &'p [Step]) {
        let read = &self.all[position];
        match &part.share {
            Share::Reference(own, rest) if start(read) == *own => (read, rest),
            _ => (read, &[]),
        }
    }

    /// The positions of the reads whose `key` is in `range`, from an index that is sorted by it.
    fn between<'r, K: Ord>(
        &'r self,
        index: &'r OnceLock<Box<[usize]>>,
        key: impl Fn(&'r Read) -> K,
        range: Range<K>,
    ) -> &'r [usize] {
        let key = |&position: &usize| key(&self.all[position]);
        let sorted = index.get_or_init(|| {
            let mut positions: Box<_> = (0..self.all.len()).collect();
            positions.sort_by_key(key);
            positions
        });
        let before = |bound: &K| sorted.partition_point(|position| key(position) < *bound);
        &sorted[before(&range.start)..before(&range.end)]
    }
}

fn start(read: &Read) -> usize {
    let (Read::Reference { span, .. } | Read::Call { span, .. }) = read;
    span.range().start
}

fn element(read: &Read) -> Option<&Str> {
    match read {
        Read::Reference { element, .. } => element.as_ref(),
        Read::Call { .. } => None,
    }
}

/// Gives `found` each part of an expression that has a say at `steps`, with the steps that are left.
fn narrow(expr: &Expr, steps: &[Step], found: &mut impl FnMut(&Expr, &[Step])) {
    match (expr.kind(), steps) {
        (ExprKind::Parenthesized(inner) | ExprKind::Interpolation(inner), _) => {
            narrow(inner, steps, found)
        }
        (
            ExprKind::Conditional { condition, then_branch: then, else_branch: otherwise },
            [_, ..],
        ) => {
            found(condition, &[]);
            [then, otherwise].into_iter().for_each(|it| narrow(it, steps, found));
        }
        (ExprKind::Call(call), [Step::Attr(name) | Step::Key(name), ..])
            if !call.expands_last_argument
                && matches!(call.unqualified_name(), "merge" | "tomap") =>
        {
            let mut may_be_overridden = false;
            for argument in call.arguments.iter().rev() {
                let presence = presence(argument, name);
                // What is read whole weighs less than what is read at a path.
                match argument.kind() {
                    ExprKind::For(_) | ExprKind::Object(_) => narrow(argument, steps, found),
                    _ if may_be_overridden => found(argument, &[]),
                    _ => narrow(argument, steps, found),
                }
                match presence {
                    Presence::Certain(_) => return,
                    Presence::Possible => may_be_overridden = true,
                    Presence::None => {}
                }
            }
        }
        (ExprKind::Tuple(items), [Step::Index(index), rest @ ..]) if *index < items.len() => {
            narrow(&items[*index], rest, found)
        }
        (_, [Step::Attr(name) | Step::Key(name), rest @ ..]) => match presence(expr, name) {
            Presence::Certain(value) => narrow(value, rest, found),
            Presence::Possible => found(expr, steps),
            Presence::None => {}
        },
        _ => found(expr, steps),
    }
}

/// What the source alone tells of whether a value has a key.
enum Presence<'e> {
    /// With the expression of its value.
    Certain(&'e Expr),
    Possible,
    None,
}

fn presence<'e>(expr: &'e Expr, name: &str) -> Presence<'e> {
    let ExprKind::Object(items) = expr.kind() else { return Presence::Possible };
    // A later item wins, and a JSON key may be a template.
    let decisive = items.iter().rev().find_map(|item| match item.key.as_str() {
        Some(key) if key == name => Some(Presence::Certain(&item.value)),
        Some(key) if !key.contains('{') => None,
        _ => Some(Presence::Possible),
    });
    decisive.unwrap_or(Presence::None)
}
