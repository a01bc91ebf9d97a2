//! OpenTofu's JSON formats, with what `docs/json.md` adds to them.

mod configuration;
mod diagnostic;
mod plan;
mod schema;
mod state;
pub(crate) mod stream;
mod value;
mod why;

use std::collections::BTreeMap;
use std::io::{self, Write};

use firma_value::Value;
use serde::{Serialize, Serializer};
use serde_json::Value as Json;

pub use configuration::{configuration, module_outline};
pub use diagnostic::validation;
pub use plan::plan;
pub use schema::{functions, provider_schemas};
pub use state::{outputs, state};
pub use why::why;

/// One value, as `output -json NAME` gives it.
pub fn value(out: &mut dyn Write, value: &Value) -> io::Result<()> {
    write(out, &value::Known(value))
}

/// The document of `version -json`, with the version of each provider in the lock file.
pub fn version(
    out: &mut dyn Write,
    platform: &str,
    selections: &BTreeMap<String, String>,
) -> io::Result<()> {
    let document = serde_json::json!({
        "terraform_version": firma_model::REFERENCE_VERSION,
        "firma_version": crate::VERSION,
        "platform": platform,
        "provider_selections": selections,
    });
    write_indented(out, &document)
}

fn write(out: &mut dyn Write, document: &impl Serialize) -> io::Result<()> {
    // The serialiser writes a token at a time, which a buffer of a known type takes much faster.
    let mut out = io::BufWriter::with_capacity(1 << 16, out);
    serde_json::to_writer(&mut out, document)?;
    writeln!(out)?;
    out.flush()
}

fn write_indented(out: &mut dyn Write, document: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, document)?;
    writeln!(out)
}

/// An object without the fields that are null, false or empty, as most of these formats want.
fn filled(fields: impl IntoIterator<Item = (&'static str, Json)>) -> Json {
    let says_something = |(_, field): &(&str, Json)| match field {
        Json::Null => false,
        Json::Bool(flag) => *flag,
        Json::Number(_) => true,
        Json::String(text) => !text.is_empty(),
        Json::Array(all) => !all.is_empty(),
        Json::Object(all) => !all.is_empty(),
    };
    fields.into_iter().filter(says_something).collect()
}

/// A list whose items are made while it is written, so that a large one never stands in memory.
struct Lazily<I>(I);

impl<I: Iterator<Item: Serialize> + Clone> Serialize for Lazily<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.clone())
    }
}

/// A value as the string that it displays.
struct Shown<T>(T);

impl<T: std::fmt::Display> Serialize for Shown<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&self.0)
    }
}
