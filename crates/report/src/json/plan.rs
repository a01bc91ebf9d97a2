//! The document of `show -json` for a plan.

use std::collections::BTreeMap;
use std::io::{self, Write};

use firma_model::{
    Action, Cause, CauseStep, Change, ChangeMetadata, GuardMode, ImportKey, ModuleInstance,
};
use firma_model::{OutputChange, Refusal, Schemas};
use firma_planfile::Move;
use firma_planfile::{Plan, PlanMode};
use firma_value::{Marks, Value};
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};
use serde_json::{Value as Json, json};

use super::state::{Outputs, Placed, StateJson, Values, check, name_instance, outputs_of};
use super::value::{Known, Mask, OutputJson, Steps};
use super::{Lazily, Shown, configuration, filled};

/// The document of `show -json` for a plan.
pub fn plan(out: &mut dyn Write, plan: &Plan) -> io::Result<()> {
    super::write(out, &PlanJson(plan))
}

struct PlanJson<'a>(&'a Plan);

impl Serialize for PlanJson<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let plan = self.0;
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("format_version", "1.2")?;
        map.serialize_entry("terraform_version", firma_model::REFERENCE_VERSION)?;
        let variables = variables(plan);
        if !variables.is_empty() {
            map.serialize_entry("variables", &variables)?;
        }
        let (outputs, objects) = (planned_outputs(plan).collect(), planned_objects(plan));
        map.serialize_entry("planned_values", &Values::new(&outputs, &objects))?;
        for (key, changes) in [("resource_drift", drift(plan)), ("resource_changes", &plan.changes)]
        {
            if !changes.is_empty() {
                map.serialize_entry(key, &Lazily(changes.iter().map(ResourceChange)))?;
            }
        }
        if !plan.outputs.is_empty() {
            let changes = plan.outputs.iter().map(|(name, change)| (name, output_change(change)));
            map.serialize_entry("output_changes", &changes.collect::<BTreeMap<_, _>>())?;
        }
        let (state, schemas) = (&plan.prior_state, &plan.schemas);
        let prior = StateJson { state, schemas, outputs: prior_outputs(plan), checks: &[] };
        if !prior.is_empty() {
            map.serialize_entry("prior_state", &prior)?;
        }
        map.serialize_entry("configuration", &configuration::section(&plan.config, schemas))?;
        if !plan.relevant.is_empty() {
            let relevant = plan.relevant.iter();
            let relevant = relevant
                .map(|(addr, path)| json!({"resource": Shown(addr), "attribute": Steps(path)}));
            map.serialize_entry("relevant_attributes", &Lazily(relevant))?;
        }
        if !plan.checks.is_empty() {
            map.serialize_entry("checks", &Lazily(plan.checks.iter().map(check)))?;
        }
        map.serialize_entry("timestamp", &plan.timestamp)?;
        map.serialize_entry("applyable", &(!plan.errored && plan.has_changes()))?;
        map.serialize_entry("complete", &(!plan.errored && !plan.options.is_partial()))?;
        map.serialize_entry("errored", &plan.errored)?;
        map.serialize_entry("firma", &guard(plan))?;
        map.end()
    }
}

/// In these formats a destroy starts from the refreshed state, and so has none.
pub(super) fn drift(plan: &Plan) -> &[Change] {
    if plan.options.mode == PlanMode::Destroy { &[] } else { &plan.drift }
}

fn variables(plan: &Plan) -> BTreeMap<&str, Json> {
    let lasting = plan.variables.iter().filter(|(_, it)| !it.marks().contains(Marks::EPHEMERAL));
    let given =
        lasting.map(|(name, value)| (name, plan.given_variables.get(name).unwrap_or(value)));
    given.map(|(name, value)| (&**name, json!({"value": Known(value)}))).collect()
}

fn planned_outputs(plan: &Plan) -> impl Iterator<Item = (&firma_value::Str, OutputJson<'_>)> {
    let staying = plan.outputs.iter().filter(|(_, change)| change.action != Action::Delete);
    staying.map(|(name, change)| (name, OutputJson::planned(change)))
}

/// OpenTofu's prior state already has the outputs that the plan could work out in full.
fn prior_outputs(plan: &Plan) -> Outputs<'_> {
    let mut outputs = outputs_of(&plan.prior_state);
    if plan.options.mode != PlanMode::Destroy {
        let is_settled = |value: &Value| value.is_wholly_known() && !value.is_null();
        outputs.extend(planned_outputs(plan).filter(|(name, _)| {
            plan.outputs.get(*name).is_some_and(|change| is_settled(&change.after))
        }));
        let is_declared = |name: &firma_value::Str| plan.config.module.outputs.contains_key(name);
        let is_null =
            |name: &firma_value::Str| plan.outputs.get(name).is_some_and(|it| it.after.is_null());
        outputs.retain(|name, _| !(is_declared(name) && is_null(name)));
    }
    outputs
}

fn planned_objects(plan: &Plan) -> Vec<PlannedObject<'_>> {
    let staying = plan.changes.iter().filter(|it| {
        it.deposed.is_none() && (it.action == Action::Forget || !it.after.value.is_null())
    });
    let mut objects: Vec<_> = staying.map(|change| PlannedObject(change, &plan.schemas)).collect();
    objects.sort_by(|left, right| left.module().cmp(right.module()));
    objects
}

struct PlannedObject<'a>(&'a Change, &'a Schemas);

impl Placed for PlannedObject<'_> {
    fn module(&self) -> &ModuleInstance {
        self.0.addr.module()
    }
}

impl Serialize for PlannedObject<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(Change { addr, provider, after, .. }, schemas) = self;
        let schema = schemas.resource(&provider.source, addr.mode(), addr.type_name());
        let mut map = serializer.serialize_map(None)?;
        name_instance(&mut map, addr, &provider.source)?;
        map.serialize_entry("schema_version", &schema.map_or(0, |it| it.version))?;
        if after.value.entries().unwrap_or_default().iter().any(|(_, it)| it.is_known()) {
            map.serialize_entry("values", &Known(&after.value))?;
        }
        map.serialize_entry("sensitive_values", &Mask::Sensitive(&after.value))?;
        map.end()
    }
}

struct ResourceChange<'a>(&'a Change);

impl Serialize for ResourceChange<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let change = self.0;
        let mut map = serializer.serialize_map(None)?;
        name_instance(&mut map, &change.addr, &change.provider.source)?;
        if let Some(previous) = &change.previous_addr {
            map.serialize_entry("previous_address", &Shown(previous))?;
        }
        if !change.addr.module().is_root() {
            map.serialize_entry("module_address", &Shown(change.addr.module()))?;
        }
        if let Some(key) = &change.deposed {
            map.serialize_entry("deposed", key)?;
        }
        map.serialize_entry("change", &object_change(change))?;
        if let Some(reason) = change.reason {
            map.serialize_entry("action_reason", &reason)?;
        }
        map.serialize_entry("firma", &notes(&change.metadata))?;
        map.end()
    }
}

#[derive(Serialize)]
struct ChangeJson<'a> {
    actions: &'static [&'static str],
    before: Known<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    after: Option<Known<'a>>,
    after_unknown: Mask<'a>,
    before_sensitive: Mask<'a>,
    after_sensitive: Mask<'a>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    replace_paths: Vec<Steps<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    importing: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    generated_config: Option<&'a str>,
}

impl<'a> ChangeJson<'a> {
    /// `all_known` is what stands in `after_unknown` when nothing is unknown.
    fn new(action: Action, before: &'a Value, after: &'a Value, all_known: Mask<'a>) -> Self {
        Self {
            actions: actions(action),
            before: Known(before),
            after: after.is_known().then_some(Known(after)),
            after_unknown: if after.is_wholly_known() { all_known } else { Mask::Unknown(after) },
            before_sensitive: Mask::Sensitive(before),
            after_sensitive: Mask::Sensitive(after),
            replace_paths: Vec::new(),
            importing: None,
            generated_config: None,
        }
    }
}

fn object_change(change: &Change) -> ChangeJson<'_> {
    ChangeJson {
        replace_paths: change.replace_paths.iter().map(Steps).collect(),
        importing: change.importing.as_ref().map(|it| importing(&it.key)),
        generated_config: change.importing.as_ref().and_then(|it| it.generated_config.as_deref()),
        ..ChangeJson::new(change.action, &change.before.value, &change.after.value, Mask::Empty)
    }
}

fn output_change(change: &OutputChange) -> ChangeJson<'_> {
    // One sensitive side makes both so: the other often holds the same secret.
    let sensitive = Mask::Whole(change.before_sensitive || change.after_sensitive);
    ChangeJson {
        before_sensitive: sensitive,
        after_sensitive: sensitive,
        ..ChangeJson::new(change.action, &change.before, &change.after, Mask::Whole(false))
    }
}

pub(super) fn importing(key: &ImportKey) -> Json {
    match key {
        ImportKey::Id(id) => json!({"id": id}),
        ImportKey::Identity(identity) => json!({"identity": Known(identity)}),
    }
}

pub(super) fn actions(action: Action) -> &'static [&'static str] {
    match action {
        Action::NoOp => &["no-op"],
        Action::Create => &["create"],
        Action::Read => &["read"],
        Action::Update => &["update"],
        Action::DeleteThenCreate => &["delete", "create"],
        Action::CreateThenDelete => &["create", "delete"],
        Action::Delete => &["delete"],
        Action::Forget => &["forget"],
        Action::ForgetThenCreate => &["forget", "create"],
    }
}

/// What firma adds to one change.
pub(super) fn notes(notes: &ChangeMetadata) -> Json {
    let cause = |cause: &Cause| {
        filled([
            ("kind", json!(cause.kind.name())),
            ("summary", json!(cause.summary)),
            ("path", json!(cause.path.as_ref().map(Steps))),
            ("chain", cause.chain.iter().map(link).collect()),
            ("upstream", json!(cause.upstream.as_ref().map(Shown))),
        ])
    };
    let mut json = filled([
        ("may_be_replaced", json!(notes.undecided)),
        ("held_paths", notes.held_paths.iter().map(|path| json!(Steps(path))).collect()),
        ("adopted", json!(notes.adopted)),
        ("skips_destroy_provisioners", json!(notes.skips_destroy_provisioners)),
        (
            "create_before_destroy_from",
            notes.create_before_destroy_chain.iter().map(link).collect(),
        ),
    ]);
    json["causes"] = notes.causes.iter().map(cause).collect();
    json
}

pub(super) fn link(link: &CauseStep) -> Json {
    filled([
        ("subject", json!(link.subject)),
        ("filename", json!(link.location.as_ref().map(|it| &it.file))),
        ("line", json!(link.location.as_ref().map(|it| it.line))),
    ])
}

/// What firma adds to the plan as a whole.
pub(super) fn guard(plan: &Plan) -> Json {
    let refusal = |refusal: &Refusal| {
        let ways = refusal
            .remediations
            .iter()
            .map(|it| json!({"purpose": it.purpose, "how": it.instructions}));
        json!({
            "address": Shown(&refusal.addr),
            "kind": refusal.kind,
            "explanation": refusal.explanation,
            "follows": Lazily(refusal.dependents.iter().map(Shown)),
            "ways_forward": Lazily(ways),
        })
    };
    let refusals: Json = plan.guard.refusals.iter().map(refusal).collect();
    let enforced = plan.options.policy.guard == GuardMode::Enforce;
    let mut json = filled([(if enforced { "needs_consent" } else { "unconsented" }, refusals)]);
    let suggested = &plan.guard.suggested_moves;
    if !suggested.is_empty() {
        let list = |moves: &[Move]| -> Json {
            moves.iter().map(|it| json!({"from": it.from, "to": it.to})).collect()
        };
        json["suggested"] =
            filled([("moved", list(&suggested.moves)), ("renamed", list(&suggested.renames))]);
    }
    json["version"] = json!(crate::VERSION);
    json["unrecorded"] = json!(plan.guard.unrecorded);
    json
}
