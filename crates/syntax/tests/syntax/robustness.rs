use firma_syntax::{MAX_NESTING, SourceFile, format, parse_template, quote};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::{parse_expr, parse_source};

const FRAGMENTS: &[&str] = &[
    "a", "é", "for", "in", "if", "endif", "1", "1e", ".", "...", "*", "-", "=", "=>", "?", ":",
    "::", ",", "(", ")", "[", "]", "{", "}", "\"", "${", "%{", "~}", "$", "\\", "\\u", "<<E\n",
    "<<-E\n", "E\n", "\n", "\r", " ", "#", "/*", "*/", "\u{feff}", "a = ", "b {\n",
];

#[test]
fn deep_nesting_is_rejected_and_long_chains_are_accepted() {
    let check_nesting = || {
        let nest = |open: &str, close: &str, depth| {
            format!("{}1{}", open.repeat(depth), close.repeat(depth))
        };
        let delimiters = [
            ("(", ")"),
            ("[", "]"),
            ("{a=", "}"),
            ("f(", ")"),
            ("\"${", "}\""),
            ("-", ""),
            ("a?b:", ""),
            ("a[", "]"),
        ];
        for (open, close) in delimiters {
            assert!(
                parse_source("a.tf", &format!("a = {}", nest(open, close, MAX_NESTING)))
                    .1
                    .is_empty(),
                "{open}"
            );
            let errors = parse_source("a.tf", &format!("a = {}", nest(open, close, 20_000))).1;
            assert_eq!(errors[0].summary, "Nesting is too deep", "{open}");
        }
        for (name, text) in [
            ("a.tf", "b {\n".repeat(20_000)),
            ("a.tf", format!("a = b{}", "[*]".repeat(20_000))),
            ("a.tf", format!("a = \"{}\"", "%{if a}".repeat(20_000))),
            ("a.json", nest("[", "]", 20_000)),
        ] {
            assert_eq!(parse_source(name, &text).1[0].summary, "Nesting is too deep");
        }
        assert_eq!(parse_expr(&format!("a{}", ".b + a".repeat(20_000))).traversals().len(), 20_001);
    };
    std::thread::Builder::new().stack_size(64 << 20).spawn(check_nesting).unwrap().join().unwrap();
}

proptest! {
    #![proptest_config(Config { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_input_parses_or_returns_errors_with_spans(
        fragments in prop::collection::vec(prop::sample::select(FRAGMENTS), 0..12),
    ) {
        let text = fragments.concat();
        let mut errors = parse_source("a.json", &format!("{{\"a\": \"{text}")).1;
        errors.extend(parse_template(&SourceFile::new("a.tpl", &*text)).err().unwrap_or_default());
        for text in [format!("a = {text}"), text] {
            match format(&SourceFile::new("a.tf", text)) {
                Ok(formatted) => prop_assert!(parse_source("a.tf", &formatted).1.is_empty(), "{formatted}"),
                Err(format_errors) => errors.extend(format_errors),
            }
        }
        prop_assert!(errors.iter().all(|error| error.span.is_some()));
    }

    #[test]
    fn quoted_text_round_trips(text in r#"([$%{}\\"\n]|\PC|\p{Cc}){0,8}"#) {
        let quoted = parse_expr(&quote(&text));
        prop_assert_eq!(quoted.as_str(), Some(&*text));
    }
}
