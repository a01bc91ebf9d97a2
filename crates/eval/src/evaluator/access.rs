//! References, and steps into values: attributes, indexes and splats.

use firma_syntax::{Access, AccessKind, Expr, Span, did_you_mean, quote};
use firma_value::{Kind, Refinements, Step, Str, Type, Value, normalize};

use super::{Evaluator, Position, anything};
use crate::describe::{a_type, counted};
use crate::{Memo, Read};

const INVALID_INDEX: &str = "Invalid index";

/// Every instance of a block may miss the same map, and a search for a typo reads all its keys.
const MAX_COMPARED_KEYS: usize = 1000;

/// The place of a step, and the expression that it is part of.
#[derive(Clone, Copy)]
struct Place<'a> {
    span: &'a Span,
    whole: &'a Expr,
}

/// A key as a step that a scope can take. A marked one is not, since reads are shown and stored.
fn plain_step(key: &Value) -> Option<Step> {
    match key.kind() {
        _ if !key.marks().is_empty() => None,
        Kind::String(key) => Some(Step::Key(key.clone())),
        Kind::Number(index) => index.as_usize().map(Step::Index),
        _ => None,
    }
}

/// The attribute names that a splat at the start of `accesses` begins with.
fn splat_attributes(accesses: &[Access]) -> Vec<Step> {
    let [Access { kind: AccessKind::Splat(each), .. }, ..] = accesses else {
        return Vec::new();
    };
    let attribute = |access: &Access| match &access.kind {
        AccessKind::Attr(name) => Some(Step::Attr(name.clone())),
        _ => None,
    };
    each.iter().map_while(attribute).collect()
}

fn is_fixed(accesses: &[Access]) -> bool {
    accesses.iter().all(|access| match &access.kind {
        AccessKind::Splat(each) => is_fixed(each),
        _ => access.as_traversal_step().is_some(),
    })
}

impl Evaluator<'_> {
    pub(super) fn reference(&mut self, root: &Str, accesses: &[Access], whole: &Expr) -> Value {
        if let Some(value) = self.binding(root) {
            return self.follow(value.clone(), accesses, whole);
        }
        let mut steps = Vec::with_capacity(accesses.len());
        let mut odd_key = None;
        for access in accesses {
            steps.push(match &access.kind {
                AccessKind::Attr(name) => Step::Attr(name.clone()),
                AccessKind::Index(key) => {
                    let key = self.value(key);
                    // A loop over a marked collection binds its elements without the mark.
                    let may_be_secret =
                        self.position.secret && access.as_traversal_step().is_none();
                    let Some(step) = plain_step(&key).filter(|_| !may_be_secret) else {
                        odd_key = Some(key);
                        break;
                    };
                    step
                }
                AccessKind::Splat(_) => break,
            });
        }
        let resolved = match self.scope.resolve(root, &steps, whole.span()) {
            Ok(resolved) => resolved,
            // A constant has no names, and so none that is wrong whatever the values are.
            Err(error) if self.position.constant => {
                self.errors.push(error);
                return anything();
            }
            Err(error) => return self.stop(error),
        };
        self.note_lookup(root, &steps, &resolved);
        let mut value = resolved.value;
        for (step, access) in steps.iter().zip(accesses).skip(resolved.used) {
            let place = Place { span: &access.span, whole };
            value = match step {
                Step::Attr(name) => self.attribute(&value, name, place),
                Step::Key(key) => self.index(&value, &Value::string(key.clone()), place),
                Step::Index(index) => self.index(&value, &Value::number(*index), place),
                Step::Element(element) => self.index(&value, element, place),
            };
        }
        let mut rest = accesses.split_at(steps.len()).1;
        let (each, span) = (splat_attributes(rest), whole.span().clone());
        let is_indirect = self.position.is_indirect;
        self.record(Read::Reference {
            root: root.clone(),
            steps,
            each,
            element: None,
            is_indirect,
            span,
        });
        if let (Some(key), [access, after @ ..]) = (odd_key, rest) {
            value = self.index(&value, &key, Place { span: &access.span, whole });
            rest = after;
        }
        self.follow(value, rest, whole)
    }

    pub(super) fn follow(&mut self, start: Value, accesses: &[Access], whole: &Expr) -> Value {
        accesses.iter().fold(start, |value, access| {
            let place = Place { span: &access.span, whole };
            match &access.kind {
                AccessKind::Attr(name) => self.attribute(&value, name, place),
                AccessKind::Index(key) => {
                    let key = self.value(key);
                    self.index(&value, &key, place)
                }
                AccessKind::Splat(each) => {
                    let depth = self.position.depth + 1;
                    self.within(Position { depth, ..self.position }, |this| {
                        this.shared_splat(&value, each, place)
                    })
                }
            }
        })
    }

    fn refuse(&mut self, place: Place, summary: &str, detail: impl Into<String>) -> Value {
        self.fail(place.span, place.whole, summary, detail)
    }

    fn attribute(&mut self, value: &Value, name: &str, place: Place) -> Value {
        let name = normalize(name);
        if let Some(part) = value.get(&name) {
            return part.marked(value.marks());
        }
        let ty = value.ty();
        let part = match &ty {
            _ if value.is_known() => None,
            Type::Dynamic => Some(&ty),
            Type::Map(element) => Some(&**element),
            _ => ty.attribute(&name),
        };
        if let Some(part) = part {
            return Value::unknown(part.clone()).marked(value.marks());
        }
        let quoted = quote(&name);
        let detail = match &ty {
            _ if value.is_null() => format!("This value is null, so it has no attribute {quoted}."),
            Type::Object(_) => {
                format!("This object has no attribute {quoted}.{}", self.near_key(value, &name))
            }
            Type::Map(_) => format!("This map has no key {quoted}.{}", self.near_key(value, &name)),
            Type::List(_) | Type::Set(_) | Type::Tuple(_) => format!(
                "This is {}, which has no attributes. For the attribute of each element, write [*].{name}.",
                a_type(&ty)
            ),
            _ => format!("This is {}, which has no attributes.", a_type(&ty)),
        };
        self.refuse(place, "Unsupported attribute", detail)
    }

    fn near_key(&self, value: &Value, name: &str) -> String {
        match (value.ty(), value.entries()) {
            _ if !self.wants_detail() || !value.marks().is_empty() => String::new(),
            _ if value.length_bounds().0 > MAX_COMPARED_KEYS => String::new(),
            (Type::Object(object), _) => {
                did_you_mean(name, object.attributes().iter().map(|(key, _)| &**key))
            }
            (_, entries) => {
                did_you_mean(name, entries.unwrap_or_default().iter().map(|(key, _)| &**key))
            }
        }
    }

    fn index(&mut self, value: &Value, key: &Value, place: Place) -> Value {
        if value.is_null() {
            return self.refuse(place, INVALID_INDEX, "This value is null, so it has no elements.");
        }
        if key.is_null() {
            return self.refuse(place, INVALID_INDEX, "The key is null.");
        }
        let untyped = |value: &Value| !value.is_known() && value.ty() == Type::Dynamic;
        if untyped(value) || untyped(key) {
            return anything().marked(value.marks());
        }
        let ty = value.ty();
        let key_type = match ty {
            Type::List(_) | Type::Tuple(_) => Type::Number,
            Type::Map(_) | Type::Object(_) => Type::String,
            Type::Set(_) => {
                let detail = "The elements of a set have no keys and no order. Loop over it, or \
                              make it a list with tolist() or sort().";
                return self.refuse(place, INVALID_INDEX, detail);
            }
            _ => {
                return self.refuse(
                    place,
                    INVALID_INDEX,
                    format!("This is {}, which has no elements.", a_type(&ty)),
                );
            }
        };
        let Ok(key) = key.convert(&key_type) else {
            let detail = format!(
                "The key of {} must be {}, but it is {}.",
                a_type(&ty),
                a_type(&key_type),
                self.shown(key)
            );
            return self.refuse(place, INVALID_INDEX, detail);
        };
        let position = key.as_number().and_then(|index| index.as_usize());
        let part = match (&ty, value.elements()) {
            (Type::Tuple(types), None) if key.is_known() => {
                position.and_then(|index| types.get(index)).cloned().map(Value::unknown)
            }
            _ if !value.is_known() || !key.is_known() => {
                return Value::unknown(ty.element().cloned().unwrap_or(Type::Dynamic))
                    .marked(value.marks());
            }
            (_, Some(elements)) => position.and_then(|index| elements.get(index)).cloned(),
            (_, None) => key.as_str().and_then(|key| value.get(key)).cloned(),
        };
        match part {
            // As in OpenTofu, the marks of a key do not pass to an attribute of an object.
            Some(part) if matches!(ty, Type::Object(_)) => part.marked(value.marks()),
            Some(part) => part.marked(value.marks() | key.marks()),
            None => self.no_such_key(value, &key, place),
        }
    }

    fn no_such_key(&mut self, value: &Value, key: &Value, place: Place) -> Value {
        let hint = match key.as_str() {
            _ if !(value.marks() | key.marks()).is_empty() || self.hides_values() => String::new(),
            Some(name) => self.near_key(value, name),
            None => match value.length_bounds().0 {
                0 => " The collection is empty.".to_owned(),
                length => format!(" It has {}, counted from 0.", counted(length, "element")),
            },
        };
        let detail = format!(
            "This collection has nothing under the key, which is {}.{hint}",
            self.shown(key)
        );
        self.refuse(place, INVALID_INDEX, detail)
    }

    /// A splat, taken from the memo where only its source decides its result.
    fn shared_splat(&mut self, source: &Value, each: &[Access], place: Place) -> Value {
        let inputs = std::slice::from_ref(source);
        if !Memo::is_worthwhile(inputs) || !is_fixed(each) {
            return self.splat(source, each, place);
        }
        let (memo, before) = (&self.scope.host().memo, self.errors.len());
        memo.recall(place.span, inputs).unwrap_or_else(|| {
            let result = self.splat(source, each, place);
            if self.errors.len() == before && self.fatal.is_none() {
                memo.keep(place.span, inputs.to_vec(), result.clone());
            }
            result
        })
    }

    fn splat(&mut self, source: &Value, each: &[Access], place: Place) -> Value {
        let ty = source.ty();
        let is_sequence = matches!(ty, Type::List(_) | Type::Set(_) | Type::Tuple(_));
        if source.is_null() && is_sequence {
            let detail = format!(
                "This is a null {ty}, which has no elements. Give it an empty one as a fallback."
            );
            return self.refuse(place, "Splat of null value", detail);
        }
        let secret = self.position.secret || !source.marks().is_empty();
        let result = self.within(Position { secret, ..self.position }, |this| {
            let mut apply = |element: Value| this.follow(element, each, place.whole);
            match (&ty, source.elements()) {
                _ if source.is_null() => Value::tuple(Vec::new()),
                (Type::List(element) | Type::Set(element), None | Some([])) => {
                    let element = apply(Value::unknown((**element).clone())).ty();
                    let (min_length, max_length) = source.length_bounds();
                    let known = Refinements {
                        not_null: true,
                        min_length,
                        max_length,
                        ..Default::default()
                    };
                    Value::refined(Type::list(element), known)
                }
                (Type::Tuple(types), None) => {
                    let types = types.iter().map(|ty| apply(Value::unknown(ty.clone())).ty());
                    Value::unknown(Type::tuple(types)).not_null()
                }
                (Type::Tuple(_), Some(elements)) => {
                    Value::tuple(elements.iter().cloned().map(apply).collect())
                }
                (_, Some(elements)) => list_or_tuple(elements.iter().cloned().map(apply).collect()),
                // A single value counts as a tuple of one, unless it turns out to be null.
                (_, None) => match apply(source.clone()) {
                    _ if source.may_be_null() => anything(),
                    only => Value::tuple(vec![only]),
                },
            }
        });
        result.marked(source.marks())
    }
}

fn list_or_tuple(elements: Vec<Value>) -> Value {
    let ty = elements.first().map_or(Type::Dynamic, Value::ty);
    let alike = elements.iter().all(|element| element.ty() == ty);
    if alike { Value::list(ty, elements) } else { Value::tuple(elements) }
}
