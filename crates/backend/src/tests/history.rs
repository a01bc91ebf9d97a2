//! The history, and what it says about an empty state file.

use std::os::unix::fs::MetadataExt;

use super::*;

#[test]
fn the_history_is_bounded_and_private() {
    let directory = TestDirectory::new();
    for number in 1..=25 {
        directory.locked().0.save(&state_of(&[&format!("n{number}")])).unwrap();
    }
    let history = directory.backend().history("default").unwrap();
    let all = history.snapshots().unwrap();
    let serials: Vec<_> = all.iter().map(|it| it.summary.serial).collect();
    assert_eq!(serials, (6..=25).rev().collect::<Vec<_>>());
    assert_eq!(names(&history.read(&all[19]).unwrap()), "n6");
    let paths = [&all[0].path, all[0].path.parent().unwrap()];
    assert_eq!(paths.map(|path| fs::metadata(path).unwrap().mode() & 0o77), [0, 0]);
}

/// Each method is `clear`, or the name of a passphrase.
fn load_encryption(method: &str, fallback: Option<&str>) -> Encryption {
    let reference = |name| match name {
        "clear" => "method.unencrypted.clear".to_owned(),
        name => format!("method.aes_gcm.{name}"),
    };
    let declare = |name| {
        format!(
            r#"key_provider "pbkdf2" "{name}" {{
              passphrase    = "{name} sixteen characters"
              iterations    = 200000
              hash_function = "sha256"
            }}
            method "aes_gcm" "{name}" {{ keys = key_provider.pbkdf2.{name} }}
            "#
        )
    };
    let fallback =
        fallback.map_or_default(|name| format!("fallback {{ method = {} }}", reference(name)));
    let settings = format!(
        "{}method \"unencrypted\" \"clear\" {{}}\nstate {{\nmethod = {}\n{fallback}\n}}",
        ["old", "new"].map(declare).concat(),
        reference(method)
    );
    let (module, inputs) = root_module("");
    let scope = firma_config::EarlyScope::new(&module, &inputs, "default");
    Encryption::load(None, Some(&settings), &scope).unwrap()
}

#[test]
fn snapshots_and_backups_follow_each_change_of_the_encryption_method() {
    let mut directory = TestDirectory::holding(&["a"]);
    let backup = "terraform.tfstate.1700000000.backup";
    directory.write(backup, directory.read(STATE));
    let mut expected = "a".to_owned();
    for (method, fallback) in [("old", "clear"), ("new", "old"), ("clear", "new")] {
        directory.encryption = load_encryption(method, Some(fallback));
        directory.locked().0.save(&state_of(&[method])).unwrap();
        expected.insert_str(0, method);

        directory.encryption = load_encryption(method, None);
        let history = directory.backend().history("default").unwrap();
        let snapshots = history.snapshots().unwrap();
        let states = snapshots.iter().map(|snapshot| names(&history.read(snapshot).unwrap()));
        assert_eq!(states.collect::<String>(), expected);
        for name in [backup, "terraform.tfstate.backup"] {
            directory.encryption.state().open(name, directory.read(name)).unwrap();
        }
    }
}

#[test]
fn an_empty_file_is_new_unless_something_shows_that_it_held_an_object() {
    let directory = TestDirectory::new();
    directory.write(STATE, "");
    assert!(!directory.load().unwrap().exists);
    let (mut store, state) = directory.locked();
    let journal = store.begin_journal(&state).unwrap();
    journal.wait_until_durable(journal.append(created("a"))).unwrap();
    assert_eq!(names(&directory.killed().load().unwrap().state), "a");

    let emptied = TestDirectory::new();
    emptied.write(STATE, "");
    emptied.write("terraform.tfstate.1.backup", TestDirectory::holding(&[]).read(STATE));
    assert!(emptied.load().is_ok());
    emptied.write("terraform.tfstate.1.backup", TestDirectory::holding(&["a"]).read(STATE));
    assert!(emptied.load().unwrap_err().detail.contains("1.backup shows"));
}

#[test]
fn a_snapshot_of_the_first_release_is_found_by_its_name() {
    let directory = TestDirectory::new();
    fs::create_dir(directory.path(".terraform.tfstate.history")).unwrap();
    let state = include_bytes!("../../fixtures/journal-1.base");
    directory.write(".terraform.tfstate.history/3-7-1-0badf00d.tfstate", state);
    directory.write(".terraform.tfstate.history/notes.txt", "");
    let history = directory.backend().history("default").unwrap();
    let all = history.snapshots().unwrap();
    assert!(all.len() == 1 && all[0].summary == crate::Summary { serial: 7, instances: 1 });
    assert!(!history.read(&all[0]).unwrap().is_empty());
}
