//! `errored.tfstate`: a copy of a state that cannot be stored, ready for `state push`.

use std::path::{Path, PathBuf};
use std::{fs, io};

use firma_state::State;
use firma_syntax::Diagnostic;

use crate::private_file::{Durability, replace};
use crate::{Cipher, RunControl};

pub(crate) const CHANGED: &str = "something else changed it while this command ran";

/// Why a state cannot be stored.
#[derive(Clone, Copy)]
pub(crate) enum Cause {
    Failure,
    /// What is stored may now have objects that the copy lacks.
    AnotherWriter,
}

/// What a store contains as long as no other command writes to it.
pub(crate) struct OwnWrites {
    pub lineage: String,
    /// The serial of the last read or confirmed write.
    pub serial: u64,
    /// Each `LoadedState::revision` that this command read or may have written.
    pub revisions: Vec<String>,
}

/// The rescue file of one command.
pub(crate) struct RescueFile {
    root: PathBuf,
    control: RunControl,
    path: Option<PathBuf>,
}

impl RescueFile {
    pub fn new(root: &Path, control: &RunControl) -> Self {
        Self { root: root.to_owned(), control: control.clone(), path: None }
    }

    pub fn write(&mut self, state: &State, own: OwnWrites, cipher: &Cipher) -> io::Result<PathBuf> {
        let mut state = state.clone();
        state.record.unfinished_apply = None;
        state.record.replaces_revisions = Some(own.revisions);
        // Other tools compare only serials, and any other writer's is at least this high.
        let bytes = cipher.encode_state(&state, &own.lineage, own.serial.saturating_add(1));
        let bytes = bytes.map_err(io::Error::other)?;
        let write = |path: PathBuf| replace(&path, &bytes, Durability::Immediate).map(|()| path);

        let unique_name = format!("errored.{}.tfstate", uuid::Uuid::new_v4());
        let preferred = self.path.clone().unwrap_or_else(|| {
            // An earlier command's file is never overwritten.
            let default = self.root.join("errored.tfstate");
            if default.exists() { self.root.join(&unique_name) } else { default }
        });
        let path = write(preferred).or_else(|_| write(std::env::temp_dir().join(&unique_name)))?;
        if self.path.as_ref() != Some(&path) {
            self.set_path(Some(path.clone()));
        }
        Ok(path)
    }

    /// Call it once the store has everything that the file has.
    pub fn remove(&mut self) {
        self.set_path(None);
    }

    /// Deletes the outdated file.
    fn set_path(&mut self, path: Option<PathBuf>) {
        self.control.set_rescue_path(path.clone());
        let _ = std::mem::replace(&mut self.path, path).map(fs::remove_file);
    }
}

/// The files that [`RescueFile`] may have written for the root module in `root`, among others.
pub fn list_rescue_files(root: &Path) -> Vec<PathBuf> {
    let directories = [root.to_owned(), std::env::temp_dir()];
    let entries = directories.iter().flat_map(fs::read_dir).flatten().flatten();
    let is_rescue_name = |name: &str| name.starts_with("errored.") && name.ends_with(".tfstate");
    let entries = entries.filter(|entry| entry.file_name().to_str().is_some_and(is_rescue_name));
    entries.map(|entry| entry.path()).collect()
}

pub(crate) fn push_hint(path: &Path) -> String {
    format!(
        "The whole state is in {0}. Once the store accepts writes, and before another apply, \
         run:\n\n  firma state push {0}",
        path.display()
    )
}

/// The error of a failed save: `why` it failed, and how to go on.
pub(crate) fn cannot_save(why: &str, cause: Cause, copy: io::Result<PathBuf>) -> Diagnostic {
    let hint = match (copy, cause) {
        (Ok(copy), Cause::AnotherWriter) => format!(
            "Nothing of another's was overwritten. This command's state is in {0}. Compare it \
             with \"firma state pull\": each may have objects that the other lacks. Import what \
             is missing, or to replace the stored state, run:\n\n  firma state push -force {0}",
            copy.display()
        ),
        (Ok(copy), Cause::Failure) => push_hint(&copy),
        (Err(error), _) => format!("No copy could be written either: {error}."),
    };
    Diagnostic::error("The state cannot be saved", format!("{why}\n\n{hint}"))
}
