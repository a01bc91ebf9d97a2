//! A plan, with everything that showing it and applying it need.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use firma_config::Config;
use firma_model::{
    Action, Change, CheckResult, ConsentKind, InstanceAddr, Mode, OutputChange, Policy, Refusal,
    RunContext, Schemas, Target,
};
use firma_state::State;
use firma_value::{Path, Str, Value};
use serde::{Deserialize, Serialize};

use crate::{FileReads, KnownValues, SuggestedMoves, Traces};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PlanMode {
    #[default]
    Normal,
    Destroy,
    RefreshOnly,
}

/// What the user asked of a plan, beyond the configuration.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct PlanOptions {
    pub mode: PlanMode,
    /// `-refresh=false`.
    pub skip_refresh: bool,
    pub targets: Vec<Target>,
    pub excludes: Vec<Target>,
    pub replace: Vec<InstanceAddr>,
    /// An import without a resource block gets one written for it.
    pub generate_config: bool,
    pub policy: Policy,
    /// For the `refresh` command: plan in full, and keep only the refreshed objects and the outputs
    /// that are known. What comes of that is a refresh-only plan.
    #[serde(skip)]
    pub keep_only_refresh: bool,
    /// Fill in the plan's `traces`, which only `firma why` reads.
    #[serde(skip)]
    pub trace_values: bool,
    /// The value of `-state`, for the commands that a refusal prints.
    #[serde(skip)]
    pub state_path: Option<String>,
    #[serde(skip)]
    pub context: RunContext,
}

impl PlanOptions {
    /// Whether some of the configuration is left out.
    pub fn is_partial(&self) -> bool {
        !self.targets.is_empty() || !self.excludes.is_empty()
    }
}

#[derive(Clone)]
pub struct Plan {
    pub config: Arc<Config>,
    pub options: PlanOptions,
    /// Every root variable, ready for use and marked. An ephemeral one is never saved: after
    /// loading it is absent, and the apply has to be given it again.
    pub variables: BTreeMap<Str, Value>,
    /// Those that were given in another form, as they were before conversion to their types.
    pub given_variables: BTreeMap<Str, Value>,
    /// The state after moves, upgrades, the refresh and imports. The apply starts from it.
    pub prior_state: State,
    /// Sorted by address. Managed objects that stay as they are have a change too; a data source
    /// has one only if it is read during the apply.
    pub changes: Vec<Change>,
    /// What the refresh found: updates and deletions, and in a refresh-only plan also bare moves.
    pub drift: Vec<Change>,
    pub outputs: BTreeMap<Str, OutputChange>,
    pub checks: Vec<CheckResult>,
    /// The attributes that the changes read. Drift elsewhere is not shown to people. An address
    /// without a key stands for all instances.
    pub relevant: Vec<(InstanceAddr, Path)>,
    pub schemas: Schemas,
    /// RFC 3339, in UTC.
    pub timestamp: String,
    /// Planning failed, and this is as far as it came. It can be shown, and not applied.
    pub errored: bool,
    pub guard: GuardReport,
    pub traces: Traces,
    pub known_values: KnownValues,
    pub file_reads: FileReads,
}

/// What the guard has to say of a plan as a whole.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct GuardReport {
    /// What still lacks consent. Each stands after those that it names in `through`.
    pub refusals: Vec<Refusal>,
    /// The git commit that this plan was made from, if a later one has been applied.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub superseded_commit: Option<Str>,
    /// The vanished objects and interrupted creates whose entries the prior state has dropped.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub forgotten: Vec<InstanceAddr>,
    /// How many objects have no record.
    pub unrecorded: usize,
    /// The id of the sources in the prior state's record that this plan was made from.
    pub sources: Option<Str>,
    #[serde(skip_serializing_if = "SuggestedMoves::is_empty")]
    pub suggested_moves: SuggestedMoves,
}

impl Plan {
    /// The change of each current object, by address.
    pub fn index_current_changes(&self) -> HashMap<&InstanceAddr, &Change> {
        let current = self.changes.iter().filter(|change| change.deposed.is_none());
        current.map(|change| (&change.addr, change)).collect()
    }

    /// Whether `refusal` fails the apply at its end, and not before its first change. That is so
    /// for an interrupted create in a destroy, which must not stop the teardown of the rest.
    pub fn is_deferred(&self, refusal: &Refusal) -> bool {
        self.options.mode == PlanMode::Destroy
            && refusal.kind == ConsentKind::Forget
            && self.prior_state.record.unfinished_creates.contains_key(&refusal.addr)
    }

    /// Whether there is anything to approve. An empty plan is still worth applying: that saves the
    /// refreshed objects and their records.
    pub fn has_changes(&self) -> bool {
        self.changes.iter().any(Change::requires_apply)
            || !self.guard.refusals.is_empty()
            || self.outputs.values().any(|output| output.action != Action::NoOp)
            || (self.options.mode == PlanMode::RefreshOnly
                && self.drift.iter().any(|change| change.addr.mode() == Mode::Managed))
    }
}
