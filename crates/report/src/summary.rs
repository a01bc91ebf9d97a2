//! The counts that end a plan or an apply. Clients parse these lines, so their words are fixed.

use firma_model::{Action, Change};
use serde::Serialize;

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub(crate) struct Counts {
    pub(crate) add: usize,
    pub(crate) change: usize,
    pub(crate) import: usize,
    pub(crate) remove: usize,
    pub(crate) forget: usize,
}

impl Counts {
    pub(crate) fn of(changes: &[Change]) -> Self {
        let mut counts = Self::default();
        for change in changes.iter().filter(|change| is_listed(change)) {
            counts.add += usize::from(change.action.creates());
            counts.change += usize::from(change.action == Action::Update);
            counts.import += usize::from(change.importing.is_some());
            counts.remove += usize::from(change.action.destroys());
            counts.forget +=
                usize::from(matches!(change.action, Action::Forget | Action::ForgetThenCreate));
        }
        counts
    }

    /// What follows "Plan: ".
    pub(crate) fn planned(&self) -> String {
        self.listed(["to import", "to add", "to change", "to destroy", "to forget"])
    }

    /// The line that ends an apply that succeeded.
    pub(crate) fn applied(&self, destroying: bool) -> String {
        if destroying {
            let forgotten = (self.forget > 0).then(|| format!(", {} forgotten", self.forget));
            let forgotten = forgotten.unwrap_or_default();
            return format!("Destroy complete! Resources: {} destroyed{forgotten}.", self.remove);
        }
        let words = ["imported", "added", "changed", "destroyed", "forgotten"];
        format!("Apply complete! Resources: {}", self.listed(words))
    }

    fn listed(&self, words: [&str; 5]) -> String {
        let rare = |count| (count > 0).then_some(count);
        let counts = [
            rare(self.import),
            Some(self.add),
            Some(self.change),
            Some(self.remove),
            rare(self.forget),
        ];
        let parts = counts
            .into_iter()
            .zip(words)
            .filter_map(|(count, word)| Some(format!("{} {word}", count?)));
        parts.collect::<Vec<_>>().join(", ") + "."
    }
}

/// Whether people are told of a change. That a data source leaves the state is no news.
pub(crate) fn is_listed(change: &Change) -> bool {
    change.requires_apply()
        && (change.addr.mode() == firma_model::Mode::Managed || change.action == Action::Read)
}
