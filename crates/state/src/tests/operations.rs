use firma_model::Target;

use super::*;
use crate::UnfinishedCreate;

fn parse_target(text: &str) -> Target {
    text.parse().unwrap()
}

fn format_instance_list(state: &State, filters: &[&str]) -> String {
    let filters: Vec<_> = filters.iter().map(|text| parse_target(text)).collect();
    let addresses = state.list_instances(&filters, None).unwrap();
    addresses.iter().map(ToString::to_string).collect::<Vec<_>>().join(" ")
}

fn create_sample_state() -> State {
    create_state(&["a.b", "a.c[10]", "a.c[2]", "module.m.module.n.a.b", "module.z[0].a.b"])
}

#[test]
fn list_sorts_by_module_depth_and_applies_filters() {
    let state = create_sample_state();
    assert_eq!(
        format_instance_list(&state, &[]),
        "a.b a.c[2] a.c[10] module.z[0].a.b module.m.module.n.a.b"
    );
    assert_eq!(
        format_instance_list(&state, &["module.z", "a.c", "a.c[2]"]),
        "a.c[2] a.c[10] module.z[0].a.b"
    );
    assert_eq!(state.list_instances(&[], Some("a.c[2]")).unwrap(), [parse_addr("a.c[2]")]);
    assert!(state.list_instances(&[parse_target("a.b"), parse_target("a.absent")], None).is_err());
}

#[test]
fn remove_deletes_matches_and_requires_at_least_one() {
    let mut state = create_sample_state();
    state.record.unfinished_creates.insert(parse_addr("a.cut"), UnfinishedCreate::default());
    assert!(state.remove_targets(&[parse_target("a.absent")]).is_err());
    let targets = ["a.absent", "a.c[2]", "module.m", "a.cut"].map(parse_target);
    assert_eq!(state.remove_targets(&targets).unwrap().len(), 3);
    assert_eq!(format_instance_list(&state, &[]), "a.b a.c[10] module.z[0].a.b");
    assert!(state.record.unfinished_creates.is_empty());
}

#[test]
fn an_object_moves_with_its_record() {
    for (from, to, old, new) in [
        ("a.b", "a.c[3]", "a.b", "a.c[3]"),
        ("a.c[2]", "module.q.a.x", "a.c[2]", "module.q.a.x"),
        ("a.c", "a.d", "a.c[10]", "a.d[10]"),
        ("module.m", r#"module.p["k"]"#, "module.m.module.n.a.b", r#"module.p["k"].module.n.a.b"#),
        ("module.z[0]", "module.z[0].module.y", "module.z[0].a.b", "module.z[0].module.y.a.b"),
    ] {
        let mut state = create_sample_state();
        state.record.unfinished_creates.insert(parse_addr(old), UnfinishedCreate::default());
        state.move_within(&parse_target(from), &parse_target(to)).unwrap();
        let state = decode_without_warnings(&encode_to_string(&state));
        assert_eq!(
            get_current_object(&state, new),
            get_current_object(&create_sample_state(), old)
        );
        assert_eq!((state.instances().count(), state.instance(&parse_addr(old))), (5, None));
        assert_eq!(Vec::from_iter(state.record.unfinished_creates.keys()), [&parse_addr(new)]);
    }
}

#[test]
fn rejected_move_leaves_the_state_unchanged() {
    for (from, to) in [
        ("a.absent", "a.x"),
        ("a.b", "a.b"),
        ("a.b", "a.c[2]"),
        ("a.b", "other.b"),
        ("a.b", "data.a.b"),
        ("a.b", "module.q"),
        ("a.c", "a.b"),
        ("a.c", "a.x[0]"),
        ("module.m", "a.x"),
        ("module.z", "module.y"),
        ("module.z[0]", "module.m.module.n"),
    ] {
        let mut state = create_sample_state();
        assert!(
            state.move_within(&parse_target(from), &parse_target(to)).is_err(),
            "{from} to {to}"
        );
        assert!(state.has_same_content(&create_sample_state()));
    }
}

#[test]
fn an_object_moves_into_another_state() {
    let (mut state, mut other) = (create_sample_state(), create_state(&["a.x"]));
    assert!(state.move_into(&mut other, &parse_target("a.b"), &parse_target("a.x")).is_err());
    state.move_into(&mut other, &parse_target("a.b"), &parse_target("a.b")).unwrap();
    assert_eq!(
        get_current_object(&other, "a.b"),
        get_current_object(&create_sample_state(), "a.b")
    );
    assert_eq!(state.instance(&parse_addr("a.b")), None);
}

#[test]
fn a_change_of_default_host_is_a_change_of_provider() {
    let mut state = create_sample_state();
    let other_host = "registry.terraform.io/hashicorp/null".parse().unwrap();
    assert_eq!(state.replace_provider(&"hashicorp/aws".parse().unwrap(), &other_host), []);
    assert_eq!(state.replace_provider(&"hashicorp/null".parse().unwrap(), &other_host).len(), 4);
    assert!(
        !state.has_same_content(&create_sample_state())
            && !encode_to_string(&state).contains("opentofu")
    );
}

#[test]
fn only_a_tainted_object_can_be_untainted() {
    let mut state = create_sample_state();
    assert!(state.set_tainted(&parse_addr("a.b"), false).is_err());
    assert!(state.set_tainted(&parse_addr("a.c"), true).is_err());
    state.set_tainted(&parse_addr("a.b"), true).unwrap();
    assert!(get_current_object(&state, "a.b").tainted);
    state.set_tainted(&parse_addr("a.b"), false).unwrap();
    assert!(state.has_same_content(&create_sample_state()));
}

#[test]
fn push_requires_the_same_lineage_and_a_newer_serial() {
    let create_version = |lineage: &str, serial, address| State {
        lineage: lineage.to_owned(),
        serial,
        ..create_state(&[address])
    };
    let stored = create_version("l", 5, "a.b");
    for allowed in [create_version("l", 6, "a.c"), create_version("l", 5, "a.b")] {
        allowed.check_overwrite(&stored).unwrap();
    }
    for rejected in [
        create_version("other", 6, "a.b"),
        create_version("l", 4, "a.b"),
        create_version("l", 5, "a.c"),
    ] {
        assert!(rejected.check_overwrite(&stored).is_err());
        rejected.check_overwrite(&State::default()).unwrap();
    }
}

/// Creates a state with one instance from pairs of attributes and salt. The first object is
/// current, and the second is deposed.
fn create_state_with_objects(objects: &[(serde_json::Value, u8)]) -> State {
    let mut objects = objects.iter().map(|(attributes, salt)| {
        Arc::new(Object {
            attributes: StoredAttributes::Json(to_raw_value(attributes).unwrap().into()),
            sensitive: vec![firma_value::Path::attr("secret")],
            record: Some(Arc::new(ObjectRecord { salt: Digest([*salt; 8]), ..Default::default() })),
            ..Object::default()
        })
    });
    let current = objects.next();
    let deposed =
        objects.map(|object| (firma_model::DeposedKey("0badf00d".into()), object)).collect();
    let mut state = State::default();
    let instance = Instance { current, deposed, ..Instance::default() };
    state.set_instance(parse_addr("a.b"), "provider.null".parse().unwrap(), instance);
    state
}

#[test]
fn replaced_and_deposed_objects_are_named_as_dropped_without_sensitive_values() {
    use serde_json::json;
    let old = (json!({"id": "old", "secret": "hunter2"}), 1);
    let updated = (json!({"id": "old", "secret": "rotated"}), 1);
    let new = (json!({"id": "new", "secret": "hunter2"}), 2);
    let same_id = (json!({"id": "old", "secret": "rotated"}), 2);
    let sensitive_id = (json!({"id": "user:hunter2", "secret": ["hunter2"]}), 2);
    let snapshot = create_state_with_objects(std::slice::from_ref(&old));
    for (objects, expected) in [
        (vec![updated.clone()], ""),
        (vec![new.clone()], "a.b [id=new]"),
        (vec![new.clone(), old], "a.b [id=new]"),
        (vec![updated, new], "a.b (deposed object 0badf00d) [id=new]"),
        (vec![same_id], "a.b [id=old]"),
        (vec![sensitive_id], "a.b"),
        (vec![(json!({"name": "no id"}), 2)], "a.b"),
    ] {
        let lines = create_state_with_objects(&objects).describe_objects_dropped_by(&snapshot);
        assert_eq!(lines.concat(), expected);
    }
    let mut interrupted = snapshot.clone();
    interrupted.record.unfinished_creates.insert(parse_addr("a.c"), UnfinishedCreate::default());
    assert_eq!(
        interrupted.describe_objects_dropped_by(&snapshot),
        ["a.c, whose create was cut off"]
    );
}
