//! The state file, its lock and its copies.

use std::os::unix::fs::{MetadataExt, symlink};

use super::*;
use crate::{Backup, write_private};

#[test]
fn a_command_that_saves_nothing_leaves_no_file_and_a_kill_no_empty_one() {
    let directory = TestDirectory::new();
    let (store, _) = directory.locked();
    let killed = directory.killed();
    drop(store);
    assert_eq!(directory.files(), [""; 0]);
    assert!(!killed.read(STATE).is_empty() && !killed.load().unwrap().exists);
    assert_eq!(killed.load().unwrap().fingerprint, directory.load().unwrap().fingerprint);
    assert_eq!(killed.tofu("state list"), (true, String::new()));
}

#[test]
fn a_change_keeps_the_inode_and_lineage_and_leaves_a_private_backup() {
    let directory = TestDirectory::holding(&["a", "b"]);
    let (before, old) = (directory.load().unwrap(), directory.read(STATE));
    let metadata = |name| fs::metadata(directory.path(name)).unwrap();
    let inode = metadata(STATE).ino();
    directory.locked().0.save(&state_of(&["a"])).unwrap();

    let after = directory.load().unwrap();
    assert_eq!((before.state.serial, after.state.serial, names(&after.state)), (1, 2, "a".into()));
    assert_eq!((&after.state.lineage, metadata(STATE).ino()), (&before.state.lineage, inode));
    assert_ne!(after.fingerprint, before.fingerprint);
    assert_eq!(directory.files(), [STATE, "terraform.tfstate.backup"]);
    assert_eq!(directory.read("terraform.tfstate.backup"), old);
    assert_eq!([STATE, "terraform.tfstate.backup"].map(|it| metadata(it).mode() & 0o77), [0, 0]);
}

#[test]
fn an_apply_without_changes_writes_nothing_whatever_the_layout() {
    let directory = TestDirectory::holding(&["a"]);
    let pretty = format!("{:#}", directory.text(STATE).parse::<serde_json::Value>().unwrap());
    directory.write(STATE, &pretty);
    let (mut store, state) = directory.locked();
    store.begin_journal(&state).unwrap();
    store.save(&state_of(&["a"])).unwrap();
    drop(store);
    assert_eq!((directory.files(), directory.text(STATE)), (vec![STATE.to_owned()], pretty));
}

#[test]
fn an_empty_cut_or_damaged_state_is_refused_and_left_alone() {
    let directory = TestDirectory::holding(&["a"]);
    let whole = directory.read(STATE);
    for damaged in [vec![], whole[..40].to_vec(), vec![0; whole.len()], vec![0xfe; 9]] {
        directory.write(STATE, &damaged);
        let mut store = directory.store();
        store.lock("OperationTypePlan", Duration::ZERO).unwrap();
        assert!(store.load().unwrap_err().detail.contains("left as it is"));
        drop(store);
        assert_eq!(directory.read(STATE), damaged);
    }
}

#[test]
fn a_forced_push_over_a_damaged_state_spares_the_backup() {
    let directory = TestDirectory::new();
    directory.write(STATE, "{\"vers");
    directory.write("terraform.tfstate.backup", "the last good copy");
    directory.store().save(&state_of(&["a"])).unwrap();
    assert_eq!(names(&directory.load().unwrap().state), "a");
    assert_eq!(directory.text("terraform.tfstate.backup"), "the last good copy");

    directory.write(STATE, "{\"again");
    directory.store().save(&state_of(&["a"])).unwrap();
    assert_eq!(directory.text("terraform.tfstate.damaged"), "{\"vers");
    assert_eq!(directory.text("terraform.tfstate.damaged.2"), "{\"again");
}

#[test]
fn json_that_is_no_readable_state_spares_the_backup_too() {
    for unreadable in ["{}", r#"{"version":4,"resources":7}"#, r#"{"version":99}"#] {
        let directory = TestDirectory::new();
        directory.write(STATE, unreadable);
        directory.write("terraform.tfstate.backup", "the last good copy");
        let mut store = directory.store();
        store.load().unwrap_err();
        store.save(&state_of(&["a"])).unwrap();
        assert_eq!(directory.text("terraform.tfstate.backup"), "the last good copy");
        assert_eq!(directory.text("terraform.tfstate.damaged"), unreadable);
    }
}

#[test]
fn a_state_torn_at_any_byte_is_recovered_from_the_pending_copy() {
    let old = TestDirectory::holding(&["a"]).read(STATE);
    let new = TestDirectory::holding(&["a", "b"]).read(STATE);
    let directory = TestDirectory::new();
    directory.write(PENDING, &new);
    for copied in 1..=new.len() {
        let mut torn = old.clone();
        torn.resize(new.len(), b' ');
        torn[..copied].copy_from_slice(&new[..copied]);
        torn[0] = 0;
        directory.write(STATE, torn);
        let loaded = directory.load().unwrap();
        assert_eq!((names(&loaded.state), loaded.warnings.len()), ("a b".into(), 1), "{copied}");
    }
    let (mut store, state) = directory.locked();
    store.save(&state).unwrap();
    assert!(directory.load().unwrap().warnings.is_empty() && !directory.path(PENDING).exists());
}

#[test]
fn a_pending_copy_never_overrides_a_whole_state() {
    let directory = TestDirectory::holding(&["by_another_tool"]);
    directory.write(PENDING, TestDirectory::holding(&["stale"]).read(STATE));
    assert_eq!(names(&directory.load().unwrap().state), "by_another_tool");
}

#[test]
fn the_lock_names_its_holder_and_outlasts_a_read_of_the_file() {
    let directory = TestDirectory::holding(&["a"]);
    let (holder, _) = directory.locked();
    directory.read(STATE);
    let error = directory.store().lock("OperationTypePlan", Duration::ZERO).unwrap_err();
    assert!(error.summary.contains("state lock") && error.detail.contains("OperationTypeApply"));
    let (succeeded, printed) = directory.tofu("state rm terraform_data.a");
    assert!(!succeeded && printed.contains("OperationTypeApply"), "{printed}");
    drop(holder);
    assert!(directory.tofu("state rm terraform_data.a").0);
}

#[test]
fn a_lock_of_opentofu_is_respected_and_waited_for() {
    let directory = TestDirectory::new();
    directory.write(
        "main.tf",
        r#"resource "terraform_data" "a" {
          provisioner "local-exec" { command = "touch held; until [ -e go ]; do sleep 0.02; done" }
        }"#,
    );
    std::thread::scope(|threads| {
        let apply = threads.spawn(|| directory.tofu("apply -auto-approve"));
        while !directory.path("held").exists() && !apply.is_finished() {
            std::thread::sleep(Duration::from_millis(20));
        }
        let mut store = directory.store();
        let refused = store.lock("OperationTypePlan", Duration::ZERO);
        directory.write("go", "");
        assert!(refused.unwrap_err().detail.contains("OperationTypeApply"));
        store.lock("OperationTypePlan", Duration::from_secs(120)).unwrap();
        assert_eq!(names(&store.load().unwrap().state), "a");
    });
}

#[test]
fn a_state_that_another_writer_changed_is_not_overwritten() {
    for (is_locked, keeps_inode) in [(true, true), (true, false), (false, true), (false, false)] {
        let directory = TestDirectory::holding(&["a"]);
        let mut store = if is_locked { directory.locked().0 } else { directory.store() };
        let mut ours = store.load().unwrap().state;
        let mut their_state = State { serial: 2, ..ours.clone() };
        their_state.apply_entry(created("theirs"));
        let theirs = firma_state::encode(&their_state).unwrap();
        if !keeps_inode {
            fs::remove_file(directory.path(STATE)).unwrap();
        }
        directory.write(STATE, &theirs);

        ours.apply_entry(created("b"));
        let error = store.save(&ours).unwrap_err();
        assert!(error.detail.contains("firma state push -force"), "{error}");
        assert_eq!(directory.read(STATE), theirs);
        let copy = directory.read_rescue_file();
        assert_eq!(names(&copy), "a b");
        assert!(copy.check_overwrite(&their_state).is_err());
        let error = directory.check_rescue_push(&directory.load().unwrap()).unwrap_err();
        assert!(error.detail.contains("Another command has written"), "{error}");
    }
}

#[test]
fn flags_name_other_files_to_read_write_and_back_up() {
    let directory = TestDirectory::holding(&["a"]);
    let original = directory.read(STATE);
    let save = |flags: StateFlags, wanted: &[&str]| {
        let mut store = directory.backend().store("default", &flags).unwrap();
        store.lock("OperationTypeApply", Duration::ZERO).unwrap();
        assert_eq!(names(&store.load().unwrap().state), "a");
        store.save(&state_of(wanted)).unwrap();
    };
    save(StateFlags { state_out: Some("out".into()), backup: Backup::Off, state: None }, &["a"]);
    let backup = Backup::At("kept".into());
    save(StateFlags { state: Some("out".into()), state_out: None, backup }, &["b"]);
    assert_eq!(directory.files(), ["kept", "out", STATE]);
    assert!(
        directory.text("kept").contains("secret-a") && directory.text("out").contains("secret-b")
    );
    assert_eq!(directory.read(STATE), original);
}

#[test]
fn a_private_file_is_written_through_a_link() {
    let directory = TestDirectory::new();
    symlink("target", directory.path("link")).unwrap();
    write_private(&directory.path("link"), b"plan").unwrap();
    assert!(directory.path("link").is_symlink() && directory.text("target") == "plan");
}
