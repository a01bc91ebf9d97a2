//! The content of a plan file: one line of JSON, then the prior state.
//!
//! `docs/formats.md` gives the format.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use firma_config::{Config, Sources};
use firma_model::{CheckResult, InstanceAddr, Schemas};
use firma_state::State;
use firma_syntax::{Diagnostic, Diagnostics};
use firma_value::{Marks, Path, Str, Type, ValueError};
use serde::{Deserialize, Serialize};

use crate::change::{StoredChange, StoredOutput};
use crate::container::{split_line, unreadable, unwrap, wrap};
use crate::values::{StoredValue, ValueWriter};
use crate::{FileReads, GuardReport, Origin, Plan, PlanOptions, Traces};

#[derive(Serialize, Deserialize)]
struct Document<'a> {
    origin: Cow<'a, Origin>,
    timestamp: Cow<'a, str>,
    errored: bool,
    options: Cow<'a, PlanOptions>,
    guard: Cow<'a, GuardReport>,
    #[serde(default, skip_serializing_if = "Traces::is_empty")]
    traces: Cow<'a, Traces>,
    sources: Cow<'a, Sources>,
    schemas: Cow<'a, Schemas>,
    variables: BTreeMap<Str, StoredValue>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    given_variables: BTreeMap<Str, StoredValue>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    known_values: BTreeMap<Str, StoredValue>,
    #[serde(default, skip_serializing_if = "FileReads::is_empty")]
    file_reads: Cow<'a, FileReads>,
    changes: Vec<StoredChange<'a>>,
    drift: Vec<StoredChange<'a>>,
    outputs: BTreeMap<Str, StoredOutput>,
    #[serde(with = "firma_state::stored_checks")]
    checks: Vec<CheckResult>,
    relevant: Cow<'a, [(InstanceAddr, Path)]>,
    types: Vec<Type>,
}

/// A plan as a file holds it. No ephemeral value is in it.
pub fn encode(plan: &Plan, origin: &Origin) -> Result<Vec<u8>, Diagnostic> {
    let failed = |error: String| Diagnostic::error("The plan cannot be saved", format!("{error}."));
    let document = Document::of(plan, origin).map_err(|error| failed(error.to_string()))?;
    let mut content = serde_json::to_vec(&document).map_err(|error| failed(error.to_string()))?;
    drop(document);
    content.push(b'\n');
    content.extend(firma_state::encode(&plan.prior_state)?);
    Ok(wrap(content))
}

/// Reads a saved plan, without touching any other file. `name` is what messages call it.
pub fn decode(name: &str, bytes: &[u8]) -> Result<(Plan, Origin), Diagnostics> {
    let (document, state) = split_line(unwrap(name, bytes)?);
    let document: Document = serde_json::from_slice(document).map_err(|error| {
        unreadable(name, &format!("is malformed, at column {} of its content", error.column()))
    })?;
    let (prior_state, _) = firma_state::decode(name, state)?;
    let config = Arc::new(Config::from_sources(&document.sources)?);
    let restored = document.restore(config, prior_state);
    Ok(restored.map_err(|error| unreadable(name, &format!("is malformed: {error}")))?)
}

type Converted<T> = Result<T, ValueError>;

impl<'a> Document<'a> {
    fn of(plan: &'a Plan, origin: &'a Origin) -> Converted<Self> {
        let mut values = ValueWriter::default();
        let lasting =
            plan.variables.iter().filter(|it| !it.1.deep_marks().contains(Marks::EPHEMERAL));
        Ok(Self {
            origin: Cow::Borrowed(origin),
            timestamp: Cow::Borrowed(&plan.timestamp),
            errored: plan.errored,
            options: Cow::Borrowed(&plan.options),
            guard: Cow::Borrowed(&plan.guard),
            traces: Cow::Borrowed(&plan.traces),
            sources: Cow::Borrowed(plan.config.sources()),
            schemas: Cow::Borrowed(&plan.schemas),
            variables: by_name(lasting, |value| values.store(value))?,
            given_variables: by_name(&plan.given_variables, |value| values.store(value))?,
            known_values: by_name(&plan.known_values, |value| values.store(value))?,
            file_reads: Cow::Borrowed(&plan.file_reads),
            changes: each(&plan.changes, |change| StoredChange::of(change, &mut values))?,
            drift: each(&plan.drift, |change| StoredChange::of(change, &mut values))?,
            outputs: by_name(&plan.outputs, |change| StoredOutput::of(change, &mut values))?,
            checks: plan.checks.clone(),
            relevant: Cow::Borrowed(&plan.relevant),
            types: values.types,
        })
    }

    fn restore(self, config: Arc<Config>, prior_state: State) -> Converted<(Plan, Origin)> {
        let types = &self.types;
        let plan = Plan {
            config,
            options: self.options.into_owned(),
            variables: by_name(&self.variables, |value| value.restore(types))?,
            prior_state,
            given_variables: by_name(&self.given_variables, |value| value.restore(types))?,
            known_values: by_name(&self.known_values, |value| value.restore(types))?,
            file_reads: self.file_reads.into_owned(),
            changes: each(self.changes, |change| change.restore(types))?,
            drift: each(self.drift, |change| change.restore(types))?,
            outputs: by_name(&self.outputs, |change| change.restore(types))?,
            checks: self.checks,
            relevant: self.relevant.into_owned(),
            schemas: self.schemas.into_owned(),
            timestamp: self.timestamp.into_owned(),
            errored: self.errored,
            guard: self.guard.into_owned(),
            traces: self.traces.into_owned(),
        };
        Ok((plan, self.origin.into_owned()))
    }
}

fn each<T, U>(
    items: impl IntoIterator<Item = T>,
    convert: impl FnMut(T) -> Converted<U>,
) -> Converted<Vec<U>> {
    items.into_iter().map(convert).collect()
}

fn by_name<'a, T: 'a, U>(
    items: impl IntoIterator<Item = (&'a Str, &'a T)>,
    mut convert: impl FnMut(&'a T) -> Converted<U>,
) -> Converted<BTreeMap<Str, U>> {
    items.into_iter().map(|(name, item)| Ok((name.clone(), convert(item)?))).collect()
}
