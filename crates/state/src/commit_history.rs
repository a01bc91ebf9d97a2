//! The git commits that were applied to a state.

use firma_value::Str;
use serde::{Deserialize, Serialize};

const MAX_COMMITS: usize = 256;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CommitHistory {
    /// Abbreviated hashes. Each supersedes those before it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    applied: Vec<Str>,
    /// An earlier commit that was applied again in full, with no apply of another commit since.
    #[serde(skip_serializing_if = "Option::is_none")]
    reapplied: Option<Str>,
}

impl CommitHistory {
    pub fn is_empty(&self) -> bool {
        self.applied.is_empty()
    }

    /// The newest commit, if `commit` was applied before it and the objects no longer match `commit`.
    pub fn find_superseding_commit(&self, commit: &Str) -> Option<&Str> {
        let (newest, earlier) = self.applied.split_last()?;
        (earlier.contains(commit) && self.reapplied.as_ref() != Some(commit)).then_some(newest)
    }

    /// Records the start of an apply. A new `commit` supersedes all others, and a superseded
    /// `commit` remains superseded.
    pub fn record_apply_start(&mut self, commit: &Str) {
        self.reapplied.take_if(|reapplied| reapplied != commit);
        if !self.applied.contains(commit) {
            self.applied.push(commit.clone());
            self.applied.drain(..self.applied.len().saturating_sub(MAX_COMMITS));
        }
    }

    /// Records that the superseded `commit` was applied in full. Only a rollback that had consent
    /// supersedes the newer commits: an old job that was retried by mistake must not block them.
    pub fn record_rollback(&mut self, commit: &Str, had_consent: bool) {
        if had_consent {
            self.applied.retain(|applied| applied != commit);
            self.applied.push(commit.clone());
        } else {
            self.reapplied = Some(commit.clone());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_newest_commits_are_stored() {
        let create_commit = |index: usize| Str::from(index.to_string());
        let mut history = CommitHistory::default();
        (0..=MAX_COMMITS).for_each(|index| history.record_apply_start(&create_commit(index)));
        assert_eq!(history.applied.len(), MAX_COMMITS);
        assert_eq!(history.find_superseding_commit(&create_commit(0)), None);
        assert_eq!(
            history.find_superseding_commit(&create_commit(1)),
            Some(&create_commit(MAX_COMMITS))
        );
    }
}
