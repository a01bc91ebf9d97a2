//! Whether a later plan, or a result, stays within what an earlier plan promised.

use firma_model::Block;
use firma_value::{Kind, Path, Step, Value, ValueError};

use super::attributes::{is_single, nested};
use super::pairing::Pairing;
use super::secrets::hide_secret_steps;

/// The places where `actual` is not what `planned` could become. No message quotes a value.
pub(crate) fn check_compatible(block: &Block, planned: &Value, actual: &Value) -> Vec<ValueError> {
    let mut errors = Vec::new();
    compare(Shape::Object(block), planned, actual, &mut Path::new(), &mut errors);
    hide_secret_steps(block, errors)
}

/// What the schema says of the values being compared.
#[derive(Clone, Copy)]
enum Shape<'a> {
    Object(&'a Block),
    /// A collection of objects, which are `blocks` or else the elements of a nested attribute.
    Objects {
        of: &'a Block,
        blocks: bool,
    },
    Plain,
}

impl Shape<'_> {
    fn part(self, step: &Step) -> Self {
        match (self, step.name()) {
            (Shape::Objects { of, .. }, _) => Shape::Object(of),
            (Shape::Object(block), Some(name)) => match nested(block, name) {
                Some(it) if is_single(it) => Shape::Object(&it.block),
                Some(it) => {
                    Shape::Objects { of: &it.block, blocks: block.blocks.contains_key(name) }
                }
                None => Shape::Plain,
            },
            _ => Shape::Plain,
        }
    }
}

fn compare(
    shape: Shape,
    planned: &Value,
    actual: &Value,
    path: &mut Path,
    errors: &mut Vec<ValueError>,
) {
    let message = match (planned.kind(), actual.kind()) {
        _ if planned == actual => return,
        // Older providers give null or unknown for a block type that they have nothing to say about.
        (Kind::Null, _) | (_, Kind::Null | Kind::Unknown(_))
            if matches!(shape, Shape::Objects { blocks: true, .. }) =>
        {
            return;
        }
        (Kind::Null, Kind::Null) | (Kind::Unknown(_), Kind::Unknown(_)) => return,
        (Kind::Unknown(limits), _) if !limits.allows(actual) => "it is outside the planned range",
        (Kind::Unknown(_), _) if actual.is_null() || actual.ty().conforms_to(&planned.ty()) => {
            return;
        }
        (_, Kind::Unknown(_)) => "it was known in the plan, but is now unknown",
        (Kind::Null, _) => "it was planned as null, but now has a value",
        (_, Kind::Null) => "it was planned with a value, but is now null",
        (Kind::Set(planned), Kind::Set(actual)) => match compare_sets(shape, planned, actual) {
            Ok(()) => return,
            Err(message) => message,
        },
        (Kind::List(_) | Kind::Tuple(_), Kind::List(_) | Kind::Tuple(_))
        | (Kind::Map(_) | Kind::Object(_), Kind::Map(_) | Kind::Object(_)) => {
            for (step, planned) in planned.children() {
                let (shape, actual) = (shape.part(&step), actual.child(&step));
                path.push(step);
                match actual {
                    Some(actual) => compare(shape, planned, actual, path, errors),
                    None => errors.push(error(path, "it was planned, but has vanished")),
                }
                path.pop();
            }
            let extra = actual.children().filter(|(step, _)| planned.child(step).is_none());
            errors.extend(extra.map(|(step, _)| error(&path.join(step), "it was not planned")));
            return;
        }
        _ if planned.ty() != actual.ty() => "it has another type than was planned",
        _ => "it has another value than was planned",
    };
    errors.push(error(path, message));
}

fn error(path: &Path, message: &str) -> ValueError {
    ValueError { path: path.clone(), message: message.into() }
}

/// Each element on either side needs a counterpart. Planned ones may share one, having merged.
fn compare_sets(shape: Shape, planned: &[Value], actual: &[Value]) -> Result<(), &'static str> {
    if actual.len() > planned.len() {
        return Err("the set has more elements than were planned");
    }
    let (mut pairing, mut explained) = (Pairing::new(actual), vec![false; actual.len()]);
    for planned in planned.chunk_by(|a, b| a == b).filter_map(<[Value]>::first) {
        let shape = shape.part(&Step::Element(planned.clone()));
        let mut found = false;
        for (position, actual) in pairing.candidates(planned, settled_paths(planned)) {
            let Some(explained) = explained.get_mut(position).filter(|done| !(found && **done))
            else {
                continue;
            };
            let mut errors = Vec::new();
            compare(shape, planned, actual, &mut Path::new(), &mut errors);
            found |= errors.is_empty();
            *explained |= errors.is_empty();
        }
        if !found {
            return Err("a planned element is missing from the set");
        }
    }
    if explained.contains(&false) {
        Err("the set has an element that was not planned")
    } else {
        Ok(())
    }
}

/// The parts that a counterpart must hold exactly. Objects may differ in how they lack blocks.
fn settled_paths(planned: &Value) -> Vec<Path> {
    let mut paths = Vec::new();
    planned.walk(&mut |path, value| {
        let ty = value.ty();
        if value.is_wholly_known() && ty.element().unwrap_or(&ty).is_primitive() {
            paths.push(path.clone());
            return false;
        }
        !matches!(value.kind(), Kind::Set(_))
    });
    paths
}

#[cfg(test)]
mod tests {
    use super::super::fixture::{object, places, schema};
    use super::*;

    fn faults(planned: &str, actual: &str) -> String {
        places(check_compatible(&schema(), &object(planned), &object(actual)))
    }

    #[test]
    fn what_was_unknown_may_become_anything() {
        let planned = r#"{"id":"?","name":"?","zone":"?","tags":{"k":"?"},"list":"?"}"#;
        let actual = r#"{"id":"i","zone":"?","tags":{"k":"v"},"list":[{},{}]}"#;
        assert_eq!(faults(planned, actual), "");
    }

    #[test]
    fn what_was_known_must_stay() {
        let planned = r#"{"id":"a","name":"a","tags":{"k":"v"},"list":[{"port":1}]}"#;
        let actual = r#"{"id":"?","zone":"z","tags":{"j":"v"},"list":[{"port":2},{}]}"#;
        let want = r#"id list[0].port list[1] name tags["k"] tags["j"] zone"#;
        assert_eq!(faults(planned, actual), want);
    }

    #[test]
    fn a_refinement_is_a_promise() {
        let planned = object(r#"{"id":"?"}"#).map_children(|_, value| value.not_null());
        assert_eq!(places(check_compatible(&schema(), &planned, &object("{}"))), "id");
    }

    #[test]
    fn set_elements_may_merge_but_neither_appear_nor_vanish() {
        let planned = r#"{"set":[{"port":1,"id":"?"},{"port":"?","id":"?"}]}"#;
        assert_eq!(faults(planned, r#"{"set":[{"port":1,"id":"b"},{"port":2,"id":"a"}]}"#), "");
        assert_eq!(faults(planned, r#"{"set":[{"port":1,"id":"a"}]}"#), "");
        assert_eq!(faults(planned, r#"{"set":[{"port":2,"id":"a"}]}"#), "set");
        assert_eq!(faults(planned, r#"{"set":[{"port":1},{"port":2},{"port":3}]}"#), "set");
        assert_eq!(faults(planned, r#"{"set":[{"port":1},{"port":2,"mode":"m"}]}"#), "set");
    }

    #[test]
    fn the_keys_of_a_sensitive_map_are_not_named() {
        assert_eq!(faults(r#"{"vault":{"a":"1"}}"#, r#"{"vault":{"a":"2"}}"#), "vault");
    }
}
