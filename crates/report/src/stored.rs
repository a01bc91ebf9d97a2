//! The objects of a state as values that can be shown.

use firma_model::{Block, DeposedKey, InstanceAddr, ProviderSource, Schemas, StoredAttributes};
use firma_state::{Object, State};
use firma_value::{Marks, Path, Type, Value, json};

/// One object, with its place in the state.
pub(crate) struct Stored<'a> {
    pub(crate) addr: InstanceAddr,
    pub(crate) deposed: Option<&'a DeposedKey>,
    pub(crate) source: &'a ProviderSource,
    pub(crate) object: &'a Object,
    schema: Option<&'a Block>,
}

impl<'a> Stored<'a> {
    /// Every object, in the order of their addresses.
    pub(crate) fn all(state: &'a State, schemas: &'a Schemas) -> impl Iterator<Item = Self> {
        state.instances().flat_map(move |(addr, resource, instance)| {
            let source = &resource.provider.source;
            let schema =
                schemas.resource(source, addr.mode(), addr.type_name()).map(|it| &*it.block);
            let objects = instance.objects();
            objects.map(move |(deposed, object)| Self {
                addr: addr.clone(),
                deposed,
                source,
                object,
                schema,
            })
        })
    }

    /// The marked value, and the schema if the value fits it. An object from before a provider's
    /// upgrade may not, and is then shown as it was stored.
    pub(crate) fn decode(&self) -> (Value, Option<&'a Block>) {
        let (value, fitting) = match &self.object.attributes {
            StoredAttributes::Json(text) => {
                let typed = self.schema.and_then(|block| json::decode(text.get(), block.ty()).ok());
                let fitting = self.schema.filter(|_| typed.is_some());
                let value = typed.or_else(|| json::decode_implied(text.get()).ok());
                (value.unwrap_or(Value::null(Type::Dynamic)), fitting)
            }
            StoredAttributes::Flat(flat) => {
                let entries = flat.iter().map(|(key, text)| (&**key, Value::string(&**text)));
                (Value::object(entries), None)
            }
        };
        let value = value.marked_at(&self.object.sensitive, Marks::SENSITIVE);
        let value = value.marked_at(&self.object.redacted, Marks::REDACTED);
        match fitting {
            Some(block) => (block.mark_sensitive(&value), fitting),
            None => (self.hide_doubtful(&value), None),
        }
    }

    /// Paths cannot be followed into a value of unknown layout, so each top-level attribute that
    /// may lead to a secret is hidden whole.
    fn hide_doubtful(&self, value: &Value) -> Value {
        value.map_children(|step, child| {
            let name = step.name().and_then(|key| key.split('.').next()).unwrap_or_default();
            let starts_here = |paths: &[Path]| {
                paths.iter().filter_map(|path| path.first()?.name()).any(|first| **first == *name)
            };
            let child = match starts_here(&self.object.redacted) {
                true => &child.marked(Marks::REDACTED),
                false => child,
            };
            let doubtful = starts_here(&self.object.sensitive)
                || self.schema.is_some_and(|block| block.contains_sensitive(name));
            if doubtful { child.marked(Marks::SENSITIVE) } else { child.clone() }
        })
    }
}
