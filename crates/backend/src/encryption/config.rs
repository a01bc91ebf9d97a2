//! Reads the `encryption` block and `TF_ENCRYPTION`.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use firma_eval::{Evaluator, Host, Resolved, Scope};
use firma_syntax::{Block, Body, BodySchema, Content, Diagnostic, Diagnostics, Expr};
use firma_syntax::{SourceFile, Span, TraversalStep, did_you_mean, quote};
use firma_value::{Step, Type, Value};

use super::blocks::{Blocks, Checked, content, invalid, merged};
use super::cipher::Method;
use super::key::KeyProvider;
use super::{Cipher, Encryption};

impl Encryption {
    /// Reads the body of an `encryption` block, overridden by the text of `TF_ENCRYPTION`.
    pub fn load(
        block: Option<&Body>,
        environment: Option<&str>,
        scope: &dyn Scope,
    ) -> Result<Self, Diagnostics> {
        // An error shows its source line and its values, and here any may be a passphrase.
        Self::read(block, environment, scope).map_err(|mut errors| {
            for error in errors.iter_mut() {
                error.span.iter().for_each(|span| span.file().mark_sensitive());
                error.values.clear();
            }
            errors
        })
    }

    fn read(block: Option<&Body>, environment: Option<&str>, scope: &dyn Scope) -> Checked<Self> {
        let schema = BodySchema::new()
            .block("key_provider", &["type", "name"])
            .block("method", &["type", "name"])
            .block("state", &[])
            .block("plan", &[])
            .block("remote_state_data_sources", &[]);
        let environment = environment.map(parse_environment).transpose()?;
        let mut blocks = Blocks::default();
        for body in block.into_iter().chain(&environment) {
            blocks.add(body, &schema)?;
        }
        blocks.0.values().flatten().try_for_each(refuse_unsupported)?;

        let schema =
            BodySchema::new().block("default", &[]).block("remote_state_data_source", &["name"]);
        let mut sources = Blocks::default();
        for block in blocks.named("remote_state_data_sources") {
            sources.add(&block.body, &schema)?;
        }
        let mut reader = Reader { blocks: &blocks, scope, providers: BTreeMap::new() };
        let mut remote = BTreeMap::new();
        for (name, source) in &sources.0 {
            if let Some(name) = name.strip_prefix("remote_state_data_source.") {
                remote.insert(name.to_owned(), reader.cipher(source)?);
            }
        }
        Ok(Self {
            state: reader.cipher(blocks.named("state"))?,
            plan: reader.cipher(blocks.named("plan"))?,
            remote_default: reader.cipher(sources.named("default"))?,
            remote,
        })
    }
}

fn parse_environment(text: &str) -> Checked<Body> {
    let is_json = text.trim_start().starts_with('{');
    let name = if is_json { "TF_ENCRYPTION.json" } else { "TF_ENCRYPTION" };
    let (body, diagnostics) = firma_syntax::parse_file(&SourceFile::new(name, text));
    diagnostics.into_result(body)
}

fn refuse_unsupported(block: &Block) -> Checked<()> {
    let (what, supported): (_, &[&str]) = match &*block.kind {
        "key_provider" => ("key provider", &["aws_kms", "pbkdf2"]),
        "method" => ("encryption method", &["aes_gcm", "unencrypted"]),
        _ => return Ok(()),
    };
    let Some(kind) = block.labels.first().filter(|kind| !supported.contains(&&*kind.text)) else {
        return Ok(());
    };
    let (name, supported) = (quote(&kind.text), supported.join(" and "));
    let detail = format!("firma has no {name} {what}, only {supported}.");
    Err(Diagnostic::error(format!("Unsupported {what}"), detail).at(&kind.span).into())
}

pub(super) struct Reader<'a> {
    blocks: &'a Blocks,
    scope: &'a dyn Scope,
    /// One for each block, so that the state and the plan derive a shared key once.
    pub providers: BTreeMap<String, Arc<KeyProvider>>,
}

impl Reader<'_> {
    /// Reads the blocks for one kind of file, such as `state`.
    fn cipher(&mut self, target: &[Block]) -> Checked<Cipher> {
        let Some(mut block) = merged(target) else { return Ok(Cipher::default()) };
        let span = block.span.clone();
        let fallback_schema = BodySchema::new().optional("method").block("fallback", &[]);
        let mut schema = fallback_schema.clone().optional("enforced");
        // The point of `enforced` in a configuration is that no environment switches it off.
        let mut enforced = false;
        for block in target {
            let value = self.argument(&content(&block.body, &schema)?, "enforced", &Type::Bool)?;
            enforced |= value.is_some_and(|(value, _)| value.as_bool() == Some(true));
        }
        let mut methods = Vec::new();
        loop {
            let content = content(&block.body, &schema)?;
            let Some(method) = content.attribute("method") else {
                let detail =
                    format!("{} names no method. Set one here or in TF_ENCRYPTION.", block.kind);
                return Err(invalid(&block.span, detail));
            };
            methods.push(self.method(&method.expr)?);
            match &content.blocks[..] {
                [] => break,
                [fallback] => (block, schema) = (fallback.clone(), fallback_schema.clone()),
                [_, second, ..] => {
                    return Err(invalid(&second.span, "Put a second fallback inside the first."));
                }
            }
        }
        if enforced && methods.iter().any(|method| matches!(method, Method::Unencrypted)) {
            return Err(invalid(&span, "While it is enforced, no method may be \"unencrypted\"."));
        }
        Ok(Cipher::new(methods.remove(0), methods))
    }

    fn method(&mut self, reference: &Expr) -> Checked<Method> {
        let (name, block) = self.referred(reference, "method")?;
        if name.starts_with("method.unencrypted.") {
            return content(&block.body, &BodySchema::new()).map(|_| Method::Unencrypted);
        }
        let content = content(&block.body, &BodySchema::new().optional("keys"))?;
        let keys = content.attribute("keys").ok_or_else(|| {
            invalid(&block.span, format!("{name} needs keys = key_provider.TYPE.NAME."))
        })?;
        let provider = self.key_provider(&keys.expr, 0)?;
        match provider.key_length() {
            16 | 24 | 32 => Ok(Method::AesGcm(provider)),
            _ => Err(invalid(keys.expr.span(), "aes_gcm needs a key_length of 16, 24 or 32.")),
        }
    }

    /// The block of type `kind` that an expression names, with that name.
    pub fn referred(&self, reference: &Expr, kind: &str) -> Checked<(String, Block)> {
        let name = match reference.as_traversal().filter(|it| &*it.root == kind) {
            Some(traversal) => (traversal.steps.iter()).fold(kind.to_owned(), |name, step| {
                let (TraversalStep::Attr(part)
                | TraversalStep::Key(part)
                | TraversalStep::Index(part)) = step;
                format!("{name}.{part}")
            }),
            None => {
                let value = Evaluator::new(&Names(self.scope)).evaluate(reference)?;
                value.as_str().map_or_default(ToString::to_string)
            }
        };
        let prefix = format!("{kind}.");
        if !name.starts_with(&prefix) {
            return Err(invalid(reference.span(), format!("Write this as {kind}.TYPE.NAME.")));
        }
        match merged(self.blocks.named(&name)) {
            Some(block) => Ok((name, block)),
            None => {
                let hint = did_you_mean(&name, self.blocks.0.keys().map(String::as_str));
                Err(invalid(reference.span(), format!("{name} is not declared.{hint}")))
            }
        }
    }

    /// `None` if the argument is absent or null.
    pub fn argument(
        &self,
        content: &Content,
        name: &str,
        ty: &Type,
    ) -> Checked<Option<(Value, Span)>> {
        let Some(attribute) = content.attribute(name) else { return Ok(None) };
        let span = attribute.expr.span();
        let value = Evaluator::new(self.scope).evaluate(&attribute.expr)?;
        match value.convert(ty) {
            Ok(value) if value.is_known() => Ok((!value.is_null()).then(|| (value, span.clone()))),
            Ok(_) => Err(invalid(span, format!("{name} must be known before the state is read."))),
            Err(_) => Err(invalid(span, format!("{name} must be a {ty}."))),
        }
    }

    pub fn text(&self, content: &Content, name: &str) -> Checked<Option<(String, Span)>> {
        let argument = self.argument(content, name, &Type::String)?;
        Ok(argument.and_then(|(value, span)| Some((value.as_str()?.to_string(), span))))
    }

    pub fn count(
        &self,
        content: &Content,
        name: &str,
        range: RangeInclusive<u32>,
    ) -> Checked<Option<u32>> {
        let Some((value, span)) = self.argument(content, name, &Type::Number)? else {
            return Ok(None);
        };
        let whole = value.as_number().and_then(|number| u32::try_from(number.as_i64()?).ok());
        let (least, most) = (range.start(), range.end());
        let wrong = || invalid(&span, format!("{name} is a whole number from {least} to {most}."));
        whole.filter(|whole| range.contains(whole)).ok_or_else(wrong).map(Some)
    }
}

/// A scope in which key providers and methods evaluate to their names, so that a reference may
/// stand in a template or a conditional.
struct Names<'a>(&'a dyn Scope);

impl Scope for Names<'_> {
    fn resolve(&self, root: &str, steps: &[Step], span: &Span) -> Result<Resolved, Diagnostic> {
        let mut names = steps.iter().map_while(Step::name);
        match (root, names.next(), names.next()) {
            ("key_provider" | "method", Some(kind), Some(name)) => {
                Ok(Resolved { value: Value::string(format!("{root}.{kind}.{name}")), used: 2 })
            }
            _ => self.0.resolve(root, steps, span),
        }
    }

    fn host(&self) -> &Host {
        self.0.host()
    }
}
