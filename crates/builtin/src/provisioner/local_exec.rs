//! The `local-exec` provisioner.

use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use firma_model::{Attribute, Block, CancellationToken, ProviderDiagnostic, Provisioner};
use firma_value::{Type, Value};

use super::arguments::{flag, text, texts};
use crate::lines::Lines;
use crate::subprocess::{self, Streams};

static SCHEMA: LazyLock<Arc<Block>> = LazyLock::new(|| {
    Arc::new(Block::from_attributes([
        ("command", Attribute::required(Type::String)),
        ("environment", Attribute::optional(Type::map(Type::String))),
        ("interpreter", Attribute::optional(Type::list(Type::String))),
        ("quiet", Attribute::optional(Type::Bool)),
        ("working_dir", Attribute::optional(Type::String)),
    ]))
});

pub(super) struct LocalExec {
    pub base_dir: PathBuf,
}

impl Provisioner for LocalExec {
    fn schema(&self) -> Arc<Block> {
        SCHEMA.clone()
    }

    fn validate(&self, _config: &Value) -> Vec<ProviderDiagnostic> {
        Vec::new()
    }

    /// An error repeats neither the command nor its output, since either may hold a secret.
    fn run(
        &self,
        config: &Value,
        _: &Value,
        output: &(dyn Fn(&str) + Sync),
        stop: &CancellationToken,
    ) -> Result<(), ProviderDiagnostic> {
        let failure = |what: &str| {
            ProviderDiagnostic::error(
                "local-exec provisioner error",
                format!("The command {what}."),
            )
        };
        let script = text(config, "command").ok_or_else(|| failure("is empty"))?;
        let mut argv = texts(config, "interpreter");
        if argv.is_empty() {
            argv = vec!["/bin/sh", "-c"];
        }
        argv.push(script);
        let dir = self.base_dir.join(text(config, "working_dir").unwrap_or("."));
        if !dir.is_dir() {
            return Err(failure("cannot run, because its working_dir is not a folder that exists"));
        }

        if flag(config, "quiet") == Some(true) {
            output("local-exec: Executing: Suppressed by quiet=true");
        } else {
            output(&format!(
                "Executing: [{}]",
                argv.iter().map(|word| format!("{word:?}")).collect::<Vec<_>>().join(" ")
            ));
        }
        let environment = config.get("environment").and_then(Value::entries).unwrap_or_default();
        let mut lines = Lines::new(output);
        let ended = subprocess::command_in(&dir, argv[0]).and_then(|mut command| {
            command
                .args(&argv[1..])
                .envs(environment.iter().filter_map(|(name, it)| Some((&**name, it.as_str()?))));
            subprocess::run(command, Streams::Merged, |_, chunk| lines.push(chunk), stop, || false)
        });
        match ended {
            Ok(Some(status)) if status.success() => Ok(()),
            Ok(Some(status)) => {
                Err(failure(&format!("{}. Its output is above", subprocess::describe(status))))
            }
            Ok(None) => Err(failure("was interrupted")),
            Err(error) => {
                Err(failure(&format!("cannot run, because its interpreter did not start: {error}")))
            }
        }
    }
}
