//! The one schema that every resource type and data source has, whatever its provider is called.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use firma_model::{
    Attribute, Block, FunctionSignature, Mode, NestedBlock, Nesting, ProviderSchemaSource, Schema,
};
use firma_syntax::Diagnostic;
use firma_value::{Str, Type};

/// These cannot be updated. Nor can `disk[*].kind`, `rule[*].port` or the write-only `token`.
pub const FORCING: [&str; 7] = ["name", "image", "parent", "zone", "labels", "groups", "password"];

pub static THING: LazyLock<Arc<Schema>> = LazyLock::new(|| {
    let text = || Attribute::optional(Type::String);
    let defaulted = |ty| Attribute { computed: true, ..Attribute::optional(ty) };
    let Block { attributes, .. } = Block::from_attributes([
        ("id", Attribute::computed(Type::String)),
        // Only the cloud changes it.
        ("ip", Attribute::computed(Type::String)),
        // An update makes both unknown. The first comes out as it was, and the second does not.
        ("endpoint", Attribute::computed(Type::String)),
        ("revision", Attribute::computed(Type::String)),
        ("name", text()),
        ("image", text()),
        ("parent", text()),
        ("zone", defaulted(Type::String)),
        ("labels", Attribute::optional(Type::map(Type::String))),
        ("groups", Attribute::optional(Type::set(Type::String))),
        ("password", Attribute { sensitive: true, ..text() }),
        ("token", Attribute { write_only: true, ..text() }),
        ("size", text()),
        ("link", text()),
        ("force_destroy", Attribute::optional(Type::Bool)),
        ("deletion_protection", defaulted(Type::Bool)),
        ("tags", Attribute::optional(Type::map(Type::String))),
        ("group_ids", defaulted(Type::set(Type::String))),
    ]);
    let nested = |nesting, names: [&str; 2]| {
        NestedBlock::new(nesting, Block::from_attributes(names.map(|it| (it, text()))))
    };
    let blocks = [
        ("disk".into(), nested(Nesting::List, ["kind", "size"])),
        ("rule".into(), nested(Nesting::Set, ["port", "note"])),
    ];
    Arc::new(Schema { block: Arc::new(Block::new(attributes, blocks.into())), ..Schema::default() })
});

pub struct Things;

impl ProviderSchemaSource for Things {
    fn provider(&self) -> Arc<Block> {
        let text = || Attribute::optional(Type::String);
        let key = Attribute { sensitive: true, ..text() };
        let connection = Type::object([("host", Type::String), ("role", Type::String)]);
        Arc::new(Block::from_attributes([
            ("region", text()),
            ("profile", text()),
            ("key", key),
            ("host", text()),
            ("connection", Attribute::optional(connection)),
        ]))
    }

    fn provider_meta(&self) -> Option<Arc<Block>> {
        None
    }

    fn resource(&self, _: Mode, _: &str) -> Result<Option<Arc<Schema>>, Diagnostic> {
        Ok(Some(THING.clone()))
    }

    fn type_names(&self, _: Mode) -> Vec<Str> {
        vec!["thing".into()]
    }

    fn functions(&self) -> &BTreeMap<Str, FunctionSignature> {
        static NONE: BTreeMap<Str, FunctionSignature> = BTreeMap::new();
        &NONE
    }
}
