use firma_value::{Number, Path, Refinements, Step, Type, Value, json, msgpack};

use crate::{parse_type, parse_value, to_json};

#[test]
fn json_escaping_matches_go() {
    let text = Value::string("<a&b>\u{2028}\x08\x01\x7f\"é\n");
    assert_eq!(to_json(&text), "\"\\u003ca\\u0026b\\u003e\\u2028\\b\\u0001\x7f\\\"é\\n\"");
}

#[test]
fn dynamic_value_is_encoded_with_its_type() {
    let (input, target) = (
        parse_value(r#"{"a":[1],"b":null}"#),
        parse_type("['object',{'a':'dynamic','b':'dynamic'}]"),
    );
    let expected = r#"{"a":{"value":[1],"type":["tuple",["number"]]},"b":null}"#;
    assert_eq!(json::encode(&input, &target).unwrap(), expected);
    assert_eq!(
        msgpack::encode(&parse_value("true"), &Type::Dynamic).unwrap(),
        b"\x92\xc4\x06\"bool\"\xc3"
    );
}

#[test]
fn json_decoding_converts_primitives_and_nulls_missing_attributes() {
    let target = parse_type("['object',{'a':'string','b':'number','c':'bool'}]");
    let decoded = json::decode(r#" { "b" : "2", "a" : 1.50 } "#, &target).unwrap();
    assert_eq!(to_json(&decoded), r#"{"a":"1.50","b":2,"c":null}"#);
    for invalid in [r#"{"z":1}"#, r#"{"a":[]}"#, "[]", "{} x", ""] {
        assert!(json::decode(invalid, &target).is_err(), "{invalid}");
    }
}

#[test]
fn json_encoding_rejects_unknowns_and_infinities() {
    assert!(json::encode_untyped(&parse_value(r#"["?"]"#)).is_err());
    assert!(json::encode_untyped(&Value::number(Number::infinity(false))).is_err());
}

#[test]
fn msgpack_uses_the_smallest_exact_number_encoding() {
    for (text, expected) in [
        ("5", &b"\x05"[..]),
        ("-200", b"\xd1\xff\x38"),
        ("1.5", b"\xcb\x3f\xf8\0\0\0\0\0\0"),
        ("0.1", b"\xa30.1"),
        ("18446744073709551616", b"\xb418446744073709551616"),
    ] {
        assert_eq!(msgpack::encode(&parse_value(text), &Type::Number).unwrap(), expected);
    }
}

#[test]
fn unknowns_are_msgpack_extensions() {
    let refinements =
        Refinements { not_null: true, prefix: Some("a".into()), ..Default::default() };
    let refined = Value::refined(Type::String, refinements);
    let unknown = Value::unknown(Type::String);
    assert_eq!(msgpack::encode(&unknown, &Type::String).unwrap(), b"\xd4\0\0");
    assert_eq!(
        msgpack::encode(&refined, &Type::String).unwrap(),
        b"\xc7\x06\x0c\x82\x01\xc2\x02\xa1a"
    );
    let decode = |bytes: &[u8]| msgpack::decode(bytes, &Type::String).unwrap();
    assert_eq!(decode(b"\xd5\x07\xff\xff"), unknown);
    assert_eq!(decode(b"\xc7\x05\x0c\x82\x01\xc2\x63\xc0"), unknown.not_null());
}

#[test]
fn excessive_depth_and_length_are_rejected() {
    let deep = "[".repeat(5000) + &"]".repeat(5000);
    assert!(json::decode_implied(&deep).unwrap_err().message.contains("nested"));
    let wrapped = b"\x92\xc4\x09\"dynamic\"".repeat(5000);
    assert!(msgpack::decode(&wrapped, &Type::Dynamic).unwrap_err().message.contains("nested"));
    assert!(msgpack::decode(b"\xdd\xff\xff\xff\xff", &Type::list(Type::Bool)).is_err());
}

#[test]
fn path_steps_keep_their_stored_keys() {
    let path = Path::attr("a")
        .join(Step::Key("k".into()))
        .join(Step::Index(1))
        .join(Step::Element(Value::bool(true)));
    let stored = r#"[{"attr":"a"},{"key":"k"},{"index":1},{"element":[146,196,6,34,98,111,111,108,34,195]}]"#;
    assert_eq!(serde_json::to_string(&path).unwrap(), stored);
    assert_eq!(serde_json::from_str::<Path>(stored).unwrap(), path);
}
