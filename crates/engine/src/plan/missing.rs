//! Records an object that its provider does not find, and reads a recorded one again.
//!
//! "Not found" is also what a provider answers in the wrong region. So the record keeps the object,
//! and every plan reads it again by its id, until an apply creates, adopts or drops it.

use std::sync::Arc;

use firma_config::Config;
use firma_model::{Action, ConsentKind, OperationKind, ProviderConfig, ResourceObject};
use firma_state::{Object, State, VanishedObject};
use firma_syntax::Diagnostic;
use firma_value::{Marks, Path, Value};

use super::refresh::Refreshed;
use super::{Finding, Planner};
use crate::graph::schema_of;
use crate::guard::rediscover::SearchFailure;
use crate::guard::wrong_location::has_location_changed;
use crate::guard::{Exemption, last_known, print_path};
use crate::instance::{Site, stored};
use crate::walk::Attempt;
use crate::{Runtime, compare};

/// What a plan learned about an object that is not in its prior state as a result.
pub(super) struct MissingObject {
    pub status: ReadStatus,
    pub has_location_changed: bool,
    /// The object with its sensitive values, if the state had it before this plan.
    pub stored: Option<Object>,
    pub outcome: Outcome,
}

pub(super) enum ReadStatus {
    NotFound,
    /// Not found, as just after the apply that lost it as a side effect.
    LostByApply,
    /// Not found, and known only from a snapshot that a later state superseded.
    DestroyedAfterSnapshot,
    /// Found, and known only from the snapshot of a missing state.
    FoundWithoutState,
    /// The read failed, with this error summary.
    Unreadable(String),
}

/// What the plan does with the object's entry.
pub(super) enum Outcome {
    /// Nothing that needs `forget` consent: it stays, or the user has said what becomes of it.
    Unchanged,
    /// The configuration no longer declares it. Has the failure of a `rediscover` rule, if any.
    Dropped(Option<SearchFailure>),
    /// A new object takes its address without `recreate` consent.
    Replaced,
    /// A `rediscover` rule found a successor.
    Rediscovered,
}

/// A reason to think that a missing object may still exist.
pub(super) enum Doubt {
    LocationChanged,
    /// The provider found none of this many objects.
    NoneFound(usize),
    FoundWithoutState,
    Unreadable(String),
    SearchInconclusive(String),
}

impl Doubt {
    pub fn describe(&self, provider: &ProviderConfig) -> String {
        let provider = provider.source.to_short_string();
        match self {
            Self::LocationChanged => format!(
                "The location arguments of {provider} have changed since the object was applied, \
                 so the provider may be looking in the wrong region or account."
            ),
            Self::NoneFound(count) => format!(
                "{provider} finds none of its {count} objects, so it may be looking in the wrong \
                 region or account."
            ),
            Self::FoundWithoutState => "The provider still finds it by its id.".into(),
            Self::Unreadable(reason) => format!("It could not be read again: {reason}."),
            Self::SearchInconclusive(reason) => format!("It may have a successor. {reason}"),
        }
    }
}

impl MissingObject {
    /// The doubt that needs no look at the provider's other objects.
    pub fn find_own_doubt(&self) -> Option<Doubt> {
        match &self.status {
            ReadStatus::NotFound => self.has_location_changed.then_some(Doubt::LocationChanged),
            ReadStatus::LostByApply | ReadStatus::DestroyedAfterSnapshot => None,
            ReadStatus::FoundWithoutState => Some(Doubt::FoundWithoutState),
            ReadStatus::Unreadable(reason) => Some(Doubt::Unreadable(reason.clone())),
        }
    }
}

impl Finding {
    pub(super) fn set_missing_outcome(&mut self, outcome: Outcome) {
        if let Some(missing) = &mut self.missing {
            missing.outcome = outcome;
        }
    }
}

/// `state` with each vanished object that its provider can read again, or `None` if it records none.
pub(super) fn add_vanished_objects(
    config: &Config,
    state: &State,
    runtime: &Runtime,
) -> Option<State> {
    if state.record.vanished.is_empty() {
        return None;
    }
    let (mut readable_state, used_providers) = (state.clone(), config.provider_configs());
    for (addr, entry) in &state.record.vanished {
        let (provider, source) = (&entry.provider, &entry.provider.source);
        // A snapshot may be of an unrelated configuration, whose providers must not be started.
        let is_implied =
            *provider == ProviderConfig::from_source(source.clone()) && entry.snapshot.is_none();
        let is_configured = is_implied
            || used_providers.contains(provider)
            || config.resource(&addr.resource.config()).is_some();
        let has_schema = || {
            let catalog = runtime.providers.schema_source(source);
            catalog.is_ok_and(|catalog| schema_of(&*catalog, source, &addr.resource.name).is_ok())
        };
        if !Exemption::of(source, addr.type_name()).covers(ConsentKind::Forget)
            && is_configured
            && has_schema()
        {
            readable_state.insert_vanished_object(addr, entry);
        }
    }
    Some(readable_state)
}

impl Planner<'_> {
    /// Fills in `finding` for a stored `object` that the refresh did not find. `last` is its marked value.
    pub(super) fn record_missing(
        &self,
        site: &Site,
        last: &ResourceObject,
        object: Object,
        finding: &mut Finding,
    ) -> Attempt<()> {
        // The entry of a trigger tells whether it comes back with other values.
        if site.may_vanish() && !site.is_trigger() {
            return Ok(());
        }
        let provider = (site.provider.addr, &site.provider.key);
        let entry = last_known::build_entry(&site.schema, provider, &last.value, &object);
        if let Some(entry) = entry.as_ref().filter(|_| !site.may_vanish()) {
            let stored = Some(site.store(last, object)?);
            let missing = MissingObject { stored, ..self.classify_missing(site, entry) };
            finding.missing = Some(Box::new(missing));
        }
        finding.vanished = entry.map(Box::new);
        Ok(())
    }

    fn classify_missing(&self, site: &Site, entry: &VanishedObject) -> MissingObject {
        let record = entry.record.as_deref();
        let has_location_changed = has_location_changed(&self.state.record, record, site);
        let status = if record.is_some_and(|record| record.vanished_after.is_some()) {
            ReadStatus::LostByApply
        } else if entry.snapshot.is_some_and(|origin| origin.is_outdated) && !has_location_changed {
            ReadStatus::DestroyedAfterSnapshot
        } else {
            ReadStatus::NotFound
        };
        MissingObject { status, has_location_changed, stored: None, outcome: Outcome::Unchanged }
    }

    /// Reads the object that the record has as vanished, even under `-refresh=false`. Returns it if
    /// it exists and is tracked again.
    pub(super) fn reread_vanished(
        &self,
        site: &Site,
        finding: &mut Finding,
    ) -> Attempt<Option<Refreshed>> {
        let entry = self.state.record.vanished.get(&site.addr).filter(|_| !site.may_vanish());
        let Some(entry) = entry else { return Ok(None) };
        let mut missing = self.classify_missing(site, entry);
        match read_entry(site, entry) {
            Ok(Some((object, last, now))) if entry.snapshot.is_none() => {
                return self.track_again(site, object, last, now, finding).map(Some);
            }
            // The snapshot also has the sensitive values, the outputs and the exempt objects.
            Ok(Some(_)) => {
                (missing.status, finding.is_found) = (ReadStatus::FoundWithoutState, true)
            }
            Ok(None) => {}
            Err(reason) => missing.status = ReadStatus::Unreadable(reason),
        }
        (finding.missing, finding.vanished) =
            (Some(Box::new(missing)), Some(Box::new(entry.clone())));
        Ok(None)
    }

    /// `last` is the unmarked value of `object`, and `now` is what the provider has just read.
    fn track_again(
        &self,
        site: &Site,
        mut object: Object,
        last: ResourceObject,
        now: ResourceObject,
        finding: &mut Finding,
    ) -> Attempt<Refreshed> {
        let omitted_paths = list_omitted_paths(&object, &last.value, &now.value);
        let mark = |remote: ResourceObject| ResourceObject {
            value: stored::marked(&site.schema.block, &remote.value, &omitted_paths)
                .marked_at(&object.redacted, Marks::REDACTED),
            ..remote
        };
        let (last, now) = (mark(last), mark(now));
        let is_unread = |path: &&Path| compare::is_blank(&compare::reach(&now.value, path));
        let unread_paths: Vec<_> = omitted_paths.iter().filter(is_unread).collect();
        // Whatever reads an unread value now gets null, which must not count as a new input.
        if let Some(record) = &mut object.record {
            let drifted = &mut Arc::make_mut(record).drifted_paths;
            drifted.extend(unread_paths.iter().map(|path| print_path(path)));
        }

        let mut detail = "An earlier refresh did not find it, and it is tracked again.".to_owned();
        if !unread_paths.is_empty() {
            let names: Vec<_> = unread_paths.iter().map(ToString::to_string).collect();
            detail += &format!(
                " That refresh removed {} from the state, and the provider does not read that back. \
                 A state from before the refresh has it: see \"firma state history\".",
                names.join(", ")
            );
        }
        self.walk.report([Diagnostic::warning(format!("{} still exists", site.addr), detail)]);
        if !compare::alike(&last.value, &now.value) {
            let change = finding.new_change(Action::Update, last.clone(), now.clone());
            finding.drift = Some(Box::new(change));
        }
        let (record, tainted) = (object.record.clone(), object.tainted);
        let pending = object.pending.as_deref().cloned().unwrap_or_default();
        (finding.object, finding.is_found) = (Some(site.store(&now, object)?), true);
        Ok(Refreshed { stored: last.value, now, record, tainted, pending })
    }
}

/// Returns the entry's object, its value and the value that was read, or `None` if it is not found.
/// An error is the summary of the provider's. It does not fail the plan, since the read may have
/// needed a sensitive value that the entry lacks.
fn read_entry(
    site: &Site,
    entry: &VanishedObject,
) -> Result<Option<(Object, ResourceObject, ResourceObject)>, String> {
    let object = entry.to_object().ok_or("its entry in the record is malformed")?;
    // Without its id, the provider would report any object as not found.
    if entry.sensitive.iter().any(|path| path.is_empty() || *path == Path::attr("id")) {
        return Err("the record does not have its id".into());
    }
    let read = || -> Attempt<_> {
        let last = site.load(&object)?;
        if last.value.is_null() {
            return Ok(None);
        }
        let hidden_paths = [&entry.sensitive[..], &entry.redacted].concat();
        let marked = last.value.marked_at(&hidden_paths, Marks::REDACTED);
        let now = site.reporting(OperationKind::Refresh, None, Some(&marked), || {
            site.read(&ResourceObject { value: marked.clone(), ..last.clone() })
        })?;
        Ok((!now.value.is_null()).then_some((last, now)))
    };
    match read() {
        Ok(values) => Ok(values.map(|(last, now)| (object, last, now))),
        Err(errors) => {
            let error = errors.iter().find(|diagnostic| diagnostic.is_error());
            Err(error.map_or("the read was interrupted".into(), |error| error.summary.clone()))
        }
    }
}

/// The paths whose sensitive values the entry of `object` left out. An entry from an earlier
/// release lists them only in its record, as disturbed.
fn list_omitted_paths(object: &Object, last: &Value, now: &Value) -> Vec<Path> {
    let mut paths = object.sensitive.clone();
    if let Some(record) = object.record.as_ref().filter(|_| paths.is_empty()) {
        now.walk(&mut |path, _| {
            let is_omitted = record.side_effect_paths.contains(&print_path(path))
                && compare::reach(last, path).is_null();
            paths.extend(is_omitted.then(|| path.clone()));
            !is_omitted
        });
    }
    paths
}
