use firma_value::{Marks, Path, Refinements, Step, Type, Value, unify};

use crate::{parse_type, parse_value, to_json};

#[test]
fn dynamic_element_type_is_unified() {
    for (input, target, expected, expected_type) in [
        (r#"[1,"a",true]"#, "list", r#"["1","a","true"]"#, "'string'"),
        ("[null,1]", "list", "[null,1]", "'number'"),
        ("[]", "set", "[]", "'dynamic'"),
        (r#"[[1],["a","b"]]"#, "list", r#"[["1"],["a","b"]]"#, "['list','string']"),
        (r#"[{"a":1},{"b":2}]"#, "list", r#"[{"a":1},{"b":2}]"#, "['map','number']"),
        (r#"[{"a":1},{"a":"1"}]"#, "set", r#"[{"a":"1"}]"#, "['object',{'a':'string'}]"),
        (r#"{"a":null,"b":[]}"#, "map", r#"{"a":null,"b":[]}"#, "['tuple',[]]"),
    ] {
        let converted =
            parse_value(input).convert(&parse_type(&format!("['{target}','dynamic']"))).unwrap();
        assert_eq!(to_json(&converted), expected);
        assert_eq!(converted.ty(), parse_type(&format!("['{target}',{expected_type}]")));
    }
    for input in ["[1,true]", r#"[{"a":1},{"a":[]}]"#, "[null,{}]", "[[],{}]"] {
        assert!(parse_value(input).convert(&Type::list(Type::Dynamic)).is_err(), "{input}");
    }
}

#[test]
fn object_conversion_drops_extra_and_adds_optional_attributes() {
    let target = parse_type("['list',['object',{'a':'string','b':'dynamic'},['b']]]");
    let converted = parse_value(r#"[{"a":1,"z":0},{"a":2,"b":true}]"#).convert(&target).unwrap();
    assert_eq!(to_json(&converted), r#"[{"a":"1","b":null},{"a":"2","b":true}]"#);
    assert_eq!(converted.ty(), parse_type("['list',['object',{'a':'string','b':'bool'}]]"));
}

#[test]
fn conversion_error_includes_the_path_but_not_the_value() {
    let target = parse_type("['map',['list',['object',{'n':'number'}]]]");
    let error = |value: Value| value.convert(&target).unwrap_err().to_string();
    let input = parse_value(r#"{"k":[{"n":1},{"n":"secret"}]}"#);
    assert_eq!(error(input.clone()), r#"["k"][1].n: a number is required"#);
    assert_eq!(error(input.marked(Marks::SENSITIVE)), "[1].n: a number is required");
    assert_eq!(error(parse_value(r#"{"k":[{}]}"#)), r#"["k"][0]: attribute "n" is required"#);
    assert!(Value::null(Type::Bool).convert(&Type::Number).is_err());
}

#[test]
fn conversion_preserves_mark_paths_except_in_sets() {
    let second = Path(vec![Step::Index(1)]);
    let marked = parse_value("[1,2]").marked_at(std::slice::from_ref(&second), Marks::SENSITIVE);
    let paths = |target: Type| marked.convert(&target).unwrap().marked_paths(Marks::SENSITIVE);
    assert_eq!(paths(Type::list(Type::String)), [second]);
    assert_eq!(paths(Type::set(Type::String)), [Path::new()]);
}

#[test]
fn conversion_preserves_refinements() {
    let pair = Value::unknown(parse_type("['tuple',['number','string']]")).not_null();
    let list = pair.convert(&Type::list(Type::Dynamic)).unwrap();
    assert_eq!(list, Value::list(Type::String, vec![Value::unknown(Type::String); 2]));
    let refinements =
        Refinements { not_null: true, min_length: 1, max_length: Some(2), ..Default::default() };
    assert_eq!(pair.convert(&Type::set(Type::String)).unwrap().refinements(), Some(&refinements));
    let set = parse_value(r#"["a","?"]"#).convert(&Type::set(Type::String)).unwrap();
    assert!(!set.convert(&Type::list(Type::String)).unwrap().is_known());
}

#[test]
fn unification_prefers_the_more_general_type() {
    for (a, b, expected) in [
        ("'number'", "'string'", Some("'string'")),
        ("'number'", "'bool'", None),
        ("'dynamic'", "'bool'", Some("'bool'")),
        ("'dynamic'", "['list','bool']", Some("'dynamic'")),
        ("['set','string']", "['list','string']", Some("['list','string']")),
        ("['set','string']", "['tuple',['string']]", Some("['set','string']")),
        ("['tuple',[]]", "['tuple',['string']]", Some("['list','string']")),
        ("['map','number']", "['object',{'b':'string'}]", Some("['map','string']")),
        ("['tuple',[]]", "['object',{}]", None),
    ] {
        assert_eq!(unify(&[parse_type(a), parse_type(b)]), expected.map(parse_type), "{a} {b}");
        assert_eq!(unify(&[parse_type(b), parse_type(a)]), expected.map(parse_type), "{b} {a}");
    }
}
