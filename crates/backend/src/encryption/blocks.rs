//! The blocks inside an `encryption` block, with `TF_ENCRYPTION` laid over them.

use std::collections::BTreeMap;

use firma_syntax::{Block, Body, BodySchema, Content, Diagnostic, Diagnostics, Span};

pub(super) type Checked<T> = Result<T, Diagnostics>;

/// Blocks by their type and labels, joined with dots: as written, then from the environment.
#[derive(Default)]
pub(super) struct Blocks(pub BTreeMap<String, Vec<Block>>);

impl Blocks {
    pub fn add(&mut self, body: &Body, schema: &BodySchema) -> Checked<()> {
        let mut seen = BTreeMap::new();
        for block in content(body, schema)?.blocks {
            let labels = block.labels.iter().map(|label| &*label.text);
            let name = [&*block.kind].into_iter().chain(labels).collect::<Vec<_>>().join(".");
            if let Some(first) = seen.insert(name.clone(), block.span.clone()) {
                return Err(invalid(
                    &block.span,
                    format!("{name} is already declared at {first}."),
                ));
            }
            self.0.entry(name).or_default().push(block);
        }
        Ok(())
    }

    pub fn named(&self, name: &str) -> &[Block] {
        self.0.get(name).map_or(&[], Vec::as_slice)
    }
}

/// The blocks of one name as one, in which the environment overrides the configuration.
pub(super) fn merged(blocks: &[Block]) -> Option<Block> {
    let merge = |all: Block, next: Block| Block { body: all.body.with_override(&next.body), ..all };
    blocks.iter().cloned().reduce(merge)
}

pub(super) fn content(body: &Body, schema: &BodySchema) -> Checked<Content> {
    let (content, diagnostics) = body.content(schema);
    diagnostics.into_result(content)
}

pub(super) fn invalid(span: &Span, detail: impl Into<String>) -> Diagnostics {
    Diagnostic::error("Invalid encryption settings", detail).at(span).into()
}
