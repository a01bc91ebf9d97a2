//! Decodes the body of a resource, a provider or a provisioner by its schema.
//!
//! `bind` does all that is the same for every instance, once. `Bound::evaluate` does the rest.

mod bind;
mod evaluate;

use std::sync::{Arc, OnceLock};

use firma_eval::Read;
use firma_model::{NestedBlock, Nesting};
use firma_syntax::{Diagnostics, Expr, Span, Traversal};
use firma_value::{Path, Step, Str, Type, Value};

pub use bind::bind;

/// A body whose arguments and blocks fit a schema.
#[derive(Clone, Debug)]
pub struct Bound(Arc<Shape>);

#[derive(Debug)]
struct Shape {
    /// The block's value where nothing is written.
    unset: Value,
    arguments: Vec<Argument>,
    /// One for each block type that is written or is required.
    groups: Vec<Group>,
    span: Span,
}

#[derive(Debug)]
struct Argument {
    name: Str,
    expr: Expr,
    /// What the value is converted to. It has optional attributes where the schema nests them.
    ty: Type,
    schema: firma_model::Attribute,
    /// Present if the expression reads nothing, and so has one value in all instances.
    constant: Option<OnceLock<Value>>,
}

/// The blocks of one type.
#[derive(Debug)]
struct Group {
    name: Str,
    schema: NestedBlock,
    members: Vec<Member>,
}

#[derive(Debug)]
struct Member {
    body: Bound,
    origin: Origin,
    span: Span,
}

#[derive(Debug)]
enum Origin {
    Written {
        label: Option<Str>,
    },
    Dynamic {
        for_each: Expr,
        iterator: Str,
        label: Option<Expr>,
        /// Where the content does not fit the schema. That is no error while `for_each` is empty.
        faults: Diagnostics,
    },
}

/// The value of a body in one instance.
#[derive(Clone, Debug)]
pub struct Decoded {
    /// Of the block's type, with its marks.
    pub value: Value,
    /// What each argument read. A path ends at a set of blocks, whose elements have no address, and
    /// the reads of a `for_each` stand at the path of all the blocks of its type.
    pub reads: Vec<(Path, Read)>,
    /// See [`firma_eval::Evaluator::is_provisional`].
    pub is_provisional: bool,
}

/// What a body says under one name.
pub enum Item<'a> {
    Argument(&'a Expr),
    /// Each block with its label, if it has one.
    Blocks {
        nesting: Nesting,
        blocks: Vec<(Option<&'a Str>, &'a Bound)>,
    },
}

impl Member {
    /// The expressions of a `dynamic` block that stand outside its content.
    fn header(&self) -> impl Iterator<Item = &Expr> {
        let (for_each, label) = match &self.origin {
            Origin::Written { .. } => (None, None),
            Origin::Dynamic { for_each, label, .. } => (Some(for_each), label.as_ref()),
        };
        for_each.into_iter().chain(label)
    }

    fn written_label(&self) -> Option<Option<&Str>> {
        match &self.origin {
            Origin::Written { label } => Some(label.as_ref()),
            Origin::Dynamic { .. } => None,
        }
    }
}

impl Bound {
    /// What is written directly in this body, leaving out `dynamic` blocks.
    pub fn items(&self) -> impl Iterator<Item = (&Str, Item<'_>)> {
        let arguments = self.0.arguments.iter().map(|it| (&it.name, Item::Argument(&it.expr)));
        let groups = self.0.groups.iter().filter_map(|group| {
            let written =
                group.members.iter().filter_map(|it| Some((it.written_label()?, &it.body)));
            let (nesting, blocks) = (group.schema.nesting, written.collect::<Vec<_>>());
            (!blocks.is_empty()).then_some((&group.name, Item::Blocks { nesting, blocks }))
        });
        arguments.chain(groups)
    }

    /// Every expression at any depth, under the name of its top-level argument or block type.
    pub fn expressions(&self) -> Vec<(Str, &Expr)> {
        let nested = self.list_nested_expressions().into_iter();
        nested.map(|(names, expr)| (names[0].clone(), expr)).collect()
    }

    /// Every expression at any depth, with the names of its enclosing block types and its argument.
    /// The header of a `dynamic` block has only the block types.
    pub fn list_nested_expressions(&self) -> Vec<(Vec<Str>, &Expr)> {
        let mut all: Vec<_> =
            self.0.arguments.iter().map(|it| (vec![it.name.clone()], &it.expr)).collect();
        for Group { name, members, .. } in &self.0.groups {
            for member in members {
                all.extend(member.header().map(|expr| (vec![name.clone()], expr)));
                for (mut names, expr) in member.body.list_nested_expressions() {
                    names.insert(0, name.clone());
                    all.push((names, expr));
                }
            }
        }
        all
    }

    /// What the expressions refer to, leaving out the iterators of `dynamic` blocks.
    pub fn traversals(&self) -> Vec<Traversal> {
        self.gather_traversals(true, true)
    }

    /// Those that must be right whatever the values are. One in an argument of a `dynamic` block
    /// counts only once a block is made: published modules have mistakes there that never show.
    pub fn certain_traversals(&self) -> Vec<Traversal> {
        self.gather_traversals(true, false)
    }

    /// The flags say whether this body's arguments count, and those in its `dynamic` blocks.
    fn gather_traversals(&self, own: bool, generated: bool) -> Vec<Traversal> {
        let arguments = self.0.arguments.iter().filter(|_| own);
        let mut all: Vec<_> = arguments.flat_map(|it| it.expr.traversals()).collect();
        for member in self.0.groups.iter().flat_map(|group| &group.members) {
            let Origin::Dynamic { for_each, iterator, label, .. } = &member.origin else {
                all.extend(member.body.gather_traversals(own, generated));
                continue;
            };
            let mut inner = member.body.gather_traversals(generated, generated);
            inner.extend(label.iter().flat_map(Expr::traversals));
            all.extend(for_each.traversals());
            all.extend(inner.into_iter().filter(|traversal| traversal.root != *iterator));
        }
        all
    }

    /// The place of the argument or block that comes nearest to `path`.
    pub fn span_of(&self, path: &[Step]) -> Option<Span> {
        let (name, rest) = path.split_first()?;
        let name = name.name()?;
        if let Some(argument) = self.0.arguments.iter().find(|argument| argument.name == *name) {
            return Some(argument.expr.span().clone());
        }
        let Group { schema, members, .. } =
            self.0.groups.iter().find(|group| group.name == *name)?;
        let first = members.first()?;
        let (member, rest) = match (schema.nesting, rest) {
            (Nesting::Single | Nesting::Group, _) => (Some(first), rest),
            (_, [_, rest @ ..]) if members.len() == 1 => (Some(first), rest),
            (Nesting::List, [Step::Index(index), rest @ ..]) => {
                // Past a dynamic block, an index no longer tells which block was written for it.
                (members.iter().take_while(|it| it.written_label().is_some()).nth(*index), rest)
            }
            (Nesting::Map, [key, rest @ ..]) => {
                (members.iter().find(|member| member.written_label() == Some(key.name())), rest)
            }
            _ => (None, rest),
        };
        let inner = member.and_then(|member| member.body.span_of(rest));
        inner.or_else(|| Some(member.unwrap_or(first).span.clone()))
    }
}
