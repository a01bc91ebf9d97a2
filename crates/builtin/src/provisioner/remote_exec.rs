//! The `remote-exec` provisioner.

use std::path::PathBuf;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use firma_model::{Attribute, Block, CancellationToken, ProviderDiagnostic, Provisioner};
use firma_value::{Type, Value};

use super::arguments::{exactly_one_of, local_path, text, texts};
use super::ssh::{Failure, Session, with_session};

const SOURCES: [&str; 3] = ["inline", "script", "scripts"];
/// A script may have begun a reboot, after which the host says no more.
const WIPE_PATIENCE: Duration = Duration::from_secs(10);

static SCHEMA: LazyLock<Arc<Block>> = LazyLock::new(|| {
    Arc::new(Block::from_attributes([
        ("inline", Attribute::optional(Type::list(Type::String))),
        ("script", Attribute::optional(Type::String)),
        ("scripts", Attribute::optional(Type::list(Type::String))),
    ]))
});

pub(super) struct RemoteExec {
    pub base_dir: PathBuf,
}

impl RemoteExec {
    fn scripts(&self, config: &Value) -> Result<Vec<Vec<u8>>, Failure> {
        let inline = texts(config, "inline");
        if !inline.is_empty() {
            return Ok(vec![(inline.join("\n") + "\n").into_bytes()]);
        }
        let read = |path: &str| {
            std::fs::read(local_path(&self.base_dir, path))
                .map_err(|error| format!("{path} cannot be read: {error}.").into())
        };
        text(config, "script").into_iter().chain(texts(config, "scripts")).map(read).collect()
    }
}

impl Provisioner for RemoteExec {
    fn schema(&self) -> Arc<Block> {
        SCHEMA.clone()
    }

    fn validate(&self, config: &Value) -> Vec<ProviderDiagnostic> {
        exactly_one_of(config, &SOURCES).err().into_iter().collect()
    }

    fn run(
        &self,
        config: &Value,
        connection: &Value,
        output: &(dyn Fn(&str) + Sync),
        stop: &CancellationToken,
    ) -> Result<(), ProviderDiagnostic> {
        exactly_one_of(config, &SOURCES)?;
        let ran = self.scripts(config).and_then(|scripts| {
            with_session(connection, output, stop, async |session| {
                for script in scripts {
                    execute(session, &script, output).await?;
                }
                Ok(())
            })
        });
        ran.map_err(|failure| {
            ProviderDiagnostic::error("remote-exec provisioner error", failure.to_string())
        })
    }
}

async fn execute(
    session: &Session<'_>,
    script: &[u8],
    output: &(dyn Fn(&str) + Sync),
) -> Result<(), Failure> {
    let shebang =
        if session.connection.windows || script.starts_with(b"#!") { "" } else { "#!/bin/sh\n" };
    let path = session.connection.script_path();
    session.upload_script(&[shebang.as_bytes(), script].concat(), &path).await?;
    let outcome = session.run(&session.word(&path)?, output).await;
    // The script may hold secrets. Emptying it works on every platform, and failing to is not the
    // script's failure.
    drop(tokio::time::timeout(WIPE_PATIENCE, session.upload_script(b"", &path)).await);
    outcome
}
