//! Sets up a provider behind a script that notes each start.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use firma_model::*;
use firma_plugin::{Binary, Options, Plugins};
use firma_value::{Type, Value};
use tempfile::TempDir;

pub struct Bench {
    pub dir: TempDir,
    pub source: ProviderSource,
}

pub fn real_binary(name: &str, version: &str) -> PathBuf {
    let testbed =
        PathBuf::from(std::env::var_os("FIRMA_TESTBED").expect("run the tests with scripts/test"));
    let only_entry = |dir: PathBuf| fs::read_dir(dir).unwrap().next().unwrap().unwrap().path();
    only_entry(only_entry(
        testbed.join(format!("mirror/registry.opentofu.org/hashicorp/{name}/{version}")),
    ))
}

impl Bench {
    pub fn real(name: &str, version: &str) -> Self {
        Self::scripted(name, &format!("exec '{}'", real_binary(name, version).display()))
    }

    pub fn random() -> Self {
        Self::real("random", "3.9.0")
    }

    pub fn scripted(name: &str, script: &str) -> Self {
        let bench = Self {
            dir: tempfile::tempdir().unwrap(),
            source: ProviderSource::from_local_name(name),
        };
        let (text, path) = (bench.dir.path().join("text"), bench.dir.path().join("provider"));
        fs::write(
            &text,
            format!("#!/bin/sh\necho $$ $PLUGIN_UNIX_SOCKET_DIR >> starts\n{script}\n"),
        )
        .unwrap();
        fs::set_permissions(&text, fs::Permissions::from_mode(0o755)).unwrap();
        // A file that this process wrote may still be open in a child that another test is forking.
        assert!(std::process::Command::new("cp").arg(text).arg(path).status().unwrap().success());
        bench
    }

    pub fn cache_dir(&self) -> PathBuf {
        self.dir.path().join("cache")
    }

    pub fn plugins(&self) -> Plugins {
        self.plugins_with_hash("aa")
    }

    pub fn plugins_with_hash(&self, sha256: &str) -> Plugins {
        let path = self.dir.path().join("provider");
        let binary =
            Binary { source: self.source.clone(), version: None, path, sha256: sha256.into() };
        Plugins::new(
            vec![binary],
            Options { cache_dir: Some(self.cache_dir()), working_dir: self.dir.path().into() },
        )
    }

    /// The process id and the socket folder of each start so far.
    pub fn starts(&self) -> Vec<(rustix::process::Pid, PathBuf)> {
        let text = fs::read_to_string(self.dir.path().join("starts")).unwrap_or_default();
        let pairs = text.lines().map(|line| line.split_once(' ').unwrap());
        pairs
            .map(|(id, dir)| {
                (rustix::process::Pid::from_raw(id.parse().unwrap()).unwrap(), dir.into())
            })
            .collect()
    }

    pub fn configure(
        &self,
        plugins: &Plugins,
        key: InstanceKey,
        arguments: &[(&str, Value)],
    ) -> Arc<dyn Provider> {
        let config = filled(&plugins.schema_source(&self.source).unwrap().provider(), arguments);
        ok(plugins.configure_provider(
            &ProviderConfig::from_source(self.source.clone()),
            &key,
            &config,
        ))
    }

    pub fn block(&self, plugins: &Plugins, mode: Mode, type_name: &str) -> Arc<Block> {
        plugins
            .schema_source(&self.source)
            .unwrap()
            .resource(mode, type_name)
            .unwrap()
            .unwrap()
            .block
            .clone()
    }
}

pub fn filled(block: &Block, arguments: &[(&str, Value)]) -> Value {
    arguments.iter().fold(block.empty_value(), |object, (name, value)| {
        object.with_attribute(*name, value.clone())
    })
}

pub fn subject(type_name: &str) -> ResourceRequestContext<'_> {
    static ADDR: LazyLock<InstanceAddr> = LazyLock::new(|| "a.b".parse().unwrap());
    ResourceRequestContext { addr: &ADDR, type_name, provider_meta: None }
}

#[track_caller]
pub fn ok<T>(reply: ProviderResponse<T>) -> T {
    assert!(!reply.has_errors(), "{:?}", reply.diagnostics);
    reply.value.unwrap()
}

pub fn null() -> Value {
    Value::null(Type::Dynamic)
}

pub fn try_create(
    provider: &dyn Provider,
    type_name: &str,
    config: &Value,
) -> ProviderResponse<AppliedChange> {
    let planned =
        ok(provider.plan_change(subject(type_name), &ResourceObject::new(null()), config, config));
    provider.apply_change(subject(type_name), &null(), &planned.object, config)
}

pub fn text<'a>(object: &'a Value, name: &str) -> &'a str {
    object.get(name).unwrap().as_str().unwrap()
}
