//! Providers repeat arguments in computed attributes, as AWS does with `tags` in `tags_all`, and no
//! mark follows them there.

use std::collections::HashSet;

use firma_model::Block;
use firma_value::{Kind, Marks, Path, Str, Value};

use super::build::is_blank;

/// A shorter string equals another by chance.
const MIN_SECRET_LENGTH: usize = 4;

/// `object`, with a mark on each part that repeats a marked one.
pub(super) fn hide_copies(schema: Option<&Block>, object: &Value) -> Value {
    if object.deep_marks().is_empty() {
        return object.clone();
    }
    let mut texts = Vec::new();
    object.collect_marked_strings(&mut texts);
    let texts: HashSet<_> =
        texts.into_iter().filter(|text| text.len() >= MIN_SECRET_LENGTH).collect();
    let mut hide = |_: &Path, part: Value| {
        let is_secret = |text: &Str| texts.contains(&**text);
        let is_copy = match part.kind() {
            Kind::String(text) => is_secret(text),
            Kind::Map(entries) => entries.iter().any(|(key, _)| is_secret(key)),
            _ => false,
        };
        if is_copy { part.marked(Marks::REDACTED) } else { part }
    };
    hide_equal_attributes(object).map_children(|step, value| {
        let attribute = schema.zip(step.name()).map(|(block, name)| block.attributes.get(name));
        let is_computed = attribute.is_none_or(|known| known.is_some_and(|known| known.computed));
        if is_computed { value.transform(&mut hide) } else { value.clone() }
    })
}

/// An attribute that equals one with secrets in it is shown like that one.
fn hide_equal_attributes(object: &Value) -> Value {
    let entries = object.entries().unwrap_or_default();
    let mut shown = object.clone();
    for (_, secret) in
        entries.iter().filter(|(_, value)| value.deep_marks().is_sensitive_or_ephemeral())
    {
        let bare = secret.unmarked_deep();
        // Two flags or numbers are often equal by chance.
        if is_blank(&bare)
            || !bare.is_known()
            || bare.as_bool().is_some()
            || bare.as_number().is_some()
        {
            continue;
        }
        for (name, _) in
            entries.iter().filter(|(_, value)| *value == bare && value.deep_marks().is_empty())
        {
            shown = shown.with_attribute(name.clone(), secret.clone());
        }
    }
    shown
}
