//! Compares values as people would, where strict equality sees differences that mean nothing.

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::io::Read;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use firma_value::{Kind, Path, Step, Type, Value};

/// More than any service takes as a compressed script.
const MOST_UNPACKED_BYTES: u64 = 64 << 20;

/// Equal for certain. Neither may have marks.
pub(crate) fn same(left: &Value, right: &Value) -> bool {
    left.is_wholly_known() && (left == right || left.equals(right).as_bool() == Some(true))
}

/// Null, or an empty string or collection.
pub(crate) fn is_blank(value: &Value) -> bool {
    value.is_null()
        || value.as_str() == Some("")
        || value.elements().is_some_and(<[_]>::is_empty)
        || value.entries().is_some_and(<[_]>::is_empty)
}

/// Equal but for marks, and for null against empty.
pub(crate) fn alike(left: &Value, right: &Value) -> bool {
    left.is_wholly_known() && right.is_wholly_known() && !differ(left, right)
}

/// Different for certain, by more than null against empty. An unknown could be anything that its
/// refinements allow.
pub(crate) fn differ(left: &Value, right: &Value) -> bool {
    if left == right || (is_blank(left) && is_blank(right)) {
        return false;
    }
    match (left.kind(), right.kind()) {
        (Kind::Set(ours), Kind::Set(theirs)) => lacks_any(theirs, ours) || lacks_any(ours, theirs),
        (Kind::Unknown(_), Kind::Null) | (Kind::Null, Kind::Unknown(_)) => false,
        _ => match pairs(left, right) {
            Some(pairs) => pairs.iter().any(|(_, left, right)| differ(left, right)),
            None => left.unmarked_deep().equals(&right.unmarked_deep()).as_bool() == Some(false),
        },
    }
}

/// Whether one of the `wanted` members differs from all that a set has.
fn lacks_any(set: &[Value], wanted: &[Value]) -> bool {
    let exact: HashSet<_> = set.iter().collect();
    // A member that is only alike, as with null against empty, has the same text as its mate.
    let text = |member| BTreeSet::from_iter(leaves(member));
    let by_text = LazyCell::new(|| {
        let mut by_text = HashMap::<_, Vec<_>>::new();
        set.iter().for_each(|member| by_text.entry(text(member)).or_default().push(member));
        by_text
    });
    let lacks = |(index, one)| {
        let likely = std::iter::once_with(|| by_text.get(&text(one))).flatten().flatten().copied();
        !exact.contains(one)
            && set.get(index).into_iter().chain(likely).chain(set).all(|it| differ(one, it))
    };
    wanted.iter().enumerate().any(lacks)
}

/// The parts of two maps, two objects, or two lists of one length, side by side.
fn pairs(left: &Value, right: &Value) -> Option<Vec<(Step, Value, Value)>> {
    let is_list = |value: &Value| matches!(value.kind(), Kind::List(_) | Kind::Tuple(_));
    let lists =
        is_list(left) && is_list(right) && left.elements()?.len() == right.elements()?.len();
    if !lists && (left.entries().is_none() || right.entries().is_none()) {
        return None;
    }
    let null = Value::null(Type::Dynamic);
    let ours = left
        .children()
        .map(|(step, part)| (part.clone(), right.child(&step).unwrap_or(&null).clone(), step));
    let only_theirs = right.children().filter(|(step, _)| left.child(step).is_none());
    let theirs = only_theirs.map(|(step, part)| (null.clone(), part.clone(), step));
    Some(ours.chain(theirs).map(|(left, right, step)| (step, left, right)).collect())
}

/// The deepest paths at which two values differ for certain. None leads into a set or a secret.
pub(crate) fn differences(left: &Value, right: &Value) -> Vec<Path> {
    if !differ(left, right) {
        return Vec::new();
    }
    let Some(pairs) = pairs(left, right).filter(|_| (left.marks() | right.marks()).is_empty())
    else {
        return vec![Path::new()];
    };
    let below = |(step, left, right): (Step, Value, Value)| {
        differences(&left, &right)
            .into_iter()
            .map(move |path| [step.clone()].into_iter().chain(path.0).collect())
    };
    pairs.into_iter().flat_map(below).collect()
}

/// What stands at a path: the unknown that hides it, or null where nothing does. Marks come along.
pub(crate) fn reach(value: &Value, path: &[Step]) -> Value {
    let mut here = value.clone();
    for step in path {
        if !here.is_known() || matches!(here.kind(), Kind::Set(_)) {
            break;
        }
        let part = step.name().map_or_else(|| here.child(step), |name| here.get(name));
        here = part.cloned().unwrap_or(Value::null(Type::Dynamic)).marked(here.marks());
    }
    here
}

/// Whether one path leads into the other.
pub(crate) fn overlap(left: &[Step], right: &[Step]) -> bool {
    let is_member = |step: &Step| matches!(step, Step::Element(_));
    let side_by_side =
        left.iter().zip(right).take_while(|(left, right)| !is_member(left) && !is_member(right));
    side_by_side.into_iter().all(|(left, right)| same_step(left, right))
}

/// A name is the same step as an attribute and as a key.
pub(crate) fn same_step(left: &Step, right: &Step) -> bool {
    left == right || left.name().is_some_and(|name| Some(name) == right.name())
}

/// The text of a known string, number or bool.
pub(crate) fn text(value: &Value) -> Option<String> {
    match value.kind() {
        Kind::String(text) => Some(text.to_string()),
        Kind::Number(number) => Some(number.to_string()),
        Kind::Bool(truth) => Some(truth.to_string()),
        _ => None,
    }
}

/// The text of every string, number and bool inside, except empty strings.
pub(crate) fn leaves(value: &Value) -> Vec<String> {
    let mut leaves = Vec::new();
    value.walk(&mut |_, part| {
        leaves.extend(text(part).filter(|text| !text.is_empty()));
        true
    });
    leaves
}

/// What a string holds, if it is gzip in base64.
pub(crate) fn unpack(text: &str) -> Option<Vec<u8>> {
    let packed = STANDARD.decode(Some(text).filter(|text| text.starts_with("H4sI"))?).ok()?;
    let mut bytes = Vec::new();
    let decoder = flate2::read::MultiGzDecoder::new(&packed[..]);
    let length = decoder.take(MOST_UNPACKED_BYTES).read_to_end(&mut bytes).ok()?;
    (length as u64 != MOST_UNPACKED_BYTES).then_some(bytes)
}

/// `value`, with each compressed string swapped for the one in `stored` that unpacks to the same
/// bytes. Compressors differ between tools and releases, and that must replace nothing.
pub(crate) fn keep_equivalents(value: &Value, stored: &Value) -> Value {
    fn has_packed(value: &Value) -> bool {
        value.as_str().is_some_and(|text| text.starts_with("H4sI"))
            || value.elements().is_some_and(|all| all.iter().any(has_packed))
            || value.entries().is_some_and(|all| all.iter().any(|(_, part)| has_packed(part)))
    }
    if !has_packed(value) {
        return value.clone();
    }
    let known: Vec<_> =
        leaves(stored).into_iter().filter_map(|text| Some((unpack(&text)?, text))).collect();
    value.transform(&mut |path, part| {
        let Some(bytes) = part.as_str().and_then(unpack) else { return part };
        let mut equivalents =
            known.iter().filter(|(other, _)| *other == bytes).map(|(_, text)| text);
        let in_place = reach(stored, path);
        match equivalents
            .clone()
            .find(|text| in_place.as_str() == Some(text))
            .or(equivalents.next())
        {
            Some(text) => Value::string(text.as_str()).marked(part.marks()),
            None => part,
        }
    })
}

/// `one`, with an unknown wherever `other` is not the same. Neither may have marks.
pub(crate) fn common(one: &Value, other: &Value) -> Value {
    if one == other {
        return one.clone();
    }
    let same_parts = pairs(one, other).is_some_and(|pairs| {
        pairs.len() == one.children().count() && pairs.len() == other.children().count()
    });
    match same_parts {
        true => one.map_children(|step, part| {
            other.child(&step).map_or(part.clone(), |it| common(part, it))
        }),
        false if !one.is_known() && !other.is_known() => Value::unknown(one.ty()),
        false if one.ty() == other.ty() => Value::unknown(one.ty()),
        false => Value::unknown(Type::Dynamic),
    }
}
