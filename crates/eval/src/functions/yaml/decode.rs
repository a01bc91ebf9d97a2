//! Builds a value from a YAML parser's events.

use std::collections::{BTreeMap, HashMap};

use firma_value::{Str, Type, Value};

use super::events::{Event, Parser, Properties};
use super::scalars;
use crate::evaluator::MAX_VALUE_DEPTH;
use crate::functions::call::MOST_VALUES;

/// Stands in for a colon. Unicode keeps it for a program's own use.
const COLON: char = '\u{10ffff}';

/// A finished node, with its size and depth as if every alias were written out.
#[derive(Clone)]
struct Node {
    value: Value,
    size: usize,
    depth: usize,
}

/// A collection whose end has not come yet.
struct Open {
    is_mapping: bool,
    anchor: Option<String>,
    children: Vec<Node>,
}

#[derive(Default)]
struct Builder {
    open: Vec<Open>,
    anchors: HashMap<String, Node>,
    aliased: usize,
    root: Option<Value>,
}

pub(super) fn document(text: &str) -> Result<Value, String> {
    read(text, None).or_else(|problem| match disguise_colons(text) {
        Some(text) if problem.ends_with("found unexpected ':'") => read(&text, Some(COLON)),
        _ => Err(problem),
    })
}

/// Between brackets, libyaml refuses unquoted text that ends in a colon, as in `[arn:aws:s3:::]`.
/// OpenTofu keeps that colon as text, so the parser is shown another character in its place.
fn disguise_colons(text: &str) -> Option<String> {
    let mut disguised = String::with_capacity(text.len());
    let mut before = '[';
    for (at, next) in text.char_indices() {
        let ends_text = next == ':'
            && !"[]{},\"'".contains(before)
            && text[at + 1..].starts_with([',', ']', '}']);
        disguised.push(if ends_text { COLON } else { next });
        if !next.is_whitespace() {
            before = next;
        }
    }
    (!text.contains(COLON)).then_some(disguised)
}

/// `colon` is the character that stands for one in `text`.
fn read(text: &str, colon: Option<char>) -> Result<Value, String> {
    let (mut parser, mut builder) = (Parser::new(text), Builder::default());
    loop {
        let (mut event, line) = parser.next()?;
        match (&mut event, colon) {
            (Event::StreamEnd, _) => return builder.root.ok_or("it holds no document".to_owned()),
            (Event::Scalar(_, text, _), Some(colon)) => *text = text.replace(colon, ":"),
            _ => {}
        }
        builder.take(event).map_err(|why| format!("on line {line}, {why}"))?;
    }
}

impl Builder {
    fn take(&mut self, event: Event) -> Result<(), String> {
        match event {
            Event::DocumentStart if self.root.is_some() => {
                Err("a second document starts; split the text at each ---".to_owned())
            }
            Event::Scalar(properties, text, style) => {
                let value = scalars::resolve(&text, style, tag_name(&properties)?)?;
                self.add(Node { value, size: 1, depth: 0 }, properties.anchor);
                Ok(())
            }
            Event::Alias(name) => {
                let node = self.anchors.get(&name).cloned();
                let node =
                    node.ok_or_else(|| format!("*{name} names nothing that ends before it"))?;
                self.check_depth(node.depth)?;
                self.aliased += node.size;
                if self.aliased > MOST_VALUES {
                    return Err(format!("the aliases stand for over {MOST_VALUES} values"));
                }
                self.add(node, None);
                Ok(())
            }
            Event::SequenceStart(properties) => self.start("seq", properties),
            Event::MappingStart(properties) => self.start("map", properties),
            Event::CollectionEnd => self.end(),
            Event::DocumentStart | Event::StreamEnd | Event::Other => Ok(()),
        }
    }

    fn check_depth(&self, added: usize) -> Result<(), String> {
        if self.open.len() + added > usize::from(MAX_VALUE_DEPTH) {
            return Err(format!("collections are nested more than {MAX_VALUE_DEPTH} deep"));
        }
        Ok(())
    }

    fn start(&mut self, kind: &str, properties: Properties) -> Result<(), String> {
        self.check_depth(1)?;
        if let Some(name) = tag_name(&properties)?.filter(|&name| name != kind) {
            return Err(format!("the tag !!{name} is not supported on a collection"));
        }
        let anchor = properties.anchor;
        if let Some(name) = &anchor {
            self.anchors.remove(name);
        }
        self.open.push(Open { is_mapping: kind == "map", anchor, children: Vec::new() });
        Ok(())
    }

    fn end(&mut self) -> Result<(), String> {
        let Some(Open { is_mapping, anchor, children }) = self.open.pop() else { return Ok(()) };
        let size = 1 + children.iter().map(|child| child.size).sum::<usize>();
        let depth = 1 + children.iter().map(|child| child.depth).max().unwrap_or(0);
        let values = children.into_iter().map(|child| child.value).collect();
        let value = if is_mapping { mapping(values)? } else { Value::tuple(values) };
        self.add(Node { value, size, depth }, anchor);
        Ok(())
    }

    fn add(&mut self, node: Node, anchor: Option<String>) {
        self.anchors.extend(anchor.map(|name| (name, node.clone())));
        match self.open.last_mut() {
            Some(parent) => parent.children.push(node),
            None => self.root = Some(node.value),
        }
    }
}

/// The name after `!!`. Only YAML's own tags are supported.
fn tag_name(properties: &Properties) -> Result<Option<&str>, String> {
    let Some(tag) = &properties.tag else { return Ok(None) };
    let name = tag.strip_prefix("tag:yaml.org,2002:");
    name.map(Some).ok_or_else(|| format!("the tag {tag} is not supported"))
}

/// Makes an object of alternating keys and values. A later key wins, even a merged one.
fn mapping(keys_and_values: Vec<Value>) -> Result<Value, String> {
    let mut attributes: BTreeMap<Str, Value> = BTreeMap::new();
    for [key, value] in keys_and_values.as_chunks().0 {
        match key.convert(&Type::String).ok().as_ref().and_then(Value::as_str) {
            None => return Err("a mapping ends that has null or a collection as a key".to_owned()),
            Some("<<") => {
                let merged = value.entries().ok_or("a mapping ends whose << is not one mapping")?;
                attributes.extend(merged.iter().cloned());
            }
            Some(key) => drop(attributes.insert(key.into(), value.clone())),
        }
    }
    Ok(Value::object(attributes))
}
