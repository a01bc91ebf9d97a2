//! What an apply that is cut off leaves behind.

use firma_state::SequenceNumber;

use super::*;
use crate::local::LocalStore;

/// Stored are `kept` and `old`. The apply moves `old` to `new`, and gets as far as `b?`.
fn interrupted() -> TestDirectory {
    let directory = TestDirectory::holding(&["kept", "old"]);
    let (mut store, _) = directory.locked();
    let journal = store.begin_journal(&state_of(&["kept", "new"])).unwrap();
    let last = [intent("a"), intent("b"), created("a")].map(|entry| journal.append(entry));
    journal.wait_until_durable(last[2]).unwrap();
    directory.killed()
}

/// The journal without the room that it holds.
fn lines(directory: &TestDirectory) -> Vec<u8> {
    directory.text(JOURNAL).trim_end_matches('\0').into()
}

#[test]
fn every_reader_recovers_finished_objects_and_open_intents() {
    let directory = interrupted();
    let loaded = directory.load().unwrap();
    assert_eq!(names(&loaded.state), "a kept new b?");
    let notice = &loaded.warnings[0].detail;
    assert!(notice.contains("Recovered: terraform_data.a."), "{notice}");
    assert!(notice.contains("may exist: terraform_data.b."), "{notice}");

    fs::rename(directory.path(JOURNAL), directory.path("aside")).unwrap();
    assert_ne!(directory.load().unwrap().fingerprint, loaded.fingerprint);
}

#[test]
fn a_journal_under_its_former_hidden_name_is_recovered_and_removed() {
    let directory = interrupted();
    fs::rename(directory.path(JOURNAL), directory.path(".terraform.tfstate.journal")).unwrap();
    let (mut store, state) = directory.locked();
    assert_eq!(names(&state), "a kept new b?");
    store.save(&state).unwrap();
    drop(store);
    assert_eq!(directory.files(), [STATE, "terraform.tfstate.backup"]);
}

#[test]
fn an_intent_holds_room_for_its_result() {
    let directory = interrupted();
    assert!(directory.read(JOURNAL).len() - lines(&directory).len() >= 64 << 10);
}

#[test]
fn a_journal_torn_at_any_byte_gives_the_entries_before_the_tear() {
    let directory = interrupted();
    let whole = lines(&directory);
    for room in [0, 100] {
        let mut seen = Vec::new();
        for length in 0..=whole.len() {
            directory.write(JOURNAL, [&whole[..length], &vec![0; room]].concat());
            let loaded = directory.load().unwrap();
            assert!(loaded.warnings.len() <= 1, "{length}: {}", loaded.warnings);
            seen.push(names(&loaded.state));
        }
        seen.dedup();
        assert_eq!(seen, ["kept old", "kept new a?", "kept new a? b?", "a kept new b?"]);
    }
}

#[test]
fn a_damaged_line_is_reported_and_the_rest_is_recovered() {
    let directory = interrupted();
    let whole = directory.text(JOURNAL);
    directory.write(JOURNAL, whole.replace("terraform_data.b", "terraform_data.x"));
    let loaded = directory.load().unwrap();
    assert_eq!(names(&loaded.state), "a kept new");
    assert!(loaded.warnings[1].summary.contains("damaged"));

    directory.write(JOURNAL, whole.replace("terraform_data.new", "terraform_data.x"));
    assert!(directory.load().unwrap_err().detail.contains("its beginning is damaged"));
}

#[test]
fn a_journal_from_a_newer_firma_is_refused() {
    let directory = TestDirectory::holding(&["a"]);
    directory
        .write(JOURNAL, format!("{:08x} firma-journal 2\n", crc32fast::hash(b"firma-journal 2")));
    assert!(directory.load().unwrap_err().detail.contains("use a newer firma"));
}

#[test]
fn a_journal_on_another_base_is_reported_and_kept_but_not_replayed() {
    let directory = interrupted();
    let journal = directory.read(JOURNAL);
    directory.write(STATE, TestDirectory::holding(&["theirs"]).read(STATE));
    let loaded = directory.load().unwrap();
    assert_eq!(names(&loaded.state), "theirs");
    assert!(loaded.warnings[0].detail.contains("terraform_data.a, terraform_data.b"));

    directory.locked().0.save(&state_of(&["theirs", "c"])).unwrap();
    assert!(directory.load().unwrap().warnings.is_empty());

    let second = interrupted().read(JOURNAL);
    directory.write(JOURNAL, &second);
    directory.locked().0.save(&state_of(&["theirs"])).unwrap();
    assert_eq!(directory.read("terraform.tfstate.journal.orphaned"), journal);
    assert_eq!(directory.read("terraform.tfstate.journal.orphaned.2"), second);
}

#[test]
fn an_edit_that_drops_recovered_objects_leaves_them_in_the_history() {
    let directory = interrupted();
    directory.locked().0.save(&state_of(&["other"])).unwrap();
    let history = directory.backend().history("default").unwrap();
    let all = history.snapshots().unwrap();
    let states = all.iter().map(|it| (it.summary.serial, names(&history.read(it).unwrap())));
    let expected = [(3, "other"), (2, "a kept new b?"), (1, "kept old")];
    assert_eq!(states.collect::<Vec<_>>(), expected.map(|(serial, it)| (serial, it.to_owned())));
}

#[test]
fn an_interrupted_apply_to_another_file_is_not_run_again_from_the_old_state() {
    let directory = interrupted();
    let flags = StateFlags {
        state: Some("old".into()),
        state_out: Some(STATE.into()),
        ..Default::default()
    };
    let error = directory.backend().store("default", &flags).unwrap().load().unwrap_err();
    assert!(error.detail.contains("give -state="), "{error}");
}

#[test]
fn a_second_kill_loses_nothing_of_the_first() {
    let directory = interrupted();
    let (mut store, mut state) = directory.locked();
    let journal = store.begin_journal(&state).unwrap();
    journal.wait_until_durable(journal.append(created("c"))).unwrap();
    assert_eq!(names(&directory.killed().load().unwrap().state), "a c kept new b?");

    state.apply_entry(created("c"));
    store.save(&state).unwrap();
    drop(store);
    assert_eq!(directory.files(), [STATE, "terraform.tfstate.backup"]);
    assert_eq!(names(&directory.load().unwrap().state), "a c kept new b?");
}

#[test]
fn a_kill_between_the_save_and_the_end_of_the_journal_goes_unnoticed() {
    let directory = interrupted();
    fs::hard_link(directory.path(JOURNAL), directory.path("still-there")).unwrap();
    directory.locked().0.save(&state_of(&["final"])).unwrap();
    fs::rename(directory.path("still-there"), directory.path(JOURNAL)).unwrap();
    let loaded = directory.load().unwrap();
    assert_eq!((names(&loaded.state), loaded.warnings.len()), ("final".into(), 0));
}

#[test]
fn a_first_apply_is_recovered_under_one_lineage() {
    let directory = TestDirectory::new();
    let (mut store, state) = directory.locked();
    let journal = store.begin_journal(&state).unwrap();
    journal.wait_until_durable(journal.append(created("a"))).unwrap();
    let killed = directory.killed();
    // A plan comes and goes, and takes the placeholder with it.
    drop(killed.locked());
    let recovered = killed.load().unwrap().state;
    store.save(&state_of(&["a"])).unwrap();
    let saved = directory.load().unwrap().state;
    assert_eq!((names(&recovered), recovered.serial, saved.serial), ("a".into(), 1, 1));
    assert!(!saved.lineage.is_empty() && saved.lineage == recovered.lineage);
}

#[test]
fn entries_from_many_threads_are_all_durable_when_their_waits_end() {
    let directory = TestDirectory::new();
    let (mut store, state) = directory.locked();
    let journal = store.begin_journal(&state).unwrap();
    journal.wait_until_durable(SequenceNumber::default()).unwrap();
    std::thread::scope(|threads| {
        for thread in 0..8 {
            let journal = &journal;
            threads.spawn(move || {
                for name in (0..10).map(|step| format!("r{thread}_{step}")) {
                    journal.wait_until_durable(journal.append(intent(&name))).unwrap();
                    journal.wait_until_durable(journal.append(created(&name))).unwrap();
                }
            });
        }
    });
    let state = directory.killed().load().unwrap().state;
    assert_eq!((state.resources.len(), state.record.unfinished_creates.len()), (80, 0));
}

fn folding_at_once(directory: &TestDirectory) -> LocalStore {
    let (root, flags) = (directory.dir.path(), StateFlags::default());
    let mut store =
        LocalStore::new(root, STATE.as_ref(), &flags, &Default::default(), &Default::default());
    store.fold_interval = Duration::ZERO;
    store
}

#[test]
fn a_long_apply_folds_its_journal_into_the_state_as_it_goes() {
    let directory = TestDirectory::holding(&["kept"]);
    let mut store = folding_at_once(&directory);
    let state = store.load().unwrap().state;
    let journal = store.begin_journal(&state).unwrap();
    journal.wait_until_durable(journal.append(created("a"))).unwrap();
    // The thread folds before it takes the next entry.
    journal.wait_until_durable(journal.append(intent("b"))).unwrap();
    drop(store);
    assert!(directory.text(STATE).contains("secret-a"));
    assert!(!directory.text("terraform.tfstate.backup").contains("secret-a"));
    assert_eq!(names(&directory.load().unwrap().state), "a kept b?");
}

#[test]
fn a_create_that_began_before_the_last_fold_is_named() {
    for entries in [vec![intent("slow")], vec![intent("slow"), created("a")]] {
        let directory = TestDirectory::holding(&["kept"]);
        let mut store = folding_at_once(&directory);
        let state = store.load().unwrap().state;
        let journal = store.begin_journal(&state).unwrap();
        entries
            .into_iter()
            .for_each(|entry| journal.wait_until_durable(journal.append(entry)).unwrap());
        drop(store);
        assert!(directory.text(STATE).contains("terraform_data.slow"));
        let notices = directory.load().unwrap().warnings;
        assert!(notices[0].detail.contains("may exist: terraform_data.slow."), "{notices}");
    }
}

#[test]
fn the_refusal_of_a_damaged_state_names_the_work_in_its_journal() {
    for damaged in ["{\"vers", ""] {
        let directory = interrupted();
        directory.write(STATE, damaged);
        let error = directory.load().unwrap_err();
        assert!(error.detail.contains("terraform_data.a, terraform_data.b"), "{error}");
    }
}

#[test]
fn entries_go_to_the_rescue_file_once_the_journal_cannot_be_written() {
    let directory = TestDirectory::holding(&["kept"]);
    let (mut store, state) = directory.locked();
    fs::create_dir(directory.path(JOURNAL)).unwrap();
    let journal = store.begin_journal(&state).unwrap();
    for (entry, expected) in [(intent("a"), "kept a?"), (created("a"), "a kept")] {
        let error = journal.wait_until_durable(journal.append(entry)).unwrap_err();
        assert!(error.detail.contains(JOURNAL), "{error}");
        assert_eq!(names(&directory.read_rescue_file()), expected);
    }
    store.save(&state_of(&["kept", "a"])).unwrap();
    assert!(
        directory.text(STATE).contains("secret-a") && !directory.path("errored.tfstate").exists()
    );
}

#[test]
fn a_verification_fails_without_a_trace_if_the_state_cannot_be_written() {
    let block_journal =
        |directory: &TestDirectory| fs::create_dir(directory.path(JOURNAL)).unwrap();
    let change_state = |directory: &TestDirectory| {
        directory.write(STATE, TestDirectory::holding(&["b"]).read(STATE))
    };
    let faults: [(fn(&TestDirectory), _); 2] =
        [(block_journal, JOURNAL), (change_state, "changed it")];
    for (inject_fault, expected) in faults {
        let directory = TestDirectory::holding(&["a"]);
        let (mut store, state) = directory.locked();
        inject_fault(&directory);
        let before = (directory.files(), directory.read(STATE));
        let error = store.begin_journal(&state).unwrap().verify_writable().unwrap_err();
        assert!(error.detail.contains(expected), "{error}");
        assert!(error.detail.contains("Nothing was changed"), "{error}");
        store.save(&state_of(&["refreshed"])).unwrap();
        assert_eq!((directory.files(), directory.read(STATE)), before);
    }
}

#[test]
fn a_kill_after_the_verification_keeps_saved_plans_valid() {
    let directory = TestDirectory::holding(&["a"]);
    let fingerprint = directory.load().unwrap().fingerprint;
    let (mut store, state) = directory.locked();
    store.begin_journal(&state).unwrap().verify_writable().unwrap();
    assert!(directory.path(JOURNAL).exists());
    let loaded = directory.killed().load().unwrap();
    assert_eq!((loaded.fingerprint, loaded.warnings.len()), (fingerprint, 0));
}

#[test]
fn the_rescue_file_replaces_its_own_journal_and_no_later_write() {
    let directory = TestDirectory::holding(&["a"]);
    let (mut store, state) = directory.locked();
    let journal = store.begin_journal(&state).unwrap();
    journal.wait_until_durable(journal.append(created("b"))).unwrap();
    let obstacle = directory.path("terraform.tfstate.pending.firma-draft");
    fs::create_dir(&obstacle).unwrap();
    let error = store.save(&state_of(&["a", "b", "c"])).unwrap_err();
    assert!(error.detail.contains("firma state push /"), "{error}");
    drop(store);
    fs::remove_dir(obstacle).unwrap();
    directory.check_rescue_push(&directory.load().unwrap()).unwrap();

    directory.locked().0.save(&state_of(&["a", "b", "other"])).unwrap();
    let error = directory.check_rescue_push(&directory.load().unwrap()).unwrap_err();
    assert!(error.detail.contains("Another command has written"), "{error}");
}

#[test]
fn the_journal_of_version_1_is_replayed() {
    let fixture = |name| format!("{}/fixtures/journal-1.{name}", env!("CARGO_MANIFEST_DIR"));
    let directory = TestDirectory::new();
    directory.write(STATE, fs::read(fixture("base")).unwrap());
    directory.write(JOURNAL, fs::read(fixture("journal")).unwrap());
    assert_eq!(names(&directory.load().unwrap().state), "a kept new b?");
}
