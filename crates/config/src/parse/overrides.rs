//! What an override file cannot change.

use firma_syntax::{Content, Span};

use super::Reader;
use crate::Repetition;

impl Reader {
    /// The repetition after an override file has asked for `wanted`. OpenTofu passes over `enabled`
    /// there, and lets `count` win, so heeding them would destroy objects of an unchanged stack.
    pub fn overridden_repetition(&mut self, base: &Repetition, wanted: Repetition) -> Repetition {
        let (name, expr) = match (base, &wanted) {
            (_, Repetition::Enabled(expr)) => ("enabled", expr),
            (Repetition::Count(_), Repetition::ForEach(expr)) => ("for_each over count", expr),
            _ => return wanted,
        };
        self.without_effect(name, expr.span());
        base.clone()
    }

    pub fn without_effect(&mut self, name: &str, span: &Span) {
        let summary = format!("In an override file, {name} has no effect");
        self.warning(span, &summary, "Make this change in the original block.");
    }

    /// Refuses the parts of `content`, from an override file, that cannot be overridden.
    pub fn refuse_overrides(&mut self, content: &Content) {
        let is_condition = |kind| matches!(kind, "validation" | "precondition" | "postcondition");
        let conditions = content.blocks.iter().filter(|block| is_condition(&block.kind));
        let depends_on = content.attribute("depends_on");
        let depends_on = depends_on.filter(|it| it.expr.as_list().is_none_or(|it| !it.is_empty()));
        let conditions = conditions.map(|block| (&block.kind, &block.span));
        for (name, span) in conditions.chain(depends_on.map(|it| (&it.name, &it.name_span))) {
            self.not_overridable(name, span);
        }
    }

    pub fn not_overridable(&mut self, name: &str, span: &Span) {
        let summary = format!("An override file cannot hold {name}");
        self.error(span, summary, "Move it to an ordinary configuration file.");
    }
}
