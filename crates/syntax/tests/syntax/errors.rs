use crate::parse_source;

fn list_error_summaries(name: &str, text: &str) -> Vec<String> {
    let errors = parse_source(name, text).1;
    errors.iter().map(|error| format!("{:?} {}", error.span, error.summary)).collect()
}

#[test]
fn each_syntax_error_is_reported_once_at_its_position() {
    for (text, position, summary) in [
        ("a = \"x\nb = 1\n", "1:5", "Unclosed string"),
        ("a = <<EOT\nx\n", "1:5", "Unclosed heredoc"),
        ("a = <<EOT \n", "1:5", "Invalid heredoc"),
        ("b {\n  a = [1,\n", "2:7", "Unclosed bracket"),
        ("b {\n  c {\n", "2:5", "Unclosed block"),
        ("/* a = 1\n", "1:1", "Unclosed comment"),
        ("a = 'x'\n", "1:5", "Invalid character"),
        ("a = \"é\\d\"\n", "1:7", "Invalid escape sequence"),
        ("a = 1.2.3\n", "1:5", "Invalid number"),
        ("a = b.0.1\n", "1:7", "Invalid index"),
        ("a = 1\na = 2\n", "2:1", "Duplicate argument"),
        ("a = 1, b = 2\n", "1:6", "Invalid syntax"),
        ("}\n", "1:1", "Invalid syntax"),
        ("b { a = 1, c = 2 }\n", "1:10", "Invalid single-line block"),
        ("b \"${x}\" {}\n", "1:3", "Invalid block label"),
        ("tags {\n  \"a/b\" = 1\n}\n", "2:3", "Invalid argument name"),
        ("a = \"%{ if x }\"\n", "1:6", "Unclosed template directive"),
        ("a = \"%{ if x }%{ endfor }\"\n", "1:15", "Unexpected template directive"),
    ] {
        assert_eq!(
            list_error_summaries("a.tf", text),
            [format!("Some(a.tf:{position}) {summary}")],
            "{text}"
        );
    }
}

#[test]
fn parser_recovers_after_syntax_error() {
    let (body, errors) = parse_source("a.tf", "b {\n  a = [1 2,\n  3]\n  ok = 1\n}\nc = +\nd {}\n");
    assert_eq!(errors.len(), 2, "{errors}");
    let blocks = body.as_native().unwrap().1;
    assert_eq!(blocks.len(), 2);
    assert_eq!(&*blocks[0].body.just_attributes().0[0].name, "ok");
}

#[test]
fn invalid_json_is_rejected() {
    for text in [
        "",
        "1",
        "{",
        "{} x",
        "{a: 1}",
        "[{},]",
        r#"{"a": 1,}"#,
        r#"{"a": 01}"#,
        r#"{"a": "\x"}"#,
        "{\"a\": \"\n\"}",
    ] {
        assert_eq!(list_error_summaries("a.json", text).len(), 1, "{text}");
    }
}
