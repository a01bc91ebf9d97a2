//! Merges what a plan knew of a value into the value that its apply evaluates.

use firma_value::{Kind, Value};

use crate::compare;

/// Returns `actual` with the known parts of `planned`, or `None` if it has them already.
pub(crate) fn restore(planned: &Value, actual: &Value) -> Option<Value> {
    if !planned.is_known() || planned.is_identical(actual) {
        return None;
    }
    let children = || planned.children().zip(actual.children());
    let is_structure = |value: &Value| {
        matches!(value.kind(), Kind::List(_) | Kind::Tuple(_) | Kind::Map(_) | Kind::Object(_))
    };
    let has_same_steps = is_structure(planned)
        && is_structure(actual)
        && planned.children().count() == actual.children().count()
        && children().all(|((left, _), (right, _))| compare::same_step(&left, &right));
    if !has_same_steps {
        let differs = planned.is_wholly_known()
            && !compare::same(&planned.unmarked_deep(), &actual.unmarked_deep());
        return differs.then(|| planned.marked(actual.deep_marks()));
    }
    let restored: Vec<_> =
        children().map(|((_, planned), (_, actual))| restore(planned, actual)).collect();
    restored.iter().any(Option::is_some).then(|| {
        let mut restored = restored.into_iter();
        actual.map_children(|_, child| restored.next().flatten().unwrap_or_else(|| child.clone()))
    })
}

/// Returns the value of an expansion, with exactly the instance keys that `planned` gives.
pub(super) fn restore_keys(planned: &Value, actual: Value) -> Value {
    let Some(entries) = planned.entries() else { return planned.clone() };
    let entries =
        entries.iter().map(|(key, value)| (key.clone(), actual.get(key).unwrap_or(value).clone()));
    Value::object(entries).marked(actual.marks())
}
