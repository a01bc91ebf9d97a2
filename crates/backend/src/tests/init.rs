//! Backend settings, migration and workspaces.

use firma_config::EarlyScope;
use firma_syntax::Diagnostics;
use firma_value::Value;

use super::*;
use crate::{BackendSetup, DataDir, Declared, Dialogue, read_remote_state};

const NO_BLOCK: &str = "";

fn local(arguments: &str) -> String {
    let variable = "variable \"v\" { default = \"v.tfstate\" }";
    format!("{variable}\nterraform {{\nbackend \"local\" {{ {arguments} }}\n}}\n")
}

impl TestDirectory {
    /// With options, as `init` does, answering its question with yes. Without, as other commands do.
    fn settings(&self, config: &str, init: Option<BackendSetup>) -> Result<Settings, Diagnostics> {
        let (module, inputs) = root_module(config);
        let scope = EarlyScope::new(&module, &inputs, "default");
        let block = module.backend.as_ref();
        let block = block.map(|it| Declared { kind: &it.kind, body: &it.body, span: &it.span });
        let (root, data) = (self.dir.path(), DataDir::new(self.path(".terraform")));
        let dialogue =
            Dialogue { confirm: &|_| Ok(true), warn: &|_| (), control: &Default::default() };
        match init {
            Some(it) => data.initialize(root, block, &scope, &it, &self.encryption, dialogue),
            None => data.backend(block, &scope),
        }
    }

    fn options(&self, overrides: &[&str]) -> BackendSetup {
        let overrides = overrides.iter().map(ToString::to_string);
        let lock_timeout = Some(Duration::ZERO);
        BackendSetup { overrides: overrides.collect(), lock_timeout, ..BackendSetup::default() }
    }
}

#[test]
fn overrides_are_remembered_until_the_block_changes() {
    let directory = TestDirectory::new();
    let block = local("path = var.v");
    let needs_init = |config: &str| {
        let errors = directory.settings(config, None).unwrap_err();
        assert_eq!(errors[0].summary, "Backend initialization required");
    };
    needs_init(&block);
    directory.write("file.hcl", "path = \"file\"\r\nworkspace_dir = \"w\"");
    let set =
        directory.settings(&block, Some(directory.options(&["file.hcl", "path=flag"]))).unwrap();
    assert_eq!((set.text("path"), set.text("workspace_dir")), (Some("flag"), Some("w")));
    assert_eq!(directory.settings(&block, None).unwrap(), set);
    assert_eq!(directory.settings(&block, Some(directory.options(&[]))).unwrap(), set);
    needs_init(&local(""));
    needs_init(NO_BLOCK);
}

#[test]
fn each_tool_accepts_the_init_of_the_other() {
    let block = local(r#"workspace_dir = "é""#);
    let (ours, theirs) = (TestDirectory::new(), TestDirectory::new());
    let options = || Some(ours.options(&["path=given"]));
    ours.write("main.tf", &block);
    let settings = ours.settings(&block, options()).unwrap();
    let (succeeded, printed) = ours.tofu("apply -auto-approve");
    assert!(succeeded && ours.path("given").exists(), "{printed}");

    theirs.write("main.tf", &block);
    assert!(theirs.tofu("init -backend-config=path=given").0);
    let saved = theirs.read(".terraform/terraform.tfstate");
    assert_eq!(theirs.settings(&block, None).unwrap(), settings);
    theirs.settings(&block, options()).unwrap();
    assert_eq!(theirs.read(".terraform/terraform.tfstate"), saved);
}

#[test]
fn a_state_moves_only_when_asked_to() {
    let directory = TestDirectory::holding(&["a"]);
    let lineage = directory.load().unwrap().state.lineage;
    directory.settings(&local(r#"path = "one""#), Some(directory.options(&[]))).unwrap();
    assert_eq!(directory.files(), [".terraform", "one", "terraform.tfstate.backup"]);

    let two = local(r#"path = "two""#);
    let errors = directory.settings(&two, Some(directory.options(&[]))).unwrap_err();
    assert!(errors[0].detail.contains("-migrate-state"));
    let migrate = || Some(BackendSetup { migrate_state: true, ..directory.options(&[]) });
    directory.settings(&two, migrate()).unwrap();
    assert_eq!(directory.read("two"), directory.read("one"));

    directory.settings(NO_BLOCK, migrate()).unwrap();
    assert_eq!(directory.settings(NO_BLOCK, None).unwrap(), Settings::default());
    let back = directory.load().unwrap().state;
    assert_eq!((names(&back), back.lineage), ("a".into(), lineage));
}

#[test]
fn a_state_that_is_only_in_its_journal_moves_too() {
    let directory = TestDirectory::new();
    let (mut store, state) = directory.locked();
    let journal = store.begin_journal(&state).unwrap();
    journal.wait_until_durable(journal.append(created("a"))).unwrap();
    drop(store);
    assert_eq!(directory.files(), [JOURNAL]);
    directory.settings(&local(r#"path = "one""#), Some(directory.options(&[]))).unwrap();
    assert!(directory.text("one").contains("secret-a") && !directory.path(JOURNAL).exists());
}

#[test]
fn an_emptied_state_is_passed_over_only_if_the_new_place_has_one() {
    let directory = TestDirectory::holding(&["a"]);
    let (block, whole) = (local(r#"path = "one""#), directory.read(STATE));
    directory.write(STATE, "");
    let errors = directory.settings(&block, Some(directory.options(&[]))).unwrap_err();
    assert!(errors[0].detail.contains("is empty"), "{errors}");
    directory.write("one", whole);
    directory.settings(&block, Some(directory.options(&[]))).unwrap();
}

#[test]
fn reconfigure_copies_nothing() {
    let directory = TestDirectory::holding(&["a"]);
    directory.settings(&local(r#"path = "one""#), Some(directory.options(&[]))).unwrap();
    let options = BackendSetup { reconfigure: true, ..directory.options(&[]) };
    directory.settings(&local(r#"path = "two""#), Some(options)).unwrap();
    assert!(directory.path("one").exists() && !directory.path("two").exists());
}

#[test]
fn what_is_not_supported_is_refused_by_name() {
    let directory = TestDirectory::new();
    for (config, overrides, expected) in [
        ("terraform {\nbackend \"gcs\" {}\n}".to_owned(), &[][..], "no \"gcs\" backend"),
        (local("bucket = 1"), &[], "bucket"),
        (local(""), &["bucket=b"], "\"bucket\" of the local backend does not exist"),
        (local("path = []"), &[], "must be a string"),
        (local("path = sensitive(\"p\")"), &[], "is sensitive"),
    ] {
        let errors = directory.settings(&config, Some(directory.options(overrides))).unwrap_err();
        assert!(errors.to_string().contains(expected), "{errors}");
    }
    assert_eq!(directory.files(), [""; 0]);
}

#[test]
fn workspaces_have_their_own_states_which_others_can_read() {
    let directory = TestDirectory::holding(&["a"]);
    let backend = directory.backend();
    backend.create_workspace("dev", None, None).unwrap();
    for name in ["dev", "default", "..", "a/b", ""] {
        assert!(backend.create_workspace(name, None, None).is_err(), "{name}");
    }
    backend.store("dev", &StateFlags::default()).unwrap().save(&state_of(&["b"])).unwrap();
    assert_eq!(backend.workspaces().unwrap(), ["default", "dev"]);

    let config = Value::object([("path", Value::string(STATE))]);
    let remote = |workspace| {
        let root = directory.dir.path();
        read_remote_state(
            root,
            "local",
            &config,
            workspace,
            &directory.encryption,
            None,
            &Default::default(),
        )
        .unwrap()
    };
    assert_eq!([remote("default"), remote("dev")].map(|it| names(&it.state)), ["a", "b"]);

    assert!(
        backend.delete_workspace("default").is_err() && backend.delete_workspace("..").is_err()
    );
    backend.delete_workspace("dev").unwrap();
    assert!(!remote("dev").exists);
    assert_eq!(backend.workspaces().unwrap(), ["default"]);
}
