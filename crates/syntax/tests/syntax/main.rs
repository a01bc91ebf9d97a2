//! Tests of the parser and the formatter on short inputs.
#![cfg(test)]

mod analysis;
mod bodies;
mod errors;
mod formatting;
mod robustness;

use firma_syntax::{Body, Diagnostics, Expr, SourceFile, parse_expression, parse_file};

fn parse_source(name: &str, text: &str) -> (Body, Diagnostics) {
    parse_file(&SourceFile::new(name, text))
}

fn parse_valid_body(name: &str, text: &str) -> Body {
    let (body, errors) = parse_source(name, text);
    assert!(errors.is_empty(), "{errors}");
    body
}

fn parse_expr(text: &str) -> Expr {
    parse_expression(&SourceFile::new("expr", text)).unwrap()
}
