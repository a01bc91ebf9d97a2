use std::collections::BTreeMap;
use std::sync::Arc;

use firma_config::{Inputs, LoadOptions, Loader};
use firma_model::{
    Action, ActionReason, Attribute, Block, Cause, CauseKind, Change, ChangeMetadata, CheckResult,
    CheckStatus, CheckedBlock, ImportKey, Importing, InstanceKey, Mode, OutputChange,
    ProviderConfig, ProviderSchemas, ProviderSource, ResourceObject, Schema, Schemas,
};
use firma_state::{Output, State};
use firma_value::{Marks, Path, Type, Value};

use crate::{GuardReport, Origin, Plan, PlanMode, PlanOptions, decode, encode, is_plan};

fn origin() -> Origin {
    Origin {
        workspace: "dev".into(),
        state_fingerprint: "abc+0".into(),
        backend: serde_json::json!({"type": "local", "config": {}}),
        providers: [("hashicorp/null".into(), "3.2.4".into())].into(),
        ephemeral: ["token".into()].into(),
    }
}

fn change(name: &str, before: Value, after: Value) -> Change {
    Change {
        addr: format!("module.m.terraform_data.{name}").parse().unwrap(),
        previous_addr: None,
        deposed: None,
        provider: ProviderConfig::from_source(ProviderSource::builtin()),
        provider_key: InstanceKey::None,
        action: Action::NoOp,
        reason: None,
        before: ResourceObject::new(before),
        after: ResourceObject::new(after),
        replace_paths: Vec::new(),
        importing: None,
        metadata: ChangeMetadata::default(),
    }
}

fn sample() -> Plan {
    let files = [
        ("main.tf", "variable \"v\" {}\r\nmodule \"m\" { source = \"./m\" }"),
        ("m/main.tf", "resource \"terraform_data\" \"a\" {}"),
    ];
    let (config, diagnostics) =
        Loader::in_memory(files).load(&LoadOptions::new(&Inputs::default()));
    assert!(diagnostics.is_empty(), "{diagnostics}");

    let secret = Value::string("é\n").marked(Marks::SENSITIVE);
    let object = |id| Value::object([("id", id), ("input", Value::tuple(vec![secret.clone()]))]);
    let (old, new) = (object(Value::string("1")), object(Value::unknown(Type::String).not_null()));
    let identity = Value::object([("name", Value::string("n"))]);
    let replacement = Change {
        previous_addr: Some("terraform_data.b[0]".parse().unwrap()),
        provider_key: InstanceKey::Name("west".into()),
        action: Action::DeleteThenCreate,
        reason: Some(ActionReason::ReplaceBecauseCannotUpdate),
        before: ResourceObject {
            value: old.clone(),
            private: vec![0, 255],
            identity: Some(identity.clone()),
        },
        replace_paths: vec![Path::attr("input")],
        importing: Some(Importing { key: ImportKey::Identity(identity), generated_config: None }),
        metadata: ChangeMetadata {
            causes: vec![Cause::new(CauseKind::Edit, "edited")],
            ..ChangeMetadata::default()
        },
        ..change("b", old.clone(), new)
    };
    let output = OutputChange {
        action: Action::Update,
        before: Value::number(1_i64),
        after: Value::unknown(Type::Dynamic),
        before_sensitive: false,
        after_sensitive: true,
    };
    let mut prior_state = State { lineage: "l".into(), serial: 4, ..State::default() };
    prior_state.outputs.insert("o".into(), Output::new(Value::number(1_i64), false));
    let block = Arc::new(Block::from_attributes([("id", Attribute::computed(Type::String))]));
    let types = [("terraform_data".into(), Arc::new(Schema { block, ..Schema::default() }))];
    let resources = [(Mode::Managed, types.into())].into();
    let schemas = ProviderSchemas { resources, ..ProviderSchemas::default() };
    Plan {
        config: Arc::new(config),
        options: PlanOptions { mode: PlanMode::Destroy, ..PlanOptions::default() },
        variables: [("v".into(), secret.clone())].into(),
        prior_state,
        given_variables: Default::default(),
        relevant: vec![(replacement.addr.clone(), Path::attr("id"))],
        changes: vec![change("a", old.clone(), old.clone()), replacement],
        drift: vec![change("c", old.clone(), Value::null(old.ty()))],
        outputs: [("o".into(), output)].into(),
        checks: vec![CheckResult {
            module: "module.m".parse().unwrap(),
            block: CheckedBlock::Variable("v".into()),
            status: CheckStatus::Unknown,
            instances: Vec::new(),
        }],
        schemas: Schemas([(ProviderSource::builtin(), schemas)].into()),
        timestamp: "2026-01-01T00:00:00Z".into(),
        known_values: Default::default(),
        file_reads: Default::default(),
        traces: Default::default(),
        errored: false,
        guard: GuardReport { unrecorded: 2, ..GuardReport::default() },
    }
}

fn assert_is_sample(bytes: &[u8]) {
    let ((plan, read_origin), wanted) = (decode("p", bytes).unwrap(), sample());
    assert_eq!(read_origin, origin());
    assert_eq!(plan.config.children["m"].module.resources.len(), 1);
    assert!(plan.prior_state.has_same_content(&wanted.prior_state));
    let values = |plan: &Plan| -> Vec<_> {
        let all = plan.changes.iter().chain(&plan.drift);
        all.map(|change| (change.before.clone(), change.after.clone())).collect()
    };
    assert_eq!((values(&plan), &plan.variables), (values(&wanted), &wanted.variables));
    let rest = |plan: &Plan| {
        let Plan { options, changes, outputs, checks, relevant, schemas, timestamp, guard, .. } =
            plan;
        format!("{:?}", (options, changes, outputs, checks, relevant, schemas, timestamp, guard))
    };
    assert_eq!(rest(&plan), rest(&wanted));
}

#[test]
fn a_plan_comes_back_whole() {
    assert_is_sample(&encode(&sample(), &origin()).unwrap());
}

#[test]
fn a_plan_of_version_1_is_read() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/plan-1");
    assert_is_sample(&std::fs::read(path).unwrap());
}

#[test]
fn nothing_in_the_file_depends_on_an_ephemeral_value() {
    let saved_with = |token: &str| {
        let token = Value::string(token).marked(Marks::EPHEMERAL);
        let mut plan = sample();
        plan.variables = BTreeMap::from([("token".into(), token.clone())]);
        plan.changes[0].after.value = Value::object([("input", Value::tuple(vec![token]))]);
        encode(&plan, &origin()).unwrap()
    };
    assert_eq!(saved_with("one"), saved_with("another"));
    assert!(decode("p", &saved_with("one")).unwrap().0.variables.is_empty());
}

#[test]
fn a_plan_that_is_cut_or_altered_anywhere_is_refused() {
    let whole = encode(&sample(), &origin()).unwrap();
    for place in 0..whole.len() {
        let mut altered = whole.clone();
        altered[place] ^= 1;
        assert!(decode("p", &altered).is_err() && decode("p", &whole[..place]).is_err(), "{place}");
    }
}

#[test]
fn other_files_are_told_apart() {
    for (bytes, is_a_plan, expected) in [
        (&b"PK\x03\x04..."[..], true, "Terraform or OpenTofu"),
        (b"firma-plan 2 whatever", true, "from a newer firma"),
        (b"{\"version\": 4}", false, "is not a saved plan"),
    ] {
        let detail = decode("p", bytes).err().unwrap()[0].detail.clone();
        assert!(detail.contains(expected) && detail.contains("Plan again"), "{detail}");
        assert_eq!(is_plan(bytes), is_a_plan);
    }
}

#[test]
fn a_plan_applies_only_where_it_was_made() {
    origin().check(&origin()).unwrap();
    for (now, expected) in [
        (Origin { workspace: "prod".into(), ..origin() }, "another workspace"),
        (Origin { state_fingerprint: "abc+1".into(), ..origin() }, "stale"),
        (Origin { providers: BTreeMap::new(), ..origin() }, "other providers"),
    ] {
        assert!(origin().check(&now).unwrap_err().summary.contains(expected));
    }
}
