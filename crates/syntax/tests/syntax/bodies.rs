use firma_syntax::{Body, BodySchema, SourceFile, parse_file};

use crate::parse_valid_body;

fn build_schema() -> BodySchema {
    let schema = BodySchema::new().required("name").optional("tags");
    schema.block("rule", &[]).block("dynamic", &["type"]).block("resource", &["type", "name"])
}

fn summarize_content(body: &Body) -> Vec<String> {
    let (content, errors) = body.content(&build_schema());
    assert!(errors.is_empty(), "{errors}");
    let attributes = content
        .attributes
        .iter()
        .map(|attribute| format!("{}={}", attribute.name, attribute.expr.span().text()));
    let blocks = content.blocks.iter().map(|block| {
        block
            .labels
            .iter()
            .fold(block.kind.to_string(), |text, label| format!("{text} {}", label.text))
    });
    attributes.chain(blocks).collect()
}

fn render_errors(name: &str, text: &str) -> String {
    parse_valid_body(name, text).content(&build_schema()).1.to_string()
}

#[test]
fn native_and_json_syntax_decode_to_the_same_content() {
    let native = parse_valid_body(
        "a.tf",
        "name = 1\nrule {}\nrule { a = 1 }\nresource \"t\" a {\n}\nresource t b {}\n",
    );
    let json = parse_valid_body(
        "a.tf.json",
        r#"{"//": "note", "name": 1, "rule": [{}, {"a": 1}], "rule": null,
            "resource": [{"t": {"a": {}}}, {"t": {"b": {}}}]}"#,
    );
    assert_eq!(
        summarize_content(&native),
        ["name=1", "rule", "rule", "resource t a", "resource t b"]
    );
    assert_eq!(summarize_content(&json), summarize_content(&native));
}

#[test]
fn bom_crlf_and_tabs_do_not_change_content() {
    let saved = parse_valid_body("a.tf", "\u{feff}name\t=\t1 # é\r\n\r\nrule {\r\n}");
    assert_eq!(summarize_content(&saved), ["name=1", "rule"]);
    assert_eq!(saved.as_native().unwrap().0[0].span.start().column, 1);
    assert_eq!(
        summarize_content(&parse_valid_body("a.json", "\u{feff}{\r\n\t\"name\": 1\r\n}")),
        ["name=1"]
    );
}

#[test]
fn heredoc_preserves_crlf() {
    let attributes =
        parse_valid_body("a.tf", "a = <<-EOT\r\n  x\r\n\r\n   y\r\n  EOT").just_attributes().0;
    assert_eq!(attributes[0].expr.as_str(), Some("x\r\n\r\n y\r\n"));
}

#[test]
fn invalid_utf8_error_reports_the_line() {
    let error = SourceFile::from_bytes("a.tf", b"a = 1\nb = \"caf\xe9\"".to_vec()).unwrap_err();
    assert!(error.to_string().starts_with("a.tf:2: Invalid character encoding"), "{error}");
}

#[test]
fn override_replaces_arguments_and_all_blocks_of_a_type() {
    let base = parse_valid_body("a.tf", "name = 1\ntags = 2\nrule {}\nrule {}\nresource t a {}\n");
    let overlay = parse_valid_body("override.tf.json", r#"{"tags": 3, "dynamic": {"rule": {}}}"#);
    assert_eq!(
        summarize_content(&base.with_override(&overlay)),
        ["name=1", "tags=3", "resource t a", "dynamic rule"]
    );
}

#[test]
fn block_and_argument_mismatch_suggests_correct_syntax() {
    assert!(render_errors("a.tf", "name = 1\ntags {\n  a = 1\n}\n").ends_with("\n  tags = {"));
    assert!(render_errors("a.tf", "name = 1\nrule = {}\n").ends_with("\n  rule {"));
}

#[test]
fn suggestions_include_names_from_previously_applied_schemas() {
    assert!(
        render_errors("a.json", r#"{"name": 1, "rules": {}}"#).ends_with("Did you mean \"rule\"?")
    );
    let rest = parse_valid_body("a.tf", "cont = 1")
        .partial_content(&BodySchema::new().optional("count"))
        .1;
    assert!(rest.content(&BodySchema::new()).1.to_string().ends_with("Did you mean \"count\"?"));
}

#[test]
fn errors_identify_missing_and_duplicate_items() {
    assert!(render_errors("a.tf", "").contains("\"name\" must be set"));
    assert!(
        render_errors("a.tf", "name = 1\nresource t {}").ends_with("resource \"TYPE\" \"NAME\" {")
    );
    assert!(render_errors("a.json", r#"{"name": 1, "name": 2}"#).contains("Duplicate argument"));
    assert!(
        render_errors("a.json", r#"{"name": 1, "resource": {"t": 1}}"#)
            .contains("Expected a JSON object")
    );
}

#[test]
fn diagnostics_do_not_quote_sensitive_files() {
    for text in ["name = 1\ntags { key = \"hunter2\" }\n", "name = <<hunter2\n"] {
        let render_diagnostics = |is_sensitive: bool| {
            let file = SourceFile::new("a.tfbackend", text);
            if is_sensitive {
                file.mark_sensitive();
            }
            let (body, errors) = parse_file(&file);
            format!("{errors}{}", body.content(&build_schema()).1)
        };
        assert!(render_diagnostics(false).contains("hunter2"), "{text}");
        assert!(!render_diagnostics(true).contains("hunter2"), "{text}");
    }
}
