use firma_syntax::{Expr, find_closest_match, is_identifier, parse_traversal, quote};

use crate::{parse_expr, parse_valid_body};

fn list_traversals(expr: &Expr) -> Vec<String> {
    expr.traversals().iter().map(ToString::to_string).collect()
}

fn parse_json_expr(value: &str) -> Expr {
    parse_valid_body("a.json", &format!("{{\"a\": {value}}}")).just_attributes().0[0].expr.clone()
}

#[test]
fn traversals_stop_at_the_first_computed_step() {
    assert_eq!(
        list_traversals(&parse_expr(r#"a.b["k"].0[i.j].c + d.e[*].f"#)),
        [r#"a.b["k"][0]"#, "i.j", "d.e"]
    );
}

#[test]
fn loop_variables_shadow_references_except_in_the_collection() {
    assert_eq!(
        list_traversals(&parse_expr("{ for k, v in v.all : k => v.x if w }")),
        ["v.all", "w"]
    );
    assert_eq!(list_traversals(&parse_expr(r#""%{ for v in l }${v}%{ endfor }${v}""#)), ["l", "v"]);
}

#[test]
fn bare_key_is_not_a_reference() {
    assert_eq!(list_traversals(&parse_expr("{ a = 1, (b) = 2 }")), ["b"]);
}

#[test]
fn calls_keep_their_qualified_name() {
    let calls = parse_expr("provider::aws::west::arn(upper(x))").function_calls();
    let names: Vec<_> = calls.iter().map(|call| &*call.name).collect();
    assert_eq!(names, ["provider::aws::west::arn", "upper"]);
}

#[test]
fn json_string_parses_as_traversal_keyword_or_call() {
    assert_eq!(
        parse_json_expr(r#""a.b[\"k\"]""#).as_traversal().unwrap().to_string(),
        r#"a.b["k"]"#
    );
    assert_eq!(parse_json_expr(r#""string""#).as_keyword(), Some("string"));
    assert_eq!(&*parse_json_expr(r#""list(string)""#).as_call().unwrap().name, "list");
}

#[test]
fn spans_in_json_string_account_for_escapes() {
    let value = parse_json_expr(r#""\u00e9\ud83d\ude00\n${var.x}""#);
    assert_eq!(value.as_str(), Some("é😀\n${var.x}"));
    assert_eq!(value.traversals()[0].span.text(), "var.x");
}

#[test]
fn addresses_round_trip() {
    for address in ["a", "module.é[0].b_c.d-e", r#"a.b["x\"\\\n$${y}%%{z}]"].c"#] {
        assert_eq!(parse_traversal(address).unwrap().to_string(), address);
    }
    for invalid in ["", "a.", "a[b]", "a[*]", "a[-1]", "a[\"${b}\"]", "a[0", "a b", "1"] {
        assert!(parse_traversal(invalid).is_err(), "{invalid}");
    }
}

#[test]
fn quote_escapes_only_non_printable_characters() {
    assert_eq!(quote("e\u{301} 世\u{1b}\u{a0}\u{202e}"), "\"e\u{301} 世\\u001b\\u00a0\\u202e\"");
}

#[test]
fn identifiers_accept_unicode_letters() {
    assert!(["a-b", "_1", "名前"].into_iter().all(is_identifier));
    assert!(!["", "1a", "-a", "a.b"].into_iter().any(is_identifier));
}

#[test]
fn suggestion_requires_small_edit_distance() {
    assert_eq!(find_closest_match("cuont", ["count", "for_each"]), Some("count"));
    assert_eq!(find_closest_match("name", ["tags", "type"]), None);
}
