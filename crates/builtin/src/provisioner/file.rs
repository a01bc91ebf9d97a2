//! The `file` provisioner.

use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use firma_model::{Attribute, Block, CancellationToken, ProviderDiagnostic, Provisioner};
use firma_value::{Type, Value};

use super::arguments::{exactly_one_of, local_path, text};
use super::ssh::{Failure, with_session};

static SCHEMA: LazyLock<Arc<Block>> = LazyLock::new(|| {
    Arc::new(Block::from_attributes([
        ("content", Attribute::optional(Type::String)),
        ("destination", Attribute::required(Type::String)),
        ("source", Attribute::optional(Type::String)),
    ]))
});

pub(super) struct File {
    pub base_dir: PathBuf,
}

impl Provisioner for File {
    fn schema(&self) -> Arc<Block> {
        SCHEMA.clone()
    }

    fn validate(&self, config: &Value) -> Vec<ProviderDiagnostic> {
        exactly_one_of(config, &["source", "content"]).err().into_iter().collect()
    }

    fn run(
        &self,
        config: &Value,
        connection: &Value,
        output: &(dyn Fn(&str) + Sync),
        stop: &CancellationToken,
    ) -> Result<(), ProviderDiagnostic> {
        exactly_one_of(config, &["source", "content"])?;
        let copy = || -> Result<(), Failure> {
            let destination = text(config, "destination").ok_or("The destination is empty.")?;
            if let Some(content) = config.get("content").and_then(Value::as_str) {
                return with_session(connection, output, stop, async |it| {
                    it.upload_content(content.as_bytes(), destination).await
                });
            }
            let source = text(config, "source").ok_or("The source is empty.")?;
            let path = local_path(&self.base_dir, source);
            // This is known before the host is waited for.
            path.metadata()
                .map_err(|error| format!("The source {source} cannot be read: {error}."))?;
            let contents_only = source.ends_with('/') || source.ends_with("/.") || source == ".";
            with_session(connection, output, stop, async |session| {
                session.upload(&path, contents_only, destination).await
            })
        };
        copy().map_err(|failure| {
            ProviderDiagnostic::error("file provisioner error", failure.to_string())
        })
    }
}
