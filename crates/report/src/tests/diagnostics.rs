use firma_syntax::{Diagnostic, Span};
use insta::assert_snapshot;

use super::*;

fn span(file: &Arc<SourceFile>, text: &str) -> Span {
    let start = file.text().find(text).unwrap();
    Span::new(file, start..start + text.len())
}

fn error_in(source: &str) -> Diagnostic {
    let file = SourceFile::new("main.tf", source);
    let detail = "The list has no such element, and this sentence is long enough that it has to be wrapped.\n  An indented line stays.";
    let mut error = Diagnostic::error("Invalid index", detail)
        .at(&span(&file, "var.l[3]"))
        .with_address("a_b.c[0]");
    error.values.push(("var.l".into(), "is a list of 2 elements".into()));
    error
}

const SOURCE: &str = "resource \"a_b\" \"c\" {\n\tname = \"日本${var.l[3]}\" # \x1b[2J\n}\n";

#[test]
fn an_error_shows_its_line_however_the_file_was_saved() {
    let text = shown(|view| view.diagnostics(&[error_in(SOURCE)]));
    let saved = format!("\u{feff}{}", SOURCE.replace('\n', "\r\n").trim_end());
    assert_eq!(text, shown(|view| view.diagnostics(&[error_in(&saved)])));
    assert_snapshot!(text);
}

#[test]
fn validation_gives_ranges_and_snippets() {
    assert_snapshot!(written(|out| crate::json::validation(out, &[error_in(SOURCE)])));
}

#[test]
fn like_warnings_are_shown_once() {
    let file = SourceFile::new("main.tf", "a = 1\nb = 2\nc = 3\n");
    let warnings = ["a", "b", "c"]
        .map(|name| Diagnostic::warning("Old name", "Rename it.").at(&span(&file, name)));
    let compact = Look { compact_warnings: true, ..Look::default() };
    let texts = [Look::default(), compact]
        .map(|look| viewed(Some(look), |view| view.diagnostics(&warnings)));
    assert_snapshot!(texts.concat());
}

#[test]
fn no_snippet_shows_a_secret() {
    let values = SourceFile::new("a.tfvars", "key = \"hush\"\n");
    values.mark_sensitive();
    let native = SourceFile::new(
        "main.tf",
        "variable \"k\" {\n  sensitive = true\n  default = \"hush\"\n}\n",
    );
    let json = SourceFile::new(
        "main.tf.json",
        r#"{"variable": {"k": {"ephemeral": true, "default": "hush"}}}"#,
    );
    let errors = [values, native, json]
        .map(|file| Diagnostic::error("Wrong type", "").at(&span(&file, "\"hush\"")));
    for look in [None, Some(Look::default())] {
        let text = viewed(look, |view| view.diagnostics(&errors));
        assert!(text.contains("a.tfvars") && !text.contains("hush"), "{text}");
    }
}

#[test]
fn a_file_of_one_long_line_is_cut_around_the_place() {
    let file = SourceFile::new("main.tf", format!("a = [{0}oops,{0}]", "\"é\",".repeat(5000)));
    let text =
        shown(|view| view.diagnostics(&[Diagnostic::error("Bad", "").at(&span(&file, "oops"))]));
    assert!(text.contains("oops") && text.len() < 1000, "{text}");
}
