//! What to store of the response to a failed update.
//!
//! An SDKv2 provider returns the planned values together with the error. If it never reads an
//! argument back, as with a password, that argument would look applied for ever.

use firma_model::{Block, Nesting};
use firma_value::{Path, Step, Value};

use crate::compare::differ;

pub(crate) struct FailedUpdate {
    /// The response. Where it repeats a planned collection or zero value, this has the old value.
    pub value: Value,
    /// The primitive arguments that may have either value.
    pub unconfirmed_paths: Vec<Path>,
}

impl FailedUpdate {
    pub fn new(block: &Block, before: &Value, planned: &Value, response: &Value) -> Self {
        let mut unconfirmed_paths = Vec::new();
        let value =
            visit_block(block, &Path::new(), [before, planned, response], &mut unconfirmed_paths);
        Self { value, unconfirmed_paths }
    }
}

/// The value before the update, in the plan and in the response.
type Versions<'a> = [&'a Value; 3];

fn map_children(
    [before, planned, response]: Versions,
    mut visit: impl FnMut(Step, Versions) -> Value,
) -> Value {
    response.map_children(|step, child| match before.child(&step).zip(planned.child(&step)) {
        Some((before, planned)) => visit(step, [before, planned, child]),
        None => child.clone(),
    })
}

fn visit_block(block: &Block, path: &Path, versions: Versions, paths: &mut Vec<Path>) -> Value {
    map_children(versions, |step, versions @ [before, _, response]| {
        let name = step.name().cloned().unwrap_or_default();
        let path = path.join(step);
        let has_same_shape = before.children().count() == response.children().count();
        match block
            .blocks
            .get(&name)
            .filter(|_| has_same_shape)
            .map(|nested| (nested, nested.nesting))
        {
            Some((nested, Nesting::Single | Nesting::Group)) => {
                visit_block(&nested.block, &path, versions, paths)
            }
            Some((nested, Nesting::List)) => map_children(versions, |index, versions| {
                visit_block(&nested.block, &path.join(index), versions, paths)
            }),
            _ if block.attributes.get(&name).is_some_and(|attribute| !attribute.is_argument()) => {
                response.clone()
            }
            _ => visit_argument(path, versions, paths),
        }
    })
}

fn visit_argument(
    path: Path,
    [before, planned, response]: Versions,
    paths: &mut Vec<Path>,
) -> Value {
    if !differ(before, planned) || differ(planned, response) {
        return response.clone();
    }
    let stored = if is_nonzero_primitive(response) { response } else { before };
    paths.extend(is_nonzero_primitive(stored).then_some(path));
    stored.clone()
}

/// SDKv2 plans no change from null to a zero value, so to unset one would plan nothing.
fn is_nonzero_primitive(value: &Value) -> bool {
    value.as_str().is_some_and(|text| !text.is_empty())
        || value.as_bool() == Some(true)
        || value.as_number().is_some_and(|number| number.as_i64() != Some(0))
}

/// Returns `object` with `replace` applied at each of `paths`.
pub(crate) fn replace_at(
    object: &Value,
    paths: &[Path],
    replace: impl Fn(&Path, &Value) -> Value,
) -> Value {
    object.transform(&mut |path, part| {
        if paths.contains(path) { replace(path, &part).marked(part.marks()) } else { part }
    })
}

/// Returns `object` with null at each of `paths`.
pub(crate) fn unset_at(object: &Value, paths: &[Path]) -> Value {
    replace_at(object, paths, |_, part| Value::null(part.ty()))
}
