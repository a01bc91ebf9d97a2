//! Any bytes as the journal that an interrupted apply left beside a local state.

#![no_main]

use std::fs;
use std::time::Duration;

use firma_backend::{Backend, Encryption, Settings, StateFlags};
use firma_state::StateStore;
use tempfile::TempDir;

/// The state that the seed journal builds on.
const BASE: &[u8] = include_bytes!("../../crates/backend/fixtures/journal-1.base");

/// Locked, since a reader without the lock pauses and looks again when something seems wrong.
fn locked_store() -> (TempDir, Box<dyn StateStore>) {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("terraform.tfstate"), BASE).unwrap();
    let backend = Backend::new(folder.path(), &Settings::default(), &Encryption::default());
    let mut store = backend.unwrap().store("default", &StateFlags::default()).unwrap();
    store.lock("OperationTypeApply", Duration::ZERO).unwrap();
    (folder, store)
}

/// Makes a line's checksum right. One without a space in the ninth place stays a damaged line.
fn with_checksum(line: &[u8]) -> Vec<u8> {
    match line.get(8..) {
        Some([b' ', content @ ..]) => {
            [format!("{:08x} ", crc32fast::hash(content)).as_bytes(), content].concat()
        }
        _ => line.to_vec(),
    }
}

thread_local! {
    static STORE: std::cell::RefCell<(TempDir, Box<dyn StateStore>)> = locked_store().into();
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let lines: Vec<_> = bytes.split(|byte| *byte == b'\n').map(with_checksum).collect();
    STORE.with_borrow_mut(|(folder, store)| {
        fs::write(folder.path().join("terraform.tfstate.journal"), lines.join(&b'\n')).unwrap();
        let Ok(loaded) = store.load() else { return };
        let Ok(written) = firma_state::encode(&loaded.state) else { return };
        firma_state::decode("state", &written).expect("a recovered state can be read again");
    });
});
