//! Files that release 0.1.0 wrote with every field set. Each has to open whole in every later one.

mod journal;
mod plan;
mod record;

use std::fmt::Display;

use firma_state::State;
use firma_value::{Path, Step, Value};
use serde_json::Value as Json;

const SERVER: &str = r#"module.m["k"].cloud_server.web[1]"#;
const ALIASED_PROVIDER: &str = r#"module.m.provider["example.com/acme/cloud"].west"#;
const TARGETS: [&str; 3] = [r#"module.m["k"]"#, "cloud_disk.all", "cloud_disk.one[0]"];

fn read_fixture(crate_name: &str, file_name: &str) -> Vec<u8> {
    let crates = concat!(env!("CARGO_MANIFEST_DIR"), "/..");
    std::fs::read(format!("{crates}/{crate_name}/fixtures/{file_name}")).unwrap()
}

/// Decodes a state that must give no warning.
fn decode_state(bytes: &[u8]) -> State {
    let (state, warnings) = firma_state::decode("fixture", bytes).unwrap();
    assert!(warnings.is_empty(), "{warnings}");
    state
}

fn read_full_state() -> State {
    decode_state(&read_fixture("state", "record-1-full.tfstate"))
}

/// Asserts that `actual` has each key and value of `released`. It may have more keys, so the
/// checksums, which cover those, may differ.
#[track_caller]
fn assert_preserves(released: &Json, actual: &Json, path: &str) {
    match (released, actual) {
        (Json::Object(released), Json::Object(actual)) => {
            for (key, value) in released.iter().filter(|(key, _)| *key != "crc32") {
                let path = format!("{path}/{key}");
                assert!(actual.contains_key(key), "{path} was lost");
                assert_preserves(value, &actual[key], &path);
            }
        }
        (Json::Array(released), Json::Array(actual)) if released.len() == actual.len() => {
            for (index, (released, actual)) in released.iter().zip(actual).enumerate() {
                assert_preserves(released, actual, &format!("{path}/{index}"));
            }
        }
        _ => assert_eq!(actual, released, "{path}"),
    }
}

fn to_strings(items: impl IntoIterator<Item = impl Display>) -> Vec<String> {
    items.into_iter().map(|item| item.to_string()).collect()
}

/// A path with one step of each kind.
fn build_full_path() -> Path {
    let element = Value::object([("port", Value::number(443_i64))]);
    let (attribute, key) = (Step::Attr("rule".into()), Step::Key("é".into()));
    Path(vec![attribute, key, Step::Index(2), Step::Element(element)])
}
