//! Uploads that fail, are retried or hang.

use std::collections::VecDeque;
use std::sync::mpsc::{self, Receiver, Sender};

use firma_state::Journal;
use parking_lot::Mutex;

use super::*;
use crate::lock_info::LockInfo;
use crate::remote::{Attempt, Fault, LocalFiles, RemoteStore, Slot};
use crate::{Cipher, RunControl};

/// What the service does with one upload.
enum Response {
    Accept,
    Reject(Fault),
    /// Stores the upload, and returns an error.
    AcceptAndFail,
    /// Signals on the sender, and accepts the upload once the receiver has a message.
    Block(Sender<()>, Receiver<()>),
}

fn forbid() -> Response {
    Response::Reject(Fault::Lasting("forbidden".into()))
}

/// Accepts every upload after its scripted responses.
#[derive(Clone, Default)]
struct MockService {
    bytes: Arc<Mutex<Option<Vec<u8>>>>,
    responses: Arc<Mutex<VecDeque<Response>>>,
}

impl Slot for MockService {
    fn location(&self) -> String {
        "the service".into()
    }

    fn get(&mut self) -> Result<Option<Vec<u8>>, Fault> {
        Ok(self.bytes.lock().clone())
    }

    fn put(&mut self, bytes: &[u8]) -> Result<(), Fault> {
        let response = self.responses.lock().pop_front();
        let result = match response.unwrap_or(Response::Accept) {
            Response::Accept => Ok(()),
            Response::Reject(fault) => return Err(fault),
            Response::AcceptAndFail => Err(Fault::Lasting("bad gateway".into())),
            Response::Block(started, release) => {
                started.send(()).unwrap();
                release.recv().map_err(|_| Fault::Lasting("closed".into()))
            }
        };
        *self.bytes.lock() = Some(bytes.to_vec());
        result
    }

    fn delete(&mut self) -> Result<(), Fault> {
        Ok(())
    }

    fn lock(&mut self, _: &LockInfo) -> Result<Attempt, Fault> {
        Ok(Attempt::Taken)
    }

    fn unlock(&mut self) -> Result<(), Fault> {
        Ok(())
    }

    fn force_unlock(&mut self, _: &str) -> Result<(), Fault> {
        Ok(())
    }
}

/// A service that has the object `a` at serial 5.
struct Fixture {
    directory: TestDirectory,
    service: MockService,
    control: RunControl,
}

impl Fixture {
    fn new(responses: impl IntoIterator<Item = Response>) -> Self {
        let service = MockService::default();
        *service.bytes.lock() =
            firma_state::encode_with_serial(&state_of(&["a"]), "lineage", 5).ok();
        service.responses.lock().extend(responses);
        Self { directory: TestDirectory::new(), service, control: RunControl::default() }
    }

    fn open_store(&self) -> RemoteStore {
        let files =
            LocalFiles { root: self.directory.dir.path().into(), history: None, backup: None };
        let slot = Box::new(self.service.clone());
        RemoteStore::new(slot, &Cipher::default(), files, Vec::new(), &self.control)
    }

    fn load(&self) -> LoadedState {
        self.open_store().load().unwrap()
    }

    fn begin_apply(&self) -> (RemoteStore, Arc<dyn Journal>, State) {
        let mut store = self.open_store();
        let state = store.load().unwrap().state;
        let journal = store.begin_journal(&state).unwrap();
        (store, journal, state)
    }

    /// The next upload blocks. Returns a receiver for its start, and a sender that releases it.
    fn block_next_upload(&self) -> (Receiver<()>, Sender<()>) {
        let ((started, has_started), (release, is_released)) = (mpsc::channel(), mpsc::channel());
        self.service.responses.lock().push_back(Response::Block(started, is_released));
        (has_started, release)
    }
}

#[test]
fn a_failed_verification_leaves_the_store_and_the_directory_unchanged() {
    let fixture = Fixture::new([forbid()]);
    let revision = fixture.load().revision;
    let (mut store, journal, mut state) = fixture.begin_apply();
    let error = journal.verify_writable().unwrap_err();
    assert!(error.detail.contains("forbidden. Nothing was changed"), "{error}");
    state.apply_entry(created("refreshed"));
    store.save(&state).unwrap();
    assert_eq!((fixture.load().revision, fixture.directory.files()), (revision, Vec::new()));
}

#[test]
fn a_verification_keeps_saved_plans_valid_and_leaves_nothing_to_recover() {
    for response in [Response::Accept, Response::AcceptAndFail] {
        let fixture = Fixture::new([response]);
        let before = fixture.load();
        let (mut store, journal, state) = fixture.begin_apply();
        let _ = journal.verify_writable();
        store.save(&state).unwrap();
        let after = fixture.load();
        assert_eq!((after.state.serial, &after.fingerprint), (6, &before.fingerprint));
        assert!(after.warnings.is_empty() && after.state.has_same_content(&before.state));

        let (mut store, _, mut state) = fixture.begin_apply();
        state.apply_entry(created("b"));
        store.save(&state).unwrap();
        assert_ne!(fixture.load().fingerprint, before.fingerprint);
    }
}

#[test]
fn a_verification_keeps_the_notice_of_an_earlier_apply() {
    let fixture = Fixture::new([]);
    let (store, journal, _) = fixture.begin_apply();
    journal.wait_until_durable(journal.append(created("b"))).unwrap();
    drop(store);
    let (_store, journal, _) = fixture.begin_apply();
    journal.verify_writable().unwrap();
    assert!(fixture.load().warnings[0].detail.contains("Recovered: terraform_data.b."));
}

#[test]
fn the_journal_is_unhealthy_only_until_a_retry_succeeds() {
    let fixture = Fixture::new([Response::Reject(Fault::Passing("unavailable".into()))]);
    let (has_started, release) = fixture.block_next_upload();
    let (_store, journal, _) = fixture.begin_apply();
    journal.append(created("b"));
    has_started.recv().unwrap();
    assert_eq!(names(&fixture.directory.read_rescue_file()), "a b");
    std::thread::scope(|threads| {
        let waiter = threads.spawn(|| (journal.wait_until_healthy(), fixture.load()));
        std::thread::sleep(Duration::from_millis(100));
        release.send(()).unwrap();
        let (result, loaded) = waiter.join().unwrap();
        assert_eq!((result.ok(), names(&loaded.state)), (Some(()), "a b".into()));
    });
    assert_eq!(fixture.directory.files(), [""; 0]);
}

#[test]
fn after_a_failure_each_entry_is_in_the_rescue_file_when_its_wait_ends() {
    let fixture = Fixture::new([Response::Accept, forbid()]);
    let (mut store, journal, _) = fixture.begin_apply();
    journal.verify_writable().unwrap();
    for (entry, expected) in
        [(intent("b"), "a b?"), (intent("c"), "a b? c?"), (created("b"), "a b c?")]
    {
        let error = journal.wait_until_durable(journal.append(entry)).unwrap_err();
        assert!(error.detail.contains("forbidden. The apply started nothing more"), "{error}");
        assert_eq!(names(&fixture.directory.read_rescue_file()), expected);
    }
    assert!(journal.wait_until_healthy().unwrap_err().detail.contains("forbidden"));
    store.save(&state_of(&["a", "b"])).unwrap();
    assert_eq!(
        (names(&fixture.load().state), fixture.directory.files()),
        ("a b".into(), Vec::new())
    );
}

#[test]
fn the_rescue_file_replaces_only_the_uploads_of_its_own_run() {
    for responses in [
        vec![forbid(), forbid()],
        vec![Response::AcceptAndFail, forbid()],
        vec![forbid(), Response::AcceptAndFail],
        vec![Response::Accept, forbid()],
    ] {
        let fixture = Fixture::new(responses);
        let (mut store, journal, _) = fixture.begin_apply();
        let _ = journal.wait_until_durable(journal.append(intent("b")));
        let error = store.save(&state_of(&["a", "b"])).unwrap_err();
        assert!(error.detail.contains("firma state push /"), "{error}");
        fixture.directory.check_rescue_push(&fixture.load()).unwrap();

        // An empty state counts too: its writer has destroyed what the rescue file would bring back.
        for other in [state_of(&["a", "other"]), State::default()] {
            let (mut store, ..) = fixture.begin_apply();
            store.save(&other).unwrap();
            let error = fixture.directory.check_rescue_push(&fixture.load()).unwrap_err();
            assert!(error.detail.contains("Another command has written"), "{error}");
            assert!(fixture.directory.read_rescue_file().serial <= fixture.load().state.serial);
        }
    }
}

#[test]
fn a_later_failure_does_not_hide_another_writer() {
    let fixture = Fixture::new([Response::Reject(Fault::LockIsTaken), forbid()]);
    let (mut store, ..) = fixture.begin_apply();
    let error = store.save(&state_of(&["a", "b"])).unwrap_err();
    assert!(error.detail.contains("state push -force"), "{error}");
}

#[test]
fn an_abort_waits_for_the_rescue_file_and_not_for_the_service() {
    let fixture = Fixture::new([]);
    let (has_started, release) = fixture.block_next_upload();
    let (_store, journal, _) = fixture.begin_apply();
    journal.append(created("b"));
    has_started.recv().unwrap();
    journal.append(created("c"));
    fixture.control.prepare_abort();
    assert_eq!(names(&fixture.directory.read_rescue_file()), "a b c");
    release.send(()).unwrap();
}

#[test]
fn an_abort_during_the_final_save_writes_the_rescue_file() {
    let fixture = Fixture::new([]);
    let (has_started, release) = fixture.block_next_upload();
    let (mut store, ..) = fixture.begin_apply();
    let save = std::thread::spawn(move || store.save(&state_of(&["a", "b"])));
    has_started.recv().unwrap();
    fixture.control.prepare_abort();
    assert_eq!(names(&fixture.directory.read_rescue_file()), "a b");
    release.send(()).unwrap();
    save.join().unwrap().unwrap();
    assert_eq!(fixture.directory.files(), [""; 0]);
}
