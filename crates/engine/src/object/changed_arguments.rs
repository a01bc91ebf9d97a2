//! Compares two versions of an object argument by argument.

use firma_model::{Block, Nesting};
use firma_value::{Path, Step, Value};

use super::attributes::nested;
use crate::compare;

pub(crate) struct ChangedArgument {
    /// Leads to an attribute, or to nested blocks that cannot be paired by index or key.
    pub path: Path,
    pub kind: ArgumentKind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ArgumentKind {
    Attribute,
    /// The provider sets it if the configuration does not.
    ComputedAttribute,
    /// A schema does not say whether the provider sets blocks.
    Blocks,
}

/// Returns the arguments whose values differ between `old` and `new`.
pub(crate) fn list_changed_arguments(
    block: &Block,
    old: &Value,
    new: &Value,
) -> Vec<ChangedArgument> {
    let mut arguments = Vec::new();
    visit_object(block, &Path::new(), [old, new], &mut arguments);
    arguments
}

fn visit_object(
    block: &Block,
    path: &Path,
    [old, new]: [&Value; 2],
    arguments: &mut Vec<ChangedArgument>,
) {
    for (name, old) in old.entries().unwrap_or_default() {
        let Some(new) = new.get(name).filter(|new| compare::differ(old, new)) else { continue };
        let kind = match block.attributes.get(name) {
            Some(attribute) if !attribute.is_argument() => continue,
            Some(attribute) if attribute.computed => ArgumentKind::ComputedAttribute,
            Some(_) => ArgumentKind::Attribute,
            None => ArgumentKind::Blocks,
        };
        let path = path.join(Step::Attr(name.clone()));
        let has_same_steps = old.children().count() == new.children().count()
            && old.children().all(|(step, _)| new.child(&step).is_some());
        match nested(block, name).filter(|_| has_same_steps).map(|nested| (nested, nested.nesting))
        {
            Some((nested, Nesting::Single | Nesting::Group)) => {
                visit_object(&nested.block, &path, [old, new], arguments)
            }
            Some((nested, Nesting::List | Nesting::Map)) => {
                for ((step, old), (_, new)) in old.children().zip(new.children()) {
                    visit_object(&nested.block, &path.join(step), [old, new], arguments);
                }
            }
            _ => arguments.push(ChangedArgument { path, kind }),
        }
    }
}
