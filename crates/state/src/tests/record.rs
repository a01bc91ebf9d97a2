use super::*;
use crate::{UnfinishedCreate, decode};

fn create_recorded_state() -> State {
    let mut state = create_state(&["a.one", r#"module.m["k"].a.two[0]"#]);
    state.record.unfinished_creates.insert(parse_addr("a.three"), UnfinishedCreate::default());
    state
}

/// Decodes `text`, and returns the state and the detail of its only warning.
fn decode_with_warning(text: &str) -> (State, String) {
    let (state, warnings) = decode("s.tfstate", text.as_bytes()).unwrap();
    assert!(warnings.len() == 1 && !warnings.has_errors(), "{warnings}");
    assert_eq!(state.instances().count(), 2);
    (state, warnings[0].detail.clone())
}

#[test]
fn the_record_of_version_1_is_read() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/record-1.tfstate");
    assert!(
        decode_without_warnings(&std::fs::read_to_string(path).unwrap())
            .has_same_content(&create_recorded_state())
    );
}

#[test]
fn record_checksum_ignores_whitespace_and_escaping() {
    let text = encode_to_string(&create_recorded_state())
        .replace('é', "\\u00e9")
        .replace(",\"", ",\r\n\t\"");
    assert!(get_current_object(&decode_without_warnings(&text), "a.one").record.is_some());
}

#[test]
fn entry_is_untrusted_if_attributes_were_edited() {
    let text =
        encode_to_string(&create_recorded_state()).replace(r#""id":"a.one""#, r#""id":"edited""#);
    let (state, warning) = decode_with_warning(&text);
    assert!(warning.contains("a.one"), "{warning}");
    assert!(get_current_object(&state, "a.one").record.is_none());
    assert!(get_current_object(&state, r#"module.m["k"].a.two[0]"#).record.is_some());
}

#[test]
fn an_altered_fingerprint_is_not_trusted() {
    let (state, _) = decode_with_warning(
        &encode_to_string(&create_recorded_state()).replacen("AgICAg", "AgICAw", 1),
    );
    assert!(get_current_object(&state, "a.one").record.is_none());
}

#[test]
fn corrupt_or_newer_record_is_reported_and_discarded() {
    let text = encode_to_string(&create_recorded_state());
    let (before, _) = text.split_once("\"firma\":").unwrap();
    for (text, expected) in [
        (text.replace(r#"{"version":1"#, r#"{"version":2"#), "from a newer firma"),
        (format!(r#"{before}"firma":{{"version":7,"shape":"new"}}}}"#), "from a newer firma"),
        (format!(r#"{before}"firma":"junk"}}"#), "is damaged"),
        (text.replace("a.three", "a.other"), "is damaged"),
    ] {
        let (state, warning) = decode_with_warning(&text);
        assert!(warning.contains(expected), "{warning}");
        assert!(!encode_to_string(&state).contains("firma"));
    }
}

#[test]
fn record_entries_without_an_object_are_reported() {
    let text = encode_to_string(&create_recorded_state()).replace("\"resources\"", "\"resourcez\"");
    let (_, warnings) = decode("s.tfstate", text.as_bytes()).unwrap();
    assert!(warnings[0].detail.contains("wrote a.one and 1 more"), "{warnings}");
}

#[test]
fn changing_only_sources_produces_no_journal_entry() {
    let earlier = create_state(&["null_resource.a"]);
    let count_entries_after = |edit: fn(&mut crate::ObjectRecord)| {
        let mut state = earlier.clone();
        let instances =
            state.resources.values_mut().flat_map(|resource| resource.instances.values_mut());
        for object in instances.flat_map(|instance| &mut instance.current) {
            edit(Arc::make_mut(Arc::make_mut(object).record.as_mut().unwrap()));
        }
        state.entries_since(&earlier).len()
    };
    assert_eq!(count_entries_after(|record| record.sources = Some("next".into())), 0);
    assert_eq!(count_entries_after(|record| record.config = None), 1);
}
