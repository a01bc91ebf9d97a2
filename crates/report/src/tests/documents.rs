use firma_state::{Instance, Object, Output, State};
use insta::assert_snapshot;
use serde_json::{Value as Json, json};

use super::*;

fn parsed(document: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Json {
    serde_json::from_str(&written(document)).unwrap()
}

/// One line for each item, which keeps a snapshot short.
fn lines(list: &Json) -> String {
    list.as_array().unwrap().iter().map(|item| format!("{item}\n")).collect()
}

fn state_with(attributes: String) -> State {
    let attributes = StoredAttributes::Json(
        serde_json::value::RawValue::from_string(attributes).unwrap().into(),
    );
    let current = Some(Arc::new(Object { attributes, tainted: true, ..Object::default() }));
    let provider = ProviderConfig::from_source(ProviderSource::from_local_name("test"));
    let mut state = State::default();
    state.set_instance(
        "test_thing.a".parse().unwrap(),
        provider,
        Instance { current, ..Instance::default() },
    );
    state.outputs.insert("key".into(), Output::new(hcl(r#""hush""#), true));
    state
}

#[test]
fn a_plan_lists_each_change_with_its_masks() {
    let plan = parsed(|out| crate::json::plan(out, &plans::every_action()));
    assert_snapshot!(lines(&plan["resource_changes"]));
    let outer = &plan["planned_values"]["root_module"]["child_modules"][0];
    assert_eq!(outer["address"], r#"module.m["k"]"#);
    assert_eq!(outer["child_modules"][0]["resources"][0]["name"], "f");
    assert_eq!(plan["firma"].get("needs_consent"), None);
}

#[test]
fn a_plan_names_causes_and_what_needs_consent() {
    let plan = parsed(|out| crate::json::plan(out, &plans::guarded()));
    let notes: Json =
        plan["resource_changes"].as_array().unwrap().iter().map(|it| it["firma"].clone()).collect();
    assert_snapshot!(lines(&notes) + &lines(&plan["firma"]["needs_consent"]));
}

#[test]
fn an_ephemeral_variable_is_in_no_document() {
    let mut plan = plan_of(Vec::new());
    plan.variables.insert("token".into(), Value::string("hush").marked(Marks::EPHEMERAL));
    plan.variables.insert("size".into(), hcl("123456789012345678901234567890.5"));
    let text = written(|out| crate::json::plan(out, &plan));
    assert!(
        text.contains(r#""variables":{"size":{"value":123456789012345678901234567890.5}}"#),
        "{text}"
    );
}

#[test]
fn a_state_hides_what_its_schema_calls_sensitive() {
    let value = object(r#"{ id = "1", password = "hush", input = { a = [1] } }"#).unmarked_deep();
    let state = state_with(firma_value::json::encode(&value, thing().ty()).unwrap());
    assert_snapshot!(written(|out| crate::text::state(out, &state, &schemas(), Look::default())));
    let document = parsed(|out| crate::json::state(out, &state, &schemas()));
    let resource = &document["values"]["root_module"]["resources"][0];
    assert_eq!(
        resource["sensitive_values"],
        json!({"input": {"a": [false]}, "password": true, "rule": []})
    );
}

#[test]
fn an_object_of_an_older_schema_is_shown_without_its_secrets() {
    let state = state_with(r#"{"id": "1", "dropped": "x", "password": "hush"}"#.into());
    let text = written(|out| crate::text::state(out, &state, &schemas(), Look::default()));
    assert!(text.contains("dropped") && !text.contains("hush"), "{text}");
}

fn with_a_module() -> Config {
    let root = r#"
        provider "test" { alias = "b" }
        variable "v" { default = 1 }
        resource "test_thing" "a" {
          count = 2
          image = "${var.v}-${count.index}"
          rule { port = 1 }
        }
        module "m" {
          source    = "./m"
          in        = test_thing.a[0].labels["k"]
          providers = { test = test.b }
        }
        output "o" { value = module.m.out }
    "#;
    let child = r#"
        terraform {
          required_providers { test = { source = "hashicorp/test" } }
        }
        variable "in" {}
        resource "test_thing" "b" { image = var.in }
        output "out" { value = upper("x") }
    "#;
    config(&[("main.tf", root), ("m/main.tf", child)])
}

#[test]
fn the_configuration_has_references_and_resolved_providers() {
    let document = parsed(|out| crate::json::configuration(out, &with_a_module(), &schemas()));
    assert_snapshot!(format!("{document:#}"));
}

#[test]
fn the_graph_leads_through_modules() {
    let graph = crate::text::Graph::of_config(&with_a_module(), &Default::default());
    assert_snapshot!(written(|out| graph.write(out, false)));
}
