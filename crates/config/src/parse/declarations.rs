//! The top-level blocks of a folder's files, each with the blocks that override it.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;

use firma_syntax::{Block, Body, BodySchema, SourceFile, Span, is_identifier, parse_file};
use firma_value::Str;

use super::{Reader, is_override};

fn file_schema() -> BodySchema {
    let unnamed = ["terraform", "language", "locals", "moved", "removed", "import"];
    let named = ["provider", "variable", "output", "module", "check"];
    let typed = ["resource", "data", "ephemeral"];
    let schema = unnamed.iter().fold(BodySchema::new(), |schema, kind| schema.block(*kind, &[]));
    let schema = named.iter().fold(schema, |schema, kind| schema.block(*kind, &["name"]));
    typed.iter().fold(schema, |schema, kind| schema.block(*kind, &["type", "name"]))
}

/// The top-level blocks, in the order of the files.
#[derive(Default)]
pub(super) struct Declarations {
    primary: Vec<Block>,
    overrides: Vec<Block>,
}

/// A block, and those that override it.
pub(super) struct Layered<'a> {
    pub base: &'a Block,
    pub overrides: Vec<&'a Block>,
}

impl Declarations {
    pub fn gather(reader: &mut Reader, files: &[Arc<SourceFile>]) -> Self {
        let schema = file_schema();
        let mut declarations = Self::default();
        for file in files {
            let (body, syntax) = parse_file(file);
            let (content, structure) = body.content(&schema);
            // What a parser recovers after an error would mostly add misleading ones.
            let is_broken = syntax.has_errors();
            reader.diagnostics.extend(if is_broken { syntax } else { structure });
            let blocks = content.blocks.into_iter();
            let blocks = blocks.filter(|block| !is_broken && has_valid_labels(reader, block));
            match is_override(file.name()) {
                true => declarations.overrides.extend(blocks),
                false => declarations.primary.extend(blocks),
            }
        }
        declarations
    }

    /// The blocks of `kind`, each with whether it stands in an override file.
    pub fn all<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = (&'a Block, bool)> {
        let primary = self.primary.iter().map(|block| (block, false));
        let overrides = self.overrides.iter().map(|block| (block, true));
        primary.chain(overrides).filter(move |(block, _)| &*block.kind == kind)
    }

    /// The blocks of a kind that cannot be overridden.
    pub fn plain<'a>(&'a self, reader: &mut Reader, kind: &'a str) -> Vec<&'a Block> {
        let (refused, blocks): (Vec<_>, Vec<_>) = self.all(kind).partition(|(_, over)| *over);
        for (block, _) in refused {
            reader.not_overridable(&format!("{kind} blocks"), &block.span);
        }
        blocks.into_iter().map(|(block, _)| block).collect()
    }

    /// The blocks of a kind that its labels identify.
    pub fn named<'a>(&'a self, reader: &mut Reader, kind: &'a str) -> Vec<Layered<'a>> {
        let keyed = self.all(kind).map(|(block, is_override)| {
            let labels: Vec<_> = block.labels.iter().map(|label| &*label.text).collect();
            (labels.join("."), block, is_override)
        });
        layer(reader, keyed).into_values().collect()
    }
}

/// Puts each override with the block that has its key, and refuses two blocks with one key.
pub(super) fn layer<'a, K: Ord + std::fmt::Display>(
    reader: &mut Reader,
    blocks: impl IntoIterator<Item = (K, &'a Block, bool)>,
) -> BTreeMap<K, Layered<'a>> {
    let mut layered = BTreeMap::new();
    for (key, block, is_override) in blocks {
        match (layered.entry(key), is_override) {
            (Entry::Vacant(entry), false) => {
                entry.insert(Layered { base: block, overrides: Vec::new() });
            }
            (Entry::Occupied(mut entry), true) => entry.get_mut().overrides.push(block),
            (Entry::Occupied(entry), false) => {
                let what = format!("{} \"{}\"", block.kind, entry.key());
                reader.duplicate(&what, &block.span, &entry.get().base.span);
            }
            (Entry::Vacant(entry), true) => {
                let what = format!("{} \"{}\"", block.kind, entry.key());
                nothing_to_override(reader, &what, &block.span);
            }
        }
    }
    layered
}

pub(super) fn nothing_to_override(reader: &mut Reader, what: &str, span: &Span) {
    let detail = format!(
        "An override file only changes what other files declare, and none declares {what}."
    );
    reader.error(span, "Nothing to override", detail);
}

impl<'a> Layered<'a> {
    pub fn name(&self) -> Str {
        label(self.base, self.base.labels.len().saturating_sub(1))
    }

    /// The base and then the overrides, each with whether it is one.
    pub fn layers(&self) -> impl Iterator<Item = (&'a Block, bool)> {
        [(self.base, false)].into_iter().chain(self.overrides.iter().map(|block| (*block, true)))
    }

    pub fn merged(&self) -> Body {
        self.overrides.iter().fold(self.base.body.clone(), |body, it| body.with_override(&it.body))
    }
}

/// The text of a label that the block's schema demands.
pub(super) fn label(block: &Block, position: usize) -> Str {
    block.labels.get(position).map_or_default(|label| label.text.clone())
}

pub(super) fn has_valid_labels(reader: &mut Reader, block: &Block) -> bool {
    let invalid = block.labels.iter().find(|label| !is_identifier(&label.text));
    if let Some(label) = invalid {
        let detail = "A name starts with a letter or an underscore, and holds only letters, \
                      digits, underscores and dashes.";
        reader.error(&label.span, format!("Invalid name for this {} block", block.kind), detail);
    }
    invalid.is_none()
}
