//! Builds the tree from a schema and two values.

use firma_model::{Block, NestedBlock, Nesting};
use firma_value::{Kind, Marks, Path, Str, Value, json};

use super::copies::hide_copies;
use super::forcing::Forcing;
use super::pairing::{self, Pair};
use super::{Blocks, Body, Diff, Edit, Hidden, Node, lines, yaml};

/// The difference between two states of a resource. A null one does not exist.
/// Without a schema, its blocks show as attributes.
pub(crate) fn of_object(
    schema: Option<&Block>,
    before: &Value,
    after: &Value,
    forcing: &[Path],
) -> Diff {
    let (before, after) = (hide_copies(schema, before), hide_copies(schema, after));
    let sides = Sides::new(Some(&before), Some(&after)).present();
    let shape = schema.map_or(Shape::Plain, Shape::Body);
    build(sides, shape, &Forcing::new(forcing))
}

/// The difference between two values that have no schema. `None` is a side that does not exist.
pub(crate) fn of_value(before: Option<&Value>, after: Option<&Value>) -> Diff {
    build(Sides::new(before, after), Shape::Plain, &Forcing::default())
}

/// What the schema says of a value.
#[derive(Clone, Copy)]
enum Shape<'a> {
    Plain,
    /// An object that is written as a block.
    Body(&'a Block),
    /// An object of a nested attribute type.
    Nested(&'a Block),
    /// A collection of those.
    Many(&'a Block),
}

impl<'a> Shape<'a> {
    fn of_attribute(nested: Option<&'a NestedBlock>) -> Self {
        match nested {
            None => Self::Plain,
            Some(NestedBlock { block, nesting: Nesting::Single | Nesting::Group, .. }) => {
                Self::Nested(block)
            }
            Some(NestedBlock { block, .. }) => Self::Many(block),
        }
    }

    fn element(self) -> Self {
        match self {
            Self::Many(block) => Self::Nested(block),
            _ => Self::Plain,
        }
    }
}

/// One place in a value, before and after. `None` where it does not exist.
#[derive(Clone, Copy)]
struct Sides<'a> {
    before: Option<&'a Value>,
    after: Option<&'a Value>,
}

impl<'a> Sides<'a> {
    fn new(before: Option<&'a Value>, after: Option<&'a Value>) -> Self {
        Self { before, after }
    }

    fn map(self, step: impl Fn(&'a Value) -> Option<&'a Value>) -> Self {
        Self::new(self.before.and_then(&step), self.after.and_then(&step))
    }

    /// In a schema's terms, null is the same as absent.
    fn present(self) -> Self {
        self.map(|value| (!value.is_null()).then_some(value))
    }

    fn get(self, name: &str) -> Self {
        self.map(|value| value.get(name))
    }

    fn each(self) -> impl Iterator<Item = &'a Value> {
        self.before.into_iter().chain(self.after)
    }

    fn marks(self) -> Marks {
        self.each().fold(Marks::NONE, |marks, value| marks | value.marks())
    }

    fn edit(self) -> Edit {
        match (self.before, self.after) {
            (None, Some(_)) => Edit::Added,
            (Some(_), None) => Edit::Removed,
            (before, after) if before == after => Edit::Kept,
            _ => Edit::Changed,
        }
    }

    /// Every key of either side, in order.
    fn keys(self) -> Vec<&'a Str> {
        let entries = self.each().flat_map(|value| value.entries().unwrap_or_default());
        let mut keys: Vec<_> = entries.map(|(key, _)| key).collect();
        keys.sort();
        keys.dedup();
        keys
    }

    fn is_set(self) -> bool {
        self.each().any(|value| matches!(value.kind(), Kind::Set(_)))
    }

    /// The elements of a list, tuple or set, each with the paths that lead into it.
    fn elements<'p>(self, forcing: &Forcing<'p>) -> Vec<(Self, Forcing<'p>)> {
        let [before, after] = [self.before, self.after]
            .map(|side| side.and_then(Value::elements).unwrap_or_default());
        let sides = |[old, new]: Pair| {
            Self::new(old.and_then(|at| before.get(at)), new.and_then(|at| after.get(at)))
        };
        if self.is_set() {
            let pairs = pairing::by_likeness(before, after).into_iter();
            return pairs.map(|pair| (sides(pair), forcing.any_element())).collect();
        }
        let pairs = pairing::in_order(before, after).into_iter();
        pairs.map(|pair| (sides(pair), forcing.index(pair))).collect()
    }
}

fn build(sides: Sides, shape: Shape, forcing: &Forcing) -> Diff {
    let edit = sides.edit();
    // Only a change that is shown from the inside passes the paths on to its parts.
    let none = Forcing::default();
    let inner = if edit == Edit::Changed { forcing } else { &none };
    let node = node(sides, edit, shape, inner);
    let is_whole = edit != Edit::Changed
        || matches!(
            node,
            Node::Hidden(_) | Node::Swap(..) | Node::Text(_) | Node::Json(_) | Node::Yaml(_)
        );
    let forces = if is_whole { forcing.reaches_here() } else { forcing.ends_here() };
    Diff { edit, forces: forces && edit != Edit::Kept, node }
}

fn node(sides: Sides, edit: Edit, shape: Shape, forcing: &Forcing) -> Node {
    if sides.marks() == Marks::REDACTED && sides.after.is_some_and(|after| !after.is_known()) {
        let Some(before) = sides.before.filter(|before| before.is_known()) else {
            return Node::Unknown;
        };
        let before = before.marked(Marks::REDACTED);
        let after = Diff { edit: Edit::Added, forces: false, node: Node::Unknown };
        return Node::Swap(Box::new(of_value(Some(&before), None)), Box::new(after));
    }
    if !sides.marks().is_empty() {
        return Node::Hidden(hidden(sides));
    }
    if let (Some(before), Some(after), Edit::Changed) = (sides.before, sides.after, edit) {
        let both = |test: fn(&Value) -> bool| test(before) && test(after);
        if let (Some(old), Some(new)) = (before.as_str(), after.as_str())
            && let Some(node) = changed_string(old, new)
        {
            return node;
        }
        if !both(|value| value.entries().is_some()) && !both(|value| value.elements().is_some()) {
            let side = |sides| Box::new(build(sides, shape, &Forcing::default()));
            return Node::Swap(
                side(Sides::new(Some(before), None)),
                side(Sides::new(None, Some(after))),
            );
        }
    }
    let Some(value) = sides.after.or(sides.before) else { return Node::Literal("null".into()) };
    match (value.kind(), shape) {
        (Kind::Null, _) => Node::Literal("null".into()),
        (Kind::Unknown(_), _) => Node::Unknown,
        (Kind::Bool(flag), _) => Node::Literal(flag.to_string()),
        (Kind::Number(number), _) => Node::Literal(number.to_string()),
        (Kind::String(text), _) => whole_string(text, edit),
        (Kind::Object(_), Shape::Body(block)) => Node::Body(body(sides, block, forcing)),
        (Kind::Object(_), Shape::Nested(block)) => Node::Object(attributes(sides, block, forcing)),
        (kind @ (Kind::Map(_) | Kind::Object(_)), _) => {
            let entry = |key: &Str| {
                (key.clone(), build(sides.get(key), shape.element(), &forcing.key(key)))
            };
            let entries = sides.keys().into_iter().map(entry).collect();
            if matches!(kind, Kind::Map(_)) { Node::Map(entries) } else { Node::Object(entries) }
        }
        (Kind::List(_) | Kind::Tuple(_) | Kind::Set(_), _) => {
            let elements = sides.elements(forcing).into_iter();
            let elements = elements.map(|(sides, forcing)| build(sides, shape.element(), &forcing));
            if sides.is_set() {
                Node::Set(elements.collect())
            } else {
                Node::List(elements.collect())
            }
        }
    }
}

fn hidden(sides: Sides) -> Hidden {
    let mut hidden = Hidden {
        ephemeral: sides.marks() & Marks::SENSITIVE_OR_EPHEMERAL == Marks::EPHEMERAL,
        newly: None,
        same_value: false,
        key_counts: [0; 3],
    };
    let (Some(before), Some(after)) = (sides.before, sides.after) else { return hidden };
    if before.marks().is_sensitive_or_ephemeral() != after.marks().is_sensitive_or_ephemeral()
        && after.is_known()
    {
        hidden.newly = Some(after.marks().is_sensitive_or_ephemeral());
    }
    let [before, after] = [before, after].map(Value::unmarked_deep);
    hidden.same_value = before == after;
    let [before, after] =
        [before, after].map(|side| side.as_str().and_then(document).unwrap_or(side));
    if before.entries().is_some() && after.entries().is_some() && !hidden.ephemeral {
        let sides = Sides::new(Some(&before), Some(&after));
        let edits: Vec<_> = sides.keys().into_iter().map(|key| sides.get(key).edit()).collect();
        hidden.key_counts = [Edit::Added, Edit::Changed, Edit::Removed]
            .map(|kind| edits.iter().filter(|edit| **edit == kind).count());
    }
    hidden
}

/// The object or array that a string holds as JSON.
fn document(text: &str) -> Option<Value> {
    text.trim_start().starts_with(['{', '[']).then(|| json::decode_implied(text).ok())?
}

fn whole_string(text: &Str, edit: Edit) -> Node {
    if let Some(document) = document(text) {
        let side = |absent| (edit != absent).then_some(&document);
        return Node::Json(Box::new(of_value(side(Edit::Added), side(Edit::Removed))));
    }
    if text.contains('\n') { Node::Text(lines::whole(text)) } else { Node::String(text.clone()) }
}

/// The change within a string, where that says more than both strings side by side.
fn changed_string(before: &str, after: &str) -> Option<Node> {
    if let (Some(before), Some(after)) = (document(before), document(after)) {
        return Some(Node::Json(Box::new(of_value(Some(&before), Some(&after)))));
    }
    if let Some((before, after)) = yaml::documents(before, after) {
        return Some(Node::Yaml(Box::new(of_value(Some(&before), Some(&after)))));
    }
    (before.contains('\n') || after.contains('\n'))
        .then(|| Node::Text(lines::changed(before, after)))
}

pub(super) fn is_blank(value: &Value) -> bool {
    value.is_null() || value.as_str() == Some("")
}

fn attributes(sides: Sides, block: &Block, forcing: &Forcing) -> Vec<(Str, Diff)> {
    let mut shown = Vec::new();
    for (name, attribute) in &block.attributes {
        let sides = sides.get(name).present();
        if sides.each().next().is_some() {
            let shape = Shape::of_attribute(attribute.nested.as_ref());
            shown.push((name.clone(), build(sides, shape, &forcing.key(name))));
        }
    }
    // Older providers store "" for an unset string. That is noise, unless it is the whole change.
    let is_noise = |(name, diff): &(Str, Diff)| {
        diff.edit != Edit::Added && !diff.forces && sides.get(name).each().all(is_blank)
    };
    let has_news = shown.iter().any(|entry| !entry.1.is_kept() && !is_noise(entry));
    shown.retain(|entry| !(is_noise(entry) && (has_news || entry.1.is_kept())));
    shown
}

fn body(sides: Sides, block: &Block, forcing: &Forcing) -> Body {
    let mut blocks = Vec::new();
    for (name, nested) in &block.blocks {
        let members = nested_blocks(sides.get(name).present(), nested, &forcing.key(name));
        if !members.is_empty() {
            let is_set = nested.nesting == Nesting::Set;
            blocks.push(Blocks { name: name.clone(), is_set, members });
        }
    }
    Body { attributes: attributes(sides, block, forcing), blocks }
}

/// The blocks of one type, with their labels.
fn nested_blocks(
    sides: Sides,
    nested: &NestedBlock,
    forcing: &Forcing,
) -> Vec<(Option<Str>, Diff)> {
    let shape = Shape::Body(&nested.block);
    if let Some(unknown) = sides.after.filter(|after| !after.is_known()) {
        let none = Forcing::default();
        let mut blocks = nested_blocks(Sides::new(sides.before, None), nested, &none);
        blocks.push((None, build(Sides::new(None, Some(&unknown.unmarked())), shape, forcing)));
        return blocks;
    }
    let block = |sides: Sides, inner: Forcing, marks: Marks| {
        let [before, after] =
            [sides.before, sides.after].map(|side| side.map(|it| it.marked(marks)));
        build(
            Sides::new(before.as_ref(), after.as_ref()),
            shape,
            &inner.or_ending(forcing.ends_here()),
        )
    };
    // A mark on the collection hides each block in it.
    let marks = sides.marks();
    match nested.nesting {
        Nesting::Single | Nesting::Group => {
            sides.each().take(1).map(|_| (None, build(sides, shape, forcing))).collect()
        }
        Nesting::List | Nesting::Set => {
            let elements = sides.elements(forcing).into_iter();
            elements.map(|(sides, inner)| (None, block(sides, inner, marks))).collect()
        }
        Nesting::Map => {
            let labelled = |key: &Str| {
                (
                    marks.is_empty().then(|| key.clone()),
                    block(sides.get(key), forcing.key(key), marks),
                )
            };
            sides.keys().into_iter().map(labelled).collect()
        }
    }
}
