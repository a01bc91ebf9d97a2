//! Reads the `key_provider` blocks.

use std::sync::Arc;

use firma_syntax::{Block, BodySchema, Content, Expr};
use firma_value::Type;

use super::blocks::{Checked, content, invalid, merged};
use super::config::Reader;
use super::key::{KeyProvider, Secret, Source};
use super::kms::Kms;
use super::pbkdf2::{HashFunction, MAX_ITERATIONS, MAX_LENGTH, Recipe};
use crate::settings::{Arguments, aws_config, schema};

const MIN_PASSPHRASE_LENGTH: usize = 16;
const MIN_ITERATIONS: u32 = 200_000;
const MAX_CHAIN_LENGTH: usize = 16;

impl Reader<'_> {
    pub fn key_provider(&mut self, reference: &Expr, depth: usize) -> Checked<Arc<KeyProvider>> {
        let (name, block) = self.referred(reference, "key_provider")?;
        if let Some(known) = self.providers.get(&name) {
            return Ok(known.clone());
        }
        if depth > MAX_CHAIN_LENGTH {
            return Err(invalid(reference.span(), format!("The chain through {name} has no end.")));
        }
        let alias_only = BodySchema::new().optional("encrypted_metadata_alias");
        let (content, body, diagnostics) = block.body.partial_content(&alias_only);
        let block = diagnostics.into_result(Block { body, ..block })?;
        let source = match name.starts_with("key_provider.aws_kms.") {
            true => self.kms(&name, &block)?,
            false => self.pbkdf2(&name, &block, depth)?,
        };
        let alias = self.text(&content, "encrypted_metadata_alias")?.map(|(alias, _)| alias);
        let provider = KeyProvider::new(alias.unwrap_or_else(|| name.clone()), source);
        // One name for two providers in a chain would store only one recipe, and lose the key.
        if provider.repeats_its_name() {
            return Err(invalid(&block.span, "Two key providers in a chain share an alias."));
        }
        Ok(self.providers.entry(name).or_insert(Arc::new(provider)).clone())
    }

    fn pbkdf2(&mut self, name: &str, block: &Block, depth: usize) -> Checked<Source> {
        let arguments = ["passphrase", "chain", "key_length", "iterations", "salt_length"];
        let arguments = arguments.into_iter().chain(["hash_function"]);
        let content =
            content(&block.body, &arguments.fold(BodySchema::new(), BodySchema::optional))?;

        let secret = match (self.text(&content, "passphrase")?, content.attribute("chain")) {
            (Some((text, _)), None) if text.len() >= MIN_PASSPHRASE_LENGTH => {
                Secret::Passphrase(text)
            }
            (Some((_, span)), None) => {
                let detail =
                    format!("A passphrase has at least {MIN_PASSPHRASE_LENGTH} characters.");
                return Err(invalid(&span, detail));
            }
            (None, Some(chain)) => Secret::Chain(self.key_provider(&chain.expr, depth + 1)?),
            _ => {
                return Err(invalid(&block.span, format!("{name} needs a passphrase or a chain.")));
            }
        };
        let hash_function = match self.text(&content, "hash_function")? {
            Some((text, _)) if text == "sha256" => HashFunction::Sha256,
            Some((text, span)) if text != "sha512" => {
                return Err(invalid(&span, "hash_function is \"sha256\" or \"sha512\"."));
            }
            _ => HashFunction::Sha512,
        };
        let recipe = Recipe::new(
            self.count(&content, "salt_length", 1..=MAX_LENGTH)?.unwrap_or(32),
            self.count(&content, "iterations", MIN_ITERATIONS..=MAX_ITERATIONS)?.unwrap_or(600_000),
            hash_function,
            self.count(&content, "key_length", 1..=MAX_LENGTH)?.unwrap_or(32),
        );
        let recipe = recipe.map_err(|error| invalid(&block.span, format!("No salt: {error}.")))?;
        Ok(Source::Pbkdf2(secret, recipe))
    }

    fn kms(&self, name: &str, block: &Block) -> Checked<Source> {
        let mut types = schema::aws();
        types.extend([("kms_key_id", Type::String), ("key_spec", Type::String)]);
        // Here OpenTofu writes the endpoints as a block.
        types.remove("endpoints");
        let with_block = BodySchema::new().block("endpoints", &[]);
        let own =
            content(&block.body, &types.keys().fold(with_block, |it, key| it.optional(*key)))?;
        let mut arguments = self.json_arguments(&own, &types)?;
        if let Some(endpoints) = merged(&own.blocks) {
            let types = schema::Schema::from(["iam", "sts"].map(|it| (it, Type::String)));
            let names = types.keys().fold(BodySchema::new(), |it, key| it.optional(*key));
            let given = self.json_arguments(&content(&endpoints.body, &names)?, &types)?;
            arguments.insert("endpoints".into(), given.into());
        }
        let text = |key| arguments.get(key).and_then(|value| value.as_str()).unwrap_or_default();
        let (key_id, key_spec) = (text("kms_key_id").to_owned(), text("key_spec").to_owned());
        if key_id.is_empty() || !matches!(&*key_spec, "AES_128" | "AES_256") {
            let detail =
                format!("{name} needs a kms_key_id, and a key_spec of AES_128 or AES_256.");
            return Err(invalid(&block.span, detail));
        }
        let session = aws_config(&arguments)
            .and_then(|config| firma_aws::Session::new(config).map_err(|error| error.to_string()))
            .map_err(|why| invalid(&block.span, format!("For {name}, {why}.")))?;
        Ok(Source::Kms(Kms { session, key_id, key_spec }))
    }

    fn json_arguments(&self, content: &Content, types: &schema::Schema) -> Checked<Arguments> {
        let mut arguments = Arguments::new();
        for (name, ty) in types {
            if let Some((value, span)) = self.argument(content, name, &Type::Dynamic)? {
                let wrong = |why| invalid(&span, format!("{name} {why}"));
                arguments.insert((*name).to_owned(), schema::to_json(&value, ty).map_err(wrong)?);
            }
        }
        Ok(arguments)
    }
}
