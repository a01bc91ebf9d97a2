//! The source lines that a diagnostic points to, where it is safe to show them.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use firma_syntax::{Block, SourceFile, Span};

/// Whole lines around a span.
pub(crate) struct Excerpt<'a> {
    /// The header of the top-level block around it.
    pub(crate) context: Option<String>,
    pub(crate) code: &'a str,
    /// Where the span lies within `code`.
    pub(crate) highlight: Range<usize>,
}

/// Finds excerpts, and parses each file once for that.
#[derive(Default)]
pub(crate) struct Excerpts {
    /// The file is kept, so that its address stays its own.
    outlines: HashMap<usize, (Arc<SourceFile>, Outline)>,
}

impl Excerpts {
    /// `None` where the lines may hold a secret, or there are none.
    pub(crate) fn around<'a>(&mut self, span: &'a Span) -> Option<Excerpt<'a>> {
        let (file, range) = (span.file(), span.range());
        if file.is_sensitive() {
            return None;
        }
        let last = file.position(range.end.saturating_sub(1).max(range.start)).line;
        let lines = file.line_range(span.start().line).start..file.line_range(last).end;
        let code = file.text().get(lines.clone())?;
        let known = self.outlines.entry(Arc::as_ptr(file).addr());
        let (_, outline) = known.or_insert_with(|| (Arc::clone(file), Outline::of(file)));
        if outline
            .secrets
            .iter()
            .any(|secret| secret.start <= lines.end && lines.start < secret.end)
        {
            return None;
        }
        let above = outline.blocks.partition_point(|(block, _)| block.start <= range.start);
        let block = outline.blocks.get(..above).and_then(<[_]>::last);
        let within = |byte: usize| byte.saturating_sub(lines.start).min(code.len());
        Some(Excerpt {
            context: block
                .filter(|(block, _)| range.start < block.end)
                .map(|(_, text)| text.clone()),
            code,
            highlight: within(range.start)..within(range.end),
        })
    }
}

#[derive(Default)]
struct Outline {
    /// The extent and the header of each top-level block.
    blocks: Vec<(Range<usize>, String)>,
    /// The defaults of sensitive and ephemeral variables.
    secrets: Vec<Range<usize>>,
}

impl Outline {
    fn of(file: &Arc<SourceFile>) -> Self {
        let (body, _) = firma_syntax::parse_file(file);
        let variables = firma_syntax::BodySchema::new().block("variable", &["name"]);
        let (content, ..) = body.partial_content(&variables);
        let blocks = body.as_native().map_or_default(|(_, blocks)| blocks);
        let outlined = |block: &Block| {
            let labels =
                block.labels.iter().map(|it| format!(" {}", firma_syntax::quote(&it.text)));
            let header = format!("{}{}", block.kind, labels.collect::<String>());
            (block.span.to(block.body.span()).range(), header)
        };
        Self {
            blocks: blocks.iter().map(outlined).collect(),
            secrets: content.blocks.iter().filter_map(secret_default).collect(),
        }
    }
}

fn secret_default(variable: &Block) -> Option<Range<usize>> {
    let schema = firma_syntax::BodySchema::new().optional("default");
    let (content, ..) =
        variable.body.partial_content(&schema.optional("sensitive").optional("ephemeral"));
    let is_set = |flag| content.attribute(flag).is_some_and(|it| it.expr.span().text() != "false");
    let default = content.attribute("default")?;
    (is_set("sensitive") || is_set("ephemeral")).then(|| default.span.range())
}
