//! The attributes that a schema keeps from being shown, or from being stored.

use firma_model::Block;
use firma_value::{Marks, Path, Step, Value, ValueError};

use super::attributes::{clear_attributes, find_attributes, is_single, nested};

/// The write-only attributes that are set.
pub(crate) fn write_only_paths(block: &Block, object: &Value) -> Vec<Path> {
    find_attributes(block, object, &|attribute, value| attribute.write_only && !value.is_null())
}

/// The object with every write-only attribute null. It may be marked, and other marks stay.
pub(crate) fn without_write_only(block: &Block, object: &Value) -> Value {
    if find_attributes(block, object, &|attribute, _| attribute.write_only).is_empty() {
        return object.clone();
    }
    clear_attributes(block, object, &|attribute| attribute.write_only)
}

/// Where a marked configuration has an ephemeral value that would be stored.
pub(crate) fn misplaced_ephemerals(block: &Block, config: &Value) -> Vec<Path> {
    if !config.deep_marks().contains(Marks::EPHEMERAL) {
        return Vec::new();
    }
    without_write_only(block, config).marked_paths(Marks::EPHEMERAL)
}

/// Ends each error's path at a sensitive attribute, since the keys within it are secret too.
pub(super) fn hide_secret_steps(block: &Block, mut errors: Vec<ValueError>) -> Vec<ValueError> {
    for error in &mut errors {
        let (mut block, mut position) = (block, 0);
        while let Some(name) = error.path.get(position).and_then(Step::name) {
            if block.attributes.get(name).is_some_and(|attribute| attribute.sensitive) {
                error.path.0.truncate(position + 1);
                break;
            }
            let Some(nested) = nested(block, name) else { break };
            (block, position) = (&nested.block, position + if is_single(nested) { 1 } else { 2 });
        }
    }
    errors.dedup();
    errors
}

/// Whether a path leads to a write-only attribute, or into one.
pub(crate) fn is_write_only(mut block: &Block, path: &[Step]) -> bool {
    for name in path.iter().filter(|step| matches!(step, Step::Attr(_))).filter_map(Step::name) {
        if block.attributes.get(name).is_some_and(|attribute| attribute.write_only) {
            return true;
        }
        let Some(inner) = nested(block, name) else { break };
        block = &inner.block;
    }
    false
}

#[cfg(test)]
mod tests {
    use super::super::fixture::{object, path, schema};
    use super::*;

    #[test]
    fn sensitive_attributes_are_found_at_any_depth() {
        let value = object(r#"{"list":[{}],"set":[{"port":1},{"port":2}],"rules":[{}],"map":"?"}"#);
        let want = ["group.key", "list[0].key", "rules[0].key", "set", "vault"];
        assert_eq!(schema().mark_sensitive(&value).marked_paths(Marks::SENSITIVE), want.map(path));
    }

    #[test]
    fn write_only_values_are_found_and_removed() {
        let value = object(r#"{"list":[{"port":1},{"token":"t"}],"single":{"token":"?"}}"#);
        assert_eq!(
            write_only_paths(&schema(), &value),
            ["list[1].token", "single.token"].map(path)
        );
        let want = object(r#"{"list":[{"port":1},{}],"single":{}}"#);
        assert_eq!(without_write_only(&schema(), &value), want);
    }

    #[test]
    fn only_write_only_attributes_take_ephemeral_values() {
        let config = object(r#"{"name":"n","single":{"token":"t"}}"#)
            .marked_at(&["name", "single.token", "group.token"].map(path), Marks::EPHEMERAL);
        assert_eq!(misplaced_ephemerals(&schema(), &config), [path("name")]);
    }
}
