//! One schema with every kind of member, and a short way to write its values.

use firma_eval::path_step;
use firma_model::{Attribute, Block, NestedBlock, Nesting};
use firma_syntax::parse_traversal;
use firma_value::{Path, Step, Type, Value, ValueError, json};

use super::attributes::{map_objects, nested};

pub fn schema() -> Block {
    let chosen = |attribute| Attribute { optional: true, computed: true, ..attribute };
    let sensitive = |ty| Attribute { sensitive: true, ..Attribute::optional(ty) };
    let inner = |nesting| {
        let attributes = [
            ("id", Attribute::computed(Type::String)),
            ("key", sensitive(Type::String)),
            ("mode", chosen(Attribute::new(Type::String))),
            ("port", Attribute::optional(Type::Number)),
            ("token", Attribute { write_only: true, ..Attribute::optional(Type::String) }),
        ];
        NestedBlock::new(nesting, Block::from_attributes(attributes))
    };
    let outer = Block::from_attributes([
        ("id", Attribute::computed(Type::String)),
        ("name", Attribute::optional(Type::String)),
        ("rules", chosen(Attribute::nested(inner(Nesting::List)))),
        ("tags", Attribute::optional(Type::map(Type::String))),
        ("vault", sensitive(Type::map(Type::String))),
        ("zone", chosen(Attribute::new(Type::String))),
    ]);
    let blocks = [
        ("group", Nesting::Group),
        ("list", Nesting::List),
        ("map", Nesting::Map),
        ("set", Nesting::Set),
        ("single", Nesting::Single),
    ];
    Block::new(outer.attributes, blocks.map(|(name, it)| (name.into(), inner(it))).into())
}

/// An object of the schema from JSON, in which `"?"` is unknown and what is left out is unset.
pub fn object(text: &str) -> Value {
    let written = json::decode_implied(text).unwrap().transform(&mut |_, value| {
        if value.as_str() == Some("?") { Value::unknown(Type::Dynamic) } else { value }
    });
    complete(&schema(), &written).convert(schema().ty()).unwrap()
}

fn complete(block: &Block, written: &Value) -> Value {
    let Some(entries) = written.entries() else { return written.clone() };
    entries.iter().fold(block.empty_value(), |object, (name, value)| {
        let value = nested(block, name).map_or(value.clone(), |nested| {
            map_objects(nested, value, |object| complete(&nested.block, object))
        });
        object.with_attribute(name.clone(), value)
    })
}

pub fn path(text: &str) -> Path {
    let traversal = parse_traversal(text).unwrap();
    let steps = traversal.steps.iter().map(|step| path_step(step).unwrap());
    [Step::Attr(traversal.root)].into_iter().chain(steps).collect()
}

/// The paths of the errors, with spaces between.
pub fn places(errors: Vec<ValueError>) -> String {
    errors.iter().map(|error| error.path.to_string()).collect::<Vec<_>>().join(" ")
}
