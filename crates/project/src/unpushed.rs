//! An `errored.tfstate` that nobody has pushed may have objects that the stored state lacks.

use std::collections::BTreeSet;
use std::path::Path;

use firma_backend::list_rescue_files;
use firma_model::{ConsentKind, GuardMode, InstanceAddr, Mode};
use firma_state::{LoadedState, State};
use firma_syntax::Diagnostic;

use crate::{Planned, Project, root};

impl Project<'_> {
    /// Returns the instances that a failed apply created, or began to, and could not store. It warns
    /// of each file that has some. A file counts only while the store has what that apply left.
    pub(crate) fn find_unpushed_creates(&self, loaded: &LoadedState) -> BTreeSet<InstanceAddr> {
        let mut all_addrs = BTreeSet::new();
        for path in list_rescue_files(root()) {
            let Some(rescued) = self.read_rescue_file(&path) else { continue };
            let revisions = rescued.record.replaces_revisions.as_deref().unwrap_or_default();
            if rescued.lineage != loaded.state.lineage || !revisions.contains(&loaded.revision) {
                continue;
            }
            let addrs = list_new_objects(&rescued, &loaded.state);
            if let Some(first) = addrs.first() {
                let path = path.display();
                let detail = format!(
                    "{path} has objects that the stored state lacks, such as {first}. An apply \
                     would create them again. To store them first, run:\n\n  firma state push {path}"
                );
                let summary = "The state of a failed apply has not been pushed";
                self.operator.warn(&[Diagnostic::warning(summary, detail)]);
            }
            all_addrs.extend(addrs);
        }
        all_addrs
    }

    /// Returns `None` for a file that cannot be read, as one of another user or another stack.
    fn read_rescue_file(&self, path: &Path) -> Option<State> {
        let (name, bytes) = (path.to_string_lossy(), std::fs::read(path).ok()?);
        let bytes = self.encryption().ok()?.state().open(&name, bytes).ok()?;
        Some(firma_state::decode(&name, &bytes).ok()?.0)
    }
}

impl Planned<'_> {
    /// Fails if the plan creates an object of an unpushed file again, and has no consent for that.
    pub(crate) fn check_unpushed_creates(&self) -> Result<(), Diagnostic> {
        let policy = &self.plan.options.policy;
        let mut creates = self.plan.changes.iter().filter(|change| change.action.creates());
        let duplicate = creates.find(|change| {
            self.unpushed_creates.contains(&change.addr)
                && !policy.allows(ConsentKind::Recreate, &change.addr)
        });
        let Some(change) = duplicate.filter(|_| policy.guard == GuardMode::Enforce) else {
            return Ok(());
        };
        let detail = "A failed apply has created it, and its state has not been pushed. Nothing was changed. \
             Push that file and plan again, or give -allow=recreate to create its objects again.";
        Err(Diagnostic::error(format!("{} would be created a second time", change.addr), detail))
    }
}

fn list_new_objects(rescued: &State, stored: &State) -> BTreeSet<InstanceAddr> {
    let created = rescued.instances().filter(|(addr, _, instance)| {
        let old = stored.instance(addr).and_then(|instance| instance.current.as_ref());
        addr.mode() == Mode::Managed
            && instance
                .current
                .as_ref()
                .is_some_and(|new| old.is_none_or(|old| old.id() != new.id()))
    });
    let begun = rescued.record.unfinished_creates.keys().cloned();
    created.map(|(addr, ..)| addr).chain(begun).collect()
}
