mod encryption;
mod history;
mod init;
mod journal;
mod snapshot;
mod uploads;

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use firma_config::{Inputs, Loader, Module};
use firma_model::StoredAttributes;
use firma_state::{
    Instance, JournalEntry, LoadedState, Object, State, StateStore, UnfinishedCreate,
};
use firma_syntax::Diagnostic;
use tempfile::TempDir;

use crate::{Backend, Encryption, Settings, StateFlags};

const STATE: &str = "terraform.tfstate";
const JOURNAL: &str = "terraform.tfstate.journal";
const PENDING: &str = "terraform.tfstate.pending";

/// A configuration's directory, with the default backend.
struct TestDirectory {
    dir: TempDir,
    encryption: Encryption,
}

impl TestDirectory {
    fn new() -> Self {
        Self { dir: TempDir::new().unwrap(), encryption: Encryption::default() }
    }

    /// One whose state has these objects.
    fn holding(names: &[&str]) -> Self {
        let directory = Self::new();
        directory.locked().0.save(&state_of(names)).unwrap();
        directory
    }

    fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(name), bytes).unwrap();
    }

    /// All but the histories.
    fn files(&self) -> Vec<String> {
        let entries = fs::read_dir(self.dir.path()).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.retain(|name| !name.ends_with(".history"));
        names.sort();
        names
    }

    fn backend(&self) -> Backend {
        Backend::new(self.dir.path(), &Settings::default(), &self.encryption).unwrap()
    }

    fn store(&self) -> Box<dyn StateStore> {
        self.backend().store("default", &StateFlags::default()).unwrap()
    }

    fn load(&self) -> Result<LoadedState, Diagnostic> {
        self.store().load()
    }

    /// As an apply begins.
    fn locked(&self) -> (Box<dyn StateStore>, State) {
        let mut store = self.store();
        store.lock("OperationTypeApply", Duration::ZERO).unwrap();
        let state = store.load().unwrap().state;
        (store, state)
    }

    fn read_rescue_file(&self) -> State {
        firma_state::decode("errored.tfstate", &self.read("errored.tfstate")).unwrap().0
    }

    /// What `state push errored.tfstate` checks.
    fn check_rescue_push(&self, stored: &LoadedState) -> Result<(), Diagnostic> {
        let mut state = self.read_rescue_file();
        let revisions = state.record.replaces_revisions.take();
        stored.check_push(&state, revisions.as_deref())
    }

    /// What a kill at this moment would leave.
    fn killed(&self) -> Self {
        let copy = Self { encryption: self.encryption.clone(), ..Self::new() };
        self.files().iter().for_each(|name| copy.write(name, self.read(name)));
        copy
    }

    /// Runs OpenTofu here. Returns whether it succeeded, and all that it printed.
    fn tofu(&self, arguments: &str) -> (bool, String) {
        let mut command = Command::new("tofu");
        command.args(arguments.split(' ')).current_dir(self.dir.path());
        let output = command.env("TF_CLI_ARGS", "-no-color").output().expect("tofu is on PATH");
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        (output.status.success(), printed)
    }
}

fn intent(name: &str) -> JournalEntry {
    let addr = format!("terraform_data.{name}").parse().unwrap();
    JournalEntry::Intent { addr, create: UnfinishedCreate::default() }
}

fn created(name: &str) -> JournalEntry {
    let attributes = serde_json::json!({"id": format!("secret-{name}")});
    let attributes =
        StoredAttributes::Json(serde_json::value::to_raw_value(&attributes).unwrap().into());
    let current = Some(Arc::new(Object { attributes, ..Object::default() }));
    JournalEntry::Instance {
        addr: intent(name).addr().clone(),
        provider: "provider.terraform".parse().unwrap(),
        instance: Instance { current, ..Instance::default() },
    }
}

fn state_of(names: &[&str]) -> State {
    let mut state = State::default();
    names.iter().for_each(|name| state.apply_entry(created(name)));
    state
}

/// The names of the objects, then those of the unfinished creates with a `?`.
fn names(state: &State) -> String {
    let objects = state.resources.keys().map(|addr| addr.name.name.to_string());
    let unfinished = state.record.unfinished_creates.keys();
    let unfinished = unfinished.map(|addr| format!("{}?", addr.resource.name.name));
    objects.chain(unfinished).collect::<Vec<_>>().join(" ")
}

fn root_module(text: &str) -> (Module, Inputs) {
    let (module, diagnostics) = Loader::in_memory([("main.tf", text)]).root();
    assert!(!diagnostics.has_errors(), "{diagnostics}");
    (module, Inputs::default())
}
