//! Each call of protocol 5.

use firma_model::*;
use firma_value::{Path, Value};
use serde_json::value::RawValue;

use crate::bench::*;

fn stored(json: &str) -> StoredAttributes {
    StoredAttributes::Json(RawValue::from_string(json.into()).unwrap().into())
}

#[test]
fn an_object_is_created_read_replaced_and_destroyed() {
    let bench = Bench::random();
    let plugins = bench.plugins();
    let provider = bench.configure(&plugins, InstanceKey::None, &[]);
    let block = bench.block(&plugins, Mode::Managed, "random_id");
    let config = filled(&block, &[("byte_length", Value::number(4))]);
    assert!(provider.validate_resource(Mode::Managed, "random_id", &config).is_empty());

    let created = ok(try_create(&*provider, "random_id", &config)).object;
    assert_eq!(text(&created.value, "hex").len(), 8);
    assert_eq!(ok(provider.read_resource(subject("random_id"), &created)).value, created.value);

    let longer = |object: &Value| object.with_attribute("byte_length", Value::number(5));
    let planned = ok(provider.plan_change(
        subject("random_id"),
        &created,
        &longer(&created.value),
        &longer(&config),
    ));
    assert_eq!(planned.requires_replace, [Path::attr("byte_length")]);

    let gone = ok(provider.plan_change(subject("random_id"), &created, &null(), &null())).object;
    assert!(
        ok(provider.apply_change(subject("random_id"), &created.value, &gone, &null()))
            .object
            .value
            .is_null()
    );
}

#[test]
fn a_complaint_names_its_attribute() {
    let bench = Bench::random();
    let plugins = bench.plugins();
    let config = filled(
        &bench.block(&plugins, Mode::Managed, "random_string"),
        &[("length", Value::number(0))],
    );
    let complaints = plugins.get_any_provider(&bench.source).unwrap().validate_resource(
        Mode::Managed,
        "random_string",
        &config,
    );
    assert_eq!(complaints[0].path, Some(Path::attr("length")));
}

#[test]
fn objects_are_imported_and_upgraded() {
    let bench = Bench::random();
    let plugins = bench.plugins();
    let provider = bench.configure(&plugins, InstanceKey::None, &[]);
    let imported = ok(provider.import_resource("random_integer", &ImportKey::Id("7,1,9".into())));
    assert_eq!(imported[0].value.get("result"), Some(&Value::number(7)));
    assert!(
        provider.import_resource("random_integer", &ImportKey::Id("seven".into())).has_errors()
    );

    let upgraded = ok(provider.upgrade_state(
        "random_string",
        1,
        &stored(r#"{"id":"ab","result":"ab","number":true}"#),
    ));
    assert_eq!(upgraded.get("numeric"), Some(&Value::bool(true)));
}

#[test]
fn an_ephemeral_resource_opens_and_closes() {
    let bench = Bench::random();
    let plugins = bench.plugins();
    let provider = bench.configure(&plugins, InstanceKey::None, &[]);
    let config = filled(
        &bench.block(&plugins, Mode::Ephemeral, "random_password"),
        &[("length", Value::number(12))],
    );
    assert!(provider.validate_resource(Mode::Ephemeral, "random_password", &config).is_empty());
    let (opened, lease) = ok(provider.open_ephemeral("random_password", &config));
    assert_eq!((text(&opened, "result").len(), lease.renew_at), (12, None));
    assert!(
        provider.renew_ephemeral("random_password", &lease).diagnostics[0]
            .summary
            .contains("Renew Not Implemented")
    );
    assert!(provider.close_ephemeral("random_password", &lease).is_empty());
}

#[test]
fn a_function_gives_its_result_or_names_the_bad_argument() {
    let bench = Bench::real("time", "0.14.0");
    let plugins = bench.plugins();
    let provider = plugins.get_any_provider(&bench.source).unwrap();
    let parsed =
        provider.call_function("rfc3339_parse", &[Value::string("2020-02-03T00:00:00Z")]).unwrap();
    assert_eq!(parsed.get("month"), Some(&Value::number(2)));
    assert!(
        provider
            .call_function("rfc3339_parse", &[Value::string("noon")])
            .unwrap_err()
            .contains("\"timestamp\"")
    );
}

#[test]
fn a_message_may_be_larger_than_four_megabytes() {
    let bench = Bench::real("local", "2.9.0");
    let plugins = bench.plugins();
    std::fs::write(bench.dir.path().join("large"), "x".repeat(3 << 20)).unwrap();
    let config = filled(
        &bench.block(&plugins, Mode::Data, "local_file"),
        &[("filename", Value::string("large"))],
    );
    let read = ok(bench
        .configure(&plugins, InstanceKey::None, &[])
        .read_data(subject("local_file"), &config));
    assert_eq!(text(&read, "content").len() + text(&read, "content_base64").len(), 7 << 20);
}

#[test]
fn a_provider_from_2020_is_sheltered_and_upgrades_flat_attributes() {
    let bench = Bench::real("aws", "2.70.0");
    let plugins = bench.plugins();
    let flat = [("id", "q"), ("tags.%", "1"), ("tags.team", "core")]
        .map(|(key, text)| (key.into(), text.into()));
    let provider = plugins.get_any_provider(&bench.source).unwrap();
    let upgraded =
        ok(provider.upgrade_state("aws_sqs_queue", 0, &StoredAttributes::Flat(flat.into())));
    assert_eq!(text(upgraded.get("tags").unwrap(), "team"), "core");

    let (_, socket_dir) = bench.starts().pop().unwrap();
    assert_eq!(std::fs::read_dir(socket_dir).unwrap().count(), 1);
    assert!(!bench.cache_dir().exists(), "it does not allow its schema call to be skipped");

    let attributes = stored("{}");
    let (provider_source, type_name) = (&bench.source, "aws_sns_topic");
    let source = MoveSource {
        provider: provider_source,
        type_name,
        schema_version: 0,
        attributes: &attributes,
        private: &[],
        identity: None,
    };
    assert_eq!(
        provider.move_state("aws_sqs_queue", source).diagnostics[0].summary,
        "Unsupported move"
    );
}
