//! Chooses between keeping, updating and replacing an object that exists.

use firma_model::{Cause, CauseKind, ResourceObject};
use firma_value::{Path, Value};

use super::{Proposal, Site};
use crate::compare;
use crate::guard::{Flow, Hold, Judge};
use crate::walk::Attempt;

/// Each round holds at least one more path, and real providers need two.
const MOST_ROUNDS: usize = 8;

pub(crate) struct Choice {
    /// The object if it stays: the provider's plan with every phantom held.
    pub kept: ResourceObject,
    pub holds: Vec<Hold>,
    pub replacement: Option<Replacement>,
}

pub(crate) struct Replacement {
    /// As the provider first gave them, phantoms among them.
    pub paths: Vec<Path>,
    pub causes: Vec<Cause>,
    /// Every forcing path is merely unknown.
    pub undecided: bool,
    pub flow: Flow,
}

impl Site<'_> {
    pub fn choose(&self, prior: &ResourceObject, config: &Value, judge: &Judge) -> Attempt<Choice> {
        let mut proposal = self.propose(prior, config, &[])?;
        let paths = proposal.forcing.clone();
        let mut holds: Vec<Hold> = Vec::new();
        let mut verdicts = judge.verdicts(&proposal);
        for _ in 0..MOST_ROUNDS {
            let held = holds.len();
            holds.extend(verdicts.iter().filter_map(|verdict| judge.hold(verdict, &proposal)));
            if holds.len() == held {
                break;
            }
            let held: Vec<_> = holds.iter().map(|hold| hold.held.clone()).collect();
            proposal = self.propose(prior, config, &held)?;
            verdicts = judge.verdicts(&proposal);
        }
        if verdicts.is_empty() {
            return Ok(Choice { kept: proposal.planned, holds, replacement: None });
        }

        // A path that may come out the same excuses nothing while another forces for certain.
        let undecided = verdicts.iter().all(|verdict| verdict.open);
        verdicts.retain(|verdict| undecided || !verdict.open);
        let mut replacement =
            Replacement { paths, causes: Vec::new(), undecided, flow: Flow::default() };
        for verdict in verdicts {
            replacement.causes.extend(verdict.causes);
            replacement.flow.join(verdict.flow);
        }
        let unexplained = replacement.causes.iter().all(|cause| cause.kind == CauseKind::Provider);
        if unexplained && !undecided {
            replacement.causes =
                self.edits_behind(prior, config, &proposal, judge)?.unwrap_or(replacement.causes);
        }
        Ok(Choice { kept: proposal.planned, holds, replacement: Some(replacement) })
    }

    /// A provider may blame one path for an edit to another. If the replacement goes away with the
    /// edits held, they are its causes.
    fn edits_behind(
        &self,
        prior: &ResourceObject,
        config: &Value,
        proposal: &Proposal,
        judge: &Judge,
    ) -> Attempt<Option<Vec<Cause>>> {
        let edited = judge.edited_arguments();
        // An argument that is left unset, and that any update makes unknown, follows from no edit.
        let is_forgotten = |path: &Path| {
            self.is_argument(path) && !compare::reach(&proposal.planned.value, path).is_known()
        };
        if edited.is_empty() || proposal.forcing.iter().all(is_forgotten) {
            return Ok(None);
        }
        let remaining = self.propose(prior, config, &edited)?.forcing;
        let explains = !proposal
            .forcing
            .iter()
            .any(|path| remaining.iter().any(|it| compare::overlap(it, path)));
        Ok(explains.then(|| edited.iter().flat_map(|path| judge.explain(path).causes).collect()))
    }
}
