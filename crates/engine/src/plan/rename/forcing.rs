//! Which arguments of a resource force a replacement.
//!
//! Schemas do not say. But a provider that plans an object with every argument unknown lists them all.

use firma_model::{Block, Nesting, ResourceObject};
use firma_value::{Path, Step, Value};

use super::digest::find_nested_block;
use crate::graph::Ignored;
use crate::instance::Instance;
use crate::object;

/// Argument names as in `ArgumentDigests`, each with all that is inside it. `None` stands for all.
pub(super) struct ArgumentSet(Option<Vec<String>>);

impl ArgumentSet {
    /// Asks about the resource of `instance`. `existing` is any object of its type family.
    /// If the provider does not say, every argument counts.
    pub fn query_forcing(instance: Option<&Instance>, existing: &ResourceObject) -> Self {
        Self(instance.and_then(|instance| list_forcing_arguments(instance, existing)))
    }

    pub fn from_ignore_changes(instance: Option<&Instance>) -> Self {
        let Some(Instance { declared, .. }) = instance else { return Self(Some(Vec::new())) };
        let Ignored::Paths(paths) = &declared.ignored else { return Self(None) };
        Self(Some(paths.iter().map(|path| join_names(&declared.schema.block, path)).collect()))
    }

    pub fn contains(&self, name: &str) -> bool {
        let is_inside = |inner: &str, outer: &str| {
            inner.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        self.0.as_ref().is_none_or(|names| names.iter().any(|outer| is_inside(name, outer)))
    }
}

fn list_forcing_arguments(instance: &Instance, existing: &ResourceObject) -> Option<Vec<String>> {
    let (site, block) = (&instance.site, &instance.site.schema.block);
    let config = make_arguments_unknown(block, &instance.configure().ok()?.value.unmarked_deep());
    let value = copy_attributes(&block.empty_value(), &existing.value.unmarked_deep(), |_, _| true);
    let prior = ResourceObject { value, ..existing.clone() };
    let proposed =
        object::without_write_only(block, &object::propose(block, &prior.value, &config));
    let response = site.provider.provider.plan_change(site.subject(), &prior, &proposed, &config);
    let paths = response.value?.requires_replace;
    Some(paths.iter().map(|path| join_names(block, path)).collect())
}

/// The name of the argument that `path` leads into.
fn join_names(block: &Block, path: &Path) -> String {
    let mut nested = Some(block);
    let names = path.iter().filter_map(|step| match step {
        Step::Attr(name) => Some(&**name),
        _ => None,
    });
    let names = names.take_while(|name| {
        let parent = nested;
        nested = parent.and_then(|parent| Some(&*find_nested_block(parent, name)?.block));
        parent.is_some()
    });
    names.collect::<Vec<_>>().join(".")
}

/// Nested blocks keep their elements, since providers do not look inside an unknown block.
fn make_arguments_unknown(block: &Block, config: &Value) -> Value {
    config.map_children(|step, value| {
        let Some(name) = step.name() else { return value.clone() };
        match (find_nested_block(block, name), block.attributes.get(name)) {
            (Some(nested), _) if matches!(nested.nesting, Nesting::Single | Nesting::Group) => {
                make_arguments_unknown(&nested.block, value)
            }
            (Some(nested), _) => {
                value.map_children(|_, element| make_arguments_unknown(&nested.block, element))
            }
            (None, Some(attribute))
                if attribute.is_argument() && !attribute.write_only && &**name != "id" =>
            {
                Value::unknown(attribute.ty.clone())
            }
            _ => value.clone(),
        }
    })
}

/// `target`, with each attribute that `is_selected` taken from `source` if its type fits.
pub(super) fn copy_attributes(
    target: &Value,
    source: &Value,
    is_selected: impl Fn(&str, &Value) -> bool,
) -> Value {
    target.map_children(|step, value| {
        let copy = source
            .child(&step)
            .filter(|_| step.name().is_some_and(|name| is_selected(name, value)));
        copy.filter(|copy| copy.ty().conforms_to(&value.ty())).unwrap_or(value).clone()
    })
}
