//! Turns what a provider says into diagnostics: with a place, and without secrets.

use std::fmt::Display;

use firma_config::decode::Bound;
use firma_model::{ProviderDiagnostic, ProviderResponse};
use firma_syntax::{Diagnostic, Diagnostics, Span};
use firma_value::{Marks, Value, json};

use crate::walk::{Attempt, Walk};

/// Shorter secrets would be found inside ordinary words.
const SHORTEST_HIDDEN: usize = 4;

/// What a call was about.
#[derive(Clone, Copy, Default)]
pub(crate) struct Origin<'a> {
    pub about: Option<&'a dyn Display>,
    pub span: Option<&'a Span>,
    pub body: Option<&'a Bound>,
    /// A value whose marked parts must not be repeated.
    pub secrets: Option<&'a Value>,
}

impl Origin<'_> {
    pub fn locate(&self, complaint: ProviderDiagnostic) -> Diagnostic {
        let ProviderDiagnostic { severity, summary, detail, path } = complaint;
        let secrets = self.secrets.map_or_default(secrets_in);
        let hide = |text: String| {
            secrets.iter().fold(text, |text, it| text.replace(it, "(sensitive value)"))
        };
        let mut diagnostic = Diagnostic::new(severity, hide(summary), hide(detail));
        let exact = self.body.zip(path).and_then(|(body, path)| body.span_of(&path));
        diagnostic.span = exact.or_else(|| self.span.cloned());
        diagnostic.address = self.about.map(ToString::to_string);
        diagnostic
    }
}

/// The longest first, so that no part of one is left beside a shorter one that it contains.
fn secrets_in(value: &Value) -> Vec<String> {
    let mut secrets = Vec::new();
    value.collect_marked_strings(&mut secrets);
    // A provider may quote one key or value of a JSON document.
    let documents = secrets.iter().filter_map(|text| json::decode_implied(text).ok());
    for document in documents.collect::<Vec<_>>() {
        document.marked(Marks::SENSITIVE).collect_marked_strings(&mut secrets);
    }
    secrets.retain(|secret| secret.len() >= SHORTEST_HIDDEN);
    secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    secrets
}

impl Walk<'_> {
    /// Reports the warnings, and fails on errors.
    pub fn heed(&self, origin: Origin, complaints: Vec<ProviderDiagnostic>) -> Attempt<()> {
        let diagnostics: Diagnostics = complaints.into_iter().map(|it| origin.locate(it)).collect();
        if diagnostics.has_errors() {
            return Err(diagnostics);
        }
        self.report(diagnostics);
        Ok(())
    }

    pub fn accept<T>(&self, origin: Origin, reply: ProviderResponse<T>) -> Attempt<T> {
        self.heed(origin, reply.diagnostics)?;
        let silent = || {
            ProviderDiagnostic::error(
                "Provider gave no answer",
                "It reported neither a result nor an error.",
            )
        };
        reply.value.ok_or_else(|| origin.locate(silent()).into())
    }
}
