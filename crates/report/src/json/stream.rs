//! The stream of events that `-json` gives for a plan or an apply: one object on each line.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::io::{self, Write};

use firma_model::{Action, ActionReason, Change, DisplayId, InstanceAddr, OperationKind};
use firma_planfile::{Plan, PlanMode};
use firma_state::State;
use firma_syntax::Diagnostic;
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};
use serde_json::json;

use super::Shown;
use super::diagnostic::DiagnosticJson;
use super::plan::{drift, guard, importing, notes};
use super::state::outputs_of;
use crate::excerpt::Excerpts;
use crate::progress::Phase::{Failed, Finished, Running, Started};
use crate::progress::{Happening, Moment, words};
use crate::summary::{Counts, is_listed};

/// Writes one event. The fields of `body` stand beside the common ones.
pub(crate) fn event(
    out: &mut dyn Write,
    (level, kind): (&str, &str),
    message: impl Display,
    body: impl Serialize,
) -> io::Result<()> {
    #[derive(Serialize)]
    struct Event<'a, M, B> {
        #[serde(rename = "@level")]
        level: &'a str,
        #[serde(rename = "@message")]
        message: M,
        #[serde(rename = "@module")]
        module: &'a str,
        #[serde(rename = "@timestamp")]
        timestamp: String,
        #[serde(flatten)]
        body: B,
        #[serde(rename = "type")]
        kind: &'a str,
    }
    let timestamp = format!("{:.6}", jiff::Timestamp::now());
    let event = Event { level, message: Shown(message), module: "tofu.ui", timestamp, body, kind };
    let mut line = serde_json::to_vec(&event)?;
    line.push(b'\n');
    out.write_all(&line)
}

/// An object of one field.
struct Field<T>(&'static str, T);

impl<T: Serialize> Serialize for Field<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map([(self.0, &self.1)])
    }
}

pub(crate) fn version(out: &mut dyn Write) -> io::Result<()> {
    let (reference, own) = (firma_model::REFERENCE_VERSION, crate::VERSION);
    let body = json!({"tofu": reference, "firma": own, "ui": "1.2"});
    event(out, ("info", "version"), format_args!("OpenTofu {reference} (firma {own})"), body)
}

pub(crate) fn log(out: &mut dyn Write, message: &str) -> io::Result<()> {
    event(out, ("info", "log"), message, json!({}))
}

pub(crate) fn diagnostics(out: &mut dyn Write, all: &[Diagnostic]) -> io::Result<()> {
    diagnostics_with(out, all, json!({}))
}

/// Each event also gets the fields of `common`.
pub(crate) fn diagnostics_with(
    out: &mut dyn Write,
    all: &[Diagnostic],
    common: serde_json::Value,
) -> io::Result<()> {
    #[derive(Serialize)]
    struct Body<'a> {
        #[serde(flatten)]
        common: &'a serde_json::Value,
        diagnostic: DiagnosticJson<'a>,
    }
    let mut excerpts = Excerpts::default();
    all.iter().try_for_each(|diagnostic| {
        let (level, word) =
            if diagnostic.is_error() { ("error", "Error") } else { ("warn", "Warning") };
        let body =
            Body { common: &common, diagnostic: DiagnosticJson::new(diagnostic, &mut excerpts) };
        event(out, (level, "diagnostic"), format_args!("{word}: {}", diagnostic.summary), body)
    })
}

/// The drift, the changes, their counts and the outputs. The ephemeral resources that were `opened`
/// for the plan count as changes here, since the apply opens them again.
pub(crate) fn plan(
    out: &mut dyn Write,
    plan: &Plan,
    opened: &BTreeSet<InstanceAddr>,
) -> io::Result<()> {
    for change in drift(plan).iter().filter(|change| is_listed(change)) {
        let message = format_args!("{}: Drift detected ({})", change.addr, change_word(change));
        event(out, ("info", "resource_drift"), message, Field("change", ChangeJson(change)))?;
    }
    planned_changes(out, plan.changes.iter())?;
    for addr in opened.iter().filter(|_| plan.options.mode == PlanMode::Normal) {
        let change = Field("change", json!({"resource": ResourceJson(addr), "action": "open"}));
        event(out, ("info", "planned_change"), format_args!("{addr}: Plan to open"), change)?;
    }
    let counts = Counts::of(&plan.changes);
    summary(out, &format!("Plan: {}", counts.planned()), counts, "plan")?;
    if plan.outputs.is_empty() {
        return Ok(());
    }
    let outputs = plan.outputs.iter().map(|(name, change)| {
        let sensitive = change.before_sensitive || change.after_sensitive;
        (name.to_string(), json!({"sensitive": sensitive, "action": action_word(change.action)}))
    });
    let body = Field("outputs", outputs.collect::<serde_json::Value>());
    event(out, ("info", "outputs"), format_args!("Outputs: {}", plan.outputs.len()), body)
}

/// What the apply of a saved plan is about to do. A mere move or import is no work.
pub(crate) fn saved_changes(out: &mut dyn Write, plan: &Plan) -> io::Result<()> {
    planned_changes(out, plan.changes.iter().filter(|change| change.action != Action::NoOp))
}

fn planned_changes<'a>(
    out: &mut dyn Write,
    all: impl Iterator<Item = &'a Change>,
) -> io::Result<()> {
    all.filter(|change| is_listed(change)).try_for_each(|change| {
        let message = format_args!("{}: Plan to {}", change.addr, change_word(change));
        event(out, ("info", "planned_change"), message, Field("change", ChangeJson(change)))
    })
}

pub(crate) fn consent_needed(out: &mut dyn Write, plan: &Plan, message: &str) -> io::Result<()> {
    event(out, ("warn", "firma_consent"), message, Field("firma", guard(plan)))
}

pub(crate) fn summary(
    out: &mut dyn Write,
    message: &str,
    counts: Counts,
    operation: &str,
) -> io::Result<()> {
    let mut changes = json!(counts);
    changes["operation"] = json!(operation);
    event(out, ("info", "change_summary"), message, Field("changes", changes))
}

pub(crate) fn outputs(out: &mut dyn Write, state: &State) -> io::Result<()> {
    let outputs = outputs_of(state).into_iter().map(|(name, output)| (name, output.redacted()));
    let body = Field("outputs", outputs.collect::<super::state::Outputs>());
    event(out, ("info", "outputs"), format_args!("Outputs: {}", state.outputs.len()), body)
}

/// One step in the work on an object.
pub(crate) fn progress(out: &mut dyn Write, moment: &Moment) -> io::Result<()> {
    let mut hook = Hook::bare(moment.addr);
    let kind = match moment.happening {
        Happening::Work { work, phase, handle, elapsed } => {
            let handle = handle.filter(|_| (work, phase) != (OperationKind::Delete, Finished));
            (hook.id_key, hook.id_value) =
                handle.map(|DisplayId { name, value }| (*name, &**value)).unzip();
            let action = match (work, phase) {
                // To this format, an import is the first refresh of an object.
                (OperationKind::Refresh | OperationKind::Import, Started) => {
                    return hook.write(out, "refresh_start", moment);
                }
                (OperationKind::Refresh | OperationKind::Import, Finished) => {
                    return hook.write(out, "refresh_complete", moment);
                }
                (OperationKind::Open | OperationKind::Renew | OperationKind::Close, Started) => {
                    hook.message = Some(format!("{}...", words(work).0));
                    return hook.write(out, "ephemeral_action_started", moment);
                }
                (OperationKind::Open | OperationKind::Renew | OperationKind::Close, Finished) => {
                    hook.message = Some(format!("{} complete", words(work).1));
                    return hook.write(out, "ephemeral_action_complete", moment);
                }
                // A read that fails has only its diagnostic.
                (OperationKind::Read, Started | Running | Finished) => "read",
                (OperationKind::Create, _) => "create",
                (OperationKind::Update, _) => "update",
                (OperationKind::Delete, _) => "delete",
                // The format has no event for the rest.
                _ => return Ok(()),
            };
            hook.action = Some(action);
            hook.elapsed_seconds = (phase != Started).then_some(elapsed.as_secs());
            match phase {
                Started => "apply_start",
                Running => "apply_progress",
                Finished => "apply_complete",
                Failed => "apply_errored",
            }
        }
        Happening::Provisioning(name) => hook.of_provisioner(name, "provision_start"),
        Happening::Provisioned(name, false) => hook.of_provisioner(name, "provision_complete"),
        Happening::Provisioned(name, true) => hook.of_provisioner(name, "provision_errored"),
        Happening::Output(name, line) => {
            hook.output = Some(line);
            hook.of_provisioner(name, "provision_progress")
        }
        Happening::Decided(action) => {
            hook.action = Some(action_word(action));
            "firma_decided"
        }
    };
    hook.write(out, kind, moment)
}

#[derive(Serialize)]
struct Hook<'a> {
    resource: ResourceJson<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    action: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    id_key: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    id_value: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    elapsed_seconds: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    provisioner: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    output: Option<&'a str>,
    #[serde(rename = "Msg", skip_serializing_if = "Option::is_none")]
    message: Option<String>,
}

impl<'a> Hook<'a> {
    fn bare(addr: &'a InstanceAddr) -> Self {
        Self {
            resource: ResourceJson(addr),
            action: None,
            id_key: None,
            id_value: None,
            elapsed_seconds: None,
            provisioner: None,
            output: None,
            message: None,
        }
    }

    fn of_provisioner(&mut self, name: &'a str, kind: &'static str) -> &'static str {
        self.provisioner = Some(name);
        kind
    }

    fn write(self, out: &mut dyn Write, kind: &str, moment: &Moment) -> io::Result<()> {
        event(out, ("info", kind), moment, Field("hook", self))
    }
}

struct ResourceJson<'a>(&'a InstanceAddr);

impl Serialize for ResourceJson<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (addr, name) = (self.0, &self.0.resource.name);
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("addr", &Shown(addr))?;
        map.serialize_entry("module", &Shown(addr.module()))?;
        map.serialize_entry("resource", &format_args!("{name}{}", addr.key))?;
        map.serialize_entry("implied_provider", name.implied_provider())?;
        map.serialize_entry("resource_type", &name.type_name)?;
        map.serialize_entry("resource_name", &name.name)?;
        map.serialize_entry("resource_key", &addr.key)?;
        map.end()
    }
}

struct ChangeJson<'a>(&'a Change);

impl Serialize for ChangeJson<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let change = self.0;
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("resource", &ResourceJson(&change.addr))?;
        if let Some(previous) = &change.previous_addr {
            map.serialize_entry("previous_resource", &ResourceJson(previous))?;
        }
        map.serialize_entry("action", change_word(change))?;
        match change.reason {
            None => {}
            Some(ActionReason::ReplaceBecauseTainted) => {
                map.serialize_entry("reason", "tainted")?
            }
            Some(ActionReason::ReplaceByRequest) => map.serialize_entry("reason", "requested")?,
            Some(ActionReason::ReplaceByTriggers) => {
                map.serialize_entry("reason", "replace_triggered_by")?
            }
            Some(ActionReason::ReplaceBecauseCannotUpdate) => {
                map.serialize_entry("reason", "cannot_update")?
            }
            Some(other) => map.serialize_entry("reason", &other)?,
        }
        if let Some(import) = &change.importing {
            map.serialize_entry("importing", &importing(&import.key))?;
            if let Some(block) = &import.generated_config {
                map.serialize_entry("generated_config", block)?;
            }
        }
        map.serialize_entry("firma", &notes(&change.metadata))?;
        map.end()
    }
}

fn change_word(change: &Change) -> &'static str {
    match change.action {
        Action::NoOp if change.previous_addr.is_some() => "move",
        Action::NoOp if change.importing.is_some() => "import",
        action => action_word(action),
    }
}

fn action_word(action: Action) -> &'static str {
    match action {
        Action::NoOp => "noop",
        Action::Create => "create",
        Action::Read => "read",
        Action::Update => "update",
        Action::DeleteThenCreate | Action::CreateThenDelete | Action::ForgetThenCreate => "replace",
        Action::Delete => "delete",
        Action::Forget => "remove",
    }
}
