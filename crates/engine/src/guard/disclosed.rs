//! Tells whether the state discloses a value anyway, so that a digest of it reveals nothing new.

use std::cell::OnceCell;
use std::collections::HashSet;

use firma_model::{InstanceKey, Mode};
use firma_syntax::{Expr, ExprKind, TemplatePart};
use firma_value::{Kind, Value};

use crate::walk::Walk;

/// A number or a separator with fewer characters is too short to be a password.
const MIN_SECRET_LENGTH: usize = 4;

/// The words in the planned objects and in their addresses. Text is compared word by word, since
/// arguments embed values in longer strings and in documents.
pub(super) struct DisclosedText<'w> {
    walk: &'w Walk<'w>,
    words: OnceCell<HashSet<Box<str>>>,
}

impl<'w> DisclosedText<'w> {
    pub fn new(walk: &'w Walk<'w>) -> Self {
        Self { walk, words: OnceCell::new() }
    }

    pub fn contains_value(&self, value: &Value) -> bool {
        match value.kind() {
            _ if value.marks().is_sensitive_or_ephemeral() => false,
            Kind::Unknown(_) => false,
            Kind::Null | Kind::Bool(_) => true,
            Kind::Number(number) => self.contains_number(&number.to_string()),
            Kind::String(text) => self.contains_text(text),
            Kind::List(elements) | Kind::Set(elements) | Kind::Tuple(elements) => {
                elements.iter().all(|element| self.contains_value(element))
            }
            Kind::Map(entries) => entries
                .iter()
                .all(|(key, element)| self.contains_text(key) && self.contains_value(element)),
            Kind::Object(entries) => entries.iter().all(|(_, part)| self.contains_value(part)),
        }
    }

    /// Whether it contains every string and number that is written in `expr`, apart from those that
    /// `is_exempt` accepts.
    pub fn contains_literals(&self, expr: &Expr, is_exempt: impl Fn(&Expr) -> bool) -> bool {
        let mut contains_all = true;
        expr.walk(&mut |part, _| {
            contains_all &= match part.kind() {
                _ if is_exempt(part) => true,
                ExprKind::Number(digits) => self.contains_number(digits),
                ExprKind::String(text) => self.contains_text(text),
                ExprKind::JsonString(_) => {
                    part.as_str().is_some_and(|text| self.contains_text(text))
                }
                ExprKind::Template(parts) => self.contains_template(parts),
                _ => true,
            }
        });
        contains_all
    }

    pub fn contains_text(&self, text: &str) -> bool {
        let mut words = split_words(text).peekable();
        match words.peek() {
            Some(_) => words.all(|word| self.words().contains(word)),
            None => text.trim().len() < MIN_SECRET_LENGTH,
        }
    }

    fn contains_number(&self, digits: &str) -> bool {
        digits.len() < MIN_SECRET_LENGTH || self.contains_text(digits)
    }

    fn contains_template(&self, parts: &[TemplatePart]) -> bool {
        parts.iter().all(|part| match part {
            TemplatePart::Text(text) => self.contains_text(text),
            TemplatePart::Value(_) => true,
            TemplatePart::If { then_branch: then, else_branch: otherwise, .. } => {
                self.contains_template(then) && self.contains_template(otherwise)
            }
            TemplatePart::For { body, .. } => self.contains_template(body),
        })
    }

    fn words(&self) -> &HashSet<Box<str>> {
        self.words.get_or_init(|| {
            let (walk, graph) = (self.walk, self.walk.graph);
            let mut words = HashSet::new();
            let is_stored = |&node: &usize| graph.resource_name(node).mode != Mode::Ephemeral;
            for node in (0..graph.nodes.len()).filter(is_stored) {
                for at in walk.instances_of(graph.nodes[node].module) {
                    for each in walk.expansion(node, at).iter().flat_map(|known| &known.instances) {
                        if let InstanceKey::Name(key) = &each.key {
                            add_text(&mut words, key);
                        }
                    }
                    for outcome in walk.outcomes(node, at).iter().filter_map(|slot| slot.get()) {
                        add_value(&mut words, &outcome.value);
                    }
                }
            }
            words
        })
    }
}

fn split_words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character: char| !character.is_alphanumeric()).filter(|word| !word.is_empty())
}

fn add_text(words: &mut HashSet<Box<str>>, text: &str) {
    for word in split_words(text) {
        if !words.contains(word) {
            words.insert(word.into());
        }
    }
}

fn add_value(words: &mut HashSet<Box<str>>, value: &Value) {
    match value.kind() {
        _ if value.marks().is_sensitive_or_ephemeral() => {}
        Kind::Null | Kind::Unknown(_) | Kind::Bool(_) => {}
        Kind::Number(number) => add_text(words, &number.to_string()),
        Kind::String(text) => add_text(words, text),
        Kind::List(elements) | Kind::Set(elements) | Kind::Tuple(elements) => {
            elements.iter().for_each(|element| add_value(words, element));
        }
        Kind::Map(entries) => entries.iter().for_each(|(key, element)| {
            add_text(words, key);
            add_value(words, element);
        }),
        Kind::Object(entries) => entries.iter().for_each(|(_, part)| add_value(words, part)),
    }
}
