//! Each expected string is the output of `tofu fmt`, unless the test name states otherwise.

use firma_syntax::{SourceFile, format};

fn assert_formats_to(text: &str, expected: &str) {
    assert_eq!(format(&SourceFile::new("a.tf", text)).as_deref(), Ok(expected));
}

#[test]
fn equals_signs_and_comments_are_aligned() {
    assert_formats_to(
        "b{\na=1 # x\n   世界界=222 // y\nlong={\nk=1\n}\n}\n",
        "b {\n  a   = 1   # x\n  世界界 = 222 // y\n  long = {\n    k = 1\n  }\n}\n",
    );
}

#[test]
fn expression_spacing_is_normalized() {
    assert_formats_to(
        "a={for k,v in[1]:k=>-v ... if! v}\n",
        "a = { for k, v in [1] : k => - v... if !v }\n",
    );
    assert_formats_to("a=p :: f ( x [ * ] . y,- 1 )-1\n", "a = p::f(x[*].y, -1) - 1\n");
    assert_formats_to(
        "a=\"${ {a=1} } %{ if x ~} y%{ endif }\"\n",
        "a = \"${ { a = 1 } } %{if x~} y%{endif}\"\n",
    );
}

#[test]
fn several_brackets_on_a_line_indent_once() {
    assert_formats_to("a = [{\nb = 1\n}, {\n}]\n", "a = [{\n  b = 1\n  }, {\n}]\n");
}

#[test]
fn heredocs_and_line_endings_are_preserved() {
    assert_formats_to(
        "\u{feff}b {\r\nh=<<E\r\n x  y\r\nE\r\n}",
        "b {\r\n  h = <<E\r\n x  y\r\nE\r\n}",
    );
}

#[test]
fn legacy_syntax_is_rewritten() {
    assert_formats_to(
        "variable v {\ntype = \"list\"\ndefault = \"${x}\"\n}\n",
        "variable \"v\" {\n  type    = list(string)\n  default = x\n}\n",
    );
    assert_formats_to("a = \"${x ?\ny : z}\"\n", "a = (x ?\ny : z)\n");
    assert_formats_to("a = [\"${x}\"]\n", "a = [\"${x}\"]\n");
}

#[test]
fn rewrite_that_produces_invalid_syntax_in_opentofu_is_skipped() {
    assert_formats_to("a = \"${(x) ?\ny : (z)}\"\n", "a = \"${(x) ?\ny : (z)}\"\n");
}

#[test]
fn file_with_syntax_errors_is_rejected() {
    assert!(format(&SourceFile::new("a.tf", "b {")).is_err());
}
