use firma_value::{Marks, Path, Refinements, Step, Type, Value};

use crate::{parse_value, to_json};

fn parse_set(text: &str) -> Value {
    parse_value(text).convert(&Type::set(Type::Dynamic)).unwrap()
}

#[test]
fn set_iteration_order_matches_opentofu() {
    for (input, expected) in [
        (r#"["b",null,"C","10","9","b"]"#, r#"["10","9","C","b",null]"#),
        ("[10,9,-1,2.5,9.0]", "[-1,2.5,9,10]"),
        (r#"[{"n":10},{"n":9},{"n":100}]"#, r#"[{"n":100},{"n":10},{"n":9}]"#),
        (r#"[["b"],[],["a","c"]]"#, r#"[["a","c"],["b"],[]]"#),
        (r#"[["a"],["a b"],["a\n"],["aZ"]]"#, r#"[["a b"],["a"],["aZ"],["a\n"]]"#),
    ] {
        assert_eq!(to_json(&parse_set(input)), expected);
    }
}

#[test]
fn sort_key_ties_keep_insertion_order_without_affecting_equality() {
    let (one, other) = ("[[123456789013],[123456789012]]", "[[123456789012],[123456789013]]");
    assert_eq!((to_json(&parse_set(one)), to_json(&parse_set(other))), (one.into(), other.into()));
    assert_eq!(parse_set(one), parse_set(other));
    assert!(parse_set(one).child(&Step::Element(parse_value("[123456789012]"))).is_some());
}

#[test]
fn unknown_set_elements_are_not_deduplicated() {
    assert_eq!(parse_set(r#"["?","a","?","a"]"#).length_bounds(), (1, Some(3)));
    assert_eq!(parse_set(r#"["?"]"#).length(), Value::number(1));
}

#[test]
fn equality_is_unknown_only_when_undecidable() {
    let unknown = parse_value(r#""?""#);
    let prefixed = Refinements { prefix: Some("ab".into()), ..Refinements::default() };
    for (a, b, expected) in [
        (Value::null(Type::String), Value::null(Type::Number), Some(true)),
        (parse_value("[]"), Value::list(Type::Dynamic, vec![]), Some(false)),
        (parse_value(r#"["?"]"#), parse_value("[]"), Some(false)),
        (parse_value(r#"[1,"?"]"#), parse_value(r#"[2,"a"]"#), Some(false)),
        (parse_value(r#"[1,"?"]"#), parse_value(r#"[1,"a"]"#), None),
        (unknown.clone(), parse_value("null"), None),
        (unknown.not_null(), parse_value("null"), Some(false)),
        (unknown, parse_value("1"), Some(false)),
        (Value::refined(Type::String, prefixed), parse_value(r#""ax""#), Some(false)),
    ] {
        assert_eq!(
            (a.equals(&b).as_bool(), b.equals(&a).as_bool()),
            (expected, expected),
            "{a:?} {b:?}"
        );
    }
}

#[test]
fn strings_and_keys_are_normalized() {
    assert_eq!(Value::string("e\u{301}"), Value::string("é"));
    let object = parse_value(r#"{"e\u0301":1,"é":2}"#);
    assert_eq!(
        (to_json(&object), object.get("e\u{301}")),
        (r#"{"é":2}"#.into(), Some(&parse_value("2")))
    );
}

#[test]
fn marks_round_trip_through_paths() {
    let paths = [Path::attr("a").join(Step::Index(1)), Path::attr("b")];
    let unmarked = parse_value(r#"{"a":[1,"secret"],"b":{"c":"secret"}}"#);
    let marked = unmarked.marked_at(&paths, Marks::SENSITIVE);
    assert_eq!((marked.marks(), marked.deep_marks()), (Marks::NONE, Marks::SENSITIVE));
    assert_eq!(marked.marked_paths(Marks::SENSITIVE), paths);
    assert_eq!(marked.unmarked_deep(), unmarked);
    assert_eq!(marked.equals(&unmarked), Value::bool(true).marked(Marks::SENSITIVE));
    assert!(!format!("{marked:?}").contains("secret"));
}

#[test]
fn distinguishable_values_are_not_identical() {
    let text = r#"{"a":[2,0.1,"?",null],"b":{}}"#;
    assert!(parse_value(text).is_identical(&parse_value(text)));
    for (a, b) in [
        (parse_value("2"), Value::number(2)),
        (parse_value("0"), parse_value("-0.0")),
        (parse_value(r#"{"a":1}"#), parse_value(r#"{"b":1}"#)),
        (parse_value("[1]"), parse_value("[1,1]")),
        (parse_value("[1]"), parse_set("[1]")),
        (parse_value("[1]"), Value::tuple(vec![parse_value("1").marked(Marks::SENSITIVE)])),
        (Value::list(Type::Bool, vec![]), Value::list(Type::String, vec![])),
        (
            parse_set("[[123456789013],[123456789012]]"),
            parse_set("[[123456789012],[123456789013]]"),
        ),
    ] {
        assert!(!a.is_identical(&b) && !b.is_identical(&a), "{a:?} {b:?}");
    }
}
