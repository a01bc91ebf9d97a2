use firma_model::{InstanceKey, StoredAttributes};
use firma_value::Value;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::{JournalEntry, Output, decode};

const OPENTOFU_STATE: &str = include_str!("../../fixtures/opentofu-1.11.tfstate");
const VERSION_3_STATE: &str = include_str!("../../fixtures/version-3.tfstate");

/// A state with every field that the newest Terraform and OpenTofu releases add, and with unknown
/// fields.
const RARE_FIELDS_STATE: &str = concat!(
    r#"{"version":4,"terraform_version":"1.11.5","serial":3,"lineage":"l","outputs":{"o":{"value":"#,
    r#"12345678901234567890123,"type":"number","deprecated":"soon"}},"resources":[{"mode":"managed","#,
    r#""type":"a_b","name":"c","instances":[{"index_key":"k","status":"tainted","provider":"#,
    r#""module.m.provider[\"registry.terraform.io/x/a\"].west[\"p\"]","schema_version":2,"#,
    r#""attributes":{"n":1.10},"sensitive_attributes":[],"identity_schema_version":1,"identity":"#,
    r#"{"id":"i"},"private":"bnVsbA==","dependencies":["data.a_b.d"],"skip_destroy":true,"z":[1]},"#,
    r#"{"index_key":"k","deposed":"0000beef","provider":"module.m.provider[\"registry.terraform.io"#,
    r#"/x/a\"].west[\"p\"]","schema_version":0,"attributes_flat":{"id":"i"},"sensitive_attributes":"#,
    r#"[]}],"y":{"k":null}}],"check_results":null,"x":"kept"}"#,
    "\n"
);

fn get_decode_error(text: impl AsRef<[u8]>) -> String {
    decode("s.tfstate", text.as_ref()).unwrap_err().detail.clone()
}

#[test]
fn a_state_from_opentofu_is_written_back_byte_for_byte() {
    let state = decode_without_warnings(OPENTOFU_STATE);
    let written = encode_to_string(&state);
    // OpenTofu writes check results in no fixed order.
    let strip_checks = |text: &str| text.split_once("\"check_results\"").unwrap().0.to_owned();
    assert_eq!(strip_checks(&written), strip_checks(OPENTOFU_STATE));
    assert_eq!((written.len(), state.checks.len()), (OPENTOFU_STATE.len(), 3));
    assert!(decode_without_warnings(&written).has_same_content(&state));
}

#[test]
fn unknown_fields_hosts_and_provider_keys_are_kept() {
    assert_eq!(encode_to_string(&decode_without_warnings(RARE_FIELDS_STATE)), RARE_FIELDS_STATE);
}

#[test]
fn stored_host_is_preserved_by_an_update_with_the_other_default_host() {
    let mut state = decode_without_warnings(RARE_FIELDS_STATE);
    let address = parse_addr(r#"a_b.c["k"]"#);
    let instance = state.instance(&address).unwrap().clone();
    let provider = r#"module.m.provider["registry.opentofu.org/x/a"].west"#.parse().unwrap();
    state.set_instance(address, provider, instance);
    assert_eq!(encode_to_string(&state), RARE_FIELDS_STATE);
}

#[test]
fn whitespace_line_endings_bom_and_writer_version_are_ignored() {
    let mut json: serde_json::Value = serde_json::from_str(RARE_FIELDS_STATE).unwrap();
    json["terraform_version"] = "99.0.0".into();
    let saved = format!("\u{feff}{json:#}").replace('\n', "\r\n");
    assert_eq!(encode_to_string(&decode_without_warnings(&saved)), RARE_FIELDS_STATE);
}

#[test]
fn equal_dependency_lists_share_one_allocation() {
    let instance_template =
        r#"{"index_key":N,"attributes":{},"dependencies":["a.b","module.m.c.d"]}"#;
    let state = decode_without_warnings(&format!(
        r#"{{"version":4,"resources":[{{"mode":"managed","type":"t","name":"n",
        "provider":"provider.t","instances":[{},{}]}}]}}"#,
        instance_template.replace('N', "0"),
        instance_template.replace('N', "1")
    ));
    let get_dependencies = |address| &get_current_object(&state, address).dependencies;
    assert!(
        get_dependencies("t.n[0]").len() == 2
            && Arc::ptr_eq(get_dependencies("t.n[0]"), get_dependencies("t.n[1]"))
    );
}

#[test]
fn version_3_is_read_with_its_flat_attributes() {
    let state = decode_without_warnings(VERSION_3_STATE);
    let addresses: Vec<_> = state.instances().map(|(addr, ..)| addr.to_string()).collect();
    assert_eq!(
        addresses,
        ["aws_instance.web[0]", "aws_instance.web[1]", "module.net.data.aws_ami.base"]
    );
    let web = get_current_object(&state, "aws_instance.web[0]");
    let StoredAttributes::Flat(flat) = &web.attributes else { panic!("not flat") };
    assert_eq!((&*flat["id"], &*flat["tags.Name"]), ("i-1", "web"));
    assert_eq!((web.schema_version, web.tainted), (1, true));
    assert_eq!(web.private, br#"{"timeouts":{"create":600000000000}}"#);
    assert_eq!(format!("{:?}", web.dependencies), "[data.aws_ami.base, aws_subnet.a]");
    let resource = &state.resources[&"aws_instance.web".parse().unwrap()];
    assert_eq!(resource.provider.alias.as_deref(), Some("west"));
    assert_eq!(resource.instances[&InstanceKey::Index(0)].deposed.len(), 1);
    assert!(state.outputs.len() == 1 && state.outputs["zones"].sensitive);
    assert!(decode_without_warnings(&encode_to_string(&state)).has_same_content(&state));
}

#[test]
fn errors_name_the_line_and_the_cause() {
    let create_v4_state = |instances: &str, provider: &str| {
        format!(
            "{{\"version\":4,\"resources\":[{{\"mode\":\"managed\",\"type\":\"t\",\n\"name\":\"n\",\
             \n\"provider\":\"{provider}\",\n\"instances\":[{instances}]}}]}}"
        )
    };
    let create_v3_state = |call: &str, name: &str| {
        let module =
            serde_json::json!({"path": ["root", call], "resources": {name: {"primary": {}}}});
        serde_json::json!({"version": 3, "modules": [module]}).to_string()
    };
    for (text, expected) in [
        (String::new(), "s.tfstate: it is empty"),
        ("{\"version\": 4,\n \"resources\": [".into(), "line 2, column 15: it is truncated"),
        ("<<<<<<< HEAD".into(), "line 1, column 1: it is not JSON"),
        ("{}".into(), "it has no \"version\""),
        (r#"{"version": 99, "resources": 1}"#.into(), "format version 99"),
        (r#"{"version": 2}"#.into(), "Terraform 0.11"),
        (r#"{"version":4,"resources":[],"resources":[]}"#.into(), "duplicate field `resources`"),
        (
            create_v4_state("{}", "aws"),
            "line 3, column 12: in t.n, \"aws\" is not a valid provider",
        ),
        (create_v4_state("{}", "provider.a_b"), "the provider source is malformed"),
        (create_v3_state("net", ";t.n"), "is not a valid provider"),
        (create_v3_state("n t", "t.n"), "is not a valid module"),
        (create_v4_state("{},{}", "provider.t"), "line 2, column 8: t.n is listed twice"),
        (
            create_v4_state(r#"{"private":"?"}"#, "provider.t"),
            "line 4, column 25: in t.n, the private data",
        ),
        (
            create_v4_state("{}", "provider.t").replace("instances", "instancez"),
            "t.n has no \"instances\"",
        ),
        (create_v4_state(r#"{"index_key":1.5}"#, "provider.t"), "line 4"),
    ] {
        assert!(get_decode_error(&text).contains(expected), "{text}: {}", get_decode_error(&text));
    }
    assert!(get_decode_error(b"{\n\"\xff\"").contains("line 2, column 2: it is not UTF-8"));
}

#[test]
fn an_error_shows_no_stored_value() {
    let detail =
        get_decode_error(r#"{"version":4,"outputs":{"o":{"value":"hunter2","type":"number"}}}"#);
    assert!(detail.contains("output o") && !detail.contains("hunter2"), "{detail}");
}

#[test]
fn output_over_the_depth_limit_is_skipped_and_objects_are_preserved() {
    let create_nested_tuple =
        |depth| (0..depth).fold(Value::bool(true), |inner, _| Value::tuple(vec![inner]));
    let mut state = create_state(&["a.b"]);
    state.outputs.insert("fits".into(), Output::new(create_nested_tuple(200), false));
    state.outputs.insert("deep".into(), Output::new(create_nested_tuple(201), false));
    let (decoded, warnings) = decode("s", encode_to_string(&state).as_bytes()).unwrap();
    assert_eq!((decoded.resources, decoded.outputs.len(), warnings.len()), (state.resources, 1, 1));
}

#[test]
fn journal_entries_round_trip_complete_instances() {
    for expected in
        [decode_without_warnings(RARE_FIELDS_STATE), create_state(&["a.b[0]", "module.m.a.c"])]
    {
        let mut state = create_state(&["a.b[0]", "a.gone"]);
        for entry in expected.entries_since(&state) {
            let text = serde_json::to_string(&entry).unwrap();
            assert_eq!(serde_json::from_str::<JournalEntry>(&text).unwrap(), entry);
            state.apply_entry(entry);
        }
        let instances = |state: &State| -> Vec<_> {
            state.instances().map(|(addr, _, instance)| (addr, instance.clone())).collect()
        };
        assert_eq!(instances(&state), instances(&expected));
    }
}

#[test]
fn every_truncated_state_is_rejected() {
    for length in 0..OPENTOFU_STATE.trim_end().len() {
        assert!(decode("s", &OPENTOFU_STATE.as_bytes()[..length]).is_err(), "{length}");
    }
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn corrupted_state_is_rejected_or_round_trips(
        original in prop::sample::select(vec![OPENTOFU_STATE, RARE_FIELDS_STATE, VERSION_3_STATE]),
        index in any::<prop::sample::Index>(),
        byte in prop::sample::select(&b"\0\"\\{}[],:.-09az \xff"[..]),
    ) {
        let mut bytes = original.as_bytes().to_vec();
        *index.get_mut(&mut bytes) = byte;
        if let Ok((state, _)) = decode("s", &bytes) {
            prop_assert_eq!(decode_without_warnings(&encode_to_string(&state)).resources, state.resources);
        }
    }
}
