//! `terraform_data`, `terraform_remote_state` and the functions. Expected values were observed from
//! OpenTofu.

use firma_builtin::{BuiltinCatalog, BuiltinProvider};
use firma_model::*;
use firma_value::{Path, Type, Value};

use crate::{filled, value};

fn provider() -> BuiltinProvider {
    BuiltinProvider::new(".", Default::default())
}

fn config(mode: Mode, arguments: &str) -> Value {
    let type_name = &BuiltinCatalog.type_names(mode)[0];
    filled(&BuiltinCatalog.resource(mode, type_name).unwrap().unwrap().block, arguments)
}

/// Plans and applies a `terraform_data`.
fn change(prior: &Value, proposed: &Value) -> (PlannedChange, Value) {
    let subject = ResourceRequestContext {
        addr: &"terraform_data.a".parse().unwrap(),
        type_name: "terraform_data",
        provider_meta: None,
    };
    let planned = provider()
        .plan_change(subject, &ResourceObject::new(prior.clone()), proposed, proposed)
        .value
        .unwrap();
    let applied = provider().apply_change(subject, prior, &planned.object, proposed).value.unwrap();
    (planned, applied.object.value)
}

#[test]
fn the_output_follows_the_input_and_only_a_trigger_replaces() {
    let (planned, created) =
        change(&Value::null(Type::Dynamic), &config(Mode::Managed, "{ input = 1 }"));
    assert_eq!(planned.object.value.get("output"), Some(&Value::unknown(Type::Number)));
    assert_eq!(created.get("output"), Some(&value("1")));
    assert_eq!(change(&created, &created).0.object.value, created);

    let (planned, updated) = change(&created, &created.with_attribute("input", value("[true]")));
    assert!(planned.requires_replace.is_empty());
    assert_eq!(
        (updated.get("id"), updated.get("output")),
        (created.get("id"), Some(&value("[true]")))
    );

    let (planned, replaced) =
        change(&created, &created.with_attribute("triggers_replace", value("2")));
    assert_eq!(planned.requires_replace, [Path::attr("triggers_replace")]);
    assert_ne!(replaced.get("id"), created.get("id"));
    assert!(change(&created, &Value::null(created.ty())).1.is_null());
}

#[test]
fn a_result_cannot_be_set() {
    let complaints = provider().validate_resource(
        Mode::Managed,
        "terraform_data",
        &config(Mode::Managed, "{ output = 1 }"),
    );
    assert_eq!(complaints[0].path, Some(Path::attr("output")));
}

#[test]
fn a_null_resource_keeps_its_id_and_triggers_and_no_other_type_moves() {
    let json =
        serde_json::value::RawValue::from_string(r#"{"id":"7","triggers":{"k":"v"}}"#.into())
            .unwrap();
    let flat = [("id", "7"), ("triggers.%", "1"), ("triggers.k", "v")]
        .map(|(key, text)| (key.into(), text.into()));
    for attributes in &[StoredAttributes::Json(json.into()), StoredAttributes::Flat(flat.into())] {
        let null = &ProviderSource::from_local_name("null");
        let source = MoveSource {
            provider: null,
            type_name: "null_resource",
            schema_version: 0,
            attributes,
            private: &[],
            identity: None,
        };
        let moved = provider().move_state("terraform_data", source).value.unwrap().value;
        assert_eq!(moved, config(Mode::Managed, r#"{ id = "7", triggers_replace = { k = "v" } }"#));
        assert!(
            provider()
                .move_state("terraform_data", MoveSource { type_name: "other", ..source })
                .has_errors()
        );
    }
}

#[test]
fn remote_outputs_win_over_defaults_and_a_missing_state_is_an_error() {
    let dir = tempfile::tempdir().unwrap();
    let state = r#"{"version":4,"serial":1,"lineage":"l","outputs":{"a":{"value":"x","type":"string"}},"resources":[]}"#;
    std::fs::write(dir.path().join("up.tfstate"), state).unwrap();
    let addr = &"data.terraform_remote_state.up".parse().unwrap();
    let read = |path| {
        let arguments = format!(
            r#"{{ backend = "local", config = {{ path = "{path}" }}, defaults = {{ a = 1, b = 2 }} }}"#
        );
        let subject = ResourceRequestContext {
            addr,
            type_name: "terraform_remote_state",
            provider_meta: None,
        };
        BuiltinProvider::new(dir.path(), Default::default())
            .read_data(subject, &config(Mode::Data, &arguments))
    };
    assert_eq!(
        read("up.tfstate").value.unwrap().get("outputs"),
        Some(&value(r#"{ a = "x", b = 2 }"#))
    );
    assert_eq!(read("absent.tfstate").diagnostics[0].summary, "Unable to find remote state");
}

#[test]
fn tfvars_are_written_as_opentofu_writes_them_and_read_back() {
    let object = value(
        r#"{ a = 1.5, long = "x\n$${y}", m = { "a b" = [], cc = [1, { d = null }], e = {}, fff = true } }"#,
    );
    let text = provider().call_function("encode_tfvars", std::slice::from_ref(&object)).unwrap();
    let expected = r#"a    = 1.5
long = "x\n$${y}"
m = {
  "a b" = []
  cc = [1, {
    d = null
  }]
  e   = {}
  fff = true
}
"#;
    assert_eq!(text.as_str(), Some(expected));
    assert_eq!(provider().call_function("decode_tfvars", &[text]), Ok(object));
    assert!(provider().call_function("encode_tfvars", &[value(r#"{ "a b" = 1 }"#)]).is_err());
    assert!(
        provider()
            .call_function("decode_tfvars", &[value(r#""a = 1\nb = var.c""#)])
            .unwrap_err()
            .starts_with("line 2")
    );
}

#[test]
fn the_key_for_stays_bare_as_in_opentofu() {
    let text = provider().call_function("encode_expr", &[value(r#"{ "for" = 1 }"#)]).unwrap();
    assert_eq!(text.as_str(), Some("{\n  for = 1\n}"));
}
