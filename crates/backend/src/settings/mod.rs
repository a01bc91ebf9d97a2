//! A backend's type and arguments, evaluated.

mod aws;
mod saved_form;
pub(crate) mod schema;

use std::path::Path;

use firma_eval::{Evaluator, Scope};
use firma_syntax::{
    Body, BodySchema, Diagnostic, Diagnostics, SourceFile, Span, did_you_mean, quote,
};
use firma_value::{Marks, Type, Value};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

pub(crate) use self::aws::aws_config;
use self::schema::Schema;

/// Arguments by name. Only those that are set are there.
pub(crate) type Arguments = serde_json::Map<String, Json>;

/// A `backend` block, as it is written.
#[derive(Clone, Copy)]
pub struct Declared<'a> {
    pub kind: &'a str,
    pub body: &'a Body,
    pub span: &'a Span,
}

/// One `-backend-config` option.
#[derive(Clone, Debug)]
pub enum Override {
    Argument { name: String, value: String },
    File(Body),
}

impl Override {
    /// Reads `NAME=VALUE`, or else the file of that name, relative to `root`.
    pub fn parse(root: &Path, text: &str) -> Result<Self, Diagnostics> {
        if let Some((name, value)) = text.split_once('=') {
            return Ok(Self::Argument { name: name.trim().to_owned(), value: value.to_owned() });
        }
        let bytes = std::fs::read(root.join(text)).map_err(|error| {
            let detail = format!("It takes NAME=VALUE or a file, and {text} gave: {error}.");
            Diagnostic::error("Invalid -backend-config option", detail)
        })?;
        let file = SourceFile::from_bytes(text, bytes)?;
        // Such files are where people keep credentials.
        file.mark_sensitive();
        let (body, diagnostics) = firma_syntax::parse_file(&file);
        diagnostics.into_result(Self::File(body))
    }
}

/// Which backend, and how it is set up. The default is that of a configuration without a block.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Settings {
    #[serde(rename = "type")]
    kind: String,
    #[serde(rename = "config", default, deserialize_with = "without_nulls")]
    arguments: Arguments,
}

fn without_nulls<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Arguments, D::Error> {
    let all = Option::<Arguments>::deserialize(deserializer)?.into_iter().flatten();
    let set = all.filter(|(_, value)| !value.is_null());
    Ok(set.map(|(name, value)| (name, schema::without_nulls(value))).collect())
}

impl Default for Settings {
    fn default() -> Self {
        Self { kind: "local".to_owned(), arguments: Arguments::new() }
    }
}

impl Settings {
    /// Evaluates a block, with `overrides` laid over it in their order.
    pub fn evaluate(
        block: Declared,
        overrides: &[Override],
        scope: &dyn Scope,
    ) -> Result<Self, Diagnostics> {
        let mut settings = Self::unset(block.kind).map_err(|error| error.at(block.span))?;
        settings.set_from(block.body, scope)?;
        for given in overrides {
            match given {
                Override::File(body) => settings.set_from(body, scope)?,
                Override::Argument { name, value } => settings.set_text(name, value, scope)?,
            }
        }
        Ok(settings)
    }

    /// Reads the `config` of a `terraform_remote_state`: an object, a map or null.
    pub fn from_value(kind: &str, config: &Value) -> Result<Self, Diagnostic> {
        let mut settings = Self::unset(kind)?;
        if !config.is_null() {
            let entries = config.entries().ok_or_else(|| {
                Diagnostic::error(INVALID, "A backend's settings are an object or a map.")
            })?;
            for (name, value) in entries {
                settings.set(name, &value.unmarked_deep())?;
            }
        }
        Ok(settings)
    }

    /// The backend's type, such as `local`.
    pub fn kind(&self) -> &str {
        &self.kind
    }

    pub(crate) fn arguments(&self) -> &Arguments {
        &self.arguments
    }

    /// Null if it is unset.
    pub(crate) fn get(&self, name: &str) -> &Json {
        self.arguments.get(name).unwrap_or(&Json::Null)
    }

    pub(crate) fn text(&self, name: &str) -> Option<&str> {
        self.get(name).as_str().filter(|text| !text.is_empty())
    }

    /// A simple argument as text, or else the environment variable `PREFIXNAME`.
    pub(crate) fn text_or_variable(&self, name: &str, prefix: &str) -> Option<String> {
        let text = match self.get(name) {
            Json::Null => std::env::var(format!("{prefix}{}", name.to_uppercase())).ok()?,
            Json::String(text) => text.clone(),
            other => other.to_string(),
        };
        (!text.is_empty()).then_some(text)
    }

    pub(crate) fn is_on(&self, name: &str) -> bool {
        self.get(name).as_bool() == Some(true)
    }

    /// The entries of a map of strings.
    pub(crate) fn pairs(&self, name: &str) -> Vec<(String, String)> {
        let entries = self.get(name).as_object().into_iter().flatten();
        entries.filter_map(|(key, value)| Some((key.clone(), value.as_str()?.to_owned()))).collect()
    }

    /// Refuses a type or an argument that firma lacks, which another tool's `init` may have saved.
    pub(crate) fn check(&self) -> Result<(), Diagnostic> {
        self.schema()?;
        self.arguments.iter().try_for_each(|(name, value)| {
            let ty = self.type_of(name)?;
            let mut inner = value.as_object().into_iter().flat_map(|object| object.keys());
            match inner.find(|it| matches!(ty, Type::Object(_)) && ty.attribute(it).is_none()) {
                Some(stray) => Err(self.wrong(name, &format!("has no {}.", quote(stray)))),
                None => Ok(()),
            }
        })
    }

    /// `why` is a clause without a full stop.
    pub(crate) fn invalid(&self, why: &str) -> Diagnostic {
        Diagnostic::error(INVALID, format!("For the {} backend, {why}.", self.kind))
    }

    fn schema(&self) -> Result<Schema, Diagnostic> {
        schema::of(&self.kind)
    }

    fn unset(kind: &str) -> Result<Self, Diagnostic> {
        let settings = Self { kind: kind.to_owned(), arguments: Arguments::new() };
        settings.schema()?;
        Ok(settings)
    }

    fn set_from(&mut self, body: &Body, scope: &dyn Scope) -> Result<(), Diagnostics> {
        let names = self.schema()?.into_keys();
        let schema = names.fold(BodySchema::new(), |schema, name| schema.optional(name));
        let (content, mut diagnostics) = body.content(&schema);
        for attribute in content.attributes {
            let value = Evaluator::new(scope).evaluate(&attribute.expr);
            if let Some(value) = diagnostics.collect_result(value) {
                let set = self.set(&attribute.name, &value);
                diagnostics.collect_result(set.map_err(|error| error.at(attribute.expr.span())));
            }
        }
        diagnostics.into_result(())
    }

    /// Text stands for itself, unless the argument is a collection or an object.
    fn set_text(&mut self, name: &str, text: &str, scope: &dyn Scope) -> Result<(), Diagnostics> {
        if self.type_of(name)?.is_primitive() {
            return Ok(self.set(name, &Value::string(text))?);
        }
        let file = SourceFile::new(format!("-backend-config={name}"), text);
        file.mark_sensitive();
        let value = Evaluator::new(scope).evaluate(&firma_syntax::parse_expression(&file)?)?;
        Ok(self.set(name, &value)?)
    }

    fn set(&mut self, name: &str, value: &Value) -> Result<(), Diagnostic> {
        let ty = self.type_of(name)?;
        if value.deep_marks() != Marks::NONE {
            let why = "is sensitive or ephemeral, and init would save it in the clear.";
            return Err(self.wrong(name, why));
        }
        match schema::to_json(value, &ty).map_err(|why| self.wrong(name, &why))? {
            Json::Null => self.arguments.remove(name),
            value => self.arguments.insert(name.to_owned(), value),
        };
        Ok(())
    }

    fn type_of(&self, name: &str) -> Result<Type, Diagnostic> {
        let mut schema = self.schema()?;
        schema.remove(name).ok_or_else(|| {
            self.wrong(name, &format!("does not exist.{}", did_you_mean(name, schema.into_keys())))
        })
    }

    fn wrong(&self, name: &str, why: &str) -> Diagnostic {
        let (name, kind) = (quote(name), &self.kind);
        Diagnostic::error(INVALID, format!("The argument {name} of the {kind} backend {why}"))
    }
}

const INVALID: &str = "Invalid backend settings";
