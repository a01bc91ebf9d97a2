//! Saved plan version 1.

use firma_model::{
    Action, ActionReason, CauseKind, ConsentKind, Converge, GuardMode, ImportKey, InstanceKey,
    Mode, Nesting,
};
use firma_planfile::{Origin, Plan, PlanMode, Quality};
use firma_value::Marks;

use super::*;

fn read_plan(file_name: &str) -> (Plan, Origin) {
    firma_planfile::decode(file_name, &read_fixture("planfile", file_name)).unwrap()
}

fn build_named_object(name: &str) -> Value {
    Value::object([("name", Value::string(name))])
}

#[test]
fn encoding_a_plan_again_loses_no_key_or_value() {
    let parse_document = |bytes: &[u8]| {
        let line = bytes.split(|byte| *byte == b'\n').nth(1).unwrap();
        serde_json::from_slice::<Json>(line).unwrap()
    };
    for file_name in ["plan-1-full", "plan-1-normal", "plan-1-destroy"] {
        let (plan, origin) = read_plan(file_name);
        let encoded = firma_planfile::encode(&plan, &origin).unwrap();
        let released = read_fixture("planfile", file_name);
        assert_preserves(&parse_document(&released), &parse_document(&encoded), file_name);
    }
}

#[test]
fn options_have_every_value() {
    for (file_name, mode, guard, converge) in [
        ("plan-1-normal", PlanMode::Normal, GuardMode::Enforce, Converge::Warn),
        ("plan-1-destroy", PlanMode::Destroy, GuardMode::Enforce, Converge::Off),
        ("plan-1-full", PlanMode::RefreshOnly, GuardMode::Warn, Converge::Error),
    ] {
        let options = read_plan(file_name).0.options;
        let actual = (options.mode, options.policy.guard, options.policy.converge);
        assert_eq!(actual, (mode, guard, converge), "{file_name}");
    }
    let options = read_plan("plan-1-full").0.options;
    assert!(options.skip_refresh && options.generate_config);
    assert_eq!(to_strings(options.targets), TARGETS);
    assert_eq!(to_strings(options.excludes), ["cloud_disk.excluded"]);
    assert_eq!(to_strings(options.replace), ["cloud_disk.each[4]"]);
    let policy = options.policy;
    assert!(!policy.inherit_create_before_destroy);
    assert_eq!(to_strings(policy.keep_rules), ["cloud_disk.standing"]);
    assert_eq!(to_strings(policy.keep), ["cloud_disk.kept"]);
    let kinds: Vec<_> = policy.allow.iter().map(|allow| allow.kind).collect();
    use ConsentKind::{All, Drift, Provider, Recreate, Unproven};
    assert_eq!(kinds, [Recreate, Drift, Provider, Unproven, All]);
    assert_eq!(to_strings(&policy.allow[0].pattern), ["module.m[*]"]);
}

#[test]
fn the_origin_and_the_inputs_have_every_value() {
    let (plan, origin) = read_plan("plan-1-full");
    assert_eq!((&*origin.workspace, &*origin.state_fingerprint), ("dev", "abc+2"));
    assert_eq!(origin.backend["config"]["path"], "other.tfstate");
    assert_eq!(origin.providers["example.com/acme/cloud"], "1.2.3");
    assert_eq!(to_strings(origin.ephemeral), ["token"]);
    assert_eq!((&*plan.timestamp, plan.errored), ("2026-01-01T00:00:00Z", true));
    assert_eq!(plan.variables["v"], Value::number(5_i64).marked(Marks::SENSITIVE));
    assert_eq!(plan.given_variables["v"], Value::string("5"));
    assert_eq!(to_strings(&plan.config.module.calls["m"].installed), ["1.4.0"]);
    assert_eq!(plan.config.children["m"].module.resources.len(), 1);
    assert!(plan.prior_state.has_same_content(&read_full_state()));
    assert_eq!(plan.checks, plan.prior_state.checks);
}

#[test]
fn changes_have_every_action_and_reason() {
    use Action::*;
    use ActionReason::*;
    let changes = read_plan("plan-1-full").0.changes;
    let actual: Vec<_> = changes.iter().map(|change| (change.action, change.reason)).collect();
    let expected = [
        (NoOp, None),
        (Create, None),
        (Update, None),
        (DeleteThenCreate, Some(ReplaceBecauseTainted)),
        (DeleteThenCreate, Some(ReplaceByRequest)),
        (ForgetThenCreate, Some(ReplaceByTriggers)),
        (Forget, Some(DeleteBecauseNoResourceConfig)),
        (Delete, Some(DeleteBecauseWrongRepetition)),
        (Delete, Some(DeleteBecauseCountIndex)),
        (Delete, Some(DeleteBecauseEachKey)),
        (Delete, Some(DeleteBecauseEnabledFalse)),
        (Delete, Some(DeleteBecauseNoModule)),
        (Delete, Some(DeleteBecauseNoMoveTarget)),
        (Read, Some(ReadBecauseConfigUnknown)),
        (Read, Some(ReadBecauseDependencyPending)),
        (Read, Some(ReadBecauseCheckNested)),
        (CreateThenDelete, Some(ReplaceBecauseCannotUpdate)),
    ];
    assert_eq!(actual, expected);
    assert_eq!(changes[0].provider_key, InstanceKey::Index(4));
    let import_key = &changes[0].importing.as_ref().unwrap().key;
    std::assert_matches!(import_key, ImportKey::Id(id) if id == "disk-1");
    let flags = [0, 3, 4].map(|index| &changes[index].metadata);
    assert_eq!(
        flags.map(|notes| [notes.adopted, notes.undecided, notes.protected]),
        [[true, false, false], [false, true, false], [false, false, true]]
    );
}

#[test]
fn a_change_has_every_value() {
    let change = read_plan("plan-1-full").0.changes.pop().unwrap();
    assert_eq!(change.addr.to_string(), SERVER);
    assert_eq!(to_strings(change.previous_addr), ["cloud_server.old"]);
    assert_eq!(&*change.deposed.unwrap().0, "00000001");
    assert_eq!(change.provider.to_string(), ALIASED_PROVIDER);
    assert_eq!(change.provider_key, InstanceKey::Name("eu".into()));
    assert_eq!(change.replace_paths, [build_full_path()]);
    for (object, name) in [(&change.before, "before"), (&change.after, "after")] {
        assert_eq!(object.private, name.as_bytes());
        assert_eq!(object.identity, Some(build_named_object(name)));
    }
    let attribute = |name| change.after.value.get(name).unwrap();
    assert_eq!(*attribute("string"), Value::string("é\n").marked(Marks::SENSITIVE));
    assert_eq!(attribute("number").as_number().unwrap().to_string(), "12345678901234567890.5");
    assert!(!attribute("unknown").is_known() && !attribute("prefixed").may_be_null());
    assert_eq!(attribute("sized").length_bounds(), (1, Some(3)));
    let import = change.importing.unwrap();
    assert_eq!(import.generated_config.unwrap(), "# generated\n");
    let identity = build_named_object("imported");
    std::assert_matches!(&import.key, ImportKey::Identity(value) if *value == identity);
}

#[test]
fn the_notes_of_a_change_have_every_value() {
    use CauseKind::*;
    let notes = read_plan("plan-1-full").0.changes.pop().unwrap().metadata;
    assert!(notes.undecided && notes.protected && notes.adopted);
    assert_eq!(to_strings(notes.undecided_dependencies), ["cloud_disk.followed"]);
    assert_eq!(to_strings(notes.reads), TARGETS);
    assert_eq!(notes.held_paths, [Path::attr("name")]);
    assert_eq!(&*notes.create_before_destroy_chain[0].subject, "cloud_disk.dependent");
    let kinds: Vec<_> = notes.causes.iter().map(|cause| cause.kind).collect();
    assert_eq!(kinds[..5], [Edit, Input, Requested, Tainted, Upstream]);
    assert_eq!(kinds[5..], [Vanished, Drift, Provider, Unproven, Phantom]);
    let cause = &notes.causes[0];
    assert_eq!((&cause.path, &*cause.summary), (&Some(build_full_path()), "was edited"));
    assert_eq!(to_strings(&cause.upstream), ["cloud_disk.upstream"]);
    let unasked = cause.unrequested_root.as_ref().unwrap();
    assert_eq!((unasked.kind, &*unasked.root.to_string()), (ConsentKind::Drift, "cloud_disk.root"));
    let location = cause.chain[0].location.as_ref().unwrap();
    assert_eq!((&*location.file, location.line), ("main.tf", 3));
}

#[test]
fn refusals_traces_drift_and_outputs_have_every_value() {
    let (plan, _) = read_plan("plan-1-full");
    assert_eq!((plan.guard.unrecorded, plan.guard.sources.as_deref()), (2, Some("s1")));
    let refusal = &plan.guard.refusals[0];
    assert_eq!((&*refusal.addr.to_string(), refusal.kind), (SERVER, ConsentKind::Unproven));
    assert_eq!(refusal.explanation, "It may be a phantom.");
    assert_eq!(to_strings(&refusal.dependents), ["cloud_disk.followed"]);
    assert_eq!(to_strings(&refusal.upstream_addrs), ["cloud_disk.through"]);
    let remedy = &refusal.remediations[0];
    assert_eq!((&*remedy.purpose, &*remedy.instructions), ("To keep it", "-keep=cloud_disk.kept"));

    let traces = &plan.traces[SERVER];
    let qualities: Vec<_> = traces.iter().map(|trace| trace.quality).collect();
    assert_eq!(qualities, [Quality::Unknown, Quality::Sensitive, Quality::Ignored]);
    assert_eq!((&*traces[0].argument, &*traces[0].summary), ("name", "is traced"));
    assert_eq!(traces[0].upstream, Some(("cloud_disk.upstream".parse().unwrap(), "id".into())));

    assert_eq!(plan.drift[0].after.identity, Some(build_named_object("drifted")));
    assert_eq!(plan.relevant, [(plan.drift[0].addr.clone(), build_full_path())]);
    let output = &plan.outputs["hidden"];
    assert_eq!((&output.before, &output.after), (&Value::string("old"), &Value::string("new")));
    assert!(!output.before_sensitive && output.after_sensitive);
}

#[test]
fn schemas_have_every_value() {
    let (plan, _) = read_plan("plan-1-full");
    let schemas = plan.schemas.0.values().next().unwrap();
    assert!(schemas.provider.attributes["region"].optional);
    assert!(schemas.resources[&Mode::Data].contains_key("cloud_image"));
    assert!(schemas.resources[&Mode::Ephemeral].contains_key("cloud_token"));
    let schema = &schemas.resources[&Mode::Managed]["cloud_server"];
    assert_eq!((schema.version, schema.identity.as_ref().unwrap().version), (3, 2));
    let block = &schema.block;
    assert_eq!(block.docs.description, "A block.");
    assert_eq!(block.docs.deprecation_message, "Use another.");
    assert!(block.docs.markdown && block.docs.deprecated);
    let names = ["required", "optional", "computed", "sensitive", "write_only"];
    for name in names {
        let firma_model::Attribute { required, optional, computed, sensitive, write_only, .. } =
            block.attributes[name];
        let flags = [required, optional, computed, sensitive, write_only];
        assert_eq!(flags, names.map(|other| other == name), "{name}");
    }
    let nested = block.attributes["nested"].nested.as_ref().unwrap();
    assert_eq!((nested.min_items, nested.max_items), (1, 2));
    use Nesting::{Group, List, Map, Set, Single};
    let nestings = ["single", "group", "list", "set", "map"].map(|name| block.blocks[name].nesting);
    assert_eq!(nestings, [Single, Group, List, Set, Map]);
}
